"""Reading a condition, with the operators and the precedence of OpenQASM 3."""

import re
from collections.abc import Sequence
from dataclasses import replace

from qassay.errors import InputError
from qassay.language.conditions import (
    COMPARING,
    Apply,
    Expression,
    Operand,
    evaluate,
    largest,
    operands,
)
from qassay.language.limits import MAX_BITS, MAX_NESTING
from qassay.language.tokens import Resolve, Tokens, is_name, unexpected

_LOOSEST_FIRST = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"]
_LEVELS = {op: level for level, ops in enumerate(_LOOSEST_FIRST) for op in ops.split()}
_ASSOCIATIVE = ("||", "&&", "|", "^", "&", "+", "*")
_CAST = re.compile(r"(u?int|bit) ?(?:\[\W*(\d{1,9})\W*\])?")


def parse_condition(text: str, resolve: Resolve) -> Expression:
    """Return the syntax tree of a condition.

    Examples:
        >>> parse_condition("1 + 2 * 3", lambda word: Operand(word, (0,)))
        Apply(op='+', args=(1, Apply(op='*', args=(2, 3))))
    """
    tokens = Tokens(text, resolve)
    condition = _binary(tokens, 0)
    tokens.expect("")
    layer = [condition]
    for _ in range(2 * MAX_NESTING):
        layer = [arg for node in layer if isinstance(node, Apply) for arg in node.args]
    if layer:
        raise InputError(f"this condition nests deeper than the limit of {2 * MAX_NESTING}.")
    largest(condition)
    return condition


def _binary(tokens: Tokens, loosest: int) -> Expression:
    left = _unary(tokens)
    while _LEVELS.get(op := tokens.next, -1) >= loosest:
        run = [left]
        while (len(run) == 1 or op in _ASSOCIATIVE) and tokens.skip(op):
            run.append(_binary(tokens, _LEVELS[op] + 1))
        if op in ("/", "%") and run[1] == 0:
            raise InputError("this condition divides by zero.")
        if op in COMPARING and _LEVELS.get(tokens.next) == _LEVELS[op]:
            then = tokens.next
            raise InputError(
                f"comparisons do not chain: a {op} b {then} c would compare c with 0 or 1. "
                f"Write a {op} b && b {then} c, or use parentheses."
            )
        left = joined(op, run)
    return left


def joined(op: str, parts: Sequence[Expression]) -> Expression:
    """Return `parts` joined by an associative operator, in a shallow tree."""
    if len(parts) == 1:
        return parts[0]
    return Apply(op, (joined(op, parts[: len(parts) // 2]), joined(op, parts[len(parts) // 2 :])))


def _unary(tokens: Tokens) -> Expression:
    with tokens.nested():
        if not (op := tokens.skip("!", "-", "~")):
            base = _atom(tokens)
            return Apply("**", (base, _unary(tokens))) if tokens.skip("**") else base
        inner = _unary(tokens)
    if op == "~" and (width := _width(inner)):
        return Apply("^", (inner, 2**width - 1))
    return Apply("neg" if op == "-" else op, (inner,))


def _width(expression: Expression) -> int:
    """Return how many bits `~` flips: those of a register, or 0 for a plain number."""
    if isinstance(expression, Apply):
        if expression.op in ("&", "|", "^"):
            return max(map(_width, expression.args))
        if expression.op == "%" and isinstance(span := expression.args[1], int):
            return (span.bit_length() - 1) * (span.bit_count() == 1)  # As a cast leaves it.
        if expression.op == ">>":
            return _width(expression.args[0])
        return int(expression.op in ("!", "&&", "||", *COMPARING))
    return len(expression.indices) if isinstance(expression, Operand) else 0


def _atom(tokens: Tokens) -> Expression:
    word = tokens.take()
    if word == "(":
        inner = _binary(tokens, 0)
        tokens.expect(")")
        return inner
    if word in ("true", "false"):
        return int(word == "true")
    if is_name(word):
        return _call(word, tokens) if tokens.next == "(" else tokens.resolve(word)
    try:
        if word.startswith('"'):
            return abs(int(word[1:-1], 2))
        return int(word) if word.isdigit() else int(word, 0)
    except ValueError:
        raise unexpected(word, "a register or a whole number") from None


def _call(name: str, tokens: Tokens) -> Expression:
    inner = _atom(tokens)
    if name == "old":
        return _old(inner)
    if name == "popcount":
        return Apply(name, (inner,))
    if name == "bool":
        return Apply("!=", (inner, 0))
    if not (cast := _CAST.fullmatch(name)) or not 0 < int(cast[2] or 1) <= MAX_BITS:
        raise InputError(f"a condition may call old, popcount or a cast, but not {name!r:.40}.")
    if not cast[2]:
        return inner
    span = 2 ** int(cast[2])
    if cast[1] != "int":
        return Apply("%", (inner, span))
    return Apply("-", (Apply("%", (Apply("+", (inner, span // 2)), span)), span // 2))


def _old(expression: Expression) -> Expression:
    if isinstance(expression, Apply):
        return replace(expression, args=tuple(map(_old, expression.args)))
    if isinstance(expression, int):
        return expression
    if expression.source != "qubits":
        raise InputError(f"old takes the qubits of a forall, and {expression.name} is not that.")
    return Operand(f"old({expression.name})", expression.indices, "old")


def whole_number(text: str) -> int:
    """Return the value of an index."""
    expression = parse_condition(text, lambda word: Operand(word, ()))
    if unknown := operands(expression):
        raise InputError(f"an index must be a constant, and {unknown[0].name} is not one.")
    value, defined = evaluate(expression, {})
    if not defined[0]:
        raise InputError(f"{text!r:.40} is not a whole number.")
    return int(value[0])


def places_of(word: str, size: int) -> Sequence[int]:
    """Return the places in a register that a word such as `q`, `q[1:3]` or `q[{0, 2}]` selects."""

    def place(text: str) -> int:
        if not -size <= (index := whole_number(text)) < size:
            raise InputError(f"{word!r:.40} is out of range for a size of {size}.")
        return index % size

    index = word.partition("[")[2][:-1].strip() if "[" in word else ":"
    if ":" not in index:
        return [place(part) for part in index.strip("{}").split(",")]
    first, *stride, last = (part.strip() for part in index.split(":", 2))
    step = whole_number(stride[0]) if stride and stride[0] else 1
    start, end = (0, size - 1)[:: 1 if step > 0 else -1]
    start, end = place(first) if first else start, place(last) if last else end
    if not step or not (places := range(start, end + (1 if step > 0 else -1), step)):
        raise InputError(f"{word!r:.40} selects nothing.")
    return places
