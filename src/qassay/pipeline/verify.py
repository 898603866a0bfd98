"""Judging a pair from what its folder holds. Nothing here needs a backend or a server."""

from collections.abc import Iterator, Mapping, Sequence

from qassay.circuits.model import Circuit
from qassay.configs.calibration import Calibration
from qassay.configs.options import Thresholds
from qassay.errors import InputError, QassayError
from qassay.files import read_text
from qassay.formats.headers import read_header
from qassay.language.program import Program
from qassay.methods.judging import Experiment, conclude, judge
from qassay.pipeline.create import stored_program
from qassay.pipeline.jobs import spent
from qassay.runs.folder import Pair, Run
from qassay.runs.records import Plan, PlannedSlice, StoredCounts
from qassay.verdicts.findings import Judged
from qassay.verdicts.results import AssertionResult, Report, Result, Verdict
from qassay.verdicts.suspects import suspects_of


def judge_pair(
    pair: Pair, *, thresholds: Thresholds | None = None, calibration: Calibration | None = None
) -> list[Judged]:
    """Return the deciding check of each assertion, with its result."""
    unfinished = InputError(f"This run is not finished. Run `qassay resume {pair.root}`.")
    if not pair.plan_path.exists():
        raise unfinished
    calibration = calibration or pair.calibration()
    judged = []
    for planned in pair.plan().slices:
        path = pair.slice_path(planned.number)
        header = read_header(read_text(path), str(path))
        circuit, counts = Circuit(0, 0, ()), {}
        if planned.shots:
            if not pair.counts_path(planned.number).exists():
                raise unfinished
            stored = pair.counts(planned.number)
            if (stored.slice_id, stored.bits) != (planned.id, planned.bits):
                where = pair.counts_path(planned.number)
                raise InputError(f"{where}: these are the results of another slice.")
            _check_shots(pair, planned, stored)
            circuit, counts = pair.executable(planned.number).circuit, stored.outcomes()
        judged += judge(
            Experiment(circuit, planned.bits, header.checks, header.assertion_count),
            counts,
            calibration,
            thresholds or pair.entry.options.thresholds,
            slice_number=planned.number,
        )
    return conclude(judged)


def _check_shots(pair: Pair, planned: PlannedSlice, stored: StoredCounts) -> None:
    held = sum(stored.counts.values())
    # A file that states no total may be short only where a real device can have discarded shots.
    stated = stored.shots or (min(held, planned.shots) if pair.plan().paid else planned.shots)
    if not held or held < stated or held > (stored.shots or held):
        raise InputError(
            f"{pair.counts_path(planned.number)}: it holds {held:,} shots, but its job had "
            f"{stated or planned.shots:,}. Delete it, and `qassay resume` will fetch them again."
        )


def _discarded(judged: Sequence[Judged], plan: Plan) -> Iterator[str]:
    held = {item.result.slice: item.result.shots for item in judged if item.result.shots}
    for planned in plan.slices:
        if held.get(planned.number, planned.shots) < planned.shots:
            yield (
                f"Slice {planned.number} has {held[planned.number]:,} of the {planned.shots:,} "
                "shots that were asked for. Its verdicts assume that the rest were lost at random."
            )


def verify(
    pair: Pair, *, thresholds: Thresholds | None = None, calibration: Calibration | None = None
) -> Result:
    """Return the verdict on a pair, under its own thresholds and calibration or the given ones."""
    program = stored_program(pair)
    judged = judge_pair(pair, thresholds=thresholds, calibration=calibration)
    results = [item.result for item in judged]
    if [result.number for result in results] != [a.number for a in program.assertions]:
        raise InputError(f"{pair.folder}: its slices do not match its program.")
    plan = pair.plan()
    return Result(
        program=pair.entry.program,
        backend=pair.entry.backend,
        verdict=Verdict.worst(result.verdict for result in results),
        slices=len(plan.slices),
        assertions=tuple(
            _with_suspects(program, results, result) if result.verdict is Verdict.FAIL else result
            for result in results
        ),
        program_id=program.content_id(),
        shots=sum(planned.shots for planned in plan.slices),
        cost=spent(pair),
        notes=(*plan.notes, *_discarded(judged, plan)),
    )


def verify_run(
    run: Run, *, calibration: Calibration | None = None, changes: Mapping[str, float] | None = None
) -> Report:
    """Judge a stored run again, with `changes` to the thresholds that each pair was run with."""
    results = []
    for pair in run.pairs:
        thresholds = pair.entry.options.thresholds.model_copy(update=changes)
        try:
            results.append(verify(pair, thresholds=thresholds, calibration=calibration))
        except QassayError as error:
            results.append(Result.from_error(pair.entry.program, pair.entry.backend, error))
    return Report.of(results)


def _with_suspects(
    program: Program, results: Sequence[AssertionResult], failed: AssertionResult
) -> AssertionResult:
    holding = {r.number for r in results if r.verdict is Verdict.PASS and r.phases_checked}
    found = suspects_of(program, program.assertions[failed.number - 1], holding)
    included = {file: lines for file, lines in found.lines.items() if file != program.name}
    changes = {
        "last_held_line": found.held.location.line if found.held else None,
        "suspect_lines": found.lines.get(program.name, ()),
        "suspect_includes": included,
    }
    return failed.model_copy(update=changes)
