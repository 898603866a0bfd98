"""The text that a run was made from, for reports to quote."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from qassay.files import read_model, read_text
from qassay.runs.folder import Pair
from qassay.runs.records import Includes
from qassay.verdicts.results import AssertionResult

Sources = Mapping[str, list[str]]
"""The lines of a program and of its includes, by the names that results give those files."""


class Quote(NamedTuple):
    """A line of source. Its text is empty if the run folder does not hold it."""

    file: str
    number: int
    text: str


def sources_of(pair: Pair) -> Sources:
    """Return the files that a pair has stored."""
    program, texts = pair.entry.program, {}
    if pair.includes_path.exists():
        included = read_model(pair.includes_path, Includes).files
        texts = {str(Path(program).parent / name): text for name, text in included.items()}
    if pair.program_path.exists():
        texts[program] = read_text(pair.program_path)
    return {name: text.removesuffix("\n").split("\n") for name, text in texts.items() if text}


def suspects(program: str, assertion: AssertionResult, sources: Sources) -> list[Quote]:
    """Return the lines that can have caused one failure."""
    lines = assertion.suspect_includes | {program: assertion.suspect_lines}
    return [
        Quote(file, number, "".join(sources.get(file, [])[number - 1 : number]).strip())
        for file, numbers in lines.items()
        for number in numbers
    ]
