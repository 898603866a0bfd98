"""The steps of a run as Prefect tasks. Their work is in `pipeline/steps.py`.

The run folder, not Prefect's cache, remembers finished work. Prefect retries the steps that only
read from a backend, once the provider's own tries at an outage are used up. It never retries
`submit`, since only the ledger knows what is safe to send again.
"""

import logging
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from prefect import Task, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.context import TaskRunContext
from prefect.futures import PrefectConcurrentFuture
from prefect.logging.handlers import APILogHandler
from prefect.states import Cancelled, Completed
from prefect.utilities.annotations import quote

from qassay.pipeline.schedule import StepCall
from qassay.pipeline.steps import Step
from qassay.providers.protocol import TransientError
from qassay.providers.secrets import explained, without_secrets
from qassay.reports.text import printable
from qassay.tasks.artifacts import publish_evidence
from qassay.tasks.states import end_task, result_state, state_for
from qassay.verdicts.results import Verdict


def _step(name: str, *, retries: int) -> Callable[[Callable[..., Any]], Task[..., Any]]:
    return task(
        name=name,
        task_run_name=name + " {call.subject}",
        retries=retries,
        cache_policy=NO_CACHE,
        persist_result=False,
    )


@_step("prepare", retries=1)
def prepare(call: StepCall) -> State[Any]:
    """Slice and compile the program for the backend, and plan its shots."""
    return _state_after(call)


@_step("approve", retries=0)
def approve(call: StepCall) -> State[Any]:
    """Hold the price of a vendor's first jobs to the caps, so that all are sent or none."""
    return _state_after(call)


@_step("submit", retries=0)
def submit(call: StepCall) -> State[Any]:
    """Send the jobs that the backend does not have yet. Each is in the ledger before it leaves."""
    return _state_after(call)


@_step("collect", retries=3)
def collect(call: StepCall) -> State[Any]:
    """Wait for the jobs, and store their counts."""
    return _state_after(call)


@_step("decide", retries=0)
def decide(call: StepCall) -> State[Any]:
    """Judge the counts, and plan another round if one could decide more and the caps allow it."""
    return _state_after(call)


@_step("verify", retries=0)
def verify(call: StepCall) -> State[Any]:
    """Give each assertion its verdict, and a failure its suspect lines and likeliest repair."""
    return _state_after(call)


_TASKS = {Step(step.name): step for step in (prepare, approve, submit, collect, decide, verify)}


class TaskChains:
    """Submits steps to the flow's task runner, each linked in the graph to the one before it."""

    def __init__(self) -> None:
        self._latest: dict[str, PrefectConcurrentFuture[Any]] = {}

    def submit(self, call: StepCall) -> Future[Any]:
        folders = [pair.entry.folder for pair in call.pairs]
        upstream = [self._latest.pop(folder) for folder in folders if folder in self._latest]
        step: Any = verify if call.runs_through else _TASKS[call.step]
        # quote() spares Prefect a search through the call for other tasks' results.
        future: PrefectConcurrentFuture[Any] = step.submit(quote(call), wait_for=upstream or None)
        if call.step is not Step.VERIFY:
            self._latest |= dict.fromkeys(folders, future)
        return future.wrapped_future


def _state_after(call: StepCall) -> State[Any]:
    """Take the step, log what it did, and return its task's state. It raises only to be retried."""
    logger = get_run_logger()
    try:
        outcome = call()
    except Exception as error:
        if call.is_interrupted:
            return Cancelled(message=str(error))
        if isinstance(error.__cause__, TransientError) and _has_retries_left():
            raise
        if (told := explained(error)) is not error:
            logger.error("%s", without_secrets(traceback.format_exc()))
        return end_task(state_for(Verdict.ERROR, str(told)))
    if outcome.result:
        publish_evidence(outcome.result)
        return end_task(result_state(outcome.result), outcome.result)
    logger.info("%s", printable(outcome.summary))
    for note in outcome.notes:
        logger.warning("%s", printable(note))
    return Completed(message=printable(outcome.summary.partition("\n")[0]))


def _has_retries_left() -> bool:
    context = TaskRunContext.get()
    return bool(context and context.task_run.run_count <= context.task.retries)


_TO_THE_UI = APILogHandler()


@contextmanager
def logging_to_the_ui() -> Iterator[None]:
    """Add the pipeline's remarks, such as estimates, job ids and retries, to the run's logs."""
    logger = logging.getLogger("qassay")
    level = logger.level
    logger.setLevel(min(logger.getEffectiveLevel(), logging.INFO))
    logger.addHandler(_TO_THE_UI)
    try:
        yield
    finally:
        logger.removeHandler(_TO_THE_UI)
        logger.setLevel(level)
