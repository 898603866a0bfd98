"""States as lists of their basis states with nonzero amplitudes, at any width.

A gate that permutes basis states only changes their bits. Any other splits each into a few, and
those that meet are added up, which takes a sort. So the cost follows the number of terms, and
arithmetic on a small superposition is quick (compare Jaques and Häner, 2022).
"""

import copy
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qassay.circuits.gates import gate_matrix
from qassay.simulation.budget import Budget, TooHardError
from qassay.simulation.dense import Amplitudes
from qassay.simulation.gates import MatrixGate
from qassay.simulation.inputs import InputBatch
from qassay.simulation.logic.planes import Bits, Vector
from qassay.simulation.outcomes import Outcomes, OutcomeTable
from qassay.simulation.state import State
from qassay.simulation.tolerances import ZERO_AMPLITUDE, ZERO_ENTRY

Indices = NDArray[np.int_]


class SparseState(State):
    """The terms of all states of a batch, in one list.

    A gate's matrix may be a stack of n. Then the batch is n equal runs of states, as `repeated`
    makes them, and each run gets its own matrix.

    Args:
        max_terms: How many terms all its states may have together.
        max_bits: The same for terms times wires.
        cutoff: An amplitude that is dropped.

    Attributes:
        bits: Each term's value of each wire. A wire that is not here is 0 in all.
        owners: Which state each term belongs to.
        terms: Each term's amplitude.
    """

    def __init__(
        self,
        inputs: InputBatch,
        budget: Budget,
        *,
        max_terms: int,
        max_bits: float = 2**24,
        cutoff: float = ZERO_AMPLITUDE,
    ) -> None:
        super().__init__(inputs, budget)
        self.bits, self.owners = inputs.bits(), np.arange(self.count)
        self.terms: Amplitudes = np.ones(self.count, np.complex128)
        self.max_terms, self._max_bits, self._cutoff = max_terms, max_bits, cutoff

    def after(self, gates: Sequence[MatrixGate]) -> Self:
        later = copy.copy(self)
        later.bits = dict(self.bits)
        for gate in gates:
            later._apply(gate)
        return later

    def bit(self, wire: int) -> Bits:
        """Return each term's value of a wire."""
        return self.bits[wire] if wire in self.bits else np.zeros(len(self.terms), bool)

    def picked(self, places: Indices) -> Self:
        """Return it with only the terms at these places."""
        some = copy.copy(self)
        some.bits = {wire: bits.take(places) for wire, bits in self.bits.items()}
        some.owners, some.terms = self.owners[places], self.terms[places]
        return some

    def repeated(self, times: int) -> Self:
        """Return a batch that has all these states, and then all again, so many times."""
        more = self.picked(np.tile(np.arange(len(self.terms)), times))
        more.owners = (np.arange(times)[:, None] * self.count + self.owners).ravel()
        more.count = self.count * times
        return more

    def keys(self, wires: Iterable[int]) -> NDArray[np.void]:
        """Return keys that are equal for terms of one state that agree on `wires`."""
        own = [self.bit(wire) for wire in wires]
        bits = np.array(own, bool).reshape(len(own), len(self.terms))
        owners = self.owners.astype(">u4")[:, None].view(np.uint8)
        octets = np.ascontiguousarray(np.hstack([owners, np.packbits(bits, axis=0).T]))
        return octets.view(f"V{octets.shape[1]}").ravel()

    def products(self, other: "SparseState") -> Self:
        """Return the terms that both have, each with the product of this bra and that ket."""
        wires = sorted({*self.bits, *other.bits})
        self.budget.spend(len(self.terms) * (1e-6 + 2e-8 * len(wires)))
        _, own, theirs = np.intersect1d(self.keys(wires), other.keys(wires), True, True)
        both = self.picked(own)
        both.terms = both.terms.conj() * other.terms[theirs]
        return both

    def pauli_mean(self, wires: Sequence[int], letters: str) -> Vector:
        each = zip(wires, letters.lower(), strict=True)
        both = self.products(self.after([MatrixGate((w,), gate_matrix(p)) for w, p in each]))
        return np.asarray(np.bincount(both.owners, both.terms.real, self.count), float)

    def outcomes(self, wires: Sequence[int]) -> list[Outcomes]:
        # A table has a column for each state, so each term takes the next row of its own column.
        order, sizes = np.argsort(self.owners, kind="stable"), np.bincount(self.owners)
        columns = self.owners[order]
        cells = np.arange(len(order)) - (sizes.cumsum() - sizes)[columns], columns
        if sizes.max() * self.count > 4 * self.max_terms:
            raise TooHardError
        weights = np.zeros((sizes.max(), self.count))
        weights[cells] = abs(self.terms[order]) ** 2
        source = np.zeros(weights.shape, int)
        source[cells] = order
        return [OutcomeTable(weights, {wire: self.bit(wire)[source] for wire in wires})]

    def _apply(self, gate: MatrixGate) -> None:
        count, size = len(self.terms), gate.matrix.shape[-1]
        self.budget.spend(3e-5 + count * 3e-8)
        # A row for each matrix and each value of the wires, with what becomes of that value.
        images = gate.matrix.reshape(-1, size, size).swapaxes(1, 2).reshape(-1, size)
        narrow = np.min_scalar_type(size - 1)  # Bytes are several times quicker than words.
        packed = np.zeros(count, narrow)
        for place, wire in enumerate(gate.wires):
            packed += self.bit(wire) * narrow.type(1 << place)
        row = values = packed.astype(int)
        if len(images) > size:
            row = values + self.owners // (self.count * size // len(images)) * size
        if gate.controls:
            enabled = np.all([self.bit(wire) == value for wire, value in gate.controls], axis=0)
            row = np.where(enabled, row, len(images) + values)
            images = np.vstack([images, np.eye(size)])
        reached = abs(images) > max(self._cutoff, ZERO_ENTRY)
        if np.count_nonzero(reached) == len(images):
            moved = reached.argmax(axis=1).astype(narrow).take(row)
            if ((phases := images[reached]) != 1).any():
                self.terms = self.terms * phases.take(row)
        else:
            moved = self._spread(gate.wires, images, row)
        self.bits.update({wire: moved & 1 << place != 0 for place, wire in enumerate(gate.wires)})

    def _spread(self, wires: Sequence[int], images: Amplitudes, row: Indices) -> Indices:
        """Replace each term by its row of `images`. Return the new terms' values of `wires`."""
        count, size = len(self.terms), images.shape[1]
        self.budget.spend(count * (5e-7 + 1e-8 * len(self.bits)) + len(self.bits) * 2e-6)
        others = [wire for wire in self.bits if wire not in wires]
        # Terms that differ only on the gate's wires interfere, so they form one group.
        _, first, group = np.unique(self.keys(others), return_index=True, return_inverse=True)
        sources, moved = np.nonzero((abs(images) > ZERO_AMPLITUDE)[row])
        cells, cell = np.unique(group[sources] * size + moved, return_inverse=True)
        parts = self.terms[sources] * images[row[sources], moved]
        summed = np.bincount(cell, parts.real) + 1j * np.bincount(cell, parts.imag)
        kept = abs(summed) > self._cutoff
        if np.count_nonzero(kept) > min(self.max_terms, self._max_bits / (len(others) + 1)):
            raise TooHardError
        source = first[cells[kept] // size]
        self.bits = {wire: self.bits[wire].take(source) for wire in others}
        self.owners, self.terms = self.owners[source], summed[kept]
        return np.asarray(cells[kept] % size)
