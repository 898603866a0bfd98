"""A user's own Braket `Circuit`: carrying assertions in it, and reading it as OpenQASM."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from braket.circuits import Gate, Instruction
from braket.circuits.compiler_directive import CompilerDirective
from braket.circuits.serialization import IRType, OpenQASMSerializationProperties

from qassay.errors import InputError


class Carrier(Gate):  # type: ignore[misc]
    """A gate that does nothing, and so follows `copy`, `add` and `+` with what it carries."""

    def __init__(self, carried: Any, qubit_count: int, label: str) -> None:
        super().__init__(qubit_count=qubit_count, ascii_symbols=[label] * qubit_count)
        self.carried = carried

    def adjoint(self) -> list[Gate]:
        raise InputError("An assertion cannot be inverted. Take the adjoint before adding it.")

    def to_matrix(self) -> Any:
        return np.eye(2**self.qubit_count, dtype=complex)

    def to_ir(self, *_: Any, **__: Any) -> str:
        return f"// {self.ascii_symbols[0]}"


def carry(circuit: Any, carried: Any, qubits: Sequence[int], label: str) -> None:
    """Add something at a circuit's present end."""
    try:
        circuit.add_instruction(Instruction(Carrier(carried, len(qubits), label), qubits))
    except ValueError as error:
        raise InputError(
            f"{label}: Braket takes nothing on a measured qubit. Assert first, then measure."
        ) from error


def statements(circuit: Any) -> Iterator[tuple[Any, str]]:
    """Yield each instruction with its line of OpenQASM, on the qubits `q` and the bits `b`."""
    virtual = OpenQASMSerializationProperties()
    for instruction in circuit.instructions:
        operator = instruction.operator
        if isinstance(operator, Carrier):
            yield instruction, "barrier;"
        elif operator.name == "PulseGate":
            raise InputError("A pulse gate cannot be run: only gates with a matrix can.")
        elif not isinstance(operator, CompilerDirective) or operator.name == "Barrier":
            text = instruction.to_ir(IRType.OPENQASM, serialization_properties=virtual)
            yield instruction, " ".join(text.split())
