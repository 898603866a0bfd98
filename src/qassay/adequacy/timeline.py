"""A program as one unitary circuit, and what its assertions make of edits of that."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qassay.circuits.gates import gate_matrix
from qassay.circuits.model import Condition, Operation
from qassay.errors import InputError
from qassay.language.conditions import OperandSource
from qassay.language.forall import ForallInput, inputs_to_try
from qassay.language.program import Assertion, Program
from qassay.methods.requirements import Requirement
from qassay.methods.table import method_for
from qassay.mutation.mutants import end_index
from qassay.simulation.budget import Budget, OverBudgetError, TooHardError
from qassay.simulation.clifford import is_clifford
from qassay.simulation.dense import Amplitudes
from qassay.simulation.edits.evaluation import (
    estimate_seconds,
    evaluate_edits,
    overlaps_with_original,
)
from qassay.simulation.edits.model import (
    MAX_VECTOR_WIRES,
    Checkpoint,
    EditableCircuit,
    EditGroup,
    Insertion,
)
from qassay.simulation.edits.state_vectors import SECONDS_PER_AMPLITUDE
from qassay.simulation.gates import Controls, MatrixGate
from qassay.simulation.inputs import InputBatch
from qassay.simulation.program_state import ProgramState
from qassay.simulation.quantities import ObservableMean, Quantity
from qassay.simulation.wiring import Wiring
from qassay.verdicts.distribution import Vector
from qassay.verdicts.results import Verdict

MAX_SECONDS = 600.0
"""What simulating the edits of one analysis may take, by its estimate."""

MAX_VALUES = 2**26
"""How many numbers the assertions may read of all edits together: 512 MiB."""

MAX_WIRES, MAX_OPERATIONS, _MAX_TESTED_BITS = 1_000, 5_000, 5
USUAL_INPUTS = 32
# Past this, a Clifford program's observables are read more quickly from its stabilizers.
_MAX_CHEAP_WIRES = 12
# What a gate takes where no full vector is held.
_WIDE_GATE_SECONDS = 2.4e-3
# While the inputs' allowed losses add up to less, their mean breaks a bound as the worst one does.
_TIGHT_LOSS = 0.01
_NOTHING = MatrixGate((), np.eye(1, dtype=np.complex128))


@dataclass(frozen=True, eq=False)
class Monitor:
    """Says what an edited program's state means for one assertion.

    Attributes:
        checkpoint: Where its quantity is read. None if no edit is judged by it.
    """

    assertion: Assertion
    requirement: Requirement[Quantity]
    checkpoint: Checkpoint | None

    @cached_property
    def constant(self) -> float:
        """Its value under every edit, if it has no `checkpoint`: the best, unless it is false."""
        requirement = self.requirement
        found = None if requirement.reads_state else requirement.prove(ProgramState.after(()))
        if found and found.verdict is Verdict.FAIL:
            return requirement.worst
        return 2 * requirement.quantity.middle - requirement.worst

    def over_inputs(self, values: Vector) -> Vector:
        """Return the value that stands for each row of `values`, which has one for each input."""
        requirement, inputs = self.requirement, values.shape[1]
        if inputs == 1:
            return values[:, 0]
        # A mean stays linear, so that angles can be fitted to it.
        if requirement.extreme and requirement.allowed_loss * inputs < _TIGHT_LOSS:
            return np.asarray(values.mean(axis=1))
        worst = requirement.shortfall(values.ravel()).reshape(values.shape).argmax(axis=1)
        return np.asarray(values[np.arange(len(values)), worst])

    def is_broken(self, values: Vector) -> bool:
        """Return whether a run would not accept the first of some values."""
        return bool(self.requirement.shortfall(values)[0])

    def doubt(self, values: Vector) -> str:
        """Say why, if a run would not accept the first value although the assertion holds."""
        holds = self.requirement.margin(values)[0] >= 0
        return self.requirement.too_faint if holds and self.is_broken(values) else ""


class Timeline:
    """A program up to its last gate or assertion, with one gate for each operation.

    A measurement or a reset moves what it learns to a further wire, on which later conditions
    act as controls. Qubits that nothing acts on or asserts about get no wire.

    Args:
        inputs: Values of a `forall` to try, besides `most_inputs` edge cases and seeded ones.
        is_hurried: Whether to do without full vectors where they are large, at any loss of reach.

    Attributes:
        qubits: The program's qubit on each of the first wires.
        width: The number of wires, those further ones included.
        inputs: The qubits that start as 1, for each input that is tried. Without `forall`, none.
        circuit: The gates, which the simulators of edits are given.
        is_dense: Whether one full state vector stands for it.
        records: Before each operation, and at the end: the wire of each classical bit that is set.
        end: The last place for an edit. Measurements after it are read from their qubits.

    Raises:
        InputError: If the program is past a limit.
    """

    def __init__(
        self,
        program: Program,
        inputs: Sequence[ForallInput] = (),
        most_inputs: int = USUAL_INPUTS,
        *,
        is_hurried: bool = False,
    ) -> None:
        self.program, circuit, end = program, program.circuit, end_index(program.circuit)
        self._positions = [assertion.position for assertion in program.assertions]
        self.operations = circuit.operations[: max([end, *self._positions])]

        asserted = {qubit for assertion in program.assertions for qubit in assertion.targets}
        contracts = {a.inputs: a for a in program.assertions if a.inputs}
        self._registers = {part.name: part.indices for parts in contracts for part in parts}
        usual = (own for a in contracts.values() for own in inputs_to_try(a, most_inputs))
        self.inputs = list(dict.fromkeys(map(self.ones, (*inputs, *usual)))) or [frozenset()]
        self.qubits = sorted(asserted.union(circuit.active_qubits(), *self._registers.values()))
        self._wire = {qubit: wire for wire, qubit in enumerate(self.qubits)}

        # Closing measurements need no wires, if the assertions after them only read outcomes.
        self._requirements = [method_for(a).requirement(program, a) for a in program.assertions]
        placed = zip(self._positions, self._requirements, strict=True)
        closing = [own.quantity for position, own in placed if position > end]
        plain = not any(op.conditions for op in self.operations[end:])
        by_value = plain and closing and all(quantity.reads_outcomes_only for quantity in closing)
        self.end = end if by_value else len(self.operations)
        records = sum(op.name in ("measure", "reset") for op in self.operations[: self.end])
        self.width = len(self.qubits) + records

        self._size = f"{program.name}: {len(self.qubits):,} qubits"
        if records:
            self._size += f" and {records:,} measurements or resets along the way"
        if not self.qubits:
            raise InputError(f"{program.name}: no gates, so there is nothing to analyse.")
        if self.width > MAX_WIRES:
            raise InputError(
                f"{self._size}, but the limit for analysing edits is {MAX_WIRES:,} in all. "
                "Try a smaller instance of the program."
            )
        if len(self.operations) > MAX_OPERATIONS:
            raise InputError(
                f"{program.name}: {len(self.operations):,} operations, but the limit for analysing "
                f"edits is {MAX_OPERATIONS:,}. Try a smaller instance of the program."
            )

        self.records: list[Mapping[int, int]] = [{}]
        # Past the wires that gates act on lie one that stays 0, and then a copy of each input.
        given = [qubit for own in self._registers.values() for qubit in own]
        self._copies = {qubit: self.width + 1 + k for k, qubit in enumerate(given)}
        numbers = [sum(1 << k for k, q in enumerate(given) if q in ones) for ones in self.inputs]
        twice = [number | number << len(given) for number in numbers]
        batch = InputBatch.of([*self.wires(given), *self._copies.values()], twice)
        most = _MAX_CHEAP_WIRES if is_hurried else self._max_vector_wires()
        self.circuit = EditableCircuit(
            list(self._gates()), self.width, len(self.qubits), batch, most
        )
        self.is_dense = self.circuit.is_dense

    def _gates(self) -> Iterator[MatrixGate]:
        wiring = Wiring(qubits=self._wire, pinned=len(self.qubits))
        for index, op in enumerate(self.operations):
            self._cases(op.conditions, index)  # It refuses a condition on too many bits.
            if index >= self.end and op.clbits:
                wiring.clbits[op.clbits[0]], gates = self._wire[op.qubits[0]], []
            elif len(gates := wiring.gates([op])) > 1:
                raise InputError(
                    f"{op.origin[-1]}: cannot analyse a measurement under `if` into a bit "
                    "that is already set. Measure into another bit."
                )
            self.records.append(dict(wiring.clbits) if op.clbits else self.records[-1])
            yield gates[0].without_controls() if gates else _NOTHING

    def _max_vector_wires(self) -> int:
        means = [isinstance(own.quantity, ObservableMean) for own in self._requirements]
        gates = (op for op in self.operations if op.name not in ("measure", "reset"))
        if means and all(means) and all(is_clifford(op) and not op.conditions for op in gates):
            return _MAX_CHEAP_WIRES
        return MAX_VECTOR_WIRES

    @property
    def seconds_once(self) -> float:
        """About how long it takes to read the program and simulate it once."""
        each = 2.0**self.width * SECONDS_PER_AMPLITUDE if self.is_dense else _WIDE_GATE_SECONDS
        return (len(self.operations) + 1) * each

    # From the program's terms to the circuit's

    def ones(self, values: ForallInput) -> frozenset[int]:
        """Return the qubits that an input starts as 1."""
        registers = ((self._registers[name], value) for name, value in values.items())
        return frozenset(q for own, value in registers for k, q in enumerate(own) if value >> k & 1)

    def wires(self, qubits: Sequence[int]) -> tuple[int, ...]:
        return tuple(self._wire[qubit] for qubit in qubits)

    def assertions_before(self, index: int) -> int:
        """Return how many assertions run before an operation."""
        return bisect_right(self._positions, index)

    def after_gate(self, index: int, qubits: Sequence[int], matrices: Amplitudes) -> EditGroup:
        """Return the edits that each put one of `matrices` on `qubits`, just after an operation."""
        place = Insertion(index + 1, self.assertions_before(index), self.wires(qubits))
        return EditGroup([place], [matrices])

    def under(self, conditions: Sequence[Condition], index: int, gate: MatrixGate) -> MatrixGate:
        """Return a gate, or a stack of them, that acts only if `conditions` hold at `index`."""
        return gate.under(self._cases(conditions, index)) if conditions else gate

    def _cases(self, conditions: Sequence[Condition], index: int) -> list[Controls]:
        """Return the values of wires for which conditions hold, unless they read too many."""
        records = self.records[index]
        tested = {bit for condition in conditions for bit in condition.clbits if bit in records}
        if len(tested) > _MAX_TESTED_BITS:
            raise InputError(
                f"{self.operations[index].origin[-1]}: this condition reads {len(tested)} "
                f"measured bits, but the limit for analysing edits is {_MAX_TESTED_BITS}."
            )
        return Wiring(clbits={bit: records[bit] for bit in tested}).cases(conditions)

    def substitution(self, index: int, new: Operation | None) -> MatrixGate:
        """Return what to insert before a gate to remove it, or to put `new` on the same qubits."""
        old = self.operations[index]
        matrix = gate_matrix(old.name, old.params).conj().T
        if new is not None:
            matrix = matrix @ gate_matrix(new.name, new.params)
        return self.under(old.conditions, index, MatrixGate(self.wires(old.qubits), matrix))

    # What its assertions make of edits

    @cached_property
    def monitors(self) -> list[Monitor]:
        """One for each assertion, by what it usually means."""
        return list(map(self.monitor, self.program.assertions, self._requirements))

    def monitor(self, assertion: Assertion, requirement: Requirement[Quantity]) -> Monitor:
        """Return the monitor of a requirement at an assertion's place."""

        def wire_of(source: OperandSource, index: int) -> int:
            if source == "bits":
                return self.records[assertion.position].get(index, self.width)
            return self._copies.get(index, self.width) if source == "old" else self._wire[index]

        quantity, checkpoint = requirement.quantity, None
        is_judged = requirement.reads_state and requirement.judges_edits
        if is_judged and (self.is_dense or not quantity.needs_vector):
            checkpoint = Checkpoint(assertion.position, assertion.number, quantity.on(wire_of))
        return Monitor(assertion, requirement, checkpoint)

    def left_out(self) -> Iterator[str]:
        """Yield a note for each assertion on the state by which no edit is judged."""
        left = [m for m in self.monitors if m.requirement.reads_state and not m.checkpoint]
        kinds = ((m.assertion.location, m.assertion.kind, m.requirement.judges_edits) for m in left)
        for place, kind, is_too_wide in dict.fromkeys(kinds):
            limit = f" past {MAX_VECTOR_WIRES} qubits, and after forall" * is_too_wide
            yield f"{place}: assert-{kind} is left out{limit}."

    def read_each(
        self, edits: Sequence[EditGroup], monitors: Sequence[Monitor], *, advice: str = ""
    ) -> list[Vector]:
        """Return each monitor's values by edit and by input. The last row is the original's.

        Raises:
            InputError: With `advice`, if that would take too long or too much memory.
        """
        checkpoints, count = _checkpoints(monitors), sum(group.size for group in edits)
        if self.is_dense and count * sum(point.quantity.size for point in checkpoints) > MAX_VALUES:
            raise InputError(
                f"{self.program.name}: {count:,} edits are too many to hold what every "
                f"assertion reads of each. {advice}".strip()
            )
        budget = Budget(MAX_SECONDS)
        with self._refusing():
            try:
                found = iter(evaluate_edits(self.circuit, edits, checkpoints, budget=budget))
            except OverBudgetError as error:
                raise InputError(
                    f"{self.program.name}: simulating these edits is "
                    f"{budget.spent / MAX_SECONDS:.1f} times the limit of about ten minutes' work. "
                    f"{advice}".strip()
                ) from error
        return [
            np.nan_to_num(next(found), copy=False, nan=monitor.requirement.worst)
            if monitor.checkpoint
            else np.full((count + 1, len(self.inputs)), monitor.constant)
            for monitor in monitors
        ]

    def read(self, edits: Sequence[EditGroup], monitors: Sequence[Monitor]) -> list[Vector]:
        """Return each monitor's value under each edit, over all inputs."""
        each = zip(monitors, self.read_each(edits, monitors), strict=True)
        return [monitor.over_inputs(values[:-1]) for monitor, values in each]

    def read_original(self, monitors: Sequence[Monitor]) -> list[Vector]:
        """Return each monitor's value for the program as it is, as a batch of one."""
        each = zip(monitors, self.read_each((), monitors), strict=True)
        return [monitor.over_inputs(values) for monitor, values in each]

    def originals(self) -> list[tuple[Monitor, Vector]]:
        """Return each assertion's monitor, with its `read_original`."""
        return list(zip(self.monitors, self.read_original(self.monitors), strict=True))

    def seconds(self, edits: Sequence[EditGroup], monitors: Sequence[Monitor]) -> float:
        """Return about how long `read` would take."""
        with self._refusing():
            return estimate_seconds(self.circuit, edits, _checkpoints(monitors))

    def overlaps(self, edits: Sequence[EditGroup]) -> Vector:
        """Return the overlap of each edited state with the original, just after the edit."""
        with self._refusing():
            return overlaps_with_original(self.circuit, edits)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except TooHardError as error:
            rule = (
                "After forall, each input must keep to about a thousand amplitudes"
                if self.inputs[1:]
                else f"Past {MAX_VECTOR_WIRES} in all, a program and its assertions must be nearly "
                "Clifford, nearly classical, or shallow along a line"
            )
            cause = f" ({error})" if str(error) else ""
            raise InputError(
                f"{self._size}, too entangled for analysing edits{cause}. {rule}. "
                "Try a smaller instance of the program, or `qassay bisect`."
            ) from error


def _checkpoints(monitors: Sequence[Monitor]) -> list[Checkpoint]:
    return [monitor.checkpoint for monitor in monitors if monitor.checkpoint]
