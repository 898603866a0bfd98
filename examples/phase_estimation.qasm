// Phase estimation of a gate whose phase is 5/8 of a turn, on three counting qubits.
OPENQASM 2.0;
include "qelib1.inc";
qreg count[3];
qreg eigen[1];
creg result[3];

x eigen;
h count;

cp(2*pi*5/8) count[2], eigen[0];
cp(2*pi*5/4) count[1], eigen[0];
cp(2*pi*5/2) count[0], eigen[0];

// Each counting qubit has picked up its own multiple of the phase.
assert-eq count {
  h count;
  p(2*pi*5/8) count[2];
  p(2*pi*5/4) count[1];
  p(2*pi*5/2) count[0];
}
assert-sup count;
assert-eq eigen { 0, 1 }

// The inverse Fourier transform.
h count[0];
cp(-pi/2) count[0], count[1];
h count[1];
cp(-pi/4) count[0], count[2];
cp(-pi/2) count[1], count[2];
h count[2];

assert-eq count { 0, 0, 0, 0, 0, 1, 0, 0 }
assert-eq eigen { 0, 1 }

measure count -> result;
