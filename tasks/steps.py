"""The steps of a run as Prefect tasks."""

from collections.abc import Callable
from typing import Any

from prefect import Task, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.utilities.annotations import quote

from qassay.errors import QassayError
from qassay.pipeline import jobs
from qassay.pipeline.drive import Steps
from qassay.pipeline.prepare import follow_up, prepare
from qassay.pipeline.verify import verify
from qassay.reports.text import printable
from qassay.runs.folder import Pair
from qassay.runs.ledger import read_jobs
from qassay.tasks.outcomes import state_for, summarize
from qassay.verdicts.results import Verdict


def _step(name: str) -> Callable[[Callable[[Pair], Any]], Task[..., Any]]:
    """Return a decorator that makes a task of a step.

    The run folder, not Prefect's cache, remembers finished work, and the providers retry for
    themselves, since only they know what is safe to send twice.
    """

    def decorate(function: Callable[[Pair], Any]) -> Task[..., Any]:
        def run(pair: Pair) -> Any:
            try:
                return function(pair)
            except QassayError as error:
                get_run_logger().error("%s", printable(str(error)))
                return state_for(Verdict.ERROR, str(error), error)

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
    for job in read_jobs(pair) if pair.plan().paid else ():
        get_run_logger().info("Job %s: %d shots of slices %s", job.job_id, job.shots, job.slices)


@_step("collect")
def collect_task(pair: Pair) -> None:
    """Wait for the jobs, and store their counts."""
    jobs.collect(pair)


@_step("verify")
def verify_task(pair: Pair) -> Any:
    """Judge each assertion by its counts."""
    result = verify(pair)
    return state_for(result.verdict, summarize(result), result)


def task_steps() -> Steps:
    """Return steps that run as tasks of the current flow run, each linked to the one before."""
    latest: dict[str, State[Any]] = {}

    def linked(step: Task[..., Any]) -> Callable[[Pair], Any]:
        def call(pair: Pair) -> Any:
            before = latest.pop(pair.entry.folder, None)
            # quote() spares Prefect a search through the pair for other tasks' results.
            state = step(quote(pair), wait_for=[before] if before else None, return_state=True)
            result = state.result(raise_on_failure=False)
            if isinstance(result, BaseException):
                raise result
            latest[pair.entry.folder] = state
            return result

        return call

    return Steps(
        prepare=linked(prepare_task),
        submit=linked(submit_task),
        collect=linked(collect_task),
        follow_up=follow_up,
        verify=linked(verify_task),
    )
