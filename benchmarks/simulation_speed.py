"""How quickly `aer` and the snapshots simulate, beside Aer's own methods in the same run.

    python benchmarks/simulation_speed.py

Times are CPU seconds. Exits 1 if a target is missed.
"""

import sys
import tempfile
import time
from pathlib import Path

from measuring import QASSAY, measure
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error
from qiskit_ibm_runtime.fake_provider import FakeFez

from qassay import Calibration
from qassay.circuits.convert import invert
from qassay.providers import Circuit, Operation, Request
from qassay.providers.circuits import to_qiskit
from qassay.providers.registry import open_provider

RATE = 0.003
HEAD = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'


def mirrored(gates, width):
    """Return the slice of a program that asserts its own state."""
    ends = [Operation("measure", (q,), clbits=(q,)) for q in range(width)]
    barrier = Operation("barrier", tuple(range(width)))
    return Circuit(width, width, (*gates, barrier, *invert(gates), *ends))


def neighbours(width):
    return [(q, q + 1) for start in (0, 1) for q in range(start, width - 1, 2)]


def graph(width):
    plus = [Operation("h", (q,)) for q in range(width)]
    return mirrored([*plus, *(Operation("cz", pair) for pair in neighbours(width))], width)


def ghz(width):
    ladder = [Operation("cx", (q, q + 1)) for q in range(width - 1)]
    return mirrored([Operation("h", (0,)), *ladder], width)


def trotter(width, steps):
    turns = [Operation("rx", (q,), (0.4,)) for q in range(width)]
    step = [*turns, *(Operation("rzz", pair, (0.4,)) for pair in neighbours(width))]
    return mirrored(step * steps, width)


def uniform_noise():
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(RATE, 1), ["h", "rx"])
    model.add_all_qubit_quantum_error(depolarizing_error(RATE, 2), ["cz", "rzz"])
    model.add_all_qubit_readout_error(ReadoutError([[1 - RATE, RATE], [RATE, 1 - RATE]]))
    return model


def compare(label, provider, circuit, peer, *, shots, copies=1):
    """Print both times, and each one's share of all-zero shots. Return ours and the peer's."""
    executable = provider.compile(circuit, seed=1)
    start = time.process_time()
    found = provider.results("", Request("k", [executable] * copies, shots, 1))
    ours = time.process_time() - start
    source = to_qiskit(executable.circuit)
    start = time.process_time()
    result = peer.run([source] * copies, shots=shots, seed_simulator=1).result()
    theirs = time.process_time() - start
    tallies = [result.data(k)["counts"].items() for k in range(copies)]
    peers = sum(n for tally in tallies for key, n in tally if not int(key, 16)) / shots / copies
    zeros = sum(counts.get(0, 0) for counts in found) / shots / copies
    print(
        f"{label}: {ours:.2f} s; Aer {theirs:.2f} s, {theirs / ours:.1f} times as long "
        f"(all zeros: {zeros:.3f} and {peers:.3f})",
        flush=True,
    )
    return ours, theirs


def peak_megabytes(folder, gate, *options):
    body = f"{gate} q[0]; cx q[0], q[1];"
    program = folder / "pair.qasm"
    program.write_text(f"{HEAD}qreg q[2];\n{body}\nassert-eq q {{ {body} }}\n")
    command = [*QASSAY, "run", program, "--direct", "--shots", 10**7, "--seed", 1, *options]
    with tempfile.TemporaryDirectory() as out:
        usage = measure([*command, "--out", Path(out) / "run"], repeats=1)
    print(f"Ten million shots, {gate}{', noisy' * bool(options)}: {usage}, exit {usage.status}")
    return usage.megabytes if usage.status == 0 else float("inf")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        noise = folder / "noise.json"
        noise.write_text(Calibration.uniform(RATE).model_dump_json())
        peak = max(
            peak_megabytes(folder, gate, *options)
            for gate in ("h", "ry(0.7)")
            for options in ((), ("--calibration", noise))
        )

    noisy, fez = open_provider("aer", Calibration.uniform(RATE)), open_provider("ibm:fake_fez")
    peer = AerSimulator(method="stabilizer", noise_model=uniform_noise())
    wide, wide_peer = compare(
        "4,000 noisy shots, graph state of 100", noisy, graph(100), peer, shots=4000
    )
    peer = AerSimulator(method="stabilizer")
    long, _ = compare(
        "100 shots, GHZ state of 1,000", open_provider("aer"), ghz(1000), peer, shots=100
    )
    peer = AerSimulator(method="matrix_product_state", noise_model=uniform_noise())
    compare("200 noisy shots, 5 Trotter steps on 40", noisy, trotter(40, 5), peer, shots=200)
    peer = AerSimulator(noise_model=NoiseModel.from_backend(FakeFez()))
    for width in (4, 10):
        label = f"8 times 200 shots on fake_fez, 4 Trotter steps on {width}"
        compare(label, fez, trotter(width, 4), peer, shots=200, copies=8)

    targets = {
        "The graph state in under 2 s, and a fifth of Aer's time": wide < min(2, wide_peer / 5),
        "The GHZ state in under 10 s": long < 10,
        "Ten million shots in under 300 MB": peak < 300,
    }
    for target, met in targets.items():
        print(f"{'met' if met else 'MISSED'}: {target}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
