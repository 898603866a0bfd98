"""Which of a test's bits a fault would flip, wherever in a circuit it strikes.

What the test reads is carried backwards, as Stim does to build a detector error model (Gidney,
2021). Each qubit has two sets of bits: those that an X on it would flip, and those that a Z would.
A Clifford gate maps those sets exactly. Any other gate turns a Pauli into a sum of several, and the
set is then all that any of them flips. Sets are integers, so a gate costs the same at any width.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache, reduce
from operator import or_

import numpy as np

from qassay.circuits.gates import gate_matrix
from qassay.circuits.model import Operation
from qassay.simulation.paulis import pauli_weights


@lru_cache(maxsize=4096)
def _images(name: str, params: tuple[float, ...]) -> list[list[list[int]]]:
    """Return the terms into which a gate turns each X and then each Z, each by its factors."""
    unitary = gate_matrix(name, params)
    size, width = len(unitary), len(unitary).bit_length() - 1
    states = np.arange(size)
    moved = [unitary[:, states ^ 1 << k] for k in range(width)]
    moved += [unitary * (1 - 2 * (states >> k & 1)) for k in range(width)]
    weights = pauli_weights(np.array(moved) @ unitary.conj().T)
    return [
        [
            [k for k in range(2 * width) if (term // size | term % size << width) >> k & 1]
            for term in np.flatnonzero(abs(row) > 1e-4).tolist()
        ]
        for row in weights
    ]


class Syndromes:
    """The bits that each fault would flip, at the point that the walk has come back to.

    Attributes:
        loose: The bits that stand for more than one Pauli operator, so that no two flips cancel.

    Examples:
        >>> found = Syndromes()
        >>> found.read(0b01, {0: "Z"}), found.read(0b10, {1: "Z"})
        (None, None)
        >>> found.back([Operation("cx", (0, 1))])
        >>> found.of(0)
        (3, 3, 0)
    """

    def __init__(self) -> None:
        self._x, self._z, self._stored = (defaultdict[int, int](int) for _ in range(3))
        self.loose = 0

    def read(self, bit: int, letters: Mapping[int, str], clbits: Iterable[int] = ()) -> None:
        """Let a bit depend on these Paulis of some qubits, and on some stored bits."""
        for qubit, own in letters.items():
            self._x[qubit] |= bit * (own != "X")
            self._z[qubit] |= bit * (own != "Z")
        for clbit in clbits:
            self._stored[clbit] |= bit

    def join(self, other: "Syndromes") -> None:
        """Add the bits of another test, which has been carried back to this point."""
        for own, more in (self._x, other._x), (self._z, other._z):
            for qubit, bits in more.items():
                own[qubit] |= bits

    def of(self, qubit: int) -> tuple[int, int, int]:
        """Return what an X, a Y and a Z on a qubit would flip."""
        return self._x[qubit], self._together(self._x[qubit], self._z[qubit]), self._z[qubit]

    def _together(self, one: int, other: int) -> int:
        return one ^ other | one & other & self.loose

    def back(self, operations: Iterable[Operation]) -> None:
        """Move to before some operations, which are given latest first."""
        for op in operations:
            if op.name == "barrier":
                continue
            after = [own[qubit] for own in (self._x, self._z) for qubit in op.qubits]
            felt = reduce(or_, after, 0)
            if op.name == "measure":
                stored = self._stored.pop(op.clbits[0], 0)
                before, felt = [self._together(after[0], stored), 0], felt | stored
            elif op.name == "reset" or not felt:
                before = [0] * len(after)
            elif op.conditions and op.name in "xyz":
                before, felt = after, self.of(op.qubits[0])["xyz".index(op.name)]
            else:
                before = [
                    reduce(or_, (reduce(self._together, map(after.__getitem__, t), 0) for t in own))
                    for own in _images(op.name, op.params)
                ]
            if op.conditions:
                before = [one | other for one, other in zip(before, after, strict=True)]
                for clbit in {clbit for test in op.conditions for clbit in test.clbits}:
                    self._stored[clbit] = self._together(self._stored[clbit], felt)
            self._x.update(zip(op.qubits, before, strict=False))
            self._z.update(zip(op.qubits, before[len(op.qubits) :], strict=True))
