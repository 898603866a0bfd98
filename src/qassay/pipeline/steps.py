"""The steps that take a pair to its result, and which of them is next.

    prepare -> (approve) -> submit -> collect -> decide -> verify
                              ^                    |
                              +--- another round --+

Each step reads the pair's folder and adds to it, so any can be repeated after a crash.
"""

import logging
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum, auto

from qassay.costs import Cost, describe
from qassay.errors import BackendError, QassayError, WriteError
from qassay.files import write_model
from qassay.pipeline import jobs
from qassay.pipeline.batches import has_unsent, provider_of
from qassay.pipeline.budget import RunBudget, cost_of, unsent
from qassay.pipeline.estimates import estimate_of
from qassay.pipeline.forecast import hopeless_warning
from qassay.pipeline.next_round import plan_next_round
from qassay.pipeline.prepare import prepare
from qassay.pipeline.simulator_process import check_work
from qassay.pipeline.verify import Judgement, judge_slices, result_of
from qassay.providers.local import LocalProvider
from qassay.runs.folder import Pair
from qassay.runs.ledger import Job, live_jobs
from qassay.stopping import is_abandoned, raise_if_stopped
from qassay.verdicts.results import Result, Verdict
from qassay.wording import plural, resume_command

_GIVE_UP_AFTER = 3
"""So many pairs in a row that find a backend down, since each try takes minutes of retries."""

_MAX_REASONS = 5

_log = logging.getLogger(__name__)


class Step(StrEnum):
    PREPARE = auto()
    APPROVE = auto()
    SUBMIT = auto()
    COLLECT = auto()
    DECIDE = auto()
    VERIFY = auto()


@dataclass(frozen=True)
class StepOutcome:
    """What a step did.

    Attributes:
        summary: In words, for the log.
        notes: Warnings for the user.
        judgement: From `decide`, if no round follows. `verify` makes the result of it.
    """

    step: Step
    summary: str = ""
    notes: tuple[str, ...] = ()
    judgement: Judgement | None = None
    result: Result | None = None


def next_step(pair: Pair, last: StepOutcome | None = None) -> Step:
    """Return the step that a pair needs. It only reads the folder, and asks no backend.

    Args:
        last: The pair's latest step in this process. An approval and a judgement are not stored,
            so that a resumed run is priced and judged anew.
    """
    done = last.step if last else None
    if last and last.judgement:
        return Step.VERIFY
    if not pair.plan_path.exists():
        return Step.PREPARE
    if done not in (Step.SUBMIT, Step.COLLECT) and has_unsent(pair):
        if done is None:
            return Step.PREPARE
        return Step.APPROVE if done is Step.PREPARE and pair.plan().paid else Step.SUBMIT
    if done is not Step.COLLECT and not jobs.is_collected(pair):
        return Step.COLLECT
    return Step.DECIDE


