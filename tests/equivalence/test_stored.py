"""Two programs are the same only if they store the same, whatever routing did to their qubits."""

import json
import random
from pathlib import Path
from types import SimpleNamespace

import pytest
from qiskit import QuantumCircuit
from routed_pairs import is_right, pair, verdicts

from qassay import parse_program, verify_equivalent
from qassay.api.equivalence import comparisons
from qassay.equivalence.decision import decide

GATES = 'OPENQASM 3;\ninclude "stdgates.inc";\nqubit[3] q;\nx q[1];\nry(1) q[0];\ncx q[0], q[2];\n'
READ = "c[0] = measure q[0];\nc[1] = measure q[1];\n"
REFERENCE = "bit[3] c;\n" + READ


def compared(one, other, head=GATES):
    programs = (parse_program(head + text, require_assertions=False) for text in (one, other))
    (both,) = comparisons(*programs, [{}])
    return SimpleNamespace(
        same=decide(both.assertions[0].payload.twins[0]).same, notes=both.notes()
    )


OTHERS = {
    "shifted": "bit[3] c; c[1] = measure q[0]; c[2] = measure q[1];",
    "gap": "bit[3] c; c[0] = measure q[0]; c[2] = measure q[1];",
    "exchanged": "bit[3] c; c[1] = measure q[0]; c[0] = measure q[1];",
    "flipped": REFERENCE + "c[1] = !c[1];",
    "cleared": REFERENCE + "c[1] = 0;",
    "rotated": REFERENCE + "c = rotl(c, 1);",
    "parity": REFERENCE + "c[0] ^= c[1];",
    "set": REFERENCE + "c[2] = 1;",
    "copied": REFERENCE + "if (c[0]) c[2] = 1;",
    "overwritten": REFERENCE + "c[1] = measure q[2];",
    "discarded": "bit[3] c; c[1] = measure q[2];" + READ,
    "added": REFERENCE + "c[2] = measure q[2];",
    "added elsewhere": REFERENCE + "bit d = measure q[2];",
    "one lost": "bit[3] c; c[0] = measure q[0];",
    "all lost": "bit[3] c;",
    "no bits": "",
    "beside its namesake": "bit[3] c; bit[3] d; d[0] = measure q[0]; d[1] = measure q[1];",
    "renamed and shifted": "bit pad; bit[2] d; d[0] = measure q[0]; d[1] = measure q[1];",
    "an output": REFERENCE + "output int n; n = int(c);",
}


@pytest.mark.parametrize("name", OTHERS)
def test_a_program_that_stores_something_else_differs(name):
    assert compared(OTHERS[name], REFERENCE).same is False
    assert compared(REFERENCE, OTHERS[name]).same is False


@pytest.mark.parametrize(
    ("text", "has_note"),
    [
        (REFERENCE + "c[1] = !c[1]; c ^= 2; bool scratch = c[0];", False),
        ("bit[3] c; c[1] = measure q[0]; c[2] = measure q[1]; c >>= 1;", False),
        ("bit[2] c;" + READ, True),
        ("bit[2] idle;" + REFERENCE, True),
        ("bit a = measure q[0]; bit b = measure q[1];", True),
    ],
)
def test_the_same_values_may_be_stored_in_another_way(text, has_note):
    found = compared(text, REFERENCE)
    assert found.same and any("other bits" in note for note in found.notes) == has_note


def test_registers_go_by_name_and_variables_count():
    reads = "a = measure q[0]; b = measure q[1]; "
    assert compared("bit a; bit b;" + reads, "bit b; bit a;" + reads).same
    one, other = (REFERENCE + f"bool both = c[0] {sign} c[1];" for sign in ("&&", "||"))
    assert compared(one, one).same and compared(one, other).same is False


@pytest.mark.parametrize("seed", range(40))
def test_classical_code_is_compared_on_every_outcome(seed):
    generator = random.Random(seed)

    def step():
        return generator.randrange(3), generator.choice("^&|"), generator.randrange(3)

    def table(steps):
        rows = [{"c": [n & 1, n >> 1 & 1, n >> 2]} for n in range(8)]
        for row in rows:
            exec(code(steps), {}, row)
        return rows

    def code(steps):
        return "".join(f"c[{a}] {sign}= c[{b}];" for a, sign, b in steps)

    one = [step() for _ in range(3)]
    other = generator.choice([generator.sample(one, 3), [*one, step()]])
    found = compared(*("bit[3] c = measure q;" + code(steps) for steps in (one, other)))
    assert found.same == (table(one) == table(other))


def test_a_circuit_that_lost_its_measurements_fails_with_the_remedy():
    bare = QuantumCircuit(2)
    bare.h(1)
    (found,) = verify_equivalent(bare, bare.measure_all(inplace=False)).assertions
    assert found.verdict == "fail" and "meas[0] holds nothing in circuit" in found.reason
    assert "remove its measurements" in found.reason


def test_alike_qubits_that_are_read_in_another_order_are_no_other_layout():
    head = "qreg q[2]; creg c[2]; h q;"
    assert not compared("measure q[0] -> c[1]; measure q[1] -> c[0];", "measure q -> c;", head).same


def test_an_idle_qubit_of_the_reference_is_no_ancilla():
    head = "qreg q[2]; creg c[1]; sx q[0];"
    read = "measure q[0] -> c[0];"
    assert compared("cx q[1], q[0];" + read, read, head).same is False


@pytest.mark.parametrize("name", ["shifted", "exchanged", "flipped", "all lost"])
def test_the_commands_fail_it(qassay, name):
    Path("new.qasm").write_text(GATES + OTHERS[name])
    Path("old.qasm").write_text(GATES + REFERENCE)
    status, out, _ = qassay("equiv", "new.qasm", "old.qasm", "--direct")
    assert status == 1 and "differ in what they store" in out
    status, out, _ = qassay("bisect", "new.qasm", "--reference", "old.qasm", "--direct")
    assert status == 1 and "They part in what they store" in out and "= measure q[" in out


def test_qubits_that_are_not_measured_may_end_elsewhere_in_a_program_with_a_layout(qassay):
    Path("new.qasm").write_text(GATES + "swap q[0], q[1]; bit c = measure q[2];")
    Path("old.qasm").write_text(GATES + "bit c = measure q[2];")
    words = "equiv", "new.qasm", "old.qasm", "--direct", "--json"
    assert qassay(*words)[0] == 3
    status, out, _ = qassay(*words, "--layout=0,1,2")
    assert status == 0 and "end in other places" in json.loads(out)["results"][0]["notes"][0]
    assert qassay(*words, "--layout=0,1,2", "--final-layout=0,1,2")[0] == 1


def test_a_swap_counts_where_nothing_is_measured():
    assert compared("swap q[0], q[1];", "").same is False


@pytest.mark.parametrize(
    "seed", [0, 238, *(pytest.param(k, marks=pytest.mark.slow) for k in (*range(1, 40), 1189))]
)
def test_a_transpiled_circuit_that_measures_some_qubits_passes_and_its_mutant_fails(seed):
    for form, layouts, same in verdicts(seed):
        assert is_right(form, layouts, same), layouts


def test_a_transpiled_circuit_may_be_the_reference():
    routed, source = next(both for both in map(pair, range(9)) if both[0].width() > both[1].width())
    assert verify_equivalent(source, routed)


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("bool seen = measure q[0];", True),
        ("bit seen = measure q[0];", True),
        ("bool seen = measure q[0]; seen = !seen;", False),
    ],
)
def test_an_outcome_counts_in_a_variable_of_any_name(text, same):
    assert compared(text, "bool flag = measure q[0];").same is same
