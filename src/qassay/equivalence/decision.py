"""Deciding whether twins are the same, by the cheapest way that settles it.

Their distance is the largest norm of the difference of their outputs, over all inputs, at the best
global phase. Every way bounds that, so none can overlook a difference on a rare input.

A distance d is a loss of fidelity of 1 - (1 - d²/2)² on the worst input, entangled ones included.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from qassay.circuits.circuit_pair import PLAIN_TERMS, CircuitPair
from qassay.circuits.convert import invert
from qassay.circuits.gates import PERMUTATIONS
from qassay.circuits.model import Operation
from qassay.equivalence.blocks import Sides
from qassay.equivalence.dense_comparison import DenseComparison
from qassay.equivalence.kraus_comparison import KrausComparison
from qassay.equivalence.product_inputs import (
    PREPARATIONS,
    Difference,
    Input,
    find_difference,
    preparing,
)
from qassay.equivalence.rotations import PauliRotations
from qassay.equivalence.sweep import final_phases, swept
from qassay.language.conditions import Apply, Operand
from qassay.simulation.all_inputs import AllInputs
from qassay.simulation.budget import Budget, TooHardError
from qassay.simulation.chooser import simulate
from qassay.simulation.engines.matrix_product import MatrixProductState
from qassay.simulation.engines.table import NARROW
from qassay.simulation.gates import MatrixGate, SharedGates, inverse
from qassay.simulation.inputs import InputBatch
from qassay.simulation.light_cones import LightCones
from qassay.simulation.program_state import ProgramState
from qassay.simulation.questions import AllZeros
from qassay.simulation.tolerances import ANGLE_ROUNDING, DROPPED_ANGLE, EXACT_LOSS

_MAX_ALLOWANCE = 2e-3
# An angle with more decimals than this was not rounded by enough to matter.
_MAX_ROUNDED_DECIMALS = 9
# Bounds are not tight, so an upper one passes within this many allowances.
_LEEWAY = 4
# Up to so many qubits, whole state vectors are the quickest way.
_DENSE_FIRST = 16
# Up to so many inputs, Kraus operators are.
_KRAUS_FIRST = 6
_MAX_BOND, _CHAIN_SECONDS = 32, 4.0
_TABLE_SECONDS = 5.0


@dataclass(frozen=True)
class EquivalenceDecision:
    """Whether twins are the same, or None if that is not known.

    Attributes:
        distance: If they differ, a lower bound on it. Otherwise an upper bound, if one is known.
        difference: An input that shows it, unless no product input was found.
    """

    same: bool | None
    distance: float = math.nan
    difference: Difference | None = None


def allowance(twins: CircuitPair) -> float:
    """Return the distance that rounded angles, and slight ones that were dropped, can explain."""
    gates = *twins.first, *twins.second
    angles = [angle for op in gates for angle in op.params]
    rounded = sum(angle == round(angle, _MAX_ROUNDED_DECIMALS) for angle in angles if angle)
    rests = (abs(math.remainder(angle, math.pi / 2)) for angle in angles)
    explained = (
        DROPPED_ANGLE
        + rounded * ANGLE_ROUNDING
        + sum(rest for rest in rests if rest < 2 * DROPPED_ANGLE)
    )
    return min((len(gates) + 1) * ANGLE_ROUNDING, explained, _MAX_ALLOWANCE)


def loss_at(distance: float) -> float:
    """Return the loss of fidelity on the worst input of two circuits that are so far apart."""
    return distance**2 * (1 - distance**2 / 4) if distance < math.sqrt(2) else 1.0


def _limits(twins: CircuitPair) -> tuple[float, float]:
    """Return the distance that a lower bound must pass to fail, and an upper one keep to pass."""
    if (within := twins.terms.within) is None:
        return (fails := allowance(twins)), _LEEWAY * fails
    within = min(within + EXACT_LOSS, (1 + within) / 2)
    distance = math.sqrt(2 * within / (1 + math.sqrt(1 - within)))
    return distance, distance


@lru_cache(maxsize=16)
def decide(twins: CircuitPair) -> EquivalenceDecision:
    """Return whether twins do the same to every input, on their terms.

    Examples:
        >>> z, s = (Operation("z", (0,)),), (Operation("s", (0,)),)
        >>> same, other = decide(CircuitPair(("a",), z, s + s)), decide(CircuitPair(("a",), z, s))
        >>> same.same, other.difference.given
        (True, {0: '+'})
    """
    if twins.mismatch:
        return EquivalenceDecision(False)
    terms, (fails, passes) = twins.terms, _limits(twins)
    if terms.records:
        return _by_outcomes(twins, fails, passes)
    if terms.phase is not None:
        return _with_global_phase(twins, fails, passes)
    if rotations := _nearly_clifford(twins, passes):
        if rotations.is_identity(twins.ancillas):
            return EquivalenceDecision(True, rotations.error)
        if twins.width > _DENSE_FIRST and terms.within is None:
            return _apart(_clifford_difference(rotations, twins))

    sides = Sides.of(twins)
    vectors = DenseComparison(sides)
    is_narrow = len(sides.wires) <= _DENSE_FIRST or bool(terms.matrix)
    measure = vectors.distance if terms.within is None else vectors.tight_distance
    hint: Input = {}
    lower, upper = (0.0, math.inf) if is_narrow else swept(twins, passes)
    if lower <= fails and upper > passes:
        lower, high, hint = measure(fails + sides.error, passes - sides.error)
        lower, upper = lower - sides.error, min(upper, high + sides.error)
        vectors = vectors if terms.within is None else DenseComparison(sides)
    if lower <= fails and upper <= passes:
        return EquivalenceDecision(True, upper)
    chains = _MatrixProducts(sides, max(lower, fails) / 1_000)

    def overlap(given: Input) -> tuple[complex, float] | None:
        return (None if is_narrow else chains.overlap(given)) or vectors.overlap(given)

    differ, is_small = lower > fails, twins.width <= NARROW
    # Once they are known to differ, a fainter sign of it will do.
    least, plain = (
        sides.error + (ANGLE_ROUNDING if differ and terms.within is None else fails),
        1 if is_small else lower or 1,
    )
    difference = find_difference(
        overlap, twins.inputs, least, hint=hint, plain=plain, simplify=is_small
    )
    lower = max(lower, chains.spread / 2 - sides.error)
    if difference:
        return _apart(difference)
    if lower > fails:
        return EquivalenceDecision(False, lower)
    found = EquivalenceDecision(None) if terms.matrix else _by_any_engine(twins, fails, passes)
    return replace(found, distance=upper) if found.same is None else found


def _nearly_clifford(twins: CircuitPair, passes: float) -> PauliRotations | None:
    """Return one circuit and the other's inverse, if all their rotations cancel, or nearly."""
    if twins.terms.matrix:
        return None
    miter, slights = [*twins.first, *invert(twins.second)], [ANGLE_ROUNDING]
    # The small turns that an approximation leaves out would keep the others from cancelling.
    while twins.terms.within and twins.width > _DENSE_FIRST and slights[-1] < passes:
        slights.append(max(2 * slights[-1], passes / 1_000))
    tried = (PauliRotations(miter, twins.width, slight) for slight in slights)
    return next((rotations for rotations in tried if rotations.error <= passes), None)


