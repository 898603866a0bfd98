"""Which kinds of edit are tried, in which order, and for how long."""

from collections.abc import Sequence

from qassay.adequacy.timeline import Monitor, Timeline
from qassay.diagnosis.clues import Clues
from qassay.diagnosis.gate_search import GateSearch
from qassay.diagnosis.leads import Lead, weighing
from qassay.diagnosis.outline import Block
from qassay.diagnosis.rewrite_search import RewriteSearch
from qassay.diagnosis.text_edits import EditSites
from qassay.diagnosis.trials import Trials

# Each kind of single edit gets this share of what the rewrites get.
_GATES_SHARE = 1 / 16
# In so short a program, rarer edits are also tried where all repairs so far are so unlikely.
_SHORT, _UNLIKELY = 60, 0.05


class EditSearch:
    """Tries single gates, then rewrites, and then what is rarer if nothing works yet.

    Args:
        timeline: None if the program is past what single gates can be tried on.
        goals: Which failures to repair if not all can be, in order of preference.

    Attributes:
        working: The leads of the edits that repair the program. The others mend it `partly`.
        goal: The failures that a partial repair must mend.
        untried: Which edits were left out, in words.
    """

    def __init__(
        self,
        clues: Clues,
        trials: Trials,
        timeline: Timeline | None,
        goals: Sequence[Sequence[int]],
        seconds: float,
    ) -> None:
        self._clues, self._seconds, self.goal = clues, seconds, next(filter(None, goals))
        originals = timeline.originals() if timeline else ()
        broken = [m.assertion.number for m, values in originals if m.is_broken(values)]
        self._gates: GateSearch | None = None
        if timeline and broken:
            self._sites = EditSites(timeline, clues.outline.sources, clues.blame.focus(timeline))
            self._gates = self._single_gates(timeline.monitors, broken)
        gates, rewrites = self._gates, RewriteSearch(clues, trials, self._is_tried)
        best = (
            max((own.weight for own in gates.leads() if not own.changes_input), default=0)
            if gates
            else 0
        )
        is_whole = rewrites.run(seconds, best) if trials.broken else True
        self.working, self.partly = rewrites.working, rewrites.partly
        self.untried = ["changes of whole statements were not all tried."] * (not is_whole)
        if not gates:
            return
        if not rewrites.working:
            is_short = len(clues.program.circuit.operations) <= _SHORT
            if not gates.has_found or (is_short and best < _UNLIKELY):
                gates.try_rarer()
            self.partly += () if gates.has_found else gates.nearer()
        self.working, self.untried = [*gates.leads(), *self.working], gates.notes + self.untried
        if not self.working:
            self._try_fewer(broken, goals)

    def _single_gates(self, monitors: Sequence[Monitor], failing: Sequence[int]) -> GateSearch:
        search = GateSearch(
            self._sites, monitors, failing, self._clues, self._seconds * _GATES_SHARE
        )
        search.try_changes()
        search.try_additions()
        return search

    def _is_tried(self, block: Block, k: int | None) -> bool:
        """Return whether `GateSearch` has covered a step or, with None, the gaps of a block."""
        if not (gates := self._gates):
            return False
        is_python = bool(self._clues.program.written)
        if k is None:
            is_followed = self._sites.timeline.is_dense and not is_python
            return not gates.notes and (is_followed or not block.repeats)
        places = ((block.source.name, copy.spans[k][0]) for copy in block.copies)
        return not (is_python and block.steps[k].operations[1:]) and gates.screened.issuperset(
            places
        )

    def _try_fewer(self, broken: Sequence[int], goals: Sequence[Sequence[int]]) -> None:
        """Look for a repair of some failures only, since there may be several bugs."""
        for goal in dict.fromkeys(tuple(n for n in own if n in broken) for own in goals):
            if 0 < len(goal) < len(broken):
                left, earlier = {*broken} - {*goal}, self._sites.timeline.monitors[: goal[-1]]
                monitors = [m for m in earlier if m.assertion.number not in left]
                if mending := weighing(2.0, self._single_gates(monitors, goal).leads()):
                    self.partly, self.goal = weighing(1.0, self.partly) + mending, goal
                    return

    def turn_down(self, lead: Lead) -> None:
        """Take an edit that failed its check as one that only mends a part."""
        false = [own for own in self.working if own.draft is lead.draft]
        self.working = [own for own in self.working if own.draft is not lead.draft]
        self.partly += (own._replace(draft=None) for own in false)
