"""`assert-sup`: a basis state gives its one outcome in every fault-free shot."""

import math
from collections.abc import Sequence
from dataclasses import replace

from qassay.circuits.model import Counts
from qassay.language.program import Assertion, Program
from qassay.methods.base import Counting, share_seen
from qassay.methods.probes import Choices, Probe, blocks_of, check_of
from qassay.simulation.states import Factor
from qassay.verdicts import binomial
from qassay.verdicts.checks import NUMERICAL_LOSS, Check
from qassay.verdicts.distribution import Vector
from qassay.verdicts.findings import Finding
from qassay.verdicts.results import Verdict
from qassay.wording import percent


class Superposition(Counting):
    """Here `size` is the weight of the correct program's second outcome."""

    name, kind, reading = "superposition", "sup", "commonest"
    effect, largest_size = "see a second outcome", 0.5
    more_is_right, ignores_flips = False, True

    @classmethod
    def probes(cls, program: Program, assertion: Assertion, choices: Choices) -> list[Probe]:
        check, targets = check_of(program, assertion, cls.name), assertion.targets
        return [Probe(assertion, check, targets, blocks_of(program, assertion, targets))]

    @classmethod
    def header(cls, check: Check) -> str:
        return "{superposition}"

    @classmethod
    def rival(cls, weak: Probe, strong: Probe, factors: Sequence[Factor]) -> float | None:
        shares = (abs(f.matrix([q for q in f.qubits if q in weak.measured])) ** 2 for f in factors)
        return min(math.prod(float(share.sum(axis=1).max()) for share in shares), 1.0)

    @property
    def failing(self) -> binomial.Test:
        most = 1 - self.floor.total * self.thresholds.tolerance
        return binomial.Test(most, self.levels.fail, above=True)

    @property
    def passing(self) -> binomial.Test:
        bound = self.check.least_fidelity * self.floor.total
        return binomial.Test(bound, self.levels.passing, above=False)

    def judge(self, counts: Counts) -> Finding:
        top, shots, bound = max(counts.values()), sum(counts.values()), self.passing.rate
        rate, p_value, seen = top / shots, self.failing.p_value(top, shots), share_seen(top, shots)
        expected = f"the commonest outcome in under {percent(bound)} of shots"
        found = Finding(
            Verdict.INCONCLUSIVE, "", p_value, expected, seen, rate, bound, bound - rate
        )
        if self.passing.holds(top, shots):
            return found.concluding(Verdict.PASS, "No basis state can give these counts.")
        if self.failing.holds(top, shots):
            least = percent(self.thresholds.tolerance)
            reason = f"One outcome only: any others weigh less than {least}."
            return found.concluding(Verdict.FAIL, reason)
        never = "Too noisy at any shot count: the other outcomes could all be faults."
        return replace(found, reason=self.undecided(top, shots, never))

    def rates(self, size: float) -> tuple[float, float | None]:
        # Faults on a single qubit move weight both ways. On several they mostly spread it.
        returned = size * (1 - self.clean) / len(self.check.bits)
        return max((1 - size) * self.clean + returned, 0.5 * self.clean), self.floor.total

    def resolves(self, shots: int, size: float) -> bool:
        return self.passes_correct(shots, size)

    def shortfall(self, readings: Vector) -> Vector:
        return readings - (1 - NUMERICAL_LOSS)
