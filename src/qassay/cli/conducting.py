"""Taking a run folder to its report, for the commands that may spend money."""

from __future__ import annotations

import argparse
import logging
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from qassay.cli.reporting import show_report, tell

if TYPE_CHECKING:
    from qassay.runs.folder import Run


class _Remarks(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


@contextmanager
def attended(root: Path) -> Iterator[None]:
    """Show estimates, jobs and retries as they happen, and say what is left if the run stops."""
    from qassay.pipeline.control import queued_notice

    logger, handler = logging.getLogger("qassay"), _Remarks()
    level, logger.propagate = logger.level, False
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    except BaseException:
        tell(queued_notice(root) or f"To go on: qassay resume {shlex.quote(str(root))}")
        raise
    else:
        if notice := queued_notice(root):
            tell(notice)
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = True


def conduct(args: argparse.Namespace, run: Run) -> int:
    """Finish a run that this process holds, print its report and return its status."""
    from qassay.campaigns.conducting import run_directly
    from qassay.providers.registry import is_installed

    if args.dry_run:
        return _show_estimate(args, run)
    with attended(run.root):
        # Starting a server only to report a mistyped file or name would be a long wait for nothing.
        if args.direct or all(e.error or not is_installed(e.backend) for e in run.manifest.pairs):
            report = run_directly(run.root)
        else:
            from qassay.flows.runtime import run_flow

            report = run_flow("qassay.flows.verification:verify_flow", folder=str(run.root))
    status = show_report(args, report, run)
    tell(f"Report: {run.root / 'report.html'}")
    return status


def _show_estimate(args: argparse.Namespace, run: Run) -> int:
    """Print what a run would still submit and cost, and return the status of that."""
    from qassay.campaigns.conducting import dry_run
    from qassay.reports.text import printable

    estimate, status = dry_run(run)
    if args.json:
        print(estimate.model_dump_json(indent=1, ensure_ascii=True))
    else:
        for item in estimate.results:
            if item.slices:
                print(printable(item.summary()))
        print(f"{estimate.summary()} No job was submitted.")
    for message in dict.fromkeys(item.message for item in estimate.results if item.message):
        tell(f"qassay: {message}")
    return status
