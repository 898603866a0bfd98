"""Slicing a program for its backend, compiling the slices and planning their shots."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest

from qassay.circuits.model import Circuit
from qassay.configs.calibration import Calibration
from qassay.configs.options import Noise, RunOptions
from qassay.controls.forecast import ShotNeed, need_of
from qassay.controls.template import NoControlsError, Template
from qassay.errors import InputError, WriteError
from qassay.files import write_model, write_text
from qassay.language.program import Program
from qassay.methods.shot_plans import ShotPlan, plan_shots
from qassay.methods.table import method_of
from qassay.noise.floor import noise_floor
from qassay.pipeline.batches import device_of, levelled, most_shots, provider_of
from qassay.pipeline.create import stored_program
from qassay.pipeline.reuse import Shelf
from qassay.pipeline.rounds import FREE_SHOTS, MOST_SHOTS, Rounds, layout_seed, shared_first_shots
from qassay.progress import with_progress
from qassay.providers.local import LocalProvider
from qassay.providers.protocol import Device
from qassay.runs.folder import Pair
from qassay.runs.records import Plan, PlannedSlice
from qassay.slicing.crowding import with_crowding
from qassay.slicing.differences import differences
from qassay.slicing.slicer import USUAL_INPUTS, Slicer
from qassay.slicing.slices import Slice
from qassay.verdicts.checks import Check
from qassay.verdicts.fidelity import MAX_WHOLE_BITS

_FEW_VARIANTS = 8
"""Fewer than these show little of how much coherent errors make them differ."""


def prepare(pair: Pair) -> Plan:
    """Write a pair's calibration, slices, executables and plan, unless that is done already."""
    if pair.plan_path.exists():
        return pair.plan()
    program, device, options = stored_program(pair), device_of(pair), pair.entry.options
    if device.exact == "all" and not options.simulation:
        raise InputError(
            f"{pair.entry.backend} gives no counts, so it cannot run with --no-simulation. Use aer."
        )
    write_model(pair.calibration_path, device.calibration)
    noise, notes = noise_for(options, device), program.notes()
    if device.calibration.is_noiseless and options.calibration not in (None, device.calibration):
        notes += ("This backend has no noise, so the calibration is not used.",)
    slicer = slicer_for(options, device)
    # Measuring mid-way would leave a slice without an echo.
    slices = replace(slicer, dynamic=device.dynamic and noise == "calibrated").cut(program)
    notes += tuple(_samples(slices, options)) if device.paid else ()
    simulator = device.follows_calibration and isinstance(provider_of(pair), LocalProvider)
    plan = Plan(paid=device.paid, simulator=simulator, noise=noise, slices=(), notes=notes)
    try:
        plan = extended(pair, program, plan, slices, noise)
    except NoControlsError as error:
        raise InputError(
            f"The noise cannot be measured: {error}. To trust the calibration instead, give "
            "--noise calibrated."
        ) from error
    plan = plan.model_copy(update={"notes": (*plan.notes, *_few_variants(plan, device))})
    write_model(pair.plan_path, plan)
    return plan


def noise_for(options: RunOptions, device: Device) -> Noise:
    """Return where a run with these options takes the noise from."""
    trusted = device.follows_calibration and options.max_device_ratio is None
    return options.noise or ("calibrated" if trusted else "measured")


