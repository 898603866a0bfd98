// The ground state of the hydrogen molecule at 0.735 angstrom, in two qubits. Energies in hartree.
OPENQASM 2.0;
include "qelib1.inc";
qreg q[2];

x q[0];
ry(-0.2235) q[1];
cx q[1], q[0];

// Its symmetry allows only 01 and 10.
//% assert q[0] != q[1];

//% assert-expect -0.3324 + 0.3979*Z(q[0]) - 0.3979*Z(q[1]) - 0.0113*Z(q) + 0.1809*X(q)
//%   == -1.137 +- 0.05;
