"""Verdicts on Trotter, QAOA and dynamic circuits of 20 to 60 qubits, from the counts alone.

    python dev.py python benchmarks/wide_circuits.py [KIND ...] [--seed N] [--log FILE]

Each program goes through `qassay.verify` with `simulation=False` and otherwise default options, on
four devices of devices.py. Every third program has a bug that breaks its assertion. Of the others,
every second equality has its commuting gates in another order than its assertion.
"""

import argparse
import json
import time
from collections import defaultdict
from pathlib import Path

import devices
import numpy as np
from measured_noise import LARGE, MEASURES, line
from programs import HEAD, code, state, with_bug
from qiskit.quantum_info import Pauli
from threadpoolctl import threadpool_limits

import qassay

DEVICES = "coherent", "heating", "crosstalk", "drifting"
ROOM = 0.2
"""How far an expectation's bound reaches on each side: the default tolerance, of a range of 2."""


def layers(family, n, steps, angles, *, reordered=False):
    """Return Trotter steps of an Ising chain, or QAOA on a line with weights."""
    kicks, couplings, weights = angles
    bonds = [*range(0, n - 1, 2), *range(1, n - 1, 2)][:: -1 if reordered else 1]
    gates = [("h", [k]) for k in range(n)] * (family == "qaoa")
    for step in range(steps):
        turns = [(f"rx({kicks[step * (family == 'qaoa')]:.4f})", [k]) for k in range(n)]
        gates += turns * (family == "trotter")
        for k in bonds:
            angle = couplings[step] * weights[k] if family == "qaoa" else couplings[0]
            gates += [("cx", [k, k + 1]), (f"rz({angle:.4f})", [k + 1]), ("cx", [k, k + 1])]
        gates += turns * (family == "qaoa")
    return gates


def random_angles(n, random):
    return random.uniform(0.3, 0.9, 3), random.uniform(0.3, 0.8, 3), random.uniform(0.5, 1.5, n)


def whole_state(family, steps):
    def program(n, case, random):
        angles = random_angles(n, random)
        gates, truth = layers(family, n, steps, angles, reordered=case == 1), 1.0
        if case == 2:
            gates, truth = with_bug("trotter", gates, n, random)
        body = code(layers(family, n, steps, angles), n, "r")
        return f"{code(gates, n, 'q')}assert-eq q {{\n{body}\n}}\n", truth

    return program


def local_value(family, steps):
    """One Z of a Trotter circuit, or the ZZ of one edge of QAOA. Qiskit gives its value."""

    def program(n, case, random):
        gates, first = layers(family, n, steps, random_angles(n, random)), random.integers(n - 9)
        read = [4] if family == "trotter" else [4, 5]

        def is_near(on):
            return all(first <= q < first + 10 for q in on)

        def value(gates):
            near = [(gate, [q - first for q in on]) for gate, on in gates if is_near(on)]
            return state(near, 10).expectation_value(Pauli("Z" * len(read)), read).real

        right, changed, truth = value(gates), gates, 1.0
        while case == 2 and abs(value(changed) - right) < 1.25 * ROOM:
            at = random.choice([k for k, (_, on) in enumerate(gates) if on[-1] - first in read])
            stray = str(random.choice(["x", "h", "s", f"ry({random.uniform(0.3, 3):.4f})"]))
            changed, truth = [*gates[:at], (stray, gates[at][1][-1:]), *gates[at:]], 0.0
        term = " * ".join(f"Z(q[{first + k}])" for k in read)
        return f"{code(changed, n, 'q')}assert-expect {term} == {right:.4f} +- {ROOM};\n", truth

    return program


def ghz_by_measurement(n, case, random):
    """Every other qubit reads the parity of its neighbours, and branches mend those after it."""
    data, spare = range(0, n, 2), range(1, n - 1, 2)
    lines = [f"qreg q[{n}];", *(f"creg m{k}[1];" for k in spare), *(f"h q[{k}];" for k in data)]
    lines += [f"cx q[{k + side}], q[{k}];" for side in (-1, 1) for k in spare]
    lines += [f"measure q[{k}] -> m{k}[0];" for k in spare]
    mends, truth = [f"if(m{k}==1) x q[{later}];" for k in spare for later in data if later > k], 1.0
    if case == 2:
        bug, truth = [("", 0.5), ("z", 0.0), ("x", 0.0), ("s", 0.5)][random.integers(4)]
        if bug:
            mends.append(f"{bug} q[{random.choice(data)}];")
        else:
            del mends[random.integers(len(mends))]
    ladder = [("h", [0]), *(("cx", [k, k + 1]) for k in range(len(data) - 1))]
    claim = f"assert-eq {', '.join(f'q[{k}]' for k in data)} {{\n{code(ladder, len(data), 'r')}}}\n"
    return "\n".join([*lines, *mends, claim]), truth


