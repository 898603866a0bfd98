"""Reading `assert-equiv FIRST, SECOND;`, which may end with `ancillas A, B`."""

import math
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple, TypeVar

from qassay.circuits.circuit_pair import PLAIN_TERMS, CircuitPair, EquivalenceTerms
from qassay.circuits.model import Operation
from qassay.errors import InputError
from qassay.files import parse_json, validate
from qassay.language.errors import QasmError
from qassay.language.gate_calls import call_gate
from qassay.language.library import LIBRARY, StandardGate
from qassay.language.limits import MAX_BITS
from qassay.language.parser_state import ParserState
from qassay.language.payloads import EquivalencePayload
from qassay.language.program import COMPARISON, Assertion, ParsedAssertion
from qassay.language.scanner import Statement, error_at
from qassay.language.smoothness import RoughUseError, Varying
from qassay.language.statements import CallStatement
from qassay.language.tree import Constant
from qassay.language.values import Qubits
from qassay.wording import plural

Made = TypeVar("Made")

INDEXED = "__"
"""An operand cannot have an index, so `q__3` is shown as `q[3]`."""

MISMATCH, DOUBT, HINT, TERMS = "// Mismatch: ", "// Doubt: ", "// Hint: ", "// Terms: "
"""How a comparison of two programs states what their gates cannot show."""

_HEAD = re.compile(r"assert-equiv (\w+) ?, ?(\w+)(?: ancillas (\w+(?: ?, ?\w+)*))?")
# Angles repeat after 4π, and some bugs show only below 0, or past π or 2π.
_RANGES = ((0.3, 2.8), (-6.0, -3.5), (12.7, 15.5))
FIRST_POINTS = len(_RANGES)
# So few rotations make no peak that is narrow enough to hide between the first points.
_FEW_ROTATIONS = 4
# Over all further points. It is some seconds of work.
_MAX_FURTHER_GATES = 50_000
# For a rough dependence. `arccos` has values only at the first scale.
_SCALES = (1, 3, 7, 15, 100, 1_000)
# Past this, rounding alone moves an angle by more than a thousandth of what is allowed.
_MAX_ANGLE = 1e6


class _NamedGate(NamedTuple):
    """A gate that an assertion names. Unless it `is_own`, its parameters' names are made up."""

    name: str
    parameters: Sequence[str]
    operands: Sequence[str]
    is_own: bool


def read_equivalence(state: ParserState, statement: Statement) -> ParsedAssertion:
    """Read the two gates that an assertion compares, at each set of parameters that is tried."""
    here, match = statement.location, _HEAD.fullmatch(statement.head)
    if not match or statement.body is not None or statement.amplitudes is not None:
        raise QasmError("expected assert-equiv FIRST, SECOND; with the bare names of two gates.")
    gates = [_named_gate(state, name) for name in (match[1], match[2])]
    try:
        twins = _twins(state, gates, re.findall(r"\w+", match[3] or ""))
    except InputError as error:
        raise error_at(here, str(error)) from error
    return ParsedAssertion(EquivalencePayload(twins))


def _named_gate(state: ParserState, name: str) -> _NamedGate:
    gate = state.scope.routines.get(name) or LIBRARY.get(name)
    if isinstance(gate, StandardGate):
        parameters = [f"p{k}" for k in range(gate.parameters)]
        return _NamedGate(name, parameters, [f"q{k}" for k in range(gate.qubits)], is_own=False)
    if gate is None or gate.statement.keyword not in ("gate", "opaque"):
        raise QasmError(f"{name!r:.60} is not a gate of the program or its includes.")
    parameters = [parameter.name for parameter in gate.signature.parameters]
    return _NamedGate(name, parameters, gate.signature.operands, is_own=True)


def _call(inner: ParserState, gate: _NamedGate, values: Sequence[float | Varying]) -> None:
    """Call a gate in a state that is `apart`, with its k-th operand on the k-th qubit there."""
    operands = tuple(Constant(Qubits([MAX_BITS + k])) for k in range(len(gate.operands)))
    call_gate(inner, CallStatement((), gate.name, tuple(map(Constant, values)), operands))


def _doubt(state: ParserState, gate: _NamedGate) -> str:
    """Return why seeded values of a gate's parameters cannot stand for all, if they cannot."""
    inner = state.apart()
    inner.is_tracing = True
    try:
        _call(inner, gate, [Varying()] * len(gate.parameters))
    except RoughUseError as use:
        remedy = "Compare gates without parameters, which call these at the values that matter."
        return rough_doubt(str(use), remedy)
    return ""


def _operations(
    state: ParserState, gate: _NamedGate, values: Sequence[float], on: Sequence[int]
) -> tuple[Operation, ...]:
    """Return what a gate expands to at these values, with its k-th operand on the qubit `on[k]`."""
    inner = state.apart()
    inner.origin = state.origin[-1:]
    _call(inner, gate, values)
    state.steps = inner.steps + len(inner.operations)
    if any(qubit < MAX_BITS for op in inner.operations for qubit in op.qubits):
        raise QasmError(f"{gate.name} acts on a qubit that is not one of its operands.")
    gates = [op for op in inner.operations if op.name != "barrier"]
    if not all(op.is_unitary for op in gates):
        raise QasmError(f"{gate.name} measures, resets or branches, so it is no gate.")
    return tuple(replace(op, qubits=tuple(on[q - MAX_BITS] for q in op.qubits)) for op in gates)


