"""Edits of circuits with few amplitudes, such as arithmetic, on many inputs at once.

All the edits of a group, on all inputs, go through each gate as one `SparseState`. So a gate costs
a few array operations for all of them together.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from qassay.simulation.budget import Budget, TooHardError
from qassay.simulation.edits.model import (
    Checkpoint,
    EditableCircuit,
    EditGroup,
    EditSimulator,
    Readings,
    truth_of,
)
from qassay.simulation.engines.sparse import SparseState
from qassay.simulation.gates import MatrixGate
from qassay.simulation.logic.planes import Vector
from qassay.simulation.questions import Answer, ConditionChance, Question
from qassay.simulation.tolerances import ZERO_CHANCE

_MAX_TERMS, _BATCH_TERMS = 2**22, 2**16
# An edit that runs several times is given up once it spreads a state this much further.
_MAX_SPREAD = 8


class SparseEdits(EditSimulator):
    """It refuses a circuit with over `max_terms` amplitudes, or `max_terms_of_many` for a batch."""

    def __init__(
        self, circuit: EditableCircuit, *, max_terms: int, max_terms_of_many: int = 0
    ) -> None:
        super().__init__(circuit)
        self._inputs = circuit.inputs.count
        start = SparseState(
            circuit.inputs, Budget(), max_terms=_MAX_TERMS, max_bits=np.inf, cutoff=ZERO_CHANCE
        )
        # Wires that no gate acts on are not carried along with every term.
        self._constants = {w: start.bits.pop(w) for w in [*start.bits] if w >= circuit.width}
        self._states = [start]
        for index in range(len(circuit.gates)):
            self._states.append(self._states[-1].after(circuit.between(index, index + 1)))
            if len(self._states[-1].terms) > (max_terms_of_many if self._inputs > 1 else max_terms):
                raise TooHardError
        sizes = np.array([len(state.terms) for state in self._states])
        self._most = int(sizes.max())
        # A gate that splits terms takes a sort, which is about ten passes through them.
        splits = [np.count_nonzero(abs(m) > ZERO_CHANCE) > len(m) for _, m, _ in circuit.gates]
        self._passes = np.cumsum((sizes * (1 + 10 * np.array([*splits, 0])))[::-1])[::-1]

    def originals(self, checkpoints: Sequence[Checkpoint]) -> list[Vector]:
        return [self._read(self._states[point.index], point) for point in checkpoints]

    def readings(self, edits: Sequence[EditGroup], checkpoints: Sequence[Checkpoint]) -> Readings:
        size = max(_BATCH_TERMS // self._most, 1)
        for group in (part for whole in edits for part in whole.parts(size)):
            at = group.first.index
            state = self._states[at].repeated(group.size)
            for index, event in group.events(checkpoints):
                state, at = state.after(self.circuit.between(at, index)), max(at, index)
                if isinstance(event, Checkpoint):
                    yield group.rows, event, self._read(state, event).reshape(group.size, -1)
                    continue
                place, matrices = event
                state, at = state.after([MatrixGate(place.wires, matrices)]), at + place.drops
                if len(group.places) > 1:
                    spread = np.bincount(state.owners)[state.owners] * self._inputs
                    state = state.picked(np.flatnonzero(spread <= _MAX_SPREAD * self._most))

    def overlaps(self, edits: Sequence[EditGroup]) -> Iterator[Vector]:
        """Measured outcomes do not interfere, so the phase of each does not count."""
        records = range(self.circuit.first_record, self.circuit.width)
        for group in edits:
            original = self._states[group.first.index].repeated(group.size)
            edited = original.after([MatrixGate(group.first.wires, group.matrices[0])])
            both, each = original.products(edited), np.zeros(original.count)
            if len(both.terms):
                _, firsts, outcomes = np.unique(both.keys(records), True, True)
                parts = (np.bincount(outcomes, part) for part in (both.terms.real, both.terms.imag))
                np.add.at(each, both.owners[firsts], np.hypot(*parts))
            yield each.reshape(group.size, -1).min(axis=1)

    def seconds(self, edits: Sequence[EditGroup], checkpoints: Sequence[Checkpoint]) -> float:
        total = 0.0
        for group in edits:
            index, visits = group.first.index, len(group.places)
            terms = self._passes[index] * min(visits, _MAX_SPREAD) + 20 * self._most * visits
            steps = len(self._states) - index + 10 * len(checkpoints)
            total += float(5e-5 * steps + 6e-8 * group.size * terms)
        return total

    def _read(self, state: SparseState, checkpoint: Checkpoint) -> Vector:
        """Return a checkpoint's value for each state of a batch, or NaN for one without terms."""
        if not len(state.terms):
            return np.full(state.count, np.nan)
        quantity = checkpoint.quantity
        answers = np.array([self._answer(question, state) for question in quantity.questions])
        is_kept = np.bincount(state.owners, minlength=state.count) > 0
        return np.where(is_kept, quantity.combine(answers), np.nan)

    def _answer(self, question: Question[Answer], state: SparseState) -> Vector:
        if not isinstance(question, ConditionChance):
            return question.ask(state).value
        # With so few terms, integers are quicker than the logic gates of `ask`.
        state = state.after(question.gates)
        inputs = state.owners % self._inputs
        bits = state.bits | {wire: own.take(inputs) for wire, own in self._constants.items()}
        others = abs(state.terms) ** 2 * ~truth_of(question, bits, len(inputs))
        return 1 - np.bincount(state.owners, others, state.count).astype(np.float64)
