"""Which qubit of one program stands for which of another, at the start and at the end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from qassay.circuits.circuit_pair import PLAIN_TERMS, EquivalenceTerms, relabelled
from qassay.circuits.gates import NATIVE_GATES
from qassay.circuits.model import Operation
from qassay.equivalence.blocks import Unrouted, unrouted
from qassay.equivalence.purification import measured_last
from qassay.equivalence.storage import Storage, links
from qassay.equivalence.sweep import output_wires
from qassay.errors import InputError
from qassay.language.program import Program
from qassay.simulation.gates import MatrixGate
from qassay.simulation.tolerances import DROPPED_ANGLE

_DEVICE_GATES = {"rz", "sx", "x", "id", "cx", "cz", "rx", "rzz", *NATIVE_GATES}
_GENERAL_GATES = {"u", "u1", "u2", "u3", "cx", "cz"}


@dataclass(frozen=True)
class PlacedProgram:
    """A program's gates, with the qubit on which each of its logical qubits starts and ends.

    Its other qubits start in 0, and must end so.

    Attributes:
        has_layout: Whether `starts` were given, and are not just all its qubits.
        has_final_layout: The same for `ends`.
        is_dynamic: Whether it resets, branches, or does more than move a qubit after measuring it.
            Then its gates and its storage only serve to guess a layout.
        terms: For a reference, what it takes to be the same as it.
        is_fixed: Whether `starts` and `ends` are certain, so that no others may be tried.
    """

    program: Program
    gates: tuple[Operation, ...]
    storage: Storage
    starts: tuple[int, ...]
    ends: tuple[int, ...]
    has_layout: bool = False
    has_final_layout: bool = False
    is_dynamic: bool = False
    terms: EquivalenceTerms = PLAIN_TERMS
    is_fixed: bool = False

    @classmethod
    def of(
        cls, program: Program, starts: Sequence[int] = (), ends: Sequence[int] = ()
    ) -> "PlacedProgram":
        """Return a program with its layouts. Its assertions are left out."""
        circuit, is_same = program.circuit, True
        operations = [op for op in circuit.operations if op.name != "barrier"]
        if first_dynamic(operations):
            operations, is_same = measured_last(operations, circuit.num_qubits)
        gates = tuple(op for op in operations if not op.clbits)
        storage = Storage.of(program, operations)
        every = range(program.circuit.num_qubits)
        places = tuple(starts or every), tuple(ends or starts or every)
        if len({len(places[0]), len(places[1]), *(len(set(p)) for p in places)}) > 1:
            raise InputError("A layout and a final layout list as many qubits, and none twice.")
        return cls(program, gates, storage, *places, bool(starts), bool(ends), not is_same)

    @property
    def width(self) -> int:
        return len(self.starts)

    @property
    def looks_transpiled(self) -> bool:
        names = {op.name for op in self.gates}
        if "rz" in names:
            names.discard("s")  # It is in the definition of `ecr`.
        is_native = names <= _DEVICE_GATES and bool(names & {"sx", "r", "gpi2"})
        return self.has_layout or self.program.circuit.physical or is_native

    @property
    def is_in_general_gates(self) -> bool:
        return {op.name for op in self.gates} <= _GENERAL_GATES

    @cached_property
    def unrouted(self) -> Unrouted:
        return unrouted(self.gates, self.program.circuit.num_qubits, DROPPED_ANGLE)

    def name(self, qubit: int) -> str:
        return self.storage.name(qubit) if qubit < self.program.circuit.num_qubits else f"${qubit}"

    def on_logical_qubits(self, *, whole: bool) -> tuple[tuple[Operation, ...], int]:
        """Return its gates with logical qubit k on qubit k at both ends, and how many they use.

        Args:
            whole: Whether to keep its measurements and resets among them.
        """
        every = (op for op in self.program.circuit.operations if op.name != "barrier")
        gates = tuple(every) if whole else self.gates
        used = {*self.starts, *self.ends}.union(*(op.qubits for op in gates))
        starts, ends = ([*own, *sorted(used - {*own})] for own in (self.starts, self.ends))
        return relabelled(gates, starts, ends), len(used)

    def holder(self, wire: int) -> int:
        """Return the qubit to which its swaps bring what starts on `wire`."""
        ends = self.unrouted.ends
        return ends.index(wire) if wire < len(ends) else wire

    def routed_from(self, logical: int) -> int:
        """Return the logical qubit that routing brings to where one ends, or a negative number.

        A `swap` is routing only if a later measurement, or gate on several qubits, needs it.
        """
        qubit, needed = self.ends[logical], set(self.storage.measured)
        for op in reversed(self.gates):
            is_swap = op.name == "swap"
            if len(op.qubits) > 1 and not (is_swap and needed.isdisjoint(op.qubits)):
                needed.update(op.qubits)
                if is_swap and qubit in op.qubits:
                    qubit = op.qubits[op.qubits[0] == qubit]
        return self.starts.index(qubit) if qubit in self.starts else ~qubit

    def logical(self, qubit: int) -> int:
        """Return the logical qubit that ends on a qubit, or a negative number if none does."""
        return self.ends.index(qubit) if qubit in self.ends else ~qubit

    def widened(self, width: int, inputs: Sequence[int]) -> "PlacedProgram":
        """Return it with its logical qubits at `inputs`, and idle ones between them."""
        highest = max(self.program.circuit.num_qubits - 1, *self.starts, *self.ends)

        def spread(own: Sequence[int]) -> tuple[int, ...]:
            known = dict(zip(inputs, own, strict=True))
            return tuple(known.get(k, highest + 1 + k) for k in range(width))

        return replace(self, starts=spread(self.starts), ends=spread(self.ends))


def first_dynamic(operations: Sequence[Operation]) -> Operation | None:
    """Return the first operation that resets, has a condition, or is a gate on a measured qubit."""
    read = set[int]()
    for op in (op for op in operations if op.name != "barrier"):
        if op.name == "reset" or op.conditions or (not op.clbits and read.intersection(op.qubits)):
            return op
        read.update(op.qubits if op.clbits else ())
    return None


def by_measurements(first: PlacedProgram, second: PlacedProgram) -> PlacedProgram:
    """Return `first` with its ends renumbered, so that each bit reads the same logical qubit."""
    if first.is_dynamic or second.is_dynamic:
        return first
    ends = list(first.ends)
    for other, own in links(first.storage, second.storage).items():
        if other in second.ends:
            wanted = second.ends.index(other)
            ends = [ends[wanted] if qubit == own else qubit for qubit in ends]
            ends[wanted] = own
    return replace(first, ends=tuple(ends))


def followed(
    first: PlacedProgram, second: PlacedProgram, most_legs: int | None = None
) -> PlacedProgram | None:
    """Return `first` with each logical qubit ending where it leaves what `second` makes of it.

    Args:
        most_legs: How far to go in cancelling the two against each other, which finds swaps in any
            disguise. If that fails, it is None. By default only plain swaps are followed.
    """
    partner = dict(zip(second.starts, first.starts, strict=True))
    spare = max(len(first.unrouted.ends), *first.starts) + 1
    moved: dict[int, int] | None = {}
    if most_legs:
        steps = [
            MatrixGate(tuple(partner.get(wire, spare + wire) for wire in wires), matrix)
            for wires, matrix, _ in second.unrouted.steps
        ]
        moved = output_wires(first.unrouted.steps, steps, most_legs)
    if moved is None:
        return None
    held = second.unrouted.ends
    wires = [held[end] if end < len(held) else end for end in second.ends]
    wires = [partner.get(wire, spare + wire) for wire in wires]
    return replace(first, ends=tuple(first.holder(moved.get(wire, wire)) for wire in wires))
