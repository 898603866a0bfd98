// Teleportation, with mid-circuit measurement and corrections under `if`.
OPENQASM 2.0;
include "qelib1.inc";
qreg message[1];
qreg pair[2];
creg z_bit[1];
creg x_bit[1];

ry(2*pi/3) message[0];
s message[0];
assert-eq message { 1/2, i*sqrt(3)/2 }

h pair[0];
cx pair[0], pair[1];
assert-eq pair { 1/sqrt(2), 0, 0, 1/sqrt(2) }
assert-ent pair;

cx message[0], pair[0];
h message[0];
measure message[0] -> z_bit[0];
measure pair[0] -> x_bit[0];
if (x_bit == 1) x pair[1];
if (z_bit == 1) z pair[1];

assert-eq pair[1] { 1/2, i*sqrt(3)/2 }
