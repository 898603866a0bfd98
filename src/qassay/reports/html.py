"""`report.html`: one file, with no script and nothing to fetch."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from qassay.costs import Cost
from qassay.files import read_model, read_text, write_text
from qassay.reports.pages import render
from qassay.reports.plots import gauge_of
from qassay.runs.folder import Pair, Run
from qassay.runs.records import Includes
from qassay.verdicts.results import AssertionResult, Report, Result, Verdict
from qassay.wording import percent

WHOLE_FILE_LINES = 300
CONTEXT_LINES = 15
MAX_ROWS_PER_LINE = 60

Finding = tuple[str, AssertionResult]
"""A backend, and its verdict on an assertion."""


@dataclass(frozen=True)
class Line:
    """A line of source as shown.

    Attributes:
        skipped: How many lines before it are left out.
        verdict: The worst of the assertion that it is part of.
        findings: On the assertions that end here; the worst, if there are too many.
        more: How many findings are left out.
    """

    number: int
    text: str
    skipped: int
    suspect: bool
    verdict: Verdict | None
    findings: Sequence[Finding]
    more: int


@dataclass(frozen=True)
class Section:
    """One program: its result on each backend, and the lines of each of its files."""

    program: str
    verdict: Verdict
    results: dict[str, Result]
    files: dict[str, list[Line]]


def write_html(run: Run, report: Report, *, pending: Sequence[str] = ()) -> None:
    """Write `report.html` into the run folder.

    Args:
        pending: Backends that are still working, whose results `report` lacks.
    """
    pairs = {pair.entry.label: pair for pair in run.pairs}
    by_program: dict[str, dict[str, Result]] = defaultdict(dict)
    for result in report.results:
        by_program[result.label][result.backend] = result
    page = render(
        "report.html",
        manifest=run.manifest,
        report=report,
        pending=pending,
        backends=list(dict.fromkeys([*(result.backend for result in report.results), *pending])),
        sections=[_section(name, found, pairs.get(name)) for name, found in by_program.items()],
        tally=Counter(result.verdict for result in report.results),
        cost=sum((result.cost for result in report.results), Cost()),
        gauge_of=gauge_of,
        percent=percent,
    )
    write_text(run.root / "report.html", page)


def _section(label: str, results: dict[str, Result], pair: Pair | None) -> Section:
    program = next(iter(results.values())).program
    sources: dict[str, str] = {}
    if pair is not None and pair.includes_path.exists():
        included = read_model(pair.includes_path, Includes).files
        sources = {str(Path(program).parent / name): text for name, text in included.items()}
    findings: dict[str, list[Finding]] = {program: []}
    for backend, result in results.items():
        for assertion in result.assertions:
            findings.setdefault(assertion.file, []).append((backend, assertion))
    if pair is not None and pair.program_path.exists():
        sources[program] = read_text(pair.program_path)
    suspects: dict[str, set[int]] = defaultdict(set)
    for _, assertion in [finding for found in findings.values() for finding in found]:
        for name, lines in {program: assertion.suspect_lines, **assertion.suspect_includes}.items():
            suspects[name].update(lines)
    files = {
        name: list(_lines(sources.get(name, ""), findings.get(name, []), suspects[name]))
        for name in dict.fromkeys([*findings, *suspects])
    }
    return Section(label, Verdict.worst(r.verdict for r in results.values()), results, files)


def _lines(source: str, findings: list[Finding], suspects: set[int]) -> Iterator[Line]:
    texts = dict(enumerate(source.removesuffix("\n").split("\n"), 1)) if source else {}
    covering: dict[int, list[Verdict]] = defaultdict(list)
    ending: dict[int, list[Finding]] = defaultdict(list)
    for backend, assertion in sorted(findings, key=lambda finding: finding[1].number):
        texts.setdefault(assertion.line, assertion.text)
        last = _last_line(texts, assertion.line)
        for number in range(assertion.line, last + 1):
            covering[number].append(assertion.verdict)
        ending[last].append((backend, assertion))

    shown = set(texts)
    if len(texts) > WHOLE_FILE_LINES:
        anchors = {1, *ending, *(assertion.line for _, assertion in findings)}
        shown &= {n + step for n in anchors for step in range(-CONTEXT_LINES, CONTEXT_LINES + 1)}
        shown |= {max(texts), *sorted(suspects & texts.keys())[-WHOLE_FILE_LINES:]}
    previous = 0
    for number in sorted(shown):
        found = ending.get(number, [])
        if len(found) > MAX_ROWS_PER_LINE:
            found.sort(key=lambda f: (f[1].verdict != Verdict.FAIL, f[1].verdict == Verdict.PASS))
        yield Line(
            number,
            texts[number],
            skipped=number - previous - 1,
            suspect=number in suspects,
            verdict=Verdict.worst(covering[number]) if number in covering else None,
            findings=found[:MAX_ROWS_PER_LINE],
            more=max(len(found) - MAX_ROWS_PER_LINE, 0),
        )
        previous = number


def _last_line(texts: dict[int, str], first: int) -> int:
    """Return the line on which the braces that an assertion opens are closed."""
    number, depth = first, 0
    while number in texts:
        code = texts[number].replace("//%", "").partition("//")[0]
        if number == first:
            code = code.rpartition("assert-")[2]
        depth += code.count("{") - code.count("}")
        if depth <= 0 and ("}" in code or ";" in code):
            return number
        number += 1
    return first
