"""Charts of a program's assertions over the points of a sweep."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from qassay.reports.answers import estimate_of, placed
from qassay.reports.charts import VERDICT_HEIGHTS, Chart, Dot, chart
from qassay.verdicts.results import AssertionResult, Result
from qassay.wording import at_point

MAX_CHARTS = 24

_Found = tuple[Result, AssertionResult]


def sweep_charts(results: Sequence[Result]) -> tuple[str, list[tuple[str, str, Chart]]]:
    """Return the input with the most values, and each assertion's place, text and chart over it.

    Args:
        results: Of one program. Each backend, with each value of the other inputs, is a line.
    """
    values = defaultdict(set)
    for result in results:
        for name, value in result.parameters.items():
            values[name].add(value)
    swept = [name for name in values if len(values[name]) > 1]
    if not swept:
        return "", []
    axis = max(swept, key=lambda name: len(values[name]))
    series: dict[tuple[str, str], list[_Found]] = defaultdict(list)
    for result in sorted(results, key=lambda result: result.parameters.get(axis, 0)):
        for place, assertion in placed(result) if axis in result.parameters else ():
            series[place, assertion.text].append((result, assertion))
    order = sorted(series, key=lambda key: all(a.verdict == "pass" for _, a in series[key]))
    xs = sorted(values[axis])
    return axis, [(*key, _chart(series[key], axis, swept, xs)) for key in order[:MAX_CHARTS]]


def _heights(found: Sequence[_Found]) -> Iterator[tuple[float, tuple[float, float] | None, str]]:
    """Yield each point's height, interval and words, by the best measure that all of them have."""
    estimates = [estimate_of(assertion) for _, assertion in found]
    is_seen = all(assertion.observed is not None for _, assertion in found)
    for (_, assertion), estimate in zip(found, estimates, strict=True):
        if estimate and all(estimates):
            yield estimate.value, (estimate.low, estimate.high), f", {estimate}"
        elif is_seen:
            yield assertion.observed or 0.0, None, f", seen {assertion.seen}"
        else:
            yield VERDICT_HEIGHTS[assertion.verdict], None, ""


def _chart(found: Sequence[_Found], axis: str, swept: Sequence[str], xs: Sequence[float]) -> Chart:
    # A point that was too noisy to run must not take the figures from the others.
    found = [f for f in found if f[1].verdict != "inconclusive" or f[1].seen] or found
    lines = defaultdict(list)
    for (result, a), (y, interval, words) in zip(found, _heights(found), strict=True):
        others = {k: v for k, v in result.parameters.items() if k in swept and k != axis}
        label = f"{at_point(result.backend, result.parameters)}: {a.verdict}{words}"
        dot = Dot(result.parameters[axis], y, a.verdict, label, interval)
        lines[at_point(result.backend, others)].append(dot)
    room = (xs[-1] - xs[0]) / 12
    across = xs[0] - room, xs[-1] + room
    ticks = [(x, f"{x:.3g}") for x in (xs[0], (xs[0] + xs[-1]) / 2, xs[-1])]
    estimates = [estimate for _, a in found if (estimate := estimate_of(a))]
    if len(estimates) == len(found):
        first = estimates[0]
        # A bound that moves with the input is no line to draw across the whole sweep.
        is_fixed = all(estimate.allowed == first.allowed for estimate in estimates)
        allowed = first.allowed if is_fixed else (-math.inf, math.inf)
        return chart(
            first.name, lines, across=across, x_ticks=ticks, allowed=allowed, written=first.tick
        )
    if all(a.observed is not None for _, a in found):
        return chart(
            "Share of shots seen", lines, across=across, x_ticks=ticks, written="{:.0%}".format
        )
    return chart("Verdict", lines, across=across, x_ticks=ticks)
