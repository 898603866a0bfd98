"""A study's shards as Prefect tasks, and what Prefect is shown of the result."""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
from prefect import task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.runtime import task_run

from qassay.mutation.study.folder import StudySummary
from qassay.mutation.study.shards import Shard, judge_shard
from qassay.reports.markdown import MAX_ROWS, plain_markdown
from qassay.reports.survival_text import headline, rate_percent
from qassay.reports.text import printable


def _run_name() -> str:
    return printable(f"judge {task_run.parameters['shard'].title}")


# The study's folder, not Prefect's cache, remembers finished work.
@task(name="judge-mutants", task_run_name=_run_name, cache_policy=NO_CACHE, persist_result=False)
def judge_task(
    shard: Shard, threads: int | None, advance: Callable[[float], None] | None = None
) -> list[pa.Table | str]:
    """Judge a shard's mutants."""
    return list(judge_shard(shard, threads=threads, advance=advance or (lambda seconds: None)))


def publish_study(summary: StudySummary, root: Path) -> None:
    """Attach a table of the circuits' survival rates to the flow run."""
    lines = [
        f"**{headline(summary)}** See {plain_markdown(str(root.absolute()))}",
        "",
        "| Circuit | Dominance | Mutants | Survive | Equivalent |",
        "|:--|:--|--:|--:|--:|",
    ]
    for circuit in summary.circuits[:MAX_ROWS]:
        lines.append(
            f"| {plain_markdown(circuit.name)} | {circuit.dominance} | {circuit.mutants:,} "
            f"| {rate_percent(circuit.survival_rate)} | {circuit.equivalent:,} |"
        )
    if len(summary.circuits) > MAX_ROWS:
        lines.append(f"\n{len(summary.circuits) - MAX_ROWS:,} more rows are in report.json.")
    lines += [f"\nLeft out: {plain_markdown(c.message)}" for c in summary.left_out[:MAX_ROWS]]
    create_markdown_artifact("\n".join(lines), key="qassay-study-survival")
