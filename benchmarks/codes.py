"""Error-correcting codes from Stim: the time for a large one, planted bugs, and a noisy device.

python dev.py python benchmarks/codes.py [size] [bugs] [device]

Stim judges each planted bug. It samples the changed circuit and reads the detectors against the
reference sample of the right one, so a detector that is flipped for certain counts as changed too.
"""

import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import stim
from measuring import QASSAY, measure

import qassay

CODES = [
    ("repetition_code:memory", 5),
    ("surface_code:rotated_memory_x", 3),
    ("surface_code:rotated_memory_z", 3),
    ("surface_code:unrotated_memory_z", 3),
    ("surface_code:rotated_memory_x", 5),
    ("color_code:memory_xyz", 3),
]
BUGS = ["reversed", "wrong qubit", "missing", "crossed", "read in the wrong order"]


def size():
    circuit = stim.Circuit.generated("surface_code:rotated_memory_z", distance=11, rounds=11)
    with tempfile.TemporaryDirectory() as folder:
        circuit.to_file(path := Path(folder, "surface.stim"))
        command = [*QASSAY, "run", path, "--direct", "--out", Path(folder, "run")]
        usage = measure(command, repeats=1)
        (result,) = json.loads(Path(folder, "run/report.json").read_text())["results"]
    proved = sum(assertion["proved"] for assertion in result["assertions"])
    print(f"Distance 11: {result['verdict']}, {result['slices']} slice, {proved} proved, {usage}")


def planted(circuit, bug, draw):
    """Return a circuit in which one line is wired wrongly."""
    lines = [line.split() for line in str(circuit).split("\n")]
    names = ("M", "MR", "MX", "MY") if bug == "read in the wrong order" else ("CX",)
    words = draw.choice([line for line in lines if line[0] in names])
    a, b = draw.sample(range(1, len(words), 2 if words[0] == "CX" else 1), 2)
    if bug == "reversed":
        words[a], words[a + 1] = words[a + 1], words[a]
    elif bug == "wrong qubit":
        used = {word for line in lines if line[0] == "CX" for word in line[1:]}
        words[a + draw.randrange(2)] = draw.choice(sorted(used - {*words[a : a + 2]}))
    elif bug == "missing":
        del words[a : a + 2]
    else:
        words[a], words[b] = words[b], words[a]
    return stim.Circuit("\n".join(map(" ".join, lines)))


def bugs(count=100):
    draw, tally = random.Random(0), Counter()
    for number in range(count):
        name, distance = CODES[number % len(CODES)]
        right = stim.Circuit.generated(name, distance=distance, rounds=3)
        wrong = planted(right, BUGS[number % len(BUGS)], draw)
        records = wrong.compile_sampler(seed=0).sample(256)
        fired = right.compile_m2d_converter().convert(measurements=records, append_observables=True)
        changed = fired.any(axis=0).tolist()
        for simulation in True, False:
            result = qassay.verify(
                wrong, simulation=simulation, shots=200, seed=number, search_seconds=0
            ).result
            failed = [assertion.verdict == "fail" for assertion in result.assertions]
            what = "changes a detector" if any(changed) else "changes none"
            agrees = "the same detectors as Stim" if failed == changed else "OTHER DETECTORS"
            tally[f"simulation={simulation}", what, str(result.verdict), agrees] += 1
    for key, found in sorted(tally.items()):
        print(f"{', '.join(key)}: {found}")


def device():
    circuit = stim.Circuit.generated("repetition_code:memory", distance=5, rounds=3)
    for simulation in True, False:
        results = [
            qassay.verify(circuit, backend="ibm:fake_fez", simulation=simulation, seed=seed).result
            for seed in range(3)
        ]
        found = ", ".join(f"{r.verdict} ({r.slices} slice, {r.shots:,} shots)" for r in results)
        print(f"Repetition code on ibm:fake_fez, simulation={simulation}: {found}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["size", "bugs", "device"]:
        {"size": size, "bugs": bugs, "device": device}[part]()
