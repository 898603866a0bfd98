"""`qassay equiv` on Qiskit's transpilations of circuits that measure only some of their qubits.

    python benchmarks/routed_pairs.py [--pairs 200] [--first-seed 2000]

Each seeded circuit is transpiled at one of the four levels, and exported, so that its layout is
lost. It is compared with its source with no layout, with only the initial one, and with both.
So is a mutant that changes its gates or its measurements. Qiskit's state vectors show that each
mutant stores other outcomes than its source, from all zeros.
"""

import argparse
import random
import time
from collections import Counter

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, qasm2, transpile
from qiskit.circuit.random import random_circuit, random_clifford_circuit
from qiskit.quantum_info import Statevector
from qiskit.synthesis import synth_qft_full
from qiskit.transpiler import CouplingMap

from qassay import parse_program
from qassay.api.equivalence import comparisons
from qassay.equivalence.decision import decide

BASES = [["rz", "sx", "x", "cz"], ["rz", "sx", "x", "ecr"], ["u", "cx"]]


def source_of(generator):
    width, seed = generator.randint(3, 8), generator.randrange(10**6)
    match generator.randrange(5):
        case 0:
            circuit = synth_qft_full(width)
        case 1:
            circuit = random_clifford_circuit(width, 4 * width, seed=seed)
        case 2:
            circuit = QuantumCircuit(width)
            circuit.h(0)
            for qubit in range(1, width):
                circuit.cx(generator.randrange(qubit), qubit)
        case kind:
            circuit = random_circuit(width, generator.randint(2, 6), kind - 1, seed=seed)
    read = generator.sample(range(width), generator.randint(1, width - 1))
    circuit.add_register(ClassicalRegister(len(read), "c"))
    circuit.measure(read, range(len(read)))
    return circuit


def pair(seed):
    """Return a transpiled circuit and its source."""
    generator = random.Random(seed)
    source = source_of(generator)
    width = source.num_qubits + generator.choice([0, 0, 2])
    routed = transpile(
        source,
        basis_gates=generator.choice(BASES),
        coupling_map=generator.choice([CouplingMap.from_line, CouplingMap.from_ring])(width),
        optimization_level=seed % 4,
        seed_transpiler=seed,
        qubits_initially_zero=False,
    )
    return routed, source


def outcomes(circuit):
    """Return the chance of each value of the bits, from all zeros."""
    gates, read = QuantumCircuit(circuit.qubits), {}
    for item in circuit.data:
        if item.name == "measure":
            read[circuit.find_bit(item.clbits[0]).index] = circuit.find_bit(item.qubits[0]).index
        else:
            gates.append(item)
    chances, found = Statevector(gates).probabilities(), np.zeros(2**circuit.num_clbits)
    states = np.arange(len(chances))
    np.add.at(found, sum((states >> q & 1) << bit for bit, q in read.items()) + 0 * states, chances)
    return found


def mutant(routed, seed):
    """Return the circuit with one edit that changes what it stores, if twenty tries find one."""
    generator, right = random.Random(seed), outcomes(routed)
    for _ in range(20):
        changed = routed.copy()
        is_measurement = generator.random() < 0.6
        places = [k for k, i in enumerate(routed.data) if (i.name == "measure") == is_measurement]
        item = changed.data.pop(generator.choice(places))
        if is_measurement and generator.random() < 0.8:
            qubit = generator.choice([item.qubits[0], generator.choice(changed.qubits)])
            changed.measure(
                qubit, generator.choice([item.clbits[0], generator.choice(changed.clbits)])
            )
        if abs(outcomes(changed) - right).max() > 0.01:
            return changed
    return None


def same(routed, source, *layouts):
    own, other = (parse_program(qasm2.dumps(c), require_assertions=False) for c in (routed, source))
    (both,) = comparisons(own, other, [{}], layouts=(*layouts, ())[:2] if layouts else None)
    (twins,) = both.assertions[0].payload.twins
    found = decide(twins).same
    return "guessed" if found and twins.doubt else found


def verdicts(seed):
    """Yield the form, the layouts given, and whether it is found the same."""
    routed, source = pair(seed)
    layouts = routed.layout.initial_index_layout(True), routed.layout.final_index_layout()
    for form, circuit in ("transpiled", routed), ("mutant", mutant(routed, seed)):
        for count, given in enumerate(["none", "initial", "both"] if circuit else []):
            yield form, given, same(circuit, source, *layouts[:count])


def is_right(form, given, verdict):
    """With no layout, a transpiled form may be the same only under one that is guessed."""
    is_asked_for = (form, given, verdict) == ("transpiled", "none", "guessed")
    return is_asked_for or verdict == (form == "transpiled")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=2000)
    args = parser.parse_args()
    found, start = Counter(), time.process_time()
    for seed in range(args.first_seed, args.first_seed + args.pairs):
        for form, given, verdict in verdicts(seed):
            found[form, given, verdict] += 1
            if not is_right(form, given, verdict):
                print(f"Seed {seed}, {form}, layouts {given}: {verdict}", flush=True)
    print("| Form | Layouts given | Pass | Asks for the layout | Fail | Undecided |")
    for row in dict.fromkeys(key[:2] for key in found):
        cells = *row, *(found[*row, verdict] for verdict in (True, "guessed", False, None))
        print("| " + " | ".join(map(str, cells)) + " |")
    print(f"{time.process_time() - start:.0f} s of CPU")


if __name__ == "__main__":
    main()
