"""The edits of a program's text that `diagnose` tries.

A site is a gate call, or a gap between statements, with some operands. Its forms are the templates
of the gates that could be written there, which may leave an angle open. An edit is one form at one
site, with its angles chosen. A site in a loop or a gate's body has a visit for each execution.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from qassay.adequacy.gate_text import numbered, write_angle, write_call
from qassay.adequacy.source import Gap, GateCall, Source, Splice, Visit, read_call
from qassay.adequacy.timeline import Timeline
from qassay.circuits.gates import GATES
from qassay.circuits.model import Condition, Location, Operation
from qassay.language.scanner import Statement

EditKind = Literal[
    "add", "remove", "replace", "operands", "angle", "two edits", "loop", "reverse", "order"
]

_FIXED = {1: "x y z h s sdg t tdg sx sxdg", 2: "cx cz swap cy ch csx", 3: "ccx cswap"}
_ANGLED = {1: "rx ry rz p", 2: "cp crx cry crz rxx rzz", 3: ""}
# Operand orders that give different gates, where that is not the one order.
_ORDERS = {
    **dict.fromkeys(("cx", "cy", "ch", "csx", "crx", "cry", "crz"), ((0, 1), (1, 0))),
    "ccx": ((0, 1, 2), (0, 2, 1), (1, 2, 0)),
    "cswap": ((0, 1, 2), (1, 0, 2), (2, 0, 1)),
}
FEW_OPERANDS, _RECENT_BITS = 8, 4
FACTORS = (-1.0, 2.0, 0.5)


class ScaledParameter(NamedTuple):
    """A multiple of one of the old gate's parameters, which stays an expression in the text."""

    number: int
    factor: float = 1.0


class GateTemplate(NamedTuple):
    """A gate to write at a site, or nothing if it has no name.

    Attributes:
        order: Its operands, by their place among the site's.
        params: None for each that is open.
        then: A second gate to write after it.
    """

    kind: EditKind
    name: str = ""
    order: tuple[int, ...] = ()
    params: tuple[ScaledParameter | None, ...] = ()
    then: "GateTemplate | None" = None

    def values(self, angles: Sequence[float], old: Sequence[float]) -> tuple[float, ...]:
        """Return its parameters, given the open ones and the old gate's."""
        given = iter(angles)
        return tuple(next(given) if p is None else p.factor * old[p.number] for p in self.params)


@dataclass(frozen=True, eq=False)
class EditSite:
    """Some operands at a gap or at a gate call, and what could be written there.

    Attributes:
        gaps: For additions: a run of gaps between which nothing touches the operands.
        guard: The `if` of an added gate.
        statement: For changes: the call, whose own operands come first.
        owner: What to delete to remove it: the statement, or an `if` or loop that has no other.
        dropped: The calls, from `statement` on, that give way to gates on any operands.
    """

    operands: tuple[str, ...]
    visits: Sequence[Visit]
    forms: tuple[GateTemplate, ...]
    gaps: list[Gap] = field(default_factory=list)
    guard: str = ""
    statement: Statement | None = None
    owner: Location | None = None
    dropped: tuple[Statement, ...] = ()

    @property
    def call(self) -> GateCall:
        """For changes: the parts of `statement`."""
        call = read_call(self.statement) if self.statement else None
        assert call
        return call

    @property
    def file(self) -> str:
        beside = self.statement or self.gaps[0].following or self.gaps[0].previous
        assert beside
        return beside.location.file


class Edit(NamedTuple):
    """A template at a site, with its open angles chosen."""

    site: EditSite
    form: GateTemplate
    angles: tuple[float, ...] = ()


@cache
def menu(width: int, kind: EditKind) -> tuple[GateTemplate, ...]:
    """Return every gate on this many operands that an edit may write."""
    forms = [
        GateTemplate(kind, name, order, params)
        for names, params in ((_FIXED[width], ()), (_ANGLED[width], (None,)))
        for name in names.split()
        for order in _ORDERS.get(name, [tuple(range(width))])
    ]
    return (*forms, GateTemplate(kind, "u", (0,), (None,) * 3)) if width == 1 else tuple(forms)


