"""No command writes over a file that qassay did not write, or leaves an old result as new."""

import argparse
import json
import os
import shutil
from pathlib import Path

import pytest
from running import BELL, NOISY

import qassay as api
from qassay.cli.main import build_parser

SAMPLES = Path(__file__).parents[1] / "samples"
PROGRAM = BELL + "assert-eq q {1, 0, 0, 1}\n"
CHECK = "check old/bell/aer/results/slice_1.json -d old/bell/aer/slices --calibration device.json"

FILE_OPTIONS = [
    "run p.qasm --direct --junit",
    "resume old --direct --junit",
    "verify old --junit",
    "campaign c.toml --direct --junit",
    f"{CHECK} --junit",
    "equiv bare.qasm bare.qasm --direct --junit",
    "calibration aer --output",
    "score p.qasm --html",
    "score p.qasm --stryker",
    "suggest bare.qasm --output",
    "diagnose bug.qasm --output",
]
FILE_OPTIONS += [line.replace("--junit", "--sarif") for line in FILE_OPTIONS if "--junit" in line]
RUN_FILES = ["report.html", "report.json", "campaign.json", "run.json", ".lock"]
FOLDER_OPTIONS = {
    "run p.qasm --direct --out": RUN_FILES,
    "campaign c.toml --direct --out": RUN_FILES,
    "equiv bare.qasm bare.qasm --direct --out": RUN_FILES,
    "bisect bug.qasm --reference bare.qasm --direct --out": ["bisection.json"],
    "serve c.toml --port 0 --work-pool= --out": [".lock"],
    "history . --out": ["history.html", "history.svg"],
    "prepare p.qasm --output": ["slice_1.qasm", "slice_7.qasm"],
    "mutate p.qasm --output": ["index.json", "p"],
    "recommend --circuit p.qasm --output": ["index.json", "p"],
    "study p.qasm --direct --out": ["study.json", "report.html", "report.json", "rates.parquet"],
}
READ_ONLY = {"--program", "--calibration", "--dir", "--run", "--study", "--circuit", "--reference"}


@pytest.fixture(autouse=True)
def project(qassay, monkeypatch):
    files = {
        "p.qasm": 'include "empty";\n' + PROGRAM,
        "empty": "",
        "bare.qasm": BELL,
        "bug.qasm": PROGRAM.replace("cx q[0], q[1]", "cx q[1], q[0]"),
        "other.qasm": BELL + "assert-sup q;\n",
        "device.json": NOISY.model_dump_json(indent=2),
        "c.toml": 'programs = ["p.qasm"]\nbackends = ["aer"]\n',
        "junit.xml": '<?xml version="1.0"?>\n<testsuites name="pytest" tests="1"/>',
        "page.html": "<!doctype html><title>qassay results</title>",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    shutil.copytree(SAMPLES / "run_1", "old")
    # A `serve` that is not refused would never return.
    monkeypatch.setattr("qassay.cli.commands.serve.execute", lambda args: 0)


def everything():
    return {
        path: (path.is_symlink(), path.is_file() and path.read_bytes())
        for path in Path().rglob("*")
    }


@pytest.fixture
def refused(qassay):
    def call(line, name):
        before = everything()
        status, out, err = qassay(*line.split())
        assert (status, out) == (2, ""), line
        assert name in err
        assert everything() == before

    return call


def test_every_option_that_names_a_path_is_covered_here():
    covered = {(line.split()[0], line.split()[-1]) for line in [*FILE_OPTIONS, *FOLDER_OPTIONS]}
    (commands,) = (a for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction))
    found = {
        (name, next(flag for flag in action.option_strings if flag.startswith("--")))
        for name, parser in commands.choices.items()
        for action in parser._actions
        if action.option_strings and (action.type is Path or action.metavar in ("FILE", "DIR"))
    }
    assert {(name, flag) for name, flag in found if flag not in READ_ONLY} == covered


@pytest.mark.parametrize("option", [*FILE_OPTIONS, *FOLDER_OPTIONS])
def test_no_output_option_replaces_a_users_file(refused, option):
    Path("soft").symlink_to("p.qasm")
    Path("hard").hardlink_to("p.qasm")
    Path("loop").symlink_to("loop")
    theirs = ["p.qasm", "other.qasm", "c.toml", "device.json", "junit.xml", "page.html"]
    for name in [*theirs, "soft", "hard", "loop", "old/run.json", "p.qasm/x", f"new/{'x' * 300}"]:
        refused(f"{option} {name}", name)
    if option in FILE_OPTIONS:
        refused(f"{option} old", "old")
    for number, name in enumerate(FOLDER_OPTIONS.get(option, ())):
        Path(f"out{number}").mkdir()
        Path(f"out{number}", name).write_text('{"mine": 1}' if "json" in name else BELL)
        refused(f"{option} out{number}", name)


@pytest.mark.parametrize("option", FILE_OPTIONS)
def test_an_empty_file_and_then_qassays_own_are_replaced(qassay, option):
    Path("made").touch()
    for _ in range(2):
        assert qassay(*option.split(), "made")[0] == 0
        assert Path("made").stat().st_size


