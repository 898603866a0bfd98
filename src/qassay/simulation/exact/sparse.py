"""A state as its few basis states, at any width."""

import copy
from collections.abc import Collection, Sequence

import numpy as np

from qassay.simulation.exact.effort import Effort
from qassay.simulation.exact.outcomes import Outcomes, Table
from qassay.simulation.exact.planes import Bits
from qassay.simulation.exact.reversible import targets_of
from qassay.simulation.exact.wiring import Gate
from qassay.simulation.states import TooWideError

_NOTHING = 1e-13
_MAX_BITS = 2**24


class Sparse:
    """The state of one input.

    Args:
        ones: The wires that start at 1.
        most: How many basis states it may hold.
    """

    def __init__(self, ones: Collection[int], effort: Effort, *, most: int) -> None:
        self._bits: dict[int, Bits] = {wire: np.ones(1, bool) for wire in ones}
        self._amplitudes = np.ones(1, np.complex128)
        self._effort, self._most = effort, most

    def after(self, gates: Sequence[Gate]) -> "Sparse":
        """Return the state after more gates."""
        later = copy.copy(self)
        later._bits = dict(self._bits)
        for gate in gates:
            later._apply(gate)
        return later

    def outcomes(self, wires: Sequence[int]) -> list[Outcomes]:
        """Return what `wires` would read."""
        bits = {wire: self._bit(wire)[:, None] for wire in wires}
        return [Table(np.asarray(abs(self._amplitudes[:, None]) ** 2, float), bits)]

    def _bit(self, wire: int) -> Bits:
        return self._bits[wire] if wire in self._bits else np.zeros(len(self._amplitudes), bool)

    def _apply(self, gate: Gate) -> None:
        count = len(self._amplitudes)
        self._effort.add(3e-5 + count * 3e-8)
        enabled = np.ones(count, bool)
        for wire, value in gate.controls:
            enabled &= self._bit(wire) == value
        values = np.zeros(count, int)
        for place, wire in enumerate(gate.wires):
            values |= self._bit(wire).astype(int) << place
        if targets := targets_of(gate.matrix):
            moved = np.where(enabled, np.array(targets)[values], values)
            self._amplitudes = self._amplitudes * np.where(enabled, gate.matrix[moved, values], 1)
        else:
            # Basis states that differ only on the gate's wires interfere, so they form one row.
            self._effort.add(count * (5e-7 + 1e-8 * len(self._bits)) + len(self._bits) * 2e-6)
            others = {wire: bits for wire, bits in self._bits.items() if wire not in gate.wires}
            keys = np.ascontiguousarray(np.packbits([enabled, *others.values()], axis=0).T)
            _, first, row = np.unique(keys.view(f"V{keys.shape[1]}")[:, 0], True, True)
            table = np.zeros((len(first), len(gate.matrix)), np.complex128)
            table[row, values] = self._amplitudes
            table = np.where(enabled[first, None], table @ gate.matrix.T, table)
            row, moved = np.nonzero(abs(table) > _NOTHING)
            if len(row) > min(self._most, _MAX_BITS // (len(others) + 1)):
                raise TooWideError
            self._amplitudes, source = table[row, moved], first[row]
            self._bits = {wire: bits[source] for wire, bits in others.items()}
        self._bits.update({wire: moved >> place & 1 == 1 for place, wire in enumerate(gate.wires)})
