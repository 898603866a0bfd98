"""Where a condition or an observable finds its qubits and bits among a slice's outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass

from qassay.circuits.model import Operation
from qassay.language.program import Assertion, Program
from qassay.methods.probes import Block, blocks_of


@dataclass(frozen=True)
class Reading:
    """What a probe measures, and the `place` in an outcome of each qubit and bit, by its source."""

    measured: tuple[int, ...]
    blocks: tuple[Block, ...]
    place: dict[tuple[str, int], int]


def reading_at(
    program: Program, assertion: Assertion, qubits: Sequence[int], gates: Sequence[Operation] = ()
) -> Reading:
    """Return how to read some qubits after `gates`, and the assertion's stored bits.

    A qubit that the program has just measured is read from its bit. Measuring it again would tell
    nothing new, and many devices cannot.
    """
    operations = program.circuit.operations
    written = {
        bit: at for at, op in enumerate(operations[: assertion.position], 1) for bit in op.clbits
    }
    turned, copies = {qubit for op in gates for qubit in op.qubits}, {}
    for qubit in (qubit for qubit in qubits if qubit not in turned):
        since = program.strands.resting_since([qubit], assertion.position)
        last = operations[since - 1] if since else None
        if last and last.clbits and not last.conditions and written[last.clbits[0]] == since:
            copies[qubit] = last.clbits[0]
    measured = tuple(qubit for qubit in qubits if qubit not in copies)
    stored = tuple(dict.fromkeys([*copies.values(), *assertion.clbits]))
    place = {("qubits", qubit): k for k, qubit in enumerate(measured)}
    place |= {("bits", bit): k for k, bit in enumerate(stored, len(measured))}
    place |= {("qubits", qubit): place["bits", bit] for qubit, bit in copies.items()}
    blocks = blocks_of(program, assertion, [*measured, *sorted(turned - {*measured})], gates)
    records = (Block((), (), written[bit], stored=(bit,)) for bit in stored)
    return Reading(measured, (*blocks, *records), place)
