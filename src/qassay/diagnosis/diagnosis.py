"""Where a program goes wrong, and the edits that make its assertions hold."""

from collections.abc import Mapping
from functools import partial
from typing import Literal, cast

from qassay.adequacy.timeline import Timeline
from qassay.diagnosis.evidence import Measured
from qassay.diagnosis.faults import DeviceFault, likely_faults
from qassay.diagnosis.outline import Outline
from qassay.diagnosis.placing import place_failures
from qassay.diagnosis.qubits import FaultyQubits
from qassay.diagnosis.repairs import Repair
from qassay.errors import InputError
from qassay.language.program import Program
from qassay.methods.proofs import prove_all
from qassay.methods.table import method_for
from qassay.runs.records import Frozen
from qassay.simulation.quantities import StateFidelity
from qassay.verdicts.checks import Proof
from qassay.verdicts.results import Place, Verdict

# Each part of the search is cut short, with a note, past about a minute's work.
_MAX_SECONDS = 60.0


class FailedAssertion(Frozen):
    """An assertion that fails.

    Attributes:
        simulated: Whether it fails on a perfect device.
        fidelity: For `eq`: of its targets, on a perfect device.
        measured: Its verdict in the run, if one was given.
        suspect_qubits: Those at fault in that run, likeliest first.
    """

    number: int
    file: str
    line: int
    text: str
    simulated: bool
    fidelity: float | None = None
    measured: Verdict | None = None
    suspect_qubits: tuple[str, ...] = ()


class DiagnosisResult(Frozen):
    """What is wrong with a program, and what would put it right.

    Attributes:
        outcome: `holds` if no assertion fails, `repairable` or `no single edit` if the program is
            at fault, and `device` if only the run failed. `not simulated` if a run failed on a
            program that is too large to simulate.
        places: Where to look, likeliest first. There are some whenever an assertion fails.
        repairs: Edits that make every assertion hold, best first.
        partial: Where there is none: edits that repair the failures which the run measured, or
            else the first failure.
        faults: For `device`: the faults that best explain the counts.
        complete: Whether every edit was tried. If not, `notes` say which were left out.
    """

    format: Literal[1] = 1
    program: str
    outcome: Literal["holds", "repairable", "no single edit", "device", "not simulated"]
    failures: tuple[FailedAssertion, ...] = ()
    places: tuple[Place, ...] = ()
    repairs: tuple[Repair, ...] = ()
    partial: tuple[Repair, ...] = ()
    faults: tuple[DeviceFault, ...] = ()
    complete: bool = True
    notes: tuple[str, ...] = ()


def diagnose_program(
    program: Program, *, measured: Mapping[int, Measured] | None = None, limit: int = 5
) -> DiagnosisResult:
    """Return the `limit` best places and repairs, given what a run measured of each assertion."""
    measured, notes = dict(measured or {}), program.notes()
    seen = [number for number, found in measured.items() if found.verdict is Verdict.FAIL]
    proofs = prove_all(program, program.assertions)
    broken = {number for number, proof in proofs.items() if proof.holds is False}
    examples = {
        n: Measured(Verdict(p.verdict), counterexample=_example(p)) for n, p in proofs.items()
    }
    fidelities, timeline = dict[int, float](), None
    try:
        timeline = Timeline(program)
        for monitor, values in timeline.originals():
            number = monitor.assertion.number
            broken |= {number} if monitor.is_broken(values) else set()
            notes += tuple(
                f"{monitor.assertion.location}: {c}" for c in [monitor.doubt(values)] if c
            )
            if isinstance(monitor.requirement.quantity, StateFidelity) and monitor.checkpoint:
                fidelities[number] = round(float(values[0]), 9)
    except InputError as error:
        timeline = None
        if not broken and not all(proof.holds for proof in proofs.values()):
            if not seen:
                raise
            notes += (str(error),)
    open_to_doubt = (a for a in program.assertions if proofs[a.number].verdict == "inconclusive")
    left = {m.assertion.number for m in timeline.monitors if not m.checkpoint} if timeline else ()
    notes += tuple(
        f"{a.location}: {proofs[a.number].reason}" for a in open_to_doubt if a.number in left
    )
    result = partial(DiagnosisResult, program=program.name, notes=notes)
    if not (failing := sorted(broken) or seen):
        return result(outcome="holds")

    evidence = examples | {n: own for n, own in measured.items() if n in seen or n not in broken}
    search = partial(place_failures, program, evidence, failing, limit=limit, repairs=limit)
    found = search(first=seen)
    if broken and not found.repairs:
        found = search(first=seen, seconds=_MAX_SECONDS)
    outline, failures = Outline(program), []
    for assertion in (program.assertions[number - 1] for number in sorted({*broken, *seen})):
        own, run = outline.stack([assertion.location])[-1:], measured.get(assertion.number)
        place, wrong = own[0] if own else assertion.location, run.wrong if run else ()
        if wrong and method_for(assertion).pins_state:
            wrong = FaultyQubits(
                program, assertion, dict.fromkeys(wrong, 1.0), found.qubits
            ).suspects
        failures.append(
            FailedAssertion(
                number=assertion.number,
                file=place.file,
                line=place.line,
                text=assertion.text,
                simulated=assertion.number in broken,
                fidelity=fidelities.get(assertion.number),
                measured=run.verdict if run else None,
                suspect_qubits=tuple(program.qubit_names[qubit] for qubit in wrong),
            )
        )
    result = partial(result, failures=tuple(failures), places=found.places)
    if broken:
        return result(
            outcome="repairable" if found.repairs else "no single edit",
            repairs=found.repairs,
            partial=found.partial,
            complete=not found.untried,
            notes=notes + found.untried,
        )
    if not timeline and not all(proofs[number].holds for number in seen):
        return result(outcome="not simulated", complete=False)
    faults = likely_faults(timeline, measured, limit) if timeline else ()
    explaining = {f.line: Place(file=program.name, line=f.line, why=f.edit) for f in faults}
    others = (place for place in found.places if place.line not in explaining)
    return result(outcome="device", faults=faults, places=(*explaining.values(), *others)[:limit])


def _example(proof: Proof) -> dict[str, int | float | str]:
    return cast("dict[str, int | float | str]", proof.found.get("counterexample", {}))
