"""Simulating an edited program, to see how much of a failure is left.

It goes the way of a proof, so it serves every kind of assertion and every engine. The first failure
is tried alone, on the input that showed it, since nearly every edit is turned down by that.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qassay.adequacy.source import Source
from qassay.errors import InputError
from qassay.language import conditions
from qassay.language.conditions import Apply, Expression, Operand
from qassay.language.forall import ForallInput, inputs_to_try
from qassay.language.payloads import AlwaysPayload, EqualityPayload
from qassay.language.program import Assertion, Program, has_payload
from qassay.methods.input_search import InputSearch
from qassay.methods.proofs import prove_all
from qassay.methods.table import method_for
from qassay.simulation.budget import Budget, TooHardError
from qassay.verdicts.findings import ValueResult
from qassay.verdicts.results import Verdict

# What parsing and preparing cost: for each trial, and for each operation.
_LEAST_SECONDS, _OPERATION_SECONDS = 2e-3, 5e-5
_SAMPLE, _MAX_COMPARED = 12, 30


class Piece(NamedTuple):
    """A part of a condition, if possible on one bit, and whether an outcome breaks it."""

    qubits: tuple[int, ...]
    clbits: tuple[int, ...]
    is_wrong: bool


class Shortfall(NamedTuple):
    """How far an assertion is from holding.

    Attributes:
        distance: 0 if it holds, and infinite if simulation cannot tell.
        pieces: For an `assert`, by an outcome that breaks it.
        merit: Up to 1, as it holds more clearly.
    """

    distance: float
    pieces: Sequence[Piece] = ()
    merit: float = 1.0


class Trials:
    """Tries edits of one program, and counts their work.

    Args:
        failing: The numbers of the assertions that failed, each with an input that showed it.

    Attributes:
        broken: Those of them that simulation does not show to hold. It may decide an edited program
            where it cannot decide this one.
    """

    def __init__(
        self, program: Program, failing: Mapping[int, ForallInput], seconds: float
    ) -> None:
        self.program, self._inputs, self.budget = program, failing, Budget()
        self._most = seconds / 20
        some = [program.assertions[number - 1] for number in failing][:_MAX_COMPARED]
        found = {a.number: self._shortfall(program, a) for a in some}
        self.broken = {n: own for n, own in found.items() if own.distance}
        is_decided = any(own.distance < math.inf for own in found.values())
        self._most = min(self._most, 0.02 + 3 * self.budget.spent / len(some) * is_decided)
        # Closing assertions may be most of the text, and need not be read again for each trial.
        end, first = len(program.circuit.operations), program.assertions[0]
        is_closing = first.position == end and not first.calls
        is_top = is_closing and any(
            s.location == first.location for s in Source(program).statements
        )
        self._tail = program.text[program.text.rfind("\n", 0, first.location.start) + 1 :] * is_top

    def _shortfall(self, program: Program, assertion: Assertion, sample: int = 0) -> Shortfall:
        method, seconds = method_for(assertion), self._most * (1 + sample)
        requirement = method.requirement(program, assertion)
        search = InputSearch(program, assertion, method, requirement, 0, seconds, ())
        inputs = inputs_to_try(assertion, sample) if sample else []
        states = search.states_at([self._inputs.get(assertion.number) or {}, *inputs])
        try:
            if has_payload(assertion, AlwaysPayload):
                with suppress(TooHardError):
                    condition = assertion.payload.condition
                    if not (chances := states.chance(condition, against=True).value).any():
                        return Shortfall(0.0)
                    outcome = states.example(condition, int(chances.argmax()), against=True)
                    pieces = [*_pieces(condition, outcome)]
                    wrong = max(sum(piece.is_wrong for piece in pieces), 1)
                    return Shortfall(wrong * float(chances.max()), pieces)
            found = requirement.prove(states)
        except TooHardError:
            return Shortfall(math.inf)
        finally:
            self.budget.spent += min(search.budget.spent, seconds)
        if found.verdict is not Verdict.PASS:
            is_broken = found.verdict is Verdict.FAIL
            return Shortfall(max(-(found.margin or -1.0), 1e-12) if is_broken else math.inf)
        if isinstance(found.figure, ValueResult):
            return Shortfall(0.0, (), requirement.merit(np.array([found.figure.value.value]))[0])
        return Shortfall(0.0)

    def parsed(self, source: Source, text: str, *, quick: bool = False) -> Program | None:
        """Return the program with an edited file, if that is valid and asserts the same.

        Args:
            quick: Whether closing assertions may be taken as they were.
        """
        program = self.program
        self.budget.spend(_LEAST_SECONDS + len(program.circuit.operations) * _OPERATION_SECONDS)
        is_cut = quick and self._tail and not source.key and text.endswith(self._tail)
        try:
            edited = source.parse(text.removesuffix(self._tail) if is_cut else text)
        except InputError:
            return None
        if not _stored(edited) >= _stored(program):  # To stop measuring a bit repairs nothing.
            return None
        if is_cut:
            if _stored(edited) != _stored(program):  # A bit that nothing writes is read as 0.
                return self.parsed(source, text)
            end = len(edited.circuit.operations)
            closing = tuple(replace(a, position=end) for a in program.assertions)
            return replace(edited, assertions=closing)
        return edited if _claims(edited) == _claims(program) else None

    def gain(self, edited: Program) -> tuple[float, float]:
        """Return 1 if every assertion holds, or else a smaller share, and how clearly they do."""
        mended, merit = 0.0, 1.0
        for number, before in self.broken.items():
            after = self._shortfall(edited, edited.assertions[number - 1])
            if before.distance < math.inf:
                mended += 1 - after.distance / before.distance
            else:
                mended += not after.distance
            merit *= after.merit
            if mended <= 1e-6:
                return 0.0, merit
        if (share := mended / len(self.broken)) < 1:
            return 0.9 * share, merit
        contracts = (a for a in edited.assertions if a.inputs)
        if any(self._shortfall(edited, a, _SAMPLE).distance for a in contracts):
            return 0.4, merit
        others = [a for a in edited.assertions if not a.inputs and a.number not in self.broken]
        return 0.5 if others and self.failing(edited, others, 10 * self._most) else 1.0, merit

    def failing(
        self, edited: Program, assertions: Sequence[Assertion], seconds: float
    ) -> list[int]:
        """Return which of some assertions a proof breaks, or else cannot show to be mended."""
        self.budget.spend(len(edited.circuit.operations) * _OPERATION_SECONDS)
        proofs = prove_all(edited, assertions, seconds=seconds)
        verdicts = {number: proof.verdict for number, proof in sorted(proofs.items())}
        return [
            n for n, v in verdicts.items() if v == "fail" or (v != "pass" and n in self._inputs)
        ]


def _pieces(condition: Expression, outcome: Mapping[Operand, int]) -> Iterator[Piece]:
    """Yield each bit of a register that must hold a known number, and each other part whole."""
    for part in conditions.conjuncts(condition):
        read = [own for own in conditions.operands(part) if own.source != "old"]
        values = {own: outcome.get(own, 0) for own in conditions.operands(part)}
        if isinstance(part, Apply) and part.op == "==" and len(read) == 1 and read[0] in part.args:
            sides = (int(conditions.evaluate(side, values)[0][0]) for side in part.args)
            wrong = next(sides) ^ next(sides)
            for place, index in enumerate(read[0].indices):
                is_qubit, is_wrong = read[0].source == "qubits", bool(wrong >> place & 1)
                yield Piece((index,) * is_qubit, (index,) * (not is_qubit), is_wrong)
        else:
            qubits, clbits = (conditions.indices(part, own) for own in ("qubits", "bits"))
            yield Piece(qubits, clbits, not conditions.holds(part, values).all())


def _stored(program: Program) -> set[int]:
    return {bit for op in program.circuit.operations for bit in op.clbits}


def _claims(program: Program) -> list[object]:
    """Return what a program's assertions claim, which an edit of a gate or a loop could change."""
    states = (a.payload for a in program.assertions if has_payload(a, EqualityPayload))
    return [*((a.text, a.targets) for a in program.assertions), *states]
