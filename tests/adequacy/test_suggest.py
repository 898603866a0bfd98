"""`suggest`: what it writes holds, reads back, and earns the score that it claims."""

import json
import re

import numpy as np
import pytest
from adequacy.making import random_gate
from qiskit import qasm2
from running import BELL, EXAMPLES, NOISY, verdicts

from qassay import parse_program, score, suggest

HEAD = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'


def suggested(text, **options):
    return suggest(parse_program(text, require_assertions=False), **options)


@pytest.mark.parametrize("seed", range(3))
def test_a_random_program_gets_assertions_that_pass_and_kill(seed):
    random = np.random.default_rng(seed)
    text = "\n".join([f"qreg q[{2 + seed}];", *(random_gate(random, 2 + seed) for _ in range(12))])
    found = suggested(text)
    assert (found.before.score, found.after.score >= 0.99) == (0, True)
    assert set(verdicts(found.source)) == {"pass"}
    assert (
        parse_program(found.source).circuit == parse_program(text, require_assertions=False).circuit
    )
    lines = found.source.split("\n")
    assert all(lines[a.line - 1] == a.text.split("\n")[0] for a in found.assertions)


@pytest.mark.slow
def test_on_a_deep_noisy_program_it_beats_a_copy_and_lists_the_cheapest_first():
    random, options = np.random.default_rng(1), {"calibration": NOISY, "shots": 4_000}
    gates = "\n".join(random_gate(random, 3) for _ in range(110))
    found = suggested(f"qreg q[3];\n{gates}", sample=600, **options)
    copy = parse_program(f"qreg q[3];\n{gates}\nassert-eq q {{ {gates} }}")
    assert found.after.score > score(copy, sample=600, **options).score
    floors = [assertion.floor for assertion in found.assertions]
    assert 1 < len(floors) <= 3
    assert floors == sorted(floors, reverse=True)


def test_it_adds_only_what_the_survivors_need():
    text = "qreg a[2]; qreg b[1];\nh a[0];\ncx a[0], a[1];\nx b;\nassert-eq a {1, 0, 0, 1}\n"
    assert [assertion.text for assertion in suggested(text).assertions] == ["assert-eq b { 0, 1 }"]


def test_a_full_score_needs_nothing():
    text = BELL + "assert-eq q {1, 0, 0, 1}\n"
    found = suggested(text)
    assert (found.assertions, found.source, found.diff) == ((), text, "")


def test_it_asserts_before_a_measurement_and_after_its_corrections():
    found = suggested(re.sub("assert-.*\n", "", (EXAMPLES / "teleportation.qasm").read_text()))
    assert found.assertions[0].text == "assert-eq pair[1] { 1/2, i*sqrt(3)/2 }"
    assert verdicts(found.source, shots=300) == ["pass", "pass"]


@pytest.mark.parametrize(
    "text",
    [
        "qreg x[2]; qreg u[1]; rx(pi) x; ry(1) u[0]; cx u[0], x[0];",
        "gate swap a, b { cx a, b; } qreg q[3]; h q[0]; swap q[0], q[1]; swap q[1], q[2];",
        "qreg a[1]; h a; barrier a; qreg b[2]; cx a[0], b[0]; cx a[0], b[1]; // the end",
        "qubit[3] q; h q[0]; for int k in [1:2] { cx q[0], q[k]; } bit[3] c; c = measure q;",
        "qreg q[3]; h q; h q;",
    ],
)
def test_awkward_names_and_layouts_still_give_a_full_score(text):
    found = suggested(text)
    assert score(parse_program(found.source)).score == found.after.score == 1


def test_the_command_writes_a_copy_that_other_tools_can_read(qassay, tmp_path):
    (tmp_path / "p.qasm").write_text(HEAD + BELL)
    status, out, _ = qassay("suggest", "p.qasm", "--output", "new.qasm", "--comments")
    assert status == 0
    assert "Score 0.0% before, 100.0% after" in out
    assert "record what the program does now" in out
    assert qasm2.load(tmp_path / "new.qasm") == qasm2.loads(HEAD + BELL)
    assert json.loads(qassay("score", "new.qasm", "--json")[1])["score"] == 1
    assert qassay("suggest", "p.qasm", "--output", "p.qasm")[0] == 2
    assert (tmp_path / "p.qasm").read_text() == HEAD + BELL
