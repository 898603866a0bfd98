"""The steps of a run as Prefect tasks."""

import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from uuid import UUID

from prefect import Task, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.logging.handlers import APILogHandler
from prefect.runtime import task_run
from prefect.utilities.annotations import quote

from qassay.errors import QassayError
from qassay.pipeline import jobs
from qassay.pipeline.lanes import Steps
from qassay.pipeline.prepare import prepare
from qassay.pipeline.verify import verify
from qassay.providers.secrets import explained, without_secrets
from qassay.reports.text import printable
from qassay.runs.folder import Pair, Run
from qassay.tasks.endings import end_task
from qassay.tasks.outcomes import publish_evidence, result_state, state_for
from qassay.verdicts.results import Verdict

MAX_CHAINS = 50
"""The most pairs for which every step is a task, even where shots are free.

A task costs about half as much as a small simulation, and a larger graph cannot be read anyway.
"""

RUNNING_TASKS: dict[UUID, str] = {}
"""The task runs that this process is inside, each with the id of its run."""

_TO_THE_UI = APILogHandler()


def _step(name: str) -> Callable[[Callable[[Pair], Any]], Task[..., Any]]:
    """Return a decorator that makes a task of a step.

    The run folder, not Prefect's cache, remembers finished work, and the providers retry for
    themselves, since only they know what is safe to send twice.
    """

    def decorate(function: Callable[[Pair], Any]) -> Task[..., Any]:
        def run(pair: Pair) -> Any:
            running = UUID(str(task_run.id))
            RUNNING_TASKS[running] = pair.run_id
            try:
                return function(pair)
            except Exception as error:
                told = explained(error)
                if told is not error:
                    get_run_logger().error("%s", without_secrets(traceback.format_exc()))
                return end_task(state_for(Verdict.ERROR, str(told), told))
            finally:
                RUNNING_TASKS.pop(running, None)

        run.__name__ = run.__qualname__ = name
        return task(
            name=name,
            description=function.__doc__,
            task_run_name=name + " {pair.entry.label} on {pair.entry.backend}",
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=0,
        )(run)

    return decorate


@_step("prepare")
def prepare_task(pair: Pair) -> None:
    """Slice the program for the backend, and plan the shots."""
    for note in prepare(pair).notes:
        get_run_logger().warning("%s", printable(note))


@_step("submit")
def submit_task(pair: Pair) -> None:
    """Send the jobs that the backend does not have yet."""
    jobs.submit(pair)


@_step("collect")
def collect_task(pair: Pair) -> None:
    """Wait for the jobs, and store their counts."""
    jobs.collect(pair)


@_step("verify")
def verify_task(pair: Pair) -> Any:
    """Judge each assertion by its counts."""
    result = verify(pair)
    publish_evidence(result, pair)
    return end_task(result_state(result))


def task_steps(run: Run) -> Steps:
    """Return steps that run as tasks of the current flow run, each linked to the one before."""
    latest: dict[str, State[Any]] = {}
    condensed = len(run.manifest.pairs) > MAX_CHAINS

    def linked(step: Task[..., Any], pair: Pair) -> Any:
        state = _call(step, pair, after=latest.pop(pair.entry.folder, None))
        latest[pair.entry.folder] = state
        return state.result(raise_on_failure=False)

    def broken(name: str, pair: Pair, error: Exception) -> None:
        def fail(pair: Pair) -> None:
            raise error

        linked(_step(name)(fail), pair)

    def shown(step: Task[..., Any], plain: Callable[[Pair], object]) -> Callable[[Pair], None]:
        """In a large run, a free pair's step shows as a task only if it raises."""

        def call(pair: Pair) -> None:
            try:
                is_task = not condensed or prepare(pair).paid
                if not is_task:
                    plain(pair)
            except Exception as error:
                broken(step.name, pair, error)
            else:
                if is_task:
                    linked(step, pair)

        return call

    def refused(pair: Pair, reason: QassayError) -> None:
        with suppress(QassayError):
            broken("approve", pair, reason)

    return Steps(
        prepare=shown(prepare_task, prepare),
        refused=refused,
        submit=shown(submit_task, jobs.submit),
        collect=shown(collect_task, jobs.collect),
        verify=partial(linked, verify_task),
    )


def _call(step: Task[..., Any], pair: Pair, *, after: State[Any] | None = None) -> State[Any]:
    """Run a task and return its state, or raise the error that it ended with."""
    # quote() spares Prefect a search through the pair for other tasks' results.
    state: State[Any] = step(quote(pair), wait_for=[after] if after else None, return_state=True)
    if isinstance(result := state.result(raise_on_failure=False), BaseException):
        raise result
    return state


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
