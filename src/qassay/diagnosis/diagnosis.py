"""Where a program goes wrong, and the edits that make its assertions hold."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal, cast

from qassay.adequacy.timeline import Timeline
from qassay.circuits.gates import GATES
from qassay.circuits.model import Location
from qassay.diagnosis.evidence import Measured
from qassay.diagnosis.faults import DeviceFault, likely_faults
from qassay.diagnosis.outline import Outline
from qassay.diagnosis.placing import place_failures
from qassay.diagnosis.qubits import FaultyQubits
from qassay.diagnosis.repairs import Repair
from qassay.diagnosis.statement_text import calls_in
from qassay.errors import InputError
from qassay.language.program import Program
from qassay.methods.proofs import prove_all
from qassay.methods.table import method_for
from qassay.runs.records import Frozen
from qassay.simulation.quantities import StateFidelity
from qassay.verdicts.checks import Proof
from qassay.verdicts.results import Place, Verdict

# Where a run's search is cut short and finds nothing, this one goes on.
_MAX_SECONDS = 120.0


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
    measured = measured or {}
    seen = [number for number, found in measured.items() if found.verdict is Verdict.FAIL]
    exact = _Simulated(program, may_give_up=bool(seen))
    result = partial(DiagnosisResult, program=program.name, notes=tuple(exact.notes))
    if not (failing := sorted(exact.broken) or seen):
        return result(outcome="holds")

    evidence = {
        n: Measured(Verdict(p.verdict), counterexample=_example(p)) for n, p in exact.proofs.items()
    }
    evidence |= {n: own for n, own in measured.items() if n in seen or n not in exact.broken}
    # First as a run does, so that the two agree. Only then is there more to try.
    search = partial(
        place_failures, program, evidence, failing, first=seen, limit=limit, repairs=limit
    )
    found = search()
    if exact.broken and not found.repairs and found.untried:
        found = search(seconds=_MAX_SECONDS)
    outline, numbers = Outline(program), sorted({*exact.broken, *seen})
    failures = tuple(_failure(outline, n, exact, measured.get(n), found.qubits) for n in numbers)
    result = partial(result, failures=failures, places=found.places)
    if exact.broken:
        untried = () if found.repairs else (*found.untried, *_unfitted(outline))
        return result(
            outcome="repairable" if found.repairs else "no single edit",
            repairs=found.repairs,
            partial=found.partial,
            complete=not untried,
            notes=(*exact.notes, *untried),
        )
    if not exact.timeline and not all(exact.proofs[number].holds for number in seen):
        return result(outcome="not simulated", complete=False)
    faults = likely_faults(exact.timeline, measured, limit) if exact.timeline else ()
    explaining: dict[tuple[str, int], Place] = {}
    for fault in faults:
        for at in outline.stack([Location(program.name, fault.line)])[-1:]:
            explaining.setdefault(
                at[:2], Place(file=at.file, line=at.line, code=at.code, why=fault.edit)
            )
    others = (place for place in found.places if (place.file, place.line) not in explaining)
    return result(outcome="device", faults=faults, places=(*explaining.values(), *others)[:limit])


class _Simulated:
    """What holds of a program without noise.

    Attributes:
        broken: The assertions that are false, or that no run would accept.

    Raises:
        InputError: If nothing is decided, unless it `may_give_up`.
    """

    def __init__(self, program: Program, *, may_give_up: bool) -> None:
        self.proofs, self.notes = prove_all(program, program.assertions), [*program.notes()]
        self.broken = {number for number, proof in self.proofs.items() if proof.holds is False}
        self.fidelities: dict[int, float] = {}
        self.timeline: Timeline | None = None
        try:
            originals = (timeline := Timeline(program)).originals()
        except InputError as error:
            if not self.broken and not all(proof.holds for proof in self.proofs.values()):
                if not may_give_up:
                    raise
                self.notes.append(str(error))
            return
        self.timeline = timeline
        for monitor, values in originals:
            number, doubt = monitor.assertion.number, monitor.doubt(values)
            if not monitor.checkpoint and self.proofs[number].holds is None:
                doubt = self.proofs[number].reason
            self.notes += [f"{monitor.assertion.location}: {doubt}"] * bool(doubt)
            if monitor.is_broken(values):
                self.broken.add(number)
            if isinstance(monitor.requirement.quantity, StateFidelity):
                self.fidelities[number] = round(float(values[0]), 9)


def _failure(
    outline: Outline, number: int, exact: _Simulated, run: Measured | None, edited: Sequence[str]
) -> FailedAssertion:
    program = outline.program
    assertion, wrong = program.assertions[number - 1], run.wrong if run else ()
    place = (outline.stack([assertion.location]) or [assertion.location])[-1]
    qubits = tuple(program.qubit_names[qubit] for qubit in wrong)
    if wrong and method_for(assertion).pins_state:
        qubits = FaultyQubits(program, assertion, dict.fromkeys(wrong, 1.0), edited).suspects
    return FailedAssertion(
        number=number,
        file=place.file,
        line=place.line,
        text=assertion.text,
        simulated=number in exact.broken,
        fidelity=exact.fidelities.get(number),
        measured=run.verdict if run else None,
        suspect_qubits=qubits,
    )


def _unfitted(outline: Outline) -> list[str]:
    """Return a note if some angles were only negated, doubled and halved."""
    for block in outline.blocks:
        for k, step in enumerate(block.steps):
            is_whole = step.operations[1:] and (outline.program.written or not block.repeats)
            calls = calls_in(block.text_of(k)) if step.place.kind == "call" else ()
            if any(call.params and (is_whole or call.name not in GATES) for call in calls):
                return ["angles were not fitted in statements that stand for several gates."]
    return []


def _example(proof: Proof) -> dict[str, int | float | str]:
    return cast("dict[str, int | float | str]", proof.found.get("counterexample", {}))
