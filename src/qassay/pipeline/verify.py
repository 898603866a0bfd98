"""Judging a pair from what its folder holds. Nothing here needs a backend or a server."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from qassay.circuits.model import Circuit
from qassay.configs.calibration import Calibration
from qassay.controls.evidence import evidence_of, gauges_of
from qassay.controls.template import Template
from qassay.controls.variants import CIRCUITS_PER_UNIT
from qassay.errors import InputError, QassayError
from qassay.files import read_text
from qassay.formats.headers import read_header
from qassay.language.program import Program
from qassay.methods.experiments import Experiment, conclude, judge
from qassay.methods.proofs import prove_all
from qassay.methods.rule import Rule
from qassay.methods.table import method_of
from qassay.pipeline.counts import units_of
from qassay.pipeline.create import stored_program
from qassay.pipeline.jobs import spent
from qassay.pipeline.reuse import reuse_notes
from qassay.runs.folder import Pair, Run
from qassay.runs.ledger import live_jobs
from qassay.runs.records import Plan, PlannedSlice, StoredCounts
from qassay.runs.written import as_written
from qassay.verdicts.checks import Check, Proof
from qassay.verdicts.device import ControlContrasts, device_ratio
from qassay.verdicts.evidence import CONTROL, Unit
from qassay.verdicts.findings import JudgedCheck
from qassay.verdicts.results import AssertionResult, Report, Result, Verdict
from qassay.wording import resume_command

_NOT_MEASURED = (
    "this run did not measure the device's noise. Run it again, with control circuits or with "
    "--noise calibrated."
)

_proved: dict[tuple[str, str], dict[int, Proof]] = {}
"""The latest program's proofs, since each of its checks asks for them."""


@dataclass(frozen=True)
class Judgement:
    """The result of every check of a pair, and what each slice's controls say of the device."""

    judged: list[JudgedCheck]
    gauges: list[Callable[[], Iterator[ControlContrasts]]]
    rule: Rule

    def verdicts(self) -> list[JudgedCheck]:
        """Return the deciding check of each assertion, with the assertion's result."""
        return conclude(self.judged, self.rule)


def judge_slices(pair: Pair, *, calibration: Calibration | None = None) -> Judgement:
    """Return what a pair's counts show."""
    unfinished = InputError(f"This run is not finished. Run `{resume_command(pair.root)}`.")
    if not pair.plan_path.exists():
        raise InputError(pair.entry.error) if pair.entry.error else unfinished
    plan, thresholds = pair.plan(), pair.entry.options.thresholds
    calibration, found = calibration or pair.calibration(), Judgement([], [], rule_of(pair, plan))
    for planned in plan.slices:
        number, counts = planned.number, {}
        if planned.shots:
            if not pair.counts_path(number).exists():
                raise unfinished
            stored = pair.counts(number)
            if (stored.slice_id, stored.bits) != (planned.id, planned.bits):
                where = pair.counts_path(number)
                raise InputError(f"{where}: these are the results of another slice.")
            _check_shots(pair, planned, stored)
            counts = stored.outcomes()
        experiment = experiment_of(pair, planned)
        if planned.begun:
            units, template = units_of(pair, planned, live_jobs(pair)), Template(experiment.circuit)
            if units is None or stored.rounds != len(planned.begun):
                raise unfinished
            experiment = beside_controls(experiment, planned, template, units)
            found.gauges.append(partial(_gauges, pair, number, template, units, calibration))
        found.judged.extend(judge(experiment, counts, calibration, thresholds, slice_number=number))
    return found


def rule_of(pair: Pair, plan: Plan) -> Rule:
    """Return what makes verdicts of a pair's proofs and counts."""
    options = pair.entry.options
    return Rule(
        options.thresholds.tolerance,
        options.simulation,
        options.max_inputs,
        is_noiseless=plan.simulator and pair.calibration().is_noiseless,
        unknown_noise=_NOT_MEASURED if plan.fell_back else "",
    )


def experiment_of(pair: Pair, planned: PlannedSlice) -> Experiment:
    """Return a prepared slice as it runs, without the counts of any controls."""
    path = pair.slice_path(planned.number)
    header = read_header(read_text(path), str(path))
    circuit = pair.executable(planned.number).circuit if planned.shots else Circuit(0, 0, ())
    checks = [_with_proof(pair, check) for check in header.checks]
    about = planned.bits, checks, header.assertion_count * pair.points, planned.qubits
    return Experiment(circuit, *about, None, len(planned.rounds) or 1, planned.shots)


def beside_controls(
    experiment: Experiment, planned: PlannedSlice, template: Template, units: Sequence[Unit]
) -> Experiment:
    """Return `experiment` with the evidence of its variants and controls."""
    evidence = partial(evidence_of, template, units, clifford=planned.clifford)
    return replace(experiment, evidence=evidence)


def _with_proof(pair: Pair, check: Check) -> Check:
    """Give a proof to a check that was stored without one, if the run is to have them."""
    if check.proof or not (pair.entry.options.simulation or method_of(check).needs_simulation):
        return check
    proof = check.settled_proof or _proofs(pair).get(check.number)
    return check.model_copy(update={"proof": proof})


