"""Taking a Braket `Circuit` wherever a Qiskit circuit is taken."""

import functools
import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import Any, TypeVar

from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister

from qassay.api.other_kits import exported
from qassay.circuits.convert import append_operation
from qassay.errors import InputError
from qassay.language.foreign import kit_circuit
from qassay.language.parser import parse_program
from qassay.language.sweeps import check_point

Function = TypeVar("Function", bound=Callable[..., None])


def is_braket(source: Any) -> bool:
    """Return whether this is a Braket `Circuit`, without importing its SDK."""
    names = (f"{base.__module__}.{base.__name__}" for base in type(source).__mro__)
    return "braket.circuits.circuit.Circuit" in names


def _blank(circuit: Any, more: Iterable[int] = ()) -> QuantumCircuit:
    """Return an empty circuit with the registers that Braket's own export has."""
    width = max(map(int, [*circuit.qubits, *more]), default=-1) + 1
    bits = sum(item.operator.name == "Measure" for item in circuit.instructions)
    return QuantumCircuit(QuantumRegister(width, "q"), *[ClassicalRegister(bits, "b")][:bits])


def as_qiskit(source: Any, point: Mapping[str, float] | None = None) -> Any:
    """Return a Braket, Cirq or PennyLane circuit as Qiskit's, with its parameters at `point`."""
    if kit := kit_circuit(source):
        return exported(kit, point or {})
    if not is_braket(source):
        return source
    from qassay.providers.braket.circuits import statements

    check_point(point or {}, sorted(parameter.name for parameter in source.parameters))
    target = _blank(source)
    listed = list(statements(source.make_bound_circuit(dict(point)) if point else source))
    header = 'OPENQASM 3; include "braket_gates.inc"; '
    header += f"qubit[{target.num_qubits}] q; bit[{target.num_clbits}] b;"
    try:
        text = "\n".join([header, *(line for _, line in listed)])
        program = parse_program(text, name="circuit", require_assertions=False)
    except InputError as error:
        raise InputError(re.sub(r"^circuit:\d+", "The Braket circuit", str(error))) from error
    flat, target.global_phase = program.circuit, program.global_phase()
    if spare := flat.num_clbits - target.num_clbits:
        target.add_register(ClassicalRegister(spare, "feedback"))
    for op in flat.operations:
        instruction = listed[op.origin[0].line - 2][0]
        on = [int(qubit) for qubit in instruction.target]
        if carried := getattr(instruction.operator, "carried", None):
            operation, clbits = carried
            target.append(operation, on[: operation.num_qubits], clbits, copy=False)
        else:
            append_operation(target, op)
    return target


def as_state(state: Any, width: int) -> Any:
    """Return a Braket circuit that prepares a state as Qiskit's, on the qubits that it uses."""
    if is_braket(state) and state.qubit_count == width:
        places = {qubit: place for place, qubit in enumerate(sorted(state.qubits))}
        state = type(state)().add_circuit(state, target_mapping=places)
    return as_qiskit(state)


def takes_braket(function: Function) -> Function:
    """Let a function that adds one assertion to a Qiskit circuit add it to a Braket one."""

    @functools.wraps(function)
    def either(circuit: Any, *args: Any, **keywords: Any) -> None:
        if isinstance(circuit, QuantumCircuit):
            return function(circuit, *args, **keywords)
        if not is_braket(circuit):
            kind = type(circuit).__name__
            advice = " Convert it with qassay.as_qiskit." if kit_circuit(circuit) else ""
            raise InputError(
                f"{function.__name__} takes a Qiskit or Braket circuit, not a {kind}.{advice}"
            )
        from qassay.providers.braket.circuits import carry

        bound = inspect.signature(function).bind(circuit, *args, **keywords)
        given, used = bound.arguments, sorted(map(int, circuit.qubits))
        if "qubits" in bound.signature.parameters and given.get("qubits") is None:
            given["qubits"] = used
        named = _numbers([given.get("qubits"), given.get("registers")])
        given["circuit"] = scratch = _blank(circuit, named)
        function(*bound.args, **bound.kwargs)
        (item,) = scratch.data
        on, clbits = (
            [scratch.find_bit(b).index for b in row] for row in (item.qubits, item.clbits)
        )
        # Braket has no instruction on no qubit, so one on bits alone stands on the first.
        return carry(circuit, (item.operation, clbits), on or used[:1], item.name)

    return either  # type: ignore[return-value]


def _numbers(given: Any) -> list[int]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return [number for item in given for number in _numbers(item)]
    return [int(given)] if isinstance(given, Integral) else []
