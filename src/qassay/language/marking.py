"""Rewriting statements as plain OpenQASM in which marker gates carry lines and assertions.

Each statement is preceded by `qassay_at(n)`, which names its location, and each assertion becomes
`qassay_assert(n)` followed by `qassay_target` on its targets. Qiskit then resolves names, expands
gates and binds parameters, and the markers come out in order of execution.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from qassay.circuits.model import Location, Register
from qassay.circuits.qasm import is_library_definition
from qassay.errors import InputError
from qassay.language.claims import CLAIMS, claim_text, qubit_words
from qassay.language.equivalence import EQUIV
from qassay.language.forall import forall_words
from qassay.language.inputs import Inputs
from qassay.language.limits import MAX_ASSERTIONS, MAX_BITS, MAX_NESTING, MAX_OPERATIONS
from qassay.language.scanner import Statement, error_at

AT, ASSERT, TARGET = "qassay_at", "qassay_assert", "qassay_target"
ANCHOR = "qassay_anchor"
"""The register, declared first, on which markers outside gates act."""

OWN = "qassay_own_"
"""Begins Qiskit's name for an own gate in OpenQASM 3, so that no standard gate stands in for it."""

_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_OLD_DECLARATION = re.compile(r"[qc]reg (?P<name>\w+) ?(?:\[(?P<size>.*)\])?")
_NEW_DECLARATION = re.compile(r"(?:qu)?bit ?(?:\[(?P<size>[^\]]*)\])? ?(?P<name>\w+)(?: ?=.*)?")
_GATE = re.compile(r"(?:gate|opaque) (\w+) ?(?:\((.*)\))? ?(.*)")
_CONSTANT = re.compile(r"const (?P<type>u?int|float|angle) ?(?:\[[^\]]*\])? ?(\w+) ?= ?(.*)")
_LOOP = re.compile(r"for (?:u?int ?(?:\[[^\]]*\])? ?)??(\w+) in ?([\[{])(.*)[\]}]")
_TARGET = re.compile(r"[^\W\d]\w* ?(\[.*\])?")
_ASSERTION = re.compile(r"assert-(\w*) ?(?:([-+.\d][^,]*),)?(.*)")


def substitute(text: str, values: Mapping[str, str]) -> str:
    """Return `text` with each name in `values` replaced."""
    return _NAME.sub(lambda match: values.get(match[0], match[0]), text) if values else text


@dataclass(frozen=True)
class Definition:
    """One of the program's own gates.

    Attributes:
        size: Statements after expansion.
        depth: How deeply its calls nest.
        assertions: How many run in one call.
    """

    statement: Statement
    parameters: tuple[str, ...]
    operands: tuple[str, ...]
    size: int = 0
    depth: int = 0
    assertions: int = 0


@dataclass(frozen=True)
class Written:
    """An assertion as written, with what its body may refer to.

    Attributes:
        values: Constants and loop variables.
        gate: The gate whose definition holds it.
        context: The definitions and declarations that precede it.
        words: For a claim, those that name qubits. Outside a gate, the anchor ends each.
    """

    statement: Statement
    kind: str
    similarity: float
    values: Mapping[str, str]
    gate: Definition | None
    context: tuple[Statement, ...]
    words: tuple[str, ...] = ()


@dataclass
class _Scope:
    values: dict[str, str]
    gate: Definition | None = None
    size: int = 0
    depth: int = 0
    assertions: int = 0

    @property
    def anchor(self) -> str:
        return self.gate.operands[0] if self.gate else f"{ANCHOR}[0]"


