"""A campaign as a Prefect deployment: served from this process, or handed to a work pool."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from uuid import UUID

from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from qassay.configs.campaign import Campaign
from qassay.errors import InputError
from qassay.flows.campaign import campaign_flow
from qassay.reports.answers import some
from qassay.reports.markdown import plain_markdown

_POLL_SECONDS = 3


def serve(file: Path, campaign: Campaign, runs: Path, *, ready: Callable[[], None]) -> None:
    """Start the campaign's runs from this process until it is stopped, then pause the schedule.

    Args:
        ready: Called once the deployment is registered.
    """
    # With room for one run only, the next would wait instead of seeing that it must be skipped.
    runner = Runner(name=f"qassay-{campaign.name}", query_seconds=_POLL_SECONDS, limit=2)
    deployment_id = runner.add_deployment(_deployment(file, campaign, runs))
    assert isinstance(deployment_id, UUID)
    _drop_old_schedules(deployment_id, campaign)
    ready()
    asyncio.run(runner.start())


def deploy(file: Path, campaign: Campaign, runs: Path, *, work_pool: str) -> None:
    """Register the campaign for a work pool's workers."""
    with get_client(sync_client=True) as client:
        try:
            client.read_work_pool(work_pool)
        except ObjectNotFound as error:
            raise InputError(
                f"The Prefect server has no work pool called {work_pool!r}. "
                "Create it with: prefect work-pool create NAME --type process"
            ) from error
    # Workers may not see each other's file locks, so here the server allows one run at a time.
    single = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)
    deployment_id = _deployment(file, campaign, runs, single).apply(work_pool_name=work_pool)
    assert isinstance(deployment_id, UUID)
    _drop_old_schedules(deployment_id, campaign)


def _deployment(
    file: Path, campaign: Campaign, runs: Path, limit: ConcurrencyLimitConfig | None = None
) -> RunnerDeployment:
    schedule = campaign.schedule
    deployment = RunnerDeployment.from_flow(
        campaign_flow,
        name=campaign.name,
        description="Checks the assertions of a campaign's programs on each of its backends.",
        schedules=[Cron(schedule.cron, timezone=schedule.timezone)] if schedule else [],
        paused=False,
        concurrency_limit=limit,
        parameters={"file": str(file.absolute()), "runs": str(runs.absolute())},
        tags=["qassay"],
        # By module, since the flow lives in the installed package and no code needs copying.
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    # In words, not as choices: globs are valid too, and so is a program that is added later.
    names = {"programs": campaign.programs, "backends": [b.name for b in campaign.backends]}
    for key, valid in names.items():
        field = deployment._parameter_openapi_schema.properties[key]
        field["description"] += f" It has: {plain_markdown(some(valid, 40))}"
    return deployment


def _drop_old_schedules(deployment_id: UUID, campaign: Campaign) -> None:
    """Prefect keeps a deployment's schedule when it is registered again without one."""
    if campaign.schedule is None:
        with get_client(sync_client=True) as client:
            for schedule in client.read_deployment_schedules(deployment_id):
                client.delete_deployment_schedule(deployment_id, schedule.id)
