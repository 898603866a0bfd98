"""What `score`, `suggest` and `diagnose` take from runs: how one would go, or how one went."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from qassay.adequacy.forecast import Setting
from qassay.configs.options import RunOptions
from qassay.diagnosis.evidence import Measured
from qassay.errors import InputError
from qassay.language.program import Program
from qassay.language.sweeps import SweepPoint
from qassay.pipeline.create import stored_program
from qassay.pipeline.prepare import noise_for, shots_for, slicer_for
from qassay.pipeline.verify import judge_slices
from qassay.providers.registry import open_provider
from qassay.runs.folder import Pair, Run
from qassay.verdicts.findings import JudgedCheck
from qassay.verdicts.results import Verdict
from qassay.wording import at_point


def setting_of(backend: str, options: RunOptions) -> Setting:
    """Return how a run with these options would slice, compile and plan for `backend`."""
    provider = open_provider(backend, options.calibration)
    device = provider.device()
    return Setting(
        backend=backend,
        slicer=replace(
            slicer_for(options, device), shorten=False, simulation=False, quick_qubits=None
        ),
        calibration=device.calibration,
        compile=lambda circuit: provider.compile(circuit, seed=options.seed or 0).circuit,
        shots=lambda needs: shots_for(needs, options.shots, device),
        seed=options.seed or 0,
        decays=device.follows_calibration,
        measures={"measured": "always", "calibrated": "never" if options.noise else "if undecided"}[
            noise_for(options, device)
        ],
    )


def program_of_run(root: Path, point: SweepPoint | None = None) -> Program:
    """Return the one program of a run folder, from the folder's own copy.

    Of a sweep, it is the first point that failed, among those with the values in `point`.
    """
    pairs = Run.open(root).pairs
    if (count := len({pair.entry.program for pair in pairs})) != 1:
        raise InputError(f"{root} holds {count} programs. Name one: diagnose PROGRAM --run {root}")
    if point and not (pairs := [p for p in pairs if point.items() <= p.entry.parameters.items()]):
        raise InputError(f"{root} holds no run of {at_point('its program', point)}.")
    failed = filter(_has_failed, pairs) if pairs[0].entry.parameters else iter(())
    return stored_program(next(failed, pairs[0]))


def _has_failed(pair: Pair) -> bool:
    with suppress(InputError):
        return _any_fails(judge_slices(pair).verdicts())
    return False


def _any_fails(judged: Iterable[JudgedCheck]) -> bool:
    return any(item.result.verdict is Verdict.FAIL for item in judged)


def measured_in(root: Path, program: Program, backend: str | None) -> dict[int, Measured]:
    """Return what a run saw of each assertion: on `backend`, or on the first where one failed."""
    pairs = [
        pair
        for pair in Run.open(root).pairs
        if backend in (None, pair.entry.backend)
        and not pair.entry.error
        and stored_program(pair).content_id() == program.content_id()
    ]
    if not pairs:
        where = f" on {backend}" if backend else ""
        raise InputError(
            f"{root} holds no run of {program.name}{where} as it is now. Run it again, or "
            f"diagnose the run's own copy: diagnose {root}"
        )
    finished = [pair for pair in pairs if pair.plan_path.exists()] or pairs
    judged = max((judge_slices(pair).verdicts() for pair in finished), key=_any_fails)
    return {item.check.number: Measured.of(program, item) for item in judged}
