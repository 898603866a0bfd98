"""A campaign at a terminal: what did not pass in full, then every verdict at a glance."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from qassay.reports.pages import SIGNS, tail
from qassay.reports.terminal import STYLES, describe_result
from qassay.reports.text import printable
from qassay.verdicts.results import Report, Verdict
from qassay.wording import plural


def print_matrix(report: Report, sources: Mapping[str, str]) -> None:
    """Print verdicts to standard output, and each distinct error once to standard error."""
    console = Console(soft_wrap=True)
    errors: dict[str, list[str]] = defaultdict(list)
    rows: dict[str, dict[str, Verdict]] = defaultdict(dict)
    for result in report.results:
        rows[result.label][result.backend] = result.verdict
        if result.verdict is Verdict.ERROR:
            errors[str(result.message)].append(f"{result.label} on {result.backend}")
        elif result.verdict is not Verdict.PASS or result.notes:
            lines = sources.get(result.program, "").split("\n")
            wrong = tuple(a for a in result.assertions if a.verdict is not Verdict.PASS)
            shown = result.model_copy(update={"assertions": wrong})
            console.print(*describe_result(shown, lines), "", sep="\n")
    for message, (first, *others) in errors.items():
        more = f", and {len(others):,} more" if others else ""
        text = printable(f"  {first}{more}\n  {message}\n")
        Console(stderr=True, soft_wrap=True).print(
            Text.assemble(("ERROR", STYLES[Verdict.ERROR]), text)
        )

    backends = list(dict.fromkeys(result.backend for result in report.results))
    headers = ["", *(printable(tail(backend, 24)) for backend in backends)]
    table = Table(*(Column(Text(h), overflow="fold") for h in headers), box=None, pad_edge=False)
    for program, verdicts in rows.items():
        cells = [
            Text(f"{SIGNS[verdict]} {verdict}", STYLES[verdict]) if verdict else Text("not run")
            for verdict in map(verdicts.get, backends)
        ]
        table.add_row(Text(printable(program)), *cells)
    Console(width=None if console.is_terminal else 400).print(table)

    tally = Counter(result.verdict for result in report.results)
    counts = ", ".join(f"{tally[verdict]:,} {verdict}" for verdict in SIGNS if tally[verdict])
    size = f"{plural(len(rows), 'program')} on {plural(len(backends), 'backend')}"
    label = report.verdict.upper(), STYLES[report.verdict]
    console.print(Text.assemble("\n", label, f"  {size}: {counts}"))
