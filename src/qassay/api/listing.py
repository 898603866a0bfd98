"""A circuit as OpenQASM, and the way back from its lines to the Python that added them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from qassay.language.program import SourceLine
from qassay.verdicts.results import AssertionResult

NAME = "circuit.qasm"


@dataclass(frozen=True)
class Listing:
    """A circuit as OpenQASM.

    Attributes:
        written_at: For each line that holds an assertion, the Python line that added it.
        notes: What a reader of any verdict on it should be told.
        written: As in `Program`.
        renamed: The user's name for each register that OpenQASM cannot call so.
        is_unrecorded: Whether it is of a Qiskit circuit whose lines were not recorded.
    """

    text: str
    written_at: dict[int, str]
    notes: tuple[str, ...]
    written: Mapping[int, tuple[SourceLine, ...]] = field(default_factory=dict, compare=False)
    renamed: Mapping[str, str] = field(default_factory=dict)
    is_unrecorded: bool = False

    def where(self, line: int) -> str:
        """Return a line's place in Python, or nothing if none was found."""
        own = self.written.get(line)
        return f"{Path(own[-1].file).name}:{own[-1].line}" if own else ""

    def in_python(self, message: str) -> str:
        """Return a message with Python's lines in place of this listing's."""
        pattern = rf"(?:\bline |{re.escape(NAME)}:)(\d+)"
        return re.sub(pattern, lambda found: self.where(int(found[1])) or found[0], message)

    def as_named(self, text: str) -> str:
        """Return a text with the registers called as the user calls them."""
        return re.sub(r"\w+", lambda word: self.renamed.get(word[0], word[0]), text)

    def placed(self, item: AssertionResult) -> AssertionResult:
        """Return a verdict with the Python lines of its assertion and of its suspects."""
        if item.line not in self.written_at:
            return item
        lines = self.text.split("\n")
        code = {
            (self.where(n), self.written[n][-1].code)
            if n in self.written
            else (f"{NAME}:{n}", lines[n - 1]): None
            for n in item.suspect_lines
        }
        changes = {
            "written_at": self.written_at[item.line],
            "last_held_at": self.written_at.get(item.last_held_line or 0, ""),
            "suspect_code": tuple(code),
            "likeliest_repair": item.likeliest_repair and self.in_python(item.likeliest_repair),
        }
        named: dict[str, object] = {
            name: self.as_named(getattr(item, name)) for name in ("text", "reason", "seen")
        }
        named["suspect_qubits"] = tuple(map(self.as_named, item.suspect_qubits))
        if example := item.counterexample:
            named["counterexample"] = {self.as_named(name): example[name] for name in example}
        return item.model_copy(update=changes | named)
