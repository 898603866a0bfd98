"""The page and the Stryker report of a score."""

import json
import os
import re
from pathlib import Path

import jsonschema
import pytest
from qiskit import QuantumCircuit
from reports.browser import fenced_browser

import qassay as api

SOURCE = """\
qreg q[2]; // <script>alert(1)</script> \x1b[2J [bold]
/* 😀 */ h q[0];
cx q[0], q[1];
assert-eq q { 1, 0, 0, 1 }
t q[1];
"""


@pytest.fixture
def written(qassay, tmp_path):
    (tmp_path / "p.qasm").write_text(SOURCE, encoding="utf-8")
    status, out, _ = qassay("score", "p.qasm", "--html", "p.html", "--stryker", "p.json")
    assert status == 0
    return out, tmp_path / "p.html", json.loads((tmp_path / "p.json").read_text())


def test_the_terminal_shows_the_source_as_text(written):
    assert "\\x1b[2J [bold]" in written[0]


@pytest.mark.slow
def test_the_page_opens_a_line_to_its_survivors(written):
    with fenced_browser() as browser:
        page = browser.new_page()
        page.goto(written[1].as_uri())
        assert page.locator("script").count() == 0
        assert page.locator(".line code").all_inner_texts()[1:] == SOURCE.splitlines()[1:]
        survivor = page.locator("table").get_by_text("remove t q[1]")
        assert not survivor.is_visible()
        page.locator('.line[data-line="5"]').click()
        assert survivor.is_visible()


def test_stryker_locations_cover_the_statement_as_javascript_counts(written):
    report = written[2]["files"]["p.qasm"]
    mutants = {mutant["description"]: mutant for mutant in report["mutants"]}
    assert mutants["remove h q[0]"]["location"] == {
        "start": {"line": 2, "column": 10},
        "end": {"line": 2, "column": 17},
    }
    assert (mutants["remove h q[0]"]["status"], mutants["remove h q[0]"]["killedBy"]) == (
        "Killed",
        ["1"],
    )
    assert mutants["remove t q[1]"]["status"] == "NoCoverage"
    assert len({mutant["id"] for mutant in report["mutants"]}) == len(report["mutants"])


def test_the_stryker_report_meets_its_schema(written):
    path = os.getenv("STRYKER_SCHEMA") or pytest.skip(
        "set STRYKER_SCHEMA to the JSON file of the npm package mutation-testing-report-schema"
    )
    jsonschema.validate(written[2], json.loads(Path(path).read_text()))


def test_a_mutant_in_an_include_is_placed_there_in_every_report(qassay, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/inner.inc").write_text("\n\ngate phase a {\n  t\n  a;\n}\n")
    (tmp_path / "lib/outer.inc").write_text('include "inner.inc";\ngate turn a { phase a; }\n')
    program = 'include "lib/outer.inc";\nqreg q[1];\nh q;\nassert-sup q;\nturn q;\n'
    (tmp_path / "p.qasm").write_text(program)
    _, out, _ = qassay("score", "p.qasm", "--json", "--stryker", "p.json")
    (found,) = (m for m in json.loads(out)["survivors"] if m["edit"] == "remove t q[0]")
    assert (found["file"], found["line"]) == ("lib/inner.inc", 4)
    assert found["called_from"] == ["p.qasm:5", "lib/outer.inc:2"]

    own = json.loads((tmp_path / "p.json").read_text())["files"]["lib/inner.inc"]
    (entry,) = (m for m in own["mutants"] if m["id"] == found["id"])
    assert own["source"] == (tmp_path / "lib/inner.inc").read_text()
    assert entry["location"] == {"start": {"line": 4, "column": 3}, "end": {"line": 5, "column": 5}}
    assert re.search(r"In lib/inner.inc:\n(.*\n){3} +4 +0/\d+ \|   t", qassay("score", "p.qasm")[1])


def test_a_mutant_of_a_circuit_is_placed_in_the_users_python():
    def library():
        part = QuantumCircuit(1)
        part.t(0)
        return part

    circuit = QuantumCircuit(1)
    circuit.h(0)
    api.assert_sup(circuit)
    circuit.compose(library(), inplace=True)
    score = api.score(circuit)
    (found,) = (m for m in score.survivors if m.edit == "remove t q[0]")
    assert (Path(found.file).name, found.line) == (
        Path(__file__).name,
        library.__code__.co_firstlineno + 2,
    )
    assert re.search(r" 0/\d+ \| part\.t\(0\)", str(score))
    assert re.search(r"api.assert_sup\(circuit\) +kills", str(score))
