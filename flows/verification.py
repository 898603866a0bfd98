"""The flow that prepares, submits, collects and verifies everything in a run folder."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger
from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext

from qassay.pipeline.budget import Budget
from qassay.pipeline.campaign import drive_campaign
from qassay.pipeline.drive import drive, finish
from qassay.reports.text import printable
from qassay.runs.campaign import campaign_of
from qassay.runs.folder import Run
from qassay.tasks.outcomes import announce, final_state, publish
from qassay.tasks.steps import task_steps
from qassay.verdicts.results import Report


@flow(name="qassay-verify", persist_result=False, retries=0)
def verify_flow(folder: str) -> State[Any]:
    """Check each program's assertions on each backend.

    Args:
        folder: The run folder. Work that it already holds is not repeated.
    """
    return final_state(conduct(Run.open(Path(folder))))


def conduct(run: Run) -> Report:
    """Finish `run` within the current flow run, which gets its name, events and artifacts."""
    record = campaign_of(run.root)
    programs = _some([entry.program for entry in run.manifest.pairs], "programs")
    backends = _some([entry.backend for entry in run.manifest.pairs], "backends")
    subject = f"{programs} on {backends}"
    _rename(f"{record.name}: {subject}" if record else subject)
    get_run_logger().info("The run folder is %s", printable(str(run.root.absolute())))

    tell = partial(announce, root=run.root, campaign=record.name if record else None)
    if record:
        results = drive_campaign(run, record, task_steps(), on_backend=tell)
    else:
        results = drive(run.pairs, task_steps(), Budget(run))
        tell(results)
    report = finish(run, results)
    publish(report, root=run.root, name=record.name if record else subject)
    return report


def _some(names: Sequence[str], plural: str) -> str:
    distinct = list(dict.fromkeys(names))
    listed = ", ".join(distinct)
    return listed if len(distinct) == 1 or len(listed) <= 45 else f"{len(distinct)} {plural}"


def _rename(name: str) -> None:
    context = FlowRunContext.get()
    if context and context.flow_run:
        context.flow_run.name = printable(name)
        context.client.set_flow_run_name(context.flow_run.id, context.flow_run.name)
