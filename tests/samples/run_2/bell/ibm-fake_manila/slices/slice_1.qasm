// ASSERT: (test_q0,test_q1) {zero}
// QASSAY: {"format":1,"program":"bell.qasm","assertion_count":1,"checks":[{"number":1,"file":"bell.qasm","line":5,"text":"assert-eq q {1, 0, 0, 1}","kind":"eq","method":"undo","bits":["test_q0","test_q1"],"slack":2.1073424255447017e-8,"recent_lines":[2,3,4]}]}
OPENQASM 2.0;
include "qelib1.inc";
qreg q[2];
creg test_q0[1];
creg test_q1[1];
h q[0];
cx q[0],q[1];
z q[1];
barrier q[0],q[1];
cx q[0],q[1];
h q[0];
measure q[0] -> test_q0[0];
measure q[1] -> test_q1[0];
