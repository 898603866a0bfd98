"""A circuit as OpenQASM, and the way back from its lines to the Python that added them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from qassay.language.program import SourceLine

NAME = "circuit.qasm"
UNRECORDED = (
    "no Python line is recorded for these gates. To get your own lines, build the circuit under "
    "pytest or within `with qassay.record_lines():`."
)


@dataclass(frozen=True)
class Listing:
    """A circuit as OpenQASM.

    Attributes:
        written_at: For each line that holds an assertion, the Python line that added it.
        notes: What a reader of any verdict on it should be told.
        written: As in `Program`, like `renamed`.
        lacks_lines: Whether it is of a Qiskit circuit whose lines could have been recorded.
    """

    text: str
    written_at: dict[int, str]
    notes: tuple[str, ...]
    written: Mapping[int, tuple[SourceLine, ...]] = field(default_factory=dict, compare=False)
    renamed: Mapping[str, str] = field(default_factory=dict)
    lacks_lines: bool = False

    def in_python(self, message: str) -> str:
        """Return a message with Python's lines and names in place of this listing's."""

        def own(word: re.Match[str]) -> str:
            stack = self.written.get(int(word[1] or 0))
            return str(stack[-1]) if stack else self.renamed.get(word[0], word[0])

        return re.sub(rf"(?:line |{re.escape(NAME)}:)(\d+)|\w+", own, message)
