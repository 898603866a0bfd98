"""The charts of a sweep, and the digits of the numbers on them."""

import math

import pytest
from reports.made_up import assertion, result

from qassay.language.bounds import Bound
from qassay.reports import markdown, terminal
from qassay.reports.answers import estimate_of
from qassay.reports.charts import round_steps
from qassay.reports.sweeps import MAX_CHARTS, sweep_charts
from qassay.verdicts.results import Report


def valued(value, bound, verdict="pass", doubt=0.0, **changes):
    ends = {"value_low": value - doubt, "value_high": value + doubt, "value_range": (-1e4, 1e4)}
    return assertion(verdict, kind="expect", value=value, value_bound=bound, **ends, **changes)


@pytest.mark.parametrize(
    ("bound", "words"),
    [
        (Bound(-7463.248 - 0.0005, -7463.248 + 0.0005), "-7463.2485 to -7463.2475"),
        (Bound(high=-7463.2475), "at most -7463.2475"),
        (Bound(1 - 1e-8, 1 + 1e-8), "0.99999999 to 1.00000001"),
        (Bound(low=math.sqrt(0.5)), "at least 0.707107"),
        (Bound(0.1 + 0.2, 0.1 + 0.2), "0.3"),
        (Bound(high=1e-9), "at most 1e-09"),
        (Bound(0, 0), "0"),
    ],
)
def test_a_bound_keeps_the_digits_that_matter(bound, words):
    assert str(bound) == words


def test_a_narrow_range_far_from_zero_fills_its_axis():
    steps = round_steps(-7463.2485, -7463.2475)
    tick = estimate_of(valued(-7463.248, (None, 0))).tick
    assert [tick(step) for step in steps] == ["-7463.2485", "-7463.248", "-7463.2475"]


@pytest.mark.parametrize(
    ("values", "names"),
    [((1 / 3, 2 / 3), ["0.3333", "0.6667"]), ((5000.21, 5000.24), ["5000.21", "5000.24"])],
)
def test_inputs_have_just_the_digits_that_tell_them_apart(values, names):
    points = [{"x": x, "y": y} for x in (7000.1, 7000.2, 7000.3) for y in values]
    _, (chart,) = sweep_charts([result(assertion(), parameters=point) for point in points])
    assert list(chart.lines) == [f"aer [y={name}]" for name in names]
    assert [label for _, label in chart.x_ticks] == ["7000.1", "7000.2", "7000.3"]


def test_a_circuits_assertion_is_one_chart_though_its_text_holds_the_value():
    found = [valued(x, (x, None), text=f"assert-expect Z(q) >= {x};") for x in (0, 1, 2)]
    _, (chart,) = sweep_charts([result(a, parameters={"x": a.value}) for a in found])
    assert [dot.allowed[0] for dot in chart.dots] == [0, 1, 2]


def test_a_point_too_noisy_to_run_breaks_the_line():
    found = valued(1, (0, None)), assertion("inconclusive", observed=None), valued(2, (0, None))
    _, (chart,) = sweep_charts([result(a, parameters={"x": x}) for x, a in enumerate(found)])
    assert [dot.y for dot in chart.lines["aer"]] == [1, None, 2]


def test_a_loops_turns_leave_room_for_another_failure():
    found = [*[assertion("fail")] * (MAX_CHARTS + 1), assertion("fail", line=9)]
    _, charts = sweep_charts([result(*found, parameters={"x": x}) for x in (0, 1)])
    assert charts[1].title == "bell.qasm:9"


@pytest.mark.parametrize("turns", [4, 150])
def test_repeats_hide_no_other_failure_in_the_terminal_or_in_markdown(capsys, turns):
    repeats = [assertion("fail")] * turns
    points = [result(*repeats, assertion("fail", line=9), parameters={"x": 0})]
    points += [result(*repeats, assertion(line=9), parameters={"x": x}) for x in (1, 2)]
    terminal.print_report(Report.of(points))
    out = capsys.readouterr().out
    assert "FAIL  bell.qasm:9" in out
    assert out.splitlines()[-2] == f"Failed: bell.qasm:6 ({3 * turns} times), bell.qasm:9 (1 time)"
    assert "at bell.qasm\\:9" in markdown.verdicts(Report.of(points))


def test_a_value_on_its_bound_keeps_the_bounds_digits():
    assert str(estimate_of(valued(-7463.2475, (None, -7463.2475)))) == "-7463.2475"
