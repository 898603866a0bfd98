"""What looks wrong in a program, whatever it asserts.

Programs are regular, so a bug in an unrolled one tends to leave two gates side by side that stand
so nowhere else. A bug in a loop repeats, but may leave gates that cancel, or that ignore the loop.
None of this is proof. It orders the search, and decides between lines that fit equally.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

from qassay.adequacy.gate_text import numbered, write_gate
from qassay.circuits.gates import GATES
from qassay.circuits.model import Operation
from qassay.diagnosis.leads import Lead
from qassay.diagnosis.outline import Outline
from qassay.diagnosis.statement_text import OWN_INVERSE
from qassay.diagnosis.turns import Stack

# How many times likelier a bug is at the oddest place than at an ordinary one, less 1.
_ODDEST = 4.0
_LEAST_LINES = 30


class Oddities:
    """The odd places of a program.

    Attributes:
        leads: The lines that are odd in themselves, each with its operations.
    """

    def __init__(self, outline: Outline) -> None:
        operations, names = outline.program.circuit.operations, outline.program.qubit_names
        registers = [name.partition("[")[0] for name in names]
        kinds = [
            (op.name, len(op.conditions), *(registers[q] for q in op.qubits)) for op in operations
        ]
        strides = (
            tuple(q - one.qubits[0] for q in (*one.qubits, *other.qubits))
            for one, other in pairwise(operations)
        )
        pairs = [*pairwise(kinds)]
        levels = _rarities(pairs), _rarities([*zip(pairs, strides, strict=True)])
        # Where a loop begins or ends, unlike gates meet in any program.
        flat = [
            own[0] if own and all(at.kind != "loop" for at in own) else None
            for own in outline.stacks
        ]
        is_unrolled = len({*flat}) > _LEAST_LINES
        counts = (is_unrolled and None not in own and own[0] != own[1] for own in pairwise(flat))
        self._gaps = [
            0.0,
            *(is_so * sum(own) / 2 for is_so, *own in zip(counts, *levels, strict=True)),
            0.0,
        ]
        self.leads = [*_odd_lines(outline), *_short_loops(outline)]
        self._in_odd_line = {index for _, indices in self.leads for index in indices}

    def of_gap(self, index: int) -> float:
        """Return how many times likelier than usual a gate is missing before an operation."""
        return 1 + _ODDEST * self._gaps[index]

    def of_operation(self, index: int) -> float:
        """Return how many times likelier than usual an operation is wrong."""
        own = (self._gaps[index] + self._gaps[index + 1]) / 2
        return 1 + _ODDEST * max(own, index in self._in_odd_line)


def _rarities(pairs: Sequence[Hashable]) -> list[float]:
    """Return 0 for each that occurs again, and else up to 1, as nearly all the others do."""
    counts = Counter(pairs)
    regular = sum(count for count in counts.values() if count > 2) / max(len(pairs), 1)
    return [regular**2 * (counts[pair] == 1) for pair in pairs]


def _odd_lines(outline: Outline) -> Iterator[tuple[Lead, list[int]]]:
    program, made = outline.program, defaultdict[Stack, list[int]](list)
    operations = program.circuit.operations
    for index, stack in enumerate(outline.stacks):
        made[stack] += [index] * (bool(stack) and operations[index].name in GATES)
    loops = {own: [line for line in own if line.kind == "loop"][-1:] for own in made}
    sizes = {stack: len({operations[k].qubits for k in own}) for stack, own in made.items()}
    moving = {loop for stack in made for loop in loops[stack] if sizes[stack] > 2}
    # Any other line stands for a definition, whose gates the user did not write.
    plain = {own for own in made if len({operations[k].name for k in made[own]}) == 1}
    for stack, indices in made.items():
        again = [k for k in indices if k and _cancel(operations[k - 1], operations[k])]
        again = [k for k in again if stack in plain and outline.stacks[k - 1] in plain]
        if again and len(again) >= len(indices) / 2:
            both = tuple(own for k in (again[0], again[0] - 1) for own in outline.stacks[k][-1:])
            why = f"{write_gate(operations[again[0]], program)} comes twice in a row, and cancels"
            leads = (Lead.at(line, 1.0, why) for line in dict.fromkeys(both))
            yield from ((lead, [*again, *(k - 1 for k in again)]) for lead in leads)
        elif len(indices) > 2 and sizes[stack] == 1 and moving.intersection(loops[stack]):
            why = f"it is {write_gate(operations[indices[0]], program)} in every turn of its loop"
            yield Lead.at(stack[-1], 0.5, why), indices


def _short_loops(outline: Outline) -> Iterator[tuple[Lead, list[int]]]:
    """Yield the loops that measure into all of a register but one bit."""
    program = outline.program
    writers = {bit: k for k, op in enumerate(program.circuit.operations) for bit in op.clbits}
    for register, bits in numbered(program.classical_registers):
        made = [writers[bit] for bit in bits if bit in writers]
        if len(made) == len(bits) - 1 > 1:
            name = next(
                n for n, bit in zip(register.bit_names(), bits, strict=True) if bit not in writers
            )
            for loop in [line for line in outline.stacks[made[0]] if line.kind == "loop"][-1:]:
                yield Lead.at(loop, 1.0, f"it measures into all of {register.name} but {name}"), []


def _cancel(one: Operation, other: Operation) -> bool:
    return one == other and bool(OWN_INVERSE.fullmatch(one.name))
