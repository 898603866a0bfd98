"""A circuit stored as OpenQASM, against which later forms of it are compared by their meaning."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path

from qassay.api.equivalence import decide_as_placed, terms_of
from qassay.api.sources import ProgramLike, program_of
from qassay.circuits.model import Operation
from qassay.circuits.qasm import to_qasm
from qassay.equivalence.layers import layers_of
from qassay.equivalence.placement import PlacedProgram
from qassay.equivalence.storage import paired
from qassay.errors import InputError
from qassay.files import read_text
from qassay.language.foreign import is_qpy, kit_circuit
from qassay.language.parser import parse_program
from qassay.language.program import Program, SourceLine
from qassay.language.qpy_files import load_qpy
from qassay.runs.written import in_own_words
from qassay.verdicts.findings import Finding
from qassay.verdicts.results import Verdict
from qassay.wording import plural

_FORMAT = 1
_HEAD = "// qassay snapshot, format "
_LAYOUT = re.compile(r"// Qubits start on (\d+(?:,\d+)*) and end on (\d+(?:,\d+)*)")
_WIRES = "// On the wires "
_PARITY = "// Parity "
_MAX_SHOWN_LINES = 6


@dataclass(frozen=True)
class Snapshot:
    """A snapshot's text: its format, the layouts if it was transpiled, and then OpenQASM.

    Attributes:
        written: The Python that added each of its lines, where that is known.
        source: The program that it was just made of, which has the user's names.
    """

    name: str
    text: str
    written: Mapping[int, SourceLine] = field(default_factory=dict, compare=False)
    source: Program | None = field(default=None, compare=False)

    @classmethod
    def of(cls, circuit: ProgramLike) -> "Snapshot":
        """Return a circuit as it would be stored."""
        circuit = load_qpy(Path(str(circuit))) if is_qpy(circuit) else circuit
        program, _ = program_of(circuit, require_assertions=False)
        if program.includes:
            raise InputError(f"A snapshot is one file, but {program.name} includes others.")
        if program.parameters:
            raise InputError(
                f"A snapshot cannot keep the values of the inputs of {program.name}. "
                "Write them into the program as constants."
            )
        lines = [f"{_HEAD}{_FORMAT}"]
        if layout := getattr(circuit, "layout", None):
            places = layout.initial_index_layout(True), layout.final_index_layout(True)
            starts, ends = (",".join(map(str, own)) for own in places)
            lines.append(f"// Qubits start on {starts} and end on {ends}")
        elif not program.circuit.num_qubits:
            raise InputError("The circuit has no qubits, so there is nothing to compare.")
        if kit := kit_circuit(circuit):  # OpenQASM has no place for these.
            lines.append(f"{_WIRES}{[*map(str, kit.wires())]!a}, ending in {kit.left_out()!a}")
        written = {len(lines) + line: own[-1] for line, own in program.written.items()}
        for item in program.assertions if program.is_foreign else ():  # Stim's are outputs too.
            lines.append(f"{_PARITY}{item.text.partition(':')[0]} of the bits {[*item.clbits]}")
        lines.append(to_qasm(program.circuit) if program.is_foreign else program.text)
        return cls("the circuit", "\n".join(lines), written, program)

    @classmethod
    def read(cls, path: Path) -> "Snapshot":
        """Return a stored one."""
        text = read_text(path)
        if not text.startswith(_HEAD):
            raise InputError(f"{path} is not a snapshot: it does not begin with {_HEAD!r}.")
        if (version := text.partition("\n")[0].removeprefix(_HEAD).strip()) != str(_FORMAT):
            raise InputError(
                f"{path}: format {version!r:.20} is unknown to this qassay. Upgrade qassay."
            )
        return cls(path.name, text)

    @cached_property
    def program(self) -> Program:
        return parse_program(self.text, name=self.name, require_assertions=False)

    @cached_property
    def layouts(self) -> tuple[Sequence[int], Sequence[int]] | None:
        """Where each logical qubit starts and where it ends, if the circuit was transpiled."""
        if not (found := _LAYOUT.match(self.text.partition("\n")[2])):
            return None
        return [*map(int, found[1].split(","))], [*map(int, found[2].split(","))]

    @cached_property
    def placed(self) -> PlacedProgram:
        return PlacedProgram.of(self.program, *self.layouts or ())

    def compared_with(self, stored: "Snapshot", *, from_zero: bool = False) -> Finding:
        """Return whether it does what `stored` does. A failure says where the two first part."""
        if self.text == stored.text:
            return Finding(Verdict.PASS, "They are written alike.")
        own, other = self.placed, stored.placed
        ours, theirs = (re.findall(f"(?m)^{_WIRES}(.*)", side.text) for side in (self, stored))
        if ours and theirs and ours != theirs:
            reason = f"The circuit is on the wires {ours[0]}, and the snapshot on {theirs[0]}."
            return Finding(Verdict.INCONCLUSIVE, reason)
        if own.width != other.width:
            widths = f"{plural(own.width, 'qubit')}, and the snapshot {other.width}"
            return Finding(Verdict.FAIL, f"The circuit has {widths}.")
        # The bits of another kit are known by their keys, and have no order.
        if changed := self._changed_parity(stored) or (not ours and _moved_bit(own, other)):
            return Finding(Verdict.FAIL, changed)
        terms, layouts = terms_of(from_zero=from_zero), (own.starts, own.ends)
        found = decide_as_placed(self.program, stored.program, layouts, stored.layouts, terms)
        if found.verdict is not Verdict.FAIL:
            return found
        lines = [in_own_words(self.source or self.program, found.reason)]
        if any(parting := _parting(own, other)):
            lines += ["They first part here:", *stored._shown(parting[1]), *self._shown(parting[0])]
        return replace(found, reason="\n".join(lines))

    def _changed_parity(self, stored: "Snapshot") -> str:
        """Return the first detector or observable that only one of the two has, in words."""
        ours, theirs = (re.findall(f"(?m)^{_PARITY}(.*)", side.text) for side in (self, stored))
        unlike = {*ours} ^ {*theirs}
        for parity in (parity for parity in (*theirs, *ours) if parity in unlike):
            return (
                f"Only the {'circuit' if parity in ours else 'snapshot'} has the parity {parity}."
            )
        return ""

    def _shown(self, operations: Sequence[Operation]) -> Iterator[str]:
        numbers = sorted({op.origin[0].line for op in operations if op.origin})
        lines = self.text.split("\n")
        yield f"  {self.name}:{'' if numbers else ' nothing'}"
        for number in numbers[:_MAX_SHOWN_LINES]:
            yield f"  {number:5} | {in_own_words(self.source or self.program, lines[number - 1])}"
            if own := self.written.get(number):
                yield f"          from {own.file}:{own.line}: {own.code}"
        if len(numbers) > _MAX_SHOWN_LINES:
            yield f"        | and {len(numbers) - _MAX_SHOWN_LINES} more"


def _moved_bit(first: PlacedProgram, second: PlacedProgram) -> str:
    """Return the first written bit that has another place in the keys of their counts, in words."""
    ours, theirs = (
        {slot.name: k for k, slot in enumerate(chain(*side.storage.registers.values()))}
        for side in (first, second)
    )
    for one, other in paired(first.storage, second.storage):
        own, stored = ours.get(one.name), theirs.get(other.name)
        if other.value is not None and None not in (own, stored) and own != stored:
            return f"{other.name} is bit {stored} of the snapshot's counts, and now bit {own}."
    return ""


def _parting(first: PlacedProgram, second: PlacedProgram) -> tuple[list[Operation], ...]:
    """Return the first gates of each that do something else, or else the first that are unlike."""
    (own, width), (other, other_width) = (
        side.on_logical_qubits(whole=True) for side in (first, second)
    )
    if not (first.is_dynamic or second.is_dynamic):
        gates = [[op for op in side if op.is_unitary] for side in (own, other)]
        for layer in layers_of(gates[0], gates[1], max(width, other_width)):
            if layer.qubits:
                return layer.unmatched()
    unlike = (pair for pair in zip_longest(own, other) if pair[0] != pair[1])
    return tuple([op] if op else [] for op in next(unlike, (None, None)))