def template_of(call: GateCall) -> GateTemplate:
    """Return the template that writes a call as it is."""
    kept = tuple(map(ScaledParameter, range(len(call.params))))
    return GateTemplate("operands", call.name, tuple(range(len(call.operands))), kept)


@lru_cache(maxsize=4096)
def _changes(old: GateTemplate) -> tuple[GateTemplate, ...]:
    """Return the forms of a call on its own operands."""
    own, kept, forms = old.order, old.params, [GateTemplate("remove")]
    for one, other in itertools.combinations(own, 2):
        forms.append(old._replace(order=tuple({one: other, other: one}.get(k, k) for k in own)))
    for k in range(len(kept)):
        for new in *(ScaledParameter(k, factor) for factor in FACTORS), None:
            forms.append(old._replace(kind="angle", params=(*kept[:k], new, *kept[k + 1 :])))
    if old.name.lower() in GATES:
        others = [form for form in menu(len(own), "replace") if form.name != old.name]
        forms += others
        if len(kept) == 1:
            forms += [form._replace(params=kept) for form in others if len(form.params) == 1]
    return tuple(forms)


@lru_cache(maxsize=4096)
def _moves(old: GateTemplate) -> tuple[GateTemplate, ...]:
    """Return the forms that put the site's last operand in place of one of the call's."""
    own = old.order
    return tuple(old._replace(order=(*own[:k], len(own), *own[k + 1 :])) for k in own)


class Focus(NamedTuple):
    """Where a gate on several qubits may be missing: among `qubits`, or on one of `links`."""

    qubits: frozenset[int]
    links: frozenset[tuple[int, ...]] = frozenset()

    def choices(self, available: Sequence[int], width: int) -> list[tuple[int, ...]]:
        """Return the sets of this many qubits that are worth trying, each in order."""
        own = {*available}
        linked = (link for link in self.links if len(link) == width and own.issuperset(link))
        return sorted({*itertools.combinations(sorted(own & self.qubits), width), *linked})


