"""Driving a campaign's run: each backend in a lane of its own, so that none waits for another."""

import contextvars
import dataclasses
import queue
import shlex
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from qassay.errors import BackendError, QassayError
from qassay.imports import one_import_at_a_time
from qassay.pipeline.campaign_budget import CampaignBudget, check_queue_is_clear
from qassay.pipeline.drive import Approver, Steps, drive
from qassay.pipeline.jobs import spent
from qassay.progress import progress
from qassay.providers.secrets import explained
from qassay.reports.html import write_html
from qassay.runs.campaign import CampaignRecord, Lane
from qassay.runs.folder import Pair, Run
from qassay.verdicts.results import Report, Result

PAID_CONCURRENCY = 4
"""Programs queued at once on a device. A simulator, which uses this machine, gets one."""

ESTIMATE_WAIT_SECONDS = 30.0
"""How long a backend waits for the estimates of others that spend under the same cap."""

INTERIM_SECONDS = 5.0
"""How long after a backend finishes its results are shown without the others'."""

_GIVE_UP_AFTER = 3
_STOP_SECONDS = 5.0

Value = TypeVar("Value")


def drive_campaign(
    run: Run,
    record: CampaignRecord,
    steps: Steps,
    *,
    on_backend: Callable[[Sequence[Result]], None] = lambda results: None,
) -> list[Result]:
    """Return a result for every pair, in the run's order. Finished work is not repeated.

    Args:
        on_backend: Called with a backend's results as soon as it has them all.
    """
    by_backend: dict[str, list[Pair]] = defaultdict(list)
    for pair in run.pairs:
        by_backend[pair.entry.backend].append(pair)
    gate = _Gate(run, record, by_backend)
    changed = threading.Event()
    with one_import_at_a_time(), progress(record.name, len(run.manifest.pairs)) as advance:
        lanes = {
            name: _Lane(pairs, record, steps, gate, advance) for name, pairs in by_backend.items()
        }
        pending, show_at = dict(lanes), None
        results: dict[str, Result] = {}
        try:
            for lane in lanes.values():
                lane.start(changed.set)
            while pending:
                changed.wait(0.25)
                changed.clear()
                for name, lane in list(pending.items()):
                    if lane.finished.is_set() or lane.is_overdue():
                        found = pending.pop(name).close()
                        results |= found
                        on_backend(list(found.values()))
                        show_at = show_at or time.monotonic() + INTERIM_SECONDS
                if pending and show_at and time.monotonic() > show_at:
                    write_html(run, Report.of(_in_order(run, results)), pending=list(pending))
                    show_at = None
        finally:
            for lane in lanes.values():
                lane.stopped.set()
            # Python cannot end cleanly while a thread is inside a simulator.
            deadline = time.monotonic() + _STOP_SECONDS
            for lane in pending.values():
                lane.finished.wait(max(deadline - time.monotonic(), 0))
    return _in_order(run, results)


def _in_order(run: Run, results: dict[str, Result]) -> list[Result]:
    return [results[entry.folder] for entry in run.manifest.pairs if entry.folder in results]


def _spawn(work: Callable[[], None]) -> threading.Thread:
    work = one_import_at_a_time()(work)  # A thread that is overdue outlives its campaign.
    # A daemon, so that a backend which never answers cannot keep the process alive.
    thread = threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True)
    thread.start()
    return thread


class _Gate:
    """Approves the cost of one vendor's backends together, so that all of them run or none."""

    def __init__(self, run: Run, record: CampaignRecord, backends: Iterable[str]) -> None:
        self.budget = CampaignBudget(run, record)
        self._run, self._record = run, record
        self._changed = threading.Condition()
        self._preparing = set(backends)
        self._asking: dict[str, Sequence[Pair]] = {}
        self._refusals: dict[str, Exception] = {}
        self._turns = {_vendor(name): threading.Lock() for name in self._preparing}

    def leave(self, backend: str) -> None:
        """Let the others go on without this backend."""
        with self._changed:
            self._preparing.discard(backend)
            self._changed.notify_all()

    def approve(self, backend: str, pairs: Sequence[Pair]) -> None:
        """Return if these prepared pairs may be submitted, and raise the reason if not."""
        if not all(pair.ledger_path.exists() for pair in pairs):
            check_queue_is_clear(self._run, self._record, backend)
        vendor = _vendor(backend)
        with self._changed:
            self._asking[backend] = pairs
            self.leave(backend)
            self._changed.wait_for(
                lambda: vendor not in map(_vendor, self._preparing), ESTIMATE_WAIT_SECONDS
            )
        with self._turns[vendor]:
            with self._changed:
                names = [name for name in self._asking if _vendor(name) == vendor]
                together = [pair for name in names for pair in self._asking.pop(name)]
            try:
                self.budget.approve(together)
            except Exception as error:
                self._refusals |= dict.fromkeys(names, error)
        if backend in self._refusals:
            raise self._refusals[backend]


