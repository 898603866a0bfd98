"""Running a run folder through Prefect.

This module imports Prefect only when called, so that the server can start meanwhile.
"""

from pathlib import Path

from qassay.flows.runtime import run_flow
from qassay.verdicts.results import Report


def run_with_prefect(root: Path) -> Report:
    """Finish the run or campaign in `root` as a flow run, and return its report.

    Raises:
        BackendError: The Prefect server cannot be started or reached.
    """
    report: Report = run_flow("qassay.flows.verification:verify_flow", folder=str(root))
    return report
