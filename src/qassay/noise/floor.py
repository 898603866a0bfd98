"""The noise floor: the probability that no fault reaches a set of measured bits."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from qassay.circuits.cone import light_cone
from qassay.circuits.model import Circuit
from qassay.configs.calibration import Calibration
from qassay.noise.schedule import layers, waits


@dataclass(frozen=True)
class Floor:
    """The share of shots that are free of faults.

    Attributes:
        total: F, the probability that nothing in the bits' light cone goes wrong.
        readout: The factor of F that is due to the measurements of those bits.
    """

    total: float
    readout: float = 1.0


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
    if calibration.has_lifetimes:
        idle = waits(circuit.operations, calibration)
        for index in cone:
            total *= math.prod(calibration.idle_survival(*wait) for wait in idle[index].items())
    power = 1 + calibration.drift_margin
    return Floor(total**power, readout**power)
