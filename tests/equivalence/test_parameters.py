"""A pass over all values of some parameters rests on a sample only where that cannot miss."""

import math

import pytest
from braket.circuits import Circuit, FreeParameter
from qiskit import QuantumCircuit, qasm3, transpile
from qiskit.circuit import Gate, Parameter
from qiskit.circuit.library import RZGate, zz_feature_map
from qiskit.transpiler import CouplingMap

from qassay import parse_program, verify, verify_equivalent
from qassay.api.equivalence import comparisons, decide_circuits, terms_of
from qassay.equivalence.decision import decide

HEAD = 'OPENQASM 3;\ninclude "stdgates.inc";\n'


def outcome(programs):
    twins = [twins for program in programs for twins in program.assertions[0].payload.twins]
    if any(decide(each).same is False for each in twins):
        return "fail"
    return "inconclusive" if getattr(twins[0], "doubt", "") else "pass"


PAIRS = [
    ("rz(sqrt(t*t)) a;", "rz(t) a;", "fail"),
    ("rz(sqrt(t*t*s*s)) a;", "rz(t*s) a;", "fail"),
    ("rx(arccos(cos(t/5))) a;", "rx(sqrt(t*t)/5) a;", "fail"),
    ("rz(t - 50*floor(t/50 + 0.5)) a;", "rz(t) a;", "fail"),
    ("pow(0.5) @ rx(t) a; inv @ rx(t/2) a;", "", "not pass"),
    ("rz(floor(t/1e5 + 0.5)) a;", "", "inconclusive"),
    ("rz(exp(-1e4*(t - 5)**2)) a;", "", "inconclusive"),
    ("rz(1/(1 + 1e12*(t - 5)**2)) a;", "", "inconclusive"),
    ("ry(2*arccos(t)) a;", "ry(pi - 2*arcsin(t)) a;", "inconclusive"),
    ("inner(2*t) a;", "", "inconclusive"),
    ("rz(1e-9*t**3) a;", "", "fail"),
    ("rz(t + 1e-12*s) a;", "rz(t) a;", "inconclusive"),
    ("rz(cos(t/1e4)) a;", "rz(1) a;", "not pass"),
    ("rz(((((cos(t)**4)**4)**4)**4)**4) a;", "", "not pass"),
    ("rz(2*pi*1e4*t) a;", "", "inconclusive"),
    ("rz(cos(t)**4) a; U(t, 0, 0) a;", "rz((1 - sin(t)**2)**2) a; ry(t) a;", "pass"),
    ("rz(t/sqrt(4)) a; rz(t/2 + s*s) a;", "p(t + s**2) a;", "pass"),
    ("rx(sin(2*t)) a;", "rx(2*sin(t)*cos(t)) a;", "pass"),
    ("inner(0.1) a; pow(2) @ rx(s) a;", "rx(2*s) a;", "pass"),
    ("alike(t, s) a;", "rz(t + s) a;", "pass"),
    ("pow(t) @ z a;", "p(pi*t) a;", "pass"),
]
INNER = "gate inner(w) b { rz(floor(w/1e5 + 0.5)) b; } gate alike(a, w) t { rz(a + w) t; }\n"


@pytest.mark.parametrize(("one", "other", "expected"), PAIRS)
def test_gates_and_files_are_compared_at_every_value(tmp_path, one, other, expected):
    gates = f"gate f(t, s) a {{ {one} }} gate g(t, s) a {{ {other} }} assert-equiv f, g;"
    paths = [tmp_path / "one.qasm", tmp_path / "other.qasm"]
    for path, body in zip(paths, (one, other), strict=True):
        path.write_text(f"{HEAD}{INNER}input float t; input float s; qubit a; {body}")
    for found in outcome([parse_program(HEAD + INNER + gates)]), outcome(comparisons(*paths, [{}])):
        assert found != "pass" if expected == "not pass" else found == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("if (t > 5.0 && t < 5.001) x a;", "inconclusive"),
        ("if (t < 0) x a;", "fail"),
        ("bool far = t > 1e5; if (far) x a;", "inconclusive"),
        ("int n = int(t / 1e5); rx(n) a;", "inconclusive"),
        ("float v = 0; for int k in [0:1] { if (v > 1e5) x a; v += t; }", "inconclusive"),
        ("def f(float v) -> float { return floor(v/1e5 + 0.5); } rx(f(t)) a;", "inconclusive"),
        ("def f(float v, qubit b) { if (v > 1e5) x b; } f(t, a);", "inconclusive"),
        ("input uint[8] n; if (n == 77) x a;", "inconclusive"),
        ("gate g b { rx(t / 1e3) b; } pow(0.5) @ g a; rx(-t / 2e3) a;", "inconclusive"),
        ("float v = cos(t - 5.3); for int k in [1:20] { v *= v; } rx(v) a;", "inconclusive"),
        ("for int k in [0:2] { rx(k * t) a; } rx(-3 * float(t)) a;", "pass"),
        ("input bool flag; if (flag) x a;", "fail"),
        ("float v = t; v /= 2; for int k in [0:1] { rx(v) a; } rx(-t) a;", "pass"),
        ("def f(float v, qubit b) { rx(v) b; } f(t, a); rx(-t) a;", "pass"),
    ],
)
def test_an_input_is_followed_through_classical_code(tmp_path, code, expected):
    paths = [tmp_path / "one.qasm", tmp_path / "other.qasm"]
    for path, body in zip(paths, (code, ""), strict=True):
        path.write_text(f"{HEAD}input float t; qubit a; {body}")
    assert outcome(comparisons(*paths, [{}])) == expected


