"""Edits of Clifford programs, at any width.

A state is kept as the program's Clifford gates so far, acting on a short sum of basis states. A
Pauli at any later point is another Pauli on those basis states, and any other gate is a short sum
of Paulis. So an edit costs the same wherever it stands, and the program may have a few such gates.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qassay.adequacy.engine import Family, Place
from qassay.adequacy.timeline import Timeline
from qassay.adequacy.watches import Question, Values, Watch
from qassay.adequacy.wide.base import NEGLIGIBLE, Simulator, course, rows_of
from qassay.simulation.dense import Amplitudes
from qassay.simulation.frames import PHASES, Frame, Measurement, Pauli, Turn
from qassay.simulation.states import TooWideError

_MAX_TERMS = 4_096


class _Sum(NamedTuple):
    """Basis states, with a row of amplitudes for each and a column for each edit."""

    keys: list[int]
    amplitudes: Amplitudes

    def turned(self, turn: Turn) -> "_Sum":
        rows: dict[int, int] = {}
        targets, phases = [], []
        for power, flips, signs in turn.paulis:
            for key in self.keys:
                targets.append(rows.setdefault(key ^ flips, len(rows)))
                phases.append(PHASES[power + 2 * (signs & key).bit_count() & 3])
        if len(rows) > _MAX_TERMS:
            raise TooWideError
        parts = (turn.weights[:, None] * self.amplitudes).reshape(len(targets), -1)
        summed = np.zeros((len(rows), parts.shape[1]), complex)
        np.add.at(summed, targets, parts * np.array(phases)[:, None])
        kept = np.flatnonzero(abs(summed).max(axis=1) > NEGLIGIBLE)
        keys = list(rows)
        return _Sum([keys[k] for k in kept], summed[kept])

    def by_coset(self, measurement: Measurement) -> dict[int, list[tuple[int, Amplitudes]]]:
        """Return the terms that can interfere, each with its sign pattern and amplitudes."""
        found = defaultdict(list)
        for key, row in zip(*self, strict=True):
            rest, pattern, phase = measurement.reduced(key)
            found[rest].append((pattern, phase * row))
        return found


class _Asked:
    """A question, as a measurement of Paulis on the basis states."""

    def __init__(self, question: Question, frame: Frame) -> None:
        self._question, self._turns = question, []
        for step in question.steps:
            frame, turn = frame.after(step)
            self._turns += [turn] if turn else []
        wires, letters = question.wires, question.letters
        paulis = [frame.word(wires, letters)] if letters else [frame.zs[wire] for wire in wires]
        self._measurement = Measurement(paulis)
        self.reach = _reach([*paulis, *(p for turn in self._turns for p in turn.paulis)])
        self._means: dict[tuple[int, int], float] = {}
        self._broken: dict[int, Values] = {}

    def _mean(self, rest: int, pattern: int) -> float:
        """Return the mean, over the random outcomes, of the question's value times some signs."""
        question, measurement = self._question, self._measurement
        fixed = measurement.fixed(rest)
        if question.letters:
            return float(pattern) if measurement.random else 1.0 - 2 * fixed
        if question.test is None:
            return 0.0 if fixed else 0.5 ** len(measurement.random)
        if (fixed, pattern) not in self._means:
            if fixed not in self._broken:
                outcomes = measurement.outcomes(fixed)
                self._broken[fixed] = (~question.test(outcomes, np.zeros(1, int))).astype(float)
            # Counting what breaks it keeps a certainty exact, where outcomes are only sampled.
            broken = float(np.mean(self._broken[fixed] * measurement.signs(pattern)))
            self._means[fixed, pattern] = (not pattern) - broken
        return self._means[fixed, pattern]

    def read(self, state: _Sum) -> Values:
        for turn in self._turns:
            state = state.turned(turn)
        total = np.zeros(state.amplitudes.shape[1])
        for rest, terms in state.by_coset(self._measurement).items():
            means = np.array([[self._mean(rest, p ^ q) for q, _ in terms] for p, _ in terms])
            if means.any():
                rows = np.array([row for _, row in terms])
                total += (rows.conj() * (means @ rows)).real.sum(axis=0)
        return total


def _reach(paulis: Sequence[Pauli]) -> tuple[int, int]:
    """Return the bits that any of them flips, and those that any takes a sign from."""
    flips = signs = 0
    for _, own_flips, own_signs in paulis:
        flips, signs = flips | own_flips, signs | own_signs
    return flips, signs


def _meet(one: tuple[int, int], other: tuple[int, int]) -> bool:
    return bool(one[0] & other[1] or one[1] & other[0])


