"""Reference answers from Qiskit's own density matrices, and random programs to ask about."""

import itertools
from collections import defaultdict

import numpy as np
from qiskit import QuantumCircuit, qasm2, qasm3
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import DensityMatrix, Operator, Statevector, partial_trace

from qassay.circuits.convert import qiskit_gate
from qassay.circuits.gates import GATES
from qassay.circuits.model import Operation

STANDARD = get_standard_gate_name_mapping()
PROJECTORS = [Operator(np.diag([1, 0])), Operator(np.diag([0, 1]))]
SIMPLE_GATES = ["h", "h", "x", "s", "t", "z", "cx", "cx", "cz", "swap", "ry"]


def load_with_qiskit(text):
    """Load a slice as a user would, with no help from qassay."""
    return qasm3.loads(text) if "OPENQASM 3" in text else qasm2.loads(text)


def branches(circuit):
    """Return the unnormalised density matrix for each value of the classical bits."""
    states = {0: DensityMatrix.from_int(0, (2,) * circuit.num_qubits)}
    return _run(circuit, states, range(circuit.num_qubits), range(circuit.num_clbits))


def _run(circuit, states, all_qubits, all_clbits):
    clbit = dict(zip(circuit.clbits, all_clbits, strict=True))
    for item in circuit.data:
        qubits = [all_qubits[circuit.find_bit(qubit).index] for qubit in item.qubits]
        clbits = [clbit[bit] for bit in item.clbits]
        after = defaultdict(list)
        for bits, state in states.items():
            if item.name == "measure":
                for value, projector in enumerate(PROJECTORS):
                    key = bits & ~(1 << clbits[0]) | value << clbits[0]
                    after[key].append(state.evolve(projector, qubits))
            elif item.name == "if_else":
                subject, wanted = item.operation.condition
                tested = [subject] if subject in clbit else subject
                value = sum((bits >> clbit[bit] & 1) << k for k, bit in enumerate(tested))
                blocks = item.operation.blocks[value != wanted :]
                inner = _run(blocks[0], {bits: state}, qubits, clbits) if blocks else {bits: state}
                for key, result in inner.items():
                    after[key].append(result)
            elif item.name == "reset":
                after[bits].append(state.reset(qubits))
            elif item.name == "barrier":
                after[bits].append(state)
            else:
                after[bits].append(state.evolve(Operator(item.operation), qubits))
        summed = {key: sum(parts[1:], parts[0]) for key, parts in after.items()}
        states = {key: state for key, state in summed.items() if state.trace().real > 1e-14}
    return states


def outcome_probabilities(circuit):
    return {bits: state.trace().real for bits, state in branches(circuit).items()}


def reduced_state(circuit, targets):
    """Return the targets' density matrix, the first target being least significant."""
    states = list(branches(circuit).values())
    others = [qubit for qubit in range(circuit.num_qubits) if qubit not in targets]
    reduced = (
        partial_trace(sum(states[1:], states[0]), others) if others else sum(states[1:], states[0])
    )
    permutation = QuantumCircuit(len(targets))
    order = sorted(targets)
    for place, qubit in enumerate(targets):
        if (at := order.index(qubit)) != place:
            permutation.swap(at, place)
            order[at], order[place] = order[place], order[at]
    return reduced.evolve(permutation)


def in_one_group(circuit, targets):
    """Return whether no cut that separates targets leaves a pure state in a product."""
    state, qubits = Statevector(circuit), range(circuit.num_qubits)
    sides = (side for size in qubits for side in itertools.combinations(qubits, size))
    return all(
        partial_trace(state, side).purity().real < 1 - 1e-9
        for side in sides
        if 0 < len(set(side) & set(targets)) < len(targets)
    )


def random_gate(random, num_qubits, names=None):
    names = [n for n in names or sorted(GATES) if STANDARD[n].num_qubits <= num_qubits]
    name = str(random.choice(names))
    qubits = random.permutation(num_qubits)[: STANDARD[name].num_qubits]
    params = random.uniform(0.6, 2.6, len(STANDARD[name].params))
    return Operation(name, tuple(map(int, qubits)), tuple(map(float, params)))


def circuit_of(operations, num_qubits):
    circuit = QuantumCircuit(num_qubits)
    for op in operations:
        circuit.append(qiskit_gate(op), op.qubits)
    return circuit


def vector_text(vector, digits=12):
    return ", ".join(f"{a.real:.{digits}f}{a.imag:+.{digits}f}i" for a in np.asarray(vector))


def _true_assertion(random, circuit, is_pure):
    """Return a random assertion and whether it holds, or None if that is too close to call."""
    size = random.integers(1, circuit.num_qubits + 1)
    targets = [int(qubit) for qubit in random.permutation(circuit.num_qubits)[:size]]
    listed = ", ".join(f"q[{qubit}]" for qubit in targets)
    state = reduced_state(circuit, targets).data
    kind = random.choice(["sup", "ent", "eq", "eq", "eq"])
    if kind == "sup":
        top = state.diagonal().real.max()
        return None if 0.97 < top < 1 - 1e-9 else (f"assert-sup {listed};", top < 0.99)
    if kind == "ent":
        if not is_pure or size < 2:
            return None
        return f"assert-ent {listed};", in_one_group(circuit, targets)
    vector = np.linalg.eigh(state)[1][:, -1]
    if random.random() < 0.25:
        bug = circuit_of([random_gate(random, size, SIMPLE_GATES)], size)
        vector = Statevector(vector).evolve(bug).data
    fidelity = (vector.conj() @ state @ vector).real
    similarity = random.choice([1, 1, 1, 0.9])
    if similarity**2 - 0.06 < fidelity < (1 - 1e-9 if similarity == 1 else 0.87):
        return None
    holds = fidelity > similarity**2 - 1e-6
    return f"assert-eq {similarity}, {listed} {{ {vector_text(vector)} }}", holds


def random_program(seed):
    """Return a program on up to four qubits, and whether each of its assertions holds."""
    random = np.random.default_rng(seed)
    width, is_dynamic = int(random.integers(2, 5)), seed % 3 == 0
    head = f'OPENQASM 2.0;\ninclude "qelib1.inc";\nqreg q[{width}];\ncreg c[1];\ncreg d[2];\n'
    code, lines, truths = head, [], []
    while len(truths) < 6:
        for _ in range(random.integers(0, 4)):
            op = random_gate(random, width, SIMPLE_GATES)
            call = op.name + (f"({op.params[0]})" if op.params else "")
            line = f"{call} {', '.join(f'q[{qubit}]' for qubit in op.qubits)};"
            if len(op.qubits) == 1 and random.random() < 0.15:
                line = f"{call} q;"
            elif is_dynamic and random.random() < 0.4:
                qubit = f"q[{op.qubits[0]}]"
                line = random.choice(
                    [
                        f"measure {qubit} -> c[0];",
                        f"measure {qubit} -> d[{random.integers(2)}];",
                        f"reset {qubit};",
                        f"if(c==1) {line}",
                        f"if(d=={random.integers(3)}) {line}",
                    ]
                )
            code += line + "\n"
            lines.append(line)
        circuit = QuantumCircuit.from_qasm_str(code)
        if found := _true_assertion(random, circuit, is_pure=not is_dynamic):
            lines.append(found[0])
            truths.append(bool(found[1]))
    return head + "\n".join(lines) + "\n", truths
