"""A program as its author sees it: blocks of statements, in OpenQASM or in Python.

A statement of an OpenQASM file stands once in the text, however often it runs. A line of Python
stands in qassay's text once for each time that it ran, and `Program.written` tells which copies
belong together. Either way it is one `Step` of one `Block`, so that the same edits serve both.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise, takewhile
from typing import Literal

from qassay.adequacy.source import Source, Splice
from qassay.circuits.groups import connected_groups
from qassay.circuits.model import Location, Operation
from qassay.diagnosis.statement_text import Vocabulary, calls_in, innermost
from qassay.diagnosis.turns import Item, Stack, executions, in_function, runs_backward, turns_of
from qassay.language.program import Program, SourceLine
from qassay.language.scanner import Statement

Span = tuple[int, int]

_KINDS: dict[str, Literal["loop", "branch"]] = {
    "for": "loop",
    "while": "loop",
    "if": "branch",
    "case": "branch",
    "default": "branch",
}
_JOINING = re.compile(r"\.(append|compose|inverse)\(")


@dataclass(frozen=True, eq=False)
class Step:
    """One of the user's statements.

    Attributes:
        last: The last line within it, which for a loop is not its head.
        operations: All that it makes, by their indices.
        inner: For a loop or a branch, the first line within it.
    """

    place: SourceLine
    last: SourceLine
    operations: Sequence[int]
    inner: SourceLine | None = None


@dataclass(frozen=True, eq=False)
class Copy:
    """A block's text at one place. A step that did not run there has an empty span.

    Attributes:
        texts: Each step's, as it would read if the block ran forwards.
        turns: For a step of Python that adds gates in a series, the text of each turn.
        operands: What `Block.operands_in` has found.
    """

    spans: Sequence[Span]
    texts: Sequence[str]
    turns: Mapping[int, Sequence[str]] = field(default_factory=dict)
    is_backward: bool = False
    operands: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Block:
    """Statements that run one after the other.

    Attributes:
        repeats: Whether it runs several times.
        head: The line that opens it, if that is a loop's or a branch's.
        operands: Those of the gate that it defines, if it does.
        lacks_braces: Whether it can hold one statement only.
    """

    source: Source
    steps: Sequence[Step]
    copies: Sequence[Copy]
    repeats: bool
    head: SourceLine | None = None
    operands: Sequence[str] = ()
    lacks_braces: bool = False

    def copy_with(self, k: int) -> Copy:
        """Return the first copy in which a step runs."""
        return next(copy for copy in self.copies if copy.texts[k])

    def text_of(self, k: int) -> str:
        return self.copy_with(k).texts[k]

    def operands_in(self, copy: Copy) -> list[str]:
        """Return what its short statements act on, in the order in which they name it."""
        if not copy.operands:
            each = ([q for call in calls_in(text) for q in call.operands] for text in copy.texts)
            steps = zip(self.steps, each, strict=True)
            short = (own for step, own in steps if step.place.kind != "loop" and len({*own}) < 5)
            copy.operands.extend(dict.fromkeys([*self.operands, *chain(*short)]))
        return copy.operands


Change = Callable[[Copy], Mapping[int, str]]
"""Returns the new text of some steps of a block, by their places in it."""


class Outline:
    """The blocks of a program, and the user's lines for each of its operations.

    Args:
        only_written: Whether the lines that `Program.written` lacks are qassay's own.
    """

    def __init__(self, program: Program, *, only_written: bool = False) -> None:
        self.program, self._only_written = program, only_written
        keys = () if program.is_foreign else ("", *program.includes)
        self.sources = {own.name: own for own in (Source(program, key) for key in keys)}
        top = [statement for own in self.sources.values() for statement in own.statements]
        self.vocabulary = Vocabulary(program, top)
        self._lines = {name: own.text.split("\n") for name, own in self.sources.items()}
        self._lines.setdefault(program.name, program.text.split("\n"))

    def line(self, at: Location, keyword: str = "") -> SourceLine:
        """Return the line of the program's own text at which a statement stands."""
        code = "".join(self._lines.get(at.file, [])[at.line - 1 : at.line]).strip()
        return SourceLine(at.file, at.line, code, _KINDS.get(keyword, "call"))

    def stack(self, origin: Sequence[Location]) -> Stack:
        """Return the user's lines that led to an operation or an assertion, outermost first."""
        own = (at for at in reversed(origin) if at.file == self.program.name)
        if found := next(filter(None, (self.program.written.get(at.line) for at in own)), None):
            return found[min(self._shared, len(found) - 1) :]
        if self._only_written or self.program.is_comparison:
            return ()
        return tuple(line for at in origin for line in (*self._heads.get(at, ()), self.line(at)))

    @cached_property
    def _shared(self) -> int:
        """How many outer lines, such as a test runner's, lead to all gates and so tell nothing."""
        lines = {at.line for op in self.program.circuit.operations for at in op.origin}
        stacks = [own for line, own in self.program.written.items() if line in lines]
        alike = takewhile(lambda own: len({*own}) == 1, zip(*stacks, strict=False))
        around = [own[0] for own in takewhile(lambda own: not _JOINING.search(own[0].code), alike)]
        # The innermost call is kept if it has arguments, since they may be wrong.
        calls = ((k, line) for k, line in enumerate(around) if line.kind == "call")
        return max((k + line.code.endswith("()") for k, line in calls), default=0)

    @cached_property
    def stacks(self) -> list[Stack]:
        """The `stack` of each operation."""
        operations = self.program.circuit.operations
        found = {origin: self.stack(origin) for origin in {op.origin for op in operations}}
        return [found[op.origin] for op in operations]

    @cached_property
    def sizes(self) -> Counter[SourceLine]:
        """How many operations each line makes."""
        return Counter(line for stack in self.stacks for line in stack)

    @cached_property
    def _heads(self) -> dict[Location, Stack]:
        """For each statement of OpenQASM, the heads of the loops and branches around it."""
        found: dict[Location, Stack] = {}
        for holder, block in (pair for own in self.sources.values() for pair in own.blocks()):
            if holder and holder.keyword not in ("gate", "def"):
                head = self.line(holder.location, holder.keyword)
                around = *found.get(holder.location, ()), head
                found |= {statement.location: around for statement in block}
        return found

    @cached_property
    def _made(self) -> dict[str, list[tuple[int, int]]]:
        """By file, in order: the offset of each statement that led to an operation, with that."""
        found = defaultdict(list)
        for index, op in enumerate(self.program.circuit.operations):
            for at in op.origin if op.name != "barrier" else ():
                found[at.file].append((at.start, index))
        return {file: sorted(own) for file, own in found.items()}

    def _made_in(self, file: str, spans: Sequence[Span]) -> list[int]:
        made = self._made.get(file, [])
        ends = ((bisect_left(made, (start,)), bisect_left(made, (end,))) for start, end in spans)
        return sorted({index for first, last in ends for _, index in made[first:last]})

    def operations_of(self, step: Step) -> list[Operation]:
        return [self.program.circuit.operations[index] for index in step.operations]

    @cached_property
    def blocks(self) -> list[Block]:
        """Every block that makes an operation."""
        found = self._of_python() if self.program.written else self._of_openqasm()
        return [block for block in found if any(step.operations for step in block.steps)]

    def splices(self, block: Block, change: Change) -> list[Splice]:
        """Return a change of each copy of a block, or nothing if it cannot be written."""
        source, found = block.source, []
        for copy in block.copies:
            for number, new in change(copy).items():
                (start, end), old = copy.spans[number], copy.texts[number]
                if new == old:
                    continue
                text = (self.vocabulary.inverse(new) if copy.is_backward else new).strip()
                if block.lacks_braces and text.count(";") != 1:
                    if not self.vocabulary.is_newer:
                        return []
                    text = f"{{ {' '.join(text.split())} }}"
                if start == end:
                    found.append(Splice(start, end, f"\n{text}\n"))
                elif not text:
                    found.append(source.removal(Location(source.name, 0, start, end)))
                else:  # A statement's further lines have their indentation already.
                    text = re.sub(r"\n(?=[^\s}])", "\n" + source.indent(start), text)
                    found.append(Splice(start, end, text))
        found.sort()
        return found if all(one.end <= other.start for one, other in pairwise(found)) else []

    def _of_openqasm(self) -> Iterator[Block]:
        for source in self.sources.values():
            for holder, statements in source.blocks():
                own = {s: step for s in statements if (step := self._step(s))}
                spans = [(s.location.start, s.location.end) for s in own]
                copy = Copy(spans, [source.text[start:end] for start, end in spans])
                if not holder:
                    yield Block(source, [*own.values()], [copy], repeats=False)
                    continue
                before = source.text[: statements[0].location.start]
                is_bare = not re.search(r"\{(\s|//.*)*\Z", before[holder.location.start :])
                defined = self.vocabulary.gates.get(re.split(r"\W+", f"{holder.head} ")[1])
                operands = defined[0].operands if defined and holder.keyword == "gate" else ()
                head = self.line(holder.location, holder.keyword)
                yield Block(source, [*own.values()], [copy], True, head, operands, is_bare)

    def _step(self, statement: Statement) -> Step | None:
        at = statement.location
        operations = self._made_in(at.file, [(at.start, at.end)])
        is_run = operations and statement.keyword not in ("gate", "def")
        if not (is_run or statement.keyword in (*_KINDS, "let")):
            return None
        place, inner = self.line(at, statement.keyword), [*innermost([statement])]
        lines = [self.line(own.location) for own in inner if own is not statement]
        return Step(place, (lines or [place])[-1], operations, lines[0] if lines else None)

    def _of_python(self) -> Iterator[Block]:
        source, items = self.sources[self.program.name], []
        for statement in source.statements:
            at = statement.location
            if statement.keyword != "gate" and self._made_in(at.file, [(at.start, at.end)]):
                items.append(
                    Item(self.stack([at])[:50], (at.start, at.end), source.text[at.start : at.end])
                )
        runs = [*executions(items, 0)]
        lines = [[own[0].stack[depth] for own in steps] for depth, steps in runs]
        numbers = {line: k for k, line in enumerate({line: 0 for own in lines for line in own})}
        groups = connected_groups([numbers[line] for line in own] for own in lines)
        group_of = {number: k for k, group in enumerate(groups) for number in group}
        by_group = defaultdict(list)
        for run, own in zip(runs, lines, strict=True):
            by_group[group_of[numbers[own[0]]]].append(run)
        yield from (self._joined(source, own) for own in by_group.values())

    def _text(self, items: Sequence[Item], *, is_backward: bool = False) -> str:
        text = self.program.text[items[0].span[0] : items[-1].span[1]]
        return (is_backward and self.vocabulary.inverse(text)) or text

    def _joined(self, source: Source, runs: Sequence[tuple[int, list[list[Item]]]]) -> Block:
        """Return the block of which these are the runs."""
        first = {own[0].stack[depth]: (depth, own) for depth, steps in runs for own in steps}
        is_mixed = len({line.file for line in first}) > 1 or len(runs) == 1
        lines = [*first][:: -1 if runs_backward(runs[0][1][0][0].stack[: runs[0][0]]) else 1]
        number = {line: k for k, line in enumerate(lines if is_mixed else sorted(lines))}
        copies = []
        for depth, steps in runs:
            is_backward = runs_backward(steps[0][0].stack[:depth])
            ran, at = {number[own[0].stack[depth]]: own for own in steps}, steps[0][0].span[0]
            spans, texts, turns = [(0, 0)] * len(number), [""] * len(number), {}
            for k in sorted(number.values(), reverse=is_backward):
                spans[k] = (ran[k][0].span[0], at := ran[k][-1].span[1]) if k in ran else (at, at)
                if own := ran.get(k):
                    texts[k] = self._text(own, is_backward=is_backward)
                    if own[0].stack[depth].kind == "loop" or len(own[0].stack) == depth + 1:
                        each = turns_of(own, depth + 1)[:: -1 if is_backward else 1]
                        turns[k] = [self._text(turn, is_backward=is_backward) for turn in each]
            copies.append(Copy(spans, texts, turns, is_backward))
        found = []
        for line, k in number.items():
            depth, own = first[line]
            made = self._made_in(source.name, [copy.spans[k] for copy in copies])
            ends = sorted(in_function(item.stack[depth:]) for item in own)
            found.append(Step(line, ends[-1], made, ends[0] if line.kind != "call" else None))
        depth, steps = runs[0]
        head = next((line for line in steps[0][0].stack[:depth][-1:] if line.kind != "call"), None)
        return Block(source, found, copies, len(runs) > 1, head)
