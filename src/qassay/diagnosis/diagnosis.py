"""Where a program goes wrong, and the edits that make its assertions hold."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal

from qassay.adequacy.timeline import Timeline
from qassay.diagnosis.blame import Suspect, blame_of, merged
from qassay.diagnosis.faults import DeviceFault, Measured, likely_faults
from qassay.diagnosis.repairs import Repair, RepairSearch
from qassay.diagnosis.text_edits import EditSites
from qassay.errors import InputError
from qassay.language.program import Program
from qassay.runs.records import Frozen
from qassay.simulation.quantities import StateFidelity
from qassay.verdicts.results import Verdict

# Each part of the search is left out, with a note, past about a minute's work.
_MAX_SECONDS = 60.0
# For a report: a few tenths of a second in all.
_QUICK_SECONDS, _QUICK_OPERATIONS, _QUICK_WIRES = 0.12, 400, 14


class FailedAssertion(Frozen):
    """An assertion that fails.

    Attributes:
        simulated: Whether it fails on a perfect device.
        fidelity: For `eq`: of its targets, on a perfect device.
        measured: Its verdict in the run, if one was given.
        suspect_qubits: Those that read wrongly in that run, worst first.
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
    places: tuple[Suspect, ...] = ()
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
    try:
        return _diagnosed(Timeline.with_counterexamples(program), measured, limit)
    except InputError as error:
        seen = [number for number, found in measured.items() if found.verdict is Verdict.FAIL]
        if not seen:
            raise
        return DiagnosisResult(
            program=program.name,
            outcome="not simulated",
            failures=tuple(_failure(program, number, measured) for number in seen),
            places=merged(limit, blame_of(program, seen, measured).places(program)),
            complete=False,
            notes=(*program.notes(), str(error)),
        )


def _failure(
    program: Program,
    number: int,
    measured: Mapping[int, Measured],
    simulated: bool = False,
    fidelity: float | None = None,
) -> FailedAssertion:
    assertion, seen = program.assertions[number - 1], measured.get(number)
    return FailedAssertion(
        number=number,
        file=assertion.location.file,
        line=assertion.location.line,
        text=assertion.text,
        simulated=simulated,
        fidelity=fidelity,
        measured=seen.verdict if seen else None,
        suspect_qubits=tuple(program.qubit_names[q] for q in seen.wrong) if seen else (),
    )


def _diagnosed(timeline: Timeline, measured: Mapping[int, Measured], limit: int) -> DiagnosisResult:
    program = timeline.program
    failures, notes = [], (*program.notes(), *timeline.left_out())
    for monitor, values in timeline.originals():
        number, simulated = monitor.assertion.number, monitor.is_broken(values)
        if cause := monitor.doubt(values):
            notes += (f"{monitor.assertion.location}: {cause}",)
        if simulated or (number in measured and measured[number].verdict is Verdict.FAIL):
            is_fidelity = isinstance(monitor.requirement.quantity, StateFidelity)
            fidelity = round(float(values[0]), 9) if is_fidelity else None
            failures.append(_failure(program, number, measured, simulated, fidelity))
    result = partial(DiagnosisResult, program=program.name, failures=tuple(failures), notes=notes)
    if not failures:
        return result(outcome="holds")

    failing = [failure.number for failure in failures if failure.simulated]
    blame = blame_of(program, failing or [f.number for f in failures], measured, timeline)
    if not failing:
        faults = likely_faults(timeline, measured, limit)
        explaining = (Suspect(file=program.name, line=f.line, why=f.edit) for f in faults)
        places = merged(limit, explaining, blame.places(program))
        return result(outcome="device", faults=faults, places=places)

    if program.is_foreign:
        places = merged(limit, blame.places(program))
        notes += ("No edit was tried, since only OpenQASM can be edited.",)
        return result(outcome="no single edit", places=places, complete=False, notes=notes)

    seen = [f.number for f in failures if f.simulated and f.measured is Verdict.FAIL]
    searches = _searches(EditSites(timeline, blame.focus(timeline)), failing, seen, limit)
    whole, rankings = searches[0], [search.places() for search in searches]
    if not whole.repairs:
        rankings += [whole.nearer(blame), blame.places(program)]
    untried = tuple(dict.fromkeys(note for search in searches for note in search.notes))
    return result(
        outcome="repairable" if whole.repairs else "no single edit",
        places=merged(limit, *rankings),
        repairs=whole.repairs,
        partial=() if whole.repairs else searches[-1].repairs,
        complete=not untried,
        notes=notes + untried,
    )


def _searches(
    edits: EditSites, failing: Sequence[int], seen: Sequence[int], limit: int
) -> list[RepairSearch]:
    """Return the search for a repair of all failures, and of fewer until one finds a repair.

    Args:
        seen: The failures that the counts show. They are repaired first, or else the earliest.
    """
    search = partial(RepairSearch, edits, limit=limit, max_seconds=_MAX_SECONDS)
    searches = [search(edits.timeline.monitors, failing)]
    for goal in dict.fromkeys(map(tuple, (seen, seen[:1] or failing[:1]))):
        if 0 < len(goal) < len(failing) and not searches[-1].repairs:
            earlier, left = edits.timeline.monitors[: goal[-1]], {*failing} - {*goal}
            searches.append(search([m for m in earlier if m.assertion.number not in left], goal))
    return searches


def likeliest_repair(program: Program) -> tuple[Repair, list[int]] | None:
    """Return the likeliest repair and the numbers of the failures that it mends, if that is quick.

    The work is counted and not timed, so the answer is the same on every machine.
    """
    if len(program.circuit.operations) > _QUICK_OPERATIONS or program.is_foreign:
        return None
    try:
        timeline = Timeline(program)
        if timeline.width > _QUICK_WIRES or (timeline.inputs[1:] and timeline.width > 10):
            return None
        failing = [m.assertion.number for m, values in timeline.originals() if m.is_broken(values)]
        if not failing:
            return None
        search = partial(RepairSearch, limit=1, max_seconds=_QUICK_SECONDS, quick=True)
        repairs = search(EditSites(timeline), timeline.monitors, failing).repairs
    except InputError:
        return None
    return (repairs[0], failing) if repairs else None
