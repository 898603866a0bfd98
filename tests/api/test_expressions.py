"""Qiskit's classical expressions, against the same logic in Python."""

import operator
import random

import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit.classical import expr, types

from qassay import InputError, assert_eq, parse_program, to_qasm, verify

WIDE = types.Uint(3)
NUMBERS = {
    expr.bit_and: operator.and_,
    expr.bit_or: operator.or_,
    expr.bit_xor: operator.xor,
    expr.add: operator.add,
    expr.sub: operator.sub,
    expr.mul: operator.mul,
    expr.shift_left: operator.lshift,
    expr.shift_right: operator.rshift,
}
COMPARISONS = {
    expr.equal: operator.eq,
    expr.not_equal: operator.ne,
    expr.less: operator.lt,
    expr.greater_equal: operator.ge,
}
LOGIC = {expr.logic_and: operator.and_, expr.logic_or: operator.or_, expr.bit_xor: operator.xor}


def number(draw, known, depth):
    """Return an expression of three bits, and its value."""
    if not depth:
        constant = draw.randrange(8)
        return draw.choice([*known, (expr.lift(constant, WIDE), constant)])
    (left, a), (right, b) = (number(draw, known, draw.randrange(depth)) for _ in range(2))
    if draw.random() < 0.2:
        return expr.bit_not(left), 7 - a
    build, function = draw.choice([*NUMBERS.items()])
    return build(left, right), function(a, b) % 8


def truth(draw, known, depth):
    (left, a), (right, b) = (number(draw, known, draw.randrange(3)) for _ in range(2))
    if not depth:
        build, function = draw.choice([*COMPARISONS.items()])
        place = draw.randrange(3)
        return draw.choice(
            [
                (build(left, right), function(a, b)),
                (expr.index(left, place), bool(a >> place & 1)),
                (expr.cast(left, types.Bool()), bool(a)),
                (expr.equal(expr.cast(left, types.Uint(2)), b % 4), a % 4 == b % 4),
            ]
        )
    (left, a), (right, b) = (truth(draw, known, draw.randrange(depth)) for _ in range(2))
    if draw.random() < 0.3:
        return draw.choice([expr.logic_not, expr.bit_not])(left), not a
    build, function = draw.choice([*LOGIC.items()])
    return build(left, right), function(a, b)


def measured(first, second):
    """Return a circuit whose two registers hold these values, with two more qubits."""
    a, b = ClassicalRegister(3, "a"), ClassicalRegister(3, "b")
    circuit = QuantumCircuit(QuantumRegister(8, "q"), a, b)
    for qubit in range(6):
        if (first | second << 3) >> qubit & 1:
            circuit.x(qubit)
    circuit.measure(range(6), range(6))
    return circuit, a, b


def flags(circuit):
    """Return the last two qubits, after running x and measure as they load."""
    flat = parse_program(to_qasm(circuit), require_assertions=False).circuit
    qubits, bits = [0] * flat.num_qubits, [0] * flat.num_clbits
    for op in flat.operations:
        read = [sum(bits[b] << k for k, b in enumerate(c.clbits)) for c in op.conditions]
        if all((value == c.value) == c.equal for value, c in zip(read, op.conditions, strict=True)):
            if op.name == "measure":
                bits[op.clbits[0]] = qubits[op.qubits[0]]
            else:
                assert op.name == "x"
                qubits[op.qubits[0]] ^= 1
    return qubits[6:]


@pytest.mark.parametrize("seed", range(60))
def test_a_random_condition_takes_the_branch_that_python_does(seed):
    draw = random.Random(seed)
    first, second = draw.randrange(8), draw.randrange(8)
    circuit, a, b = measured(first, second)
    known = [(expr.lift(a), first), (expr.lift(b), second)]
    start, value = number(draw, known, 1)
    known.append((circuit.add_var("x", start), value))
    condition, holds = truth(draw, known, 2)
    if seed % 2:
        condition = circuit.add_var("flag", condition)
    with circuit.if_test(condition) as otherwise:
        circuit.x(6)
    with otherwise:
        circuit.x(7)
    assert flags(circuit) == [holds, not holds]


@pytest.mark.parametrize("value", range(4))
def test_switch_store_and_jumps(value):
    circuit, a, _ = measured(value, 0)
    with circuit.switch(a) as case:
        with case(1, 2):
            circuit.x(6)
        with case(case.DEFAULT):
            pass
    count = circuit.add_var("count", expr.lift(0, WIDE))
    with circuit.while_loop(expr.less(count, 2)):
        circuit.store(count, expr.add(count, 1))
    with circuit.for_loop(range(5)):
        with circuit.if_test(expr.equal(count, expr.add(a, 2))):
            circuit.break_loop()
        circuit.store(count, expr.add(count, 1))
        circuit.x(7)
    assert flags(circuit) == [value in (1, 2), value % 2]


def test_a_stored_bit_is_read_back():
    circuit, a, b = measured(5, 0)
    circuit.store(b, expr.bit_not(a))
    circuit.store(b[2], a[0])
    with circuit.if_test((b, 6)):
        circuit.x(6)
    assert flags(circuit) == [1, 0]


@pytest.mark.parametrize(("join", "verdict"), [(expr.bit_xor, "pass"), (expr.logic_or, "fail")])
def test_a_correction_by_parity_is_verified(join, verdict):
    circuit = QuantumCircuit(3, 2)
    circuit.h([0, 1])
    circuit.cx([0, 1], 2)
    circuit.measure([0, 1], [0, 1])
    with circuit.if_test(circuit.add_var("odd", join(*circuit.clbits))):
        circuit.x(2)
    assert_eq(circuit, "0", 2)
    assert verify(circuit, seed=1).verdict == verdict


def test_what_cannot_be_known_is_refused():
    circuit = QuantumCircuit(1)
    with circuit.if_test(circuit.add_input("given", types.Bool())):
        circuit.x(0)
    with pytest.raises(InputError, match="given has no value"):
        to_qasm(circuit)
    state = QuantumCircuit(1)
    with state.if_test(state.add_var("never", False)):
        state.x(0)
    assert_eq(circuit := QuantumCircuit(1), state)
    with pytest.raises(InputError, match="asserted state cannot"):
        to_qasm(circuit)
