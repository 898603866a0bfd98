"""Verdicts on `assert-prob`, `assert-expect` and `assert`, on devices that stray.

    python dev.py python benchmarks/bounds.py [SET ...] [--runs N] [--devices KIND ...]

Each program gets bounds at known distances from Qiskit's exact answer, on either side of it, and
goes through `qassay.verify` with `simulation=False`. A distance is a share of all possible values.
"""

import argparse
import math
import time
from collections import defaultdict

import devices
import numpy as np
from claim_programs import circuits
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp, Statevector
from threadpoolctl import threadpool_limits

import qassay

SMALL = qassay.Calibration(error_rate_1q=0.001, error_rate_2q=0.01, error_rate_measurement=0.02)
LARGE = qassay.Calibration(error_rate_1q=0.0005, error_rate_2q=0.005, error_rate_measurement=0.015)


def some_condition(circuit, random):
    """Return a condition and its probability."""
    shares, values = Statevector(circuit).probabilities(), np.arange(2**circuit.num_qubits)
    top, limit = shares.argmax(), random.integers(1, len(values))
    choices = {
        f"q == {top}": values == top,
        f"q < {limit}": values < limit,
        "q[0] != q[2]": values & 1 != values >> 2 & 1,
    }
    text = str(random.choice([*choices, f"q == {top}"]))
    return text, float(shares @ choices[text])


def some_observable(circuit, random):
    """Return an observable and its value."""
    labels = {"".join(random.choice([*"IXYZZ"], circuit.num_qubits)) for _ in range(2)}
    labels = sorted(labels - {"I" * circuit.num_qubits}) or ["Z" * circuit.num_qubits]
    observable = SparsePauliOp(labels, random.uniform(-1, 1, len(labels)))
    return observable, float(Statevector(circuit).expectation_value(observable).real)


def with_bounds(circuit, distance, random):
    """Add true and false bounds to a circuit. Return whether each holds, and the true value."""
    text, probability = some_condition(circuit, random)
    observable, value = some_observable(circuit, random)
    reach, truths = float(abs(observable.coeffs).sum()), []
    for add, subject, truth, least, span in (
        (qassay.assert_prob, text, probability, 0, 1),
        (qassay.assert_expect, observable, value, -reach, 2 * reach),
    ):
        sides = [s for s in (1, -1) if least < truth + s * distance * span < least + span]
        edge = truth + (side := random.choice(sides)) * distance * span
        for name in ("at_least", "at_most"):
            add(circuit, subject, **{name: edge})
            truths.append(((name == "at_most") == (side > 0), truth))
    return truths


def bounds(count, widths, distance, seed):
    random = np.random.default_rng(seed)
    for _, circuit in circuits(count, widths, seed):
        yield circuit, with_bounds(circuit, distance, random)


def tilted(circuit, probability):
    """Return a circuit that runs forwards and back, and reads zeros with this probability."""
    made = QuantumCircuit(circuit.num_qubits)
    made.ry(2 * math.acos(math.sqrt(probability)), 0)
    made.compose(circuit, inplace=True)
    made.barrier()
    return made.compose(circuit.inverse())


def seventy(count, seed):
    for index, (_, circuit) in enumerate(circuits(count, [3], seed)):
        made = tilted(circuit if index % 3 else QuantumCircuit(3), 0.7)
        qassay.assert_prob(made, "q == 0" if index % 2 else "q[0] == 0", at_least=0.8)
        yield made, [(False, 0.7)]


def always(count, seed):
    """Yield programs that keep a condition, and ones that break it in half of their shots."""
    for _, circuit in circuits(count, [3, 4], seed):
        shares, truths = Statevector(circuit).probabilities(), []
        order = np.argsort(-shares)
        for kept in (order[shares[order] > 1e-12], order[np.cumsum(shares[order]) > 0.5][1:]):
            if 0 < len(kept) < len(shares):
                qassay.assert_always(circuit, " || ".join(f"q == {k}" for k in kept))
                truths.append((shares[kept].sum() > 0.9, shares[kept].sum()))
        yield circuit, truths


def chain(count, seed):
    """Yield the energy of a 100-qubit chain after one layer of its Ising model."""
    random, n = np.random.default_rng(seed), 100
    for _ in range(max(count // 16, 1)):
        circuit, (tilt, turn) = QuantumCircuit(n), random.uniform(0.3, 1.2, 2)
        circuit.ry(tilt, range(n))
        for q in (*range(0, n - 1, 2), *range(1, n - 1, 2)):
            circuit.rzz(turn, q, q + 1)
        terms = [("ZZ", [q, q + 1], -1) for q in range(n - 1)] + [("X", [q], -1) for q in range(n)]
        z, phase = math.cos(tilt), math.cos(turn) + 1j * math.cos(tilt) * math.sin(turn)
        truth = -(n - 1) * z**2 - math.sin(tilt) * ((n - 2) * phase**2 + 2 * phase).real
        energy = SparsePauliOp.from_sparse_list(terms, n)
        qassay.assert_expect(circuit, energy, value=truth, within=8)
        qassay.assert_expect(circuit, energy, at_most=truth - 8)
        yield circuit, [(True, truth), (False, truth)]


SETS = {
    "far": ("0.35 away, 3 qubits", lambda count, seed: bounds(count, [3], 0.35, seed)),
    "near": ("0.01 away, 3 to 5 qubits", lambda count, seed: bounds(count, [3, 4, 5], 0.01, seed)),
    "seventy": ("0.70 against >= 0.8", seventy),
    "always": ("assert, 3 and 4 qubits", always),
    "chain": ("199 terms, 100 qubits", chain),
}


def outcomes(name, kind, count, seed, **options):
    """Yield whether each assertion holds, its true value, and its result."""
    for index, (circuit, truths) in enumerate(SETS[name][1](count, seed)):
        chosen = {"calibration": LARGE if name == "chain" else SMALL, "max_cost": 1e6} | options
        chosen = {"simulation": False} | chosen
        found = qassay.verify(
            circuit, backend=f"sim:{kind}", seed=seed * 10_000 + index, search_seconds=0, **chosen
        )
        for (holds, truth), result in zip(truths, found.assertions, strict=True):
            yield holds, truth, result


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*", default=["far", "seventy"], help=str([*SETS]))
    parser.add_argument("--runs", type=int, default=16, help="programs per set and device")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--devices", nargs="+", default=[*devices.KINDS])
    args = parser.parse_args()
    devices.install()
    threadpool_limits(1)
    print(
        "| set | device | assertions | decided | wrong passes | wrong fails | interval held | s |"
    )
    for name in args.sets:
        for number, kind in enumerate(args.devices):
            start, tally = time.process_time(), defaultdict(int)
            for holds, truth, result in outcomes(name, kind, args.runs, 100 * args.seed + number):
                tally["all"] += 1
                tally["decided"] += result.verdict != "inconclusive"
                tally[result.verdict] += result.verdict == ("fail" if holds else "pass")
                tally["held"] += result.value_low - 1e-6 <= truth <= result.value_high + 1e-6
            count, seconds = tally["all"], time.process_time() - start
            cells = [SETS[name][0], kind, count, f"{tally['decided'] / count:.1%}"]
            cells += [tally["pass"], tally["fail"], f"{tally['held'] / count:.1%}", round(seconds)]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
