import json
from xml.etree import ElementTree

import pytest
from reports.made_up import assertion, broken, result, stored_run

from qassay.campaigns.history import read_history
from qassay.configs.calibration import Calibration

VERDICTS = {"P": "pass", "F": "fail", "?": "inconclusive"}


def nights(folder, *runs):
    """Store runs such as "1PF": the program's version, then a verdict on backends a, b, ..."""
    for day, (version, *marks) in enumerate(runs):
        line = 5 + int(version)
        results = [
            broken(backend=name)
            if mark == "!"
            else result(assertion(VERDICTS[mark], line=line), backend=name, program_id=version)
            for name, mark in zip("abc", marks, strict=False)
        ]
        # Named against the order of time, which must come from the runs themselves.
        stored_run(folder / f"run-{9 - day}", results, day=day)
    return read_history(folder)


@pytest.mark.parametrize(
    ("runs", "reading", "backends", "new"),
    [
        ("1PP 2FF", "bug", "ab", True),
        ("1PP 2FF 2FF", "bug", "ab", False),
        ("1PP 2F?", "bug", "a", True),
        ("1PP 2F!", "bug", "a", True),
        ("1PP 2!! 2FF", "bug", "ab", True),
        ("1PP 1PF 2FF", "bug", "ab", True),
        ("1FF", "bug", "ab", True),
        ("1PP 1PF", "drift", "b", True),
        ("1PP 2PP 2PF", "drift", "b", True),
        ("1PP 1PF 1P? 1PF", "drift", "b", False),
        ("1PP 1PF 2PF", "unclear", "b", False),
        ("1PP 2FF 1PF", "drift", "b", False),
        ("1PPP 1PFF", "drift", "bc", True),
        ("1P 1F", "drift", "a", True),
        ("1PF 1PF", "device", "b", False),
        ("1PP 2PF", "unclear", "b", True),
        ("1PP 1FF", "unclear", "ab", True),
        ("1F", "unclear", "a", True),
    ],
)
def test_a_failure_is_read_from_what_changed(tmp_path, runs, reading, backends, new):
    (failure,) = nights(tmp_path, *runs.split()).failures
    assert (failure.reading, failure.backends, failure.new) == (reading, tuple(backends), new)


def test_more_shots_are_not_mistaken_for_drift(tmp_path):
    stored_run(tmp_path / "a", [result(assertion())], shots=100)
    stored_run(tmp_path / "b", [result(assertion("fail"))], day=1, shots=100_000)
    (failure,) = read_history(tmp_path).failures
    assert failure.reading == "settings"
    assert "change of shots" in failure.explanation


def test_a_stricter_calibration_is_not_mistaken_for_drift(tmp_path):
    stored_run(tmp_path / "a", [result(assertion())], calibration=Calibration.uniform(0.1))
    stored_run(tmp_path / "b", [result(assertion("fail"))], day=1)
    assert "change of calibration" in read_history(tmp_path).failures[0].explanation


def test_the_last_runs_are_read_against_the_earlier_ones(tmp_path):
    whole = nights(tmp_path, "1PP", "1PF", "1PF", "1PF")
    part = read_history(tmp_path, last=2)
    assert (part.failures, part.runs) == (whole.failures, whole.runs[2:])
    assert [point.run for point in part.assertions[0].backends["b"]] == [0, 1]


@pytest.mark.parametrize(
    ("runs", "messages"),
    [
        ("1PF 1P", ["Failed before, and was not in the latest run."]),
        ("1PP 1P", []),
        ("1PP 1P?", ["Passed before, and now is inconclusive."]),
        ("1P? 1P?", []),
    ],
)
def test_a_verdict_that_went_missing_is_named(tmp_path, runs, messages):
    assert [change.message for change in nights(tmp_path, *runs.split()).unjudged] == messages


def test_slight_evidence_is_called_possible_chance(tmp_path):
    stored_run(tmp_path / "a", [result(assertion())])
    stored_run(tmp_path / "b", [result(assertion("fail", p_value=0.02))], day=1)
    assert "may be chance" in read_history(tmp_path).failures[0].explanation


def test_only_a_pass_counts_as_recovery(tmp_path):
    history = nights(tmp_path, "1FFF", "2P?!")
    assert [change.backend for change in history.recovered] == ["a"]
    assert {change.backend for change in history.unjudged} == {"b", "c"}


