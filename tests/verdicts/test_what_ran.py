"""What ran is what the user wrote, or the report says how it differs."""

import json
from pathlib import Path

import pytest
from qiskit import QuantumCircuit, transpile
from qiskit_ibm_runtime.fake_provider import FakeTorino
from running import BELL

from qassay import assert_ent, parse_program, verify
from qassay.runs.folder import Run

HEAD = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'


def on_torino(program, out):
    """Return the notes of a run that passes, and the qubits that it ran on."""
    program = parse_program(program) if isinstance(program, str) else program
    found = verify(program, backend="ibm:fake_torino", seed=1, shots=500, out=out)
    assert found.verdict == "pass"
    circuit = Run.open(out).pairs[0].executable(1).circuit
    return " ".join(found.result.notes), circuit.active_qubits()


def test_physical_qubits_are_kept(tmp_path):
    text = HEAD + "h $65; cx $65, $66; assert-ent $65, $66;"
    assert on_torino(text, tmp_path) == ("", [65, 66])


def test_a_transpiled_circuit_keeps_its_layout(tmp_path):
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.cx(0, 1)
    placed = transpile(circuit, FakeTorino(), initial_layout=[65, 66], seed_transpiler=0)
    assert_ent(placed, [65, 66])
    assert on_torino(placed, tmp_path) == ("", [65, 66])


def test_qubits_with_no_coupler_are_routed_with_a_note(tmp_path):
    notes, qubits = on_torino(HEAD + "h $65; cx $65, $67; assert-ent $65, $67;", tmp_path)
    assert 66 in qubits
    assert "$66" in notes


def test_a_qubit_that_the_device_lacks_is_moved_with_a_note(tmp_path):
    notes, qubits = on_torino(HEAD + "h $500; assert-sup $500;", tmp_path)
    assert "cannot run this on $500" in notes
    assert f"It runs on ${qubits[0]}." in notes


@pytest.mark.parametrize(
    ("there_and_back", "cancelled"),
    [
        ("h q[0]; cx q[0], q[1]; t q; tdg q; cx q[0], q[1]; h q[0];", True),
        ("x q[0];" * 20, True),
        ("h q[0]; cx q[0], q[1]; barrier q; cx q[0], q[1]; h q[0];", False),
        ("", False),
    ],
)
def test_gates_that_the_compiler_cancels_get_a_note(there_and_back, cancelled, tmp_path):
    notes, _ = on_torino(f"qreg q[2]; {there_and_back} assert-eq q {{1, 0, 0, 0}}", tmp_path)
    assert ("cancelled or merged most of the gates" in notes) == cancelled


def test_a_delay_that_is_left_out_gets_a_note():
    found = verify(parse_program(HEAD + "qubit q;\nh q;\ndelay[100us] q;\nassert-sup q;"))
    assert found.result.notes == (
        "program.qasm:5: delays are left out, so the qubits do not wait as written.",
    )


@pytest.mark.parametrize("states_its_total", [True, False])
def test_counts_that_lost_outcomes_are_refused(qassay, states_its_total):
    Path("p.qasm").write_text(BELL + "s q[0]; assert-eq q {1, 0, 0, 1}")
    assert qassay("run", "p.qasm", "--direct", "--out", "out")[0] == 1
    path = Path("out/p/aer/results/slice_1.json")
    stored = json.loads(path.read_text())
    stored["counts"] = {"00": stored["counts"]["00"]}
    if not states_its_total:
        stored.pop("shots", None)
    path.write_text(json.dumps(stored))
    status, _, err = qassay("verify", "out")
    assert status == 2
    assert "but its job had 4,000" in err


@pytest.mark.parametrize("command", [["verify"], ["resume", "--direct"]])
def test_a_run_of_nothing_is_no_success(qassay, command):
    Path("p.qasm").write_text(BELL + "assert-ent q;")
    qassay("run", "p.qasm", "--direct", "--out", "out")
    manifest = json.loads(Path("out/run.json").read_text())
    Path("out/run.json").write_text(json.dumps(manifest | {"pairs": []}))
    status, _, err = qassay(*command, "out")
    assert status == 2
    assert "run.json: pairs" in err