@dataclasses.dataclass(frozen=True)
class _Refusing:
    """Stands in for the budget of a backend that the gate has turned down."""

    reason: Exception

    def approve(self, pairs: Iterable[Pair]) -> None:
        raise self.reason


def _vendor(backend: str) -> str:
    return backend.partition(":")[0]


class _Lane:
    """One backend's pairs, and the threads that work through them."""

    def __init__(
        self,
        pairs: Sequence[Pair],
        record: CampaignRecord,
        steps: Steps,
        gate: _Gate,
        advance: Callable[[float], None],
    ) -> None:
        self.finished, self.stopped = threading.Event(), threading.Event()
        self._pairs, self._gate, self._advance = pairs, gate, advance
        self._budget: Approver = gate.budget
        self._backend = pairs[0].entry.backend
        self._settings = record.lanes.get(self._backend, Lane())
        self._prepare = self._unless_stopped(steps.prepare)
        self._steps = dataclasses.replace(
            steps,
            prepare=Pair.plan,
            submit=self._unless_stopped(steps.submit),
            collect=self._unless_stopped(steps.collect),
            verify=self._unless_stopped(steps.verify),
        )
        self._results: dict[str, Result] = {}
        self._paid: list[Pair] = []
        self._outages: list[str] = []
        self._started = time.monotonic()

    def start(self, on_finish: Callable[[], None]) -> None:
        def work() -> None:
            try:
                self._work()
            finally:
                self._gate.leave(self._backend)
                self.finished.set()
                on_finish()

        _spawn(work)

    def is_overdue(self) -> bool:
        limit = self._settings.timeout_seconds
        return limit is not None and time.monotonic() - self._started > limit

    def close(self) -> dict[str, Result]:
        """Start nothing more, and return a result for each pair by its folder."""
        self.stopped.set()
        self._gate.leave(self._backend)
        done = dict(self._results)
        late = BackendError(
            f"{self._backend} did not finish within timeout_seconds. Any jobs stay queued. "
            f"To go on, run: qassay resume {shlex.quote(str(self._pairs[0].root))}"
        )
        return {p.entry.folder: done.get(p.entry.folder) or _error(p, late) for p in self._pairs}

    def _unless_stopped(self, step: Callable[[Pair], Value]) -> Callable[[Pair], Value]:
        def call(pair: Pair) -> Value:
            if self.stopped.is_set():
                raise _StoppedError
            return step(pair)

        return call

    def _work(self) -> None:
        self._each(self._pairs, self._begin, self._settings.concurrency or 1)
        if not self._paid or self.stopped.is_set():
            return
        try:
            self._gate.approve(self._backend, self._paid)
        except Exception as error:
            self._budget = _Refusing(error)  # What the backend has already is still collected.
        self._each(self._paid, self._complete, self._settings.concurrency or PAID_CONCURRENCY)

    def _begin(self, pair: Pair) -> None:
        """Prepare a pair. A free one runs at once; a paid one waits for the whole estimate."""
        recent = self._outages[-_GIVE_UP_AFTER:]
        if recent == recent[:1] * _GIVE_UP_AFTER and recent and not pair.plan_path.exists():
            raise BackendError(recent[0])  # Each try at a dead backend takes many retries.
        try:
            self._prepare(pair)
        except BackendError as error:
            self._outages.append(str(error))
            raise
        self._outages.clear()
        if pair.plan().paid:
            self._paid.append(pair)
        else:
            self._gate.leave(self._backend)
            self._complete(pair)

    def _complete(self, pair: Pair) -> None:
        (result,) = drive([pair], self._steps, self._budget)
        self._keep(pair, result)

    def _keep(self, pair: Pair, result: Result) -> None:
        self._results[pair.entry.folder] = result
        self._advance(1)

    def _each(self, pairs: Sequence[Pair], action: Callable[[Pair], None], workers: int) -> None:
        waiting: queue.SimpleQueue[Pair | None] = queue.SimpleQueue()
        for entry in [*pairs, *[None] * workers]:
            waiting.put(entry)

        def work() -> None:
            while not self.stopped.is_set() and (pair := waiting.get()):
                try:
                    action(pair)
                except _StoppedError:
                    return
                except Exception as error:
                    self._keep(pair, _error(pair, error))

        for thread in [_spawn(work) for _ in range(min(workers, len(pairs)))]:
            thread.join()


class _StoppedError(BaseException):
    """Ends a lane's thread between two steps."""


def _error(pair: Pair, error: Exception) -> Result:
    result = Result.from_error(pair.entry.program, pair.entry.backend, explained(error))
    try:
        return result.model_copy(update={"cost": spent(pair)})
    except QassayError:
        return result
