"""Rewriting circuits on their way to a vendor's compiler and back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit.classical import expr

from qassay.circuits.convert import append_operation, to_qiskit
from qassay.circuits.model import Circuit, Condition, Operation
from qassay.errors import InputError
from qassay.noise.schedule import final_measurements

__all__ = ["as_static", "compacted", "to_qiskit"]

Conditions = tuple[Condition, ...]


def renumbered(circuit: Circuit, numbers: Mapping[int, int]) -> Circuit:
    """Return `circuit` on other qubits. A barrier loses the qubits that have no new number."""
    operations = []
    for op in circuit.operations:
        kept = [q for q in op.qubits if op.name != "barrier" or q in numbers]
        if kept:
            qubits = tuple(numbers[q] for q in kept)
            operations.append(Operation(op.name, qubits, op.params, op.clbits, op.conditions))
    return Circuit(max(numbers.values(), default=0) + 1, circuit.num_clbits, tuple(operations))


def compacted(circuit: Circuit) -> Circuit:
    """Return `circuit` without its idle qubits."""
    return renumbered(circuit, {q: k for k, q in enumerate(circuit.active_qubits())})


def measured_last(circuit: Circuit) -> Circuit:
    """Return `circuit` with its final measurements at the end, out of the way of routing."""
    final = final_measurements(circuit.operations)
    order = sorted(range(len(circuit.operations)), key=final.__contains__)
    return replace(circuit, operations=tuple(circuit.operations[index] for index in order))


def with_deferred_measurements(circuit: Circuit) -> Circuit:
    """Return `circuit` with a copy measured in place of each qubit that is used afterwards."""
    steps = [(k, op) for k, op in enumerate(circuit.operations) if op.name != "barrier"]
    last_use = {qubit: index for index, op in steps for qubit in op.qubits}
    operations, fresh = [], circuit.num_qubits
    for index, op in enumerate(circuit.operations):
        if op.name == "measure" and index < last_use[op.qubits[0]] and not op.conditions:
            operations += [Operation("cx", (*op.qubits, fresh)), replace(op, qubits=(fresh,))]
            fresh += 1
        else:
            operations.append(op)
    return replace(circuit, num_qubits=fresh, operations=tuple(operations))


def as_static(circuit: Circuit, device: str) -> Circuit:
    """Return `circuit` for a device that measures only at the end, or refuse it.

    Every shot starts in 0, so a reset before a qubit's first gate is left out.
    """
    used: set[int] = set()
    operations = []
    for op in circuit.operations:
        if op.name != "reset" or op.qubits[0] in used:
            operations.append(op)
            used.update(op.qubits if op.name != "barrier" else ())
    circuit = replace(circuit, operations=tuple(operations))
    if circuit.is_dynamic():
        raise InputError(
            f"{device} cannot reset a qubit, branch, or go on after a measurement, and this "
            "slice does. Choose a backend that can, such as aer or ibm:fake_torino."
        )
    return circuit


def to_branching_qiskit(circuit: Circuit) -> tuple[QuantumCircuit, list[tuple[Any, Conditions]]]:
    """Return `circuit` for Qiskit, with the conditions that each `if` test stands for.

    No `if` is nested, which IBM's control electronics do not allow, and neighbouring gates under
    the same conditions share one, since each `if` takes time.
    """
    target = QuantumCircuit(circuit.num_qubits, circuit.num_clbits)
    tests = []
    for conditions, block in _blocks(circuit.operations):
        if not conditions:
            append_operation(target, block[0])
            continue
        test = reduce(expr.logic_and, [_test(target, condition) for condition in conditions])
        tests.append((test, conditions))
        with target.if_test(test):
            for op in block:
                append_operation(target, replace(op, conditions=()))
    return target, tests


def _blocks(operations: Sequence[Operation]) -> list[tuple[Conditions, list[Operation]]]:
    blocks: list[tuple[Conditions, list[Operation]]] = []
    for op in operations:
        # A measurement may change what the condition reads, so it stands alone.
        joins = blocks and op.conditions and blocks[-1][0] == op.conditions
        if joins and not op.clbits and not blocks[-1][1][-1].clbits:
            blocks[-1][1].append(op)
        else:
            blocks.append((op.conditions, [op]))
    return blocks


def _test(target: QuantumCircuit, condition: Condition) -> Any:
    terms = [
        (expr.lift if condition.value >> place & 1 else expr.logic_not)(target.clbits[bit])
        for place, bit in enumerate(condition.clbits)
    ]
    joined = reduce(expr.logic_and, terms)
    return joined if condition.equal else expr.logic_not(joined)


def from_compiled(source: QuantumCircuit, tests: Sequence[tuple[Any, Conditions]] = ()) -> Circuit:
    """Return a compiled Qiskit circuit as a flat one, given the tests that it was made with."""

    def walk(
        block: QuantumCircuit, qubits: Sequence[int], clbits: Sequence[int], under: Conditions
    ) -> Iterator[Operation]:
        qubit_at = dict(zip(block.qubits, qubits, strict=True))
        clbit_at = dict(zip(block.clbits, clbits, strict=True))
        for item in block.data:
            on = tuple(qubit_at[qubit] for qubit in item.qubits)
            into = tuple(clbit_at[clbit] for clbit in item.clbits)
            if item.is_control_flow():
                branch = item.operation
                conditions = next(own for test, own in tests if test == branch.condition)
                yield from walk(branch.blocks[0], on, into, conditions)
            elif item.name == "barrier":
                yield Operation("barrier", on)
            else:
                yield Operation(item.name, on, tuple(map(float, item.params)), into, under)

    operations = walk(source, range(source.num_qubits), range(source.num_clbits), ())
    return Circuit(source.num_qubits, source.num_clbits, tuple(operations))
