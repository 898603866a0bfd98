// A three-qubit repetition code finds a flipped qubit, and repairs it.
OPENQASM 2.0;
include "qelib1.inc";
qreg data[3];
qreg anc[2];
creg syn1[2];
creg syn2[2];

gate extract d0, d1, d2, a0, a1 { cx d0, a0; cx d1, a0; cx d1, a1; cx d2, a1; }

h data[0];
cx data[0], data[1];
cx data[1], data[2];
x data[1];  // the error

extract data[0], data[1], data[2], anc[0], anc[1];
measure anc -> syn1;
reset anc;
extract data[0], data[1], data[2], anc[0], anc[1];
measure anc -> syn2;
//% assert syn1 == 0b11 && syn2 == syn1;

if (syn2 == 1) x data[0];
if (syn2 == 3) x data[1];
if (syn2 == 2) x data[2];
//% assert data == 0 || data == 7;

// Reading the syndromes has not disturbed the encoded superposition.
//% assert-expect X(data) == 1;
