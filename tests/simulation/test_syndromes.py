"""What a fault flips, against Qiskit's simulation of the circuit with that fault in it."""

import numpy as np
import pytest
from qiskit.quantum_info import Statevector

from qassay.circuits.convert import invert, to_qiskit
from qassay.circuits.model import Circuit, Condition, Operation
from qassay.simulation.syndromes import Syndromes

CLIFFORD = {"h": 1, "s": 1, "sx": 1, "cx": 2, "cz": 2, "cy": 2, "swap": 2}


def flipped(operations):
    """Return the bits that can read 1."""
    chances = Statevector(to_qiskit(Circuit(4, 0, tuple(operations)))).probabilities()
    return int(np.bitwise_or.reduce(np.flatnonzero(chances > 1e-9)))


def faults(seed, gates):
    """Yield the predicted and the true flips of each Pauli fault in the middle of an echo."""
    random = np.random.default_rng(seed)
    names = random.choice([*gates], 12).tolist()
    forth = [Operation(n, tuple(random.permutation(4)[: gates[n]].tolist())) for n in names]
    found = Syndromes()
    for qubit in range(4):
        found.read(1 << qubit, {qubit: "Z"})
    found.back(reversed(back := invert(forth)))
    for qubit in range(4):
        for name, bits in zip("xyz", found.of(qubit), strict=True):
            yield name, bits, flipped([*forth, Operation(name, (qubit,)), *back])


@pytest.mark.parametrize("seed", range(5))
def test_through_clifford_gates_it_is_exact(seed):
    assert all(predicted == true for _, predicted, true in faults(seed, CLIFFORD))


@pytest.mark.parametrize("seed", range(5))
def test_one_other_gate_widens_it_to_all_that_can_flip(seed):
    found = Syndromes()
    for qubit in range(4):
        found.read(1 << qubit, {qubit: "Z"})
    gate = Operation("ccx", tuple(np.random.default_rng(seed).permutation(4)[:3].tolist()))
    found.back([gate])
    one, _, target = gate.qubits
    assert (found.of(one)[0], found.of(target)[0]) == (1 << one | 1 << target, 1 << target)


def test_a_correction_cancels_the_flip_that_it_corrects():
    found = Syndromes()
    found.read(1, {1: "Z"})
    correction = Operation("x", (1,), conditions=(Condition((0,), 1),))
    found.back([correction, Operation("measure", (0,), clbits=(0,))])
    assert found.of(0) == (1, 1, 0)
    found.back([Operation("cx", (0, 1))])
    assert found.of(0)[0] == 0
