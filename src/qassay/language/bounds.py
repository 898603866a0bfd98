"""The range in which a probability or an expectation value is claimed to lie."""

import math
import re
from dataclasses import dataclass

from qassay.language.errors import QasmError
from qassay.language.numbers import Lookup, NumberExpression

_MARK = re.compile(r"[(\[]|[)\]]|<<|>>|[<>=]=|[<>]")
_TOLERANCE = re.compile(r"\+/?-|±")


@dataclass(frozen=True)
class Bound:
    """From `low` to `high`, both included unless `strict`. Either may be infinite."""

    low: float = -math.inf
    high: float = math.inf
    strict: bool = False

    def __str__(self) -> str:
        # Six digits of the fraction, however large an energy's constant is, or of a narrow range.
        sizes = (size for size in (abs(self.low), abs(self.high), self.high - self.low) if size)
        digits = 5 - math.floor(math.log10(min([0.1, *sizes])))
        low, high = (f"{round(end, digits) + 0.0:.13g}" for end in (self.low, self.high))
        if self.high == math.inf:
            return f"{'more than' if self.strict else 'at least'} {low}"
        if self.low == -math.inf:
            return f"{'less than' if self.strict else 'at most'} {high}"
        return low + f" to {high}" * (low != high)


def split_bound(text: str, lookup: Lookup = lambda _: None) -> tuple[str, Bound]:
    """Return what stands before the last comparison, and the bound that it sets.

    Examples:
        >>> split_bound("(c == 1) == 0.5 +- 1/4")
        ('(c == 1) ', Bound(low=0.25, high=0.75, strict=False))
    """
    depth, last = 0, None
    for mark in _MARK.finditer(text):
        depth += (mark[0] in "([") - (mark[0] in ")]")
        if depth == 0 and mark[0] in ("<=", ">=", "==", "<", ">"):
            last = mark
    if depth:
        raise QasmError("the brackets of this assertion do not match.")
    if last is None:
        raise QasmError("a bound must follow: >= 0.8, <= 0.1 or == 0.5 +- 0.05, for example.")
    value, *within = (
        _real(part, lookup) for part in _TOLERANCE.split(text[last.end() :], maxsplit=1)
    )
    if within and (last[0] != "==" or within[0] < 0):
        raise QasmError("a tolerance follows == alone, and is not negative.")
    low = -math.inf if last[0][0] == "<" else value - sum(within)
    high = math.inf if last[0][0] == ">" else value + sum(within)
    return text[: last.start()], Bound(low, high, strict=last[0] in ("<", ">"))


def _real(text: str, lookup: Lookup) -> float:
    if (value := NumberExpression(text, lookup).value).imag:
        raise QasmError(f"{text.strip()!r:.60} is not a real number.")
    return value.real


def check_probability(bound: Bound) -> None:
    """Refuse a bound that cannot be meant for a probability, such as one in per cent."""
    ends = [end for end in (bound.low, bound.high) if math.isfinite(end)]
    if not -1e-9 <= sum(ends) / len(ends) <= 1 + 1e-9:
        raise QasmError(f"a probability lies from 0 to 1, so it cannot be {bound}.")
