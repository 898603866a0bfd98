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
_PROOF_OF_EQUIVALENCE = re.compile(
    r"(?:Simulation|MQT QCEC) shows ((?:the same|a loss).*?)\.(?: |$)"
)


def answer_of(result: Result, only: AssertionResult | None = None) -> str:
    """Return whether the program is right, going by all its assertions or by `only` one."""
    items = [only] if only else result.assertions
    if result.verdict == "error":
        cause = "its input was refused" if result.cause == "input" else "its run broke off"
        return f"The program was not judged, because {cause}."
    if not items:
        return "The program has not changed." if result.verdict == "pass" else "Nothing was judged."
    left = [a for a in items if a.verdict != "pass"]
    is_comparison = all(a.kind == "equiv" for a in items)
    claim = "the two circuits agree" if is_comparison else "the program is right"
    scope = "this assertion" if only else plural(len(items), "assertion")
    right = claim if is_comparison else f"{claim}, as far as {scope} can tell"
    is_proved = all(a.proved for a in items)
    if wrong := [a for a in left if a.is_wrong]:
        words = _wrong(result, next((a for a in wrong if a.places), wrong[0]))
    elif failed := [a for a in left if a.verdict == "fail" or "The counts differ" in a.reason]:
        known = right if is_proved else f"the assertion at {failed[0].at} is proved"
        words = f"{known}, but the device or its compiler failed it"
    elif not left:
        words = right + _grounds(items)
    elif is_proved:
        words = f"{right}, but {_obstacle(result, left, 'confirm the proof')}"
    else:
        words = _obstacle(result, left, f"tell whether {claim}")
    if result.device_failure and not only:
        words += "; the device also erred" if left else "; but the device erred"
        words += " more than its limit allows"
    return f"{words[0].upper()}{words[1:]}."


def _wrong(result: Result, a: AssertionResult) -> str:
    words = "The two circuits differ" if a.kind == "equiv" else "The program is wrong"
    is_unproved = a.proved is None and a.decided_by == "measurement"
    if is_unproved and result.noise == "calibrated" and a.floor not in (None, 1):
        words += " unless the device is worse than its calibration"
    if not a.places:
        return words if a.kind == "equiv" else f"{words}: the assertion at {a.at} fails"
    tie = " or at a line that fits as well" if a.places[1:] and a.places[1].tied else ""
    return f"{words}, most likely at {a.places[0].file}:{a.places[0].line}{tie}"


def _grounds(items: Sequence[AssertionResult]) -> str:
    """Say what passes rest on: a proof, with the terms of a comparison, or the weakest test."""
    words = ", phases aside" if any(a.phases_checked is False for a in items) else ""
    if not (unproved := [a for a in items if not a.proved]):
        if len(items) == 1 and (terms := _PROOF_OF_EQUIVALENCE.search(items[0].reason)):
            return f": simulation shows {terms[1]}"
        agreed = all(a.decided_by == "measurement" for a in items)
        return f"{words}: simulation proves it" + ", and the counts agree" * agreed
    if samples := [n for a in unproved if (n := a.inputs_tried) and n != a.inputs_possible]:
        words += f", on a sample of {plural(min(samples), 'input')}"
    if loss := max(a.detectable_loss or 0 for a in unproved):
        return f"{words}: there is no proof, but a loss of {percent(loss)} would have been caught"
    return words if samples else f"{words}: the counts show it, without a proof"


def _obstacle(result: Result, items: Sequence[AssertionResult], aim: str) -> str:
    """Name the one that is hardest to remove, since more shots would leave it in place."""
    if any(_POOR_DEVICE.search(a.reason) for a in items):
        return f"the device was too poor to {aim}"
    items = [a for a in items if not a.reason.startswith("It rests on")] or items
    if other := next((a for a in items if not _FEW_SHOTS.search(a.reason)), None):
        return f"this run cannot {aim}" + f" at {other.at}" * (other.kind != "equiv")
    wanted = [_shots_wanted(result, a) for a in items]
    if not all(wanted):
        price = _price(result, 1, "as many again")
        return f"more shots may {aim}, though it is not known how many{price}"
    idle = {a.slice for a in result.assertions} - {a.slice for a in result.assertions if a.shots}
    growth = max(wanted) * max(result.slices - len(idle - {None}), 1) / max(result.shots, 1)
    return f"about {max(wanted):,} shots a slice should {aim}{_price(result, growth, 'they')}"


def _shots_wanted(result: Result, a: AssertionResult) -> int:
    """Return what its counts call for, or else the plan, unless the device has belied that."""
    notes = [note for note in result.notes if note.startswith(f"{a.file}:{a.line}:")]
    found = _SHOTS_WANTED.search(
        " ".join([a.reason, *notes * ((result.device_ratio_low or 0) <= 1)])
    )
    return int(found[1].replace(",", "")) if found else 0


def _price(result: Result, growth: float, shots: str) -> str:
    """Say what `growth` times this run's shots cost, unless some of its counts came unpriced."""
    if not result.program_id or result.reused_slices:
        return ""
    if result.cost == Cost():
        return ", and shots are free here"
    return f", and {shots} would cost about {describe(result.cost * growth)}"
