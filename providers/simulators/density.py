"""Narrow noisy circuits, as the expectation of every Pauli. The shots then cost almost nothing."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

import numpy as np

from qassay.circuits.model import Counts
from qassay.noise.schedule import final_measurements
from qassay.providers.simulators.fusing import Array, applied, brought_forward, pieces
from qassay.providers.simulators.gates import commutation, matrix, paulis
from qassay.providers.simulators.shots import CHUNK_SHOTS, Bits, chunks, drawn, holding, read_out
from qassay.providers.simulators.steps import Step, qubits_of
from qassay.providers.simulators.threads import one_thread

MAX_ENTRIES = 4**11

_ZERO = np.array([1.0, 0, 0, 1])
_ONE = np.array([1.0, 0, 0, -1])
_TO_SHARES = np.array([[0.5, 0.5], [0.5, -0.5]])


def entries(steps: Sequence[Step]) -> int:
    """Return the size of the state: 4 for each qubit, times 2 for each early measurement."""
    operations = [op for op, _ in steps]
    early = sum(op.name == "measure" for op in operations) - len(final_measurements(operations))
    return 1 << 2 * len(qubits_of(steps)) + early


@one_thread()
def sample(steps: Sequence[Step], num_clbits: int, *, shots: int, seed: int) -> Counts:
    """Return the counts of a circuit."""
    final = final_measurements([op for op, _ in steps])
    order = qubits_of(steps)
    # The last axis is for the branches: one for each record of the measurements so far.
    state, bits = np.ones(1), np.zeros((num_clbits, 1), dtype=bool)
    for _ in order:
        state = np.multiply.outer(_ZERO, state)
    early = (step for index, step in enumerate(steps) if index not in final)
    for classical, group in groupby(early, lambda step: bool(step.op.clbits or step.op.conditions)):
        own = list(group)
        if classical:
            for step in own:
                state, order = brought_forward(state, order, step.op.qubits)
                state, bits = _branched(state, bits, step)
        else:
            transfers = [_transfer(op.name, op.params, faults) for op, faults in own]
            for piece in pieces(own):
                state, order = brought_forward(state, order, piece.qubits)
                state = applied(piece.product(transfers.__getitem__), state)

    shares = state[(slice(None, None, 3),) * len(order)]
    for _ in order:
        shares = np.tensordot(shares, _TO_SHARES, (0, 0))
    ends = [steps[index] for index in sorted(final)]
    random = np.random.default_rng(seed)
    counts: Counter[int] = Counter()
    for size in chunks(shots, CHUNK_SHOTS):
        branches, outcomes = np.divmod(drawn(shares.ravel(), size, random), 2 ** len(order))
        counts.update(read_out(outcomes, order, ends, bits[:, branches], random))
    return dict(counts)


def _branched(state: Array, bits: Bits, step: Step) -> tuple[Array, Bits]:
    """Return the branches after a measurement or a condition, on the first qubits of `state`."""
    op, faults = step
    holds = holding(op.conditions, bits)
    before, states, records = state[..., holds], [state[..., ~holds]], [bits[:, ~holds]]
    if op.name == "measure":
        up, down = faults or (0.0, 0.0)
        for value, (zero, one) in enumerate([(1 - up, down), (up, 1 - down)]):
            reading = (zero * np.outer(_ZERO, _ZERO) + one * np.outer(_ONE, _ONE)) / 2
            states.append(applied(reading, before))
            records.append(bits[:, holds])
            records[-1][op.clbits[0]] = value
    else:
        states.append(applied(_transfer(op.name, op.params, faults), before))
        records.append(bits[:, holds])
    return np.concatenate(states, axis=-1), np.concatenate(records, axis=-1)


@lru_cache(maxsize=2**14)
def _transfer(name: str, params: tuple[float, ...], faults: tuple[float, ...]) -> Array:
    """Return what a gate and its faults do to the Paulis' expectations."""
    transfer: Array
    if name == "reset":
        width, transfer = 1, np.outer(_ZERO, [1, 0, 0, 0])
    else:
        unitary = matrix(name, params)
        width = len(unitary).bit_length() - 1
        basis = paulis(width)
        images = (unitary @ basis @ unitary.conj().T).reshape(len(basis), -1)
        transfer = (basis.reshape(len(basis), -1).conj() @ images.T).real / len(unitary)
    if faults:
        transfer *= (commutation(width) @ [1 - sum(faults), *faults])[:, None]
    return transfer
