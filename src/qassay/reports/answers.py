"""A result's two answers in words: is the program right, and how did the device do.

Every form of report takes its wording from here, and goes by the fields that a result has.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from qassay.language.bounds import Bound
from qassay.language.forall import spelt
from qassay.methods.contracts import how_many
from qassay.reports.text import one_line
from qassay.verdicts.results import AssertionResult, Report, Result, Verdict
from qassay.wording import percent, plural

DEVICE = "device"
"""Stands beside the verdicts for a device that is over `--max-device-ratio`."""

# Fewer gates outside a light cone, such as a last phase or two, are not worth a line.
_MANY_UNSEEN_GATES = 10

WORST_FIRST = [Verdict.FAIL, DEVICE, Verdict.ERROR, Verdict.INCONCLUSIVE, Verdict.PASS]

# Each verdict has a sign too, for readers who cannot tell the colours apart.
SIGNS: dict[str, str] = {
    Verdict.PASS: "✓",
    Verdict.FAIL: "✗",
    Verdict.INCONCLUSIVE: "?",
    Verdict.ERROR: "!",
    DEVICE: "▲",
}

_FIDELITY = "Fidelity without the noise"
_VALUE = "Value without the noise"
_CHANCE = "Probability without the noise"
_BOUND, _EXAMPLE, _TRIED = "Bound", "Counterexample", "Inputs tried"
_SEEN_VALUE = re.compile(r"(^|, so )[-+.e\d]+( \(\S+ to \S+\) without noise)?$")
_MAX_NAMES = 8


def standing(result: Result) -> str:
    """Return a result's verdict, or `DEVICE` if the device failed and the program did not."""
    return DEVICE if result.device_failure and result.verdict != Verdict.FAIL else result.verdict


def worst_first(results: Iterable[Result]) -> list[Result]:
    """Return results in the order in which a reader wants them: a wrong program first."""
    ranked = sorted(results, key=lambda result: not any(a.is_wrong for a in result.assertions))
    return sorted(ranked, key=lambda result: WORST_FIRST.index(standing(result)))


def failed_devices(results: Iterable[Result]) -> list[Result]:
    """Return the worst result of each backend that is over its limit."""
    failed = sorted((r for r in results if r.device_failure), key=lambda r: r.device_ratio or 0)
    return list({result.backend: result for result in failed}.values())


def errors(results: Iterable[Result]) -> dict[str, list[Result]]:
    """Return the results that could not be judged, by their message."""
    found = defaultdict(list)
    for result in results:
        if result.verdict is Verdict.ERROR:
            found[str(result.message)].append(result)
    return found


def by_answer(results: Iterable[Result]) -> dict[str, list[Result]]:
    """Return the results that have each answer, worst first."""
    found = defaultdict(list)
    for result in worst_first(results):
        found[result.answer].append(result)
    return found


def over_limit(results: Iterable[Result]) -> list[str]:
    """Return a tally's part for each backend that is over its limit."""
    return [f"device {result.backend} over its limit" for result in failed_devices(results)]


def tally(report: Report) -> str:
    """Return how many results have each verdict, worst first, and which devices failed."""
    found = Counter[str](result.verdict for result in report.results)
    parts = [f"{found[verdict]} {verdict}" for verdict in WORST_FIRST if found[verdict]]
    return ", ".join([*parts, *over_limit(report.results)])


def occasions(result: Result) -> list[str]:
    """Return, for each assertion, what tells it from the other times that its line ran."""
    keys = [(a.file, a.line, a.calls, a.text) for a in result.assertions]
    totals, seen, found = Counter(keys), Counter[object](), []
    for key, assertion in zip(keys, result.assertions, strict=True):
        seen[key] += 1
        parts = [f"called on line {line}" for line in reversed(assertion.calls)]
        parts += [f"turn {seen[key]:,} of {totals[key]:,}"] * (totals[key] > 1)
        found.append(", ".join(parts))
    return found


