"""Two programs as one, which has each as a gate and asserts that they are equivalent.

So a comparison is run, stored, resumed and reported as any program is.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from qassay.circuits.circuit_pair import PLAIN_TERMS, CircuitPair
from qassay.circuits.model import Operation
from qassay.circuits.qasm import free_name, gate_call
from qassay.equivalence.decision import decide
from qassay.equivalence.layout_inference import inferred, layout_doubt
from qassay.equivalence.placement import PlacedProgram, by_measurements, first_dynamic, followed
from qassay.equivalence.purification import purified
from qassay.equivalence.storage import evident_mismatch, links, mismatch, renaming
from qassay.equivalence.sweep import final_phases
from qassay.errors import InputError
from qassay.language.equivalence import DOUBT, HINT, INDEXED, MISMATCH, TERMS
from qassay.language.parser import parse_program
from qassay.language.program import COMPARISON, NOTE, Program
from qassay.wording import plural

# The most legs in a sweep for where the qubits end: under the likeliest layout, and under others.
_THOROUGH, _QUICK = 14, 10

_BY_BITS = "Their outputs are matched by the bits that they are measured into."
_MOVED = (
    "Qubits that are not measured end in other places, as after routing. To say where they must "
    "end, give the layout and the final layout."
)
_PHASES = (
    "They differ by phases just before the measurements, which cannot show and which transpilers "
    "drop. Those are ignored. To count them, remove the measurements."
)


@dataclass(frozen=True)
class ProgramComparison:
    """One way to lay two programs side by side, with notes on what that takes for granted."""

    first: PlacedProgram
    second: PlacedProgram
    twins: CircuitPair
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, first: PlacedProgram, second: PlacedProgram, ancillas: Sequence[int | str] = ()
    ) -> "ProgramComparison":
        """Return a way in which they are the same if one is found, and else the likeliest.

        Args:
            ancillas: Logical qubits of the wider one that start in 0, by number, name or register.
        """
        is_dynamic = first.is_dynamic or second.is_dynamic
        if not is_dynamic and (evident := evident_mismatch(first.storage, second.storage)):
            return cls(first, second, CircuitPair(("q",), (), (), mismatch=evident.text))
        found = _likeliest(first, second, ancillas)
        if first.storage.measured and not (first.has_layout or first.is_fixed or ancillas):
            is_compiled = _shows_compiling(first, second)
            found = found.doubting(layout_doubt(found.first, found.second, is_compiled=is_compiled))
        return found.noting(*renaming(first.storage, second.storage))

    @property
    def same(self) -> bool | None:
        return decide(self.twins).same

    @property
    def parameters(self) -> dict[str, float]:
        return {**self.second.program.parameters, **self.first.program.parameters}

    def noting(self, *notes: str) -> "ProgramComparison":
        return replace(self, notes=(*self.notes, *notes))

    def doubting(self, doubt: str) -> "ProgramComparison":
        """Return it with a reason why it cannot pass, unless that is empty."""
        return replace(self, twins=replace(self.twins, doubt=doubt or self.twins.doubt))

    def program(self) -> Program:
        """Return the program which asserts that the first does what the second does."""
        own, other = self.first.program, self.second.program
        text = _text(self.twins, self.notes, own.name, other.name)
        program = parse_program(text, name=f"{own.name} vs {Path(other.name).name}")
        return replace(program, parameters=self.parameters)


def _shows_compiling(*sides: PlacedProgram) -> bool:
    """Return whether one is on a device's qubits, or they are unlike as a compiler makes them."""
    swaps = (sum(op.name == "swap" for op in side.gates) for side in sides)
    forms = {(side.width, side.looks_transpiled, side.is_in_general_gates) for side in sides}
    return any(s.program.circuit.physical for s in sides) or len(forms) > 1 or len({*swaps}) > 1


