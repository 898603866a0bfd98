"""Snapshots compare by meaning, and the plugin stores them only when it is told to."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import stim
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit import Parameter
from qiskit.transpiler import CouplingMap

from qassay import InputError, parse_program
from qassay.snapshots import Snapshot

SAMPLE = Path(__file__).parent / "samples/snapshot_1.qasm"


def ghz(last=2, angle=0.3):
    circuit = QuantumCircuit(3, 1)
    circuit.h(0)
    circuit.cx(0, 1)
    circuit.ry(angle, 1)
    circuit.cx(0, last)
    circuit.t(0)
    circuit.measure(0, 0)
    return circuit


def routed(circuit, places):
    options = {"basis_gates": ["rz", "sx", "cz"], "seed_transpiler": 1}
    return transpile(
        circuit, coupling_map=CouplingMap.from_line(4), initial_layout=places, **options
    )


def compared(circuit, stored, **options):
    return Snapshot.of(circuit).compared_with(Snapshot.of(stored), **options)


def test_the_saved_sample_means_what_it_did():
    stored = Snapshot.read(SAMPLE)
    for same in ghz(), routed(ghz(), [1, 3, 2]):
        assert Snapshot.of(same).compared_with(stored).verdict == "pass"
    for other in ghz(1), routed(ghz(angle=0.4), [3, 0, 2]):
        assert Snapshot.of(other).compared_with(stored).verdict == "fail"


def test_a_failure_shows_the_lines_and_an_input():
    reason = compared(ghz(angle=0.4), ghz()).reason
    assert re.search(r"They differ for the input q\[0\] = .*, q\[2\] = ", reason)
    assert re.findall(r"\d+ \| (.*)", reason) == ["ry(0.3) q[1];", "ry(0.4) q[1];"]


def test_a_program_whose_text_lacks_its_values_is_refused():
    text = "OPENQASM 3; input float t; qubit q; U(t, 0, 0) q;"
    with pytest.raises(InputError, match="values of the inputs"):
        Snapshot.of(parse_program(text, require_assertions=False, parameters={"t": 1}))


def test_no_layout_is_guessed():
    swapped = ghz()
    swapped.swap(1, 2)
    assert (
        compared(
            transpile(swapped, basis_gates=["rz", "sx", "cx"], optimization_level=1), ghz()
        ).verdict
        == "fail"
    )
    wider = QuantumCircuit(4, 1).compose(ghz())
    assert compared(wider, ghz()).reason == "The circuit has 4 qubits, and the snapshot 3."


def test_a_branch_and_a_measurement_count():
    one, other, unread = ghz(), ghz(), ghz()
    for circuit, target in (one, 1), (other, 2):
        with circuit.if_test((0, 1)):
            circuit.x(target)
    assert re.findall(r"x q\[\d\]", compared(one, other).reason) == ["x q[2]", "x q[1]"]
    del unread.data[-1]
    assert "measure q[0]" in compared(unread, ghz()).reason


def test_from_zero_ignores_other_inputs():
    circuit = QuantumCircuit(3, 1)
    circuit.cx(1, 2)
    circuit.compose(ghz(), inplace=True)
    assert compared(circuit, ghz()).verdict == "fail"
    assert compared(circuit, ghz(), from_zero=True).verdict == "pass"


def test_a_stim_circuit_is_stored_as_openqasm():
    stored = stim.Circuit("H 0\nCX 0 1\nM 0 1")
    assert compared(stim.Circuit("H 0 1\nCZ 0 1\nH 1\nM 0 1"), stored).verdict == "pass"
    assert compared(stim.Circuit("H 0\nM 0 1"), stored).verdict == "fail"


@pytest.mark.parametrize(
    ("marks", "named"),
    [
        ("DETECTOR rec[-1]\nOBSERVABLE_INCLUDE(0) rec[-1]", "D0"),
        ("OBSERVABLE_INCLUDE(0) rec[-1]", "D0"),
        ("DETECTOR rec[-1] rec[-2]\nOBSERVABLE_INCLUDE(0) rec[-2]", "L0"),
        ("DETECTOR rec[-1] rec[-2]\nOBSERVABLE_INCLUDE(1) rec[-1]", "L0"),
        ("DETECTOR rec[-1] rec[-2]\nDETECTOR rec[-1]\nOBSERVABLE_INCLUDE(0) rec[-1]", "D1"),
        ("OBSERVABLE_INCLUDE(0) rec[-1]\nDETECTOR(4, 5) rec[-2] rec[-1]", None),
    ],
)
def test_the_detectors_and_observables_of_a_stim_circuit_count(marks, named):
    gates = "R 0 1\nCX 0 1\nM 0 1\n"
    stored = stim.Circuit(gates + "DETECTOR rec[-1] rec[-2]\nOBSERVABLE_INCLUDE(0) rec[-1]")
    found = compared(stim.Circuit(gates + marks), stored)
    assert found.verdict == ("fail" if named else "pass")
    assert not named or named in found.reason


def read_into(*names, read="ab"):
    registers = {name: ClassicalRegister(1, name) for name in names}
    circuit = QuantumCircuit(QuantumRegister(2, "q"), *registers.values())
    circuit.x(0)
    circuit.measure([0, 1], [registers[name][0] for name in read])
    return circuit


def test_a_bit_must_keep_its_place_in_the_counts():
    stored = read_into("a", "b")
    for moved in read_into(*"ba"), read_into(*"wab"), read_into(*"bw", read="wb"):
        found = compared(moved, stored)
        assert found.verdict == "fail" and "of the snapshot's counts" in found.reason
    for kept in read_into(*"abw"), read_into(*"wb", read="wb"):
        assert compared(kept, stored).verdict == "pass"


@pytest.mark.slow
def test_other_wires_of_another_kit_never_pass():
    cirq = pytest.importorskip("cirq")
    a, b, c = cirq.LineQubit.range(3)
    stored = cirq.Circuit(cirq.CNOT(a, b))
    assert compared(cirq.Circuit(cirq.H(b), cirq.CZ(a, b), cirq.H(b)), stored).verdict == "pass"
    assert compared(cirq.Circuit(cirq.CNOT(a, c)), stored).verdict == "inconclusive"
    reads = cirq.measure(a, key="a"), cirq.measure(b, key="b")
    assert compared(cirq.Circuit(reads), cirq.Circuit(reads[::-1])).verdict == "pass"


def test_bad_input_is_named(tmp_path):
    with pytest.raises(InputError, match="Parameters have no value: t"):
        Snapshot.of(ghz(angle=Parameter("t")))
    path = tmp_path / "a.qasm"
    for head, cause in ("qassay snapshot, format 2", "Upgrade"), ("a program", "not a snapshot"):
        path.write_text(f"// {head}\nqreg q[1];\n")
        with pytest.raises(InputError, match=cause):
            Snapshot.read(path)


PROJECT = """
import os, threading
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Gate
from qiskit.transpiler import PassManager, TransformationPass
import qassay

