"""Conditions and observables in files, slices, Python and pytest."""

import json
import math
import re
from pathlib import Path

import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import Parameter
from qiskit.quantum_info import Pauli, SparsePauliOp
from qiskit_aer import AerSimulator
from running import BELL, EXAMPLES, run_on_aer, verdicts

import qassay as api
from qassay import InputError

STORED = "qreg q[2]; creg c[2]; h q[0]; cx q[0], q[1];"


def slices(text, **options):
    return api.prepare(api.parse_program(text), **options)


def counts_of(found):
    counts = AerSimulator().run(found.to_qiskit(), shots=4_000, seed_simulator=1).result()
    return {"counts": counts.get_counts(), "bit_order": "qiskit"}


@pytest.mark.parametrize("optimize", [True, False])
def test_a_stored_bit_is_read_as_it_is_at_the_assertion(optimize):
    text = """qreg q[2]; creg c[1]; x q[0]; measure q[0] -> c[0]; assert c == 1;
    x q[0]; assert c == 1 && q[0] == 0; measure q[1] -> c[0]; assert c == 0; assert c == 1;
    h q[0]; if(c==1) measure q[0] -> c[0]; assert c == 0; assert-eq q[0] {1, 1}"""
    assert verdicts(text, optimize=optimize) == ["pass"] * 3 + ["fail", "pass", "pass"]


def test_a_condition_disturbs_nothing_after_it():
    text = (
        STORED
        + """assert q[0] == q[1]; assert-prob q[0] == 0.5 +- 0.05;
    assert-expect Y(q) == -1; assert-eq q {1, 0, 0, 1} cx q[0], q[1]; h q[0]; measure q -> c;
    assert c == 0; assert-eq q {1, 0, 0, 0}"""
    )
    assert verdicts(text) == ["pass"] * 6


def test_final_measurements_serve_every_condition_on_them():
    text = (
        STORED + "measure q -> c; assert c[0] == c[1]; assert-prob (q == 3) >= 0.4; assert q == c;"
        "assert-expect Z(q) + Z(q[0])/4 >= 0.8;"
    )
    (only,) = slices(text, mid_circuit=False)
    assert only.to_qiskit().count_ops()["measure"] == 2
    assert api.check(only, counts_of(only))


def test_a_failure_says_what_came_out_and_where_to_look():
    text = "qreg q[3]; creg c[2];\nx q[0];\nh q[2];\nmeasure q[0] -> c[1];\nmeasure q[1] -> c[0];\n"
    (found,) = run_on_aer(text + "assert c == 1;").assertions
    assert "c = 2 came out" in found.reason
    assert sorted(found.suspect_lines) == [2, 4, 5]


def test_only_a_certainty_passes_without_room():
    text = (
        BELL
        + """assert-expect -2*X(q) + 1 == -1; assert-expect Z(q[0]) == 0;
    assert-prob (q[0] == q[1]) == 1; assert-prob q[0] >= 0.5; assert-expect Y(q) == 1;"""
    )
    assert verdicts(text) == [*["pass"] * 4, "fail"]
    found = run_on_aer(text, simulation=False).assertions
    assert [a.verdict for a in found] == ["pass", *["inconclusive"] * 3, "fail"]
    assert "+-" in found[1].reason
    assert "write assert" in found[2].reason


def test_a_value_on_a_strict_bound_never_passes():
    text = f"""{BELL} assert-prob (q == 3) > 0.5; assert-prob (q == 1) > 0;
    assert-expect Z(q) < 1; assert-prob (q == 3) > 0; assert-expect Z(q[0]) < 1;"""
    assert verdicts(text, backend="aer:exact") == ["fail"] * 3 + ["pass"] * 2
    assert verdicts(text, shots=500, simulation=False) == ["inconclusive"] * 3 + ["pass"] * 2


def test_an_observables_slices_are_checked_together(qassay):
    made = api.prepare(EXAMPLES / "h2_energy.qasm", out="cut")
    for found in made:
        Path(f"{found.number}.json").write_text(json.dumps(counts_of(found)))
    Path("ideal.json").write_text(api.Calibration.uniform(0).model_dump_json())
    flags = "--dir", "cut", "--calibration", "ideal.json", "--json"
    status, out, _ = qassay("check", "1.json", *flags)
    assert status == 3
    assert "only 1 of its 2 circuits" in out
    status, out, _ = qassay("check", "1.json", "2.json", *flags)
    energy = json.loads(out)["results"][0]["assertions"][1]
    assert status == 0
    assert energy["value_low"] < -1.137 < energy["value_high"] < energy["value_low"] + 0.03
    with pytest.raises(InputError, match="twice"):
        api.check([made[0], made[0]], ["1.json", "1.json"])


