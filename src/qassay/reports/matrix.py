"""A campaign at a terminal: what did not pass in full, then every verdict at a glance."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from qassay.reports.answers import DEVICE, over_limit
from qassay.reports.pages import SIGNS, tail
from qassay.reports.terminal import STYLES, describe_result
from qassay.reports.text import printable
from qassay.verdicts.results import Report, Result, Verdict
from qassay.wording import plural


def print_matrix(report: Report, sources: Mapping[str, str]) -> None:
    """Print verdicts to standard output, and each distinct error once to standard error."""
    console = Console(soft_wrap=True)
    errors: dict[str, list[str]] = defaultdict(list)
    rows: dict[str, dict[str, Result]] = defaultdict(dict)
    for result in report.results:
        rows[result.label][result.backend] = result
        if result.verdict is Verdict.ERROR:
            errors[str(result.message)].append(f"{result.label} on {result.backend}")
        elif result.status or result.notes:
            lines = sources.get(result.program, "").split("\n")
            console.print(*describe_result(result, lines, passes=False), "", sep="\n")
    for message, (first, *others) in errors.items():
        more = f", and {len(others):,} more" if others else ""
        text = printable(f"  {first}{more}\n  {message}\n")
        Console(stderr=True, soft_wrap=True).print(
            Text.assemble(("ERROR", STYLES[Verdict.ERROR]), text)
        )

    backends = list(dict.fromkeys(result.backend for result in report.results))
    headers = ["", *(printable(tail(backend, 24)) for backend in backends)]
    table = Table(*(Column(Text(h), overflow="fold") for h in headers), box=None, pad_edge=False)
    for label, results in rows.items():
        table.add_row(Text(printable(label)), *(_cell(results.get(name)) for name in backends))
    Console(width=None if console.is_terminal else 400).print(table)

    tally = Counter(result.verdict for result in report.results)
    parts = [f"{tally[verdict]:,} {verdict}" for verdict in Verdict if tally[verdict]]
    counts = printable(", ".join([*parts, *over_limit(report.results)]))
    programs = {result.program for result in report.results}
    size = f"{plural(len(programs), 'program')} on {plural(len(backends), 'backend')}"
    overall = report.verdict.upper(), STYLES[report.verdict]
    console.print(Text.assemble("\n", overall, f"  {size}: {counts}"))


def _cell(result: Result | None) -> Text:
    if result is None:
        return Text("not run")
    marks = [result.verdict, DEVICE] if result.device_failure else [result.verdict]
    return Text(" ").join(Text(f"{SIGNS[mark]} {mark}", STYLES[mark]) for mark in marks)
