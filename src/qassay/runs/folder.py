"""Where each file of a run lives."""

import os
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from qassay.configs.calibration import Calibration
from qassay.configs.options import options_from
from qassay.errors import InputError
from qassay.files import parse_json, read_model, read_text, reading, validate, write_text
from qassay.runs.records import (
    Executable,
    JobCounts,
    Manifest,
    PairEntry,
    Plan,
    StoredCounts,
    Variants,
)

CAMPAIGN_RECORD = "campaign.json"
EARLIER = "earlier"
"""The folder, in a run folder, that holds the runs which were there before it."""

_MAX_RECORD_BYTES = 2**31


@dataclass(frozen=True)
class Pair:
    """One program on one backend: the unit of work, and its folder within a run.

    Attributes:
        root: The run folder.
        run_id: Tells this run's jobs from those of another run of the same program.
        points: How many the program's sweep has on this backend, which share one `p_value`.
    """

    root: Path
    run_id: str
    entry: PairEntry
    points: int = 1

    def with_options(self, **changes: Any) -> "Pair":
        """Return it with other options or thresholds. What is stored stays as it is."""
        options = options_from(dict(self.entry.options) | changes)
        return replace(self, entry=self.entry.model_copy(update={"options": options}))

    @property
    def folder(self) -> Path:
        return self.root / self.entry.folder

    @property
    def program_path(self) -> Path:
        return self.folder.parent / "program.qasm"

    @property
    def includes_path(self) -> Path:
        return self.folder.parent / "includes.json"

    @property
    def written_path(self) -> Path:
        return self.folder.parent / "written.json"

    @property
    def calibration_path(self) -> Path:
        return self.folder / "calibration.json"

    @property
    def plan_path(self) -> Path:
        return self.folder / "plan.json"

    @property
    def ledger_path(self) -> Path:
        return self.folder / "ledger.json"

    def slice_path(self, number: int) -> Path:
        return self.folder / "slices" / f"slice_{number}.qasm"

    def executable_path(self, number: int) -> Path:
        return self.folder / "compiled" / f"slice_{number}.json"

    def round_path(self, number: int, round: int) -> Path:
        return self.folder / "compiled" / f"slice_{number}.round_{round}.json"

    def job_counts_path(self, key: str) -> Path:
        return self.folder / "counts" / f"{key}.json"

    def reused_path(self, number: int) -> Path:
        return self.folder / "counts" / f"reused_{number}.json"

    def counts_path(self, number: int) -> Path:
        return self.folder / "results" / f"slice_{number}.json"

    def per_shot_path(self, number: int) -> Path:
        return self.folder / "results" / f"slice_{number}.shots.json"

    def calibration(self) -> Calibration:
        return read_model(self.calibration_path, Calibration)

    def plan(self) -> Plan:
        """Return the plan. One of an earlier release gets what its format left unsaid."""
        plan = read_model(self.plan_path, Plan)
        if plan.format >= 3:
            return plan
        simulator = f"{self.entry.backend}:".startswith(("aer:", "braket:local:"))
        is_unasked = plan.noise == "calibrated" and self.entry.options.noise is None
        upgrade = {
            "simulator": simulator,
            "may_add_controls": plan.format == 2,
            "fell_back": is_unasked and not simulator,
        }
        return plan.model_copy(update=upgrade)

    def executable(self, number: int) -> Executable:
        text = _text(path := self.executable_path(number))
        for known, executable in tuple(_executables):
            if known == text:
                return executable
        try:
            executable = Executable.model_validate_json(text)
        except ValueError:  # The slower way names what is wrong.
            executable = read_model(path, Executable, max_bytes=_MAX_RECORD_BYTES)
        _executables.append((text, executable))
        return executable

    def write_executable(self, number: int, executable: Executable) -> None:
        write_text(self.executable_path(number), text := executable.compact_json())
        _executables.append((text, executable))

    def variants(self, number: int, round: int) -> tuple[Executable, ...]:
        with reading(path := self.round_path(number, round)):
            status = path.stat()
        return _variants(path.absolute(), status.st_ino, status.st_mtime_ns).executables

    def counts(self, number: int) -> StoredCounts:
        return read_model(self.counts_path(number), StoredCounts, max_bytes=_MAX_RECORD_BYTES)


def _text(path: Path) -> str:
    return read_text(path, max_bytes=_MAX_RECORD_BYTES)


_executables: deque[tuple[str, Executable]] = deque(maxlen=2)
"""The latest few, with their text. Each step reads them again, and a long one is slow to check."""


def read_job_counts(path: Path) -> JobCounts:
    """Return the file at a pair's `job_counts_path` or `reused_path`."""
    return _job_counts(_text(path), path)


@lru_cache(maxsize=2)
def _job_counts(text: str, path: Path) -> JobCounts:
    """Check a job's counts once, though each of its slices needs them."""
    return validate(JobCounts, parse_json(text, name=path), name=path)


@lru_cache(maxsize=8)
def _variants(path: Path, *version: int) -> Variants:
    """Read a round once, though each of its many jobs needs it."""
    return read_model(path, Variants, max_bytes=_MAX_RECORD_BYTES)


@dataclass(frozen=True)
class Run:
    """A run folder."""

    root: Path
    manifest: Manifest

    @classmethod
    def open(cls, root: Path) -> "Run":
        """Return the run stored in `root`."""
        if not (root / "run.json").is_file():
            raise InputError(f"{root} is not a run folder: it has no run.json.")
        return cls(root, read_model(root / "run.json", Manifest))

    @property
    def pairs(self) -> list[Pair]:
        entries = self.manifest.pairs
        points = Counter((entry.program, entry.backend) for entry in entries)
        return [Pair(self.root, self.manifest.id, e, points[e.program, e.backend]) for e in entries]

    @property
    def report_path(self) -> Path:
        return self.root / "report.json"


def find_runs(folder: Path, depth: int = 3) -> Iterator[Path]:
    """Yield `folder`, if it is a run folder, and the run folders below it."""
    if (folder / "run.json").is_file():
        yield folder
        folder = folder / EARLIER
    if depth and os.access(folder, os.R_OK | os.X_OK) and folder.is_dir():
        for child in sorted(folder.iterdir()):
            if child.is_dir() and os.access(child, os.X_OK):
                yield from find_runs(child, depth - 1)


def driving(root: Path, *, wait_seconds: float = 0) -> AbstractContextManager[object]:
    """Hold a folder for this process, to the end of a block. The system frees it if that dies."""
    try:
        return FileLock(root / ".lock", thread_local=False).acquire(timeout=wait_seconds)
    except Timeout as error:
        raise InputError(f"Another qassay process is working in {root}.") from error
    except OSError as error:
        raise InputError(f"Cannot work in {root}: {error.strerror}.") from error
