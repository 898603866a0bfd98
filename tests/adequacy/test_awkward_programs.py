"""Programs whose text is not the plain kind: includes, shadowed names, physical qubits."""

import json
from pathlib import Path

import pytest
from qiskit import qasm3

from qassay import InputError, diagnose, parse_program, score, suggest, verify

V3 = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'
INCLUDES = {"regs.inc": "qreg z[2];", "top.inc": 'include "regs.inc"; h z[0]; cx z[0], z[1];'}


def test_an_edit_between_two_assertions_ends_their_implication():
    text = "qreg q[2];\nh q[0];\nassert-eq q[0] {1, 1}\nx q[1];\nassert-sup q[0];"
    assert {survivor.reason for survivor in score(parse_program(text)).survivors} == {"unobserved"}


@pytest.mark.parametrize(
    "text",
    [
        "qreg q[1]; ry(0.05) q; assert-sup q;",
        "qreg q[2]; creg c[1]; h q[0]; cx q[0], q[1]; measure q[0] -> c[0]; assert-ent q;",
    ],
)
def test_an_assertion_that_cannot_be_scored_is_not_called_false(text):
    with pytest.raises(InputError, match="cannot be scored"):
        score(parse_program(text))
    assert diagnose(parse_program(text)).notes


@pytest.mark.parametrize(
    "text",
    [
        'qreg a[1];\nh a[0];\ninclude "regs.inc";\ncx a[0], z[1];\ncx a[0], z[0];',
        'OPENQASM 2.0;\ninclude "top.inc";\n',
        V3 + "qubit[3] u;\nU(0.3, 0.2, 0.1) u[0];\ncx u[0], u[1];\ncx u[1], u[2];",
        "gate cx t, c { CX c, t; }\nqreg q[3];\nU(1, 0, 0) q[0];\ncx q[1], q[0];\ncx q[2], q[1];",
    ],
    ids=range(4),
)
def test_suggestions_fit_the_programs_own_names(text):
    found = suggest(parse_program(text, includes=INCLUDES, require_assertions=False))
    assert found.after.score > 0
    assert verify(parse_program(found.source, includes=INCLUDES), seed=1)


@pytest.mark.parametrize(
    "text",
    [
        "h $0;\ncx $0, $1;\nid $2;\n//% assert-eq $0, $2, $1 {1, 0, 0, 0, 0, 0, 0, 1}",
        "qubit q;\n//% assert-eq q { cos(0.3), exp(0.7i)*sin(0.3) }",
        "qubit[2] q;\nry(1) q;\n//% assert-eq q { ry(0.5) q; }",
    ],
    ids=range(3),
)
def test_a_repair_is_openqasm_3_for_other_tools_too(text):
    repaired = diagnose(parse_program(V3 + text)).repairs[0].source
    assert qasm3.loads(repaired).size()
    assert verify(parse_program(repaired), seed=1)


def test_a_search_that_left_angles_out_is_not_complete():
    found = diagnose(parse_program("qreg q[2]; ry(0.3) q; assert-eq q { ry(0.8) q; }"))
    assert (found.outcome, found.complete) == ("no single edit", False)


@pytest.mark.parametrize("output", ["regs.inc", "device.json", "."])
def test_no_output_replaces_an_input(qassay, output):
    rates = dict.fromkeys(["error_rate_1q", "error_rate_2q", "error_rate_measurement"], 0)
    files = {**INCLUDES, "p.qasm": 'include "top.inc";\n', "device.json": json.dumps(rates)}
    for name, text in files.items():
        Path(name).write_text(text)
    for command, flag in (("suggest", "-o"), ("score", "--html")):
        assert qassay(command, "p.qasm", "--calibration", "device.json", flag, output)[0] == 2
    assert {path.name: path.read_text() for path in Path().iterdir()} == files
