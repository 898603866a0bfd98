"""Edits of a whole statement, in every run of it: its gate, its indices, its loop, its branch.

Each has a prior, on the scale of `priors`, where a stray gate weighs 1. These are judgements of how
often people make each slip, and only their order of size matters.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations, count, groupby, permutations, product
from typing import NamedTuple

from qassay.adequacy.source import GateCall
from qassay.diagnosis.leads import Lead
from qassay.diagnosis.outline import Block, Change, Copy, Outline, operands_of, series
from qassay.diagnosis.statement_text import (
    INDEXED,
    RANGE,
    calls_in,
    following,
    shifted,
    turned_round,
    with_calls,
    written,
)
from qassay.diagnosis.text_edits import FEW_OPERANDS, EditKind, menu, scaled
from qassay.language.program import SourceLine

_GUARD = re.compile(r"if ?\((?:[^()]|\([^()]*\))*\)")
_MEASURED = re.compile(r"(\w+(?:\[[^\]]*\])?) ?= ?measure\b|\bmeasure\b[^;]*-> ?([^;]+)")
_MAX_ROLES = 6
_CORRECTIONS = ("x", 1), ("z", 0.7), ("y", 0.05), ("h", 0.1), ("s", 0.05)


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


def changing(
    block: Block, k: int, weight: float, kind: EditKind, new: Callable[[str, Copy], str]
) -> Rewrite:
    """Return the rewrite that gives one step a new text wherever it runs."""

    def change(copy: Copy) -> dict[int, str]:
        return {k: new(copy.texts[k], copy)} if copy.texts[k] else {}

    step = block.steps[k]
    near = [(step.place, 1.0), (step.inner, 0.25)]
    leads = [Lead.at(line, share, "{}") for line, share in near if line]
    return Rewrite(weight, kind, block, change, [k], leads)


def adding(block: Block, gap: int, weight: float, new: Callable[[Copy], str]) -> Rewrite:
    """Return the rewrite that puts something before step `gap`, or after the last."""
    k = max(gap - 1, 0)

    def change(copy: Copy) -> dict[int, str]:
        parts = [copy.texts[k], new(copy)][:: 1 if gap else -1]
        return {k: "\n".join(filter(None, parts))}

    before = block.steps[gap - 1].last if gap else block.head
    after = block.steps[gap].place if gap < len(block.steps) else None
    return Rewrite(weight, "add", block, change, [k], [Lead.between(before, after, 1.0, "{}")])


def model_of(block: Block, k: int) -> Copy:
    """Return a copy of a block in which a step runs."""
    return next(copy for copy in block.copies if copy.texts[k])


class Rewrites:
    """The rewrites of a program that concern one statement at a time.

    Args:
        suspects: The qubits that a missing correction may act on, as the program writes them.
    """

    def __init__(self, outline: Outline, suspects: Sequence[str]) -> None:
        self._outline, self._vocabulary, self._suspects = outline, outline.vocabulary, suspects
        texts = (text for block in outline.blocks for text in block.copies[0].texts)
        calls = (call for text in texts for call in calls_in(text))
        self._counts = Counter(op.name for op in outline.program.circuit.operations)
        self._used = {call.name: (len(call.params), len(call.operands)) for call in calls}

    def of_structure(self, block: Block) -> Iterator[Rewrite]:
        """Yield the changes of loops and branches, the reversals, and the gaps in a series."""
        for k, step in enumerate(block.steps):
            copy = model_of(block, k)
            if self._outline.program.written:
                yield from _of_turns(block, k)
            elif step.place.kind == "loop":
                yield from _of_range(block, k)
            if step.place.kind == "branch":
                yield from _of_condition(block, k)
            if len(step.operations) > 1 or len(calls_in(copy.texts[k])) != 1:
                yield from self._reversals(block, [k])
        names = [[call.name for call in calls_in(text)] for text in block.copies[0].texts]
        for _, run in groupby(range(len(names)), names.__getitem__):
            if len(steps := [*run]) > 1:
                yield from self._reversals(block, steps)
        yield from _of_series(block)

    def _reversals(self, block: Block, steps: Sequence[int]) -> Iterator[Rewrite]:
        text = " ".join(model_of(block, steps[0]).texts[k] for k in steps)
        leads = [Lead.at(block.steps[k].place, 1 / len(steps), "{}") for k in steps]
        leads += [Lead.at(line, 0.5, "{}") for k in steps if (line := block.steps[k].inner)]
        for name, size in self._vocabulary.sizes.items():
            if size == 1 or not re.search(rf"\b{name}\b", text):
                continue
            for whole in False, True:

                def change(copy: Copy, name: str = name, whole: bool = whole) -> dict[int, str]:
                    joined = "\0".join(copy.texts[k] for k in steps)
                    new = self._vocabulary.mirrored(joined, name, whole=whole).split("\0")
                    return dict(zip(steps, new, strict=True))

                extent = f" in these {len(steps)} statements" * (len(steps) > 1)
                words = f"reverse the order of {name}{extent}" * (text.count(";") > 1)
                yield Rewrite(0.15, "reverse", block, change, steps, leads, words)

    def of_branches(self, block: Block) -> Iterator[Rewrite]:
        """Yield a further gate in each branch, and a new branch on each bit that is measured."""

        def tests(text: str) -> list[str]:
            bits = ("".join(own).strip() for own in _MEASURED.findall(text))
            whole = (bit if self._vocabulary.is_newer else bit.partition("[")[0] for bit in bits)
            return _GUARD.findall(text)[:1] or [f"if ({bit} == 1)" for bit in whole][:2]

        def new(copy: Copy, k: int, test: int, name: str, operand: int) -> str:
            own = self._operands(block, copy, k + 1, reach=4)
            return f"{tests(copy.texts[k])[test]} {name} {own[operand]};" if copy.texts[k] else ""

        for k, step in enumerate(block.steps):
            model, is_branch = model_of(block, k), step.place.kind == "branch"
            is_single = is_branch or not calls_in(model.texts[k]) or model.texts[k].count(";") == 1
            if step.place.kind == "loop" or not is_single or not (own := tests(model.texts[k])):
                continue
            within = [(step.inner, 0.7), (step.last, 0.3), (step.place, 0.25)]
            leads = [Lead.at(line, share, "{} in this branch") for line, share in within if line]
            size = len(self._operands(block, model, k + 1, reach=4))
            for test, (name, share), operand in product(range(len(own)), _CORRECTIONS, range(size)):
                make = partial(new, k=k, test=test, name=name, operand=operand)
                found = adding(
                    block, k + 1, (0.4 if _GUARD.match(model.texts[k]) else 0.08) * share, make
                )
                is_spread = is_branch and step.last.line != step.place.line
                yield found._replace(leads=leads) if is_spread else found

    def _operands(self, block: Block, copy: Copy, gap: int, *, reach: int = 2) -> list[str]:
        """Return what a new gate may act on, with the operands of its neighbours first."""
        beside = sorted(
            range(len(copy.texts))[max(gap - reach, 0) : gap + reach],
            key=lambda k: abs(k - gap + 0.6),
        )
        near = [q for k in beside for call in calls_in(copy.texts[k])[:4] for q in call.operands]
        own = [*near, *(operands_of(block, copy) if len(block.steps) < 20 else ())]
        if len({*own}) < 3:
            indices = [index for operand in near[:1] for _, index in INDEXED.findall(operand)]
            own += (f"{name}[{index}]" for index in indices for name in self._vocabulary.sizes)
        return list(dict.fromkeys([*own, *(() if block.repeats else self._suspects)]))[
            :FEW_OPERANDS
        ]

    def of_gates(self, block: Block, k: int) -> Iterator[Rewrite]:
        """Yield a step removed or inverted, and with another gate or other angles."""
        text, make = model_of(block, k).texts[k], partial(changing, block, k)
        calls, step = calls_in(text), block.steps[k]
        # A stray statement is one gate among others. Seldom is it a whole loop, or all of a body.
        is_gate = len({call.name for call in calls}) == 1 and step.place.kind == "call"
        is_leaf = all(self._outline.stacks[n][-1:] == (step.place,) for n in step.operations[:1])
        weight = 0.6 if is_gate and is_leaf and block.steps[1:] else 0.05
        yield make(weight, "remove", lambda text, _: "")
        yield make(0.2, "replace", lambda text, _: self._vocabulary.inverse(text) or text)
        if step.place.kind != "call" or not calls:
            return
        if is_gate:
            for weight, kind, change in self._other_gates(calls[0]):
                yield make(weight, kind, lambda text, _, own=change: with_calls(text, own))  # type: ignore[misc]
        else:
            for factor in -1, 2, 0.5:
                change = partial(_with_angles, factor=factor)
                yield make(0.2, "angle", lambda text, _, own=change: with_calls(text, own))  # type: ignore[misc]

    def of_operands(self, block: Block, k: int) -> Iterator[Rewrite]:
        """Yield a step with two operands exchanged, or with another in place of one."""
        text, make = model_of(block, k).texts[k], partial(changing, block, k)
        calls, step = calls_in(text), block.steps[k]
        if not calls or not step.operations or step.place.kind != "call":
            return
        yield from self._regroupings(block, k)
        is_uniform = len({call.name for call in calls}) == 1
        roles = calls[0].operands if is_uniform else _roles(text)
        if len(roles) > _MAX_ROLES:
            return

        def moving(weight: float, new: Callable[[Sequence[str], Copy], dict[int, str]]) -> Rewrite:
            def moved(text: str, copy: Copy) -> str:
                shared = _roles(text)

                def change(call: GateCall) -> GateCall:
                    own = call.operands if is_uniform else shared
                    renamed = {own[role]: operand for role, operand in new(own, copy).items()}
                    return call._replace(operands=tuple(renamed.get(q, q) for q in call.operands))

                return with_calls(text, change)

            return make(weight, "operands", moved)

        for a, b in combinations(range(len(roles)), 2):
            yield moving(0.6, lambda own, _, a=a, b=b: {a: own[b], b: own[a]})  # type: ignore[misc]
        others = len(operands_of(block, model_of(block, k))[:FEW_OPERANDS])
        loops = (
            line.code for line in self._outline.stacks[step.operations[0]] if line.kind == "loop"
        )
        counters = (
            [] if self._outline.program.written else re.findall(r"(\w+) in\b", " ".join(loops))
        )
        for role, operand in enumerate(roles):
            for weight, index in self._other_members(operand, counters):
                yield moving(weight, lambda own, _, r=role, f=index: {r: INDEXED.sub(f, own[r])})  # type: ignore[misc]
            for other, step in product(range(len(roles)), (0, 1, -1)):
                if other != role and INDEXED.fullmatch(operand) and INDEXED.fullmatch(roles[other]):
                    yield moving(0.1, partial(_beside, role=role, other=other, step=step))
            for other in range(others):
                yield moving(
                    0.3 / others,
                    lambda _, copy, r=role, o=other: {r: operands_of(block, copy)[o]},  # type: ignore[misc]
                )

    def _regroupings(self, block: Block, k: int) -> Iterator[Rewrite]:
        """Yield a call on several registers with two of them given in the other order."""
        sizes, code = self._vocabulary.sizes, block.steps[k].place.code
        used = {found[0] for found in INDEXED.findall(model_of(block, k).texts[k])} & sizes.keys()
        given = [name for name in dict.fromkeys(re.findall(r"\w+", code)) if name in used]
        names = given if len(given) == len(used) else [name for name in sizes if name in used]
        if len(block.steps[k].operations) < 2 * len(block.copies) or len(names) > 4:
            return
        for a, b in combinations(range(len(names)), 2):
            order = [{a: names[b], b: names[a]}.get(n, name) for n, name in enumerate(names)]
            old, new = (
                [f"{r}[{n}]" for r in own for n in range(sizes[r])] for own in (names, order)
            )
            moved = dict(zip(old, new, strict=True))
            found = changing(block, k, 0.25, "operands", partial(_with_members, moved=moved))
            yield found._replace(words=f"exchange {names[a]} and {names[b]}")

    def _other_members(
        self, operand: str, counters: Sequence[str]
    ) -> Iterator[tuple[float, Callable[[re.Match[str]], str]]]:
        """Yield the ways to turn an indexed operand into a neighbour, its mirror image, and so on."""
        if not INDEXED.fullmatch(operand):
            return
        for step, weight in (1, 0.3), (-1, 0.3), (2, 0.03), (-2, 0.03):
            yield weight, lambda q, step=step: f"{q[1]}[{shifted(q[2], step)}]"  # type: ignore[misc]
        yield 0.2, lambda q: f"{q[1]}[{self._vocabulary.mirrored_index(q[1], q[2])}]"
        for counter, step in product(counters, (0, 1, -1)):
            yield 0.05 if step else 0.2, lambda q, to=shifted(counter, step): f"{q[1]}[{to}]"  # type: ignore[misc]
        for name in [*self._vocabulary.sizes][:4]:
            yield 0.15, lambda q, name=name: f"{name}[{q[2]}]"  # type: ignore[misc]

    def _other_gates(
        self, call: GateCall
    ) -> Iterator[tuple[float, EditKind, Callable[[GateCall], GateCall]]]:
        for k in range(len(call.params)):
            for factor in -1, 2, 0.5:
                yield 0.25, "angle", partial(_with_angles, factor=factor, only=k)
        width = len(call.operands)
        known = {f.name: len(f.params) for f in menu(width, "replace")} if 0 < width < 4 else {}
        used = {name: params for name, (params, size) in self._used.items() if size == width}
        for name, params in (known | used).items():
            if name != call.name and params in (0, len(call.params)):
                weight = (0.3 if name in used else 0.08) * (
                    1 if params == len(call.params) else 0.2
                )
                yield weight, "replace", partial(_renamed, name=name, params=params)

    def of_gaps(self, block: Block) -> Iterator[Rewrite]:
        """Yield a common gate in each gap of a block that repeats, or on a whole register."""
        for gap in range(len(block.steps) + 1):
            if block.repeats:
                yield from self._additions(block, gap, 0.25, "h x z s sdg t tdg cx cz swap ccx")
            elif len(block.steps) < 40:
                for register in (name for name, size in self._vocabulary.sizes.items() if size > 1):
                    for name in "hx":
                        yield adding(block, gap, 0.03, lambda _, own=f"{name} {register};": own)  # type: ignore[misc]

    def _additions(self, block: Block, gap: int, weight: float, names: str) -> Iterator[Rewrite]:
        def new(copy: Copy, name: str, order: Sequence[int]) -> str:
            own = self._operands(block, copy, gap)
            text = written(GateCall(name, (), tuple(own[k] for k in order)))
            # Beside its like, it would only be a removal in other words.
            beside = (own.replace(" ", "") for own in copy.texts[max(gap - 1, 0) : gap + 1])
            return "" if text.replace(" ", "") in beside else text

        size = len(self._operands(block, model_of(block, max(gap - 1, 0)), gap))
        for name in names.split():
            width = 2 if name == "swap" else 1 + name.count("c")
            for order in permutations(range(size if width == 1 else min(size, 4)), width):
                # Only a target's place among the operands matters.
                if sorted(own := order[: -1 if name[-1] == "x" else None]) == [*own]:
                    share = min(0.1 + 3 * self._counts[name] / self._counts.total(), 1) / size ** (
                        width / 2
                    )
                    yield adding(block, gap, weight * share, partial(new, name=name, order=order))


def _roles(text: str) -> list[str]:
    return list(dict.fromkeys(q for call in calls_in(text) for q in call.operands))


def _with_members(text: str, _: Copy, moved: Mapping[str, str]) -> str:
    return INDEXED.sub(lambda member: moved.get(member[0], member[0]), text)


def _beside(own: Sequence[str], _: Copy, role: int, other: int, step: int) -> dict[int, str]:
    """Return one operand with the index of another, or with a neighbour of that."""
    name, index = own[role].partition("[")[0], INDEXED.findall(own[other])[0][1]
    return {role: f"{name}[{shifted(index, step)}]"}


def _with_angles(call: GateCall, factor: float, only: int | None = None) -> GateCall:
    each = enumerate(call.params)
    return call._replace(
        params=tuple(scaled(p, factor if only in (None, k) else 1) for k, p in each)
    )


def _renamed(call: GateCall, name: str, params: int) -> GateCall:
    return GateCall(name, call.params[:params], call.operands)


def _of_range(block: Block, k: int) -> Iterator[Rewrite]:
    """Yield an OpenQASM loop with one turn more or less at either end, or running the other way."""
    text, heads = block.copies[0].texts[k], dict[str, float]()
    if text.startswith("while") and (found := re.search(r"[<>]=?", text)):
        heads[found[0][0] + "=" * (len(found[0]) == 1)] = 0.5
    elif found := RANGE.search(text.partition("{")[0]):
        start, step, end = found.groups()
        ranges = {turned_round(start, step, end): 0.3}
        for first, last in (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, -1), (0, 2), (0, -2):
            parts = filter(None, [shifted(start, first), step, shifted(end, last)])
            ranges[":".join(parts)] = 0.5 if abs(first) + abs(last) == 1 else 0.08
        ranges[f"{start}:{end}" if step and step.strip() != "1" else f"{start}:2:{end}"] = 0.08
        heads = {f" [{inside}]": weight for inside, weight in ranges.items()}
    for head, weight in heads.items():
        assert found
        new = text[: found.start()] + head + text[found.end() :]
        words = f"replace {found[0].strip()} with {head.strip()} in this loop's head"
        yield changing(block, k, weight, "loop", lambda *_, own=new: own)._replace(words=words)


def _of_condition(block: Block, k: int) -> Iterator[Rewrite]:
    """Yield a branch that tests for another value."""
    tests = [(r"(?<=\()(?=\w+(\[\w+\])?\))", "!"), (r"(?<=\()!", "")]
    tests += [(r"(?<===)( ?)\d+(?=\))", rf"\g<1>{value}") for value in range(4)]
    for pattern, new in tests:

        def tested(text: str, _: Copy, pattern: str = pattern, new: str = new) -> str:
            return _GUARD.sub(lambda guard: re.sub(pattern, new, guard[0], count=1), text)

        yield changing(block, k, 0.15, "replace", tested)


def _of_turns(block: Block, k: int) -> Iterator[Rewrite]:
    """Yield the same as `_of_range` for a loop in Python, of which only the turns are known.

    A further turn goes on as the others do. Where an inner loop runs for no turn at all, it gets
    the one that goes on from its other runs.
    """
    runs = {
        copy: [[turns[n] for n in part] for part in series(turns)]
        for copy in block.copies
        if (turns := copy.turns.get(k))
    }
    longest = max((own for parts in runs.values() for own in parts), key=len, default=[])
    step, is_loop = block.steps[k], block.steps[k].place.kind == "loop"
    if len(longest) < (1 if is_loop else 2):
        return

    def further(turns: Sequence[str], sign: int) -> str:
        model = (turns if len(turns) > 1 else longest)[::sign][-2:]
        return following(model[0], model[-1], turns[::sign][-1]) if len(model) > 1 else ""

    def longer(copy: Copy, sign: int, side: int) -> str:
        """Return the step with a further turn at one end, and perhaps a first one to one `side`."""
        if copy not in runs:
            at = block.copies.index(copy)
            for two in block.copies[at + 1 : at + 3], block.copies[max(at - 2, 0) : at][::-1]:
                if side and [c in runs and c.is_backward == copy.is_backward for c in two] == [
                    1,
                    1,
                ]:
                    near, far = (further(runs[other][0], sign) for other in two)
                    return following(far, near, near)
            return ""
        parts = [[*own[::sign], further(own, sign)][::sign] for own in runs[copy]]
        if side and len(parts) > 1:
            two = [own[::sign][-1] for own in parts[::side][-2:]]
            parts = [*parts[::side], [following(*two, two[1])]][::side]
        return "\n".join(filter(None, (turn for own in parts for turn in own)))

    def shorter(copy: Copy, keep: slice) -> str:
        return "\n".join(turn for own in runs.get(copy, ()) for turn in own[keep])

    def counting(copy: Copy, slot: int, first: int, sign: int) -> dict[int, str]:
        """Return the step with one index counting the turns, up from `first` or down to it."""
        turns = []
        for number, turn in zip(count(first), copy.turns.get(k, ())[::sign]):
            start, end = [*INDEXED.finditer(turn)][slot].span(2)
            turns.append(f"{turn[:start]}{number}{turn[end:]}")
        return {k: "\n".join(turns[::sign])}

    texts: list[tuple[float, str, Callable[[Copy], str]]] = [
        (0.5, "leave out its last turn", partial(shorter, keep=slice(-1))),
        (0.5, "leave out its first turn", partial(shorter, keep=slice(1, None))),
        (0.3, "leave out its last turn", lambda copy: "\n".join(copy.turns.get(k, ())[:-1])),
        (0.3, "leave out its first turn", lambda copy: "\n".join(copy.turns.get(k, ())[1:])),
        (0.3, "run its turns in reverse order", partial(shorter, keep=slice(None, None, -1))),
    ]
    for sign, end in (1, "end"), (-1, "start"):
        words = f"give it one more turn at its {end}"
        texts += [(0.5, words, partial(longer, sign=sign, side=side)) for side in (0, 1, -1)]
    leads = _leads_on_loop(step.place, step.inner)
    for slot, (_, index) in enumerate(INDEXED.findall(longest[0])[:4] if step.inner else ()):
        if len({tuple(INDEXED.findall(turn)[slot : slot + 1]) for turn in longest}) == 1:
            for first, sign in product((0, 1), (1, -1)):
                moved = partial(counting, slot=slot, first=first, sign=sign)
                words = f"let the index {index} change from turn to turn"
                inner = [Lead.at(step.inner, 1.0, "{}")]
                yield Rewrite(0.1, "operands", block, moved, [k], inner, words)
    for weight, words, text in texts:
        change: Change = lambda copy, text=text: {k: text(copy)}  # type: ignore[misc]  # noqa: E731
        yield Rewrite(weight * (1 if is_loop else 0.4), "loop", block, change, [k], leads, words)


def _leads_on_loop(head: SourceLine, inner: SourceLine | None) -> list[Lead]:
    near = [(head, 1.0, "{}"), (inner, 0.25, "its loop may be at fault: {}")]
    return [Lead.at(line, share, why) for line, share, why in near if line]


def _of_series(block: Block) -> Iterator[Rewrite]:
    """Yield the statement that would go on from two like ones, wherever another stands."""
    texts = block.copies[0].texts
    names = [[call.name for call in calls_in(text)] for text in texts]
    for gap in range(len(texts) + 1):
        for far, near, beyond in (gap - 2, gap - 1, gap), (gap + 1, gap, gap - 1):
            if not (0 <= far < len(texts) and names[far] and names[far] == names[near]):
                continue

            def new(copy: Copy, far: int = far, near: int = near) -> str:
                return following(copy.texts[far], copy.texts[near], copy.texts[near])

            if new(block.copies[0]) not in (texts[near], *texts[max(beyond, 0) : beyond + 1]):
                yield adding(block, gap, 0.06, new)
