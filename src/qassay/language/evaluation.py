"""The values of expressions, and assignments."""

import math
from typing import Any

from qassay.language import arithmetic
from qassay.language.arithmetic import CONSTANTS, Division
from qassay.language.decisions import Decision, combine
from qassay.language.forms import Declaration
from qassay.language.library import SUBROUTINES
from qassay.language.limits import MAX_ARRAY, MAX_BITS
from qassay.language.state import Routine, State
from qassay.language.syntax import Node, TypeSyntax
from qassay.language.values import (
    Bits,
    Cell,
    Cells,
    Fault,
    Qubits,
    Type,
    Variable,
    convert,
    describe,
    known,
    merge,
    number,
    replaced,
    select,
    to_bits,
    truth,
    whole,
)


def evaluate(state: State, node: Node, division: Division = "whole") -> Any:
    """Return the value of an expression."""
    form = node[0]
    if form == "value":
        return node[1]
    if form in ("name", "index"):
        value = refer(state, node)
        if type(value) is Cells:
            value = Bits(cell.value or 0 for cell in value)
        if value is None:
            raise Fault(f"{root(node)} is used before it is given a value.")
        return state.narrowed(value) if state.readings else value
    if form == "chain":
        return _chain(state, node, division)
    if form == "unary":
        value = evaluate(state, node[2], division)
        return arithmetic.unary(node[1], _sized(state, node[2], value) if node[1] == "~" else value)
    if form == "set":
        return [evaluate(state, item, division) for item in node[1]]
    if form == "cast":
        to = read_type(state, node[1])
        return convert(evaluate_as(state, node[2], to), to, is_cast=True)
    if form == "measure":
        cells = Cells(Cell(None, None, place) for place in range(len(qubits(state, node[1]))))
        measure(state, node[1], cells)
        return Bits(cell.value for cell in cells)
    if form == "range":
        raise Fault("a range stands where a value should.")
    _, name, arguments = node
    routine = state.scope.routines.get(name) or SUBROUTINES.get(name)
    if routine and routine.statement.keyword in ("def", "extern"):
        return call_subroutine(state, routine, arguments)
    values = [evaluate(state, argument, division) for argument in arguments]
    if values and name in ("rotl", "rotr", "popcount"):
        values[0] = _sized(state, arguments[0], values[0])
    return arithmetic.function(name, values, division)


def _chain(state: State, node: Node, division: Division) -> Any:
    value = evaluate(state, node[1], division)
    if node[2][0][0] == "<<" and state.scope.may_change(root(node[1])):
        value = _sized(state, node[1], value)
    for symbol, operand in node[2]:
        if symbol not in ("&&", "||"):
            value = arithmetic.binary(symbol, value, evaluate(state, operand, division), division)
        elif (left := truth(value)) == (symbol == "||"):
            value = Bits([left])
        else:
            before = len(state.operations), state.writes
            value = arithmetic.binary(symbol, value, evaluate(state, operand, division), division)
            if type(left) is Decision and before != (len(state.operations), state.writes):
                raise Fault(f"what follows {symbol} here must only compute. Use a second `if`.")
    return value


def _sized(state: State, node: Node, value: Any) -> Any:
    """Return a `uint[n]` as its n bits, for the operators whose result depends on n."""
    variable = state.scope.find(root(node))
    if variable and variable.type.kind == "uint" and variable.type.width:
        return to_bits(value, variable.type.width) if isinstance(value, int | Decision) else value
    return value


def root(node: Node) -> str:
    """Return the name that an expression indexes or is, or else nothing."""
    while node[0] == "index":
        node = node[1]
    return str(node[1]) if node[0] == "name" else ""


def refer(state: State, node: Node) -> Any:
    """Return what an expression stands for, with the cells of a `bit` in place of its value."""
    if node[0] == "name":
        if variable := state.scope.find(node[1]):
            return variable.value
        if node[1] in CONSTANTS:
            return CONSTANTS[node[1]]
        raise Fault(f"{node[1]!r:.60} is not defined: it is not a constant or a declared name.")
    if node[0] == "index":
        base, width = refer(state, node[1]), None
        if type(base) is not Qubits and (variable := state.scope.find(root(node))):
            width = variable.type.width
        return select(base, [_index(state, index) for index in node[2]], width)
    if node[0] == "chain" and all(symbol == "++" for symbol, _ in node[2]):
        value = refer(state, node[1])
        for _, operand in node[2]:
            value = arithmetic.binary("++", value, refer(state, operand), "whole")
        return value
    return evaluate(state, node)


def _index(state: State, node: Node) -> int | list[int] | slice:
    if node[0] == "range":
        start, step, end = (part and integer(state, part) for part in node[1:])
        return slice(start, end, step)
    return [integer(state, item) for item in node[1]] if node[0] == "set" else integer(state, node)


def integer(state: State, node: Node) -> int:
    """Return an index, a size or a bound."""
    value = evaluate(state, node)
    return value if type(value) is int else whole(known(value, "an index, a size or a bound"))


def angle(state: State, node: Node) -> Any:
    """Return a gate's parameter: a float, or a decision between floats."""
    value = number(evaluate(state, node, state.angles))
    return combine(_finite, value) if type(value) is Decision else _finite(value)


def _finite(value: Any) -> float:
    if isinstance(value, complex) or not math.isfinite(value):
        raise Fault("a parameter is not a finite number.")
    return float(value)


