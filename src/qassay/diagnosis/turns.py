"""Telling the runs of a block of Python apart, from the lines that added each gate.

Recording keeps no count of turns. So a loop's body is taken to begin again where its lines start
over or, if it has one line, where its gates do.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple, TypeVar

from qassay.diagnosis.statement_text import INDEXED
from qassay.language.program import SourceLine

T = TypeVar("T")
Stack = tuple[SourceLine, ...]

_BACKWARDS = re.compile(r"\.(inverse|reverse_ops)\(")
_MAX_PERIOD = 200


class Item(NamedTuple):
    """A statement of qassay's text, with the user's lines that led to it."""

    stack: Stack
    span: tuple[int, int]
    text: str


def executions(items: Sequence[Item], depth: int) -> Iterator[tuple[int, list[list[Item]]]]:
    """Yield each run of a block within these items, as the items of each of its steps."""
    is_loop = depth > 0 and items[0].stack[depth - 1].kind == "loop"
    lines = [line for line, _ in _by_line(items, depth) if line]
    recurs = len({*lines}) < len(lines)
    for turn in turns_of(items, depth) if is_loop or recurs else [items]:
        steps: list[list[Item]] = []
        for line, own in _by_line(turn, depth):
            if any(line == other[0].stack[depth] for other in steps[-_MAX_PERIOD:]):
                yield depth, steps
                steps = []
            if line:
                steps.append(own)
                yield from executions(own, depth + 1)
        yield from [(depth, steps)] if steps else []


def turns_of(items: Sequence[Item], depth: int) -> list[list[Item]]:
    """Cut a loop's items wherever its body begins again, by the lines or else by the gates."""
    runs = _by_line(items, depth)
    if len(runs) > 1:
        # A line's gates of two turns are one run, if the rest of the body made none between.
        sizes = Counter((line, len(own)) for line, own in runs if line and line.kind == "call")
        usual: dict[SourceLine | None, int] = {
            line: size for (line, size), count in sizes.most_common()[::-1] if count > 1
        }
        runs = [
            (line, part)
            for line, own in runs
            for size in [usual.get(line, len(own))]
            for part in _cut(own, () if len(own) % size else range(size, len(own), size))
        ]
        sign = -1 if runs_backward(items[0].stack[:depth]) else 1
        numbers = [sign * line.line if line else 0 for line, _ in runs]
        cuts = [k for k in range(1, len(runs)) if numbers[k] <= numbers[k - 1]]
        return [[item for _, own in part for item in own] for part in _cut(runs, cuts)]
    if line := runs[0][0]:
        inner = turns_of(items, depth + 1)
        if line.kind != "loop":
            return inner
        parts = series([" ".join(item.text for item in turn) for turn in inner])
        return [[item for k in part for item in inner[k]] for part in parts]
    names = [re.sub(r"[-\d.]+", "", item.text) for item in items]
    periods = range(1, min(len(names), _MAX_PERIOD))
    period = next((k for k in periods if not len(names) % k and names[k:] == names[:-k]), 0)
    return _cut(items, range(period, len(items), period) if period else ())


def in_function(stack: Stack) -> SourceLine:
    """Return a stack's first line that is no head of a block: the innermost of that function."""
    return next((line for line in stack if line.kind == "call"), stack[-1])


def series(turns: Sequence[str]) -> list[list[int]]:
    """Return the numbers of some turns, cut wherever their indices break the usual stride.

    Examples:
        >>> series(["h q[0];", "h q[1];", "h q[2];", "h q[1];", "h q[2];"])
        [[0, 1, 2], [3, 4]]
    """
    indices = [[int(n) for _, n in INDEXED.findall(turn) if n.isdigit()] for turn in turns]
    strides = [tuple(b - a for a, b in zip(*pair, strict=False)) for pair in pairwise(indices)]
    usual = max(strides, key=Counter(strides).__getitem__, default=())
    return _cut(range(len(turns)), [k for k, own in enumerate(strides, 1) if own != usual])


def runs_backward(outer: Stack) -> bool:
    return len({line for line in outer if _BACKWARDS.search(line.code)}) % 2 == 1


def _by_line(items: Sequence[Item], depth: int) -> list[tuple[SourceLine | None, list[Item]]]:
    runs = groupby(items, lambda item: item.stack[depth] if depth < len(item.stack) else None)
    return [(line, list(own)) for line, own in runs]


def _cut(whole: Sequence[T], cuts: Sequence[int]) -> list[list[T]]:
    return [list(whole[start:end]) for start, end in pairwise([0, *cuts, len(whole)])]
