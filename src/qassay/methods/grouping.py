"""Sharing circuits among the terms of an observable."""

from dataclasses import dataclass, field

from qassay.circuits.model import Operation
from qassay.language.observables import Observable, Term

_TO_Z = {"X": ("h",), "Y": ("sx",), "Z": ()}


@dataclass
class Group:
    """Terms that agree on each qubit's basis, so that one circuit measures them all."""

    basis: dict[int, str] = field(default_factory=dict)
    terms: list[Term] = field(default_factory=list)

    def gates(self) -> list[Operation]:
        """Return the gates that turn each term into a product of Z."""
        turns = sorted(self.basis.items())
        return [Operation(name, (qubit,)) for qubit, letter in turns for name in _TO_Z[letter]]


def groups_of(observable: Observable) -> list[Group]:
    """Return few groups: the heaviest terms first (Crawford et al., 2021), or else the widest."""
    orders = (
        sorted(observable.terms, key=lambda term: -abs(term.weight)),
        sorted(observable.terms, key=lambda term: -len(term.paulis)),
        sorted(observable.terms, key=lambda term: sorted({letter for _, letter in term.paulis})),
    )
    return min(map(_inserted, orders), key=len)


def _inserted(terms: list[Term]) -> list[Group]:
    groups: list[Group] = []
    for term in terms:
        for group in groups:
            if all(group.basis.get(qubit, letter) == letter for qubit, letter in term.paulis):
                break
        else:
            groups.append(group := Group())
        group.basis.update(term.paulis)
        group.terms.append(term)
    return groups
