"""A score on the program's source: at a terminal, as a page, and for Stryker's viewers."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rich.text import Text

from qassay.adequacy.mutation_score import MutationScore, ScoredAssertion, ScoredMutant
from qassay.configs.options import MAX_SHOTS
from qassay.files import write_text
from qassay.reports.pages import render
from qassay.reports.text import cut, one_line, printable
from qassay.wording import percent, place_of, plural

REASONS = {
    "unobserved": "no assertion sees them",
    "noise": "this device hides them at any shot count",
    "shots": "more shots would catch them",
}

_LABELS = {"unobserved": "unobserved", "noise": "hidden by noise", "shots": "short of shots"}
_MAX_TERMINAL_LINES = 60
_SOURCE_WIDTH = 48
_END = "", 0

score_percent = partial(percent, digits=1, round_down=True)


@dataclass(frozen=True)
class ScoredLine:
    """A line of the source, with the mutants and the assertions that stand on it.

    Attributes:
        number: 0 for the program's end, where gates are added that belong to no line.
    """

    file: str
    number: int
    text: str
    total: int
    survivors: Sequence[ScoredMutant]
    assertions: Sequence[ScoredAssertion]

    @property
    def survived(self) -> int:
        return len(self.survivors)

    @property
    def tally(self) -> str:
        return f"{self.total - self.survived}/{self.total}" if self.total else ""

    @property
    def remark(self) -> str:
        reasons = Counter(mutant.reason for mutant in self.survivors)
        parts = [f"{count:,} {_LABELS[str(reason)]}" for reason, count in reasons.most_common()]
        if self.assertions:
            kills = max(assertion.kills for assertion in self.assertions)
            alone = sum(assertion.kills_alone for assertion in self.assertions)
            most = "up to " * (len(self.assertions) > 1)
            parts.append(f"kills {most}{kills:,}; {alone:,} would survive without it")
        return ", ".join(parts)


def annotate(score: MutationScore) -> list[ScoredLine]:
    """Return the lines of each file that has a mutant or an assertion, then the program's end."""
    totals = Counter(_line_of(mutant) for mutant in score.mutants)
    survivors, assertions = defaultdict(list), defaultdict(list)
    for mutant in sorted(score.survivors, key=lambda mutant: -mutant.loss):
        survivors[_line_of(mutant)].append(mutant)
    for assertion in score.assertions:
        assertions[assertion.file, assertion.line].append(assertion)
    used = {file for file, _ in [*totals, *assertions]}
    files = [name for name in score.listings if name in used]
    texts = {(name, n): text for name in files for n, text in score.listings[name].items()}
    texts |= {_END: "(a gate added after the last)"} if totals[_END] else {}
    return [
        ScoredLine(*at, text, totals[at], survivors[at], assertions[at])
        for at, text in texts.items()
    ]


def _line_of(mutant: ScoredMutant) -> tuple[str, int]:
    return _END if mutant.edit.endswith(" at the end") else (mutant.file, mutant.line)


def _for_inputs(score: MutationScore) -> str:
    return f"for the {'one input' if score.inputs == 1 else f'{score.inputs:,} inputs'} tried"


def conditions(score: MutationScore) -> str:
    """Return where and how the scored run would take place."""
    size = f"{plural(score.slices, 'slice')}, {plural(score.shots, 'shot')}"
    return f"{score.program} on {score.backend} ({'' if score.noisy else 'noiseless, '}{size})"


def warnings(score: MutationScore) -> list[str]:
    """Return what a reader of this score should know besides."""
    places = dict.fromkeys(f"{a.file}:{a.line}" for a in score.assertions if not a.can_pass)
    return [
        *score.notes,
        *(f"{place}: too noisy to pass on this device, though it can fail." for place in places),
    ]


def explain(mutant: ScoredMutant) -> str:
    """Return why a mutant survives."""
    if mutant.reason != "shots":
        return "hidden by noise" if mutant.reason == "noise" else "no assertion sees it"
    return f"needs {mutant.shots:,} shots" if mutant.shots else f"needs over {MAX_SHOTS:,} shots"


