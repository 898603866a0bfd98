"""From a slice's counts to a verdict on each of its assertions."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

from qassay.circuits.model import Circuit, Counts
from qassay.configs.calibration import Calibration
from qassay.configs.options import Thresholds
from qassay.noise.floor import noise_floor
from qassay.verdicts import binomial
from qassay.verdicts.checks import Check, Levels
from qassay.verdicts.results import AssertionResult, Verdict
from qassay.verdicts.rules import RULES, Finding


@dataclass(frozen=True)
class Experiment:
    """A slice as it runs.

    Attributes:
        circuit: Compiled, where a compiler stands between the slice and the device.
        bits: The name of each of its classical bits.
        assertion_count: Of the whole program, which shares one false-alarm budget.
    """

    circuit: Circuit
    bits: Sequence[str]
    checks: Sequence[Check]
    assertion_count: int

    def clbits(self, check: Check) -> list[int]:
        return [self.bits.index(name) for name in check.bits]

    def chained_clbits(self, check: Check) -> list[int]:
        """Return the bits of the equalities that `check` is chained behind."""
        bases = (c for c in self.checks if c.number in check.rests_on and c.method == "undo")
        return sorted({bit for base in bases for bit in self.clbits(base)} - {*self.clbits(check)})

    def own_floor(self, check: Check, calibration: Calibration) -> float:
        """Return a check's floor without the faults that those equalities would show."""
        earlier = self.chained_clbits(check)
        joint = noise_floor(self.circuit, self.clbits(check) + earlier, calibration).total
        return joint and joint / noise_floor(self.circuit, earlier, calibration).total


@dataclass(frozen=True)
class Judged:
    """A check with its result."""

    check: Check
    result: AssertionResult


def marginal(counts: Counts, clbits: Sequence[int]) -> Counts:
    """Return the counts of `clbits` alone, the first being least significant."""
    first, mask = clbits[0], (1 << len(clbits)) - 1
    in_a_row = list(clbits) == list(range(first, first + len(clbits)))
    kept: Counter[int] = Counter()
    for outcome, shots in counts.items():
        if in_a_row:
            kept[outcome >> first & mask] += shots
        else:
            kept[sum((outcome >> bit & 1) << place for place, bit in enumerate(clbits))] += shots
    return kept


def judge(
    experiment: Experiment,
    counts: Counts,
    calibration: Calibration,
    thresholds: Thresholds,
    *,
    slice_number: int | None = None,
) -> list[Judged]:
    """Return the result of each check. `counts` is empty if the slice was not run."""
    judged: list[Judged] = []
    for check in experiment.checks:
        bases = [
            earlier
            for earlier in judged
            if earlier.check.number in check.rests_on and earlier.check.method == "undo"
        ]
        floor = None
        if check.method == "simulated":
            finding = Finding(Verdict(check.settled), check.reason)
        elif not counts:
            reason = "Not run: this device is too noisy for any verdict on this slice."
            finding = Finding(Verdict.INCONCLUSIVE, reason)
        elif len(bases) < len(check.rests_on) or any(
            base.result.verdict is not Verdict.PASS for base in bases
        ):
            finding = Finding(Verdict.INCONCLUSIVE, _unsupported(bases))
        elif check.method == "implied":
            finding = _implied(check, bases[0], _levels(experiment, check, thresholds), thresholds)
        else:
            floor = noise_floor(experiment.circuit, experiment.clbits(check), calibration).total
            finding = _measured(experiment, check, counts, floor, calibration, thresholds, bases)
        result = AssertionResult(
            **check.model_dump(include={"number", "file", "line", "calls", "text", "kind"}),
            **asdict(finding),
            shots=0 if check.method == "simulated" else sum(counts.values()),
            slice=slice_number,
            floor=floor,
            phases_checked=check.method != "distribution" if check.kind == "eq" else None,
            decided_by="simulation" if check.method == "simulated" else "measurement",
            settled_by=check.rests_on[0] if check.method == "implied" else None,
            suspect_lines=check.recent_lines if finding.verdict is Verdict.FAIL else (),
        )
        judged.append(Judged(check, result))
    return judged


_OWN_SLICE = "It needs a slice of its own: prepare with --no-optimize."


def _unsupported(bases: Sequence[Judged]) -> str:
    lines = [str(base.check.line) for base in bases if base.result.verdict is not Verdict.PASS]
    return f"It rests on the assertion on line {', '.join(lines)}, which did not pass. {_OWN_SLICE}"


