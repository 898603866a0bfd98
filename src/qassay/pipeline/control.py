"""Acting on a run that has stopped: seeing what is out, cancelling it, and trying again."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

from qassay.errors import QassayError
from qassay.files import reading, write_model
from qassay.pipeline.batches import forget_providers, provider_of
from qassay.pipeline.jobs import look_up, read_results, refresh
from qassay.providers.local import LocalProvider
from qassay.providers.protocol import NotFoundError
from qassay.providers.retry import retrying
from qassay.runs.campaign import campaign_of
from qassay.runs.folder import Pair, Run
from qassay.runs.ledger import Job, read_jobs, record


def open_jobs(run: Run) -> list[tuple[Pair, Job]]:
    """Return the jobs that may still be on a backend, going by the ledgers alone."""
    return [(pair, job) for pair in run.pairs for job in read_jobs(pair) if job.is_open]


def stored_files(root: Path) -> list[Path]:
    """Return each program of the run in `root`, if there is one, and the folder of its copy."""
    with suppress(QassayError):
        pairs = Run.open(root).pairs
        named = {Path(pair.entry.program) for pair in pairs}
        return [*{pair.folder.parent for pair in pairs}, *filter(os.path.isfile, named)]
    return []


def queued_notice(root: Path) -> str:
    """Return what a run still has on paid backends and what to do about it, if it has anything."""
    try:
        remote = [(pair, job) for pair, job in open_jobs(Run.open(root)) if pair.plan().paid]
    except QassayError:
        return ""
    if not remote:
        return ""
    lines = ["Still queued or running:"]
    for pair, job in remote:
        doubt = ", if it arrived" if job.job_id is None else ""
        lines.append(f"  {pair.entry.program} on {pair.entry.backend}: job {job.label}{doubt}")
    folder = shlex.quote(str(root))
    return "\n".join(
        [*lines, f"To go on:  qassay resume {folder}", f"To cancel: qassay cancel {folder}"]
    )


def cancel_job(pair: Pair, job: Job) -> Job:
    """Ask the backend to drop an open job, and return the job as it then stands."""
    provider = provider_of(pair)
    if isinstance(provider, LocalProvider):
        return record(pair, job, state="cancelled")
    job_id = job.job_id or retrying(lambda: look_up(provider, job))
    if job_id is None:
        return record(pair, job, state="cancelled", reason="it never reached the backend")
    known = refresh(pair, record(pair, job, job_id=job_id, state="submitted"))
    if not known.is_open:
        return known
    retrying(lambda: provider.cancel(job_id))
    return refresh(pair, known)


def release_failed(pair: Pair) -> None:
    """Let the next `submit` send new jobs in place of those that ended without counts."""
    for job in read_jobs(pair):
        if job.state == "submitted" and pair.plan().paid:
            try:
                job = refresh(pair, job)
            except NotFoundError as error:
                record(pair, job, state="unusable", reason=str(error), replaced=True)
                continue
        if job.has_failed and (job.state != "unusable" or read_results(pair, job) is None):
            record(pair, job, replaced=True)


def forget_plan(pair: Pair) -> None:
    """Remove what `prepare` wrote, so that the device is read again."""
    if not pair.plan_path.exists():
        return
    forget_providers()
    numbers = [planned.number for planned in pair.plan().slices]
    slices = [path(n) for n in numbers for path in (pair.slice_path, pair.executable_path)]
    for path in pair.plan_path, pair.calibration_path, *slices:
        with reading(path):
            path.unlink(missing_ok=True)


def ready_to_resume(run: Run, *, resubmit: bool) -> None:
    """Release failed jobs if asked, and drop each plan for a device that no job rests on.

    Such a plan may be days old, and the device has been calibrated since.
    """
    for pair in run.pairs:
        # Whatever is wrong with this pair is reported when it is driven.
        with suppress(QassayError):
            if resubmit:
                release_failed(pair)
            relied_on = any(not job.replaced for job in read_jobs(pair))
            if not relied_on and pair.plan().paid and not pair.counts_path(1).parent.exists():
                forget_plan(pair)


def clear_unstarted(root: Path) -> None:
    """Make way for a new run in `root`, if the one there never submitted anything."""
    if not (root / "run.json").exists() or campaign_of(root):
        return
    pairs = Run.open(root).pairs
    inside = all(pair.folder.parent.resolve().parent == root.resolve() for pair in pairs)
    if not inside or any(pair.ledger_path.exists() for pair in pairs):
        return
    with reading(root):
        for pair in pairs:
            forget_plan(pair)
            pair.calibration_path.unlink(missing_ok=True)
            pair.program_path.unlink(missing_ok=True)
            pair.includes_path.unlink(missing_ok=True)
            inner = pair.slice_path(1).parent, pair.executable_path(1).parent
            for folder in *inner, pair.folder, pair.folder.parent:
                with suppress(OSError):  # It stays if anything else is in it.
                    folder.rmdir()
        for name in "report.json", "report.html", "run.json":
            (root / name).unlink(missing_ok=True)


def with_caps(run: Run, **caps: float | None) -> Run:
    """Return `run` with the caps that are given, which then hold for later resumes too."""
    changes = {name: cap for name, cap in caps.items() if cap is not None}
    if not changes:
        return run
    pairs = tuple(
        entry.model_copy(update={"options": entry.options.model_copy(update=changes)})
        for entry in run.manifest.pairs
    )
    manifest = run.manifest.model_copy(update={"pairs": pairs})
    write_model(run.root / "run.json", manifest)
    return Run(run.root, manifest)
