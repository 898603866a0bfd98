"""A failure in a circuit points at the Python that built it."""

import json
import pickle
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from qassay import (
    InputError,
    check,
    diagnose,
    prepare,
    record_lines,
    score,
    to_qasm,
    verify,
    verify_equivalent,
    verify_function,
)
from qassay.api.sources import program_of
from qassay.pipeline.create import stored_program
from qassay.runs.folder import Run
from qassay.snapshots import Snapshot

HEAD = "from qiskit import *\nfrom qassay import assert_eq, assert_always\n"


@pytest.fixture
def built(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(code, *, is_recorded=True, name="mine.py"):
        (tmp_path / name).write_text(HEAD + code)
        with record_lines():
            circuit = runpy.run_path(str(tmp_path / name))["c"]
        return circuit if is_recorded else pickle.loads(pickle.dumps(circuit))

    return run


def suspects(circuit):
    return [place for place, _ in verify(circuit, seed=1).assertions[-1].suspect_code]


@pytest.mark.parametrize("is_recorded", [True, False])
@pytest.mark.placing
def test_the_assertion_the_gate_and_the_repair_are_named_in_python(built, is_recorded):
    circuit = built(
        "c = QuantumCircuit(2)\nc.x(0)\nc.x(1)\nassert_eq(c, '11')\n"
        "c.x(0)  # <b>\nassert_eq(c, '11')\n",
        is_recorded=is_recorded,
    )
    found = verify(circuit, seed=1)
    assert [item.written_at for item in found.assertions] == ["mine.py:6", "mine.py:8"]
    assert found.assertions[1].suspect_code == (("mine.py:7", "c.x(0)  # <b>"),)
    assert found.assertions[1].likeliest_repair.startswith("At mine.py:7,")
    assert found.assertions[1].last_held_at == "mine.py:6"
    assert repr(found).count("record_lines()") == (not is_recorded)
    assert "circuit.qasm:" not in repr(found)
    assert "mine.py:7 | c.x(0) # &lt;b&gt;" in found._repr_html_()
    assert "1. mine.py:7: remove x q[0]" in repr(diagnose(circuit))


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ("c = QuantumCircuit(2)\nc.x(1)\nc.x(0)\nassert_eq(c, '0', 0)", [5]),
        ("c = QuantumCircuit(2)\nfor k in range(2):\n    c.ry(2, k)\nassert_eq(c, '00')", [5]),
        (
            "def f():\n    d = QuantumCircuit(1)\n    d.x(0)\n    return d\n"
            "c = f()\nassert_eq(c, '0')",
            [5],
        ),
        ("d = QuantumCircuit(1)\nd.x(0)\nc = QuantumCircuit(1)\nc.x(0)\nassert_eq(c, '0')", [6]),
        (
            "q = QuantumRegister(2)\nc = QuantumCircuit(q)\nc.x(q[0])\nc.x(q[1])\n"
            "assert_eq(c, '0', 1)",
            [6],
        ),
        ("c = QuantumCircuit(1)\nc.unitary([[0, 1], [1, 0]], 0)\nassert_eq(c, '0')", [4]),
        (
            "c = QuantumCircuit(2, 1)\nwith c.if_test((0, 0)):\n    c.x(1)\nassert_eq(c, '0', 1)",
            [5],
        ),
    ],
)
def test_a_gate_is_found_however_it_was_added(built, code, lines):
    assert suspects(built(code))[:1] == [f"mine.py:{line}" for line in lines]


@pytest.mark.parametrize(
    "code",
    [
        "getattr(c, 'x')(0)",
        "for _ in range(1): c.x(0)",
        "d = QuantumCircuit(1)\nd.x(0)\nc.compose(d, inplace=True)",
        "if False:\n    c.x(0)\nc.append(circuit.library.XGate(), [0])",
    ],
)
def test_without_recording_a_gate_in_doubt_keeps_its_openqasm(built, code):
    circuit = built(f"c = QuantumCircuit(1)\n{code}\nassert_eq(c, '0')", is_recorded=False)
    assert verify(circuit, seed=1).assertions[0].suspect_code == (("circuit.qasm:4", "x q[0];"),)


