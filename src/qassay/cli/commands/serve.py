"""`qassay serve`: a campaign on its schedule, with the Prefect UI."""

from __future__ import annotations

import argparse
import signal
from pathlib import Path
from typing import TYPE_CHECKING

from qassay.cli import arguments
from qassay.errors import ExitStatus, InputError
from qassay.outputs import Outputs

if TYPE_CHECKING:
    from qassay.configs.campaign import Campaign

DEFAULT_PORT = 4200


def add_parser(subparsers: arguments.Subparsers) -> argparse.ArgumentParser:
    parser = subparsers.add_parser(
        "serve",
        help="run a campaign on its schedule, with the Prefect UI",
        description="Run a campaign on its schedule until stopped. Unless PREFECT_API_URL or a "
        "Prefect profile names a server, one is started on 127.0.0.1.",
    )
    parser.add_argument("file", type=Path, metavar="FILE.toml")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="gets a folder for each run (default: `runs` in the file, or qassay-runs/NAME)",
    )
    parser.add_argument(
        "--port",
        type=arguments.whole_number(0, 65535),
        help=f"for the server that is started (default: {DEFAULT_PORT}, or a free one)",
    )
    parser.add_argument(
        "--work-pool",
        metavar="NAME",
        help="only register the deployment, for this pool's workers on the configured server",
    )
    return parser


def outputs(args: argparse.Namespace) -> Outputs:
    from qassay.campaigns.starting import campaign_outputs

    # A pool's workers write on their own machines, and each run checks there.
    return Outputs() if args.work_pool else campaign_outputs(args.file, args.out, is_one_run=False)


def execute(args: argparse.Namespace) -> int:
    from qassay.campaigns.starting import runs_folder
    from qassay.configs.campaign import load_campaign
    from qassay.flows.runtime import configured_api_url, prefect_session, ui_address
    from qassay.reports.text import printable

    if args.calibration is not None:
        raise InputError("serve reads the file anew for each run: set `calibration` there.")
    campaign = load_campaign(args.file)
    runs = args.out or runs_folder(args.file, campaign)
    configured = configured_api_url()
    if args.work_pool and not configured:
        raise InputError("--work-pool needs the team's Prefect server: set PREFECT_API_URL.")
    if configured and args.port is not None:
        raise InputError("--port is for a server that qassay starts, but one is configured.")
    port = 0 if configured else _free_port(args.port)

    # Prefect takes SIGTERM over only once it polls, which is after the address is printed.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with prefect_session(preload=["qassay.flows.serve"], port=port, full=True) as api_url:
            from qassay.flows.serve import deploy, serve

            def ready() -> None:
                lines = [
                    f"Prefect UI:  {ui_address(api_url)}",
                    f"Deployment:  qassay-campaign/{campaign.name}",
                    f"Schedule:    {_describe_schedule(campaign)}",
                    f"Run folders: {runs}",
                    f"Workers of the pool {args.work_pool} will start the runs."
                    if args.work_pool
                    else f"Serving {campaign.name}. Press Ctrl-C to stop.",
                ]
                print(printable("\n".join(lines)), flush=True)

            if args.work_pool:
                deploy(args.file, campaign, runs, work_pool=args.work_pool)
                ready()
            else:
                serve(args.file, campaign, runs, ready=ready)
    except KeyboardInterrupt:
        if args.work_pool:
            raise
    finally:
        signal.signal(signal.SIGTERM, before)
    return ExitStatus.OK


def _free_port(wanted: int | None) -> int:
    import socket

    try:
        with socket.create_server(("127.0.0.1", DEFAULT_PORT if wanted is None else wanted)):
            return DEFAULT_PORT if wanted is None else wanted
    except OSError as error:
        if wanted is None:
            return 0
        raise InputError(f"Port {wanted} is taken or not allowed. Give another --port.") from error


def _describe_schedule(campaign: Campaign) -> str:
    if (schedule := campaign.schedule) is None:
        return "none in the file, so runs start only from the UI"
    return f"{schedule.cron} ({schedule.timezone}), next at {schedule.next_run():%Y-%m-%d %H:%M}"
