"""Intervals for what a probability or an expectation value would be without noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from qassay.verdicts import binomial


@dataclass(frozen=True)
class Value:
    """An estimate within its interval, which may reach past what is possible.

    Attributes:
        below: How much of the way down to `low` is due to chance, so that shots would shorten it.
        above: The same for `high`.
    """

    value: float
    low: float
    high: float
    below: float = 0.0
    above: float = 0.0

    @classmethod
    def of_share(cls, hits: int, shots: int, level: float) -> "Value":
        """Return Clopper and Pearson's interval."""
        low = binomial.lower_bound(hits, shots, level)
        high = 1 - binomial.lower_bound(shots - hits, shots, level)
        return cls(hits / shots, low, high, hits / shots - low, high - hits / shots)

    @classmethod
    def around(cls, value: float, doubt: float, chance: float = 0.0) -> "Value":
        return cls(value, value - doubt - chance, value + doubt + chance, chance, chance)

    @property
    def doubt(self) -> float:
        """The length that the interval would keep at any number of shots."""
        return self.high - self.low - self.below - self.above

    def without_faults(self, floor: float) -> "Value":
        """Return what a share can be in the shots without faults, whatever the others give.

        Examples:
            >>> found = Value.around(0.75, 0).without_faults(0.5)
            >>> found.low, found.high
            (0.5, 1.5)
        """
        floor = max(floor, 1e-9)
        low, high = (self.low - 1 + floor) / floor, self.high / floor
        return Value(self.value, low, high, self.below / floor, self.above / floor)

    def scaled(self, factor: float, shift: float) -> "Value":
        low, high = sorted((self.low * factor + shift, self.high * factor + shift))
        below, above = (self.below, self.above)[:: 1 if factor > 0 else -1]
        size = abs(factor)
        return Value(self.value * factor + shift, low, high, below * size, above * size)

    def within(self, other: "Value") -> "Value":
        """Return it with the closer of each end. If the two disagree, neither is trusted alone."""
        lower, upper = (min, max) if self.low > other.high or self.high < other.low else (max, min)
        first = lower(self, other, key=lambda found: found.low)
        last = upper(self, other, key=lambda found: found.high)
        return replace(self, low=first.low, below=first.below, high=last.high, above=last.above)


def total(values: Sequence[Value]) -> Value:
    """Return the sum of independent values. Chance adds in squares, and doubts about noise add."""
    below, above = math.hypot(*(v.below for v in values)), math.hypot(*(v.above for v in values))
    low = sum(v.low + v.below for v in values) - below
    high = sum(v.high - v.above for v in values) + above
    return Value(sum(v.value for v in values), low, high, below, above)