def placed(result: Result) -> list[tuple[str, AssertionResult]]:
    """Return each assertion after its file, its line and its occasion."""
    return [
        (", ".join(filter(None, [item.at, occasion])), item)
        for item, occasion in zip(result.assertions, occasions(result), strict=True)
    ]


def brief(text: str, width: int = 72) -> str:
    """Return an assertion on one line, with a long body cut between its items.

    Examples:
        >>> brief("assert-eq q { h q[0]; h q[1]; h q[2]; h q[3]; }", 36)
        'assert-eq q { h q[0]; h q[1]; … }'
    """
    line = " ".join(text.split())
    start = line[: width - 4]
    if len(line) <= width or "{" not in start:
        return one_line(line, width)
    end = start.rfind(";") if ";" in start else max(start.rfind(", "), start.index("{"))
    return f"{start[: end + 1]} … }}"


def some(names: Sequence[object], most: int = _MAX_NAMES) -> str:
    """Return the first of these names, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def why(assertion: AssertionResult) -> str:
    """Return the reason for a verdict, with a failure's p-value."""
    if assertion.verdict is not Verdict.FAIL or assertion.p_value is None:
        return assertion.reason
    chance = f"= {assertion.p_value:.2g}" if assertion.p_value > 1e-99 else "< 1e-99"
    return f"{assertion.reason} (p {chance})"


def share_within(share: float, low: float | None, high: float | None) -> str:
    """Return a share, and its interval if it has one."""
    return percent(share) + (f" ({percent(low)} to {percent(high)})" if low != high else "")


@dataclass(frozen=True)
class NoiselessFigure:
    """The figure that an assertion is about, as a perfect device would give it.

    Attributes:
        allowed: The figures of a correct program. Either end may be infinite.
        possible: The least and the most that it can be at all.
    """

    name: str
    value: float
    low: float
    high: float
    allowed: tuple[float, float] = (1, 1)
    possible: tuple[float, float] = (0, 1)

    def written(self, figure: float) -> str:
        """Return a figure with digits enough to tell it from its interval's ends and its bound."""
        if self.name == _FIDELITY:  # Any other is written as its assertion writes it.
            return percent(figure)
        to_bound = min(abs(self.value - end) or 1e-4 for end in self.allowed)
        apart = self.high - self.low or to_bound / 100
        return f"{round(figure, max(1 - math.floor(math.log10(min(apart, 1))), 2)) + 0.0:.12g}"

    def tick(self, figure: float) -> str:
        """Return a round figure as short as it can be, for an axis."""
        return f"{100 * figure:.10g}%" if self.name == _FIDELITY else f"{figure:.13g}"

    @property
    def within(self) -> str:
        """Its interval, unless it is exact."""
        low, high = self.written(self.low), self.written(self.high)
        return f"{low} to {high}" if low != high else ""

    def __str__(self) -> str:
        return self.written(self.value) + (f" ({self.within})" if self.within else "")


def estimate_of(a: AssertionResult) -> NoiselessFigure | None:
    """Return an assertion's value or fidelity, if it has one."""
    if a.value is not None and a.value_low is not None and a.value_high is not None:
        low, high = a.value_bound or (1, None)  # What states no bound must always hold.
        allowed = -math.inf if low is None else low, math.inf if high is None else high
        possible = a.value_range or (0, 1)
        name = _CHANCE if possible == (0, 1) else _VALUE
        return NoiselessFigure(name, a.value, a.value_low, a.value_high, allowed, possible)
    if a.fidelity is not None and a.fidelity_low is not None and a.fidelity_high is not None:
        return NoiselessFigure(_FIDELITY, a.fidelity, a.fidelity_low, a.fidelity_high)
    return None