def cancels(twins: CircuitPair) -> bool:
    """Return whether all rotations cancel in pairs, as they then do at any value of a parameter."""
    return _nearly_clifford(twins, allowance(twins)) is not None


def but_for_phase(twins: CircuitPair) -> EquivalenceDecision:
    """Return the decision on twins if a global phase does not count."""
    return decide(replace(twins, terms=twins.terms.but(phase=None)))


def _with_global_phase(twins: CircuitPair, fails: float, passes: float) -> EquivalenceDecision:
    """Decide by the distance that the two have under a control."""
    if (loose := but_for_phase(twins)).same is False:
        return loose
    sides = Sides.of(twins)
    is_narrow = len(sides.wires) <= _DENSE_FIRST or twins.terms.matrix
    lower, upper = (0.0, math.inf) if is_narrow else swept(twins, passes)
    if lower <= fails and upper > passes:
        error = sides.error
        lower, high, _ = DenseComparison(sides).tight_distance(fails + error, passes - error)
        lower, upper = lower - error, min(upper, high + error)
    if lower > fails:
        return EquivalenceDecision(False, lower)
    return EquivalenceDecision(upper <= passes or None, upper)


def _by_outcomes(twins: CircuitPair, fails: float, passes: float) -> EquivalenceDecision:
    """Decide on twins that have records. As gates they can be the same, but never differ."""
    is_small = len(twins.inputs) <= _KRAUS_FIRST
    lower, upper = KrausComparison(twins).distance() if is_small else (0.0, math.inf)
    gates = replace(twins, terms=PLAIN_TERMS.but(within=twins.terms.within))
    if lower <= fails and upper > passes:
        # No one can see a phase that depends on the records alone.
        phases = (op for op in final_phases(gates, twins.terms.records) if abs(op.params[0]) > 1e-9)
        gates = replace(gates, second=(*gates.second, *phases))
        upper = min(upper, swept(gates, passes)[1])
    if lower <= fails and upper <= passes:
        return EquivalenceDecision(True, upper)
    overlap = KrausComparison(twins).overlap
    if difference := find_difference(overlap, twins.inputs, fails, simplify=is_small):
        return _apart(difference)
    if not is_small:
        lower, high = KrausComparison(twins).distance()
        upper = min(upper, high)
    if lower > fails:
        return EquivalenceDecision(False, lower)
    if upper > passes and (found := decide(gates)).same:
        return found
    return EquivalenceDecision(upper <= passes or None, upper)


