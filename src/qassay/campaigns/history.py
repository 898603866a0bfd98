"""A campaign's runs over time, and what each failure most likely means."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from qassay.configs.options import RunOptions
from qassay.errors import InputError
from qassay.files import read_model
from qassay.runs.folder import Run, find_runs
from qassay.verdicts.results import AssertionResult, Report, Result, Verdict

CHANCE_P_VALUE = 1e-3
"""Above this, a first failure may well be one of the false alarms that `-p` allows."""

_MAX_REPORT_BYTES = 2**31
_JUDGING_OPTIONS = ("thresholds", "shots", "equality", "calibration", "optimize")

Reading = Literal["bug", "drift", "device", "settings", "unclear"]


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True)


class PastRun(_Value):
    """A finished run."""

    folder: str
    created: datetime
    verdict: Verdict


class Point(_Value):
    """An assertion's verdict in one run, which `run` gives as an index into `History.runs`."""

    run: int
    verdict: Verdict
    margin: float | None
    program_id: str


class Series(_Value):
    """One assertion through time, by backend. Its place is that of its latest run."""

    program: str
    file: str
    line: int
    calls: tuple[int, ...]
    text: str
    backends: dict[str, tuple[Point, ...]]


class Failure(_Value):
    """An assertion that fails in the latest run.

    Attributes:
        new: Whether one of `backends` did not fail it in its previous verdict.
        since: The start of the first run of this spell of failures.
    """

    program: str
    file: str
    line: int
    text: str
    backends: tuple[str, ...]
    new: bool
    since: datetime
    reading: Reading
    explanation: str


class Change(_Value):
    """Something else that the latest run shows on one backend."""

    program: str
    backend: str
    line: int | None
    message: str


class History(_Value):
    """What `history --json` prints.

    Attributes:
        runs: Oldest first.
        recovered: Assertions that failed last time and now pass.
        unjudged: Programs that could not be run, assertions that are now only inconclusive, and
            failures that the latest run left out.
        skipped: Why each other run folder was left out.
    """

    format: Literal[1] = 1
    runs: tuple[PastRun, ...]
    failures: tuple[Failure, ...]
    recovered: tuple[Change, ...]
    unjudged: tuple[Change, ...]
    assertions: tuple[Series, ...]
    skipped: tuple[str, ...]


@dataclass(frozen=True)
class _Seen:
    run: int
    assertion: AssertionResult
    program_id: str
    options: RunOptions | None

    @property
    def verdict(self) -> Verdict:
        return self.assertion.verdict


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
    tracks: dict[tuple[object, ...], dict[str, list[_Seen]]] = defaultdict(dict)
    last_judged: dict[tuple[str, str], int] = {}
    for index, (run, report) in enumerate(loaded):
        options = {(entry.label, entry.backend): entry.options for entry in run.manifest.pairs}
        for result in report.results:
            used = options.get((result.label, result.backend))
            for key, assertion in _keyed(result):
                last_judged[result.label, result.backend] = index
                seen = _Seen(index, assertion, result.program_id, used)
                tracks[key].setdefault(result.backend, []).append(seen)

    latest = loaded[-1][1].results
    tried = {(result.label, result.backend) for result in latest}
    series, failures = [], []
    recovered: list[Change] = []
    unjudged = [
        Change(program=r.label, backend=r.backend, line=None, message=r.message or "")
        for r in latest
        if r.verdict is Verdict.ERROR
    ]
    for key, track in tracks.items():
        program = str(key[0])
        if shown := {name: past for name, past in track.items() if past[-1].run >= first}:
            series.append(_series(program, shown, first))
        current = {name: past for name, past in track.items() if past[-1].run == len(runs) - 1}
        if any(past[-1].verdict is Verdict.FAIL for past in current.values()):
            backends = [result.backend for result in latest if result.label == program]
            failures.append(_failure(program, current, backends, runs))
        for name, past in shown.items():
            now = past[-1]
            if name in current:
                message = _change(past)
            elif (program, name) in tried or now.run < last_judged[program, name]:
                continue  # Its error is listed, or the assertion is gone from the program.
            else:
                message = "Failed before, and was not in the latest run." if _spell(past) else ""
            if message:
                change = Change(
                    program=program, backend=name, line=now.assertion.line, message=message
                )
                (recovered if now.verdict is Verdict.PASS else unjudged).append(change)
    return History(
        runs=tuple(runs[first:]),
        failures=tuple(sorted(failures, key=lambda failure: not failure.new)),
        recovered=tuple(recovered),
        unjudged=tuple(unjudged),
        assertions=tuple(series),
        skipped=tuple(skipped),
    )


def _change(past: Sequence[_Seen]) -> str:
    """Return what is new in an assertion's latest verdict, unless that is a failure."""
    *before, now = past
    if now.verdict is Verdict.FAIL:
        return ""
    ending = "passes" if now.verdict is Verdict.PASS else "is inconclusive"
    if _spell(before):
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


