"""The flow that prepares, submits, collects and verifies everything in a run folder."""

from pathlib import Path
from typing import Any

from prefect import flow
from prefect.client.schemas.objects import State

from qassay.flows.following import conduct_in_flow
from qassay.outputs import run_folder
from qassay.runs.folder import Run
from qassay.tasks.endings import end_flow
from qassay.tasks.outcomes import final_state


@flow(name="qassay-verify", persist_result=False, retries=0)
def verify_flow(folder: str) -> State[Any]:
    """Check each program's assertions on each backend.

    Args:
        folder: The run folder. Work that it already holds is not repeated.
    """
    run_folder(Path(folder)).check()
    return end_flow(final_state(conduct_in_flow(Run.open(Path(folder)))))
