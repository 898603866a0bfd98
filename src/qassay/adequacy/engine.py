"""Reading the assertions of many edited programs at once, on full state vectors.

Every edit is a small unitary inserted into the timeline. An assertion that needs only a few
overlaps is walked backward once, and meets every edit with one inner product. For the others, the
edited states are carried forward in batches.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from qassay.adequacy.timeline import Timeline
from qassay.adequacy.watches import LinearWatch, Values, Watch
from qassay.errors import InputError
from qassay.progress import progress
from qassay.simulation.dense import Amplitudes, apply, from_rows, rows, zeros

MAX_WORK = 1e11
"""Amplitudes moved through memory in one analysis: about ten minutes' worth."""

_MAX_READINGS = 2**26
_MAX_BRAS = 48
_MAX_AMPLITUDES = 2**24
_BATCH_AMPLITUDES = 2**18
_GATES_PER_PASS = 8
_PASS_OVERHEAD = 2**12


class Place(NamedTuple):
    """Some wires, just before operation `index` and after the first `after` assertions.

    Attributes:
        drops: How many operations from `index` on are left out.
    """

    index: int  # type: ignore[assignment]
    after: int
    wires: tuple[int, ...]
    drops: int = 0


class Family(NamedTuple):
    """Edits that act at the same places, in order. Each place has a stack of matrices, one an edit.

    An edit has several places if it changes a statement that runs several times.
    """

    places: Sequence[Place]
    matrices: Sequence[Amplitudes]

    @property
    def size(self) -> int:
        return len(self.matrices[0])


def read_original(timeline: Timeline, watches: Sequence[Watch]) -> list[Values]:
    """Return each watch's reading of the program as it is, as a batch of one."""
    state, at, found = zeros(timeline.width), 0, {}
    for watch in sorted(watches, key=lambda watch: watch.moment):
        state, at = timeline.advance(state, at, watch.moment[0]), watch.moment[0]
        found[watch] = watch.read(state)
    return [found[watch] for watch in watches]


def states_at(timeline: Timeline, indices: Sequence[int]) -> Iterator[Amplitudes]:
    """Yield the program's state before each of `indices`, which must not decrease."""
    state, at = zeros(timeline.width), 0
    for index in indices:
        state, at = timeline.advance(state, at, index), index
        yield state


