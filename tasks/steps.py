"""The steps of a run as Prefect tasks."""

import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from prefect import Task, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.logging.handlers import APILogHandler
from prefect.utilities.annotations import quote

from qassay.pipeline import jobs
from qassay.pipeline.budget import Budget
from qassay.pipeline.drive import Steps, drive
from qassay.pipeline.prepare import follow_up, prepare
from qassay.pipeline.verify import verify
from qassay.providers.secrets import explained, without_secrets
from qassay.reports.text import printable
from qassay.runs.folder import Pair, Run
from qassay.tasks.endings import end_task
from qassay.tasks.outcomes import state_for, summarize
from qassay.verdicts.results import Result, Verdict

MAX_CHAINS = 50
"""The most pairs for which every step is a task, even where shots are free.

A task costs about half as much as a small simulation, and a larger graph cannot be read anyway.
"""

_TO_THE_UI = APILogHandler()


def _step(name: str) -> Callable[[Callable[[Pair], Any]], Task[..., Any]]:
    """Return a decorator that makes a task of a step.

    The run folder, not Prefect's cache, remembers finished work, and the providers retry for
    themselves, since only they know what is safe to send twice.
    """

    def decorate(function: Callable[[Pair], Any]) -> Task[..., Any]:
        def run(pair: Pair) -> Any:
            try:
                return function(pair)
            except Exception as error:
                told = explained(error)
                if told is not error:
                    get_run_logger().error("%s", without_secrets(traceback.format_exc()))
                return end_task(state_for(Verdict.ERROR, str(told), told))

        run.__name__ = run.__qualname__ = name
        return task(
            name=name,
            description=function.__doc__,
            task_run_name=name + " {pair.entry.program} on {pair.entry.backend}",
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
    return _judged(verify(pair))


def _judged(result: Result) -> State[Any]:
    return end_task(state_for(result.verdict, summarize(result), result))


def task_steps(run: Run) -> Steps:
    """Return steps that run as tasks of the current flow run, each linked to the one before."""
    latest: dict[str, State[Any]] = {}

    def linked(step: Task[..., Any]) -> Callable[[Pair], Any]:
        def call(pair: Pair) -> Any:
            state = _call(step, pair, after=latest.pop(pair.entry.folder, None))
            latest[pair.entry.folder] = state
            return state.result(raise_on_failure=False)

        return call

    chain = Steps(
        prepare=linked(prepare_task),
        submit=linked(submit_task),
        collect=linked(collect_task),
        follow_up=follow_up,
        verify=linked(verify_task),
    )
    return chain if len(run.manifest.pairs) <= MAX_CHAINS else _condensed(chain, run)


def _call(step: Task[..., Any], pair: Pair, *, after: State[Any] | None = None) -> State[Any]:
    """Run a task and return its state, or raise the error that it ended with."""
    # quote() spares Prefect a search through the pair for other tasks' results.
    state: State[Any] = step(quote(pair), wait_for=[after] if after else None, return_state=True)
    if isinstance(result := state.result(raise_on_failure=False), BaseException):
        raise result
    return state


def _condensed(chain: Steps, run: Run) -> Steps:
    """Return steps that keep the chain for a paid pair, and give a free one a single task."""

    @_step("verify")
    def whole_task(pair: Pair) -> Any:
        """Collect the counts, and judge each assertion by them."""
        (result,) = drive([pair], Steps(), Budget(run))
        return _judged(result)

    def begin(pair: Pair) -> None:
        _task_if_broken("prepare", prepare, pair)
        if pair.plan().paid:
            chain.prepare(pair)

    def send(pair: Pair) -> None:
        if pair.plan().paid:
            chain.submit(pair)
        else:
            _task_if_broken("submit", jobs.submit, pair)

    def end(pair: Pair) -> Any:
        if pair.plan().paid:
            return chain.verify(pair)
        return _call(whole_task, pair).result(raise_on_failure=False)

    return Steps(
        prepare=begin,
        submit=send,
        collect=lambda pair: pair.plan().paid and chain.collect(pair),
        follow_up=lambda pair: pair.plan().paid and follow_up(pair),
        verify=end,
    )


def _task_if_broken(name: str, step: Callable[[Pair], object], pair: Pair) -> None:
    """Take a step, which shows as a task only if it raises."""
    try:
        step(pair)
    except Exception as error:

        def broken(pair: Pair, error: Exception = error) -> None:
            raise error

        _call(_step(name)(broken), pair)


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