def _apart(difference: Difference | None) -> EquivalenceDecision:
    if difference is None:
        return EquivalenceDecision(None)
    return EquivalenceDecision(False, math.sqrt(1 - difference.fidelity), difference)


def _clifford_difference(rotations: PauliRotations, twins: CircuitPair) -> Difference | None:
    def overlap(given: Input) -> tuple[complex, float]:
        gates = {qubit: PREPARATIONS[label] for qubit, label in given.items()}
        return math.sqrt(rotations.fidelity(gates)), rotations.error

    return find_difference(overlap, twins.inputs, 0.1, tries=120)


def _by_any_engine(twins: CircuitPair, fails: float, passes: float) -> EquivalenceDecision:
    """Put to the table of engines what the ways that are made for equivalence have left open."""
    miter, budget = [*twins.first, *invert(twins.second)], Budget(_TABLE_SECONDS)
    if all(op.name in PERMUTATIONS for op in miter):
        with suppress(TooHardError):
            moved = _moved_basis_state(miter, twins, budget)
            return (
                EquivalenceDecision(True, 0.0) if moved is None else _apart(Difference(moved, 0.0))
            )
    gates = SharedGates(MatrixGate.of(op) for op in miter if op.name != "barrier")

    least: list[float] = []

    def overlap(given: Input) -> tuple[complex, float] | None:
        start = _preparation(given)
        returned = AllZeros(tuple(range(twins.width)), gates=inverse(start))
        try:
            fidelity = simulate(start, budget=budget).after(gates).answer(returned)
        except TooHardError:
            return None
        least.append(fidelity.low[0])
        return math.sqrt(fidelity.high[0]), 0.0

    if not twins.inputs and overlap({}):  # The only input says it all.
        distance = math.sqrt(2 - 2 * math.sqrt(min(max(least[0], 0), 1)))
        if distance <= passes:
            return EquivalenceDecision(True, distance)
    return _apart(find_difference(overlap, twins.inputs, fails))


def _moved_basis_state(
    miter: Sequence[Operation], twins: CircuitPair, budget: Budget
) -> Input | None:
    """Return an input that `miter` changes, or None if there is none. It tries all at once."""
    qubits, free = tuple(range(twins.width)), twins.inputs
    met = (qubit for op in miter if len(op.qubits) > 1 for qubit in op.qubits)
    inputs = AllInputs.on(free, [*dict.fromkeys([*(q for q in met if q in free), *free])])
    is_kept = Apply("==", (Operand("q", qubits), Operand("q", qubits, "old")))
    moves_zero = ProgramState(LightCones(miter, qubits), inputs, budget).chance(
        is_kept, against=True
    )
    numbers, is_complete = ([0], True) if moves_zero.value[0] else inputs.representatives(budget)
    if not is_complete:
        raise TooHardError
    if not (number := numbers[-1]) and not moves_zero.value[0]:
        return None
    return {qubit: str(number >> place & 1) for place, qubit in enumerate(free)}


def _preparation(given: Input) -> list[MatrixGate]:
    return [
        MatrixGate((qubit,), preparing(label)) for qubit, label in given.items() if label != "0"
    ]


class _MatrixProducts:
    """Runs product inputs as matrix product states, for as long as its budget of work lasts.

    Attributes:
        spread: How far apart two overlaps surely were. One phase cannot be near both.
    """

    def __init__(self, sides: Sides, dropped: float) -> None:
        self._sides, self._dropped, self._seconds = sides, dropped, _CHAIN_SECONDS
        self._first: tuple[complex, float] | None = None
        self.spread = 0.0

    def overlap(self, given: Input) -> tuple[complex, float] | None:
        if self._seconds <= 0:
            return None
        wires, budget = self._sides.wires, Budget(self._seconds)
        start = _preparation({wire: given.get(wire, "0") for wire in wires})
        zeros = MatrixProductState(
            InputBatch(), budget, max_bond=_MAX_BOND, order=wires, cutoff=self._dropped**2
        )
        try:
            chain = zeros.after([*start, *self._sides.miter, *inverse(start)])
        except TooHardError:
            self._seconds -= _CHAIN_SECONDS / 4
            return None
        finally:
            self._seconds -= max(budget.spent, _CHAIN_SECONDS / 40)
        found = chain.amplitude_of_zeros(), chain.error
        self._first = self._first or found
        spread = abs(found[0] - self._first[0]) - found[1] - self._first[1]
        if spread > _MAX_ALLOWANCE >= self.spread:
            self._seconds += 2 * _CHAIN_SECONDS  # A lead is worth following to its input.
        self.spread = max(self.spread, spread)
        return found
