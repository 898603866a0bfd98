"""Time and memory of the commands, beside MQT Debugger's.

python dev.py --group peers python benchmarks/check_speed.py
"""

import json
import os
import random
import tempfile
import uuid
from pathlib import Path

from measuring import MQT, QASSAY, measure

HEAD = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'


def ghz(n, register):
    ladder = "".join(f"cx {register}[{k}], {register}[{k + 1}];\n" for k in range(n - 1))
    return f"qreg {register}[{n}];\nh {register}[0];\n{ladder}"


def prepare(name, text):
    """Cut a program with each tool, into the folders NAME-ours and NAME-theirs."""
    Path(f"{name}.qasm").write_text(HEAD + text)
    for tool, folder in ((QASSAY, f"{name}-ours"), (MQT, f"{name}-theirs")):
        Path(folder).mkdir()
        assert measure([*tool, "prepare", f"{name}.qasm", "-o", folder], repeats=1).status == 0


def write_shots(name, width, shots, ideal):
    noise = random.Random(0)
    with Path(name).open("w") as stream:
        for shot in range(shots):
            bit = noise.choice(ideal)
            record = {f"test_q{k}": bit ^ (noise.random() < 0.001) for k in range(width)}
            stream.write(("," if shot else "[") + json.dumps(record))
        stream.write("]")


def main():
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    print("qassay --help:", measure([*QASSAY, "--help"], repeats=5))
    prepare("bell", ghz(2, "q") + "assert-eq q { 0.70710678, 0, 0, 0.70710678 }\n")
    runs = [[*QASSAY, "run", "bell.qasm", "--direct", "--out", uuid.uuid4().hex] for _ in range(3)]
    bell = min(measure(command, repeats=1) for command in runs)
    assert bell.status == 0
    print("run --direct on a Bell pair:", bell)

    for width in (2, 8):
        name = f"ghz{width}"
        amplitudes = ", ".join(["0.70710678", *"0" * (2**width - 2), "0.70710678"])
        prepare(name, f"{ghz(width, 'q')}assert-eq q {{ {amplitudes} }}\n")
        write_shots("many.json", width, 1_000_000, [0, 1])
        arguments = ["check", "many.json", "-d", f"{name}-theirs"]
        ours, theirs = measure([*QASSAY, *arguments]), measure([*MQT, *arguments])
        assert ours.status == theirs.status == 0
        print(
            f"check, 1,000,000 records of {width} qubits: {ours} against {theirs}; ratios "
            f"{ours.seconds / theirs.seconds:.2f} and {ours.megabytes / theirs.megabytes:.2f}"
        )

    write_shots("few.json", 2, 10, [0])
    start_up = measure([*QASSAY, "check", "few.json", "-d", "bell-ours"]).seconds
    print(f"Start-up, as check on ten shots: {start_up:.2f} s")
    rates = {"error_rate_1q": 1e-4, "error_rate_2q": 1e-3, "error_rate_measurement": 1e-3}
    Path("device.json").write_text(json.dumps(rates))
    for width in (20, 30):
        name = f"wide{width}"
        prepare(name, f"{ghz(width, 'q')}assert-eq q {{\n{ghz(width, 'r')}}}\n")
        write_shots("wide.json", width, 4_000, [0])
        for template in ("check wide.json -d {}", "shots {}/slice_1.qasm"):
            arguments = ["--calibration", "device.json", *template.format(f"{name}-theirs").split()]
            ours = measure([*QASSAY, *arguments])
            theirs = measure([*MQT, *arguments], repeats=1, timeout_seconds=30)
            assert ours.status == 0
            ending = {0: "", 1: " (crashed)"}.get(theirs.status, " (stopped)")
            print(
                f"{template.split()[0]}, {width} qubits: {ours.seconds - start_up:+.2f} s after "
                f"start-up, against {theirs}{ending}"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main()