@pytest.mark.parametrize(
    ("old", "new"),
    [("v0 == 3", "v1 == 3"), ("[0,1]", "[0,7]"), ('"condition":"v0 == 3",', "")],
)
def test_a_damaged_header_is_refused(tmp_path, old, new):
    (found,) = slices(STORED + "measure q -> c; assert-prob (c == 3) >= 0.3;", out=tmp_path)
    assert old in found.qasm
    found.path.write_text(found.qasm.replace(old, new))
    with pytest.raises(InputError, match=r"slice_1\.qasm:1"):
        api.check(found.path, {"counts": {"11": 9}, "bit_order": "qiskit"})


def test_a_stored_slice_is_judged_as_when_it_was_cut():
    sample = Path(__file__).parents[1] / "samples" / "claims_slice.qasm"
    counts = {"counts": {"00": 490, "11": 490, "01": 20}, "bit_order": "qiskit"}
    found = api.check(sample, counts).assertions
    assert [(a.kind, a.verdict) for a in found] == [
        ("always", "pass"),
        ("prob", "fail"),
        ("expect", "pass"),
    ]


def test_a_run_is_stored_planned_and_judged_again(qassay):
    Path("p.qasm").write_text(STORED + "measure q -> c;\nassert-prob (c == 3) == 0.5 +- 0.1;")
    status, out, _ = qassay(
        "run", "p.qasm", "--direct", "--json", "--per-shot", "--out", "r", "--seed", 1
    )
    (result,) = json.loads(out)["results"][0]["assertions"]
    assert (status, result["kind"]) == (0, "prob")
    assert json.loads(qassay("verify", "r", "--json")[1]) == json.loads(out)
    (shots,) = (path for path in Path("r").rglob("*.json") if path.read_text().startswith("[\n"))
    (cut,) = Path("r").rglob("slice_1.qasm")
    assert api.check(cut, shots).assertions[0].observed == result["observed"]
    (plan,) = json.loads(qassay("shots", "p.qasm", "--json")[1])["assertions"]
    assert min(plan["correct_passed"], plan["bug_failed"]) > 0.9


def test_claims_follow_a_circuit_through_compose():
    a, c = QuantumRegister(2, "a"), ClassicalRegister(2, "c")
    inner = QuantumCircuit(a, c)
    inner.x(0)
    api.assert_always(inner, "a == 0b01 && ~a == 2")
    api.assert_expect(inner, Pauli("IZ"), value=-1)
    api.assert_expect(inner, SparsePauliOp(["ZI", "II"], [2, 1]), qubits=[1, 0], at_most=-0.9)
    inner.measure(a, c)
    api.assert_prob(inner, "c == 1 && a[0]", at_least=0.8)
    assert "//% assert-prob (c == 1 && a[0]) >= 0.8;" in api.to_qasm(inner)
    outer = QuantumCircuit(
        QuantumRegister(1, "x"), QuantumRegister(2, "y"), ClassicalRegister(3, "m")
    )
    for circuit in (
        inner,
        outer.compose(inner, [2, 0], [2, 0]),
        outer.compose(inner, [2, 1], [0, 1]),
    ):
        assert [found.verdict for found in api.verify(circuit, seed=1).assertions] == ["pass"] * 4


def test_a_bound_may_follow_a_parameter_inside_a_gate():
    theta, part, circuit = Parameter("theta"), QuantumCircuit(1), QuantumCircuit(2)
    part.ry(theta, 0)
    api.assert_expect(part, "Z", value=theta.cos(), within=0.1)
    api.assert_prob(part, "q == 1", at_least=0.1, at_most=0.4)
    circuit.append(part.to_gate(), [1])
    found = api.verify(circuit, parameters=[{theta: 1}, {theta: 2}], seed=1).assertions
    assert [a.verdict for a in found] == ["pass", "pass", "pass", "fail"]
    assert found[2].value == pytest.approx(math.cos(2), abs=0.05)


