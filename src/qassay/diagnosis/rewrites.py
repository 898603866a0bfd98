"""A rewrite is an edit of whole statements, in every run of them.

Each has a prior, on the scale of `priors`, where a stray gate weighs 1. These are judgements of how
often people make each slip, and only their order of size matters. A rewrite is written out only
when its turn comes, and may raise `LookupError` if it does not fit every run of its block.
"""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from qassay.diagnosis.leads import Lead
from qassay.diagnosis.outline import Block, Change, Copy
from qassay.diagnosis.statement_text import readable
from qassay.diagnosis.text_edits import EditKind

NewText = Callable[[str, Copy], str]
"""Returns a step's new text, given its old one in some copy of its block."""


class Rewrite(NamedTuple):
    """A change of some steps of a block.

    Attributes:
        steps: Those that it changes, or beside which it adds something.
        leads: Where the bug stands if this undoes it. Their weights are shares, and their `whys`
            have `{}` for the change in words.
        words: What it does, if the text before and after would not say so.
    """

    weight: float
    kind: EditKind
    block: Block
    change: Change
    steps: Sequence[int]
    leads: Sequence[Lead]
    words: str = ""

    def in_words(self) -> str:
        """Return the change as it is in its first run."""
        if self.words:
            return self.words
        runs: list[list[tuple[str, str]]] = []
        for copy in self.block.copies:
            pairs = ((copy.texts[k], new) for k, new in self.change(copy).items())
            runs += filter(None, [[(old, new) for old, new in pairs if old != new]])
        old, new = ("\n".join(side).split("\n") for side in zip(*runs[0], strict=True))
        parts = [own for own in SequenceMatcher(None, old, new).get_opcodes() if own[0] != "equal"]
        gone = readable([text for _, start, end, _, _ in parts for text in old[start:end]])
        come = readable([text for _, _, _, start, end in parts for text in new[start:end]])
        words = f"replace {gone} with {come}" if gone else f"add {come}"
        words = words if come else f"remove {gone}"
        return f"{words} (and so on, in every run)" if runs[1:] else words


def changing(
    block: Block, k: int, weight: float, kind: EditKind, new: NewText, words: str = ""
) -> Rewrite:
    """Return the rewrite that gives one step a new text wherever it runs."""

    def change(copy: Copy) -> dict[int, str]:
        return {k: new(copy.texts[k], copy)} if copy.texts[k] else {}

    step = block.steps[k]
    near = [
        (step.place, 1.0, "{}"),
        (step.inner, 0.25, "the line that opens its block may be wrong: {}"),
    ]
    leads = [Lead.at(line, share, why) for line, share, why in near if line]
    return Rewrite(weight, kind, block, change, [k], leads, words)


def adding(block: Block, gap: int, weight: float, new: Callable[[Copy], str]) -> Rewrite:
    """Return the rewrite that puts something before step `gap`, or after the last."""
    k = max(gap - 1, 0)

    def change(copy: Copy) -> dict[int, str]:
        parts = [copy.texts[k], new(copy)][:: 1 if gap else -1]
        return {k: "\n".join(filter(None, parts))}

    before = block.steps[gap - 1].last if gap else block.head
    after = block.steps[gap].place if gap < len(block.steps) else None
    return Rewrite(weight, "add", block, change, [k], [Lead.between(before, after, 1.0, "{}")])


def fixed(text: str) -> Callable[..., str]:
    """Return the function that gives this text, whatever stood there."""
    return lambda *_: text
