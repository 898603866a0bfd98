"""The pages on running and on continuous integration are complete, and their examples run."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml
from running import EXAMPLES

from qassay.configs.campaign import Backend, Campaign
from qassay.verdicts.results import AssertionResult, QubitResult, Result

pytest_plugins = ["pytester"]


def page(name):
    return (EXAMPLES.parent / "docs" / name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page(name), re.M | re.S)


def commands(name, start):
    lines = "".join(blocks(name, "sh")).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith(start)]


def copy_circuits():
    Path("circuits").mkdir()
    shutil.copy(EXAMPLES / "bell.qasm", "circuits")


def test_every_flag_field_and_key_is_described(qassay):
    text = page("running.md")
    flags = set(re.findall(r"--[a-z-]+", qassay("run", "--help")[1].split("\n\n")[0]))
    assert "--reuse" in flags
    assert [flag for flag in flags if f"`{flag}" not in text] == []
    fields = Result.model_fields | AssertionResult.model_fields | QubitResult.model_fields
    stored = [name for name, field in fields.items() if not field.exclude]
    assert [name for name in stored if f"`{name}`" not in page("reports.md")] == []
    keys = (Campaign.model_fields | Backend.model_fields).keys() - {"format"}
    assert [k for k in keys if not re.search(rf"`\[*{k}\]*`", page("campaigns.md"))] == []


def test_the_sweeps_run_and_are_reused(qassay):
    Path("turn.qasm").write_text(blocks("running.md", "qasm")[0])
    runs = [qassay(*words, "--json") for words in commands("running.md", "qassay run turn")]
    assert [status for status, *_ in runs] == [0] * 5
    results = [json.loads(out)["results"] for _, out, _ in runs]
    assert list(map(len, results)) == [1, 3, 9, 2, 3]
    assert [result["reused_slices"] for result in results[-1]] == [1, 1, 0]


def test_the_swept_campaign_has_every_point(qassay):
    Path("circuits").mkdir()
    program = blocks("running.md", "qasm")[0].replace("qubit q;", "input int layers;\nqubit q;")
    Path("circuits/turn.qasm").write_text(program)
    Path("c.toml").write_text(blocks("campaigns.md", "toml")[1])
    status, out, _ = qassay("campaign", "c.toml", "--backend", "aer", "--direct", "--json")
    assert (status, len(json.loads(out)["results"])) == (0, 10)


def test_a_commit_is_checked(pytester, qassay):
    copy_circuits()
    (words,) = commands("ci.md", "qassay run")
    first, second = qassay(*words), qassay(*words)
    assert [(status, "Reused" in out) for status, out, _ in (first, second)] == [(0, 0), (0, 1)]
    (words,) = commands("ci.md", "pytest")
    pytester.runpytest_inprocess(*words).assert_outcomes(passed=1)


def test_the_workflows_run_the_pages_own_commands():
    jobs = [
        job for text in blocks("ci.md", "yaml") for job in yaml.safe_load(text)["jobs"].values()
    ]
    steps = [step.get("run", "").split() for job in jobs for step in job["steps"]]
    assert [words[1:] for words in steps if words[:1] == ["qassay"]] == commands("ci.md", "qassay")


@pytest.mark.slow
def test_a_night_is_run_on_a_device(qassay, ibm):
    copy_circuits()
    (text,) = blocks("ci.md", "toml")
    Path("nightly.toml").write_text(text.replace("ibm:ibm_kingston", ibm.backend))
    assert [qassay(*words)[0] for words in commands("ci.md", "qassay")[1:]] == [0, 0]
    assert ibm.jobs
    assert Path("nightly.spending.json").exists()
    assert Path("nightly-runs/history.html").exists()