@pytest.mark.parametrize(
    ("add", "cause"),
    [
        (lambda c: api.assert_always(c, "r == 1"), "registers: q, c"),
        (lambda c: api.assert_always(c, "q[2]"), "out of range"),
        (lambda c: api.assert_always(c, "q == 1; x q"), "expected"),
        (lambda c: api.assert_always(c, True), "string"),
        (lambda c: api.assert_prob(c, "q == 1"), "give at_least"),
        (lambda c: api.assert_prob(c, "q == 1", at_least=80), "from 0 to 1"),
        (lambda c: api.assert_prob(c, "q == 1", at_least=0.6, at_most=0.4), "no value"),
        (lambda c: api.assert_prob(c, "q == 1", at_least=math.nan), "finite"),
        (lambda c: api.assert_expect(c, "Z", value=1), "1 qubit"),
        (lambda c: api.assert_expect(c, "iZZ", value=1), "real"),
        (lambda c: api.assert_expect(c, "II", value=1), "besides its constant"),
        (lambda c: api.assert_expect(c, 5, value=1), "not a sum"),
        (lambda c: api.assert_expect(c, "ZZ", value=1, qubits=[0, 0]), "duplicate"),
    ],
)
def test_a_mistake_in_python_is_refused_at_once(add, cause):
    with pytest.raises(InputError, match=cause):
        add(QuantumCircuit(2, 2))


CLAIMS = ["assert q == 3 || !q;", "assert-prob (q == 3) >= 0.3;", "assert-expect 0.5*X(q) >= 0.2;"]


@pytest.mark.parametrize("claim", CLAIMS)
def test_a_slip_with_the_marker_is_refused_or_noted(claim):
    start = BELL + "assert-sup q;\n"
    for slip in "// % {}", "///% {}", "//# {}", "x q; // flip //% {}":
        with pytest.raises(InputError, match=":5: "):
            api.parse_program(start + slip.format(claim))
    for misspelt in claim.capitalize(), claim.replace("assert", "asert"):
        with pytest.raises(InputError, match=":5: "):
            api.parse_program(f"{start}//% {misspelt}")
    for hidden in "// //% {}", "/* x q; //% {} */", "/// {}":
        assert "not checked" in api.parse_program(start + hidden.format(claim)).notes()[0]
    for prose in "// {}", "// We assert that q == 3 is common, as 50% assert it.":
        assert not api.parse_program(start + prose.format(claim)).notes()


def test_history_and_reports_show_a_value_that_left_its_bound(qassay):
    source = (EXAMPLES / "h2_energy.qasm").read_text()
    Path("c.toml").write_text(
        'programs = ["p.qasm"]\nruns = "runs"\nseed = 1\n[[backends]]\nname = "aer"'
    )
    for status, angle in enumerate(["-0.2235", "0.2235"]):
        Path("p.qasm").write_text(source.replace("-0.2235", angle))
        assert qassay("campaign", "c.toml", "--direct")[0] == status
    told = qassay("history", "runs")[1]
    assert "Newly failing:\n  p.qasm:13  assert-expect" in told
    low, high = re.search(r"Value without the noise: \S+ \((\S+) to (\S+)\)", told).groups()
    assert -1.08 < float(low) < -1.057 < float(high) < -1.03
    page = max(Path("runs").glob("*/report.html"), key=lambda path: path.stat().st_mtime)
    assert "-1.187 to -1.087" in page.read_text(encoding="utf-8")


@pytest.mark.parametrize("command", [("run", "--direct"), ("prepare", "-o", "cut")])
@pytest.mark.parametrize(
    ("claim", "cause"),
    [
        ("assert q == ;", "found the end"),
        ("assert-prob (q = 1) >= 0.5;", "Write =="),
        ("assert-prob (r == 1) >= 0.5;", "'r' is not a register"),
        ("assert-expect Z(r[0]) >= 0.5;", "'r'"),
        ("assert c[1] == 1;", "never written"),
        ("assert-prob c[1] >= 0.5; measure q -> c;", "never written"),
    ],
)
def test_a_mistake_exits_2_with_its_line_and_cause(qassay, command, claim, cause):
    Path("p.qasm").write_text(f"{STORED}\nmeasure q[0] -> c[0];\n{claim}\n")
    status, out, err = qassay(command[0], "p.qasm", *command[1:])
    assert (status, out) == (2, "")
    assert "p.qasm:3: " in err
    assert cause in err
