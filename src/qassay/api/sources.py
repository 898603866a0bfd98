"""What the API's functions take as a program and as options."""

import functools
import inspect
import os
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from qiskit import QuantumCircuit

from qassay.api.export import Listing, listing_of
from qassay.configs.options import Topic, option_fields
from qassay.errors import InputError
from qassay.language.parser import load_program, parse_program
from qassay.language.program import Program

ProgramLike: TypeAlias = "QuantumCircuit | Program | str | os.PathLike[str]"
Function = TypeVar("Function", bound=Callable[..., Any])


def program_of(source: ProgramLike, *, require_assertions: bool = True) -> tuple[Program, Listing]:
    """Return a circuit or a file as a program, with its text."""
    if isinstance(source, QuantumCircuit):
        listing = listing_of(source)
        if require_assertions and not listing.written_at:
            raise InputError(
                "The circuit has no assertions. Add them with assert_eq, assert_sup or "
                "assert_ent, and do not transpile or decompose it afterwards."
            )
        return parse_program(listing.text, name="circuit.qasm", require_assertions=False), listing
    if isinstance(source, str) and "\n" in source:
        raise InputError("A string names a file. For OpenQASM text, use parse_program(text).")
    if isinstance(source, str | os.PathLike):
        source = load_program(os.fspath(source), require_assertions=require_assertions)
    if not isinstance(source, Program):
        raise InputError(f"Expected one circuit, program or path, not a {type(source).__name__}.")
    return source, Listing(source.text, {}, ())


def takes_options(*topics: Topic) -> Callable[[Function], Function]:
    """Show a function's `**options` as the options of a run on these topics, and refuse others."""

    def decorate(function: Any) -> Any:
        own = inspect.signature(function)
        defaults = {name: field.default for name, field in option_fields(*topics).items()}
        keywords = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            for name, default in (defaults | {"thresholds": None}).items()
        ]
        shown = own.replace(parameters=[*list(own.parameters.values())[:-1], *keywords])

        @functools.wraps(function)
        def checked(*args: Any, **given: Any) -> Any:
            for name in given.keys() - shown.parameters.keys():
                raise TypeError(
                    f"{function.__name__}() got an unexpected keyword argument {name!r}"
                )
            if not isinstance(given.get("backend", ""), str):
                raise InputError(
                    "A backend is given by its name, such as 'aer' or 'ibm:fake_torino'."
                )
            return function(*args, **given)

        vars(checked)["__signature__"] = shown
        return checked

    return decorate
