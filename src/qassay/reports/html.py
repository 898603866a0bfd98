"""`report.html`: one file, with no script and nothing to fetch."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from qassay.costs import Cost, describe
from qassay.files import write_text
from qassay.reports import answers, charts, places, plots, qubit_maps
from qassay.reports.listing import ListedLine, Row, list_lines
from qassay.reports.pages import render
from qassay.reports.sources import Sources, sources_of
from qassay.reports.sweeps import sweep_charts
from qassay.runs.folder import Run
from qassay.verdicts.answer import answer_of
from qassay.verdicts.results import Report, Result, Verdict

MAX_CARDS_PER_RESULT = 5
MAX_MAPPED_QUBITS = 5_000
"""Over the page. Past it, only the first cards keep their maps."""

_OPEN_CARDS = 3

_Key = tuple[str, str]
"""A result's label and backend."""


@dataclass(frozen=True)
class Card:
    """An assertion that did not pass, with all its evidence, at the top of the page.

    Attributes:
        same_as: The number of an earlier card that shows the same places, if one does.
        is_repeat: Whether its assertion has an earlier card, from another turn, point or backend.
        more: How many others of its result did not pass and have no card, if this is the last.
    """

    number: int
    row: Row
    same_as: str
    is_repeat: bool
    is_open: bool
    more: int


@dataclass(frozen=True)
class Section:
    """One program: its results, on each backend and at each point, and the lines of its files."""

    program: str
    verdict: Verdict
    results: Sequence[Result]
    files: dict[str, list[ListedLine]]

    @property
    def notes(self) -> list[tuple[str, str]]:
        """Each backend with each of its notes, which the points of a sweep may repeat."""
        return list(dict.fromkeys((r.backend, note) for r in self.results for note in r.notes))


def write_html(run: Run, report: Report, *, pending: Sequence[str] = ()) -> None:
    """Write `report.html` into the run folder.

    Args:
        pending: Backends that are still working, whose results `report` lacks.
    """
    pairs = {pair.entry.program: pair for pair in run.pairs}
    programs, devices = defaultdict[str, list[Result]](list), defaultdict[str, list[Result]](list)
    for result in report.results:
        programs[result.program].append(result)
        devices[result.backend] += [result] if result.control_shots else []
    sources = {name: sources_of(pairs[name]) if name in pairs else {} for name in programs}
    rows = {_key(result): _rows(n, result) for n, result in enumerate(report.results, 1)}
    cards = list(_cards(rows.values()))
    numbers = {card.row.anchor: card.number for card in cards}
    sections = [_section(found, rows, numbers, sources[name]) for name, found in programs.items()]
    lines = (line for section in sections for found in section.files.values() for line in found)
    errors, failed_devices = answers.errors(report.results), answers.failed_devices(report.results)
    page = render(
        "report.html",
        manifest=run.manifest,
        report=report,
        pending=pending,
        backends=list(dict.fromkeys([*devices, *pending])),
        cards=cards,
        errors=errors,
        failed_devices=failed_devices,
        devices={name: results for name, results in devices.items() if results},
        numbers=numbers,
        cells={_key(result): result for result in report.results},
        sections=sections,
        section_of={name: f"program-{n}" for n, name in enumerate(programs, 1)},
        listed={row.anchor for line in lines for row in line.rows},
        landings=_landings(cards, errors, failed_devices),
        mapped=_mapped([*(card.row for card in cards), *(r for rs in rows.values() for r in rs)]),
        cost=sum((result.cost for result in report.results), Cost()),
        price=lambda cost: "free" if cost == Cost() else describe(cost),
        answer_of=answer_of,
        plots=plots,
        maps=qubit_maps,
        inks=charts.inks,
        sweep_charts=sweep_charts,
    )
    write_text(run.root / "report.html", page)


def _key(result: Result) -> _Key:
    return result.label, result.backend


def _rows(number: int, result: Result) -> list[Row]:
    found = zip(result.assertions, answers.occasions(result), strict=True)
    return [Row(f"row-{number}-{n}", result, *item) for n, item in enumerate(found, 1)]


def _cards(by_result: Iterable[list[Row]]) -> Iterator[Card]:
    """Yield the failures and then what is inconclusive. Only a card with news is unfolded."""
    chosen, more = list[Row](), dict[str, int]()
    for rows in by_result:
        wrong = _worst_first(row for row in rows if row.assertion.verdict is not Verdict.PASS)
        kept = wrong[:MAX_CARDS_PER_RESULT]
        chosen += kept
        more |= {row.anchor: len(wrong) - len(kept) for row in kept[-1:]}
    chosen, seen, shown = _worst_first(chosen), set[object](), places.ShownPlaces()
    for number, row in enumerate(chosen, 1):
        assertion = row.assertion
        same_as = places.shown_under(assertion, str(number), shown)
        is_repeat = _line_of(row) in seen
        is_open = len(seen) < _OPEN_CARDS and assertion.verdict is chosen[0].assertion.verdict
        is_open = not same_as if assertion.places else is_open and not is_repeat
        seen.add(_line_of(row))
        yield Card(number, row, same_as, is_repeat, is_open, more.get(row.anchor, 0))


def _line_of(row: Row) -> object:
    return row.result.program, row.assertion.at, row.assertion.verdict


def _worst_first(rows: Iterable[Row]) -> list[Row]:
    """Put failures first, and each assertion before any repeat, so that none hides another."""
    times, ranked = Counter[object](), []
    for row in rows:
        times[_line_of(row)] += 1
        a = row.assertion
        ranked.append(((not a.is_wrong, a.verdict != Verdict.FAIL, times[_line_of(row)] > 1), row))
    return [row for _, row in sorted(ranked, key=lambda item: item[0])]


def _landings(
    cards: Sequence[Card], errors: Mapping[str, list[Result]], failed_devices: Sequence[Result]
) -> dict[_Key | str, str]:
    """Return the anchor of the first problem of each result, and of each device, that has one."""
    found: dict[_Key | str, str] = {}
    for card in cards:
        found.setdefault(_key(card.row.result), f"problem-{card.number}")
    found |= {_key(r): f"error-{n}" for n, rs in enumerate(errors.values(), 1) for r in rs}
    return found | {result.backend: f"device-{n}" for n, result in enumerate(failed_devices, 1)}


def _mapped(rows: Sequence[Row]) -> set[str]:
    """Return the anchors of the first rows, for which the page has room for a map of the qubits."""
    found, room = set(), MAX_MAPPED_QUBITS
    for row in rows:
        if row.assertion.qubits and room > 0 and row.anchor not in found:
            found.add(row.anchor)
            room -= len(row.assertion.qubits) + 10
    return found


def _section(
    results: Sequence[Result],
    rows: Mapping[_Key, list[Row]],
    numbers: Mapping[str, int],
    sources: Sources,
) -> Section:
    program = results[0].program
    by_file: dict[str, list[Row]] = {program: []}
    marks: dict[str, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
    for row in (row for result in results for row in rows[_key(result)]):
        by_file.setdefault(row.assertion.file, []).append(row)
        suspects = row.assertion.suspect_includes | {program: row.assertion.suspect_lines}
        for file, line in ((file, line) for file, lines in suspects.items() for line in lines):
            marks[file][line].add(numbers.get(row.anchor, 0))
    files = {
        name: list(list_lines(sources.get(name, []), by_file.get(name, []), marks[name]))
        for name in dict.fromkeys([*by_file, *marks])
    }
    return Section(program, Verdict.worst(result.verdict for result in results), results, files)