def test_an_assertion_keeps_its_series_when_its_line_moves(tmp_path):
    (series,) = nights(tmp_path, "1P", "3F").assertions
    assert series.line == 8
    assert [point.margin for point in series.backends["a"]] == pytest.approx([0.05, -0.65])


def test_unfinished_and_damaged_runs_are_named_and_left_out(tmp_path):
    nights(tmp_path, "1P", "1P", "1P")
    (tmp_path / "run-8" / "report.json").unlink()
    (tmp_path / "run-7" / "report.json").write_text("{")
    history = read_history(tmp_path)
    assert len(history.runs) == 1
    assert "run-7" in history.skipped[0]
    assert "run-8 is not finished" in history.skipped[1]


def test_the_command_prints_the_reading_and_plots_each_margin(qassay, tmp_path, open_page):
    nights(tmp_path, "1PP", "1PP", "2FF")
    status, out, _ = qassay("history", ".")
    assert status == 0
    assert "Newly failing:\n  bell.qasm:7" in out
    assert "fails on every backend: a bug" in out

    assert len(ElementTree.parse(tmp_path / "history.svg").findall(".//{*}circle")) == 6
    page = open_page(tmp_path / "history.html")
    zero = page.locator(".zero").bounding_box()["y"]
    below = [dot.bounding_box()["y"] > zero for dot in page.locator("circle").all()]
    assert below == [False, False, True] * 2
    assert page.locator(".edit").count() == 1
    assert page.inner_text("td .chip") == "bug"

    assert len(json.loads(qassay("history", ".", "--json", "--last", "2")[1])["runs"]) == 2


def test_a_folder_without_runs_is_bad_input(qassay):
    status, _, err = qassay("history", "nowhere")
    assert status == 2
    assert "No finished run is in nowhere" in err


def measured(verdict, ratio, backend="qpu", **changes):
    ratios = {"device_ratio": ratio, "device_ratio_low": ratio / 1.3}
    fields = {"device_ratio_high": ratio * 1.3, "noise": "measured", "control_shots": 8000}
    return result(assertion(verdict), backend=backend, **ratios, **fields, **changes)


@pytest.mark.parametrize(
    ("ratio", "version", "reading", "words"),
    [
        (3.0, "one", "drift", "qpu has 3.0 times its stated errors, and had 1.0"),
        (1.1, "one", "unclear", "the controls show no clear drift"),
        (1.1, "two", "bug", "Drift does not explain it"),
        (3.0, "two", "bug", "drift would look the same"),
    ],
)
def test_drift_is_read_from_the_devices_ratio(tmp_path, ratio, version, reading, words):
    stored_run(tmp_path / "a", [measured("pass", 1.0)])
    stored_run(tmp_path / "b", [measured("fail", ratio, program_id=version)], day=1)
    (failure,) = read_history(tmp_path).failures
    assert (failure.reading, words in failure.explanation) == (reading, True)


@pytest.mark.parametrize(("ratios", "drifted"), [((1, 1.2, 0.9, 1.2), 0), ((1, 1, 1.4, 1.9), 1)])
def test_a_drifting_device_is_named_while_every_program_passes(qassay, tmp_path, ratios, drifted):
    for day, ratio in enumerate(ratios):
        stored_run(tmp_path / str(day), [measured("pass", ratio)], day=day)
    assert qassay("history", ".")[1].count("qpu: It drifted to") == drifted
    points = json.loads(qassay("history", ".", "--json", "--last", 2)[1])["devices"]["qpu"]
    assert [(point["run"], point["device_ratio"]) for point in points] == [*enumerate(ratios[2:])]


@pytest.mark.parametrize("backend", ["aer", "aer:exact", "ibm:fake_fez", "braket:local"])
@pytest.mark.parametrize(("version", "reading"), [("one", "unclear"), ("two", "bug")])
def test_a_simulator_is_never_said_to_drift(tmp_path, backend, version, reading):
    stored_run(tmp_path / "a", [result(assertion(), backend=backend)])
    failed = result(assertion("fail"), backend=backend, program_id=version)
    stored_run(tmp_path / "b", [failed], day=1)
    (failure,) = read_history(tmp_path).failures
    assert failure.reading == reading
    assert not any(words in failure.explanation for words in ["drifted", "drift would"])


