"""From a Qiskit circuit's instructions to standard gates, and to OpenQASM 3's classical part."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import (
    CASE_DEFAULT,
    AnnotatedOperation,
    Clbit,
    ControlledGate,
    ControlModifier,
    Gate,
    InverseModifier,
)
from qiskit.circuit.classical import expr
from qiskit.converters import circuit_to_gate
from qiskit.exceptions import QiskitError
from qiskit.transpiler.passes import HighLevelSynthesis

from qassay.api.call_stacks import Stacks
from qassay.api.classical_expressions import expression_qasm, type_name
from qassay.api.instruction import AssertionInstruction, spelt_as_integer
from qassay.api.trails import Origin, has_recorded_definition, origins_of, recorded_parts
from qassay.circuits.gates import GATES
from qassay.circuits.model import Condition, Operation
from qassay.circuits.qasm import free_name
from qassay.errors import InputError
from qassay.language.assertions import KINDS
from qassay.language.errors import check_limit
from qassay.language.limits import MAX_OPERATIONS
from qassay.language.parser_state import SPENT_CONDITION

ASSERTION_NAMES = {"forall", *(f"assert_{kind}" for kind in KINDS if kind != "equiv")}
_CONTROLLABLE = {"id", "x", "y", "z", "h", "s", "sdg", "t", "tdg", "sx", "p", "rx", "ry", "rz", "u"}
_JUMPS = {"break_loop": "break;", "continue_loop": "continue;"}
_CLASSICAL = ("store", "switch_case", "while_loop", *_JUMPS)


def nested_operations(operation: Any, whole: type | tuple[type, ...] = ()) -> Iterator[Any]:
    """Yield an operation and its parts, but for standard gates and for the parts of a `whole`."""
    yield operation
    if isinstance(operation, whole):
        return
    if base := _modified(operation):
        yield from nested_operations(base, whole)
        return
    bodies = getattr(operation, "blocks", None) or [getattr(operation, "definition", None)]
    for item in (item for body in bodies if body is not None for item in body.data):
        yield from () if item.is_standard_gate() else nested_operations(item.operation, whole)


def _holds_assertion(operation: Any) -> bool:
    return any(
        part.name.removesuffix("_dg") in ASSERTION_NAMES for part in nested_operations(operation)
    )


def _modified(operation: Any) -> Any:
    """Return what `operation` controls, inverts or raises to a power, if anything."""
    if isinstance(operation, AnnotatedOperation):
        return operation.base_op
    return getattr(operation, "base_gate", None)


def _as_controlled(operation: Any) -> tuple[Any, int, int] | None:
    """Return the gate that an operation only controls, with its controls' number and state."""
    base, control = _modified(operation), operation
    if isinstance(operation, AnnotatedOperation):
        *others, control = operation.modifiers or [None]
        base = AnnotatedOperation(base, others) if others else base
    # Any other `ControlledGate` runs as its definition, which need not be what its base says.
    is_library = getattr(control, "base_class", object).__module__.startswith(
        "qiskit.circuit.library.standard_gates"
    )
    is_plain = (
        is_library and isinstance(control, ControlledGate) and base.name in _CONTROLLABLE - {"u"}
    )
    if not (is_plain or isinstance(control, ControlModifier)) or _holds_assertion(base):
        return None
    if operation.num_qubits != control.num_ctrl_qubits + base.num_qubits:
        return None
    return base, control.num_ctrl_qubits, control.ctrl_state


def _modified_alone(gate: Gate, modifiers: Sequence[Any], controls: int) -> list[Operation]:
    """Return the operations of a gate under these modifiers, or else under so many controls."""
    alone, body = QuantumCircuit(controls + gate.num_qubits), QuantumCircuit(gate.num_qubits)
    gate = circuit_to_gate(body.compose(gate))  # Qiskit controls a part unlike a whole gate.
    whole = (
        AnnotatedOperation(gate, modifiers)
        if modifiers
        else gate.control(controls, annotated=False)
    )
    alone.append(whole, alone.qubits)
    # Qiskit gives no values to the base of a controlled gate. Any will do that is not special.
    return Flattening.of(alone.assign_parameters([1.0] * alone.num_parameters), [(), ()]).operations