class Stabilizers(Simulator):
    """It refuses a program with over `max_turns` other gates, or a sum past `max_terms`."""

    def __init__(self, timeline: Timeline, *, max_turns: int, max_terms: int) -> None:
        super().__init__(timeline)
        self._frames = [Frame.identity(timeline.width)]
        self._states = [_Sum([0], np.ones((1, 1), complex))]
        self._turns: dict[int, Turn] = {}
        self._asked: dict[Watch, list[tuple[_Asked, float]]] = {}
        bodies = (op for a in timeline.program.assertions for op in a.preparation or ())
        max_turns -= sum(not Frame.is_clifford(op) for op in bodies)
        for index, step in enumerate(timeline.steps):
            frame, turn = self._frames[-1].after(step)
            self._frames.append(frame)
            self._states.append(self._states[-1].turned(turn) if turn else self._states[-1])
            self._turns |= {index: turn} if turn else {}
            if len(self._turns) > max_turns or len(self._states[-1].keys) > max_terms:
                raise TooWideError

    @cached_property
    def _turn_indices(self) -> list[int]:
        return list(self._turns)

    def _between(self, start: int, end: int) -> list[Turn]:
        indices = self._turn_indices
        return [
            self._turns[k] for k in indices[bisect_left(indices, start) : bisect_left(indices, end)]
        ]

    def _edit(self, place: Place, matrices: Amplitudes) -> list[Turn]:
        frame = self._frames[place.index]
        undone = self.timeline.undoing(place.index, place.drops)
        return [frame.turn(place.wires, matrices), *(frame.turn(w, m[None]) for w, m in undone)]

    def _questions(self, watch: Watch) -> list[tuple[_Asked, float]]:
        """Return a watch's questions, each with the original's answer."""
        if watch not in self._asked:
            frame, state = self._frames[watch.moment[0]], self._states[watch.moment[0]]
            asked = (_Asked(question, frame) for question in watch.questions)
            self._asked[watch] = [(own, float(own.read(state)[0])) for own in asked]
        return self._asked[watch]

    def read(self, families: Sequence[Family], watches: Sequence[Watch]) -> list[Values]:
        size, found = sum(family.size for family in families) + 1, {}
        for watch in watches:
            answers = np.array([answer for _, answer in self._questions(watch)])
            found[watch] = np.repeat(watch.answer(answers[:, None]), size)
        for family, rows in zip(families, rows_of(families), strict=True):
            at, reach = family.places[0].index, (0, 0)
            state = self._states[at]
            for index, event in course(family, watches):
                # A gate that the edit cannot meet leaves it as unseen as it was.
                turns = [(turn, False) for turn in self._between(at, index)]
                if not isinstance(event, Watch):
                    turns += [(turn, True) for turn in self._edit(*event)]
                for turn, is_edit in turns:
                    state, own = state.turned(turn), _reach(turn.paulis)
                    if is_edit or _meet(reach, own):
                        reach = reach[0] | own[0], reach[1] | own[1]
                at = index
                if isinstance(event, Watch):
                    asked = self._questions(event)
                    if seen := [k for k, (own, _) in enumerate(asked) if _meet(reach, own.reach)]:
                        answers = np.repeat([[answer] for _, answer in asked], family.size, axis=1)
                        answers[seen] = [asked[k][0].read(state) for k in seen]
                        found[event][rows] = event.answer(answers)
        return [found[watch][:, None] for watch in watches]

    def overlaps(self, families: Sequence[Family]) -> Values:
        found, known = [], dict[tuple[Pauli, ...], Measurement]()
        for (place, *_), (matrices, *_) in families:
            records = self._frames[place.index].zs[len(self.timeline.qubits) :]
            measurement = known[records] = known.get(records) or Measurement(records)
            original = self._states[place.index]
            edited = original.turned(self._edit(place, matrices)[0])
            found.append(
                _overlap(original, edited, measurement) / _overlap(original, original, measurement)
            )
        return np.concatenate(found)

    def seconds(self, family: Family, watches: Sequence[Watch]) -> float:
        paulis = min(4 ** len(family.places[0].wires), 2 * family.size + 2)
        terms = min(len(self._states[-1].keys) * paulis ** len(family.places), _MAX_TERMS)
        turns = len(self._between(family.places[0].index, len(self._frames))) + len(family.places)
        questions = sum(len(watch.questions) for watch in watches)
        each = 1e-5 * (4 * turns + min(questions, 8)) + 3e-8 * family.size * (turns + 1)
        return 2e-4 + 2e-6 * questions + terms * each


def _overlap(original: _Sum, edited: _Sum, measurement: Measurement) -> Values:
    """Return the overlaps, with a phase of its own for each outcome of the measurement."""
    branches: dict[int, Amplitudes] = {}
    others = edited.by_coset(measurement)
    for rest, terms in original.by_coset(measurement).items():
        fixed = measurement.fixed(rest)
        for pattern, row in terms:
            for other, amplitudes in others.get(rest, ()):
                part = np.outer(measurement.signs(pattern ^ other), row.conj() * amplitudes)
                branches[fixed] = branches.get(fixed, 0) + part
    none = np.zeros(edited.amplitudes.shape[1])
    return sum((abs(branch).mean(axis=0) for branch in branches.values()), none)
