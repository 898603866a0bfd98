"""What Prefect is told about verdicts: states, events and artifacts."""

import base64
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from prefect.artifacts import create_image_artifact, create_markdown_artifact
from prefect.client.schemas.objects import State
from prefect.events import emit_event
from prefect.states import Completed, Crashed, Failed

from qassay.costs import Cost, describe
from qassay.reports.pages import SIGNS, one_line
from qassay.reports.plots import plot_results
from qassay.reports.text import printable
from qassay.verdicts.results import Report, Result, Verdict

MAX_ROWS = 300

EVENTS = {
    Verdict.FAIL: "qassay.verification.failed",
    Verdict.INCONCLUSIVE: "qassay.verification.inconclusive",
    Verdict.ERROR: "qassay.verification.broken",
}
_WORST_FIRST = [Verdict.FAIL, Verdict.ERROR, Verdict.INCONCLUSIVE, Verdict.PASS]


def state_for(verdict: Verdict, message: str, data: object) -> State[Any]:
    """Return the final state that stands for a verdict. Only a pass is green."""
    message = printable(message)
    if verdict is Verdict.PASS:
        return Completed(message=message, data=data)
    if verdict is Verdict.ERROR:
        return Crashed(name="Broken", message=message, data=data)
    name = "VerificationFailed" if verdict is Verdict.FAIL else "Inconclusive"
    return Failed(name=name, message=message, data=data)


def summarize(result: Result) -> str:
    """Return the reason for a result's verdict, in a line."""
    if result.verdict is Verdict.PASS:
        count = len(result.assertions)
        return f"All {count} assertions hold." if count > 1 else "The assertion holds."
    for assertion in result.assertions:
        if assertion.verdict is result.verdict:
            return f"{assertion.file}:{assertion.line}: {assertion.reason}"
    return result.message or result.verdict


def final_state(report: Report) -> State[Any]:
    """Return a flow's state. A failed assertion outranks errors, so that it is never hidden."""
    worst = min(report.results, key=lambda result: _WORST_FIRST.index(result.verdict))
    message = _tally(report) + "."
    if worst.verdict is not Verdict.PASS:
        message += f" On {worst.backend}, {summarize(worst)}"
    return state_for(worst.verdict, message, report)


def _tally(report: Report) -> str:
    tally = Counter(result.verdict for result in report.results)
    return ", ".join(f"{tally[verdict]} {verdict}" for verdict in _WORST_FIRST if tally[verdict])


def announce(results: Sequence[Result], *, root: Path, campaign: str | None) -> None:
    """Emit an event, for automations to act on, for each result that is not a pass."""
    for result in results:
        if result.verdict is Verdict.PASS:
            continue
        labels = {
            "prefect.resource.id": f"qassay.program.{result.program}",
            "prefect.resource.name": f"{result.label} on {result.backend}",
            "qassay.program": result.program,
            "qassay.backend": result.backend,
            **({"qassay.campaign": campaign} if campaign else {}),
        }
        lines = {a.line for a in result.assertions if a.verdict is result.verdict}
        payload = {
            "message": printable(summarize(result)),
            "lines": sorted(lines),
            **({"parameters": result.parameters} if result.parameters else {}),
            "folder": printable(str(root.absolute())),
        }
        resource = {label: printable(value) for label, value in labels.items()}
        emit_event(EVENTS[result.verdict], resource=resource, payload=payload)


def publish(report: Report, *, root: Path, name: str, remark: str = "") -> None:
    """Attach the verdict table and the plot to the flow run.

    Args:
        name: Runs with the same name give versions of the same artifacts.
        remark: Goes above the table, line by line.
    """
    key = re.sub("[^a-z0-9]+", "-", name.lower())[:80].strip("-") or "qassay"
    parts = [plain_markdown(line) for line in remark.splitlines()]
    parts += [verdict_table(report, root)] if report.results else []
    create_markdown_artifact("\n\n".join(parts), key=f"{key}-verdicts", description=_tally(report))
    if svg := plot_results(report.results):
        address = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
        create_image_artifact(address, key=f"{key}-plot", description="Seen against expected")


def verdict_table(report: Report, root: Path) -> str:
    """Return Markdown with a row for each program on each backend, worst first."""
    results = sorted(report.results, key=lambda result: _WORST_FIRST.index(result.verdict))
    cost = sum((result.cost for result in results), Cost())
    lines = [
        f"**{_tally(report)}.** Cost: {describe(cost)}.",
        "",
        "| Verdict | Program | Backend | Shots | Why |",
        "|:--|:--|:--|--:|:--|",
    ]
    for result in results[:MAX_ROWS]:
        verdict = f"{SIGNS[result.verdict]}&nbsp;{result.verdict}"
        cells = [
            verdict,
            plain_markdown(result.label),
            plain_markdown(result.backend),
            f"{result.shots:,}",
        ]
        lines.append(f"| {' | '.join(cells)} | {plain_markdown(summarize(result))} |")
    more = f"{len(results) - MAX_ROWS:,} more rows are in" if len(results) > MAX_ROWS else "See"
    return "\n".join([*lines, "", f"{more} {plain_markdown(str(root.absolute() / 'report.html'))}"])


def plain_markdown(text: str) -> str:
    r"""Return Markdown that shows `text` as it is.

    Examples:
        >>> print(plain_markdown("a|*b*"))
        a\|\*b\*
    """
    return re.sub(r"[!#$&*:<>@\[\\\]_`|~]|(?<=www)\.", r"\\\g<0>", one_line(printable(text), 400))
