// A ripple-carry adder of two 2-bit numbers, with its contract.
OPENQASM 2.0;
include "qelib1.inc";

gate majority c, b, a { cx a, b; cx a, c; ccx c, b, a; }
gate unmajority c, b, a { ccx c, b, a; cx a, c; cx c, b; }

qreg a[2];
qreg b[2];
qreg anc[1];

//% forall a, b;
majority anc[0], b[0], a[0];
cx a[1], b[1];
cx a[0], b[1];
unmajority anc[0], b[0], a[0];
//% assert b == (old(a) + old(b)) % 4 && a == old(a) && anc == 0;
