"""`score` and `diagnose` past 20 qubits: their time, and their agreement with real runs.

    python dev.py python benchmarks/score_wide.py [--mutants 12] [--only NAME] [--noisy]

Each sampled mutant is written out and run on the simulator. Half of the sample is drawn from the
survivors. A run may be unable to simulate a wide mutant that is not Clifford; those are counted.
"""

import argparse
import random
import sys
import time
from pathlib import Path

from qassay import QassayError, diagnose, parse_program, score, verify

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from adequacy.wide_programs import (  # noqa: E402
    adder,
    asserting,
    graph_state,
    surface_code,
    trotter,
)

MOST_SECONDS = 30
ENERGY = " + ".join(f"Z(q[{k}])*Z(q[{k + 1}])" for k in range(39))
PROGRAMS = {
    "graph": asserting(graph_state(), 100),
    "surface": surface_code(5, 3),
    "adder": adder(16),
    "trotter": asserting(trotter(40), 40),
    "energy": "\n".join(["qreg q[40];", *trotter(40), f"assert-expect {ENERGY} == 11.9 +- 0.3;"]),
}


def mutated(text, mutant):
    """Return a mutant's text. A gate added at the end goes before the closing assertion."""
    if mutant.edit.endswith(" at the end"):
        before, word, last = text.rpartition("\nassert")
        return f"{before}\n{mutant.edit[4:-11]};{word}{last}"
    return text[: mutant.span[0]] + mutant.replacement + text[mutant.span[1] :]


def timed(function, *args, **options):
    start = time.process_time()
    return function(*args, **options), time.process_time() - start


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--mutants", type=int, default=12)
    parser.add_argument("--only", nargs="*", default=[*PROGRAMS, "diagnose"])
    parser.add_argument("--noisy", action="store_true")
    args = parser.parse_args()
    options = {"calibration": ROOT / "configs" / "superconducting.json"} if args.noisy else {}
    generator, good = random.Random(1), True
    for name in (name for name in PROGRAMS if name in args.only):
        found, seconds = timed(score, parse_program(PROGRAMS[name]), **options)
        print(
            f"{name}: {found.score:.1%} of {found.total:,} mutants in {seconds:.1f} s", flush=True
        )
        killed = [mutant for mutant in found.mutants if not mutant.reason]
        sample = generator.sample(found.survivors, min(args.mutants // 2, len(found.survivors)))
        sample += generator.sample(killed, min(args.mutants - len(sample), len(killed)))
        agreed = []
        for mutant in sample:
            try:
                verdict = verify(
                    parse_program(mutated(found.source, mutant)),
                    search_seconds=0,
                    seed=1,
                    simulation=False,
                    **options,
                ).verdict
            except QassayError:
                continue
            agreed.append((verdict == "fail") == (not mutant.reason))
            if not agreed[-1]:
                print(f"  line {mutant.line}: {mutant.edit}: {mutant.probability}, but {verdict}")
        print(f"  {sum(agreed)} of {len(agreed)} runs agree; {len(sample) - len(agreed)} not run")
        good &= seconds < MOST_SECONDS and sum(agreed) >= 0.9 * len(agreed)
    gates = graph_state()
    for stray in ("s q[44];", "t q[57];", "cx q[81], q[12];") * ("diagnose" in args.only):
        text = asserting([*gates[:170], stray, *gates[170:]], 100, gates)
        found, seconds = timed(diagnose, parse_program(text))
        first = found.places[0]
        print(f"graph with {stray} on line 172: line {first.line}, {first.why}, in {seconds:.1f} s")
        good &= seconds < MOST_SECONDS and first.line == 172
    return not good


if __name__ == "__main__":
    sys.exit(int(main()))
