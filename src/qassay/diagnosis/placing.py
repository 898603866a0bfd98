"""Placing a failure: the one ranking of lines that every report and command shows.

Four kinds of evidence each give leads, and each kind outweighs the next:

1. Edits under which every assertion holds. `gate_search` tries those of single gates, and
   `rewrite_search` those of whole statements, loops and uncomputations.
2. Gates that differ from those of a reference, as far as the two are written alike.
3. Where nothing repairs it, edits that mend a part.
4. The failing bits, carried back through the circuit by `blame`. This alone needs no simulation.

The lines are then chosen to cover as much weight as they can. Work is counted and not timed, so the
answer is the same on every machine.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

from qassay.adequacy.timeline import Timeline
from qassay.diagnosis.blame import blame_of
from qassay.diagnosis.evidence import Measured
from qassay.diagnosis.gate_search import GateSearch
from qassay.diagnosis.leads import Draft, Lead, best_lines, weighing
from qassay.diagnosis.oddities import Oddities
from qassay.diagnosis.outline import Block, Outline
from qassay.diagnosis.references import as_state_tests, differences
from qassay.diagnosis.repairs import Repair, checked
from qassay.diagnosis.rewrite_search import search_rewrites
from qassay.diagnosis.text_edits import EditSites
from qassay.diagnosis.trials import Trials
from qassay.errors import InputError
from qassay.language.program import Program
from qassay.methods.table import method_for
from qassay.simulation.blas import one_thread
from qassay.verdicts.results import Place

RUN_SECONDS = 5.0
"""What a run spends on the rewrites of a failing program. Each other search gets an eighth."""

# What each kind of evidence weighs in all, beside 1 for the edits that work.
_DIFFERENCES, _PARTLY, _ODD, _BLAME = 0.6, 0.5, 0.2, 0.02
# The prior of the edits that would meet a bound by chance, and an exact assertion.
_CHANCE, _CHANCE_IF_EXACT = 0.03, 0.002
_SMALL_OPERATIONS, _OPERATIONS_A_SECOND = 60, 750
_MAX_TURNED_DOWN = 4


@dataclass(frozen=True)
class Placement:
    """Where some failures come from.

    Attributes:
        repairs: The edits that make every assertion hold, in the order of `places`.
        partial: Where there is none: those that repair the first failures.
        qubits: Those of the likeliest edit, if it is one of a single gate.
        untried: Which edits were left out, in words.
    """

    places: tuple[Place, ...]
    repairs: tuple[Repair, ...] = ()
    partial: tuple[Repair, ...] = ()
    qubits: tuple[int, ...] = ()
    untried: tuple[str, ...] = ()


def place_failures(
    program: Program,
    measured: Mapping[int, Measured],
    failing: Sequence[int],
    *,
    first: Sequence[int] = (),
    limit: int = 5,
    repairs: int = 1,
    seconds: float = RUN_SECONDS,
) -> Placement:
    """Return the `limit` likeliest lines for some failures, and so many `repairs`.

    Args:
        first: The failures to repair if not all can be. By default, the earliest.
        seconds: As `RUN_SECONDS`. With 0, nothing is simulated.
    """
    outline, failed = Outline(program), program.assertions[failing[0] - 1]
    example = measured[failed.number].counterexample if failed.number in measured else {}
    with one_thread():
        if not (tests := [*as_state_tests(outline, failed, example)]):
            search = _Search(outline, measured, failing, first, seconds)
            return search.placement(limit, repairs)
        # An edit that mends one input of a comparison is a lead, but no repair.
        leads = [
            lead
            for test in tests
            if test.program.written
            for lead in _Search(test, {}, [1], (), seconds).leads()
        ]
    places = tuple(place for place, _ in best_lines(leads, limit))
    return Placement(places, untried=("No repair is sought for two circuits that differ.",))


class _Search:
    """Gathers the leads on some failures."""

    def __init__(
        self,
        outline: Outline,
        measured: Mapping[int, Measured],
        failing: Sequence[int],
        first: Sequence[int],
        seconds: float,
    ) -> None:
        self._outline, self._seconds, program = outline, seconds, outline.program
        self._working, self._partly, self._untried = list[Lead](), list[Lead](), list[str]()
        self._odd = Oddities(outline)
        self._goals = [[n for n in first if n in failing], failing[:1]]
        given = {n: measured[n].counterexample if n in measured else {} for n in failing}
        inputs = {
            n: {r: v for r, v in own.items() if isinstance(v, int)} for n, own in given.items()
        }
        is_affordable = len(program.circuit.operations) < seconds * _OPERATIONS_A_SECOND
        timeline, broken = None, list[int]()
        with suppress(InputError):
            if is_affordable:
                made = Timeline(
                    program,
                    [own for own in inputs.values() if own],
                    is_hurried=seconds <= RUN_SECONDS,
                )
                broken = [
                    m.assertion.number for m, values in made.originals() if m.is_broken(values)
                ]
                timeline = made
        trials = (
            Trials(program, inputs, seconds) if is_affordable and not program.is_foreign else None
        )
        self._blame = blame_of(
            program, failing, measured, timeline, trials.broken if trials else {}
        )
        if trials:
            self._trials = trials
            self._try_edits(timeline, broken)
        else:
            cause = (
                "only OpenQASM can be edited" if program.is_foreign else "the program is too large"
            )
            self._untried.append(f"No edit was tried, since {cause}.")

    @property
    def _best(self) -> float:
        return max((lead.weight for lead in self._working if not lead.changes_input), default=0.0)

    def _try_edits(self, timeline: Timeline | None, broken: Sequence[int]) -> None:
        """Try each kind of edit, from the likeliest on, for as long as it can change the answer."""
        outline, gates, rewritten = self._outline, None, list[Lead]()
        is_small = len(outline.program.circuit.operations) <= _SMALL_OPERATIONS
        if timeline and broken:
            edits = EditSites(timeline, outline.sources, self._blame.focus(timeline))
            gates = GateSearch(
                edits, timeline.monitors, broken, outline, self._blame, self._odd, self._seconds / 8
            )
            gates.try_changes()
            gates.try_additions()
            self._working = [*gates.leads()]

        def is_tried(block: Block, k: int | None) -> bool:
            if not gates or (
                k is None and (gates.notes or (outline.program.written and block.repeats))
            ):
                return False
            spans = (copy.spans[k] for copy in block.copies) if k is not None else ()
            is_once = k is None or not outline.program.written or not block.steps[k].operations[1:]
            return is_once and all((block.source.name, at) in gates.screened for at, _ in spans)

        if self._trials.broken:
            tried, is_whole = search_rewrites(
                outline,
                self._trials,
                self._blame,
                self._odd,
                self._seconds,
                min(self._best, 1),
                is_tried,
            )
            self._untried += ["changes of whole statements were not all tried."] * (not is_whole)
            rewritten = [lead for own in tried if own.gain == 1 for lead in own.leads()]
            self._partly = [lead for own in tried if own.gain < 1 for lead in own.leads()]
        if gates and timeline:
            if not rewritten and (not self._working or (is_small and self._best < 0.05)):
                gates.try_rarer()
            self._working, self._untried = [*gates.leads()], gates.notes + self._untried
            self._partly += () if rewritten else gates.nearer()
            for goal in dict.fromkeys(tuple(n for n in own if n in broken) for own in self._goals):
                if 0 < len(goal) < len(broken) and not (self._working or rewritten):
                    left, earlier = {*broken} - {*goal}, timeline.monitors[: goal[-1]]
                    monitors = [m for m in earlier if m.assertion.number not in left]
                    part = GateSearch(
                        edits, monitors, goal, outline, self._blame, self._odd, self._seconds / 12
                    )
                    part.try_changes()
                    part.try_additions()
                    if mending := weighing(2.0, part.leads()):
                        self._partly, self._goals = weighing(1.0, self._partly) + mending, [goal]
                        break
        self._working += rewritten

    def leads(self) -> list[Lead]:
        """Return all the evidence, on one scale."""
        outline, failed = self._outline, self._blame.failed
        unlike = (lead for assertion in failed[:1] for lead in differences(outline, assertion))
        partly, blamed = self._partly, self._blame.leads(outline, self._odd)
        is_exact = all(method_for(a).requirement(outline.program, a).extreme for a in failed[:3])
        working = sum(
            lead.weight / lead.marked(lead.changes_input).weight * lead.weight
            for lead in self._working
            if lead.weight
        )
        trust = working / (working + (_CHANCE_IF_EXACT if is_exact else _CHANCE))
        odd = [
            own._replace(weight=own.weight * self._blame.fit(made)) for own, made in self._odd.leads
        ]
        rest = max(1 - trust, 0.02)
        return [
            *weighing(trust, self._working),
            *(lead._replace(weight=lead.weight * _DIFFERENCES) for lead in unlike),
            *weighing(rest * min(sum(lead.weight for lead in partly), _PARTLY), partly),
            *weighing(min(sum(lead.weight for lead in odd), 2) * _ODD, odd),
            *(lead._replace(weight=lead.weight * rest * _BLAME) for lead in blamed),
        ]

    def placement(self, limit: int, repairs: int) -> Placement:
        """Return the best lines and their repairs. An edit that fails its check is no lead."""
        whole, partial, refused = dict[str, Repair](), dict[str, Repair](), set[Draft | None]()
        for lead in _by_place(self.leads(), repairs):
            if len(whole or partial) == repairs or len(refused) > _MAX_TURNED_DOWN * repairs:
                break
            repair, goal = checked(lead, self._trials), next(filter(None, self._goals))
            if repair and not repair.still_failing:
                whole.setdefault(repair.source, repair)
            elif repair and not self._working and {*goal}.isdisjoint(repair.still_failing):
                partial.setdefault(repair.source, repair)
            else:
                refused.add(lead.draft)
        kept = [lead for lead in self._working if lead.draft not in refused]
        self._partly += (
            lead._replace(draft=None) for lead in self._working if lead.draft in refused
        )
        self._working = kept
        ranked = best_lines(self.leads(), limit)
        found = Placement(
            tuple(place for place, _ in ranked), untried=tuple(dict.fromkeys(self._untried))
        )
        if not whole:
            return replace(found, partial=tuple(partial.values()))
        in_order = sorted(whole.values(), key=lambda repair: repair.changes_input)
        return replace(found, repairs=tuple(in_order), qubits=ranked[0][1].qubits)


def _by_place(leads: Sequence[Lead], count: int) -> Iterator[Lead]:
    """Yield the leads that have an edit: the best at each of the best lines, and then the others.

    The last of `count` is kept for a change of the test's input, which may be wrong after all.
    """
    heaviest = sorted((lead for lead in leads if lead.draft), key=lambda lead: -lead.weight)
    lines = ((place.file, place.line) for place, _ in best_lines(leads, 2 * count))
    at = ([own for own in heaviest if line in (at[:2] for at in own.lines)][:1] for line in lines)
    order: dict[Draft | None, Lead] = {}
    for lead in chain(*at, heaviest):
        order.setdefault(lead.draft, lead)
    code, inputs = ([own for own in order.values() if own.changes_input == side] for side in (0, 1))
    ahead = max(count - 1, 1)
    return chain(code[:ahead], inputs[:1], code[ahead:], inputs[1:])
