"""The search among rewrites: the likeliest first, each parsed and simulated, within a budget."""

from collections.abc import Callable, Iterator
from heapq import nlargest

from qassay.adequacy.source import Splice
from qassay.diagnosis.call_rewrites import CallRewrites
from qassay.diagnosis.clues import Clues
from qassay.diagnosis.gap_rewrites import GapRewrites, by_analogy, next_in_series
from qassay.diagnosis.leads import Draft, Lead
from qassay.diagnosis.loop_rewrites import loop_rewrites
from qassay.diagnosis.outline import Block
from qassay.diagnosis.rewrites import Rewrite
from qassay.diagnosis.trials import Trials
from qassay.diagnosis.uncomputation import Uncomputation
from qassay.errors import InputError
from qassay.progress import progress

# The search leaves out the rewrites that are this much less likely than one that works.
_NEGLIGIBLE = 0.05
# Once a stray gate is found, it goes on for this share of its budget, and longer after a rarer bug.
_PATIENCE = 0.08
# What a step weighs that can reach nothing which failed, beside 1 more for the one that fits best.
_UNBLAMED = 0.15
# Of a long block, only so many steps get other gates and operands.
_MAX_STEPS, _SHORT = 300, 4


class RewriteSearch:
    """Tries the rewrites of a program.

    Args:
        is_tried: Whether single gates were tried already: in a step or, with None, in the gaps.

    Attributes:
        working: The leads of the rewrites that repair the program. The others mend it `partly`.
    """

    def __init__(
        self, clues: Clues, trials: Trials, is_tried: Callable[[Block, int | None], bool]
    ) -> None:
        self._clues, self._trials, self._is_tried = clues, trials, is_tried
        steps = (step for block in clues.outline.blocks for step in block.steps)
        self._fits = {step: clues.blame.fit(step.operations) for step in steps}
        self._best_fit = max(self._fits.values(), default=0.0) or 1.0
        self.working: list[Lead] = []
        self.partly: list[Lead] = []

    def _offered(self) -> Iterator[Rewrite]:
        outline, names = self._clues.outline, self._clues.program.qubit_names
        calls = CallRewrites(outline)
        gaps = GapRewrites(outline, [names[qubit] for qubit in self._clues.blame.qubits[:4]])
        for block in outline.blocks:
            yield from (*loop_rewrites(outline, block), *calls.reversals(block))
            yield from (*next_in_series(block), *by_analogy(block))
            yield from Uncomputation(outline, block).rewrites()
            has_gaps_tried = self._is_tried(block, None)
            yield from () if has_gaps_tried and block.repeats else gaps.in_gaps(block)
            yield from () if has_gaps_tried and not block.repeats else gaps.in_branches(block)
            worth = [
                self._fits[step] * self._clues.oddness(block, [k], of_gaps=False)
                for k, step in enumerate(block.steps)
            ]
            for k in sorted(nlargest(_MAX_STEPS, range(len(worth)), worth.__getitem__)):
                is_done = self._is_tried(block, k)
                yield from () if is_done else calls.of_gates(block, k)
                yield from () if is_done and not block.repeats else calls.of_operands(block, k)

    def _weighed(self, rewrite: Rewrite) -> tuple[float, Rewrite]:
        """Return how promising a rewrite is, and that rewrite with all that bears on its prior."""
        steps, is_added = rewrite.block.steps, rewrite.kind == "add"
        made = [steps[k].operations for k in rewrite.steps]
        is_input = all(own and self._clues.inputs.indices.issuperset(own) for own in made)
        if is_input and (rewrite.block.repeats or not is_added):
            rewrite = rewrite._replace(leads=[lead.marked(True) for lead in rewrite.leads])
        reach = 2 * is_added  # What is missing may act on other qubits than its neighbour does.
        near = steps[max(rewrite.steps[0] - reach, 0) : rewrite.steps[-1] + reach + 1]
        fit = max(map(self._fits.__getitem__, near)) / self._best_fit
        oddness = self._clues.oddness(rewrite.block, rewrite.steps, of_gaps=is_added)
        weight = rewrite.weight * oddness * self._clues.inputs.share(made[0], rewrite.kind)
        # A long block must not use up the budget before a short one has had its turn.
        turn = min(_SHORT / len(steps), 1) ** 0.5
        return weight * oddness * turn * (_UNBLAMED + fit), rewrite._replace(weight=weight)

    def run(self, seconds: float, known: float) -> bool:
        """Search, and return whether the budget sufficed. `known` weighs the best repair so far."""
        budget, gains, seen = (
            self._trials.budget,
            dict[object, tuple[float, float]](),
            set[object](),
        )
        start = since = budget.spent
        ranked = sorted(map(self._weighed, self._offered()), key=lambda own: -own[0])
        with progress("Looking for the line at fault", seconds) as advance:
            for _, rewrite in ranked:
                if budget.spent > start + seconds:
                    return bool(known)
                if known and budget.spent - since > _PATIENCE * seconds / min(known, 1) ** 0.5:
                    break
                if rewrite.weight < _NEGLIGIBLE * min(known, 1) or not (
                    splices := self._splices(rewrite)
                ):
                    continue
                source, before = rewrite.block.source, budget.spent
                text = source.spliced(splices)
                if (key := hash((source.name, text))) not in gains:
                    edited = self._trials.parsed(source, text, quick=True)
                    gains[key] = self._trials.gain(edited) if edited else (0.0, 0.0)
                    advance(budget.spent - before)
                gain, merit = gains[key]
                if gain and (key, rewrite.leads[0].lines) not in seen:
                    seen.add((key, rewrite.leads[0].lines))
                    self._keep(rewrite._replace(weight=rewrite.weight * merit), splices, gain)
                if (
                    gain == 1
                    and rewrite.weight * merit > known
                    and not rewrite.leads[0].changes_input
                ):
                    known, since = rewrite.weight * merit, budget.spent
        return True

    def _splices(self, rewrite: Rewrite) -> list[Splice]:
        try:
            found = self._clues.outline.splices(rewrite.block, rewrite.change)
        except (LookupError, InputError):
            return []
        # An index that has gone below 0 would count from the other end.
        return [] if any("[-" in splice.text for splice in found) else found

    def _keep(self, rewrite: Rewrite, splices: list[Splice], gain: float) -> None:
        words, line = rewrite.in_words(), rewrite.leads[0].lines[0].line
        draft = Draft(rewrite.block.source, tuple(splices), rewrite.kind, words, line)
        for lead in rewrite.leads:
            whys = (why.replace("{}", words) for why in lead.whys)
            (self.working if gain == 1 else self.partly).append(
                lead._replace(
                    weight=lead.weight * rewrite.weight * gain**4,
                    whys=tuple(
                        why if gain == 1 else f"{why}, which mends only a part" for why in whys
                    ),
                    draft=draft if gain >= 0.5 else None,
                )
            )
