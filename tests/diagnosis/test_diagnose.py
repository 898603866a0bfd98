"""`diagnose`: its repairs are real, and the likeliest comes first."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from adequacy.making import BUGS, random_gate, state_after, vector_text, with_bug
from qiskit.quantum_info import state_fidelity
from running import BELL, EXAMPLES, verdicts

from qassay import InputError, diagnose, parse_program
from qassay.circuits.model import Operation
from qassay.noise.faults import with_faults

PAIR = "assert-eq q { 1, 0, 0, 1 }\n"


def diagnosed(text, **options):
    return diagnose(parse_program(text), **options)


@pytest.mark.parametrize("kind", BUGS)
@pytest.mark.parametrize("spectators", [0, 3])
@pytest.mark.slow
def test_every_repair_of_a_random_bug_gives_the_asserted_state(kind, spectators):
    random = np.random.default_rng(BUGS.index(kind) + spectators)
    gates = [random_gate(random, 4) for _ in range(24)]
    (broken, index), wanted = with_bug(random, gates, 4, kind), state_after(gates, 4)
    # Qubits that the assertion leaves out make the search use a sketch of it.
    head = "qreg q[4];" + f" qreg r[{spectators}]; h r;" * bool(spectators)
    found = diagnosed("\n".join([head, *broken, f"assert-eq q {vector_text(wanted.data)}"]))
    assert any(abs(repair.line - index - 2) <= 1 for repair in found.repairs)
    for repair in (repair for repair in found.repairs if "r[" not in repair.edit):
        repaired = re.sub("^qreg.*|assert-.*", "", repair.source)
        assert state_fidelity(wanted, state_after([repaired], 4)) > 1 - 1e-5


@pytest.mark.parametrize(
    ("name", "right", "wrong", "edit"),
    [
        ("grover", "oracle q[0], q[1]", "oracle q[1], q[0]", "with oracle q[0], q[1], flag[0]"),
        ("grover", "  cz a, b;\n", "", "add cz a, b"),
        ("grover", "h flag;", "t flag;", "replace t flag with h flag"),
        ("teleportation", "if (z_bit == 1) z pair[1];", "", "add if (z_bit == 1) z pair[1]"),
        ("teleportation", "1) x pair", "1) y pair", "replace y pair[1] with x pair[1]"),
        ("phase_estimation", "cp(-pi/4)", "cp(pi/4)", "with cp(-pi/4) count[0], count[2]"),
        ("ghz", "cx q[2], q[3];", "cx q[2], q[1]; cx q[2], q[3];", "remove cx q[2], q[1]"),
    ],
)
def test_the_first_repair_of_an_example_undoes_its_bug(name, right, wrong, edit):
    text = (EXAMPLES / f"{name}.qasm").read_text()
    first = diagnosed(text.replace(right, wrong), limit=1).repairs[0]
    assert first.edit.endswith(edit)
    assert "".join(first.source.split()) == "".join(text.split()) or edit.startswith("add if")


def test_a_repaired_program_passes_a_real_run():
    text = (EXAMPLES / "teleportation.qasm").read_text().replace("if (z_bit == 1) z pair[1];", "")
    assert set(verdicts(diagnosed(text, limit=1).repairs[0].source, shots=300)) == {"pass"}


@pytest.mark.parametrize(
    ("line", "edit"),
    [
        ("ry(0.5) a;", "replace ry(0.5) a with ry(0.35) a"),
        ("ry(t) a;", "replace ry(t) a with ry(t/2) a"),
        ("ry(-t/2) a;", "replace ry(-t/2) a with ry(t/2) a"),
    ],
)
def test_an_edit_inside_a_gate_changes_every_call(line, edit):
    text = f"qreg q[2];\ngate g(t) a {{\n  {line}\n}}\ng(0.7) q[0]; g(0.7) q[1]; g(0.7) q[1];\n"
    first = diagnosed(text + "assert-eq q { ry(0.35) q[0]; ry(0.7) q[1]; }").repairs[0]
    assert (first.line, first.edit) == (3, edit)


def test_a_gate_missing_from_a_loop_is_added_to_its_body():
    loop = "for int k in [0:2] {\n  h q[k];\n%s}\n"
    text = "qubit[3] q;\n" + loop % "" + "assert-eq q { h q; t q; }"
    assert loop % "  t q[k];\n" in diagnosed(text, limit=1).repairs[0].source


def test_a_lost_gate_with_three_angles_is_found():
    gates = "h q[0]; ry(1) q[1]; cx q[0], q[1];\n%scx q[1], q[0];\n"
    text = f"qreg q[2];\n{gates % ''}assert-eq q {{ {gates % 'u3(1.1, 0.4, -2) q[1];'} }}"
    assert "add u(1.1, 0.4, -2) q[1]" in [repair.edit for repair in diagnosed(text).repairs]


@pytest.mark.parametrize(
    ("text", "edit"),
    [
        ("qreg q[2];\nh q[0];\nh q[1];\ncx q[0], q[1];\nassert-ent q;", "remove h q[1]"),
        ("qreg q[1];\nh q[0];\nh q[0];\nassert-sup q;", "remove h q[0]"),
    ],
)
def test_superposition_and_entanglement_are_repaired(text, edit):
    assert diagnosed(text).repairs[0].edit == edit


def test_a_repair_may_not_break_an_assertion_that_holds():
    text = "qreg q[1];\nx q[0];\nassert-eq q {0, 1}\nid q[0];\nassert-eq q {1, 0}\n"
    assert min(repair.line for repair in diagnosed(text, limit=20).repairs) >= 4


def test_a_repair_may_not_change_what_is_asserted():
    text = "qreg q[1];\ngate g a { x a; }\nassert-eq q { g q[0]; }\ng q[0];\n"
    assert all("gate g a { x a; }" in repair.source for repair in diagnosed(text).repairs)


TWO_BUGS = (
    "qreg q[3];\nry(1) q[0];\nassert-eq q[0] { ry(%s) q[0]; }\n"
    "h q[1];\nassert-eq q[1] { 1, -1 }\nid q[2];\nassert-eq q[2] { 1, 0 }\n"
)


def test_it_says_when_no_single_edit_is_enough_and_repairs_the_first_failure():
    found = diagnosed(TWO_BUGS % 1.3)
    assert (found.outcome, found.repairs) == ("no single edit", ())
    assert found.partial[0].edit == "replace ry(1) q[0] with ry(1.3) q[0]"
    assert found.partial[0].still_failing == (2,)


def test_a_run_puts_the_failure_that_it_measured_first(qassay, tmp_path):
    (tmp_path / "p.qasm").write_text(TWO_BUGS % 1.02)
    qassay(
        "run", "p.qasm", "--direct", "--out", "run", "--shots=100", "--seed=1", "--no-simulation"
    )
    alone = json.loads(qassay("diagnose", "p.qasm", "--json")[1])
    helped = json.loads(qassay("diagnose", "p.qasm", "--run", "run", "--json")[1])
    assert (alone["partial"][0]["still_failing"], helped["partial"][0]["still_failing"]) == (
        [2],
        [1],
    )
    assert [failure["measured"] for failure in helped["failures"]] == ["pass", "fail"]
    (tmp_path / "p.qasm").write_text(TWO_BUGS % 2)
    status, _, err = qassay("diagnose", "p.qasm", "--run", "run")
    assert (status, "as it is now" in err) == (2, True)


@pytest.mark.parametrize(("index", "line"), [(4, 5), (6, 7)])
def test_counts_locate_a_fault_of_the_device(qassay, tmp_path, monkeypatch, index, line):
    gates = (
        "ry(1) q[0];\nry(2) q[1];\nrx(0.7) q[2];\ncx q[0], q[1];\nrx(1) q[1];\ncx q[1], q[2];\n"
        "ry(0.9) q[2];\ncx q[2], q[0];\n"
    )
    (tmp_path / "p.qasm").write_text(f"qreg q[3];\n{gates}assert-eq q {{ {gates} }}")

    def losing_a_gate(circuit, calibration):
        operations = list(circuit.operations)
        operations[index - 1] = Operation("id", (0,))
        return with_faults(type(circuit)(3, 3, tuple(operations)), calibration)

    monkeypatch.setattr("qassay.providers.aer.with_faults", losing_a_gate)
    flags = "--direct", "--out=run", "--seed=1", "--shots=40000", "--no-simulation"
    assert qassay("run", "p.qasm", *flags)[0] == 1
    found = json.loads(qassay("diagnose", "run", "--json")[1])
    assert (found["outcome"], found["repairs"], found["faults"][0]["line"]) == ("device", [], line)
    assert found["faults"][0]["edit"].endswith("had no effect")


def test_a_search_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr("qassay.diagnosis.edit_search._GATES_SHARE", 1e-9)
    found = diagnosed(BELL + "ry(0.7) q[0]; rx(0.4) q[1];" + PAIR)
    assert (found.repairs, found.complete) == ((), False)
    assert "changes of gates were not all tried" in found.notes[0]


def test_a_program_that_holds_needs_nothing_and_one_without_assertions_is_refused():
    assert diagnosed(BELL + PAIR).outcome == "holds"
    with pytest.raises(InputError, match="no assertions"):
        diagnose(parse_program(BELL, require_assertions=False))


@pytest.mark.skipif(not shutil.which("patch"), reason="patch is not on PATH")
def test_the_command_writes_the_first_repair_and_its_diff_applies(qassay, tmp_path):
    (tmp_path / "p.qasm").write_text(BELL + "x q[0]; // [red]\x1b\n" + PAIR.strip())
    status, out, _ = qassay("diagnose", "p.qasm", "--output", "fixed.qasm")
    assert (status, "-x q[0]; // [red]\\x1b" in out) == (0, True)
    diff = json.loads(qassay("diagnose", "p.qasm", "--json")[1])["repairs"][0]["diff"]
    subprocess.run(["patch", "p.qasm"], input=diff, text=True, check=True)
    assert (tmp_path / "p.qasm").read_text() == (tmp_path / "fixed.qasm").read_text()
    assert "Nothing to repair" in qassay("diagnose", "p.qasm")[1]


def test_entanglement_with_a_measurement_is_not_taken_to_hold():
    found = diagnosed(BELL + "creg c[1]; measure q[0] -> c[0];\nassert-ent q;")
    assert found.outcome != "holds"
    assert "mixed" in found.notes[-1]


@pytest.mark.slow
def test_the_shared_cases_hold_exactly_where_they_should(shared):
    for path in sorted((shared / "cases").glob("*.qasm")):
        text = path.read_text(encoding="utf-8")
        if not path.name.startswith(("err_", "ghz20")):
            holds = diagnosed(text, limit=1).outcome == "holds"
            assert holds == text.startswith("// expect: pass"), path.name
