"""A campaign's runs over time, and what each failure most likely means."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from statistics import median
from typing import Any, Literal

from pydantic import Field

from qassay.campaigns.causes import Reading, Seen, failure_streak, has_risen, listed, read_failure
from qassay.campaigns.versions import Version
from qassay.errors import InputError
from qassay.files import read_model
from qassay.reports.answers import brief, facts, failed_devices, placed, times
from qassay.runs.folder import Run, find_runs
from qassay.runs.records import Frozen
from qassay.verdicts.intervals import Interval
from qassay.verdicts.results import AssertionResult, Report, Result, Verdict

CHANCE_P_VALUE = 1e-3
"""Above this, a first failure may well be one of the false alarms that `-p` allows."""

_MAX_REPORT_BYTES = 2**31


class PastRun(Frozen):
    """A finished run."""

    folder: str
    created: datetime
    verdict: Verdict


class HistoryPoint(Frozen):
    """An assertion's verdict in one run, which `run` gives as an index into `History.runs`."""

    run: int
    verdict: Verdict
    margin: float | None
    program_id: str
    fidelity: float | None = None
    fidelity_low: float | None = None
    fidelity_high: float | None = None
    value: float | None = None
    value_low: float | None = None
    value_high: float | None = None
    counterexample: dict[str, Any] | None = None
    inputs_tried: int | None = None
    inputs_possible: int | None = None
    assertion: AssertionResult = Field(exclude=True, repr=False)
    anchor: str = Field(exclude=True)


class DevicePoint(Frozen):
    """How a device did in one run."""

    run: int
    device_ratio: float
    device_ratio_low: float
    device_ratio_high: float
    device_failure: str | None

    @property
    def ratio(self) -> Interval:
        return Interval(self.device_ratio, self.device_ratio_low, self.device_ratio_high)


class Drift(Frozen):
    """A device that is over its limit in the latest run, or clearly worse than it usually was."""

    backend: str
    message: str


class Placed(Frozen):
    """An assertion of a program. Its `place` is in words, with its calls and its turn of a loop."""

    program: str
    file: str
    line: int
    text: str
    place: str


class Series(Placed):
    """One assertion through time, by backend. Its place is that of its latest run."""

    calls: tuple[int, ...]
    backends: dict[str, tuple[HistoryPoint, ...]]


class Failure(Placed):
    """An assertion that fails in the latest run.

    Attributes:
        new: Whether one of `backends` did not fail it in its previous verdict.
        since: The start of the first run of this streak of failures.
        reason: For the verdict on the first of `backends`, with the `facts` that were found there.
    """

    backends: tuple[str, ...]
    new: bool
    since: datetime
    reading: Reading
    explanation: str
    reason: str
    facts: dict[str, str]
    anchor: str = Field(exclude=True)


class Change(Frozen):
    """Something else that the latest run shows on one backend."""

    program: str
    backend: str
    line: int | None = None
    place: str
    message: str


class History(Frozen):
    """What `history --json` prints.

    Attributes:
        runs: Oldest first.
        recovered: Assertions that failed last time and now pass.
        unjudged: Programs that could not be run, assertions that are now only inconclusive, and
            failures that the latest run left out, or that its program no longer has.
        devices: By backend, where control circuits ran.
        skipped: Why each other run folder was left out.
    """

    format: Literal[1] = 1
    runs: tuple[PastRun, ...]
    failures: tuple[Failure, ...]
    recovered: tuple[Change, ...]
    unjudged: tuple[Change, ...]
    assertions: tuple[Series, ...]
    skipped: tuple[str, ...]
    devices: dict[str, tuple[DevicePoint, ...]] = {}  # noqa: RUF012
    drifts: tuple[Drift, ...] = ()


