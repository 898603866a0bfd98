"""Rewrites that complete an uncomputation, or put one in order.

What is computed is undone in reverse order, so the statements of a correct block pair up like
brackets. One without a partner may lack its inverse, and partners that cross are misordered.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import combinations, groupby, pairwise, permutations

from qassay.adequacy.gate_text import numbered
from qassay.circuits.gates import DIAGONAL_GATES
from qassay.diagnosis.leads import Lead
from qassay.diagnosis.outline import Block, Copy, Outline
from qassay.diagnosis.rewrites import Rewrite, adding, changing
from qassay.diagnosis.statement_text import calls_in, with_calls

# In a block of more steps than this, an inverse is only tried where the brackets call for it.
_SHORT = 24


class Uncomputation:
    """The brackets of one block, and the rewrites that would mend them."""

    def __init__(self, outline: Outline, block: Block) -> None:
        self._outline, self._block = outline, block
        self._made = [outline.operations_of(step) for step in block.steps]
        self._qubits = [{q for op in made for q in op.qubits} for made in self._made]
        self._partner: dict[int, int] = {}
        waiting: dict[Hashable, int] = {}
        for k, made in enumerate(self._made):
            # Two calls such as `majority` and `unmajority` are partners by their qubits alone.
            is_plain = len({op.name for op in made}) == 1
            key = frozenset(self._qubits[k]), is_plain and made[0].name.removesuffix("dg")
            if (earlier := waiting.pop(key, None)) is None:
                waiting[key] = k
            else:
                self._partner |= {k: earlier, earlier: k}

    def rewrites(self) -> Iterator[Rewrite]:
        yield from self._missing()
        yield from self._unlike()
        yield from self._of_registers()
        yield from self._misordered()

    def _undoing(self, copy: Copy, steps: Sequence[int]) -> str:
        return self._outline.vocabulary.inverse("\n".join(copy.texts[k] for k in steps))

    def _adding(self, gap: int, weight: float, steps: Sequence[int]) -> Rewrite:
        found = adding(self._block, gap, weight, partial(self._undoing, steps=steps))
        return self._about(found, steps, "add")

    def _about(self, found: Rewrite, steps: Sequence[int], verb: str) -> Rewrite:
        """Return a rewrite that also points to what it undoes, and names that if it is long."""
        own = [self._block.steps[k] for k in steps]
        lines = " to ".join(dict.fromkeys(str(step.place.line) for step in (own[0], own[-1])))
        is_long = sum(len(step.operations) for step in own) > 3
        words = f"{verb} the inverse of line{'s' * (len(own) > 1)} {lines}" * is_long
        source = Lead.at(own[0].place, 0.15, "it may lack its inverse")
        return found._replace(leads=[*found.leads, source], words=words)

    def _missing(self) -> Iterator[Rewrite]:
        """Yield the inverse of a step, or of a few, where its partner would stand."""
        partner, count = self._partner, len(self._made)
        alone = [k for k in range(count) if k not in partner and self._qubits[k]]
        for k in alone:
            lower = [partner[n] for n in range(k - 1, -1, -1) if n in partner][:1]
            upper = [partner[n] for n in range(k + 1, min(k + _SHORT, count)) if n in partner][:1]
            for gap in {*lower, *(n + 1 for n in upper)} - {k, k + 1}:
                # It is likeliest to be a hole where all around has its partner.
                weight = (0.05, 0.4, 0.8)[(k - 1 in partner) + (k + 1 in partner)]
                yield self._adding(gap, weight, [k])
                for near in {gap - 1, gap} & partner.keys():
                    yield adding(
                        self._block, gap, weight / 3, partial(_as_gate_of, own=k, other=near)
                    )
        names = [[op.name for op in made[:1]] for made in self._made]
        groups = [[*own] for _, own in groupby(range(count), names.__getitem__)]
        edges = [own[0] for own in groups] + [count]
        edges = [*range(count + 1)] if count <= _SHORT else edges
        for n, first in enumerate(edges):
            for last in edges[n + 1 : n + 5]:
                is_alone = partner.keys().isdisjoint(steps := range(first, last))
                close = [*edges[max(n - 3, 0) : n], *[gap for gap in edges if gap > last][:3]]
                gaps = edges if count <= _SHORT and len(steps) == 1 else [*close, count] * is_alone
                for gap in (gap for gap in dict.fromkeys(gaps) if not first <= gap <= last):
                    yield self._adding(gap, (0.06 if is_alone else 0.02) / len(steps), steps)

    def _unlike(self) -> Iterator[Rewrite]:
        """Yield a step as the inverse of another of the same gates, whose partner it may be."""
        kinds = [{op.name.removesuffix("dg") for op in made} for made in self._made]
        for k, other in permutations(range(len(kinds) if len(kinds) <= _SHORT else 0), 2):
            is_long = len(self._made[k]) + len(self._made[other]) > 2
            if kinds[k] == kinds[other] and is_long and self._qubits[k] & self._qubits[other]:
                step = self._block.steps[k]
                words = f"replace it with the inverse of line {self._block.steps[other].place.line}"
                found = changing(
                    self._block, k, 0.06, "replace", partial(self._instead, k=other), words
                )
                lines = filter(None, [step.place, step.inner])
                yield found._replace(leads=[Lead.at(line, 1.0, "{}") for line in lines])

    def _instead(self, _: str, copy: Copy, k: int) -> str:
        return self._undoing(copy, [k])

    def _of_registers(self) -> Iterator[Rewrite]:
        """Yield the inverse of what writes some qubits: after their last use, or for a reset."""
        count, registers = len(self._made), numbered(self._outline.program.registers)
        for qubits in ({*members} for _, members in registers):
            users = [k for k in range(count) if self._qubits[k] & qubits]
            for gap in {k + 1 for k in users[-3:]}:
                if steps := self._writing(qubits, gap - 1):
                    yield self._adding(gap, 0.08, steps)
        resets = [k for k in range(count) if {op.name for op in self._made[k]} == {"reset"}]
        for _, run in groupby(enumerate(resets), lambda pair: pair[1] - pair[0]):
            own = [k for _, k in run]
            if steps := self._writing(set().union(*(self._qubits[k] for k in own)), own[0]):

                def change(
                    copy: Copy, own: list[int] = own, steps: list[int] = steps
                ) -> dict[int, str]:
                    return dict.fromkeys(own, "") | {own[0]: self._undoing(copy, steps)}

                found = changing(self._block, own[0], 0.5, "replace", lambda text, _: text)
                yield self._about(found._replace(change=change), steps, "replace the reset with")

    def _writing(self, qubits: set[int], end: int) -> list[int]:
        """Return the steps before `end` that flip some of these qubits, and are not undone."""
        found: list[int] = []
        for k, made in enumerate(self._made[:end]):
            own = [op for op in made if op.qubits[-1] in qubits and op.name not in DIAGONAL_GATES]
            if any(op.name == "reset" for op in own):
                found = [n for n in found if not self._qubits[n] & self._qubits[k]]
            elif own and self._partner.get(k) in found:
                found.remove(self._partner[k])
            elif own:
                found.append(k)
        return found

    def _misordered(self) -> Iterator[Rewrite]:
        """Yield the closing steps in the order of their partners, and any two steps exchanged."""
        partner, count = self._partner, len(self._made)
        closes = [partner.get(k, count) < k for k in range(count)]
        for is_closing, run in groupby(range(count), closes.__getitem__):
            steps = [*run]
            order = sorted(steps, key=lambda k: -partner[k]) if is_closing else steps
            # Steps on different qubits may cross as they please.
            crossing = {
                k
                for one, other in combinations(steps[:200], 2)
                if is_closing
                and partner[one] < partner[other]
                and self._qubits[one] & self._qubits[other]
                for k in (one, other)
            }
            if crossing:
                found = self._in_order(0.4, steps, order)
                places = tuple(self._block.steps[k].place for k in sorted(crossing, reverse=True))
                yield found._replace(leads=[Lead(1.0, places, ("{}",) * len(places))])
        for one, other in pairwise(range(count)):
            if self._qubits[one] & self._qubits[other]:
                weight = 0.1 if count <= _SHORT else 0.05
                weight = 0.15 if closes[one] != closes[other] else weight
                weight = (
                    0.5
                    if closes[one] and closes[other] and partner[one] < partner[other]
                    else weight
                )
                yield self._in_order(weight, [one, other], [other, one])
        for first in range(count if count <= _SHORT else 0):
            for last in range(first + 2, min(first + 5, count)):
                steps = [*range(first, last + 1)]
                orders = steps[::-1], [*steps[1:], first], [last, *steps[:-1]]
                yield from (self._in_order(0.025, steps, order) for order in orders)

    def _in_order(self, weight: float, steps: Sequence[int], order: Sequence[int]) -> Rewrite:
        moved = {old: new for old, new in zip(steps, order, strict=True) if old != new}
        places = [self._block.steps[k].place for k in moved][::-1]
        lines = [str(self._block.steps[k].place.line) for k in order[min(moved) - steps[0] :]]
        lines = lines[: max(moved) - min(moved) + 1]
        words = f"run lines {', '.join(lines[:12])}{', ...' * (len(lines) > 12)} in that order"
        leads = [Lead(1.0, tuple(places), ("{}",) * len(places))]

        def change(copy: Copy) -> dict[int, str]:
            return {old: copy.texts[new] for old, new in moved.items()}

        is_clear = len({*places}) == len(places)
        return Rewrite(weight, "order", self._block, change, [*moved], leads, words * is_clear)


def _as_gate_of(copy: Copy, own: int, other: int) -> str:
    """Return a step's call with the gate of another step in place of its own."""
    name = calls_in(copy.texts[other])[0].name
    return with_calls(copy.texts[own], lambda call: call._replace(name=name))
