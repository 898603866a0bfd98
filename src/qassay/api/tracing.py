"""Turning a Python function of integers into expressions, by calling it on stand-ins.

A stand-in notes the arithmetic that is done to it. Where the function branches on one, it is run
again for the other way, and the results are joined. Whatever needs a real number, such as a list's
index, stops the trace.
"""

import dis
import operator
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from numbers import Integral, Real
from types import CodeType, FrameType
from typing import Any, NoReturn

from qassay.language.conditions import Apply, Expression, Operand, checked, nodes
from qassay.language.tree import joined

_MAX_RUNS = 128
# Each step counts as often as it is used. Squaring again and again doubles that.
_MAX_SIZE = 20_000
_MAX_DEPTH = 120
_INTEGER = {"add": "+", "sub": "-", "mul": "*", "floordiv": "/", "mod": "%", "pow": "**"}
_INTEGER |= {"and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>"}
_TESTS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}

Terms = dict[Expression, float]
"""A real number, as whole ones with their weights."""


class UntraceableError(Exception):
    """The function did something that has no expression. The message names it."""


@dataclass
class _Run:
    """One call of the function.

    Attributes:
        ways: Which way each branch goes. A further one is first taken as true.
        tests: What each branch so far has tested.
        comparisons: All that were made, whether or not it branched on them.
        stop: What stopped the trace. It counts even if the function catches the error.
    """

    ways: list[bool]
    tests: dict[Expression, bool] = field(default_factory=dict)
    comparisons: set[Expression] = field(default_factory=set)
    stop: str = ""

    def branch(self, test: Expression) -> bool:
        if test not in self.tests:
            if len(self.tests) == _MAX_RUNS:
                self.refuse(f"a loop or branches that go more than {_MAX_RUNS} ways")
            self.ways += [True] * (len(self.tests) == len(self.ways))
            self.tests[test] = self.ways[len(self.tests)]
        return self.tests[test]

    def refuse(self, operation: str) -> NoReturn:
        self.stop = self.stop or operation
        raise UntraceableError(self.stop)

    def watch(self, frame: FrameType, *_: object) -> None:
        """Note a function that could tell a stand-in from an integer, as Python enters it."""
        code, known = frame.f_code, frame.f_globals
        if str(known.get("__name__")).startswith("qassay."):
            return
        values = (*map(known.get, code.co_names), *frame.f_locals.values())
        if _tests_identity(code) or any(value is type for value in values):
            self.stop = self.stop or f"type() or a test with `is`, in {code.co_name}"


@lru_cache(maxsize=256)
def _tests_identity(code: CodeType) -> bool:
    """Return whether code names `type`, or has `is` with a constant such as `True` or 0."""
    return "type" in code.co_names or any(
        step.opname == "IS_OP" and isinstance(last.argval, int)
        for last, step in pairwise(dis.get_instructions(code))
    )


class TracedReal:
    """A sum of whole numbers with real weights, such as a phase."""

    __array_ufunc__ = None  # So that a NumPy number leaves an operator to this.

    def __init__(self, terms: Terms, run: _Run) -> None:
        self.terms, self.run = terms, run

    def _plus(self, other: Any, sign: int = 1) -> "TracedReal":
        terms = dict(self.terms)
        for expression, weight in terms_of(other).items():
            terms[expression] = terms.get(expression, 0.0) + sign * weight
        return TracedReal(terms, self.run)

    def __add__(self, other: Any) -> Any:
        return self._plus(other)

    def __sub__(self, other: Any) -> Any:
        return self._plus(other, -1)

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __neg__(self) -> Any:
        return self * -1

    def __mul__(self, other: Any) -> Any:
        total = TracedReal({}, self.run)
        for one, a in self.terms.items():
            each = terms_of(other).items()
            total += TracedReal({_times(one, own): a * b for own, b in each}, self.run)
        return total

    def __truediv__(self, other: Any) -> Any:
        if isinstance(other, TracedReal) or not isinstance(other, Real):
            self.run.refuse("a division by a register with /")
        return TracedReal({own: w / float(other) for own, w in self.terms.items()}, self.run)

    def __radd__(self, other: Any) -> Any:
        return self._plus(other)

    def __rmul__(self, other: Any) -> Any:
        return TracedReal.__mul__(self, other)

    def __bool__(self) -> bool:
        self.run.refuse("a branch on a real number")

    def __eq__(self, other: object) -> Any:
        self.run.refuse("a comparison of a real number")

    def __hash__(self) -> int:
        self.run.refuse("a look-up in a dict or a set")

    def __float__(self) -> float:
        self.run.refuse("float() or a function of math")

    def __repr__(self) -> str:
        self.run.refuse("a conversion to text")

    def __format__(self, spec: str) -> str:
        return repr(self)


class TracedInteger(TracedReal):
    """A whole number that depends on the inputs. Its operators are added below."""

    def __init__(self, expression: Expression, run: _Run, size: int = 1, depth: int = 0) -> None:
        if size > _MAX_SIZE or depth > _MAX_DEPTH:
            run.refuse(f"over {_MAX_SIZE:,} steps, or over {_MAX_DEPTH} in a row")
        if _is_test(expression):
            run.comparisons.add(expression)
        self.expression, self.run, self.size, self.depth = expression, run, size, depth

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """What `isinstance` takes it for."""
        return bool if _is_test(self.expression) else int

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # NumPy looks for its hooks so.
            raise AttributeError(name)
        self.run.refuse(f"the method {name}")

    @property
    def terms(self) -> Terms:  # type: ignore[override]
        return {self.expression: 1.0}

    def applied(self, op: str, *values: Any) -> "TracedInteger":
        traced = [value for value in values if type(value) is TracedInteger]
        size, depth = sum(own.size for own in traced), max(own.depth for own in traced)
        expression = Apply(op, tuple(map(expression_of, values)))
        return TracedInteger(expression, self.run, size + 1, depth + 1)

    def __bool__(self) -> bool:
        own = self.expression
        return self.run.branch(own if _is_test(own) else Apply("!=", (own, 0)))

    def __index__(self) -> int:
        if not _is_test(self.expression):
            self.run.refuse("int(), an index, a range or another use as a plain integer")
        return int(bool(self))

    def __neg__(self) -> "TracedInteger":
        return self.applied("neg", self)

    def __pos__(self) -> "TracedInteger":
        return self

    def __invert__(self) -> Any:
        return -1 - self

    def __abs__(self) -> Any:
        return self * (1 - 2 * (self < 0))  # type: ignore[operator]

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return operator.floordiv(self, other), operator.mod(self, other)

    def bit_count(self) -> "TracedInteger":
        is_plain = isinstance(self.expression, Operand) or _is_masked(self.expression)
        return self.applied("popcount", self if is_plain else abs(self))


