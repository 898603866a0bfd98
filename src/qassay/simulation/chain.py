"""A matrix product state, which raises `TooWideError` past its limits."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy.linalg import svd

from qassay.circuits.gates import gate_matrix
from qassay.simulation.dense import Amplitudes
from qassay.simulation.states import TooWideError

ROUNDING = 1e-16
"""The weight that is dropped at a bond, here and by Aer. Double precision cannot add it to 1."""

GATE_SECONDS = 2.5e-5
"""About what Aer takes for a two-qubit gate on a product state."""

_SECONDS_PER_CUBE = 1e-8


class Chain:
    """Tensors with axes (left, qubit, right), orthonormal on either side of a centre.

    It starts in all zeros. The first qubit of a gate is its most significant one.

    Attributes:
        error: A bound on the norm of all that was dropped, at most `rounding` of weight at a time.
    """

    def __init__(
        self, order: Sequence[int], most_bond: int, most_seconds: float, rounding: float = ROUNDING
    ) -> None:
        self._order = list(order)
        self._tensors: list[Amplitudes] = [np.array([[[1], [0j]]]) for _ in order]
        self._centre = 0
        self._most_bond, self._most_seconds = most_bond, most_seconds
        self._rounding, self.seconds, self.error = rounding, 0.0, 0.0

    def apply(self, gate: Amplitudes, qubits: Sequence[int]) -> None:
        first = min(map(self._order.index, qubits))
        if len(qubits) == 1:
            self._tensors[first] = gate @ self._tensors[first]
            self.seconds += GATE_SECONDS / 8
            return
        lined = sorted(qubits, key=self._order.index)
        for offset, qubit in enumerate(lined):
            self.move(qubit, first + offset)
        axes = [qubits.index(qubit) for qubit in lined]
        turned = gate.reshape((2,) * 2 * len(axes)).transpose(*axes, *np.add(axes, len(axes)))
        self._act(turned.reshape(gate.shape), first, len(qubits))

    def move(self, qubit: int, to: int) -> None:
        for site in range(self._order.index(qubit) - 1, to - 1, -1):
            self._act(gate_matrix("swap"), site, 2)
            self._order[site : site + 2] = qubit, self._order[site]

    def measure(self, qubit: int, draw: float) -> bool:
        site = self._order.index(qubit)
        self._centre_on(site)
        tensor = self._tensors[site].copy()
        value = bool(draw < np.linalg.norm(tensor[:, 1]) ** 2)
        tensor[:, 1 - value] = 0
        self._tensors[site] = tensor / np.linalg.norm(tensor)
        return value

    def amplitude_of_zeros(self) -> complex:
        return complex(reduce(np.dot, (tensor[:, 0] for tensor in self._tensors))[0, 0])

    def _act(self, gate: Amplitudes, first: int, width: int) -> None:
        self._centre_on(min(max(self._centre, first), first + width - 1))
        rest = self._tensors[first]
        left = len(rest)
        for tensor in self._tensors[first + 1 : first + width]:
            rest = rest.reshape(-1, len(tensor)) @ tensor.reshape(len(tensor), -1)
        rest = gate @ rest.reshape(left, len(gate), -1)
        for site in range(first, first + width - 1):
            rest = rest.reshape(2 * left, -1)
            self.seconds += GATE_SECONDS + _SECONDS_PER_CUBE * rest.size * min(rest.shape)
            if self.seconds > self._most_seconds:
                raise TooWideError
            u, values, v = _decomposed(rest)
            bond = int(np.count_nonzero(np.cumsum(values[::-1] ** 2) > self._rounding))
            if bond > self._most_bond:
                raise TooWideError
            self.error += math.hypot(*values[bond:])
            self._tensors[site] = u[:, :bond].reshape(left, 2, bond)
            rest, left = values[:bond, None] * v[:bond], bond
        self._centre = first + width - 1
        self._tensors[self._centre] = rest.reshape(left, 2, -1)

    def _centre_on(self, site: int) -> None:
        tensors = self._tensors
        for at in range(self._centre, site):
            q, r = np.linalg.qr(tensors[at].reshape(-1, tensors[at].shape[2]))
            tensors[at] = q.reshape(-1, 2, len(r))
            tensors[at + 1] = np.tensordot(r, tensors[at + 1], 1)
        for at in range(self._centre, site, -1):
            q, r = np.linalg.qr(tensors[at].reshape(len(tensors[at]), -1).T)
            tensors[at] = q.T.reshape(len(r), 2, -1)
            tensors[at - 1] = tensors[at - 1] @ r.T
        self._centre = site


def _decomposed(block: Amplitudes) -> tuple[Amplitudes, Amplitudes, Amplitudes]:
    try:
        u, values, v = np.linalg.svd(block, full_matrices=False)
    except np.linalg.LinAlgError:  # The quick algorithm now and then fails to converge.
        u, values, v = svd(block, full_matrices=False, lapack_driver="gesvd")
    return u, values, v
