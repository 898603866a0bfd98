"""Slicing a program for its backend, compiling the slices and planning their shots."""

from collections.abc import Sequence

from qassay.circuits.model import Circuit
from qassay.configs.calibration import Calibration
from qassay.configs.options import RunOptions
from qassay.errors import InputError
from qassay.files import write_model, write_text
from qassay.language.program import Program
from qassay.methods.planning import ShotPlan, plan_shots
from qassay.noise.floor import noise_floor
from qassay.pipeline.batches import levelled, most_shots, provider_of
from qassay.pipeline.create import stored_program
from qassay.pipeline.verify import judge_pair
from qassay.providers.protocol import Device
from qassay.providers.retry import retrying
from qassay.runs.folder import Pair
from qassay.runs.records import Plan, PlannedSlice
from qassay.slicing.differences import differences
from qassay.slicing.packing import Slicer, with_crowding
from qassay.slicing.slices import Slice
from qassay.verdicts.checks import Check
from qassay.verdicts.results import Verdict

FREE_SHOTS = 4_000
"""The least that a slice gets where shots cost nothing."""

MOST_SHOTS = 100_000
"""The most that a slice gets unless the user asks for more."""


def prepare(pair: Pair) -> Plan:
    """Write a pair's calibration, slices, executables and plan, unless that is done already."""
    if pair.plan_path.exists():
        return pair.plan()
    program = stored_program(pair)
    device = retrying(provider_of(pair).device)
    write_model(pair.calibration_path, device.calibration)
    slices = slicer_for(pair.entry.options, device).cut(program)
    empty = Plan(paid=device.paid, slices=(), notes=program.notes())
    return _extend(pair, program, empty, slices, device, device.calibration)


def follow_up(pair: Pair) -> bool:
    """Give a slice of its own to each assertion that sharing one left undecided.

    Returns:
        Whether the plan grew, so that there is more to submit.
    """
    undecided = [
        item.check
        for item in judge_pair(pair)
        if (item.check.rests_on or item.check.crowding > 1)
        and item.result.verdict is Verdict.INCONCLUSIVE
        and item.result.shots
    ]
    if not undecided:
        return False
    program, device = stored_program(pair), retrying(provider_of(pair).device)
    slicer = slicer_for(pair.entry.options, device)
    slices = [slicer.isolate(program, check.number, check.part) for check in undecided]
    _extend(pair, program, pair.plan(), slices, device, pair.calibration())
    return True


def slicer_for(options: RunOptions, device: Device) -> Slicer:
    """Return the slicer that a run with these options uses on `device`."""
    return Slicer(
        calibration=device.planning_calibration,
        dynamic=device.dynamic,
        optimize=options.optimize,
        equality=options.equality,
        thresholds=options.thresholds,
    )


def _extend(
    pair: Pair,
    program: Program,
    plan: Plan,
    slices: Sequence[Slice],
    device: Device,
    calibration: Calibration,
) -> Plan:
    options = pair.entry.options
    planned, notes = list(plan.slices), list(plan.notes)
    # The layout decides the shots, and a dry run's price must be the price of the run after it.
    seed = 0 if device.paid else options.seed or 0

    def floor_alone(check: Check) -> float:
        own = slicer_for(options, device).isolate(program, check.number, check.part)
        compiled = provider_of(pair).compile(own.circuit, seed=seed).circuit
        return noise_floor(compiled, own.experiment().clbits(own.checks[0]), calibration).total

    for number, found in enumerate(slices, len(planned) + 1):
        shots = 0
        if found.needs_counts:
            try:
                executable = provider_of(pair).compile(found.circuit, seed=seed)
                most_shots(executable.circuit, device)  # Refuses one that no job can hold.
            except InputError as error:
                raise InputError(
                    f"{found.checks[0].file}:{found.checks[0].line}: {error}"
                ) from error
            write_model(pair.executable_path(number), executable)
            if len(found.checks) > 1 and executable.circuit != found.circuit:
                found = with_crowding(found, executable.circuit, calibration, floor_alone)
            notes += differences(found, executable.circuit, device.calibration)
            needs = plan_shots(
                found.experiment(executable.circuit), calibration, options.thresholds
            )
            shots = shots_for(needs, options.shots, device)
            notes += _warnings(needs, shots, device)
            notes += _unused_rates(options.calibration, found.circuit, executable.circuit)
        write_text(pair.slice_path(number), found.qasm)
        planned.append(
            PlannedSlice(number=number, id=found.content_id(), shots=shots, bits=found.bits)
        )
    planned[len(plan.slices) :] = levelled(pair, planned[len(plan.slices) :], device)
    plan = Plan(paid=plan.paid, slices=tuple(planned), notes=tuple(dict.fromkeys(notes)))
    write_model(pair.plan_path, plan)
    return plan


def shots_for(needs: Sequence[ShotPlan], asked: int | None, device: Device) -> int:
    """Return the shots that a slice gets. With none, it is not run."""
    useful = min(max(need.useful or 0 for need in needs), MOST_SHOTS)
    if device.paid and not useful:
        return 0
    return max(asked or max(useful, 0 if device.paid else FREE_SHOTS), device.min_shots)


def _warnings(needs: Sequence[ShotPlan], shots: int, device: Device) -> list[str]:
    """Return what someone who pays for these shots should know first."""
    notes = []
    for need in needs if device.paid else ():
        check = need.method.check
        if not shots:
            notes.append(f"{check.file}:{check.line}: too noisy for any verdict, so it is not run.")
        elif not need.can_pass and not check.auxiliary:
            notes.append(
                f"{check.file}:{check.line}: the device may be too noisy for a pass, "
                "but a failure can still show."
            )
    return notes


def _unused_rates(given: Calibration | None, written: Circuit, compiled: Circuit) -> list[str]:
    """Return a note for each gate that has a rate of its own and that the compiler replaced."""
    replaced = {op.name for op in written.operations} - {op.name for op in compiled.operations}
    return [
        f"The calibration's rate for {name} is not used: this backend runs other gates for it."
        for name in sorted(replaced.intersection(given.specific_gate_errors if given else ()))
    ]
