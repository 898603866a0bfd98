"""What Prefect is told about verdicts: states, events and artifacts."""

import base64
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
from prefect.artifacts import create_image_artifact, create_markdown_artifact
from prefect.client.schemas.objects import State
from prefect.events import emit_event
from prefect.states import Completed, Crashed, Failed

from qassay.reports import markdown
from qassay.reports.answers import DEVICE, facts, failed_devices, standing, tally, worst_first
from qassay.reports.markdown import plain_markdown
from qassay.reports.plots import plot_results
from qassay.reports.sources import Sources, sources_of
from qassay.reports.text import printable
from qassay.runs.folder import Pair
from qassay.verdicts.results import Report, Result, Verdict

EVENTS: dict[str, str] = {
    Verdict.FAIL: "qassay.verification.failed",
    Verdict.INCONCLUSIVE: "qassay.verification.inconclusive",
    Verdict.ERROR: "qassay.verification.broken",
    DEVICE: "qassay.verification.device-failed",
}
_FAILURES = {Verdict.FAIL: "VerificationFailed", DEVICE: "DeviceFailed"}


def state_for(verdict: str, message: str, data: object) -> State[Any]:
    """Return the final state that stands for a verdict, or for `DEVICE`. Only a pass is green."""
    message = printable(message)
    if verdict == Verdict.PASS:
        return Completed(message=message, data=data)
    if verdict == Verdict.ERROR:
        return Crashed(name="Broken", message=message, data=data)
    return Failed(name=_FAILURES.get(verdict, "Inconclusive"), message=message, data=data)


def summarize(result: Result) -> str:
    """Return the reason for a result's verdict, in a line."""
    if result.verdict is Verdict.PASS:
        count = len(result.assertions)
        return f"All {count} assertions hold." if count > 1 else "The assertion holds."
    for assertion in result.assertions:
        if assertion.verdict is result.verdict:
            found = "".join(f" {name}: {fact}." for name, fact in facts(assertion).items())
            return f"{assertion.file}:{assertion.line}: {assertion.reason}{found}"
    return result.message or result.verdict


def result_state(result: Result) -> State[Any]:
    """Return a verify task's state."""
    message = " ".join(filter(None, [summarize(result), result.device_failure]))
    return state_for(standing(result), message, result)


def final_state(report: Report) -> State[Any]:
    """Return a flow's state. A failed assertion outranks errors, so that it is never hidden."""
    worst, message = worst_first(report.results)[0], tally(report) + "."
    if standing(worst) == DEVICE:
        message += f" {failed_devices(report.results)[0].device_failure}"
    elif worst.verdict is not Verdict.PASS:
        message += f" On {worst.backend}, {summarize(worst)}"
    return state_for(standing(worst), message, report)


def announce(results: Sequence[Result], *, root: Path, campaign: str | None) -> None:
    """Emit an event for each result that is not a pass, and each device that is over its limit."""

    def emit(name: str, result: Result, labels: dict[str, str], **payload: object) -> None:
        labels |= {"qassay.backend": result.backend}
        labels |= {"qassay.campaign": campaign} if campaign else {}
        payload |= {"device_ratio": result.device_ratio, "folder": printable(str(root.absolute()))}
        resource = {label: printable(value) for label, value in labels.items()}
        emit_event(EVENTS[name], resource=resource, payload=payload)

    for result in results:
        if result.verdict is Verdict.PASS:
            continue
        labels = {
            "prefect.resource.id": f"qassay.program.{result.program}",
            "prefect.resource.name": f"{result.label} on {result.backend}",
            "qassay.program": result.program,
        }
        worst = [a for a in result.assertions if a.verdict is result.verdict]
        emit(
            result.verdict,
            result,
            labels,
            message=printable(summarize(result)),
            lines=sorted({a.line for a in worst}),
            suspect_qubits=list(dict.fromkeys(q for a in worst for q in a.suspect_qubits)),
            parameters=result.parameters,
        )
    for result in failed_devices(results):
        labels = {
            "prefect.resource.id": f"qassay.backend.{result.backend}",
            "prefect.resource.name": result.backend,
        }
        emit(DEVICE, result, labels, message=printable(str(result.device_failure)), lines=[])


def publish(
    report: Report, *, root: Path, name: str, remark: str = "", pairs: Sequence[Pair] = ()
) -> None:
    """Attach the verdicts, with their evidence, and the plot to the flow run.

    Args:
        name: Runs with the same name give versions of the same artifacts.
        remark: Goes above the table, line by line.
        pairs: Those of the run, from which to quote suspect lines.
    """
    key = re.sub("[^a-z0-9]+", "-", name.lower())[:80].strip("-") or "qassay"
    parts = [plain_markdown(line) for line in remark.splitlines()]
    if report.results:
        failed = {result.program for result in report.results if result.verdict is Verdict.FAIL}
        stored = {pair.entry.program: pair for pair in pairs if pair.entry.program in failed}
        sources: dict[str, Sources] = {name: sources_of(pair) for name, pair in stored.items()}
        page = plain_markdown(str(root.absolute() / "report.html"))
        parts += [markdown.verdicts(report, sources), f"The same as a page: {page}"]
    description = plain_markdown(tally(report))
    create_markdown_artifact("\n\n".join(parts), key=f"{key}-verdicts", description=description)
    if svg := plot_results(report.results):
        address = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
        create_image_artifact(address, key=f"{key}-plot", description="Seen against expected")


def publish_evidence(result: Result, pair: Pair) -> None:
    """Attach to the current task all the evidence for a result that is not a pass."""
    if result.verdict is not Verdict.PASS:
        title = plain_markdown(f"Evidence: {result.label} on {result.backend}")
        with suppress(httpx.HTTPError):  # The verdict needs no server.
            create_markdown_artifact(markdown.evidence(result, sources_of(pair)), description=title)
