"""The flow that prepares, submits, collects and verifies everything in a run folder."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import State, StateType
from prefect.context import FlowRunContext
from prefect.states import Crashed

from qassay.outputs import run_folder
from qassay.pipeline.budget import Budget
from qassay.pipeline.campaign import drive_campaign
from qassay.pipeline.drive import drive, finish
from qassay.reports.text import printable
from qassay.runs.campaign import campaign_of
from qassay.runs.folder import Run
from qassay.tasks.endings import end_flow
from qassay.tasks.outcomes import announce, final_state, publish
from qassay.tasks.steps import logging_to_the_ui, task_steps
from qassay.verdicts.results import Report


@flow(name="qassay-verify", persist_result=False, retries=0)
def verify_flow(folder: str) -> State[Any]:
    """Check each program's assertions on each backend.

    Args:
        folder: The run folder. Work that it already holds is not repeated.
    """
    run_folder(Path(folder)).check()
    return end_flow(final_state(conduct(Run.open(Path(folder)))))


def conduct(run: Run) -> Report:
    """Finish `run` within the current flow run, which gets its name, events and artifacts."""
    record = campaign_of(run.root)
    programs = _some([entry.program for entry in run.manifest.pairs], "programs")
    backends = _some([entry.backend for entry in run.manifest.pairs], "backends")
    subject = f"{programs} on {backends}"
    _take_over(run, f"{record.name}: {subject}" if record else subject)
    get_run_logger().info("The run folder is %s", printable(str(run.root.absolute())))

    tell = partial(announce, root=run.root, campaign=record.name if record else None)
    with logging_to_the_ui():
        if record:
            results = drive_campaign(run, record, task_steps(run), on_backend=tell)
        else:
            results = drive(run.pairs, task_steps(run), Budget(run))
            tell(results)
    report = finish(run, results)
    publish(report, root=run.root, name=record.name if record else subject)
    return report


def _some(names: Sequence[str], plural: str) -> str:
    distinct = list(dict.fromkeys(names))
    listed = ", ".join(distinct)
    return listed if len(distinct) == 1 or len(listed) <= 25 else f"{len(distinct)} {plural}"


def _take_over(run: Run, name: str) -> None:
    """Name and tag the current flow run, and end any that a killed process left for this folder."""
    context = FlowRunContext.get()
    assert context and context.flow_run and isinstance(context.client, SyncPrefectClient)
    client, current, tag = context.client, context.flow_run, f"run-{run.manifest.id}"
    running = {"type": {"any_": [StateType.RUNNING]}, "name": None}
    earlier = FlowRunFilter.model_validate({"tags": {"all_": [tag]}, "state": running})
    for left in client.read_flow_runs(flow_run_filter=earlier):
        killed: State[Any] = Crashed(message="Its process ended, and another flow run went on.")
        tasks = {"flow_run_id": {"any_": [left.id]}, "state": running}
        for task in client.read_task_runs(task_run_filter=TaskRunFilter.model_validate(tasks)):
            client.set_task_run_state(task.id, killed.fresh_copy(), force=True)
        client.set_flow_run_state(left.id, killed, force=True)
    current.name = printable(name)
    client.update_flow_run(current.id, name=current.name, tags=[*current.tags, tag])
