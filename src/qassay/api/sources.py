"""What the API's functions take as a program and as a device."""

import os
from typing import TypeAlias

from qiskit import QuantumCircuit

from qassay.api.export import Listing, listing_of
from qassay.configs.calibration import Calibration, load_calibration
from qassay.configs.options import RunOptions, Thresholds
from qassay.errors import InputError
from qassay.files import validate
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
    if isinstance(source, str | os.PathLike):
        source = load_program(os.fspath(source), require_assertions=require_assertions)
    if not isinstance(source, Program):
        raise InputError(f"Expected one circuit, program or path, not a {type(source).__name__}.")
    return source, Listing(source.text, {}, ())


def options_of(
    backend: object, calibration: CalibrationSource, thresholds: Thresholds | None, **more: object
) -> RunOptions:
    """Return checked options, reading the calibration if a file is named."""
    if not isinstance(backend, str):
        raise InputError("A backend is given by its name, such as 'aer' or 'ibm:fake_torino'.")
    if isinstance(calibration, str | os.PathLike):
        calibration = load_calibration(os.fspath(calibration))
    chosen = {"calibration": calibration, "thresholds": thresholds or Thresholds(), **more}
    return validate(RunOptions, chosen, name="options")
