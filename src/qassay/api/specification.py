"""The Python functions that specify a circuit, as expressions: traced, or else as tables."""

import inspect
import math
import operator
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from qassay.api.tracing import (
    Terms,
    UntraceableError,
    all_joined,
    by_cases,
    expression_of,
    terms_of,
    traces,
)
from qassay.errors import InputError
from qassay.language.conditions import Apply, Expression, Operand, checked, evaluate
from qassay.language.forall import edge_cases, spelt

MAX_TABLE_BITS = 16
"""A function that cannot be traced is called on every input, if those have up to so many bits."""

_CHECKED_INPUTS = 200
# A phase in a table is right to 5e-8, which is far below what an assertion can tell.
_TABLE_PHASE_BITS = 26

Function = Callable[..., Any]


class Contract(NamedTuple):
    """What some registers end as, the phase, and the inputs that count: all in terms of `old`."""

    values: Mapping[str, Expression]
    phase: Terms
    where: Expression


class _Row(NamedTuple):
    """What the user's functions give for one input that counts."""

    values: dict[str, int]
    phase: float


@dataclass(frozen=True)
class Specification:
    """The user's functions, each with the inputs that it takes."""

    registers: Mapping[str, Operand]
    inputs: Mapping[str, Operand]
    function: Function
    phase: Function
    where: Function

    @classmethod
    def of(
        cls,
        registers: Mapping[str, Operand],
        function: Function,
        phase: Function | None,
        where: Function | None,
    ) -> "Specification":
        if not (names := _parameters(function, registers, "registers")):
            raise InputError("The function needs a parameter for each register that is an input.")

        def on_all_inputs(own: Function) -> Function:
            wanted = _parameters(own, names, "inputs")
            return lambda **given: own(**{name: given[name] for name in wanted})

        inputs = {name: Operand(name, registers[name].indices, "old") for name in names}
        extras = on_all_inputs(phase or (lambda: 0)), on_all_inputs(where or (lambda: True))
        return cls(registers, inputs, function, *extras)

    @property
    def bits(self) -> int:
        return sum(len(part.indices) for part in self.inputs.values())

    def input(self, number: int) -> dict[str, int]:
        """Return the input of which the first register is the highest part."""
        values = {}
        for name, part in reversed([*self.inputs.items()]):
            number, values[name] = divmod(number, 1 << len(part.indices))
        return dict(reversed(values.items()))

    def changes(self, returned: Any) -> Mapping[str, Any]:
        if not isinstance(returned, Mapping):
            raise InputError(
                'The function must return the registers that change, such as {"b": a + b}, and not '
                f"a {returned.__class__.__name__.removeprefix('Traced').lower()}."
            )
        for name in returned.keys() - self.registers.keys():
            raise InputError(f"The function returns {name!r:.40}, {_not_among(self.registers)}")
        return returned

    def row(self, given: Mapping[str, int]) -> _Row | None:
        """Return what the functions give for an input, unless it does not count."""
        try:
            if not self.where(**given):
                return None
            returned = self.changes(self.function(**given))
            values = {name: operator.index(_whole(value)) for name, value in returned.items()}
            if not math.isfinite(phase := float(self.phase(**given))):
                raise ValueError("its phase is not finite")
        except InputError:
            raise
        except Exception as error:  # It is the user's code, and may raise anything.
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"The function has no result for {spelt(given)}. {cause}") from error
        return _Row({name: given.get(name, 0) for name in self.registers} | values, phase)

    def traced(self) -> Contract:
        """Return the functions as expressions, once these give the same on all or many inputs."""
        numbers: Iterable[int] = range(1 << self.bits)
        if self.bits > MAX_TABLE_BITS:
            widths, generator = [len(p.indices) for p in self.inputs.values()], random.Random(0)
            drawn = (generator.getrandbits(self.bits) for _ in range(_CHECKED_INPUTS))
            numbers = sorted({*edge_cases(widths)[:_CHECKED_INPUTS], *drawn})
        self.row(self.input(0))  # A mistake that any input shows is refused as such.
        try:
            contract = self._expressions()
        except (InputError, TypeError) as error:
            raise UntraceableError(f"what an assertion cannot hold ({error})") from error
        self.check(contract, [*map(self.input, numbers)])
        return contract

    def _expressions(self) -> Contract:
        ways = [(test, self.changes(own)) for test, own in traces(self.function, self.inputs)]
        values = {}
        for name in dict.fromkeys(name for _, own in ways for name in own):
            same = self.inputs.get(name, 0)
            cases = [
                (t, expression_of(_whole(own[name])) if name in own else same) for t, own in ways
            ]
            values[name] = checked(by_cases(cases))
        phase: Terms = {}
        for test, value in traces(self.phase, self.inputs):
            for expression, weight in terms_of(value).items():
                own = checked(by_cases([(test, expression), (Apply("!", (test,)), 0)]))
                phase[own] = phase.get(own, 0.0) + weight
        each = traces(lambda **given: bool(self.where(**given)), self.inputs)
        where = all_joined("||", [test for test, counts in each if counts] or [0])
        return Contract(values, phase, checked(where))

    def check(self, contract: Contract, tried: Sequence[Mapping[str, int]]) -> None:
        """Raise `UntraceableError` unless a contract agrees with the functions on these inputs."""
        if tried and not self._agrees(contract, tried):
            raise UntraceableError("something by which a real integer gives another result")

    def _agrees(self, contract: Contract, tried: Sequence[Mapping[str, int]]) -> bool:
        columns = {
            part: np.array([given[name] for given in tried], object)
            for name, part in self.inputs.items()
        }

        def values(expression: Expression) -> list[Any]:
            return [
                int(v) if known else None
                for v, known in zip(*evaluate(expression, columns), strict=True)
            ]

        ends = {n: values(contract.values.get(n, self.inputs.get(n, 0))) for n in self.registers}
        counts, terms = values(contract.where), [(values(e), w) for e, w in contract.phase.items()]
        for case, row in enumerate(map(self.row, tried)):
            if counts[case] is None or bool(counts[case]) != bool(row):
                return False
            if row and any(ends[name][case] != value for name, value in row.values.items()):
                return False
            parts = [math.nan if own[case] is None else own[case] * w for own, w in terms if row]
            allowed = 1e-9 + 1e-14 * sum(map(abs, parts))
            if row and not abs(sum(parts) - row.phase) <= allowed:
                return False
        return True

    def tabulated(self) -> Contract:
        """Return the functions as tables: a constant for each bit, with a place for each input."""
        rows = [self.row(self.input(number)) for number in range(1 << self.bits)]
        place: Expression = 0
        for part in self.inputs.values():
            place = (
                Apply("+", (Apply("*", (place, 1 << len(part.indices))), part)) if place else part
            )

        def looked_up(bits: Iterable[Any]) -> Expression:
            table = int("".join("01"[bool(bit)] for bit in bits)[::-1], 2)
            return table and Apply("&", (Apply(">>", (table, place)), 1))

        values = {}
        starts = [self.input(number) for number in range(len(rows))]
        for name, register in self.registers.items():
            ends = zip(rows, starts, strict=True)
            if all(not row or row.values[name] == start.get(name, 0) for row, start in ends):
                continue
            # What the register cannot hold gets one bit more, and so fails.
            span = 1 << len(register.indices)
            column = [row.values[name] if row else 0 for row in rows]
            column = [value if 0 <= value < span else span for value in column]
            bits = (looked_up(value >> k & 1 for value in column) for k in range(span.bit_length()))
            parts = [Apply("*", (bit, 1 << k)) for k, bit in enumerate(bits) if bit]
            values[name] = all_joined("+", parts or [0])
        steps = [round(row.phase / math.tau * 2**_TABLE_PHASE_BITS) if row else 0 for row in rows]
        phase: Terms = {}
        for k in range(_TABLE_PHASE_BITS):
            bit = looked_up(step >> k & 1 for step in steps)
            phase[bit] = phase.get(bit, 0.0) + math.tau / 2 ** (_TABLE_PHASE_BITS - k)
        return Contract(values, phase, 1 if all(rows) else looked_up(rows))


def _whole(value: Any) -> Any:
    return bool(value) if isinstance(value, np.bool_) else value


def _parameters(function: Any, known: Iterable[str], kind: str) -> list[str]:
    """Return the parameters of a function that are among `known`. Others need their defaults."""
    try:
        every = inspect.signature(function).parameters.values()
    except (TypeError, ValueError) as error:
        raise InputError(f"Expected a function of the registers, not {function!r:.40}.") from error
    for parameter in every:
        if parameter.name not in known and parameter.default is parameter.empty:
            raise InputError(f"A function takes {parameter.name!r}, {_not_among(known, kind)}")
    return [parameter.name for parameter in every if parameter.name in known]


def _not_among(names: Iterable[str], kind: str = "registers") -> str:
    return f"which is not among the circuit's {kind}: {', '.join(names)}."
