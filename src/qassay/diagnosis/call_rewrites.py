"""Rewrites of what a statement says: its gate, its angles, its operands and their order."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations, groupby, product

from qassay.adequacy.source import GateCall
from qassay.circuits.gates import GATES
from qassay.diagnosis.leads import Lead
from qassay.diagnosis.outline import Block, Copy, Outline
from qassay.diagnosis.rewrites import NewText, Rewrite, changing, fixed
from qassay.diagnosis.statement_text import GUARD, INDEXED, calls_in, shifted, with_calls
from qassay.diagnosis.text_edits import FACTORS, FEW_OPERANDS, menu, scaled

_REVERSING = re.compile(r": ?-1 ?[:\]]|revers")
_MAX_ROLES, _MAX_REGISTERS = 6, 4

_NewOperands = Callable[[Sequence[str], Copy], dict[int, str]]
"""Returns what some of a step's operands become, by their places among them."""


class CallRewrites:
    """The rewrites of one program that change a statement in its place."""

    def __init__(self, outline: Outline) -> None:
        self._outline, self._vocabulary = outline, outline.vocabulary
        texts = (text for block in outline.blocks for text in block.copies[0].texts)
        calls = (call for text in texts for call in calls_in(text))
        self._used = {call.name: (len(call.params), len(call.operands)) for call in calls}

    def of_gates(self, block: Block, k: int) -> Iterator[Rewrite]:
        """Yield a step removed or inverted, and with another gate, angle or condition."""
        calls, step, make = calls_in(block.text_of(k)), block.steps[k], partial(changing, block, k)
        is_call, is_long = step.place.kind == "call", len(calls) > 1
        is_gate = is_call and len({call.name for call in calls}) == 1
        is_leaf = all(self._outline.stacks[n][-1:] == (step.place,) for n in step.operations[:1])
        # A stray statement is one gate among others. Seldom is it a whole loop, or all of a body.
        weight = 0.6 if is_gate and is_leaf and block.steps[1:] else 0.05
        yield make(weight, "remove", fixed(""), "remove it" * is_long)
        yield make(0.2 if is_call else 0.04, "replace", self._inverse, "invert it" * is_long)
        if step.place.kind == "branch":
            yield from (make(0.15, "replace", new) for new in _other_conditions())
        if not is_call or not calls:
            return
        for only, factor in product(range(len(calls[0].params)) if is_gate else [None], FACTORS):
            new = _each_call(partial(_with_angles, factor=factor, only=only))
            words = f"multiply its angles by {factor:g}" * is_long
            yield make(0.25 if is_gate else 0.12, "angle", new, words)
        for weight, name, params in self._other_gates(calls[0]) if is_gate else ():
            new = _each_call(partial(_renamed, name=name, params=params))
            yield make(weight, "replace", new, f"replace {calls[0].name} with {name}" * is_long)

    def _inverse(self, text: str, _: Copy) -> str:
        return self._vocabulary.inverse(text) or text

    def _other_gates(self, call: GateCall) -> Iterator[tuple[float, str, int]]:
        """Yield the gates that could stand for a call's, each with its number of angles."""
        width = len(call.operands)
        known = {f.name: len(f.params) for f in menu(width, "replace")} if 0 < width < 4 else {}
        used = {name: params for name, (params, size) in self._used.items() if size == width}
        for name, params in (known | used).items():
            is_like = name != call.name and (name in GATES) == (call.name in GATES)
            if is_like and params in (0, len(call.params)):
                weight = 0.3 if name in used else 0.08
                yield weight * (1 if params == len(call.params) else 0.2), name, params

    def of_operands(self, block: Block, k: int) -> Iterator[Rewrite]:
        """Yield a step with two operands exchanged, or with another in place of one."""
        calls, step = calls_in(block.text_of(k)), block.steps[k]
        if not calls or not step.operations or step.place.kind != "call":
            return
        yield from self._regroupings(block, k)
        is_gate = len({call.name for call in calls}) == 1
        roles = calls[0].operands if is_gate else _roles(block.text_of(k))
        is_body = block.head and block.head.kind == "loop" and not block.steps[1:]
        for weight, new in (
            self._other_operands(block, k, roles) if len(roles) <= _MAX_ROLES else ()
        ):
            found = changing(
                block, k, weight, "operands", partial(_moved, new=new, is_gate=is_gate)
            )
            if is_body and block.head:
                head = Lead.at(
                    block.head,
                    0.1,
                    "its range may be off, since the line in it works with other indices",
                )
                found = found._replace(leads=[*found.leads, head])
            yield found

    def _other_operands(
        self, block: Block, k: int, roles: Sequence[str]
    ) -> Iterator[tuple[float, _NewOperands]]:
        for one, other in combinations(range(len(roles)), 2):
            yield 0.6, partial(_exchanged, one=one, other=other)
        others = len(block.operands_in(block.copy_with(k))[:FEW_OPERANDS])
        stack = (
            ()
            if self._outline.program.written
            else self._outline.stacks[block.steps[k].operations[0]]
        )
        counters = re.findall(r"(\w+) in\b", " ".join(at.code for at in stack if at.kind == "loop"))
        indexed = [role for role, operand in enumerate(roles) if INDEXED.fullmatch(operand)]
        for role, other in product(range(len(roles)), range(others)):
            yield 0.6 / others, partial(_from_block, block=block, role=role, other=other)
        for role in indexed:
            member = partial(_member, role=role)
            yield 0.2, partial(self._mirror_image, role=role)
            for step, weight in (1, 0.3), (-1, 0.3), (2, 0.03), (-2, 0.03):
                yield weight, partial(member, step=step)
            for counter, step in product(counters, (0, 1, -1)):
                yield 0.05 if step else 0.2, partial(member, index=counter, step=step)
            for other, step in product({*indexed} - {role}, (0, 1, -1)):
                yield 0.1, partial(member, index=other, step=step)
            for name in self._vocabulary.arrays[:_MAX_ROLES]:
                yield 0.15, partial(member, name=name)

    def _mirror_image(self, own: Sequence[str], _: Copy, role: int) -> dict[int, str]:
        name, index = INDEXED.findall(own[role])[0]
        return {role: f"{name}[{self._vocabulary.mirrored_index(name, index)}]"}

    def _regroupings(self, block: Block, k: int) -> Iterator[Rewrite]:
        """Yield a call on several registers with two of them given in the other order."""
        sizes, step = self._vocabulary.sizes, block.steps[k]
        used = {name for name, _ in INDEXED.findall(block.text_of(k))} & sizes.keys()
        named = {word: place for place, word in enumerate(re.findall(r"\w+", step.place.code))}
        used |= named.keys() & sizes.keys()
        names = sorted(used, key=named.__getitem__ if used <= named.keys() else [*sizes].index)
        if len(step.operations) < 2 * len(block.copies) or len(names) > _MAX_REGISTERS:
            return
        for one, other in combinations(names, 2):
            order = [{one: other, other: one}.get(name, name) for name in names]
            members = (
                [f"{r}[{n}]" for r in own for n in range(sizes[r])] for own in (names, order)
            )
            new = partial(_with_members, moved=dict(zip(*members, strict=True)))
            yield changing(block, k, 0.25, "operands", new, f"exchange {one} and {other}")

    def reversals(self, block: Block) -> Iterator[Rewrite]:
        """Yield a register reversed: in a step of several gates, or in a run of like steps."""
        names = [[call.name for call in calls_in(text)] for text in block.copies[0].texts]
        runs = [[*run] for _, run in groupby(range(len(names)), names.__getitem__)]
        wide = ([k] for k, step in enumerate(block.steps) if len(step.operations) != 1)
        for steps in *wide, *(run for run in runs if run[1:]):
            own = [block.steps[k] for k in steps]
            text = " ".join(block.copy_with(steps[0]).texts[k] for k in steps)
            leads = [Lead.at(step.place, 1 / len(own), "{}") for step in own]
            leads += [Lead.at(step.inner, 0.5, "{}") for step in own if step.inner]
            weight = 0.6 if _REVERSING.search(own[0].place.code) else 0.15
            extent = f" in these {len(steps)} statements" * (len(steps) > 1)
            for name, whole in product(self._vocabulary.sizes, (False, True)):
                if re.search(rf"\b{name}\b", text):
                    change = partial(self._reversed, steps=steps, name=name, whole=whole)
                    words = f"reverse the order of {name}{extent}" * (text.count(";") > 1)
                    yield Rewrite(weight, "reverse", block, change, steps, leads, words)

    def _reversed(self, copy: Copy, steps: Sequence[int], name: str, whole: bool) -> dict[int, str]:
        new = self._vocabulary.mirrored("\0".join(copy.texts[k] for k in steps), name, whole=whole)
        return dict(zip(steps, new.split("\0"), strict=True))


