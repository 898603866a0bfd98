"""What a run would submit and cost, worked out without submitting anything."""

from collections import defaultdict
from typing import Literal

from pydantic import BaseModel, ConfigDict

from qassay.costs import Cost, describe
from qassay.errors import ExitStatus, QassayError
from qassay.pipeline.budget import Budget, cost_of, unsent
from qassay.pipeline.campaign_budget import CampaignBudget
from qassay.pipeline.jobs import outlook, spent
from qassay.pipeline.prepare import prepare
from qassay.runs.campaign import campaign_of
from qassay.runs.folder import Pair, Run
from qassay.wording import plural


class PairEstimate(BaseModel):
    """What one program still has to submit to one backend.

    Attributes:
        spent: On the jobs that the backend already has.
        outlook: When its jobs would run, if the backend says.
        message: Why it cannot be submitted, if so.
    """

    model_config = ConfigDict(frozen=True)

    program: str
    backend: str
    slices: int = 0
    jobs: int = 0
    shots: int = 0
    cost: Cost = Cost()
    spent: Cost = Cost()
    notes: tuple[str, ...] = ()
    message: str | None = None
    outlook: str = ""

    def summary(self) -> str:
        """Return it in a line, with another for each note."""
        price = "free" if self.cost == Cost() else f"about {describe(self.cost)}"
        size = f"{plural(self.jobs, 'job')}, {plural(self.shots, 'shot')}, {price}"
        lines = [f"{self.program} on {self.backend}: {size if self.jobs else 'nothing to submit'}"]
        lines += [f"  {self.outlook}"] if self.outlook else []
        return "\n".join([*lines, *(f"  Note: {note}" for note in self.notes)])


class Estimate(BaseModel):
    """The outcome of a dry run."""

    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    dry_run: Literal[True] = True
    cost: Cost
    results: tuple[PairEstimate, ...]


def estimate_of(pair: Pair) -> PairEstimate:
    """Return the estimate for a prepared pair."""
    plan, jobs = pair.plan(), unsent(pair)
    return PairEstimate(
        program=pair.entry.program,
        backend=pair.entry.backend,
        slices=len(plan.slices),
        jobs=len(jobs),
        shots=sum(job.shots * len(job.slices) for job in jobs),
        cost=cost_of(jobs),
        spent=spent(pair),
        notes=plan.notes,
        outlook=outlook(pair) if jobs else "",
    )


def dry_run(run: Run) -> tuple[Estimate, ExitStatus]:
    """Prepare every pair and return the estimate. A cap that is given must cover it."""
    found: dict[str, PairEstimate] = {}
    capped: dict[str, list[Pair]] = defaultdict(list)
    statuses = []

    def refuse(pair: Pair, error: QassayError) -> None:
        blank = PairEstimate(program=pair.entry.program, backend=pair.entry.backend)
        so_far = found.get(pair.entry.folder, blank)
        found[pair.entry.folder] = so_far.model_copy(update={"message": str(error)})
        statuses.append(error.status)

    for pair in run.pairs:
        try:
            prepare(pair)
            found[pair.entry.folder] = estimate_of(pair)
        except QassayError as error:
            refuse(pair, error)
            continue
        cost, options = found[pair.entry.folder].cost, pair.entry.options
        if cost.usd and options.max_cost is not None:
            capped["usd"].append(pair)
        elif cost.qpu_seconds and options.max_qpu_seconds is not None:
            capped["qpu_seconds"].append(pair)
    record = campaign_of(run.root)
    for together in capped.values():
        try:
            (CampaignBudget(run, record, books=False) if record else Budget(run)).approve(together)
        except QassayError as error:
            for pair in together:
                refuse(pair, error)
    total = sum((item.cost for item in found.values()), Cost())
    return Estimate(cost=total, results=tuple(found.values())), ExitStatus.worst(statuses)