def with_findings(assertions: tuple[Assertion, ...], text: str) -> tuple[Assertion, ...]:
    """Return the assertions, with what the comments of a comparison of two programs add to them."""
    if not text.startswith(COMPARISON):
        return assertions
    mismatch, doubt, hint, written = (
        " ".join(re.findall(f"^{key}(.*)", text, re.M)) for key in (MISMATCH, DOUBT, HINT, TERMS)
    )
    name, terms = "The terms of the comparison", PLAIN_TERMS
    if written:
        terms = validate(EquivalenceTerms, parse_json(written, name=name), name=name)

    def stated(assertion: Assertion) -> Assertion:
        if not isinstance(assertion.payload, EquivalencePayload):
            return assertion
        twins = (
            replace(t, mismatch=mismatch, doubt=doubt, hint=hint, terms=terms)
            for t in assertion.payload.twins
        )
        return replace(assertion, payload=EquivalencePayload(tuple(twins)))

    return tuple(map(stated, assertions))


def rough_doubt(use: str, remedy: str) -> str:
    """Return why two circuits that agree at the seeded values may still differ."""
    return (
        f"No difference showed at the seeded values of the parameters, but {use} does not depend "
        f"on them smoothly and at a moderate rate, so other values may show one. {remedy}"
    )


def at_sampled_values(
    parameters: int,
    make: Callable[[list[float]], Made],
    twins_of: Callable[[Made], CircuitPair],
    *,
    rough: bool,
) -> Iterator[Made]:
    """Yield `make(values)` for fixed, random choices of so many parameters.

    Unless they are `rough`, there are `FIRST_POINTS`, and more if many rotations depend on them.

    Args:
        twins_of: Returns the two circuits within what `make` returned.
        rough: Whether they depend on the parameters in a way that is not smooth. Then many values
            are tried, but for those at which an angle has no value or a huge one.
    """
    generator = random.Random(0)
    if not rough:
        columns = [generator.sample(_RANGES, len(_RANGES)) for _ in range(parameters)]
        first = [
            make([round(generator.uniform(*column[k]), 4) for column in columns])
            for k in range(FIRST_POINTS if columns else 1)
        ]
        yield from first
        yield from map(make, _further_points(twins_of(first[0]), twins_of(first[-1]), parameters))
        return
    points = [
        [
            round(generator.choice(signs) * generator.uniform(0.3, 1) * scale, 4)
            for _ in range(parameters)
        ]
        for scale, signs in product(_SCALES, ([1], [-1], [1, -1], [1, -1]))
    ]
    errors, is_empty = [], True
    for values in (*points, *([float(whole)] * parameters for whole in (0, 1, -1, 2))):
        try:
            made = make(values)
        except InputError as error:
            errors.append(error)
            continue
        twins = twins_of(made)
        angles = (abs(angle) for op in (*twins.first, *twins.second) for angle in op.params)
        if is_empty or max(angles, default=0) < _MAX_ANGLE:
            is_empty = False
            yield made
    if is_empty:
        raise errors[0]


def _further_points(one: CircuitPair, other: CircuitPair, parameters: int) -> Iterator[list[float]]:
    """Yield values that meet a narrow peak, given two circuits at two other values.

    With n rotations by a parameter, their difference is a trigonometric polynomial of degree n/2.
    A peak of that stays above 1e-4 of its height over 40/n or more, as Chebyshev's does, and n
    steps of the golden angle leave no such gap. Several parameters move together, and then apart.
    """
    gates = [(*twins.first, *twins.second) for twins in (one, other)]
    angles = [Counter(angle for op in own for angle in op.params) for own in gates]
    if (rotations := (angles[0] - angles[1]).total()) <= _FEW_ROTATIONS:
        return
    generator = random.Random(1)
    for step in range(min(rotations, _MAX_FURTHER_GATES // len(gates[0]))):
        middle = math.remainder(step * math.tau * (math.sqrt(5) - 1), 2 * math.tau)
        for spread in (0.02, math.tau)[:parameters]:
            yield [round(middle + generator.uniform(-spread, spread), 4) for _ in range(parameters)]


def _twins(
    state: ParserState, gates: Sequence[_NamedGate], ancillas: list[str]
) -> tuple[CircuitPair, ...]:
    first, second = gates
    wider, other = sorted(gates, key=lambda gate: (len(gate.operands), gate.is_own), reverse=True)
    names = wider.operands
    if unknown := [name for name in ancillas if name not in names]:
        raise QasmError(f"the ancilla {unknown[0]!r:.60} is not an operand of {wider.name}.")
    inputs = [k for k, name in enumerate(names) if name not in ancillas]
    if len(other.operands) not in (len(names), len(inputs)):
        sizes = [plural(len(gate.operands), "qubit") for gate in gates]
        raise QasmError(
            f"{first.name} acts on {sizes[0]} and {second.name} on {sizes[1]}. If the others "
            "start and end in 0, name them all: "
            f"assert-equiv {first.name}, {second.name} ancillas {names[-1]};"
        )
    if len(first.parameters) != len(second.parameters):
        counts = plural(len(first.parameters), "parameter"), len(second.parameters)
        raise QasmError(f"{first.name} takes {counts[0]} and {second.name} takes {counts[1]}.")
    places = [range(len(names)) if len(gate.operands) == len(names) else inputs for gate in gates]
    doubt = (_doubt(state, first) or _doubt(state, second)) if first.parameters else ""

    def at(values: list[float]) -> CircuitPair:
        return CircuitPair(
            tuple(re.sub(rf"{INDEXED}(\d+)$", r"[\1]", name) for name in names),
            _operations(state, first, values, places[0]),
            _operations(state, second, values, places[1]),
            frozenset(range(len(names))).difference(inputs),
            tuple(zip(wider.parameters, values, strict=True)),
            doubt=doubt,
        )

    tried = at_sampled_values(len(first.parameters), at, lambda twins: twins, rough=bool(doubt))
    return tuple(tried)
