"""Line charts whose positions are percentages, so that their text keeps its size at any width."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from qassay.verdicts.results import Verdict

VERDICT_HEIGHTS: dict[str, float] = {Verdict.FAIL: 0, Verdict.INCONCLUSIVE: 1, Verdict.PASS: 2}
"""For a chart of verdicts that have no figure."""

_INKS = 6


@dataclass(frozen=True)
class Dot:
    """One measurement, with its interval if it has one."""

    x: float
    y: float
    verdict: str
    label: str
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Chart:
    """What the `chart` macro draws. A position is in per cent, from the top left.

    Attributes:
        measure: What the height stands for.
        lines: The dots of each line, by its name.
        rules: The heights at which right turns into wrong.
        wrong: The ranges of height that are wrong.
        edits: Where the program changed.
    """

    measure: str
    lines: Mapping[str, Sequence[Dot]]
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    rules: Sequence[float]
    wrong: Sequence[tuple[float, float]]
    edits: Sequence[float]


def inks(names: Sequence[str]) -> dict[str, str]:
    """Return a CSS class for each line, to keep from chart to chart."""
    return {name: f"ink{n % _INKS}" for n, name in enumerate(dict.fromkeys(names))}


def chart(
    measure: str,
    lines: Mapping[str, Sequence[Dot]],
    *,
    across: tuple[float, float],
    x_ticks: Sequence[tuple[float, str]],
    allowed: tuple[float, float] = (-math.inf, math.inf),
    written: Callable[[float], str] | None = None,
    edits: Sequence[float] = (),
) -> Chart:
    """Return a chart of dots that are given in their own units.

    Args:
        across: The x at its left and right edge.
        allowed: The heights that are right.
        written: Gives a height's label. Without it, the heights are `VERDICT_HEIGHTS`.
    """
    limits = [limit for limit in dict.fromkeys(allowed) if math.isfinite(limit)]
    if written is None:
        ticks = [(y, "?" if y == 1 else name) for name, y in VERDICT_HEIGHTS.items()]
        low, high = -0.3, 2.3
        # Lines that agree would otherwise hide each other.
        shifts = {name: 0.5 * ((n + 0.5) / len(lines) - 0.5) for n, name in enumerate(lines)}
        lines = {k: [replace(d, y=d.y - shifts[k]) for d in dots] for k, dots in lines.items()}
    else:
        ys = [y for dots in lines.values() for d in dots for y in (d.y, *(d.interval or ()))]
        steps = round_steps(min(*ys, *limits, math.inf), max(*ys, *limits, -math.inf))
        ticks, low, high = [(y, written(y)) for y in steps], steps[0], steps[-1]

    def right(x: float) -> float:
        return round(100 * (x - across[0]) / (across[1] - across[0]), 2)

    def down(y: float) -> float:
        return round(min(max(7 + 86 * (high - y) / (high - low), 0), 100), 2)

    def placed(dot: Dot) -> Dot:
        interval = dot.interval and (down(dot.interval[0]), down(dot.interval[1]))
        return replace(dot, x=right(dot.x), y=down(dot.y), interval=interval)

    # A single right height would tint the whole chart.
    outside = [(0.0, down(allowed[1])), (down(allowed[0]), 100.0)] * (allowed[0] < allowed[1])
    return Chart(
        measure,
        {name: [placed(dot) for dot in dots] for name, dots in lines.items()},
        [(right(x), label) for x, label in x_ticks],
        [(down(y), label) for y, label in ticks],
        [down(limit) for limit in limits],
        [(top, bottom) for top, bottom in outside if top < bottom],
        [right(x) for x in edits],
    )


def round_steps(low: float, high: float) -> list[float]:
    """Return two to five round numbers, evenly apart, that reach from `low` to `high`.

    Examples:
        >>> round_steps(-0.65, 0.05)
        [-0.75, -0.5, -0.25, 0.0, 0.25]
    """
    low -= max(abs(low) / 20, 0.05) if high - low < 1e-6 * max(abs(low), 1) else 0
    unit = 10 ** math.floor(math.log10((high - low) / 3))
    step = next(k * unit for k in (1, 2, 2.5, 5, 10) if 3 * k * unit >= high - low)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [round(k * step, 12) + 0.0 for k in range(first, last + 1)]
