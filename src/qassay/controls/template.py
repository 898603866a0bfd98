"""A compiled slice as two-qubit Clifford gates, with one free turn of each qubit between them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from qassay.circuits.cone import light_cone
from qassay.circuits.convert import gates_from_qiskit, qiskit_gate
from qassay.circuits.gates import GATES, NATIVE_GATES
from qassay.circuits.model import Circuit, Operation
from qassay.controls.turns import NO_TURN, Turn, after, calls_of, is_clifford, square_of, turn_of
from qassay.errors import InputError

_NO_GATES = ("barrier", "measure", "reset")


class NoControlsError(InputError):
    """Control circuits cannot be made for this slice on this backend."""


class Slot(NamedTuple):
    """A run of one-qubit gates."""

    qubit: int
    turn: Turn


Step = Slot | Operation


@dataclass(frozen=True)
class Template:
    """What every variant of a slice, and each of its controls, is made from."""

    circuit: Circuit

    @cached_property
    def opening(self) -> list[Operation]:
        """The resets that come before anything else on their qubits."""
        first: dict[int, Operation] = {}
        for op in reversed(self.circuit.operations):
            first.update(dict.fromkeys(op.qubits if op.name != "barrier" else (), op))
        return [op for op in first.values() if op.name == "reset" and not op.conditions]

    @cached_property
    def body(self) -> Circuit:
        """The circuit without its opening."""
        left, kept = {op.qubits for op in self.opening}, []
        for op in self.circuit.operations:
            if op.name == "reset" and op.qubits in left:
                left.remove(op.qubits)
            else:
                kept.append(op)
        return replace(self.circuit, operations=tuple(kept))

    @cached_property
    def has_echo(self) -> bool:
        """Whether it can run backwards. If not, traps are its controls."""
        written = [bit for op in self.body.operations for bit in op.clbits]
        return not self.body.is_dynamic() and len(set(written)) == len(written)

    @cached_property
    def steps(self) -> list[Step]:
        steps: list[Step] = []
        pending: dict[int, Turn] = {}
        for op in (part for whole in self.body.operations for part in _expanded(whole)):
            if len(op.qubits) == 1 and op.name not in _NO_GATES and not op.conditions:
                (qubit,) = op.qubits
                pending[qubit] = after(turn_of(op.name, op.params), pending.get(qubit, NO_TURN))
            else:
                steps += [
                    Slot(qubit, pending.pop(qubit)) for qubit in op.qubits if qubit in pending
                ]
                steps.append(op)
        return steps + [Slot(*item) for item in pending.items()]

    @cached_property
    def is_clifford(self) -> bool:
        """Whether each bit, noise aside, is either certain or a fair coin."""
        return self.has_echo and all(is_clifford(s.turn) for s in self.steps if isinstance(s, Slot))

    @cached_property
    def readings(self) -> dict[int, int]:
        """The qubit of each bit that may be read flipped: measured once, and in no condition."""
        operations = self.circuit.operations
        tested = {bit for op in operations for case in op.conditions for bit in case.clbits}
        written = Counter(bit for op in operations for bit in op.clbits)
        return {
            op.clbits[0]: op.qubits[0]
            for op in operations
            if op.clbits and not op.conditions
            if written[op.clbits[0]] == 1 and op.clbits[0] not in tested
        }

    @cached_property
    def extra_readings(self) -> dict[int, int]:
        """The further bits of a trap, which must see the faults on qubits that no test reads."""
        last = {q: op for op in self.circuit.operations if op.name != "barrier" for q in op.qubits}
        unread = sorted(q for q, op in last.items() if op.name != "measure" or op.conditions)
        return {} if self.has_echo else dict(enumerate(unread, self.circuit.num_clbits))

    @property
    def merged(self) -> Circuit:
        """The slice as its variants run it, but for their twirling."""
        operations: list[Operation] = []
        for step in self.steps:
            if isinstance(step, Slot):
                operations += (Operation(n, (step.qubit,), p) for n, p in calls_of(step.turn))
            else:
                operations.append(step)
        return replace(self.circuit, operations=tuple(operations))

    def cone(self, clbits: list[int]) -> tuple[set[int], list[int]]:
        """Return the qubits that can affect these bits, and the controls' bits that watch them."""
        operations = self.circuit.operations
        qubits = {
            q for index in light_cone(operations, clbits=clbits) for q in operations[index].qubits
        }
        read = {op.clbits[0]: op.qubits[0] for op in operations if op.clbits} | self.extra_readings
        return qubits, sorted(bit for bit, qubit in read.items() if qubit in qubits)


def _expanded(op: Operation) -> Iterator[Operation]:
    """Yield `op` in one-qubit gates and two-qubit Clifford gates, which alone can be twirled."""
    if op.name not in (*_NO_GATES, *NATIVE_GATES) and op.name not in GATES:
        raise NoControlsError(f"qassay does not know the backend's gate {op.name!r}")
    if op.name in _NO_GATES or len(op.qubits) == 1 or square_of(op.name, op.params) is not None:
        yield op
        return
    for part in gates_from_qiskit(qiskit_gate(op).definition, op.qubits):
        yield from _expanded(replace(part, conditions=op.conditions))
