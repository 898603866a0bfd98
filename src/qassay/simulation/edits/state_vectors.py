"""Edits of any narrow circuit, on full state vectors.

Every edit is a small unitary put into the circuit. A checkpoint that needs only a few overlaps is
walked backward once, and meets every edit with one inner product, as in adjoint differentiation
(Jones and Gacon, 2020). For the others, the edited states are carried forward in batches.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np

from qassay.simulation.budget import TooHardError
from qassay.simulation.dense import Amplitudes, apply, from_rows, rows, zeros
from qassay.simulation.edits.model import (
    Checkpoint,
    EditableCircuit,
    EditGroup,
    EditSimulator,
    Readings,
)
from qassay.simulation.edits.vector_readers import OverlapReader, VectorReader, reader_of
from qassay.simulation.gates import MatrixGate, fuse
from qassay.simulation.logic.planes import Vector
from qassay.simulation.tolerances import EXACT_LOSS

SECONDS_PER_AMPLITUDE = 6e-9
"""What it takes to move one amplitude through memory, as a pass over a state does."""

# What may be walked backward together: so many bras, in 256 MiB.
_MAX_BRAS, _MAX_AMPLITUDES = 48, 2**24
# A batch that is carried forward stays in the processor's cache.
_BATCH_AMPLITUDES = 2**18
# How many gates fusing makes into one pass, and what Python adds to a pass, in amplitudes.
_GATES_PER_PASS, _PASS_OVERHEAD = 8, 2**12
# Fused runs start at multiples of these, so that neighbouring edits share most of theirs.
_NEAR, _FAR = 8, 256
# Finding the span of more states than this takes longer than carrying them all.
_MAX_SPANNED = 128


class VectorEdits(EditSimulator):
    """It refuses a circuit that is not dense."""

    def __init__(self, circuit: EditableCircuit) -> None:
        super().__init__(circuit)
        if not circuit.is_dense:
            raise TooHardError
        self._width = circuit.width
        self._fused: dict[tuple[int, int], list[MatrixGate]] = {}
        self._readers: dict[Checkpoint, VectorReader] = {}

    def _reader(self, checkpoint: Checkpoint) -> VectorReader:
        if checkpoint not in self._readers:
            self._readers[checkpoint] = reader_of(self.circuit, checkpoint)
        return self._readers[checkpoint]

    def _advance(self, states: Amplitudes, start: int, end: int) -> Amplitudes:
        """Return a batch after the gates from `start` up to `end`."""
        while start < end:
            grid = _NEAR if start % _NEAR else _FAR
            stop = min(end, start - start % grid + grid)
            if (start, stop) not in self._fused:
                self._fused[start, stop] = list(fuse(self.circuit.gates[start:stop]))
            states, start = _after(states, self._fused[start, stop]), stop
        return states

    def _states_at(self, indices: Iterable[int]) -> Iterator[Amplitudes]:
        """Yield the circuit's state before each of `indices`, which must not decrease."""
        state, at = zeros(self._width), 0
        for index in indices:
            state, at = self._advance(state, at, index), index
            yield state

    def originals(self, checkpoints: Sequence[Checkpoint]) -> list[Vector]:
        ordered = sorted(checkpoints, key=lambda point: point.index)
        states = zip(ordered, self._states_at([point.index for point in ordered]), strict=True)
        found = {point: self._reader(point).read(state) for point, state in states}
        return [found[point] for point in checkpoints]

    def overlaps(self, edits: Sequence[EditGroup]) -> Iterator[Vector]:
        """Measured outcomes do not interfere, so the phase of each does not count."""
        first_record = self.circuit.first_record
        for group, state in zip(edits, self._states_at(g.first.index for g in edits), strict=True):
            wires, matrices = group.first.wires, group.matrices[0]
            records = [wire for wire in range(first_record, self._width) if wire not in wires]
            size = 2 ** len(wires)
            branches = rows(state, (*wires, *records)).reshape(2 ** len(records), size, -1)
            local = branches.conj() @ branches.swapaxes(1, 2)
            # The measured bits that a condition reads are the last of its wires.
            cases = 2 ** sum(wire >= first_record for wire in wires)
            blocks = (-1, cases, size // cases, cases, size // cases)
            parts = np.einsum("mcicj,ecicj->mec", matrices.reshape(blocks), local.reshape(blocks))
            yield abs(parts).sum(axis=(1, 2))

    def _split(
        self, edits: Sequence[EditGroup], checkpoints: Sequence[Checkpoint]
    ) -> tuple[list[OverlapReader], list[Checkpoint]]:
        """Return the readers for which walking backward is quicker, and the other checkpoints."""
        room, back = min(_MAX_BRAS, _MAX_AMPLITUDES >> self._width), []
        if all(len(group.places) == 1 for group in edits):
            able = (r for r in map(self._reader, checkpoints) if isinstance(r, OverlapReader))
            for reader in sorted(able, key=lambda reader: reader.size):
                room -= reader.size
                if room >= 0:
                    back.append(reader)
        ahead = (point for point in checkpoints if self._reader(point) not in back)
        return back, sorted(ahead, key=lambda point: point.moment)

    def seconds(self, edits: Sequence[EditGroup], checkpoints: Sequence[Checkpoint]) -> float:
        (back, ahead), size = self._split(edits, checkpoints), 2.0**self._width
        work = len(edits) * ((2 + sum(reader.size for reader in back)) * size + _PASS_OVERHEAD)
        terms = sum(len(w) for point in ahead if (w := point.quantity.weights) is not None)
        for group in edits if ahead else ():
            later = [point.index for point in ahead if point.index >= group.first.index]
            gates = max(later, default=0) - group.first.index
            passes = max(gates, 0) / _GATES_PER_PASS + 2 * len(later) + 4 * len(group.places)
            work += (passes + 3 * terms) * (group.size * size + _PASS_OVERHEAD)
        return work * SECONDS_PER_AMPLITUDE

    def readings(self, edits: Sequence[EditGroup], checkpoints: Sequence[Checkpoint]) -> Readings:
        back, ahead = self._split(edits, checkpoints)
        if back:
            yield from self._walk_back(edits, back)
        if ahead:
            yield from self._walk_ahead(edits, ahead)

    def _walk_back(self, edits: Sequence[EditGroup], readers: Sequence[OverlapReader]) -> Readings:
        """Carry the state and the readers' bras from the last checkpoint to the first edit."""
        waiting = sorted(readers, key=lambda reader: reader.checkpoint.moment)
        by_index = defaultdict(list)
        for group in edits:
            by_index[group.first.index].append(group)
        end = waiting[-1].checkpoint.index
        state = self._advance(zeros(self._width), 0, end)
        bras, columns = state[..., :0], {}
        for index in range(end, min(by_index) - 1, -1):
            if index < end:
                wires, matrix, _ = self.circuit.gates[index]
                state, bras = apply(state, wires, matrix.conj().T), apply(bras, wires, matrix.T)
            while waiting and waiting[-1].checkpoint.index == index:
                reader = waiting.pop()
                columns[reader] = slice(bras.shape[-1], bras.shape[-1] + reader.size)
                bras = np.concatenate([bras, reader.bras()], axis=-1)
            without = {0: bras}
            for group in by_index[index]:
                _, after, wires, drops = group.first
                if drops not in without:
                    undoing = self.circuit.undoing(group.first)[::-1]
                    without[drops] = _after(bras, [g._replace(matrix=g.matrix.T) for g in undoing])
                # This matrix takes a flattened insertion to its overlaps.
                left = rows(without[drops], wires).reshape(2 ** len(wires), -1, bras.shape[-1])
                transfer = (rows(state, wires) @ left).reshape(-1, bras.shape[-1])
                overlaps = (group.matrices[0].reshape(group.size, -1) @ transfer).T
                for reader, its in columns.items():
                    if reader.checkpoint.number > after:
                        yield group.rows, reader.checkpoint, reader.combine(overlaps[its])

    def _walk_ahead(
        self, edits: Sequence[EditGroup], checkpoints: Sequence[Checkpoint]
    ) -> Readings:
        """Carry the edited states forward. Groups that act once, at one moment, share batches."""
        last, together = checkpoints[-1], defaultdict(list)
        for group in (group for group in edits if group.first[:2] < last.moment):
            together[*group.first[:2], group.first_row if group.places[1:] else -1].append(group)
        size = max(_BATCH_AMPLITUDES >> self._width, 8)
        states = self._states_at(index for index, _, _ in together)
        for groups, state in zip(together.values(), states, strict=True):
            members = [(group, row) for group in groups for row in range(group.size)]
            index, events = groups[0].first.index, groups[0].events(checkpoints)[1:]
            is_far = last.index - index > 4 * _GATES_PER_PASS and len(groups) > 1
            for some in (members[first : first + size] for first in range(0, len(members), size)):
                batch, at = self._edited(state, some), index
                is_worth = is_far and len(some) <= _MAX_SPANNED
                batch, mix = _spanning(batch) if is_worth else (batch, None)
                for later, event in events:
                    batch, at = self._advance(batch, at, later), later
                    if isinstance(event, Checkpoint):
                        whole = batch if mix is None else _mixed(batch, mix)
                        numbers = [group.first_row + row for group, row in some]
                        yield numbers, event, self._reader(event).read(whole)
                    else:
                        place, matrices = event
                        batch = _apply_each(batch, place.wires, matrices[[row for _, row in some]])
                        batch = _after(batch, self.circuit.undoing(place))

    def _edited(self, state: Amplitudes, members: Sequence[tuple[EditGroup, int]]) -> Amplitudes:
        """Return a batch of the state after each of some edits, given by group and row."""
        parts = []
        for place, run in groupby(members, lambda member: member[0].first):
            matrices = np.array([group.matrices[0][row] for group, row in run])
            edited = (matrices @ rows(state, place.wires)).transpose(1, 2, 0)
            part = from_rows(edited, place.wires, self._width)
            parts.append(_after(part, self.circuit.undoing(place)))
        # Written out in memory with the batch's axis last, where gates run most quickly.
        batch = np.empty((*state.shape[:-1], len(members)), complex)
        return np.concatenate(parts, axis=-1, out=batch)


def _after(states: Amplitudes, gates: Sequence[MatrixGate]) -> Amplitudes:
    for gate in gates:
        states = apply(states, gate.wires, gate.matrix)
    return states


def _spanning(states: Amplitudes) -> tuple[Amplitudes, Amplitudes]:
    """Return about half as many states, and the matrix that mixes them into the given ones."""
    columns = states.reshape(-1, states.shape[-1])
    sizes, axes = np.linalg.eigh(columns.conj().T @ columns)
    kept = axes[:, sizes > EXACT_LOSS / 10]
    return _mixed(states, kept), kept.conj().T


def _mixed(states: Amplitudes, mix: Amplitudes) -> Amplitudes:
    return (states.reshape(-1, len(mix)) @ mix).reshape(*states.shape[:-1], -1)


def _apply_each(states: Amplitudes, wires: Sequence[int], matrices: Amplitudes) -> Amplitudes:
    """Return a batch after a gate that is different for each of its states."""
    apart = rows(states, wires).reshape(2 ** len(wires), -1, len(matrices)).transpose(2, 0, 1)
    return from_rows((matrices @ apart).transpose(1, 2, 0), wires, states.ndim - 1)
