"""What the simulators of wide programs are asked, and what they share."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from qassay.adequacy.engine import Family, Place
from qassay.adequacy.timeline import Timeline
from qassay.adequacy.watches import Values, Watch
from qassay.simulation.dense import Amplitudes

NEGLIGIBLE = 1e-9
"""An amplitude or a weight that only rounding explains."""

WORK_PER_SECOND = 1.7e8


class Simulator(ABC):
    """Reads the assertions of edited programs.

    Raises:
        TooWideError: From any method, if it cannot hold a state.
    """

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline

    @abstractmethod
    def read(self, families: Sequence[Family], watches: Sequence[Watch]) -> list[Values]:
        """Return each watch's readings by edit and by input. The last row is the original's."""

    @abstractmethod
    def overlaps(self, families: Sequence[Family]) -> Values:
        """Return each edited state's overlap with the original, for the input that changes most."""

    @abstractmethod
    def seconds(self, family: Family, watches: Sequence[Watch]) -> float:
        """Return about how long `read` takes over a family."""


def rows_of(families: Sequence[Family]) -> list[slice]:
    """Return the rows of each family's edits."""
    ends = np.cumsum([0, *(family.size for family in families)]).tolist()
    return [slice(*pair) for pair in itertools.pairwise(ends)]


def course(
    family: Family, watches: Sequence[Watch]
) -> Iterator[tuple[int, Watch | tuple[Place, Amplitudes]]]:
    """Yield a family's edits and the watches after the first, in order, each with its index."""
    first = family.places[0]
    later = [watch for watch in watches if watch.moment > first[:2]]
    events: list[tuple[tuple[int, float], Watch | tuple[Place, Amplitudes]]] = [
        *((watch.moment, watch) for watch in later),
        *((edit[0][:2], edit) for edit in zip(*family, strict=True)),
    ]
    left = len(later)
    for (index, _), event in sorted(events, key=lambda pair: pair[0]):
        if not left:
            return
        left -= isinstance(event, Watch)
        yield index, event
