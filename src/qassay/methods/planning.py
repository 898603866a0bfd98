"""How many shots a slice needs, and what a given number would catch."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from qassay.configs.calibration import Calibration
from qassay.configs.options import Thresholds
from qassay.methods.judging import Experiment
from qassay.noise.floor import Floor, noise_floor
from qassay.verdicts import binomial, distribution
from qassay.verdicts.checks import MIN_FLOOR, Check, Levels
from qassay.verdicts.results import Verdict
from qassay.verdicts.rules import RULES

MAX_PLANNED_SHOTS = 1_000_000


@dataclass(frozen=True)
class Model(ABC):
    """What one check would see of a correct program and of a bug, on a device as calibrated.

    A bug's `size` is its loss of fidelity. For a superposition the roles turn round: `size` is
    the weight of the correct program's second outcome, and the bug is a basis state.
    """

    check: Check
    floor: Floor
    levels: Levels
    thresholds: Thresholds

    @property
    def clean(self) -> float:
        """The most shots to expect unharmed: every readout fault shows, and half of the others."""
        return math.sqrt(self.floor.total * self.floor.readout)

    @abstractmethod
    def passes_correct(self, shots: int, size: float) -> bool:
        """Return whether a correct program passes often enough."""

    @abstractmethod
    def fails_bug(self, shots: int, size: float) -> bool:
        """Return whether the bug fails often enough."""

    @abstractmethod
    def outcomes(self, size: float) -> tuple[distribution.Vector, distribution.Vector | None]:
        """Return the outcome probabilities of the correct program and of the bug."""

    def resolves(self, shots: int, size: float) -> bool:
        """Return whether these shots see an effect of this size."""
        return self.fails_bug(shots, size)

    def smallest_seen(self, shots: int) -> float | None:
        """Return the smallest size that these shots see, or None if they see nothing."""
        low, high = 0.0, 0.5 if self.check.kind == "sup" else 1.0
        if self.check.kind == "ent" or not self.resolves(shots, high):
            return None
        for _ in range(12):
            middle = (low + high) / 2
            low, high = (low, middle) if self.resolves(shots, middle) else (middle, high)
        return high

    def simulate(self, shots: int, trials: int, seed: int) -> tuple[float, float | None]:
        """Return how often the real test passes the correct program and fails the bug."""
        random = np.random.default_rng(seed)
        rule = RULES[self.check.method]

        def share(probabilities: distribution.Vector, wanted: Verdict) -> float:
            verdicts: dict[bytes, Verdict] = {}
            found = 0
            for _ in range(trials):
                drawn = random.multinomial(shots, probabilities / probabilities.sum())
                key = drawn.tobytes() if len(drawn) == 2 else b""
                if not key or key not in verdicts:
                    counts = {int(index): int(drawn[index]) for index in np.flatnonzero(drawn)}
                    verdicts[key] = rule(
                        self.check, counts, self.floor.total, self.levels, self.thresholds
                    ).verdict
                found += verdicts[key] is wanted
            return found / trials

        correct, bug = self.outcomes(self.thresholds.tolerance)
        return share(correct, Verdict.PASS), None if bug is None else share(bug, Verdict.FAIL)


def _two_outcomes(rate: float) -> distribution.Vector:
    return np.array([rate, 1 - rate])


class _Undo(Model):
    @property
    def least(self) -> float:
        return self.check.least_fidelity * self.floor.total

    def bug_rate(self, size: float) -> float:
        fidelity = self.check.similarity**2 * (1 - size)
        # A fault can also turn a wrong outcome into the right one, if it hits the right qubit.
        return fidelity * self.clean + (1 - fidelity) * (1 - self.clean) / len(self.check.bits)

    def passes_correct(self, shots: int, size: float) -> bool:
        needed = self.check.needed_fidelity(self.floor.total, self.thresholds)
        enough = binomial.least_that_is_common(shots, needed, self.levels.passing) if needed else 0
        # False alarms are bounded by -p at any count, so only the lack of evidence is planned for.
        missed = min(1 - self.thresholds.accuracy, self.levels.fail)
        short = binomial.at_most(enough - 1, shots, self.least)
        return self.floor.total >= MIN_FLOOR and short <= missed

    def fails_bug(self, shots: int, size: float) -> bool:
        most = binomial.most_that_is_rare(shots, self.least, self.levels.fail)
        power = binomial.at_most(most, shots, self.bug_rate(size))
        return self.check.similarity == 0 or power >= self.thresholds.accuracy

    def outcomes(self, size: float) -> tuple[distribution.Vector, distribution.Vector | None]:
        return _two_outcomes(self.least), _two_outcomes(self.bug_rate(size))


class _Witness(Model):
    def passes_correct(self, shots: int, size: float) -> bool:
        floor = self.floor.total
        bound = floor * self.check.rival_fidelity + 1 - floor
        enough = binomial.least_that_is_common(shots, bound, self.levels.passing)
        return binomial.at_least(enough, shots, floor) >= self.thresholds.accuracy

    def fails_bug(self, shots: int, size: float) -> bool:
        return True  # Simulation finds a missing entanglement before any shot.

    def outcomes(self, size: float) -> tuple[distribution.Vector, distribution.Vector | None]:
        return _two_outcomes(self.floor.total), None


class _Superposition(Model):
    def top_rate(self, size: float) -> float:
        # Faults on a single qubit move weight both ways. On several they mostly spread it.
        returned = size * (1 - self.clean) / len(self.check.bits)
        return max((1 - size) * self.clean + returned, 0.5 * self.clean)

    def passes_correct(self, shots: int, size: float) -> bool:
        bound = self.check.least_fidelity * self.floor.total
        most = binomial.most_that_is_rare(shots, bound, self.levels.passing)
        return binomial.at_most(most, shots, self.top_rate(size)) >= self.thresholds.accuracy

    def fails_bug(self, shots: int, size: float) -> bool:
        second = self.floor.total * self.thresholds.tolerance
        most = binomial.most_that_is_rare(shots, second, self.levels.fail)
        return binomial.at_most(most, shots, 1 - self.floor.total) >= self.thresholds.accuracy

    def resolves(self, shots: int, size: float) -> bool:
        return self.passes_correct(shots, size)

    def outcomes(self, size: float) -> tuple[distribution.Vector, distribution.Vector | None]:
        return _two_outcomes(self.top_rate(size)), _two_outcomes(self.floor.total)


class _Distribution(Model):
    @property
    def asserted(self) -> distribution.Vector:
        shares = np.array(self.check.probabilities, dtype=np.float64)
        return shares / math.fsum(shares)

    def _bugs(self, size: float, shift: float = 0.0) -> list[distribution.Vector]:
        """Return two ways to lose `size`: into the rarest outcome, and from the commoner half."""
        asserted = self.asserted
        order = np.argsort(-asserted, kind="stable")
        half = min(int(np.searchsorted(np.cumsum(asserted[order]), 0.5 - 1e-9)) + 1, len(order) - 1)
        angle = math.acos(self.check.similarity * math.sqrt(1 - size))
        bugs = []
        for cut in (len(order) - 1, half):
            losing = np.isin(np.arange(len(order)), order[:cut])
            weight = min(float(asserted[losing].sum()), 1.0)
            left = math.cos(min(math.acos(math.sqrt(weight)) + angle, math.pi / 2)) ** 2
            left = min(left + shift * math.sqrt(left * (1 - left)), 1.0)
            gaining = np.where(losing, 0, asserted + 1e-12)
            ideal = np.where(losing, asserted * left / weight, gaining / gaining.sum() * (1 - left))
            bugs.append(self.clean * ideal + (1 - self.clean) / len(order))
        return bugs

    def passes_correct(self, shots: int, size: float) -> bool:
        # For a Poisson count, the mean of the square root is at least mean / sqrt(1 + mean).
        means = shots * self.check.least_fidelity * self.floor.total * self.asserted
        typical = float(np.sqrt(self.asserted / shots) @ (means / np.sqrt(1 + means)))
        unlucky = typical - special.ndtri(self.thresholds.accuracy) / (2 * math.sqrt(shots))
        needed = math.sqrt(self.check.needed_fidelity(self.floor.total, self.thresholds))
        chance = distribution.chance_of_overlap(min(max(unlucky, 0), 1), shots, true_at_most=needed)
        return self.floor.total >= MIN_FLOOR and (needed == 0 or chance < self.levels.passing)

    def fails_bug(self, shots: int, size: float) -> bool:
        test = distribution.RarityTest(
            self.asserted, floor=self.floor.total, angle=self.check.allowed_angle, shots=shots
        )
        # An unlucky sample, with a little to spare for the normal approximation.
        shift = (special.ndtri(self.thresholds.accuracy) + 0.3) / math.sqrt(shots)
        return all(test.p_value(shots * bug) < self.levels.fail for bug in self._bugs(size, shift))

    def outcomes(self, size: float) -> tuple[distribution.Vector, distribution.Vector | None]:
        floor = self.floor.total
        correct: distribution.Vector = floor * self.asserted + (1 - floor) / len(self.asserted)
        return correct, self._bugs(size)[0]


_MODELS: dict[str, type[Model]] = {
    "undo": _Undo,
    "witness": _Witness,
    "superposition": _Superposition,
    "distribution": _Distribution,
}


@dataclass(frozen=True)
class ShotPlan:
    """The shots for one check.

    Attributes:
        required: At this count a correct program passes and a bug of the tolerance fails, each
            with the wanted accuracy. None if no count is enough.
        useful: `required`, or else a count beyond which more shots gain little. None if no
            verdict is possible at all.
    """

    model: Model
    required: int | None
    useful: int | None
    can_pass: bool


def plan_shots(
    experiment: Experiment, calibration: Calibration, thresholds: Thresholds
) -> list[ShotPlan]:
    """Return a plan for each check that needs counts."""
    return [
        _plan(
            _MODELS[check.method](
                check,
                noise_floor(experiment.circuit, experiment.clbits(check), calibration),
                Levels.of(check, experiment.assertion_count, thresholds),
                thresholds,
            )
        )
        for check in experiment.checks
        if check.is_measured
    ]


def _plan(model: Model) -> ShotPlan:
    limit, size = MAX_PLANNED_SHOTS, model.thresholds.tolerance
    only_fails = model.check.auxiliary

    def is_enough(shots: int) -> bool:
        return (only_fails or model.passes_correct(shots, size)) and model.fails_bug(shots, size)

    if is_enough(limit):
        required = binomial.fewest_shots(is_enough, limit)
        return ShotPlan(model, required, required, can_pass=not only_fails)
    smallest = model.smallest_seen(limit)
    if smallest is None:
        return ShotPlan(model, None, None, can_pass=False)
    # The smallest visible effect takes ever more shots, so aim a little above it.
    size = min(max(smallest + size / 2, size), 0.5 if model.check.kind == "sup" else 1.0)
    can_pass = not only_fails and model.passes_correct(limit, size)
    useful = binomial.fewest_shots(
        lambda n: model.resolves(n, size) and (not can_pass or model.passes_correct(n, size)), limit
    )
    return ShotPlan(model, None, useful, can_pass)
