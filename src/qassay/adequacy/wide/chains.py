"""Edits of shallow programs, as matrix product states.

The program's state is walked forward once, and what an assertion measures is walked backward once:
a whole asserted state as another chain, and anything else as a matrix product operator. An edit
meets the two on its own few sites.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from qassay.adequacy.engine import Family
from qassay.adequacy.timeline import Timeline
from qassay.adequacy.watches import Question, Values, Watch
from qassay.adequacy.wide.base import Simulator, course, rows_of
from qassay.adequacy.wide.tensors import Sandwich, Train, applied, factors
from qassay.circuits.gates import gate_matrix
from qassay.simulation.dense import Amplitudes, Step
from qassay.simulation.states import TooWideError

_MAX_PIECE_BITS = 8


def _sites(timeline: Timeline) -> list[int]:
    """Return each wire's site: its own number, unless another order brings gates much closer."""
    pairs = [pair for step in timeline.steps for pair in itertools.combinations(step.wires, 2)]
    own = np.arange(timeline.width)
    if not pairs:
        return list(range(timeline.width))
    ends = np.array(pairs).T
    graph = csr_array((np.ones(len(pairs)), ends), shape=(timeline.width,) * 2)
    other = np.argsort(reverse_cuthill_mckee(graph + graph.T, symmetric_mode=True))

    def crowding(sites: np.ndarray) -> int:
        low, high = np.sort(sites[ends], axis=0)
        crossing = np.bincount(low, minlength=len(own)) - np.bincount(high, minlength=len(own))
        return int(crossing.cumsum().max() * len(own) + (high - low).sum())

    return [int(site) for site in min(own, other, key=crowding)]


class _Target:
    """What some questions measure, at every earlier point of the program."""

    def __init__(self, train: Train, steps: Sequence[Step], end: int) -> None:
        self.is_state, self.trains = train.is_state, [train]
        for step in reversed(steps):
            self.trains.append(self.trains[-1].before(step))
        self.trains = self.trains[::-1][: end + 1]
        self.sandwich = Sandwich()

    def read(self, state: Train, index: int, edit: dict[int, Amplitudes] | None = None) -> Values:
        values = self.sandwich.value(state, self.trains[index], edit or {})
        return np.asarray(abs(values) ** 2 if self.is_state else values.real, float)


