"""The bugs that people make: each is placed at its line, and its repair passes a run."""

import pytest

import qassay
from qassay import diagnose, parse_program

pytestmark = pytest.mark.placing

DRAPER = """OPENQASM 3;
const int n = 4;
qubit[n] a;
qubit[n] b;
forall a, b;
for int i in [n - 1:-1:0] {
  h b[i];
  for int j in [i - 1:-1:0] {
    cp(pi / 2**(i - j)) b[j], b[i];
  }
}
for int i in [0:n - 1] {
  for int j in [0:i] {
    cp(pi / 2**(i - j)) a[j], b[i];
  }
}
for int i in [0:n - 1] {
  for int j in [0:i - 1] {
    cp(-pi / 2**(i - j)) b[j], b[i];
  }
  h b[i];
}
assert b == (old(a) + old(b)) % 16;
"""
CHAIN = """qreg c[4];
qreg w[3];
qreg t[1];
forall c;
ccx c[0], c[1], w[0];
ccx w[0], c[2], w[1];
ccx w[1], c[3], w[2];
cx w[2], t[0];
ccx w[1], c[3], w[2];
ccx w[0], c[2], w[1];
ccx c[0], c[1], w[0];
assert w == 0 && t == (c == 15) && c == old(c);
"""
UNDOING = "ccx w[1], c[3], w[2];\nccx w[0], c[2], w[1];\nccx c[0], c[1], w[0];\n"
COPY = "qubit[3] a;\nqubit[3] b;\nforall a;\ncx a, b;\nassert b == a && a == old(a);\n"
TELEPORT = """qubit[3] q;
bit[2] m;
u3(1.1, 0.4, 0) q[0];
h q[1];
cx q[1], q[2];
cx q[0], q[1];
h q[0];
m[0] = measure q[0];
m[1] = measure q[1];
if (m[0]) {
  x q[0];
  z q[2];
}
if (m[1]) {
  x q[1];
  x q[2];
}
assert-eq q { u3(1.1, 0.4, 0) q[2]; }
"""
SEARCH = """qreg s[3];
qreg w[1];
h s;
ccx s[0], s[1], w[0];
cz w[0], s[2];
ccx s[0], s[1], w[0];
h s;
x s;
h s[2]; ccx s[0], s[1], s[2]; h s[2];
x s;
h s;
assert-prob (s == 7) >= 0.7;
"""
BUGS = {
    "a loop ends early": (DRAPER, "[0:i] {", "[0:i - 1] {", {13}),
    "a loop starts late": (DRAPER, "j in [0:i - 1]", "j in [1:i - 1]", {18}),
    "a loop runs the wrong way": (DRAPER, "[n - 1:-1:0]", "[0:n - 1]", {6}),
    "an index of the other loop": (DRAPER, "a[j], b[i]", "a[i], b[i]", {14}),
    "a register is reversed in a loop": (DRAPER, "a[j], b[i]", "a[n - 1 - j], b[i]", {14}),
    "a register is reversed in a call": (COPY, "cx a, b", "cx a, b[2:-1:0]", {4}),
    "nothing is uncomputed": (CHAIN, "t[0];\n" + UNDOING, "t[0];\n", {8}),
    "a step is not uncomputed": (
        CHAIN,
        UNDOING,
        UNDOING.replace("ccx w[0], c[2], w[1];\n", ""),
        {9, 10},
    ),
    "it is uncomputed forwards": (
        CHAIN,
        UNDOING,
        "".join(UNDOING.splitlines(True)[::-1]),
        {9, 10, 11},
    ),
    "a reset stands for it": (SEARCH, "s[2];\nccx s[0], s[1], w[0];", "s[2];\nreset w[0];", {6}),
    "a branch lacks a gate": (TELEPORT, "  z q[2];\n", "", {10, 11}),
}


QUICK = "a register is reversed in a call", "a reset stands for it", "a branch lacks a gate"


@pytest.mark.parametrize(
    "bug", [bug if bug in QUICK else pytest.param(bug, marks=pytest.mark.slow) for bug in BUGS]
)
def test_a_bug_in_openqasm_comes_first_and_is_repaired(bug):
    correct, right, wrong, lines = BUGS[bug]
    assert right in correct
    program = parse_program(correct.replace(right, wrong))
    found = diagnose(program, limit=1)
    assert found.places[0].line in lines
    assert qassay.verify(parse_program(found.repairs[0].source), backend="aer:exact")


@pytest.mark.parametrize("bug", ["a reset stands for it", "a branch lacks a gate"])
def test_what_has_no_light_cone_is_a_suspect_all_the_same(bug):
    correct, right, wrong, lines = BUGS[bug]
    (failed,) = qassay.verify(parse_program(correct.replace(right, wrong)), seed=1).assertions
    assert failed.suspect_lines[0] == failed.places[0].line
    assert failed.suspect_lines[0] in lines


@pytest.mark.slow
def test_a_loops_bound_is_repaired_as_its_author_would():
    found = diagnose(parse_program(DRAPER.replace("[0:i] {", "[0:i - 1] {")), limit=1)
    assert (found.repairs[0].source, found.repairs[0].kind) == (DRAPER, "loop")


