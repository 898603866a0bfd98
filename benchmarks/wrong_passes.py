"""A hunt for wrong passes: random wrong programs, on every offline backend, against an oracle.

    python dev.py python benchmarks/wrong_passes.py [--runs N] [--start SEED] [--workers N]

Each seed is one run: a program, a backend and options. An even seed has the default rule, under
which no false assertion may pass. An odd one has `simulation=False`, under which none may pass that
loses more than twice the tolerance. Some programs are built to be past simulation. If they get no
proof, only the counts are left, so they are held to the second limit, and their passes are listed.
No run asks for weaker evidence by `max_inputs` or `noise`. One program in twelve is correct, to
show that a pass is within reach.

It exits 1 on a wrong pass, a wrong proof or a traceback, and says how to repeat each.
wrong_passes_programs.py has the programs, and devices.py the devices that stray.
"""

import argparse
import math
import re
import sys
import tempfile
import time
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path

import devices
import numpy as np
from qiskit.circuit.library import RZZGate
from qiskit_aer import AerSimulator, noise
from threadpoolctl import threadpool_limits
from wrong_passes_oracle import pick
from wrong_passes_programs import Program, program

import qassay

# For one-qubit gates, two-qubit gates and readout.
RATES = [(1e-4, 1e-3, 2e-3), (5e-4, 5e-3, 0.01), (0, 0, 0), (1e-3, 0.01, 0.02), (3e-3, 0.03, 0.05)]
WIDE = "clifford", "line"
NOT_IN_AER = ["ch", "cs", "csdg", "csx", "crx", "cry", "crz", "cu", "cu3"]
SNAPSHOTS = {
    "static": ["manila", "lima", "nairobi", "guadalupe", "torino"],
    "dynamic": ["torino", "fez"],
    "clifford": ["torino", "fez"],
}
SHAPES = ["static", "dynamic", "long", "toffolis", "clifford", "line"]
# How often each shape of program goes to each place. Where 0, it would be refused, or slow.
PLACES = {
    "aer": (6, 15, 30, 55, 8, 30),
    "aer:exact": (4, 10, 10, 35, 4, 5),
    "aer:mps": (2, 2, 0, 0, 0, 0),
    "noisy aer": (14, 35, 30, 10, 20, 0),
    "braket:local": (3, 0, 0, 0, 0, 0),
    "snapshot": (3, 3, 0, 0, 2, 0),
    "plug-in": (28, 0, 0, 0, 35, 20),
    "paid plug-in": (22, 0, 0, 0, 23, 20),
    "own backend": (2, 8, 0, 0, 0, 0),
    "check": (16, 27, 30, 0, 8, 25),
}
# Below this, a loss may be the oracle's rounding or qassay's.
ROUNDING = 1e-7


@dataclass
class Run:
    """One seed's program and options, and what came of them.

    Attributes:
        device: The backend's name or, where the hunt runs Aer itself, what its noise is like.
        outcome: The verdict on the assertion that loses most, or `refused`, or `traceback`.
        passed_loss: The greatest loss of an assertion that passed.
        passed_unproved: Whether a false assertion that is past simulation passed by default.
        findings: Whatever must not happen.
    """

    seed: int
    family: str
    program: Program
    place: str
    device: str
    options: dict
    outcome: str = ""
    cause: str = ""
    proved: bool | None = None
    passed_loss: float = 0.0
    passed_unproved: bool = False
    findings: list[str] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def mode(self):
        return "default" if self.options.get("simulation", True) else "no simulation"

    @property
    def is_wrong(self):
        return max(self.program.losses) > ROUNDING

    @property
    def tolerance(self):
        return self.options.get("tolerance", 0.1)


