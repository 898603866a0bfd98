"""Gates on dense states. A batch of states has one axis for each wire, then one for the batch."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Amplitudes = NDArray[np.complex128]
Number = TypeVar("Number", np.float64, np.complex128)

_FUSED_WIRES = 5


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


def product(steps: Sequence[Step], wires: tuple[int, ...]) -> Step:
    """Return one step on `wires` that does all of `steps`, in order."""
    local = range(len(wires))
    columns = from_rows(np.eye(2 ** len(wires), dtype=np.complex128), local, len(wires))
    for step in steps:
        columns = apply(columns, [wires.index(wire) for wire in step.wires], step.matrix)
    return Step(wires, rows(columns, local))


def fuse(steps: Sequence[Step]) -> Iterator[Step]:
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
