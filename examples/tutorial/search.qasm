// Grover search for the item 11, with a Toffoli gate written out in two-qubit gates.
// It has a bug, which docs/tutorial.md tracks down.
OPENQASM 2.0;
include "qelib1.inc";
qreg q[2];
qreg flag[1];

gate toffoli a, b, c {
  h c;
  cx b, c; tdg c;
  cx a, c; t c;
  cx b, c; tdg c;
  cx a, c; t c;
  h c;
  t a; t b;
  cx a, b;
  t b;
  cx a, b;
}

h q;
x flag;
h flag;
toffoli q[0], q[1], flag[0];
h q;
z q;
cz q[0], q[1];
h q;

assert-eq q { 0, 0, 0, 1 }
