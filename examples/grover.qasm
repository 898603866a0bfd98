// Grover search over two qubits for the item 01 (q[0] = 1, q[1] = 0), with an oracle qubit.
OPENQASM 2.0;
include "qelib1.inc";
qreg q[2];
qreg flag[1];
creg found[2];

gate oracle a, b, out {
  x b;
  ccx a, b, out;
  x b;
}

gate diffuse a, b {
  h a; h b; x a; x b;
  cz a, b;
  x a; x b; h a; h b;
}

h q;
x flag;
h flag;
assert-sup q;
assert-eq flag { 1/sqrt(2), -1/sqrt(2) }

// The oracle changes only a sign, which no probability shows.
oracle q[0], q[1], flag[0];
assert-eq q { 0.5, -0.5, 0.5, 0.5 }
assert-ent q;
assert-eq flag { 1/sqrt(2), -1/sqrt(2) }

diffuse q[0], q[1];
assert-eq q { 0, 1, 0, 0 }

measure q -> found;
