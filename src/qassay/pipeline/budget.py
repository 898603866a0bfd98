"""The caps on what a run may spend."""

import math
import threading
from collections.abc import Iterable

from qassay.costs import Cost, describe
from qassay.errors import InputError
from qassay.pipeline.batches import new_jobs
from qassay.runs.folder import Pair, Run
from qassay.runs.ledger import Job, read_jobs

_CAPS = {
    "usd": ("max_cost", "--max-cost"),
    "qpu_seconds": ("max_qpu_seconds", "--max-qpu-seconds"),
}


def cost_of(jobs: Iterable[Job]) -> Cost:
    """Return the estimated cost of `jobs` together."""
    return sum((job.cost for job in jobs), Cost())


def booked(pair: Pair) -> Cost:
    """Return the cost of every job in a pair's ledger that did, or may, reach the backend."""
    return cost_of(job for job in read_jobs(pair) if job.job_id or job.is_open)


def unsent(pair: Pair) -> list[Job]:
    """Return the jobs that `submit` may yet send for a prepared pair."""
    return [job for job in read_jobs(pair) if job.state == "sending"] + new_jobs(pair)


class Budget:
    """What a whole run has spent or been allowed to, over all its pairs and resumes."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._lock = threading.Lock()
        self._allowed: dict[str, Cost] = {}

    def approve(self, pairs: Iterable[Pair]) -> None:
        """Set aside the cost of what these prepared pairs have yet to submit.

        Raises:
            InputError: With the estimate, if a cap is missing or would be passed.
        """
        paid = [pair for pair in pairs if pair.plan_path.exists() and pair.plan().paid]
        if not paid:
            return
        with self._lock:
            asked = {pair.entry.folder: booked(pair) + cost_of(new_jobs(pair)) for pair in paid}
            shares = {pair.entry.folder: booked(pair) for pair in self._run.pairs}
            total = sum((shares | self._allowed | asked).values(), Cost())
            for pair in paid:
                # What is already on the backend may be collected, whatever the cap is now.
                if unsent(pair):
                    _check_caps(pair, asked[pair.entry.folder], total)
            self._allowed |= asked


def _check_caps(pair: Pair, share: Cost, total: Cost) -> None:
    options = pair.entry.options
    if share == Cost() and options.max_cost is None and options.max_qpu_seconds is None:
        raise InputError(f"{pair.entry.backend} can cost money. To allow that, give --max-cost.")
    for unit, (option, flag) in _CAPS.items():
        if not getattr(share, unit):
            continue
        cap, amount = getattr(options, option), getattr(total, unit)
        estimate = f"This run would cost about {describe(Cost(**{unit: amount}))}"
        if cap is None:
            raise InputError(
                f"{estimate}. To allow that, give {flag} {_rounded_up(amount)} or more."
            )
        if amount > cap + 1e-9:
            raise InputError(
                f"{estimate}, above the cap of {cap:g}. To allow that, give {flag} "
                f"{_rounded_up(amount)} or more."
            )


def _rounded_up(amount: float) -> str:
    return f"{math.ceil(amount * 100 - 1e-7) / 100:.2f}".removesuffix(".00")
