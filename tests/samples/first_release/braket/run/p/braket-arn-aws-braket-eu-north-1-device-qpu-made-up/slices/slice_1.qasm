// ASSERT: (test_q0) {superposition}
// QASSAY: {"format":1,"program":"p.qasm","assertion_count":2,"checks":[{"number":1,"file":"p.qasm","line":6,"text":"assert-sup q[0];","kind":"sup","method":"superposition","bits":["test_q0"],"recent_lines":[5]}]}
OPENQASM 2.0;
include "qelib1.inc";
qreg q[2];
creg test_q0[1];
h q[0];
measure q[0] -> test_q0[0];
