"""Qiskit's OpenQASM 3 importer, corrected where it would read a program as another one.

Left alone, it binds a gate's parameters in alphabetical order, controls an own gate as the standard
gate of its name, truncates 3/2 in an angle, and takes q[0:-1] and q[2:-1:0] for no qubits.
"""

import re
from collections.abc import Callable, Mapping, Sized
from contextlib import suppress
from dataclasses import replace
from typing import Any

from openqasm3 import ast
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import Gate, Parameter
from qiskit_qasm3_import import types
from qiskit_qasm3_import.converter import ConvertVisitor
from qiskit_qasm3_import.data import Scope, Symbol
from qiskit_qasm3_import.exceptions import ConversionError
from qiskit_qasm3_import.expression import ValueResolver
from qiskit_qasm3_import.state import GateScope

from qassay.errors import InputError
from qassay.language.arithmetic import integer, real
from qassay.language.marking import OWN
from qassay.language.syntax import parse

Library = Mapping[str, tuple[Callable[..., Any], int, int]]
"""For each gate that needs no definition: its constructor, parameter count and qubit count."""

_MAX_MATRIX_QUBITS = 6
_MAX_REPEATS = 4096


def read(text: str, library: Library) -> QuantumCircuit:
    """Return `text` as a circuit. The message of an error starts with its line."""
    return _Converter(library).convert(parse(text), source=text).circuit


def _check_count(name: str, wanted: int, given: Sized) -> None:
    if len(given) != wanted:
        raise InputError(f"{name} takes {wanted} parameter(s), not {len(given)}.")


class _Resolver(ValueResolver):  # type: ignore[misc]
    def _index_collection(self, collection: Any, kind: Any, indexer: Any, base: Any) -> Any:
        if not isinstance(kind, types.BitArray | types.QubitArray):
            return super()._index_collection(collection, kind, indexer, base)

        def place(node: Any) -> int:
            if not -len(collection) <= (index := integer(node)) < len(collection):
                raise InputError(f"index {index} is out of range for a size of {len(collection)}.")
            return index % len(collection)

        match indexer:
            case ast.DiscreteSet():
                places = [place(node) for node in indexer.values]
            case [ast.RangeDefinition(start=start, end=end, step=stride)]:
                step = 1 if stride is None else integer(stride)
                first, last = (0, len(collection) - 1)[:: 1 if step > 0 else -1]
                first = first if start is None else place(start)
                last = last if end is None else place(end)
                places = list(range(first, last + (1 if step > 0 else -1), step)) if step else []
            case [node]:
                single = types.Bit() if isinstance(kind, types.BitArray) else types.Qubit()
                return collection[place(node)], single
            case _:
                raise InputError("a register takes one index.")
        if not places:
            raise InputError("this range selects nothing.")
        return [collection[index] for index in places], type(kind)(len(places))


