"""Trying a circuit as a matrix product state, to learn whether Aer can hold it as one.

Aer can only be told to truncate, and cannot be stopped when a state grows. So one shot is first
followed here, with the qubits moved as Aer moves them.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.linalg import svd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from qassay.providers.simulators.fusing import Array
from qassay.providers.simulators.gates import matrix, paulis
from qassay.providers.simulators.shots import holding
from qassay.providers.simulators.steps import Step, qubits_of
from qassay.providers.simulators.threads import one_thread

ROUNDING = 1e-16
"""The weight that is dropped at a bond, here and by Aer. Double precision cannot add it to 1."""

GATE_SECONDS = 2.5e-5
"""About what Aer takes for a two-qubit gate on a product state."""

_SECONDS_PER_CUBE = 1e-8


class _OverBudget(Exception):
    pass


def chain_order(steps: Sequence[Step]) -> list[int]:
    """Return the qubits in an order that keeps those of each gate close together."""
    qubits = qubits_of(steps)
    place = {qubit: index for index, qubit in enumerate(qubits)}
    pairs = np.array([(place[a], place[b]) for op, _ in steps for a, b in pairwise(op.qubits)])
    if not len(pairs):
        return qubits
    graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(qubits),) * 2).tocsr()
    order = reverse_cuthill_mckee(graph)
    if abs(np.diff(order.argsort()[pairs])).sum() < abs(np.diff(pairs)).sum():
        return [qubits[index] for index in order]
    return qubits


@one_thread()
def shot_seconds(steps: Sequence[Step], num_clbits: int, *, bond: int, seconds: float) -> float:
    """Return about how long Aer takes for one shot, or infinity if a limit is passed on the way.

    The time is counted from the sizes of the matrices, so it is the same on every machine.
    """
    order = chain_order(steps)
    chain = _Chain(order, bond, seconds)
    random = np.random.default_rng(0)
    bits = np.zeros((num_clbits, 1), dtype=bool)
    ends = len(steps)
    while ends and steps[ends - 1].op.name == "measure":
        ends -= 1
    read = {bit for op, _ in steps for condition in op.conditions for bit in condition.clbits}
    try:
        for op, faults in steps[:ends]:
            if op.conditions and not holding(op.conditions, bits)[0]:
                continue
            if op.name == "reset":
                if chain.measure(op.qubits[0], random.random()):
                    chain.apply(matrix("x", ()), op.qubits)
            elif op.name != "measure":
                gate = matrix(op.name, op.params)
                if faults and (draw := random.random()) < sum(faults):
                    gate = paulis(len(op.qubits))[1 + np.cumsum(faults).searchsorted(draw)] @ gate
                chain.apply(gate, op.qubits)
            elif op.clbits[0] in read:  # Aer may put off the others, and the state stays whole.
                bits[op.clbits[0]] = chain.measure(op.qubits[0], random.random())
        for site, qubit in enumerate(order):  # Aer does so before it samples.
            chain.move(qubit, site)
    except _OverBudget:
        return math.inf
    return chain.seconds


class _Chain:
    """Tensors with axes (left, qubit, right), orthonormal on either side of a centre."""

    def __init__(self, order: Sequence[int], most_bond: int, most_seconds: float) -> None:
        self._order = list(order)
        self._tensors: list[Array] = [np.array([[[1], [0j]]]) for _ in order]
        self._centre = 0
        self._most_bond, self._most_seconds = most_bond, most_seconds
        self.seconds = 0.0

    def apply(self, gate: Array, qubits: Sequence[int]) -> None:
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
            self._act(matrix("swap", ()), site, 2)
            self._order[site : site + 2] = qubit, self._order[site]

    def measure(self, qubit: int, draw: float) -> bool:
        site = self._order.index(qubit)
        self._centre_on(site)
        tensor = self._tensors[site].copy()
        value = bool(draw < np.linalg.norm(tensor[:, 1]) ** 2)
        tensor[:, 1 - value] = 0
        self._tensors[site] = tensor / np.linalg.norm(tensor)
        return value

    def _act(self, gate: Array, first: int, width: int) -> None:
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
                raise _OverBudget
            u, values, v = _decomposed(rest)
            bond = int(np.count_nonzero(np.cumsum(values[::-1] ** 2) > ROUNDING))
            if bond > self._most_bond:
                raise _OverBudget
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


def _decomposed(block: Array) -> tuple[Array, Array, Array]:
    try:
        u, values, v = np.linalg.svd(block, full_matrices=False)
    except np.linalg.LinAlgError:  # The quick algorithm now and then fails to converge.
        u, values, v = svd(block, full_matrices=False, lapack_driver="gesvd")
    return u, values, v
