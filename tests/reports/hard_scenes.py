"""Real runs that are awkward to show: includes, loops, edits between runs and moving bounds."""

import json
from pathlib import Path

from reports.scenes import CALIBRATION, run

HEAD = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'
DEVICE = "--backend", "sim:honest", "--calibration", "lab.json", "--seed", 1, "--direct"

LIBRARY = """// The parts of a ripple-carry adder.
gate majority a, b, c {
  cx c, b;
  cx c, a;
  ccx a, b, c;
}
gate unmajority a, b, c {
  ccx a, b, c;
  cx c, a;
  cx a, b;
}
"""
ADDER = """include "lib/adder.inc";
qubit[1] carry;
qubit[2] a;
qubit[2] b;
x a[0];
x b[0];
majority carry[0], b[0], a[0];
majority a[0], b[1], a[1];
unmajority a[0], b[1], a[1];
unmajority carry[0], b[0], a[0];
assert b == 2;
"""
NIGHTLY = """qubit[2] q;
qubit[2] r;
h q[0];
{first}cx q[0], q[1];
{stray}assert q[0] == q[1];
for int i in [0:1] {{
  x r[i];
  assert r[i] == 1;
}}
"""
SWEPT = """input float theta;
qubit[3] q;
ry(theta) q[0];
for int i in [0:2] {
  assert q[1] == 1;
}
assert-expect Z(q[0]) == cos(theta / 2) +- 0.2;
rx(1 / (theta - 1.5)) q[2];
"""
ENERGY = """input float theta;
qubit[1] q;
ry(theta) q[0];
assert-expect -7463.249 + 0.001*Z(q[0]) == -7463.248 +- 0.0005;
"""


def _lab(folder: Path, files):
    for name, text in {"lab.json": json.dumps(CALIBRATION), **files}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def adder(folder: Path, *options):
    """Return the score's page of an adder that is tried on 1 + 1, and what the command printed."""
    _lab(folder, {"lib/adder.inc": LIBRARY, "adder.qasm": HEAD + ADDER})
    out = run(folder, "score", "adder.qasm", "--html", "adder.html", *options)
    return folder / "adder.html", out


def edited(folder: Path):
    """Return the history of an assertion that passes twice, and fails under a copy of itself."""
    same = {"first": "", "stray": ""}
    last = {"first": "assert q[0] == q[1];\n", "stray": "x q[1];\n"}
    last["first"] = "cx q[0], q[1];\n" + last["first"] + "cx q[0], q[1];\n"
    for night, parts in enumerate([same, same, last], 1):
        _lab(folder, {"pair.qasm": HEAD + NIGHTLY.format(**parts)})
        run(folder, "run", "pair.qasm", *DEVICE, "--seed", night, "--out", f"edited/{night}")
    out = run(folder, "history", "edited")
    return folder / "edited/history.html", out


def sweep(folder: Path):
    """Return the report on a sweep with a moving bound, repeated failures and one error."""
    _lab(folder, {"moving.qasm": HEAD + SWEPT})
    points = "--param", "theta=0.1:2.9:7", "--no-simulation"
    out = run(folder, "run", "moving.qasm", *DEVICE, *points, "--out", "moving", statuses=[2])
    return folder / "moving/report.html", out


def energy(folder: Path):
    _lab(folder, {"energy.qasm": HEAD + ENERGY})
    out = run(folder, "run", "energy.qasm", *DEVICE, "--param", "theta=0:pi:4", "--out", "energy")
    return folder / "energy/report.html", out


def long_loop(folder: Path):
    """Return the score's page of a line that has thousands of mutants, far down its file."""
    loop = "for int i in [0:79] { x q[0]; cx q[0], q[1]; }\nassert q == 0;\n"
    _lab(folder, {"long.qasm": HEAD + "qubit[2] q;\n" + "\n" * 1000 + loop})
    out = run(folder, "score", "long.qasm", "--html", "long.html")
    return folder / "long.html", out
