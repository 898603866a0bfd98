"""Where to look for the cause of a failure, in the words that every form of report uses."""

from collections.abc import Iterator, Sequence

from qassay.reports.text import one_line
from qassay.verdicts.results import AssertionResult, Place
from qassay.wording import plural

ShownPlaces = dict[object, str]
"""For each list of lines that a report has shown, the failure under which it stands."""

# More lines than this, in no order of likelihood, are given by their numbers alone.
_MAX_QUOTED = 20


def shown_under(a: AssertionResult, name: str, shown: ShownPlaces) -> str:
    """Return the earlier failure that has the same places. If there is none, note this one."""
    key = tuple((place.file, place.line) for place in a.places)
    if key and key in shown:
        return "the failure above" if shown[key] == name else shown[key]
    shown[key] = name
    return ""


def evidence_for(place: Place) -> str:
    """Return why a line is suspected."""
    parts = [place.why.rstrip(".")]
    if place.also_lines:
        parts.append("anywhere from line {} to {} does the same".format(*place.also_lines))
    if place.changes_input:
        parts.append("that changes the test's input")
    if place.tied:
        parts.append("it fits as well as the one before")
    return "; ".join(filter(None, parts))


def extent(a: AssertionResult) -> str:
    """Return how many lines can have caused a failure, and what clears the others."""
    total, parts = len(a.suspect_lines) + sum(map(len, a.suspect_includes.values())), []
    if total > len(a.places) and not a.written_at:  # A circuit's are lines that nobody wrote.
        parts.append(f"In all, {plural(total, 'line')} can have caused it.")
    if total and a.last_held_line:
        held = a.last_held_at or f"line {a.last_held_line}"
        parts.append(f"The assertion at {held} held, which clears what came before.")
    return " ".join(parts)


def where_to_look(a: AssertionResult, lines: Sequence[str] = (), earlier: str = "") -> list[str]:
    """Return a failure's places and its repair, as lines of plain text.

    Args:
        lines: The program's, from which to quote the suspects of a failure that has no places.
        earlier: The failure above that has the same places, if one has.
    """
    found = [f"Look at the same lines as for {earlier}."] if earlier else [*_listed(a, lines)]
    return found + ([f"Likeliest repair: {a.likeliest_repair}"] if a.likeliest_repair else [])


def ranked(places: Sequence[Place]) -> Iterator[str]:
    """Yield each place with its code, and under it the evidence."""
    yield "Where to look, likeliest first:"
    for rank, place in enumerate(places, 1):
        yield f"  {rank}. {place.file}:{place.line} | {one_line(place.code, 100)}"
        yield f"     {evidence_for(place)}"


def _listed(a: AssertionResult, lines: Sequence[str]) -> Iterator[str]:
    if a.places:
        yield from ranked(a.places)
        yield from filter(None, [extent(a)])
        return
    numbers, quotes = a.suspect_lines, a.suspect_code
    if 0 < len(numbers) <= _MAX_QUOTED and max(numbers) <= len(lines) and not quotes:
        quotes = tuple((f"{number:>3}", lines[number - 1]) for number in numbers)
    if quotes:
        yield "Look at what leads here:"
        yield from (f"  {place} | {one_line(code, 100)}" for place, code in quotes)
    elif numbers:
        yield f"Unless an earlier assert-eq fails, look at lines {', '.join(map(str, numbers))}"
    for file, numbers in a.suspect_includes.items():
        yield f"And in {file}: line{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
