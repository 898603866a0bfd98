"""From OpenQASM with assertions to a `Program`."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, groupby
from pathlib import Path
from typing import cast

from qassay.circuits.model import Location, Operation
from qassay.errors import InputError
from qassay.files import read_text
from qassay.language.claims import CLAIMS, check_old, claim_text, read_claim
from qassay.language.conditions import Operand
from qassay.language.equivalence import EQUIV, Callee, read_equivalence
from qassay.language.expansion import Reached, expand
from qassay.language.forall import input_qubits, read_forall
from qassay.language.inputs import Inputs
from qassay.language.limits import MAX_BITS, MAX_VECTOR_TARGETS
from qassay.language.marking import MarkedSource, substitute
from qassay.language.numbers import read_vector
from qassay.language.program import Assertion, Kind, Program
from qassay.language.reader import _library
from qassay.language.scanner import STANDARD_INCLUDES, Scanner, Statement, error_at, walk

_PHYSICAL = re.compile(r"\$(\d{1,9})\b")
_MAX_TEXT_LENGTH = 160


def load_program(
    path: Path | str,
    *,
    require_assertions: bool = True,
    parameters: Mapping[str, float] | None = None,
) -> Program:
    """Return the program in a file. Its includes are read from beside it.

    Args:
        parameters: A value for each of the program's `input` declarations.

    Raises:
        InputError: With the file, the line and the cause.
    """
    path = Path(path)
    return parse_program(
        read_text(path),
        name=str(path),
        includes=path.parent,
        require_assertions=require_assertions,
        parameters=parameters,
    )


def parse_program(
    text: str,
    *,
    name: str = "program.qasm",
    includes: Path | Mapping[str, str] | None = None,
    require_assertions: bool = True,
    parameters: Mapping[str, float] | None = None,
) -> Program:
    """Return the program that `text` holds.

    Args:
        name: What messages call it.
        includes: The folder that holds included files, or their texts by relative path.
        parameters: A value for each of the program's `input` declarations.

    Examples:
        >>> program = parse_program("qreg q[2]; h q; assert-sup q[1];")
        >>> len(program.circuit.operations), program.assertions[0].targets
        (2, (1,))
    """
    return _parse(_Files(name, text, includes or {}, strict=True), require_assertions, parameters)


def parse_stored_program(
    text: str,
    *,
    name: str,
    includes: Mapping[str, str],
    parameters: Mapping[str, float] | None = None,
) -> Program:
    """Return the program of a run that has begun, and may have been paid for.

    A misplaced marker, for which a new run is refused, is a note here.
    """
    return _parse(_Files(name, text, includes, strict=False), True, parameters)


def _parse(
    files: "_Files", require_assertions: bool, parameters: Mapping[str, float] | None
) -> Program:
    name = files.name
    statements = _name_physical_qubits(scanned := files.scanned[""])
    source = MarkedSource(_version(statements) or _guess_version(statements), files.include)
    source.inputs = inputs = Inputs(parameters or {})
    source.mark(statements, {})
    inputs.refuse_unknown(name)
    circuit, reached = expand(source, name)
    assertions = tuple(_assertions(reached, source, files, circuit.operations))
    ran = {found.written.statement.location for found in reached}
    written = (s.location for top in files.scanned.values() for s in walk(top) if s.is_assertion)
    unreached = tuple(dict.fromkeys(location for location in written if location not in ran))
    if require_assertions and not assertions:
        if unreached:
            raise error_at(unreached[0], "this assertion never runs, and there is no other.")
        if files.remarks:
            raise InputError(f"{files.remarks[0]} The program has no assertions to verify.")
        raise InputError(
            f"{name}: no assertions, so there is nothing to verify. "
            "Add assert-eq, assert-sup or assert-ent, or let `qassay suggest` write some."
        )
    return Program(
        name=name,
        text=files.texts[name],
        includes=files.included,
        version=source.version,
        registers=tuple(source.registers),
        classical_registers=tuple(source.classical_registers),
        circuit=replace(circuit, physical=statements is not scanned),
        assertions=assertions,
        unreached=unreached,
        delays=tuple(dict.fromkeys(s.location for s in walk(statements) if s.keyword == "delay")),
        remarks=tuple(files.remarks),
        parameters=inputs.used,
    )


class _Files:
    """The main file and those that it includes."""

    def __init__(
        self, name: str, text: str, available: Path | Mapping[str, str], *, strict: bool
    ) -> None:
        self.name, self.folder = name, Path(name).parent
        self.available, self.strict = available, strict
        self.included: dict[str, str] = {}
        self.texts: dict[str, str] = {}
        self.keys: dict[str, str] = {}
        self.scanned: dict[str, Sequence[Statement]] = {}
        self.remarks: list[str] = []
        self.add("", name, text)

    def add(self, key: str, name: str, text: str) -> None:
        self.keys[name] = key
        self.texts[name] = re.sub("\r\n?", "\n", text.removeprefix("\ufeff"))
        scanner = Scanner(self.texts[name], name)
        self.scanned[key] = scanner.statements(strict=self.strict)
        self.remarks += scanner.remarks()

    def include(self, statement: Statement) -> Sequence[Statement]:
        match = re.fullmatch(r"""include ?["'](.+)["']""", statement.head)
        if not match:
            raise error_at(statement.location, 'expected include "FILE"; here.')
        if posixpath.basename(match[1]) in STANDARD_INCLUDES:
            return ()
        beside = posixpath.dirname(self.keys[statement.location.file])
        key = posixpath.normpath(posixpath.join(beside, match[1]))
        if key not in self.scanned:
            if isinstance(self.available, Path) and (self.available / key).is_file():
                text = read_text(self.available / key)
            elif isinstance(self.available, Mapping) and key in self.available:
                text = self.available[key]
            else:
                raise error_at(statement.location, f"cannot find the included file {key!r}.")
            name = str(self.folder / key)
            self.add(key, name, text)
            self.included[key] = self.texts[name]
        return self.scanned[key]

    def excerpt(self, location: Location) -> str:
        """Return a statement on one line, shortened if it is long."""
        end = min(location.end, location.start + 50 * _MAX_TEXT_LENGTH)
        written = self.texts[location.file][location.start : end]
        text = " ".join(re.sub(r"//%|//[^\n]*", " ", written).split())
        return text if len(text) <= _MAX_TEXT_LENGTH else text[: _MAX_TEXT_LENGTH - 6] + " ... }"


def _version(statements: Sequence[Statement]) -> int | None:
    for statement in statements:
        if statement.keyword == "OPENQASM":
            return 3 if statement.head.startswith("OPENQASM 3") else 2
    return None


def _guess_version(statements: Sequence[Statement]) -> int:
    newer = any(
        s.keyword in ("qubit", "bit", "input") or "stdgates.inc" in s.head for s in statements
    )
    return 3 if newer else 2


def _name_physical_qubits(statements: Sequence[Statement]) -> Sequence[Statement]:
    """Turn `$0`, `$1`, ... into a register, since markers cannot stand beside physical qubits."""
    used = [
        (int(n), s) for s in walk(statements) if "$" in s.head for n in _PHYSICAL.findall(s.head)
    ]
    if not used:
        return statements

    def rename(block: Sequence[Statement]) -> tuple[Statement, ...]:
        return tuple(
            replace(
                statement,
                head=_PHYSICAL.sub(r"physical[\1]", statement.head),
                body=statement.body and rename(statement.body),
                otherwise=rename(statement.otherwise),
            )
            for statement in block
        )

    highest, statement = max(used, key=lambda use: use[0])
    size = min(highest, MAX_BITS) + 1
    return (Statement("qreg", f"qreg physical[{size}]", statement.location), *rename(statements))


def _assertions(
    reached: Sequence[Reached], source: MarkedSource, files: _Files, ops: Sequence[Operation]
) -> Iterator[Assertion]:
    """Yield the assertions in order of execution, each with the inputs of the foralls before it."""
    inputs: tuple[Operand, ...] = ()
    numbers = count(1)
    for found in reached:
        here = found.written.statement.location
        if found.written.kind == "forall":
            registers = zip(found.written.words, _runs(found), strict=True)
            inputs = read_forall(here, registers, inputs, ops[: found.position])
            if found is reached[-1]:
                files.remarks.append(f"{here}: no assertion follows this forall.")
            continue
        assertion = _assertion(next(numbers), found, source, files, ops)
        if assertion.targets or assertion.condition is not None:  # Else no input can affect it.
            assertion = replace(assertion, inputs=inputs)
        check_old(assertion, input_qubits(assertion))
        yield assertion


def _runs(found: Reached) -> list[list[int]]:
    """Return the qubits of each of a statement's `words`."""
    runs = [[*run] for real, run in groupby(found.targets, lambda qubit: qubit >= 0) if real]
    runs = [[qubit] for qubit in found.targets] if found.written.gate else runs
    if len(runs) < len(found.written.words):
        raise error_at(found.written.statement.location, "a register here has no qubits.")
    return runs


def _assertion(
    number: int, found: Reached, source: MarkedSource, files: _Files, ops: Sequence[Operation]
) -> Assertion:
    written, targets = found.written, tuple(found.targets)
    statement, here = written.statement, written.statement.location
    is_claim = statement.keyword in CLAIMS
    if len(set(targets)) < len(targets) and not is_claim:
        raise error_at(here, "a qubit is listed twice among the targets.")
    if len(targets) < {"ent": 2, "equiv": 0}.get(written.kind, 1) and not is_claim:
        raise error_at(here, f"assert-{written.kind} needs more than {len(targets)} target(s).")
    assertion = Assertion(
        number=number,
        kind=cast(Kind, written.kind),
        location=here,
        text=files.excerpt(here),
        position=found.position,
        targets=targets,
        calls=found.frame.calls,
        similarity=written.similarity,
    )
    values = dict(written.values)
    if written.gate:
        bound = zip(written.gate.parameters, found.frame.params, strict=True)
        values |= {name: f"({value:.16e})" for name, value in bound}
    if statement.keyword == EQUIV:
        return read_equivalence(assertion, statement, partial(_callee, found, source, files))
    if is_claim:
        qubits = dict(zip(written.words, _runs(found), strict=True))
        text = substitute(claim_text(statement), values)
        return read_claim(assertion, text, qubits, source.classical_registers, ops)
    if statement.body is not None:
        return replace(assertion, preparation=_preparation(found, values, source.version, files))
    if statement.amplitudes is None:
        return assertion
    if len(targets) > MAX_VECTOR_TARGETS:
        cause = f"a vector may cover up to {MAX_VECTOR_TARGETS} qubits. Write a circuit instead."
        raise error_at(here, cause)
    # In a vector, i and j are always the imaginary unit.
    if clash := {"i", "j"} & values.keys() & set(re.findall(r"\b\w+", statement.amplitudes)):
        cause = f"{clash.pop()} may be the variable or the imaginary unit. Write 1i, or rename it."
        raise error_at(here, cause)
    try:
        vector, rounding = read_vector(substitute(statement.amplitudes, values), len(targets))
    except InputError as error:
        raise error_at(here, str(error)) from error
    # A stated similarity is the whole allowance, and coarse digits add nothing to it.
    return replace(assertion, vector=vector, rounding=rounding if written.similarity == 1 else 0.0)


def _callee(found: Reached, source: MarkedSource, files: _Files, name: str) -> Callee | None:
    """Return a gate that is known where an assertion stands."""
    here, own = found.written.statement.location, source.gates.get(name)
    if own and own.statement not in found.written.context:
        return None
    if not own and name not in (library := _library(MarkedSource(source.version, files.include))):
        return None
    width = len(own.operands) if own else library[name][2]

    def call(values: Sequence[float]) -> Sequence[Operation]:
        given = f"({','.join(map(repr, values))})" if values else ""
        text = f"{name}{given} {','.join(f'qassay_q[{k}]' for k in range(width))}"
        body = [Statement("qreg", f"qreg qassay_q[{width}]", here), Statement(name, text, here)]
        alone = MarkedSource(source.version, files.include)
        alone.mark([*_needed_gates(found.written.context, body), *body], found.written.values)
        return expand(alone, str(here))[0].operations

    return Callee(own.parameters, own.operands, call) if own else Callee(*library[name][1:], call)


def _preparation(
    found: Reached, values: Mapping[str, str], version: int, files: _Files
) -> tuple[Operation, ...]:
    """Return the gates of a circuit body, on qubit k for the k-th target."""
    written, targets = found.written, found.targets
    here, body = written.statement.location, written.statement.body or ()
    for statement in walk(body):
        if statement.is_assertion:
            raise error_at(statement.location, "an assertion cannot stand inside another.")
    declares_qubits = any(statement.keyword in ("qreg", "qubit") for statement in body)
    context = _needed_gates(written.context, body)
    if declares_qubits:
        program_qubits: Sequence[int] = targets
    elif written.gate:
        names = written.gate.operands
        context += [Statement("qreg", f"qreg {name}[1]", here) for name in names]
        program_qubits = found.frame.qubits
    else:
        context += [s for s in written.context if s.keyword not in ("gate", "opaque")]
        program_qubits = range(MAX_BITS)
    source = MarkedSource(_version(body) or version, files.include)
    source.mark([*context, *body], values)
    circuit, _ = expand(source, str(here))
    if declares_qubits and circuit.num_qubits != len(targets):
        cause = f"the body declares {circuit.num_qubits} qubit(s) for {len(targets)} target(s)."
        raise error_at(here, cause)
    place = {qubit: index for index, qubit in enumerate(targets)}
    gates = []
    for op in circuit.operations:
        if not op.is_unitary:
            raise error_at(op.origin[0], "a circuit body cannot measure, reset or branch.")
        if op.name == "barrier":
            continue
        if any(program_qubits[qubit] not in place for qubit in op.qubits):
            raise error_at(op.origin[0], "the body acts on a qubit that is not a target.")
        gates.append(replace(op, qubits=tuple(place[program_qubits[q]] for q in op.qubits)))
    return tuple(gates)


def _needed_gates(context: Sequence[Statement], body: Sequence[Statement]) -> list[Statement]:
    """Return the program's gate definitions that a body calls, directly or not."""

    def name(definition: Statement) -> str:
        return str(re.split(r"\W+", definition.head)[1])

    def calls(block: Sequence[Statement]) -> set[str]:
        return {word for s in walk(block) for word in re.findall(r"(?:^|@ ?)(\w+)", s.head)}

    shadowed = {name(statement) for statement in body if statement.keyword == "gate"}
    wanted, needed = calls(body) - shadowed, []
    for statement in reversed(context):
        if statement.keyword in ("gate", "opaque") and name(statement) in wanted:
            needed.append(statement)
            wanted |= calls(statement.body or ())
    return needed[::-1]
