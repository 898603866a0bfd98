"""What Prefect adds to a campaign, and how a campaign's time grows with its programs.

    python benchmarks/campaign.py [--programs 100] [--repeats 2]

Each figure is the least of its repeats of the whole `qassay campaign` command, server included.
Start-up is the time of a campaign with one program, which imports and opens all that the others do.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BACKENDS = ["aer", "ibm:fake_manila", "braket:local"]
MAX_OVERHEAD = 1.5
MAX_GROWTH = 12.0


def program(seed):
    """Return a correct program on 2 to 4 qubits, with two assertions."""
    draw = random.Random(seed)
    width = draw.randint(2, 4)
    gates = [f"ry({draw.uniform(1, 2):.4f}) q[0];"]
    gates += [f"cx q[{i}], q[{i + 1}];" for i in range(width - 1)]
    gates.append(f"rz({draw.uniform(0, 3):.4f}) q[{draw.randrange(width)}];")
    body = "\n".join([f"qreg q[{width}];", *gates])
    assertions = f"assert-sup q[0];\nassert-eq q {{\n{body}\n}}"
    return f'OPENQASM 2.0;\ninclude "qelib1.inc";\n{body}\n{assertions}\n'


def measure(folder, count, backends, direct):
    """Return the wall and CPU seconds of one campaign."""
    work = Path(tempfile.mkdtemp(dir=folder))
    for seed in range(count):
        (work / f"p{seed:04}.qasm").write_text(program(seed))
    tables = "".join(f'[[backends]]\nname = "{name}"\n' for name in backends)
    (work / "c.toml").write_text(f'programs = ["*.qasm"]\nseed = 1\n{tables}')
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_")}
    environment |= {"PREFECT_HOME": str(folder / "prefect"), "AWS_EC2_METADATA_DISABLED": "true"}
    command = [sys.executable, "-m", "qassay", "campaign", "c.toml", "--json"]
    cpu, start = sum(os.times()[2:4]), time.perf_counter()
    done = subprocess.run(
        command + ["--direct"] * direct, cwd=work, env=environment, capture_output=True, text=True
    )
    figures = time.perf_counter() - start, sum(os.times()[2:4]) - cpu
    results = json.loads(done.stdout or "{}").get("results", [])
    errors = [result["message"] for result in results if result["verdict"] == "error"]
    if errors or len(results) != count * len(backends):
        sys.exit(f"The campaign did not run: {errors[:1] or done.stderr}")
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--programs", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--backends", nargs="+", default=BACKENDS)
    args = parser.parse_args()
    small, large = args.programs // 10, args.programs
    modes = {"direct": True, "prefect": False}

    samples = {}
    with tempfile.TemporaryDirectory() as name:
        measure(Path(name), 1, args.backends, direct=False)  # Creates Prefect's database.
        for _ in range(args.repeats):
            # One program more than is counted, since start-up includes the first.
            for count in (0, small, large):
                for mode, direct in modes.items():
                    wall, cpu = measure(Path(name), count + 1, args.backends, direct)
                    samples.setdefault((mode, count), []).append((wall, cpu))
                    print(
                        f"{mode:8} 1 + {count:<4} programs: {wall:6.1f} s, {cpu:6.1f} s of CPU, "
                        f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores",
                        flush=True,
                    )

    met = True
    for column, clock in enumerate(["wall", "CPU"]):
        least = {key: min(sample[column] for sample in found) for key, found in samples.items()}
        work = {key: seconds - least[key[0], 0] for key, seconds in least.items()}
        overhead = work["prefect", large] / work["direct", large]
        print(
            f"\n{clock} time, start-up aside: {work['prefect', large]:.1f} s through Prefect, "
            f"{work['direct', large]:.1f} s direct: {overhead:.2f} times (at most {MAX_OVERHEAD})"
        )
        growth = {mode: work[mode, large] / work[mode, small] for mode in modes}
        for mode, factor in growth.items():
            print(f"  {mode}: {large} programs take {factor:.1f} times as long as {small}")
        if clock == "wall":
            # A ratio below zero means that noise outweighed the work.
            met = 0 < overhead <= MAX_OVERHEAD and all(0 < g <= MAX_GROWTH for g in growth.values())
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