@pytest.mark.parametrize(("verdict", "named"), [("fail", 1), ("pass", 0)])
def test_deleting_a_failing_assertion_is_not_silent(tmp_path, verdict, named):
    kept = assertion(text="assert-sup q;")
    stored_run(tmp_path / "a", [result(assertion(verdict), kept)])
    stored_run(tmp_path / "b", [result(kept, program_id="two")], day=1)
    messages = [change.message for change in read_history(tmp_path, last=1).unjudged]
    assert sum("1 }` failed before, and has been deleted" in m for m in messages) == named


def test_a_failure_without_a_figure_is_drawn(qassay, tmp_path):
    failure = assertion("fail", kind="ent", observed=None, decided_by="simulation")
    stored_run(tmp_path / "a", [result(failure)])
    qassay("history", ".")
    (dot,) = ElementTree.parse(tmp_path / "history.svg").findall(".//{*}circle")
    assert dot.get("class") == "fail"


def edits(folder, *versions):
    """Store a run of each version, whose lines are gates, or an assertion's verdict, P or F."""
    for day, version in enumerate(versions):
        lines = version.split()
        found = [assertion(VERDICTS[v], line=n) for n, v in enumerate(lines, 1) if v in VERDICTS]
        source = "\n".join("assert" if line in VERDICTS else line for line in lines)
        stored_run(folder / str(day), [result(*found, program_id=source)], source=source, day=day)
    return read_history(folder)


@pytest.mark.parametrize("last", ["P h cx x F", "h P cx F", "h cx P x F", "h cx F P"])
def test_a_copy_of_an_assertion_does_not_take_its_passes_away(tmp_path, last):
    (failure,) = edits(tmp_path, "h cx P", "h cx P", last).failures
    assert failure.explanation.startswith("The program changed, and now fails")


def test_a_failure_does_not_recover_when_a_copy_above_it_passes(tmp_path):
    history = edits(tmp_path, "h cx F", "P h cx F")
    assert (history.recovered, history.failures[0].new) == ((), False)
    assert {s.line: len(s.backends["aer"]) for s in history.assertions} == {1: 1, 4: 2}


def test_deleting_the_first_of_two_copies_leaves_the_second_its_past(tmp_path):
    history = edits(tmp_path, "F h cx P", "h cx P")
    assert history.recovered == ()
    assert "has been deleted" in history.unjudged[0].message


def test_a_damaged_copy_of_the_program_loses_no_verdict(tmp_path):
    edits(tmp_path, "h P", "h x F")
    (tmp_path / "1/0/includes.json").write_text("{")
    assert read_history(tmp_path).failures[0].reading == "bug"


@pytest.mark.parametrize(
    ("runs", "sentence"),
    [
        ("1PP 1PP", "Every assertion in the latest run passes."),
        ("1PP 1PF", "bell.qasm:6 now fails, most likely because a device drifted."),
        ("1PP 2FF 2FF", "bell.qasm:7 still fails, most likely from a bug in the program."),
        ("1PP 1P?", "but not all could be decided."),
        ("1PP 1P!", "but not every program could be run."),
        ("1PF 1P", "passes, but one that failed before is not in it."),
    ],
)
def test_the_page_answers_in_a_sentence(qassay, tmp_path, runs, sentence):
    nights(tmp_path, *runs.split())
    qassay("history", ".")
    page = (tmp_path / "history.html").read_text()
    assert page.split('<p class="lead">')[1].split("</p>")[0].strip().endswith(sentence)


@pytest.mark.parametrize(("observed", "tinted"), [(0.99, 1), (0.9 + 1e-9, 0), (0.89, 0)])
def test_no_pass_is_drawn_in_the_red_or_on_its_edge(qassay, tmp_path, observed, tinted):
    stored_run(tmp_path / "a", [result(assertion(observed=observed))])
    stored_run(tmp_path / "b", [result(assertion("fail"))], day=1)
    qassay("history", ".")
    drawn = ElementTree.parse(tmp_path / "history.svg")
    assert len(drawn.findall(".//{*}rect[@class='wrong']")) == tinted
