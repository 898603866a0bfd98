"""Noisy circuits as a state vector for each shot. The shots without a fault share one."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np

from qassay.circuits.model import Counts
from qassay.providers.simulators.fusing import Array, Piece, applied, brought_forward, pieces
from qassay.providers.simulators.gates import matrix, paulis
from qassay.providers.simulators.shots import CHUNK_SHOTS, chunks, drawn, read_out
from qassay.providers.simulators.steps import Step, qubits_of
from qassay.providers.simulators.threads import one_thread

MAX_QUBITS = 20

_BLOCK_QUBITS = 4
_LOOK_BACK = 8
_AMPLITUDES = 2**18
_DRAWS = 2**22

Faults = dict[int, dict[int, int]]
"""What goes wrong in one shot: for each block, and each step in it, the number of a Pauli."""


class _Block:
    """Neighbouring gates on a few qubits, which pass over the state as one."""

    def __init__(self, steps: Sequence[Step], own: list[Piece]) -> None:
        self._steps, self._pieces = steps, own
        self.qubits = sorted({qubit for piece in own for qubit in piece.qubits})
        self.piece_of = {
            index: number
            for number, piece in enumerate(own)
            for run in (*piece.runs, [piece.gate])
            for index in run
        }
        self._parts = [self._part(piece, {}) for piece in own]
        self.faultless = self.matrix({})

    def matrix(self, faults: Mapping[int, int]) -> Array:
        parts = list(self._parts)
        for number in {self.piece_of[index] for index in faults}:
            parts[number] = self._part(self._pieces[number], faults)
        return reduce(np.dot, parts[::-1])

    def _part(self, piece: Piece, faults: Mapping[int, int]) -> Array:
        def matrix_at(index: int) -> Array:
            op = self._steps[index].op
            gate = matrix(op.name, op.params)
            return paulis(len(op.qubits))[faults[index]] @ gate if index in faults else gate

        size = 2 ** len(self.qubits)
        whole = np.eye(size).reshape((2,) * len(self.qubits) + (size,))
        whole, order = brought_forward(whole, self.qubits, piece.qubits)
        whole = applied(piece.product(matrix_at), whole)
        return brought_forward(whole, order, self.qubits)[0].reshape(size, size)


@one_thread()
def sample(steps: Sequence[Step], num_clbits: int, *, shots: int, seed: int) -> Counts:
    """Return the counts of a circuit that measures only at the end."""
    qubits = qubits_of(steps)
    blocks = [_Block(steps, own) for own in _grouped(pieces(steps))]
    sites = [(k, i) for k, block in enumerate(blocks) for i in block.piece_of if steps[i].faults]
    bounds = [np.cumsum(steps[index].faults) for _, index in sites]
    rates = np.array([bound[-1] for bound in bounds])
    faultless, order = _shares(blocks, qubits, [{}], np.complex128)
    random = np.random.default_rng(seed)
    together = max(8, _AMPLITUDES >> len(qubits))
    counts: Counter[int] = Counter()
    for size in chunks(shots, min(CHUNK_SHOTS, _DRAWS // max(1, len(sites)))):
        draws = random.random((len(sites), size))
        hit: dict[int, Faults] = defaultdict(dict)  # In the order of their first faults.
        for site, shot in np.argwhere(draws < rates[:, None]).tolist():
            block, index = sites[site]
            pauli = 1 + int(bounds[site].searchsorted(draws[site, shot], "right"))
            hit[shot].setdefault(block, {})[index] = pauli
        faulty = list(hit.values())
        outcomes = [drawn(faultless[:, 0], size - len(faulty), random)]
        for start in range(0, len(faulty), together):
            shares, _ = _shares(blocks, qubits, faulty[start : start + together], np.complex64)
            outcomes += [drawn(column, 1, random) for column in shares.T]
        bits = np.zeros((num_clbits, size), dtype=bool)
        counts.update(read_out(np.concatenate(outcomes), order, steps, bits, random))
    return dict(counts)


def _grouped(ordered: Sequence[Piece]) -> list[list[Piece]]:
    groups: list[tuple[set[int], list[Piece]]] = []
    last: dict[int, int] = {}
    for piece in ordered:
        earliest = max(len(groups) - _LOOK_BACK, *(last.get(qubit, 0) for qubit in piece.qubits))
        for number in range(earliest, len(groups) + 1):
            if number == len(groups):
                groups.append((set(), []))
            qubits, own = groups[number]
            if len(qubits.union(piece.qubits)) <= _BLOCK_QUBITS:
                qubits.update(piece.qubits)
                own.append(piece)
                last.update(dict.fromkeys(piece.qubits, number))
                break
    return [own for _, own in groups]


def _shares(
    blocks: Sequence[_Block], order: list[int], shots: Sequence[Faults], precision: type
) -> tuple[Array, list[int]]:
    """Return a column of probabilities for each shot, and the order of its qubits."""
    hits = defaultdict(list)
    for column, faults in enumerate(shots):
        for number, own in faults.items():
            hits[number].append((column, own))
    state: Array = np.zeros((2,) * len(order) + (1,), dtype=precision)
    state.flat[0] = 1
    for number, block in enumerate(blocks):
        before, order = brought_forward(state, order, block.qubits)
        if number in hits and before.shape[-1] < len(shots):
            before = before.repeat(len(shots), axis=-1)
        state = applied(block.faultless.astype(precision), before)
        for column, own in hits.get(number, ()):
            state[..., column] = applied(block.matrix(own).astype(precision), before[..., column])
    return abs(state.reshape(-1, len(shots))) ** 2, order
