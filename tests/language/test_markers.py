import pytest
from exact import load_with_qiskit
from qiskit import QuantumCircuit, qasm2

from qassay import InputError, assert_sup, parse_program, verify
from qassay.pipeline.create import stored_program
from qassay.runs.folder import Run

V2 = 'OPENQASM 2.0; include "qelib1.inc";\nqreg q[2];\nh q[0]; //% assert-sup q[0];\n'
V3 = 'OPENQASM 3.0; include "stdgates.inc";\nqubit[2] q;\nh q[0]; //% assert-sup q[0];\n'
BOTH = pytest.mark.parametrize("start", [V2, V3], ids=["2", "3"])

MISTYPED = [
    "///%",
    "// %",
    "//\t%",
    "//\xa0%",
    "//\u200b%",
    "//%%",
    "//\uff05",
    "//#",
    "//!",
    "//@",
]
SPELLINGS = [
    "assert-ent q;",
    "assert_sup q[0], q[1];",
    "Assert-Eq 0.9, q { 1, 0, 0, 0 }",
    "ASSERT_ENT q; // why",
    "asert-sup q[1]",
    "assert\u2013ent q;",
    "assert ent q;",
    "assertEq q {",
]


@pytest.mark.parametrize("marker", [*MISTYPED, "x q[1]; // flip //%", "/*%", "/* %", "/**%"])
@pytest.mark.parametrize("assertion", SPELLINGS)
def test_a_mistyped_marker_is_refused(marker, assertion):
    line = f"{marker} {assertion}{' */' if '/*' in marker else ''}\n"
    with pytest.raises(InputError, match=r"^program.qasm:4: "):
        parse_program(V2 + line)
    with pytest.raises(InputError, match=r"^lib.inc:2: "):
        parse_program(V3 + 'include "lib.inc";', includes={"lib.inc": "\r\n" + line})


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("// //% assert-ent q;", 4),
        ("// x q[1]; //% assert-ent q;", 4),
        ("/*\nx q[1];\n//% assert-ent q;\n*/", 6),
        ("/* x q[1]; //% assert-ent q; */", 4),
        ("/// assert-ent q;", 4),
        ("// # assert-ent q;", 4),
        ("pragma assert_ent q;", 4),
        ("//% assert-eq q {\n//   h q[0];\n//% x q[1]; }", 5),
    ],
)
def test_an_assertion_that_may_be_off_on_purpose_is_noted(text, line):
    (note,) = parse_program(V3 + text).notes()
    assert note.startswith(f"program.qasm:{line}: ")
    with pytest.raises(InputError, match=r"^program.qasm:3: .*not checked.*no assertions"):
        parse_program("qreg q[2];\n\n// //% assert-ent q;")


@pytest.mark.parametrize(
    "comment",
    [
        "// assert-ent q;",
        "//assert-eq q { 1, 0, 0, 1 }",
        "x q[1]; // assert_ent q;",
        "// // assert-ent q;",
        "/* assert-ent q; */",
        "/**\n * assert-ent q;\n */",
        "// 50% assert nothing, and 10% assertions fail",
        "// % of assertions that hold",
        "//# assert-eq tests",
        "//--- assert-eq checks phases; assert-sup does not ---",
        "// - assert-sup q;",
        "x q[1]; // write //% assert-sup q; to check it",
        "// Lines with //% hold assertions.",
        "// ASSERT: (q0,q1) {superposition}",
        "//%%%%%%%%\n//%\n//% // a remark",
    ],
)
def test_prose_and_assertions_switched_off_load_in_silence(comment):
    program = parse_program(V2 + comment)
    assert (len(program.assertions), program.notes()) == (1, ())


@BOTH
@pytest.mark.parametrize("forgotten", range(5))
def test_a_marked_assertion_needs_its_marker_on_every_line(start, forgotten):
    for lines in (
        ["assert-eq", "q {", "h q[0];", "z q[1];", "}"],
        ["assert-eq q", "{", "1, 1,", "0, 0", "}"],
        ["assert-sup", "q[0]", ",", "q[1]", ";"],
    ):
        marked = [("\t" if k == forgotten else "//% ") + line for k, line in enumerate(lines)]
        with pytest.raises(InputError, match=rf"^program.qasm:{4 + forgotten}: .*has no //%"):
            parse_program(start + "\n".join(marked))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("//% x q[1]; //% assert-sup q;", 4),
        ("rx(1\n//% + 2\n) q[1];", 5),
        ("x\n//% q[1];\n", 5),
        ("x q[1]\n//% ;\n", 5),
        ("gate g a { x a;\n//% assert-sup a; }\n", 5),
        ("bit b; if (b) x q[0];\n//% else\nx q[1];", 5),
        ("for int k in [0:1]\n//% assert-sup q;\nx q[1];", 5),
        ("//% assert-sup q; /* why\nx q[1];\n// */", 4),
        ("//% @note\nx q[1];", 4),
        ("//% assert-eq q {\n// % h q[0];\n//% z q[1]; }", 5),
        ("//% assert-eq q {\n//% h q[0];\nx q[1]; //% }", 6),
    ],
)
def test_code_that_other_tools_would_read_otherwise_is_refused(text, line):
    with pytest.raises(InputError, match=rf"^program.qasm:{line}: "):
        parse_program(V3 + text)


@BOTH
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_well_marked_program_is_the_one_that_qiskit_runs(start, end):
    text = start + (
        "gate g a { x a; //% assert-eq a { 0, 1 };\n}\n// flip\ng q[1];\n"
        "\t//%\tassert-eq q { // both\n\n// the first is even\n//%h q[0];\n//% x q[1]; }\n//% ;\n"
        "z q[0]; //% assert-sup q; //% assert-sup q[0];\n"
    )
    program = parse_program(text.replace("\n", end))
    assert (len(program.assertions), program.notes()) == (5, ())
    assert len(program.circuit.operations) == len(load_with_qiskit(text).data) == 3


def test_an_assertion_that_only_a_body_includes_is_noted():
    text = V2 + 'assert-eq q { include "lib.inc"; }'
    program = parse_program(text, includes={"lib.inc": "h q[0];\nassert-ent q;"})
    assert program.notes() == ("lib.inc:2: this assertion never runs, so it was not checked.",)


def test_an_assertion_that_qiskits_exporter_emptied_is_noted():
    circuit = QuantumCircuit(1)
    assert_sup(circuit)
    (note,) = parse_program(qasm2.dumps(circuit), require_assertions=False).notes()
    assert "lost what it asserted" in note


def test_a_stored_run_with_a_mistyped_marker_opens_with_a_note(tmp_path):
    verify(parse_program(V2), seed=1, out=tmp_path / "run")
    (pair,) = Run.open(tmp_path / "run").pairs
    pair.program_path.write_text(V2 + "///% assert-ent q;\n")
    (note,) = stored_program(pair).notes()
    assert note.startswith("program.qasm:4: write //%")
