"""`assert-eq` by undoing the asserted state, so that a fault-free shot reads all zeros."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qassay.circuits.gates import gate_matrix
from qassay.circuits.model import Counts
from qassay.configs.calibration import Calibration
from qassay.language.bounds import Bound
from qassay.language.payloads import EqualityPayload
from qassay.language.program import Assertion, Program
from qassay.methods.base import Counting, share_seen, too_noisy
from qassay.methods.probes import Choices, Probe, blocks_of, check_of
from qassay.methods.requirements import Q_co, Requirement, deciding_case
from qassay.noise.faults import fully_mixing
from qassay.simulation.budget import TooHardError
from qassay.simulation.dense import apply, from_rows, rows
from qassay.simulation.program_state import ProgramState
from qassay.simulation.pure_state import Factor, fidelity, join
from qassay.simulation.quantities import StateFidelity
from qassay.simulation.undo_circuits import undo_equality
from qassay.verdicts import binomial
from qassay.verdicts.checks import MIN_FLOOR
from qassay.verdicts.distribution import Vector
from qassay.verdicts.evidence import SLICE, Evidence, ones
from qassay.verdicts.fidelity import (
    LEAST_CLIFFORD_LOSS,
    MAX_WHOLE_BITS,
    MeasuredFidelity,
    measured_floor,
)
from qassay.verdicts.findings import FidelityResult, Finding
from qassay.verdicts.intervals import Interval
from qassay.verdicts.parities import MAX_DIVIDED_BITS, Parities, trap_floor
from qassay.verdicts.results import Verdict
from qassay.wording import percent

_MAX_COMPARED_QUBITS = 16
_EXACT = "Every qubit reads as it should, which no wrong Clifford program can do."


@dataclass(frozen=True, eq=False)
class SameState(Requirement[Q_co]):
    """A fidelity must be 1, but for what an equality's similarity and its rounding allow."""

    rounding: float
    extreme = 1

    @property
    def allowed_loss(self) -> float:
        return 1 - self.bound.low + self.unseen

    @property
    def rounding_loss(self) -> float:
        return math.sin(self.rounding) ** 2

    def finding(self, fidelities: Vector) -> Finding:
        """Return the finding on an equality, given the fidelity for each input."""
        case = deciding_case(margins := self.margin(fidelities))
        verdict = Verdict.FAIL if margins[case] < 0 else Verdict.PASS
        value, least = min(round(float(fidelities[case]), 12), 1.0), self.bound.low
        expected = f"a fidelity of {'at least ' * (least < 1)}{least:.9g}"
        reason = f"Simulation shows {'another' if margins[case] < 0 else 'the asserted'} state."
        return Finding(
            verdict, reason, None, expected, f"{value:.9g}", value, least, value - least, case=case
        )


class AssertedState(SameState[StateFidelity]):
    """Bounds on the fidelity are enough to prove it, or to break it."""

    def prove(self, states: ProgramState) -> Finding:
        def is_decided(low: Vector, high: Vector) -> bool:
            least, most = self.margin(np.array([low.min(), high.min()]))
            return not least < 0 <= most

        low, high = self.quantity.bounds(states, is_decided)
        found = self.finding(high)
        if found.verdict is Verdict.PASS and (low < high).any():
            if not is_decided(low, high):
                cause = "its qubits are too many together, and one by one they do not tell"
                raise TooHardError(cause)
            found = self.finding(low)
        ends = (round(float(end[found.case]), 12) for end in (low, high))
        return replace(found, figure=FidelityResult(Interval(found.observed or 0.0, *ends)))


def fidelity_bound(equality: EqualityPayload) -> Bound:
    """Return the fidelities at which an equality holds. The angles that it allows add up."""
    angle = min(math.acos(equality.similarity) + equality.rounding, math.pi / 2)
    return Bound(low=math.cos(angle) ** 2)


def asserted_state(assertion: Assertion[EqualityPayload]) -> StateFidelity:
    """Return the fidelity of an equality's targets with the state that it gives."""
    equality = assertion.payload
    return StateFidelity(
        assertion.targets, equality.preparation, equality.vector, equality.rounding
    )


