"""How often verdicts are right on IBM's noisy snapshots, with the counts alone deciding.

    python benchmarks/ibm_snapshots.py [--widths 2 3 4] [--programs 6]

Each program ends by asserting its own state. Its buggy twin has one gate removed, replaced or
added, so that its fidelity to that state, by exact simulation, is a half or less.
"""

import argparse
import math
import os
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from qiskit import QuantumCircuit, qasm2
from qiskit.circuit import CircuitInstruction
from qiskit.circuit.library import HGate, RYGate, RZGate, SGate, XGate, ZGate
from qiskit.quantum_info import Statevector, state_fidelity

from qassay.configs.options import RunOptions
from qassay.language.parser import parse_program
from qassay.pipeline.create import create_run
from qassay.pipeline.direct import finished

SNAPSHOTS = ["fake_sherbrooke", "fake_torino", "fake_fez"]


def ghz(circuit, draw):
    circuit.h(0)
    circuit.p(draw.uniform(0, math.tau), 0)
    for qubit in range(1, circuit.num_qubits):
        circuit.cx(qubit - 1, qubit)


def w_state(circuit, draw):
    circuit.x(0)
    for qubit in range(1, circuit.num_qubits):
        circuit.cry(2 * math.acos((circuit.num_qubits - qubit + 1) ** -0.5), qubit - 1, qubit)
        circuit.cx(qubit, qubit - 1)


def graph_state(circuit, draw):
    circuit.h(circuit.qubits)
    for qubit in range(1, circuit.num_qubits):
        circuit.cz(draw.randrange(qubit), qubit)


def fourier(circuit, draw):
    circuit.x(draw.sample(range(circuit.num_qubits), (circuit.num_qubits + 1) // 2))
    for target in reversed(range(circuit.num_qubits)):
        circuit.h(target)
        for control in range(target):
            circuit.cp(math.pi / 2 ** (target - control), control, target)


def ansatz(circuit, draw):
    for layer in range(3):
        for qubit in range(circuit.num_qubits):
            circuit.ry(draw.uniform(0, math.pi), qubit)
            circuit.rz(draw.uniform(0, math.tau), qubit)
        for qubit in range(layer % 2, circuit.num_qubits - 1, 2):
            circuit.cx(qubit, qubit + 1)


FAMILIES = [ghz, w_state, graph_state, fourier, ansatz]


def with_bug(circuit, draw):
    state = Statevector(circuit)
    while True:
        angle = draw.uniform(0, math.tau)
        gate = draw.choice([XGate(), ZGate(), HGate(), SGate(), RYGate(angle), RZGate(angle)])
        buggy, place = circuit.copy(), draw.randrange(len(circuit.data))
        wrong = CircuitInstruction(gate, circuit.data[place].qubits[:1])
        edit = draw.choice([[], [wrong], [circuit.data[place], wrong]])
        buggy.data = [*circuit.data[:place], *edit, *circuit.data[place + 1 :]]
        if state_fidelity(state, Statevector(buggy)) <= 0.5 + 1e-9:
            return buggy


def asserting(circuit, state, name):
    amplitudes = ", ".join(f"{a.real:.9f}{a.imag:+.9f}i" for a in state.data)
    return parse_program(f"{qasm2.dumps(circuit)}\nassert-eq q {{ {amplitudes} }}\n", name=name)


def measure(snapshot, width, programs):
    """Return a tally of (is the program correct, verdict), and the correct programs' margins."""
    tally, margins = Counter(), []
    for family in FAMILIES:
        for number in range(programs):
            draw = random.Random(f"{snapshot} {width} {family.__name__} {number}")
            circuit = QuantumCircuit(width)
            family(circuit, draw)
            state = Statevector(circuit)
            options = RunOptions(seed=draw.randrange(2**31), simulation=False, search_seconds=0)
            twins = {"correct": circuit, "buggy": with_bug(circuit, draw)}
            requests = [
                (asserting(c, state, name), f"ibm:{snapshot}", options) for name, c in twins.items()
            ]
            with tempfile.TemporaryDirectory() as folder:
                run = create_run(requests, Path(folder))
                correct, buggy = finished(run).results()
            tally.update([(True, correct.verdict), (False, buggy.verdict)])
            margins += [
                a.observed - a.floor for a in correct.assertions if a.phases_checked and a.floor
            ]
    return tally, margins


def row(label, tally, margins):
    total = tally.total() // 2
    keys = [(True, "pass"), (True, "fail"), (False, "fail"), (False, "pass")]
    shares = " | ".join(f"{tally[key] / total:.1%}" for key in keys)
    errors = tally[True, "error"] + tally[False, "error"]
    print(
        f"| {label} | {total} | {shares} | {errors} | {min(margins, default=0):+.3f} |", flush=True
    )


def meets_targets(tally):
    total = tally.total() / 2
    return (
        tally[True, "fail"] <= 0.05 * total
        and tally[True, "pass"] >= 0.9 * total
        and tally[False, "pass"] <= 0.02 * total
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--snapshots", nargs="+", default=SNAPSHOTS)
    parser.add_argument("--widths", nargs="+", type=int, default=[2, 3, 4])
    parser.add_argument("--programs", type=int, default=6, help="of each family, at each width")
    args = parser.parse_args()
    started = time.perf_counter()
    print(
        "| Case | Programs | Correct passed | False alarms | Bugs failed | Bugs passed | Errors "
        "| Least of seen - floor |\n" + "|---" * 8 + "|"
    )
    by_snapshot = {name: (Counter(), []) for name in args.snapshots}
    for width in args.widths:
        across = Counter(), []
        for name in args.snapshots:
            tally, margins = measure(name, width, args.programs)
            for total, found in across, by_snapshot[name]:
                total.update(tally)
                found += margins
        row(f"{width} qubits", *across)
    for name, found in by_snapshot.items():
        row(name, *found)
    print(
        f"\n{time.perf_counter() - started:.0f} s, {time.process_time():.0f} s of CPU, "
        f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
    )
    # The targets are for small programs. Wider ones are only reported.
    missed = max(args.widths) <= 4 and not all(meets_targets(t) for t, _ in by_snapshot.values())
    return "A target was missed." if missed else 0


if __name__ == "__main__":
    sys.exit(main())
