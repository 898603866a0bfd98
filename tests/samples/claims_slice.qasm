// QASSAY: {"format":1,"program":"bell.qasm","assertion_count":3,"checks":[{"number":1,"file":"bell.qasm","line":4,"text":"assert q[0] == q[1];","kind":"always","method":"condition","bits":["test_q0","test_q1"],"claim":{"condition":"v0 == v1","operands":[["q[0]",[0]],["q[1]",[1]]],"low":1.0,"certain":true},"recent_lines":[2,3]},{"number":2,"file":"bell.qasm","line":5,"text":"assert-prob (q == 3) >= 0.8;","kind":"prob","method":"probability","bits":["test_q0","test_q1"],"claim":{"condition":"v0 == 3","operands":[["q",[0,1]]],"low":0.8},"recent_lines":[2,3]},{"number":3,"file":"bell.qasm","line":6,"text":"assert-expect Z(q) + Z(q[0])/2 == 1 +- 0.3;","kind":"expect","method":"expectation","bits":["test_q0","test_q1"],"claim":{"terms":[[1.0,[0,1]],[0.5,[0]]],"constant":0.0,"reach":1.5,"low":0.7,"high":1.3},"recent_lines":[2,3]}]}
OPENQASM 2.0;
include "qelib1.inc";
qreg q[2];
creg test_q0[1];
creg test_q1[1];
h q[0];
cx q[0],q[1];
measure q[0] -> test_q0[0];
measure q[1] -> test_q1[0];
