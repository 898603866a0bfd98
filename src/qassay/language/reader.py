"""Having Qiskit read marked OpenQASM."""

import contextlib
import io
import re
import threading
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


# Two threads that swap standard error at once would leave it swapped for good.
_redirecting = threading.Lock()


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
    import openqasm3
    from qiskit_qasm3_import.converter import ConvertVisitor
    from qiskit_qasm3_import.exceptions import ConversionError

    class Visitor(ConvertVisitor):  # type: ignore[misc]
        def visit_Program(self, node: Any, context: Any) -> Any:
            for name, entry in library.items():
                self._define_gate(name, *entry, node, context)
            for statement in node.statements:
                try:
                    context = self.visit(statement, context)
                except Exception as error:
                    # Faults such as an index out of range come without a position.
                    if _POSITION.match(str(error)):
                        raise
                    raise ConversionError(str(error), statement) from error
            return context

    try:
        with _redirecting, contextlib.redirect_stderr(io.StringIO()):
            tree = openqasm3.parse(text)
    except openqasm3.parser.QASM3ParsingError as error:
        causes = getattr(error.__cause__, "args", ())
        token = getattr(causes[0], "offendingToken", None) if causes else None
        if token is None:
            raise
        raise ConversionError(f"{token.line},0: unexpected {token.text!r}") from error
    return Visitor().convert(tree, source=text).circuit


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