def qubits(state: State, node: Node) -> Qubits:
    if type(value := refer(state, node)) is not Qubits:
        raise Fault(f"{root(node) or describe(value)} is not a qubit or a quantum register.")
    return value


def evaluate_as(state: State, node: Node, to: Type) -> Any:
    """Return the value of an expression that is meant for a type."""
    is_real = to.kind in ("float", "angle", "complex")
    return evaluate(state, node, state.angles if is_real else "whole")


def read_type(state: State, written: TypeSyntax) -> Type:
    width = None if written.width is None else integer(state, written.width)
    if width is not None and written.kind not in ("qubit", "bit") and not 0 < width <= MAX_BITS:
        raise Fault(f"a type may be from 1 up to {MAX_BITS:,} bits wide.")
    if width is not None and not 0 <= width <= MAX_BITS:
        raise Fault(f"a program may declare up to {MAX_BITS:,} {written.kind}s.")
    shape = tuple(None if size is None else integer(state, size) for size in written.shape)
    sizes = [1 if size is None else size for size in shape]
    if min(sizes, default=1) < 1 or math.prod(sizes) > MAX_ARRAY:
        raise Fault(f"an array may hold from 1 up to {MAX_ARRAY:,} values.")
    state.steps += math.prod(sizes) * (width or 1) // 64
    return Type(written.kind, width, shape)


def new_variable(state: State, of: Type, value: Any) -> Variable:
    """Return a variable that holds `value`, and is no register of the circuit."""
    value = state.keep(convert(value, of))
    if of.kind == "bit" and not of.shape:
        value = Cells(Cell(bit, None, place) for place, bit in enumerate(value))
    return Variable(of, value)


def measure(state: State, operand: Node, cells: Cells) -> None:
    measured: tuple[int, ...] = qubits(state, operand)
    if len(measured) == 1 and state.version == 3:
        measured *= len(cells)
    if len(measured) != len(cells):
        raise Fault(f"this measures {len(measured)} qubit(s) into {len(cells)} bit(s).")
    for qubit, cell in zip(measured, cells, strict=True):
        state.measure(qubit, cell)


def changeable(state: State, target: Node) -> Variable:
    """Return the variable that an assignment to `target` changes."""
    name = root(target)
    if (variable := state.scope.find(name)) is None:
        raise Fault(f"{name!r:.60} is not defined.")
    if type(variable.value) is Qubits or variable.is_constant:
        raise Fault(f"{name} is a constant or a qubit, so it cannot be given a value.")
    if not state.scope.may_change(name):
        raise Fault(f"{name} is declared outside this definition, so it cannot be changed here.")
    return variable


def assign(state: State, target: Node, value: Any) -> None:
    """Give a variable, or a part of one, a value wherever this statement runs."""
    variable, where = changeable(state, target), state.keep(state.holds())
    state.keep(value)
    state.writes += 1
    if type(variable.value) is Cells:
        cells = refer(state, target)
        # pytket, which assigns in OpenQASM 2, drops the bits that do not fit.
        bits = convert(value, Type("bit", len(cells)), is_cast=state.version == 2)
        for cell, bit in zip(cells, bits, strict=False):
            cell.value = merge(where, bit, cell.value or 0)
        return
    indices: list[Any] = []
    while target[0] == "index":
        outer = [_index(state, index) for index in target[2]]
        if indices and not all(isinstance(index, int) for index in outer):
            raise Fault("a range or a set must be the last index of an assignment.")
        indices, target = outer + indices, target[1]
    new = replaced(variable.value, indices, value, variable.type)
    state.steps += len(new) // 1000 if isinstance(new, list) else 0
    variable.value = merge(where, new, variable.value)


def call_subroutine(state: State, routine: Routine, arguments: tuple[Node, ...]) -> Any:
    """Carry out a `def`, and return its result."""
    header = routine.header
    if routine.statement.keyword == "extern":
        raise Fault(f"{header.name} is extern: its code is not in the program, so it cannot run.")
    if len(arguments) != len(header.parameters):
        cause = f"{header.name} takes {len(header.parameters)} argument(s), not {len(arguments)}."
        raise Fault(cause)
    names = {}
    for parameter, argument in zip(header.parameters, arguments, strict=True):
        of = _type_in(state, routine, parameter.type)
        names[parameter.name] = new_variable(state, of, evaluate_as(state, argument, of))
        names[parameter.name].is_constant = parameter.role in ("const", "readonly")
    returns = header.returns and _type_in(state, routine, header.returns)
    escaped, outer, guard = state.escaped, state.result, state.guard
    state.escaped, state.result = {"end": escaped["end"], "return": 0}, (returns, None)
    state.call(routine, names)
    result = state.result[1]
    state.escaped, state.result = escaped | {"end": state.escaped["end"]}, outer
    state.guard = guard
    for parameter, argument in zip(header.parameters, arguments, strict=True):
        if _is_shared(parameter):
            assign(state, argument, names[parameter.name].value)
    if state.escaped["end"] != escaped["end"]:
        state.resume(guard)
    return state.narrowed(result)


def _is_shared(parameter: Declaration) -> bool:
    return parameter.role == "mutable" and bool(parameter.type and parameter.type.shape)


def _type_in(state: State, routine: Routine, written: TypeSyntax | None) -> Type:
    if written is None:
        raise Fault(f"each argument of {routine.header.name} needs a type.")
    scope, state.scope = state.scope, routine.scope
    found = read_type(state, written)
    state.scope = scope
    return found
