"""Notes on conditions and bounds that are valid, and yet can hardly be what their author meant."""

from collections.abc import Iterator

from qassay.language.bounds import Bound
from qassay.language.conditions import COMPARING, Apply, Expression, Operand, nodes
from qassay.language.observables import Observable


def slips_of(
    condition: Expression | None, observable: Observable | None, bound: Bound | None
) -> Iterator[str]:
    """Yield the notes on an assertion with these parts."""
    if condition is not None:
        yield from _in_condition(condition)
    middle, reach = (observable.constant, observable.reach) if observable else (0.5, 0.5)
    if bound and not bound.strict and bound.low <= middle - reach <= middle + reach <= bound.high:
        yield "every possible value meets this bound, so it checks nothing."


def _in_condition(condition: Expression) -> Iterator[str]:
    for node in nodes(condition):
        if not isinstance(node, Apply) or len(node.args) != 2:
            continue
        for part, other in (node.args, node.args[::-1]):
            if not isinstance(part, Operand):
                continue
            width = len(part.indices)
            if node.op in ("==", "!=") and isinstance(other, int) and other >> width:
                yield (
                    f"{part.name} has {width} bit(s), too few for the number that it is compared "
                    "with. A binary number starts with 0b."
                )
            is_comparison = isinstance(other, Apply) and other.op in COMPARING
            if node.op in ("&", "|", "^") and width > 1 and is_comparison:
                yield (
                    f"a comparison binds tighter than {node.op}. To compare its result, "
                    f"write ({part.name} {node.op} ...) in parentheses."
                )
