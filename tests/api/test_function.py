"""`verify_function`: a circuit against a Python function."""

import functools
import math
import random
import sys

import numpy as np
import pytest
from contract_circuits import CASES, measured_adder
from qiskit import QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit import ControlledGate, Qubit
from qiskit.circuit.library import DiagonalGate, XGate
from qiskit.quantum_info import Statevector
from qiskit.synthesis import adder_qft_d00, adder_ripple_c04, adder_ripple_v95

import qassay
from qassay import InputError, verify_function
from qassay.api import function as function_module

# Qiskit 2.6 takes the wrong carry into the top bit of this one.
RIGHT = [name for name in CASES if name != "adder_ripple_v95 fixed"]


def adds(n):
    return lambda a, b: {"b": (a + b) % 2**n}


def circuit_on(**sizes):
    return QuantumCircuit(*(QuantumRegister(size, name) for name, size in sizes.items()))


def by_table(function, bits, out_bits):
    """Return a circuit that writes a function of `x` to `y`, with a gate for each one."""
    circuit = circuit_on(x=bits, y=out_bits)
    x, y = circuit.qregs
    for value in range(2**bits):
        for target in (qubit for k, qubit in enumerate(y) if int(function(value)) >> k & 1):
            circuit.mcx(x[:], target, ctrl_state=value)
    return circuit


@pytest.mark.parametrize("name", RIGHT)
def test_arithmetic_is_proved_as_it_is_emitted(name):
    case = CASES[name](4 if "qft_r17" in name or "greedy" in name else 6)
    before = case.circuit.copy()
    found = verify_function(case.circuit, case.function, phase=case.phase)
    assert [(a.kind, a.verdict, a.proved) for a in found.assertions] == [
        ("always", "pass", True),
        ("phase", "pass", True),
    ]
    assert case.circuit == before and not case.circuit.metadata


@pytest.mark.slow
@pytest.mark.parametrize("name", RIGHT)
def test_it_is_proved_for_more_inputs_than_could_be_tried(name):
    case = CASES[name](12 if "qft_r17" in name else 24)
    found = verify_function(case.circuit, case.function, phase=case.phase)
    assert found and all(a.inputs_tried == a.inputs_possible >= 2**24 for a in found.assertions)


def test_a_verdict_on_qiskits_adder_is_that_of_its_state_vectors():
    adder = adder_ripple_v95(3, kind="fixed")
    ends = {
        (a, b): Statevector.from_int(a | b << 3, 2**8).evolve(adder).probabilities().argmax()
        for a in range(8)
        for b in range(8)
    }
    wrong = [{"a": a, "b": b} for (a, b), end in ends.items() if end != a | (a + b) % 8 << 3]
    assert verify_function(adder, adds(3)).assertions[0].counterexample == next(iter(wrong), None)


def test_a_stray_phase_fails_the_phases_and_not_the_values():
    adder = adder_ripple_c04(20, kind="fixed")
    adder.cz(3, 25)
    values, phases = verify_function(adder, adds(20)).assertions
    assert (values.verdict, phases.verdict) == ("pass", "fail")
    assert phases.counterexample == {"a": 8, "b": 24} and "off by 1 pi" in phases.seen


def test_an_ancilla_and_a_qubit_in_no_register_must_end_in_zero():
    for spare in QuantumRegister(1, "work"), [Qubit()]:
        circuit = QuantumCircuit(QuantumRegister(22, "x"), spare)
        assert verify_function(circuit, lambda x: {})
        circuit.mcx(list(range(22)), 22, ctrl_state=1_234_567)
        assert verify_function(circuit, lambda x: {}).assertions[0].counterexample == {
            "x": 1_234_567
        }


def test_a_missing_fix_up_after_a_measurement_fails():
    circuit, function, _ = measured_adder(40)
    place = [k for k, item in enumerate(circuit.data) if item.name == "if_else"][20]
    branch = circuit.data[place]
    body = branch.operation.blocks[0].copy()
    del body.data[0]
    circuit.data[place] = branch.replace(operation=branch.operation.replace_blocks([body]))
    values, phases = verify_function(circuit, function).assertions
    assert (values.verdict, phases.verdict) == ("pass", "fail") and "outcome" in phases.reason


@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize("make", [adder_qft_d00, adder_ripple_c04])
@pytest.mark.slow
def test_a_compiled_adder_is_proved(make, level):
    basis = ["rz", "sx", "x", "cx"]
    compiled = transpile(
        make(7, "fixed"), basis_gates=basis, optimization_level=level, qubits_initially_zero=False
    )
    plain = QuantumCircuit(*make(7, "fixed").qregs).compose(compiled)
    assert compiled.layout is None and verify_function(plain, adds(7))


