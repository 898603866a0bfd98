"""A history as a page, a plot and terminal text."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from qassay.campaigns.history import History, Series
from qassay.files import write_text
from qassay.reports.pages import one_line, render
from qassay.verdicts.results import Verdict

MAX_PANELS = 200
PANEL_WIDTH, PANEL_HEIGHT = 460, 110

# Okabe and Ito's palette, without the reds and greens that stand for verdicts.
_LINE_COLOURS = ("#0072b2", "#e69f00", "#cc79a7", "#56b4e9", "#444444", "#8c6d31", "#999999")


@dataclass(frozen=True)
class Panel:
    """One assertion's plot, in pixels from its top left corner.

    Attributes:
        ticks: Margins and their heights.
        edits: Where the program changed.
        lines: By backend: x, y, verdict and a description of each point.
    """

    series: Series
    ticks: list[tuple[float, float]]
    edits: list[float]
    lines: dict[str, list[tuple[float, float, Verdict, str]]]


def write_history(history: History, *, page: Path, plot: Path) -> None:
    """Write the page, and its plot as an SVG file of its own."""
    failing = {(failure.program, failure.line, failure.text) for failure in history.failures}
    measured = [
        series
        for series in history.assertions
        if any(point.margin is not None for past in series.backends.values() for point in past)
    ]
    measured.sort(key=lambda series: (series.program, series.line, series.text) not in failing)
    backends = dict.fromkeys(name for series in measured for name in series.backends)
    values = {
        "history": history,
        "panels": [_panel(series, history) for series in measured[:MAX_PANELS]],
        "hidden": max(len(measured) - MAX_PANELS, 0),
        "inks": {name: _LINE_COLOURS[n % len(_LINE_COLOURS)] for n, name in enumerate(backends)},
        "dates": _dates(history),
        "width": PANEL_WIDTH,
        "height": PANEL_HEIGHT,
    }
    write_text(plot, render("history.svg", **values))
    write_text(page, render("history.html", **values))


def _dates(history: History) -> list[tuple[float, str]]:
    """Return up to four labels for the time axis, no finer than it takes to tell them apart."""
    count = len(history.runs)
    labelled = sorted({round(step * (count - 1) / 3) for step in range(4)})
    for style in ("%Y-%m-%d", "%b %d %H:%M", "%H:%M:%S"):
        labels = [history.runs[run].created.strftime(style) for run in labelled]
        if len(set(labels)) == len(labels):
            break
    return [(_across(run, count), label) for run, label in zip(labelled, labels, strict=True)]


def _across(run: float, count: int) -> float:
    return round(PANEL_WIDTH * (run + 0.5) / count, 1)


def _panel(series: Series, history: History) -> Panel:
    points = [point for past in series.backends.values() for point in past]
    margins = [point.margin for point in points if point.margin is not None]
    low = math.floor(min(*margins, -0.05) * 20) / 20
    high = math.ceil(max(*margins, 0.05) * 20) / 20
    count = len(history.runs)

    def down(margin: float) -> float:
        return round(6 + (PANEL_HEIGHT - 12) * (high - margin) / (high - low), 1)

    versions = sorted({point.run: point.program_id for point in points}.items())
    return Panel(
        series,
        ticks=[(m, down(m)) for m in (0, low, high) if not m or abs(down(m) - down(0)) > 11],
        edits=[
            _across(run - 0.5, count)
            for (_, before), (run, after) in pairwise(versions)
            if before != after
        ],
        lines={
            backend: [
                (
                    _across(point.run, count),
                    down(point.margin),
                    point.verdict,
                    f"{backend}, {history.runs[point.run].created:%Y-%m-%d %H:%M %Z}: "
                    f"{point.verdict}, margin {point.margin:+.3f}",
                )
                for point in past
                if point.margin is not None
            ]
            for backend, past in series.backends.items()
        },
    )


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
            yield f"  {failure.file}:{failure.line}  {one_line(failure.text, 70)}"
            yield f"    {failure.explanation}"
    for title, changes in {"Not judged": history.unjudged, "Recovered": history.recovered}.items():
        if changes:
            yield f"\n{title}:"
        for change in changes:
            place = f"{change.program}:{change.line}" if change.line else change.program
            yield f"  {place} on {change.backend}: {change.message}"
    if history.skipped:
        yield "\nLeft out:"
        yield from (f"  {reason}" for reason in history.skipped)
