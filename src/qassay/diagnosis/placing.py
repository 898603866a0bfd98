"""Placing a failure: the one ranking of lines that every report and command shows.

Each kind of evidence gives leads, from the strongest to the weakest:

1. Edits under which every assertion holds, which `edit_search` looks for.
2. Gates that differ from those of a reference, as far as the two are written alike.
3. Lines that are odd in themselves, such as two gates that cancel.
4. Where nothing repairs it, edits that mend a part.
5. The failing bits, carried back through the circuit by `blame`.

The lines are then chosen to cover as much weight as they can. Work is counted and not timed, so the
answer is the same on every machine.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from qassay.adequacy.timeline import Timeline
from qassay.configs.options import SEARCH_SECONDS
from qassay.diagnosis.blame import blame_of
from qassay.diagnosis.clues import Clues
from qassay.diagnosis.edit_search import EditSearch
from qassay.diagnosis.evidence import Measured
from qassay.diagnosis.leads import Draft, Lead, best_lines, weighing
from qassay.diagnosis.outline import Outline
from qassay.diagnosis.references import as_state_tests, differences
from qassay.diagnosis.repairs import Repair, checked
from qassay.diagnosis.trials import Trials
from qassay.errors import InputError
from qassay.language.program import Program
from qassay.methods.table import method_for
from qassay.simulation.blas import one_thread
from qassay.verdicts.results import Place

# What the other kinds of evidence weigh at most, beside 1 for the edits that work.
_DIFFERENCES, _ODD, _PARTLY, _BLAME = 0.6, 0.4, 0.5, 0.02
# The prior of all the edits that would meet a bound by chance, and an exact assertion.
_CHANCE, _CHANCE_IF_EXACT = 0.03, 0.002
# Edits are tried on so many operations for each second, and lines are ranked for so many in all.
_OPERATIONS_A_SECOND, _MAX_OPERATIONS = 300, 100_000
# With a reference that has this share of its gates in common, an edit elsewhere keeps this weight.
_ALIKE, _AGREEING = 0.7, 0.1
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
    qubits: tuple[str, ...] = ()
    untried: tuple[str, ...] = ()


def place_failures(
    program: Program,
    measured: Mapping[int, Measured],
    failing: Sequence[int],
    *,
    first: Sequence[int] = (),
    limit: int = 5,
    repairs: int = 1,
    seconds: float = SEARCH_SECONDS,
) -> Placement:
    """Return the `limit` likeliest lines for some failures, and so many `repairs`.

    Args:
        first: The failures to repair if not all can be. By default, the earliest.
        seconds: About how long edits may be tried. With 0, nothing is simulated.
    """
    if len(program.circuit.operations) > _MAX_OPERATIONS:
        return Placement((), untried=("No line is ranked, since the program is too large.",))
    outline, failed = Outline(program), program.assertions[failing[0] - 1]
    example = measured[failed.number].counterexample if failed.number in measured else {}
    with one_thread():
        if not (tests := [*as_state_tests(outline, failed, example)]):
            evidence = _Evidence(outline, measured, failing, first, seconds)
            return evidence.placement(limit, repairs)
        # An edit that mends one input of a comparison is a lead, but no repair.
        each = (_Evidence(test, {}, [1], (), seconds) for test in tests if test.program.written)
        ranked = best_lines([lead for evidence in each for lead in evidence.leads()], limit)
    untried = ("No repair is sought for two circuits that differ.",)
    return Placement(
        tuple(place for place, _ in ranked), qubits=_named(tests[0], ranked), untried=untried
    )


class _Evidence:
    """All the leads on some failures of one program."""

    def __init__(
        self,
        outline: Outline,
        measured: Mapping[int, Measured],
        failing: Sequence[int],
        first: Sequence[int],
        seconds: float,
    ) -> None:
        program = outline.program
        self._search: EditSearch | None = None
        if program.is_foreign or len(program.circuit.operations) >= seconds * _OPERATIONS_A_SECOND:
            self._clues = Clues(outline, blame_of(program, failing, measured, None, {}))
            return
        inputs = {n: measured[n].input if n in measured else {} for n in failing}
        self._trials, timeline = Trials(program, inputs, seconds), None
        with suppress(InputError):
            given = [own for own in inputs.values() if own]
            made = Timeline(program, given, is_hurried=seconds <= SEARCH_SECONDS)
            timeline = made if made.originals() else None
        blame = blame_of(program, failing, measured, timeline, self._trials.broken)
        self._clues, goals = (
            Clues(outline, blame),
            [[n for n in first if n in failing], failing[:1]],
        )
        self._search = EditSearch(self._clues, self._trials, timeline, goals, seconds)

    def leads(self) -> list[Lead]:
        """Return all the evidence, on one scale."""
        outline, blame, oddities = self._clues.outline, self._clues.blame, self._clues.oddities
        working, partly = (self._search.working, self._search.partly) if self._search else ([], [])
        # Edits that are all unlikely may work by chance, and then must not drown the rest.
        bounds = (method_for(a).requirement(outline.program, a) for a in blame.failed[:3])
        chance = _CHANCE_IF_EXACT if all(bound.extreme for bound in bounds) else _CHANCE
        prior = sum(lead.prior for lead in working)
        trust = prior / (prior + chance)
        rest = max(1 - trust, 0.02)
        odd = [own.times(max(blame.fit(made), 0.3)) for own, made in oddities.leads]
        blamed = blame.leads(outline, oddities, self._clues.inputs.indices)
        likeness, unlike = differences(outline, blame.failed[0])
        if likeness > _ALIKE:  # An edit where the two agree would only make up for the bug.
            lines = {line for lead in unlike for line in lead.lines}
            working = [
                own.times(_AGREEING if lines.isdisjoint(own.lines) else 1) for own in working
            ]
        return [
            *weighing(trust, working),
            *(lead.times(_DIFFERENCES) for lead in unlike),
            *weighing(_ODD * min(sum(lead.weight for lead in odd) / 2, 1), odd),
            *weighing(rest * min(sum(lead.weight for lead in partly), _PARTLY), partly),
            *(lead.times(rest * _BLAME) for lead in blamed),
        ]

    def placement(self, limit: int, repairs: int) -> Placement:
        """Return the best lines and their repairs. An edit that fails its check is no repair."""
        search = self._search
        whole, partial, refused = dict[str, Repair](), dict[str, Repair](), 0
        for lead in _by_place(self.leads(), repairs) if search else ():
            if (
                not search
                or len(whole or partial) == repairs
                or refused > _MAX_TURNED_DOWN * repairs
            ):
                break
            repair = checked(lead, self._trials)
            if repair and not repair.still_failing:
                # Two texts may be one edit of a line of Python, in two of its runs.
                key = (
                    f"{repair.file}:{repair.line} {repair.edit}"
                    if self._clues.program.written
                    else repair.source
                )
                whole.setdefault(key, repair)
            elif repair and not search.working and {*search.goal}.isdisjoint(repair.still_failing):
                partial.setdefault(repair.source, repair)
            else:
                refused += 1
                search.turn_down(lead)
        ranked = best_lines(self.leads(), limit)
        cause = (
            "only OpenQASM can be edited"
            if self._clues.program.is_foreign
            else "the program is too large"
        )
        return Placement(
            tuple(place for place, _ in ranked),
            tuple(sorted(whole.values(), key=lambda repair: repair.changes_input)),
            () if whole else tuple(partial.values()),
            _named(self._clues.outline, ranked),
            tuple(dict.fromkeys(search.untried))
            if search
            else (f"No edit was tried, since {cause}.",),
        )


def _named(outline: Outline, ranked: Sequence[tuple[Place, Lead]]) -> tuple[str, ...]:
    return tuple(outline.program.qubit_names[q] for _, lead in ranked[:1] for q in lead.qubits)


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
