"""Line charts whose positions are percentages, so that their text keeps its size at any width."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from qassay.verdicts.results import Verdict

VERDICT_HEIGHTS: dict[str, float] = {Verdict.FAIL: 0, Verdict.INCONCLUSIVE: 1, Verdict.PASS: 2}
ANY_HEIGHT = -math.inf, math.inf
_INKS = 6


@dataclass(frozen=True)
class Dot:
    """One measurement, with the heights that are `allowed` there. No `y` breaks the line."""

    x: float
    y: float | None
    verdict: str
    label: str
    interval: tuple[float, float] | None = None
    allowed: tuple[float, float] = ANY_HEIGHT
    anchor: str = ""  # Its place in its run's report.


@dataclass(frozen=True)
class YAxis:
    """What the height of a dot stands for, and how a height is labelled."""

    name: str
    written: Callable[[float], str] = str


VERDICTS = YAxis("Verdict")
"""For assertions that have no figure. The heights are `VERDICT_HEIGHTS`."""


@dataclass(frozen=True)
class Chart:
    """What the `chart` macro draws, in its own units. `right` and `down` turn those to per cent.

    Attributes:
        lines: The dots of each line, by its name.
        across: The x at its left and right edge.
        edits: Where the program changed.
    """

    title: str
    subtitle: str
    axis: YAxis
    lines: Mapping[str, Sequence[Dot]]
    across: tuple[float, float]
    x_ticks: Sequence[tuple[float, str]]
    edits: Sequence[float] = ()

    @cached_property
    def dots(self) -> list[Dot]:
        return [dot for line in self.lines.values() for dot in line if dot.y is not None]

    @cached_property
    def allowed(self) -> tuple[float, float]:
        """The heights that are right all the way across. A bound that moves is drawn dot by dot."""
        bounds = {dot.allowed for dot in self.dots}
        return bounds.pop() if len(bounds) == 1 else ANY_HEIGHT

    @cached_property
    def y_ticks(self) -> list[tuple[float, str]]:
        if self.axis is VERDICTS:
            return [(y, "?" if y == 1 else name) for name, y in VERDICT_HEIGHTS.items()]
        heights = (y for dot in self.dots for y in (dot.y, *dot.allowed, *(dot.interval or ())))
        ys = [y for y in heights if y is not None and math.isfinite(y)]
        return [(y, self.axis.written(y)) for y in round_steps(min(ys), max(ys))]

    @property
    def wrong(self) -> list[tuple[float, float]]:
        """The bands to tint, in per cent. None if one height is right, or a pass touches one."""
        least, most = self.allowed
        bands = [(0.0, self.down(most)), (self.down(least), 100.0)] * (least < most)
        passes = [self.down(dot.y or 0) for dot in self.dots if dot.verdict == Verdict.PASS]
        is_clear = all(self.down(most) + 1 < y < self.down(least) - 1 for y in passes)
        return [(top, bottom) for top, bottom in bands if top < bottom and is_clear]

    def right(self, x: float) -> float:
        return round(100 * (x - self.across[0]) / (self.across[1] - self.across[0]), 2)

    def down(self, y: float) -> float:
        room = 0.3 if self.axis is VERDICTS else 0
        low, high = self.y_ticks[0][0] - room, self.y_ticks[-1][0] + room
        return round(min(max(7 + 86 * (high - y) / (high - low), 0), 100), 2)

    def placed(self, name: str) -> Iterator[Dot]:
        """Yield a line's dots in per cent. Lines of verdicts are set apart, to hide no other."""
        rank = (list(self.lines).index(name) + 0.5) / len(self.lines)
        shift = 0.5 * (rank - 0.5) if self.axis is VERDICTS else 0
        for dot in self.lines[name]:
            interval = dot.interval and (self.down(dot.interval[0]), self.down(dot.interval[1]))
            y = None if dot.y is None else self.down(dot.y - shift)
            ends = self.down(dot.allowed[0]), self.down(dot.allowed[1])
            allowed = ANY_HEIGHT if dot.allowed in (self.allowed, ANY_HEIGHT) else ends
            yield replace(dot, x=self.right(dot.x), y=y, interval=interval, allowed=allowed)


def inks(charts: Sequence[Chart]) -> dict[str, str]:
    """Return a CSS class for each line, to keep from chart to chart."""
    names = dict.fromkeys(name for chart in charts for name in chart.lines)
    return {name: f"ink{n % _INKS}" for n, name in enumerate(names)}


def round_steps(low: float, high: float) -> list[float]:
    """Return two to five round numbers, evenly apart, that reach from `low` to `high`.

    Examples:
        >>> round_steps(-0.65, 0.05)
        [-0.75, -0.5, -0.25, 0.0, 0.25]
    """
    low -= max(abs(low) / 20, 0.05) if high - low < max(1e-6, 1e-10 * abs(low)) else 0
    unit = 10 ** math.floor(math.log10((high - low) / 3))
    step = next(k * unit for k in (1, 2, 2.5, 5, 10) if 3 * k * unit >= high - low)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [float(f"{k * step:.13g}") for k in range(first, last + 1)]