class EditSites:
    """The sites of a program, in its main file and in those that it includes."""

    def __init__(
        self, timeline: Timeline, sources: Mapping[str, Source], focus: Focus | None = None
    ) -> None:
        self.timeline, self.program = timeline, timeline.program
        self.focus = focus or Focus(frozenset(timeline.qubits))
        self._active = set(timeline.qubits)
        self.sources, main = sources, sources[self.program.name]
        self._top = [gap for gap in main.top_gaps() if gap.index <= timeline.end]
        self.top_ids = {id(gap) for gap in self._top}
        self._nested = [gap for source in sources.values() for gap in source.nested_gaps()]
        self.gap_before = {id(gap.following): gap for gap in (*self._top, *self._nested)}

    def changes(self) -> list[EditSite]:
        """Return the sites of the calls that run one standard gate each time."""
        operations = self.program.circuit.operations
        runs: dict[Location, list[int]] = defaultdict(list)
        for index, op in enumerate(operations):
            for place in op.origin:
                runs[place].append(index)
        sites: list[EditSite] = []
        is_single = self.sources[self.program.name].is_single
        for owner, block in (found for s in self.sources.values() for found in s.blocks()):
            defined = owner is not None and owner.keyword == "gate"
            is_alone = owner and not defined and len(block) == 1 and not owner.otherwise
            for statement in block:
                call, indices = read_call(statement), runs.get(statement.location)
                if not call or not indices or not (defined or all(map(is_single, call.operands))):
                    continue
                ops = [operations[index] for index in indices]
                if not all(_is_call_of(op, statement, call) for op in ops):
                    continue
                visits = [
                    Visit(index, self.timeline.assertions_before(index), op.qubits, op.conditions)
                    for index, op in zip(indices, ops, strict=True)
                ]
                whole = (owner if owner and is_alone else statement).location
                forms = _changes(template_of(call))
                site = EditSite(call.operands, visits, forms, statement=statement, owner=whole)
                gap = self.gap_before.get(id(statement)) or self.gap_before.get(id(owner))
                sites += [site, *self._moved(site, gap)]
        return sites

    def _moved(self, site: EditSite, gap: Gap | None) -> Iterator[EditSite]:
        """Yield a site for each other qubit that the call could have been meant for."""
        if gap is None or len(gap.visits) not in (1, len(site.visits)):
            return
        forms, own = _moves(template_of(site.call)), site.visits[0].qubits
        for k, operand in enumerate(gap.operands):
            other = gap.visits[0].qubits[k]
            if len(gap.operands) > FEW_OPERANDS and not (
                self.focus.qubits.issuperset([other, *own])
                or any(tuple(sorted((other, qubit))) in self.focus.links for qubit in own)
            ):
                continue
            others = [visit.qubits[k] for visit in gap.visits]
            visits = [
                visit._replace(qubits=(*visit.qubits, other))
                for visit, other in zip(site.visits, itertools.cycle(others))
            ]
            if _are_distinct(visits) and self._active.issuperset(others):
                yield replace(site, operands=(*site.operands, operand), visits=visits, forms=forms)

    def additions(self, width: int, before: int) -> list[EditSite]:
        """Return the sites for a new gate on this many qubits that assertion `before` can see."""

        @cache
        def choices(declared: int) -> list[tuple[int, ...]]:
            named = [qubit for qubit in self.timeline.qubits if qubit < declared]
            return self.focus.choices(named, width) if width > 1 else [(q,) for q in named]

        sites: list[EditSite] = []
        # Of the gaps around declarations and definitions, the last is beside the next gate.
        top = {gap.visits[0][:2]: gap for gap in self._top if gap.visits[0].after < before}
        resting: dict[tuple[tuple[int, ...], str], EditSite] = {}
        forms, last = menu(width, "add"), (0, 0)
        for (index, after), gap in top.items():
            between = self.program.circuit.operations[last[0] : index]
            touched = {qubit for op in between for qubit in op.qubits}
            if after > last[1] or any(op.clbits for op in between):
                resting.clear()
            last = index, after
            guards = [("", ()), *(self._guards(gap) if width == 1 else ())]
            for qubits, (guard, conditions) in itertools.product(
                choices(len(gap.operands)), guards
            ):
                if (qubits, guard) not in resting or not touched.isdisjoint(qubits):
                    names = tuple(gap.operands[qubit] for qubit in qubits)
                    visit = Visit(index, after, qubits, conditions)
                    sites.append(EditSite(names, [visit], forms, guard=guard))
                    resting[qubits, guard] = sites[-1]
                resting[qubits, guard].gaps.append(gap)
        for gap in (gap for gap in self._nested if gap.visits[0].after < before):
            sites += (EditSite(*found, forms, [gap]) for found in self.placements(gap, width))
        return sites

    def is_in_focus(self, site: EditSite) -> bool:
        return any(not self.focus.qubits.isdisjoint(visit.qubits) for visit in site.visits)

    def placements(self, gap: Gap, width: int) -> Iterator[tuple[tuple[str, ...], list[Visit]]]:
        """Yield the operands that a new gate in a gap may have, with the gap's visits on those."""
        if width == 1 or len(gap.operands) <= FEW_OPERANDS:
            choices = list(itertools.combinations(range(len(gap.operands)), width))
        else:
            place = {qubit: k for k, qubit in enumerate(gap.visits[0].qubits)}
            choices = [tuple(place[q] for q in on) for on in self.focus.choices([*place], width)]
        for places in choices:
            visits = [v._replace(qubits=tuple(v.qubits[k] for k in places)) for v in gap.visits]
            if _are_distinct(visits) and all(self._active.issuperset(v.qubits) for v in visits):
                yield tuple(gap.operands[k] for k in places), visits

    def _guards(self, gap: Gap) -> Iterator[tuple[str, tuple[Condition, ...]]]:
        """Yield the tests that a missing correction could stand under: a neighbour's, or new."""
        index, operations, found = (
            gap.index,
            self.timeline.operations,
            dict[tuple[Condition, ...], str](),
        )
        for statement, ops in (
            (gap.previous, operations[:index][-1:]),
            (gap.following, operations[index:][:1]),
        ):
            if statement and statement.keyword == "if" and not statement.otherwise:
                found |= {
                    op.conditions: f"{statement.head} " for op in ops if len(op.conditions) == 1
                }
        latest = [bit for op in operations[:index] for bit in op.clbits][-_RECENT_BITS:]
        for register, bits in numbered(self.program.classical_registers):
            if self.program.version == 3 or self.program.written:
                for bit in (bit for bit in latest if bit in bits):
                    name = register.bit_names()[bit - bits[0]]
                    found.setdefault((Condition((bit,), 1),), f"if ({name}) ")
            elif not {*latest}.isdisjoint(bits) and len(bits) <= 2:
                for value in range(1, 2 ** len(bits)):
                    test = f"if ({register.name} == {value}) "
                    found.setdefault((Condition(tuple(bits), value),), test)
        return ((test, conditions) for conditions, test in found.items())

    def write(self, edit: Edit, gap: Gap | None = None) -> tuple[list[Splice], str]:
        """Return an edit's changes to its file, and the edit in words. An addition needs a gap."""
        site, source = edit.site, self.sources[edit.site.file]
        olds = site.dropped or ([site.statement] if site.statement else [])
        written = [param for call in map(read_call, olds) if call for param in call.params]
        given, calls = iter(edit.angles), []
        for form in (form for form in (edit.form, edit.form.then) if form and form.name):
            params = [
                write_angle(next(given)) if p is None else scaled(written[p.number], p.factor)
                for p in form.params
            ]
            name = "U" if form.name == "u" and self.program.version == 3 else form.name
            operands = [source.as_written(site.operands[k]) for k in form.order]
            calls.append(site.guard + write_call(name, params, operands))
        new, old = "; ".join(calls), "; ".join(statement.head for statement in olds)
        if gap:
            return [source.insertion(gap, new + ";")], f"add {new}"
        assert site.owner
        places = [statement.location for statement in olds]
        if not calls:
            return [source.removal(place) for place in (site.owner, *places[1:])], f"remove {old}"
        texts = calls if len(calls) == len(places) else [new]
        splices = [
            Splice(place.start, place.end, text + ";") if text else source.removal(place)
            for place, text in itertools.zip_longest(places, texts)
        ]
        return splices, f"replace {old} with {new}"


