"""How well a fault at each operation would explain what failed, and what did not.

This needs no simulation, so it serves at any size. Each assertion gives one bit of evidence, right
or wrong, and an equality one for each qubit. `Syndromes` carries those back through the circuit.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from heapq import nlargest
from operator import or_

from qassay.adequacy.gate_text import write_gate
from qassay.adequacy.timeline import Timeline
from qassay.circuits.gates import GATES
from qassay.circuits.light_cone import light_cone
from qassay.circuits.model import Operation
from qassay.diagnosis.evidence import Measured, undoing_of
from qassay.diagnosis.leads import Lead, at_operation
from qassay.diagnosis.oddities import Oddities
from qassay.diagnosis.outline import Outline
from qassay.diagnosis.text_edits import Focus
from qassay.diagnosis.trials import Shortfall
from qassay.diagnosis.turns import Stack
from qassay.errors import InputError
from qassay.language.bounds import Bound
from qassay.language.parities import parities_of
from qassay.language.payloads import ExpectationPayload
from qassay.language.program import Assertion, Program, SourceLine, has_payload
from qassay.methods.requirements import Requirement
from qassay.methods.table import method_for
from qassay.simulation.edits.model import MAX_VECTOR_WIRES
from qassay.simulation.quantities import ZerosProbability
from qassay.simulation.syndromes import Syndromes
from qassay.verdicts.results import Verdict

_MAX_FOCUS, _MAX_LINKS, _MAX_OPERATIONS, _MAX_LEADS = 8, 100, 50_000, 300
# What a bit that is right counts against a fault that would flip it.
_SPARED = 0.3
# What a fit weighs that takes more than one Pauli fault.
_SEVERAL = 0.9
# What a measurement or a reset weighs, beside a gate that fits as well.
_NO_GATE = 0.3


@dataclass(frozen=True)
class Blame:
    """The operations that can have caused some failures.

    Attributes:
        scores: By index: up to 1, as a fault there flips all that is wrong and nothing else.
        flips: By index: the bits that a fault there can flip. `wrong` has those that are wrong.
        qubits: Those that the best of these operations act on, likeliest first.
    """

    scores: Mapping[int, float]
    flips: Mapping[int, int]
    wrong: int
    qubits: Sequence[int]
    failed: Sequence[Assertion]

    def fit(self, indices: Collection[int]) -> float:
        """Return the score of a statement: its best operation's, or that of all of them at once."""
        together = reduce(or_, (self.flips.get(index, 0) for index in indices), 0)
        alone = (self.scores.get(index, 0.0) for index in indices)
        return max([_SEVERAL * _fit(together, self.wrong), *alone]) if indices else 1.0

    def leads(self, outline: Outline, odd: Oddities, inputs: Collection[int]) -> Iterator[Lead]:
        """Yield a lead on each line that can reach what failed, by one gate or by all of its."""
        program, made = outline.program, defaultdict[Stack, set[int]](set)
        operations = program.circuit.operations
        for index in self.flips:
            made[outline.stacks[index]].add(index)
        best: dict[SourceLine, Lead] = {}
        for indices in made.values():
            index = max(indices, key=lambda k: (self.scores.get(k, 0.0), k))
            score, gate = self.scores.get(index, 0.0), write_gate(operations[index], program)
            why = f"a fault at {gate} would flip just the bits that are wrong"
            why = why if score == 1 else f"{gate} can affect what fails"
            weight = self.fit(indices) ** 4 * odd.of_operation(index)
            weight *= 1 if operations[index].name in GATES else _NO_GATE
            for lead in at_operation(outline, index, weight, why, alone=False):
                if lead.weight > best.setdefault(lead.lines[0], lead).weight * (1 - 1e-9):
                    best[lead.lines[0]] = lead.marked(index in inputs)
        yield from nlargest(
            _MAX_LEADS, (own for own in best.values() if own.weight), lambda own: own.weight
        )
        for assertion in self.failed[:3]:
            for line in outline.stack([assertion.location])[-1:]:
                yield Lead.at(line, 1e-12, "the assertion itself may be wrong")

    def focus(self, timeline: Timeline) -> Focus | None:
        """Return where to look for gates on several qubits, if a program has too many to try."""
        if len(timeline.qubits) <= (MAX_VECTOR_WIRES if timeline.is_dense else _MAX_FOCUS):
            return None
        own = _links(timeline.operations)
        quantities = (timeline.monitors[a.number - 1].requirement.quantity for a in self.failed)
        asserted = _links(op for quantity in quantities for op in quantity.reference_gates)
        rank = {qubit: k for k, qubit in enumerate(self.qubits)}
        pairs = {pair for link in own for pair in itertools.combinations(link, 2)}
        used = sorted({*own, *pairs}, key=lambda on: (sum(rank.get(q, len(rank)) for q in on), on))
        links = [*(asserted - own)][:_MAX_LINKS] + used[:_MAX_LINKS]
        # A wrong qubit that no gate joins to another may lack a gate with any.
        for alone in [q for q in self.qubits[:2] if not any(q in link for link in own)][:1]:
            links += (tuple(sorted((alone, q))) for q in timeline.qubits if q != alone)
        return Focus(frozenset(self.qubits[:_MAX_FOCUS]), frozenset(links))


