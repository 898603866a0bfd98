"""Placing a failure where a reference circuit is known: an asserted one, or the other of a pair."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import groupby

import numpy as np

from qassay.adequacy.gate_text import write_gate
from qassay.circuits.circuit_pair import CircuitPair
from qassay.circuits.convert import invert
from qassay.circuits.model import Circuit, Operation, Register
from qassay.circuits.qasm import gate_call, to_qasm
from qassay.diagnosis.evidence import undoing_in
from qassay.diagnosis.leads import Lead, at_gap, at_operation, weighing
from qassay.diagnosis.outline import Outline
from qassay.equivalence.blocks import reference_matrix
from qassay.equivalence.product_inputs import PREPARATIONS
from qassay.language.parser import parse_program
from qassay.language.payloads import EqualityPayload, EquivalencePayload
from qassay.language.program import Assertion, has_payload
from qassay.methods.undo import asserted_state
from qassay.simulation.dense import apply, from_rows, rows
from qassay.simulation.quantities import StateFidelity

_MAX_COMPARED = 4_000
# Up to this width a comparison starts from a generic state, on which any difference shows.
_MAX_GENERIC = 10


def differences(outline: Outline, failed: Assertion) -> tuple[float, list[Lead]]:
    """Return the share of gates that program and reference have in common, and leads on the rest.

    They weigh up to 1 in all, as the two are otherwise written alike.
    """
    if not has_payload(failed, EqualityPayload):
        return 0.0, []
    program, targets, reference = outline.program, {*failed.targets}, asserted_state(failed)
    before = enumerate(program.circuit.operations[: failed.position])
    own = {k: op for k, op in before if op.name != "barrier" and targets.issuperset(op.qubits)}
    indices, theirs = [*own, failed.position], reference.reference_gates
    keys = [[*map(_key, side)] for side in (own.values(), theirs)]
    if not theirs or len(keys[0]) + len(keys[1]) > 2 * _MAX_COMPARED:
        return 0.0, []
    extra, missing = Counter(keys[0]) - Counter(keys[1]), Counter(keys[1]) - Counter(keys[0])
    matcher, leads = SequenceMatcher(None, keys[0], keys[1], autojunk=False), list[Lead]()
    for _, start, end, first, last in (own for own in matcher.get_opcodes() if own[0] != "equal"):
        # A gate that has only moved counts if nothing else differs.
        moved = 0.1 if extra or missing else 1.0
        for k in range(start, end):
            why = f"the reference has no {write_gate(own[indices[k]], program)} here"
            weight = 1 if keys[0][k] in extra else moved
            found = at_operation(outline, indices[k], weight, why, alone=extra.total() == 1)
            leads += (
                lead._replace(qubits=own[indices[k]].qubits * (extra.total() == 1))
                for lead in found
            )
        if start == end:
            weight = sum(1 if key in missing else moved for key in keys[1][first:last])
            why = f"the reference has {write_gate(theirs[first], program)}"
            leads += at_gap(outline, indices[start], weight, why)
    lines = {lead.lines[0] for lead in leads if lead.weight >= 0.2}
    return matcher.ratio(), weighing(matcher.ratio() ** 4 / max(len(lines) / 3, 1), leads)


def _key(op: Operation) -> tuple[object, ...]:
    qubits = sorted(op.qubits) if op.name in ("cz", "cp", "swap", "rzz", "rxx") else op.qubits
    return op.name, *qubits, *(round(param, 6) for param in op.params)


def as_state_tests(
    outline: Outline, failed: Assertion, example: Mapping[str, int | float | str]
) -> Iterator[Outline]:
    """Yield, if a failure is one of two circuits that differ, each suspect as a program of its own.

    That starts from one input, runs the circuit, and asserts what the other makes of that input.
    Its lines lead back to the user's.
    """
    program = outline.program
    if undoing := undoing_in(program):
        own = [op for op in program.circuit.operations[: -len(undoing)] if op.name != "barrier"]
        pair = CircuitPair(program.qubit_names, tuple(own), tuple(invert(undoing)))
        yield _state_test(outline, pair, [])
    elif has_payload(failed, EquivalencePayload):
        points = failed.payload.twins
        pair = next((p for p in points if dict(p.parameters).items() <= example.items()), points[0])
        start = [
            Operation(name, (qubit,))
            for qubit in pair.inputs
            for name in PREPARATIONS.get(str(example.get(pair.names[qubit])), ())
        ]
        if pair.width <= _MAX_GENERIC:
            angles = np.random.default_rng(0).uniform(0.6, 2.5, (pair.width, 3)).round(3).tolist()
            start = [Operation("u3", (qubit,), tuple(angles[qubit])) for qubit in pair.inputs]
        if pair.first and (pair.width <= _MAX_GENERIC or not pair.terms.matrix):
            yield _state_test(outline, pair, start)
        if pair.second and not program.is_comparison:
            yield _state_test(outline, replace(pair, first=pair.second, second=pair.first), start)


def _state_test(outline: Outline, pair: CircuitPair, start: Sequence[Operation]) -> Outline:
    runs = groupby(pair.names, lambda name: re.sub(r"\[\d+\]$", "", name))
    registers = [Register(name, len([*own])) for name, own in runs]
    if [name for register in registers for name in register.bit_names()] != [*pair.names]:
        registers = [Register(re.sub(r"\W+", "_", name), 1, scalar=True) for name in pair.names]
    everything = Operation("barrier", tuple(range(pair.width)))
    circuit = Circuit(pair.width, 0, (*start, *pair.first, everything))
    code, _, targets = to_qasm(circuit, registers, newer=True).rpartition("barrier")
    gates = (
        f"{gate_call(op)} r[{'], r['.join(map(str, op.qubits))}];" for op in (*start, *pair.second)
    )
    state = f"qreg r[{pair.width}]; {' '.join(gates)}"
    if pair.terms.matrix:
        every, last = range(pair.width), reference_matrix(pair.terms)
        before = StateFidelity(tuple(every), (*start, *pair.second)).amplitudes
        after = rows(apply(from_rows(before, every, pair.width), last.wires, last.matrix), every)
        state = ", ".join(f"{value.real:.12f}{value.imag:+.12f}i" for value in after[:, 0])
    program = parse_program(f"{code}assert-eq{targets.rstrip()[:-1]} {{ {state} }}\n")
    first = code.count("\n") - len(pair.first) + 1
    stacks = ((line, outline.stack(op.origin)) for line, op in enumerate(pair.first, first))
    written = {line: stack for line, stack in stacks if stack}
    return Outline(replace(program, written=written), only_written=True)
