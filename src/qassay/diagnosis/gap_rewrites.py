"""Rewrites that add what is missing: a gate in a body or a branch, or the next of a pattern."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise, permutations, product

from qassay.adequacy.source import GateCall
from qassay.diagnosis.leads import Lead
from qassay.diagnosis.outline import Block, Copy, Outline
from qassay.diagnosis.rewrites import Rewrite, adding, changing, fixed
from qassay.diagnosis.statement_text import GUARD, INDEXED, calls_in, following, shifted, written
from qassay.diagnosis.text_edits import FEW_OPERANDS

_MEASURED = re.compile(r"(\w+(?:\[[^\]]*\])?) ?= ?measure\b|\bmeasure\b[^;]*-> ?([^;]+)")
_CORRECTIONS = {"x": 1.0, "z": 0.7, "h": 0.1, "y": 0.05, "s": 0.05}
_COMMON = dict.fromkeys(("h", "x", "z", "s", "sdg", "t", "tdg"), 1)
_COMMON |= {"cx": 2, "cz": 2, "swap": 2, "ccx": 3}
# In a block of more steps, only neighbours lend their operands, and no register gets a layer.
_SHORT = 30


class GapRewrites:
    """The rewrites of one program that add a gate.

    Args:
        suspects: The qubits that a missing correction may act on, as the program writes them.
    """

    def __init__(self, outline: Outline, suspects: Sequence[str]) -> None:
        self._vocabulary, self._suspects = outline.vocabulary, suspects
        self._counts = Counter(op.name for op in outline.program.circuit.operations)

    def _operands(self, block: Block, copy: Copy, gap: int, reach: int) -> list[str]:
        """Return what a new gate may act on, with the operands of its neighbours first."""
        beside = range(len(copy.texts))[max(gap - reach, 0) : gap + reach]
        texts = (copy.texts[k] for k in sorted(beside, key=lambda k: abs(k - gap + 0.6)))
        calls = (calls_in(re.sub(r"(\S+ ?= ?)?measure ([^;-]*)[^;]*", r"x \2", t)) for t in texts)
        own = [operand for some in calls for call in some[:4] for operand in call.operands]
        own += block.operands_in(copy) if len(block.steps) < _SHORT else ()
        if len({*own}) < 3:
            indices = [index for _, index in INDEXED.findall("".join(own[:1]))]
            own += [f"{name}[{index}]" for index in indices for name in self._vocabulary.arrays]
        own += () if block.repeats else self._suspects
        return list(dict.fromkeys(own))[:FEW_OPERANDS]

    def in_gaps(self, block: Block) -> Iterator[Rewrite]:
        """Yield a common gate in each gap of a block that repeats, or on a whole register."""
        registers = [name for name, size in self._vocabulary.sizes.items() if size > 1]
        for gap in range(len(block.steps) + 1):
            if block.repeats:
                yield from self._common_gates(block, gap)
            elif len(block.steps) < _SHORT:
                for register, name in product(registers, "hx"):
                    yield adding(block, gap, 0.03, fixed(f"{name} {register};"))

    def _common_gates(self, block: Block, gap: int) -> Iterator[Rewrite]:
        def new(copy: Copy, name: str, order: Sequence[int]) -> str:
            own = self._operands(block, copy, gap, 2)
            text = written(GateCall(name, (), tuple(own[k] for k in order)))
            # Beside its like, it would only be a removal in other words.
            beside = (own.replace(" ", "") for own in copy.texts[max(gap - 1, 0) : gap + 1])
            return "" if text.replace(" ", "") in beside else text

        size = len(self._operands(block, block.copy_with(max(gap - 1, 0)), gap, 2))
        for name, width in _COMMON.items():
            usage = min(0.1 + 3 * self._counts[name] / self._counts.total(), 1)
            for order in permutations(range(size if width == 1 else min(size, 4)), width):
                # Only a target's place among the operands matters.
                if sorted(own := order[: -1 if name[-1] == "x" else None]) == [*own]:
                    weight = 0.25 * usage / size ** (width / 2)
                    yield adding(block, gap, weight, partial(new, name=name, order=order))

    def in_branches(self, block: Block) -> Iterator[Rewrite]:
        """Yield a further gate in each branch, and a new branch on each bit that is measured."""

        def new(copy: Copy, k: int, test: int, name: str, operand: int) -> str:
            if not copy.texts[k]:
                return ""
            own = self._operands(block, copy, k + 1, 4)
            return f"{self._tests(copy.texts[k])[test]} {name} {own[operand]};"

        for k, step in enumerate(block.steps):
            text, is_branch = block.text_of(k), step.place.kind == "branch"
            is_several = not is_branch and calls_in(text) and text.count(";") > 1
            if step.place.kind == "loop" or is_several or not (tests := self._tests(text)):
                continue
            within = [(step.inner, 0.7), (step.last, 0.3), (step.place, 0.25)]
            leads = [Lead.at(line, share, "{}, in this branch") for line, share in within if line]
            size = len(self._operands(block, block.copy_with(k), k + 1, 4))
            for test, name, operand in product(range(len(tests)), _CORRECTIONS, range(size)):
                weight = (0.4 if GUARD.match(text) else 0.3 / (1 + operand)) * _CORRECTIONS[name]
                make = partial(new, k=k, test=test, name=name, operand=operand)
                found = adding(block, k + 1, weight, make)
                is_spread = is_branch and step.last.line != step.place.line
                yield found._replace(leads=leads) if is_spread else found

    def _tests(self, text: str) -> list[str]:
        """Return the condition of a branch, or those on the first bits that a step measures."""
        bits = ["".join(own).strip() for own in _MEASURED.findall(text)][:2]
        whole = (bit if self._vocabulary.is_newer else bit.partition("[")[0] for bit in bits)
        return GUARD.findall(text)[:1] or [f"if ({bit} == 1)" for bit in whole]


def next_in_series(block: Block) -> Iterator[Rewrite]:
    """Yield the statement that would go on from two like ones, wherever another stands."""

    def new(copy: Copy, far: int, near: int) -> str:
        return following(copy.texts[far], copy.texts[near], copy.texts[near])

    texts = block.copies[0].texts
    names = [[call.name for call in calls_in(text)] for text in texts]
    for gap in range(len(texts) + 1):
        for far, near, beyond in (gap - 2, gap - 1, gap), (gap + 1, gap, gap - 1):
            if 0 <= far < len(texts) and names[far] and names[far] == names[near]:
                there = texts[near], *texts[max(beyond, 0) : beyond + 1]
                if new(block.copies[0], far, near) not in there:
                    yield adding(block, gap, 0.06, partial(new, far=far, near=near))


def by_analogy(block: Block) -> Iterator[Rewrite]:
    """Yield what stands between like neighbours elsewhere, in a gap or in place of a step."""
    texts = block.copies[0].texts if len(block.copies) == 1 else ()
    shapes = [re.sub(r"\[\d+\]|(?<=\w)\(.*?\)", "", text) for text in texts]
    firsts = [[int(n) for _, n in INDEXED.findall(text) if n.isdigit()][:1] for text in texts]
    pairs, between = Counter(pairwise(shapes)), defaultdict(list)
    for k in range(1, len(texts) - 1):
        between[shapes[k - 1], shapes[k + 1]].append(k)

    def like(model: int, k: int) -> str:
        step = sum(b - a for a, b in zip(firsts[model - 1], firsts[k - 1], strict=False))
        return INDEXED.sub(lambda member: f"{member[1]}[{shifted(member[2], step)}]", texts[model])

    for k, is_gap in product(range(1, len(texts)), (True, False)):
        models = between[shapes[k - 1], "".join(shapes[k + (not is_gap) :][:1])]
        nearest = sorted((abs(n - k), n) for n in models if is_gap or n != k)[:4]
        votes = Counter(like(model, k) for _, model in nearest)
        for new, agreed in votes.most_common(1):
            if is_gap and pairs[shapes[k - 1], shapes[k]] <= 2:
                yield adding(block, k, 0.15 * agreed, fixed(new))
            elif not is_gap and agreed > 1 and texts[k] not in votes:
                yield changing(block, k, 0.1 * agreed, "replace", fixed(new))
