qreg q[2];
h q[0];
cx q[0], q[1];
z q[1];
assert-eq q {1, 0, 0, 1}
