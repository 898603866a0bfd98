"""Predicted kill probabilities against real noisy runs of the mutants.

    python dev.py python benchmarks/score_accuracy.py [--mutants 200] [--runs 5] [--backend aer]

Mutants are drawn from random programs of 3 to 6 qubits with every kind of assertion. Most mutants
are certain to die or to survive, so a quarter as many again are drawn from those predicted
between 0.05 and 0.95. Each is written out and run with `--no-simulation --noise calibrated`.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

from qassay import Calibration, parse_program, score
from qassay.configs.options import RunOptions
from qassay.mutation.mutants import generate_mutants
from qassay.pipeline.create import create_run
from qassay.pipeline.direct import finished

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from adequacy.making import mutated_text, random_program

NOISY = Calibration(error_rate_1q=0.001, error_rate_2q=0.01, error_rate_measurement=0.02)
KINDS = ["circuit", "circuit", "vector", "part", "sup", "ent", "loose"]


def population(random, backend, calibration, programs):
    while programs:
        width = int(random.integers(3, 7))
        kinds = random.choice(KINDS, random.integers(1, 4))
        text = random_program(random, width, int(random.integers(4, 13)) * width, kinds)
        program = parse_program(text, require_assertions=False)
        if not program.assertions or len(program.circuit.active_qubits()) < width:
            continue
        programs -= 1
        options = {"calibration": calibration, "shots": [None, 500, 2_000][programs % 3]}
        mutants = {m.id: m for m in generate_mutants(program.circuit, also=["all"])}
        for scored in score(program, backend=backend, **options).mutants:
            yield (
                scored.probability,
                program,
                mutants[scored.id],
                RunOptions(search_seconds=0, **options),
            )


def failure_rate(text, backend, options, runs, random):
    fails = 0
    for seed in random.integers(2**31, size=runs).tolist():
        with tempfile.TemporaryDirectory() as folder:
            by_counts = {"seed": seed, "simulation": False, "noise": "calibrated"}
            request = parse_program(text), backend, options.model_copy(update=by_counts)
            run = create_run([request], Path(folder))
            (result,) = finished(run).results()
        assert result.message is None, result.message
        fails += result.verdict == "fail"
    return fails / runs


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--mutants", type=int, default=200)
    parser.add_argument("--programs", type=int, default=40)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--backend", default="aer")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()
    random = np.random.default_rng(args.seed)
    calibration = NOISY if args.backend == "aer" else None
    everyone = list(population(random, args.backend, calibration, args.programs))
    doubtful = [member for member in everyone if 0.05 < member[0] < 0.95]
    print(f"{len(everyone):,} mutants of {args.programs} programs, {len(doubtful):,} doubtful")
    errors = {}
    for name, members, count in (
        ("all", everyone, args.mutants),
        ("doubtful", doubtful, args.mutants // 4),
    ):
        if not (members and count):
            continue
        pairs = []
        for index in random.choice(len(members), min(count, len(members)), replace=False):
            chance, program, mutant, options = members[index]
            text = mutated_text(program, mutant)
            pairs.append((chance, failure_rate(text, args.backend, options, args.runs, random)))
            if args.verbose and abs(chance - pairs[-1][1]) > 0.35:
                print(
                    pairs[-1], mutant.id, options.shots, [a.text[:40] for a in program.assertions]
                )
        predicted, seen = np.array(pairs).T
        errors[name] = abs(predicted - seen).mean()
        exact = random.binomial(args.runs, predicted, (1_000, len(pairs))) / args.runs
        print(
            f"{name}: {len(pairs)} mutants, {args.runs} runs each. Mean error {errors[name]:.3f} "
            f"(sampling alone gives {abs(exact - predicted).mean():.3f}). Mean chance predicted "
            f"{predicted.mean():.3f}, seen {seen.mean():.3f}. "
            f"Off by over 0.5: {(abs(predicted - seen) > 0.5).sum()}.",
            flush=True,
        )
    return errors["all"] > 0.05


if __name__ == "__main__":
    sys.exit(int(main()))
