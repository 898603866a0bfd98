"""The lines to look at: those whose operations can have made the failing qubits read wrongly."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from qassay.adequacy.gate_text import write_gate
from qassay.adequacy.timeline import Timeline
from qassay.circuits.convert import invert
from qassay.circuits.light_cone import light_cone, spreads
from qassay.circuits.model import Operation
from qassay.diagnosis.faults import Measured, undoing_of
from qassay.diagnosis.priors import InputGates
from qassay.diagnosis.text_edits import Focus
from qassay.errors import InputError
from qassay.language.bounds import Bound
from qassay.language.program import Assertion, Program
from qassay.methods.requirements import Requirement
from qassay.methods.table import method_for
from qassay.runs.records import Frozen
from qassay.simulation.edits.model import MAX_VECTOR_WIRES
from qassay.simulation.quantities import ZerosProbability

_MAX_FOCUS, _MAX_LINKS, _MAX_CONES = 8, 100, 400
# What a qubit that reads rightly counts against an operation that can reach it.
_SPARED = 0.3


class Suspect(Frozen):
    """A line that may hold the bug.

    Attributes:
        why: The evidence, in words.
        also_lines: For a missing gate, the first and the last line at which it does the same.
        changes_input: Whether the line sets up the test's input.
    """

    file: str
    line: int
    why: str
    also_lines: tuple[int, int] | None = None
    changes_input: bool = False


def merged(limit: int, *rankings: Iterable[Suspect]) -> tuple[Suspect, ...]:
    """Return the first `limit` different lines, with those of the test's input last."""
    found: dict[tuple[str, int], Suspect] = {}
    for suspect in itertools.chain(*rankings):
        if len(found) == limit:
            break
        found.setdefault((suspect.file, suspect.line), suspect)
    return tuple(sorted(found.values(), key=lambda suspect: suspect.changes_input))


@dataclass(frozen=True)
class Blame:
    """The light cones of what failed.

    Attributes:
        scores: By index of an operation: up to 1, as it reaches all that failed and nothing else.
        qubits: Those that the best of these operations act on, likeliest first.
        is_measured: Whether a run told which qubits fail.
    """

    scores: Mapping[int, float]
    qubits: Sequence[int]
    failed: Sequence[Assertion]
    is_measured: bool

    def places(self, program: Program) -> Iterator[Suspect]:
        """Yield the lines of the operations that reach what failed, and last the failures' own."""
        what = "the qubits that read wrongly" if self.is_measured else "what fails"
        operations, inputs = program.circuit.operations, InputGates(program).indices
        for index in sorted(self.scores, key=lambda k: (k in inputs, -self.scores[k], -k)):
            op = operations[index]
            why = f"{write_gate(op, program)} can affect {what}"
            place = op.origin[-1]
            yield Suspect(file=place.file, line=place.line, why=why, changes_input=index in inputs)
        for place in (assertion.location for assertion in self.failed):
            yield Suspect(file=place.file, line=place.line, why="the assertion itself may be wrong")

    def focus(self, timeline: Timeline) -> Focus | None:
        """Return where to look for gates on several qubits, if a program has too many to try."""
        if len(timeline.qubits) <= (MAX_VECTOR_WIRES if timeline.is_dense else _MAX_FOCUS):
            return None
        own = _links(timeline.operations)
        asserted = _links(op for a in self.failed for op in _reference_gates(timeline, a))
        rank = {qubit: k for k, qubit in enumerate(self.qubits)}
        pairs = {pair for link in own for pair in itertools.combinations(link, 2)}
        used = sorted({*own, *pairs}, key=lambda on: (sum(rank.get(q, len(rank)) for q in on), on))
        links = [*(asserted - own)][:_MAX_LINKS] + used[:_MAX_LINKS]
        return Focus(frozenset(self.qubits[:_MAX_FOCUS]), frozenset(links))


def _links(operations: Iterable[Operation]) -> Counter[tuple[int, ...]]:
    return Counter(tuple(sorted(op.qubits)) for op in operations if len(op.qubits) in (2, 3))


def blame_of(
    program: Program,
    failing: Sequence[int],
    measured: Mapping[int, Measured],
    timeline: Timeline | None = None,
) -> Blame:
    """Return the blame for some failures. Without a run's failing qubits, any target may be one."""
    reached: dict[bool, Counter[int]] = {True: Counter(), False: Counter()}
    wrong_qubits: list[int] = []
    cones: list[tuple[bool, Assertion, Sequence[Operation], set[int]]] = []
    for assertion in program.assertions:
        fails, seen = assertion.number in failing, measured.get(assertion.number)
        wrong, undo = (seen.wrong if seen and fails else ()), []
        if wrong and method_for(assertion).pins_state:
            with suppress(InputError):
                undo = undoing_of(program, assertion)
        elif fails and not wrong and timeline and not timeline.is_dense:
            undo = invert(_reference_gates(timeline, assertion))
            wrong = _simulated_wrong(timeline, assertion, undo) if undo else ()
        wrong_qubits += wrong
        if wrong:
            cones += [(q in wrong, assertion, undo, {q}) for q in {*assertion.targets, *wrong}]
        else:
            cones.append((fails, assertion, (), {*assertion.targets}))
    cones = sorted(cones, key=lambda cone: not cone[0])[:_MAX_CONES]
    operations = program.circuit.operations
    for is_wrong, assertion, gates, qubits in cones:
        clbits, unphased = {*assertion.clbits}, {*qubits} if gates else set()
        for op in reversed(gates):
            spreads(op, qubits, clbits, unphased)
        for index in reversed(range(assertion.position)):
            if spreads(operations[index], qubits, clbits, unphased):
                reached[is_wrong][index] += 1
    total = sum(cone[0] for cone in cones)
    scores = {k: n / (total + _SPARED * reached[False][k]) for k, n in reached[True].items()}
    best = sorted(scores, key=lambda k: (-scores[k], -k))
    likeliest = [*wrong_qubits[: _MAX_FOCUS // 2], *(q for k in best for q in operations[k].qubits)]
    failed = [program.assertions[number - 1] for number in failing]
    is_measured = any(measured[number].wrong for number in failing if number in measured)
    return Blame(scores, list(dict.fromkeys(likeliest)), failed, is_measured)


def _reference_gates(timeline: Timeline, assertion: Assertion) -> list[Operation]:
    return timeline.monitors[assertion.number - 1].requirement.quantity.reference_gates


def _simulated_wrong(
    timeline: Timeline, assertion: Assertion, undo: Sequence[Operation]
) -> tuple[int, ...]:
    """Return the targets that do not read 0 once the asserted circuit is undone, worst first."""
    monitors = []
    for qubit in assertion.targets:
        zero = ZerosProbability((qubit,), [undo[k] for k in light_cone(undo, qubits=[qubit])])
        monitors.append(timeline.monitor(assertion, Requirement(zero, Bound(low=1))))
    try:
        right = dict(zip(assertion.targets, timeline.read_original(monitors), strict=True))
    except InputError:
        return ()
    return tuple(sorted((q for q in right if right[q][0] < 0.999), key=lambda q: right[q][0]))
