"""What the UI shows of a run: its table of verdicts, its plot, and the way to its report."""

import base64
import re
from contextlib import suppress
from urllib.parse import quote
from uuid import UUID

import httpx
from prefect.artifacts import create_markdown_artifact
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import ArtifactCreate

from qassay.campaigns.run_folders import is_whole_campaign
from qassay.reports import markdown
from qassay.reports.answers import tally
from qassay.reports.markdown import plain_markdown
from qassay.reports.plots import plot_results
from qassay.runs.campaigns import campaign_of
from qassay.runs.folder import Run
from qassay.runs.records import pairs_in_words
from qassay.verdicts.results import Report, Result, Verdict


def publish_verdicts(
    client: SyncPrefectClient, flow_run: UUID, run: Run, report: Report, remark: str
) -> None:
    """Attach the verdicts, with their evidence, and the plot to a flow run.

    Args:
        remark: Goes above the table, line by line.
    """
    key = _key_of(run)

    def attach(name: str, description: str, text: str) -> None:
        about = {"key": f"{key}-{name}", "description": description, "flow_run_id": flow_run}
        client.create_artifact(
            ArtifactCreate.model_validate(about | {"type": "markdown", "data": text})
        )

    parts = [plain_markdown(line) for line in remark.splitlines()]
    if report.results:
        parts += [_report_link(client, run), markdown.verdicts(report)]
    attach("verdicts", plain_markdown(tally(report)), "\n\n".join(parts))
    if svg := plot_results(report.results):
        # In Markdown, since the page of an image artifact prints its whole address.
        address = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
        attach("plot", "Seen against expected", f"![Seen against expected]({address})")


def publish_evidence(result: Result) -> None:
    """Attach to the current task all the evidence for a result that is not a pass."""
    if result.verdict is not Verdict.PASS:
        title = plain_markdown(f"Evidence: {result.label} on {result.backend}")
        with suppress(httpx.HTTPError):  # The verdict needs no server.
            create_markdown_artifact(markdown.evidence(result), description=title)


def _report_link(client: SyncPrefectClient, run: Run) -> str:
    """Return the way to `report.html`. Only a server that qassay started can serve the page."""
    folder = run.root.absolute()
    path = plain_markdown(str(folder / "report.html"))
    with suppress(httpx.HTTPError):
        address = client.request("GET", "/qassay/report").text  # type: ignore[arg-type]
        if re.fullmatch(r"http://[\w.:/]+", address):
            return f"[Open the full report]({address}?folder={quote(bytes(folder))}), at {path}"
    return f"The full report is at {path}"


def _key_of(run: Run) -> str:
    """Return what a run's artifacts are versions of. A trial or a part replaces no night's."""
    name = pairs_in_words(run.manifest.pairs)
    if campaign := campaign_of(run.root):
        name = campaign.name if is_whole_campaign(run, campaign) else f"{campaign.name} part"
    return re.sub("[^a-z0-9]+", "-", name.lower())[:80].strip("-") or "qassay"
