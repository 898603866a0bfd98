"""What commands print: remarks, results and reports, in the forms that their flags ask for."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from qassay.reports.text import printable

if TYPE_CHECKING:
    from pydantic import BaseModel
    from rich.text import Text

    from qassay.runs.folder import Run
    from qassay.verdicts.results import Report


def tell(message: str) -> None:
    """Print a remark to standard error, where it cannot spoil a result."""
    print(printable(message), file=sys.stderr)


def tell_notes(notes: Iterable[str]) -> None:
    for note in notes:
        tell(f"Note: {note}")


def show(args: argparse.Namespace, found: BaseModel, lines: Iterable[Text | str]) -> None:
    """Print a result as JSON if that is asked for, and otherwise as these lines."""
    from rich.console import Console

    if args.json:
        print(found.model_dump_json(indent=1, ensure_ascii=True))
        return
    console = Console(soft_wrap=True)
    for line in lines:
        if isinstance(line, str):
            print(printable(line))
        else:
            console.print(line)


def write_for_ci(report: Report, junit: Path | None, sarif: Path | None) -> None:
    """Write those of the two files that are asked for."""
    if junit:
        from qassay.reports.junit import write_junit

        write_junit(junit, report)
    if sarif:
        from qassay.reports.sarif import write_sarif

        write_sarif(sarif, report)


def show_report(args: argparse.Namespace, report: Report, run: Run | None = None) -> int:
    """Print `report` and return its exit status."""
    write_for_ci(report, args.junit, args.sarif)
    if args.json:
        print(report.model_dump_json(indent=1, ensure_ascii=True))
        for message in dict.fromkeys(result.message for result in report.results):
            if message:
                tell(f"qassay: {message}")
    else:
        from qassay.reports.terminal import print_matrix, print_report
        from qassay.runs.campaigns import campaign_of

        if run and campaign_of(run.root):
            print_matrix(report)
        else:
            # Scripts written for MQT Debugger's `check` take the word "passed" for success.
            print_report(report, held="held" if report.status and not run else "passed")
    return report.status
