"""Having Qiskit read marked OpenQASM."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from qiskit import QuantumCircuit, qasm2
from qiskit.circuit import Gate
from qiskit.circuit.library import CPhaseGate, CXGate, IGate, PhaseGate

from qassay.errors import InputError
from qassay.language.marking import ANCHOR, ASSERT, AT, TARGET, MarkedSource
from qassay.language.scanner import error_at

_Library = dict[str, tuple[Callable[..., Any], int, int]]
_POSITION = re.compile(r"(?:<input>:|^L|^|^line )(\d+)[,:]C?\d+:? ?", re.M)


class Marker(Gate):  # type: ignore[misc]
    """A gate that does nothing and carries a number."""

    def __init__(self, name: str, number: float = 0) -> None:
        super().__init__(name, 1, [])
        self.number = int(number)

    def _define(self) -> None:
        self.definition = QuantumCircuit(1)


def _library(source: MarkedSource) -> _Library:
    """Return the gates that need no definition: the standard ones that `source` leaves alone."""
    library: _Library = {
        known.name: (known.constructor, known.num_params, known.num_qubits)
        for known in qasm2.LEGACY_CUSTOM_INSTRUCTIONS
        if known.name != "delay"
    }
    library["id"] = (IGate, 0, 1)
    library["u0"] = (lambda _: IGate(), 1, 1)
    if source.version == 3:
        library |= {"CX": (CXGate, 0, 2), "phase": (PhaseGate, 1, 1), "cphase": (CPhaseGate, 1, 2)}
    taken = {*source.gates, *(r.name for r in source.registers + source.classical_registers)}
    taken.update(re.findall(r"; let (\w+)", "\n".join(source.lines)))
    library = {name: entry for name, entry in library.items() if name not in taken}
    for name in (AT, ASSERT, TARGET):
        library[name] = (partial(Marker, name), int(name != TARGET), 1)
    return library


def _read_version_2(text: str, library: _Library) -> QuantumCircuit:
    instructions = [
        qasm2.CustomInstruction(name, num_params, num_qubits, build, builtin=True)
        for name, (build, num_params, num_qubits) in library.items()
    ]
    return qasm2.loads(
        text,
        include_path=(),
        custom_instructions=instructions,
        custom_classical=qasm2.LEGACY_CUSTOM_CLASSICAL,
    )


def _read_version_3(text: str, library: _Library) -> QuantumCircuit:
    from qassay.language import version3  # Slow to load, and most programs are OpenQASM 2.

    return version3.read(text, library)


def read(source: MarkedSource, name: str) -> QuantumCircuit:
    """Return `source` as a circuit whose qubit 0 is the markers' anchor."""
    text = "\n".join([f"qreg {ANCHOR}[1];", *source.lines])
    try:
        return (_read_version_2 if source.version == 2 else _read_version_3)(text, _library(source))
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in Qiskit's Rust parser is not an Exception.
        message = str(getattr(error, "message", None) or error or type(error).__name__)
        position = _POSITION.search(message)
        if not position or not source.locations:
            raise InputError(f"{name}: Qiskit cannot read this program: {message}") from error
        line = min(max(int(position[1]) - 2, 0), len(source.locations) - 1)
        cause = re.sub(r" (Previous d|D)efinition on line.*", "", message[position.end() :])
        if AT in cause:
            cause = "this statement is incomplete"
        raise error_at(source.locations[line], cause.rstrip(".") + ".") from error
