"""The caps on what a run may spend: in all, and in a campaign on each backend and each day."""

import math
import os
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from tempfile import TemporaryDirectory

from qassay.costs import Cost, describe
from qassay.errors import BackendError, InputError, WriteError
from qassay.files import writing
from qassay.pipeline.batches import new_jobs, provider_of
from qassay.pipeline.daily_caps import CAP_KEYS, booking, current_daily_caps
from qassay.pipeline.prepare import prepare
from qassay.pipeline.shared_jobs import JobPart, as_shared, share_jobs
from qassay.providers.protocol import NotFoundError
from qassay.providers.retry import retrying
from qassay.runs.campaigns import CampaignRecord, Caps
from qassay.runs.folder import Pair, Run, find_runs
from qassay.runs.ledger import Job, live_jobs, read_jobs
from qassay.stopping import raise_if_stopped
from qassay.wording import plural, resume_command


def cost_of(jobs: Iterable[Job]) -> Cost:
    """Return the estimated cost of `jobs` together."""
    return sum((job.cost for job in jobs), Cost())


def booked(pair: Pair) -> Cost:
    """Return the cost of every job in a pair's ledger that did, or may, reach the backend."""
    return cost_of(job for job in read_jobs(pair) if job.job_id or job.is_open)


def unsent(pair: Pair) -> list[Job]:
    """Return the jobs that `submit` may yet send for a prepared pair."""
    return [job for job in read_jobs(pair) if job.state == "sending"] + new_jobs(pair)


class RunBudget:
    """What a whole run has spent or been allowed to, over all its pairs and resumes.

    Args:
        campaign: The one that the run belongs to.
        dry_run: Ask only for the caps that are given, and book nothing against the day.
    """

    def __init__(
        self, run: Run, campaign: CampaignRecord | None = None, *, dry_run: bool = False
    ) -> None:
        self._run, self._campaign, self._dry_run = run, campaign, dry_run
        self._daily = current_daily_caps(campaign) if campaign else None
        self._lock = threading.Lock()
        self._allowed: dict[str, Cost] = {}
        self._clear_backends: set[str] = set()
        self._shared: list[list[JobPart]] = []
        self._sharing: set[str] = set()

    def approve(self, pairs: Iterable[Pair]) -> Cost:
        """Set aside the cost of what these prepared pairs have yet to submit, and return it.

        What is already on the backend may be collected, whatever the cap is now.

        Raises:
            InputError: With the estimate, if a cap is missing or would be passed.
        """
        asking = [
            (pair, jobs)
            for pair in pairs
            if pair.plan().paid and (jobs := unsent(pair))
            if not self._dry_run or _is_capped(pair, cost_of(jobs))
        ]
        if not asking:
            return Cost()
        shared = share_jobs(asking) if len(asking) > 1 else []
        asking = [(pair, as_shared(jobs, shared)) for pair, jobs in asking]
        costs = {job.key: job.cost for _, jobs in asking for job in jobs}
        with self._lock:
            raise_if_stopped()  # An approval that was left behind must not overrule a later one.
            # A job that may have been sent is booked already.
            asked = {
                pair.entry.folder: booked(pair) + cost_of(job for job in jobs if not job.created)
                for pair, jobs in asking
            }
            shares = {pair.entry.folder: booked(pair) for pair in self._run.pairs}
            shares |= self._allowed | asked
            for backend in {pair.entry.backend for pair, _ in asking}:
                self._check_backend_caps(backend, shares)
            # One that the backend surely never had gives its booking back.
            entries = (job for pair, _ in asking for job in read_jobs(pair))
            freed = {job.key: Cost() for job in entries if job.state == "refused"}
            with booking(freed | costs, self._daily, dry_run=self._dry_run):
                total = sum(shares.values(), Cost())
                for pair, _ in asking:
                    if problem := _above_caps(pair, asked[pair.entry.folder], total):
                        keys = " In a campaign file, the caps are max_cost and max_qpu_seconds."
                        raise InputError(problem + (keys if self._campaign else ""))
            self._allowed |= asked
            self._shared += shared
        return sum(costs.values(), Cost())

    def take_shared(self, pair: Pair) -> list[JobPart]:
        """Return the parts of a job that a pair is approved to share, if any, and only once."""
        with self._lock:
            for place, parts in enumerate(self._shared):
                if any(part.pair.entry.folder == pair.entry.folder for part in parts):
                    self._sharing.update(part.pair.entry.folder for part in parts)
                    return self._shared.pop(place)
        return []

    def has_shared(self, pair: Pair) -> bool:
        """Return whether a pair was approved at the price of a shared job that has been tried."""
        return pair.entry.folder in self._sharing

    def approve_first(self, pairs: Sequence[Pair]) -> Cost:
        """Do as `approve`, but tell whoever cannot afford the controls the price without them."""
        try:
            return self.approve(pairs)
        except WriteError:
            raise
        except InputError as refusal:
            optional = [pair for pair in pairs if _may_drop_controls(pair)]
            if not optional:
                raise
            others = (cost_of(unsent(pair)) for pair in pairs if pair not in optional)
            price = sum(map(_cost_without_controls, optional), sum(others, Cost()))
            raise InputError(
                f"{refusal} That price includes control circuits, which measure the noise. With "
                "--noise calibrated, which trusts the calibration instead, these jobs would cost "
                f"about {describe(price)}."
            ) from refusal

    def _check_backend_caps(self, backend: str, shares: dict[str, Cost]) -> None:
        limits = self._campaign.lanes.get(backend) if self._campaign else None
        own = (entry.folder for entry in self._run.manifest.pairs if entry.backend == backend)
        total = sum((shares[folder] for folder in own), Cost())
        for unit, key in CAP_KEYS.items():
            cap, amount = getattr(limits.caps if limits else Caps(), unit), getattr(total, unit)
            if cap is not None and amount > cap + 1e-9:
                raise InputError(
                    f"This run would cost about {describe(Cost(**{unit: amount}))} on {backend}, "
                    f"above the cap of {cap:g} set by its {key}."
                )

    def check_queue_is_clear(self, pair: Pair) -> None:
        """Refuse a campaign's new pair while the last run's jobs still wait on its backend.

        Raises:
            BackendError: Naming the run to resume.
        """
        backend = pair.entry.backend
        if not self._campaign or backend in self._clear_backends or pair.ledger_path.exists():
            return
        runs = self._run.root.resolve() / self._campaign.other_runs
        for root in reversed(list(find_runs(runs, depth=1))):
            try:
                other = Run.open(root)
                pairs = [theirs for theirs in other.pairs if theirs.entry.backend == backend]
                jobs = [(theirs, job) for theirs in pairs for job in read_jobs(theirs)]
            except InputError:
                continue
            if not jobs or other.manifest.created >= self._run.manifest.created:
                continue
            if queued := sum(_is_queued(theirs, job) for theirs, job in jobs):
                raise BackendError(
                    f"An earlier run still has {plural(queued, 'job')} queued on {backend}, so no "
                    f"more were sent. To collect them, run: {resume_command(root)}"
                )
            break
        self._clear_backends.add(backend)


