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
    """Return the matrices of II, IX, ... ZZ. The first letter's qubit is least significant."""
    return np.array([reduce(np.kron, word[::-1]) for word in product(_PAULIS, repeat=width)])


@lru_cache(maxsize=2**14)
def matrix(name: str, params: tuple[float, ...]) -> Matrix:
    """Return a gate's matrix, with its first qubit least significant."""
    return np.array(qiskit_gate(Operation(name, (), params)).to_matrix(), dtype=complex)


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
