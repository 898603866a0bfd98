"""Repairs: edits that were written into the text, parsed and simulated again."""

from pydantic import Field

from qassay.diagnosis.leads import Lead
from qassay.diagnosis.text_edits import EditKind
from qassay.diagnosis.trials import Trials
from qassay.methods.proofs import USUAL_SECONDS
from qassay.runs.records import Frozen


class Repair(Frozen):
    """An edit at one place, checked by reading and simulating the edited text.

    Attributes:
        file: The main file, an included one, or a file of Python.
        line: Of the statement that is changed, or that the added one gets.
        edit: The change, in words.
        diff: For a circuit, of its OpenQASM.
        also_lines: The first and the last line at which an added gate does the same.
        still_failing: Numbers of the assertions that it does not repair.
        changes_input: Whether it changes the test's input, and not the code that is tested.
        source: The edited program, with its includes written in if one of them is edited. It is
            left out of the JSON.
    """

    file: str = ""
    line: int
    kind: EditKind
    edit: str
    diff: str
    also_lines: tuple[int, int] | None = None
    still_failing: tuple[int, ...] = ()
    changes_input: bool = False
    source: str = Field(default="", exclude=True, repr=False)


def checked(lead: Lead, trials: Trials) -> Repair | None:
    """Return a lead's edit with the assertions that still fail, unless it is no valid edit."""
    assert lead.draft
    source, splices, kind, words, line = lead.draft
    if not (edited := trials.parsed(source, text := source.spliced(splices))):
        return None
    file, line = lead.lines[0][:2] if trials.program.written else (source.name, line)
    return Repair(
        file=file,
        line=line,
        kind=kind,
        edit=words,
        diff=source.diff(text),
        also_lines=lead.also_lines,
        still_failing=tuple(trials.failing(edited, edited.assertions, USUAL_SECONDS)),
        changes_input=lead.changes_input,
        source=source.standalone(text),
    )
