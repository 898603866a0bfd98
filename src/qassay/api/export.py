"""From a Qiskit circuit with assertions to OpenQASM, one operation to a line."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation
from qiskit.transpiler.passes import HighLevelSynthesis

from qassay.api.assertions import AssertionGate
from qassay.api.claims import Stated
from qassay.circuits import qasm
from qassay.circuits.convert import branch_cases, check_branch, read_condition
from qassay.circuits.gates import GATES
from qassay.circuits.model import Circuit, Condition, Operation, Register
from qassay.errors import InputError
from qassay.language.limits import MAX_OPERATIONS

_NAMES = (
    "assert_eq",
    "assert_sup",
    "assert_ent",
    "assert_always",
    "assert_prob",
    "assert_expect",
    "forall",
)


@dataclass(frozen=True)
class Listing:
    """A circuit as OpenQASM.

    Attributes:
        written_at: For each line that holds an assertion, the Python line that added it.
        notes: What a reader of any verdict on it should be told.
    """

    text: str
    written_at: dict[int, str]
    notes: tuple[str, ...]


def to_qasm(circuit: QuantumCircuit) -> str:
    """Return `circuit` as OpenQASM, with its assertions as `//%` comments.

    Examples:
        >>> from qassay import assert_sup
        >>> circuit = QuantumCircuit(1)
        >>> _ = circuit.h(0)
        >>> assert_sup(circuit)
        >>> to_qasm(circuit).splitlines()[-2:]
        ['h q[0];', '//% assert-sup q[0];']
    """
    return listing_of(circuit).text


def listing_of(circuit: QuantumCircuit) -> Listing:
    """Return `circuit` flattened to standard gates."""
    flat = _Flattening.of(circuit)
    lines = qasm.to_qasm(
        Circuit(circuit.num_qubits, circuit.num_clbits, tuple(flat.operations)),
        # A transpiled circuit stands on the physical qubits that were chosen for it.
        _registers(circuit.qregs, circuit.qubits) if circuit.layout is None else [],
        _registers(circuit.cregs, circuit.clbits),
    ).splitlines()
    first = len(lines) - len(flat.operations)
    declared = [_declared(lines[:first], kinds) for kinds in ("qreg|qubit", "creg|bit")]
    for index, gate in flat.assertions.items():
        if isinstance(gate, Stated):
            op = flat.operations[index]
            qubits = [declared[0][q] if declared[0] else f"${q}" for q in op.qubits]
            clbits = [declared[1][bit] for bit in op.clbits]
            lines[first + index] = "//% " + gate.statement(
                qubits, clbits, declared[0] + declared[1]
            )
            continue
        targets = lines[first + index].removeprefix("barrier ").removesuffix(";")
        similarity = f"{gate.similarity!r}, " if gate.similarity < 1 else ""
        lines[first + index] = f"//% assert-{gate.kind} {similarity}{targets}{_body(gate)}"
    written_at = {first + index + 1: gate.written_at for index, gate in flat.assertions.items()}
    return Listing("\n".join(lines) + "\n", written_at, tuple(sorted(flat.notes)))


def _declared(lines: Sequence[str], keywords: str) -> list[str]:
    """Return the name of each qubit, or of each bit, that these lines declare."""
    pattern = re.compile(rf"(?:{keywords})(?: (\w+))?\[(\d+)\] ?(\w*);")
    found = filter(None, map(pattern.fullmatch, lines))
    return [name for m in found for name in Register(m[1] or m[3], int(m[2])).bit_names()]


def _registers(registers: Sequence[Any], bits: Sequence[Any]) -> list[Register] | None:
    """Return the circuit's own registers, if they hold each bit once and in order."""
    if [bit for register in registers for bit in register] != list(bits):
        return None
    return [Register(register.name, register.size) for register in registers]


def _body(gate: AssertionGate) -> str:
    if (state := gate.state) is None:
        return ";"
    if not isinstance(state, QuantumCircuit):
        return f" {{ {', '.join(map(_amplitude, state))} }}"
    statements = [f"qreg r[{state.num_qubits}];"]
    touched: set[int] = set()
    for op in _Flattening.of(state.assign_parameters(gate.params)).operations:
        # `initialize` begins with resets, which change nothing on a fresh qubit.
        if op.name == "barrier" or (op.name == "reset" and not touched & set(op.qubits)):
            continue
        if not op.is_unitary:
            raise InputError("The circuit of an asserted state cannot measure, reset or branch.")
        touched.update(op.qubits)
        statements.append(f"{qasm.gate_call(op)} {','.join(f'r[{q}]' for q in op.qubits)};")
    return f" {{ {' '.join(statements)} }}"


def _amplitude(value: complex) -> str:
    return f"{value.real:.12g}" + (f"{value.imag:+.12g}i" if value.imag else "")


