"""Two programs as one, which has each as a gate and asserts that they are equivalent.

So a comparison is run, stored, resumed and reported as any program is.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from qassay.circuits.model import Operation
from qassay.circuits.qasm import free_name, gate_call
from qassay.circuits.twins import Twins
from qassay.equivalence.deciding import decide
from qassay.equivalence.placing import Placed, by_measurements, inferred
from qassay.equivalence.sweeping import final_phases
from qassay.errors import InputError
from qassay.language.equivalence import INDEXED
from qassay.language.parser import parse_program
from qassay.language.program import COMPARISON, NOTE, Program
from qassay.wording import plural


class _Reading(NamedTuple):
    """One way to lay two programs side by side, and what it takes for granted."""

    twins: Twins
    measured: frozenset[int]
    notes: tuple[str, ...]


def comparison(first: Placed, second: Placed, ancillas: Sequence[int | str] = ()) -> Program:
    """Return the program which asserts that `first` does what `second` does.

    Args:
        ancillas: Logical qubits of the wider one that start in 0, by number, name or register.
    """
    if first.reads and second.reads and len(first.reads) != len(second.reads):
        raise InputError(
            f"{first.program.name} measures {plural(len(first.reads), 'bit')} and "
            f"{second.program.name} {len(second.reads)}, so they cannot be the same program."
        )
    readings = list(_readings(first, second, ancillas))
    tried: Iterable[_Reading] = readings
    if first.reads and second.reads and (first.looks_transpiled or second.looks_transpiled):
        tried = (found for reading in readings for found in _with_final_phases(reading))
    elif len(readings) == 1:
        tried = []
    likeliest = -1 if first.looks_transpiled or second.looks_transpiled else 0
    twins, _, notes = next((r for r in tried if decide(r.twins).same), readings[likeliest])
    name = f"{first.program.name} vs {Path(second.program.name).name}"
    program = parse_program(_text(twins, notes, first.program.name, second.program.name), name=name)
    return replace(program, parameters={**second.program.parameters, **first.program.parameters})


def _readings(first: Placed, second: Placed, ancillas: Sequence[int | str]) -> Iterator[_Reading]:
    """Yield the ways to match their qubits. Any that is inferred comes last."""
    is_known = first.has_layout or second.has_layout or bool(ancillas)
    if is_known or first.width == second.width:
        yield _side_by_side(first, second, ancillas)
    if is_known:
        return
    if first.width > second.width == len(first.reads) and not second.reads:
        second = replace(second, reads=second.ends)
    if not (first.reads and second.reads):
        if first.width != second.width:
            raise _unmatched(first, second)
    elif (first.width, first.reads) != (second.width, second.reads) or first.looks_transpiled:
        yield _guessed(first, second)


def _guessed(first: Placed, second: Placed) -> _Reading:
    first, second = inferred(first, second)
    note = (
        f"The layout is inferred from the measurements: the reference's qubits start on "
        f"{','.join(map(str, first.starts))}. If that is wrong, give the layout."
    )
    return _side_by_side(first, second, ())._replace(notes=(note,))


def _unmatched(first: Placed, second: Placed) -> InputError:
    return InputError(
        f"{first.program.name} has {plural(first.width, 'qubit')} and {second.program.name} has "
        f"{second.width}. Name all the others as ancillas or, for a transpiled circuit, give its "
        "layout and its final layout."
    )


def _side_by_side(first: Placed, second: Placed, ancillas: Sequence[int | str]) -> _Reading:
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
    notes: tuple[str, ...] = ()
    if first.reads and second.reads and (moved := by_measurements(first, second)) != first:
        first, notes = (
            moved,
            ("Their outputs are matched by the bits that they are measured into.",),
        )
    (own, width), (other, other_width) = first.on_logical_qubits(), second.on_logical_qubits()
    spare = range(wider.width, max(width, other_width))
    names += (f"spare[{k}]" for k in range(len(spare)))
    measured = frozenset(k for k, qubit in enumerate(second.ends) if qubit in second.reads)
    return _Reading(Twins(tuple(names), own, other, frozenset({*clean, *spare})), measured, notes)


def _qubits_named(given: int | str, names: Sequence[str]) -> list[int]:
    found = [k for k, name in enumerate(names) if given in (k, str(k), name, name.split("[")[0])]
    if not found:
        raise InputError(f"The ancilla {given!r:.40} is not among {names[0]} to {names[-1]}.")
    return found


def _with_final_phases(reading: _Reading) -> Iterator[_Reading]:
    """Yield a reading, and then with the phases that a transpiler drops before a measurement."""
    yield reading
    twins = reading.twins
    if phases := tuple(
        op for op in final_phases(twins, reading.measured) if abs(op.params[0]) > 1e-9
    ):
        note = (
            "They differ by phases just before the measurements, which cannot show and which "
            "transpilers drop. Those are ignored. To count them, remove the measurements."
        )
        restored = replace(twins, second=twins.second + phases)
        yield reading._replace(twins=restored, notes=(*reading.notes, note))


def _text(twins: Twins, notes: Sequence[str], *files: str) -> str:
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
    lines = [
        COMPARISON + "OPENQASM 2.0;",
        'include "qelib1.inc";',
        *(NOTE + note for note in notes),
    ]
    for parts in zip(gates, files, (twins.first, twins.second), strict=True):
        lines += definition(*parts)
    return "\n".join(
        [*lines, f"assert-equiv {', '.join(gates)}{clean and ' ancillas ' + clean};\n"]
    )
