"""A layout that is only guessed passes nothing, and the verdict gives the flags that would."""

import re
import shlex
from pathlib import Path

import pytest
from qiskit import QuantumCircuit, qasm2, transpile
from qiskit.transpiler import CouplingMap

from qassay import parse_program
from qassay.api.equivalence import decide_circuits, terms_of

HEAD = 'OPENQASM 2.0;\ninclude "qelib1.inc";\nqreg q[3];\ncreg c[3];\n'
FIRST, ALL = "measure q[0] -> c[0];", "measure q -> c;"
NATIVE = "sx q[0]; cx q[0], q[1]; rz(1) q[1]; sx q[1];"
WORK = "h q[0]; cx q[0], q[1]; ry(1) q[2]; cx q[0], q[2];"
CROSSED = {
    "two qubits throughout": (
        "h q[1]; cx q[1], q[0]; measure q[1] -> c[0]; measure q[0] -> c[1];",
        "h q[0]; cx q[0], q[1]; measure q[0] -> c[0]; measure q[1] -> c[1];",
    ),
    "the inputs": ("swap q[0], q[1];" + NATIVE + ALL, NATIVE + ALL),
    "the inputs, in three cx": (
        "cx q[0],q[1]; cx q[1],q[0]; cx q[0],q[1];" + NATIVE + ALL,
        NATIVE + ALL,
    ),
    "a target": ("sx q[0]; cx q[0], q[2];" + FIRST, "rx(pi/2) q[0]; cx q[0], q[1];" + FIRST),
    "the outputs": (WORK + "swap q[1], q[2];" + FIRST, WORK + FIRST),
    "the outputs, in three cx": (
        WORK + "cx q[1],q[2]; cx q[2],q[1]; cx q[1],q[2];" + FIRST,
        WORK + FIRST,
    ),
    "the outputs, by a lost swap": (WORK + FIRST, WORK + "swap q[1], q[2];" + FIRST),
    "a correction": (
        f"sx q[0]; {FIRST} if (c == 1) x q[2];",
        f"sx q[0]; {FIRST} if (c == 1) x q[1];",
    ),
}


def found(one, other, **terms):
    texts = (HEAD + side if isinstance(side, str) else qasm2.dumps(side) for side in (one, other))
    programs = (parse_program(text, require_assertions=False) for text in texts)
    return decide_circuits(*programs, terms_of(**terms))


def flags_in(reason):
    return shlex.split(re.search(r"--layout [\d,]+ --final-layout [\d,]*\d", reason)[0])


def ladder(measured):
    circuit = QuantumCircuit(4, 4)
    for qubit, other in (0, 1), (0, 2), (0, 3), (1, 3):
        circuit.ry(1 + other, qubit)
        circuit.cx(qubit, other)
    circuit.swap(2, 3)
    circuit.measure(range(measured), range(measured))
    return circuit


def routed(circuit, width, basis=("rz", "sx", "cz"), starts=(2, 0, 3, 1)):
    line = CouplingMap.from_line(width)
    return transpile(circuit, None, basis, line, [*starts], seed_transpiler=1)


@pytest.mark.parametrize("name", CROSSED)
def test_crossed_qubits_pass_only_under_the_layout_that_is_printed(qassay, name):
    finding = found(*CROSSED[name])
    assert finding.verdict == "inconclusive"
    for path, text in zip(("new.qasm", "old.qasm"), CROSSED[name], strict=True):
        Path(path).write_text(HEAD + text)
    words = "equiv", "new.qasm", "old.qasm", "--direct"
    assert qassay(*words)[0] == 3
    assert qassay(*words, *flags_in(finding.reason))[0] == 0


def test_from_zero_it_does_not_matter_where_measured_qubits_start():
    assert found(*CROSSED["the inputs"], from_zero=True).verdict == "pass"
    assert found(*CROSSED["the outputs"], from_zero=True).verdict == "inconclusive"


@pytest.mark.parametrize("basis", [("rz", "sx", "cz"), ("u", "cx"), ("ry", "cx", "swap")])
@pytest.mark.parametrize(("width", "measured"), [(4, 4), (4, 3), (6, 4), (6, 3)])
def test_measurements_fix_the_layout_of_a_transpiled_file(width, measured, basis):
    source = ladder(measured)
    assert found(routed(source, width, basis), source).verdict == "pass"


def test_a_swap_that_brings_qubits_together_says_where_they_end():
    read = "measure q[2] -> c[0];"
    texts = "h q[0]; swap q[0], q[1]; cx q[1], q[2];" + read, "h q[0]; cx q[0], q[2];" + read
    assert found(*texts).verdict == found(*texts[::-1]).verdict == "pass"


@pytest.mark.parametrize("is_reference", [False, True])
@pytest.mark.parametrize("starts", [(2, 0, 3, 1), (0, 1, 2, 3)])
def test_two_unmeasured_qubits_of_a_transpiled_file_need_the_layout(qassay, is_reference, starts):
    sides = routed(ladder(2), 6, starts=starts), ladder(2)
    finding = found(*sides[:: -1 if is_reference else 1])
    assert finding.verdict == "inconclusive"
    assert ("other order" in finding.reason) == is_reference
    for path, circuit in zip(("new.qasm", "old.qasm"), sides, strict=True):
        Path(path).write_text(qasm2.dumps(circuit))
    assert qassay("equiv", "new.qasm", "old.qasm", "--direct", *flags_in(finding.reason))[0] == 0
