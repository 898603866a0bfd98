"""Whether the program is right and how the device did, kept apart in every form of report."""

import json
import math
import re
from xml.etree import ElementTree

import pytest
from reports.made_up import SOURCE, assertion, place, result
from running import NOISY

import qassay as library
from qassay.providers import registry
from qassay.reports import markdown
from qassay.reports.answers import brief, facts, occasions
from qassay.reports.plots import gauge_of
from qassay.verdicts.results import Report

BUGGY = SOURCE.replace("cx q[0], q[1];", "cx q[0], q[1];\nz q[1];")
ON_A_WORSE_DEVICE = "--backend", "sim:worse", "--calibration", "c.json", "--seed", 1, "--direct"


@pytest.fixture(autouse=True)
def programs(monkeypatch, tmp_path):
    monkeypatch.setitem(registry._BUILT_IN, "sim", "devices:Simulated")
    (tmp_path / "c.json").write_text(NOISY.model_dump_json())
    (tmp_path / "right.qasm").write_text(SOURCE)
    (tmp_path / "wrong.qasm").write_text(BUGGY)


def test_the_terminal_gives_the_fidelity_and_the_ratio_that_are_stored(qassay, tmp_path):
    status, out, _ = qassay("run", "wrong.qasm", *ON_A_WORSE_DEVICE, "--out", "r")
    (stored,) = json.loads((tmp_path / "r/report.json").read_text())["results"]
    assert status == 1
    assert float(re.search(r"Fidelity without the noise: ([\d.]+)%", out)[1]) < 5
    assert "Suspect qubits: q[0]" in out
    assert f"Device: {stored['device_ratio']:.1f} times the errors" in out
    assert "DEVICE" not in out


def test_a_device_over_its_limit_is_blamed_and_the_program_is_not(qassay, tmp_path):
    limit = "--max-device-ratio", 1.2, "--junit", "j.xml"
    status, out, _ = qassay("run", "right.qasm", *ON_A_WORSE_DEVICE, *limit)
    assert status == 1
    assert "PASS  right.qasm:6" in out
    assert "DEVICE  sim:worse erred" in out
    assert out.endswith("FAIL  1 passed, 0 failed, device sim:worse over its limit\n")
    suites = ElementTree.parse(tmp_path / "j.xml").getroot()
    failures = {suite.get("name"): suite.get("failures") for suite in suites}
    assert failures == {"right.qasm on sim:worse": "0", "device sim:worse": "1"}
    assert float(suites.find(".//property[@name='device_ratio']").get("value")) > 1.2
    assert "right.qasm:6: Fidelity without the noise" in suites.findtext(".//system-out")


def test_a_campaigns_matrix_marks_the_device(qassay, tmp_path):
    backend = '[[backends]]\nname = "sim:worse"\ncalibration = "c.json"'
    top = 'programs = ["right.qasm"]\nseed = 1\nmax_device_ratio = 1.2'
    (tmp_path / "n.toml").write_text(f"{top}\n{backend}")
    status, out, _ = qassay("campaign", "n.toml", "--direct")
    assert status == 1
    assert "✓ pass ▲ device" in out
    assert "1 pass, device sim:worse over its limit" in out


def test_python_and_pytest_name_the_device(qassay_verify):
    options = {"backend": "sim:worse", "calibration": NOISY, "seed": 1, "max_device_ratio": 1.2}
    found = library.verify(library.parse_program(SOURCE), **options)
    assert (bool(found), found.verdict, found.device_ratio > 1.2) == (False, "pass", True)
    assert found.device_failure in repr(found)
    assert found.device_failure in found._repr_html_()
    with pytest.raises(pytest.fail.Exception, match=r"^device: (?s:.*)sim:worse erred"):
        qassay_verify(library.parse_program(SOURCE), **options)


@pytest.mark.slow
def test_a_dry_run_gives_the_first_round_the_expected_cost_and_the_greatest(qassay):
    command = "run", "right.qasm", *ON_A_WORSE_DEVICE, "--backend", "sim:worse:paid", "--dry-run"
    total = qassay(*command)[1].splitlines()[-1]
    stated = json.loads(qassay(*command, "--json")[1])
    costs = [stated[name]["usd"] for name in ("cost", "expected_cost", "greatest_cost")]
    said = [float(number) for number in re.findall(r"([\d.]+) USD", total)]
    assert said == pytest.approx(costs, abs=0.006)