@dataclass
class MarkedSource:
    """Marked OpenQASM, one statement a line.

    Attributes:
        include: Returns the statements of the file that an `include` names.
        locations: For each line, where it came from. `qassay_at(n)` refers to line n, from 0.
    """

    version: int
    include: Callable[[Statement], Sequence[Statement]]
    lines: list[str] = field(default_factory=list)
    locations: list[Location] = field(default_factory=list)
    registers: list[Register] = field(default_factory=list)
    classical_registers: list[Register] = field(default_factory=list)
    gates: dict[str, Definition] = field(default_factory=dict)
    assertions: list[Written] = field(default_factory=list)
    inputs: Inputs = field(default_factory=Inputs)
    _context: list[Statement] = field(default_factory=list)
    _widths: dict[str, int] = field(default_factory=dict)
    _nesting: int = 0

    def mark(self, statements: Iterable[Statement], values: Mapping[str, str]) -> None:
        """Add top-level statements, with `values` standing for the names they replace."""
        self._block(statements, _Scope(dict(values)))

    def _emit(self, text: str, statement: Statement, scope: _Scope | None = None) -> None:
        if self.version == 2 and re.search(r"[\[=] ?\d{19}", text):
            raise error_at(statement.location, "an index or a compared value is too large.")
        marker = f"{AT}({len(self.lines)}) {scope.anchor}; " if scope else ""
        self.lines.append(marker + text)
        self.locations.append(statement.location)

    def _block(self, statements: Iterable[Statement], scope: _Scope) -> None:
        self._nesting += 1
        for statement in statements:
            if self._nesting > MAX_NESTING + 1:
                cause = f"includes nest deeper than the limit of {MAX_NESTING}, or in a circle."
                raise error_at(statement.location, cause)
            self._statement(statement, scope)
            self._check_size(statement, scope.size, scope.assertions)
        self._nesting -= 1

    def _check_size(self, statement: Statement, size: int, assertions: int = 0) -> None:
        if size > MAX_OPERATIONS or len(self.lines) > 2 * MAX_OPERATIONS:
            cause = f"this expands past the limit of {MAX_OPERATIONS:,} operations."
            raise error_at(statement.location, cause)
        if assertions > MAX_ASSERTIONS:
            cause = f"this expands past the limit of {MAX_ASSERTIONS:,} assertions."
            raise error_at(statement.location, cause)

    def _statement(self, statement: Statement, scope: _Scope) -> None:
        keyword = statement.keyword
        if statement.is_assertion:
            self._assertion(statement, scope)
        elif keyword == "OPENQASM":
            if not re.fullmatch(r"OPENQASM [23](\.\d+)?", statement.head):
                cause = "expected OPENQASM 2.0; or OPENQASM 3.0; here."
                raise error_at(statement.location, cause)
        elif keyword == "include":
            scope.size += 1
            self._block(self.include(statement), scope)
        elif keyword in ("qreg", "creg", "qubit", "bit"):
            self._declaration(statement, scope)
        elif keyword in ("gate", "opaque"):
            self._definition(statement, scope)
        elif keyword == "const" and self.version == 3:
            self._constant(statement, scope)
        elif keyword == "input" and self.version == 3:
            name, value = self.inputs.declare(statement)
            scope.values[name] = f"({value!r})"
        elif keyword == "for" and self.version == 3:
            self._loop(statement, scope)
        elif statement.body is not None:
            self._compound(statement, scope)
        else:
            if keyword == "let":
                self._context.append(statement)
            self._emit(self._call(statement, scope), statement, scope)

    def _call(self, statement: Statement, scope: _Scope) -> str:
        """Return a simple statement's text, having counted what it expands to."""
        text = substitute(statement.head, scope.values)
        if re.search(r"\bassert-", text):
            raise error_at(statement.location, "a semicolon is missing before the next assertion.")
        *modifiers, call = text.split("@")
        name = next(iter(_NAME.findall(call)), "")
        whole = [] if scope.gate else re.findall(r"(\w+) ?(?:,|$|->)", call)
        width = max((self._widths.get(operand, 1) for operand in whole), default=1)
        gate = self.gates.get(name)
        scope.size += width * max(gate.size if gate else 1, 1)
        if gate:
            scope.depth = max(scope.depth, gate.depth)
            scope.assertions += width * gate.assertions
            if modifiers and gate.assertions:
                cause = f"{name} holds an assertion, so it cannot take a modifier."
                raise error_at(statement.location, cause)
        return text + ";"

    def _compound(self, statement: Statement, scope: _Scope) -> None:
        head, body = substitute(statement.head, scope.values), statement.body or ()
        if statement.keyword not in ("if", "box"):
            cause = f"{statement.keyword or head!r} with a block is not supported."
            raise error_at(statement.location, cause)
        if self.version == 2:
            if len(body) != 1 or body[0].is_assertion or body[0].body or statement.otherwise:
                cause = "in OpenQASM 2, `if` governs exactly one gate, measure or reset."
                raise error_at(statement.location, cause)
            self._emit(f"{head} {self._call(body[0], scope)}", body[0], scope)
            return
        self._emit(head + " {", statement, scope)
        self._local(body, scope, {})
        if statement.otherwise:
            self._emit("} else {", statement)
            self._local(statement.otherwise, scope, {})
        self._emit("}", statement)

    def _local(self, body: Iterable[Statement], scope: _Scope, values: Mapping[str, str]) -> None:
        """Add a block, with whose end `values` and its own constants end too."""
        outer, scope.values = scope.values, {**scope.values, **values}
        self._block(body, scope)
        scope.values = outer

    def _number(self, text: str, statement: Statement, scope: _Scope, *, whole: bool) -> float:
        text = substitute(text, scope.values)
        if plain := re.fullmatch(r" ?\(?(\d{1,30})\)? ?", text, re.ASCII):
            return int(plain[1]) if whole else float(plain[1])
        if self.version == 2:
            raise error_at(statement.location, f"{text!r:.60} is not a whole number.")
        from qassay.language.arithmetic import constant  # Loads the OpenQASM 3 parser.

        try:
            return constant(text, whole=whole)
        except InputError as error:
            raise error_at(statement.location, str(error)) from error

    def _evaluate(self, text: str, statement: Statement, scope: _Scope) -> int:
        return int(self._number(text, statement, scope, whole=True))

    def _declaration(self, statement: Statement, scope: _Scope) -> None:
        is_old = statement.keyword.endswith("reg")
        match = (_OLD_DECLARATION if is_old else _NEW_DECLARATION).fullmatch(statement.head)
        if not match or re.search(r"[\[\]]", match["size"] or ""):
            cause = "cannot read this declaration. Is its semicolon missing?"
            raise error_at(statement.location, cause)
        scalar = match["size"] is None
        size = 1 if scalar else self._evaluate(match["size"], statement, scope)
        quantum = statement.keyword.startswith("q")
        registers = self.registers if quantum else self.classical_registers
        if not 0 <= size <= MAX_BITS - sum(register.size for register in registers):
            cause = f"a program may declare up to {MAX_BITS:,} {'qubits' if quantum else 'bits'}."
            raise error_at(statement.location, cause)
        registers.append(Register(match["name"], size, scalar))
        self._widths[match["name"]] = size
        if quantum:
            self._context.append(statement)
        text = substitute(statement.head, scope.values)
        if self.version == 2 and "=" not in text:
            text = f"{'qreg' if quantum else 'creg'} {match['name']}[{size}]"
        self._emit(text + ";", statement, scope)

    def _definition(self, statement: Statement, scope: _Scope) -> None:
        body = statement.body
        if body is not None and is_library_definition(statement.head, [s.head for s in body]):
            return
        match = _GATE.fullmatch(statement.head)
        if not match or not _NAME.search(match[3]) or (body is None) != (match[0][0] == "o"):
            raise error_at(statement.location, "cannot read this gate definition.")
        parameters, operands = tuple(_NAME.findall(match[2] or "")), tuple(_NAME.findall(match[3]))
        visible = {k: v for k, v in scope.values.items() if k not in parameters + operands}
        inner = _Scope(visible, Definition(statement, parameters, operands))
        if body is None:
            self._emit(statement.head + ";", statement)
        else:
            self._emit(statement.head + " {", statement)
            self._block(body, inner)
            self._emit("}", statement)
        if inner.depth >= MAX_NESTING:
            raise error_at(statement.location, f"gates nest past the limit of {MAX_NESTING}.")
        self.gates[match[1]] = Definition(
            statement, parameters, operands, inner.size, inner.depth + 1, inner.assertions
        )
        self._context.append(statement)

    def _constant(self, statement: Statement, scope: _Scope) -> None:
        match = _CONSTANT.fullmatch(statement.head)
        if not match:
            raise error_at(statement.location, "a constant must be an int, uint, float or angle.")
        value = self._number(match[3], statement, scope, whole=match["type"].endswith("int"))
        scope.values[match[2]] = f"({value!r})"

    def _loop(self, statement: Statement, scope: _Scope) -> None:
        match = _LOOP.fullmatch(statement.head)
        parts = match[3].split("," if match[2] == "{" else ":") if match else []
        numbers: Sequence[int] = [self._evaluate(part, statement, scope) for part in parts]
        if not match or (match[2] == "[" and (len(numbers) not in (2, 3) or numbers[1:-1] == [0])):
            cause = "a loop must run over [start:end], [start:step:end] or {a, b, ...}."
            raise error_at(statement.location, cause)
        if match[2] == "[":
            step = numbers[1] if len(numbers) == 3 else 1
            self._check_size(statement, (numbers[-1] - numbers[0]) // step)
            numbers = range(numbers[0], numbers[-1] + (1 if step > 0 else -1), step)
        body = statement.body or ()
        for done, number in enumerate(numbers):
            before = scope.size
            self._local(body, scope, {match[1]: f"({number})"})
            scope.size = max(scope.size, before + 1)
            if not done:
                self._check_size(statement, (scope.size - before) * len(numbers))

    def _assertion(self, statement: Statement, scope: _Scope) -> None:
        words: list[str] = []
        if statement.keyword in CLAIMS:
            text = substitute(claim_text(statement), scope.values)
            words = qubit_words(text, scope.gate.operands if scope.gate else self._quantum_names())
            kind, similarity = str(CLAIMS[statement.keyword]), 1.0
            targets = words if scope.gate else [t for word in words for t in (word, scope.anchor)]
        elif statement.keyword == EQUIV:
            kind, similarity, targets = "equiv", 1.0, []
        elif statement.keyword == "forall":
            text, kind, similarity = substitute(statement.head, scope.values), "forall", 1.0
            words = forall_words(statement, text, scope.gate is None, self._quantum_names())
            targets = [target for word in words for target in (word, scope.anchor)]
        else:
            kind, similarity, targets = _read_head(statement, scope.values)
        scope.assertions += 1
        scope.size += 1
        marks = "".join(f" {TARGET} {target};" for target in targets)
        self._emit(f"{ASSERT}({len(self.assertions)}) {scope.anchor};{marks}", statement, scope)
        context = tuple(self._context) if statement.body is not None or kind == "equiv" else ()
        self.assertions.append(
            Written(statement, kind, similarity, dict(scope.values), scope.gate, context, (*words,))
        )

    def _quantum_names(self) -> set[str]:
        aliases = (_NAME.findall(s.head)[1:2] for s in self._context if s.keyword == "let")
        return {register.name for register in self.registers}.union(*aliases)


def _read_head(statement: Statement, values: Mapping[str, str]) -> tuple[str, float, list[str]]:
    """Return an assertion's kind, similarity and targets."""
    here = statement.location
    kind, number, listed = _ASSERTION.findall(statement.head)[0]
    if kind not in ("eq", "sup", "ent"):
        known = (
            "assert, assert-eq, assert-sup, assert-ent, assert-prob, assert-expect or assert-equiv"
        )
        cause = f"unknown assertion assert-{kind}. Use {known} or assert."
        raise error_at(here, cause)
    if number and kind != "eq":
        raise error_at(here, f"assert-{kind} takes no similarity.")
    try:
        similarity = float(number or 1)
    except ValueError as error:
        cause = f"{number!r} is not a similarity. Put a comma between it and the first target."
        raise error_at(here, cause) from error
    if not 0 <= similarity <= 1:
        raise error_at(here, f"the similarity must be from 0 to 1, not {number}.")
    targets = [part.strip() for part in re.split(r",(?![^\[]*\])", substitute(listed, values))]
    for target in targets:
        if not _TARGET.fullmatch(target) or target.count("[") > 1:
            cause = f"{target!r:.60} is not a target. Is a comma or a semicolon missing?"
            raise error_at(here, cause)
    has_body = statement.body is not None or statement.amplitudes is not None
    if has_body != (kind == "eq"):
        need = "needs a state in braces" if kind == "eq" else "ends with a semicolon, not a body"
        raise error_at(here, f"assert-{kind} {need}.")
    return kind, similarity, targets
