// A four-qubit GHZ state in OpenQASM 3. Written as //% comments, the assertions leave the file
// valid for other tools.
OPENQASM 3.0;
include "stdgates.inc";
qubit[4] q;

h q[0];
cx q[0], q[1];
cx q[1], q[2];
cx q[2], q[3];

//% assert-eq q {
//%   h q[0];
//%   for int k in [1:3] { cx q[0], q[k]; }
//% }
//% assert-ent q[0], q[3];
//% assert-sup q;
