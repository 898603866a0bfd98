"""Evidence against lines, and the few lines that cover most of it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from qassay.adequacy.source import Source, Splice
from qassay.diagnosis.outline import Outline
from qassay.diagnosis.text_edits import EditKind
from qassay.diagnosis.turns import in_function
from qassay.language.program import SourceLine
from qassay.verdicts.results import Place

# What a line weighs as the cause of one wrong gate, if it makes several that are right.
_ONE_OF_MANY = 0.2
# The same for a line that only leads to the gate, such as a call or the head of a loop.
_AROUND = 0.1
# What a lead keeps if it blames the test's input.
_INPUT = 0.05
# What is left of a lead once one of its lines is shown, and how close two weights are in a tie.
_SHOWN, _TIE = 0.03, 0.98


class Draft(NamedTuple):
    """An edit of one file that seems to repair a program, before it is checked."""

    source: Source
    splices: tuple[Splice, ...]
    kind: EditKind
    words: str
    line: int


class Lead(NamedTuple):
    """A possible cause of a failure.

    Attributes:
        lines: A reader who looks at any of them finds it, as on either side of a missing gate.
        whys: The evidence, as it is told at each of them.
        qubits: Those that it acts on.
        draft: The edit that undoes it, if one is known.
    """

    weight: float
    lines: tuple[SourceLine, ...]
    whys: tuple[str, ...]
    qubits: tuple[int, ...] = ()
    also_lines: tuple[int, int] | None = None
    changes_input: bool = False
    draft: Draft | None = None

    @property
    def prior(self) -> float:
        """Its weight, as if it made no difference that it blames the test's input."""
        return self.weight / (_INPUT if self.changes_input else 1)

    def times(self, factor: float) -> "Lead":
        return self._replace(weight=self.weight * factor)

    def marked(self, changes_input: bool) -> "Lead":
        """Return it as one that blames the test's input, which seldom is at fault, if it does."""
        return self.times(_INPUT if changes_input else 1)._replace(changes_input=changes_input)

    @classmethod
    def at(cls, line: SourceLine, weight: float, why: str) -> "Lead":
        return cls(weight, (line,), (why,))

    @classmethod
    def between(
        cls, before: SourceLine | None, after: SourceLine | None, weight: float, why: str
    ) -> "Lead":
        """Return the lead that something is missing between two lines."""
        sides = {line: side for line, side in ((before, "after"), (after, "before")) if line}
        order = [*sides][::-1]
        return cls(weight, tuple(order), tuple(f"{why} {sides[line]} it" for line in order))


def at_operation(
    outline: Outline, index: int, weight: float, why: str, *, alone: bool = True
) -> Iterator[Lead]:
    """Yield the leads on the lines that made an operation, which is wrong `alone` or with more."""
    if stack := outline.stacks[index]:
        *around, own = stack
        yield Lead.at(own, weight * (_ONE_OF_MANY if alone and outline.sizes[own] > 1 else 1), why)
        for depth, line in enumerate(reversed(around)):
            share = _AROUND * 0.8**depth * (1 - 0.99 * outline.sizes[line] / len(outline.stacks))
            yield Lead.at(line, weight * share, f"it leads to {own.file}:{own.line}")


def at_gap(outline: Outline, index: int, weight: float, why: str) -> Iterator[Lead]:
    """Yield the leads on the lines around a gate that is missing before an operation."""
    stacks = outline.stacks
    before, after = (stacks[k] if 0 <= k < len(stacks) else () for k in (index - 1, index))
    shared = sum(1 for k in range(len(before)) if before[: k + 1] == after[: k + 1])
    weight *= _ONE_OF_MANY if any(line.kind == "loop" for line in before[:shared]) else 1
    before, after = before[shared:], after[shared:]
    if before or after:
        yield Lead.between(in_function(before) if before else None, [*after, None][0], weight, why)
    elif shared:
        yield Lead.at(stacks[index][-1], weight * _AROUND, f"{why} among its gates")
    # It may also be missing at the end of a function that ends there, or at the start of one.
    for own, side in (before, "after"), (after, "before"):
        for line in own[1:]:
            share = 0.5 if outline.sizes[line] == 1 or line.kind == "loop" else _ONE_OF_MANY
            yield Lead.at(line, weight * share, f"{why} {side} it")


def weighing(total: float, leads: Iterable[Lead]) -> list[Lead]:
    """Return leads with their weights scaled to add up to `total`."""
    found = [lead for lead in leads if lead.weight > 0 and lead.lines]
    whole = sum(lead.weight for lead in found)
    return [lead.times(total / whole) for lead in found]


def best_lines(leads: Sequence[Lead], limit: int) -> list[tuple[Place, Lead]]:
    """Return the line that covers the most weight, then that which covers most of the rest, ...

    Each comes with its heaviest lead.
    """
    weights = [lead.weight for lead in leads]
    own: dict[tuple[str, int], dict[int, int]] = defaultdict(dict)
    for number, lead in enumerate(leads):
        for rank, line in enumerate(lead.lines):
            own[line[:2]].setdefault(number, rank)

    def worth(key: tuple[str, int]) -> float:
        return sum(weights[number] * (1 - 1e-3 * rank) for number, rank in own[key].items())

    found, last = list[tuple[Place, Lead]](), float("inf")
    while own and len(found) < limit:
        key = max(own, key=lambda key: (worth(key), key))
        total, ranks = worth(key), own.pop(key)
        number = max(ranks, key=lambda number: leads[number].weight)
        lead, rank = leads[number], ranks[number]
        place = Place(
            file=key[0],
            line=key[1],
            code=lead.lines[rank].code[:500],
            why=lead.whys[rank],
            also_lines=lead.also_lines,
            changes_input=lead.changes_input,
            tied=total >= _TIE * last,
        )
        found.append((place, lead))
        last = total
        for number in ranks:
            weights[number] *= _SHOWN
    return found