def _proofs(pair: Pair) -> dict[int, Proof]:
    program, equality = stored_program(pair), pair.entry.options.equality
    if (proofs := _proved.get(key := (program.content_id(), equality))) is None:
        proofs = prove_all(program, program.assertions, equality=equality)
        _proved.clear()
        _proved[key] = proofs
    return proofs


def _gauges(
    pair: Pair, number: int, template: Template, units: Sequence[Unit], calibration: Calibration
) -> Iterator[ControlContrasts]:
    controls = pair.variants(number, 1)[CONTROL::CIRCUITS_PER_UNIT]
    few = controls[: 2 if len(template.steps) > 500 else 8]
    return gauges_of(template, units, [item.circuit for item in few], calibration)


def _device(pair: Pair, found: Judgement) -> dict[str, Any]:
    """Return the fields of a result that say how the device did."""
    ratio = device_ratio([gauge for gauges in found.gauges for gauge in gauges()])
    if ratio is None:
        return {}
    limit, failure = pair.entry.options.max_device_ratio, None
    if limit is not None and ratio.low > limit:
        failure = (
            f"{pair.entry.backend} erred {ratio.value:.2g} times as often as its calibration says, "
            f"above the limit of {limit:g}. The device is at fault for that, whatever the verdict."
        )
    names = "device_ratio", "device_ratio_low", "device_ratio_high", "device_failure"
    return dict(zip(names, (ratio.value, ratio.low, ratio.high, failure), strict=True))


def _check_shots(pair: Pair, planned: PlannedSlice, stored: StoredCounts) -> None:
    held = sum(stored.counts.values())
    # A file that states no total may be short only where a real device can have discarded shots.
    stated = stored.shots or (min(held, planned.shots) if pair.plan().paid else planned.shots)
    if not held or held < stated or held > (stored.shots or held):
        raise InputError(
            f"{pair.counts_path(planned.number)}: it holds {held:,} shots, but its job had "
            f"{stated or planned.shots:,}. Delete it, and `qassay resume` will fetch them again."
        )


def _discarded(judged: Sequence[JudgedCheck], plan: Plan) -> Iterator[str]:
    held = {item.result.slice: item.result.shots for item in judged if item.result.shots}
    for planned in plan.slices:
        if held.get(planned.number, planned.shots) < planned.shots:
            yield (
                f"Slice {planned.number} has {held[planned.number]:,} of the {planned.shots:,} "
                "shots that were asked for. A pass without a proof allows for what the rest hid."
            )


def result_of(pair: Pair, found: Judgement) -> Result:
    """Return a pair's result: its verdicts, with their suspects, and what they cost."""
    program = stored_program(pair)
    judged = found.verdicts()
    results = [item.result for item in judged]
    if [result.number for result in results] != [a.number for a in program.assertions]:
        raise InputError(f"{pair.folder}: its slices do not match its program.")
    plan, device = pair.plan(), _device(pair, found)
    notes = [*plan.notes, *reuse_notes(pair, plan), *_discarded(judged, plan)]
    if pair.entry.options.max_device_ratio is not None and not device:
        notes.append("The device was not held to its limit: its calibration states no error here.")
    measured = sum(planned.shots for planned in plan.slices if planned.rounds)
    reused = [planned.reused.measured for planned in plan.slices if planned.reused]
    result = Result(
        program=pair.entry.program,
        backend=pair.entry.backend,
        parameters=pair.entry.parameters,
        verdict=Verdict.worst(result.verdict for result in results),
        slices=len(plan.slices),
        assertions=_located(program, judged, pair.entry.options.search_seconds),
        program_id=program.content_id(),
        shots=plan.shots,
        control_shots=(CIRCUITS_PER_UNIT - 1) * measured,
        noise="measured" if measured else "calibrated",
        reused_slices=len(reused),
        reused_since=min(reused, default=None),
        cost=spent(pair),
        notes=tuple(notes),
        **device,
    )
    return as_written(program, result)


def verify_run(
    run: Run, *, calibration: Calibration | None = None, changes: Mapping[str, Any] | None = None
) -> Report:
    """Judge a stored run again, with `changes` to the options that each pair was run with."""
    results = []
    for pair in run.pairs:
        try:
            changed = pair.with_options(**changes or {})
            results.append(result_of(changed, judge_slices(changed, calibration=calibration)))
        except QassayError as error:
            entry = pair.entry
            results.append(Result.from_error(entry.program, entry.backend, error, entry.parameters))
    return Report.of(results)


def _located(
    program: Program, judged: Sequence[JudgedCheck], seconds: float
) -> tuple[AssertionResult, ...]:
    results = tuple(item.result for item in judged)
    if not any(result.qubits or result.verdict is Verdict.FAIL for result in results):
        return results
    from qassay.diagnosis.results import located  # Most runs pass, and need not import it.

    return located(program, judged, seconds)
