"""Measurements, resets and conditions as gates on further wires, so that states stay pure."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qassay.circuits.gates import gate_matrix
from qassay.circuits.model import Condition, Operation
from qassay.simulation.dense import Step


class Control(NamedTuple):
    """Conditions, and the wire that holds each measured bit. A bit without one reads 0."""

    conditions: Sequence[Condition]
    records: Mapping[int, int]

    @property
    def wires(self) -> tuple[int, ...]:
        bits = {bit for condition in self.conditions for bit in condition.clbits}
        return tuple(self.records[bit] for bit in sorted(bits) if bit in self.records)

    def holds(self) -> NDArray[np.bool_]:
        """Return whether it holds for each value of `wires`, the first being the lowest bit."""
        values = np.arange(2 ** len(wires := self.wires))
        holds = np.ones(len(values), bool)
        for condition in self.conditions:
            matches = np.ones(len(values), bool)
            for place, bit in enumerate(condition.clbits):
                reading = values >> wires.index(self.records[bit]) & 1 if bit in self.records else 0
                matches &= reading == (condition.value >> place & 1)
            holds &= matches == condition.equal
        return holds


class Deferral:
    """Turns operations into gates. What a measurement or a reset learns goes to a fresh wire.

    Attributes:
        records: The wire of each bit measured so far. It is replaced, never changed.
    """

    def __init__(self, fresh: Iterator[int]) -> None:
        self.records: Mapping[int, int] = {}
        self._fresh = fresh

    def gates(self, op: Operation, wires: tuple[int, ...]) -> list[tuple[Step, Control]]:
        """Return the gates that stand for `op`, whose qubits are on `wires`."""
        control = Control(op.conditions, self.records)
        if op.name == "barrier":
            return []
        if op.name == "reset":
            return [(Step((*wires, next(self._fresh)), gate_matrix("swap")), control)]
        if op.name != "measure":
            return [(Step(wires, gate_matrix(op.name, op.params)), control)]
        old, new = self.records.get(op.clbits[0]), next(self._fresh)
        self.records = {**self.records, op.clbits[0]: new}
        gates = [(Step((*wires, new), gate_matrix("cx")), control)]
        if op.conditions and old is not None:
            # Where the measurement does not happen, the bit keeps its value.
            kept = Condition((op.clbits[0],), 1)
            flip = Step((new,), gate_matrix("x"))
            gates.append((flip, control._replace(conditions=[kept])))
            gates.append((flip, control._replace(conditions=[*op.conditions, kept])))
        return gates
