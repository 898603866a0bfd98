"""Merging small gates into few large matrices, and applying those to a tensor.

Here the first qubit of a matrix is its most significant one, as a tensor's first axis is.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qassay.providers.simulators.steps import Step

Array = NDArray[Any]


class Piece(NamedTuple):
    """A gate with the one-qubit gates just before it, by their places among the steps.

    Attributes:
        runs: Those gates, for each of `qubits`.
    """

    qubits: tuple[int, ...]
    runs: list[list[int]]
    gate: int

    def product(self, matrix_at: Callable[[int], Array]) -> Array:
        """Return the matrix of the whole, given that of each step."""
        last = matrix_at(self.gate)
        if not any(self.runs):
            return last
        nothing = np.eye(round(len(last) ** (1 / len(self.qubits))))
        runs = [reduce(np.dot, map(matrix_at, run[::-1])) if run else nothing for run in self.runs]
        whole: Array = last @ reduce(_kron, runs)
        return whole


def pieces(steps: Sequence[Step]) -> list[Piece]:
    """Return the gates among `steps`, in an order that can run. Any measurement must be final."""
    found = []
    runs: dict[int, list[int]] = {}
    for index, (op, _) in enumerate(steps):
        if len(op.qubits) > 1:
            found.append(Piece(op.qubits, [runs.pop(qubit, []) for qubit in op.qubits], index))
        elif op.name != "measure":
            runs.setdefault(op.qubits[0], []).append(index)
    return found + [Piece((qubit,), [run[:-1]], run[-1]) for qubit, run in runs.items()]


def brought_forward(
    tensor: Array, order: Sequence[int], qubits: Sequence[int]
) -> tuple[Array, list[int]]:
    """Return `tensor`, whose first axes are for the qubits in `order`, with `qubits` first."""
    new = [*qubits, *(qubit for qubit in order if qubit not in qubits)]
    axes = [*map(order.index, new), *range(len(order), tensor.ndim)]
    return np.ascontiguousarray(tensor.transpose(axes)), new


def applied(matrix: Array, tensor: Array) -> Array:
    """Return `tensor` after `matrix` has acted on its first axes."""
    return (matrix @ tensor.reshape(len(matrix), -1)).reshape(tensor.shape)


def _kron(left: Array, right: Array) -> Array:
    # Numpy's own takes ten times as long at this size.
    return (left[:, None, :, None] * right[None, :, None, :]).reshape(len(left) * len(right), -1)
