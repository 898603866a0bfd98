// A Bell pair, checked in three ways from one slice.
OPENQASM 2.0;
include "qelib1.inc";
qreg q[2];

h q[0];
cx q[0], q[1];

assert-eq q { 1/sqrt(2), 0, 0, 1/sqrt(2) }
assert-sup q[0];
assert-ent q[0], q[1];
