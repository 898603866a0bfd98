"""A Braket `Circuit` wherever a Qiskit circuit is taken."""

import numpy as np
import pytest
from braket.circuits import Circuit, FreeParameter
from braket.devices import LocalSimulator
from qiskit import QuantumCircuit

import qassay
from qassay import InputError, assert_eq, verify


def bell():
    return Circuit().h(0).cnot(0, 1)


def verdicts(circuit, **options):
    return [str(item.verdict) for item in verify(circuit, seed=1, **options).assertions]


def test_every_kind_of_assertion_is_judged():
    circuit = bell().x(3)
    assert_eq(circuit, bell(), [0, 1])
    assert_eq(circuit, Circuit().h(0).cnot(0, 1).x(3))
    qassay.assert_ent(circuit, [0, 1])
    qassay.assert_always(circuit, "q[0] == q[1]")
    qassay.assert_prob(circuit, "q[0] == 1", at_least=0.3)
    qassay.assert_expect(circuit, "XX", value=1, qubits=[0, 1])
    qassay.assert_sup(circuit, 3)
    assert verdicts(circuit.measure([0, 1])) == ["pass"] * 6 + ["fail"]


def test_a_contract_holds_for_every_input():
    circuit = Circuit()
    qassay.forall(circuit, [0, 1])
    qassay.assert_always(circuit.cnot(0, 1), "q[1] == (old(q[0]) ^ old(q[1]))")
    qassay.assert_always(circuit, "q == old(q)")
    assert verdicts(circuit) == ["pass", "fail"]


def test_a_failure_names_the_python_line():
    circuit = bell()
    assert_eq(circuit, bell())
    circuit.z(1)
    assert_eq(circuit, bell())
    ((place, code),) = verify(circuit, seed=1).assertions[1].suspect_code
    assert (place.split(":")[0], code) == ("test_braket_circuits.py", "circuit.z(1)")


def test_assertions_follow_copies_and_braket_ignores_them():
    part = Circuit().x(0)
    assert_eq(part, "1")
    whole = Circuit().h(0).add_circuit(part, target=[1]).copy() + part
    assert verdicts(whole) == ["pass", "fail"]
    assert LocalSimulator().run(part, shots=5).result().measurement_counts == {"1": 5}
    assert np.allclose(part.to_unitary(), [[0, 1], [1, 0]])


def test_free_parameters_are_swept():
    angle = FreeParameter("theta")
    circuit = Circuit().rx(0, 2 * angle)
    assert_eq(circuit, "1")
    assert verdicts(circuit, parameters=[{angle: np.pi / 2}, {"theta": 0}]) == ["pass", "fail"]
    with pytest.raises(InputError, match="no value: theta"):
        verify(circuit)


def test_the_other_functions_take_one():
    same = QuantumCircuit(2)
    same.h(0)
    same.cx(0, 1)
    assert qassay.verify_equivalent(bell(), same)
    assert qassay.verify_equivalent(bell().z(0), same).verdict == "fail"
    circuit = Circuit().h(0).cnot(1, 0)
    assert_eq(circuit, same)
    assert "cx q[1],q[0];" in qassay.to_qasm(circuit)
    assert qassay.prepare(circuit)
    assert verify(qassay.parse_program(qassay.diagnose(circuit).repairs[0].source), seed=1)
    assert qassay.suggest(bell()).after.score == 1


def test_what_cannot_be_run_is_refused():
    noisy = bell().bit_flip(0, 0.1)
    assert_eq(noisy, bell())
    with pytest.raises(InputError, match="noise"):
        verify(noisy)
    with pytest.raises(InputError, match="Assert first"):
        assert_eq(bell().measure(0), bell())
    with pytest.raises(InputError, match="not a list"):
        assert_eq([], "0")
