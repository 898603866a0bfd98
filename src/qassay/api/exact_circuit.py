"""A Qiskit circuit as a specification, in which each gate means its own matrix.

Qiskit defines some gates by an approximation. A `PauliEvolutionGate` becomes one Trotter step. The
synthesis of a matrix drops small angles, and that of a nearly sparse state or multiplexer can be
wrong altogether. So each definition is tried against the numbers that its gate holds, on a random
state, and replaced if it is off.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import (
    AnnotatedOperation,
    CircuitError,
    ControlledGate,
    ControlModifier,
    Gate,
    Instruction,
    PowerModifier,
)
from qiskit.circuit.library import (
    Isometry,
    PauliEvolutionGate,
    PauliGate,
    PermutationGate,
    QFTGate,
    StatePreparation,
    UCGate,
    UnitaryGate,
)
from qiskit.quantum_info import (
    Clifford,
    Operator,
    SparseObservable,
    SparsePauliOp,
    Statevector,
    random_statevector,
)
from qiskit.synthesis import LieTrotter, MatrixExponential, SuzukiTrotter
from scipy.linalg import null_space
from scipy.sparse.csgraph import connected_components

from qassay.api.flattening import Flattening, nested_operations
from qassay.api.trails import derive
from qassay.circuits.convert import to_qiskit
from qassay.circuits.gates import qiskit_gates
from qassay.circuits.model import Circuit
from qassay.circuits.synthesis import multiplexer, preparation
from qassay.errors import InputError
from qassay.language.limits import MAX_OPERATIONS
from qassay.simulation.dense import Amplitudes

# A matrix on 10 qubits takes a second to exponentiate, and one on 7 takes 50,000 gates to spell.
_MAX_MATRIX_QUBITS, _MAX_SPELT_QUBITS = 10, 7
# Each two terms of an evolution are tested for whether they commute.
_MAX_TERMS = 4_096
_BASES = {letter: basis for basis in ("Z01", "X+-", "Yrl") for letter in basis}
# A tenth of the rounding that an equivalence allows a single gate.
_EXACT = 1e-7
# Their definitions are exact, and their matrices may be huge.
_PLAIN = Clifford, PauliGate, PermutationGate, QFTGate


class ExactMatrixGate(Gate):  # type: ignore[misc]
    """A gate whose definition is its matrix to rounding, global phase included."""

    def __init__(self, matrix: Amplitudes, meant: str) -> None:
        super().__init__("qassay_matrix", len(matrix).bit_length() - 1, [])
        self.matrix, self.meant = matrix, meant

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Amplitudes:
        return np.array(self.matrix, dtype=dtype, copy=copy)

    def _define(self) -> None:
        if self.num_qubits > _MAX_SPELT_QUBITS:
            limit = f"{self.num_qubits} qubits, past the limit of {_MAX_SPELT_QUBITS}"
            raise _out_of_reach(self.meant, f"on {limit}")
        self.definition = multiplexer(self.matrix[None])


class OutOfReachError(InputError):
    """A gate's exact matrix cannot be had."""


def _out_of_reach(name: str, cause: str) -> OutOfReachError:
    return OutOfReachError(
        f"In a reference or an asserted state, {name} means its exact matrix, which Qiskit's "
        f"definition only approximates. That is out of reach {cause}. To mean the gates "
        "that Qiskit runs for it, transpile that circuit first."
    )


