"""`assert-eq` by undoing the asserted state, so that a fault-free shot reads all zeros."""

import math
from collections.abc import Sequence
from dataclasses import replace

from qassay.circuits.model import Counts
from qassay.language.program import Assertion, Program
from qassay.methods.base import Counting, share_seen, too_noisy
from qassay.methods.probes import Choices, Probe, blocks_of, check_of
from qassay.simulation.states import Factor, fidelity, join
from qassay.simulation.undoing import undo_equality
from qassay.verdicts import binomial
from qassay.verdicts.checks import MIN_FLOOR
from qassay.verdicts.findings import Finding
from qassay.verdicts.results import Verdict
from qassay.wording import percent

_MAX_COMPARED_QUBITS = 16


class Undo(Counting):
    name, kind, reading = "undo", "eq", "fidelity"
    pins_state = checks_phases = True

    @classmethod
    def probes(cls, program: Program, assertion: Assertion, choices: Choices) -> list[Probe]:
        undoing = undo_equality(assertion, program, retrace=choices.retrace)
        check = check_of(program, assertion, cls.name, slack=undoing.slack)
        blocks = blocks_of(program, assertion, assertion.targets, undoing.gates)
        return [Probe(assertion, check, assertion.targets, blocks, undoing.factors)]

    @classmethod
    def rival(cls, weak: Probe, strong: Probe, factors: Sequence[Factor]) -> float | None:
        width = sum(len(factor.qubits) for factor in factors)
        if weak.factors is None or width != len(weak.measured) or width > _MAX_COMPARED_QUBITS:
            return None
        apart = math.acos(math.sqrt(fidelity(join(factors), join(weak.factors))))
        within = strong.check.allowed_angle + apart <= weak.check.allowed_angle + 1e-6
        return 0.0 if within else None

    @property
    def needed(self) -> float:
        return self.check.needed_fidelity(self.floor.total, self.thresholds)

    @property
    def failing(self) -> binomial.Test:
        least = self.check.least_fidelity * self.floor.total
        return binomial.Test(least, self.levels.fail, above=False)

    @property
    def passing(self) -> binomial.Test:
        if self.floor.total < MIN_FLOOR:
            return binomial.NEVER
        test = binomial.Test(self.needed, self.levels.passing, above=True)
        return test if self.needed else binomial.ALWAYS

    def judge(self, counts: Counts) -> Finding:
        hits, shots, least = counts.get(0, 0), sum(counts.values()), self.failing.rate
        rate, p_value = hits / shots, self.failing.p_value(hits, shots)
        expected = "the asserted state in " + (
            "every shot" if percent(least) == "100%" else f"at least {percent(least)} of shots"
        )
        seen = share_seen(hits, shots)
        if rate < least and p_value >= self.levels.fail:
            seen += ", which chance can explain"
        found = Finding(
            Verdict.INCONCLUSIVE, "", p_value, expected, seen, rate, least, rate - least
        )
        needed = percent(self.needed)
        if self.failing.holds(hits, shots):
            return found.concluding(Verdict.FAIL, "The state is rarer than noise can explain.")
        if self.floor.total < MIN_FLOOR:
            return replace(found, reason=too_noisy(self.floor.total))
        if not self.passing.holds(hits, shots):
            never = f"Too noisy to pass at any shot count: a pass needs more than {needed}."
            return replace(found, reason=self.undecided(hits, shots, never))
        # The rate that would have failed with probability `accuracy`, even on a perfect device.
        most = binomial.most_that_is_rare(shots, least, self.levels.fail)
        caught = binomial.lower_bound(most + 1, shots, 1 - self.thresholds.accuracy)
        reason = f"Within the calibration, and the measured fidelity is above {needed}."
        loss = 1 - caught if caught else None
        return replace(found.concluding(Verdict.PASS, reason), detectable_loss=loss)

    def rates(self, size: float) -> tuple[float, float | None]:
        kept = self.check.similarity**2 * (1 - size)
        # A fault can also turn a wrong outcome into the right one, if it hits the right qubit.
        bug = kept * self.clean + (1 - kept) * (1 - self.clean) / len(self.check.bits)
        return self.failing.rate, bug

    def passes_correct(self, shots: int, size: float) -> bool:
        # False alarms are bounded by -p at any count, so only the lack of evidence is planned for.
        missed = min(1 - self.thresholds.accuracy, self.levels.fail)
        return self.passing.chance(self.failing.rate, shots) >= 1 - missed

    def fails_bug(self, shots: int, size: float) -> bool:
        return self.check.similarity == 0 or super().fails_bug(shots, size)
