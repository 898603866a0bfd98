"""A bisection, for a person at a terminal."""

from collections.abc import Iterator, Sequence

from qassay.costs import Cost, describe
from qassay.reports.places import ranked
from qassay.runs.bisections import Bisection, BisectRequest, StoredProgram
from qassay.verdicts.results import Verdict
from qassay.wording import plural

_WORDS = {Verdict.PASS: "same state", Verdict.FAIL: "differ", Verdict.INCONCLUSIVE: "undecided"}
_MAX_QUOTED = 12


def describe_bisection(found: Bisection, request: BisectRequest) -> Iterator[str]:
    """Yield the lines that show each comparison, and then where the two part."""
    size = f"{plural(found.layers, 'layer')}, {len(found.candidates):,} of them changed"
    yield f"{found.program} against {found.reference} on {found.backend} ({size})"
    yield f"  {_answer(found)}"
    yield from (f"  Note: {note}" for note in found.notes)
    for item in found.comparisons:
        why = f". {item.reason}" * (item.verdict is Verdict.INCONCLUSIVE)
        yield f"  Step {item.step}, after layer {item.layer}: {_WORDS[item.verdict]}{why}"
    effort = plural(found.rounds, "round") + f", {describe(found.cost)}" * (found.cost != Cost())
    if found.verdict is not Verdict.FAIL:
        ending = {
            Verdict.PASS: "They end in the same state",
            Verdict.INCONCLUSIVE: "No difference showed, but none is ruled out",
        }[found.verdict]
        same = not found.candidates and found.verdict is Verdict.PASS
        yield f"{found.verdict.upper()}  " + (
            "Every layer does the same in both." if same else f"{ending} ({effort})."
        )
        return
    where = f"layer {found.layer}" if found.layer else "what they store"
    on = f", on {', '.join(found.qubits)}" * bool(found.qubits)
    yield f"FAIL  They part in {where}{on} ({effort})."
    if found.earliest_layer != found.layer:
        yield f"      Or earlier: from layer {found.earliest_layer} on, noise hid the answer."
    yield from (f"  {line}" for line in ranked(found.places) if found.places)
    yield from _quoted(request.program, () if found.places else found.lines)
    for file, lines in () if found.places else found.include_lines.items():
        yield f"  And in {file}: line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}"
    yield from _quoted(request.reference, found.reference_lines)


def _answer(found: Bisection) -> str:
    if found.verdict is Verdict.FAIL:
        where = "".join(f", most likely at {place.file}:{place.line}" for place in found.places[:1])
        return f"The two programs differ{where}."
    if found.verdict is Verdict.PASS:
        return "The two programs end in the same state, starting from all zeros."
    return "This run cannot tell whether the two programs differ."


def _quoted(program: StoredProgram, numbers: Sequence[int]) -> Iterator[str]:
    lines = program.text.split("\n")
    yield from [f"  {program.name}:"] if numbers else []
    for number in numbers[:_MAX_QUOTED]:
        yield f"  {number:>5} | {lines[number - 1].strip()[:120]}"
    if len(numbers) > _MAX_QUOTED:
        yield f"        ... and {len(numbers) - _MAX_QUOTED:,} more, to line {numbers[-1]}"