def _each_call(change: Callable[[GateCall], GateCall]) -> NewText:
    return lambda text, _: with_calls(text, change)


def _with_angles(call: GateCall, factor: float, only: int | None) -> GateCall:
    params = (
        scaled(own, factor) if only in (None, k) else own for k, own in enumerate(call.params)
    )
    return call._replace(params=tuple(params))


def _renamed(call: GateCall, name: str, params: int) -> GateCall:
    return GateCall(name, call.params[:params], call.operands)


def _other_conditions() -> Iterator[NewText]:
    """Yield the ways to make a branch test for another value."""

    def tested(text: str, _: Copy, pattern: str, new: str) -> str:
        return GUARD.sub(lambda guard: re.sub(pattern, new, guard[0], count=1), text)

    yield partial(tested, pattern=r"(?<=\()(?=\w+(\[\w+\])?\))", new="!")
    yield partial(tested, pattern=r"(?<=\()!", new="")
    for value in range(4):
        yield partial(tested, pattern=r"(?<===)( ?)\d+(?=\))", new=rf"\g<1>{value}")


def _roles(text: str) -> list[str]:
    """Return the operands of a step of several gates, such as a call of a function of Python."""
    return list(dict.fromkeys(q for call in calls_in(text) for q in call.operands))


def _moved(text: str, copy: Copy, new: _NewOperands, is_gate: bool) -> str:
    shared = _roles(text)

    def change(call: GateCall) -> GateCall:
        own = call.operands if is_gate else shared
        renamed = {own[role]: operand for role, operand in new(own, copy).items()}
        return call._replace(operands=tuple(renamed.get(q, q) for q in call.operands))

    return with_calls(text, change)


def _exchanged(own: Sequence[str], _: Copy, one: int, other: int) -> dict[int, str]:
    return {one: own[other], other: own[one]}


def _from_block(
    _: Sequence[str], copy: Copy, block: Block, role: int, other: int
) -> dict[int, str]:
    return {role: block.operands_in(copy)[other]}


def _member(
    own: Sequence[str],
    _: Copy,
    role: int,
    name: str = "",
    index: str | int | None = None,
    step: int = 0,
) -> dict[int, str]:
    """Return an operand in another register, or with another index, which may be another role's."""
    if not isinstance(index, str):
        index = INDEXED.findall(own[role if index is None else index])[0][1]
    return {role: f"{name or own[role].partition('[')[0]}[{shifted(index, step)}]"}


def _with_members(text: str, _: Copy, moved: Mapping[str, str]) -> str:
    return INDEXED.sub(lambda member: moved.get(member[0], member[0]), text)
