// ASSERT: (test_q0,test_q1) {zero}
// ASSERT: (test_q0,test_q1) {zero}
// QASSAY: {"format":1,"program":"bell.qasm","assertion_count":3,"checks":[{"number":1,"file":"bell.qasm","line":9,"text":"assert-eq q { 1/sqrt(2), 0, 0, 1/sqrt(2) }","kind":"eq","method":"undo","bits":["test_q0","test_q1"],"recent_lines":[6,7]},{"number":3,"file":"bell.qasm","line":11,"text":"assert-ent q[0], q[1];","kind":"ent","method":"witness","bits":["test_q0","test_q1"],"rival_fidelity":0.4999999999999999},{"number":2,"file":"bell.qasm","line":10,"text":"assert-sup q[0];","kind":"sup","method":"implied","rival_fidelity":0.4999999999999999,"rests_on":[1]}]}
OPENQASM 2.0;
include "qelib1.inc";
qreg q[2];
creg test_q0[1];
creg test_q1[1];
h q[0];
cx q[0],q[1];
barrier q[0],q[1];
cx q[0],q[1];
h q[0];
measure q[0] -> test_q0[0];
measure q[1] -> test_q1[0];