def _operator(name: str, op: str, *, is_swapped: bool) -> Callable[..., Any]:
    def apply(self: TracedInteger, other: Any, modulus: Any = None) -> Any:
        if isinstance(other, Integral | TracedInteger):
            found = self.applied(op, *((other, self) if is_swapped else (self, other)))
            return found if modulus is None else self.applied("%", found, modulus)
        if op not in ("+", "-", "*"):
            self.run.refuse(f"the operator {op} on a {type(other).__name__}")
        return getattr(TracedReal, name)(self, other)

    return apply


for _name, _op in (_INTEGER | _TESTS).items():
    setattr(TracedInteger, f"__{_name}__", _operator(f"__{_name}__", _op, is_swapped=False))
    if _name in _INTEGER:
        setattr(TracedInteger, f"__r{_name}__", _operator(f"__r{_name}__", _op, is_swapped=True))


def _is_test(expression: Expression) -> bool:
    return isinstance(expression, Apply) and expression.op in _TESTS.values()


def _is_masked(expression: Expression) -> bool:
    """Return whether an expression is bitwise logic on what is never negative."""
    if not isinstance(expression, Apply):
        return True
    return expression.op in ("&", "|", "^", ">>") and all(map(_is_masked, expression.args))


def _times(one: Expression, other: Expression) -> Expression:
    return other if one == 1 else one if other == 1 else Apply("*", (one, other))


def expression_of(value: Any) -> Expression:
    """Return a whole number, traced or not, as an expression."""
    if type(value) is TracedInteger:
        return value.expression
    if isinstance(value, TracedReal):
        value.run.refuse("a real number in place of a whole one, as from /")
    number = int(operator.index(value))
    return number if number >= 0 else Apply("neg", (-number,))


def terms_of(value: Any) -> Terms:
    """Return a real number, traced or not, as terms."""
    return value.terms if isinstance(value, TracedReal) else {1: float(value)}


def traces(
    function: Callable[..., Any], inputs: Mapping[str, Operand]
) -> Iterator[tuple[Expression, Any]]:
    """Yield, for each way through a function, when it is taken and what is then returned.

    Examples:
        >>> from qassay.language.conditions import written
        >>> ways = traces(lambda x: x - 3 if x > 2 else 0, {"x": Operand("x", (0, 1, 2))})
        >>> [(written(test), written(expression_of(value))) for test, value in ways]
        [('x > 2', 'x - 3'), ('!(x > 2)', '0')]
    """
    ways, unused, used = list[bool](), set[Expression](), set[Expression]()
    for _ in range(_MAX_RUNS):
        run, tracer = _Run(ways), sys.gettrace()
        try:
            sys.settrace(run.watch)
            result = function(**{name: TracedInteger(own, run) for name, own in inputs.items()})
        except Exception as error:  # It is the user's code, and may raise anything.
            raise UntraceableError(run.stop or f"{type(error).__name__}: {error}") from error
        finally:
            sys.settrace(tracer)
        if run.stop:
            raise UntraceableError(run.stop)
        tests = [test if way else Apply("!", (test,)) for test, way in run.tests.items()]
        yield checked(all_joined("&&", tests or [1])), result
        values = result.values() if isinstance(result, Mapping) else [result]
        parts = (own for value in values if isinstance(value, TracedReal) for own in value.terms)
        used.update(node for expression in (*tests, *parts) for node in nodes(expression))
        unused |= run.comparisons
        while ways and not ways[-1]:
            ways.pop()
        if not ways and unused - used:  # `is` and `match` do not ask it whether it is true.
            raise UntraceableError("a comparison without its result, or tests that with `is`")
        if not ways:
            return
        ways[-1] = False
    raise UntraceableError(f"a loop or branches that go more than {_MAX_RUNS} ways")


def all_joined(op: str, parts: Sequence[Expression]) -> Expression:
    """Return expressions with an operator between them."""
    found: Expression = joined(op, parts, lambda name, *args: Apply(name, args))
    return found


def by_cases(cases: Sequence[tuple[Expression, Expression]]) -> Expression:
    """Return the expression that has each value where its test holds. Exactly one always does."""
    if len({value for _, value in cases}) == 1:
        return cases[0][1]
    return all_joined("+", [_times(test, _within(test, own)) for test, own in cases if own != 0])


def _within(test: Expression, expression: Expression) -> Expression:
    """Return an expression that is the same where a test holds, and has some value elsewhere."""
    if not isinstance(expression, Apply) or test == 1:
        return expression
    *others, last = (_within(test, part) for part in expression.args)
    if expression.op in ("/", "%", "**", "<<", ">>") and not isinstance(last, int):
        last = Apply("+", (Apply("*", (test, last)), Apply("!", (test,))))
    return Apply(expression.op, (*others, last))
