"""Guessing the layout of a routed circuit that comes without one.

Each measured qubit is followed back through the swaps, to the wire on which it starts. One that
is not measured is known by how often, and in which order, it meets the others. A beam search ranks
the ways to match all wires by that. They are only guesses, which the caller must check. Even one
that fits may hide a bug that crosses qubits, so `layout_doubt` says whether the files bear it out.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qassay.equivalence.blocks import Unrouted
from qassay.equivalence.placement import PlacedProgram
from qassay.equivalence.storage import links

# Few wrong layouts cost much, since most are seen to be wrong within their first gates.
_BEAM = 64
# Beside one meeting more or less: a transpiler changes the order of gates sooner than their number.
_ORDER_COST = 0.1
# Of starting a measured qubit on another wire than it was followed to.
_ASTRAY_COST = 3.0
_IDLE = np.eye(4, dtype=complex).ravel()


class _Meetings(NamedTuple):
    """How the wires of a circuit meet.

    Attributes:
        counts: How many blocks of gates each two wires share.
        ranks: For each wire, how many others it has met before each.
        alone: For a wire that meets none, its gates as a superoperator, which has no global phase.
    """

    counts: NDArray[np.float64]
    ranks: NDArray[np.float64]
    alone: NDArray[np.complex128]

    @classmethod
    def of(cls, circuit: Unrouted, width: int) -> "_Meetings":
        counts, ranks = np.zeros((2, width, width))
        alone = np.tile(_IDLE, (width, 1))
        for wires, matrix, _ in circuit.steps:
            if len(wires) == 1:
                alone[wires[0]] = np.kron(matrix.conj(), matrix).ravel()
                continue
            for wire, other in wires, wires[::-1]:
                if not counts[wire, other]:
                    ranks[wire, other] = np.count_nonzero(counts[wire])
                counts[wire, other] += 1
        alone[counts.any(axis=1)] = 0
        return cls(counts, ranks, alone)


def inferred(
    first: PlacedProgram, second: PlacedProgram
) -> Iterator[tuple[PlacedProgram, PlacedProgram]]:
    """Yield both with the layouts that their measurements and their gates suggest, likeliest first.

    Every qubit of the reference has a partner, unless it is wider and so is the routed one.
    """
    if second.width > first.width and not first.program.circuit.physical:
        yield from ((own, other) for other, own in inferred(second, first))
        return
    own, other = first.unrouted, second.unrouted
    linked = links(first.storage, second.storage)
    anchors = {other.ends[theirs]: own.ends[qubit] for theirs, qubit in linked.items()}
    meetings = _Meetings.of(own, max(first.width, second.width)), _Meetings.of(other, second.width)
    found = _matches(*meetings, anchors, np.inf)
    # A swap beside other gates can lead a qubit astray. One that has lost a gate is a meeting more,
    # and a bug, which no other layout should explain away.
    if meetings[0].counts.sum() == meetings[1].counts.sum():
        found += _matches(*meetings, anchors, _ASTRAY_COST)
    for starts in dict.fromkeys(found):
        yield _placed(first, starts), _placed(second, tuple(range(second.width)))


def layout_doubt(first: PlacedProgram, second: PlacedProgram, *, is_compiled: bool) -> str:
    """Return why the layouts that were found for two may hide crossed qubits, if they may.

    Args:
        is_compiled: Whether the files show that a compiler chose the qubits of one of them.
    """
    linked = links(first.storage, second.storage)
    unread = [k for k, end in enumerate(second.ends) if end not in linked]
    used = {qubit for op in second.gates for qubit in op.qubits}
    # One that is left over can only have the place that is left over, and idle ones are all alike.
    if len(unread) == 1 or (is_compiled and used.isdisjoint(second.starts[k] for k in unread)):
        unread = []
    guessed = [side for side in (first, second) if not side.has_layout]
    moved = {k for side in guessed for k, start in enumerate(side.starts) if start != k}
    shifted = {k for side in guessed for k in unread if side.ends[k] != k}
    # If each bit reads the same qubit in both, the measurements give no sign of a layout.
    is_shown = is_compiled and any(theirs != own for theirs, own in linked.items())
    if (
        moved.isdisjoint(unread)
        and (not moved or is_shown or second.terms.from_zero)
        and all(first.routed_from(k) == second.routed_from(k) for k in shifted)
    ):
        return ""
    every = tuple(range(second.program.circuit.num_qubits))
    is_reversed = not second.has_layout and second.starts != every
    side, other = (second, first) if is_reversed else (first, second)
    # The other's own swaps may have been followed too, and flags cannot say so.
    order = range(side.width) if other.has_layout else np.argsort(other.ends)
    starts, ends = (",".join(map(str, own)) for own in (side.starts, [side.ends[k] for k in order]))
    return (
        "No difference showed, but only with the qubits in other places, which the files do not "
        "settle. A bug that crosses qubits looks the same. If they were moved on purpose, give "
        f"`qassay equiv` the two files{' in the other order' * is_reversed}, with "
        f"--layout {starts} --final-layout {ends}."
    )


def _placed(side: PlacedProgram, starts: tuple[int, ...]) -> PlacedProgram:
    return replace(side, starts=starts, ends=tuple(map(side.holder, starts)))


def _matches(
    own: _Meetings, other: _Meetings, anchors: Mapping[int, int], astray_cost: float
) -> list[tuple[int, ...]]:
    """Return the likeliest ways to give each wire of `other` one of `own`."""
    order = _in_order(other, anchors)
    # Idle wires are all alike, so only the first that is free need be tried.
    is_idle = (own.alone == _IDLE).all(axis=1)
    is_idle[list(anchors.values())] = False
    costs, chosen = np.zeros(1), np.zeros((1, 0), int)
    for done, wire in enumerate(order):
        cost = abs(own.counts.sum(axis=1) - other.counts[wire].sum())
        cost += abs(own.alone - other.alone[wire]).sum(axis=1)
        if wire in anchors:
            cost += np.where(np.arange(len(cost)) == anchors[wire], 0, astray_cost)
        total = costs[:, None] + cost
        for place in np.flatnonzero(other.counts[wire, order[:done]]):
            met, partners = order[place], chosen[:, place]
            # A wire's sum has counted each meeting once, and this counts those that are not there.
            total += 2 * np.maximum(other.counts[wire, met] - own.counts[partners], 0)
            total += _ORDER_COST * abs(own.ranks[partners] - other.ranks[met, wire])
            total += _ORDER_COST * abs(own.ranks.T[partners] - other.ranks[wire, met])
        np.put_along_axis(total, chosen, np.inf, axis=1)
        total[is_idle & (np.cumsum(is_idle & np.isfinite(total), axis=1) > 1)] = np.inf
        best = np.argsort(total, axis=None, kind="stable")[:_BEAM]
        rows, wires = np.unravel_index(best[np.isfinite(total.flat[best])], total.shape)
        costs, chosen = total[rows, wires], np.column_stack([chosen[rows], wires])
    return [tuple(map(int, row)) for row in chosen[:, np.argsort(order)]]


def _in_order(meetings: _Meetings, anchors: Mapping[int, int]) -> list[int]:
    """Return the wires: the measured ones first, and then always the one that meets those most."""
    order = list(anchors)
    weights = meetings.counts[order].sum(axis=0) + 0.5 * meetings.counts.any(axis=1)
    while len(order) < len(weights):
        weights[order] = -np.inf
        order.append(int(weights.argmax()))
        weights += meetings.counts[order[-1]]
    return order
