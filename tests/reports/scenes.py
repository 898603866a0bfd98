"""Real runs whose pages the browser tests read, and the manual shows."""

import contextlib
import io
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import devices

from qassay.cli.main import main
from qassay.providers import registry

HEAD = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'
BELL = HEAD + "qreg q[2];\nh q[0];\ncx q[0], q[1];\nassert-eq q { 1, 0, 0, 1 }\n"
TILT = """qreg q[3];
ry(0.9) q[0];
cx q[0], q[1];
assert-ent q[0], q[1];
cx q[1], q[2];
assert-eq q { ry(0.9) q[0]; cx q[0], q[1]; cx q[1], q[2]; }
"""
SWEPT = """OPENQASM 3.0;
include "stdgates.inc";
input float theta;
qubit[2] q;
ry(theta) q[0];
cx q[0], q[1];
assert-eq q { 1, 0, 0, 1 }
assert-expect X(q[0])*X(q[1]) >= 0.7;
"""
KINDS = {
    "claims.qasm": """qreg q[2];
ry(0.9) q[0];
cx q[0], q[1];
assert q[0] == q[1];
assert q == 0;
assert-prob (q == 3) >= 0.4;
assert-expect Z(q[0]) == 0.6 +- 0.2;
assert-expect X(q) <= 0.2;
""",
    "copy.qasm": """qreg a[2];
qreg b[2];
forall a;
cx a[0], b[0];
cx a[0], b[1];
assert a == old(a);
assert b == old(a);
""",
    "swaps.qasm": """gate whole a, b { swap a, b; }
gate three a, b { cx a, b; cx b, a; cx a, b; }
gate two a, b { cx a, b; cx b, a; }
assert-equiv three, whole;
assert-equiv two, whole;
""",
}
CALIBRATION = {"error_rate_1q": 0.001, "error_rate_2q": 0.01, "error_rate_measurement": 0.02}
CAMPAIGN = """programs = ["bell.qasm", "tilt.qasm"]
seed = {night}
max_cost = 500
[[backends]]
name = "aer"
[[backends]]
name = "sim:lab:paid"
calibration = "lab.json"
shots = 1000
max_device_ratio = 2
"""


def run(folder, *args, statuses=(0, 1)):
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.redirect_stderr(out),
        patch.dict(registry._BUILT_IN, sim="devices:Simulated"),
    ):
        assert main([*map(str, args)]) in statuses, out.getvalue()
    return out.getvalue()


def graph_state(folder: Path, width, *options):
    """Return the report on a line of qubits, one of which has a stray gate."""
    pairs = [k for start in (0, 1) for k in range(start, width - 1, 2)]
    gates = [f"h q[{k}];" for k in range(width)] + [f"cz q[{k}], q[{k + 1}];" for k in pairs]
    cut = width + width // 2
    lines = [f"qreg q[{width}];", *gates[:cut], f"s q[{width * 37 // 100}];", *gates[cut:]]
    (folder / "graph.qasm").write_text(HEAD + "\n".join([*lines, "assert-eq q {", *gates, "}\n"]))
    (folder / "lab.json").write_text(json.dumps(CALIBRATION))
    run(folder, "run", "graph.qasm", "--direct", "--seed", 1, "--out", f"graph{width}", *options)
    return folder / f"graph{width}/report.html"


def sweep(folder: Path):
    (folder / "swept.qasm").write_text(SWEPT)
    (folder / "lab.json").write_text(json.dumps(CALIBRATION))
    device = "--backend", "sim:honest", "--calibration", "lab.json", "--seed", 1, "--direct"
    points = "theta=0.5,1,1.5707963,2,2.5"
    run(folder, "run", "swept.qasm", *device, "--param", points, "--out", "swept")
    return folder / "swept/report.html"


def nights(folder: Path, scales):
    """Return the last report and the history of a paid device that has these factors on its noise.

    On the last night one program loses a gate.
    """
    (folder / "lab.json").write_text(json.dumps(CALIBRATION))
    (folder / "bell.qasm").write_text(BELL)
    for night, scale in enumerate(scales, 1):
        text = TILT.replace("cx q[0], q[1];\n", "", night == len(scales))
        (folder / "tilt.qasm").write_text(HEAD + text)
        (folder / "nightly.toml").write_text(CAMPAIGN.format(night=night))
        with patch.dict(devices.KINDS, lab=devices.Noise(scale=scale)):
            run(folder, "campaign", "nightly.toml", "--direct", "--out", f"nights/{night}")
        manifest = folder / f"nights/{night}/run.json"
        time = datetime.now(UTC) - timedelta(days=len(scales) - night)
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"created": str(time)}))
    run(folder, "history", "nights")
    return folder / f"nights/{len(scales)}/report.html", folder / "nights/history.html"


def score(folder: Path):
    (folder / "scored.qasm").write_text(HEAD + TILT + "t q[2];\n")
    (folder / "lab.json").write_text(json.dumps(CALIBRATION))
    noise = "--calibration", "lab.json", "--shots", 100
    run(folder, "score", "scored.qasm", *noise, "--html", "score.html")
    return folder / "score.html"


def study(folder: Path):
    for name, text in {"a": "h q[0]; cx q[0], q[1];", "b": "x q; t q[1]; h q[0];"}.items():
        (folder / f"{name}.qasm").write_text(f"{HEAD}qreg q[2]; creg c[2]; {text} measure q -> c;")
    run(folder, "study", "a.qasm", "b.qasm", "--direct", "--out", "study")
    return folder / "study/report.html"


def kinds(folder: Path):
    """Return the report on a failure and a pass of each kind that is no `assert-eq`."""
    for name, text in KINDS.items():
        (folder / name).write_text(HEAD + text)
    (folder / "lab.json").write_text(json.dumps(CALIBRATION))
    device = "--backend", "sim:honest", "--calibration", "lab.json", "--seed", 1, "--direct"
    run(folder, "run", *KINDS, *device, "--out", "kinds")
    return folder / "kinds/report.html"
