"""A program as one unitary circuit on dense state vectors.

A batch of states is an array with one axis for each wire, and then one for the batch.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from qassay.circuits.model import Condition, Operation
from qassay.errors import InputError
from qassay.language.program import Program
from qassay.mutation.matrices import gate_matrix
from qassay.mutation.mutants import end_index
from qassay.simulation.states import Amplitudes

Number = TypeVar("Number", np.float64, np.complex128)

MAX_WIRES = 20
MAX_OPERATIONS = 5_000
MAX_TESTED_BITS = 5

_FUSED_WIRES = 5
# Fused runs start at multiples of these, so that neighbouring mutants share most of theirs.
_NEAR, _FAR = 8, 256


class Step(NamedTuple):
    """A matrix on some wires, the first being its lowest bit."""

    wires: tuple[int, ...]
    matrix: Amplitudes


def rows(states: NDArray[Number], wires: Sequence[int]) -> NDArray[Number]:
    """Return a batch as a matrix with a row for each value of `wires`."""
    return states.transpose(_axes(tuple(wires), states.ndim)[0]).reshape(2 ** len(wires), -1)


def from_rows(matrix: Amplitudes, wires: Sequence[int], width: int) -> Amplitudes:
    """Return the batch on `width` wires that `rows` turns into `matrix`."""
    return matrix.reshape((2,) * width + (-1,)).transpose(_axes(tuple(wires), width + 1)[1])


@lru_cache(maxsize=8192)
def _axes(wires: tuple[int, ...], count: int) -> tuple[list[int], list[int]]:
    """Return the order of axes that brings `wires` to the front, and its inverse."""
    order = [*reversed(wires), *(axis for axis in range(count) if axis not in wires)]
    return order, sorted(range(count), key=order.__getitem__)


def apply(states: Amplitudes, wires: Sequence[int], matrix: Amplitudes) -> Amplitudes:
    """Return a batch after a gate."""
    return from_rows(matrix @ rows(states, wires), wires, states.ndim - 1)


def zeros(width: int) -> Amplitudes:
    """Return a batch that holds the all-zero state."""
    return np.eye(2**width, 1, dtype=np.complex128).reshape((2,) * width + (1,))


class Timeline:
    """A program up to its last gate or assertion, with one step for each operation.

    A measurement or a reset moves what it learns to a further wire, on which later conditions
    act as controls. Qubits that nothing acts on or asserts about get no wire.

    Attributes:
        qubits: The program's qubit on each of the first wires.
        width: The number of wires, those further ones included.

    Raises:
        InputError: If the program is past a limit.
    """

    def __init__(self, program: Program) -> None:
        self.program, circuit = program, program.circuit
        self._positions = [assertion.position for assertion in program.assertions]
        self.operations = circuit.operations[: max([end_index(circuit), *self._positions])]
        asserted = {qubit for assertion in program.assertions for qubit in assertion.targets}
        self.qubits = sorted(asserted.union(circuit.active_qubits()))
        self._wire = {qubit: wire for wire, qubit in enumerate(self.qubits)}
        records = sum(op.name in ("measure", "reset") for op in self.operations)
        self.width = len(self.qubits) + records
        if not self.qubits:
            raise InputError(f"{program.name}: no gates, so there is nothing to analyse.")
        if self.width > MAX_WIRES:
            extra = f" and {records:,} measurements or resets along the way" if records else ""
            raise InputError(
                f"{program.name}: {len(self.qubits):,} qubits{extra}, but the limit for analysing "
                f"edits is {MAX_WIRES} in all. Try a smaller instance of the program."
            )
        if len(self.operations) > MAX_OPERATIONS:
            raise InputError(
                f"{program.name}: {len(self.operations):,} operations, but the limit for analysing "
                f"edits is {MAX_OPERATIONS:,}. Try a smaller instance of the program."
            )
        self._records: list[dict[int, int]] = []
        self._fused: dict[tuple[int, int], list[Step]] = {}
        self.steps = list(self._steps())

    def wires(self, qubits: Sequence[int]) -> tuple[int, ...]:
        return tuple(self._wire[qubit] for qubit in qubits)

    def assertions_before(self, index: int) -> int:
        """Return how many assertions run before an operation."""
        return bisect_right(self._positions, index)

    def _steps(self) -> Iterator[Step]:
        records: dict[int, int] = {}
        fresh = len(self.qubits)
        for index, op in enumerate(self.operations):
            self._records.append(records)
            if op.name == "barrier":
                yield Step((), np.eye(1, dtype=np.complex128))
            elif op.name == "reset":
                wires = (*self.wires(op.qubits), fresh)
                yield self.under(op.conditions, index, Step(wires, gate_matrix("swap")))
            elif op.name == "measure":
                wires = (*self.wires(op.qubits), fresh)
                step = self.under(op.conditions, index, Step(wires, gate_matrix("cx")))
                if op.conditions and op.clbits[0] in records:
                    where = op.origin[-1]
                    raise InputError(
                        f"{where}: cannot analyse a measurement under `if` into a bit "
                        "that is already set. Measure into another bit."
                    )
                yield step
                records = {**records, op.clbits[0]: fresh}
            else:
                yield self.gate_step(index, op)
            fresh += op.name in ("measure", "reset")
        self._records.append(records)

    def measured_bits(self, index: int) -> set[int]:
        """Return the classical bits that are set before an operation."""
        return set(self._records[index])

    def gate_step(self, index: int, op: Operation) -> Step:
        """Return the step of a gate that would stand at `index`, under its conditions."""
        step = Step(self.wires(op.qubits), gate_matrix(op.name, op.params))
        return self.under(op.conditions, index, step)

    def under(self, conditions: Sequence[Condition], index: int, step: Step) -> Step:
        """Return a step, or a stack of them, that acts only if `conditions` hold at `index`."""
        if not conditions:
            return step
        records = self._records[index]
        bits = sorted({b for condition in conditions for b in condition.clbits if b in records})
        if len(bits) > MAX_TESTED_BITS:
            raise InputError(
                f"{self.operations[index].origin[-1]}: this condition reads {len(bits)} measured "
                f"bits, but the limit for analysing edits is {MAX_TESTED_BITS}."
            )
        values = np.arange(2 ** len(bits))
        holds = np.ones(len(values), bool)
        for condition in conditions:
            matches = np.ones(len(values), bool)
            for place, bit in enumerate(condition.clbits):
                reading = values >> bits.index(bit) & 1 if bit in bits else 0
                matches &= reading == (condition.value >> place & 1)
            holds &= matches == condition.equal
        identity = np.eye(step.matrix.shape[-1])
        matrix = np.kron(np.diag(holds), step.matrix) + np.kron(np.diag(~holds), identity)
        return Step((*step.wires, *(records[bit] for bit in bits)), np.asarray(matrix, complex))

    def substitution(self, index: int, new: Operation | None) -> Step:
        """Return what to insert before a gate to remove it, or to put `new` on the same qubits."""
        old = self.operations[index]
        matrix = gate_matrix(old.name, old.params).conj().T
        if new is not None:
            matrix = matrix @ gate_matrix(new.name, new.params)
        return self.under(old.conditions, index, Step(self.wires(old.qubits), matrix))

    def advance(self, states: Amplitudes, start: int, end: int) -> Amplitudes:
        """Return a batch after the operations from `start` up to `end`."""
        while start < end:
            grid = _NEAR if start % _NEAR else _FAR
            stop = min(end, start - start % grid + grid)
            if (start, stop) not in self._fused:
                self._fused[start, stop] = list(_fuse(self.steps[start:stop]))
            for step in self._fused[start, stop]:
                states = apply(states, *step)
            start = stop
        return states


def product(steps: Sequence[Step], wires: tuple[int, ...]) -> Step:
    """Return one step on `wires` that does all of `steps`, in order."""
    local = range(len(wires))
    columns = from_rows(np.eye(2 ** len(wires), dtype=np.complex128), local, len(wires))
    for step in steps:
        columns = apply(columns, [wires.index(wire) for wire in step.wires], step.matrix)
    return Step(wires, rows(columns, local))


def _fuse(steps: Sequence[Step]) -> Iterator[Step]:
    """Yield a few wide steps in place of many, since each costs a pass through memory."""
    left = [step for step in steps if step.wires]
    while left:
        waiting, left, taken = left, [], []
        wires = set(waiting[0].wires)
        blocked: set[int] = set()
        for step in waiting:
            joined = wires.union(step.wires)
            if blocked.isdisjoint(step.wires) and len(joined) <= max(_FUSED_WIRES, len(wires)):
                taken.append(step)
                wires = joined
            else:
                blocked.update(step.wires)
                left.append(step)
        yield taken[0] if len(taken) == 1 else product(taken, tuple(sorted(wires)))
