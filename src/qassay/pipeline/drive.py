"""The order of the steps, which `--direct` and the Prefect flows share."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from qassay.errors import QassayError
from qassay.files import write_model
from qassay.pipeline.budget import Budget, unsent
from qassay.pipeline.estimates import estimate_of
from qassay.pipeline.jobs import collect, find_arrived, spent, submit
from qassay.pipeline.prepare import follow_up, prepare
from qassay.pipeline.verify import verify
from qassay.progress import progress
from qassay.providers.secrets import explained
from qassay.reports.html import write_html
from qassay.runs.campaign import campaign_of
from qassay.runs.folder import Pair, Run
from qassay.verdicts.results import Report, Result

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Steps:
    """The steps that each pair goes through: plain functions, or tasks that wrap them."""

    prepare: Callable[[Pair], object] = prepare
    submit: Callable[[Pair], object] = submit
    collect: Callable[[Pair], object] = collect
    follow_up: Callable[[Pair], bool] = follow_up
    verify: Callable[[Pair], Result] = verify


class Approver(Protocol):
    """Says whether jobs may be sent, as a `Budget` does."""

    def approve(self, pairs: Iterable[Pair]) -> None:
        """Return if these prepared pairs may be submitted, and raise the reason if not."""


def drive(pairs: Sequence[Pair], steps: Steps, budget: Approver) -> list[Result]:
    """Return the result of each pair. An error becomes its pair's result and stops no other.

    Everything is prepared and costed before anything is submitted, and submitted before anything
    is awaited, so that jobs queue side by side.
    """
    results: dict[str, Result] = {}
    spending: dict[str, list[Pair]] = defaultdict(list)

    def give_up(pair: Pair, error: QassayError) -> None:
        failed = Result.from_error(pair.entry.program, pair.entry.backend, error)
        with suppress(QassayError):
            failed = failed.model_copy(update={"cost": spent(pair)})
        results[pair.entry.folder] = failed

    def each(step: Callable[[Pair], object], done: Callable[[], None]) -> None:
        for pair in pairs:
            try:
                if pair.entry.folder not in results:
                    step(pair)
            except QassayError as error:
                give_up(pair, error)
            except Exception as error:  # A fault in one provider or its SDK must stop no other.
                _log.debug("%s on %s", pair.entry.program, pair.entry.backend, exc_info=True)
                give_up(pair, explained(error))
            done()

    def begin(pair: Pair) -> None:
        steps.prepare(pair)
        if not pair.plan().paid:
            return
        find_arrived(pair)
        if unsent(pair):
            _log.info("%s", estimate_of(pair).summary())
            spending[pair.entry.backend.partition(":")[0]].append(pair)

    def complete(pair: Pair) -> None:
        results[pair.entry.folder] = _complete(pair, steps, budget)

    with progress("Verifying", 5 * len(pairs)) as advance:
        each(begin, lambda: advance(1))
        # A vendor's pairs run together or not at all, and its cap stops no other vendor's.
        for together in spending.values():
            try:
                budget.approve(together)
            except QassayError as error:
                for pair in together:
                    give_up(pair, error)
        each(steps.submit, lambda: advance(1))
        for pair in pairs:
            if pair.entry.folder in results:
                _salvage(pair)
        each(complete, lambda: advance(3))
    return [results[pair.entry.folder] for pair in pairs]


def _salvage(pair: Pair) -> None:
    """Store the counts of the finished jobs of a pair that could not send the rest."""
    try:
        if pair.ledger_path.exists() and pair.plan().paid:
            collect(pair, wait=False)
    except Exception:  # The pair's result names the fault that came first.
        _log.debug("%s on %s", pair.entry.program, pair.entry.backend, exc_info=True)


def _complete(pair: Pair, steps: Steps, budget: Approver) -> Result:
    while True:
        steps.collect(pair)
        collected = pair.plan()
        try:
            if not steps.follow_up(pair):
                break
            budget.approve([pair])
        except QassayError as refusal:
            # The verdicts already paid for stand, and a later resume adds the rest.
            write_model(pair.plan_path, collected)
            result = steps.verify(pair)
            note = f"Some assertions need slices of their own, which were not run. {refusal}"
            return result.model_copy(update={"notes": (*result.notes, note)})
        steps.submit(pair)
    return steps.verify(pair)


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
