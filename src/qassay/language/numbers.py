"""Amplitudes and other numbers, written as literals or as expressions."""

import ast
import cmath
import math
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from qassay.errors import InputError

_DECIMAL = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_LITERAL = re.compile(rf"(?<![\w.])({_DECIMAL})(\s*[ij])?(?![\w.])", re.ASCII)
_AMBIGUOUS = re.compile(rf"/\s*{_DECIMAL}\s*[ij]\b")
# Once the literals are set aside. Python's parser would print a warning about some of these.
_NOT_ARITHMETIC = re.compile(r"""(?<!\w)\d|['"]""")
_CONSTANTS = {"i": 1j, "j": 1j, "pi": math.pi, "π": math.pi, "tau": math.tau, "τ": math.tau}
_FUNCTIONS: dict[str, Callable[[complex], complex]] = {
    "sqrt": cmath.sqrt,
    "exp": cmath.exp,
    "ln": cmath.log,
    "sin": cmath.sin,
    "cos": cmath.cos,
    "tan": cmath.tan,
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    # Plain negation gives -1 a negative zero imaginary part, and sqrt(-1) would be -i.
    ast.USub: lambda value: 0 - value,
    ast.UAdd: operator.pos,
}
_MAX_LENGTH = 500

# Rounding may excuse this much infidelity at most, or coarse digits would excuse real bugs.
_MAX_ROUNDING_LOSS = 0.05


class Number:
    """An arithmetic expression, with its literals kept apart so that they can be varied.

    Examples:
        >>> Number("sqrt(-1) * (3/4 - 0.25)").value
        0.5j
    """

    def __init__(self, text: str) -> None:
        self.text = " ".join(text.split())
        self.literals: list[str] = []
        if _AMBIGUOUS.search(text):
            raise InputError(f"{self.text!r:.60} is ambiguous. Write i/2 or 1/(2i), not 1/2i.")
        try:
            if len(self.text) > _MAX_LENGTH or "_" in text:
                raise ValueError(text)
            plain = _LITERAL.sub(self._set_aside, self.text.replace("−", "-"))
            if _NOT_ARITHMETIC.search(plain):
                raise ValueError(text)
            self._tree = ast.parse(plain.replace("^", "**"), mode="eval").body
            self.value = self._evaluate(self._tree, [float(item) for item in self.literals])
            if not cmath.isfinite(self.value):
                raise ValueError(text)
        except (SyntaxError, ValueError, KeyError, ArithmeticError, RecursionError) as error:
            raise InputError(f"{self.text!r:.60} is not a number.") from error

    def _set_aside(self, match: re.Match[str]) -> str:
        self.literals.append(match[1])
        name = f"_{len(self.literals) - 1}"
        return f"({name}*i)" if match[2] else name

    def _evaluate(self, node: ast.expr, values: list[float]) -> complex:
        match node:
            case ast.Name(name):
                return complex(values[int(name[1:])] if name[0] == "_" else _CONSTANTS[name])
            case ast.UnaryOp(op, operand):
                return complex(_OPERATORS[type(op)](self._evaluate(operand, values)))
            case ast.BinOp(left, op, right):
                operands = self._evaluate(left, values), self._evaluate(right, values)
                return complex(_OPERATORS[type(op)](*operands))
            case ast.Call(ast.Name(name), [argument], []):
                return _FUNCTIONS[name](self._evaluate(argument, values))
        raise ValueError(self.text)

    def rounding_error(self, finest: int) -> float:
        """Return how far rounding can have moved the value.

        A literal with two or more decimals is off by up to half its last digit. One such as `0.5`
        or `0.` beside literals of `finest` decimals has only lost its trailing zeros.
        """
        values = [float(item) for item in self.literals]
        shifts = []
        for index, literal in enumerate(self.literals):
            places = decimals(literal)
            if places < 2 and "." in literal:
                places = finest
            if places >= 2:
                moved = [*values[:index], values[index] + 0.5 * 0.1**places, *values[index + 1 :]]
                shifts.append(self._evaluate(self._tree, moved) - self.value)
        return math.hypot(sum(abs(s.real) for s in shifts), sum(abs(s.imag) for s in shifts))


def decimals(literal: str) -> int:
    """Return how many decimal places a literal gives."""
    return -int(Decimal(literal).as_tuple().exponent)


def read_vector(text: str, num_targets: int) -> tuple[tuple[complex, ...], float]:
    """Return comma-separated amplitudes, normalised, and the angle that rounding explains."""
    items = [item.strip() for item in text.split(",")]
    if not items[-1]:
        items.pop()
    if len(items) != 2**num_targets:
        raise InputError(
            f"{num_targets} target(s) need {2**num_targets} amplitudes, separated by commas, "
            f"but there are {len(items)}. A circuit body needs semicolons."
        )
    numbers = {item: Number(item) for item in dict.fromkeys(items)}
    norm = math.hypot(*(abs(numbers[item].value) for item in items))
    if not 0 < norm < math.inf:
        raise InputError("these amplitudes cannot be normalised, so they are not a state.")
    places = [decimals(literal) for number in numbers.values() for literal in number.literals]
    finest = max(places, default=0)
    errors = {item: number.rounding_error(finest) for item, number in numbers.items()}
    sine = math.hypot(*(errors[item] for item in items)) / norm
    vector = tuple(numbers[item].value / norm for item in items)
    return vector, math.asin(min(sine, math.sqrt(_MAX_ROUNDING_LOSS)))