@dataclass(frozen=True)
class _BlockContext:
    """Where a block stands.

    Attributes:
        variables: The name of each classical variable in reach.
        controls: The qubits that must all be 1 for it to act.
        stacks: Those that added the gates within whose definitions it stands.
        blocks: The origins within each block of its instruction.
    """

    qubits: Sequence[int]
    clbits: Sequence[int]
    conditions: tuple[Condition, ...] = ()
    variables: Mapping[Any, str] = field(default_factory=dict)
    controls: tuple[int, ...] = ()
    stacks: Stacks = ()
    blocks: Sequence[Sequence[Origin]] = ()


class _NeedsBlocks(Exception):
    """A condition on each operation cannot say what this circuit does."""


@dataclass
class Flattening:
    """Operations, among which each assertion and each classical statement stands as a barrier.

    Attributes:
        bit_names: Those of the classical bits, as they are declared.
        taken: The names that no variable may have.
        has_blocks: Whether branches are written as statements, and not as conditions.
        keeps_controls: Whether a controlled gate is written with `ctrl @`, and not decomposed. A
            contract is proved far more easily so.
        statements: OpenQASM 3, by the place of the barrier that stands for it.
        stacks: Those that added an operation, by its place, if they were recorded.
        phase: The global phases of the circuit and of its definitions, which no operation holds.
    """

    bit_names: Sequence[str]
    taken: set[str]
    has_blocks: bool
    keeps_controls: bool
    operations: list[Operation] = field(default_factory=list)
    assertions: dict[int, AssertionInstruction] = field(default_factory=dict)
    statements: dict[int, str] = field(default_factory=dict)
    stacks: dict[int, Stacks] = field(default_factory=dict)
    notes: set[str] = field(default_factory=set)
    phase: float = 0.0

    @classmethod
    def of(cls, circuit: QuantumCircuit, names: Sequence[Sequence[str]]) -> "Flattening":
        """Return a circuit's operations, given the names of its qubits and of its bits."""
        if circuit.parameters:
            unbound = ", ".join(parameter.name for parameter in circuit.parameters[:5])
            raise InputError(f"Parameters have no value: {unbound}. Use assign_parameters first.")
        taken = {name.partition("[")[0] for row in names for name in row}
        whole = _BlockContext(range(circuit.num_qubits), range(circuit.num_clbits))
        is_contract = "forall" in circuit.count_ops()
        flat = cls(names[1], taken, has_blocks=False, keeps_controls=is_contract)
        try:
            flat.add(circuit, whole)
        except _NeedsBlocks:
            flat = cls(names[1], taken, has_blocks=True, keeps_controls=is_contract)
            flat.add(circuit, whole)
        return flat

    def add(self, circuit: QuantumCircuit, context: _BlockContext, block: int = 0) -> None:
        """Add a circuit, which may be that `block` of the context's instruction."""
        origins = context.blocks[block] if context.blocks else origins_of(circuit)
        qubit_index = dict(zip(circuit.qubits, context.qubits, strict=True))
        clbit_index = dict(zip(circuit.clbits, context.clbits, strict=True))
        for variable in circuit.iter_declared_vars():
            context = self._declare(variable, context)
        conditions, phase = context.conditions, circuit.global_phase
        if context.controls and phase:
            *others, last = context.controls
            self._gate("p", [phase], (last,), replace(context, controls=tuple(others)))
        else:
            self.phase += math.nan if getattr(phase, "parameters", None) else float(phase)
        for item, origin in zip(circuit.data, origins, strict=True):
            name, start = item.name, len(self.operations)
            on = tuple(map(qubit_index.__getitem__, item.qubits))
            bits = tuple(map(clbit_index.__getitem__, item.clbits))
            stacks = (*context.stacks, *origin.stacks)
            if item.is_standard_gate() and name in (_CONTROLLABLE if context.controls else GATES):
                self._gate(name, item.params, on, context)
            elif isinstance(operation := item.operation, AssertionInstruction):
                if conditions:
                    raise InputError(f"{operation.written_at}: an assertion cannot run under `if`.")
                self.assertions[len(self.operations)] = operation
                self.operations.append(Operation("barrier", on, clbits=bits))
            elif name in ("measure", "reset") and operation.definition is None:
                self.operations.append(Operation(name, on, (), bits, conditions))
            elif name == "barrier":
                self.operations.append(Operation(name, on))
            elif name == "delay":
                self.notes.add("delays are left out, so the qubits do not wait as written.")
            else:
                inner = replace(context, qubits=on, clbits=bits, blocks=origin.blocks)
                inner = inner if item.is_control_flow() else replace(inner, stacks=stacks)
                self._compound(operation, inner, clbit_index)
            for place in range(start, len(self.operations)) if stacks else ():
                self.stacks.setdefault(place, stacks)
            check_limit(len(self.operations), MAX_OPERATIONS, "operations")

    def _compound(self, operation: Any, context: _BlockContext, places: dict[Any, int]) -> None:
        if operation.name == "if_else" or operation.name in _CLASSICAL:
            self._classical(operation, context, places)
        elif operation.name == "for_loop":
            self._for_loop(operation, context)
        elif self.keeps_controls and (controlled := _as_controlled(operation)):
            self._controlled(*controlled, tuple(context.qubits), context)
        else:
            start = len(self.operations)
            self.add(self._body(operation), context)
            if context.stacks and has_recorded_definition(_modified(operation)):
                self._trace_base(operation, start, context)

    def _trace_base(self, operation: Any, start: int, context: _BlockContext) -> None:
        """Give the operations of a controlled or annotated gate the stacks of its base's gates.

        Each of those is modified alone. If that gives the same operations, they are its. Qiskit
        may reorder them, but never two on the same qubits.
        """
        base, modifiers = _modified(operation), getattr(operation, "modifiers", ())
        count = operation.num_qubits - base.num_qubits
        controls, expected = context.qubits[:count], list[Any]()
        known: dict[object, list[Operation]] = {}
        parts = [*recorded_parts(base.definition, context.qubits[count:], context.stacks)]
        is_reversed = sum(isinstance(item, InverseModifier) for item in modifiers) % 2
        for item, on, stacks in reversed(parts) if is_reversed else parts:
            key = (item.name, *item.params) if item.is_standard_gate() else len(known)
            if key not in known:
                known[key] = _modified_alone(item.operation, modifiers, count)
            qubits = [*controls, *on]
            expected += [((op.name, *(qubits[q] for q in op.qubits)), stacks) for op in known[key]]
        made: list[Any] = [
            ((op.name, *op.qubits), k) for k, op in enumerate(self.operations[start:], start)
        ]
        # What acts on the controls alone is a phase or an open control, which Qiskit gathers.
        places, found = (
            sorted((pair for pair in side if {*pair[0][1:]} - {*controls}), key=itemgetter(0))
            for side in (made, expected)
        )
        if [gate for gate, _ in places] == [gate for gate, _ in found]:
            self.stacks.update((a[1], b[1]) for a, b in zip(places, found, strict=True))

    def _gate(
        self, name: str, values: Sequence[Any], on: tuple[int, ...], context: _BlockContext
    ) -> None:
        params, controls = tuple(map(float, values)), context.controls
        if not all(map(math.isfinite, params)):
            raise InputError(f"A parameter of {name} is not a finite number.")
        if controls and name == "u":  # OpenQASM's own has another phase, which a control shows.
            for part, place in ("p", 2), ("ry", 0), ("p", 1):
                self._gate(part, [params[place]], on, context)
            return
        if controls:
            short = "c" * len(controls) + name
            name = short if short in GATES else f"ctrl({len(controls)}) @ {name}"
        self.operations.append(Operation(name, (*controls, *on), params, (), context.conditions))

    def _controlled(
        self, base: Any, count: int, state: int, on: tuple[int, ...], context: _BlockContext
    ) -> None:
        """Add a gate that acts where the first `count` of its qubits spell `state`."""
        alone = QuantumCircuit(base.num_qubits)
        alone.append(base, alone.qubits, copy=False)
        opened = (qubit for place, qubit in enumerate(on[:count]) if not state >> place & 1)
        flips = [Operation("x", (qubit,), conditions=context.conditions) for qubit in opened]
        self.operations += flips
        controls = (*context.controls, *on[:count])
        self.add(alone, replace(context, qubits=on[count:], clbits=(), controls=controls))
        self.operations += flips

    def _write(self, statement: str) -> None:
        if not self.has_blocks:
            raise _NeedsBlocks
        self.statements[len(self.operations)] = statement
        self.operations.append(Operation("barrier", ()))

    @contextmanager
    def _block(self, head: str) -> Iterator[None]:
        self._write(f"{head} {{")
        yield
        self._write("}")

    def _declare(self, variable: Any, context: _BlockContext, value: str = "") -> _BlockContext:
        # The ending keeps it apart from every gate's name and every function's.
        name = free_name(f"{variable.name}_v", self.taken)
        self._write(f"{type_name(variable.type)} {name}{value};")
        return replace(context, variables={**context.variables, variable: name})

    def _classical(self, operation: Any, context: _BlockContext, places: dict[Any, int]) -> None:
        def bits(clbits: Sequence[Any]) -> str:
            return spelt_as_integer([self.bit_names[places[bit]] for bit in clbits], self.bit_names)

        def text(node: Any) -> str:
            return expression_qasm(node, bits, context.variables)

        name = operation.name
        if not self.has_blocks:
            self._conditioned(operation, context, places)
        elif name == "store":
            self._write(f"{text(operation.lvalue)} = {text(operation.rvalue)};")
        elif name == "switch_case":
            with self._block(f"switch (int({text(operation.target)}))"):
                for number, (labels, block) in enumerate(operation.cases_specifier()):
                    is_default = CASE_DEFAULT in labels
                    listed = "" if is_default else ", ".join(str(int(label)) for label in labels)
                    with self._block("default" if is_default else f"case {listed}"):
                        self.add(block, context, number)
        elif name in _JUMPS:
            self._write(_JUMPS[name])
        else:
            head = f"{'if' if name == 'if_else' else 'while'} ({text(operation.condition)})"
            for number, block in enumerate(operation.blocks):
                with self._block("else" if number else head):
                    self.add(block, context, number)

    def _conditioned(self, operation: Any, context: _BlockContext, places: dict[Any, int]) -> None:
        """Add an `if` that compares bits with a constant, as a condition on each operation."""
        if operation.name != "if_else" or not isinstance(operation.condition, tuple):
            raise _NeedsBlocks
        subject, value = operation.condition
        bits = tuple(places[bit] for bit in ([subject] if isinstance(subject, Clbit) else subject))
        if not 0 <= value < 2 ** len(bits):
            for otherwise in operation.blocks[1:]:
                self.add(otherwise, context, 1)
            return
        condition, start = Condition(bits, int(value)), len(self.operations)
        for number, block in enumerate(operation.blocks):
            case = condition.opposite() if number else condition
            self.add(block, replace(context, conditions=(*context.conditions, case)), number)
        # Each operation tests the condition anew, so only the last may change it.
        if any(set(op.clbits).intersection(bits) for op in self.operations[start:-1]):
            raise InputError(SPENT_CONDITION)

    def _for_loop(self, operation: Any, context: _BlockContext) -> None:
        values, variable, body = operation.params
        check_limit(len(values) * len(body.data), MAX_OPERATIONS, "operations")
        if not values and _holds_assertion(operation):
            self.notes.add("an assertion within a loop that never runs is not checked.")

        def turn(value: int) -> None:
            if isinstance(variable, expr.Var):
                self.add(body, self._declare(variable, context, f" = {value}"))
            elif variable in body.parameters:
                self.add(body.assign_parameters({variable: value}), context)
            else:
                self.add(body, context)

        if not (values and any(part.name in _JUMPS for part in nested_operations(operation))):
            for value in values:
                turn(value)
            return
        # A jump needs a loop to leave. A gate's parameter differs by turn, so each is written out.
        counter = free_name("turn", self.taken)
        with self._block(f"for int {counter} in [0:{len(values) - 1}]"):
            if variable is None:
                turn(0)
                return
            for number, value in enumerate(values):
                with self._block(f"if ({counter} == {number})"):
                    turn(value)

    def _body(self, operation: Any) -> QuantumCircuit:
        """Return a circuit that does what `operation` does."""
        name = operation.name
        if name in ASSERTION_NAMES:
            raise InputError(f"{name} has lost what it asserts, as in QPY. Save with to_qasm.")
        if name.removesuffix("_dg") in ASSERTION_NAMES:
            self.notes.add("an assertion within an inverted circuit is not checked.")
        if (base := _modified(operation)) and _holds_assertion(base):
            raise InputError(f"{name}: an assertion cannot be controlled or annotated.")
        if name == "box":
            return operation.body
        if getattr(operation, "definition", None) is not None:
            return operation.definition
        if not operation.num_clbits and not hasattr(operation, "blocks"):
            alone = QuantumCircuit(operation.num_qubits)
            alone.append(operation, alone.qubits)
            try:
                built = HighLevelSynthesis(qubits_initially_zero=False)(alone)
            except QiskitError as error:
                raise InputError(f"Qiskit cannot synthesise {name}: {error.message}") from error
            if all(item.name != name for item in built.data):
                return built
        raise InputError(f"{name} is not supported: it is not made of gates, measure and reset.")