FUNCTIONS = [
    lambda x: (3 * x - 20) // 3 % 8,
    lambda x: (x - 9) // -2 % 8,
    lambda x: -x % 5,
    lambda x: ~x & 6 | x >> 3,
    lambda x: 1 << x % 3,
    lambda x: 0b110101101 >> x & 7,
    lambda x: ((x > 3) + (x != 7) << 1) ^ (x <= 1),
    lambda x: max(x - 9, 0) if x % 2 and x != 11 else min(x, 3),
    lambda x: abs(x - 8) % 8,
    lambda x: (x - 6).bit_count(),
    lambda x: pow(x, 3, 7),
    lambda x: divmod(x, 3)[0],
    lambda x: int(x in (2, 3, 5, 7)) + 2 * (not x),
    lambda x: [4, 1][x > 6],
    lambda x: np.int64(3) * x % 7,
    lambda x: 7 // (x - 9) % 8 if x != 9 else 0,
    lambda x: (1 << x - 13) if x >= 13 else 0,
    lambda x: 2 * (isinstance(x, int) and x == 5),
    lambda x: 5 if 3 <= x < 9 else 7 // (x % 3 + 1),
]
UNTRACEABLE = {
    "plain integer": lambda x: pow(7, int(x), 15) % 8,
    "dict or a set": lambda x: {3: 1}.get(x, 0),
    "text": lambda x: f"{x:b}".count("1") % 8,
    "with `is`": lambda x: 3 * ((x == 3001) is True or (x == 5) is True),
    "method bit_length": lambda x: x.bit_length() % 8,
    "in a row": lambda x: functools.reduce(lambda own, k: own ^ k, range(600), x) % 8,
    "ways": lambda x: sum(1 for k in range(9) if x >> k & 1) % 8,
}


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_traced_function_means_what_it_does_in_python(function, monkeypatch):
    monkeypatch.setattr(function_module, "MAX_TABLE_BITS", 0)
    circuit = by_table(function, 4, 3)
    assert verify_function(circuit, lambda x: {"y": function(x)})
    circuit.mcx([0, 1, 2, 3], 5, ctrl_state=11)
    found = verify_function(circuit, lambda x: {"y": function(x)})
    assert found.assertions[0].counterexample == {"x": 11}


@pytest.mark.parametrize("cause", UNTRACEABLE)
def test_another_is_tried_on_every_input_or_else_inconclusive(cause):
    function = UNTRACEABLE[cause]
    circuit = by_table(function, 3, 3)
    assert verify_function(circuit, lambda x: {"y": function(x)})
    circuit.mcx([0, 1, 2], 5, ctrl_state=6)
    found = verify_function(circuit, lambda x: {"y": function(x)})
    assert found.assertions[0].counterexample == {"x": 6}
    wide = verify_function(circuit_on(x=17, y=3), lambda x: {"y": function(x)})
    assert not wide and wide.verdict == "inconclusive" and cause in repr(wide)


def test_a_function_that_catches_the_stop_is_not_taken_for_traced():
    def function(x):
        try:
            return {"y": int(x) == 77_777}
        except Exception:
            return {}

    assert verify_function(circuit_on(x=20, y=1), function).verdict == "inconclusive"


