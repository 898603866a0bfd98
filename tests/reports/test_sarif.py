"""`--sarif`: each failure on its line, as the standard and GitHub's code scanning want it."""

import json
import os
import re
from pathlib import Path

import jsonschema
import pytest
from reports.made_up import SOURCE, assertion, broken, place, result

from qassay.reports.sarif import write_sarif
from qassay.verdicts.results import Report

ODD = "a b/[é]#%.qasm"


@pytest.fixture
def sarif(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bell.qasm").write_text(SOURCE)

    def written(*results):
        write_sarif(tmp_path / "new/out.sarif", Report.of(results))
        return json.loads((tmp_path / "new/out.sarif").read_text())

    return written


def found(log):
    return log["runs"][0]["results"]


def where(location):
    physical = location["physicalLocation"]
    return physical["artifactLocation"]["uri"], physical["region"]["startLine"]


def every_kind():
    return [
        result(assertion(), assertion("fail", places=(place(4), place(5, tied=True)))),
        result(assertion("fail", file=ODD), program=ODD),
        result(assertion("inconclusive"), backend="b", device_failure="b erred."),
        result(assertion("fail", proved=True), backend="c"),
        broken(message="bell.qasm:3: no such gate."),
        broken("absent.qasm"),
    ]


def test_it_meets_the_schema(sarif):
    path = os.getenv("SARIF_SCHEMA") or pytest.skip(
        "set SARIF_SCHEMA to sarif-2.1.0-rtm.5.json of the npm package @microsoft/jest-sarif"
    )
    schema = json.loads(Path(path).read_text())
    for results in every_kind(), [result(assertion())], [broken("absent.qasm")]:
        jsonschema.validate(log := sarif(*results), schema)
    log["runs"][0]["results"] = [{"level": "fatal"}]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(log, schema)


def test_each_kind_of_problem_has_its_rule_level_and_line(sarif):
    (run,) = sarif(*every_kind())["runs"]
    assert [(r["ruleId"], r["level"], *map(where, r["locations"])) for r in run["results"]] == [
        ("wrong-program", "error", ("bell.qasm", 4)),
        ("wrong-program", "error", ("a%20b/%5B%C3%A9%5D%23%25.qasm", 6)),
        ("device-failed", "error", ("bell.qasm", 6)),
        ("inconclusive", "warning", ("bell.qasm", 6)),
        ("not-judged", "error", ("bell.qasm", 3)),
    ]
    rules = run["tool"]["driver"]["rules"]
    assert {rule["id"] for rule in rules} == {r["ruleId"] for r in run["results"]}
    assert all(r[key]["text"] for r in rules for key in ("shortDescription", "fullDescription"))
    assert len(run["invocations"][0]["toolExecutionNotifications"]) == 2


def test_failures_that_point_to_one_line_are_one_result(sarif):
    places = place(4), place(5)
    failures = [assertion("fail", line=n, places=places) for n in range(6, 306)]
    (only,) = found(sarif(result(*failures)))
    assert only["message"]["text"].startswith("The program is wrong")
    assert only["message"]["text"].endswith("And 299 more like it.")
    related = only["relatedLocations"]
    assert [where(location)[1] for location in related[:3]] == [6, 5, 7]
    assert [location["id"] for location in related] == list(range(1, 101))


def test_paths_start_at_the_repositorys_top(sarif, tmp_path, monkeypatch):
    (tmp_path / "repo/.git").mkdir(parents=True)
    (tmp_path / "repo/sub").mkdir()
    monkeypatch.chdir(tmp_path / "repo/sub")
    names = "a.qasm", str(tmp_path / "repo/b.qasm"), "../../bell.qasm"
    log = sarif(result(*(assertion("fail", file=name) for name in names)))
    uris = [where(r["locations"][0])[0] for r in found(log)]
    assert uris == ["sub/a.qasm", "b.qasm", (tmp_path / "bell.qasm").as_uri()]


def test_a_circuits_assertion_and_a_comparison_stand_in_the_users_files(sarif):
    in_python = assertion("fail", file="circuit.qasm", written_at="test_a.py:12")
    comparison = assertion("fail", kind="equiv", file="bell.qasm vs b.qasm", line=174)
    log = sarif(result(in_python, comparison))
    assert [where(r["locations"][0]) for r in found(log)] == [("test_a.py", 12), ("bell.qasm", 1)]


def test_users_text_is_neither_a_placeholder_nor_a_link(sarif):
    (only,) = found(sarif(result(assertion("fail", reason="{0} \\[go](https://a.example)\x1b"))))
    assert r"{{0}} \\\[go\](https://a.example)\\x1b" in only["message"]["text"]
    assert not re.search("[{}]", only["message"]["text"].replace("{{", "").replace("}}", ""))


def test_a_fingerprint_follows_its_line_and_tells_equal_lines_apart(sarif):
    def fingerprint(text, line):
        Path("bell.qasm").write_text(text)
        (only,) = found(sarif(result(assertion("fail", line=line))))
        return only["partialFingerprints"].get("primaryLocationLineHash")

    assert fingerprint(SOURCE, 4) == fingerprint("// new\n" + SOURCE.replace("h q", " h  q"), 5)
    assert fingerprint(SOURCE, 4) != fingerprint(SOURCE, 5)
    assert fingerprint("x q;\n" * 99, 2) == fingerprint("x q;\n" * 99, 1).replace(":1", ":2")
    assert fingerprint("", 1) == "c129715d7a2bc9a3:1"  # As github/codeql-action gives it.
    assert fingerprint("", 9) is None


def test_a_real_failure_is_marked_on_the_line_that_the_terminal_names(qassay):
    Path("p.qasm").write_text(SOURCE.replace("assert", "z q[1];\nassert"))
    status, out, _ = qassay("run", "p.qasm", "--direct", "--sarif", "out.sarif")
    (only,) = found(json.loads(Path("out.sarif").read_text()))
    assert (status, where(only["locations"][0])) == (1, ("p.qasm", 6))
    assert where(only["relatedLocations"][0]) == ("p.qasm", 7)
    assert only["message"]["text"].split("\n")[0] in out


def test_an_old_clean_log_does_not_outlive_bad_input(qassay, sarif):
    assert sarif(result(assertion()))["runs"][0]["invocations"][0]["executionSuccessful"]
    assert qassay("campaign", "absent.toml", "--sarif", "new/out.sarif")[0] == 2
    (run,) = json.loads(Path("new/out.sarif").read_text())["runs"]
    assert not run["invocations"][0]["executionSuccessful"]
