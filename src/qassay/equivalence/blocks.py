"""Circuits as few two-qubit matrices, with their routing taken out."""

import base64
import cmath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from qassay.circuits.circuit_pair import CircuitPair, EquivalenceTerms
from qassay.circuits.convert import gates_from_qiskit, qiskit_gate
from qassay.circuits.gates import gate_matrix
from qassay.circuits.model import Operation
from qassay.simulation.dense import Amplitudes
from qassay.simulation.gates import MatrixGate, inverse, kron
from qassay.simulation.tolerances import ANGLE_ROUNDING

_ONE = np.eye(2, dtype=np.complex128)
_EXCHANGED = [0, 2, 1, 3]


@lru_cache(maxsize=8192)
def definition(name: str, params: tuple[float, ...]) -> tuple[Operation, ...]:
    """Return a gate in simpler ones, on qubit k for its k-th operand."""
    body = qiskit_gate(Operation(name, (), params)).definition
    return tuple(gates_from_qiskit(body, range(body.num_qubits)))


def small_gates(operations: Iterable[Operation]) -> Iterator[MatrixGate]:
    """Yield gates as matrices on one or two wires."""
    for op in operations:
        if op.name == "barrier":
            continue
        if len(op.qubits) < 3:
            yield MatrixGate.of(op)
            continue
        for wires, matrix, _ in small_gates(definition(op.name, op.params)):
            yield MatrixGate(tuple(op.qubits[wire] for wire in wires), matrix)


class Unrouted(NamedTuple):
    """A circuit in which each wire follows a qubit's state through any swaps.

    Attributes:
        ends: The wire that each qubit holds at the end.
        error: A bound on how far this is from the circuit, as an operator norm.
        phase: The global phase that the circuit has beyond these steps.
    """

    steps: list[MatrixGate]
    ends: list[int]
    error: float
    phase: float


def unrouted(
    operations: Iterable[Operation], width: int, slight: float = 4 * ANGLE_ROUNDING
) -> Unrouted:
    """Return a circuit with each run of gates on two qubits merged, and freed of a swap within it.

    So a swap is found in whichever gates it is written, and when it is merged with its neighbours.

    Args:
        slight: A run that is this close to one-qubit gates is taken for them.
    """
    ends, error = list(range(width)), 0.0
    blocks: dict[int, MatrixGate] = {}
    stacks: list[list[int]] = [[-1 - wire] for wire in range(width)]
    waiting = [_ONE] * width
    for number, (qubits, matrix, _) in enumerate(small_gates(operations)):
        low, high = ends[qubits[0]], ends[qubits[-1]]
        if low == high:
            waiting[low] = matrix @ waiting[low]
            continue
        matrix = matrix @ kron(waiting[high], waiting[low])
        if stacks[low][-1] == stacks[high][-1]:
            stacks[high].pop()
            wires, before, _ = blocks.pop(stacks[low].pop())
            matrix = matrix @ (before if wires[0] == low else before[_EXCHANGED][:, _EXCHANGED])
        if _locality(matrix[_EXCHANGED]) > _locality(matrix) + 1e-4:
            matrix = matrix[_EXCHANGED]
            ends[qubits[0]], ends[qubits[1]] = high, low
        upper, lower, rest = rank_one(_by_wire(matrix))
        if (left_out := float(np.linalg.norm(rest))) < slight:
            waiting[high], waiting[low] = upper.reshape(2, 2) * 2**0.5, lower.reshape(2, 2) / 2**0.5
            error += left_out
        else:
            waiting[high] = waiting[low] = _ONE
            blocks[number] = MatrixGate((low, high), matrix)
            stacks[low].append(number)
            stacks[high].append(number)
    steps, phase = list(blocks.values()), 0.0
    for wire, matrix in enumerate(waiting):
        if matrix is _ONE:
            continue
        if (left_out := float(np.linalg.norm(matrix - matrix[0, 0] * _ONE))) < 4 * ANGLE_ROUNDING:
            error, phase = error + left_out, phase + cmath.phase(matrix[0, 0])
        else:
            steps.append(MatrixGate((wire,), matrix))
    return Unrouted(steps, ends, error, phase)


def rank_one(matrix: Amplitudes) -> tuple[Amplitudes, Amplitudes, Amplitudes]:
    """Return a unit column and a row whose product is `matrix` if any is, and what is left."""
    gram = matrix @ matrix.conj().T
    column = gram[:, gram.diagonal().real.argmax()]
    column = column / np.sqrt(np.vdot(column, column).real)
    row = column.conj() @ matrix
    return column, row, matrix - column[:, None] * row


def _by_wire(matrix: Amplitudes) -> Amplitudes:
    return matrix.reshape(2, 2, 2, 2).transpose(0, 2, 1, 3).reshape(4, 4)


def _locality(matrix: Amplitudes) -> float:
    """Return 16 for two one-qubit gates, 8 for a cx and 4 for a swap."""
    parts = _by_wire(matrix)
    gram = parts @ parts.conj().T
    return float(np.vdot(gram, gram).real)


@dataclass(frozen=True)
class Sides:
    """Twins as matrices, whose wires match at both ends.

    Attributes:
        ends: The wire that each qubit holds at the end.
        error: A bound on how much the distance between them has changed on the way.
        phase: If a global phase counts, the factor that `miter` is if they are the same.
    """

    first: list[MatrixGate]
    second: list[MatrixGate]
    ancillas: frozenset[int]
    ends: list[int]
    error: float
    phase: complex | None

    @classmethod
    def of(cls, twins: CircuitPair, slight: float = 4 * ANGLE_ROUNDING) -> "Sides":
        first, second = (
            unrouted(side, twins.width, slight) for side in (twins.first, twins.second)
        )
        terms = twins.terms
        if terms.matrix:
            second.steps.append(reference_matrix(terms))
        clean = twins.ancillas.difference(*(step.wires for step in second.steps))
        goals, swaps = dict(zip(first.ends, second.ends, strict=True)), []
        for wire in range(twins.width):
            # One clean ancilla is as good as another.
            while (goal := goals[wire]) != wire:
                if not {wire, goal} <= clean or goals[goal] not in clean:
                    swaps.append(MatrixGate((wire, goal), gate_matrix("swap")))
                goals[wire], goals[goal] = goals[goal], goal
        error = first.error + second.error
        phase = None
        if terms.phase is not None:
            phase = cmath.rect(1, second.phase - first.phase - terms.phase)
        return cls(first.steps + swaps, second.steps, twins.ancillas, second.ends, error, phase)

    @cached_property
    def wires(self) -> list[int]:
        """The wires that a gate of either circuit acts on."""
        return sorted({wire for step in (*self.first, *self.second) for wire in step.wires})

    @cached_property
    def clean(self) -> frozenset[int]:
        """The ancillas that the second leaves alone."""
        return self.ancillas.difference(*(step.wires for step in self.second))

    @cached_property
    def miter(self) -> list[MatrixGate]:
        """The first circuit and then the second backwards: the identity, if they are the same."""
        return [*self.first, *inverse(self.second)]


def reference_matrix(terms: EquivalenceTerms) -> MatrixGate:
    """Return the matrix that some terms hold."""
    numbers = np.frombuffer(base64.b64decode(terms.matrix), "<c16")
    return MatrixGate(terms.matrix_qubits, numbers.reshape(2 ** len(terms.matrix_qubits), -1))