def read_history(folder: Path, *, last: int | None = None) -> History:
    """Return the history of the finished runs in `folder`.

    Args:
        last: How many runs to list and plot. A failure is still read against all of them.
    """
    loaded, skipped = _load(folder)
    first = max(len(loaded) - last, 0) if last else 0
    runs = [
        PastRun(folder=str(run.root), created=run.manifest.created, verdict=report.verdict)
        for run, report in loaded
    ]
    tracks: dict[tuple[str, str, int], dict[str, list[Seen]]] = defaultdict(dict)
    judged: dict[tuple[str, str], set[int]] = defaultdict(set)
    passes: dict[tuple[str, str, str], list[Seen]] = defaultdict(list)
    for (text, number), seen in _verdicts(loaded):
        label, backend = seen.result.label, seen.result.backend
        judged[label, backend].add(seen.run)
        tracks[label, text, number].setdefault(backend, []).append(seen)
        passes[label, text, backend] += [seen] * (seen.verdict is Verdict.PASS)

    latest = loaded[-1][1].results
    tried = {(result.label, result.backend) for result in latest}
    series, failures = [], []
    recovered: list[Change] = []
    unjudged = [
        Change(program=r.label, backend=r.backend, place=r.label, message=r.message or "")
        for r in latest
        if r.verdict is Verdict.ERROR
    ]
    for (program, text, _), track in tracks.items():
        if shown := {name: past for name, past in track.items() if past[-1].run >= first}:
            series.append(_series(program, shown, first))
        current = {name: past for name, past in track.items() if past[-1].run == len(runs) - 1}
        if any(past[-1].verdict is Verdict.FAIL for past in current.values()):
            backends = [result.backend for result in latest if result.label == program]
            # No diff tells a copy from its original for sure, so a copy shares the earlier passes.
            for name, past in current.items():
                shared = [seen for seen in passes[program, text, name] if seen.run < past[0].run]
                current[name] = shared + past
            failures.append(_failure(program, current, backends, runs))
        for name, past in track.items():
            now, line, message = past[-1], past[-1].assertion.line, ""
            later = [run for run in judged[program, name] if run > now.run]
            if name in current:
                message = _change(past)
            elif later == [len(runs) - 1] and failure_streak(past):
                gone = brief(now.assertion.text, 60)
                message = f"`{gone}` failed before, and has been deleted or rewritten."
            elif (program, name) in tried or later or name not in shown:
                continue  # Its error is listed, or the assertion is long gone.
            elif failure_streak(past):
                message = "Failed before, and was not in the latest run."
            if message:
                change = Change(
                    program=program, backend=name, line=line, place=now.place, message=message
                )
                (recovered if now.verdict is Verdict.PASS else unjudged).append(change)
    devices = _devices([report for _, report in loaded])
    return History(
        runs=tuple(runs[first:]),
        failures=tuple(sorted(failures, key=lambda failure: not failure.new)),
        recovered=tuple(recovered),
        unjudged=tuple(unjudged),
        assertions=tuple(series),
        skipped=tuple(skipped),
        devices={
            name: tuple(p.model_copy(update={"run": p.run - first}) for p in past if p.run >= first)
            for name, past in devices.items()
            if past[-1].run >= first
        },
        drifts=tuple(_drifts(devices, len(runs) - 1)),
    )


def _change(past: Sequence[Seen]) -> str:
    """Return what is new in an assertion's latest verdict, unless that is a failure."""
    *before, now = past
    if now.verdict is Verdict.FAIL:
        return ""
    ending = "passes" if now.verdict is Verdict.PASS else "is inconclusive"
    if failure_streak(before):
        return f"Failed before, and now {ending}."
    if before and before[-1].verdict is Verdict.PASS and now.verdict is not Verdict.PASS:
        return f"Passed before, and now {ending}."
    return ""


def _load(folder: Path) -> tuple[list[tuple[Run, Report]], list[str]]:
    loaded, skipped = [], []
    for root in find_runs(folder):
        try:
            run = Run.open(root)
            if not run.report_path.exists():
                raise InputError(f"{root} is not finished.")
            loaded.append((run, read_model(run.report_path, Report, max_bytes=_MAX_REPORT_BYTES)))
        except InputError as error:
            skipped.append(str(error))
    if not loaded:
        why = skipped[0] if skipped else "Give the folder that holds a campaign's run folders."
        raise InputError(f"No finished run is in {folder}. {why}")
    return sorted(loaded, key=lambda found: found[0].manifest.created), skipped