def peaked(angles):
    """Return two circuits whose outputs from zero differ by the product of each cos(angle / 2)."""
    plain, qubits = QuantumCircuit(len(angles)), range(len(angles))
    for qubit, angle in enumerate(angles):
        plain.ry(angle, qubit)
    marked = plain.copy()
    marked.x(qubits), marked.mcp(1.0, [*qubits[1:]], 0), marked.x(qubits)
    return marked, plain


@pytest.mark.slow
@pytest.mark.parametrize(("width", "names", "peak"), [(8, 1, -1.5), (10, 1, -1.5), (14, 2, -1.5)])
def test_a_difference_that_is_a_narrow_peak_is_found(width, names, peak):
    values = [Parameter(f"t{k}") for k in range(names)]
    pair = peaked([values[k % names] - peak for k in range(width)])
    assert decide_circuits(*pair, terms_of(from_zero=True)).verdict == "fail"


@pytest.mark.slow
def test_a_narrow_peak_between_two_gates_is_found():
    wires = ", ".join(f"w{k}" for k in range(10))
    turns = "".join(f"ry(t + 1.5) w{k};" for k in range(10))
    marked = f"gate f(t) a, {wires} {{ {turns} negctrl(10) @ z {wires}, a; }}"
    text = f"{marked} gate g(t) a, {wires} {{ {turns} }} assert-equiv f, g ancillas {wires};"
    assert outcome([parse_program(HEAD + text)]) == "fail"


def test_further_values_that_show_nothing_are_not_reported():
    t, plain, first = Parameter("t"), QuantumCircuit(2), QuantumCircuit(2)
    for _ in range(6):
        plain.cx(0, 1), plain.ry(t, 0)
    first.cry(t, 0, 1)
    found = comparisons(first.compose(plain), plain, [{}], terms=terms_of(from_zero=True))
    assert (outcome(found), len(found)) == ("pass", 3)


def turning(angle):
    circuit = QuantumCircuit(1)
    circuit.append(angle if isinstance(angle, Gate) else RZGate(angle), [0])
    return circuit


class Clipped(Gate):
    def __init__(self, angle):
        super().__init__("clipped", 1, [angle])

    def _define(self):
        self.definition = turning(min(float(self.params[0]), 1e5))


def test_the_expressions_of_a_circuit_are_read():
    t = Parameter("θ[0] ?")
    far = abs(t + 1e5) - 1e5
    assert outcome(comparisons(turning(abs(t)), turning(t), [{}])) == "fail"
    for hidden in far, turning(far).to_gate(), Clipped(t):
        assert outcome(comparisons(turning(hidden), turning(t), [{}])) == "inconclusive"
    assert outcome(comparisons(turning(t.arccos()), turning(t.arccos()), [{}])) == "inconclusive"
    found = verify_equivalent(turning(far), turning(t))
    assert found.verdict == "inconclusive" and "Give the values" in repr(found)
    assert verify_equivalent(turning(far), turning(t), parameters={t: [-1, 1]})


def test_a_loop_or_a_given_value_may_scale_a_free_parameter():
    t, s = Parameter("t"), Parameter("s")
    looped = QuantumCircuit(1)
    with looped.for_loop(range(1, 3)) as k:
        looped.rz(t / k, 0)
    assert outcome(comparisons(looped, turning(1.5 * t), [{}])) == "pass"
    scaled = turning(s * t), turning(2 * s * t)
    assert outcome(comparisons(*scaled, [{"s": 1e-12}])) == "inconclusive"


def test_the_expressions_of_a_braket_circuit_are_read():
    t = FreeParameter("t")
    assert (
        outcome(comparisons(Circuit().rz(0, t / 2).rz(0, t / 2), Circuit().rz(0, t), [{}]))
        == "pass"
    )
    assert (
        outcome(comparisons(Circuit().rz(0, t**9), Circuit().rz(0, t**9), [{}])) == "inconclusive"
    )


@pytest.mark.slow
def test_a_feature_map_equals_its_transpiled_form_also_as_files(tmp_path):
    source = zz_feature_map(3, reps=1).measure_all(inplace=False)
    line = CouplingMap.from_line(4)
    routed = transpile(source, basis_gates=["rz", "sx", "cz"], coupling_map=line, seed_transpiler=1)
    paths = [tmp_path / "routed.qasm", tmp_path / "source.qasm"]
    for path, circuit in zip(paths, (routed, source), strict=True):
        path.write_text(qasm3.dumps(circuit))
    assert (
        outcome(comparisons(routed, source, [{}])) == outcome(comparisons(*paths, [{}])) == "pass"
    )


def test_a_rough_gate_is_inconclusive_with_its_cause():
    text = HEAD + INNER + "gate none(t) a { }\nassert-equiv inner, none;"
    for backend in "aer", "aer:exact":
        (found,) = verify(parse_program(text), backend=backend).assertions
        assert found.verdict == "inconclusive" and "program.qasm:3 does not depend" in found.reason


def test_a_long_circuit_is_allowed_no_rounding_that_it_does_not_have():
    circuit = QuantumCircuit(2)
    for step in range(1, 700):
        circuit.rx(math.sqrt(step + 0.1), 0), circuit.cx(0, 1), circuit.h(1)
    nudged = circuit.copy()
    nudged.p(math.pi / 1024, 0)
    assert outcome(comparisons(nudged, circuit, [{}])) == "fail"