def test_each_call_and_turn_of_a_line_is_told_apart():
    calls = [(), (9,), (9,), (12, 3)]
    assert occasions(result(*(assertion(calls=lines) for lines in calls))) == [
        "",
        "called on line 9, turn 1 of 2",
        "called on line 9, turn 2 of 2",
        "called on line 3, called on line 12",
    ]


@pytest.mark.parametrize("item", ["h q[10]; ", "0.125, ", "x"])
def test_a_wide_body_is_cut_to_its_width(item):
    for width in range(20, 80):
        shown = brief(f"assert-eq q {{ {item * 200}}}", width)
        assert (len(shown) <= width, shown[:13], shown[-3:]) == (True, "assert-eq q {", "… }")


def test_markdown_names_every_failing_line_and_quotes_each_ones_suspects():
    first = assertion("fail", places=(place(1, code="h q; // ```"),), likeliest_repair="Remove it.")
    places = place(1, file="lib.inc", code="gate g a {}"), place(2, code="x q;")
    text = markdown.verdicts(Report.of([result(first, assertion("fail", line=9, places=places))]))
    table, one, two = re.split(r"\*\*✗&nbsp;fail\*\* at ", text)
    assert "| bell.qasm | aer | 6, 9 |" in table
    assert re.search(r"````\n.*\n  1. bell.qasm:1 \| h q; // ```\n.*\n.*Remove it.\n````", one)
    assert re.findall(r"\d \| (.*)", two) == ["gate g a {}", "x q;"]


@pytest.mark.parametrize(
    ("claim", "value", "bound"),
    [
        ("assert-prob (q == 0) >= 0.9;", math.cos(0.5) ** 2, "at least 0.9"),
        ("assert-expect 20*Z(q[0]) - 300 == -290 +- 3;", 20 * math.cos(1) - 300, "-293 to -287"),
        ("assert-expect X(q[0]) <= 0.5;", math.sin(1), "at most 0.5"),
        ("assert q == 0;", math.cos(0.5) ** 2, None),
    ],
)
@pytest.mark.parametrize("backend", ["aer", "aer:exact"])
def test_a_value_is_drawn_on_its_side_of_the_bound(claim, value, bound, backend):
    program = library.parse_program(f"qreg q[1]; ry(1) q[0]; {claim}")
    (found,) = library.verify(program, backend=backend, seed=1).assertions
    name = "Value" if "expect" in claim else "Probability"
    said, gauge = facts(found), gauge_of(found)
    assert float(said[f"{name} without the noise"].split()[0]) == pytest.approx(value, rel=0.05)
    assert bound is None or said["Bound"] == bound
    assert (gauge.correct[0] <= gauge.observed <= gauge.correct[1]) == (found.verdict == "pass")
    (_, first), _, (_, last) = gauge.ticks
    drawn = float(first) + gauge.observed * (float(last) - float(first))
    assert drawn == pytest.approx(found.value)


def test_a_contract_gives_its_counterexample_and_its_inputs_in_every_form(qassay, tmp_path):
    lines = ["qreg a[2]; qreg b[2]; forall a, b; cx a[0], b[0];", "assert b == (old(a) ^ old(b));"]
    (tmp_path / "p.qasm").write_text("\n".join([*lines, "assert a == old(a);"]))
    qassay("run", "p.qasm", "--backend", "aer:exact", "--direct", "--out", "r", "--junit", "j.xml")
    qassay("history", "r")
    for name in "r/report.html", "r/history.html", "j.xml":
        text = (tmp_path / name).read_text()
        assert "Counterexample: a = 2, b = 0" in text
        assert "Inputs tried: 16 of 16" in text
    wrong, right = json.loads(qassay("history", "r", "--json")[1])["assertions"]
    assert wrong["backends"]["aer:exact"][0]["counterexample"] == {"a": 2, "b": 0}
    assert right["backends"]["aer:exact"][0]["inputs_tried"] == 16