def _verdicts(loaded: Sequence[tuple[Run, Report]]) -> Iterator[tuple[tuple[str, int], Seen]]:
    """Yield every verdict, oldest first, after the key that its assertion keeps through edits."""
    versions: dict[str, Version] = defaultdict(Version)
    for index, (run, report) in enumerate(loaded):
        pairs = {(pair.entry.label, pair.entry.backend): pair for pair in run.pairs}
        for row, result in enumerate(report.results, 1):
            label, pair = result.label, pairs.get((result.label, result.backend))
            options = pair.entry.options if pair else None
            keys = versions[label].follow(result, pair)
            for n, (place, a) in enumerate(placed(result)):
                place += f" in {label}" * (label != a.file)
                yield keys[n], Seen(index, a, result, options, place, f"row-{row}-{n + 1}")


def _series(program: str, track: dict[str, list[Seen]], first: int) -> Series:
    newest = max((past[-1] for past in track.values()), key=lambda seen: seen.run)
    points = {
        name: tuple(
            HistoryPoint(
                run=s.run - first,
                program_id=s.program_id,
                assertion=s.assertion,
                anchor=s.anchor,
                **s.assertion.model_dump(include=set(HistoryPoint.model_fields)),
            )
            for s in past
            if s.run >= first
        )
        for name, past in track.items()
    }
    place = newest.assertion.model_dump(include={"file", "line", "calls", "text"})
    return Series(program=program, place=newest.place, backends=points, **place)


def _failure(
    program: str, current: dict[str, list[Seen]], backends: list[str], runs: list[PastRun]
) -> Failure:
    failing = {name: past for name, past in current.items() if past[-1].verdict is Verdict.FAIL}
    passing = [name for name, past in current.items() if past[-1].verdict is Verdict.PASS]
    silent = [name for name in backends if name not in failing and name not in passing]
    streaks = [failure_streak(past) for past in failing.values()]
    reading, explanation = read_failure(failing, passing, silent)
    if silent:
        explanation += f" There is no verdict on it from {listed(silent)}."
    assertion = streaks[0][-1].assertion
    lone = len(streaks) == 1 and len(streaks[0]) == 1
    if lone and (assertion.p_value or 0) > CHANCE_P_VALUE:
        explanation += f" The evidence is slight (p = {assertion.p_value:.2g}): it may be chance."
    return Failure(
        program=program,
        **assertion.model_dump(include={"file", "line", "text", "reason"}),
        place=streaks[0][-1].place,
        anchor=streaks[0][-1].anchor,
        backends=tuple(failing),
        new=any(len(found) == 1 for found in streaks),
        since=runs[min(found[0].run for found in streaks)].created,
        reading=reading,
        explanation=explanation,
        facts=facts(assertion),
    )


def _devices(reports: Sequence[Report]) -> dict[str, list[DevicePoint]]:
    """Return each device's ratio run by run: its middle result's, or its worst if that failed."""
    found = defaultdict(list)
    for run, report in enumerate(reports):
        rated: dict[str, list[Result]] = defaultdict(list)
        for result in sorted(report.results, key=lambda result: result.device_ratio or 0):
            rated[result.backend] += [result] if result.device_ratio is not None else []
        failed = {result.backend: result for result in failed_devices(report.results)}
        for backend, results in rated.items():
            if results:
                chosen = failed.get(backend) or results[len(results) // 2]
                fields = chosen.model_dump(include=set(DevicePoint.model_fields))
                found[backend].append(DevicePoint(run=run, **fields))
    return found


def _drifts(devices: dict[str, list[DevicePoint]], latest: int) -> Iterator[Drift]:
    for backend, (*before, now) in devices.items():
        if now.run != latest:
            continue
        usual = median(point.device_ratio for point in before or [now])
        ratio = times(now.device_ratio)
        over = " That is over its limit." * bool(now.device_failure)
        if before and has_risen([point.ratio for point in before], now.ratio):
            change = f"It drifted to {ratio} times its stated errors, from a usual {times(usual)}."
            yield Drift(backend=backend, message=change + over)
        elif over:
            yield Drift(backend=backend, message=f"It has {ratio} times its stated errors.{over}")
