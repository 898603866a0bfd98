"""Which lines of a file the report shows, and what stands beside them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from qassay.reports.answers import WORST_FIRST
from qassay.verdicts.results import AssertionResult, Result, Verdict

WHOLE_FILE_LINES = 300
CONTEXT_LINES = 15
BODY_LINES = 12
MAX_ROWS_PER_LINE = 60


@dataclass(frozen=True)
class Row:
    """A backend's verdict on one assertion.

    Attributes:
        anchor: Unique within the page.
        occasion: Which call and turn of its line it judges.
    """

    anchor: str
    result: Result
    assertion: AssertionResult
    occasion: str


@dataclass(frozen=True)
class ListedLine:
    """A line of source as shown.

    Attributes:
        skipped: How many lines before it are left out.
        suspect_in: The numbers of the failures that it can have caused. 0 is one without a number.
        verdict: The worst of the assertion that it is part of.
        rows: On the assertions that end here; the worst, if there are too many.
        more: How many rows are left out.
    """

    number: int
    text: str
    skipped: int
    suspect_in: Sequence[int]
    verdict: Verdict | None
    rows: Sequence[Row]
    more: int

    @property
    def is_shared(self) -> bool:
        """Whether several assertions stand here, so that a row must say which it judges."""
        return len({row.assertion.text for row in self.rows}) > 1


def list_lines(
    source: Sequence[str], rows: Sequence[Row], suspects: Mapping[int, set[int]]
) -> Iterator[ListedLine]:
    """Yield a file's lines, leaving out the middle of long bodies and of long files.

    Args:
        suspects: For each suspect line, the numbers of its failures.
    """
    texts = dict(enumerate(source, 1))
    starting: dict[int, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.assertion.number):
        texts.setdefault(row.assertion.line, row.assertion.text)
        starting[row.assertion.line].append(row)
    covering: dict[int, list[Verdict]] = defaultdict(list)
    ending: dict[int, list[Row]] = defaultdict(list)
    folded = set[int]()
    for first, found in starting.items():
        last = _last_line(texts, first)
        for number in range(first, last + 1):
            covering[number] += {row.assertion.verdict for row in found}
        ending[last] += found
        folded.update(range(first + 4, last) if last - first > BODY_LINES else ())

    shown = set(texts) - folded
    if len(shown) > WHOLE_FILE_LINES:
        anchors = {1, *starting, *ending}
        shown &= {n + step for n in anchors for step in range(-CONTEXT_LINES, CONTEXT_LINES + 1)}
        shown.add(max(texts))
        shown |= {p.line for row in rows for p in row.assertion.places} & suspects.keys() & {*texts}
        for failure in set[int]().union(*suspects.values()):
            own = sorted(n for n in suspects.keys() & texts.keys() if failure in suspects[n])
            shown.update(own[-WHOLE_FILE_LINES:])
    previous = 0
    for number in sorted(shown | starting.keys() | ending.keys()):
        found = ending.get(number, [])
        if len(found) > MAX_ROWS_PER_LINE:
            found.sort(key=lambda row: WORST_FIRST.index(row.assertion.verdict))
        yield ListedLine(
            number,
            texts[number],
            skipped=number - previous - 1,
            suspect_in=sorted(suspects.get(number, ())),
            verdict=Verdict.worst(covering[number]) if number in covering else None,
            rows=found[:MAX_ROWS_PER_LINE],
            more=max(len(found) - MAX_ROWS_PER_LINE, 0),
        )
        previous = number


def _last_line(texts: dict[int, str], first: int) -> int:
    """Return the line on which the braces that an assertion opens are closed."""
    number, depth = first, 0
    while number in texts:
        code = texts[number].replace("//%", "").partition("//")[0]
        if number == first:
            code = code.rpartition("assert")[2]
        depth += code.count("{") - code.count("}")
        if depth <= 0 and ("}" in code or ";" in code):
            return number
        number += 1
    return first
