"""Which qubit of one program stands for which of another, at the start and at the end."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count

from qassay.circuits.gates import NATIVE_GATES
from qassay.circuits.model import Operation
from qassay.circuits.twins import relabelled
from qassay.equivalence.blocks import Unrouted, unrouted
from qassay.errors import InputError
from qassay.language.program import Program
from qassay.language.scanner import error_at

_DEVICE_GATES = {"rz", "sx", "x", "id", "cx", "cz", "rx", "rzz", *NATIVE_GATES}


@dataclass(frozen=True)
class Placed:
    """A program's gates, with the qubit on which each of its logical qubits starts and ends.

    Its other qubits start in 0, and must end so.

    Attributes:
        reads: The qubit that each classical bit is measured from at the end, in order of bits.
        has_layout: Whether `starts` and `ends` were given, and are not just all its qubits.
    """

    program: Program
    gates: tuple[Operation, ...]
    reads: tuple[int, ...]
    starts: tuple[int, ...]
    ends: tuple[int, ...]
    has_layout: bool = False

    @classmethod
    def of(cls, program: Program, starts: Sequence[int] = (), ends: Sequence[int] = ()) -> "Placed":
        """Return a program that may measure at its end. Its assertions are left out."""
        gates, reads, read = [], dict[int, int](), set[int]()
        for op in program.circuit.operations:
            if op.name == "barrier":
                continue
            if op.name == "reset" or op.conditions or read.intersection(op.qubits):
                cause = (
                    "only gates and final measurements can be compared. This resets, branches, "
                    "or uses a qubit after measuring it."
                )
                raise error_at(op.origin[0], cause)
            if op.clbits:
                reads[op.clbits[0]] = op.qubits[0]
                read.update(op.qubits)
            else:
                gates.append(op)
        every = range(program.circuit.num_qubits)
        places = tuple(starts or every), tuple(ends or starts or every)
        if len({len(places[0]), len(places[1]), *(len(set(p)) for p in places)}) > 1:
            raise InputError("A layout and a final layout list as many qubits, and none twice.")
        ordered = tuple(reads[bit] for bit in sorted(reads))
        return cls(program, tuple(gates), ordered, *places, has_layout=bool(starts))

    @property
    def width(self) -> int:
        return len(self.starts)

    @property
    def looks_transpiled(self) -> bool:
        names = {op.name for op in self.gates}
        is_native = names <= _DEVICE_GATES and bool(names & {"sx", "r", "gpi2"})
        return self.has_layout or self.program.circuit.physical or is_native

    @cached_property
    def unrouted(self) -> Unrouted:
        return unrouted(self.gates, self.program.circuit.num_qubits, 1e-4)

    def name(self, qubit: int) -> str:
        names = self.program.qubit_names
        return f"${qubit}" if self.program.circuit.physical or qubit >= len(names) else names[qubit]

    def on_logical_qubits(self) -> tuple[tuple[Operation, ...], int]:
        """Return its gates with logical qubit k on qubit k at both ends, and how many they use."""
        used = {*self.starts, *self.ends}.union(*(op.qubits for op in self.gates))
        starts, ends = ([*own, *sorted(used - {*own})] for own in (self.starts, self.ends))
        return relabelled(self.gates, starts, ends), len(used)

    def widened(self, width: int, inputs: Sequence[int]) -> "Placed":
        """Return it with its logical qubits at `inputs`, and idle ones between them."""
        highest = max(self.program.circuit.num_qubits - 1, *self.starts, *self.ends)

        def spread(own: Sequence[int]) -> tuple[int, ...]:
            known = dict(zip(inputs, own, strict=True))
            return tuple(known.get(k, highest + 1 + k) for k in range(width))

        return replace(self, starts=spread(self.starts), ends=spread(self.ends))


def by_measurements(first: Placed, second: Placed) -> Placed:
    """Return `first` with its ends renumbered, so that each bit reads the same logical qubit."""
    ends = dict(enumerate(first.ends))
    for own, other in zip(first.reads, second.reads, strict=True):
        if own not in first.ends or other not in second.ends:
            raise InputError("A measured qubit is not in the layout. Is the final layout missing?")
        wanted, found = second.ends.index(other), [*ends.values()].index(own)
        ends[wanted], ends[found] = own, ends[wanted]
    return replace(first, ends=tuple(ends.values()))


def inferred(first: Placed, second: Placed) -> tuple[Placed, Placed]:
    """Return both with the layouts that their measurements and their swaps suggest.

    Each measured qubit is followed back through the swaps. One that is not measured is known by
    the order in which it meets those that are.
    """
    own, other = first.unrouted, second.unrouted
    match = {other.ends[b]: own.ends[a] for a, b in zip(first.reads, second.reads, strict=True)}
    mine, theirs, waiting = _partners(own), _partners(other), list(match)
    while waiting:
        wire = waiting.pop()
        new = [w for w in theirs[wire] if w not in match]
        free = [w for w in mine[match[wire]] if w not in match.values()]
        match.update(found := dict(zip(new, free, strict=False)))
        waiting += found
    spare = chain(sorted(mine.keys() - match.values()), count(first.program.circuit.num_qubits))
    match.update(zip(sorted(theirs.keys() - match.keys()), spare, strict=False))

    def placed(side: Placed, wires: list[int]) -> Placed:
        holder = {wire: qubit for qubit, wire in enumerate(side.unrouted.ends)}
        return replace(side, starts=tuple(wires), ends=tuple(holder.get(w, w) for w in wires))

    return placed(first, [match[wire] for wire in sorted(match)]), placed(second, sorted(match))


def _partners(circuit: Unrouted) -> dict[int, dict[int, None]]:
    """Return the wires that each busy one meets, in order."""
    met: dict[int, dict[int, None]] = defaultdict(dict)
    for wires, _ in circuit.steps:
        for wire in wires:
            met[wire].update(dict.fromkeys(other for other in wires if other != wire))
    return met
