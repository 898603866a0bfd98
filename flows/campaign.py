"""The flow that a campaign's deployment runs, on its schedule or from the UI."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from prefect import flow, get_run_logger
from prefect.client.schemas.objects import State
from prefect.runtime import flow_run
from prefect.states import Cancelled
from pydantic import Field

from qassay.configs.campaign import load_campaign
from qassay.configs.options import MAX_SHOTS
from qassay.errors import QassayError
from qassay.flows.verification import conduct
from qassay.pipeline.campaign_runs import BusyError, next_run, select
from qassay.reports.text import printable
from qassay.tasks.endings import end_flow
from qassay.tasks.outcomes import announce, final_state, state_for
from qassay.verdicts.results import Result, Verdict


def _first_name() -> str:
    """Name a run for its file, until it is known what it runs. A skipped one keeps this name."""
    return printable(Path(flow_run.parameters["file"]).name)


@flow(name="qassay-campaign", flow_run_name=_first_name, persist_result=False, retries=0)
def campaign_flow(
    file: str,
    runs: str,
    programs: list[str] = [],  # noqa: B006 - Prefect's form shows an optional list poorly.
    backends: list[str] = [],  # noqa: B006
    shots: Annotated[int, Field(ge=1, le=MAX_SHOTS)] | None = None,
    seed: Annotated[int, Field(ge=0)] | None = None,
) -> State[Any]:
    """Run a campaign's programs on its backends, within the caps in its file.

    Args:
        file: The campaign file. It is read again for every run.
        runs: The folder that gets this run's folder.
        programs: Only these of the campaign's programs, by name or glob. Empty means all.
        backends: Only these of the campaign's backends, by name or glob. Empty means all.
        shots: Per slice, in place of what the file says.
        seed: In place of what the file says.
    """
    path = Path(file)
    try:
        campaign = select(load_campaign(path), programs, backends, shots=shots, seed=seed)
        with next_run(path, campaign, Path(runs)) as run:
            state = final_state(conduct(run))
    except BusyError as error:
        state = Cancelled(name="Skipped", message=printable(str(error)))
    except QassayError as error:
        get_run_logger().error("%s", printable(str(error)))
        announce([Result.from_error(file, "every backend", error)], root=Path(runs), campaign=None)
        state = state_for(Verdict.ERROR, str(error), error)
    with suppress(OSError, UnicodeError):  # A worker's console must not change the outcome.
        print(f"{state.timestamp:%Y-%m-%d %H:%M %Z}  {state.name}: {state.message}", flush=True)
    return end_flow(state)
