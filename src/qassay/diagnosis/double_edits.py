"""Sites for two edits at one place: calls that give way to any gate, or two gates for one."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from qassay.diagnosis.text_edits import EditSite, EditSites, GateTemplate, ScaledParameter, menu

_COMMON = frozenset({"x", "y", "z", "h", "s", "sdg", "t", "tdg", "sx", "cx", "cz", "swap"})


def _own(edits: EditSites, changes: Sequence[EditSite]) -> Iterator[EditSite]:
    """Yield the site of each call in focus, on its own operands, with the call dropped."""
    for site in changes:
        if site.statement and site.forms[0].kind == "remove" and edits.is_in_focus(site):
            yield replace(site, dropped=(site.statement,))


def replacements(edits: EditSites, changes: Sequence[EditSite], width: int) -> Iterator[EditSite]:
    """Yield the sites at which a call gives way to a gate on any other `width` qubits."""
    forms = menu(width, "replace")
    for site in _own(edits, changes):
        gap = edits.gap_before.get(id(site.statement))
        if gap is None or len(gap.visits) != len(site.visits):
            continue
        for operands, visits in edits.placements(gap, width):
            near = width > 1 or edits.focus.qubits.issuperset(visits[0].qubits)
            if near and {*operands} != {*site.operands}:
                yield replace(site, operands=operands, visits=visits, forms=forms)


def _singles(width: int) -> list[GateTemplate]:
    """Return every gate on some of `width` qubits."""
    return [
        GateTemplate("two edits", form.name, tuple(some[k] for k in form.order), form.params)
        for size in (1, 2, 3)
        for form in menu(size, "add")
        for some in itertools.combinations(range(width), size)
    ]


@cache
def _pairs(width: int) -> tuple[GateTemplate, ...]:
    """Return two common gates in a row, which between them act on all of `width` qubits."""
    gates = [gate for gate in _singles(width) if gate.name in _COMMON]
    return tuple(
        first._replace(then=second)
        for first, second in itertools.product(gates, repeat=2)
        if len({*first.order, *second.order}) == width
        and (not {*first.order}.isdisjoint(second.order) or first.order < second.order)
    )


@cache
def _anything(width: int) -> tuple[GateTemplate, ...]:
    """Return no gate, any one gate on some of `width` qubits, and two common ones."""
    return GateTemplate("two edits"), *_singles(width), *(_pairs(width) if width <= 3 else ())


def doubles(edits: EditSites, changes: Sequence[EditSite], before: int) -> Iterator[EditSite]:
    """Yield the sites for two new gates, for two in place of one, and for two calls in a row."""
    for width in 1, 2:
        for site in edits.additions(width, before):
            if edits.is_in_focus(site) and not site.guard:
                yield replace(site, forms=_pairs(width))
    own = {id(site.statement): site for site in _own(edits, changes)}
    for site in own.values():
        if len(site.operands) <= 2:
            yield replace(site, forms=_pairs(len(site.operands)))
    for site in replacements(edits, changes, 2):
        if {*site.call.operands} < {*site.operands}:
            yield replace(site, forms=_pairs(2))
    for second in own.values():
        gap = edits.gap_before.get(id(second.statement))
        if gap and (first := own.get(id(gap.previous))):
            yield from _in_a_row(first, second)


def _in_a_row(first: EditSite, second: EditSite) -> Iterator[EditSite]:
    """Yield the sites for two calls that always run in a row: swapped, or giving way to others."""
    following = [visit._replace(index=visit.index + 1, qubits=()) for visit in first.visits]
    if following != [visit._replace(qubits=()) for visit in second.visits]:
        return
    operands = tuple(dict.fromkeys((*first.operands, *second.operands)))
    visits = [
        one._replace(qubits=tuple(dict.fromkeys((*one.qubits, *other.qubits))))
        for one, other in zip(first.visits, second.visits, strict=True)
    ]
    if len(operands) > 4 or any(len(visit.qubits) != len(operands) for visit in visits):
        return
    numbers, calls = itertools.count(), []
    for site in first, second:
        order = tuple(map(operands.index, site.operands))
        params = tuple(ScaledParameter(next(numbers)) for _ in site.call.params)
        calls.append(GateTemplate("operands", site.call.name, order, params))
    both = replace(first, operands=operands, visits=visits, dropped=first.dropped + second.dropped)
    yield replace(both, forms=(calls[1]._replace(then=calls[0]),))
    yield replace(both, forms=_anything(len(operands)))