def _levels(experiment: Experiment, check: Check, thresholds: Thresholds) -> Levels:
    return Levels.of(check, experiment.assertion_count, thresholds)


def _implied(check: Check, base: Judged, levels: Levels, thresholds: Thresholds) -> Finding:
    line, shots, floor = base.check.line, base.result.shots, base.result.floor or 0.0
    if check.rival_fidelity > base.check.similarity**2 * thresholds.min_fidelity:
        reason = f"At this --min-fidelity, line {line} does not settle it. {_OWN_SLICE}"
        return Finding(Verdict.INCONCLUSIVE, reason)
    # Under noise, a wide equality lets through a bug that a narrow one would catch.
    hits, bound = round((base.result.observed or 0) * shots), 1 - floor * (1 - check.rival_fidelity)
    if floor < 1 and (
        check.kind == "eq" or binomial.at_least(hits, shots, bound) >= levels.passing
    ):
        reason = f"With this much noise, line {line} does not settle it. {_OWN_SLICE}"
        return Finding(Verdict.INCONCLUSIVE, reason)
    return Finding(Verdict.PASS, f"Settled by the assertion on line {line}, which holds.")


def _hides_a_bug(
    experiment: Experiment,
    check: Check,
    counts: Counts,
    calibration: Calibration,
    thresholds: Thresholds,
    bases: Sequence[Judged],
) -> bool:
    """Return whether an equality would fail without the allowances that sharing a slice adds.

    Behind a chain, only the shots in which the earlier tests read zeros are counted, and only
    the faults after them.
    """
    own, mask = experiment.clbits(check), sum(1 << bit for bit in experiment.chained_clbits(check))
    kept = marginal({outcome: n for outcome, n in counts.items() if not outcome & mask}, own)
    chained = math.sqrt(2) * sum(base.check.allowed_angle for base in bases)
    alone = check.model_copy(update={"slack": max(check.slack - chained, 0.0)})
    floor = min(experiment.own_floor(check, calibration) * check.crowding, 1.0)
    levels = _levels(experiment, check, thresholds)
    rule = RULES[check.method]
    return not kept or rule(alone, kept, floor, levels, thresholds).verdict is Verdict.FAIL


def _measured(
    experiment: Experiment,
    check: Check,
    whole: Counts,
    floor: float,
    calibration: Calibration,
    thresholds: Thresholds,
    bases: Sequence[Judged],
) -> Finding:
    rule, levels = RULES[check.method], _levels(experiment, check, thresholds)
    counts = marginal(whole, experiment.clbits(check))
    finding = rule(check, counts, floor, levels, thresholds)
    if finding.verdict is not Verdict.PASS:
        return finding
    if check.auxiliary:
        return finding.concluding(Verdict.INCONCLUSIVE, "Probabilities alone cannot pass it.")
    shares = check.kind == "eq" and (bases or check.crowding > 1)
    if shares and _hides_a_bug(experiment, check, whole, calibration, thresholds, bases):
        reason = f"The noise that sharing a slice adds could hide a bug here. {_OWN_SLICE}"
        return finding.concluding(Verdict.INCONCLUSIVE, reason)
    if bases and check.kind != "eq":
        # An earlier test that passed may still have been a little wrong, and then its measurement
        # made outcomes of its own. Those must not be taken for the program's.
        shots = sum(counts.values())
        untouched = math.prod(
            binomial.lower_bound(round((base.result.observed or 0) * shots), shots, levels.passing)
            for base in bases
        )
        if rule(check, counts, floor * untouched**2, levels, thresholds).verdict != Verdict.PASS:
            reason = f"An earlier assertion's measurement could explain these counts. {_OWN_SLICE}"
            return finding.concluding(Verdict.INCONCLUSIVE, reason)
    return finding


def conclude(judged: Iterable[Judged]) -> list[Judged]:
    """Return one result per assertion, in order.

    A later check replaces an earlier one, and an auxiliary check counts only if it fails.
    """
    main: dict[int, Judged] = {}
    auxiliary: dict[int, Judged] = {}
    for item in judged:
        (auxiliary if item.check.auxiliary else main)[item.check.number] = item
    for number, item in auxiliary.items():
        failed = item.result.verdict is Verdict.FAIL
        if number not in main or (failed and main[number].result.verdict is not Verdict.FAIL):
            main[number] = item
    return [main[number] for number in sorted(main)]
