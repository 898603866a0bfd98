"""The examples in the manual and in the docstrings are true, and what the manual names exists."""

import contextlib
import doctest
import importlib
import inspect
import io
import json
import pkgutil
import re
import shutil
from functools import cache
from pathlib import Path

import pyarrow.parquet
import pytest
from qiskit import synthesis

import qassay
from qassay.cli.main import main
from qassay.configs.campaign import Campaign

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PACKAGE = Path(qassay.__file__).parent
WITH_EXAMPLES = [
    ".".join(["qassay", *path.relative_to(PACKAGE).with_suffix("").parts])
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_docstring_examples(name):
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert attempted
    assert not failed


def prose_of(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]+`", "", prose_of(page))
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_index_lists_each_page_once():
    listed = re.findall(r"^\| \[.*?\]\(([\w-]+\.md)\)", text_of("README.md"), re.M)
    assert sorted(listed) == sorted({page.name for page in PAGES} - {"README.md"})


def test_the_assertions_page_holds_valid_programs():
    whole, *parts, gate = blocks("assertions.md", "qasm")
    assert qassay.verify(qassay.parse_program(whole), seed=1)
    assert qassay.verify(qassay.parse_program(f"qreg q[1]; {gate} tilt(0.7) q;"), seed=1)
    for part in parts:
        assert (
            len(qassay.parse_program(f"qreg q[2]; creg c[2]; measure q -> c; {part}").assertions)
            == 2
        )


def examples_under(*heads):
    text = (ROOT / "docs/assertions.md").read_text(encoding="utf-8")
    tables = (re.search(rf"(?s)\| {head} \| Example.*?\n\n", text)[0] for head in heads)
    return [re.findall("`(.*?)`", table) for table in tables]


def test_the_mistakes_in_a_condition_are_refused_or_noted():
    refused, noted, slips = examples_under("Refused", "Doubted", "Slip")
    start = "qreg q[2]; creg c[2];\n"
    assert refused
    assert noted
    for line in refused:
        with pytest.raises(qassay.InputError, match=r"^program.qasm:2: "):
            qassay.parse_program(start + line)
    for line in [*noted, *(f"{slip} assert q == 0;" for slip in slips if slip != "if")]:
        assert qassay.parse_program(start + line).notes()[0].startswith("program.qasm:2: ")


def test_the_mistakes_with_the_marker_are_refused_or_noted():
    refused, noted = examples_under("Mistake", "Noted")
    start = "qreg q[1]; h q; assert-sup q;\n"
    assert (len(refused), len(noted)) == (7, 4)
    for line in refused:
        with pytest.raises(qassay.InputError, match=r"^program.qasm:2: "):
            qassay.parse_program(start + line)
    for line in noted:
        assert "not checked" in qassay.parse_program(start + line).notes()[0]


@pytest.mark.parametrize(
    "page", ["python.md", "pytest.md", "failures.md", "slices.md", "mutation.md"]
)
def test_the_pages_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    names = {}
    for block in blocks(page, "python"):
        exec(block, names)
    assert names


# Prefect's events and labels, and the flags and names of other tools.
NOT_PYTHON = re.compile(r"qassay\.(verification|program|backend|campaign)\b")
FOREIGN_FLAGS = {"--pool", "--type"}
FOREIGN_NAMES = {"add_input", "depolarizing_error", "synth_qft_full", "test_q0", "to_gate"}


def text_of(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text))


@cache
def help_of(*command):
    with contextlib.redirect_stdout(io.StringIO()) as shown, pytest.raises(SystemExit) as stop:
        main([*command, "--help"])
    assert stop.value.code == 0
    return shown.getvalue()


def commands():
    return re.findall(r"^    (\w+)", help_of(), re.M)


def code_in(*folders):
    files = (file for folder in folders for file in (ROOT / folder).rglob("*.py"))
    return "\n".join(f"{file.stem} {file.read_text(encoding='utf-8')}" for file in files)


def names_in_tables(page, head):
    """Return, for each table with this head, the names in its first column."""
    tables = re.findall(rf"(?s)\n\| {head} \|.*?\n\n", text_of(page))
    columns = (" ".join(re.findall(r"^\|(.*?)\|", table, re.M)) for table in tables)
    return [set(re.findall(r"`\[*(\w+)\]*`", column)) for column in columns]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_imports_and_dotted_names_exist(page):
    text = text_of(page)
    for statement in re.findall(r"^ *(from qassay\S* import .*)", text, re.M):
        exec(statement, {})
    for name in re.findall(r"(?<![\w./-])qassay(?:\.\w+)+", text):
        assert NOT_PYTHON.match(name) or pkgutil.resolve_name(name) is not None


def test_the_public_names_are_documented_with_their_arguments():
    manual = "\n".join(map(text_of, PAGES))
    for name in qassay.__all__:
        if inspect.isfunction(function := getattr(qassay, name)):
            assert re.search(rf"\b{name}\(", manual), name
            for shown in re.findall(rf"^\| [^|]*?`{name}\((.*?)\)`", manual, re.M):
                arguments = re.findall(r"(?:^|, )(\w+)", shown)
                assert set(arguments) <= inspect.signature(function).parameters.keys(), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_flags_exist(page):
    text = text_of(page).replace("\\\n", " ")
    known = flags_in(help_of() + " ".join(map(help_of, commands())))
    known |= flags_in(code_in("benchmarks") + (PACKAGE / "pytest_plugin.py").read_text("utf-8"))
    assert flags_in(text) - known - FOREIGN_FLAGS == set()
    for command, rest in re.findall(rf"\bqassay ({'|'.join(commands())})\b([^`\n#|&]*)", text):
        assert flags_in(rest) - flags_in(help_of(command)) == set(), command


def test_every_field_and_keyword_is_a_word_of_the_source():
    words = set(re.findall(r"\w+", code_in("src", "flows", "tasks", "providers", "configs")))
    words |= {file.stem for file in (ROOT / "benchmarks").glob("*.py")} | FOREIGN_NAMES
    words |= set(dir(synthesis))
    for page in PAGES:
        shown = re.findall(r"`((?!fake_)[a-z][a-z0-9]*(?:_[a-z0-9]+)+)`", text_of(page))
        assert set(shown) - words == set(), page.name


def test_the_report_has_the_fields_that_are_shown(capsys, tmp_path):
    program = str(ROOT / "examples/bell.qasm")
    main(["run", program, "--direct", "--json", "--seed", "1", "--out", str(tmp_path / "run")])
    report = json.loads(capsys.readouterr().out)
    (result,) = report["results"]
    of_result, of_assertion = names_in_tables("reports.md", "Field")
    assert of_result - result.keys() == set()
    assert of_assertion - result["assertions"][0].keys() == set()
    (example,) = blocks("reports.md", "json")
    assert json.loads(example).keys() <= report.keys()


@pytest.mark.slow
def test_a_study_has_the_columns_that_are_shown(tmp_path):
    qassay.study(ROOT / "examples/bell.qasm", out=tmp_path, operators=["Remove"], report=False)
    (shown,) = names_in_tables("mutation.md", "Column")
    assert shown - {*pyarrow.parquet.read_schema(tmp_path / "mutants.parquet").names} == set()


@pytest.mark.parametrize(
    ("page", "model"), [("calibration.md", qassay.Calibration), ("campaigns.md", Campaign)]
)
def test_the_files_take_the_keys_that_are_shown(page, model):
    schema = model.model_json_schema()
    keys = {key for table in (schema, *schema["$defs"].values()) for key in table["properties"]}
    shown = set().union(*names_in_tables(page, "Key"))
    assert shown
    assert shown - keys == set()
