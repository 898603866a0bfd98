"""Seeded circuits of many shapes, on which bounds are tried."""

import math

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.synthesis import synth_qft_full


def ansatz(n, random):
    circuit = QuantumCircuit(n)
    for layer in range(random.integers(2, 5)):
        for q in range(n - 1 if layer else 0):
            circuit.cx(q, q + 1)
        for q in range(n):
            circuit.ry(random.uniform(0, 2 * math.pi), q)
    return circuit


def generic(n, random):
    circuit = QuantumCircuit(n)
    for _ in range(random.integers(1, 5 * n)):
        pair = random.choice(n, 2, replace=False).tolist()
        for q in pair:
            circuit.u(*random.uniform(0, 2 * math.pi, 3), q)
        circuit.cx(*pair)
    return circuit


def clifford(n, random):
    circuit = QuantumCircuit(n)
    for _ in range(random.integers(n, 4 * n)):
        pair = random.choice(n, 2, replace=False).tolist()
        getattr(circuit, random.choice(["h", "s", "x", "sx"]))(pair[0])
        circuit.cx(*pair)
    return circuit


def grover(n, random):
    circuit = QuantumCircuit(n)
    zeros = np.flatnonzero(random.integers(0, 2, 3)).tolist()
    circuit.h(range(n))
    for _ in range(random.integers(1, 3)):
        for frame, qubits in (("x", zeros), ("ry", range(3))):
            for sign in (1, -1):
                for q in qubits:
                    circuit.x(q) if frame == "x" else circuit.ry(sign * math.pi / 2, q)
                if sign > 0:
                    circuit.ccz(0, 1, 2)
    return circuit


def arithmetic(n, random):
    circuit = QuantumCircuit(n)
    for q in range(n):
        circuit.ry(random.choice([0, math.pi, math.pi, 1.2]), q)
    for _ in range(random.integers(1, 4)):
        circuit.ccx(*random.choice(n, 3, replace=False).tolist())
        circuit.cx(*random.choice(n, 2, replace=False).tolist())
    return circuit


def phase_estimation(n, random):
    circuit, phase = QuantumCircuit(n), random.integers(2**n) + random.choice([0, 0.2, 0.4])
    for q in range(n):
        circuit.h(q)
        circuit.p(2 * math.pi * phase * 2 ** (q - n), q)
    return circuit.compose(synth_qft_full(n, inverse=True))


def trotter(n, random):
    circuit, (field, coupling) = QuantumCircuit(n), random.uniform(0.1, 0.9, 2)
    for _ in range(random.integers(2, 7)):
        circuit.rx(field, range(n))
        for q in range(n - 1):
            circuit.rzz(coupling, q, q + 1)
    return circuit


def w_state(n, random):
    circuit = QuantumCircuit(n)
    circuit.x(0)
    for q in range(n - 1):
        circuit.cry(2 * math.acos((n - q) ** -0.5), q, q + 1)
        circuit.cx(q + 1, q)
    return circuit


FAMILIES = [ansatz, generic, clifford, grover, arithmetic, phase_estimation, trotter, w_state]


def circuits(count, widths, seed):
    """Yield each circuit, in gates on one and two qubits, with its family's name."""
    random = np.random.default_rng(seed)
    basis = ["cx", "u", "h", "s", "x", "sx", "ry", "rx", "rz"]
    for index in range(count):
        family = FAMILIES[index % len(FAMILIES)]
        made = family(int(random.choice(widths)), random)
        yield family.__name__, transpile(made, basis_gates=basis, optimization_level=0)