def plan(seed):
    """Return the run of a seed, not yet made."""
    random = np.random.default_rng(seed)
    options = {"seed": seed} | ({"simulation": False} if seed % 2 else {})
    if random.random() < 0.2:
        options["tolerance"] = pick(random, [0.03, 0.05, 0.2])
    limit = 2 * options.get("tolerance", 0.1)
    small = 10 ** random.uniform(-4, math.log10(limit))
    near, gross = limit * random.uniform(1.01, 1.25), random.uniform(limit, 1)
    aim = pick(
        random, [0, near, near, near, gross, gross, small] + [near if seed % 2 else small] * 5
    )
    family, found = program(random, aim)
    weights = np.array([*PLACES.values()])[:, SHAPES.index(found.shape)]
    device = place = str(random.choice([*PLACES], p=weights / weights.sum()))
    is_wide = found.shape in WIDE
    if place == "aer:exact" and seed % 2:  # It has no counts.
        device = place = "aer"
    one, two, readout = pick(random, RATES[: 3 if is_wide else None])
    if not place.startswith(("aer", "snapshot")) and (place != "braket:local" or seed % 6 < 2):
        options["calibration"] = qassay.Calibration(
            error_rate_1q=one, error_rate_2q=two, error_rate_measurement=readout
        )
    if place == "noisy aer":
        device = "aer"
    elif place == "snapshot":
        device = f"ibm:fake_{pick(random, SNAPSHOTS[found.shape])}"
    elif place == "plug-in":
        device = f"sim:{pick(random, [*devices.KINDS])}"
    elif place == "paid plug-in":
        device = f"sim:{pick(random, [*devices.KINDS])}:paid"
        options["max_cost"] = round(10 ** random.uniform(-1, 3), 2)  # A first round is 0.4 or more.
    elif place == "own backend":
        device = pick(random, ["honest", "better", "worse", "coherent"])
    elif place == "check":  # It has no controls, so the device must keep its calibration.
        device = pick(random, ["honest", "better", "perfect"])
        device = "perfect" if is_wide else device
    # With noise these are simulated shot by shot, so they get one round, and few shots.
    is_slow = found.shape not in ("static", "clifford") and place not in ("aer", "aer:exact")
    is_slow |= place == "check" and is_wide
    if random.random() < 0.4 or place in ("check", "own backend", "braket:local") or is_slow:
        many = [] if is_slow else [1_000, 4_000, 20_000]
        options["shots"] = pick(random, [1, 10, 50, 200, 200, 500, 500, *many])
    if random.random() < 0.1:
        options["optimize"] = False
    return Run(seed, family, found, place, device, options)


def aer_with_noise(kind, calibration, **options):
    """Return Aer with so many times the stated noise, or with a coherent error besides."""
    scale = {"perfect": 0, "better": 1 / 3, "worse": 2.5}.get(kind, 1)
    model, flip = noise.NoiseModel(), scale * calibration.error_rate_measurement
    one = noise.depolarizing_error(scale * calibration.error_rate_1q, 1)
    two = noise.depolarizing_error(scale * calibration.error_rate_2q, 2)
    if kind == "coherent":
        two = two.compose(noise.coherent_unitary_error(RZZGate(0.2).to_matrix()))
    model.add_all_qubit_quantum_error(one, ["u", "u3", "h", "x", "sx", "rx", "ry"])
    model.add_all_qubit_quantum_error(two, ["cx", "cz"])
    model.add_all_qubit_readout_error([[1 - flip, flip], [flip, 1 - flip]])
    return AerSimulator(noise_model=model, max_parallel_threads=1, **options)


def prepare_and_check(run, parsed):
    options = dict(run.options)
    seed, shots, optimize = options.pop("seed"), options.pop("shots"), options.pop("optimize", True)
    slices = qassay.prepare(parsed, optimize=optimize, **options)
    method = "density_matrix" if run.program.shape == "static" else "statevector"
    method = "matrix_product_state" if run.program.shape in WIDE else method
    aer = aer_with_noise(run.device, options["calibration"], method=method)

    def counts_of(piece):
        circuit = piece.to_qiskit().decompose(NOT_IN_AER, reps=2)
        return aer.run(circuit, shots=shots, seed_simulator=seed).result().get_counts()

    counts = [counts_of(piece) if piece.needs_counts else {} for piece in slices]
    return qassay.check(slices, counts, bit_order="qiskit", **options)


def verify(run):
    parsed = qassay.parse_program(run.program.text)
    if run.place == "check":
        return prepare_and_check(run, parsed)
    backend = run.device
    if run.place == "own backend":
        backend = aer_with_noise(run.device, run.options["calibration"])
    with tempfile.TemporaryDirectory() as folder:
        return qassay.verify(
            parsed, backend=backend, out=Path(folder, "run"), search_seconds=0, **run.options
        )


