"""Program sets: several circuits in one task, for one fee."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from braket.ir.openqasm import Program, ProgramSet

from qassay.circuits.model import Counts
from qassay.providers.braket.programs import read_counts
from qassay.providers.protocol import Request, UnusableResultsError
from qassay.runs.records import Executable


def to_action(executables: Sequence[Executable]) -> str:
    """Return what a task runs: a plain program for one executable, and a set for several."""
    if len(executables) == 1:
        return str(Program(source=executables[0].payload).json())
    programs = [Program(source=item.payload, inputs={}) for item in executables]
    return str(ProgramSet(programs=programs).json())


def read_set(download: Callable[[str], Any], request: Request) -> list[Counts]:
    """Return the counts of every executable in a set, or refuse them all.

    Args:
        download: Returns the document at a path in the task's folder.
    """
    result, size = download("results.json"), len(request.executables)
    metadata = _follow(download, result["taskMetadata"])
    if (found := len(result["programResults"])) != size:
        raise UnusableResultsError(f"Braket's result has {found} programs for {size}.")
    successful = metadata["successfulShots"]
    # Only the total is given, so probabilities stand for counts only if no shot was lost.
    each = request.shots if successful == size * request.shots else None
    counts = []
    outcomes = zip(request.executables, _outcomes(download, result), strict=True)
    for number, (item, outcome) in enumerate(outcomes, start=1):
        if failure := outcome.get("failureMetadata"):
            raise UnusableResultsError(
                f"Circuit {number} of {size} in the task failed: {failure['failureReason']}"
            )
        counts.append(read_counts(outcome, item.circuit, successful=each))
    if failed := metadata["totalFailedExecutables"]:
        raise UnusableResultsError(f"Braket says that {failed} of the task's circuits failed.")
    if (shots := sum(sum(own.values()) for own in counts)) > successful:
        raise UnusableResultsError(
            f"Braket's result has {shots:,} shots, but only {successful:,} succeeded."
        )
    return counts


def _outcomes(download: Callable[[str], Any], result: Any) -> Iterator[Any]:
    for entry in result["programResults"]:
        (outcome,) = _follow(download, entry)["executableResults"]
        folder = posixpath.dirname(entry) if isinstance(entry, str) else ""
        yield _follow(download, outcome, folder)


def _follow(download: Callable[[str], Any], part: Any, folder: str = "") -> Any:
    """Return a part of a result, which is given either in place or as a relative path."""
    return download(posixpath.join(folder, part)) if isinstance(part, str) else part
