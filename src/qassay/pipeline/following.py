"""Changing a plan: more shots where a verdict is open, and no controls where the cap is low."""

from collections.abc import Sequence
from contextlib import suppress

from qassay.configs.calibration import NOISELESS
from qassay.configs.options import Noise
from qassay.controls.template import NoControlsError
from qassay.errors import InputError
from qassay.files import write_model
from qassay.methods.judging import conclude, conclude_each_input
from qassay.pipeline.batches import device_of
from qassay.pipeline.budget import Budget
from qassay.pipeline.create import stored_program
from qassay.pipeline.prepare import extended, insists_on_controls, prepare, remove_plan, slicer_for
from qassay.pipeline.rounds import Rounds
from qassay.pipeline.verify import judge_slices
from qassay.runs.folder import Pair
from qassay.runs.ledger import read_jobs
from qassay.runs.records import Plan
from qassay.verdicts.findings import Judged
from qassay.verdicts.results import Verdict


def follow_up(pair: Pair) -> bool:
    """Plan the next round of what is undecided. After the last, try it in another way.

    Returns:
        Whether the plan grew, so that there is more to submit.
    """
    plan, judged = pair.plan(), judge_slices(pair).judged
    grown = _with_next_rounds(pair, plan, judged) or _with_own_slices(pair, plan, judged)
    if grown:
        write_model(pair.plan_path, grown)
    return grown is not None


def _with_next_rounds(pair: Pair, plan: Plan, judged: Sequence[Judged]) -> Plan | None:
    verdicts = {item.check.number: item.result.verdict for item in conclude(judged)}
    parts = {item.check.case: item.finding.wanting_parts for item in conclude_each_input(judged)}
    left = {entry.number for entry in plan.slices if len(entry.begun) < len(entry.rounds)}
    waiting = [item for item in judged if item.result.slice in left]
    wanting = [
        item
        for item in waiting
        if not item.check.auxiliary
        if item.finding.wants_shots or item.check.part in parts[item.check.case]
        if verdicts[item.check.number] is not Verdict.FAIL
    ]
    # A backup runs from the second round on, for as long as its assertion is undecided.
    wanting += [
        item
        for item in waiting
        if item.check.auxiliary and verdicts[item.check.number] is Verdict.INCONCLUSIVE
        if item.finding.wants_shots or not item.result.shots
    ]
    if not (numbers := {item.result.slice for item in wanting}):
        return None
    device = device_of(pair)
    slices = tuple(
        Rounds(pair, device, pair.executable(entry.number)).begin(entry)
        if entry.number in numbers
        else entry
        for entry in plan.slices
    )
    return plan.model_copy(update={"slices": slices})


def _with_own_slices(pair: Pair, plan: Plan, judged: Sequence[Judged]) -> Plan | None:
    """Give a slice of its own to what sharing one left undecided, or else controls."""
    verdicts = {item.check.number: item.result.verdict for item in conclude(judged)}
    open_cases = {
        item.check.case
        for item in conclude_each_input(judged)
        if item.result.verdict is verdicts[item.check.number] is Verdict.INCONCLUSIVE
    }
    latest = {(j.check.case, j.check.part): j for j in judged if not j.check.auxiliary}
    undecided = [
        item
        for item in latest.values()
        if item.result.verdict is Verdict.INCONCLUSIVE and item.check.case in open_cases
        if item.result.shots and item.result.slice
    ]
    if not undecided:
        return None
    noise: Noise = plan.noise
    retried = [item for item in undecided if item.check.rests_on]
    if noise == "calibrated":
        retried = [item for item in undecided if item.check.rests_on or item.check.crowding > 1]
    options = pair.entry.options
    if not retried and options.noise is None and plan.format > 1 and not plan.paid:
        plain = {entry.number for entry in plan.slices if not entry.rounds}
        if device_of(pair).follows_calibration and pair.calibration() != NOISELESS:
            noise, retried = "measured", [j for j in undecided if j.result.slice in plain]
    if retried:
        program, slicer = stored_program(pair), slicer_for(options, device_of(pair))
        slices = [slicer.alone(program, item.check) for item in retried]
        with suppress(NoControlsError):  # Then the verdicts stay as they are.
            return extended(pair, program, plan, slices, noise)
    return None


def approve_first(budget: Budget, pairs: Sequence[Pair]) -> None:
    """Approve these pairs' first round or, if only that fits the caps, one without controls."""
    try:
        budget.approve(pairs)
    except InputError as refusal:
        optional = [
            pair
            for pair in pairs
            if pair.plan().noise == "measured" and all(job.replaced for job in read_jobs(pair))
            if not insists_on_controls(pair.entry.options)
        ]
        if not optional:
            raise
        try:
            for pair in optional:
                remove_plan(pair)
                prepare(pair, without_controls="the cap does not cover the control circuits")
            budget.approve(pairs)
        except InputError:
            for pair in optional:
                remove_plan(pair)
                prepare(pair)
            raise refusal from None