def overlaps_with_original(timeline: Timeline, families: Sequence[Family]) -> Values:
    """Return the overlap of each edited state with the original, just after the edit.

    Measured outcomes do not interfere, so each has a phase of its own that does not count.
    """
    order = sorted(range(len(families)), key=lambda k: families[k].places[0].index)
    states = states_at(timeline, [families[k].places[0].index for k in order])
    found = {}
    for k, state in zip(order, states, strict=True):
        wires, matrices = families[k].places[0].wires, families[k].matrices[0]
        records = [w for w in range(len(timeline.qubits), timeline.width) if w not in wires]
        branches = rows(state, (*wires, *records)).reshape(2 ** len(records), 2 ** len(wires), -1)
        local = branches.conj() @ branches.swapaxes(1, 2)
        # The measured bits that a condition reads are the last of its wires.
        cases = 2 ** sum(wire >= len(timeline.qubits) for wire in wires)
        blocks = (-1, cases, 2 ** len(wires) // cases, cases, 2 ** len(wires) // cases)
        parts = np.einsum("mcicj,ecicj->mec", matrices.reshape(blocks), local.reshape(blocks))
        found[k] = abs(parts).sum(axis=(1, 2))
    return np.concatenate([found[k] for k in range(len(families))])


def walk_back(
    timeline: Timeline, places: Sequence[Place], bras: Sequence[tuple[Watch, Amplitudes]]
) -> Iterator[tuple[int, Amplitudes, dict[Watch, slice]]]:
    """Yield what an insertion at each place would do to the overlaps with later bras.

    Yields:
        The place's index in `places`; the matrix that takes a flattened insertion, from the left,
        to the overlaps; and the columns of each watch that comes after the place.
    """
    waiting = sorted(bras, key=lambda pair: pair[0].moment)
    by_index = defaultdict(list)
    for k, place in enumerate(places):
        by_index[place.index].append(k)
    end = waiting[-1][0].moment[0] if waiting else -1
    state = timeline.advance(zeros(timeline.width), 0, end)
    batch, columns = state[..., :0], {}
    for index in range(end, min(by_index, default=end + 1) - 1, -1):
        if index < end:
            wires, matrix = timeline.steps[index]
            state, batch = apply(state, wires, matrix.conj().T), apply(batch, wires, matrix.T)
        while waiting and waiting[-1][0].moment[0] == index:
            watch, own = waiting.pop()
            columns[watch] = slice(batch.shape[-1], batch.shape[-1] + own.shape[-1])
            batch = np.concatenate([batch, own], axis=-1)
        known: dict[tuple[tuple[int, ...], int], Amplitudes] = {}
        without = {0: batch}
        for k in by_index[index]:
            _, after, wires, drops = places[k]
            if drops not in without:
                without[drops] = batch
                for step in reversed(timeline.undoing(index, drops)):
                    without[drops] = apply(without[drops], step.wires, step.matrix.T)
            if (wires, drops) not in known:
                left = rows(without[drops], wires).reshape(2 ** len(wires), -1, batch.shape[-1])
                known[wires, drops] = (rows(state, wires) @ left).reshape(-1, batch.shape[-1])
            later = {w: c for w, c in columns.items() if w.assertion.number > after}
            yield k, known[wires, drops], later


def _walked_back(
    timeline: Timeline, families: Sequence[Family], watches: Sequence[Watch]
) -> list[LinearWatch]:
    """Return the watches for which walking backward is possible, and the quicker way."""
    if any(len(family.places) > 1 for family in families):
        return []
    room, chosen = min(_MAX_BRAS, _MAX_AMPLITUDES >> timeline.width), []
    for watch in sorted((w for w in watches if isinstance(w, LinearWatch)), key=lambda w: w.size):
        if (room := room - watch.size) >= 0:
            chosen.append(watch)
    return chosen


def work_of(timeline: Timeline, families: Sequence[Family], watches: Sequence[Watch]) -> float:
    """Return about how many amplitudes `read` would move."""
    back = _walked_back(timeline, families, watches)
    work = len(families) * ((2 + sum(w.size for w in back)) * 2.0**timeline.width + _PASS_OVERHEAD)
    if ahead := [watch.moment[0] for watch in watches if watch not in back]:
        terms = sum(len(watch.weights) for watch in watches if watch.weights is not None)
        for family in families:
            later = [position for position in ahead if position >= family.places[0].index]
            gates = max(later, default=0) - family.places[0].index
            passes = max(gates, 0) / _GATES_PER_PASS + 2 * len(later) + 4 * len(family.places)
            passes += 3 * terms
            work += passes * (family.size * 2**timeline.width + _PASS_OVERHEAD)
    return work


def require_feasible(timeline: Timeline, work: float, advice: str) -> None:
    """Raise an `InputError`, with `advice`, if this much work would take too long."""
    if work > MAX_WORK:
        raise InputError(
            f"{timeline.program.name}: simulating these edits is {work / MAX_WORK:.1f} times the "
            f"limit of about ten minutes' work. {advice}".strip()
        )


def read(
    timeline: Timeline, families: Sequence[Family], watches: Sequence[Watch], *, advice: str = ""
) -> list[Values]:
    """Return each watch's readings, with a row for each edit in the order of `families`.

    Raises:
        InputError: With `advice`, if that would take too long.
    """
    require_feasible(timeline, work_of(timeline, families, watches), advice)
    starts = np.cumsum([0, *(family.size for family in families)])
    originals = read_original(timeline, watches)
    if starts[-1] * sum(values.size for values in originals) > _MAX_READINGS:
        raise InputError(
            f"{timeline.program.name}: {starts[-1]:,} edits are too many to hold what every "
            f"assertion reads of each. {advice}".strip()
        )
    found = {w: np.repeat(v, starts[-1], axis=0) for w, v in zip(watches, originals, strict=True)}
    back = _walked_back(timeline, families, watches)
    ahead = sorted((watch for watch in watches if watch not in back), key=lambda w: w.moment)
    total = len(families) * (bool(back) + 4 * bool(ahead))
    with progress(f"Simulating edits of {timeline.program.name}", total) as advance:
        places = [family.places[0] for family in families]
        for k, transfer, columns in walk_back(timeline, places, [(w, w.bras()) for w in back]):
            overlaps = (families[k].matrices[0].reshape(families[k].size, -1) @ transfer).T
            for watch in back:
                if watch in columns:
                    found[watch][starts[k] : starts[k + 1]] = watch.combine(
                        overlaps[columns[watch]]
                    )
            advance(1)
        for members, reader, values in _walk_ahead(timeline, families, ahead, advance):
            found[reader][[starts[k] + row for k, row in members]] = values
    return [found[watch] for watch in watches]


def _walk_ahead(
    timeline: Timeline,
    families: Sequence[Family],
    watches: Sequence[Watch],
    advance: Callable[[float], None],
) -> Iterator[tuple[list[tuple[int, int]], Watch, Values]]:
    """Yield some edits, each as its family and row, with a watch and its readings of them."""
    if not watches:
        return

    def start(k: int) -> tuple[int, int, int]:
        places = families[k].places
        return places[0].index, places[0].after, k if len(places) > 1 else -1

    order = sorted(
        (k for k in range(len(families)) if start(k)[:2] < watches[-1].moment), key=start
    )
    groups = [(key, list(members)) for key, members in groupby(order, start)]
    size = max(_BATCH_AMPLITUDES >> timeline.width, 8)
    states = states_at(timeline, [key[0] for key, _ in groups])
    for ((index, after, _), group), state in zip(groups, states, strict=True):
        edits = [(k, row) for k in group for row in range(families[k].size)]
        for members in (edits[first : first + size] for first in range(0, len(edits), size)):
            parts = []
            for k, run in groupby(members, lambda member: member[0]):
                picked, wires = [row for _, row in run], families[k].places[0].wires
                edited = families[k].matrices[0][picked] @ rows(state, wires)
                parts.append(from_rows(edited.transpose(1, 2, 0), wires, timeline.width))
                for step in timeline.undoing(index, families[k].places[0].drops):
                    parts[-1] = apply(parts[-1], *step)
            batch = np.empty((*state.shape[:-1], len(members)), complex)
            np.concatenate(parts, axis=-1, out=batch)
            far = watches[-1].moment[0] - index > 4 * _GATES_PER_PASS
            batch, mix = _spanning(batch) if far and len(group) > 1 else (batch, None)
            at, again = index, list(zip(*families[group[0]], strict=True))[:0:-1]
            for watch in (watch for watch in watches if watch.moment > (index, after)):
                while again and again[-1][0][:2] < watch.moment:
                    place, matrices = again.pop()
                    batch, at = timeline.advance(batch, at, place.index), place.index
                    batch = _apply_each(batch, place.wires, matrices[picked])
                    for step in timeline.undoing(place.index, place.drops):
                        batch = apply(batch, *step)
                batch, at = timeline.advance(batch, at, watch.moment[0]), watch.moment[0]
                yield members, watch, watch.read(batch if mix is None else _mixed(batch, mix))
        advance(4 * len(group))


def _spanning(states: Amplitudes) -> tuple[Amplitudes, Amplitudes]:
    """Return about half as many states, and the matrix that mixes them into the given ones."""
    columns = states.reshape(-1, states.shape[-1])
    sizes, axes = np.linalg.eigh(columns.conj().T @ columns)
    kept = axes[:, sizes > 1e-13]
    return _mixed(states, kept), kept.conj().T


def _mixed(states: Amplitudes, mix: Amplitudes) -> Amplitudes:
    return (states.reshape(-1, len(mix)) @ mix).reshape(*states.shape[:-1], -1)


def _apply_each(states: Amplitudes, wires: Sequence[int], matrices: Amplitudes) -> Amplitudes:
    """Return a batch after a gate that is different for each of its states."""
    apart = rows(states, wires).reshape(2 ** len(wires), -1, len(matrices)).transpose(2, 0, 1)
    return from_rows((matrices @ apart).transpose(1, 2, 0), wires, states.ndim - 1)