class ExactCircuit:
    """A circuit with exact gates in place of those that Qiskit approximates.

    Attributes:
        circuit: It is the source itself if nothing was replaced.
        replaced: What to call the gates that were.
    """

    def __init__(self, source: QuantumCircuit) -> None:
        self.replaced: set[str] = set()
        self.circuit = self._rewritten(source)

    @property
    def names(self) -> str:
        return " and ".join(sorted(self.replaced))

    def _rewritten(self, source: QuantumCircuit) -> QuantumCircuit:
        exact = [None if i.is_standard_gate() else self._exact(i.operation) for i in source.data]
        if all(operation is None for operation in exact):
            return source
        made = source.copy_empty_like()
        for item, operation in zip(source.data, exact, strict=True):
            made.append(operation or item.operation, item.qubits, item.clbits, copy=False)
        derive(source, made)
        return made

    def _exact(self, operation: Any) -> Any:
        """Return an exact form of an operation, or None if its definition is one."""
        if isinstance(operation, _PLAIN) or _is_standard(operation):
            return None
        is_evolution = isinstance(operation, PauliEvolutionGate)
        if is_evolution and not isinstance(operation.synthesis, MatrixExponential):
            if (body := _exact_evolution(operation)) is None:
                return None
            self.replaced.add("PauliEvolutionGate")
            return _wrapped(body)
        if isinstance(operation, AnnotatedOperation):
            base = self._exact(operation.base_op)
            return base and _modified(base, operation.modifiers)
        if isinstance(operation, ControlledGate):
            return self._controlled(operation)
        if hasattr(operation, "blocks"):
            return self._blocks(operation)
        try:
            given = getattr(operation, "definition", None)
        except ValueError:  # Qiskit's synthesis of an isometry has gone astray, and noticed.
            given = None
        body = None if given is None else self._rewritten(given)
        if (mended := _mended(operation, body)) is not None:
            self.replaced.add(f"the gate {operation.name}")
            return mended
        return None if body is given else _wrapped(body)

    def _controlled(self, gate: ControlledGate) -> Any:
        base = gate.base_gate
        if _is_standard(base):
            return None
        control = ControlModifier(gate.num_ctrl_qubits, gate.ctrl_state)
        is_plain = gate.num_qubits == gate.num_ctrl_qubits + base.num_qubits
        if isinstance(base, UnitaryGate) and is_plain:
            return self._exact(_HeldControl(gate, control))
        if not isinstance(base, PauliEvolutionGate) and (free := _free_parameters(base)):
            # Qiskit gives values to the controlled definition, but not to that of its base.
            if not any(isinstance(part, PauliEvolutionGate) for part in nested_operations(base)):
                return None
            values = dict(zip(free, gate.params, strict=False))
            base = _wrapped(base.definition.assign_parameters(values))
            is_plain &= len(values) == len(free) and _agree(gate, _modified(base, [control]))
        if (exact := self._exact(base)) is None:
            return None
        if not is_plain:
            raise _out_of_reach(
                self.names, f"within {gate.name}, unless control(annotated=True) made that"
            )
        return _modified(exact, [control])

    def _blocks(self, operation: Any) -> Any:
        blocks = operation.blocks
        if all(item.is_standard_gate() for block in blocks for item in block.data):
            return None
        if is_loop := bool(blocks[0].parameters):
            values, variable, body = operation.params
            if len(values) * len(body.data) > MAX_OPERATIONS:
                return None  # It is refused when it is flattened.
            blocks = [body.assign_parameters({variable: value}) for value in values]
        exact = [self._rewritten(block) for block in blocks]
        if all(new is old for new, old in zip(exact, blocks, strict=True)):
            return None
        if not is_loop:
            return operation.replace_blocks(exact)
        whole = body.copy_empty_like()
        whole.global_phase = 0
        for turn in exact:
            whole.compose(turn, inplace=True)
        return _wrapped(whole)


class _HeldControl(Gate):  # type: ignore[misc]
    """A controlled `UnitaryGate`, with the matrix that Qiskit leaves out of it."""

    def __init__(self, gate: ControlledGate, control: ControlModifier) -> None:
        super().__init__(gate.name, gate.num_qubits, [])
        self.definition, self._meant = gate.definition, AnnotatedOperation(gate.base_gate, control)

    def to_matrix(self) -> Amplitudes:
        return np.asarray(Operator(self._meant).data)


