"""Choosing the few assertions that raise a program's score most."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from qassay.adequacy.candidates import Candidate, candidates
from qassay.adequacy.scoring import CAUGHT, Mutants, Score, score_program
from qassay.adequacy.source import Source
from qassay.adequacy.timeline import Timeline
from qassay.adequacy.trials import Forecast, Setting
from qassay.adequacy.watches import Values
from qassay.language.program import Program

CAVEAT = "These assertions record what the program does now, right or wrong. Check each."

_MARK = "// Suggested by qassay: the state that the program reaches here now. Check it."
# A further assertion must kill this share of the mutants, or one that nothing else observes.
_WORTHWHILE = 0.002


class SuggestedAssertion(BaseModel):
    """One new assertion.

    Attributes:
        line: In the new text.
        kills: The survivors that it is likely to fail.
        two_qubit_gates: In a slice of its own, as that runs.
        floor: The share of that slice's shots that are free of faults.
        can_pass: Whether the program can pass it on this device.
    """

    model_config = ConfigDict(frozen=True)

    line: int
    text: str
    kills: int
    two_qubit_gates: int
    floor: float
    can_pass: bool


class Suggestion(BaseModel):
    """New assertions, cheapest on the device first, and what they gain.

    Attributes:
        source: The program with them in it.
        diff: From the program to `source`.
    """

    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    program: str
    caveat: str = CAVEAT
    assertions: tuple[SuggestedAssertion, ...]
    before: Score = Field(repr=False)
    after: Score = Field(repr=False)
    source: str = Field(repr=False)
    diff: str = Field(repr=False)


def suggest_assertions(
    program: Program,
    setting: Setting,
    *,
    max_assertions: int = 3,
    comments: bool = False,
    seed: int = 0,
    sample: int | None = None,
) -> Suggestion:
    """Return up to `max_assertions` new assertions for a program in a setting."""
    before = score_program(program, setting, seed=seed, sample=sample)
    best = Suggestion(
        program=program.name,
        assertions=(),
        before=before,
        after=before,
        source=program.text,
        diff="",
    )
    source = Source(program)
    found = list(candidates(source, Timeline(program))) if before.survivors else []
    if not found:
        return best

    # Every candidate is tried alone, on the survivors' timeline, to find promising sets.
    text, starts = _written(source, found, comments=False)
    new = [
        a
        for a in source.parse(text).assertions
        if a.location.start in starts and a.location.file == program.name
    ]
    timeline = Timeline(
        replace(program, assertions=tuple(replace(a, number=k) for k, a in enumerate(new, 1)))
    )
    mutants = Mutants.of(timeline, seed=seed, sample=sample)
    alone = len(program.assertions) + max_assertions
    forecast = Forecast(timeline, mutants.families, setting, alone=alone)
    trials = [trial for trial in forecast.trials if not trial.check.auxiliary]
    chances = {mutant.id: mutant.probability for mutant in before.survivors}
    rows = [row for row, mutant in enumerate(mutants.members) if mutant.id in chances]
    missed = np.array([1 - chances[mutants.members[row].id] for row in rows])
    spared = 1 - forecast.fails(rows)
    costs = [(-t.method.floor.total, t.two_qubit_gates, len(t.misread)) for t in trials]

    # The real score of each set decides, since assertions share slices and a false-alarm budget.
    for chosen in _promising(missed, spared, costs, max_assertions):
        text, starts = _written(source, [found[k] for k in chosen], comments=comments)
        after = score_program(source.parse(text), setting, seed=seed, sample=sample)
        gain = after.killed - best.after.killed
        needed = (
            _WORTHWHILE * before.total
            if best.assertions and _unobserved(after) == _unobserved(best.after)
            else 0
        )
        if gain <= needed:
            continue
        added = {
            k: SuggestedAssertion(
                line=text.count("\n", 0, start) + 1,
                text="\n".join(found[k].lines),
                kills=int((missed * spared[k] <= 1 - CAUGHT).sum()),
                two_qubit_gates=trials[k].two_qubit_gates,
                floor=round(trials[k].method.floor.total, 4),
                can_pass=trials[k].can_pass,
            )
            for k, start in zip(chosen, starts, strict=True)
        }
        assertions = tuple(added[k] for k in sorted(chosen, key=costs.__getitem__))
        update = {
            "assertions": assertions,
            "after": after,
            "source": text,
            "diff": source.diff(text),
        }
        best = best.model_copy(update=update)
    return best


def _unobserved(score: Score) -> int:
    return sum(mutant.reason == "unobserved" for mutant in score.survivors)


def _promising(
    missed: Values, spared: Values, costs: Sequence[tuple[float, ...]], most: int
) -> Iterator[list[int]]:
    """Yield a good set of each size, for as long as a larger one kills more.

    Args:
        missed: For each survivor, the chance that it gets past the program's own assertions.
        spared: By candidate and survivor, the chance that it gets past that candidate.
    """

    def best_beside(others: Sequence[int]) -> tuple[int, int]:
        left = missed * spared[list(others)].prod(axis=0)
        kills = (left * spared <= 1 - CAUGHT).sum(axis=1)
        free = (k for k in range(len(spared)) if k not in others)
        pick = min(free, key=lambda k: (-kills[k], costs[k]))
        return pick, int(kills[pick])

    chosen: list[int] = []
    killed = 0
    while len(chosen) < min(most, len(spared)):
        chosen.append(best_beside(chosen)[0])
        # The best single assertion is seldom part of the best pair, so each is chosen anew.
        for _ in range(2 * len(chosen)):
            pick, kills = best_beside(chosen[1:])
            chosen = [*chosen[1:], pick]
        if kills <= killed:
            return
        killed = kills
        yield sorted(chosen)


def _written(
    source: Source, chosen: Sequence[Candidate], *, comments: bool
) -> tuple[str, list[int]]:
    """Return the text with candidates that are in order, and the offset at which each starts."""
    splices, starts, shift = [], [], 0
    for candidate in chosen:
        assert candidate.gap.previous
        lines = [("//% " if comments else "") + line for line in candidate.lines]
        splices.append(splice := source.appending(candidate.gap.previous, [_MARK, *lines]))
        starts.append(splice.start + shift + splice.text.index("assert-eq"))
        shift += len(splice.text)
    return source.spliced(splices), starts
