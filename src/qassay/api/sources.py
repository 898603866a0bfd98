"""What the API's functions take as a program and as options."""

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from pydantic.fields import FieldInfo
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitError

from qassay.api.braket_circuits import as_qiskit, is_braket
from qassay.api.export import listing_of
from qassay.api.flattening import nested_operations
from qassay.api.instruction import RECORDED, AssertionInstruction
from qassay.api.listing import NAME, Listing
from qassay.api.recording import recording_for
from qassay.configs.options import Topic, option_fields
from qassay.errors import InputError
from qassay.language.foreign import format_of_circuit, is_qpy, kit_circuit
from qassay.language.parser import load_program, parse_program
from qassay.language.program import Program
from qassay.language.qpy_files import load_qpy
from qassay.language.sweeps import Parameters, SweepPoint, check_point, only_point, points_of
from qassay.providers.backend_objects import named_backend
from qassay.wording import at_point

if TYPE_CHECKING:
    import stim

PathLike: TypeAlias = str | os.PathLike[str]
ProgramLike: TypeAlias = "QuantumCircuit | stim.Circuit | Program | PathLike"
Function = TypeVar("Function", bound=Callable[..., Any])


def program_of(
    source: ProgramLike, *, require_assertions: bool = True, parameters: Parameters | None = None
) -> tuple[Program, Listing]:
    """Return a circuit or a file as a program at one point, with its text."""
    point = only_point(points_of(parameters))
    name = NAME
    if is_qpy(source):
        name, source = str(source), load_qpy(Path(str(source)))
    if is_braket(source) or kit_circuit(source) or isinstance(source, QuantumCircuit):
        is_bound = not isinstance(source, QuantumCircuit) or not point
        circuit = as_qiskit(source, point) if is_bound else bound(source, point)
        with recording_for(circuit):
            program, listing = _parse_circuit(circuit, name, require_assertions)
        listing = (
            listing
            if isinstance(source, QuantumCircuit) and name == NAME
            else replace(listing, lacks_lines=False)
        )
        return replace(
            program, parameters=point, written=listing.written, renamed=listing.renamed
        ), listing
    if isinstance(source, str) and "\n" in source:
        raise InputError("A string names a file. For OpenQASM text, use parse_program(text).")
    if isinstance(source, str | os.PathLike):
        path = os.fspath(source)
        source = load_program(path, require_assertions=require_assertions, parameters=point)
    elif foreign := format_of_circuit(source):
        name, text = f"circuit{foreign.suffix}", f"{source}\n"
        source = parse_program(
            text, name=name, require_assertions=require_assertions, parameters=point
        )
    elif type(source).__name__ == "QNode":
        raise InputError("Give a QNode's tape: qml.workflow.construct_tape(qnode)(*arguments).")
    elif not isinstance(source, Program):
        raise InputError(f"Expected one circuit, program or path, not a {type(source).__name__}.")
    elif point:
        source = parse_program(
            source.text,
            name=source.name,
            includes=source.includes,
            require_assertions=require_assertions,
            parameters={**source.parameters, **point},
        )
    return source, Listing(source.text, {}, ())


def bound(circuit: QuantumCircuit, point: SweepPoint) -> QuantumCircuit:
    """Return a circuit with a value for each of its parameters."""
    check_point(point, [parameter.name for parameter in circuit.parameters])
    try:
        with recording_for(circuit):
            return circuit.assign_parameters(point) if point else circuit
    except (CircuitError, ArithmeticError, RuntimeError) as error:
        raise InputError(f"An angle has no real value{at_point('', point)}: {error}") from error


def _parse_circuit(
    circuit: QuantumCircuit, name: str, require_assertions: bool
) -> tuple[Program, Listing]:
    listing = listing_of(circuit)
    if require_assertions and not listing.written_at:
        raise InputError(
            "The circuit has no assertions. Add them with assert_eq, assert_prob or "
            "another assert_ function, and do not transpile or decompose it afterwards."
        )
    if require_assertions:
        _refuse_removed(circuit, listing)
    try:
        return parse_program(listing.text, name=name, require_assertions=False), listing
    except InputError as error:
        raise InputError(listing.in_python(str(error))) from error


def _refuse_removed(circuit: QuantumCircuit, listing: Listing) -> None:
    kept = {Path(place).name for place in listing.written_at.values()}
    if not (lost := {*circuit.metadata.get(RECORDED, ())} - kept):
        return
    # One in a loop that never runs is still there, and has a note.
    held = (part for item in circuit.data for part in nested_operations(item.operation))
    lost -= {Path(part.written_at).name for part in held if isinstance(part, AssertionInstruction)}
    if lost:
        raise InputError(
            f"The assertion of {min(lost)} is no longer in the circuit: transpile and decompose "
            "remove assertions. Verify the circuit from before them or, to go without it, "
            f"del circuit.metadata[{RECORDED!r}]."
        )


def paths_of(circuits: PathLike | Iterable[PathLike]) -> list[Path]:
    """Return one or several files and folders as a list."""
    several = isinstance(circuits, Iterable) and not isinstance(circuits, str)
    given: list[Any] = [*circuits] if several else [circuits]  # type: ignore[misc]
    if not given or not all(isinstance(path, str | os.PathLike) for path in given):
        raise InputError(
            "Expected paths of OpenQASM files or folders. Save a circuit with to_qasm."
        )
    return [Path(path) for path in given]


def check_count(name: str, value: object, *, optional: bool = False) -> None:
    """Raise an `InputError` unless an argument is a whole number of 1 or more."""
    if not (optional and value is None) and (not isinstance(value, int) or value < 1):
        raise InputError(f"{name} must be a whole number of 1 or more (got {value!r}).")


def takes_options(*topics: Topic) -> Callable[[Function], Function]:
    """Show a function's `**options` as the options of a run on these topics, and refuse others."""
    return takes_fields(option_fields(*topics) | {"thresholds": FieldInfo(default=None)})


def takes_fields(fields: Mapping[str, FieldInfo]) -> Callable[[Function], Function]:
    """Show a function's `**options` as these fields of a model, and refuse others.

    The function gets its `backend` as a name, even if the caller gave an object.
    """

    def decorate(function: Any) -> Any:
        own = inspect.signature(function)
        keywords = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=field.default)
            for name, field in fields.items()
        ]
        shown = own.replace(parameters=[*list(own.parameters.values())[:-1], *keywords])

        @functools.wraps(function)
        def checked(*args: Any, **given: Any) -> Any:
            for name in given.keys() - shown.parameters.keys():
                raise TypeError(
                    f"{function.__name__}() got an unexpected keyword argument {name!r}"
                )
            if "backend" not in given:
                return function(*args, **given)
            with named_backend(given.pop("backend")) as backend:
                return function(*args, backend=backend, **given)

        vars(checked)["__signature__"] = shown
        return checked

    return decorate
