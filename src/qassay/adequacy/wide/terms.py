"""Edits of programs with few amplitudes, such as arithmetic, on many inputs at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qassay.adequacy.engine import Family
from qassay.adequacy.timeline import Timeline
from qassay.adequacy.watches import Question, Values, Watch, weights
from qassay.adequacy.wide.base import NEGLIGIBLE, Simulator, course, rows_of
from qassay.circuits.gates import gate_matrix
from qassay.simulation.dense import Amplitudes, Step
from qassay.simulation.states import TooWideError

_MAX_TERMS = 2**22
_BATCH_TERMS = 2**16
# An edit that runs several times is given up once it spreads a state this much further.
_MAX_SPREAD = 8


class _Terms(NamedTuple):
    """The amplitudes of many states.

    Attributes:
        bits: A row for each wire, and a column for each amplitude.
        owners: Which state each belongs to: its edit times the number of inputs, plus its input.
    """

    bits: NDArray[np.uint8]
    owners: NDArray[np.int_]
    amplitudes: Amplitudes

    def picked(self, columns: NDArray[np.int_]) -> "_Terms":
        return _Terms(self.bits.take(columns, 1), self.owners[columns], self.amplitudes[columns])

    def after(self, wires: Sequence[int], matrices: Amplitudes, inputs: int = 0) -> "_Terms":
        """Return them after a gate or, given the number of inputs, after one for each edit."""
        size = matrices.shape[-1]
        columns = matrices.reshape(-1, size, size).swapaxes(1, 2).reshape(-1, size)
        local = sum(self.bits[wire].astype(int) << k for k, wire in enumerate(wires))
        local = local + self.owners // inputs * size if inputs else local
        reached = abs(columns) > NEGLIGIBLE
        if is_one_to_one := np.count_nonzero(reached) == len(columns):
            moved, bits = reached.argmax(axis=1)[local], self.bits.copy()
            found = _Terms(bits, self.owners, self.amplitudes * columns[local, moved])
        else:
            sources, moved = np.nonzero(reached[local])
            if len(sources) > _MAX_TERMS:
                raise TooWideError
            found = self.picked(sources)
            found.amplitudes[:] *= columns[np.asarray(local)[sources], moved]
        for k, wire in enumerate(wires):
            found.bits[wire] = moved >> k & 1
        return found if is_one_to_one else found.merged()

    def names(self, wires: slice = slice(None)) -> NDArray[np.void]:
        """Return a key for each amplitude's state and basis state."""
        owners = self.owners.astype(">u4")[:, None].view(np.uint8)
        packed = np.ascontiguousarray(np.hstack([owners, np.packbits(self.bits[wires], axis=0).T]))
        return packed.view(f"V{packed.shape[1]}").ravel()

    def merged(self) -> "_Terms":
        _, firsts, groups = np.unique(self.names(), return_index=True, return_inverse=True)
        summed = _sums(groups, self.amplitudes, len(firsts))
        kept = abs(summed) > NEGLIGIBLE
        return self.picked(firsts[kept])._replace(amplitudes=summed[kept])

    def repeated(self, edits: int, inputs: int) -> "_Terms":
        owners = (np.arange(edits)[:, None] * inputs + self.owners).ravel()
        return _Terms(np.tile(self.bits, edits), owners, np.tile(self.amplitudes, edits))

    def through(self, steps: Sequence[Step]) -> "_Terms":
        for step in steps:
            self = self.after(*step) if step.wires else self
        return self

    def products(self, other: "_Terms") -> "_Terms":
        """Return the terms that both have, each with the product of this bra and that ket."""
        _, own, theirs = np.intersect1d(self.names(), other.names(), True, return_indices=True)
        both = self.amplitudes[own].conj() * other.amplitudes[theirs]
        return self.picked(own)._replace(amplitudes=both)

    def answer(self, question: Question, count: int, inputs: int) -> Values:
        """Return a question's answer for each of `count` states."""
        if question.letters:
            paulis = zip(question.wires, question.letters.lower(), strict=True)
            both = self.products(self.through([Step((w,), gate_matrix(p)) for w, p in paulis]))
            return _sums(both.owners, both.amplitudes, count).real
        terms = self.through(question.steps)
        read = terms.bits[list(question.wires)].view(bool)
        broken = ~question.test(read, terms.owners % inputs) if question.test else read.any(axis=0)
        lost = np.bincount(terms.owners, weights(terms.amplitudes) * broken, count)
        return 1 - lost.astype(np.float64)