def _links(operations: Iterable[Operation]) -> Counter[tuple[int, ...]]:
    return Counter(tuple(sorted(op.qubits)) for op in operations if len(op.qubits) in (2, 3))


def blame_of(
    program: Program,
    failing: Sequence[int],
    measured: Mapping[int, Measured],
    timeline: Timeline | None,
    simulated: Mapping[int, Shortfall],
) -> Blame:
    """Return the blame for some failures. Where a run tells no wrong bits, simulation may."""
    operations, asserted = program.circuit.operations, defaultdict(list)
    failed = [program.assertions[number - 1] for number in failing]
    end = max(assertion.position for assertion in failed)
    for assertion in program.assertions:
        asserted[assertion.position].append(assertion)
    exact = (program.assertions[k].number for own in program.exact_equalities.values() for k in own)
    holding = {n for n in exact if n in measured and measured[n].verdict is Verdict.PASS}
    found, bits = Syndromes(), (1 << k for k in itertools.count())
    wrong, wrong_qubits, scores = 0, list[int](), dict[int, float]()
    fits, reach = list[tuple[int, set[int]]](), dict[int, int]()
    for position in range(end, max(end - _MAX_OPERATIONS, 0), -1):
        for assertion in asserted[position]:
            fails, seen = assertion.number in failing, measured.get(assertion.number)
            qubits = seen.wrong if seen and fails else ()
            undo = _undoing(program, assertion) if fails else None
            if undo is not None and not qubits and timeline and not timeline.is_dense:
                qubits = _simulated_wrong(timeline, assertion, undo)
            wrong_qubits += qubits
            if fits and assertion.number in holding:  # It clears what came before.
                found.back(Operation("reset", (qubit,)) for qubit in assertion.targets)
            if undo is not None and qubits:
                test = Syndromes()
                for qubit, bit in zip(assertion.targets, bits, strict=False):
                    test.read(bit, {qubit: "Z"})
                    wrong |= bit * (qubit in qubits)
                test.back(reversed(undo))
                found.join(test)
            elif assertion.number in simulated and simulated[assertion.number].pieces:
                for piece, bit in zip(simulated[assertion.number].pieces, bits, strict=False):
                    found.read(bit, dict.fromkeys(piece.qubits, "Z"), piece.clbits)
                    found.loose |= bit * (len(piece.qubits + piece.clbits) > 1)
                    wrong |= bit * piece.is_wrong
                    wrong_qubits += piece.qubits * piece.is_wrong
            else:
                _read(found, bit := next(bits), program, assertion, qubits)
                wrong |= bit * fails
        op = operations[position - 1]
        flips = {own for qubit in op.qubits for own in found.of(qubit)}
        found.back([op])
        flips |= {own for qubit in op.qubits for own in found.of(qubit)}
        fits += [(position - 1, flips)] * (op.name != "barrier")
    for index, flips in fits:
        if (whole := reach.setdefault(index, reduce(or_, flips))) & wrong:
            scores[index] = max(_SEVERAL * _fit(whole, wrong), *(_fit(own, wrong) for own in flips))
    best = sorted(scores, key=lambda k: (-scores[k], -k))
    touched = {qubit for op in operations if len(op.qubits) > 1 for qubit in op.qubits}
    wrong_qubits.sort(key=touched.__contains__)
    likeliest = [*wrong_qubits[: _MAX_FOCUS // 2], *(q for k in best for q in operations[k].qubits)]
    likeliest += [qubit for assertion in failed for qubit in assertion.targets]
    return Blame(scores, reach, wrong, list(dict.fromkeys(likeliest)), failed)


def _fit(flipped: int, wrong: int) -> float:
    spared = (flipped & ~wrong).bit_count()
    return (flipped & wrong).bit_count() / (wrong.bit_count() + _SPARED * spared or 1)


def _read(
    found: Syndromes, bit: int, program: Program, assertion: Assertion, wrong: Sequence[int]
) -> None:
    """Let one bit stand for a whole assertion, or for those of its qubits that read wrongly."""
    letters = method_for(assertion).requirement(program, assertion).quantity.letters
    own = {q: letters.get(q, "XYZ") for q in wrong or assertion.targets}
    parities = parities_of(assertion) or ()
    is_pauli = (
        has_payload(assertion, ExpectationPayload) and not assertion.payload.observable.terms[1:]
    )
    found.read(bit, own, parities[0].bits if len(parities) == 1 else assertion.clbits)
    found.loose |= bit * (len(parities) != 1 and not is_pauli)


def _undoing(program: Program, assertion: Assertion) -> list[Operation] | None:
    if method_for(assertion).pins_state:
        with suppress(InputError):
            return undoing_of(program, assertion)
    return None


def _simulated_wrong(
    timeline: Timeline, assertion: Assertion, undo: Sequence[Operation]
) -> tuple[int, ...]:
    """Return the targets that do not read 0 once the asserted state is undone, worst first."""
    monitors = []
    for qubit in assertion.targets:
        zero = ZerosProbability((qubit,), [undo[k] for k in light_cone(undo, qubits=[qubit])])
        monitors.append(timeline.monitor(assertion, Requirement(zero, Bound(low=1))))
    try:
        right = dict(zip(assertion.targets, timeline.read_original(monitors), strict=True))
    except InputError:
        return ()
    return tuple(sorted((q for q in right if right[q][0] < 0.999), key=lambda q: right[q][0]))
