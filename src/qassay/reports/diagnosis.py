"""A diagnosis for a person at a terminal."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from qassay.diagnosis.diagnosis import DiagnosisResult, FailedAssertion
from qassay.diagnosis.repairs import Repair
from qassay.reports.places import ranked
from qassay.reports.text import cut, one_line, printable
from qassay.wording import percent, place_of

_MAX_FAILURES, _MAX_QUBITS = 10, 5
_DIFF_STYLES = {"+": "green", "-": "red", " ": "dim"}


def diff_lines(diff: str) -> Iterator[Text]:
    """Yield a unified diff in colour, without its file names and with long lines cut."""
    for line in diff.rstrip("\n").split("\n")[2:]:
        if not line.startswith("\\"):
            shown = printable(cut(line, 100))
            yield Text(f"    {shown}".rstrip(), _DIFF_STYLES.get(line[:1], "cyan"))


def describe_diagnosis(found: DiagnosisResult) -> Iterator[Text]:
    """Yield the lines that show the failures, and then the repairs."""
    yield Text(printable(_answer(found)), "bold")
    for note in found.notes:
        yield Text(printable(f"Note: {note}"), "yellow")
    if found.outcome == "holds":
        return
    for failure in found.failures[:_MAX_FAILURES]:
        place = f"{failure.file}:{failure.line}  {one_line(failure.text, 70)}"
        yield Text.assemble(("FAIL", "bold red"), "  ", printable(place))
        yield Text(printable(f"      {_evidence(failure, found)}"), "dim")
    if len(found.failures) > _MAX_FAILURES:
        yield Text(f"... and {len(found.failures) - _MAX_FAILURES:,} more.")
    yield Text()
    if found.outcome == "repairable":
        yield Text("Each of these edits makes every assertion hold, likeliest first:", "bold")
        yield from _repairs(found.repairs, found)
    elif found.outcome == "no single edit":
        tried = "" if found.complete else " among those tried"
        yield Text(f"No single edit is enough{tried}.", "bold")
        if found.partial:
            yield Text("These repair a part. Make one, and diagnose again:")
            yield from _repairs(found.partial, found)
        elif found.complete:
            yield Text(
                "There are several bugs, or the assertion is wrong. An assertion earlier in the "
                "program would tell the bugs apart."
            )
    elif found.outcome == "not simulated":
        yield Text("The program is too large to simulate, so the places come from the run.", "bold")
        yield Text("With a version that works, `qassay bisect` finds where the two part.")
    else:
        if not found.faults:
            yield Text("Found no one fault that explains the counts. Check the calibration.")
        for rank, fault in enumerate(found.faults, 1):
            explains = f"explains {percent(fault.explains, digits=0)} of the deviation"
            yield Text(printable(f"{rank}. line {fault.line}: {fault.edit} ({explains})"))
    for number, line in enumerate(ranked(found.places) if found.places else ()):
        yield Text(printable(line)) if number else Text(f"\n{line}", "bold")


def _answer(found: DiagnosisResult) -> str:
    if found.outcome == "holds":
        return f"Every assertion of {found.program} holds. Nothing to repair."
    if found.outcome == "device":
        return "The program is right in simulation, so the fault lies in the run."
    where = "".join(f", most likely at {place.file}:{place.line}" for place in found.places[:1])
    return f"The {'run failed' if found.outcome == 'not simulated' else 'program is wrong'}{where}."


def _evidence(failure: FailedAssertion, found: DiagnosisResult) -> str:
    simulated = "Fails in simulation" if failure.simulated else "Holds in simulation"
    if found.outcome == "not simulated":
        simulated = "Not simulated"
    if failure.simulated and failure.fidelity is not None:
        simulated += f", with a fidelity of {percent(failure.fidelity)}"
    wrong = ", ".join(failure.suspect_qubits[:_MAX_QUBITS])
    wrong = f", most likely on {wrong}" if wrong else ""
    return simulated + (f". In the run: {failure.measured}{wrong}." if failure.measured else ".")


def _repairs(repairs: Sequence[Repair], found: DiagnosisResult) -> Iterator[Text]:
    lines = {failure.number: failure.line for failure in found.failures}
    seen: dict[object, int] = {}
    for rank, repair in enumerate(repairs, 1):
        where = place_of(repair.file, repair.line, found.program)
        text = Text.assemble(f"\n{rank}. ", (printable(f"{where}: {repair.edit}"), "bold"))
        if repair.changes_input:
            text.append(" (this changes the test's input)")
        first = seen.setdefault((repair.edit, repair.also_lines or repair.line), rank)
        if first < rank:
            text.append(f" (as {first}, in another place)")
        elif repair.also_lines:
            text.append(" (or anywhere from line {} to {})".format(*repair.also_lines))
        if repair.still_failing:
            left = sorted({lines[number] for number in repair.still_failing if number in lines})
            broken = len(set(repair.still_failing) - lines.keys())
            parts = [f"line {', '.join(map(str, left))} still fails"] if left else []
            text.append(f" ({'; '.join(parts + [f'{broken} more then fail'] * bool(broken))})")
        yield text
        yield from diff_lines(repair.diff)
