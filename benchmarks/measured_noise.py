"""Verdicts on devices that stray from their calibration, with the noise measured by controls.

    python dev.py --group peers python benchmarks/measured_noise.py [SET ...] [--plot FILE]

Each program goes through `qassay.verify` with `simulation=False`, so that the counts alone decide,
and otherwise default options. Only the set `proved` keeps its simulation. devices.py has the
devices, and programs.py the programs.
"""

import argparse
import json
import statistics
from collections import defaultdict
from pathlib import Path

import devices
import numpy as np
from programs import NARROW, WIDE, programs
from threadpoolctl import threadpool_limits

import qassay

SMALL = qassay.Calibration(error_rate_1q=0.001, error_rate_2q=0.01, error_rate_measurement=0.02)
LARGE = qassay.Calibration(error_rate_1q=0.0005, error_rate_2q=0.005, error_rate_measurement=0.015)
STRAYING = ["honest", "worse", "coherent", "better", "drifting", "crosstalk"]
STRAYING += ["heating", "cooling", "leaky"]
SETS = {
    "narrow": (96, NARROW, range(3, 9), SMALL, STRAYING),
    "wide": (36, WIDE, (20, 50, 100), LARGE, STRAYING),
    "paid": (32, NARROW, range(3, 7), SMALL, ["honest:paid", "worse:paid"]),
    "proved": (64, NARROW, range(3, 7), SMALL, ["honest:paid", "worse:paid"]),
    "broken": (
        48,
        NARROW,
        range(3, 6),
        SMALL,
        ["bad-readout", "overheating", "stuck", "only-noise"],
    ),
}
KEY = "set", "device", "noise", "program"
MEASURES = {
    "false alarms": (lambda f: f == 1, "fail"),
    "correct passed": (lambda f: f == 1, "pass"),
    "bugs caught": (lambda f: f < 1, "fail"),
    "bugs passed": (lambda f: f < 1, "pass"),
}


def runs(name, args, logged):
    count, names, widths, calibration, kinds = SETS[name]
    for index, (label, text, truth) in enumerate(
        programs(args.runs or count, names, widths, args.seed)
    ):
        if name == "proved" and truth < 1:  # No shot is bought for it.
            continue
        program = qassay.parse_program(text)
        for kind in args.devices or kinds:
            for noise in args.noise:
                if (key := (name, kind, noise, f"{index} {label}")) in logged:
                    yield logged[key]
                    continue
                seed = args.seed * 10_000 + index
                options = {"calibration": calibration, "max_cost": 1e6, "seed": seed}
                result = qassay.verify(
                    program,
                    search_seconds=0,
                    backend=f"sim:{kind}",
                    noise=noise,
                    simulation=name == "proved",
                    **options,
                ).result
                (found,) = result.assertions
                row = dict(zip(KEY, key, strict=True)) | {
                    "truth": truth,
                    "verdict": str(result.verdict),
                    "shots": result.shots + result.control_shots,
                    "interval": [found.fidelity_low, found.fidelity_high],
                    "ratio": result.device_ratio,
                }
                if args.log:
                    with args.log.open("a") as log:
                        print(json.dumps(row), file=log)
                yield row


def rates(rows):
    found = {}
    for measure, (applies, verdict) in MEASURES.items():
        own = [row["verdict"] == verdict for row in rows if applies(row["truth"])]
        found[measure] = sum(own) / len(own) if own else np.nan
    return found


def line(key, rows):
    cells = [*key, *(f"{rate:.1%}" for rate in rates(rows).values())]
    cells.append(f"{statistics.mean(row['shots'] for row in rows):,.0f}")
    spans = [(*r["interval"], r["truth"]) for r in rows if r["interval"][0] is not None]
    held = [low - 1e-4 <= truth <= high + 1e-4 for low, high, truth in spans]
    ratios = [row["ratio"] for row in rows if row["ratio"] is not None]
    cells.append(f"{statistics.mean(held):.1%}" if held else "")
    cells.append(f"{statistics.median(ratios):.2f}" if ratios else "")
    return "| " + " | ".join(cells) + " |"


def plot(groups, path):
    import matplotlib.pyplot as plt

    sets = (
        (-0.2, "narrow", "3 to 8 qubits", "#1f6feb"),
        (0.2, "wide", "20 to 100 qubits", "#adb5bd"),
    )
    figure, panels = plt.subplots(3, figsize=(9, 6), layout="constrained", sharex=True)
    for panel, measure in zip(panels, MEASURES, strict=False):
        for offset, name, label, colour in sets:
            heights = [100 * rates(groups[name, kind, "measured"])[measure] for kind in STRAYING]
            bars = panel.bar(
                np.arange(len(STRAYING)) + offset, heights, 0.4, label=label, color=colour
            )
            panel.bar_label(bars, fmt="%.0f", fontsize=8)
        panel.set(title=f"{measure} (%)", ylim=(0, 115))
        panel.set_xticks(range(len(STRAYING)), STRAYING)
        panel.spines[["top", "right"]].set_visible(False)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*", default=[*SETS], help=str([*SETS]))
    parser.add_argument("--runs", type=int, help="programs per set")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--devices", nargs="+")
    parser.add_argument(
        "--noise", nargs="+", default=["measured"], help="measured, calibrated or both"
    )
    parser.add_argument("--log", type=Path, help="keep each run here, and skip those that it holds")
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    devices.install()
    threadpool_limits(1)
    groups = defaultdict(list)
    earlier = args.log.read_text().splitlines() if args.log and args.log.exists() else []
    logged = {tuple(row[name] for name in KEY): row for row in map(json.loads, earlier)}
    for row in (row for name in args.sets for row in runs(name, args, logged)):
        groups[row["set"], row["device"], row["noise"]].append(row)
    columns = ["set", "device", "noise", *MEASURES, "shots", "interval held", "device_ratio"]
    print("| " + " | ".join(columns) + " |")
    print(*(line(key, rows) for key, rows in groups.items()), sep="\n")
    if args.plot:
        plot(groups, args.plot)


if __name__ == "__main__":
    main()