def _holds_assertion(operation: Any) -> bool:
    if operation.name.removesuffix("_dg") in _NAMES:
        return True
    if base := _modified(operation):
        return _holds_assertion(base)
    bodies = getattr(operation, "blocks", None) or [getattr(operation, "definition", None)]
    items = (item for body in bodies if body is not None for item in body.data)
    return any(not item.is_standard_gate() and _holds_assertion(item.operation) for item in items)


def _modified(operation: Any) -> Any:
    """Return what `operation` controls, inverts or raises to a power, if anything."""
    if isinstance(operation, AnnotatedOperation):
        return operation.base_op
    return getattr(operation, "base_gate", None)


@dataclass
class _Flattening:
    """Operations, among which each assertion stands as a barrier on its targets."""

    operations: list[Operation] = field(default_factory=list)
    assertions: dict[int, AssertionGate | Stated] = field(default_factory=dict)
    notes: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, circuit: QuantumCircuit) -> "_Flattening":
        if circuit.parameters:
            names = ", ".join(parameter.name for parameter in circuit.parameters[:5])
            raise InputError(f"Parameters have no value: {names}. Use assign_parameters first.")
        flat = cls()
        flat.add(circuit, range(circuit.num_qubits), range(circuit.num_clbits), ())
        return flat

    def add(
        self,
        circuit: QuantumCircuit,
        qubits: Sequence[int],
        clbits: Sequence[int],
        conditions: tuple[Condition, ...],
    ) -> None:
        qubit_index = dict(zip(circuit.qubits, qubits, strict=True))
        clbit_index = dict(zip(circuit.clbits, clbits, strict=True))
        for item in circuit.data:
            name, operation = item.name, item.operation
            on = tuple(qubit_index[qubit] for qubit in item.qubits)
            bits = tuple(clbit_index[bit] for bit in item.clbits)
            if item.is_standard_gate() and name in GATES:
                params = tuple(map(float, item.params))
                if not all(map(math.isfinite, params)):
                    raise InputError(f"A parameter of {name} is not a finite number.")
                self.operations.append(Operation(name, on, params, (), conditions))
            elif isinstance(operation, AssertionGate | Stated):
                if conditions:
                    raise InputError(f"{operation.written_at}: an assertion cannot run under `if`.")
                self.assertions[len(self.operations)] = operation
                self.operations.append(Operation("barrier", on, clbits=bits))
            elif name in ("measure", "reset") and operation.definition is None:
                self.operations.append(Operation(name, on, (), bits, conditions))
            elif name == "barrier":
                self.operations.append(Operation(name, on))
            elif name == "if_else":
                condition, start = (
                    read_condition(operation.condition, clbit_index),
                    len(self.operations),
                )
                for block, case in branch_cases(operation.blocks, condition):
                    self.add(block, on, bits, (*conditions, *case))
                check_branch(self.operations[start:], condition)
            elif name == "delay":
                self.notes.add("delays are left out, so the qubits do not wait as written.")
            else:
                for block in self._bodies(operation):
                    self.add(block, on, bits, conditions)
            if len(self.operations) > MAX_OPERATIONS:
                raise InputError(f"This expands past the limit of {MAX_OPERATIONS:,} operations.")

    def _bodies(self, operation: Any) -> Sequence[QuantumCircuit]:
        """Return the circuits that, one after another, do what `operation` does."""
        name = operation.name
        if name in _NAMES:
            raise InputError(f"{name} has lost what it asserts, as in QPY. Save with to_qasm.")
        if name.removesuffix("_dg") in _NAMES:
            self.notes.add("an assertion within an inverted circuit is not checked.")
        if (base := _modified(operation)) and _holds_assertion(base):
            raise InputError(f"{name}: an assertion cannot be controlled or annotated.")
        if name == "box":
            return [operation.body]
        if name == "for_loop":
            values, variable, body = operation.params
            if len(values) * len(body.data) > MAX_OPERATIONS:
                raise InputError(f"This expands past the limit of {MAX_OPERATIONS:,} operations.")
            if not values and _holds_assertion(operation):
                self.notes.add("an assertion within a loop that never runs is not checked.")
            if variable not in body.parameters:
                return [body] * len(values)
            return [body.assign_parameters({variable: value}) for value in values]
        if getattr(operation, "definition", None) is not None:
            return [operation.definition]
        if not operation.num_clbits and not hasattr(operation, "blocks"):
            alone = QuantumCircuit(operation.num_qubits)
            alone.append(operation, alone.qubits)
            built = HighLevelSynthesis(qubits_initially_zero=False)(alone)
            if all(item.name != name for item in built.data):
                return [built]
        raise InputError(f"{name} is not supported: it is not made of gates, measure and reset.")
