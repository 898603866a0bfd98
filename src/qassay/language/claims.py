"""Reading `assert`, `assert-prob` and `assert-expect`."""

from collections.abc import Collection
from dataclasses import replace

from qassay.errors import InputError
from qassay.language.bounds import Bound, split_bound
from qassay.language.condition_syntax import parse_condition
from qassay.language.conditions import Operand, indices, operands
from qassay.language.observables import parse_observable
from qassay.language.program import Assertion, Kind
from qassay.language.scanner import Statement, error_at
from qassay.language.tokens import Resolve

CLAIMS: dict[str, Kind] = {"assert": "always", "assert-prob": "prob", "assert-expect": "expect"}
"""The kind of assertion that each keyword starts."""


def claim_text(statement: Statement) -> str:
    """Return what follows a claim's keyword."""
    text = statement.head.removeprefix(statement.keyword)
    if statement.body is not None or statement.amplitudes is not None:
        cause = f"{statement.keyword} ends with a semicolon. Only assert-eq takes braces."
        raise error_at(statement.location, cause)
    return text


def read_claim(assertion: Assertion, text: str, resolve: Resolve) -> Assertion:
    """Return `assertion` with its condition or observable, its bound, its targets and its bits.

    Args:
        text: What follows the keyword, with numbers in place of constants and parameters.
    """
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
        if assertion.bound:
            check_probability(assertion.bound)
        condition = parse_condition(text, resolve)
        if not operands(condition):
            raise InputError("this condition names no qubit and no bit.")
        if assertion.bound and isinstance(condition, Operand) and len(condition.indices) > 1:
            raise InputError(
                f"{condition.name} is a number, not a condition. "
                f"Write a condition and then a bound, such as ({condition.name} == 1) >= 0.8."
            )
        clbits = indices(condition, "bits")
    except InputError as error:
        raise error_at(assertion.location, str(error)) from error
    return replace(
        assertion, condition=condition, targets=indices(condition, "qubits"), clbits=clbits
    )


def check_probability(bound: Bound) -> None:
    """Refuse a bound that cannot be meant for a probability, such as one in per cent."""
    ends = [end for end in (bound.low, bound.high) if abs(end) != float("inf")]
    if not -1e-9 <= sum(ends) / len(ends) <= 1 + 1e-9:
        raise InputError(f"a probability lies from 0 to 1, so it cannot be {bound}.")


def check_old(assertion: Assertion, inputs: Collection[int] = ()) -> None:
    """Refuse an `old` of any qubit that is not among the `inputs` of a `forall`."""
    for operand in operands(assertion.condition or 0):
        if operand.source == "old" and not set(operand.indices) <= set(inputs):
            cause = f"{operand.name} needs a forall of {operand.name[4:-1]} before it."
            raise error_at(assertion.location, cause)