def _likeliest(
    first: PlacedProgram, second: PlacedProgram, ancillas: Sequence[int | str]
) -> ProgramComparison:
    is_known = first.has_layout or second.has_layout or bool(ancillas)
    if not first.storage.measured:
        return _side_by_side(first, second, ancillas)
    is_translated = first.is_in_general_gates != second.is_in_general_gates
    is_compiled = first.looks_transpiled or second.looks_transpiled or is_translated
    if first.is_fixed:
        return _in_place(_side_by_side(first, second, ancillas), is_compiled)
    is_dynamic = first.is_dynamic or second.is_dynamic
    if is_dynamic and not is_compiled and (is_known or first.width == second.width):
        return _side_by_side(first, second, ancillas)
    if is_known or first.width == second.width:
        plain = _side_by_side(first, second, ancillas)
        may_move = not first.has_final_layout and (first.has_layout or not ancillas)
        if found := _with_ends(plain, may_move, is_compiled):
            return found
        # The very same gates, with other measurements, are no other layout.
        is_alike = first.looks_transpiled == second.looks_transpiled and not is_translated
        if (is_known or is_alike) and decide(replace(plain.twins, mismatch="")).same:
            return plain
        is_in_place = all(a == b for a, b in links(first.storage, second.storage).items())
        if is_known or (is_in_place and not is_compiled):
            return _ending(plain, followed(plain.first, plain.second) if may_move else None)
    guesses = inferred(first, second)
    best = _guessed(*next(guesses))
    if found := _with_ends(best, may_move=True, is_compiled=True):
        return found
    for own, other in guesses:
        moved = followed(own, other, _QUICK)
        if moved and (found := _with_phases(_ending(_guessed(moved, other)), is_compiled=True)):
            return found
    return _ending(best if is_compiled or first.width != second.width else plain)


def _in_place(given: ProgramComparison, is_compiled: bool) -> ProgramComparison:
    """Return two that measure, with no guess at where a qubit starts or ends."""
    if found := _with_phases(given, is_compiled):
        return found
    if given.twins.mismatch or given.twins.terms.records:
        return given
    # A difference between their gates may be one of phases that no measurement shows.
    return _as_read(given) if given.first.has_layout else given


def _with_ends(
    given: ProgramComparison, may_move: bool, is_compiled: bool
) -> ProgramComparison | None:
    """Return two with known starts as the same, if they are once their ends are matched."""
    if found := _with_phases(_ending(given), is_compiled):
        return found
    for most_legs in (None, _THOROUGH) if may_move else ():
        moved = followed(given.first, given.second, most_legs)
        is_new = moved and moved.ends != given.first.ends
        if is_new and (found := _with_phases(_ending(given, moved), is_compiled)):
            return found
    return None


def _ending(given: ProgramComparison, moved: PlacedProgram | None = None) -> ProgramComparison:
    """Return it with its ends matched by the measurements, and the others as in `moved`."""
    by_bits = by_measurements(given.first, given.second)
    first = by_measurements(moved, given.second) if moved else by_bits
    if first.ends == given.first.ends:
        return given
    names = given.twins.names[: first.width]
    clean = {qubit for qubit in given.twins.ancillas if qubit < first.width}
    notes = [_BY_BITS] * (by_bits.ends != given.first.ends) + [_MOVED] * (
        first.ends != by_bits.ends
    )
    return replace(given, first=first, twins=_twins(first, given.second, names, clean)).noting(
        *notes
    )


def _with_phases(given: ProgramComparison, is_compiled: bool) -> ProgramComparison | None:
    """Return it if the two are the same, or are once the phases that transpilers drop are back."""
    if given.same:
        return given
    twins, second = given.twins, given.second
    is_moved = any(first_dynamic(side.program.circuit.operations) for side in (given.first, second))
    if twins.mismatch or twins.terms.records or not (is_compiled or is_moved):
        return None
    read = _as_read(given)
    measured = read.twins.terms.stored
    phases = tuple(op for op in final_phases(twins, measured) if abs(op.params[0]) > 1e-9)
    restored = replace(given, twins=replace(twins, second=twins.second + phases))
    if phases and restored.same:
        return restored.noting(_PHASES)
    # A sweep finds no phases between two that are only close, or only the same from zero.
    is_worth_reading = is_moved or given.first.is_fixed or twins.terms != PLAIN_TERMS
    return read.noting(_PHASES) if is_worth_reading and read.same else None


def _as_read(given: ProgramComparison) -> ProgramComparison:
    """Return it with each measured qubit taken as a bit, which has no phase."""
    twins, second = given.twins, given.second
    measured = tuple(k for k, qubit in enumerate(second.ends) if qubit in second.storage.measured)
    return replace(given, twins=replace(twins, terms=twins.terms.but(stored=measured)))


