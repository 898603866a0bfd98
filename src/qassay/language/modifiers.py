"""Having Qiskit control, invert and decompose gates. Slow to import, and seldom needed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Gate
from qiskit.circuit.library import C3XGate, C4XGate, UnitaryGate
from qiskit.exceptions import QiskitError

from qassay.circuits.convert import gates_from_qiskit
from qassay.circuits.gates import qiskit_gates
from qassay.circuits.model import Operation
from qassay.language.values import Fault

Modifier = tuple[str, float]
"""`inv`, `pow`, `ctrl` or `negctrl`, with its power or its number of controls."""

_MAX_MATRIX_QUBITS = 6
_MAX_REPEATS = 4096


def standard_gate(name: str, params: Sequence[float]) -> Any:
    if name == "global_phase":
        return QuantumCircuit(global_phase=params[0]).to_gate()
    wide = {"c3x": C3XGate, "c4x": C4XGate}
    return (wide.get(name) or qiskit_gates()[name].base_class)(*params)


def empty_gate(name: str, num_qubits: int) -> Any:
    """Return a gate whose definition is yet to be filled, and that Qiskit takes for no other."""
    gate = Gate(f"qassay_own_{name}", num_qubits, [])
    gate.definition = QuantumCircuit(num_qubits)
    return gate


def matrix_gate(rows: Any, num_qubits: int) -> Any:
    """Return the gate of a matrix, which may be rounded."""
    size = 2 ** min(num_qubits, _MAX_MATRIX_QUBITS)
    if num_qubits > _MAX_MATRIX_QUBITS or (matrix := np.array(rows, complex)).shape != (size, size):
        cause = f"a unitary has 2ⁿ rows and columns for its n qubits, up to {_MAX_MATRIX_QUBITS}."
        raise Fault(cause)
    if not np.allclose(matrix @ matrix.conj().T, np.eye(size), atol=1e-3):
        raise Fault("this matrix is not unitary.")
    left, _, right = np.linalg.svd(matrix)
    return UnitaryGate(left @ right)


def modified(gate: Any, modifiers: Sequence[Modifier], *, is_fixed: bool) -> Any:
    """Return a gate under modifiers, of which the last applies first.

    Args:
        is_fixed: Whether the gate is the same at each call of the definition that holds it.
    """
    try:
        for name, amount in reversed(modifiers):
            if name == "inv":
                gate = gate.inverse()
            elif name == "pow":
                gate = _power(gate, amount, is_fixed)
            else:
                state = 0 if name == "negctrl" else None
                gate = gate.control(int(amount), ctrl_state=state, annotated=False)
    except QiskitError as error:
        raise Fault(f"cannot apply this modifier: {error.message}") from error
    return gate


def _power(gate: Any, power: float, is_fixed: bool) -> Any:
    if (is_fixed and gate.num_qubits <= 2) or not power.is_integer():
        if gate.num_qubits > _MAX_MATRIX_QUBITS:
            raise Fault(f"a fractional power may cover up to {_MAX_MATRIX_QUBITS} qubits.")
        return gate.power(power)
    if abs(power) > _MAX_REPEATS:
        raise Fault(f"this power is past the limit of {_MAX_REPEATS:,}.")
    body = QuantumCircuit(gate.num_qubits)
    once = gate if power > 0 else gate.inverse()
    for _ in range(abs(int(power))):
        body.append(once, body.qubits, copy=False)
    return body.to_gate()


def flattened(gate: Any) -> list[Operation]:
    """Return a gate as standard ones, on qubit k for its k-th operand."""
    circuit = QuantumCircuit(gate.num_qubits)
    circuit.append(gate, circuit.qubits, copy=False)
    try:
        return list(gates_from_qiskit(circuit, range(gate.num_qubits)))
    except QiskitError as error:
        raise Fault(f"cannot expand this gate: {error.message}") from error
