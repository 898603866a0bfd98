"""Gate matrices. The first operand is the lowest bit of a row or column number, as in Qiskit."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from qassay.circuits.convert import qiskit_gate
from qassay.circuits.model import Operation


@lru_cache(maxsize=8192)
def gate_matrix(name: str, params: tuple[float, ...] = ()) -> NDArray[np.complex128]:
    """Return the read-only unitary of a standard gate."""
    matrix = np.array(qiskit_gate(Operation(name, (), params)).to_matrix(), dtype=np.complex128)
    matrix.flags.writeable = False
    return matrix
