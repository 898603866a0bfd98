"""The search for edits under which assertions hold, and their ranking.

Each kind of edit is screened against a few assertions, which also fits its angles. What passes
is simulated against all of them and ranked by its prior. The best are then written into the text,
parsed and simulated again, so that a listed repair never rests on the shortcuts before.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, TypeVar

import numpy as np
from pydantic import Field

from qassay.adequacy.source import Gap, Source
from qassay.adequacy.timeline import Monitor, Timeline
from qassay.diagnosis.blame import Blame, Suspect
from qassay.diagnosis.double_edits import doubles, replacements
from qassay.diagnosis.priors import InputGates, Prior
from qassay.diagnosis.screen import Screen, group_of
from qassay.diagnosis.text_edits import Edit, EditKind, EditSite, EditSites
from qassay.errors import InputError
from qassay.runs.records import Frozen
from qassay.verdicts.distribution import Vector
from qassay.wording import percent

_MAX_REPARSED, _QUICK_REPARSED = 400, 10
_BATCH, _PLENTY = 1_000, 200
_MAX_SITES = 60_000

# What a place still weighs once a repair beside it is listed, and one that no failing qubit sees.
_SHOWN, _UNBLAMED = 0.02, 0.5

_Key = TypeVar("_Key")


class Repair(Frozen):
    """One edit, or two at one place, checked by reading and simulating the edited text.

    Attributes:
        file: The main file or an included one.
        line: Of the statement that is changed, or that the added one gets.
        edit: The change, in words.
        also_lines: The first and the last line at which an added gate does the same.
        still_failing: Numbers of the assertions that it does not repair.
        changes_input: Whether it changes the test's input, and not the code that is tested.
        source: The edited program, with its includes written in if one of them is edited. It is
            left out of the JSON.
    """

    file: str = ""
    line: int
    kind: EditKind
    edit: str
    diff: str
    also_lines: tuple[int, int] | None = None
    still_failing: tuple[int, ...] = ()
    changes_input: bool = False
    source: str = Field(default="", exclude=True, repr=False)


class _Option(NamedTuple):
    weight: float
    line: int
    edit: Edit
    gap: Gap | None
    changes_input: bool


class RepairSearch:
    """A search for the edits under which all of `monitors` hold, as those `failing` do not yet.

    Args:
        max_seconds: For each kind of edit.
        quick: Whether to try only the commonest kinds.

    Attributes:
        repairs: The best that were found, up to `limit`.
        notes: Which edits were not tried.
    """

    def __init__(
        self,
        edits: EditSites,
        monitors: Sequence[Monitor],
        failing: Sequence[int],
        *,
        limit: int,
        max_seconds: float,
        quick: bool = False,
    ) -> None:
        self._edits, self._timeline, self._monitors = edits, edits.timeline, monitors
        self._limit, self._max_seconds, self._quick = limit, max_seconds, quick
        self._prior, self._inputs = Prior(edits), InputGates(edits.program)
        latest_first = sorted(monitors, key=lambda monitor: -monitor.assertion.number)
        ordered = sorted(latest_first, key=lambda monitor: monitor.assertion.number not in failing)
        self._screen = Screen(edits.timeline, ordered)
        self._found: list[tuple[Edit, float]] = []
        self.notes: list[str] = []
        self.repairs = self._search(failing[0])

    def _search(self, first: int) -> tuple[Repair, ...]:
        """Try each kind of edit that comes before assertion `first`, from the likeliest kind on."""
        edits = self._edits
        simple, compound = (
            [s for s in own if s.visits[0].after < first] for own in edits.changes()
        )
        self._try(simple, "changes of gates")
        for width in 1, 2:
            self._try(edits.additions(width, first), f"new {width}-qubit gates")
        self._try_by_parsing(compound)
        if self._quick:
            return self._best()
        if not self._found:  # Triples of qubits are many, and the least likely to lack a gate.
            self._try(edits.additions(3, first), "new 3-qubit gates")
        repairs, noted = self._best(), len(self.notes)
        for width in 1, 2, 3:
            if width < 3 or not self._found:
                self._try(replacements(edits, simple, width), "gates on other qubits")
        if repairs:  # These only added places, so a gap in them leaves no repair out.
            del self.notes[noted:]
        if not self._found:
            self._try(doubles(edits, simple, first), "two edits at one place")
        if not self._found and any(form.params for site in compound for form in site.forms):
            self.notes.append("angles were not fitted in own gates' calls or on whole registers.")
        return repairs or self._best()

    def _try(self, offered: Iterable[EditSite], what: str) -> None:
        """Screen the edits at some sites, simulate those that pass, and keep those that work."""
        timeline, sites = self._timeline, list(islice(offered, _MAX_SITES + 1))
        seconds = self._screen.seconds(sites)
        passing = self._screen.run(sites) if seconds <= self._max_seconds else ()
        hopeful = sorted(passing, key=self._prior.weight, reverse=True)
        size = _BATCH // 10 if self._quick else _BATCH
        enough = len(self._found) + (1 if self._quick else _PLENTY)
        for first in range(0, len(hopeful), size):
            if len(self._found) >= enough:
                break
            by_site = defaultdict(list)
            for site, form, angles in hopeful[first : first + size]:
                by_site[site].append((form, angles))
            groups = [group_of(timeline, site, tuple(own)) for site, own in by_site.items()]
            seconds += timeline.seconds(groups, self._monitors)
            if seconds > self._max_seconds:
                break
            tried = [Edit(site, *choice) for site, own in by_site.items() for choice in own]
            self._keep(
                tried, zip(self._monitors, timeline.read(groups, self._monitors), strict=True)
            )
        if seconds > self._max_seconds or len(sites) > _MAX_SITES:
            self.notes.append(f"{what} were not all tried: the program is too large.")

    def _try_by_parsing(self, sites: Sequence[EditSite]) -> None:
        """Keep the edits that work among those that only the parser can expand."""
        edits = [Edit(site, form) for site in sites for form in site.forms]
        most = int(self._max_seconds // self._timeline.seconds_once)
        most = min(_QUICK_REPARSED if self._quick else _MAX_REPARSED, most)
        if len(edits) > most:
            calls = "own gates' calls and whole-register calls"
            self.notes.append(f"only {most} changes of {calls} were tried.")
        for edit in sorted(edits, key=self._prior.weight, reverse=True)[:most]:
            source = self._edits.sources[edit.site.file]
            if outcome := self._outcome(source, source.spliced(self._edits.write(edit)[0])):
                self._keep([edit], (outcome[m.assertion.number - 1] for m in self._monitors))

    def _keep(self, edits: Sequence[Edit], readings: Iterable[tuple[Monitor, Vector]]) -> None:
        """Keep the edits under which no assertion fails. They weigh more as all clearly hold."""
        merits = np.ones(len(edits))
        for monitor, values in readings:
            requirement = monitor.requirement
            merits *= (requirement.shortfall(values) == 0) * requirement.merit(values)
        each = zip(edits, merits, strict=True)
        self._found += [(edit, self._prior.weight(edit) * merit) for edit, merit in each if merit]

    def _outcome(
        self, source: Source, text: str, *, sure: bool = False
    ) -> list[tuple[Monitor, Vector]]:
        """Return an edited text's readings, or none unless it is valid and asserts the same.

        Args:
            sure: Whether to search all inputs of a `forall`, and not just a sample.
        """
        try:
            program = source.parse(text)
            timeline = Timeline.with_counterexamples(program) if sure else Timeline(program)
            return timeline.originals() if _asserted(timeline) == _asserted(self._timeline) else []
        except InputError:
            return []

    def _line(self, site: EditSite, gap: Gap | None) -> int:
        """Return the line of a site's call, or the one that a gate added in `gap` gets."""
        if gap is None:
            assert site.statement
            return site.statement.location.line
        source = self._edits.sources[site.file]
        splice = source.insertion(gap, ";")
        return source.line(splice.start) + splice.text.startswith("\n")

    def _span(self, site: EditSite) -> tuple[int, int] | None:
        ends = [self._line(site, gap) for gap in (*site.gaps[:1], *site.gaps[-1:])]
        return (ends[0], ends[1]) if len({*ends}) > 1 else None

    def _ranked(self, order: Callable[[list[_Option]], Iterator[_Option]]) -> Iterator[_Option]:
        """Yield the likeliest repair first, and those that change the test's input last."""
        options: dict[bool, list[_Option]] = {False: [], True: []}
        for edit, weight in self._found:
            gaps: Sequence[Gap | None] = edit.site.gaps or [None]
            for gap in gaps:
                index = gap.index if gap and id(gap) in self._edits.top_ids else None
                line, is_input = (
                    self._line(edit.site, gap),
                    self._inputs.are_changed_by(edit, index),
                )
                options[is_input].append(_Option(weight, line, edit, gap, is_input))
        code, inputs = order(options[False]), order(options[True])
        # The last of the list is kept for the input, which may be what is wrong after all.
        return chain(islice(code, max(self._limit - 1, 1)), islice(inputs, 1), code, inputs)

    def _best(self) -> tuple[Repair, ...]:
        repairs: dict[str, Repair] = {}
        most = 3 if self._quick else None if self._timeline.is_dense else 8 * self._limit
        for repair in filter(None, map(self._checked, islice(self._ranked(_spread), most))):
            repairs.setdefault(repair.source, repair)
            if len(repairs) == self._limit:
                break
        return tuple(sorted(repairs.values(), key=lambda repair: repair.changes_input))

    def _checked(self, option: _Option) -> Repair | None:
        """Return an option as a repair, if its edited text does make the assertions hold."""
        edit, source = option.edit, self._edits.sources[option.edit.site.file]
        splices, words = self._edits.write(edit, option.gap)
        text = source.spliced(splices)
        outcome = self._outcome(source, text, sure=True)
        left = [m.assertion.number for m, values in outcome if m.is_broken(values)]
        if not outcome or any(monitor.assertion.number in left for monitor in self._monitors):
            return None
        return Repair(
            file=source.name,
            line=option.line,
            kind="two edits" if edit.form.then else edit.form.kind,
            edit=words,
            diff=source.diff(text),
            also_lines=self._span(edit.site),
            still_failing=tuple(left),
            changes_input=option.changes_input,
            source=source.standalone(text),
        )

    def places(self) -> Iterator[Suspect]:
        """Yield the places of the edits that work, so that the first few cover the likeliest."""
        for _, line, edit, gap, changes_input in islice(self._ranked(_covering), 4 * self._limit):
            why = self._edits.write(edit, gap)[1]
            if gap:
                why += " here" if self._line(edit.site, gap) == line else " after it"
            file, span = edit.site.file, self._span(edit.site)
            yield Suspect(
                file=file, line=line, why=why, also_lines=span, changes_input=changes_input
            )

    def nearer(self, blame: Blame) -> Iterator[Suspect]:
        """If no edit works, yield the places where one mends most, calls before gaps."""
        gains = {} if self._found else self._screen.gains

        def worth(site: EditSite) -> float:
            index = site.visits[0].index
            unseen = blame.is_measured and not {index - 1, index} & blame.scores.keys()
            plain = site.statement and not site.dropped
            return gains[site] * (_UNBLAMED if unseen else 1) * (1 if plain else 0.8)

        for site in sorted(gains, key=worth, reverse=True)[: 100 * self._limit]:
            yield Suspect(
                file=site.file,
                line=self._line(site, site.gaps[-1] if site.gaps else None),
                why=f"an edit here mends {percent(gains[site], digits=0)} of the loss",
                also_lines=self._span(site),
                changes_input=not site.gaps and site.visits[0].index in self._inputs.indices,
            )