class Chains(Simulator):
    """It refuses a program, or an assertion, that is too entangled along its line of sites."""

    def __init__(self, timeline: Timeline) -> None:
        super().__init__(timeline)
        self._site = _sites(timeline)
        self._steps = [self._placed(step) for step in timeline.steps]
        self._states = list(
            itertools.accumulate(self._steps, Train.after, initial=Train.zeros(timeline.width))
        )
        self._bond = max(state.bond for state in self._states[:: len(self._steps) // 8 + 1])
        self._targets: dict[Watch, list[_Target]] = {}

    def _placed(self, step: Step) -> Step:
        return Step(tuple(self._site[wire] for wire in step.wires), step.matrix)

    def _operator(self, question: Question) -> Train:
        width = self.timeline.width
        sites = [self._site[wire] for wire in question.wires]
        if question.test is None:
            zero = np.diag([1.0 + 0j, 0])
            each = [gate_matrix(p) for p in question.letters.lower()] or [zero] * len(sites)
            return Train.product(width, dict(zip(sites, each, strict=True)))
        train = Train.product(width, {})
        for piece in question.pieces:
            if (count := len(piece.wires)) > _MAX_PIECE_BITS:
                raise TooWideError(f"a part of a condition reads over {_MAX_PIECE_BITS} bits")
            assert piece.test
            outcomes = (np.arange(2**count) >> np.arange(count)[:, None] & 1).astype(bool)
            truth = np.diag(piece.test(outcomes, np.zeros(1, int)).astype(complex))
            train = train.times(self._placed(Step(piece.wires, truth)))
        return train

    def _made(self, watch: Watch) -> Iterator[_Target]:
        width, end = self.timeline.width, watch.moment[0]
        if watch.weights is not None:
            terms = zip(watch.weights, map(self._operator, watch.questions), strict=True)
            summed = reduce(Train.plus, (train.scaled(weight) for weight, train in terms))
            yield _Target(summed, self._steps[:end], end)
            return
        for question in watch.questions:
            is_whole = len(question.wires) == width and not (question.letters or question.test)
            train = Train.zeros(width) if is_whole else self._operator(question)
            yield _Target(train, [*self._steps[:end], *map(self._placed, question.steps)], end)

    def _targets_of(self, watch: Watch) -> list[_Target]:
        if watch not in self._targets:
            self._targets[watch] = list(self._made(watch)) if watch.questions else []
        return self._targets[watch]

    def _edit(self, family: Family) -> dict[int, Amplitudes]:
        place = family.places[0]
        sites = [self._site[wire] for wire in place.wires]
        return applied(self._states[place.index].tensors, factors(sites, family.matrices[0]))

    def read(self, families: Sequence[Family], watches: Sequence[Watch]) -> list[Values]:
        size, rows = sum(family.size for family in families) + 1, rows_of(families)
        answers: dict[Watch, Values] = {}
        for watch in watches:
            end, targets = watch.moment[0], self._targets_of(watch)
            originals = np.reshape([own.read(self._states[end], end) for own in targets], (-1, 1))
            answers[watch] = np.repeat(originals, size, axis=1)
        once = defaultdict(list)
        for k, family in enumerate(families):
            if len(family.places) == 1:
                once[family.places[0].drops, family.places[0].index].append(k)
            else:
                self._read_again(family, watches, {w: a[:, rows[k]] for w, a in answers.items()})
        for (drops, index), members in sorted(once.items()):
            for k in members:
                edit, place = self._edit(families[k]), families[k].places[0]
                for watch in (watch for watch in watches if watch.moment > place[:2]):
                    for own, target in zip(answers[watch], self._targets[watch], strict=True):
                        if target.trains[index + drops].meets(edit) or drops:
                            own[rows[k]] = target.read(self._states[index], index + drops, edit)
        return [
            (watch.answer(found) if watch.weights is None else found.sum(0) + watch.constant)[
                :, None
            ]
            for watch, found in answers.items()
        ]

    def _read_again(
        self, family: Family, watches: Sequence[Watch], answers: dict[Watch, Values]
    ) -> None:
        """Fill in the answers for edits that run several times, with a simulation for each."""
        for row in range(family.size):
            at = family.places[0].index
            state = self._states[at]
            for index, event in course(family, watches):
                state, at = reduce(Train.after, self._steps[at:index], state), max(at, index)
                if isinstance(event, Watch):
                    answers[event][:, row] = [t.read(state, index)[0] for t in self._targets[event]]
                else:
                    state = state.after(self._placed(Step(event[0].wires, event[1][row])))
                    at += event[0].drops

    def overlaps(self, families: Sequence[Family]) -> Values:
        sandwich = Sandwich()
        states = (self._states[family.places[0].index] for family in families)
        pairs = zip(states, map(self._edit, families), strict=True)
        return abs(np.concatenate([sandwich.value(state, state, edit) for state, edit in pairs]))

    def seconds(self, family: Family, watches: Sequence[Watch]) -> float:
        if len(family.places) > 1:
            steps = len(self._steps) - family.places[0].index
            return family.size * steps * (2e-4 + 1e-7 * self._bond**3)
        sites = [self._site[wire] for wire in family.places[0].wires]
        targets = [target for watch in watches for target in self._targets_of(watch)]
        bonds = [
            target.trains[min(family.places[0].index, len(target.trains) - 1)] for target in targets
        ]
        wide = self._bond * 4 ** (len(sites) > 1)
        sizes = [
            wide * (wide + own.bond) * own.bond * (1 if own.is_state else wide)
            for own in bonds
            if own.meets(sites)
        ]
        span = max(sites) - min(sites) + 1
        return 4e-4 + span * sum(1e-4 + 4e-9 * family.size * size for size in sizes)