def _guessed(first: PlacedProgram, second: PlacedProgram) -> ProgramComparison:
    return _side_by_side(first, second, ()).noting(
        f"The layout is inferred from the measurements: the reference's qubits start on "
        f"{','.join(map(str, first.starts))}. If that is wrong, give the layout."
    )


def _unmatched(first: PlacedProgram, second: PlacedProgram) -> InputError:
    return InputError(
        f"{first.program.name} has {plural(first.width, 'qubit')} and {second.program.name} has "
        f"{second.width}. Name all the others as ancillas or, for a transpiled circuit, give its "
        "layout and its final layout."
    )


def _side_by_side(
    first: PlacedProgram, second: PlacedProgram, ancillas: Sequence[int | str]
) -> ProgramComparison:
    wider = max(second, first, key=lambda side: side.width)
    names = [wider.name(qubit) for qubit in wider.starts]
    if wider.has_layout or wider.program.circuit.physical:
        names = [f"q[{k}]" for k in range(wider.width)]
    clean = {k for given in ancillas for k in _qubits_named(given, names)}
    inputs = [k for k in range(wider.width) if k not in clean]
    if min(first.width, second.width) not in (len(inputs), wider.width):
        raise _unmatched(first, second)
    first, second = (
        side if side.width == wider.width else side.widened(wider.width, inputs)
        for side in (first, second)
    )
    if second.terms.matrix:
        own = [k for k, q in enumerate(second.starts) if q < second.program.circuit.num_qubits]
        second = replace(second, terms=second.terms.but(matrix_qubits=tuple(own)))
    clean = set(range(wider.width)) if second.terms.from_zero else clean
    return ProgramComparison(first, second, _twins(first, second, names, clean))


def _twins(
    first: PlacedProgram, second: PlacedProgram, names: Sequence[str], clean: set[int]
) -> CircuitPair:
    is_dynamic = first.is_dynamic or second.is_dynamic
    (own, width), (other, other_width) = (
        side.on_logical_qubits(whole=is_dynamic) for side in (first, second)
    )
    spare = range(len(names), max(width, other_width))
    twins = CircuitPair(
        (*names, *(f"spare[{k}]" for k in range(len(spare)))),
        own,
        other,
        frozenset({*clean, *spare}),
        terms=second.terms,
    )
    if is_dynamic:
        return purified(twins, first.storage, second.storage)
    found = mismatch(first.storage, second.storage, first.logical, second.logical)
    return replace(twins, mismatch=found.text if found else "")


def _qubits_named(given: int | str, names: Sequence[str]) -> list[int]:
    found = [k for k, name in enumerate(names) if given in (k, str(k), name, name.split("[")[0])]
    if not found:
        raise InputError(f"The ancilla {given!r:.40} is not among {names[0]} to {names[-1]}.")
    return found


def _text(twins: CircuitPair, notes: Sequence[str], *files: str) -> str:
    taken: set[str] = set()
    operands = [free_name(re.sub(r"\[(\d+)\]", rf"{INDEXED}\1", n), taken) for n in twins.names]
    gates = [free_name(name, taken) for name in ("program", "reference")]

    def definition(name: str, file: str, body: Sequence[Operation]) -> Iterator[str]:
        yield f"// {file!r}"
        yield f"gate {name} {', '.join(operands)} {{"
        for op in body:
            yield f"  {gate_call(op)} {', '.join(operands[qubit] for qubit in op.qubits)};"
        yield "}"

    clean = ", ".join(operands[qubit] for qubit in sorted(twins.ancillas))
    terms = "" if twins.terms == PLAIN_TERMS else twins.terms.model_dump_json()
    stated = {MISMATCH: twins.mismatch, DOUBT: twins.doubt, HINT: twins.hint, TERMS: terms}
    lines = [
        COMPARISON + "OPENQASM 2.0;",
        'include "qelib1.inc";',
        *(NOTE + note for note in notes),
        *(key + text for key, text in stated.items() if text),
    ]
    for parts in zip(gates, files, (twins.first, twins.second), strict=True):
        lines += definition(*parts)
    return "\n".join(
        [*lines, f"assert-equiv {', '.join(gates)}{clean and ' ancillas ' + clean};\n"]
    )
