"""An option is defined once, and reaches the command line, campaigns and Python."""

import inspect
import json
import subprocess
import sys

import pytest

import qassay as api
from qassay.configs.options import RunOptions, Thresholds

BELL = "qreg q[2]; h q[0]; cx q[0], q[1]; assert-eq q {1, 0, 0, 1}"

# Runs in a process of its own, with the module's text changed as a developer would change it.
WITH_NEW_OPTIONS = """
import importlib.util, json, pathlib, sys
spec = importlib.util.find_spec("qassay.configs.options")
text = pathlib.Path(spec.origin).read_text(encoding="utf-8")
for before, field in [
    ("    p_value: ", 'slack: float | None = option(None, "judging", "new", gt=1)'),
    ("    shots: ", 'style: Literal["a", "b"] = option("a", "slicing", "new")'),
]:
    text = text.replace(before, f"    {field}\\n{before}", 1)
module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
exec(text, vars(module))

import qassay
from qassay.cli.main import main
main("run bell.qasm --direct --out flags --slack 2 --style b".split())
main("campaign one.toml --direct --out keys".split())
qassay.verify("bell.qasm", out="keywords", slack=2, style="b")
main("run bell.qasm --slack 1".split())
"""


def stored_options(root):
    return json.loads((root / "run.json").read_text())["pairs"][0]["options"]


@pytest.mark.slow
def test_a_new_field_is_a_flag_a_key_and_a_keyword(tmp_path):
    (tmp_path / "bell.qasm").write_text(BELL)
    (tmp_path / "one.toml").write_text(
        'programs = ["bell.qasm"]\nthresholds.slack = 2\n[[backends]]\nname = "aer"\nstyle = "b"'
    )
    command = [sys.executable, "-c", WITH_NEW_OPTIONS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "argument --slack: 1 is not above 1" in done.stderr
    for folder in "flags", "keys", "keywords":
        options = stored_options(tmp_path / folder)
        assert (options["thresholds"]["slack"], options["style"]) == (2, "b")


def test_verify_shows_and_takes_every_option_of_a_run(tmp_path):
    names = {*RunOptions.model_fields, *Thresholds.model_fields}
    assert names <= set(inspect.signature(api.verify).parameters)
    given = {"optimize": False, "per_shot": True, "shots": 500}
    thresholds = Thresholds(p_value=0.01, tolerance=0.3)
    program, out = api.parse_program(BELL), tmp_path / "run"
    assert api.verify(program, out=out, thresholds=thresholds, tolerance=0.2, **given)
    options = stored_options(out)
    assert given.items() <= options.items()
    assert options["thresholds"] == Thresholds(p_value=0.01, tolerance=0.2).model_dump()


@pytest.mark.parametrize(
    ("line", "function", "others"),
    [
        ("run p", api.verify, {"programs", "direct"}),
        ("score p", api.score, {"min_score", "html", "stryker"}),
        ("suggest p", api.suggest, {"output"}),
        ("diagnose p", api.diagnose, {"output", "calibration"}),
        ("prepare p", api.prepare, {"output"}),
        ("check r", api.check, {"dir", "program"}),
        ("mutate p -o o", api.mutate, {"output", "calibration"}),
        ("study p --out o", api.study, {"calibration"}),
        ("recommend", api.recommend, {"output", "calibration"}),
    ],
)
def test_each_flag_of_a_command_is_a_keyword_of_its_function(line, function, others):
    from qassay.cli.main import build_parser

    flags = set(vars(build_parser().parse_args(line.split())))
    flags -= {"execute", "outputs", "json", "junit", "sarif", "dry_run", "version"}
    assert flags - set(inspect.signature(function).parameters) == others


def test_a_wrong_keyword_is_refused():
    program = api.parse_program(BELL)
    with pytest.raises(TypeError, match="'max_cost'"):
        api.score(program, max_cost=1)
    with pytest.raises(api.InputError, match="p_value"):
        api.verify(program, p_value=2)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--shots 0", "0 is not from 1 to 10,000,000"),
        ("-p 1", "1 is not between 0 and 1"),
        ("--max-cost inf", "inf is not an amount of zero or more"),
        ("--equality none", "invalid choice"),
    ],
)
def test_a_flag_keeps_its_fields_bounds(capsys, flag, message):
    from qassay.cli.main import main

    with pytest.raises(SystemExit):
        main(["run", "bell.qasm", *flag.split()])
    assert message in capsys.readouterr().err
