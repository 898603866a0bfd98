"""The text that a run was made from, for reports to quote."""

from collections.abc import Mapping
from pathlib import Path

from qassay.files import read_model, read_text
from qassay.runs.folder import Pair
from qassay.runs.records import Includes

Sources = Mapping[str, list[str]]
"""The lines of a program and of its includes, by the names that results give those files."""


def sources_of(pair: Pair) -> Sources:
    """Return the files that a pair has stored."""
    program, texts = pair.entry.program, {}
    if pair.includes_path.exists():
        included = read_model(pair.includes_path, Includes).files
        texts = {str(Path(program).parent / name): text for name, text in included.items()}
    if pair.program_path.exists():
        texts[program] = read_text(pair.program_path)
    return {name: text.removesuffix("\n").split("\n") for name, text in texts.items() if text}
