"""What is known of some failures before any edit is tried."""

from collections.abc import Iterable
from functools import cached_property

from qassay.diagnosis.blame import Blame
from qassay.diagnosis.oddities import Oddities
from qassay.diagnosis.outline import Block, Outline
from qassay.diagnosis.priors import InputGates


class Clues:
    """A program's statements, how well each would explain the failures, and how odd it looks."""

    def __init__(self, outline: Outline, blame: Blame) -> None:
        self.outline, self.program, self.blame = outline, outline.program, blame
        self.oddities = Oddities(outline)

    @cached_property
    def inputs(self) -> InputGates:
        return InputGates(self.program)

    def oddness(self, block: Block, steps: Iterable[int], *, of_gaps: bool) -> float:
        """Return the most for some steps of a block, or for the gaps beside them."""
        made = [own for k in steps if (own := block.steps[k].operations)]
        ends = [k for own in made for k in (own[0], own[-1] + of_gaps)]
        if block.repeats:  # Its first and its last run border on other code in any program.
            ends = [own[len(own) // 2] for own in made]
        return max(
            map(self.oddities.of_gap if of_gaps else self.oddities.of_operation, ends), default=1.0
        )
