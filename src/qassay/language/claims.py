"""Reading `assert`, `assert-prob` and `assert-expect`.

The caller finds the qubits of each word that `qubit_words` returns, and `read_claim` does the rest.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from qassay.circuits.model import Operation, Register
from qassay.errors import InputError
from qassay.language.bounds import split_bound
from qassay.language.condition_syntax import parse_condition, whole_number
from qassay.language.conditions import Operand, indices, operands
from qassay.language.observables import parse_observable
from qassay.language.program import Assertion, Kind
from qassay.language.scanner import Statement, error_at
from qassay.language.tokens import words

CLAIMS: dict[str, Kind] = {"assert": "always", "assert-prob": "prob", "assert-expect": "expect"}
"""The kind of assertion that each keyword starts."""


def claim_text(statement: Statement) -> str:
    """Return what follows a claim's keyword."""
    text = statement.head.removeprefix(statement.keyword)
    if statement.body is not None or statement.amplitudes is not None:
        cause = f"{statement.keyword} ends with a semicolon. Only assert-eq takes braces."
        raise error_at(statement.location, cause)
    return text


def _name(word: str) -> str:
    return word.partition("[")[0].strip()


def qubit_words(text: str, quantum: Collection[str]) -> list[str]:
    """Return the words of a claim, such as `q[0]`, that start with one of these names."""
    found = words(text)
    pairs = zip(found, [*found[1:], ""], strict=False)
    return list(dict.fromkeys(w for w, after in pairs if _name(w) in quantum and after != "("))


def _stored(word: str, registers: Sequence[Register]) -> tuple[int, ...]:
    """Return the classical bits that a word names."""
    start = 0
    for register in registers:
        if register.name == _name(word):
            return tuple(start + place for place in _places(word, register.size))
        start += register.size
    hint = " Write !, && and || for not, and, or." * (word == "not")
    raise InputError(f"{_name(word)!r:.40} is not a register that is declared here.{hint}")


def _places(word: str, size: int) -> Sequence[int]:
    def place(text: str) -> int:
        if not -size <= (index := whole_number(text)) < size:
            raise InputError(f"{word!r:.40} is out of range for a size of {size}.")
        return index % size

    if "[" not in word:
        return range(size)
    index = word.partition("[")[2][:-1].strip()
    if ":" not in index:
        return [place(part) for part in index.strip("{}").split(",")]
    first, *stride, last = (part.strip() for part in index.split(":", 2))
    if not (step := whole_number(stride[0]) if stride and stride[0] else 1):
        return ()
    start, end = (0, size - 1)[:: 1 if step > 0 else -1]
    end = place(last) if last else end
    return range(place(first) if first else start, end + (1 if step > 0 else -1), step)


def read_claim(
    assertion: Assertion,
    text: str,
    qubits: Mapping[str, Sequence[int]],
    classical: Sequence[Register],
    operations: Sequence[Operation],
) -> Assertion:
    """Return `assertion` with its condition or observable, its bound, its targets and its bits.

    Args:
        text: What follows the keyword, with numbers in place of constants and parameters.
        qubits: The program's qubits for each of the `qubit_words`.
        operations: The whole program's.
    """

    def resolve(word: str) -> Operand:
        name = re.sub(r"\((\d+)\)", r"\1", word)
        found = tuple(qubits[word]) if word in qubits else _stored(word, classical)
        if not found:
            raise InputError(f"{name!r:.40} selects nothing.")
        return Operand(name, found, "qubits" if word in qubits else "bits")

    try:
        if assertion.kind != "always":
            text, bound = split_bound(text)
            assertion = replace(assertion, bound=bound)
        if assertion.kind == "expect":
            observable = parse_observable(text, resolve)
            if not observable.terms:
                raise InputError("this observable is a constant, so it says nothing of the qubits.")
            targets = sorted({qubit for term in observable.terms for qubit, _ in term.paulis})
            return replace(assertion, observable=observable, targets=tuple(targets))
        if assertion.bound and not _is_probability(assertion.bound.low, assertion.bound.high):
            raise InputError(f"a probability lies from 0 to 1, so it cannot be {assertion.bound}.")
        condition = parse_condition(text, resolve)
        if not operands(condition):
            raise InputError("this condition names no qubit and no bit.")
        clbits = indices(condition, "bits")
        _check_written(clbits, classical, operations[: assertion.position] if clbits else ())
    except InputError as error:
        raise error_at(assertion.location, str(error)) from error
    return replace(
        assertion, condition=condition, targets=indices(condition, "qubits"), clbits=clbits
    )


def _is_probability(low: float, high: float) -> bool:
    ends = [end for end in (low, high) if abs(end) != float("inf")]
    return -1e-9 <= sum(ends) / len(ends) <= 1 + 1e-9


def _check_written(
    clbits: Sequence[int], classical: Sequence[Register], before: Sequence[Operation]
) -> None:
    written = {bit for op in before for bit in op.clbits}
    if missing := [bit for bit in clbits if bit not in written]:
        name = [name for register in classical for name in register.bit_names()][missing[0]]
        raise InputError(f"{name} is never written before this assertion. Measure into it first.")


def check_old(assertion: Assertion, inputs: Collection[int] = ()) -> None:
    """Refuse an `old` of any qubit that is not among the `inputs` of a `forall`."""
    for operand in operands(assertion.condition or 0):
        if operand.source == "old" and not set(operand.indices) <= set(inputs):
            cause = f"{operand.name} needs a forall of {operand.name[4:-1]} before it."
            raise error_at(assertion.location, cause)
