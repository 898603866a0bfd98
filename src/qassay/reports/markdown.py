"""A report as Markdown, for a reader who cannot reach the run folder.

Prefect's page neither wraps nor scrolls a wide table, so tables hold no sentences.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from qassay.costs import Cost, describe
from qassay.reports import answers
from qassay.reports.places import ShownPlaces, shown_under, where_to_look
from qassay.reports.text import one_line, printable
from qassay.verdicts.results import AssertionResult, QubitResult, Report, Result, Verdict
from qassay.wording import percent, plural

MAX_ROWS = 300
MAX_EXPLAINED = 20
"""The most results, and assertions of each, whose evidence stands under the table."""

_MAX_QUBITS, _MAX_ANSWERS = 10, 3


def plain_markdown(text: str) -> str:
    r"""Return Markdown that shows `text` as it is.

    Examples:
        >>> print(plain_markdown("a|*b*"))
        a\|\*b\*
    """
    return re.sub(r"[!#$&*:<>@\[\\\]_`|~]|(?<=www)\.", r"\\\g<0>", one_line(printable(text), 1000))


def verdicts(report: Report) -> str:
    """Return the worst answers, a row for each result, and the evidence for what did not pass."""
    results = answers.worst_first(report.results)
    cost = describe(sum((result.cost for result in results), Cost()))
    parts = [
        f"**{plain_markdown(answer)}** ({plain_markdown(answers.some([r.title for r in own], 1))})"
        for answer, own in list(answers.by_answer(results).items())[:_MAX_ANSWERS]
    ]
    parts.append(f"**{plain_markdown(answers.tally(report))}.** Cost: {cost}.")
    parts += [_device_failure(result) for result in answers.failed_devices(results)]
    heads = "Verdict", "Program", "Backend", "Lines", "Device"
    parts.append(_table(heads, map(_row, results[:MAX_ROWS])))
    if any(result.device_ratio is not None for result in results):
        parts.append("Device: its errors, over those that its calibration states.")
    if len(results) > MAX_ROWS:
        parts.append(f"{plural(len(results) - MAX_ROWS, 'more row')} left out, none of them worse.")
    judged = [r for r in results if r.verdict in (Verdict.FAIL, Verdict.INCONCLUSIVE)]
    parts += [evidence(result, 3) for result in judged[:MAX_EXPLAINED]]
    if len(judged) > MAX_EXPLAINED:
        parts.append("The evidence for each of the others is an artifact of its verify task.")
    for message, unjudged in list(answers.errors(results).items())[:MAX_EXPLAINED]:
        names = answers.some([result.title for result in unjudged], 3)
        parts.append(f"### {_mark(Verdict.ERROR)}: {plain_markdown(names)}")
        parts.append(plain_markdown(message))
    return "\n\n".join(parts)


def evidence(result: Result, most: int = MAX_ROWS) -> str:
    """Return all that is known of the `most` worst assertions of a result that did not pass."""
    parts = [f"### {plain_markdown(result.title)}", plain_markdown(result.answer)]
    shown = ShownPlaces()
    wrong = [item for item in answers.placed(result) if item[1].verdict is not Verdict.PASS]
    firsts = set({(a.at, a.verdict): place for place, a in reversed(wrong)}.values())
    wrong.sort(key=lambda item: (item[1].verdict is not Verdict.FAIL, item[0] not in firsts))
    for place, assertion in wrong[:most]:
        parts.append(f"**{_mark(assertion.verdict)}** at {plain_markdown(place)}")
        parts += _assertion(assertion, shown_under(assertion, place, shown))
    if len(wrong) > most:
        where = " Its verify task has them as an artifact." * (most < MAX_ROWS)
        parts.append(f"{len(wrong) - most:,} more did not pass.{where}")
    if words := answers.device_words(result):
        parts.append(f"**Device:** {words}")
    parts += [_device_failure(result)] if result.device_failure else []
    return "\n\n".join([*parts, *(f"Note: {plain_markdown(note)}" for note in result.notes)])


def _assertion(a: AssertionResult, earlier: str) -> Iterator[str]:
    yield _code([answers.brief(a.text)])
    found = {"Why": answers.why(a), **answers.facts(a), **answers.compared(a)}
    yield "\n".join(f"- {name}: {plain_markdown(fact)}" for name, fact in found.items() if fact)
    if look := where_to_look(a, earlier=earlier):
        yield _code(look)
    if qubits := sorted(a.qubits, key=lambda qubit: (-qubit.loss_low, -qubit.loss))[:_MAX_QUBITS]:
        if len(a.qubits) > len(qubits):
            yield f"The worst {len(qubits)} of {len(a.qubits):,} qubits:"
        heads = "Qubit", "Wrong by the program", "Device's qubit", "Wrong by noise"
        yield _table(heads, map(_qubit_row, qubits))


def _row(result: Result) -> Sequence[str]:
    lines = dict.fromkeys(a.line for a in result.assertions if a.verdict is result.verdict)
    ratio = "" if result.device_ratio is None else answers.times(result.device_ratio)
    return (
        _mark(result.verdict),
        plain_markdown(result.label),
        plain_markdown(result.backend),
        "" if result.verdict is Verdict.PASS else answers.some(list(lines), 20),
        f"{answers.SIGNS[answers.DEVICE]}&nbsp;{ratio}" if result.device_failure else ratio,
    )


def _qubit_row(q: QubitResult) -> Sequence[str]:
    loss = answers.share_within(q.loss, q.loss_low, q.loss_high)
    return plain_markdown(q.name), loss, str(q.device_qubit), percent(q.noise)


def _device_failure(result: Result) -> str:
    return f"**{_mark(answers.DEVICE)}:** {plain_markdown(str(result.device_failure))}"


def _mark(verdict: str) -> str:
    return f"{answers.SIGNS[verdict]}&nbsp;{verdict}"


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (heads, [":--"] * len(heads), *rows))


def _code(lines: Iterable[str]) -> str:
    """Return a block that nothing within it can close."""
    text = printable("\n".join(lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
