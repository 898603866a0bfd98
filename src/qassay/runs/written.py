"""Where qassay wrote a program's text itself: the way back to the user's own lines and names."""

import re
from typing import Any, TypeVar

from pydantic import BaseModel, Field

from qassay.language.program import Program, SourceLine
from qassay.runs.records import Record
from qassay.verdicts.results import AssertionResult

Model = TypeVar("Model", bound=BaseModel)

# Fields that hold paths, ids and text that must stay valid.
_VERBATIM = {"program", "backend", "file", "called_from", "id", "source", "listings", "parameters"}


class Written(Record):
    """`written.json`: a program's `written` and `renamed`.

    Attributes:
        stacks: The user's lines, each stack once, with the program's lines that it led to.
    """

    stacks: tuple[tuple[tuple[SourceLine, ...], tuple[int, ...]], ...] = ()
    renamed: dict[str, str] = Field(default_factory=dict)

    @classmethod
    def of(cls, program: Program) -> "Written":
        lines: dict[tuple[SourceLine, ...], list[int]] = {}
        for line, stack in program.written.items():
            lines.setdefault(stack, []).append(line)
        stacks = tuple((stack, tuple(own)) for stack, own in lines.items())
        return cls(stacks=stacks, renamed=dict(program.renamed))

    def by_line(self) -> dict[int, tuple[SourceLine, ...]]:
        return {line: stack for stack, lines in self.stacks for line in lines}


def in_own_words(program: Program, text: str) -> str:
    """Return a text with the user's names of registers, and the user's places for qassay's."""

    def own(word: re.Match[str]) -> str:
        stack = program.written.get(int(word[1] or 0))
        return str(stack[-1]) if stack else program.renamed.get(word[0], word[0])

    names = "".join(rf"|\b{re.escape(name)}\b" for name in program.renamed)
    return re.sub(rf"{re.escape(program.name)}:(\d+){names}", own, text)


def as_written(program: Program, found: Model) -> Model:
    """Return what was found of a program, with all its text `in_own_words`."""
    # Mutants are many, and have their places already.
    verbatim = _VERBATIM if program.renamed else {*_VERBATIM, "mutants", "survivors"}

    def own(value: Any) -> Any:
        if type(value) is str:
            return in_own_words(program, value)
        if type(value) is tuple:
            return tuple(map(own, value))
        if type(value) is dict:
            return {own(key): item for key, item in value.items()}
        if not isinstance(value, BaseModel):
            return value
        is_ours = getattr(value, "file", "") == program.name
        kept = verbatim if is_ours else {*verbatim, "code"}
        value = value.model_copy(update={key: own(item) for key, item in value if key not in kept})
        return _in_python(program, value) if isinstance(value, AssertionResult) else value

    return own(found) if program.written or program.renamed or program.is_comparison else found


def _in_python(program: Program, item: AssertionResult) -> AssertionResult:
    """Return a verdict with the user's lines for its assertion and for its suspects."""
    lines = program.text.split("\n") if item.suspect_lines else []

    def line_of(number: int) -> SourceLine:
        code = in_own_words(program, "".join(lines[number - 1 : number]))
        return program.written.get(number, [SourceLine(program.name, number, code)])[-1]

    if item.line not in program.written:  # No file holds the assertion of two compared files.
        return item.model_copy(update={"written_at": program.name * program.is_comparison})
    # The best place always counts. Of the others, none that an assertion has cleared.
    since = range((item.last_held_line or 0) + 1, item.line) if item.places else ()
    uncleared = {at[:2] for number in since for at in program.written.get(number, ())}
    placed = [SourceLine(place.file, place.line, place.code) for place in item.places]
    best = [*placed[:1], *(line for line in placed if line[:2] in uncleared)]
    suspects = {str(line): line.code for line in (*best, *map(line_of, item.suspect_lines))}
    changes = {
        "written_at": str(line_of(item.line)),
        "last_held_at": str(line_of(item.last_held_line)) if item.last_held_line else "",
        "suspect_code": tuple(suspects.items()),
    }
    return item.model_copy(update=changes)
