"""Findings from exact values, which several methods share."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from qassay.language.conditions import Apply, Expression, Operand, conjuncts, written
from qassay.language.forall import spelt
from qassay.language.program import Assertion
from qassay.simulation.exact.states import States
from qassay.simulation.states import TooWideError
from qassay.verdicts.checks import NUMERICAL_LOSS
from qassay.verdicts.distribution import Vector
from qassay.verdicts.findings import Finding
from qassay.verdicts.results import Verdict


def deciding_case(margins: Vector) -> tuple[int, Verdict]:
    """Return the first input whose margin is negative, or else the one whose margin is least."""
    if (broken := margins < 0).any():
        return int(broken.argmax()), Verdict.FAIL
    return int(margins.argmin()), Verdict.PASS


def least_fidelity(assertion: Assertion) -> float:
    """Return the lowest at which an equality holds."""
    angle = min(math.acos(assertion.similarity) + assertion.rounding, math.pi / 2)
    return math.cos(angle) ** 2 - NUMERICAL_LOSS


def by_fidelity(assertion: Assertion, fidelities: Vector) -> Finding:
    """Return the finding on an equality, given the fidelity for each input."""
    least = least_fidelity(assertion)
    case, verdict = deciding_case(fidelities - least)
    value, least = min(round(float(fidelities[case]), 12), 1.0), least + NUMERICAL_LOSS
    expected = f"a fidelity of {'at least ' * (least < 1)}{least:.6g}"
    reason = f"Simulation shows {'the asserted' if verdict is Verdict.PASS else 'another'} state."
    return Finding(
        verdict, reason, None, expected, f"{value:.9g}", value, least, value - least, case=case
    )


def by_condition(condition: Expression, states: States) -> Finding:
    """Return whether a condition always holds. Each part of it has a light cone of its own."""
    parts, chances, obstacle = conjuncts(condition), {}, None
    for part in parts:
        try:
            chances[part] = states.chance_against(part)
        except TooWideError as error:
            pieces = [*bit_by_bit(part)] if states.count == 1 else []
            parts += pieces  # The loop comes to them too.
            obstacle = obstacle if pieces else error
    broken = np.any([np.zeros(states.count), *chances.values()], axis=0)
    if obstacle and (states.count > 1 or not broken.any()):
        raise obstacle
    if not broken.any():
        reason = "Simulation shows that it always holds."
        return Finding(Verdict.PASS, reason, value=1.0, value_low=1.0, value_high=1.0)
    case = int(broken.argmax())
    wrong = next(part for part, chance in chances.items() if chance[case])
    came_out, high = states.example(wrong, case, against=True), 1 - float(chances[wrong][case])
    found = Finding(Verdict.FAIL, "", expected="it in every shot", case=case)
    share = f"at least {1 - high:.3g}"
    with suppress(TooWideError):
        came_out = states.example(condition, case, against=True)
        against = float(states.chance_against(condition)[case])
        value, share = round(1 - against, 12), f"{against:.3g}"
        found = replace(found, value=value, value_low=value, value_high=value)
    seen = spelt({part.name: value for part, value in came_out.items() if part.source != "old"})
    what = written(wrong) if wrong != condition and len(written(wrong)) < 80 else "it"
    how = "" if float(share.split()[-1]) == 1 else f", with a probability of {share}"
    reason = f"Simulation shows that {what} is false{how}."
    return replace(found, reason=reason, seen=seen or "an input that it excludes")


def bit_by_bit(condition: Expression) -> Iterator[Expression]:
    """Yield an equality of registers or numbers as one for each bit. Yield nothing for others."""
    if not isinstance(condition, Apply) or condition.op != "==":
        return
    if len(sides := [side for side in condition.args if not isinstance(side, Apply)]) < 2:
        return
    widths = [len(s.indices) if isinstance(s, Operand) else s.bit_length() for s in sides]
    for place in range(max(widths)) if max(widths) > 1 else ():
        yield Apply("==", tuple(_bit(side, place) for side in sides))


def _bit(side: Operand | int, place: int) -> Expression:
    if isinstance(side, int):
        return side >> place & 1
    if place >= len(side.indices):
        return 0
    return Operand(f"{side.name}[{place}]", (side.indices[place],), side.source)
