"""A parsed program and its assertions."""

import hashlib
import json
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, TypeGuard

from typing_extensions import TypeVar

from qassay.circuits.components import Component, ComponentIndex
from qassay.circuits.model import Circuit, Location, Register
from qassay.language.conditions import Operand
from qassay.language.foreign import ForeignFormat, format_of_file
from qassay.language.lints import lint_claim, lint_measurements
from qassay.language.payloads import EqualityPayload, Payload

if TYPE_CHECKING:
    from qassay.language.modifiers import ControlledStep
    from qassay.language.values import Variable

P_co = TypeVar("P_co", bound=Payload, covariant=True, default=Payload)

COMPARISON, NOTE = "// Two programs, compared by qassay.\n", "// Note: "
"""How a comparison of two programs begins, and each line in it that its reader should see."""

UNDOING = "// From here on, the reference is undone.\n"
"""In a step of a bisection, this line follows the program's own gates."""


def foreign_format(name: str, text: str) -> ForeignFormat | None:
    """Return a program's format, or None for OpenQASM. A comparison is named for its reference."""
    return None if text.startswith(COMPARISON) else format_of_file(name)


@dataclass(frozen=True)
class Assertion(Generic[P_co]):
    """One assertion at one point of execution. One inside a gate or a loop gives several.

    `Assertion[EqualityPayload]` is an `assert-eq`, and a bare `Assertion` is of any kind.

    Attributes:
        number: Its place in order of execution, from 1.
        kind: Its key in the table `KINDS`, such as `eq`.
        position: How many of the program's operations come before it.
        targets: Program qubits, least significant first.
        payload: What it claims of them.
        clbits: The stored bits that it reads.
        calls: The statements that called the gates it stands in, outermost first.
        inputs: The registers of each `forall` before it. It must hold whatever they start as.
    """

    number: int
    kind: str
    location: Location
    text: str
    position: int
    targets: tuple[int, ...]
    payload: P_co
    clbits: tuple[int, ...] = ()
    calls: tuple[Location, ...] = ()
    inputs: tuple[Operand, ...] = ()


def has_payload(assertion: Assertion, of: type[P_co]) -> TypeGuard[Assertion[P_co]]:
    """Return whether an assertion is of the kind that has this payload, and tell mypy so."""
    return isinstance(assertion.payload, of)


class ParsedAssertion(NamedTuple):
    """What the reader of a kind of assertion finds in its statement."""

    payload: Payload
    targets: tuple[int, ...] = ()
    clbits: tuple[int, ...] = ()


class SourceLine(NamedTuple):
    """A line of the user's own code, from which qassay wrote a line of OpenQASM.

    Attributes:
        code: Its text, without the indentation.
        kind: A `call` adds gates, itself or through the next line of a stack. A `loop` or a
            `branch` is the head of a block in which that next line stands.
    """

    file: str
    line: int
    code: str = ""
    kind: Literal["call", "loop", "branch"] = "call"

    def __str__(self) -> str:
        return f"{Path(self.file).name}:{self.line}"


@dataclass(frozen=True)
class Program:
    """A program with its own gates, loops and includes expanded.

    Attributes:
        text: The main file, to which the offsets of its locations refer.
        includes: Each included file's text, by its path from the main file's folder.
        registers: The quantum registers, which number the qubits in order of declaration.
        unreached: Assertions that never run, such as those of a gate that is not called.
        delays: The `delay` statements, which slices leave out.
        remarks: Notes on what looks like an assertion and is not checked, and on odd conditions.
        parameters: The value that each of its `input` declarations was given.
        variables: What each name of the top level holds at the end.
        phase: The global phase of its plain gates. The others are the `composites`.
        written: Where qassay wrote `text` itself, from a circuit or to compare two programs: for
            each line of it, the user's lines that led to it, outermost first.
        renamed: The user's name for each register that `text` cannot call so.
    """

    name: str
    text: str
    includes: Mapping[str, str]
    version: int
    registers: tuple[Register, ...]
    classical_registers: tuple[Register, ...]
    circuit: Circuit
    assertions: tuple[Assertion, ...]
    unreached: tuple[Location, ...] = ()
    delays: tuple[Location, ...] = ()
    remarks: tuple[str, ...] = ()
    parameters: Mapping[str, float] = field(default_factory=dict)
    variables: Mapping[str, "Variable"] = field(default_factory=dict, compare=False, repr=False)
    phase: float = field(default=0.0, compare=False)
    composites: Sequence[Sequence["ControlledStep"]] = field(default=(), compare=False, repr=False)
    written: Mapping[int, tuple[SourceLine, ...]] = field(
        default_factory=dict, compare=False, repr=False
    )
    renamed: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def qubit_names(self) -> tuple[str, ...]:
        """Each qubit as the program writes it, such as `q[0]`."""
        return tuple(name for register in self.registers for name in register.bit_names())

    @cached_property
    def qubit_numbers(self) -> dict[str, int]:
        return {name: qubit for qubit, name in enumerate(self.qubit_names)}

    @property
    def is_comparison(self) -> bool:
        return self.text.startswith(COMPARISON)

    @property
    def is_foreign(self) -> bool:
        """Whether its text is not OpenQASM."""
        return foreign_format(self.name, self.text) is not None

    @cached_property
    def _writes(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for position, op in enumerate(self.circuit.operations, 1):
            for bit in op.clbits:
                found.setdefault(bit, []).append(position)
        return found

    def written_since(self, bit: int, position: int) -> int:
        """Return the position just after the last measurement into a bit, or 0 if there is none."""
        own = [0, *self._writes.get(bit, ())]
        return own[bisect_right(own, position) - 1]

    @cached_property
    def strands(self) -> ComponentIndex:
        return ComponentIndex(self.circuit.operations)

    @cached_property
    def exact_equalities(self) -> dict[Component, list[int]]:
        """Where in `assertions` the equalities without a similarity stand, by their strands."""
        found: dict[Component, list[int]] = {}
        for index, assertion in enumerate(self.assertions):
            if has_payload(assertion, EqualityPayload) and assertion.payload.similarity == 1:
                for strand in self.strands.of(assertion.targets):
                    found.setdefault(strand, []).append(index)
        return found

    def global_phase(self) -> float:
        """Return the phase that it has beyond Qiskit's matrices of its operations."""
        from qassay.language.modifiers import dropped_phase  # Slow to import.

        return self.phase + sum(dropped_phase(step) for steps in self.composites for step in steps)

    def content_id(self) -> str:
        """Return an id that is the same on every machine."""
        given = [sorted(self.parameters.items())] if self.parameters else []
        text = json.dumps([self.text, sorted(self.includes.items()), *given])
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def notes(self) -> tuple[str, ...]:
        """Return what a reader of any verdict on this program should be told."""
        remarks = {
            "this assertion never runs, so it was not checked.": self.unreached,
            "delays are left out, so the qubits do not wait as written.": self.delays[:1],
        }
        placed = (f"{place}: {text}" for text, places in remarks.items() for place in places)
        own = re.findall(f"^{NOTE}(.*)", self.text, re.M) if self.is_comparison else ()
        lints = (f"{a.location}: {lint}" for a in self.assertions for lint in lint_claim(a.payload))
        return (*own, *self.remarks, *placed, *dict.fromkeys(lints), *lint_measurements(self))
