"""The noise floor: the probability that no fault reaches a set of measured bits."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from qassay.circuits.cone import light_cone
from qassay.circuits.model import Circuit, Operation
from qassay.configs.calibration import Calibration


@dataclass(frozen=True)
class Floor:
    """The share of shots that are free of faults.

    Attributes:
        total: F, the probability that nothing in the bits' light cone goes wrong.
        readout: The factor of F that is due to the measurements of those bits.
    """

    total: float
    readout: float = 1.0


def layers(operations: Sequence[Operation]) -> list[int]:
    """Return each operation's layer, from 1. A barrier aligns its qubits and takes no layer."""
    reached: dict[int, int] = {}
    found = []
    for op in operations:
        layer = max((reached.get(q, 0) for q in op.qubits), default=0) + (op.name != "barrier")
        reached.update(dict.fromkeys(op.qubits, layer))
        found.append(layer)
    return found


def noise_floor(circuit: Circuit, clbits: Iterable[int], calibration: Calibration) -> Floor:
    """Return the floor for `clbits` of a circuit as it really runs."""
    wanted = set(clbits)
    cone = light_cone(circuit.operations, clbits=wanted)
    total = readout = 1.0
    for index in cone:
        op = circuit.operations[index]
        survival = 1 - calibration.fault_rate(op)
        total *= survival
        if not wanted.isdisjoint(op.clbits):
            readout *= survival
    if calibration.t:
        layer = layers(circuit.operations)
        last = {q: layer[index] for index in cone for q in circuit.operations[index].qubits}
        total *= math.exp(-calibration.t * sum(last.values()))
    return Floor(total, readout)
