"""The order of the steps, which `--direct` and the Prefect flows share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from qassay.errors import QassayError
from qassay.files import write_model
from qassay.pipeline.budget import Budget
from qassay.pipeline.jobs import collect, submit
from qassay.pipeline.prepare import follow_up, prepare
from qassay.pipeline.verify import verify
from qassay.progress import progress
from qassay.reports.html import write_html
from qassay.runs.campaign import campaign_of
from qassay.runs.folder import Pair, Run
from qassay.verdicts.results import Report, Result


@dataclass(frozen=True)
class Steps:
    """The steps that each pair goes through: plain functions, or tasks that wrap them."""

    prepare: Callable[[Pair], object] = prepare
    submit: Callable[[Pair], object] = submit
    collect: Callable[[Pair], object] = collect
    follow_up: Callable[[Pair], bool] = follow_up
    verify: Callable[[Pair], Result] = verify


def drive(pairs: Sequence[Pair], steps: Steps, budget: Budget) -> list[Result]:
    """Return the result of each pair. An error becomes its pair's result and stops no other.

    Everything is prepared and costed before anything is submitted, and submitted before anything
    is awaited, so that jobs queue side by side.
    """
    results: dict[str, Result] = {}

    def attempt(step: Callable[[Pair], object], pair: Pair) -> None:
        if pair.entry.folder not in results:
            try:
                step(pair)
            except QassayError as error:
                failed = Result.from_error(pair.entry.program, pair.entry.backend, error)
                results[pair.entry.folder] = failed

    def approve(pair: Pair) -> None:
        if pair.plan().paid:
            budget.approve([other for other in pairs if other.plan_path.exists()])

    def complete(pair: Pair) -> None:
        steps.collect(pair)
        while steps.follow_up(pair):
            budget.approve([pair])
            steps.submit(pair)
            steps.collect(pair)
        results[pair.entry.folder] = steps.verify(pair)

    stages = [(steps.prepare, 1), (approve, 0), (steps.submit, 1), (complete, 3)]
    with progress("Verifying", len(pairs) * sum(weight for _, weight in stages)) as advance:
        for step, weight in stages:
            for pair in pairs:
                attempt(step, pair)
                advance(weight)
    return [results[pair.entry.folder] for pair in pairs]


def finish(run: Run, results: Sequence[Result]) -> Report:
    """Write a run's `report.json` and `report.html`."""
    report = Report.of(results)
    write_model(run.report_path, report)
    write_html(run, report)
    return report


def run_directly(root: Path) -> Report:
    """Do, in this process, whatever the run in `root` still needs."""
    run = Run.open(root)
    if record := campaign_of(root):
        from qassay.pipeline.campaign import drive_campaign  # It builds on this module.

        return finish(run, drive_campaign(run, record, Steps()))
    return finish(run, drive(run.pairs, Steps(), Budget(run)))
