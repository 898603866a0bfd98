"""Our survival rates beside the paper's, and where the differences come from.

python dev.py python benchmarks/mutation_rates.py OUT

OUT is the folder that benchmarks/mutation_scale.py filled.
"""

import sys
from collections import defaultdict
from pathlib import Path

import pyarrow.parquet as pq

from qassay.mutation.gates import gate_size
from qassay.mutation.study.folder import StudyFolder
from qassay.mutation.study.survival import correlate

PUBLISHED = Path(__file__).resolve().parents[2] / "shared" / "study" / "verdicts.parquet"

# The figures that the paper's text states, in percent, over its 723,079 mutants.
STATED = {
    "All": 48,
    "Single": 45.5,
    "Multi": 52.2,
    "dominant": 53.5,
    "diverse": 34.7,
    "qpe": 63,
    "vqe": 56.8,
    "graphstate": 28.6,
    "wstate": 27.5,
    "qgan": 13.4,
}

# A published verdict goes under the first cause that applies.
CAUSES = {
    "graphstate": lambda row: row["algorithm"] == "graphstate",
    "groundstate": lambda row: row["algorithm"].startswith("groundstate"),
    "Remove that lost other gates": lambda row: row["loses_other_gates"],
    "Random angle": lambda row: row["random_angle"],
    "Others, up to 12 qubits": lambda row: row["qubits"] <= 12,
    "Others, 13 to 20 qubits": lambda row: row["qubits"] <= 20,
    "Others, wider": lambda row: True,
}


def rows(path, columns=None):
    for batch in pq.ParquetFile(path).iter_batches(columns=columns):
        yield from batch.to_pylist()


def identity(row):
    return row["circuit"], row["operator"], row["position"], row["new_gate"]


def slices(row, gate):
    kinds = "All", row["operator"], gate_size(gate), row["dominance"], row["group"]
    return enumerate(kinds)


def rate(flags):
    return f"{100 * sum(flags) / len(flags):.1f}" if flags else ""


def table(heads, lines):
    print(f"\n| {' | '.join(heads)} |\n|:--|{'--:|' * (len(heads) - 1)}")
    for line in lines:
        print(f"| {' | '.join(map(str, line))} |")


def main(out):
    if not PUBLISHED.is_file():
        return print("Skipped: the reference data folder ../shared is absent.")
    folder = StudyFolder(Path(out))
    summary = folder.summary()
    ours, everything, faults = {}, defaultdict(list), defaultdict(list)
    needed = "circuit operator position new_gate gate dominance group verdict equivalent"
    for row in rows(folder.mutants_path, needed.split()):
        survives = row["verdict"] == "Survivor"
        ours[identity(row)] = survives, row["equivalent"]
        for key in slices(row, row["gate"]):
            everything[key].append(survives)
            if not row["equivalent"]:
                faults[key].append(survives)

    theirs, matched, causes = defaultdict(list), defaultdict(list), defaultdict(list)
    wrongly_killed = []
    for row in rows(PUBLISHED):
        if identity(row) in ours:
            survives, equivalent = ours[identity(row)]
            published = row["verdict"] == "Survivor"
            for key in slices(row, row["old_gate"] or row["new_gate"]):
                theirs[key].append(published)
                matched[key].append(survives)
            cause = next(name for name, applies in CAUSES.items() if applies(row))
            causes[cause].append((published, survives))
            if cause == "graphstate" and equivalent and not row["random_angle"]:
                wrongly_killed.append(not published)

    shared = len(theirs[0, "All"])
    print(f"{summary.mutants:,} mutants of {len(summary.circuits)} circuits, of which")
    print(f"{summary.equivalent:,} are equivalent and {summary.duplicates:,} more are duplicates.")
    print(f"{shared:,} have a published verdict.")
    counted = theirs, matched, everything, faults
    table(
        [
            "Survival, %",
            "Paper's text",
            "Published",
            "Ours, same mutants",
            "Ours, all",
            "Ours, faults",
        ],
        [
            [key[1], STATED.get(key[1], ""), *(rate(column[key]) for column in counted)]
            for key in sorted(everything)
        ],
    )
    lines = []
    for name in filter(causes.__contains__, CAUSES):
        published, mine = zip(*causes[name], strict=True)
        agree = [one == other for one, other in causes[name]]
        shift = f"{100 * (sum(mine) - sum(published)) / shared:+.2f}"
        lines.append([name, f"{len(mine):,}", rate(published), rate(mine), rate(agree), shift])
    table(["Cause", "Mutants", "Published, %", "Ours, %", "Agree, %", "Moves the total by"], lines)
    print(
        f"\nOf graphstate's {len(wrongly_killed):,} equivalent mutants with no random angle, "
        f"the published verdicts kill {sum(wrongly_killed):,}."
    )

    tallies = [circuit.tally for circuit in summary.circuits]
    lines = []
    for metric, _ in summary.circuits[0].metrics:
        found = correlate([getattr(c.metrics, metric) for c in summary.circuits], tallies)
        lines.append([metric, f"{found.by_mutant:+.2f}", f"{found.by_circuit:+.2f}"])
    table(["Pearson r", "By mutant", "By circuit"], lines)
    return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 2 else __doc__)
