"""Sums of Pauli products, and reading them."""

import cmath
from collections import defaultdict
from dataclasses import dataclass

from qassay.errors import InputError
from qassay.language.limits import MAX_TERMS
from qassay.language.numbers import Number
from qassay.language.tokens import Resolve, Tokens, is_name, unexpected

Paulis = tuple[tuple[int, str], ...]
"""Qubits in order, each with X, Y or Z."""

_Sum = dict[Paulis, complex]
_NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class Term:
    weight: float
    paulis: Paulis


@dataclass(frozen=True)
class Observable:
    """A constant plus distinct, weighted products of Paulis."""

    terms: tuple[Term, ...]
    constant: float = 0.0

    @property
    def reach(self) -> float:
        """How far from its constant the value can lie, at most."""
        return sum(abs(term.weight) for term in self.terms)


def parse_observable(text: str, resolve: Resolve) -> Observable:
    """Return the observable that `text` describes, with its products multiplied out."""
    tokens = Tokens(text, resolve)
    total = _sum(tokens)
    tokens.expect("")
    if not all(cmath.isfinite(weight) for weight in total.values()):
        raise InputError("a weight is not a finite number.")
    scale = _NEGLIGIBLE * max(map(abs, total.values()))
    if any(abs(weight.imag) > scale for weight in total.values()):
        raise InputError(
            "this observable is not Hermitian: a weight is complex, or a product has two "
            "different Paulis on one qubit."
        )
    constant = total.pop((), 0j).real
    terms = tuple(Term(w.real, paulis) for paulis, w in total.items() if abs(w) > scale)
    return Observable(terms, constant)


def _sum(tokens: Tokens) -> _Sum:
    total: _Sum = defaultdict(complex)
    while not total or tokens.next in ("+", "-"):
        for paulis, weight in _product(tokens).items():
            total[paulis] += weight
        _check_size(len(total) - (() in total))
    return total


def _check_size(terms: int, limit: int = MAX_TERMS) -> None:
    if terms > limit:
        raise InputError(f"an observable may have up to {MAX_TERMS:,} terms.")


def _product(tokens: Tokens) -> _Sum:
    left = _factor(tokens)
    while op := tokens.skip("*", "/"):
        right = _factor(tokens)
        left = _times(left, right if op == "*" else {(): _scalar("1/({})", right)})
    return left


def _times(left: _Sum, right: _Sum) -> _Sum:
    _check_size(len(left) * len(right), 20 * MAX_TERMS)
    total: _Sum = defaultdict(complex)
    for first, a in left.items():
        for second, b in right.items():
            letters, weight = dict(first), a * b
            for qubit, letter in second:
                if (other := letters.pop(qubit, None)) is None:
                    letters[qubit] = letter
                elif other != letter:
                    letters[qubit] = ({*"XYZ"} - {other, letter}).pop()
                    weight *= 1j if other + letter in "XYZX" else -1j
            total[tuple(sorted(letters.items()))] += weight
    return total


def _scalar(form: str, *sums: _Sum) -> complex:
    if any(paulis for total in sums for paulis in total):
        raise InputError("Paulis can only be added, subtracted and multiplied.")
    return Number(form.format(*(f"{s[()].real!r}+{s[()].imag!r}i" for s in sums))).value


def _factor(tokens: Tokens) -> _Sum:
    with tokens.nested():
        if sign := tokens.skip("+", "-"):
            return {paulis: -w if sign == "-" else w for paulis, w in _factor(tokens).items()}
        base = _atom(tokens)
        if tokens.skip("**", "^"):
            return {(): _scalar("({})**({})", base, _factor(tokens))}
        return base


def _atom(tokens: Tokens) -> _Sum:
    word = tokens.take()
    if word == "(":
        inner = _sum(tokens)
        tokens.expect(")")
        return inner
    if word in ("I", "X", "Y", "Z") and tokens.skip("("):
        qubits: list[int] = []
        while not qubits or tokens.skip(","):
            if not is_name(name := tokens.take()):
                raise unexpected(name, "a qubit or a register")
            if (operand := tokens.resolve(name)).source != "qubits":
                raise InputError(f"{word} acts on qubits, and {name} is classical.")
            qubits += operand.indices
        tokens.expect(")")
        if len(set(qubits)) < len(qubits):
            raise InputError(f"a qubit is listed twice in one {word}(...).")
        return {tuple((qubit, word) for qubit in sorted(qubits) if word != "I"): 1}
    if word in ("sqrt", "exp", "ln", "sin", "cos", "tan") and tokens.next == "(":
        return {(): _scalar(word + "({})", _atom(tokens))}
    try:
        return {(): Number(word).value}
    except InputError:
        raise unexpected(word, "a number, or X, Y or Z of a qubit, such as Z(q[0])") from None