def _is_queued(pair: Pair, job: Job) -> bool:
    """Ask about another run's job. Nothing is recorded, so that run's folder need not be held."""
    if job.state != "submitted":
        return False
    with suppress(NotFoundError):
        status = retrying(lambda: provider_of(pair).status(str(job.job_id)))
        return status.state in ("queued", "running")
    return False


def _is_capped(pair: Pair, cost: Cost) -> bool:
    return any(
        getattr(cost, unit) and getattr(pair.entry.options, key) is not None
        for unit, key in CAP_KEYS.items()
    )


def _may_drop_controls(pair: Pair) -> bool:
    options = pair.entry.options
    is_capped = options.max_cost is not None or options.max_qpu_seconds is not None
    is_default = options.noise is None and options.max_device_ratio is None
    return is_capped and is_default and not live_jobs(pair) and pair.plan().noise == "measured"


def _cost_without_controls(pair: Pair) -> Cost:
    """Return what a pair would cost under its calibration, by preparing it in a scratch folder."""
    with writing(pair.folder), TemporaryDirectory(dir=pair.folder.parent, prefix=".") as scratch:
        entry = pair.entry.model_copy(update={"folder": os.path.relpath(scratch, pair.root)})
        prepare(trusting := replace(pair, entry=entry).with_options(noise="calibrated"))
        return cost_of(new_jobs(trusting))


def _above_caps(pair: Pair, share: Cost, total: Cost) -> str:
    """Return why a pair's caps do not allow its share of the run's total, if they do not."""
    options = pair.entry.options
    if share == Cost() and options.max_cost is None and options.max_qpu_seconds is None:
        return f"{pair.entry.backend} can cost money. To allow that, give --max-cost."
    for unit, key in CAP_KEYS.items():
        cap, amount = getattr(options, key), getattr(total, unit)
        if getattr(share, unit) and (cap is None or amount > cap + 1e-9):
            above = "" if cap is None else f", above the cap of {cap:g}"
            return (
                f"This run would cost about {describe(Cost(**{unit: amount}))}{above}. To allow "
                f"that, give --{key.replace('_', '-')} {_rounded_up(amount)} or more."
            )
    return ""


def _rounded_up(amount: float) -> str:
    return f"{math.ceil(amount * 100 - 1e-7) / 100:.2f}".removesuffix(".00")