def test_what_the_trace_misses_never_decides():
    def forgiving(x):
        try:
            return {"y": 0 // (x - 77_777)}
        except ZeroDivisionError:
            return {}

    def by_type(x):
        return {"y": type(x) is int and x == 77_777}

    for function in forgiving, by_type:
        assert verify_function(circuit_on(x=20, y=1), function).verdict == "inconclusive"
    narrow = verify_function(circuit_on(x=12, y=1), lambda x: by_type(x + 74_776))
    assert narrow.assertions[0].counterexample == {"x": 3001}


KIND = type


def is_rare(x):
    return type(x) is int and x == 77_777


def is_rare_by_alias(x):
    return KIND(x) is int and x == 77_777


def is_rare_by_identity(x):
    found = x == 77_777
    return found is True or (found and x < 0)


@pytest.mark.parametrize("test", [is_rare, is_rare_by_alias, is_rare_by_identity])
@pytest.mark.parametrize("place", ["function", "phase", "where"])
def test_a_type_test_is_seen_in_whatever_the_specification_calls(test, place):
    given = {
        "function": {"function": lambda x: {"y": test(x)}},
        "phase": {"function": lambda x: {}, "phase": lambda x: test(x) * 1.0},
        "where": {"function": lambda x: {"y": x > 0}, "where": lambda x: test(x) or x == 0},
    }
    tracer = sys.gettrace()
    (found,) = verify_function(circuit_on(x=20, y=1), **given[place]).assertions
    assert found.verdict == "inconclusive" and test.__name__ in found.reason
    assert sys.gettrace() is tracer


def test_a_helper_that_sees_no_types_is_traced():
    def low(x, mask=None, kind=int):
        is_default = mask is None and kind is int and isinstance(x, int)
        return x & 0 if is_default else x

    assert verify_function(circuit_on(x=20, y=1), lambda x: {"y": low(x)})


def test_a_controlled_gate_means_its_own_definition():
    body = QuantumCircuit(4)
    body.ccx(0, 1, 3)
    circuit = circuit_on(x=3, y=1)
    odd = ControlledGate("odd", 4, [], num_ctrl_qubits=3, definition=body, base_gate=XGate())
    circuit.append(odd, range(4))
    assert verify_function(circuit, lambda x: {"y": x % 4 == 3})
    assert not verify_function(circuit, lambda x: {"y": x == 7})


def test_a_phase_with_no_form_as_logic_is_computed_for_each_input():
    circuit = circuit_on(x=2)
    circuit.append(DiagonalGate([np.exp(0.1j * 3**x) for x in range(4)]), range(2))
    assert verify_function(circuit, lambda x: {}, phase=lambda x: 0.1 * 3**x)
    assert not verify_function(circuit, lambda x: {}, phase=lambda x: 0.1 * (-3) ** x)


def test_a_result_that_its_register_cannot_hold_fails():
    adder = adder_ripple_c04(2, kind="fixed")
    for function in lambda a, b: {"b": a + b}, lambda a, b: {"b": int(a) + b}:
        assert verify_function(adder, function).assertions[0].counterexample == {"a": 1, "b": 3}


@pytest.mark.slow
def test_phases_are_traced_or_tabulated():
    angles = [random.Random(k).uniform(-3, 3) for k in range(8)]
    circuit = circuit_on(x=3)
    circuit.append(DiagonalGate(np.exp(1j * np.array(angles)).tolist()), range(3))
    assert verify_function(circuit, lambda x: {}, phase=lambda x: angles[x] + 1)
    angles[5] += 1e-3
    found = verify_function(circuit, lambda x: {}, phase=lambda x: angles[x])
    assert found.assertions[1].counterexample == {"x": 5}

    wide = circuit_on(x=30)
    for k in range(30):
        wide.p(math.tau / 3 * (2**k % 3) + 0.25 * (k == 0), k)
    assert verify_function(
        wide, lambda x: {}, phase=lambda x: 2 * np.pi * (x % 3) / 3 + (x % 2) / 4
    )
    assert not verify_function(wide, lambda x: {}, phase=lambda x: math.tau * (x % 3) / 3)


@pytest.mark.parametrize("where", [lambda a: 2 < a < 13, lambda a: a in {*range(3, 13)}])
def test_inputs_that_where_leaves_out_do_not_count(where):
    adder = adder_ripple_c04(4, kind="fixed")
    for value in 0, 13:
        adder.mcx([0, 1, 2, 3], 4, ctrl_state=value)
        adder.mcp(1.0, [0, 1, 2, 3], 5, ctrl_state=value)
    assert verify_function(adder, adds(4), where=where)
    found = verify_function(adder, adds(4), where=lambda a: a > 2)
    assert [item.counterexample["a"] for item in found.assertions] == [13, 13]


def test_a_one_qubit_register_keeps_its_name():
    circuit, function, _ = CASES["adder_ripple_c04 full"](2)
    circuit.cx(0, 3)
    found = verify_function(circuit, function)
    assert found.assertions[0].counterexample == {"cin": 1, "a": 0, "b": 0}


def test_the_circuits_own_assertions_are_left_out():
    circuit = adder_ripple_c04(2, kind="fixed")
    qassay.assert_always(circuit, "b == 0")
    circuit = QuantumCircuit(*circuit.qregs).compose(circuit)
    assert verify_function(circuit, adds(2)) and len(qassay.verify(circuit).assertions) == 1


@pytest.mark.slow
def test_on_a_noisy_backend_the_values_are_also_run(tmp_path):
    adder = adder_ripple_c04(1, kind="fixed")
    found = verify_function(adder, adds(1), backend="ibm:fake_manila", seed=1, out=tmp_path / "run")
    values, phases = found.assertions
    assert found and values.shots > 0 and (phases.shots, phases.decided_by) == (0, "simulation")
    assert "assert-phase" in found.source and (found.folder / "report.json").exists()


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (lambda c: {}, {}, "takes 'c', which is not among the circuit's registers: a, b, help"),
        (dict, {}, "Expected a function"),
        (lambda **given: given, {}, "takes 'given'"),
        (lambda n=1: {}, {}, "needs a parameter"),
        (lambda a: a + 1, {}, "must return the registers that change"),
        (lambda a: {"sum": a}, {}, "returns 'sum', which is not among"),
        (lambda a: {"a": 6 // a}, {}, "no result for a = 0. ZeroDivisionError"),
        (lambda a: {"a": a / 2}, {}, "no result for a = "),
        (
            lambda a: {},
            {"phase": lambda b: 0},
            "takes 'b', which is not among the circuit's inputs",
        ),
        (lambda a: {}, {"phase": 0.5}, "Expected a function"),
        (lambda a: {}, {"where": lambda a: False}, "leaves out every input"),
    ],
)
def test_a_mistake_is_named(function, options, cause):
    with pytest.raises(InputError, match=cause):
        verify_function(adder_ripple_c04(2, kind="fixed"), function, **options)


def test_a_condition_that_no_input_meets_is_no_pass():
    found = verify_function(circuit_on(x=4), lambda x: {}, where=lambda x: x > 99)
    assert found.verdict == "inconclusive" and "No input meets" in found.assertions[1].reason