def test_a_refusal_names_the_python_line(built):
    circuit = built(
        "c = QuantumCircuit(1, 1)\nc.h(0)\nc.measure(0, 0)\nwith c.while_loop((0, 1)):\n"
        "    c.h(0)\n    c.measure(0, 0)\nassert_eq(c, '0')"
    )
    with pytest.raises(InputError, match=r"^mine\.py:6: a while loop"):
        verify(circuit)


LIBRARY = """
def ghz(name, is_wrong):
    made = QuantumCircuit(QuantumRegister(3, name))
    made.h(0)
    for k in range(2):
        made.cx(k, k + 1)
    if is_wrong:
        made.y(2)
    return made
"""
BUG = "mine.py", 10
ASSERTED = "c = ghz({0!r}, True)\nassert_eq(c, ghz({0!r}, False))"


def best(found):
    return found.places[0].file, found.places[0].line


def test_suspect_code_follows_the_places(built):
    failed = verify(built(LIBRARY + ASSERTED.format("q")), seed=1).assertions[0]
    placed = [f"{place.file}:{place.line}" for place in failed.places]
    listed = [place for place, _ in failed.suspect_code]
    assert best(failed) == BUG
    assert listed[0] == placed[0]
    assert [own for own in placed if own in listed] == listed[: len({*placed} & {*listed})]
    assert {"mine.py:6", "mine.py:8"} <= {*listed}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "declared"),
    [("x", "x_"), ("input", "input_"), ("my reg", "my_reg"), ("Data", "r_Data")],
)
def test_a_register_keeps_its_name(built, name, declared):
    circuit = built(LIBRARY + ASSERTED.format(name))
    right = built(LIBRARY + f"c = ghz({name!r}, False)", name="right.py")
    assert f"{declared}[2]" in to_qasm(circuit)
    results = verify(circuit, seed=1), verify_equivalent(circuit, right)
    texts = [own.result.model_dump_json() for own in results]
    texts += [diagnose(circuit).model_dump_json(), score(right).model_dump_json()]
    texts += [*map(repr, results), Snapshot.of(circuit).compared_with(Snapshot.of(right)).reason]
    for text in texts:
        assert f"{name}[2]" in text
        assert declared + "[" not in text


def test_a_slice_that_is_run_apart_has_the_users_names_and_lines(built):
    circuit = built("c = QuantumCircuit(QuantumRegister(1, 'x'))\nc.x(0)\nassert_eq(c, '0')")
    (piece,) = prepare(circuit)
    (failed,) = check(piece, {"1": 1000}, bit_order="qiskit").assertions
    assert (failed.written_at, failed.text.split()[1]) == ("mine.py:5", "x[0]")


def test_a_name_that_looks_like_a_changed_one_is_kept_apart(built):
    circuit = built(
        "c = QuantumCircuit(QuantumRegister(1, 'x'), QuantumRegister(1, 'x_'))\n"
        "x_ = 1; c.x(x_)\nassert_eq(c, '0', 1)"
    )
    failed = verify(circuit, seed=1).assertions[0]
    assert (failed.suspect_qubits, failed.places[0].code) == (("x_[0]",), "x_ = 1; c.x(x_)")


def test_a_function_that_differs_is_placed_in_the_circuits_code(built):
    circuit = built(
        "c = QuantumCircuit(QuantumRegister(2, 'x'), QuantumRegister(2, 't'))\n"
        "c.cx(0, 2)\nassert_always(c, 'x < 4')\nc.cx(0, 3)"
    )
    failed = verify_function(circuit, lambda x, t: {"t": t ^ x}).assertions[0]
    assert (best(failed), failed.counterexample.keys()) == (("mine.py", 6), {"x", "t"})
    assert failed.written_at.startswith("test_python_lines.py:")


def test_a_difference_is_placed_in_the_users_own_code(built):
    wrong = built(LIBRARY + "c = ghz('q', True)")
    right = built(LIBRARY + "c = ghz('q', False)", name="right.py")
    found = verify_equivalent(wrong, right, out="run")
    assert best(found.assertions[0]) == BUG
    assert "reference:" not in repr(found)
    written = stored_program(Run.open(Path("run")).pairs[0]).written
    assert {stack[-1].file for stack in written.values()} >= {"mine.py", "right.py"}
    reason = Snapshot.of(wrong).compared_with(Snapshot.of(right)).reason
    assert "from mine.py:10: made.y(2)" in reason


