"""Circuits that take basis states to basis states, run on planes: 64 inputs to a machine word.

Phases do not matter here, since nothing interferes. A run of other gates counts too if together
they only permute, as the H, T and CX gates of a Toffoli do.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from qassay.simulation.dense import Amplitudes, Step, product
from qassay.simulation.exact.planes import Plane, both, differ, parity
from qassay.simulation.exact.wiring import Controls, Gate

_MAX_RUN_WIRES = 6
_ROUNDING = 1e-10

Changes = tuple[tuple[int, tuple[tuple[int, ...], ...]], ...]
"""For each place that a gate can flip: the products of places whose parity says when it does."""


class Logic(NamedTuple):
    """A gate on basis states. Without `changes`, it sets its one wire by the toss of a coin."""

    wires: tuple[int, ...]
    changes: Changes | None
    controls: Controls = ()


def targets_of(matrix: Amplitudes) -> tuple[int, ...] | None:
    """Return where a matrix takes each basis state, if that is always another."""
    large = abs(matrix) > _ROUNDING
    return tuple(large.argmax(axis=0).tolist()) if np.count_nonzero(large) == len(large) else None


@lru_cache(maxsize=1024)
def _changes(targets: tuple[int, ...]) -> Changes:
    """Return a permutation in algebraic normal form."""
    terms = np.array(targets) ^ np.arange(len(targets))
    places = range(len(targets).bit_length() - 1)
    for place in places:
        halves = terms.reshape(-1, 2, 1 << place)
        halves[:, 1] ^= halves[:, 0]
    subsets = [tuple(p for p in places if index >> p & 1) for index in range(len(targets))]
    found = ((p, tuple(subsets[index] for index in np.flatnonzero(terms >> p & 1))) for p in places)
    return tuple(change for change in found if change[1])


def as_logic(gates: Sequence[Gate], *, coins: bool = False) -> list[Logic] | None:
    """Return what `gates` do to basis states, or None if they make superpositions.

    Args:
        coins: Whether a Hadamard gate that starts a wire is taken for a fair coin.
    """
    logic: list[Logic] = []
    runs: dict[int, Step] = {}
    started: set[int] = set()
    for gate in gates:
        step, targets = Step(gate.wires, gate.matrix), targets_of(gate.matrix)
        if targets is None or len(gate.wires) > 1 or gate.controls:
            is_first = coins and started.isdisjoint(gate.wires) and not gate.controls
            started.update(gate.wires, dict(gate.controls))
            if is_first and len(gate.wires) == 1 and abs(abs(gate.matrix) ** 2 - 0.5).max() < 1e-12:
                logic.append(Logic(gate.wires, None))
                continue
        open_runs = list({id(runs[w]): runs[w] for w in gate.wires if w in runs}.values())
        if gate.controls and (open_runs or not targets or runs.keys() & dict(gate.controls)):
            return None
        if open_runs:
            wires = tuple(sorted({w for part in (*open_runs, step) for w in part.wires}))
            if len(wires) > _MAX_RUN_WIRES:
                return None
            step = product([*open_runs, step], wires)
            targets = targets_of(step.matrix)
        if targets is None:
            runs.update(dict.fromkeys(step.wires, step))
            continue
        for wire in step.wires:
            runs.pop(wire, None)
        if changes := _changes(targets):
            logic.append(Logic(step.wires, changes, gate.controls))
    return None if runs else logic


def in_order_of_use(logic: Sequence[Logic]) -> Iterator[int]:
    """Yield the wires as they meet others. That is most often a good order for a diagram."""
    return (wire for gate in logic if len(gate.wires) > 1 for wire in gate.wires)


def run(
    logic: Sequence[Logic],
    start: Mapping[int, Plane],
    coin: Callable[[int], Plane] = lambda wire: 0,
) -> dict[int, Plane]:
    """Return the plane of every wire after `logic`. Those not in `start` begin at 0."""
    planes: dict[int, Plane] = defaultdict(int, start)
    for wires, changes, controls in logic:
        if changes is None:
            planes[wires[0]] = coin(wires[0])
            continue
        before = [planes[wire] for wire in wires]
        enabled = reduce(both, (differ(planes[wire], value - 1) for wire, value in controls), -1)
        for place, terms in changes:
            flip = parity(reduce(both, (before[p] for p in term), -1) for term in terms)
            planes[wires[place]] = differ(before[place], both(enabled, flip))
    return planes