@pytest.mark.parametrize(
    "line",
    [
        "campaign c.toml --direct --out made --junit made/junit.xml",
        "run p.qasm --dry-run --out made",
        "prepare p.qasm -o made",
        "study p.qasm --direct --sample 3 --out made",
        "history . --out made",
    ],
)
def test_qassays_own_folder_is_written_again(qassay, line):
    assert [qassay(*line.split())[0] for _ in range(2)] == [0, 0]


def test_a_stored_study_is_written_again(qassay):
    shutil.copytree(SAMPLES / "study_1", "made")
    assert qassay("study", "p.qasm", "--direct", "--sample", 3, "--out", "made")[0] == 0


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("run --direct --junit bug.qasm p.qasm", "bug.qasm"),
        ("run --dry-run --junit bug.qasm p.qasm", "bug.qasm"),
        ("run p.qasm --direct --junit empty", "empty"),
        ("run p.qasm --direct --junit new --sarif new", "new"),
        ("campaign c.toml --direct --junit empty", "empty"),
        ("campaign c.toml --direct --junit c.spending.json", "c.spending.json"),
        ("run p.qasm --direct --out new --junit new", "new"),
        ("run p.qasm --direct --out new/run --junit new", "new"),
        ("run p.qasm --direct --out new --junit new/report.json", "report.json"),
        ("score p.qasm --html new --stryker old/../new", "new"),
        ("verify old --junit old/campaign.json", "campaign.json"),
        ("resume old --direct --junit old/bell/aer/results/slice_2.json", "slice_2.json"),
        ("suggest bare.qasm -o empty/x", "empty"),
    ],
)
def test_outputs_clash_with_no_input_and_no_other_output(refused, line, name):
    refused(line, name)


def test_a_refusal_keeps_the_earlier_results_too(qassay, refused):
    assert qassay("score", "p.qasm", "--html", "score.html")[0] == 0
    refused("score p.qasm --html score.html --stryker c.toml", "c.toml")
    Path("old/report.html").write_text("mine")
    refused("resume old --direct --junit new.xml", "report.html")


def test_a_users_study_json_does_not_make_a_run_a_study(qassay):
    Path("old/study.json").write_text("{}")
    assert qassay("resume", "old", "--direct")[0] == 0
    assert Path("old/study.json").read_text() == "{}"


def test_python_does_not_replace_a_users_report():
    Path("report.html").write_text("mine")
    before = everything()
    with pytest.raises(api.InputError, match=r"report\.html"):
        api.verify("p.qasm", out=".")
    assert everything() == before


@pytest.mark.parametrize("line", ["suggest bare.qasm -o made", "diagnose bug.qasm -o made"])
def test_a_written_program_is_known_without_its_mark_until_it_is_edited(qassay, refused, line):
    assert qassay(*line.split())[0] == 0
    text = Path("made").read_text()
    Path("made").write_text(text + "// mine\n")
    refused(line, "made")
    Path("made").unlink()
    Path("made").write_text(text)
    assert qassay(*line.split())[0] == 0
    refused(f"{line.split()[0]} made -o made", "made")


@pytest.mark.parametrize(
    ("line", "spoilt", "written"),
    [
        ("score p.qasm --html a --stryker b", "score bug.qasm --html a --stryker b", "a b"),
        ("score p.qasm --html a", "score absent.qasm --html a", "a"),
        ("calibration aer -o a", "calibration nobody -o a", "a"),
        ("history . --out a", "history absent --out a", "a/history.html a/history.svg"),
        ("suggest bare.qasm -o a", "suggest bug.qasm -o a", "a"),
        ("diagnose bug.qasm -o a", "diagnose absent.qasm -o a", "a"),
    ],
)
def test_a_failure_leaves_no_earlier_result(qassay, line, spoilt, written):
    assert qassay(*line.split())[0] == 0
    if "-o a" in line and "qasm" in line and not getattr(os, "listxattr", lambda _: [])("a"):
        pytest.skip("this file system cannot mark a program")
    assert all(map(os.path.exists, written.split()))
    assert qassay(*spoilt.split())[0] != 0
    assert not any(map(os.path.exists, written.split()))


def test_a_study_that_breaks_leaves_no_earlier_report(qassay, monkeypatch):
    line = "study", "p.qasm", "--direct", "--out", "made", "--sample"
    assert qassay(*line, 3)[0] == 0
    monkeypatch.setattr("qassay.mutation.study.stages.judge_shard", None)
    assert qassay(*line, 4)[0] == 4
    assert not [*Path("made").glob("report.*"), *Path("made").glob("*.parquet")]


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="no /dev/fd")
def test_a_pipe_gets_one_report(qassay):
    source, sink = os.pipe()
    status = qassay("verify", "old", "--junit", f"/dev/fd/{sink}")[0]
    os.close(sink)
    with os.fdopen(source) as pipe:
        assert (status, pipe.read().count("<testsuites")) == (0, 1)


def test_a_link_to_qassays_own_file_is_written_through(qassay):
    Path("latest.json").symlink_to("kept.json")
    for _ in range(2):
        assert qassay("calibration", "aer", "-o", "latest.json")[0] == 0
    assert Path("latest.json").is_symlink()
    assert json.loads(Path("kept.json").read_text())["error_rate_2q"] == 0
