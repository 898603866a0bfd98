"""The events on which a user's automations can send alerts."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from prefect.events import emit_event

from qassay.errors import QassayError
from qassay.files import read_model, write_model
from qassay.reports.answers import DEVICE, failed_devices
from qassay.reports.text import printable
from qassay.runs.campaigns import campaign_of
from qassay.runs.folder import Run
from qassay.runs.records import SentAlerts
from qassay.tasks.states import summarize
from qassay.verdicts.results import Result, Verdict

EVENTS: dict[str, str] = {
    Verdict.FAIL: "qassay.verification.failed",
    Verdict.INCONCLUSIVE: "qassay.verification.inconclusive",
    Verdict.ERROR: "qassay.verification.broken",
    DEVICE: "qassay.verification.device-failed",
}


def send_alerts(results: Sequence[Result], run: Run) -> None:
    """Emit an event for each result that is not a pass, and each device that is over its limit.

    Each is sent once, however often the run is resumed.
    """
    if not (events := list(_events(results))):
        return
    path, campaign, sent = run.root / ".alerts", campaign_of(run.root), SentAlerts()
    with suppress(QassayError):  # Better an alert too many than one too few.
        sent = read_model(path, SentAlerts)
    alerts = dict.fromkeys(sent.alerts)
    for kind, resource, payload in events:
        alert = run.manifest.id, EVENTS[kind], resource["prefect.resource.name"]
        if alert not in alerts:
            _emit(kind, resource, payload, run.root, campaign.name if campaign else None)
            alerts[alert] = None
    with suppress(QassayError):
        write_model(path, SentAlerts(alerts=tuple(alerts)))


def send_broken_alert(file: str, error: QassayError, *, folder: Path, campaign: str) -> None:
    """Emit the event of a campaign that could not start, or whose process died."""
    for event in _events([Result.from_error(file, "every backend", error)]):
        _emit(*event, folder, campaign)


def _events(results: Sequence[Result]) -> Iterator[tuple[str, dict[str, str], dict[str, Any]]]:
    """Yield the kind, the resource and the payload of each event."""
    for result in results:
        if result.verdict is Verdict.PASS:
            continue
        resource = {
            "prefect.resource.id": f"qassay.program.{result.program}",
            "prefect.resource.name": f"{result.label} on {result.backend}",
            "qassay.program": result.program,
            "qassay.backend": result.backend,
        }
        worst = [a for a in result.assertions if a.verdict is result.verdict]
        payload = {
            "answer": printable(result.answer),
            "message": printable(f"{result.answer} {summarize(result)}"),
            "lines": sorted({a.line for a in worst}),
            "suspect_qubits": list(dict.fromkeys(q for a in worst for q in a.suspect_qubits)),
            "parameters": result.parameters,
            "device_ratio": result.device_ratio,
        }
        yield result.verdict, resource, payload
    for result in failed_devices(results):
        resource = {
            "prefect.resource.id": f"qassay.backend.{result.backend}",
            "prefect.resource.name": result.backend,
            "qassay.backend": result.backend,
        }
        failure, ratio = printable(str(result.device_failure)), result.device_ratio
        yield DEVICE, resource, {"message": failure, "lines": [], "device_ratio": ratio}


def _emit(
    kind: str, resource: dict[str, str], payload: dict[str, Any], folder: Path, campaign: str | None
) -> None:
    labels = resource | ({"qassay.campaign": campaign} if campaign else {})
    emit_event(
        EVENTS[kind],
        resource={label: printable(value) for label, value in labels.items()},
        payload=payload | {"folder": printable(str(folder.absolute()))},
    )
