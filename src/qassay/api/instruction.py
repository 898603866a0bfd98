"""The instruction that stands for an assertion, or a `forall`, within a Qiskit circuit."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Instruction
from qiskit.exceptions import QiskitError

from qassay.api.python_lines import calling_line
from qassay.errors import InputError
from qassay.language.conditions import Operand
from qassay.language.program import SourceLine

RECORDED = "qassay_assertions"
"""The key, in a circuit's metadata, of the lines that have added assertions to it."""


class AssertionInstruction(Instruction):  # type: ignore[misc]
    """An assertion within a circuit. To every other tool it is an instruction that does nothing.

    Attributes:
        template: Its OpenQASM, with a `{k}` for the k-th operand and then for each parameter.
        operands: Their indices are places among its own qubits or bits.
        state: For `assert_eq`, amplitudes or the circuit that prepares them.
        place: The line of the user's code that added it.
    """

    template: str
    operands: Sequence[Operand]
    state: "QuantumCircuit | Sequence[complex] | None"
    place: SourceLine

    def _define(self) -> None:
        self.definition = QuantumCircuit(self.num_qubits, self.num_clbits)

    @property
    def written_at(self) -> str:
        """The Python file and line that added it."""
        return str(self.place)

    def statement(self, qubits: Sequence[str], clbits: Sequence[str], whole: Sequence[str]) -> str:
        """Return its OpenQASM up to the semicolon or the state.

        Args:
            qubits: The names of its own qubits. Likewise `clbits`.
            whole: The names of all the circuit's qubits and bits.
        """
        words = []
        for operand in self.operands:
            names = [(clbits if operand.source == "bits" else qubits)[k] for k in operand.indices]
            # Composed into another circuit, a forall's register may come to lie across several.
            is_split = self.name == "forall" and len({n.partition("[")[0] for n in names}) > 1
            words.append(", ".join(names[::-1]) if is_split else spelt_as_integer(names, whole))
            register = words[-1].removesuffix("[0]")
            if operand.name.isidentifier() and f"{register}[1]" not in whole:
                words[-1] = register  # It was given as a whole register, of one.
        return self.template.format(*words, *map(float, self.params))


class AssertionGate(AssertionInstruction, Gate):  # type: ignore[misc]
    """An assertion that reads no stored bit, so that its circuit can still become a gate."""


def append_assertion(
    circuit: QuantumCircuit,
    name: str,
    template: str,
    qubits: Sequence[Any],
    clbits: Sequence[Any] = (),
    *,
    operands: Sequence[Operand] | None = None,
    parameters: Sequence[Any] = (),
    state: "QuantumCircuit | Sequence[complex] | None" = None,
) -> None:
    """Add an assertion to a circuit, and to its metadata, which outlasts passes that remove it.

    Args:
        operands: By default, each of the qubits is one.
        parameters: Numbers, or expressions that are bound when the circuit's parameters are.
    """
    label = template.split()[0]
    if clbits:
        added = AssertionInstruction(name, len(qubits), len(clbits), [*parameters], label=label)
    else:
        added = AssertionGate(name, len(qubits), [*parameters], label=label)
    each = [Operand("", (place,)) for place in range(len(qubits))]
    added.operands = each if operands is None else operands
    added.template, added.state, added.place = template, state, calling_line()
    circuit.append(added, qubits, clbits)
    places = {*circuit.metadata.get(RECORDED, ()), Path(added.written_at).name}
    circuit.metadata = {**circuit.metadata, RECORDED: sorted(places)}


@contextmanager
def errors_of(function: str) -> Iterator[None]:
    """Raise what qassay or Qiskit refuses as an `InputError` that names the user's call."""
    try:
        yield
    except (InputError, QiskitError) as error:
        cause = str(getattr(error, "message", error)).rstrip(".")
        raise InputError(f"{function}: {cause}.") from error


def fields(count: int, first: int = 0) -> list[str]:
    """Return the `{k}` of so many operands or parameters of a template."""
    return [f"{{{k}}}" for k in range(first, first + count)]


def spelt_as_integer(names: Sequence[str], whole: Sequence[str]) -> str:
    """Return how to write some qubits or bits as one integer."""
    register = names[0].partition("[")[0]
    if len(names) == 1:
        return names[0]
    if list(names) == [name for name in whole if name.startswith(register + "[")]:
        return register
    runs = [[*run] for _, run in groupby(names, lambda name: name.partition("[")[0])]
    if len(runs) == 1:
        return f"{register}[{{{', '.join(name[len(register) + 1 : -1] for name in names)}}}]"
    return f"({' ++ '.join(names)})"
