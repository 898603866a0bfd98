"""Narrow noisy circuits, as the expectation of every Pauli. The shots then cost almost nothing."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from qassay.circuits.model import Counts
from qassay.providers.simulators.fusing import Array, applied, brought_forward, pieces
from qassay.providers.simulators.gates import commutation, matrix, paulis
from qassay.providers.simulators.shots import CHUNK_SHOTS, chunks, drawn, read_out
from qassay.providers.simulators.steps import Step, qubits_of

MAX_QUBITS = 11

_ZERO = np.array([1.0, 0, 0, 1])
_TO_SHARES = np.array([[0.5, 0.5], [0.5, -0.5]])


def sample(steps: Sequence[Step], num_clbits: int, *, shots: int, seed: int) -> Counts:
    """Return the counts of a circuit that measures only at the end."""
    order = qubits_of(steps)
    state = np.ones(())
    for _ in order:
        state = np.multiply.outer(_ZERO, state)
    transfers = [_transfer(op.name, op.params, faults) for op, faults in steps]
    for piece in pieces(steps):
        state, order = brought_forward(state, order, piece.qubits)
        state = applied(piece.product(transfers.__getitem__), state)

    shares = state[(slice(None, None, 3),) * len(order)]
    for _ in order:
        shares = np.tensordot(shares, _TO_SHARES, (0, 0))
    random = np.random.default_rng(seed)
    counts: Counter[int] = Counter()
    for size in chunks(shots, CHUNK_SHOTS):
        counts.update(
            read_out(drawn(shares.ravel(), size, random), order, steps, num_clbits, random)
        )
    return dict(counts)


@lru_cache(maxsize=2**14)
def _transfer(name: str, params: tuple[float, ...], faults: tuple[float, ...]) -> Array:
    """Return what a gate and its faults do to the Paulis' expectations."""
    if name == "measure":
        return np.eye(4)
    unitary = matrix(name, params)
    width = len(unitary).bit_length() - 1
    basis = paulis(width)
    images = (unitary @ basis @ unitary.conj().T).reshape(len(basis), -1)
    transfer: Array = (basis.reshape(len(basis), -1).conj() @ images.T).real / len(unitary)
    if faults:
        transfer *= (commutation(width) @ [1 - sum(faults), *faults])[:, None]
    return transfer