def _sums(groups: NDArray[np.int_], values: Amplitudes, count: int) -> Amplitudes:
    real, imaginary = (np.bincount(groups, part, count) for part in (values.real, values.imag))
    return np.asarray(real + 1j * imaginary, complex)


class Terms(Simulator):
    """It refuses a program that has over `max_terms` amplitudes, for all inputs together."""

    def __init__(self, timeline: Timeline, *, max_terms: int) -> None:
        super().__init__(timeline)
        self._inputs = len(timeline.inputs)
        bits = np.zeros((timeline.width, self._inputs), np.uint8)
        for column, ones in enumerate(timeline.inputs):
            bits[list(timeline.wires([*ones])), column] = 1
        self._states = [_Terms(bits, np.arange(self._inputs), np.ones(self._inputs, complex))]
        for step in timeline.steps:
            self._states.append(self._states[-1].through([step]))
            if len(self._states[-1].owners) > max_terms:
                raise TooWideError
        sizes = np.array([len(state.owners) for state in self._states])
        self._most = int(sizes.max())
        spreading = [np.count_nonzero(abs(m) > NEGLIGIBLE) > len(m) for _, m in timeline.steps]
        self._passes = np.cumsum((sizes * (1 + 10 * np.array([*spreading, 0])))[::-1])[::-1]

    def _reading(self, state: _Terms, watch: Watch, edits: int) -> Values:
        count = edits * self._inputs
        answers = np.zeros((len(watch.questions), count))
        for k, question in enumerate(watch.questions):
            answers[k] = state.answer(question, count, self._inputs)
        alive = np.bincount(state.owners, minlength=count) > 0
        return np.where(alive, watch.answer(answers), watch.worst).reshape(edits, -1)

    def read(self, families: Sequence[Family], watches: Sequence[Watch]) -> list[Values]:
        size, steps = sum(family.size for family in families) + 1, self.timeline.steps
        found = {
            watch: np.repeat(self._reading(self._states[watch.moment[0]], watch, 1), size, axis=0)
            for watch in watches
        }
        batch = max(_BATCH_TERMS // self._most, 1)
        for family, rows in zip(families, rows_of(families), strict=True):
            for first in range(0, family.size, batch):
                some = Family(family.places, [m[first : first + batch] for m in family.matrices])
                at, start = some.places[0].index, rows.start + first
                state = self._states[at].repeated(some.size, self._inputs)
                for index, event in course(some, watches):
                    state, at = state.through(steps[at:index]), max(at, index)
                    if isinstance(event, Watch):
                        readings = self._reading(state, event, some.size)
                        found[event][start : start + some.size] = readings
                        continue
                    place, matrices = event
                    state, at = state.after(place.wires, matrices, self._inputs), at + place.drops
                    if len(some.places) > 1:
                        spread = np.bincount(state.owners)[state.owners] * self._inputs
                        state = state.picked(np.flatnonzero(spread <= _MAX_SPREAD * self._most))
        return [found[watch] for watch in watches]

    def overlaps(self, families: Sequence[Family]) -> Values:
        found, records = [], slice(len(self.timeline.qubits), None)
        for (place, *_), (matrices, *_) in families:
            original = self._states[place.index].repeated(len(matrices), self._inputs)
            both = original.products(original.after(place.wires, matrices, self._inputs))
            _, firsts, groups = np.unique(both.names(records), True, True)
            branches = abs(_sums(groups, both.amplitudes, len(firsts)))
            each = np.bincount(both.owners[firsts], branches, len(matrices) * self._inputs)
            found.append(each.reshape(len(matrices), -1).min(axis=1))
        return np.concatenate(found)

    def seconds(self, family: Family, watches: Sequence[Watch]) -> float:
        index, visits = family.places[0].index, len(family.places)
        terms = self._passes[index] * min(visits, _MAX_SPREAD) + 20 * self._most * visits
        steps = len(self._states) - index + 10 * len(watches)
        return float(3e-5 * steps + 6e-8 * family.size * terms)
