"""Flattening Qiskit's reading of a marked program into operations and assertion calls."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from qiskit import QuantumCircuit
from qiskit.exceptions import QiskitError

from qassay.circuits.convert import branch_cases, check_branch, read_condition
from qassay.circuits.gates import GATES
from qassay.circuits.model import Circuit, Condition, Location, Operation
from qassay.errors import InputError
from qassay.language.limits import MAX_OPERATIONS
from qassay.language.marking import ASSERT, AT, OWN, MarkedSource, Written
from qassay.language.reader import Marker, read
from qassay.language.scanner import error_at

_ANCHOR_QUBIT = -1


@dataclass(frozen=True)
class Frame:
    """The call within which a statement runs."""

    qubits: Sequence[int]
    params: Sequence[float] = ()
    calls: tuple[Location, ...] = ()
    conditions: tuple[Condition, ...] = ()


@dataclass(frozen=True)
class Reached:
    """An assertion at one point of execution."""

    written: Written
    position: int
    frame: Frame
    targets: list[int] = field(default_factory=list)


def expand(source: MarkedSource, name: str) -> tuple[Circuit, list[Reached]]:
    """Return the program's operations, and its assertions in order of execution."""
    marked = read(source, name)
    expansion = _Expansion(source)
    frame = Frame(range(_ANCHOR_QUBIT, marked.num_qubits - 1))
    expansion.add(marked, frame, range(marked.num_clbits))
    circuit = Circuit(marked.num_qubits - 1, marked.num_clbits, tuple(expansion.operations))
    return circuit, expansion.reached


@dataclass
class _Expansion:
    source: MarkedSource
    operations: list[Operation] = field(default_factory=list)
    reached: list[Reached] = field(default_factory=list)

    def add(self, circuit: QuantumCircuit, frame: Frame, clbits: Sequence[int] = ()) -> None:
        qubit_index = dict(zip(circuit.qubits, frame.qubits, strict=True))
        clbit_index = dict(zip(circuit.clbits, clbits, strict=True))
        origin = frame.calls
        for item in circuit.data:
            qubits = tuple(qubit_index[qubit] for qubit in item.qubits)
            bits = tuple(clbit_index[bit] for bit in item.clbits)
            name = item.name
            if item.is_standard_gate() and name in GATES:
                params = _numbers(item.params, origin)
                self.operations.append(
                    Operation(name, qubits, params, (), frame.conditions, origin)
                )
            elif isinstance(marker := item.operation, Marker):
                if name == AT:
                    origin = (*frame.calls, self.source.locations[marker.number])
                elif name == ASSERT:
                    self._reach(self.source.assertions[marker.number], frame)
                else:
                    self.reached[-1].targets.extend(qubits)
            elif name in ("measure", "reset"):
                self.operations.append(Operation(name, qubits, (), bits, frame.conditions, origin))
            elif name == "barrier":
                real = tuple(qubit for qubit in qubits if qubit != _ANCHOR_QUBIT)
                self.operations.append(Operation(name, real, origin=origin))
            elif name == "if_else" and item.is_control_flow():
                self._branch(item.operation, clbit_index, qubits, bits, frame, origin)
            elif name == "box" and item.is_control_flow():
                body = Frame(qubits, (), frame.calls, frame.conditions)
                self.add(item.operation.blocks[0], body, bits)
            else:
                self._call(item.operation, qubits, frame, origin)
            if len(self.operations) > MAX_OPERATIONS:
                cause = f"this expands past the limit of {MAX_OPERATIONS:,} operations."
                raise error_at(origin[0], cause)

    def _reach(self, written: Written, frame: Frame) -> None:
        if frame.conditions:
            cause = "an assertion cannot run under `if`. Move it after the branch."
            raise error_at(written.statement.location, cause)
        self.reached.append(Reached(written, len(self.operations), frame))

    def _call(
        self, gate: Any, qubits: Sequence[int], frame: Frame, origin: tuple[Location, ...]
    ) -> None:
        name = gate.name.removeprefix(OWN)
        try:
            definition = gate.definition
        except (QiskitError, ArithmeticError, ValueError) as error:
            raise error_at(origin[-1], f"cannot expand {name}: {error}") from error
        if definition is not None:
            params = _numbers(gate.params, origin) if name in self.source.gates else ()
            self.add(definition, Frame(qubits, params, origin, frame.conditions))
        elif gate.name != "delay":
            raise error_at(origin[-1], f"{gate.name} has no definition, so it cannot be run.")

    def _branch(
        self,
        branch: Any,
        clbit_index: dict[Any, int],
        qubits: Sequence[int],
        bits: Sequence[int],
        frame: Frame,
        origin: tuple[Location, ...],
    ) -> None:
        try:
            condition = read_condition(branch.condition, clbit_index)
        except InputError as error:
            raise error_at(origin[-1], f"{error}.") from error
        start = len(self.operations)
        for block, case in branch_cases(branch.blocks, condition):
            # A block of OpenQASM 2 has no marker of its own, so it keeps that of its `if`.
            calls = origin if self.source.version == 2 else frame.calls
            self.add(block, Frame(qubits, (), calls, (*frame.conditions, *case)), bits)
        try:
            check_branch(self.operations[start:], condition)
        except InputError as error:
            raise error_at(origin[-1], f"{error}.") from error


def _numbers(params: Sequence[Any], origin: tuple[Location, ...]) -> tuple[float, ...]:
    try:
        values = tuple(map(float, params))
    except (TypeError, RuntimeError) as error:
        raise error_at(origin[-1], "a parameter has no value. Write a number for it.") from error
    if not all(map(math.isfinite, values)):
        raise error_at(origin[-1], "a parameter is not a finite number.")
    return values