def _asserted(timeline: Timeline) -> list[object]:
    """Return what a program's assertions claim, which an edit of a gate's call could change."""
    requirements = ((monitor.assertion.text, monitor.requirement) for monitor in timeline.monitors)
    return [(text, own.quantity.reference, own.bound) for text, own in requirements]


def _best_at(
    options: Iterable[_Option], place: Callable[[_Option], _Key], most: int
) -> dict[_Key, list[_Option]]:
    """Return the best options of each place. Any more are mostly one repair in other words."""
    at = defaultdict(list)
    for option in sorted(options, key=lambda option: -option.weight):
        at[place(option)].append(option)
    return {key: own[:most] for key, own in at.items()}


def _spread(options: Iterable[_Option]) -> Iterator[_Option]:
    """Yield the likeliest option first, and then prefer places that are not yet shown."""
    at = _best_at(options, lambda option: (option.edit.site.file, option.line), 20)
    shown: set[tuple[str, int]] = set()

    def around(line: tuple[str, int]) -> list[tuple[str, int]]:
        return [(line[0], line[1] + step) for step in (-1, 0, 1)]

    def worth(line: tuple[str, int]) -> float:
        near = [other for other in around(line) if at.get(other)]
        mass = sum(
            sum(o.weight for o in at[other][:3]) * (_SHOWN if other in shown else 1)
            for other in near
        )
        share = at[line][0].weight / max(at[other][0].weight for other in near)
        return mass * share * (_SHOWN**0.5 if line in shown else 1)

    while lines := [line for line in sorted(at) if at[line]]:
        line = max(lines, key=worth)
        yield (best := at[line].pop(0))
        for other in around(line):
            shown.add(other)
            at[other] = [option for option in at.get(other, ()) if option.edit is not best.edit]


def _covering(options: Iterable[_Option]) -> Iterator[_Option]:
    """Yield an option for each line, so that the lines so far cover as much weight as they can.

    A missing gate belongs to the lines on both sides of its gap.
    """
    best = _best_at(options, lambda o: (o.edit.site.file, o.line, o.gap is not None), 3)
    left = {key: sum(option.weight for option in own) for key, own in best.items()}

    def covered(line: tuple[str, int]) -> list[tuple[str, int, bool]]:
        keys = (*line, False), (*line, True), (line[0], line[1] + 1, True)
        return [key for key in keys if key in left]

    lines = sorted({(file, line - step) for file, line, gap in left for step in range(1 + gap)})
    while left:
        line = max(lines, key=lambda line: (sum(left[key] for key in covered(line)), line))
        keys = covered(line)
        yield max((best[key][0] for key in keys), key=lambda o: o.weight)._replace(line=line[1])
        for key in keys:
            del left[key]
