OPENQASM 2.0;
include "qelib1.inc";
qreg q[3];
x q[0];
ry(0.7) q[1];
cx q[1],q[2];
rx(0.4) q[2];
