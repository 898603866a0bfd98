"""Rewrites of a loop: one turn more or less at either end, or its turns the other way round.

In OpenQASM that is an edit of its range, which also serves for the range of an alias. Of a loop in
Python only the turns are known, so a further one goes on as the others do.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, count, product

from qassay.diagnosis.leads import Lead
from qassay.diagnosis.outline import Block, Copy, Outline
from qassay.diagnosis.rewrites import Rewrite, changing, fixed
from qassay.diagnosis.statement_text import INDEXED, RANGE, following, shifted, turned_round
from qassay.diagnosis.turns import series

_SLICE = re.compile(RANGE.pattern.removeprefix(r"(?<=\bin)"))
# What the start and the end of a range may be off by.
_SLIPS = (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, -1), (0, 2), (0, -2)


def loop_rewrites(outline: Outline, block: Block) -> Iterator[Rewrite]:
    for k, step in enumerate(block.steps):
        if outline.program.written:
            yield from _Turns(block, k).rewrites()
        elif step.place.kind == "loop" or block.text_of(k).startswith("let "):
            yield from _of_head(block, k)


def _of_head(block: Block, k: int) -> Iterator[Rewrite]:
    text = block.text_of(k)
    if text.startswith("while") and (found := re.search(r"[<>]=?", text)):
        heads = {found[0][0] + "=" * (len(found[0]) == 1): 0.5}
    elif found := (_SLICE if text.startswith("let ") else RANGE).search(text.partition("{")[0]):
        start, step, end = found.groups()
        ranges = {turned_round(start, step, end): 0.3}
        for first, last in _SLIPS:
            parts = filter(None, [shifted(start, first), step, shifted(end, last)])
            ranges[":".join(parts)] = 0.5 if abs(first) + abs(last) == 1 else 0.08
        ranges[f"{start}:{end}" if step and step.strip() != "1" else f"{start}:2:{end}"] = 0.08
        heads = {
            f"{found[0].partition('[')[0]}[{inside}]": weight for inside, weight in ranges.items()
        }
    else:
        return
    for head, weight in heads.items():
        new = fixed(text[: found.start()] + head + text[found.end() :])
        words = f"replace {found[0].strip()} with {head.strip()}"
        yield changing(block, k, weight, "loop", new, words)


class _Turns:
    """A step of Python that adds gates in a series: a loop, or a gate on several qubits."""

    def __init__(self, block: Block, k: int) -> None:
        self._block, self._k, self._step = block, k, block.steps[k]
        turns = {copy: copy.turns[k] for copy in block.copies if copy.turns.get(k)}
        # An inner loop starts again wherever its stride breaks.
        self._runs = {
            copy: [[own[n] for n in part] for part in series(own)] for copy, own in turns.items()
        }
        every = (run for runs in self._runs.values() for run in runs)
        self._longest = max(every, key=len, default=[])

    def rewrites(self) -> Iterator[Rewrite]:
        is_loop = self._step.place.kind == "loop"
        if len(self._longest) < (1 if is_loop else 2):
            return
        texts: list[tuple[float, str, Callable[[Copy], str]]] = []
        backwards = partial(self._kept, keep=slice(None, None, -1), of_each=True)
        part = "turn" if is_loop else "gate"
        texts.append((0.3, f"run its {part}s in reverse order", backwards))
        for end, keep in ("last", slice(-1)), ("first", slice(1, None)):
            for weight, of_each in (0.5, True), (0.3, False):
                shorter = partial(self._kept, keep=keep, of_each=of_each)
                texts.append((weight, f"leave out its {end} {part}", shorter))
        for (end, sign), side in product([("end", 1), ("start", -1)], (0, 1, -1)):
            longer = partial(self._longer, sign=sign, side=side)
            texts.append((0.5, f"give it one more {part} at its {end}", longer))
        for weight, words, text in texts:
            yield self._rewrite(weight * (1 if is_loop else 0.4), words, text)
        members = [INDEXED.findall(turn) for turn in self._longest]
        for slot, first, sign in product(range(len(members[0][:4])), (0, 1), (1, -1)):
            if self._step.inner and len({tuple(own[slot : slot + 1]) for own in members}) == 1:
                counting = partial(self._counting, slot=slot, first=first, sign=sign)
                found = self._rewrite(0.1, "let its index count the turns", counting)
                yield found._replace(kind="operands", leads=[Lead.at(self._step.inner, 1.0, "{}")])

    def _rewrite(self, weight: float, words: str, text: Callable[[Copy], str]) -> Rewrite:
        found = changing(self._block, self._k, weight, "loop", fixed(""), words)
        return found._replace(change=lambda copy: {self._k: text(copy)})

    def _kept(self, copy: Copy, keep: slice, of_each: bool) -> str:
        runs = self._runs.get(copy, ()) if of_each else [copy.turns.get(self._k, ())]
        return "\n".join(turn for run in runs for turn in run[keep])

    def _further(self, turns: Sequence[str], sign: int) -> str:
        model = (turns if len(turns) > 1 else self._longest)[::sign][-2:]
        if len(model) == 1:  # With one turn to go by, the loop is taken to count upwards.
            return INDEXED.sub(lambda own: f"{own[1]}[{shifted(own[2], sign)}]", model[0])
        return following(model[0], model[1], turns[::sign][-1])

    def _longer(self, copy: Copy, sign: int, side: int) -> str:
        """Return the step with a further turn in each run.

        With a `side`, an inner loop that ran for no turn there gets its first, which goes on from
        those of its other runs.
        """
        own = self._runs.get(copy, [])
        runs = [[*run[::sign], self._further(run, sign)][::sign] for run in own]
        if side:  # The two runs from which it goes on may lie in this copy or in its neighbours.
            alike = [other for other in self._block.copies if other.is_backward == copy.is_backward]
            row = alike[:: -side if copy.is_backward else side]
            at = row.index(copy)
            before = [self._runs.get(other, []) for other in row[max(at - 2, 0) : at]]
            last = [*chain(*before), *own[::side]][-2:]
            is_next = all(
                c in self._runs for c in (row[at + 1 : at + 2] if own else row[at - 1 : at])
            )
            if is_next and [*map(len, last)] == [2, 1]:
                far, near = (self._further(run, sign) for run in last)
                runs = [*runs[::side], [following(far, near, near)]][::side]
        return "\n".join(filter(None, (turn for run in runs for turn in run)))

    def _counting(self, copy: Copy, slot: int, first: int, sign: int) -> str:
        """Return the step with one index counting the turns, up from `first` or down to it."""
        turns = []
        for number, turn in zip(count(first), copy.turns.get(self._k, ())[::sign]):
            start, end = [*INDEXED.finditer(turn)][slot].span(2)
            turns.append(f"{turn[:start]}{number}{turn[end:]}")
        return "\n".join(turns[::sign])