def _exact_evolution(gate: PauliEvolutionGate) -> QuantumCircuit | None:
    """Return a circuit with an evolution's matrix, or None if its own definition is one.

    Its terms are split into sets, each of which commutes with all the others. A set of one term is
    a rotation, at any width. A larger set is exponentiated as a matrix on the qubits it acts on.
    """
    parts = gate.operator if isinstance(gate.operator, list) else [gate.operator]
    listed = [term for part in parts for term in part.to_sparse_list()]
    terms, time = SparseObservable.from_sparse_list(listed, gate.num_qubits), float(gate.time)
    bases = {
        (q, _BASES[letter]) for text, on, _ in listed for letter, q in zip(text, on, strict=True)
    }
    count = len(listed)
    if len(bases) > len({qubit for qubit, _ in bases}):
        # A projector is a sum of two Paulis.
        if sum(2 ** sum(c not in "XYZ" for c in text) for text, _, _ in listed) > _MAX_TERMS:
            raise _out_of_reach("PauliEvolutionGate", f"for more than {_MAX_TERMS:,} terms")
        terms = SparsePauliOp.from_sparse_observable(terms).simplify(atol=0, rtol=0)
        x, z = terms.paulis.x.astype(np.float32), terms.paulis.z.astype(np.float32)
        count, groups = connected_components((x @ z.T + z @ x.T) % 2, directed=False)
    if count == len(terms):  # All commute, so a product formula is exact.
        formula = gate.synthesis
        is_product = type(formula) in (LieTrotter, SuzukiTrotter) and not formula.atomic_evolution
        is_product = is_product and count == len(listed)
        return None if is_product else PauliEvolutionGate(terms, time).definition
    made = QuantumCircuit(gate.num_qubits)
    for part in (terms[np.flatnonzero(groups == group)] for group in range(count)):
        on = np.flatnonzero((part.paulis.x | part.paulis.z).any(axis=0)).tolist()
        if len(part) == 1:
            made.compose(PauliEvolutionGate(part, time).definition, inplace=True)
        elif len(on) > _MAX_MATRIX_QUBITS:
            cause = f"where terms that do not commute join {len(on)} qubits"
            raise _out_of_reach("PauliEvolutionGate", cause)
        else:
            own = [(text, [*map(on.index, at)], c) for text, at, c in part.to_sparse_list()]
            values, basis = np.linalg.eigh(SparsePauliOp.from_sparse_list(own, len(on)).to_matrix())
            matrix = (basis * np.exp(-1j * time * values)) @ basis.conj().T
            made.append(ExactMatrixGate(matrix, "PauliEvolutionGate"), on)
    return made


def _is_standard(operation: Any) -> bool:
    standard = qiskit_gates().get(operation.name)
    return standard is not None and isinstance(operation, standard.base_class)


def _free_parameters(gate: Gate) -> list[Any]:
    return list(gate.definition.parameters) if gate.params and gate.definition is not None else []


def _wrapped(body: QuantumCircuit) -> Instruction:
    if body.num_clbits:
        made = Instruction("qassay_exact", body.num_qubits, body.num_clbits, [])
    else:
        made = Gate("qassay_exact", body.num_qubits, [])
    made.definition = body
    return made


def _modified(gate: Gate, modifiers: Sequence[Any]) -> Gate:
    """Return an exact gate controlled, inverted or raised to a power, and still exact."""
    for modifier in modifiers:
        if isinstance(modifier, ControlModifier):
            gate = gate.control(
                modifier.num_ctrl_qubits, None, modifier.ctrl_state, annotated=False
            )
        elif not isinstance(modifier, PowerModifier):
            gate = _wrapped(gate.definition.inverse())
        elif gate.num_qubits <= _MAX_MATRIX_QUBITS:
            gate = ExactMatrixGate(Operator(gate).power(modifier.power).data, "a power of a gate")
        else:
            raise _out_of_reach("a power of a gate", f"on {gate.num_qubits} qubits")
    return gate


