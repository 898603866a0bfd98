"""What a failure most likely means, going by what differs from the last pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from statistics import median
from typing import Literal

from qassay.configs.options import RunOptions
from qassay.reports.answers import times
from qassay.verdicts.intervals import Interval
from qassay.verdicts.results import AssertionResult, Result, Verdict

Reading = Literal["bug", "drift", "device", "settings", "unclear"]

_JUDGING_OPTIONS = (
    *("thresholds", "shots", "equality", "calibration"),
    *("optimize", "noise", "simulation", "max_inputs"),
)
_SIMULATORS = ("aer:", "ibm:fake_", "braket:local:")


@dataclass(frozen=True)
class Seen:
    """An assertion's verdict in one run, with the result and the options that it came from."""

    run: int
    assertion: AssertionResult
    result: Result
    options: RunOptions | None
    place: str  # With its calls, and its turn of a loop.
    anchor: str  # Of its row in that run's report.

    @property
    def verdict(self) -> Verdict:
        return self.assertion.verdict

    @property
    def program_id(self) -> str:
        return self.result.program_id

    @property
    def can_drift(self) -> bool:
        """Whether a real device's noise had a part in the verdict."""
        is_simulator = f"{self.result.backend}:".startswith(_SIMULATORS)
        is_measured = self.assertion.decided_by == "measurement"
        return not is_simulator and is_measured and self.assertion.proved is not False


def failure_streak(past: Sequence[Seen]) -> list[Seen]:
    """Return the failures since the last pass."""
    since_pass = takewhile(lambda seen: seen.verdict is not Verdict.PASS, reversed(past))
    return [seen for seen in since_pass if seen.verdict is Verdict.FAIL][::-1]


def has_risen(before: Sequence[Interval], now: Interval) -> bool:
    """Return whether a device's ratio is above its usual one by more than both can be off."""
    usual = median(ratio.value for ratio in before)
    doubt = median(ratio.high - ratio.value for ratio in before) / math.sqrt(len(before))
    return now.value - usual > math.hypot(now.value - now.low, doubt)


def _rose(before: Seen, after: Seen) -> bool | None:
    """Return whether the controls show a worse device than before, if both runs had any."""
    then, now = (
        Interval(r.device_ratio, r.device_ratio_low or 0, r.device_ratio_high or r.device_ratio)
        if r.device_ratio is not None
        else None
        for r in (before.result, after.result)
    )
    return has_risen([then], now) if then and now else None


def _may_have_drifted(before: Seen, after: Seen) -> bool:
    return after.can_drift and _rose(before, after) is not False


def _ratios(ends: dict[str, tuple[Seen, Seen]]) -> str:
    return "".join(
        f" {name} has {times(after.result.device_ratio)} times its stated errors, and had "
        f"{times(before.result.device_ratio)} at the last pass."
        for name, (before, after) in ends.items()
        if _rose(before, after) is not None
    )


def read_failure(
    failing: dict[str, list[Seen]], passing: list[str], silent: list[str]
) -> tuple[Reading, str]:
    """Weigh what differs from the last pass on each failing backend."""
    same: dict[str, tuple[Seen, Seen]] = {}
    edited: dict[str, tuple[Seen, Seen]] = {}
    edited_since, held_before = [], False
    for name, past in failing.items():
        passes = [seen for seen in past if seen.verdict is Verdict.PASS]
        alike = [seen for seen in passes if seen.program_id == past[-1].program_id]
        held_before |= bool(passes)
        if alike:
            same[name] = alike[-1], past[-1]
        elif passes and failure_streak(past)[0].program_id == passes[-1].program_id:
            edited_since.append(name)
        elif passes:
            edited[name] = passes[-1], past[-1]
    latest = [past[-1] for past in failing.values()]
    is_simulated = not any(seen.can_drift for seen in latest)
    where = listed(list(failing))
    everywhere = where if silent or len(failing) == 1 else "every backend"
    elsewhere = f" It passes on {listed(passing)}." if passing else ""

    if not same and all(seen.assertion.proved for seen in latest):
        return "device", (
            f"Simulation shows that the program is right, so {where} or its compiler is at fault."
            f"{elsewhere}"
        )
    if steady := [name for name, ends in edited.items() if not _may_have_drifted(*ends)]:
        real = [name for name in steady if edited[name][1].can_drift]
        no_drift = f" Drift does not explain it on {listed(real)}." if real else ""
        return "bug", (
            f"The program changed, and now fails on {where if passing else everywhere}: a bug."
            f"{no_drift}{elsewhere}"
        )
    if not passing and (edited or not held_before):
        if edited and len(failing) == 1:
            return "bug", (
                f"The program changed, and now fails on {where}: likely a bug, though with one "
                "backend, drift would look the same."
            )
        if edited:
            return "bug", f"The program changed, and now fails on {everywhere}: a bug."
        if len(failing) > 1:
            return "bug", f"It has never passed, and fails on {everywhere}: a bug."
        if not latest[0].can_drift or latest[0].result.noise == "measured":
            unexplained = f"the noise of {where} does not explain it"
            return "bug", f"It has never passed, and {unexplained}: a bug."
        return "unclear", f"It has never passed, and only {where} judged it: add another backend."
    if edited:
        return "unclear", (
            f"The program changed, and now fails on {where}.{elsewhere} Either the bug is too "
            "small to show everywhere, or the device drifted: run the old program there."
        )
    if edited_since:
        advice = "Either the device is still off, or the edit added a bug."
        if is_simulated:
            advice = "A simulator does not drift: look for a bug."
        return "unclear", (
            f"It began to fail on {listed(edited_since)} with no edit, and the program has "
            f"changed since.{elsewhere} {advice}"
        )
    if not same and is_simulated:
        return "bug", (
            f"It has never passed on {where}, where the noise is known: a bug.{elsewhere} "
            "Noise may hide it there."
        )
    if not same:
        return "device", (
            f"It has never passed on {where}.{elsewhere} Either the device is noisier than its "
            "calibration says, or a small bug shows only there."
        )
    if all(changed := [_changed_options(*ends) for ends in same.values()]):
        keys = listed(sorted({key for keys in changed for key in keys}))
        return "settings", f"The same program now fails on {where}, after a change of {keys}."
    if risen := [name for name, ends in same.items() if ends[1].can_drift and _rose(*ends)]:
        return "drift", (
            f"The same program now fails on {where}, and the controls show that {listed(risen)} "
            f"drifted.{_ratios(same)}{elsewhere}"
        )
    if not any(_may_have_drifted(*ends) for ends in same.values()):
        cause = "a simulator does not drift" if is_simulated else "the controls show no clear drift"
        return "unclear", (
            f"The same program now fails on {where}, but {cause}.{_ratios(same)}{elsewhere} It "
            "is chance, an upgrade, or a small bug that earlier shots missed: run it again."
        )
    if not passing and len(same) > 1:
        return "unclear", (
            f"The same program now fails on {everywhere}. Devices seldom drift together: "
            "look for what they share, such as a calibration file or an upgrade."
        )
    those = "that device" if len(failing) == 1 else "those devices"
    return "drift", f"The same program now fails on {where}: {those} drifted.{elsewhere}"


def _changed_options(before: Seen, after: Seen) -> list[str]:
    then, now = before.options, after.options
    if then is None or now is None:
        return []
    return [key for key in _JUDGING_OPTIONS if getattr(then, key) != getattr(now, key)]


def listed(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
