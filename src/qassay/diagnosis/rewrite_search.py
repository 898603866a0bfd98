"""The search among rewrites: the likeliest first, each parsed and simulated, within a budget."""

from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from qassay.adequacy.source import Splice
from qassay.diagnosis.blame import Blame
from qassay.diagnosis.leads import Draft, Lead
from qassay.diagnosis.oddities import Oddities
from qassay.diagnosis.outline import Block, Outline
from qassay.diagnosis.priors import InputGates
from qassay.diagnosis.rewrites import Rewrite, Rewrites
from qassay.diagnosis.statement_text import readable
from qassay.diagnosis.trials import Trials
from qassay.diagnosis.uncomputation import Uncomputation
from qassay.errors import InputError

# The search ends at rewrites that are this much less likely than one that works.
_NEGLIGIBLE = 0.05
# Once a stray gate is found, it goes on for this share of its budget, and longer after a rarer bug.
_PATIENCE = 0.15
# What a step weighs that can reach nothing which failed, against one that fits it exactly.
_UNBLAMED = 0.15


class TriedRewrite(NamedTuple):
    """A rewrite that mends something.

    Attributes:
        gain: 1 if it repairs the program.
    """

    rewrite: Rewrite
    splices: tuple[Splice, ...]
    gain: float
    merit: float

    def leads(self) -> Iterator[Lead]:
        """Yield the lines that it points to."""
        rewrite, words = self.rewrite, self.words
        line = rewrite.leads[0].lines[0].line
        draft = Draft(rewrite.block.source, self.splices, rewrite.kind, words, line)
        for lead in rewrite.leads:
            whys = tuple(why.replace("{}", words) for why in lead.whys)
            weight = lead.weight * rewrite.weight * self.gain**4 * self.merit
            if self.gain < 1:
                whys = tuple(f"{why}, which mends a part of it" for why in whys)
            yield lead._replace(weight=weight, whys=whys, draft=draft if self.gain >= 0.5 else None)

    @property
    def words(self) -> str:
        """The change as it is in its first run."""
        if self.rewrite.words:
            return self.rewrite.words
        block = self.rewrite.block
        each = ((copy, self.rewrite.change(copy)) for copy in block.copies)
        pairs = [[(c.texts[k], t) for k, t in new.items() if t != c.texts[k]] for c, new in each]
        first, *others = filter(None, pairs)
        old, new = ("\n".join(side).split("\n") for side in zip(*first, strict=True))
        changes = [c for c in SequenceMatcher(None, old, new).get_opcodes() if c[0] != "equal"]
        gone = readable(" ".join(t for _, i, j, _, _ in changes for t in old[i:j]))
        come = readable(" ".join(t for _, _, _, i, j in changes for t in new[i:j]))
        words = f"replace {gone} with {come}" if gone and come else f"remove {gone}" * bool(gone)
        return (words or f"add {come}") + f" (and the like in {len(others):,} more runs)" * bool(
            others
        )


def search_rewrites(
    outline: Outline,
    trials: Trials,
    blame: Blame,
    odd: Oddities,
    seconds: float,
    known: float,
    is_tried: Callable[[Block, int | None], bool],
) -> tuple[list[TriedRewrite], bool]:
    """Return the rewrites that mend something, and whether the budget sufficed.

    Args:
        known: The weight of the best repair so far.
        is_tried: Whether the single edits of a step, or with None those of a block's gaps, are.
    """
    names = outline.program.qubit_names
    rewrites, offered = Rewrites(outline, [names[q] for q in blame.qubits[:4]]), list[Rewrite]()
    for block in outline.blocks:
        offered += [*rewrites.of_structure(block), *Uncomputation(outline, block).rewrites()]
        offered += () if block.repeats and is_tried(block, None) else rewrites.of_gaps(block)
        offered += rewrites.of_branches(block)
        for k in range(len(block.steps)):
            is_done = is_tried(block, k)
            offered += () if is_done else rewrites.of_gates(block, k)
            offered += () if is_done and not block.repeats else rewrites.of_operands(block, k)
    inputs = InputGates(outline.program).indices

    def weighed(rewrite: Rewrite) -> Rewrite:
        own = [rewrite.block.steps[k].operations for k in rewrite.steps]
        if not all(own):
            return rewrite
        oddness = max(odd.of_operation(indices[0]) for indices in own)
        if rewrite.kind == "add":
            oddness = max(odd.of_gap(own[0][0]), odd.of_gap(own[0][-1] + 1))
        is_input = rewrite.kind != "add" or rewrite.block.repeats
        is_input = is_input and all(inputs.issuperset(indices) for indices in own)
        leads = [lead.marked(is_input) for lead in rewrite.leads] if is_input else rewrite.leads
        return rewrite._replace(weight=rewrite.weight * oddness, leads=leads)

    fits = {step: blame.fit(step.operations) for block in outline.blocks for step in block.steps}

    best = max(fits.values(), default=0.0) or 1.0

    def promise(rewrite: Rewrite) -> float:
        first, last = rewrite.steps[0], rewrite.steps[-1]
        reach = 2 * (rewrite.kind == "add")  # What is missing may act on other qubits.
        fit = max(
            map(fits.__getitem__, rewrite.block.steps[max(first - reach, 0) : last + reach + 1])
        )
        return rewrite.weight * (_UNBLAMED + fit / best)

    found, gains = list[TriedRewrite](), dict[tuple[str, str], tuple[float, float]]()
    seen, start = set[object](), trials.budget.spent
    since = start
    for rewrite in sorted(map(weighed, offered), key=promise, reverse=True):
        if rewrite.weight < _NEGLIGIBLE * known:
            continue
        if trials.budget.spent > start + seconds:
            return found, bool(known)
        if known and trials.budget.spent - since > _PATIENCE * seconds / known**0.5:
            break
        try:
            splices = outline.splices(rewrite.block, rewrite.change)
        except (LookupError, InputError):  # It does not fit every run of its block.
            continue
        source = rewrite.block.source
        key = source.name, source.spliced(splices)
        if (
            not splices
            or any("[-" in splice.text for splice in splices)
            or (key, rewrite.leads[0].lines) in seen
        ):
            continue
        seen.add((key, rewrite.leads[0].lines))
        if key not in gains:
            edited = trials.parsed(source, key[1], quick=True)
            gains[key] = trials.gain(edited) if edited else (0.0, 0.0)
        gain, merit = gains[key]
        found += [TriedRewrite(rewrite, tuple(splices), gain, merit)] * bool(gain)
        if gain == 1 and rewrite.weight * merit > known and not rewrite.leads[0].changes_input:
            known, since = min(rewrite.weight * merit, 1), trials.budget.spent
    return found, True