def repetition_code(n, case, random):
    """Three rounds of syndromes of a logical plus, with resets. The last must be all zeros."""
    spare = range(1, n - 1, 2)
    lines = [f"qreg q[{n}];", *(f"creg m{k}[{len(spare)}];" for k in range(3)), "h q[0];"]
    lines += [f"cx q[{k - 1}], q[{k + 1}];" for k in spare]
    start = len(lines)
    for step in range(3):
        lines += [f"cx q[{k + side}], q[{k}];" for side in (-1, 1) for k in spare]
        lines += [f"measure q[{k}] -> m{step}[{k // 2}]; reset q[{k}];" for k in spare]
    bug, truth = [("x", 0.0), ("h", 0.5)][random.integers(2)] if case == 2 else ("id", 1.0)
    lines.insert(start + 3 * len(spare), f"{bug} q[{random.choice(spare) - 1}];")
    return "\n".join([*lines, "assert m2 == 0;\n"]), truth


def teleportations(n, case, random):
    """Turned qubits are sent side by side, which is not Clifford. One is asserted to arrive."""
    lines, angles = [f"qreg q[{n}];"], random.uniform(0.3, 1.2, n)
    chosen = 3 * int(random.integers(n // 3))
    for k in range(0, n - 2, 3):
        lines += [f"creg a{k}[1]; creg b{k}[1]; ry({angles[k]:.4f}) q[{k}]; h q[{k + 1}];"]
        lines += [f"cx q[{k + 1}], q[{k + 2}]; cx q[{k}], q[{k + 1}]; h q[{k}];"]
        lines += [f"measure q[{k}] -> a{k}[0]; measure q[{k + 1}] -> b{k}[0];"]
        lines += [f"if(b{k}==1) x q[{k + 2}];"] * (case < 2 or k != chosen)
        lines += [f"if(a{k}==1) z q[{k + 2}];"]
    claim = f"assert-expect Z(q[{chosen + 2}]) == {np.cos(angles[chosen]):.4f} +- {ROOM};\n"
    return "\n".join([*lines, claim]), 0.5 if case == 2 else 1.0


KINDS = {
    "trotter-z": (local_value("trotter", 2), 12, (20, 40, 60)),
    "qaoa-zz": (local_value("qaoa", 1), 9, (20, 40, 60)),
    "qaoa-2-zz": (local_value("qaoa", 2), 3, (40,)),
    "trotter-eq": (whole_state("trotter", 1), 3, (40,)),
    "trotter-2-eq": (whole_state("trotter", 2), 3, (40,)),
    "qaoa-eq": (whole_state("qaoa", 1), 6, (20,)),
    "ghz-eq": (ghz_by_measurement, 6, (21, 41)),
    "repetition": (repetition_code, 6, (21, 59)),
    "teleport-z": (teleportations, 6, (21, 60)),
}
"""For each kind: what makes a program, how many there are, and their widths in turn."""

FEWER_DEVICES = {"trotter-eq": ("coherent", "heating", "drifting"), "trotter-2-eq": ("coherent",)}
"""For the kinds that are slowest to simulate."""


def runs(kind, args, logged):
    make, count, widths = KINDS[kind]
    for index in range(args.runs or count):
        n = args.width or widths[index // 3 % len(widths)]
        for device in args.devices or FEWER_DEVICES.get(kind, DEVICES):
            key = [kind, device, n, index, args.seed]
            if row := logged.get(str(key)):
                yield row
                continue
            random = np.random.default_rng([args.seed, index, *f"{kind} {device}".encode()])
            (text, truth), start = make(n, index % 3, random), time.process_time()
            result = qassay.verify(
                qassay.parse_program(HEAD + text),
                search_seconds=0,
                backend=f"sim:{device}:dynamic",
                calibration=LARGE,
                simulation=False,
                seed=int(random.integers(2**31)),
            ).result
            (found,) = result.assertions
            row = {"key": key, "truth": truth, "verdict": str(result.verdict)}
            row |= {"shots": result.shots + result.control_shots, "ratio": result.device_ratio}
            row |= {"interval": [found.fidelity_low, found.fidelity_high]}
            row |= {"seen": found.seen, "seconds": round(time.process_time() - start, 1)}
            if args.log:
                with args.log.open("a") as log:
                    print(json.dumps(row), file=log)
            yield row


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kinds", nargs="*", default=[*KINDS], help=str([*KINDS]))
    parser.add_argument("--runs", type=int, help="programs of each kind, for each device")
    parser.add_argument("--width", type=int)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--devices", nargs="+")
    parser.add_argument("--log", type=Path, help="keep each run here, and skip those that it holds")
    args = parser.parse_args()
    devices.install()
    threadpool_limits(1)
    earlier = args.log.read_text().splitlines() if args.log and args.log.exists() else []
    logged, groups = {str(row["key"]): row for row in map(json.loads, earlier)}, defaultdict(list)
    rows = [row for kind in args.kinds for row in runs(kind, args, logged)]
    for place in 0, 1:
        for row in rows:
            groups[row["key"][place]].append(row)
    print("| " + " | ".join(["", "runs", *MEASURES, "shots", "interval held", "ratio"]) + " |")
    for name, own in (groups | {"all": rows}).items():
        print(line([name, str(len(own))], own))


if __name__ == "__main__":
    main()
