"""From a Qiskit circuit with assertions to OpenQASM, one operation to a line."""

from collections.abc import Sequence
from typing import Any

from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

from qassay.api.braket_circuits import as_qiskit
from qassay.api.call_stacks import source_line, source_lines
from qassay.api.exact_circuit import ExactCircuit, ExactMatrixGate
from qassay.api.flattening import ASSERTION_NAMES, Flattening, nested_operations
from qassay.api.instruction import RECORDED, AssertionInstruction
from qassay.api.listing import Listing
from qassay.api.python_lines import lines_before
from qassay.api.trails import derive, trails
from qassay.circuits import qasm
from qassay.circuits.model import Circuit, Register
from qassay.errors import InputError
from qassay.language.program import SourceLine

_MAX_AMPLITUDE_QUBITS = 12
_Written = dict[int, tuple[SourceLine, ...]]


def to_qasm(circuit: QuantumCircuit) -> str:
    """Return a circuit of any kit as OpenQASM, with its assertions as `//%` comments.

    Examples:
        >>> from qassay import assert_sup
        >>> circuit = QuantumCircuit(1)
        >>> _ = circuit.h(0)
        >>> assert_sup(circuit)
        >>> to_qasm(circuit).splitlines()[-2:]
        ['h q[0];', '//% assert-sup q[0];']
    """
    return listing_of(as_qiskit(circuit)).text


def without_assertions(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return a copy that any backend or primitive runs as if no assertion had been added.

    One within a gate of your own stays, and goes when that gate is transpiled.

    Examples:
        >>> from qassay import assert_eq
        >>> circuit = QuantumCircuit(1)
        >>> assert_eq(circuit, "0")
        >>> len(circuit), len(without_assertions(circuit))
        (1, 0)
    """
    if not isinstance(circuit, QuantumCircuit):
        raise InputError(f"Expected a Qiskit circuit, not a {type(circuit).__name__}.")
    plain = circuit.copy_empty_like()
    plain.metadata = {key: value for key, value in circuit.metadata.items() if key != RECORDED}
    for item in circuit.data:
        if item.is_control_flow():
            blocks = [without_assertions(block) for block in item.operation.blocks]
            plain.append(item.replace(operation=item.operation.replace_blocks(blocks)))
        elif item.name.removesuffix("_dg") not in ASSERTION_NAMES:
            plain.append(item)
    derive(circuit, plain)
    return plain


def listing_of(circuit: QuantumCircuit) -> Listing:
    """Return `circuit` flattened to standard gates."""
    # A transpiled circuit stands on the physical qubits that were chosen for it.
    quantum = _registers(circuit.qregs, circuit.qubits) if circuit.layout is None else []
    registers = quantum, _registers(circuit.cregs, circuit.clbits)
    sizes = circuit.num_qubits, circuit.num_clbits
    legal = qasm.declared_registers(Circuit(*sizes, ()), *registers)
    declared = [[name for register in own for name in register.bit_names()] for own in legal]
    renamed = {
        new.name: old.name
        for given, own in zip(registers, legal, strict=True)
        for old, new in zip((r for r in given or () if r.size), own, strict=False)
        if new.name != old.name
    }
    flat = Flattening.of(circuit, declared)
    whole = Circuit(*sizes, tuple(flat.operations))
    newer = flat.has_blocks or any("@" in op.name for op in flat.operations)
    lines = qasm.to_qasm(whole, *registers, newer=newer).splitlines()
    first = len(lines) - len(flat.operations)
    for index, statement in flat.statements.items():
        lines[first + index] = statement
    every_name = declared[0] + declared[1]
    for index, gate in flat.assertions.items():
        op = flat.operations[index]
        qubits = [declared[0][q] if declared[0] else f"${q}" for q in op.qubits]
        clbits = [declared[1][bit] for bit in op.clbits]
        head = gate.statement(qubits, clbits, every_name)
        lines[first + index] = f"//% {head}{_body(gate, flat.notes)}"
    written_at = {first + index + 1: gate.written_at for index, gate in flat.assertions.items()}
    text, notes = "\n".join(lines) + "\n", tuple(sorted(flat.notes))
    recorded = source_lines(flat.stacks)
    # A trail that no longer fits tells of an edit, which the code need not show.
    may_guess = not recorded and (bool(flat.stacks) or id(circuit) not in trails)
    written = {first + k + 1: own for k, own in _written(flat, recorded, may_guess).items()}
    lacks_lines = circuit.layout is None and not recorded.keys() - flat.assertions
    return Listing(text, written_at, notes, written, renamed, lacks_lines)


def _written(flat: Flattening, recorded: _Written, may_guess: bool) -> _Written:
    """Return the recorded lines of each operation, by its place, and those that are evident."""
    found, start = dict(recorded), 0
    for end, assertion in flat.assertions.items():
        place, own = assertion.place, found.get(end, ())
        if (line := source_line(place.file, place.line)) not in own:
            found[end] = (*own, line)
        names = [op.name for op in flat.operations[start:end]] if may_guess else []
        for index, number in enumerate(lines_before(place, names) if names else (), start):
            found[index] = (source_line(place.file, number),)
        start = end + 1
    return found


def _registers(registers: Sequence[Any], bits: Sequence[Any]) -> list[Register] | None:
    """Return the circuit's own registers, if they hold each bit once and in order."""
    if [bit for register in registers for bit in register] != list(bits):
        return None
    return [Register(register.name, register.size) for register in registers]


def _body(gate: AssertionInstruction, notes: set[str]) -> str:
    """Return what ends an assertion: a semicolon, or the asserted state in braces."""
    if (state := gate.state) is None:
        return ";"
    if isinstance(state, QuantumCircuit):
        state = _meant(state.assign_parameters(gate.params), gate.written_at, notes)
    if not isinstance(state, QuantumCircuit):
        return f" {{ {', '.join(map(_amplitude, state))} }}"
    statements = [f"qreg r[{state.num_qubits}];"]
    touched: set[int] = set()
    names = [(), Register("c", state.num_clbits).bit_names()]
    flat = Flattening.of(state, names)
    for op in flat.operations:
        # `initialize` begins with resets, which change nothing on a fresh qubit.
        if op.name == "barrier" or (op.name == "reset" and not touched & set(op.qubits)):
            continue
        if not op.is_unitary or flat.has_blocks:
            raise InputError("The circuit of an asserted state cannot measure, reset or branch.")
        touched.update(op.qubits)
        statements.append(f"{qasm.gate_call(op)} {','.join(f'r[{q}]' for q in op.qubits)};")
    return f" {{ {' '.join(statements)} }}"


def _meant(state: QuantumCircuit, place: str, notes: set[str]) -> Any:
    """Return the circuit of an asserted state with exact gates, or else its amplitudes."""
    exact = ExactCircuit(state)
    if not exact.replaced:
        return state
    notes.add(
        f"{place}: in this asserted state, {exact.names} means its exact matrix. In a program it "
        "runs as Qiskit synthesises it, which may only approximate that."
    )
    # Amplitudes are far fewer than the gates that spell a matrix.
    parts = (
        part
        for item in exact.circuit.data
        for part in nested_operations(item.operation, ExactMatrixGate)
    )
    is_unitary = not any(
        part.name in ("measure", "reset") or hasattr(part, "blocks") for part in parts
    )
    is_narrow = state.num_qubits <= _MAX_AMPLITUDE_QUBITS
    return Statevector(exact.circuit).data.tolist() if is_narrow and is_unitary else exact.circuit


def _amplitude(value: complex) -> str:
    return f"{value.real:.12g}" + (f"{value.imag:+.12g}i" if value.imag else "")