class _Converter(ConvertVisitor):  # type: ignore[misc]
    def __init__(self, library: Library) -> None:
        super().__init__()
        self.library = library

    def visit(self, node: Any, context: Any = None) -> Any:
        try:
            return super().visit(node, context)
        except Exception as error:
            message = str(getattr(error, "message", None) or error)
            if re.match(r"\d+,\d+:", message) or node.span is None:
                raise
            raise ConversionError(message, node) from error

    def visit_Program(self, node: Any, context: Any) -> Any:
        for name, entry in self.library.items():
            self._define_gate(name, *entry, node, context)
        return super().visit_Program(node, context)

    def visit_QuantumGate(self, node: Any, context: Any) -> Any:
        if (name := node.name.name) in self.library:
            _check_count(name, self.library[name][1], node.arguments)
        return super().visit_QuantumGate(node, context)

    def visit_QuantumGateDefinition(self, node: Any, context: Any) -> Any:
        name = node.name.name
        parameters = [Parameter(f"{name}.{argument.name}") for argument in node.arguments]
        with GateScope(context) as inner:
            inner.circuit.add_bits(QuantumCircuit(len(node.qubits)).qubits)
            for names, values, kind in (
                (node.arguments, parameters, types.Angle()),
                (node.qubits, inner.circuit.qubits, types.Qubit()),
            ):
                for written, value in zip(names, values, strict=True):
                    inner.symbol_table.insert(Symbol(written.name, value, kind, Scope.GATE, node))
            for statement in node.body:
                self.visit(statement, inner)

        def build(*values: Any) -> Gate:
            _check_count(name, len(parameters), values)
            gate = Gate(OWN + name, len(node.qubits), values)
            bound = dict(zip(parameters, values, strict=True))
            gate.definition = inner.circuit.assign_parameters(bound, strict=False)
            return gate

        return self._define_gate(name, build, len(parameters), len(node.qubits), node, context)

    def visit_BranchingStatement(self, node: Any, context: Any) -> Any:
        condition, known = node.condition, None
        with suppress(InputError):  # It may depend on no bit, as with a loop's variable.
            known = node.if_block if integer(condition) else node.else_block
        if known is not None:
            for statement in known:
                self.visit(statement, context)
            return context
        if isinstance(condition, ast.BinaryExpression) and condition.op.name == "!=":
            opposite = replace(condition, op=ast.BinaryOperator["=="])
            node = ast.BranchingStatement(opposite, node.else_block, node.if_block)
        return super().visit_BranchingStatement(node, context)

    def _resolve_condition(self, node: Any, context: Any) -> Any:
        def names_bits(part: Any) -> bool:
            return isinstance(part, ast.Identifier | ast.IndexExpression)

        match node:
            case ast.BinaryExpression(op=op, lhs=left, rhs=right) if op.name == "==":
                subject, compared = (left, right) if names_bits(left) else (right, left)
            case ast.UnaryExpression(op=op, expression=subject) if op.name in "!~":
                compared = ast.IntegerLiteral(0)
            case _:
                subject, compared = node, ast.IntegerLiteral(1)
        bits, kind = None, None
        if names_bits(subject):
            bits, kind = self._resolve_generic(subject, context, strict=True)
        if isinstance(kind, types.Bit) and integer(compared) in (0, 1):
            return bits, bool(integer(compared))
        if not isinstance(kind, types.BitArray) or not isinstance(node, ast.BinaryExpression):
            raise InputError("a condition must compare one bit or one register with a constant.")
        if isinstance(bits, list):
            bits = ClassicalRegister(name=f"qassay_bits{len(context.circuit.cregs)}", bits=bits)
            context.circuit.add_register(bits)
        return bits, integer(compared)

    def _resolve_generic(self, node: Any, context: Any, strict: bool) -> Any:
        return _Resolver(context, strict).resolve(node)

    def _resolve_constant_int(self, node: Any, context: Any) -> int:
        return integer(node)

    def _resolve_angle(self, node: Any, context: Any) -> Any:
        def parameter(name: str) -> Any:
            symbol = context.symbol_table.get(name, node)
            return symbol.data if symbol and isinstance(symbol.data, Parameter) else None

        return real(node, parameter)

    def _apply_gate_modifier(self, modifier: Any, gate: Any, context: Any) -> Any:
        if modifier.modifier is not ast.GateModifierName.pow:
            return super()._apply_gate_modifier(modifier, gate, context)
        power = real(modifier.argument, lambda name: None)
        is_small = gate.num_qubits <= 2 and not gate.is_parameterized()
        if is_small or not power.is_integer():
            if gate.num_qubits > _MAX_MATRIX_QUBITS:
                raise InputError(f"a fractional power may cover up to {_MAX_MATRIX_QUBITS} qubits.")
            return gate.power(power)
        if abs(power) > _MAX_REPEATS:
            raise InputError(f"this power is past the limit of {_MAX_REPEATS:,}.")
        body = QuantumCircuit(gate.num_qubits)
        once = gate if power > 0 else gate.inverse()
        for _ in range(abs(int(power))):
            body.append(once, body.qubits)
        return body.to_gate()
