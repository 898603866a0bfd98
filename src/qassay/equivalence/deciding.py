"""Deciding whether twins are the same, by the cheapest way that settles it.

Their distance is the largest norm of the difference of their outputs, over all inputs, at the best
global phase. Every way bounds that, so none can overlook a difference on a rare input.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from qassay.circuits.twins import Twins
from qassay.equivalence.blocks import ROUNDING, Sides
from qassay.equivalence.factors import Factors
from qassay.equivalence.inputs import PREPARATIONS, Difference, Input, find_difference, state_of
from qassay.equivalence.rotations import Rotations
from qassay.equivalence.sweeping import swept
from qassay.equivalence.vectors import Vectors
from qassay.simulation.dense import Amplitudes
from qassay.simulation.states import Factor, join

_MAX_ALLOWANCE = 2e-3
# Bounds are not tight, so an upper one passes within this many allowances.
_LEEWAY = 4
_NARROW = 12
_MAX_FACTOR_QUBITS = 10


@dataclass(frozen=True)
class Decision:
    """Whether twins are the same, or None if that is not known.

    Attributes:
        distance: If they are the same, an upper bound on it. If not, a lower bound.
        difference: An input that shows it, unless no product input was found.
    """

    same: bool | None
    distance: float = math.nan
    difference: Difference | None = None


def allowance(twins: Twins) -> float:
    """Return the distance that rounded angles can explain."""
    return min((len(twins.first) + len(twins.second) + 1) * ROUNDING, _MAX_ALLOWANCE)


@lru_cache(maxsize=16)
def decide(twins: Twins) -> Decision:
    """Return whether twins do the same to every input, but for a global phase.

    Examples:
        >>> from qassay.circuits.model import Operation
        >>> z, s = (Operation("z", (0,)),), (Operation("s", (0,)),)
        >>> decide(Twins(("a",), z, s + s)).same, decide(Twins(("a",), z, s)).difference.given
        (True, {0: '+'})
    """
    fails = allowance(twins)
    passes, rotations = _LEEWAY * fails, Rotations(twins.miter, twins.width)
    if rotations.error <= passes:
        if rotations.is_identity(twins.ancillas):
            return Decision(True, rotations.error)
        if twins.width > _NARROW:
            return _apart(_clifford_difference(rotations, twins))

    sides = Sides.of(twins)
    vectors, is_narrow = Vectors(sides), len(sides.wires) <= _NARROW
    fails, passes = fails + sides.error, passes - sides.error

    def overlap(given: Input) -> tuple[complex, float] | None:
        states = {wire: state_of(given.get(wire, "0")) for wire in sides.wires}
        return (None if is_narrow else _factored(sides, states)) or vectors.overlap(states)

    hint: Input = {}
    lower, upper = (0.0, math.inf) if is_narrow else swept(sides, passes)
    if lower <= fails and upper > passes:
        lower, upper, hint = vectors.distance(fails, passes)
    if lower <= fails and upper <= passes:
        return Decision(True, upper + sides.error)
    # Once they are known to differ, a fainter sign of it will do.
    least = sides.error + 1e-7 if lower > fails else fails
    if difference := find_difference(overlap, twins.inputs, least, hint=hint):
        return _apart(difference)
    return Decision(False, lower - sides.error) if lower > fails else Decision(None)


def _apart(difference: Difference | None) -> Decision:
    if difference is None:
        return Decision(None)
    return Decision(False, math.sqrt(1 - difference.fidelity), difference)


def _clifford_difference(rotations: Rotations, twins: Twins) -> Difference | None:
    def overlap(given: Input) -> tuple[complex, float]:
        gates = {qubit: PREPARATIONS[label] for qubit, label in given.items()}
        return math.sqrt(rotations.fidelity(gates)), rotations.error

    return find_difference(overlap, twins.inputs, 0.1, tries=120)


def _factored(sides: Sides, states: dict[int, Amplitudes]) -> tuple[complex, float] | None:
    """Return the overlap of the two outputs, if few qubits are ever entangled with each other."""
    state = Factors(Factor((wire,), vector) for wire, vector in states.items())
    for step in sides.miter:
        if state.size(step.wires) > _MAX_FACTOR_QUBITS:
            return None
        state.apply(*step)
    overlap = 1 + 0j
    for factor in state.holding(states):
        given = join(Factor((wire,), states[wire]) for wire in factor.qubits)
        overlap *= np.vdot(given.tensor, factor.tensor) / np.linalg.norm(factor.tensor)
    return complex(overlap), state.error
