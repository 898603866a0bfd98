"""A result's answer in one plain sentence, which every form of report opens with.

It is worked out from a result's other fields, so stored reports have one too. It claims no more
than the assertions checked, and gives a number of shots only where the test worked one out.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from qassay.costs import Cost, describe
from qassay.wording import percent, plural

if TYPE_CHECKING:
    from qassay.verdicts.results import AssertionResult, Result

# What the reasons for an inconclusive verdict say stood in the way.
_POOR_DEVICE = re.compile(r"(?i)too noisy|readout cannot tell|worse than its calibration")
_FEW_SHOTS = re.compile(r"Too few shots|More shots")
_SHOTS_WANTED = re.compile(r"about ([\d,]+) would settle it")
_PROOF_OF_EQUIVALENCE = re.compile(r"(?:Simulation|MQT QCEC) shows (.*?)\.(?: |$)")


def answer_of(result: Result, only: AssertionResult | None = None) -> str:
    """Return whether the program is right, going by all its assertions or by `only` one."""
    items = [only] if only else result.assertions
    if result.verdict == "error":
        cause = "its input was refused" if result.cause == "input" else "its run broke off"
        return f"The program was not judged, because {cause}."
    if not items:
        return "The program has not changed." if result.verdict == "pass" else "Nothing was judged."
    undecided = [a for a in items if a.verdict != "pass"]
    if wrong := [a for a in undecided if a.verdict == "fail" and not a.proved]:
        words = _wrong(result, next((a for a in wrong if a.places), wrong[0]))
    elif failed := [a for a in undecided if a.verdict == "fail" or "counts differ" in a.reason]:
        extent = "" if all(a.proved for a in undecided) else f" at {failed[0].at}"
        words = f"The program is right{extent}, but the device or its compiler failed it"
    else:
        words = _undecided(result, undecided) if undecided else _right(items)
    if result.device_failure and not only:
        words += "; the device also erred" if undecided else "; but the device erred"
        words += " more than its limit allows"
    return words + "."


def _wrong(result: Result, a: AssertionResult) -> str:
    words = "The two circuits differ" if a.kind == "equiv" else "The program is wrong"
    is_unproved = a.proved is None and a.decided_by == "measurement"
    if is_unproved and result.noise == "calibrated" and a.floor not in (None, 1):
        words += " unless the device is worse than its calibration"
    if not a.places:
        return words if a.kind == "equiv" else f"{words}: the assertion at {a.at} fails"
    tie = " or at a line that fits as well" if a.places[1:] and a.places[1].tied else ""
    return f"{words}, most likely at {a.places[0].file}:{a.places[0].line}{tie}"


def _right(items: Sequence[AssertionResult]) -> str:
    if len(items) == 1 and items[0].kind == "equiv":
        words = "The two circuits agree"
        if items[0].proved and (proof := _PROOF_OF_EQUIVALENCE.search(items[0].reason)):
            return f"{words}: simulation shows {proof[1]}"
    else:
        words = f"The program is right, as far as {plural(len(items), 'assertion')} can tell"
    if any(a.phases_checked is False for a in items):
        words += ", phases aside"
    if not (unproved := [a for a in items if not a.proved]):
        agreed = all(a.decided_by == "measurement" for a in items)
        return f"{words}: simulation proves it" + ", and the counts agree" * agreed
    if samples := [n for a in unproved if (n := a.inputs_tried) and n != a.inputs_possible]:
        words += f", on a sample of {plural(min(samples), 'input')}"
    if loss := max(a.detectable_loss or 0 for a in unproved):
        return f"{words}: there is no proof, but a loss of {percent(loss)} would have been caught"
    return words if samples else f"{words}: the counts show it, without a proof"


def _undecided(result: Result, items: Sequence[AssertionResult]) -> str:
    """Name the obstacle that is hardest to remove, since more shots would leave it in place."""
    known = "Simulation proves the program right, but " if all(a.proved for a in items) else ""
    aim = "confirm it" if known else "tell whether the program is right"
    if any(_POOR_DEVICE.search(a.reason) for a in items):
        return f"{known + 'the' if known else 'The'} device was too poor to {aim}"
    items = [a for a in items if not a.reason.startswith("It rests on")] or items
    if other := next((a for a in items if not _FEW_SHOTS.search(a.reason)), None):
        return f"{known + 'this' if known else 'This'} run cannot {aim}: {other.at} is undecided"
    more = f"{known}it takes more shots to {aim}" if known else f"More shots would {aim}"
    wanted = [int(n.replace(",", "")) for a in items for n in _SHOTS_WANTED.findall(a.reason)]
    if len(wanted) < len(items):
        more = more.replace("would", "may").replace("takes", "may take")
        price = _price(result, 1, "as many again as this run had")
        return f"{more}, though how many is not known{price}"
    idle = {a.slice for a in result.assertions} - {a.slice for a in result.assertions if a.shots}
    growth = max(wanted) * max(result.slices - len(idle - {None}), 1) / max(result.shots, 1)
    return f"{more}: about {max(wanted):,} for each slice{_price(result, growth, 'they')}"


def _price(result: Result, growth: float, shots: str) -> str:
    """Say what `growth` times this run's shots cost, unless some of its counts came unpriced."""
    if not result.program_id or result.reused_slices:
        return ""
    if result.cost == Cost():
        return ", and shots are free here"
    return f", and {shots} would cost about {describe(result.cost * growth)}"