def describe_score(score: MutationScore) -> Iterator[Text]:
    """Yield the lines that show a score: the annotated source, then the totals."""
    yield Text(printable(conditions(score)), "bold")
    for note in warnings(score):
        yield Text(printable(f"  Note: {note}"), "yellow")
    lines = shown = annotate(score)
    if len(lines) > _MAX_TERMINAL_LINES:
        marked = [line for line in lines if line.survivors or line.assertions]
        marked.sort(key=lambda line: (not line.assertions, -line.survived))
        kept = {(line.file, line.number) for line in marked[:_MAX_TERMINAL_LINES]}
        shown = [line for line in lines if (line.file, line.number) in kept]
    yield Text("\n line   killed", "dim")
    for file, line in zip([score.program, *(line.file for line in shown)], shown, strict=False):
        if line.file not in (file, ""):
            yield Text(printable(f"In {line.file}:"), "bold")
        code = printable(line.text.expandtabs(4).rstrip())
        code = cut(code, _SOURCE_WIDTH if line.remark else _SOURCE_WIDTH + 32)
        style = "red" if line.survivors else "green"
        text = Text.assemble(f"{line.number or 'end':>5} ", (f"{line.tally:>8}", style), " | ")
        text.append(f"{code:<{_SOURCE_WIDTH}}  ").append(line.remark, style)
        text.rstrip()
        yield text
    if len(shown) < len(lines):
        yield Text(f"{plural(len(lines) - len(shown), 'line')} left out; --html shows all.", "dim")
    yield Text()
    yield from describe_survivors(score)
    yield Text.assemble(
        (f"Score {score_percent(score.score)}", "bold"),
        f": {score.killed:,} of {plural(score.total, 'mutant')} killed. ",
        f"{score.equivalent:,} more change nothing {_for_inputs(score)}.",
    )


def describe_survivors(score: MutationScore) -> Iterator[Text]:
    """Yield, for each reason, how many survive and the worst of them."""
    for reason, meaning in REASONS.items():
        if found := [mutant for mutant in score.survivors if mutant.reason == reason]:
            worst = max(found, key=lambda mutant: mutant.loss)
            yield Text.assemble((f"{len(found):,} {_LABELS[reason]}", "bold red"), f": {meaning}.")
            detail = f" ({explain(worst)})" if reason == "shots" else ""
            file, line = _line_of(worst)
            place = f" {place_of(file, line, score.program)}" if line else ""
            yield Text(printable(f"  Such as{place}: {worst.edit}{detail}"))


def write_page(path: Path, score: MutationScore) -> None:
    """Write a self-contained page with every line and every survivor."""
    reasons = Counter(str(mutant.reason) for mutant in score.survivors)
    page = render(
        "score.html",
        score=score,
        headline=score_percent(score.score),
        for_inputs=_for_inputs(score),
        conditions=conditions(score),
        warnings=warnings(score),
        reasons=[(name, reasons[name], text) for name, text in REASONS.items() if reasons[name]],
        lines=annotate(score),
        labels=_LABELS,
        explain=explain,
    )
    write_text(path, page)


def write_stryker(path: Path, score: MutationScore, *, min_score: float | None = None) -> None:
    """Write version 2 of the mutation-testing-report-schema, with an assertion as a test."""
    sources = {name: "\n".join([*lines.values(), ""]) for name, lines in score.listings.items()}

    def position(mutant: ScoredMutant, offset: int) -> dict[str, int]:
        text = sources[mutant.file]
        # The viewers count columns as JavaScript does.
        before = text[text.rfind("\n", 0, offset) + 1 : offset].encode("utf-16-le", "replace")
        line = mutant.line + text.count("\n", mutant.span[0], offset)
        return {"line": line, "column": len(before) // 2 + 1}

    def entry(mutant: ScoredMutant) -> dict[str, Any]:
        status = {None: "Killed", "unobserved": "NoCoverage"}.get(mutant.reason, "Survived")
        start, end = (position(mutant, offset) for offset in mutant.span)
        return {
            "id": mutant.id,
            "mutatorName": str(mutant.operator),
            "description": mutant.edit,
            "replacement": mutant.replacement,
            "location": {"start": start, "end": end},
            "status": status,
            "killedBy": [str(number) for number in mutant.killed_by],
        } | ({"statusReason": f"{mutant.reason}: {explain(mutant)}"} if mutant.reason else {})

    files = {}
    for name, text in sources.items():
        mutants = [entry(mutant) for mutant in score.mutants if mutant.file == name]
        files[name] = {"language": "qasm", "source": text, "mutants": mutants}
    tests = [
        {"id": str(a.number), "name": f"{a.file}:{a.line}: {one_line(a.text, 80)}"}
        for a in score.assertions
    ]
    low = 60 if min_score is None else int(100 * min_score)
    report = {
        "schemaVersion": "2",
        "framework": {"name": "qassay"},
        "thresholds": {"high": max(80, low), "low": low},
        "files": files,
        "testFiles": {score.program: {"tests": tests}},
    }
    write_text(path, json.dumps(report) + "\n")
