"""The faults that a simulator gives a circuit, to be exactly as noisy as a calibration says."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from qassay.circuits.model import Operation
from qassay.configs.calibration import Calibration
from qassay.noise.schedule import layers, waits


class Faulty(NamedTuple):
    """An operation with its chances of a fault.

    A fault of a gate, or of a waiting qubit, is the simulator's own depolarising channel. That
    of a measurement flips the bit, and that of a reset leaves a 1.

    Attributes:
        waiting: For each qubit that can decay just before the operation, the chance of that.
    """

    op: Operation
    rate: float
    waiting: dict[int, float]


def with_faults(operations: Sequence[Operation], calibration: Calibration) -> Iterator[Faulty]:
    """Yield each operation but the barriers, with its faults."""
    timed = calibration.has_lifetimes
    idle = waits(operations, calibration) if timed else [{}] * len(operations)
    reached: dict[int, int] = {}
    for op, layer, seconds in zip(operations, layers(operations), idle, strict=True):
        if op.name == "barrier":
            continue
        waiting = {}
        for qubit in op.qubits if timed or calibration.t else ():
            survival = math.exp(-calibration.t * (layer - reached.get(qubit, 0)))
            survival *= calibration.idle_survival(qubit, seconds.get(qubit, 0.0))
            reached[qubit] = layer
            if survival < 1:
                waiting[qubit] = 1 - survival
        yield Faulty(op, calibration.fault_rate(op), waiting)
