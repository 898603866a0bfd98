// Two ways to build gates from smaller ones, each checked against the gate that it stands for.
OPENQASM 2.0;
include "qelib1.inc";

// A three-control X. The cheap Toffolis around it leave phases, but they undo each other's.
gate and3 a, b, c, target, work {
  rccx a, b, work;
  ccx work, c, target;
  rccx a, b, work;
}
//% assert-equiv and3, c3x ancillas work;

// A controlled phase. It differs from cp by a global phase, which nothing can see.
gate phase2(angle) a, b {
  rz(angle / 2) a;
  rz(angle / 2) b;
  rzz(-angle / 2) a, b;
}
//% assert-equiv phase2, cp;
