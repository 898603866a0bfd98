"""What IBM's own client sends for translated circuits, and for compiled ones."""

import pytest
from qiskit_ibm_runtime.fake_provider import FakeManilaV2, FakeSherbrooke, FakeTorino

from qassay.circuits.model import Circuit, Condition, Operation
from qassay.providers.circuits import to_branching_qiskit
from qassay.providers.protocol import Request
from qassay.providers.registry import open_provider

FENCE = Operation("barrier", (0, 1, 2))
ENDS = tuple(Operation("measure", (q,), clbits=(q,)) for q in range(3))
BUSY = (Operation("cx", (0, 1)), FENCE) * 3
WAITING = Circuit(
    3, 3, (Operation("x", (0,)), Operation("h", (2,)), FENCE, *BUSY, Operation("h", (2,)), *ENDS)
)
BRANCHING = Circuit(
    3, 3, (ENDS[0], Operation("x", (1,), conditions=(Condition((0,), 0),)), *ENDS[1:])
)


def sent(ibm, provider, *executables):
    request = Request("qassay-echo", executables, 20, 1)
    counts = provider.results(provider.submit(request), request)
    return [item.circuit for item in ibm.program(ibm.jobs[-1]).items], counts


@pytest.mark.parametrize("fake", [FakeManilaV2, FakeSherbrooke, FakeTorino])
def test_a_waiting_qubit_is_echoed_and_no_unused_one(ibm, fake):
    ibm.become(ibm.name, fake)
    provider = open_provider(ibm.backend)
    placed = provider.compile(WAITING, seed=1).circuit
    wide = Operation("barrier", tuple(range(placed.num_qubits)))
    fenced = tuple(wide if op.name == "barrier" else op for op in placed.operations)
    executable = provider.translate(Circuit(placed.num_qubits, 3, fenced))
    (circuit,), counts = sent(ibm, provider, executable)
    pulses = [circuit.find_bit(item.qubits[0]).index for item in circuit.data if item.name == "x"]
    (waiting,) = next(op.qubits for op in placed.operations if op.clbits == (2,))
    assert pulses.count(waiting) >= 2
    assert set(pulses) <= set(placed.active_qubits())
    assert counts == [{0b011: 20}]
    (item,) = ibm.program(ibm.jobs[0]).items
    assert not hasattr(item, "samplex")


def test_compiled_and_dynamic_circuits_are_sent_as_they_are(ibm):
    provider = open_provider(ibm.backend)
    compiled = [provider.compile(circuit, seed=1) for circuit in (WAITING, BRANCHING)]
    translated = [provider.translate(item.circuit) for item in compiled]
    for executables in compiled[:1], [compiled[0], translated[0]], translated:
        circuits, _ = sent(ibm, provider, *executables)
        expected = [to_branching_qiskit(item.circuit)[0] for item in executables]
        assert [c.count_ops() for c in circuits] == [c.count_ops() for c in expected]
