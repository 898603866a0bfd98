"""A program as one unitary circuit."""

import itertools
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from qassay.circuits.gates import gate_matrix
from qassay.circuits.model import Condition, Operation
from qassay.errors import InputError
from qassay.language.forall import Input, inputs_to_try
from qassay.language.program import Program
from qassay.mutation.mutants import end_index
from qassay.simulation.deferring import Control, Deferral
from qassay.simulation.dense import Amplitudes, Step, apply, fuse
from qassay.simulation.frames import Frame

MAX_WIRES = 20
"""The most that are held as a full state vector."""

MAX_WIDE_WIRES = 1_000
# Past this, a Clifford program's observables are read more quickly from its stabilizers.
_MAX_CHEAP_WIRES = 12
USUAL_INPUTS = 32
MAX_OPERATIONS = 5_000
MAX_TESTED_BITS = 5

# Fused runs start at multiples of these, so that neighbouring mutants share most of theirs.
_NEAR, _FAR = 8, 256


class Timeline:
    """A program up to its last gate or assertion, with one step for each operation.

    A measurement or a reset moves what it learns to a further wire, on which later conditions
    act as controls. Qubits that nothing acts on or asserts about get no wire.

    Args:
        inputs: Values of a `forall` to try, besides `most_inputs` edge cases and seeded ones.

    Attributes:
        qubits: The program's qubit on each of the first wires.
        width: The number of wires, those further ones included.
        inputs: The qubits that start as 1, for each input that is tried. Without `forall`, none.
        simulator: Kept here for `simulators`, once one is chosen.
        end: The last place for an edit. Measurements after it are read from their qubits.

    Raises:
        InputError: If the program is past a limit.
    """

    def __init__(
        self, program: Program, inputs: Sequence[Input] = (), most_inputs: int = USUAL_INPUTS
    ) -> None:
        self.program, circuit = program, program.circuit
        self._positions = [assertion.position for assertion in program.assertions]
        self.operations = circuit.operations[: max([end_index(circuit), *self._positions])]
        asserted = {qubit for assertion in program.assertions for qubit in assertion.targets}
        contracts = {a.inputs: a for a in program.assertions if a.inputs}
        self._registers = {part.name: part.indices for parts in contracts for part in parts}
        usual = (own for a in contracts.values() for own in inputs_to_try(a, most_inputs))
        self.inputs = list(dict.fromkeys(map(self.ones, (*inputs, *usual)))) or [frozenset()]
        self.qubits = sorted(asserted.union(circuit.active_qubits(), *self._registers.values()))
        self._wire = {qubit: wire for wire, qubit in enumerate(self.qubits)}
        closing = [a for a in program.assertions if a.position > end_index(circuit)]
        plain = not any(op.conditions for op in self.operations[end_index(circuit) :])
        by_value = plain and closing and all(a.condition is not None for a in closing)
        self.end = end_index(circuit) if by_value else len(self.operations)
        records = sum(op.name in ("measure", "reset") for op in self.operations[: self.end])
        self.width = len(self.qubits) + records
        if not self.qubits:
            raise InputError(f"{program.name}: no gates, so there is nothing to analyse.")
        if self.width > MAX_WIDE_WIRES:
            extra = f" and {records:,} measurements or resets along the way" if records else ""
            raise InputError(
                f"{program.name}: {len(self.qubits):,} qubits{extra}, but the limit for analysing "
                f"edits is {MAX_WIDE_WIRES:,} in all. Try a smaller instance of the program."
            )
        if len(self.operations) > MAX_OPERATIONS:
            raise InputError(
                f"{program.name}: {len(self.operations):,} operations, but the limit for analysing "
                f"edits is {MAX_OPERATIONS:,}. Try a smaller instance of the program."
            )
        self._records: list[Mapping[int, int]] = []
        self._fused: dict[tuple[int, int], list[Step]] = {}
        self.simulator: object = None
        self.steps = list(self._steps())

    @cached_property
    def is_dense(self) -> bool:
        """Whether one full state vector stands for it."""
        kinds = {assertion.kind for assertion in self.program.assertions}
        gates = (op for op in self.operations if op.name not in ("measure", "reset"))
        is_clifford = (Frame.is_clifford(op) and not op.conditions for op in gates)
        if self.width > _MAX_CHEAP_WIRES and kinds == {"expect"} and all(is_clifford):
            return False
        return self.width <= MAX_WIRES and not self._registers

    @property
    def work(self) -> float:
        """About how much work it is to read the program and simulate it once."""
        return (len(self.steps) + 1.0) * (2**self.width if self.is_dense else 4e5)

    def ones(self, values: Input) -> frozenset[int]:
        """Return the qubits that an input starts as 1."""
        registers = ((self._registers[name], value) for name, value in values.items())
        return frozenset(q for own, value in registers for k, q in enumerate(own) if value >> k & 1)

    def record(self, index: int, bit: int) -> int | None:
        """Return the wire that holds a classical bit before an operation, if it is set."""
        return self._records[index].get(bit)

    def wires(self, qubits: Sequence[int]) -> tuple[int, ...]:
        return tuple(self._wire[qubit] for qubit in qubits)

    def assertions_before(self, index: int) -> int:
        """Return how many assertions run before an operation."""
        return bisect_right(self._positions, index)

    def _steps(self) -> Iterator[Step]:
        deferral = Deferral(itertools.count(len(self.qubits)))
        for index, op in enumerate(self.operations):
            self._records.append(deferral.records)
            if index >= self.end and op.clbits:
                deferral.records = {**deferral.records, op.clbits[0]: self._wire[op.qubits[0]]}
                yield Step((), np.eye(1, dtype=np.complex128))
                continue
            gates = deferral.gates(op, () if op.name == "barrier" else self.wires(op.qubits))
            if len(gates) > 1:
                raise InputError(
                    f"{op.origin[-1]}: cannot analyse a measurement under `if` into a bit "
                    "that is already set. Measure into another bit."
                )
            step = gates[0][0] if gates else Step((), np.eye(1, dtype=np.complex128))
            yield self.under(op.conditions, index, step)
        self._records.append(deferral.records)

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
        control = Control(conditions, self._records[index])
        if len(control.wires) > MAX_TESTED_BITS:
            raise InputError(
                f"{self.operations[index].origin[-1]}: this condition reads {len(control.wires)} "
                f"measured bits, but the limit for analysing edits is {MAX_TESTED_BITS}."
            )
        holds = control.holds()
        identity = np.eye(step.matrix.shape[-1])
        matrix = np.kron(np.diag(holds), step.matrix) + np.kron(np.diag(~holds), identity)
        return Step((*step.wires, *control.wires), np.asarray(matrix, complex))

    def substitution(self, index: int, new: Operation | None) -> Step:
        """Return what to insert before a gate to remove it, or to put `new` on the same qubits."""
        old = self.operations[index]
        matrix = gate_matrix(old.name, old.params).conj().T
        if new is not None:
            matrix = matrix @ gate_matrix(new.name, new.params)
        return self.under(old.conditions, index, Step(self.wires(old.qubits), matrix))

    def undoing(self, index: int, count: int) -> list[Step]:
        """Return the steps that, put before operation `index`, cancel `count` from there on."""
        return [Step(w, m.conj().T) for w, m in reversed(self.steps[index : index + count])]

    def advance(self, states: Amplitudes, start: int, end: int) -> Amplitudes:
        """Return a batch after the operations from `start` up to `end`."""
        while start < end:
            grid = _NEAR if start % _NEAR else _FAR
            stop = min(end, start - start % grid + grid)
            if (start, stop) not in self._fused:
                self._fused[start, stop] = list(fuse(self.steps[start:stop]))
            for step in self._fused[start, stop]:
                states = apply(states, *step)
            start = stop
        return states
