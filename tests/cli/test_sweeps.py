"""Parameters and sweeps, wherever a program is loaded."""

import json
import math
from xml.etree import ElementTree

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector

import qassay as api
from qassay.language.sweeps import points_of_flags

pytest_plugins = ["pytester"]

# It holds where phi is theta.
TURN = """OPENQASM 3;
include "stdgates.inc";
input float theta;
input float[64] phi;
qubit[1] q;
ry(theta) q[0];
assert-eq q { ry(phi) q[0]; }
"""
PLAIN = "qreg q[1];\n// input float theta;\nh q;\nassert-sup q;\n"
SWEEP = "--param", "theta=0.5,3", "--param", "phi=0.5"


@pytest.fixture(autouse=True)
def _programs(tmp_path):
    (tmp_path / "turn.qasm").write_text(TURN)
    (tmp_path / "plain.qasm").write_text(PLAIN)


def seen(out):
    return [(r["program"], r["parameters"], r["verdict"]) for r in json.loads(out)["results"]]


EXPECTED = [
    ("plain.qasm", {}, "pass"),
    ("turn.qasm", {"theta": 0.5, "phi": 0.5}, "pass"),
    ("turn.qasm", {"theta": 3, "phi": 0.5}, "fail"),
]


def test_each_point_is_a_result_a_suite_and_a_series(qassay, tmp_path):
    common = "--direct", "--json", "--out", "runs/a", "--junit", "j.xml"
    status, out, _ = qassay("run", "plain.qasm", "turn.qasm", *SWEEP, *common)
    assert (status, seen(out)) == (1, EXPECTED)
    assert (
        len({suite.get("name") for suite in ElementTree.parse(tmp_path / "j.xml").getroot()}) == 3
    )
    assert len(json.loads(qassay("history", "runs", "--json")[1])["assertions"]) == 3
    (tmp_path / "turn.qasm").unlink()
    assert seen(qassay("verify", "runs/a", "--json")[1]) == EXPECTED


def test_a_sweep_is_diagnosed_at_its_first_failure(qassay):
    qassay("run", "turn.qasm", *SWEEP, "--direct", "--out", "runs/a")
    assert "ry(0.5" in qassay("diagnose", "runs/a")[1]
    assert "Nothing to repair" in qassay("diagnose", "runs/a", "--param", "theta=0.5")[1]


def test_a_sweep_is_resumed_from_its_folder(qassay):
    qassay("run", "plain.qasm", "turn.qasm", *SWEEP, "--dry-run", "--out", "r")
    assert seen(qassay("resume", "r", "--direct", "--json")[1]) == EXPECTED


def test_a_campaign_sweeps_and_the_command_line_overrides_it(qassay, tmp_path):
    text = (
        'programs = ["*.qasm"]\nbackends = ["aer"]\n[parameters]\ntheta = [0.5, 3]\nphi = "1/2"\n'
    )
    (tmp_path / "c.toml").write_text(text)
    run = "campaign", "c.toml", "--direct", "--json"
    assert seen(qassay(*run)[1]) == EXPECTED
    assert seen(qassay(*run, "--program", "plain.qasm")[1]) == EXPECTED[:1]
    assert seen(qassay(*run, "--param", "theta=0.5", "--param", "phi=0.5")[1]) == EXPECTED[:2]
    (tmp_path / "c.toml").write_text(text + "psi = 1\n")
    assert qassay(*run)[0] == 2


@pytest.mark.parametrize("command", ["prepare", "shots", "score", "suggest", "diagnose"])
def test_other_commands_take_one_point(qassay, command):
    assert qassay(command, "turn.qasm", "--param", "theta=pi/3", "--param", "phi=pi/3")[0] == 0
    status, _, err = qassay(command, "turn.qasm", *SWEEP)
    assert (status, "sweep of 2 points" in err) == (2, True)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["theta"], "NAME=VALUE"),
        (["theta="], "finite"),
        (["theta=1,,2"], "finite"),
        (["theta=1/0"], "finite"),
        (["theta=nan"], "finite"),
        (["theta=1e999"], "finite"),
        (["theta=0:1"], "FIRST:LAST:COUNT"),
        (["theta=0:1:1e12"], "up to 1,000"),
        (["theta=0:1:40", "phi=0:1:40"], "up to 1,000"),
        (["theta=1", "theta=2"], "twice"),
        (["theta=1", "phi=1", "psi=1"], "'psi' is not an input"),
        (["theta=1"], "turn.qasm:4: the input phi has no value"),
    ],
)
def test_bad_values_are_refused(qassay, flags, cause):
    given = [f"--param={flag}" for flag in flags]
    status, _, err = qassay("run", "turn.qasm", "plain.qasm", "--direct", *given)
    assert (status, cause in err) == (2, True)


def test_a_range_has_both_its_ends():
    values = [point["a"] for point in points_of_flags(["a=-pi:pi:9"])]
    assert values == pytest.approx(np.linspace(-math.pi, math.pi, 9))


def test_a_sweep_in_python_stands_for_its_worst_point(tmp_path):
    theta, circuit, state = Parameter("θ"), QuantumCircuit(1), QuantumCircuit(1)
    circuit.ry(theta, 0)
    state.ry(-theta, 0)
    api.assert_eq(circuit, state)
    found = api.verify(circuit, parameters=[{theta: 0}, {"θ": 1.5}, {theta: math.pi}], out=tmp_path)
    assert (bool(found), found.verdict, found.parameters) == (False, "fail", {"θ": 1.5})
    assert [bool(point) for point in found] == [True, False, True]
    assert len(found.results) == len(found.assertions) == 3
    assert api.verify(circuit, parameters={theta: np.array([0, math.pi])})
    assert api.diagnose(circuit, parameters={theta: 1.5}, run=tmp_path).repairs
    for bad in [], [0.1], {"phi": 1}, [{}], {theta: 1j}, {theta: []}:
        with pytest.raises(api.InputError):
            api.verify(circuit, parameters=bad)


def test_vectors_files_and_programs_take_parameters(tmp_path):
    angles, circuit = ParameterVector("a", 2), QuantumCircuit(1)
    circuit.ry(angles[0] + angles[1], 0)
    api.assert_eq(circuit, "0")
    found = api.verify(circuit, parameters=[{angles: [1, -1]}, {angles: [1, 1]}])
    assert [point.verdict for point in found.points] == ["pass", "fail"]
    program = api.load_program(tmp_path / "turn.qasm", parameters={"theta": 1, "phi": 1})
    assert api.verify(program).parameters == {"theta": 1, "phi": 1}
    assert not api.verify(program, parameters={"phi": 3})


def test_pytest_makes_each_point_a_test(pytester):
    pytester.makefile(".qasm", turn=TURN, plain=PLAIN)
    pytester.makeini("[pytest]\nqassay_params =\n  theta=9\n  phi=0.5")
    found = pytester.runpytest_inprocess("--qassay-param", "theta=0.5,3", "-p", "no:cacheprovider")
    found.assert_outcomes(passed=2, failed=1)
    assert "FAILED turn.qasm::aer[phi=0.5, theta=3]" in found.stdout.str()
