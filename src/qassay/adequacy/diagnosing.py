"""The single-gate edits that make a program's assertions hold."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from qassay.adequacy.edits import Edit, Edits, Kind, Site
from qassay.adequacy.engine import read, read_original, work_of
from qassay.adequacy.faults import Fault, Measured, likely_faults
from qassay.adequacy.fitting import Screen, family_of
from qassay.adequacy.source import Gap, Source
from qassay.adequacy.timeline import Timeline
from qassay.adequacy.watches import (
    Commonest,
    Deciding,
    Fidelity,
    Values,
    doubt_about,
    watch_of,
)
from qassay.errors import InputError
from qassay.language.program import Program
from qassay.verdicts.results import Verdict

# Each part of the search is left out, with a note, past about a minute's work.
_MAX_WORK = 1e10
_MAX_REPARSED = 400
_BATCH, _PLENTY = 1_000, 200

# What a place still weighs once a repair beside it is listed.
_SHOWN = 0.02


class Failure(BaseModel):
    """An assertion that fails.

    Attributes:
        simulated: Whether it fails on a perfect device.
        fidelity: For `eq`: of its targets, on a perfect device.
        measured: Its verdict in the run, if one was given.
    """

    model_config = ConfigDict(frozen=True)

    number: int
    file: str
    line: int
    text: str
    simulated: bool
    fidelity: float | None = None
    measured: Verdict | None = None


class Repair(BaseModel):
    """One edit, checked by reading and simulating the edited text.

    Attributes:
        line: Of the statement that is changed, or that the added one gets.
        edit: The change, in words.
        also_lines: The first and the last line at which an added gate does the same.
        still_failing: Numbers of the assertions that it does not repair.
        source: The edited program. It is left out of the JSON.
    """

    model_config = ConfigDict(frozen=True)

    line: int
    kind: Kind
    edit: str
    diff: str
    also_lines: tuple[int, int] | None = None
    still_failing: tuple[int, ...] = ()
    source: str = Field(default="", exclude=True, repr=False)


class Diagnosis(BaseModel):
    """What is wrong with a program, and what would put it right.

    Attributes:
        outcome: `holds` if no assertion fails, `repairable` or `no single edit` if the program is
            at fault, and `device` if only the run failed.
        repairs: Edits that make every assertion hold, best first.
        partial: Where there is none: edits that repair the failures which the run measured, or
            else the first failure.
        faults: For `device`: the faults that best explain the counts.
        complete: Whether every edit was tried. If not, `notes` say which were left out.
    """

    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    program: str
    outcome: Literal["holds", "repairable", "no single edit", "device"]
    failures: tuple[Failure, ...] = ()
    repairs: tuple[Repair, ...] = ()
    partial: tuple[Repair, ...] = ()
    faults: tuple[Fault, ...] = ()
    complete: bool = True
    notes: tuple[str, ...] = ()


def diagnose_program(
    program: Program, *, measured: Mapping[int, Measured] | None = None, limit: int = 5
) -> Diagnosis:
    """Return the `limit` best repairs, given what a run measured of each assertion, by number."""
    timeline, measured = Timeline(program), measured or {}
    watches = [watch_of(timeline, assertion) for assertion in program.assertions]
    failures, notes = [], program.notes()
    for watch, values in zip(watches, read_original(timeline, watches), strict=True):
        assertion, simulated = watch.assertion, bool(watch.shortfall(values)[0])
        verdict = measured[assertion.number].verdict if assertion.number in measured else None
        if cause := doubt_about(watch, values):
            notes += (f"{assertion.location}: {cause}",)
        if simulated or verdict is Verdict.FAIL:
            failures.append(
                Failure(
                    number=assertion.number,
                    file=assertion.location.file,
                    line=assertion.location.line,
                    text=assertion.text,
                    simulated=simulated,
                    fidelity=round(float(values[0]), 9) if isinstance(watch, Fidelity) else None,
                    measured=verdict,
                )
            )
    found = Diagnosis(program=program.name, outcome="holds", failures=tuple(failures), notes=notes)
    failing = [failure.number for failure in failures if failure.simulated]
    if not failures:
        return found
    if not failing:
        faults = likely_faults(timeline, measured, limit)
        return found.model_copy(update={"outcome": "device", "faults": faults})

    search = _Search(Edits(Source(program), timeline), limit)
    if repairs := search.run(watches, failing):
        update: dict[str, object] = {"outcome": "repairable", "repairs": repairs}
    else:
        # Which failures to repair first: those that the counts show, or else the earliest.
        seen = [f.number for f in failures if f.simulated and f.measured is Verdict.FAIL]
        partial: tuple[Repair, ...] = ()
        for goal in dict.fromkeys(map(tuple, (seen, seen[:1] or failing[:1]))):
            if goal and len(goal) < len(failing) and not partial:
                kept = [
                    w
                    for w in watches[: goal[-1]]
                    if w.assertion.number in goal or w.assertion.number not in failing
                ]
                partial = search.run(kept, goal)
        update = {"outcome": "no single edit", "partial": partial}
    update |= {"complete": not search.notes, "notes": (*notes, *search.notes)}
    return found.model_copy(update=update)


class _Option(NamedTuple):
    weight: float
    line: int
    edit: Edit
    gap: Gap | None


@dataclass
class _Search:
    edits: Edits
    limit: int
    notes: dict[str, None] = field(default_factory=dict)

    def run(self, watches: Sequence[Deciding], failing: Sequence[int]) -> tuple[Repair, ...]:
        """Return the best edits under which all of `watches` hold, as `failing` do not yet."""
        edits, first = self.edits, failing[0]
        ordered = sorted(
            watches, key=lambda w: (w.assertion.number not in failing, -w.assertion.number)
        )
        screen = Screen(edits.timeline, ordered)
        simple, compound = (
            [s for s in sites if s.visits[0].after < first] for sites in edits.changes()
        )
        found = self._simulated(simple, screen, watches, "changes of gates")
        for width in 1, 2, 3:
            # Triples of qubits are many, and a gate on three is the least likely to be missing.
            if width < 3 or not found:
                sites = edits.additions(width, first)
                found += self._simulated(sites, screen, watches, f"new {width}-qubit gates")
        found += self._reparsed(compound, watches)
        if not found and any(form.params for site in compound for form in site.forms):
            self.notes["angles were not fitted in own gates' calls or on whole registers."] = None
        repairs: list[Repair] = []
        for option in self._ranked(found):
            repair = self._checked(option, watches)
            if repair and all(repair.source != other.source for other in repairs):
                repairs.append(repair)
                if len(repairs) == self.limit:
                    break
        return tuple(repairs)

    def _simulated(
        self, sites: Sequence[Site], screen: Screen, watches: Sequence[Deciding], what: str
    ) -> list[tuple[Edit, float]]:
        """Return the edits at `sites` that work, with their weights."""
        timeline, work = self.edits.timeline, screen.work(sites)
        found: list[tuple[Edit, float]] = []
        hopeful = sorted(
            screen.run(sites) if work <= _MAX_WORK else (), key=self.edits.weight, reverse=True
        )
        for first in range(0, len(hopeful), _BATCH):
            by_site = defaultdict(list)
            for edit in hopeful[first : first + _BATCH]:
                by_site[edit.site].append(edit)
            families = [
                family_of(timeline, site, tuple((edit.form, edit.angles) for edit in group))
                for site, group in by_site.items()
            ]
            if (
                len(found) >= _PLENTY
                or (work := work + work_of(timeline, families, watches)) > _MAX_WORK
            ):
                break
            merits = _merits(watches, read(timeline, families, watches))
            tried = (edit for group in by_site.values() for edit in group)
            found += [
                (e, self.edits.weight(e) * m) for e, m in zip(tried, merits, strict=True) if m
            ]
        if work > _MAX_WORK:
            self.notes[f"{what} were not all tried: the program is too large."] = None
        return found

    def _reparsed(
        self, sites: Sequence[Site], watches: Sequence[Deciding]
    ) -> list[tuple[Edit, float]]:
        """Return the edits that work among those that only the parser can expand."""
        edits = sorted(
            (Edit(s, form) for s in sites for form in s.forms), key=self.edits.weight, reverse=True
        )
        timeline = self.edits.timeline
        most = min(_MAX_REPARSED, int(_MAX_WORK) // (len(timeline.steps) + 1 << timeline.width))
        if len(edits) > most:
            self.notes[
                f"only {most} changes of own gates' calls and whole-register calls were tried."
            ] = None
        found = []
        for edit in edits[:most]:
            if outcome := self._outcome(self.edits.source.spliced([self.edits.write(edit)[0]])):
                picked = [outcome[watch.assertion.number - 1] for watch in watches]
                if merit := float(_merits(*zip(*picked, strict=True))[0]):
                    found.append((edit, self.edits.weight(edit) * merit))
        return found

    def _outcome(self, text: str) -> list[tuple[Deciding, Values]]:
        """Return an edited text's readings, or none unless it is valid and asserts the same."""
        try:
            program = self.edits.source.parse(text)
            timeline = Timeline(program)
        except InputError:
            return []
        old, new = (
            [(a.text, a.vector, a.preparation) for a in p.assertions]
            for p in (self.edits.program, program)
        )
        if old != new:
            return []
        watches = [watch_of(timeline, assertion) for assertion in program.assertions]
        return list(zip(watches, read_original(timeline, watches), strict=True))

    def _line(self, edit: Edit, gap: Gap | None) -> int:
        if gap is None:
            assert edit.site.statement
            return edit.site.statement.location.line
        splice = self.edits.source.insertion(gap, ";")
        return self.edits.source.line(splice.start) + splice.text.startswith("\n")

    def _ranked(self, found: Sequence[tuple[Edit, float]]) -> Iterator[_Option]:
        """Yield the likeliest repair first, and then prefer places that are not yet shown."""
        at: dict[int, list[_Option]] = defaultdict(list)
        for edit, weight in found:
            gaps: Sequence[Gap | None] = edit.site.gaps or [None]
            for gap in gaps:
                option = _Option(weight, self._line(edit, gap), edit, gap)
                at[option.line].append(option)
        shown: set[int] = set()
        # Only so many of a place's repairs count, since they are mostly one repair in other words.
        at = {line: sorted(options, key=lambda o: -o.weight)[:20] for line, options in at.items()}

        def worth(line: int) -> float:
            near = [other for other in (line - 1, line, line + 1) if at.get(other)]
            mass = sum(
                sum(o.weight for o in at[other][:3]) * (_SHOWN if other in shown else 1)
                for other in near
            )
            share = at[line][0].weight / max(at[other][0].weight for other in near)
            return mass * share * (_SHOWN**0.5 if line in shown else 1)

        while lines := [line for line in sorted(at) if at[line]]:
            line = max(lines, key=worth)
            yield (best := at[line].pop(0))
            for other in line - 1, line, line + 1:
                shown.add(other)
                at[other] = [option for option in at.get(other, ()) if option.edit is not best.edit]

    def _checked(self, option: _Option, watches: Sequence[Deciding]) -> Repair | None:
        source, edit = self.edits.source, option.edit
        splice, words = self.edits.write(edit, option.gap)
        outcome = self._outcome(text := source.spliced([splice]))
        left = [watch.assertion.number for watch, values in outcome if watch.shortfall(values)[0]]
        if not outcome or any(watch.assertion.number in left for watch in watches):
            return None
        lines = [self._line(edit, gap) for gap in edit.site.gaps]
        return Repair(
            line=option.line,
            kind=edit.form.kind,
            edit=words,
            diff=source.diff(text),
            also_lines=(lines[0], lines[-1]) if len(set(lines)) > 1 else None,
            still_failing=tuple(left),
            source=text,
        )


def _merits(watches: Sequence[Deciding], readings: Sequence[Values]) -> Values:
    """Return 0 for each edit under which an assertion fails, and up to 1 as all clearly hold."""
    merits = np.ones(len(readings[0]))
    for watch, values in zip(watches, readings, strict=True):
        merits *= watch.shortfall(values) == 0
        if isinstance(watch, Fidelity):
            merits /= 1 + 1_000 * (1 - values)
        elif isinstance(watch, Commonest):
            merits *= np.minimum(2 * (1 - values), 1)
    return merits