def turned(angle):
    circuit = QuantumCircuit(1)
    circuit.rx(angle, 0)
    qassay.assert_sup(circuit)
    return circuit

class Empty(TransformationPass):
    def run(self, dag):
        return dag.copy_empty_like()

@pytest.mark.parametrize("label", ["a/b", "a:b"])
def test_stored(qassay_snapshot, label):
    qassay_snapshot(turned(1))
    qassay_snapshot(turned(float(os.environ["ANGLE"])))

def test_right_and_undecided():
    transpile(turned(1), basis_gates=["u"])
    circuit = QuantumCircuit(1)
    circuit.append(Gate("mystery", 1, []), [0])
    PassManager([Empty()]).run(circuit)

@pytest.mark.filterwarnings("ignore")
def test_wrong_in_a_thread():
    thread = threading.Thread(target=PassManager([Empty()]).run, args=[turned(1)])
    thread.start()
    thread.join()

@pytest.mark.qassay_unchecked
def test_wrong_on_purpose():
    PassManager([Empty()]).run(turned(1))
"""


@pytest.mark.slow
def test_the_plugin_stores_only_when_told_and_counts_across_workers(tmp_path):
    def run(angle, *flags):
        command = [sys.executable, "-m", "pytest", "-q", *flags]
        options = {"cwd": tmp_path, "env": os.environ | {"ANGLE": angle}, "text": True}
        return subprocess.run(command, capture_output=True, **options).stdout

    def stored():
        return {path: path.read_text() for path in tmp_path.rglob("*.qasm")}

    (tmp_path / "test_it.py").write_text(PROJECT)
    assert "No snapshot is stored" in run("2") and not stored()
    shown = run("2", "--qassay-update", "--qassay-transpile", "-n2")
    assert "Snapshots: 4 stored" in shown and len(first := stored()) == 4
    assert "Compilations: 1 right, 0 right from all zeros, 1 wrong, 1 undecided" in shown
    assert "FAILED test_it.py::test_wrong_in_a_thread" in shown and "1 failed, 4 passed" in shown
    assert "2 failed, 3 passed" in run("2.1") and stored() == first