def test_an_uncomputation_that_is_added_to_openqasm_2_is_still_openqasm_2():
    from qiskit import qasm2

    text = (
        'OPENQASM 2.0;\ninclude "qelib1.inc";\ngate mark(t) a, b { ry(t) b; cx a, b; t b; }\n'
        "qreg q[2];\nqreg w[1];\nh q;\nmark(0.7) q[0], w[0];\nh q[1];\n"
        "//% assert-eq q, w { 1, 1, 0, 0, 0, 0, 0, 0 }\n"
    )
    sources = [r.source for r in diagnose(parse_program(text), limit=10).repairs if r.kind == "add"]
    assert [qasm2.loads(source).count_ops()["tdg"] for source in sources[:1]] == [1]


LIBRARY = """from math import pi
from qiskit import QuantumCircuit, QuantumRegister

def fourier(n):
    qc = QuantumCircuit(n)
    for i in reversed(range(n)):
        qc.h(i)
        for j in range(i):
            qc.cp(pi / 2 ** (i - j), j, i)
    return qc

def adder(n):
    a, b = QuantumRegister(n, "a"), QuantumRegister(n, "b")
    qc = QuantumCircuit(a, b)
    qc.compose(fourier(n), b, inplace=True)
    for i in range(n):
        for j in range(i + 1):
            qc.cp(pi / 2 ** (i - j), a[j], b[i])
    qc.compose(fourier(n).inverse(), b, inplace=True)
    return qc
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "wrong", "lines"),
    [
        ("in range(i):", "in range(1, i):", {8}),
        ("range(i + 1)", "range(i)", {17}),
        ("a[j], b[i]", "a[n - 1 - j], b[i]", {18}),
        ("inverse(), b,", "inverse(), b[::-1],", {19}),
        ("    qc.compose(fourier(n).inverse(), b, inplace=True)\n", "", {18}),
    ],
)
def test_a_bug_in_python_is_placed_in_the_library(right, wrong, lines, tmp_path):
    path, names = tmp_path / "library.py", {}
    path.write_text(LIBRARY.replace(right, wrong))
    with qassay.record_lines():
        exec(compile(path.read_text(), str(path), "exec"), names)
        found = qassay.verify_function(names["adder"](4), lambda a, b: {"b": (a + b) % 16})
    first = found.assertions[0].places[0]
    assert (first.file.endswith("library.py"), first.line in lines) == (True, True)
    assert found.assertions[0].likeliest_repair


def test_a_wrong_phase_is_repaired():
    text = "qubit[2] x;\nforall x;\ncz x[0], x[1];\nz x[0];\nassert-phase pi * (old(x) == 3);\n"
    assert diagnose(parse_program(text)).repairs[0].edit == "remove z x[0]"


def test_no_repair_stops_measuring_or_drops_an_assertion():
    loop = "for int i in [0:2] {\n  c[i] = measure q[i];\n}\n"
    text = f"qubit[3] q;\nbit[3] c;\nx q;\n{loop}assert c == 3;"
    sources = [repair.source for repair in diagnose(parse_program(text), limit=20).repairs]
    assert sources
    assert all("[0:2]" in source or "[2:-1:0]" in source for source in sources)
    text = "qubit[3] q;\nx q[2];\nfor int i in [0:2] {\n  assert q[i] == 0;\n}\n"
    assert all("[0:2]" in r.source for r in diagnose(parse_program(text), limit=20).repairs)


def test_a_reversed_alias_is_a_place():
    text = "qubit[6] q;\nlet a = q[0:2];\nlet b = q[5:-1:3];\nx a[0];\ncx a, b;\nassert q == 9;"
    assert "let b = q[3:5];" in "".join(
        r.source for r in diagnose(parse_program(text), limit=3).repairs
    )


def test_taking_the_superposition_away_is_not_the_first_repair():
    loop = "for int i in [0:1] {\n  cx q[i], q[i + 1];\n}\n"
    text = f"qubit[4] q;\nh q[0];\n{loop}assert q == 0 || q == 15;"
    assert diagnose(parse_program(text), limit=1).repairs[0].edit == "replace [0:1] with [0:2]"


RECURSIVE = """from math import pi

def rotations(qc, n):
    if n:
        qc.h(n - 1)
        for k in range(1, n - 1):
            qc.cp(pi / 2 ** (n - 1 - k), k, n - 1)
        rotations(qc, n - 1)
"""


@pytest.mark.slow
def test_a_loop_in_a_recursive_function_is_placed_in_a_comparison(tmp_path):
    from qiskit import QuantumCircuit
    from qiskit.synthesis import synth_qft_full

    path, names = tmp_path / "library.py", {}
    path.write_text(RECURSIVE)
    with qassay.record_lines():
        exec(compile(RECURSIVE, str(path), "exec"), names)
        names["rotations"](circuit := QuantumCircuit(5), 5)
    found = qassay.verify_equivalent(circuit, synth_qft_full(5, do_swaps=False))
    assert found.assertions[0].places[0].line == 6