def _agree(gate: Gate, other: Gate) -> bool:
    """Return whether two operations can be shown to do the same as Qiskit runs them."""
    if gate.num_qubits > 2 * _MAX_MATRIX_QUBITS:
        return False
    state = random_statevector(2**gate.num_qubits, seed=0)
    one, another = (state.evolve(_as_run(operation)).data for operation in (gate, other))
    return _apart(one, another) < 10 * _EXACT


def _as_run(operation: Any) -> QuantumCircuit:
    circuit = QuantumCircuit(operation.num_qubits)
    circuit.append(operation, circuit.qubits)
    operations = Flattening.of(circuit, [(), ()]).operations
    return to_qiskit(Circuit(circuit.num_qubits, 0, tuple(operations)))


def _apart(one: Amplitudes, other: Amplitudes) -> float:
    """Return the distance between two states, at the best global phase."""
    return float(np.linalg.norm(one - np.exp(1j * np.angle(np.vdot(other, one))) * other))


def _mended(operation: Any, body: QuantumCircuit | None) -> Gate | None:
    """Return a gate that does what an operation holds as numbers, if `body` does not."""
    if isinstance(operation, PauliEvolutionGate):
        return None  # Its body is the gate of its matrix.
    if isinstance(operation, StatePreparation | Isometry):
        return _mended_isometry(operation, body)
    on = list(range(operation.num_qubits))
    if isinstance(operation, UCGate) and not operation.up_to_diagonal:
        is_simplified, kept = operation.simp_contr
        on = [0, *sorted(len(on) - int(k) for k in kept)] if is_simplified else on
        blocks = np.array(operation.params, complex)
    elif isinstance(operation, Gate) and len(on) <= _MAX_MATRIX_QUBITS:
        try:
            blocks = np.array([operation.to_matrix()], complex)
        except CircuitError:
            return None
    else:
        return None
    if body is not None:
        state = random_statevector(2 ** len(on), seed=0).data
        wanted = (blocks @ state.reshape(len(blocks), -1, 1)).ravel()
        given, wanted = (_spread(vector, on, body.num_qubits) for vector in (state, wanted))
        if np.linalg.norm(Statevector(given).evolve(body).data - wanted) < _EXACT:
            return None
    if not isinstance(operation, UCGate):
        return ExactMatrixGate(blocks[0], f"the gate {operation.name}")
    return _wrapped(QuantumCircuit(operation.num_qubits).compose(multiplexer(blocks), on))


def _mended_isometry(operation: Any, body: QuantumCircuit | None) -> Gate | None:
    """As `_mended`, for an operation that only says what becomes of the first basis states."""
    if isinstance(operation, Isometry):
        columns = np.array(operation.iso_data, complex)
    elif len(operation.params) == 2**operation.num_qubits:
        columns = np.array(operation.params, complex)[:, None]
    else:
        return None  # It is a label or a basis state.
    size, count = columns.shape
    on, is_inverse = list(range(size.bit_length() - 1)), operation.name.endswith("_dg")
    if body is not None:
        state = random_statevector(count, seed=0).data if count > 1 else np.ones(1)
        ends = np.pad(state, (0, size - count)), columns @ state
        given, wanted = (_spread(v, on, body.num_qubits) for v in ends[:: -1 if is_inverse else 1])
        # Qiskit promises no global phase here.
        if _apart(Statevector(given).evolve(body).data, wanted) < 10 * _EXACT:
            return None
    made = QuantumCircuit(operation.num_qubits)
    if count > 1:
        matrix = np.hstack([columns, null_space(columns.conj().T)])
        made.append(ExactMatrixGate(matrix, f"the gate {operation.name}"), on)
    else:
        made.compose(preparation(columns[:, 0]), on, inplace=True)
    return _wrapped(made.inverse() if is_inverse else made)


def _spread(vector: Amplitudes, qubits: list[int], width: int) -> Amplitudes:
    """Return a state of some qubits as one of all, with the others in 0."""
    whole, values = np.zeros(2**width, complex), np.arange(len(vector))
    whole[sum((values >> place & 1) << qubit for place, qubit in enumerate(qubits))] = vector
    return whole