class Undo(Counting):
    """Runs the asserted state's preparation backwards, and counts the shots that read zeros."""

    name, kind = "undo", "eq"
    pins_state = checks_phases = asks_for_zeros = divides_noise = True

    @classmethod
    def requirement(cls, program: Program, assertion: Assertion[Any]) -> Requirement[Any]:
        equality = assertion.payload
        return AssertedState(asserted_state(assertion), fidelity_bound(equality), equality.rounding)

    @classmethod
    def probes(cls, program: Program, assertion: Assertion[Any], choices: Choices) -> list[Probe]:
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
    def failing(self) -> binomial.BinomialTest:
        least = self.check.least_fidelity * self.floor.total
        return binomial.BinomialTest(least, self.levels.fail, above=False)

    @property
    def passing(self) -> binomial.BinomialTest:
        if self.floor.total < MIN_FLOOR:
            return binomial.NEVER
        test = binomial.BinomialTest(self.needed, self.levels.passing, above=True)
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
            found = replace(found, suspects=self._often_wrong(counts))
            return found.concluding(Verdict.FAIL, "The state is rarer than noise can explain.")
        if self.floor.total < MIN_FLOOR:
            return replace(found, reason=too_noisy(self.floor.total))
        if not self.passing.holds(hits, shots):
            never = f"Too noisy to pass at any shot count: a pass needs more than {needed}."
            return replace(found, reason=self.undecided(hits, shots, never))
        reason = f"Within the calibration, and the measured fidelity is above {needed}."
        # With room below its similarity, the counts may show outright that it holds.
        is_shown = self.loss_above(self._least_without_faults(counts, self.floor.total)) == 0
        loss = 0.0 if is_shown else self.detectable_loss(shots)
        return replace(found.concluding(Verdict.PASS, reason), detectable_loss=loss)

    def detectable_loss(self, shots: int) -> float | None:
        # The rate that would have failed with probability `accuracy`, even on a perfect device.
        most = binomial.most_that_is_rare(shots, self.failing.rate, self.levels.fail)
        return self.loss_above(binomial.lower_bound(most + 1, shots, 1 - self.thresholds.accuracy))

    def _least_without_faults(self, counts: Counts, floor: float) -> float:
        """Return the least fidelity that fits, even if every fault reads all zeros."""
        share = Interval.of_share(counts.get(0, 0), sum(counts.values()), self.levels.passing)
        return share.without_faults(floor).low

    def _often_wrong(self, counts: Counts) -> tuple[int, ...]:
        """Return the bits that alone would fail it or, if none would, all that ever read 1."""
        wrong, shots = ones(counts, len(self.check.bits)), sum(counts.values())
        order = [int(bit) for bit in np.argsort(-wrong, kind="stable") if wrong[bit]]
        return tuple(
            [bit for bit in order if self.failing.holds(shots - wrong[bit], shots)] or order
        )

    def judge_measured(self, evidence: Evidence) -> Finding:
        if not evidence.has_echo:
            found, parities = (
                super().judge_measured(evidence),
                Parities(evidence, self.levels.passing),
            )
            return self._by_leaning(found, parities) or self._bounded(found, parities)
        measured, levels, thresholds = MeasuredFidelity(evidence), self.levels, self.thresholds
        least = self.check.least_fidelity
        bar = min(least, 1 - LEAST_CLIFFORD_LOSS) if evidence.clifford else least
        needed = self.check.similarity**2 * thresholds.min_fidelity
        low, high = measured.low(levels.passing), measured.high(levels.fail)
        exact = measured.is_exact(levels.passing)
        if exact:
            low = high = 1.0
        counts = evidence.pooled(SLICE)
        hits, shots, bound = counts.get(0, 0), sum(counts.values()), least * measured.predicted
        low = min(low, high)
        found = Finding(
            Verdict.PASS,
            "",
            measured.p_value(bar),
            f"the asserted state in about {percent(bound)} of shots, going by the controls",
            share_seen(hits, shots),
            hits / shots,
            bound,
            hits / shots - bound,
            figure=_rounded(min(max(measured.value, low), high), low, high),
        )
        if high < bar:
            reason = "The state is rarer than the measured noise can explain."
            if measured.width > MAX_WHOLE_BITS:
                reason = "Some qubits read wrongly more often than the measured noise can explain."
            return replace(
                found, verdict=Verdict.FAIL, reason=reason, suspects=self._wrong(measured)
            )
        if exact:
            return found.conclusive(_EXACT)
        if low <= needed and needed:
            return self.unsettled(found, measured)
        reason = f"With the noise divided out, the fidelity is above {percent(needed)}."
        if measured.has_few_variants:  # Enough beside a proof, but not to rule out a bug.
            return replace(found, reason=reason, wants_shots=True)
        # Shots cannot narrow the doubt about the controls. They may still show a failure.
        sure, at_best = measured.low(levels.power), measured.low(0.5)
        is_above_prediction = at_best < sure
        may_pass = is_above_prediction or 2 * at_best - sure > least * (1 - thresholds.tolerance)
        wants_shots = may_pass or measured.high(0.3) < bar
        loss = self.loss_above(sure)
        return replace(found, reason=reason, detectable_loss=loss, wants_shots=wants_shots)

    def _wrong(self, measured: MeasuredFidelity) -> tuple[int, ...]:
        """Return the bits that are significantly wrong or, if none is, those that lean so."""
        bits = measured.of_bits(self.levels.fail / measured.width)
        order = [int(bit) for bit in np.lexsort((bits.high, bits.value.round(2)))]
        bar = 1 - LEAST_CLIFFORD_LOSS if measured.evidence.clifford else 1
        sure = [bit for bit in order if bits.high[bit] < bar]
        return tuple(sure or (bit for bit in order if bits.value[bit] < 1))

    def _by_leaning(self, found: Finding, parities: Parities) -> Finding | None:
        """Return the verdict on a Clifford slice if all its bits lean to 0, or one leans to 1."""
        counts, width = parities.evidence.pooled(SLICE), len(self.check.bits)
        if found.verdict is Verdict.FAIL or not self.check.similarity:
            return None
        if parities.exactly(np.ones(width), [[bit] for bit in range(width)]) == width:
            return replace(found.conclusive(_EXACT), figure=_rounded(1, 1, 1), wants_shots=False)
        worst = int(ones(counts, width).argmax())
        if parities.exactly(np.ones(1), [[worst]]) != -1:
            return None
        found = replace(found, figure=_rounded(0, 0, 0), suspects=(worst,), wants_shots=False)
        return found.concluding(Verdict.FAIL, "A qubit that should read 0 mostly reads 1.")

    def _bounded(self, found: Finding, parities: Parities) -> Finding:
        """Add the fidelities that fit, if faults are no commoner than the traps allow."""
        evidence = parities.evidence
        counts, floor = evidence.pooled(SLICE), max(measured_floor(evidence), 1e-9)
        hits, shots = counts.get(0, 0), sum(counts.values())
        share = Interval.of_share(hits, shots, self.levels.passing).without_faults(floor)
        if len(evidence.bits) <= MAX_DIVIDED_BITS and parities.readable.all():
            share = parities.all_zeros().without_faults(trap_floor(evidence))
        low = share.low
        if found.verdict is Verdict.PASS:
            needed = self.check.least_fidelity * (1 - self.thresholds.tolerance)
            may_pass = low + 2 * share.below > needed
            found = replace(found, detectable_loss=self.loss_above(low), wants_shots=may_pass)
        high = (1 - binomial.lower_bound(shots - hits, shots, self.levels.fail)) / floor
        low = min(low, high)
        value = max(hits / shots / math.sqrt(floor), low)
        return replace(found, figure=_rounded(value, low, high))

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

    @classmethod
    def probe_faults(
        cls, program: Program, assertion: Assertion[Any], calibration: Calibration
    ) -> tuple[float, float]:
        """A random Pauli fault on d levels leaves a pure state alone with chance purity / d."""
        targets = assertion.targets
        state = from_rows(asserted_state(assertion).amplitudes, range(len(targets)), len(targets))
        faults = spoilt = 0.0
        for block in Undo.probes(program, assertion, Choices(retrace=False))[0].blocks:
            for op in block.undo:
                wires = [targets.index(qubit) for qubit in op.qubits]
                state = apply(state, wires, gate_matrix(op.name, op.params))
                local, rate = rows(state, wires), calibration.fault_rate(op)
                purity = float(np.linalg.norm(local @ local.conj().T)) ** 2
                faults += rate
                spoilt += rate / fully_mixing(len(wires)) * (1 - purity / len(local))
        return faults, spoilt


def _rounded(*figures: float) -> FidelityResult:
    return FidelityResult(Interval(*(round(min(max(x, 0.0), 1.0), 4) for x in figures)))