class Steps:
    """The steps of one run, which share its budget."""

    def __init__(self, budget: RunBudget) -> None:
        self._budget = budget
        self._write_error: WriteError | None = None
        self._outages: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_GIVE_UP_AFTER))

    def take(self, step: Step, pairs: Sequence[Pair], last: StepOutcome | None) -> StepOutcome:
        """Take a step. Only `approve` is for more than one pair."""
        try:
            match step:
                case Step.PREPARE:
                    return self.prepare(*pairs)
                case Step.APPROVE:
                    return self.approve(pairs)
                case Step.SUBMIT:
                    return self.submit(*pairs)
                case Step.COLLECT:
                    return self.collect(*pairs)
                case Step.DECIDE:
                    return self.decide(*pairs)
                case Step.VERIFY:
                    assert last is not None
                    return self.verify(pairs[0], last)
        except Exception as error:
            _log.debug("%s failed for %s", step, pairs[0].entry.label, exc_info=True)
            if isinstance(error, WriteError):
                again = resume_command(pairs[0].root)
                told = WriteError(f"{error} Nothing more was bought. Mend that, then run: {again}")
                self._write_error = self._write_error or told
            if step in (Step.PREPARE, Step.APPROVE, Step.SUBMIT):
                _collect_finished_jobs(pairs)
            if self._write_error and isinstance(error, WriteError):
                raise self._write_error from error
            raise

    def prepare(self, pair: Pair) -> StepOutcome:
        """Slice and compile the program, plan its shots, and say what they will cost."""
        raise_if_stopped()
        with self.unless_down(pair):
            plan = prepare(pair)
        if not pair.ledger_path.exists():
            check_work(pair)
        if plan.paid:
            jobs.find_arrived(pair)
        if plan.paid and has_unsent(pair):
            _log.info("%s", estimate_of(pair).summary())
            self._budget.check_queue_is_clear(pair)
            _warn_if_hopeless(pair)
        summary = f"Planned {plural(len(plan.slices), 'slice')} with {plural(plan.shots, 'shot')}."
        if rounds := max((len(planned.rounds) for planned in plan.slices), default=0):
            summary += f" Control circuits measure the noise, in up to {plural(rounds, 'round')}."
        if reused := sum(bool(planned.reused) for planned in plan.slices):
            summary += f" Earlier runs have the counts of {reused:,}."
        return StepOutcome(Step.PREPARE, summary, plan.notes)

    @contextmanager
    def unless_down(self, pair: Pair) -> Iterator[None]:
        """Enter the block, unless the pairs before this one all met the same outage in it."""
        outages = self._outages[pair.entry.backend]
        is_down = len(outages) == _GIVE_UP_AFTER and len(set(outages)) == 1
        if is_down and not pair.plan_path.exists():
            raise BackendError(outages[0])
        try:
            yield
        except BackendError as error:
            outages.append(str(error))
            raise
        outages.clear()

    def approve(self, pairs: Sequence[Pair]) -> StepOutcome:
        """Hold the first jobs of one vendor's pairs to the caps, so that all run or none."""
        raise_if_stopped()
        cost = self._budget.approve_first(pairs)
        return StepOutcome(Step.APPROVE, f"The caps allow these jobs, for about {describe(cost)}.")

    def submit(self, pair: Pair) -> StepOutcome:
        """Send the jobs that the backend does not have yet."""
        raise_if_stopped()
        if self._write_error and pair.plan().paid and unsent(pair):
            raise self._write_error
        before = {job.key for job in live_jobs(pair) if job.job_id}
        while parts := self._budget.take_shared(pair):
            if all(part.is_unsent() for part in parts):
                jobs.submit_shared(parts)
        if self._budget.has_shared(pair):  # What is left costs more alone, so it is asked for anew.
            jobs.find_arrived(pair)
            self._budget.approve([pair])
        jobs.submit(pair)
        sent = [job for job in live_jobs(pair) if job.job_id and job.key not in before]
        if not sent and self._budget.has_shared(pair):
            return StepOutcome(Step.SUBMIT, "Its circuits went in a job with other programs'.")
        price = f", for about {describe(cost)}" if (cost := cost_of(sent)) != Cost() else ""
        return StepOutcome(Step.SUBMIT, f"Sent {_size_of(sent)}{price}.")

    def collect(self, pair: Pair) -> StepOutcome:
        """Wait for the jobs, and store their counts."""
        due = [job for job in live_jobs(pair) if not pair.job_counts_path(job.key).exists()]
        jobs.collect(pair)
        return StepOutcome(Step.COLLECT, f"Stored the counts of {_size_of(due)}.")

    def decide(self, pair: Pair) -> StepOutcome:
        """Judge the counts, and plan another round if one could decide more and is allowed."""
        collected, judgement = pair.plan(), judge_slices(pair)
        results = [item.result for item in judgement.verdicts()]
        undecided = [result for result in results if result.verdict is Verdict.INCONCLUSIVE]
        if not undecided:
            summary = "No round follows: every assertion is decided."
            return StepOutcome(Step.DECIDE, summary, judgement=judgement)
        reasons = "".join(f"\n{r.file}:{r.line}: {r.reason}" for r in undecided[:_MAX_REASONS])
        subject = f"{plural(len(undecided), 'undecided assertion')}.{reasons}"
        try:
            if addition := plan_next_round(pair, judgement, {r.number for r in undecided}):
                raise_if_stopped()
                check_work(pair)
                self._budget.approve([pair])
                return StepOutcome(Step.DECIDE, f"Another round follows, {addition}, for {subject}")
        except WriteError:
            raise
        except QassayError as refusal:
            # The verdicts already paid for stand, and a later resume adds the rest.
            write_model(pair.plan_path, collected)
            note = "Some assertions need rounds or slices of their own, which were not run."
            summary = f"No round is allowed for {subject}"
            return StepOutcome(Step.DECIDE, summary, (f"{note} {refusal}",), judgement)
        summary = f"No round follows, since none is left that could settle {subject}"
        return StepOutcome(Step.DECIDE, summary, judgement=judgement)

    def verify(self, pair: Pair, decided: StepOutcome) -> StepOutcome:
        """Give the pair its result, with the suspect lines and the likeliest repair."""
        assert decided.judgement is not None
        result = result_of(pair, decided.judgement)
        noted = result.model_copy(update={"notes": (*result.notes, *decided.notes)})
        return StepOutcome(Step.VERIFY, result=noted)


def _warn_if_hopeless(pair: Pair) -> None:
    """Rehearse a pair before its first job leaves. A local simulator would only run twice."""
    if pair.ledger_path.exists() or isinstance(provider_of(pair), LocalProvider):
        return
    try:
        if warning := hopeless_warning(pair):
            _log.warning("%s", warning)
    except WriteError:
        raise
    except Exception:  # A forecast is never worth a run.
        _log.debug("%s has no forecast.", pair.entry.label, exc_info=True)


def _size_of(some: Sequence[Job]) -> str:
    shots = sum(job.total_shots for job in some)
    return f"{plural(len(some), 'job')} with {plural(shots, 'shot')}"


def _collect_finished_jobs(pairs: Sequence[Pair]) -> None:
    """Store what is paid for already, of pairs that cannot send the rest."""
    for pair in pairs:
        with suppress(Exception):  # The result names the fault that came first.
            if pair.ledger_path.exists() and pair.plan().paid and not is_abandoned():
                jobs.collect(pair, wait=False)
