OPENQASM 2.0;
include "qelib1.inc";
qreg q[2];
creg c[2];
h q[0];
assert-sup q[0];
cx q[0], q[1];
assert-eq q {1, 0, 0, 1}