def test_a_difference_of_two_files_is_placed_in_them(tmp_path, monkeypatch):
    from qassay.api.equivalence import comparisons

    monkeypatch.chdir(tmp_path)
    text = "qubit[2] A;\nfor int i in [0:1] {\n  h A[i];\n}\n"
    Path("right.qasm").write_text(text)
    Path("wrong.qasm").write_text(text + "t A[1];\n")
    (program,) = comparisons("wrong.qasm", "right.qasm", [{}])
    lines = [[(at.file[0], at.line) for at in stack] for stack in program.written.values()]
    assert lines == [*[[("w", 2), ("w", 3)]] * 2, [("w", 5)], *[[("r", 2), ("r", 3)]] * 2]
    found = verify(program)
    assert best(found.assertions[0]) == ("wrong.qasm", 5)
    assert "vs right.qasm:" not in repr(found)
    assert "r_A" not in repr(found)


@pytest.mark.slow
def test_lines_and_names_outlast_the_process_that_ran(built):
    circuit = built(LIBRARY + ASSERTED.format("x"))
    verify(circuit, seed=1, out="run")
    Path("mine.py").unlink()
    (pair,) = Run.open(Path("run")).pairs
    sample = Path(__file__).parents[1] / "samples" / "written_1.json"
    assert json.loads(pair.written_path.read_text()) == json.loads(sample.read_text())
    assert best(diagnose("run")) == BUG
    assert "x[2]" in diagnose("run").places[0].why
    pair.written_path.unlink()  # As in the folder of an earlier release.
    assert stored_program(pair).written == {}
    shutil.copy(sample, pair.written_path)
    assert stored_program(pair).written[7][-1] == (*BUG, "made.y(2)", "call")


def test_recording_changes_neither_the_text_nor_its_id(built):
    circuits = (built(LIBRARY + ASSERTED.format("x"), is_recorded=own) for own in (True, False))
    assert len({program_of(circuit)[0].content_id() for circuit in circuits}) == 1


def run_pytest(*flags):
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", *flags]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


@pytest.mark.slow
def test_pytest_shows_the_whole_result_and_the_librarys_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(HEAD + LIBRARY)
    Path("conftest.py").write_text("import mine\nmine.WRONG = mine.ghz('x', True)\n")
    Path("test_mine.py").write_text(
        "import qassay\nfrom mine import *\n"
        "def test_state():\n    c = WRONG.copy()\n    assert_eq(c, ghz('x', False))\n"
        "    assert qassay.verify(c, seed=1)\n"
        "def test_same():\n    found = qassay.verify_equivalent(WRONG, ghz('x', False))\n"
        "    assert found\n"
        "def test_other():\n    found = qassay.verify_equivalent(WRONG, ghz('x', False))\n"
        "    assert 1 == 2\n"
    )
    for flags in (), ("-vvv",):
        shown = run_pytest(*flags).partition("short test summary")[0]
        assert shown.count("\nE             1. mine.py:10 | made.y(2)\n") == 2
        assert "\\n" not in shown
    for flags in ("--qassay-no-lines",), ("-o", "qassay_lines=false"):
        shown = run_pytest(*flags)
        assert "mine.py:10" not in shown
        assert "record_lines()" in shown


@pytest.mark.slow
def test_pytest_does_not_load_qiskit_to_record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("test_it.py").write_text("import sys\ndef test(): assert 'qiskit' not in sys.modules\n")
    assert "1 passed" in run_pytest()


@pytest.mark.parametrize("controls", [1, 2, 3])
def test_a_method_that_calls_another_keeps_every_line(controls):
    from qiskit import QuantumCircuit

    from qassay.api.sources import program_of

    with record_lines():
        circuit = QuantumCircuit(4, 1)
        circuit.h(0)
        circuit.mcx(list(range(controls)), 3)
        circuit.mcp(0.3, list(range(controls)), 3)
        circuit.mcry(0.3, list(range(controls)), 3)
        circuit.unitary([[0, 1], [1, 0]], [0])
        circuit.measure(0, 0)
        with circuit.if_test((0, 1)):
            circuit.mcx([*range(controls)][:2], 3)
    program, _ = program_of(circuit, require_assertions=False)
    lines = [program.written[op.origin[0].line][-1].code for op in program.circuit.operations]
    assert [code.partition("(")[0] for code in dict.fromkeys(lines)] == [
        f"circuit.{name}" for name in ("h", "mcx", "mcp", "mcry", "unitary", "measure", "mcx")
    ]
