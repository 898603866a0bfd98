"""The verdict that each kind of check draws from its counts."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from qassay.circuits.model import Counts
from qassay.configs.options import MAX_SHOTS, Thresholds
from qassay.verdicts import binomial, distribution
from qassay.verdicts.checks import MIN_FLOOR, Check, Levels
from qassay.verdicts.results import Verdict
from qassay.wording import percent


@dataclass(frozen=True)
class Finding:
    """The part of an `AssertionResult` that the counts decide."""

    verdict: Verdict
    reason: str
    p_value: float | None = None
    expected: str = ""
    seen: str = ""
    observed: float | None = None
    bound: float | None = None
    margin: float | None = None
    detectable_loss: float | None = None

    def concluding(self, verdict: Verdict, reason: str) -> "Finding":
        return replace(self, verdict=verdict, reason=reason)


def _too_noisy(floor: float) -> str:
    return (
        f"Too noisy to pass at any shot count: only {percent(floor)} of shots are free of faults. "
        "Assert earlier or on fewer qubits, or use a better device."
    )


def _more_shots(shots: int, decides: Callable[[int], bool], otherwise: str) -> str:
    """Say how many shots would settle it, if the rates stayed as seen."""
    enough = binomial.fewest_shots(decides, MAX_SHOTS)
    if enough is None:
        return otherwise
    # Twice the count at which these rates are just significant gives a fair chance.
    wanted = float(f"{2 * max(enough, shots):.2g}")
    return f"Too few shots to tell: about {wanted:,.0f} would settle it."


def _all_zero(counts: Counts) -> tuple[int, int, str]:
    hits, shots = counts.get(0, 0), sum(counts.values())
    return hits, shots, f"{percent(hits / shots)} ({hits:,} of {shots:,})"


def judge_undo(
    check: Check, counts: Counts, floor: float, levels: Levels, thresholds: Thresholds
) -> Finding:
    """Judge an equality whose state was undone, so that a fault-free shot reads all zeros."""
    hits, shots, seen = _all_zero(counts)
    rate, least = hits / shots, check.least_fidelity * floor
    needed = check.needed_fidelity(floor, thresholds)
    p_value = binomial.at_most(hits, shots, least)
    expected = "the asserted state in " + (
        "every shot" if percent(least) == "100%" else f"at least {percent(least)} of shots"
    )
    if rate < least and p_value >= levels.fail:
        seen += ", which chance can explain"
    found = Finding(Verdict.INCONCLUSIVE, "", p_value, expected, seen, rate, least, rate - least)

    def passes(n: int) -> bool:
        return needed == 0 or binomial.at_least(rate * n, n, needed) < levels.passing

    if p_value < levels.fail:
        return found.concluding(Verdict.FAIL, "The state is rarer than noise can explain.")
    if floor < MIN_FLOOR:
        return found.concluding(Verdict.INCONCLUSIVE, _too_noisy(floor))
    if not passes(shots):
        reason = _more_shots(
            shots,
            lambda n: passes(n) or binomial.at_most(rate * n, n, least) < levels.fail,
            f"Too noisy to pass at any shot count: a pass needs more than {percent(needed)}.",
        )
        return found.concluding(Verdict.INCONCLUSIVE, reason)
    # The rate that would have failed with probability `accuracy`, even on a perfect device.
    most = binomial.most_that_is_rare(shots, least, levels.fail)
    caught = binomial.lower_bound(most + 1, shots, 1 - thresholds.accuracy)
    loss = 1 - caught if caught else None
    reason = f"Within the calibration, and the measured fidelity is above {percent(needed)}."
    return replace(found.concluding(Verdict.PASS, reason), detectable_loss=loss)


def judge_witness(
    check: Check, counts: Counts, floor: float, levels: Levels, thresholds: Thresholds
) -> Finding:
    """Judge entanglement: no unentangled state reads all zeros this often, whatever the faults."""
    hits, shots, seen = _all_zero(counts)
    rate, bound = hits / shots, floor * check.rival_fidelity + 1 - floor
    expected = f"the entangled state in more than {percent(bound)} of shots"
    found = Finding(Verdict.INCONCLUSIVE, "", None, expected, seen, rate, bound, rate - bound)

    def passes(n: int) -> bool:
        return binomial.at_least(rate * n, n, bound) < levels.passing

    if passes(shots):
        return found.concluding(Verdict.PASS, "No unentangled state can give these counts.")
    if binomial.at_most(hits, shots, check.least_fidelity * floor) < levels.fail:
        reason = "The program entangles the targets, but the device is worse than its calibration."
    else:
        weak = f"Too weakly entangled to show: an unentangled state gives {percent(bound)}."
        reason = _more_shots(
            shots, passes, weak if check.rival_fidelity > 0.99 else _too_noisy(floor)
        )
    return found.concluding(Verdict.INCONCLUSIVE, reason)


def judge_superposition(
    check: Check, counts: Counts, floor: float, levels: Levels, thresholds: Thresholds
) -> Finding:
    """Judge a superposition: a basis state gives its one outcome in every fault-free shot."""
    top, shots = max(counts.values()), sum(counts.values())
    rate, bound, second = top / shots, check.least_fidelity * floor, floor * thresholds.tolerance
    p_value = binomial.at_most(shots - top, shots, second)
    expected = f"the commonest outcome in under {percent(bound)} of shots"
    seen = f"{percent(rate)} ({top:,} of {shots:,})"
    found = Finding(Verdict.INCONCLUSIVE, "", p_value, expected, seen, rate, bound, bound - rate)

    def passes(n: int) -> bool:
        return binomial.at_most(rate * n, n, bound) < levels.passing

    if passes(shots):
        return found.concluding(Verdict.PASS, "No basis state can give these counts.")
    if p_value < levels.fail:
        reason = f"One outcome only: any others weigh less than {percent(thresholds.tolerance)}."
        return found.concluding(Verdict.FAIL, reason)
    reason = _more_shots(
        shots,
        lambda n: passes(n) or binomial.at_most((1 - rate) * n, n, second) < levels.fail,
        "Too noisy at any shot count: the other outcomes could all be faults.",
    )
    return found.concluding(Verdict.INCONCLUSIVE, reason)


def judge_distribution(
    check: Check, counts: Counts, floor: float, levels: Levels, thresholds: Thresholds
) -> Finding:
    """Judge an equality by its probabilities alone."""
    asserted = np.array(check.probabilities) / math.fsum(check.probabilities)
    measured = np.zeros(len(asserted))
    measured[list(counts)] = list(counts.values())
    shots = sum(counts.values())
    test = distribution.RarityTest(asserted, floor=floor, angle=check.allowed_angle, shots=shots)
    p_value, overlap = test.p_value(measured), distribution.overlap(asserted, measured)
    needed = math.sqrt(check.needed_fidelity(floor, thresholds))

    shown = sorted(np.argsort(-np.abs(asserted - measured / shots), kind="stable")[:4])
    expected, seen = (
        ", ".join(f"{index:0{len(check.bits)}b}: {percent(shares[index])}" for index in shown)
        for shares in (asserted, measured / shots)
    )
    least = check.least_fidelity * floor
    found = Finding(
        Verdict.INCONCLUSIVE, "", p_value, expected, seen, overlap**2, least, overlap**2 - least
    )

    def passes(n: int) -> bool:
        chance = distribution.chance_of_overlap(overlap, n, true_at_most=needed)
        return needed == 0 or chance < levels.passing

    if p_value < levels.fail:
        return found.concluding(Verdict.FAIL, "Some outcomes are rarer than noise can explain.")
    if floor < MIN_FLOOR:
        return found.concluding(Verdict.INCONCLUSIVE, _too_noisy(floor))
    if passes(shots):
        allowance = "noise" if floor < 1 else "chance"
        if check.similarity < 1:
            allowance = f"a similarity of {check.similarity:g}"
        reason = f"The probabilities differ by no more than {allowance} allows."
        return found.concluding(Verdict.PASS, f"{reason} Phases were not checked.")
    sparse = shots < 10 * np.count_nonzero(asserted)
    wanted = f"Too few shots for this many outcomes: try {20 * np.count_nonzero(asserted):,}."
    reason = _more_shots(shots, passes, wanted if sparse else _too_noisy(floor))
    return found.concluding(Verdict.INCONCLUSIVE, reason)


RULES = {
    "undo": judge_undo,
    "witness": judge_witness,
    "superposition": judge_superposition,
    "distribution": judge_distribution,
}
