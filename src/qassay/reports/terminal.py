"""Results for a person at a terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from qassay.reports import answers
from qassay.reports.answers import DEVICE, SIGNS
from qassay.reports.places import ShownPlaces, shown_under, where_to_look
from qassay.reports.text import printable, tail
from qassay.verdicts.results import AssertionResult, Report, Result, Verdict
from qassay.wording import plural

STYLES: dict[str, str] = {
    Verdict.PASS: "bold green",
    Verdict.FAIL: "bold red",
    Verdict.INCONCLUSIVE: "bold yellow",
    Verdict.ERROR: "bold magenta",
    DEVICE: "bold blue",
}
# Of more assertions than this, such as a code's detectors, a few of each verdict are shown.
_MAX_LISTED, _EXAMPLES = 100, 10


def _labelled(verdict: str, text: str, indent: str = "") -> Text:
    return Text.assemble(indent, (verdict.upper(), STYLES[verdict]), "  ", printable(text))


def _print_error(text: str) -> None:
    Console(stderr=True, soft_wrap=True).print(_labelled(Verdict.ERROR, text))


def print_report(report: Report, *, held: str = "passed") -> None:
    """Print verdicts to standard output, and errors to standard error.

    Args:
        held: The tally's word for the assertions that pass.
    """
    console, places = Console(soft_wrap=True), ShownPlaces()
    for result in report.results:
        if result.verdict is Verdict.ERROR:
            _print_error(f"{result.title}\n  {result.message}")
        else:
            console.print(*describe_result(result, places=places), "", sep="\n")
    verdicts = Counter(a.verdict for result in report.results for a in result.assertions)
    errors = sum(result.verdict is Verdict.ERROR for result in report.results)
    if verdicts:
        tally = [f"{verdicts[Verdict.PASS]:,} {held}", f"{verdicts[Verdict.FAIL]:,} failed"]
        tally += [f"{n:,} inconclusive" for n in [verdicts[Verdict.INCONCLUSIVE]] if n]
        tally += [f"{plural(errors, 'program')} not judged"] if errors else []
        tally += answers.over_limit(report.results)
        failed = Counter(a.at for r in report.results for a in r.assertions if a.verdict == "fail")
        if 1 < len(failed) < failed.total():  # One line's repeats would bury the others.
            lines = [f"{at} ({plural(count, 'time')})" for at, count in failed.items()]
            console.print(Text(printable(f"Failed: {answers.some(lines, 20)}")))
        console.print(_labelled(report.verdict, ", ".join(tally)))


def print_matrix(report: Report) -> None:
    """Print a campaign: what did not pass in full, each distinct error once, then every verdict."""
    console, places = Console(soft_wrap=True), ShownPlaces()
    rows: dict[str, dict[str, Result]] = defaultdict(dict)
    for result in report.results:
        rows[result.label][result.backend] = result
        if result.verdict is not Verdict.ERROR and (result.status or result.notes):
            console.print(*describe_result(result, passes=False, places=places), "", sep="\n")
    for message, (first, *others) in answers.errors(report.results).items():
        more = f", and {len(others):,} more" if others else ""
        _print_error(f"{first.title}{more}\n  {message}\n")

    backends = list(dict.fromkeys(result.backend for result in report.results))
    headers = ["", *(printable(tail(backend, 24)) for backend in backends)]
    table = Table(*(Column(Text(h), overflow="fold") for h in headers), box=None, pad_edge=False)
    for label, results in rows.items():
        table.add_row(Text(printable(label)), *(_cell(results.get(name)) for name in backends))
    Console(width=None if console.is_terminal else 400).print(table, "")

    verdicts = Counter(result.verdict for result in report.results)
    tally = [f"{verdicts[verdict]:,} {verdict}" for verdict in Verdict if verdicts[verdict]]
    tally += answers.over_limit(report.results)
    programs = {result.program for result in report.results}
    size = f"{plural(len(programs), 'program')} on {plural(len(backends), 'backend')}"
    console.print(_labelled(report.verdict, f"{size}: {', '.join(tally)}"))


def _cell(result: Result | None) -> Text:
    if result is None:
        return Text("not run")
    marks = [result.verdict, DEVICE] if result.device_failure else [result.verdict]
    return Text(" ").join(Text(f"{SIGNS[mark]} {mark}", STYLES[mark]) for mark in marks)


def describe_result(
    result: Result,
    lines: Sequence[str] = (),
    *,
    passes: bool = True,
    places: ShownPlaces | None = None,
) -> Iterator[Text]:
    """Yield the lines that show one result, quoting from its program's `lines`.

    Args:
        passes: Whether to show the assertions that pass.
        places: Those shown under earlier results, which are not repeated. It adds its own.
    """
    places = {} if places is None else places
    size = f"{plural(result.slices, 'slice')}, {plural(result.shots, 'shot')}"
    yield Text.assemble((printable(result.title), "bold"), f" ({size})")
    yield Text(printable(f"  {result.answer}"), STYLES[answers.standing(result)])
    for note in result.notes:
        yield Text(printable(f"  Note: {note}"), "yellow")
    shown, hidden = defaultdict[Verdict, list[str]](list), Counter[Verdict]()
    for place, assertion in answers.placed(result):
        if assertion.verdict is Verdict.PASS and not passes:
            continue
        own = shown[assertion.verdict]
        # The turns of one line leave room for the other lines.
        taken = len(own) if assertion.at in own else len(set(own))
        if taken >= _EXAMPLES and len(result.assertions) > _MAX_LISTED:
            hidden[assertion.verdict] += 1
        else:
            own.append(assertion.at)
            text = answers.brief(assertion.text, 100)
            yield _labelled(assertion.verdict, f"{place}  {text}", "  ")
            style = "dim" if assertion.verdict is Verdict.PASS else ""
            earlier = shown_under(assertion, f"{place} above", places)
            for detail in *_details(assertion), *where_to_look(assertion, lines, earlier):
                yield Text(printable(f"        {detail}"), style)
    for verdict, count in hidden.items():
        yield _labelled(verdict, f"and {count:,} more, which --json lists", "  ")
    if words := answers.device_words(result):
        yield Text(f"  Device: {words}")
    if result.device_failure:
        yield _labelled(DEVICE, result.device_failure, "  ")


def _details(assertion: AssertionResult) -> Iterator[str]:
    if assertion.expected and not answers.has_no_whole_shots(assertion):
        yield f"Expected {assertion.expected}; seen {assertion.seen}."
    caught = answers.would_catch(assertion)
    if caught and assertion.inputs_tried:
        yield assertion.reason
    yield f"{caught or answers.why(assertion)} {answers.proof_words(assertion)}".rstrip()
    yield from (f"{name}: {fact}." for name, fact in answers.further_facts(assertion).items())
