"""What simulation says about an `assert-ent`, before a device is asked to show it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from qassay.circuits.model import Operation
from qassay.simulation.states import Factor, Simulation, TooWideError, factorise
from qassay.simulation.synthesis import is_stabilizer
from qassay.simulation.undoing import undo_state

MAX_SIMULATED_QUBITS = 20
MAX_GROUP_QUBITS = 13
"""Every cut through a group is tried, unless its state is a stabilizer state."""

MIXED = (
    "A measurement or a reset leaves the targets in a mixed state, which assert-ent cannot judge."
)


@dataclass(frozen=True)
class Witness:
    """An entangled group, the gates that undo it, and the best fidelity of an unentangled rival."""

    group: tuple[int, ...]
    gates: tuple[Operation, ...]
    rival_fidelity: float


@dataclass(frozen=True)
class Settled:
    """A verdict that needs no shots."""

    verdict: Literal["fail", "inconclusive"]
    reason: str


def rival_fidelity(group: Factor, targets: Sequence[int]) -> float | None:
    """Return the largest squared Schmidt coefficient over the cuts that separate targets.

    Args:
        group: A state that does not factorise.

    Returns:
        None if there are too many cuts to try.
    """
    if len(group.qubits) > 4 and is_stabilizer(group):
        return 0.5
    if len(group.qubits) > MAX_GROUP_QUBITS:
        return None
    others = [qubit for qubit in group.qubits if qubit != targets[0]]
    sides = (
        side
        for size in range(1, len(group.qubits))
        for side in itertools.combinations(others, size)
        if not set(side).isdisjoint(targets)
    )
    return min(max(map(group.largest_weight, sides)), 1.0)


def find_witness(
    operations: Sequence[Operation], targets: Sequence[int], names: Sequence[str]
) -> Witness | Settled:
    """Return how to show that `targets` are entangled after `operations`, or why not to try."""
    too_wide = Settled(
        "inconclusive",
        f"Too wide to simulate: assert-ent handles {MAX_SIMULATED_QUBITS} entangled qubits in a "
        f"stabilizer state, and {MAX_GROUP_QUBITS} in any other.",
    )
    try:
        simulation = Simulation(related(operations, targets), max_qubits=MAX_SIMULATED_QUBITS)
        factors = [part for whole in simulation.factors(targets) for part in factorise(whole)]
        group = next(factor for factor in factors if targets[0] in factor.qubits)
        if apart := [names[qubit] for qubit in targets if qubit not in group.qubits]:
            reason = f"Simulation shows that {names[targets[0]]} is not entangled with {apart[0]}."
            return Settled("fail", reason)
        if min(group.qubits) < 0:
            return Settled("inconclusive", MIXED)
        rival = rival_fidelity(group, targets)
        gates = None if rival is None else undo_state([group], operations)
    except TooWideError:
        return too_wide
    if rival is None or gates is None:
        return too_wide
    return Witness(tuple(sorted(group.qubits)), tuple(gates), rival)


def related(operations: Sequence[Operation], targets: Sequence[int]) -> list[Operation]:
    """Return the operations that any chain of qubits and bits links to the targets."""

    def wires(op: Operation) -> set[int]:
        bits = (*op.clbits, *(bit for condition in op.conditions for bit in condition.clbits))
        return {*op.qubits, *(-1 - bit for bit in bits)}

    real = [op for op in operations if op.name != "barrier"]
    linked, size = set(targets), 0
    while size < len(linked):
        size = len(linked)
        for op in (*reversed(real), *real):
            if not linked.isdisjoint(touched := wires(op)):
                linked |= touched
    return [op for op in real if op.qubits[0] in linked]
