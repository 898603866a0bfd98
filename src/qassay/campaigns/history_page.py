"""A history as a page, a plot and terminal text."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

from qassay.campaigns.history import DevicePoint, History, HistoryPoint, Series
from qassay.files import write_text
from qassay.reports.answers import DEVICE, brief, estimate_of, facts, times
from qassay.reports.charts import ANY_HEIGHT, VERDICT_HEIGHTS, VERDICTS, Chart, Dot, YAxis, inks
from qassay.reports.pages import render
from qassay.verdicts.results import Verdict

MAX_PANELS = 200

_MARGIN = YAxis("Margin over what noise explains", "{:g}".format)
_RATIO = YAxis("Errors, over those that the calibration states", "{:g}×".format)


def write_history(history: History, *, page: Path, plot: Path) -> None:
    """Write the page, and its charts as an SVG file of their own."""
    # Those that fail come first, then those that ever did.
    ordered = sorted(history.assertions, key=partial(_rank, len(history.runs) - 1))
    draw = partial(Chart, across=(-0.5, len(history.runs) - 0.5), x_ticks=_dates(history))
    panels = [panel for series in ordered[:MAX_PANELS] for panel in _panels(series, draw)]
    if history.devices:
        lines = {name: list(map(_device_dot, past)) for name, past in history.devices.items()}
        panels.insert(0, draw("Devices", "device_ratio", _RATIO, lines))
    values = {
        "history": history,
        "panels": panels,
        "hidden": max(len(ordered) - MAX_PANELS, 0),
        "inks": inks(panels),
        "newest_first": _newest_first,
        "links": [_link(Path(run.folder, "report.html"), page) for run in history.runs],
    }
    write_text(plot, render("history.svg", **values))
    write_text(page, render("history.html", **values))


def _rank(latest: int, series: Series) -> tuple[bool, bool]:
    failed = {p.run for past in series.backends.values() for p in past if p.verdict == Verdict.FAIL}
    return latest not in failed, not failed


def _link(report: Path, page: Path) -> str | None:
    """Return a relative address, which still holds when the runs and the page move together."""
    if not report.is_file():
        return None
    return quote(os.fsencode(Path(os.path.relpath(report, page.parent)).as_posix()))


def _dates(history: History) -> list[tuple[int, str]]:
    """Return up to three runs with their dates, no finer than it takes to tell them apart."""
    count = len(history.runs)
    labelled = sorted({0, count // 2, count - 1} if count != 4 else {0, 3})
    for style in ("%b %d", "%d, %H:%M", "%H:%M:%S"):
        labels = [history.runs[run].created.strftime(style) for run in labelled]
        if len(set(labels)) == len(labels):
            break
    return list(zip(labelled, labels, strict=True))


def _newest_first(panel: Chart) -> list[tuple[str, Dot]]:
    dots = [(backend, dot) for backend, line in panel.lines.items() for dot in line]
    return sorted(dots, key=lambda item: -item[1].x)


def _device_dot(point: DevicePoint) -> Dot:
    ratio, low, high = point.device_ratio, point.device_ratio_low, point.device_ratio_high
    label = f"{times(ratio)} times the stated errors ({times(low)} to {times(high)})"
    verdict = DEVICE if point.device_failure else ""
    return Dot(point.run, ratio, verdict, label, (low, high), (1, 1), "devices")


def _panels(series: Series, draw: partial[Chart]) -> Iterator[Chart]:
    """Yield a chart for each measure that the assertion has on some backend."""
    points = [(name, point) for name, past in series.backends.items() for point in past]
    by_measure: dict[str, list[tuple[str, HistoryPoint]]] = defaultdict(list)
    for name, point in points:
        by_measure[_axis_of(point).name].append((name, point))
    bare = by_measure.pop(VERDICTS.name, [])
    groups = [(_axis_of(found[-1][1]), found) for found in by_measure.values()]
    if not groups or any(point.verdict is not Verdict.PASS for _, point in bare):
        groups.insert(0, (VERDICTS, points))

    versions = sorted({point.run: point.program_id for _, point in points}.items())
    edits = [run - 0.5 for (_, before), (run, after) in pairwise(versions) if before != after]
    for axis, found in groups:
        lines = defaultdict(list)
        for name, point in found:
            lines[name].append(_dot(point, axis))
        yield draw(series.place, brief(series.text, 60), axis, lines, edits=edits)


def _axis_of(point: HistoryPoint) -> YAxis:
    if estimate := estimate_of(point.assertion):
        return YAxis(estimate.name, estimate.tick)
    return VERDICTS if point.margin is None else _MARGIN


def _dot(point: HistoryPoint, axis: YAxis) -> Dot:
    words = [f"{name}: {fact}" for name, fact in facts(point.assertion).items()]
    y, interval, allowed = VERDICT_HEIGHTS[point.verdict], None, ANY_HEIGHT
    if axis is _MARGIN:
        y, allowed = point.margin or 0.0, (0, math.inf)
        words.insert(0, f"Margin: {y:+.3f}")
    elif axis is not VERDICTS and (estimate := estimate_of(point.assertion)):
        y, interval, allowed = estimate.value, (estimate.low, estimate.high), estimate.allowed
    label = ". ".join(words) or point.assertion.reason
    return Dot(point.run, y, point.verdict, label, interval, allowed, point.anchor)


def describe_history(history: History) -> Iterator[str]:
    """Yield the lines that tell a person what changed in the latest run."""
    first, latest, count = history.runs[0], history.runs[-1], len(history.runs)
    yield (
        f"{count} run{'s' * (count != 1)} since {first.created:%Y-%m-%d %H:%M %Z}. "
        f"The latest, at {latest.created:%Y-%m-%d %H:%M %Z}: {latest.verdict}."
    )
    for title, new in {"Newly failing": True, "Still failing": False}.items():
        if failures := [failure for failure in history.failures if failure.new is new]:
            yield f"\n{title}:"
        for failure in failures:
            yield f"  {failure.place}  {brief(failure.text, 70)}"
            yield f"    {failure.explanation}"
            yield from (f"    {name}: {fact}." for name, fact in failure.facts.items())
    if history.drifts:
        yield "\nDevices:"
        yield from (f"  {drift.backend}: {drift.message}" for drift in history.drifts)
    for title, changes in {"Not judged": history.unjudged, "Recovered": history.recovered}.items():
        if changes:
            yield f"\n{title}:"
        yield from (f"  {one.place} on {one.backend}: {one.message}" for one in changes)
    if history.skipped:
        yield "\nLeft out:"
        yield from (f"  {reason}" for reason in history.skipped)
