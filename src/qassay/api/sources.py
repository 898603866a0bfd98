"""What the API's functions take as a program and as a device."""

import os
from typing import TypeAlias

from qiskit import QuantumCircuit

from qassay.api.export import Listing, listing_of
from qassay.configs.calibration import Calibration, load_calibration
from qassay.errors import InputError
from qassay.language.parser import load_program, parse_program
from qassay.language.program import Program

Source: TypeAlias = "QuantumCircuit | Program | str | os.PathLike[str]"
CalibrationSource: TypeAlias = "Calibration | str | os.PathLike[str] | None"


def program_of(source: Source, *, require_assertions: bool = True) -> tuple[Program, Listing]:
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
    if not isinstance(source, Program):
        source = load_program(os.fspath(source), require_assertions=require_assertions)
    return source, Listing(source.text, {}, ())


def calibration_of(source: CalibrationSource) -> Calibration | None:
    """Return a calibration, reading it if a file is named."""
    if source is None or isinstance(source, Calibration):
        return source
    return load_calibration(os.fspath(source))
