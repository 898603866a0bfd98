"""The values of OpenQASM 3 expressions."""

import math
import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import openqasm3
from openqasm3 import ast

from qassay.errors import InputError
from qassay.language.syntax import parse

_CONSTANTS = {"pi": math.pi, "π": math.pi, "tau": math.tau, "τ": math.tau}
_CONSTANTS |= {"euler": math.e, "ℇ": math.e}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    **{name: getattr(math, name) for name in ("sin", "cos", "tan", "exp", "log", "sqrt", "floor")},
    **{f"arc{name}": getattr(math, f"a{name}") for name in ("sin", "cos", "tan")},
    "ceiling": math.ceil,
    "mod": operator.mod,
}
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
    "**": operator.pow,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "&&": lambda left, right: bool(left and right),
    "||": lambda left, right: bool(left or right),
}
_MAX_BITS = 4096

Lookup = Callable[[str], Any]


def real(node: Any, lookup: Lookup) -> Any:
    """Return an angle: a float, or a Qiskit expression in the parameters that `lookup` gives."""
    value = _value(node, lookup, whole=False)
    return float(value) if isinstance(value, int) and value.bit_length() < 1000 else value


def integer(node: Any) -> int:
    """Return an index, a size or a bound. Here alone, dividing integers rounds toward zero."""
    value = _value(node, lambda name: None, whole=True)
    if not (isinstance(value, int) or (isinstance(value, float) and value.is_integer())):
        raise InputError(f"{openqasm3.dumps(node)!r:.60} is not a whole number.")
    return int(value)


@lru_cache(maxsize=4096)
def constant(text: str, *, whole: bool) -> float:
    """Return the value of an expression that has no variables.

    Examples:
        >>> constant("7/2 + 2**3 % 5", whole=True), constant("7.0/2", whole=False)
        (6, 3.5)
    """
    try:
        (statement,) = parse(f"({text});").statements
        node = statement.expression
    except (InputError, ValueError, AttributeError) as error:
        raise InputError(f"{text.strip()!r:.60} is not a number.") from error
    return integer(node) if whole else float(real(node, lambda name: None))


def _value(node: Any, lookup: Lookup, *, whole: bool) -> Any:
    def of(part: Any) -> Any:
        return _value(part, lookup, whole=whole)

    try:
        match node:
            case ast.IntegerLiteral() | ast.FloatLiteral() | ast.BitstringLiteral():
                return node.value
            case ast.BooleanLiteral():
                return int(node.value)
            case ast.Identifier(name=name):
                if (value := _CONSTANTS.get(name, lookup(name))) is None:
                    raise InputError(f"{name!r} is not a constant or a gate's parameter.")
                return value
            case ast.UnaryExpression(op=op) if op.name == "-":
                return -of(node.expression)
            case ast.BinaryExpression(op=op) if op.name in _OPERATORS:
                return _combine(op.name, of(node.lhs), of(node.rhs), whole=whole)
            case ast.Cast(type=ast.FloatType()):
                return 1.0 * _value(node.argument, lookup, whole=False)
            case ast.Cast(type=ast.IntType()):
                return math.trunc(_value(node.argument, lookup, whole=True))
            case ast.FunctionCall(name=ast.Identifier(name=name)) if name in _FUNCTIONS:
                arguments = [of(argument) for argument in node.arguments]
                if all(isinstance(argument, int | float) for argument in arguments):
                    return _FUNCTIONS[name](*arguments)
                (argument,) = arguments
                return argument**0.5 if name == "sqrt" else getattr(argument, name)()
    except (ArithmeticError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{openqasm3.dumps(node)!r:.60} has no value: {error}.") from error
    raise InputError(f"{openqasm3.dumps(node)!r:.60} is not supported in a number.")


def _combine(symbol: str, left: Any, right: Any, *, whole: bool) -> Any:
    integers = isinstance(left, int) and isinstance(right, int)
    # Tools disagree on both of these within an angle, so neither reading is safe.
    if symbol == "^" and not whole:
        raise InputError("in OpenQASM 3, ^ is not a power. Write **.")
    if symbol in ("==", "!=", "&&", "||") and not whole:
        raise InputError(f"{symbol} cannot stand in an angle.")
    if symbol == "/" and integers:
        if left % right and not whole:
            cause = f"dividing the integers {left} and {right} is ambiguous here."
            raise InputError(f"{cause} Write one with a decimal point, or in float().")
        return abs(left) // abs(right) * (1 if left * right > 0 else -1)
    if integers and symbol in ("**", "<<", "*"):
        bits = {"**": left.bit_length() * right, "<<": right, "*": left.bit_length()}[symbol]
        if bits > _MAX_BITS:
            raise OverflowError("it is too large")
    value = _OPERATORS[symbol](left, right)
    if isinstance(value, complex):
        raise ValueError("it is not real")
    return value
