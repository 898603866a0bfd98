"""Charts of a program's assertions over the points of a sweep."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from qassay.reports.answers import brief, estimate_of, placed
from qassay.reports.charts import VERDICT_HEIGHTS, VERDICTS, Chart, Dot, YAxis
from qassay.verdicts.results import AssertionResult, Result
from qassay.wording import at_point

MAX_CHARTS = 24

_SEEN = YAxis("Share of shots seen", lambda share: f"{100 * share:.10g}%")


def sweep_charts(results: Sequence[Result]) -> tuple[str, list[Chart]]:
    """Return the input with the most values, and each assertion's chart over it.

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
    points = sorted((r for r in results if axis in r.parameters), key=lambda r: r.parameters[axis])
    short = {name: _shortened(values[name]) for name in swept}
    # An assertion's text is no name for it, since that of a circuit holds the parameters' values.
    series: dict[tuple[int, tuple[str, int]], dict[int, AssertionResult]] = defaultdict(dict)
    titles = {}
    for n, result in enumerate(points):
        turns = Counter[object]()
        for place, a in placed(result):
            turns[a.file, a.line] += 1
            key = turns[a.file, a.line], (a.file, a.line)
            series[key][n], titles[key] = a, (place, brief(a.text))
    # Failures come first, and no line's later turns before another line.
    holds = {key: all(a.verdict == "pass" for a in own.values()) for key, own in series.items()}
    order = sorted(series, key=lambda key: (holds[key], key[0]))
    low, high = min(values[axis]), max(values[axis])
    across = low - (high - low) / 12, high + (high - low) / 12
    ticks = [(x, f"{own:.15g}") for x, own in _shortened([low, (low + high) / 2, high]).items()]
    charts = []
    for key in order[:MAX_CHARTS]:
        found = series[key]
        # A point that was too noisy to run must not take the figures from the others.
        drawn = {n: a for n, a in found.items() if a.verdict != "inconclusive" or a.seen} or found
        y_axis, lines = _best_axis([*drawn.values()]), defaultdict(list)
        for n, result in enumerate(points):
            inputs = {k: short[k][v] for k, v in result.parameters.items() if k in swept}
            x, point = result.parameters[axis], at_point(result.backend, inputs)
            lack = found[n].verdict if n in found else "error" if result.message else ""
            dot = _dot(x, point, found[n], y_axis) if n in drawn else Dot(x, None, lack, point)
            del inputs[axis]
            lines[at_point(result.backend, inputs)].append(dot)
        charts.append(Chart(*titles[key], y_axis, lines, across, ticks))
    return axis, charts


def _shortened(values: Collection[float]) -> dict[float, float]:
    """Return each value with four digits, or as many as it takes to tell them all apart."""
    rounded = ({x: float(f"{x:.{digits}g}") for x in values} for digits in range(4, 18))
    return next(found for found in rounded if len(set(found.values())) == len(found))


def _best_axis(assertions: Sequence[AssertionResult]) -> YAxis:
    """Return the best measure that all the points have."""
    estimates = [estimate for estimate in map(estimate_of, assertions) if estimate]
    if len(estimates) < len(assertions):
        return _SEEN if all(a.observed is not None for a in assertions) else VERDICTS
    return YAxis(estimates[0].name, estimates[0].tick)


def _dot(x: float, point: str, a: AssertionResult, y_axis: YAxis) -> Dot:
    label = f"{point}: {a.verdict}"
    if y_axis is _SEEN:
        return Dot(x, a.observed or 0.0, a.verdict, f"{label}, seen {a.seen}")
    if y_axis is not VERDICTS and (found := estimate_of(a)):
        interval = found.low, found.high
        return Dot(x, found.value, a.verdict, f"{label}, {found}", interval, found.allowed)
    return Dot(x, VERDICT_HEIGHTS[a.verdict], a.verdict, label)