def judge(run, assertions):
    """Compare qassay's verdicts with the oracle's losses."""
    losses = run.program.losses
    for found in assertions:
        loss, proved = losses[found.number - 1], found.model_dump().get("proved")
        simulated = run.mode == "default" or found.kind in ("ent", "equiv")
        if simulated and run.program.is_past_simulation and proved is None:
            simulated = False
            run.passed_unproved |= found.verdict == "pass" and loss > ROUNDING
        what = f"line {found.line}, which loses {loss:.4g}: {found.reason}"
        if found.verdict == "pass":
            run.passed_loss = max(run.passed_loss, loss)
            if loss > (ROUNDING if simulated else 2 * run.tolerance):
                run.findings.append(f"Wrong pass of {what}")
        if (proved and loss > ROUNDING) or (proved is False and loss < 1e-12):
            run.findings.append(f"Wrong proof of {what}")
    main = max(assertions, key=lambda a: (losses[a.number - 1] * run.is_wrong, a.verdict != "pass"))
    run.outcome, run.proved = str(main.verdict), main.model_dump().get("proved")


def attempt(run):
    """Make a run and judge it. Return what qassay said."""
    try:
        found = verify(run)
        judge(run, found.assertions)
    except (qassay.InputError, qassay.BackendError) as error:
        found = error
        run.outcome, run.cause = "refused", re.sub(r"\S*[\d/]\S*", "…", str(error))[:90]
    except Exception:
        found = run.outcome = "traceback"
        run.findings.append(traceback.format_exc())
    return found


def hunt(seed, show=False):
    """Return the run of a seed, made and judged."""
    start, run = time.process_time(), plan(seed)
    if show:
        print(run.program.text, run.program.losses, run.place, run.device, run.options, sep="\n")
    found = attempt(run)
    if show:
        print(found)
    run.seconds = time.process_time() - start
    return run


def table(title, runs, group):
    """Print the runs of each group and mode: wrong programs, then correct ones."""
    outcomes = ["fail", "inconclusive", "refused", "pass"]
    columns = [title, "mode", "wrong programs", "with no proof", *outcomes]
    columns += ["worst loss passed, in tolerances", "findings", "correct passed", "CPU s a run"]
    print("\n| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    groups = defaultdict(list)
    for run in runs:
        groups[group(run), run.mode].append(run)
    for key, own in sorted(groups.items()):
        wrong = Counter(run.outcome for run in own if run.is_wrong)
        right = Counter(run.outcome for run in own if not run.is_wrong)
        unproved = sum(run.is_wrong and run.proved is None and not run.cause for run in own)
        cells = [*key, wrong.total(), unproved, *(wrong[outcome] for outcome in outcomes)]
        cells.append(f"{max(run.passed_loss / run.tolerance for run in own):.2f}")
        cells += [sum(bool(run.findings) for run in own), f"{right['pass']} of {right.total()}"]
        cells.append(f"{np.mean([run.seconds for run in own]):.2f}")
        print("| " + " | ".join(map(str, cells)) + " |")


def start_worker():
    devices.install()
    threadpool_limits(1)


def report(runs):
    table("assertion", runs, lambda run: run.program.kind)
    table("family", runs, lambda run: run.family)
    table("place", runs, lambda run: run.place)
    table("runs", runs, lambda run: "all")
    unproved = [run.seed for run in runs if run.passed_unproved]
    print(f"\nFalse, past simulation, and passed by default: {len(unproved)}. Seeds: {unproved}")
    print("\nRefused:")
    for cause, count in Counter(run.cause for run in runs if run.cause).most_common():
        print(f"{count:5} {cause}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=3_300)
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--default-only", action="store_true", help="take only even seeds")
    args = parser.parse_args()
    step = 1 + args.default_only
    seeds = range(args.start + args.start % step, sys.maxsize, step)[: args.runs]
    runs = []
    with ProcessPoolExecutor(args.workers, get_context("spawn"), start_worker) as pool:
        for run in pool.map(hunt, seeds, [args.runs == 1] * args.runs):
            runs.append(run)
            for finding in run.findings:
                print(f"{run.family} on {run.place} ({run.device}), {run.mode}. {finding}")
                print(f"  To repeat it: --start {run.seed} --runs 1", flush=True)
            if len(runs) % 100 == 0:
                print(f"{len(runs)} of {args.runs} runs", file=sys.stderr)
    report(runs)
    return any(run.findings for run in runs)


if __name__ == "__main__":
    sys.exit(main())
