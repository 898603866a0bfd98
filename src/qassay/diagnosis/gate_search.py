"""The search among edits of one or two gates, thousands of which are simulated at once.

Each kind of edit is screened against a few assertions, which also fits its angles. What passes
is simulated against all of them, and weighed by its prior.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from qassay.adequacy.source import Gap
from qassay.adequacy.timeline import Monitor
from qassay.diagnosis.clues import Clues
from qassay.diagnosis.double_edits import doubles, replacements
from qassay.diagnosis.leads import Draft, Lead, at_gap, at_operation
from qassay.diagnosis.priors import Prior
from qassay.diagnosis.screen import Screen, group_of
from qassay.diagnosis.statement_text import innermost, readable
from qassay.diagnosis.text_edits import Edit, EditSite, EditSites
from qassay.errors import InputError
from qassay.wording import percent

_BATCH, _PLENTY, _MAX_VISITS = 200, 200, 3
# What it takes to list one site and build its matrices, beside simulating them.
_SITE_SECONDS = 5e-4
# More edits at one place are mostly one repair in other words.
_PER_PLACE = 3


class GateSearch:
    """A search for the edits under which all of `monitors` hold, as those `failing` do not yet.

    Args:
        seconds: For each kind of edit. Past that, it takes the sites that `clues` rank first.

    Attributes:
        screened: The calls whose changes were tried, by file and offset.
        notes: Which edits were not tried.
    """

    def __init__(
        self,
        edits: EditSites,
        monitors: Sequence[Monitor],
        failing: Sequence[int],
        clues: Clues,
        seconds: float,
    ) -> None:
        self._edits, self._timeline, self._monitors = edits, edits.timeline, monitors
        self._outline, self._odd = clues.outline, clues.oddities
        self._blame, self._seconds, self._first = clues.blame, seconds, failing[0]
        self._prior, self._inputs = Prior(edits), clues.inputs
        latest_first = sorted(monitors, key=lambda monitor: -monitor.assertion.number)
        ordered = sorted(latest_first, key=lambda monitor: monitor.assertion.number not in failing)
        self._screen = Screen(edits.timeline, ordered)
        self._changes = [site for site in edits.changes() if site.visits[0].after < self._first]
        self._found: list[tuple[Edit, float]] = []
        self._shares: dict[tuple[int, bool], float] = {}
        self.screened: set[tuple[str, int]] = set()
        self.notes: list[str] = []

    @property
    def has_found(self) -> bool:
        return bool(self._found)

    def try_changes(self) -> None:
        """Try each call removed, or with another gate, angle or operand."""
        own = [site for site in self._changes if site.forms[0].kind == "remove"]
        for site in self._try(own, "changes of gates"):
            assert site.statement
            self.screened.add((site.file, site.statement.location.start))
        self._try([s for s in self._changes if s.forms[0].kind != "remove"], "changes of gates")

    def try_additions(self) -> None:
        for width in 1, 2:
            self._try(self._edits.additions(width, self._first), f"new {width}-qubit gates")

    def try_rarer(self) -> None:
        """Try a call replaced by any gate and, if nothing works yet, wider or double edits."""
        self._seconds /= 3
        edits, was_found, noted = self._edits, bool(self._found), len(self.notes)
        if not self._found:
            self._try(edits.additions(3, self._first), "new 3-qubit gates")
        for width in 1, 2, 3:
            if width < 3 or not self._found:
                self._try(replacements(edits, self._changes, width), "gates on other qubits")
        if not self._found:
            self._try(doubles(edits, self._changes, self._first), "two edits at one place")
        if was_found:  # These only added places, so a gap in them leaves no repair out.
            del self.notes[noted:]

    def _fit(self, site: EditSite) -> float:
        near = (visit.index - step for visit in site.visits[:8] for step in (0, 1))
        fit = max(self._blame.scores.get(index, 0.0) for index in near) / len(site.visits)
        fit += bool(site.gaps) and not {*self._blame.qubits[:1]}.isdisjoint(site.visits[0].qubits)
        fit *= self._oddness(site.visits[0].index, bool(site.gaps))
        if not self._outline.program.written:
            return fit
        return fit * self._share(site.visits[0].index, bool(site.gaps))

    def _oddness(self, index: int, is_gap: bool) -> float:
        return self._odd.of_gap(index) if is_gap else self._odd.of_operation(index)

    def _share(self, index: int, is_gap: bool) -> float:
        """Return how well one edit at an operation could stand for a slip in a line of Python."""
        if (index, is_gap) not in self._shares:
            leads = (at_gap if is_gap else at_operation)(self._outline, index, 1.0, "")
            self._shares[index, is_gap] = max((lead.weight for lead in leads), default=0.0)
        return self._shares[index, is_gap]

    def _try(self, offered: Iterable[EditSite], what: str) -> list[EditSite]:
        """Screen the edits at some sites, keep those that work, and return the sites screened."""
        try:
            sites, is_whole = self._screened(offered)
        except InputError:  # No simulator of edits can answer the assertions.
            sites, is_whole = [], False
        self.notes += [f"{what} were not all tried: the program is too large."] * (not is_whole)
        return sites

    def _screened(self, offered: Iterable[EditSite]) -> tuple[list[EditSite], bool]:
        most = int(self._seconds / _SITE_SECONDS)
        # Without full vectors, an edit that runs many times spreads too far to be followed.
        offered = (s for s in offered if self._timeline.is_dense or len(s.visits) <= _MAX_VISITS)
        every = sorted(islice(offered, 4 * most + 1), key=self._fit, reverse=True)
        sites, seconds = every[:most], self._screen.seconds(every[:most])
        while seconds > self._seconds:
            sites = sites[: int(len(sites) * max(0.9 * self._seconds / seconds, 0.1))]
            seconds = self._screen.seconds(sites)
        hopeful = sorted(self._screen.run(sites), key=self._prior.weight, reverse=True)
        enough, left, size = len(self._found) + _PLENTY, self._seconds, _BATCH
        while hopeful and size and len(self._found) < enough:
            by_site = defaultdict(list)
            for site, form, angles in hopeful[:size]:
                by_site[site].append((form, angles))
            groups = [group_of(self._timeline, site, tuple(own)) for site, own in by_site.items()]
            if (seconds := self._timeline.seconds(groups, self._monitors)) > left:
                size //= 4
                continue
            left, hopeful = left - seconds, hopeful[size:]
            tried = [Edit(site, *choice) for site, own in by_site.items() for choice in own]
            merits, readings = np.ones(len(tried)), self._timeline.read(groups, self._monitors)
            for monitor, values in zip(self._monitors, readings, strict=True):
                requirement = monitor.requirement
                merits *= (requirement.shortfall(values) == 0) * requirement.merit(values)
            each = zip(tried, merits, strict=True)
            self._found += [(edit, self._prior.weight(edit) * own) for edit, own in each if own]
        return sites * bool(size), bool(size) and len(sites) == len(every)

    def leads(self) -> Iterator[Lead]:
        """Yield the lines of the edits that work."""
        at: dict[object, list[tuple[float, Edit, Gap | None]]] = defaultdict(list)
        for edit, weight in self._found:
            for gap in edit.site.gaps:
                at[id(gap)].append((weight * self._prior.fit(edit, gap.index), edit, gap))
            at[id(edit.site.statement)] += [(weight, edit, None)] * (not edit.site.gaps)
        for options in at.values():
            for weight, edit, spot in sorted(options, key=lambda own: -own[0])[:_PER_PLACE]:
                site, (splices, words) = edit.site, self._edits.write(edit, spot)
                kind = "two edits" if edit.form.then else edit.form.kind
                index = spot.index if spot and id(spot) in self._edits.top_ids else None
                is_input = self._inputs.are_changed_by(edit, index)
                weight *= self._inputs.share([visit.index for visit in site.visits], kind)
                words = readable([words]) if self._outline.program.written else words
                source, line = self._edits.sources[site.file], self._line(site, spot)
                draft = Draft(source, tuple(splices), kind, words, line)
                qubits = site.visits[0].qubits if len(site.visits) == 1 else ()
                for lead in self._located(site, spot, weight, words):
                    yield lead.marked(is_input)._replace(qubits=qubits, draft=draft)

    def nearer(self) -> Iterator[Lead]:
        """Yield the lines at which an edit mends a part of the loss."""
        best: dict[int, EditSite] = {}
        gains = self._screen.gains
        for site in sorted(gains, key=gains.__getitem__, reverse=True)[:500]:
            best.setdefault(id(site.gaps[-1] if site.gaps else site.statement), site)
        for site in best.values():
            gap, share = site.gaps[-1] if site.gaps else None, percent(gains[site], digits=0)
            weight = gains[site] ** 3 * (0.03 if gap or site.dropped else 0.1)
            why = f"it gets {share} better with " + ("a further gate" if gap else "a change here")
            is_input = not gap and site.visits[0].index in self._inputs.indices
            for lead in self._located(site, gap, weight, why):
                yield lead.marked(is_input)

    def _located(self, site: EditSite, gap: Gap | None, weight: float, why: str) -> Iterable[Lead]:
        weight *= self._oddness(gap.index if gap else site.visits[0].index, bool(gap))
        if (outline := self._outline).program.written:
            if gap:
                return at_gap(outline, gap.index, weight, why)
            return at_operation(outline, site.visits[0].index, weight, why)
        if not gap:
            own = site.dropped or filter(None, [site.statement])
            lines = tuple(outline.line(statement.location) for statement in own)
            return [Lead(weight, lines, (why,) * len(lines))]
        for branch in filter(None, [gap.previous, gap.following]):
            if (
                site.guard == f"{branch.head} "
                and branch.body
                and branch.body[0].location.line != branch.location.line
            ):
                return [
                    Lead.at(outline.line(branch.body[0].location), weight, f"{why}, in this branch")
                ]
        ending = [gap.previous, *innermost([gap.previous])][-1] if gap.previous else None
        sides = ending, gap.following
        before, after = (side and outline.line(side.location) for side in sides)
        lead = Lead.between(before, after, weight, why)
        if gap.following and gap.following.is_assertion:
            lead = lead._replace(lines=lead.lines[::-1], whys=lead.whys[::-1])
        first, end = (self._line(site, own) for own in (site.gaps[0], site.gaps[-1]))
        return [lead._replace(also_lines=(first, end) if first != end else None)]

    def _line(self, site: EditSite, gap: Gap | None) -> int:
        """Return the line of a site's call, or the one that a gate added in `gap` gets."""
        if gap is None:
            assert site.statement
            return site.statement.location.line
        source = self._edits.sources[site.file]
        splice = source.insertion(gap, ";")
        return source.line(splice.start) + splice.text.startswith("\n")
