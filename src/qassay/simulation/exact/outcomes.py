"""What measuring some wires would give, for each input of a batch."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from qassay.simulation.exact.diagrams import Diagram
from qassay.simulation.exact.planes import Bits, Plane, Vector, packed, unpacked
from qassay.simulation.states import TooWideError

Event = Callable[[Mapping[int, Plane]], Plane]
"""Says, from the plane of each wire, in which cases something happens."""

NEGLIGIBLE = 1e-9
"""A chance that is computed from amplitudes counts as none below this, for rounding's sake."""

_MAX_ROWS = 2**24


class Outcomes(Protocol):
    """The joint outcomes of some wires."""

    @property
    def wires(self) -> Sequence[int]: ...

    def chance(self, event: Event) -> Vector:
        """Return how often `event` happens, for each input."""

    def example(self, event: Event) -> dict[int, bool]:
        """Return an outcome in which it happens, for a batch of one input."""


@dataclass(frozen=True)
class Table:
    """Outcomes with their probabilities: a row for each outcome, and a column for each input.

    Attributes:
        bits: By wire. One row, or one column, stands for all.
    """

    weights: Vector
    bits: Mapping[int, Bits]

    @property
    def wires(self) -> Sequence[int]:
        return list(self.bits)

    def _where(self, event: Event) -> Vector:
        shape = self.weights.shape
        planes = {wire: packed(np.broadcast_to(bits, shape)) for wire, bits in self.bits.items()}
        return self.weights * unpacked(event(planes), self.weights.size).reshape(shape)

    def chance(self, event: Event) -> Vector:
        total = self._where(event).sum(axis=0)
        return np.where(total < NEGLIGIBLE, 0.0, total.clip(max=1))

    def example(self, event: Event) -> dict[int, bool]:
        weights = self._where(event)[:, 0]
        row = int((weights >= weights.max() * (1 - NEGLIGIBLE)).argmax())
        return {wire: bool(bits[row % len(bits), 0]) for wire, bits in self.bits.items()}


def joined(parts: Sequence[Outcomes]) -> Outcomes:
    """Return the joint outcomes of independent parts. Only tables come in several."""
    if len(parts) == 1:
        return parts[0]
    tables = [part for part in parts if isinstance(part, Table)]
    rows = math.prod(len(table.weights) for table in tables)
    if rows * tables[0].weights.shape[1] > _MAX_ROWS:
        raise TooWideError("its qubits have too many outcomes to list")
    weights, bits = np.ones((1, 1)), {}
    for table in tables:
        before, own = len(weights), len(table.weights)
        weights = (weights[:, None] * table.weights).reshape(before * own, -1)
        for wire, column in table.bits.items():
            repeats = rows // before // own
            spread = column if own == 1 else np.tile(column.repeat(repeats, axis=0), (before, 1))
            bits[wire] = spread
    return Table(weights, bits)


@dataclass(frozen=True)
class Planes:
    """Outcomes as functions: of a batch's inputs or, for one input, of fair coins.

    Attributes:
        read: Returns how often a plane is 1, for each input.
    """

    planes: Mapping[int, Plane]
    read: Callable[[Plane], Vector]

    @classmethod
    def of_coins(cls, planes: Mapping[int, Plane]) -> "Planes":
        return cls(planes, lambda p: np.array([p.share() if isinstance(p, Diagram) else -p], float))

    @property
    def wires(self) -> Sequence[int]:
        return list(self.planes)

    def chance(self, event: Event) -> Vector:
        return self.read(event(self.planes))

    def example(self, event: Event) -> dict[int, bool]:
        planes, found = self.planes.values(), event(self.planes)
        tossed = next((plane for plane in planes if isinstance(plane, Diagram)), None)
        if tossed is None:
            return {wire: bool(unpacked(plane, 1)[0]) for wire, plane in self.planes.items()}
        where = found if isinstance(found, Diagram) else Diagram(tossed.store, found)
        return dict(zip(self.planes, where.first(planes), strict=True))