def _keyed(result: Result) -> Iterator[tuple[tuple[object, ...], AssertionResult]]:
    """Name each assertion by its text, not its line, which moves when the program is edited."""
    repeats: Counter[str] = Counter()
    for assertion in result.assertions:
        text = "".join(assertion.text.split())
        repeats[text] += 1
        yield (result.label, text, repeats[text]), assertion


def _series(program: str, track: dict[str, list[_Seen]], first: int) -> Series:
    newest = max((past[-1] for past in track.values()), key=lambda seen: seen.run).assertion
    points = {
        name: tuple(
            Point(
                run=s.run - first,
                verdict=s.verdict,
                margin=s.assertion.margin,
                program_id=s.program_id,
            )
            for s in past
            if s.run >= first
        )
        for name, past in track.items()
    }
    place = newest.model_dump(include={"file", "line", "calls", "text"})
    return Series(program=program, backends=points, **place)


def _spell(past: Sequence[_Seen]) -> list[_Seen]:
    """Return the failures since the last pass."""
    failures = []
    for seen in reversed(past):
        if seen.verdict is Verdict.PASS:
            break
        if seen.verdict is Verdict.FAIL:
            failures.append(seen)
    return failures[::-1]


def _failure(
    program: str, current: dict[str, list[_Seen]], backends: list[str], runs: list[PastRun]
) -> Failure:
    failing = {name: past for name, past in current.items() if past[-1].verdict is Verdict.FAIL}
    passing = [name for name, past in current.items() if past[-1].verdict is Verdict.PASS]
    silent = [name for name in backends if name not in failing and name not in passing]
    spells = [_spell(past) for past in failing.values()]
    reading, explanation = _read(failing, passing, silent)
    if silent:
        explanation += f" There is no verdict on it from {_listed(silent)}."
    assertion = spells[0][-1].assertion
    lone = len(spells) == 1 and len(spells[0]) == 1
    if lone and (assertion.p_value or 0) > CHANCE_P_VALUE:
        explanation += f" The evidence is slight (p = {assertion.p_value:.2g}): it may be chance."
    return Failure(
        program=program,
        file=assertion.file,
        line=assertion.line,
        text=assertion.text,
        backends=tuple(failing),
        new=any(len(spell) == 1 for spell in spells),
        since=runs[min(spell[0].run for spell in spells)].created,
        reading=reading,
        explanation=explanation,
    )


def _read(
    failing: dict[str, list[_Seen]], passing: list[str], silent: list[str]
) -> tuple[Reading, str]:
    """Weigh what differs from the last pass on each failing backend."""
    same: dict[str, tuple[_Seen, _Seen]] = {}
    edited, edited_since, held_before = [], [], False
    for name, past in failing.items():
        passes = [seen for seen in past if seen.verdict is Verdict.PASS]
        alike = [seen for seen in passes if seen.program_id == past[-1].program_id]
        held_before |= bool(passes)
        if alike:
            same[name] = alike[-1], past[-1]
        elif passes and _spell(past)[0].program_id == passes[-1].program_id:
            edited_since.append(name)
        elif passes:
            edited.append(name)
    where = _listed(list(failing))
    everywhere = where if silent or len(failing) == 1 else "every backend"
    elsewhere = f" It passes on {_listed(passing)}." if passing else ""

    if not passing and (edited or not held_before):
        if edited and len(failing) == 1:
            return "bug", (
                f"The program changed, and now fails on {where}: likely a bug, though with one "
                "backend, drift would look the same."
            )
        if edited:
            return "bug", f"The program changed, and now fails on {everywhere}: a bug."
        if len(failing) > 1:
            return "bug", f"It has never passed, and fails on {everywhere}: a bug."
        return "unclear", f"It has never passed, and only {where} judged it: add another backend."
    if edited:
        return "unclear", (
            f"The program changed, and now fails on {where}.{elsewhere} Either the bug is too "
            "small to show everywhere, or the device drifted: run the old program there."
        )
    if edited_since:
        return "unclear", (
            f"It began to fail on {_listed(edited_since)} with no edit, and the program has "
            f"changed since.{elsewhere} Either the device is still off, or the edit added a bug."
        )
    if not same:
        return "device", (
            f"It has never passed on {where}.{elsewhere} Either the device is noisier than its "
            "calibration says, or a small bug shows only there."
        )
    if all(changed := [_changed_options(*ends) for ends in same.values()]):
        keys = _listed(sorted({key for keys in changed for key in keys}))
        return "settings", f"The same program now fails on {where}, after a change of {keys}."
    if not passing and len(same) > 1:
        return "unclear", (
            f"The same program now fails on {everywhere}. Devices seldom drift together: "
            "look for what they share, such as a calibration file or an upgrade."
        )
    those = "that device" if len(failing) == 1 else "those devices"
    return "drift", f"The same program now fails on {where}: {those} drifted.{elsewhere}"


def _changed_options(before: _Seen, after: _Seen) -> list[str]:
    if before.options is None or after.options is None:
        return []
    return [
        key
        for key in _JUDGING_OPTIONS
        if getattr(before.options, key) != getattr(after.options, key)
    ]


def _listed(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