def _is_call_of(op: Operation, statement: Statement, call: GateCall) -> bool:
    shape = len(op.params), len(op.qubits)
    same = op.name == call.name.lower() and shape == (len(call.params), len(call.operands))
    return same and op.origin[-1] == statement.location


def _are_distinct(visits: Sequence[Visit]) -> bool:
    """Return whether no visit has one qubit for two operands."""
    return all(len(set(visit.qubits)) == len(visit.qubits) for visit in visits)


def scaled(expression: str, factor: float) -> str:
    """Return an expression times -1, 1, 2 or a half.

    Examples:
        >>> scaled("-pi/4", -1), scaled("a + b", -1), scaled("theta/2", 2), scaled("pi/2", 0.5)
        ('pi/4', '-(a + b)', 'theta', 'pi/4')
    """
    if factor == 1:
        return expression
    if re.fullmatch(r"-?\d+\.\d{7,}", expression):  # No person wrote so many digits.
        return repr(float(expression) * factor)
    term = expression if re.fullmatch(r"-?[\w.*/ ]+", expression) else f"({expression})"
    if factor == -1:
        return term[1:] if term.startswith("-") else f"-{term}"
    over = re.fullmatch(r"(.*[^/ ]) ?/ ?(\d+)", term)
    if over and (divisor := int(over[2]) / factor).is_integer():
        return over[1] if divisor == 1 else f"{over[1]}/{divisor:.0f}"
    # OpenQASM 3 would take 1/2 for a division of integers.
    half = "/2" if re.search(r"[^\W\d]|\.", term) else "/2.0"
    return term + ("*2" if factor == 2 else half)