def slicer_for(options: RunOptions, device: Device) -> Slicer:
    """Return the slicer that a run with these options uses on `device`."""
    is_exact = options.simulation and noise_for(options, device) == "calibrated"
    # The cheaper a slice is, the more inputs of a forall get one.
    free_inputs = USUAL_INPUTS * (4 if device.follows_calibration else 1)
    return Slicer(
        calibration=device.planning_calibration,
        dynamic=device.dynamic,
        optimize=options.optimize,
        equality=options.equality,
        thresholds=options.thresholds,
        shorten=device.follows_calibration and device.calibration.is_noiseless,
        max_inputs=options.max_inputs or (USUAL_INPUTS // 2 if device.paid else free_inputs),
        seed=0 if device.paid else options.seed or 0,
        exact=device.exact if is_exact or device.exact == "all" else "none",
        accepts_sample=bool(options.max_inputs),
        simulation=options.simulation,
        runs_broken=not device.paid,
        quick_qubits=device.quick_qubits if options.optimize else None,
    )


@dataclass(frozen=True)
class _Measuring:
    """A slice that is to get rounds."""

    rounds: Rounds
    needs: Sequence[ShotNeed]
    first_shots: int
    is_backup: bool


def extended(
    pair: Pair, program: Program, plan: Plan, slices: Sequence[Slice], noise: Noise
) -> Plan:
    """Write further slices and their executables, and return the plan with them in it."""
    options, device, calibration = pair.entry.options, device_of(pair), pair.calibration()
    planned, notes, seed = list(plan.slices), list(plan.notes), layout_seed(pair, device)
    measuring: dict[int, _Measuring] = {}
    shelf = Shelf(pair, program, plan.slices)

    def floor_alone(check: Check) -> float:
        own = slicer_for(options, device).alone(program, check)
        compiled = provider_of(pair).compile(own.circuit, seed=seed).circuit
        return noise_floor(compiled, own.experiment().clbits(own.checks[0]), calibration).total

    compiling = with_progress(slices, f"Compiling {pair.entry.label} for {pair.entry.backend}")
    for number, found in enumerate(compiling, len(planned) + 1):
        shots, clifford = 0, False
        earlier = shelf.find(key := shelf.key(found, noise))
        if found.needs_counts:
            try:
                build = partial(provider_of(pair).compile, found.circuit, seed=seed)
                executable = earlier.executable if earlier else build()
                most_shots(executable.circuit, device)  # Refuses one that no job can hold.
            except InputError as error:
                place = f"{found.checks[0].file}:{found.checks[0].line}"
                raise InputError(f"{place}: {error}") from error
            pair.write_executable(number, executable)
            compiled = executable.circuit
            if len(found.checks) > 1 and compiled != found.circuit and noise == "calibrated":
                found = with_crowding(found, compiled, calibration, floor_alone)
            sharing = found.assertion_count * pair.points
            experiment = replace(found.experiment(compiled), assertion_count=sharing)
            plans = plan_shots(experiment, calibration, options.thresholds)
            needs: list[ShotNeed] = []
            if noise == "calibrated":
                shots = shots_for(plans, options.shots, device)
                passing = [need.can_pass for need in plans]
            else:
                rounds = Rounds(pair, device, executable)
                clifford = rounds.template.is_clifford or Template(found.circuit).is_clifford
                clbits = [experiment.clbits(need.method.check) for need in plans]
                needs = [
                    need_of(need, rounds.template, bits, calibration, clifford=clifford)
                    for need, bits in zip(plans, clbits, strict=True)
                ]
                passing = [need.to_pass <= (options.shots or MOST_SHOTS) for need in needs]
                if not (device.paid and all(need.is_hopeless for need in needs)):
                    wide = clifford and len(compiled.active_qubits()) > MAX_WHOLE_BITS
                    first = rounds.first_shots(needs, wide_clifford=wide)
                    backup = all(need.method.check.auxiliary for need in plans)
                    measuring[number] = _Measuring(rounds, needs, first, backup)
            runs = bool(shots) or number in measuring
            notes += _warnings(plans, passing, needs, runs) if device.paid else ()
            # A variant has its runs of one-qubit gates merged, which compiling may not do.
            ran = [compiled] if runs else []
            ran += [measuring[number].rounds.template.merged] if number in measuring else []
            found_out = (list(differences(found, item, device.calibration)) for item in ran)
            notes += next(filter(None, found_out), [])
            notes += _unused_rates(options.calibration, found.circuit, compiled)
        write_text(pair.slice_path(number), found.qasm)
        entry = PlannedSlice(
            number=number,
            id=found.content_id(),
            shots=shots,
            bits=found.bits,
            qubits=found.read_qubits,
            clifford=clifford,
            key=key,
        )
        if earlier:
            entry = earlier.taken_by(pair, entry)
            measuring.pop(number, None)
        planned.append(entry)
    firsts = shared_first_shots([(item.rounds, item.first_shots) for item in measuring.values()])
    adding = with_progress(measuring.items(), f"Making controls for {pair.entry.label}")
    for (number, item), first in zip(adding, firsts, strict=True):
        try:
            rounds_of = item.rounds.planned(item.needs, first)
            # A phase-blind backup is run only if the first round leaves its assertion undecided.
            if waits := item.is_backup and not options.shots:
                rounds_of = tuple(r.model_copy(update={"chance": r.chance / 2}) for r in rounds_of)
            entry = planned[number - 1].model_copy(update={"rounds": rounds_of})
            planned[number - 1] = entry if waits else item.rounds.begin(entry)
        except WriteError:
            raise
        except InputError as error:
            raise NoControlsError(str(error).rstrip(".")) from error
    planned[len(plan.slices) :] = levelled(pair, planned[len(plan.slices) :], device)
    return plan.model_copy(update={"slices": tuple(planned), "notes": (*dict.fromkeys(notes),)})


def shots_for(needs: Sequence[ShotPlan], asked: int | None, device: Device) -> int:
    """Return the shots that a slice without controls gets. With none, it is not run."""
    # What simulation has shown to be broken fails at any count.
    wanted = (need.useful or 0 for need in needs if not need.method.check.is_broken)
    useful = min(max(wanted, default=0), MOST_SHOTS)
    if device.paid and not useful:
        return 0
    return max(asked or max(useful, 0 if device.paid else FREE_SHOTS), device.min_shots)


def _samples(slices: Sequence[Slice], options: RunOptions) -> Iterator[str]:
    """Yield a warning for each assertion that is paid for, and has too many inputs to pass."""
    for check in (check for found in slices for check in found.checks if check.is_measured):
        is_sample = method_of(check).stands_alone or check.inputs < 1 << check.input_bits
        if is_sample and check.needs_power and not options.max_inputs:
            yield (
                f"{check.file}:{check.line}: it has no proof, and only some of its inputs run. A "
                "failure can show, but a pass needs --max-inputs."
            )


def _few_variants(plan: Plan, device: Device) -> Iterator[str]:
    """Yield a warning if the device's least shots for a circuit leave a round few variants."""
    firsts = [entry.rounds[0] for entry in plan.slices if entry.rounds]
    units = [first.units for first in firsts if first.shots == first.units * device.min_shots]
    if device.paid and (fewest := min(units, default=_FEW_VARIANTS)) < _FEW_VARIANTS:
        yield (
            f"This device runs a circuit at least {device.min_shots:,} times, so a first round has "
            f"only {fewest} variants. --noise calibrated buys no controls."
        )


def _warnings(
    plans: Sequence[ShotPlan], passing: Sequence[bool], needs: Sequence[ShotNeed], runs: bool
) -> Iterator[str]:
    """Yield what someone who pays for these shots should know first."""
    for plan, can_pass, need in zip_longest(plans, passing, needs):
        check = plan.method.check
        if not runs:
            yield f"{check.file}:{check.line}: too noisy for any verdict, so it is not run."
        elif not can_pass and need and need.to_pass <= MOST_SHOTS and not check.auxiliary:
            wanted = float(f"{4 * need.to_pass:.2g}")  # A quarter of these give an even chance.
            yield (
                f"{check.file}:{check.line}: unlikely to be decided by so few shots. On a device "
                f"as calibrated, about {wanted:,.0f} would settle it."
            )
        elif not can_pass and not check.auxiliary:
            yield (
                f"{check.file}:{check.line}: unlikely to be decided, since the device may be too "
                "noisy for a pass, but a failure can still show."
            )


def _unused_rates(given: Calibration | None, written: Circuit, compiled: Circuit) -> list[str]:
    """Return a note for each gate that has a rate of its own and that the compiler replaced."""
    replaced = {op.name for op in written.operations} - {op.name for op in compiled.operations}
    return [
        f"The calibration's rate for {name} is not used: this backend runs other gates for it."
        for name in sorted(replaced.intersection(given.specific_gate_errors if given else ()))
    ]