def facts(a: AssertionResult) -> dict[str, str]:
    """Return what was found of the program, besides the raw counts, by name."""
    found = {}
    if estimate := estimate_of(a):
        found[estimate.name] = str(estimate)
    if a.value_bound and estimate:
        always = a.kind == "always"
        found[_BOUND] = "1, since it must always hold" if always else str(Bound(*estimate.allowed))
    if a.counterexample:
        found[_EXAMPLE] = some([_given(*item) for item in a.counterexample.items()], 16)
    if a.inputs_tried:
        possible = f" of {how_many(a.inputs_possible)}" if a.inputs_possible else ""
        found[_TRIED] = how_many(a.inputs_tried) + possible
    if (unseen := (a.gates_before or 0) - (a.gates_seen or 0)) >= _MANY_UNSEEN_GATES:
        found["Light cone"] = (
            f"{a.gates_seen:,} of the {a.gates_before:,} gates before it, on "
            f"{plural(a.qubits_seen or 0, 'qubit')}. It does not test the other {unseen:,}"
        )
    if a.suspect_qubits:
        found["Suspect qubits"] = some(a.suspect_qubits)
    if a.alike_qubits:
        source = ", so the place comes from simulation" if a.likeliest_repair else ""
        found["Alike qubits"] = f"the counts cannot tell {some(a.alike_qubits)} apart{source}"
    return found


def has_no_whole_shots(a: AssertionResult) -> bool:
    """Return whether hardly a shot can be right on all qubits, so that such shots say nothing."""
    return bool(a.qubits) and a.fidelity is not None and (a.bound or 0) * a.shots < 5


def compared(assertion: AssertionResult) -> dict[str, str]:
    """Return what was expected and seen, less the bound and the value that `facts` gives."""
    found = {"Expected": assertion.expected, "Seen": assertion.seen}
    if has_no_whole_shots(assertion):
        return {}
    if assertion.value_bound and estimate_of(assertion):
        found = {"Seen": _SEEN_VALUE.sub("", assertion.seen)}
    return {name: words for name, words in found.items() if words}


def proof_words(a: AssertionResult) -> str:
    """Return what simulation adds to counts that give the same verdict."""
    if a.proved is None or a.decided_by == "simulation" or a.verdict is Verdict.INCONCLUSIVE:
        return ""
    if a.verdict is Verdict.FAIL:
        return "" if a.proved else "Simulation shows that it is broken without noise too."
    return "" if a.kind == "equiv" else "Simulation shows that it holds."


def would_catch(assertion: AssertionResult) -> str:
    """Return the size of bug that a pass rules out, if that is known."""
    if assertion.detectable_loss is None or assertion.verdict is not Verdict.PASS:
        return ""
    loss = percent(assertion.detectable_loss)
    if assertion.value is None:
        return f"A loss of {loss} of fidelity would have been caught."
    return f"A bug that breaks it in {loss} of shots would have been caught."


def further_facts(assertion: AssertionResult) -> dict[str, str]:
    """Return the facts that `expected`, `seen` and `reason` do not already give."""
    said = {_VALUE, _CHANCE, _BOUND, _EXAMPLE, _TRIED}
    return {name: fact for name, fact in facts(assertion).items() if name not in said}


def _given(name: str, value: float | str) -> str:
    if isinstance(value, int):
        return spelt({name: value})
    return f"{name} = |{value}>" if isinstance(value, str) else f"{name} = {value:.6g}"


def times(ratio: float | None) -> str:
    """Return a device's ratio to two or three digits.

    Examples:
        >>> [times(ratio) for ratio in (0.958, 1, 2.54, 140.2)]
        ['0.96', '1.0', '2.5', '140']
    """
    return "-" if ratio is None else f"{ratio:,.{2 if ratio < 0.995 else 1 if ratio < 10 else 0}f}"


def device_words(result: Result) -> str:
    """Return how the device did, or nothing if no control circuit ran."""
    controls = plural(result.control_shots, "control shot")
    if result.device_ratio is None:
        return f"{controls} measured its noise, but it states none." * bool(result.control_shots)
    return (
        f"{times(result.device_ratio)} times the errors that its calibration states "
        f"({times(result.device_ratio_low)} to {times(result.device_ratio_high)}), "
        f"going by {controls}."
    )
