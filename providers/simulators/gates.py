"""What a gate does, whatever it is called: its matrix, and its tableau if it is Clifford."""

from functools import cache, lru_cache, reduce
from itertools import product

import numpy as np
import stim
from numpy.typing import NDArray

from qassay.circuits.convert import qiskit_gate
from qassay.circuits.model import Operation

Matrix = NDArray[np.complex128]

_ROUNDING = 1e-9
_PAULIS = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])


@cache
def paulis(width: int) -> Matrix:
    """Return the matrices of II, IX, ... ZZ."""
    return np.array([reduce(np.kron, word) for word in product(_PAULIS, repeat=width)])


@cache
def commutation(width: int) -> NDArray[np.int64]:
    """Return 1 for each two of those Paulis that commute, and -1 for the others."""
    signs = np.array([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]])
    return reduce(np.kron, [signs] * width)


@lru_cache(maxsize=2**14)
def matrix(name: str, params: tuple[float, ...]) -> Matrix:
    """Return a gate's matrix, with its first qubit most significant, unlike Qiskit's."""
    gate = qiskit_gate(Operation(name, (), params))
    entries = np.array(gate.to_matrix(), dtype=complex)
    return entries.T.reshape((2,) * 2 * gate.num_qubits).T.reshape(entries.shape)


@lru_cache(maxsize=2**14)
def tableau(name: str, params: tuple[float, ...]) -> stim.Tableau | None:
    """Return a gate's tableau, or None if it is not Clifford.

    Stim's own conversion would round a small rotation away.

    Examples:
        >>> tableau("rz", (np.pi / 2,)) == stim.Tableau.from_named_gate("S")
        True
        >>> tableau("rz", (1.5708,)) is None
        True
    """
    unitary = matrix(name, params)
    width = len(unitary).bit_length() - 1
    basis, images = paulis(width), []
    for letter, qubit in product((1, 3), range(width)):
        image = unitary @ basis[letter * 4 ** (width - 1 - qubit)] @ unitary.conj().T
        weights = np.einsum("kij,ji->k", basis, image).real / len(unitary)
        if np.count_nonzero(abs(weights) > _ROUNDING) != 1:
            return None
        word = int(abs(weights).argmax())
        letters = [int(k) for k in np.unravel_index(word, (4,) * width)]
        images.append(stim.PauliString(letters) * round(weights[word]))
    return stim.Tableau.from_conjugated_generators(xs=images[:width], zs=images[width:])


def is_clifford(op: Operation) -> bool:
    """Return whether `op`, if it runs, takes stabilizer states to stabilizer states."""
    return op.name in ("measure", "reset", "barrier") or tableau(op.name, op.params) is not None
