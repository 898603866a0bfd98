"""Seen against expected, drawn as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass

from qassay.methods.table import methods_for
from qassay.reports.pages import render
from qassay.verdicts.results import AssertionResult, Result, Verdict

MAX_ROWS = 40


@dataclass(frozen=True)
class Gauge:
    """An assertion's statistic on a scale from 0 to 1.

    Attributes:
        correct: The range in which a correct program's statistic lies on this device.
    """

    verdict: Verdict
    observed: float
    bound: float
    correct: tuple[float, float]


def gauge_of(assertion: AssertionResult) -> Gauge | None:
    """Return the gauge of an assertion, or None if nothing was measured for it."""
    if assertion.observed is None or assertion.bound is None or assertion.margin is None:
        return None
    observed, bound = assertion.observed, min(max(assertion.bound, 0.0), 1.0)
    agreement = assertion.margin * (observed - assertion.bound)
    higher_is_right = agreement > 0 if agreement else methods_for(assertion.kind)[-1].more_is_right
    correct = (bound, 1.0) if higher_is_right else (0.0, bound)
    return Gauge(assertion.verdict, observed, bound, correct)


def plot_results(results: Sequence[Result]) -> str | None:
    """Return an SVG of the assertions that stand worst, or None if none was measured."""
    order = [Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS]
    rows = [
        (result, assertion, gauge)
        for result in results
        for assertion in result.assertions
        if (gauge := gauge_of(assertion))
    ]
    rows.sort(key=lambda row: order.index(row[1].verdict))
    return render("results.svg", rows=rows[:MAX_ROWS], total=len(rows)) if rows else None
