"""State vectors, held as tensor factors so that wide but simple states stay small."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from qassay.circuits.model import Operation
from qassay.simulation.deferring import Control, Deferral
from qassay.simulation.dense import Amplitudes, Step

EXACT = 1e-12
"""A loss of fidelity that only floating point explains."""

# Amplitudes touched in one simulation: a few seconds' work.
_MAX_WORK = 2**29


class TooWideError(Exception):
    """The state is too entangled, or its circuit too long, to simulate quickly."""


@dataclass(frozen=True, eq=False)
class Factor:
    """The pure state of some qubits. Axis k of `tensor` belongs to `qubits[k]`."""

    qubits: tuple[int, ...]
    tensor: Amplitudes

    @classmethod
    def of(cls, vector: Sequence[complex] | Amplitudes, qubits: Sequence[int]) -> "Factor":
        """Return the state whose amplitudes have `qubits[0]` as the least significant bit."""
        return cls(tuple(qubits), np.asarray(vector, complex).reshape((2,) * len(qubits)).T)

    def vector(self, order: Sequence[int] | None = None) -> Amplitudes:
        """Return the amplitudes, with the first qubit of `order` as the least significant bit."""
        return self.matrix(list(order or self.qubits)[::-1]).ravel()

    def matrix(self, rows: Sequence[int]) -> Amplitudes:
        """Return the amplitudes with `rows` (most significant first) against the other qubits."""
        axes = [self.qubits.index(qubit) for qubit in rows]
        return np.moveaxis(self.tensor, axes, range(len(axes))).reshape(2 ** len(axes), -1)

    def largest_weight(self, side: Sequence[int]) -> float:
        """Return the largest squared Schmidt coefficient between `side` and the other qubits."""
        matrix = self.matrix(side)
        small = matrix if len(matrix) <= matrix.shape[1] else matrix.T
        return float(np.linalg.eigvalsh(small @ small.conj().T)[-1])

    def split(self, side: Sequence[int], loss: float) -> tuple["Factor", "Factor"] | None:
        """Return `side` and the rest as two states, if that costs at most `loss` of fidelity."""
        matrix = self.matrix(side)
        right = matrix[np.einsum("ij,ij->i", matrix, matrix.conj()).real.argmax()]
        for _ in range(1 if loss <= EXACT else 3):
            left = matrix @ right.conj()
            left /= np.linalg.norm(left)
            right = left.conj() @ matrix
        weight = np.vdot(right, right).real
        if weight < 1 - loss:
            return None
        rest = tuple(qubit for qubit in self.qubits if qubit not in side)
        return (
            Factor(tuple(side), left.reshape((2,) * len(side))),
            Factor(rest, (right / np.sqrt(weight)).reshape((2,) * len(rest))),
        )


def join(factors: Iterable[Factor]) -> Factor:
    """Return the tensor product."""
    joined = Factor((), np.ones((), complex))
    for factor in factors:
        joined = Factor(
            joined.qubits + factor.qubits, np.multiply.outer(joined.tensor, factor.tensor)
        )
    return joined


def fidelity(one: Factor, other: Factor) -> float:
    """Return the fidelity of two states of the same qubits."""
    return min(float(abs(np.vdot(one.vector(), other.vector(one.qubits)))) ** 2, 1.0)


def factorise(state: Factor, loss: float = EXACT) -> list[Factor]:
    """Return the smallest tensor factors of `state`, each split costing at most `loss`."""
    factors: list[Factor] = []

    def peel(sides: Iterable[Sequence[int]], state: Factor) -> Factor:
        for side in sides:
            if len(side) < len(state.qubits) and (parts := state.split(side, loss)):
                factors.append(parts[0])
                state = parts[1]
        return state

    state = peel([(qubit,) for qubit in state.qubits], state)
    if len(state.qubits) > 3:
        state = peel(_linked_groups(state, threshold=max(2 * np.sqrt(loss), 1e-7)), state)
    return [*factors, state]


def _linked_groups(state: Factor, threshold: float) -> list[list[int]]:
    """Group the qubits that projecting all others on random product states leaves entangled.

    Two qubits are left entangled by almost every such projection exactly if they share a factor.
    """
    random = np.random.default_rng(0)
    count = len(state.qubits)
    phases = np.exp(2j * np.pi * random.random((4, count - 2)))
    projectors = np.ones((4, 1), complex)
    for column in phases.T:
        projectors = np.hstack([projectors, projectors * column[:, None]])
    group = {qubit: [qubit] for qubit in state.qubits}
    pairs = sorted(itertools.combinations(range(count), 2), key=lambda pair: pair[1] - pair[0])
    for one, other in ((state.qubits[i], state.qubits[j]) for i, j in pairs):
        if group[one] is not group[other]:
            left = state.matrix([one, other]) @ projectors.T
            if (
                abs(left[0] * left[3] - left[1] * left[2]).sum()
                > threshold * (abs(left) ** 2).sum()
            ):
                merged = sorted(group[one] + group[other])
                group.update(dict.fromkeys(merged, merged))
    return sorted({id(members): members for members in group.values()}.values(), key=len)


class Simulation:
    """Exact simulation from all zeros.

    A measurement or a reset entangles a fresh qubit with a negative number, which stands for the
    environment. So qubits are in a mixed state exactly if they share a factor with one of those.
    """

    def __init__(self, operations: Iterable[Operation], *, max_qubits: int) -> None:
        self._max_qubits = max_qubits
        self._factors: dict[int, Factor] = {}
        self._deferral = Deferral(itertools.count(-1, -1))
        self._work = 0
        self.run(operations)

    def run(self, operations: Iterable[Operation]) -> None:
        """Go on with more operations."""
        for op in operations:
            for step, control in self._deferral.gates(op, op.qubits):
                self._apply(step, control)

    def chance_of_zeros(self, gates: Iterable[Operation], qubits: Sequence[int]) -> float:
        """Return how often `qubits` would read all zeros after `gates`, leaving the state as is."""
        kept = dict(self._factors)
        try:
            self.run(gates)
            rows = (f.matrix([q for q in f.qubits if q in qubits])[0] for f in self.factors(qubits))
            return math.prod(float(np.vdot(row, row).real) for row in rows)
        finally:
            self._factors = kept

    def factors(self, qubits: Iterable[int]) -> list[Factor]:
        """Return the factors that hold `qubits`. They may split further."""
        for qubit in (qubits := list(qubits)):
            if qubit not in self._factors:
                self._factors[qubit] = Factor.of([1, 0], [qubit])
        return list(dict.fromkeys(self._factors[qubit] for qubit in qubits))

    def _apply(self, step: Step, control: Control) -> None:
        touched = [*step.wires, *control.wires]
        parts = self.factors(touched)
        width = sum(len(part.qubits) for part in parts)
        self._work += 2**width + 2**12
        if width > self._max_qubits or self._work > _MAX_WORK:
            raise TooWideError
        state = parts[0] if len(parts) == 1 else join(parts)
        order = (*touched[::-1], *(qubit for qubit in state.qubits if qubit not in touched))
        before = state.matrix(touched[::-1]).reshape(2 ** len(control.wires), len(step.matrix), -1)
        after = step.matrix @ before
        if control.conditions:
            after = np.where(control.holds()[:, None, None], after, before)
        state = Factor(order, after.reshape((2,) * width))
        for qubit in touched if len(touched) > 1 else ():
            if len(state.qubits) > 1 and (split := state.split([qubit], EXACT / 100)):
                self._factors[qubit], state = split
        self._factors.update(dict.fromkeys(state.qubits, state))
