"""What is known of some failures before any edit is tried."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from qassay.diagnosis.blame import Blame
from qassay.diagnosis.oddities import Oddities
from qassay.diagnosis.outline import Outline
from qassay.diagnosis.priors import InputGates


class Clues:
    """A program's statements, how well each would explain the failures, and how odd it looks."""

    def __init__(self, outline: Outline, blame: Blame) -> None:
        self.outline, self.program, self.blame = outline, outline.program, blame
        self.oddities = Oddities(outline)

    @cached_property
    def inputs(self) -> InputGates:
        return InputGates(self.program)

    def oddness(self, statements: Iterable[Sequence[int]], *, of_gaps: bool) -> float:
        """Return the most for some statements, given by their operations, or for their gaps."""
        ends = (k for own in statements if own for k in (own[0], own[-1] + of_gaps))
        return max(
            map(self.oddities.of_gap if of_gaps else self.oddities.of_operation, ends), default=1.0
        )
