"""How often the engine, given the study's draws, reaches the study's published verdict.

python dev.py --group peers python benchmarks/mutation_agreement.py [--max-qubits 12]
"""

import argparse
import sys
from collections import Counter, defaultdict
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from qassay.language.parser import load_program
from qassay.mutation.engine import judge_mutants
from qassay.mutation.mutants import generate_mutants
from qassay.mutation.oracles import seeded_draws

STUDY = Path(__file__).resolve().parents[2] / "shared" / "study"
TARGET = 0.995


def published(min_qubits, max_qubits):
    """Return, by circuit, the verdicts that a rerun can be expected to repeat."""
    comparable = (
        (pc.field("qubits") >= min_qubits)
        & (pc.field("qubits") <= max_qubits)
        & ~pc.field("random_angle")
        & ~pc.field("loses_other_gates")
        & (pc.field("algorithm") != "graphstate")
    )
    rows = defaultdict(list)
    for row in pq.read_table(STUDY / "verdicts.parquet", filters=comparable).to_pylist():
        rows[row["circuit"]].append(row)
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--min-qubits", type=int, default=1)
    parser.add_argument("--max-qubits", type=int, default=12)
    options = parser.parse_args()
    if not STUDY.is_dir():
        return print("Skipped: the reference data folder ../shared is absent.")
    compared, agreed = Counter(), Counter()
    for name, rows in published(options.min_qubits, options.max_qubits).items():
        path = STUDY / "circuits" / f"{name}.qasm"
        circuit = load_program(path, require_assertions=False).circuit
        known = {(m.operator, m.position, m.new_gate): m for m in generate_mutants(circuit)}
        mutants = [known[row["operator"], row["position"], row["new_gate"]] for row in rows]
        algorithm = rows[0]["algorithm"]
        dominant = rows[0]["dominance"] == "dominant" and not algorithm.startswith("groundstate")
        judged = judge_mutants(circuit, mutants, dominant=dominant, draws=seeded_draws())
        same = sum(ours == row["verdict"] for ours, row in zip(judged.verdicts, rows, strict=True))
        for key in (algorithm, "all"):
            compared[key] += len(rows)
            agreed[key] += same
    print("| Algorithm | Compared | Differ | Agreement |\n|---|---:|---:|---:|")
    for key in sorted(compared, key=lambda key: (key == "all", key)):
        count, same = compared[key], agreed[key]
        print(f"| {key} | {count:,} | {count - same:,} | {same / count:.3%} |")
    return int(agreed["all"] < TARGET * compared["all"])


if __name__ == "__main__":
    sys.exit(main())
