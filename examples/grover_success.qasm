// Grover search for 101 among eight items. One round finds it with a probability of 25/32.
OPENQASM 2.0;
include "qelib1.inc";
qreg q[3];
creg found[3];

gate ccz a, b, c { h c; ccx a, b, c; h c; }
gate oracle a, b, c { x b; ccz a, b, c; x b; }
gate diffuse a, b, c { h a; h b; h c; x a; x b; x c; ccz a, b, c; x a; x b; x c; h a; h b; h c; }

h q;
//% assert-prob (q == 0b101) == 1/8 +- 0.05;

oracle q[0], q[1], q[2];
diffuse q[0], q[1], q[2];
measure q -> found;
//% assert-prob (found == 0b101) >= 0.6;
