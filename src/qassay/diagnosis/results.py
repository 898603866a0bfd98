"""Giving the failures of a run their places, their qubits and their likeliest repair."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from qassay.configs.options import SEARCH_SECONDS
from qassay.diagnosis.evidence import Measured
from qassay.diagnosis.placing import Placement, place_failures
from qassay.diagnosis.qubits import FaultyQubits
from qassay.language.program import Assertion, Program
from qassay.methods.table import method_for
from qassay.verdicts.findings import JudgedCheck
from qassay.verdicts.results import AssertionResult, Verdict
from qassay.verdicts.suspects import Suspects, suspects_of
from qassay.wording import place_of

# Of the failures that the first one's cause does not explain: so many get a short search of their
# own, and so many are placed at all.
_MAX_SEARCHED, _MAX_APART = 3, 20


def located(
    program: Program, judged: Sequence[JudgedCheck], seconds: float = SEARCH_SECONDS
) -> tuple[AssertionResult, ...]:
    """Return the results of all a program's assertions, with what is known of their causes."""
    measured = {item.result.number: Measured.of(program, item) for item in judged}
    results = [item.result for item in judged]
    holding = {r.number for r in results if r.verdict is Verdict.PASS and r.phases_checked}
    failing = [r.number for r in results if r.is_wrong]
    try:
        placements = _placements(program, measured, failing, seconds)
    except (ArithmeticError, LookupError, ValueError, RuntimeError) as error:
        # The search is a heuristic on any text. A slip in it must not cost a run its verdicts.
        warnings.warn(f"No line of {program.name} could be ranked: {error!r}", stacklevel=1)
        placements = {}
    found = []
    for result, assertion in zip(results, program.assertions, strict=True):
        changes, wrong = dict[str, Any](), measured[result.number].wrong
        placement = placements.get(result.number, Placement(()))
        changes["suspect_qubits"], reaching = result.suspect_qubits, set[int]()
        if method_for(assertion).pins_state and (wrong or result.qubits):
            loss = {own.name: own.loss for own in result.qubits}
            losses = {qubit: loss.get(program.qubit_names[qubit], 1.0) for qubit in wrong}
            faulty = FaultyQubits(program, assertion, losses, placement.qubits * bool(wrong))
            changes |= {"suspect_qubits": faulty.suspects, "alike_qubits": faulty.alike}
            changes["qubits"] = faulty.carried_back(result.qubits)
            # Only controls show that the other bits are right.
            reaching = faulty.reaching if result.fidelity is not None else set()
        if result.is_wrong:
            changes |= _lines(
                program, suspects_of(program, assertion, holding, reaching), placement
            )
            names = tuple(program.qubit_names[qubit] for qubit in assertion.targets)
            changes["suspect_qubits"] = changes["suspect_qubits"] or placement.qubits or names
        found.append(result.model_copy(update=changes))
    return tuple(found)


def _placements(
    program: Program, measured: Mapping[int, Measured], failing: Sequence[int], seconds: float
) -> dict[int, Placement]:
    if not failing:
        return {}
    together = place_failures(program, measured, failing, seconds=seconds)
    found, apart = {failing[0]: together}, 0
    for number in failing[1:]:
        if _explains(together, program, program.assertions[number - 1]):
            found[number] = together
        elif (apart := apart + 1) <= _MAX_APART:
            own = seconds / 5 * (apart <= _MAX_SEARCHED)
            found[number] = place_failures(program, measured, [number], seconds=own)
    return found


def _explains(placement: Placement, program: Program, failed: Assertion) -> bool:
    """Return whether the cause of the first failure may be that of another too."""
    if placement.partial:
        return failed.number not in placement.partial[0].still_failing
    if placement.repairs or not placement.places:
        return bool(placement.repairs)
    lines = suspects_of(program, failed, ()).lines
    own = {(file, line) for file in lines for line in lines[file]}
    own |= {at[:2] for line in lines.get(program.name, ()) for at in program.written.get(line, ())}
    return (placement.places[0].file, placement.places[0].line) in own


def _lines(program: Program, found: Suspects, placement: Placement) -> dict[str, Any]:
    """Return the fields of a failure that name lines, with those of its places first."""
    lines = {program.name: (), **found.lines}
    ranks = {(place.file, place.line): rank for rank, place in enumerate(placement.places)}
    # What is missing has no light cone, so the lines beside it may lie outside the failure's.
    asserting = {(a.location.file, a.location.line) for a in program.assertions}
    sure = [*ranks][: 0 if program.written else 3 if placement.repairs else 1]
    for file, line in {*sure} - asserting:
        lines[file] = (*lines.get(file, ()), line)

    def rank(file: str, line: int) -> int:
        own = [at[:2] for at in program.written.get(line, ())] or [(file, line)]
        return min(ranks.get(at, len(ranks)) for at in own)

    for file, own in lines.items():
        lines[file] = tuple(n for _, n in sorted((rank(file, n), n) for n in {*own}))
    sentence = None
    for repair in placement.repairs[:1]:
        caveat = " That changes the test's input." if repair.changes_input else ""
        sentence = f"At {place_of(repair.file, repair.line, program.name)}, {repair.edit}.{caveat}"
    return {
        "places": placement.places,
        "last_held_line": found.held.location.line if found.held else None,
        "suspect_lines": lines.pop(program.name),
        "suspect_includes": lines,
        "likeliest_repair": sentence,
    }
