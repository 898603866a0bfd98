"""A dynamic program as gates alone. A wire is added only when a measured qubit is used again."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from qassay.circuits.gates import gate_matrix
from qassay.circuits.model import Operation
from qassay.simulation.dense import Amplitudes

Controls = tuple[tuple[int, bool], ...]


class Gate(NamedTuple):
    """A matrix on wires, the first being its lowest bit, where other wires have these values."""

    wires: tuple[int, ...]
    matrix: Amplitudes
    controls: Controls = ()


@dataclass
class Wiring:
    """Where each qubit and each classical bit is held. A qubit starts on the wire of its number.

    Attributes:
        spent: The wires whose values were measured, or thrown away by a reset. They never change.
    """

    qubits: dict[int, int] = field(default_factory=dict)
    clbits: dict[int, int] = field(default_factory=dict)
    spent: set[int] = field(default_factory=set)
    added: int = 0

    def copy(self) -> "Wiring":
        return replace(self, qubits={**self.qubits}, clbits={**self.clbits}, spent={*self.spent})

    def of_qubit(self, qubit: int) -> int:
        return self.qubits.get(qubit, qubit)

    def of_clbit(self, clbit: int) -> int:
        if clbit not in self.clbits:
            self.clbits[clbit] = self._fresh(spent=True)
        return self.clbits[clbit]

    def gates(self, operations: Iterable[Operation]) -> list[Gate]:
        """Return the gates that stand for these further operations."""
        return [gate for op in operations if op.name != "barrier" for gate in self._gates(op)]

    def _fresh(self, *, spent: bool = False) -> int:
        self.added += 1
        if spent:
            self.spent.add(-self.added)
        return -self.added

    def _gates(self, op: Operation) -> Iterator[Gate]:
        flip, copy = gate_matrix("x"), gate_matrix("cx")
        if op.name == "reset" and not op.conditions:
            self.spent.add(self.of_qubit(op.qubits[0]))
            self.qubits[op.qubits[0]] = self._fresh()
            return
        wanted: dict[int, bool] = {}
        for case in op.conditions:
            tests = [
                (self.of_clbit(b), bool(case.value >> k & 1)) for k, b in enumerate(case.clbits)
            ]
            if not case.equal:
                yield Gate((flag := self._fresh(spent=True),), flip, tuple(tests))
                tests = [(flag, False)]
            if any(wanted.setdefault(wire, value) != value for wire, value in tests):
                return
        for qubit in op.qubits:
            if (wire := self.of_qubit(qubit)) in self.spent:
                self.qubits[qubit] = self._fresh()
                yield Gate((wire, self.qubits[qubit]), copy)
        wires, controls = tuple(map(self.of_qubit, op.qubits)), tuple(wanted.items())
        if op.name == "reset":
            yield Gate((*wires, self._fresh(spent=True)), gate_matrix("swap"), controls)
        elif op.name != "measure":
            yield Gate(wires, gate_matrix(op.name, op.params), controls)
        elif not controls:
            self.clbits[op.clbits[0]] = wires[0]
            self.spent.add(wires[0])
        else:  # Where the measurement does not happen, the bit keeps its value.
            old, new = self.of_clbit(op.clbits[0]), self._fresh(spent=True)
            self.clbits[op.clbits[0]] = new
            yield Gate((old, new), copy)
            if wanted.get(old, True):
                yield Gate((new,), flip, tuple((wanted | {old: True}).items()))
            yield Gate((*wires, new), copy, controls)
