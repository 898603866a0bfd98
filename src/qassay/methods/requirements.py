"""What an assertion means: a quantity of the state, and the bound within which it must lie.

A method states this once. Simulation proves it, `score` asks it of every mutant, and `diagnose`
looks for an edit that meets it. So the three cannot disagree about what breaks an assertion.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from qassay.language.bounds import Bound
from qassay.simulation.budget import TooHardError
from qassay.simulation.program_state import ProgramState
from qassay.simulation.quantities import Quantity
from qassay.simulation.questions import Answer
from qassay.simulation.tolerances import ZERO_CHANCE
from qassay.verdicts.bounds import judge_exactly
from qassay.verdicts.claims import Claim
from qassay.verdicts.distribution import Vector
from qassay.verdicts.findings import Finding

Q_co = TypeVar("Q_co", bound=Quantity, covariant=True)

UNSEEN_LOSS = 1e-5
"""A noiseless run of the default 4,000 shots misses a loss this small 95 times in 100."""

# What the simulators of edits may put a value outside its bound by.
_ROUNDING = 1e-7


def ends(bound: Bound) -> dict[str, Any]:
    """Return a bound as the fields of a `Claim`."""
    return {name: value for name, value in vars(bound).items() if math.isfinite(value)}


@lru_cache(maxsize=1024)
def _claim(is_probability: bool, middle: float, reach: float, bound: Bound) -> Claim:
    # A claim is worded by whether it has a condition or terms. Which they are does not matter.
    kind = {"condition": "1"} if is_probability else {"terms": ((1, (0,)),)}
    return Claim.model_validate({"constant": middle, "reach": reach, **kind, **ends(bound)})


@dataclass(frozen=True, eq=False)
class Requirement(Generic[Q_co]):
    """A quantity must lie within a bound, for every input.

    This class serves any quantity. A subclass gives a proof its own words, or a quicker way to it.

    Examples:
        >>> from qassay.circuits.model import Operation
        >>> from qassay.language.observables import Observable, Term
        >>> from qassay.simulation.quantities import ObservableMean
        >>> z = ObservableMean.of(Observable((Term(1.0, ((0, "Z"),)),)))
        >>> Requirement(z, Bound(low=0.5)).prove(ProgramState.after([Operation("h", (0,))])).reason
        'The exact value lies outside the bound.'
    """

    quantity: Q_co
    bound: Bound

    judges_edits: ClassVar[bool] = True
    """If not, `score` and `diagnose` take it that no edit breaks it."""
    reads_state: ClassVar[bool] = True
    """If not, it is proved on any state, once for all inputs, and no mutant breaks it."""
    too_faint: ClassVar[str] = ""
    """Says why no run can pass a value that is inside the bound and still has a `shortfall`."""

    @cached_property
    def claim(self) -> Claim:
        """The bound, beside the values that are possible at all."""
        quantity = self.quantity
        return _claim(quantity.is_probability, quantity.middle, quantity.reach, self.bound)

    def margin(self, values: Vector) -> Vector:
        """Return how far inside the bound each value lies, as a share of all possible values.

        It is negative exactly where the assertion is broken.
        """
        return np.asarray(self.claim.room(values, values))

    # Its proof

    def prove(self, states: ProgramState) -> Finding:
        """Return what holds without shots or noise.

        Args:
            states: Those at the assertion, one for each of some inputs. Without `forall` there is
                one. A failure's `case` is the first of them that breaks the assertion. Which
                questions a pass asks must not depend on their answers, since inputs that answer
                alike stand for each other.

        Raises:
            TooHardError: It cannot be computed. The message, if any, says why.
        """
        return judge_exactly(self.claim, *self._decisive(states, self.quantity.bounded))

    def decided(self, states: ProgramState, ask: Callable[[ProgramState], Answer]) -> Vector:
        """Return values whose error cannot turn the verdict. It may take a more exact engine."""
        return self._decisive(states, ask).value

    def _decisive(self, states: ProgramState, ask: Callable[[ProgramState], Answer]) -> Answer:
        answer = ask(states)
        if not answer.error.any():
            return answer
        best = np.clip(self.claim.middle, answer.low, answer.high)
        is_broken = self.margin(best) < 0
        may_break = np.minimum(self.margin(answer.low), self.margin(answer.high)) < 0
        if is_broken.any() or not may_break.any():
            return Answer(np.where(may_break & ~is_broken, best, answer.value), answer.error)
        if states.largest_error > ZERO_CHANCE:
            states.largest_error = ZERO_CHANCE / 2
            states.needed_error = max(float(abs(self.margin(answer.value)).min()), ZERO_CHANCE)
            with suppress(TooHardError):
                return self._decisive(states, ask)
        value, error = (own.flat[may_break.argmax()] for own in answer)
        raise TooHardError(
            f"its value of {value:.12g} ± {error:.2g} is closer to the bound than its simulation "
            "is exact"
        )

    # What a run can see of it, which is what `score` and `diagnose` go by

    @cached_property
    def extreme(self) -> int:
        """1 or -1 if the value must be the largest or the least that is possible, and else 0."""
        middle, reach = self.quantity.middle, self.quantity.reach
        sides = {1: self.bound.low, -1: self.bound.high}
        return next((s for s, end in sides.items() if math.isclose(s * (end - middle), reach)), 0)

    @property
    def unseen(self) -> float:
        """The `margin` below 0 that no run would see. If negative, the margin that a run needs."""
        if self.extreme:
            return UNSEEN_LOSS
        return 0.0 if self.bound.strict else _ROUNDING / (2 * self.quantity.reach)

    @property
    def allowed_loss(self) -> float:
        """For an `extreme` one: how far from that end a value may be, as a share."""
        return self.unseen

    @property
    def rounding_loss(self) -> float:
        """The part of `allowed_loss` that is there because the assertion's numbers are rounded."""
        return 0.0

    @property
    def worst(self) -> float:
        """A value that breaks it."""
        side = -1 if math.isfinite(self.claim.shares[0]) else 1
        return self.quantity.middle + side * self.quantity.reach

    def shortfall(self, values: Vector) -> Vector:
        """Return how far each value is from one that a run would accept: 0 where it would."""
        return np.maximum(-self.margin(values) - self.unseen, 0.0)

    def loss(self, values: Vector) -> Vector:
        """For an `extreme` one: return the distance from that end, in units of `allowed_loss`."""
        beyond_middle = self.extreme * (self.claim.share_of(values) - 0.5)
        return np.asarray((0.5 - beyond_middle) / self.allowed_loss)

    def merit(self, values: Vector) -> Vector:
        """Return up to 1 for each value, as the assertion holds more clearly. It ranks repairs."""
        if not self.extreme:
            if not 0 < (half := (self.bound.high - self.bound.low) / 2) < math.inf:
                return np.ones(len(values))
            # People centre a bound on the value that they expect.
            off = (values - self.bound.low - half) / half
            return np.asarray(0.05 + 0.95 / (1 + (off / 0.05) ** 2))
        return 1 / (1 + 1_000 * self.allowed_loss * np.maximum(self.loss(values), 0.0))


def deciding_case(margins: Vector) -> int:
    """Return the first input whose margin is negative, or else the one whose margin is least."""
    return int((margins < 0).argmax() if margins.min() < 0 else margins.argmin())
