"""The parts of a program that a question needs, as gates. Every batch of inputs shares them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from qassay.circuits.cone import light_cone
from qassay.circuits.model import Operation
from qassay.simulation.exact.effort import Effort
from qassay.simulation.exact.reversible import Logic, as_logic
from qassay.simulation.exact.wiring import Gate, Wiring

NARROW = 12
"""A dense state of up to this many wires is always quick."""


def old_bit(qubit: int) -> int:
    """Return the classical bit into which a qubit is measured before the program starts."""
    return -1 - qubit


@dataclass(eq=False)
class Cone:
    """The gates that can affect these qubits and bits."""

    qubits: frozenset[int]
    clbits: frozenset[int]
    wiring: Wiring
    gates: list[Gate]
    _logic: dict[object, list[Logic] | None] = field(default_factory=dict)

    @cached_property
    def wires(self) -> set[int]:
        return {wire for gate in self.gates for wire in (*gate.wires, *dict(gate.controls))}

    def logic(
        self, more: tuple[Operation, ...], effort: Effort, *, coins: bool = False
    ) -> list[Logic] | None:
        """Return `as_logic` of its gates and `more`."""
        if (more, coins) not in self._logic:
            gates = self.gates + self.wiring.copy().gates(more)
            found = self._logic[more, coins] = as_logic(gates, coins=coins)
            effort.add(1e-5 * (len(gates) if found else min(len(gates), 200)))
        return self._logic[more, coins]


class Cones:
    """Those of one point of a program.

    Args:
        remembered: The qubits whose inputs are read, as `old_bit`.
    """

    def __init__(self, operations: Sequence[Operation], remembered: Iterable[int] = ()) -> None:
        first = (Operation("measure", (qubit,), clbits=(old_bit(qubit),)) for qubit in remembered)
        self.operations = [*first, *operations]
        self._known: dict[tuple[frozenset[int], frozenset[int]], Cone] = {}
        self._narrow: list[Cone] = []

    def of(self, qubits: Iterable[int], clbits: Iterable[int], effort: Effort) -> Cone:
        """Return a cone that covers these. It serves others too, if that makes it no wider."""
        qubits, clbits = asked = frozenset(qubits), frozenset(clbits)
        shared = (cone for cone in self._narrow if qubits <= cone.qubits and clbits <= cone.clbits)
        if cone := self._known.get(asked) or next(shared, None):
            return cone
        effort.add(len(self.operations) * 4e-6)
        needed = self._operations(qubits, clbits)
        touched = qubits.union(*(op.qubits for op in needed))
        stored = clbits.union(*(op.clbits for op in self.operations if {*op.qubits} <= touched))
        more = self._operations(touched, stored)
        # After a reset, more operations on the same qubits can take more wires.
        if all(touched.issuperset(op.qubits) for op in more) and _cuts(more) == _cuts(needed):
            qubits, clbits, needed = touched, stored, more
        if (cone := self._known.get((qubits, clbits))) is None:
            cone = Cone(qubits, clbits, wiring := Wiring(), wiring.gates(needed))
            self._narrow += [cone] if len(cone.wires | qubits) <= NARROW else []
        self._known[asked] = self._known[qubits, clbits] = cone
        return cone

    def _operations(self, qubits: frozenset[int], clbits: frozenset[int]) -> list[Operation]:
        found = light_cone(self.operations, qubits=qubits, clbits=clbits)
        return [self.operations[index] for index in found]


def _cuts(operations: Sequence[Operation]) -> int:
    return sum(op.name == "reset" for op in operations)
