"""Right and wrong programs with a known fidelity, as lists of gates with their qubits."""

import numpy as np
import stim
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector, state_fidelity

HEAD = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'
NARROW, WIDE = ("ghz", "graph", "qft", "ansatz"), ("graph", "ghz", "clifford")


def family(name, n, random):
    """Return a correct program."""
    if name == "ghz":
        return [("h", [0])] + [("cx", [int(random.integers(k)), k]) for k in range(1, n)]
    if name == "graph":
        edges = [[k, k + 1] for k in range(n - 1)] + [[n - 1, 0]]
        edges += [[k, k + 5] for k in range(0, n - 6, 3)]
        return [("h", [k]) for k in range(n)] + [("cz", edge) for edge in edges]
    gates = []
    if name == "qft":
        gates = [("x", [k]) for k in range(n) if k == 0 or random.random() < 0.5]
        for j in reversed(range(n)):
            gates += [("h", [j])] + [(f"cu1(pi/{2 ** (j - k)})", [k, j]) for k in range(j)]
    for layer in range({"ansatz": 3, "clifford": 4, "trotter": 2}.get(name, 0)):
        if name == "ansatz":
            for turn in "ry", "rz":
                gates += [(f"{turn}({random.uniform(0, np.pi):.4f})", [k]) for k in range(n)]
            gates += [("cx", [k, k + 1]) for k in range(n - 1) if layer < 2]
        elif name == "clifford":
            words = ["h", "s", "h s", "s h", "x h", "h s h"]
            gates += [(g, [k]) for k in range(n) for g in random.choice(words).split()]
            gates += [(random.choice(["cx", "cz"]), [k, k + 1]) for k in range(layer % 2, n - 1, 2)]
        else:
            gates += [("rx(0.6)", [k]) for k in range(n)]
            for k in (*range(0, n - 1, 2), *range(1, n - 1, 2)):
                gates += [("cx", [k, k + 1]), ("rz(0.5)", [k + 1]), ("cx", [k, k + 1])]
    return gates


def rewritten(name, gates, n, random):
    """Return other gates that make the same state."""
    if name == "ghz":
        order = random.permutation(n).tolist()
        return [(gate, [order[q] for q in qubits]) for gate, qubits in family(name, n, random)]
    if name == "graph":
        edges = [gates[n + k] for k in random.permutation(len(gates) - n)]
        return gates[:n] + [(gate, qubits[::-1]) for gate, qubits in edges]
    other = []
    for gate, qubits in gates:
        last = [("h", qubits[-1:])]
        if gate in ("cx", "cz"):
            other += [*last, ("cz" if gate == "cx" else "cx", qubits), *last]
        else:
            other.append((gate, qubits[::-1] if gate.startswith("cu1") else qubits))
    return other


def code(gates, n, register):
    calls = (f"{gate} {', '.join(f'{register}[{q}]' for q in qubits)};\n" for gate, qubits in gates)
    return f"qreg {register}[{n}];\n" + "".join(calls)


def state(gates, n):
    return Statevector(QuantumCircuit.from_qasm_str(HEAD + code(gates, n, "q")))


def clifford_fidelity(one, other, n):
    def circuit(gates):
        lines = (f"{gate.upper()} {' '.join(map(str, qubits))}" for gate, qubits in gates)
        return stim.Circuit("\n".join(lines))

    simulator, fidelity = stim.TableauSimulator(), 1.0
    simulator.do(circuit(one) + circuit(other).inverse())
    for qubit in range(n):
        fidelity *= (1 + simulator.peek_z(qubit)) / 2
        if not fidelity:
            break
        simulator.postselect_z(qubit, desired_value=False)
    return fidelity


def _local_fidelity(gates, at, removed, new):
    """Return the fidelity after an edit, from the edit's backward light cone alone."""
    qubits, cone = {q for _, on in [*removed, *new] for q in on}, []
    for gate in reversed(gates[:at]):
        if qubits.intersection(gate[1]):
            qubits.update(gate[1])
            cone.insert(0, gate)
    place = {qubit: k for k, qubit in enumerate(qubits)}
    states = [[(g, [place[q] for q in on]) for g, on in cone + more] for more in (removed, new)]
    return state_fidelity(*(state(found, len(place)) for found in states))


def with_bug(name, gates, n, random):
    """Return the program with one gate added, removed or replaced, and its fidelity."""
    clifford = n > 12 and name != "trotter"
    while True:
        at, edit = int(random.integers(len(gates))), random.choice(["add", "remove", "replace"])
        angle = f"({random.uniform(0.3, np.pi):.4f})"
        choices = ["x", "y", "z", "h", "s"] + ["t", "rx" + angle, "ry" + angle] * (not clifford)
        new = [] if edit == "remove" else [(str(random.choice(choices)), gates[at][1][-1:])]
        removed = gates[at : at + (edit != "add")]
        changed = gates[:at] + new + gates[at + len(removed) :]
        if clifford:
            fidelity = clifford_fidelity(gates, changed, n)
        else:
            fidelity = _local_fidelity(gates, at, removed, new)
        if fidelity <= 0.9:
            return changed, fidelity


def programs(count, names, widths, seed):
    """Yield a name, a program's text and its fidelity.

    Every other program has a bug. Half of each kind are written differently from their assertion.
    Up to 6 qubits, a third of the assertions are vectors.
    """
    random = np.random.default_rng(seed)
    for index in range(count):
        name = names[index // 4 % len(names)]
        n = widths[index // 4 // len(names) % len(widths)]
        right = family(name, n, random)
        written = rewritten(name, right, n, random) if index // 2 % 2 else right
        gates, fidelity = with_bug(name, written, n, random) if index % 2 else (written, 1.0)
        body = code(right, n, "r")
        if n <= 6 and random.random() < 1 / 3:
            body = ", ".join(f"{a.real:.8f}{a.imag:+.8f}i" for a in state(right, n).data)
        yield f"{name} {n}", f"{HEAD}{code(gates, n, 'q')}assert-eq q {{\n{body}\n}}\n", fidelity
