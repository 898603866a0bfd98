"""The time to build a circuit while lines are recorded, over the time without.

    python benchmarks/record_lines.py

Each builder runs with and without recording in turn, 40 frames deep as under pytest. A ratio is
that of the least processor times, garbage collection included.
"""

import gc
import time
from contextlib import nullcontext

from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import efficient_su2
from qiskit.synthesis import adder_ripple_c04

import qassay

WIDTH, ROUNDS, DEPTH = 20, 15, 40


def plain_loop(layers=250):
    circuit = QuantumCircuit(WIDTH)
    for _ in range(layers):
        for qubit in range(WIDTH - 1):
            circuit.h(qubit)
            circuit.cx(qubit, qubit + 1)
    return circuit


def call_for_each_gate():
    def flip(qubit):
        circuit.x(qubit)

    circuit = QuantumCircuit(WIDTH)
    for step in range(10_000):
        flip(step % WIDTH)


def call_for_three_gates():
    def add_majority(a, b, c):
        circuit.cx(c, b)
        circuit.cx(c, a)
        circuit.ccx(a, b, c)

    circuit = QuantumCircuit(WIDTH)
    for step in range(3_000):
        add_majority(step % 18, 18, 19)


def whole_registers():
    circuit = QuantumCircuit(WIDTH)
    for _ in range(500):
        circuit.h(range(WIDTH))


def majority():
    part = QuantumCircuit(3)
    part.cx(2, 1)
    part.cx(2, 0)
    part.ccx(0, 1, 2)
    return part


def compose_new_parts():
    circuit = QuantumCircuit(WIDTH)
    for step in range(1_000):
        circuit.compose(majority(), [step % 18, 18, 19], inplace=True)


def compose_one_small_part():
    circuit, part = QuantumCircuit(WIDTH), majority()
    for step in range(4_000):
        circuit.compose(part, [step % 18, 18, 19], inplace=True)


def compose_one_large_part():
    circuit, part = QuantumCircuit(WIDTH), plain_loop(5)
    for _ in range(1_000):
        circuit.compose(part, inplace=True)


def compose_into_copies():
    circuit, part = QuantumCircuit(WIDTH), majority()
    for _ in range(600):
        circuit = circuit.compose(part)


def gates_and_inverses():
    circuit = QuantumCircuit(WIDTH)
    for _ in range(200):
        gate = majority().to_gate()
        circuit.append(gate, [0, 1, 2])
        circuit.append(gate.inverse(), [3, 4, 5])


def branches():
    circuit = QuantumCircuit(2, 1)
    for _ in range(300):
        circuit.measure(0, 0)
        with circuit.if_test((0, 1)):
            circuit.x(1)


def values_for_parameters():
    circuit = majority()
    circuit.rx(Parameter("angle"), 0)
    for step in range(2_000):
        circuit.assign_parameters([step])


def library_circuits():
    circuit = QuantumCircuit(WIDTH)
    for _ in range(20):
        circuit.compose(adder_ripple_c04(9), inplace=True)
    circuit.compose(efficient_su2(WIDTH, reps=50), inplace=True)


BUILDERS = (
    plain_loop,
    call_for_each_gate,
    call_for_three_gates,
    whole_registers,
    compose_new_parts,
    compose_one_small_part,
    compose_one_large_part,
    compose_into_copies,
    gates_and_inverses,
    branches,
    values_for_parameters,
    library_circuits,
)


def seconds(build, context, depth=DEPTH):
    if depth:
        return seconds(build, context, depth - 1)
    gc.collect()
    start = time.process_time()
    with context():
        build()
    return time.process_time() - start


def main():
    for build in BUILDERS:
        rounds = [
            (seconds(build, nullcontext), seconds(build, qassay.record_lines))
            for _ in range(ROUNDS)
        ]
        off, on = map(min, zip(*rounds, strict=True))
        print(f"{build.__name__:24} {1000 * off:6.1f} ms  ratio {on / off:.2f}")


if __name__ == "__main__":
    main()
