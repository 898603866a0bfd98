"""The tutorial's story is true. tests/test_examples.py runs its commands."""

import re

import numpy as np
from qiskit import qasm2
from qiskit.circuit.library import CCXGate
from qiskit.quantum_info import Operator
from running import EXAMPLES


def toffoli_of(path):
    circuit = qasm2.loads(re.sub("assert-.*", "", path.read_text()))
    return Operator(next(item.operation for item in circuit.data if item.name == "toffoli"))


def test_the_tutorials_toffoli_has_only_wrong_phases_and_is_repaired(qassay, tmp_path):
    search = EXAMPLES / "tutorial" / "search.qasm"
    assert qassay("diagnose", search, "--output", "fixed.qasm")[0] == 0
    wrong, right = toffoli_of(search), Operator(CCXGate())
    assert np.allclose(abs(wrong.data), right.data)
    assert not wrong.equiv(right)
    assert toffoli_of(tmp_path / "fixed.qasm").equiv(right)
