"""Which operations can have made the failing qubits read wrongly."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from qassay.adequacy.edits import Focus
from qassay.adequacy.faults import Measured
from qassay.adequacy.timeline import MAX_WIRES, Timeline
from qassay.circuits.cone import spreads
from qassay.circuits.model import Operation
from qassay.errors import InputError
from qassay.language.program import Assertion, Program
from qassay.methods.probes import Choices
from qassay.methods.table import probes_for
from qassay.simulation.undoing import body_gates

_MAX_FOCUS, _MAX_CONES = 8, 400
# What a qubit that reads rightly counts against an operation that can reach it.
_SPARED = 0.3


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

    def focus(self, timeline: Timeline) -> Focus | None:
        """Return where to look for gates on several qubits, if a program has too many to try."""
        if len(timeline.qubits) <= MAX_WIRES:
            return None
        own, asserted = (
            Counter(tuple(sorted(op.qubits)) for op in ops if op.name != "barrier")
            for ops in (timeline.operations, [op for a in self.failed for op in body_gates(a)])
        )
        near = frozenset(self.qubits[:_MAX_FOCUS])
        links = {*(asserted - own), *(link for link in own if not near.isdisjoint(link))}
        return Focus(near, frozenset(sorted(links)[: 4 * _MAX_FOCUS]) | {*list(asserted - own)[:8]})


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
        if wrong and assertion.kind == "eq":
            undo = _undo(program, assertion)
        wrong_qubits += wrong
        if wrong:
            cones += [(q in wrong, assertion, undo, {q}) for q in {*assertion.targets, *wrong}]
        else:
            cones.append((fails, assertion, (), {*assertion.targets}))
    cones.sort(key=lambda cone: not cone[0])
    operations = program.circuit.operations
    for is_wrong, assertion, gates, qubits in cones[:_MAX_CONES]:
        clbits, unphased = {*assertion.clbits}, {*qubits} if gates else set()
        for op in reversed(gates):
            spreads(op, qubits, clbits, unphased)
        backward = range(assertion.position - 1, -1, -1)
        reached[is_wrong].update(
            k for k in backward if spreads(operations[k], qubits, clbits, unphased)
        )
    total = sum(cone[0] for cone in cones[:_MAX_CONES])
    scores = {k: n / (total + _SPARED * reached[False][k]) for k, n in reached[True].items()}
    best = sorted(scores, key=lambda k: (-scores[k], -k))
    likeliest = [*wrong_qubits[: _MAX_FOCUS // 2], *(q for k in best for q in operations[k].qubits)]
    failed = [program.assertions[number - 1] for number in failing]
    is_measured = any(measured[number].wrong for number in failing if number in measured)
    return Blame(scores, list(dict.fromkeys(likeliest)), failed, is_measured)


def _undo(program: Program, assertion: Assertion) -> list[Operation]:
    try:
        probe = probes_for(program, assertion, Choices())[0]
    except InputError:
        return []
    return [op for block in probe.blocks for op in block.undo]
