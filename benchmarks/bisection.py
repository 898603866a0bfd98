"""How often `qassay bisect` finds the first differing layer of a wide circuit on a noisy device.

    python benchmarks/bisection.py [--trials 10] [--backends sim:honest sim:worse]

The circuit has 40 qubits and 16 layers of random Clifford gates, which alone let a device of this
width be simulated. Reading the two files must not give the answer away, so in every layer the
program also applies a Pauli product that stabilizes its state there: another operation, the same
state. One layer has a real bug as well.
"""

import argparse
import random
import tempfile
from pathlib import Path

import devices
import stim

from qassay import Calibration
from qassay.configs.options import RunOptions
from qassay.pipeline.bisection import LayerSearch, request_of
from qassay.pipeline.direct import run_directly

CALIBRATION = Calibration(error_rate_1q=3e-4, error_rate_2q=3e-3, error_rate_measurement=0.01)
NAMES = {"h": "H", "s": "S", "sx": "SQRT_X", "cz": "CZ", "x": "X", "y": "Y", "z": "Z"}


def twins(seed, width=40, depth=16):
    """Return the texts of a program and its reference, and the layer of the bug."""
    generator, state = random.Random(seed), stim.TableauSimulator()
    state.set_num_qubits(width)
    bug, program, reference = generator.randint(1, depth), [], []
    for number in range(1, depth + 1):
        layer = [(generator.choice(["h", "s", "sx"]), q) for q in range(width)]
        layer += [("cz", q, q + 1) for q in range(number % 2, width - 1, 2)]
        wrong = layer
        while number == bug and _after(state, wrong) == _after(state, layer):
            k = generator.randrange(len(layer))
            other = [(generator.choice("xzh"), layer[k][1])] * generator.randint(0, 1)
            wrong = layer[:k] + other + layer[k + 1 :]
        stabilizer = state.current_inverse_tableau().inverse().z_output(generator.randrange(width))
        harmless = [("ixyz"[stabilizer[q]], q) for q in stabilizer.pauli_indices()]
        program.append(harmless + wrong)
        reference.append(layer)
        state.do_circuit(_circuit(layer))
    return _text(program, width), _text(reference, width), bug


def _circuit(gates):
    return stim.Circuit("\n".join(" ".join([NAMES[name], *map(str, on)]) for name, *on in gates))


def _after(state, gates):
    copy = state.copy()
    copy.do_circuit(_circuit(gates))
    return copy.canonical_stabilizers()


def _text(layers, width):
    lines = ["OPENQASM 2.0;", 'include "qelib1.inc";', f"qreg q[{width}];"]
    for layer in layers:
        lines += [f"{name} {', '.join(f'q[{q}]' for q in on)};" for name, *on in layer]
        lines.append("barrier q;")
    return "\n".join(lines) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--backends", nargs="+", default=["sim:worse"])
    args = parser.parse_args()
    devices.install()
    for backend in args.backends:
        hits, rounds = 0, []
        for seed in range(args.trials):
            *texts, bug = twins(seed)
            with tempfile.TemporaryDirectory() as folder:
                paths = [Path(folder) / name for name in ("program.qasm", "reference.qasm")]
                for path, text in zip(paths, texts, strict=True):
                    path.write_text(text)
                options = RunOptions(
                    search_seconds=0,
                    seed=seed,
                    calibration=CALIBRATION,
                    max_cost=1e6,
                    simulation=False,
                )
                search = LayerSearch.start(request_of(*paths, {}, backend, options), Path(folder))
                found = search.finish(run_directly)
            hits += found.layer == bug and found.rounds <= 6
            rounds.append(found.rounds)
            print(
                f"{backend} seed {seed}: bug in {bug}, {len(found.candidates)} candidates, found "
                f"{found.earliest_layer} to {found.layer} in {found.rounds} rounds",
                flush=True,
            )
        print(f"{backend}: {hits} of {args.trials} in {min(rounds)} to {max(rounds)} rounds")


if __name__ == "__main__":
    main()
