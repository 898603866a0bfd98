"""Simulating an edited program, to see how much of a failure is left.

It goes the way of a proof, so it serves every kind of assertion and every engine. The first failure
is tried alone, on the input that showed it, since nearly every edit is turned down by that.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from qassay.adequacy.source import Source
from qassay.errors import InputError
from qassay.language.forall import ForallInput, inputs_to_try
from qassay.language.payloads import EquivalencePayload
from qassay.language.program import Assertion, Program, has_payload
from qassay.methods.input_search import InputSearch
from qassay.methods.proofs import prove_all
from qassay.methods.table import method_for
from qassay.simulation.budget import Budget
from qassay.verdicts.findings import Finding
from qassay.verdicts.results import Verdict

# What parsing and preparing cost, for each trial and for each operation.
_LEAST_SECONDS, _OPERATION_SECONDS = 2e-3, 1e-4
_SAMPLE = 12
_MAX_COMPARED = 30


class Trials:
    """Tries edits of one program, and counts their work.

    Args:
        failing: The numbers of the assertions that failed, each with an input that showed it.

    Attributes:
        broken: Those of them that simulation breaks too, with how far each is from holding.
    """

    def __init__(
        self, program: Program, failing: Mapping[int, ForallInput], seconds: float
    ) -> None:
        self.program, self._inputs, self.budget = program, failing, Budget()
        self._most = seconds / 10
        some = [program.assertions[number - 1] for number in failing][:_MAX_COMPARED]
        found = {a.number: self._finding(program, a) for a in some}
        self.broken = {n: _distance(f) for n, f in found.items() if f.verdict is Verdict.FAIL}
        self._most = min(self._most, 0.02 + 4 * self.budget.spent / len(some))

    def _finding(self, program: Program, assertion: Assertion, sample: int = 0) -> Finding:
        method = method_for(assertion)
        requirement = method.requirement(program, assertion)
        search = InputSearch(
            program, assertion, method, requirement, 0, self._most * (1 + sample), ()
        )
        inputs = inputs_to_try(assertion, sample) if sample else []
        found = search.at([self._inputs.get(assertion.number) or {}, *inputs])
        self.budget.spent += min(search.budget.spent, search.budget.limit)
        return found

    def parsed(self, source: Source, text: str) -> Program | None:
        """Return the program with an edited file, if that is valid and asserts the same."""
        operations = len(self.program.circuit.operations)
        self.budget.spend(_LEAST_SECONDS + operations * _OPERATION_SECONDS)
        try:
            edited = source.parse(text)
        except InputError:
            return None
        is_same = _claims(edited) == _claims(self.program)
        return replace(edited, written=self.program.written) if is_same else None

    def gain(self, edited: Program) -> float:
        """Return 1 if every assertion holds, and else a smaller share of the failures mended."""
        mended = 0.0
        for number, distance in self.broken.items():
            found = self._finding(edited, edited.assertions[number - 1])
            if found.verdict is Verdict.FAIL:
                mended += 1 - _distance(found) / distance
            mended += found.verdict is Verdict.PASS
            if mended <= 1e-6:
                return 0.0
        share = mended / len(self.broken)
        if share < 1:
            return 0.9 * share
        contracts = (a for a in edited.assertions if a.inputs)
        if any(self._finding(edited, a, _SAMPLE).verdict is not Verdict.PASS for a in contracts):
            return 0.3
        return 0.5 if self.failing(edited, [a for a in edited.assertions if not a.inputs]) else 1.0

    def failing(self, edited: Program, assertions: Sequence[Assertion]) -> list[int]:
        """Return which of some assertions a proof breaks, or else cannot show to be mended."""
        self.budget.spend(len(edited.circuit.operations) * _OPERATION_SECONDS)
        proofs = prove_all(edited, assertions, seconds=10 * self._most)
        verdicts = {number: proof.verdict for number, proof in sorted(proofs.items())}
        return [
            n for n, v in verdicts.items() if v == "fail" or (v != "pass" and n in self._inputs)
        ]


def _distance(found: Finding) -> float:
    return max(-(found.margin or -1.0), 1e-12)


def _claims(program: Program) -> list[object]:
    """Return what a program's assertions claim, which an edit of a gate or a loop could change."""
    own = (a for a in program.assertions if not has_payload(a, EquivalencePayload))
    return [len(program.assertions), *((a.text, a.targets, a.clbits, a.payload) for a in own)]
