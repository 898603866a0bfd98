import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from running import BELL, EXAMPLES, NOISY, STATE_EXAMPLES

SAMPLES = Path(__file__).parents[1] / "samples"


def test_every_reference_case_gets_its_verdict(qassay, shared):
    paths = sorted((shared / "cases").glob("*.qasm"))
    _, out, _ = qassay("run", *paths, "--direct", "--json", "--seed", 1)
    found = {Path(r["program"]).stem: r["verdict"] for r in json.loads(out)["results"]}
    expected = {path.stem: path.read_text("utf-8").split()[2] for path in paths}
    assert found == expected


@pytest.mark.slow
def test_the_examples_pass_with_and_without_noise(qassay):
    Path("device.json").write_text(NOISY.model_dump_json())
    for flags in ([], ["--calibration", "device.json"]):
        status, out, _ = qassay("run", *STATE_EXAMPLES, "--direct", "--seed", 1, *flags)
        assert status == 0
        assert out.endswith("PASS  21 passed, 0 failed\n")
        others = sorted({*EXAMPLES.glob("*.qasm")} - {*STATE_EXAMPLES})
        assert qassay("run", *others, "--direct", "--seed", 1, *flags)[0] == 0


def test_a_bad_program_stops_no_other_and_sets_the_status(qassay):
    Path("good.qasm").write_text(BELL + "assert-sup q;")
    Path("bad.qasm").write_text(BELL + "assert-sup r;")
    status, out, err = qassay(
        "run", "bad.qasm", "absent.qasm", "good.qasm", "--direct", "--json", "--out", "r"
    )
    assert status == 2
    assert [result["verdict"] for result in json.loads(out)["results"]] == [
        "error",
        "error",
        "pass",
    ]
    assert "bad.qasm:4: 'r' is not defined" in err
    assert json.loads(out) == json.loads(Path("r/report.json").read_text())


def test_a_failure_shows_what_to_look_at_and_keeps_users_text_as_text(qassay):
    name = "[bold]\x1b[2J.qasm"
    Path(name).write_text(
        BELL + "assert-eq q {1, 0, 0, 1}\nz q[0]; // [red]\x1b[31m\nassert-eq q {1, 0, 0, 1}"
    )
    status, out, _ = qassay("run", name, "--direct")
    assert status == 1
    assert "\x1b" not in out
    assert "FAIL  [bold]\\x1b[2J.qasm:6  assert-eq q {1, 0, 0, 1}" in out
    assert "seen 0% (0 of 4,000)" in out
    assert "1. [bold]\\x1b[2J.qasm:5 | z q[0]; // [red]" in out
    assert "The assertion at line 4 held" in out


def test_a_seed_repeats_a_run_and_stored_results_check_on_their_own(qassay):
    Path("device.json").write_text(NOISY.model_dump_json())
    Path("p.qasm").write_text(BELL + "assert-eq q {1, 0, 0, 1}")
    flags = "--calibration", "device.json", "--json"
    first, second = (
        json.loads(
            qassay("run", "p.qasm", "--direct", "--seed", 5, "--per-shot", "--out", out, *flags)[1]
        )
        for out in "ab"
    )
    assert first == second
    for name in ("slice_1.json", "slice_1.shots.json"):
        out = qassay("check", f"a/p/aer/results/{name}", "-d", "a/p/aer/slices", *flags)[1]
        assert json.loads(out)["results"][0]["assertions"] == first["results"][0]["assertions"]
    assert "already holds a run" in qassay("run", "p.qasm", "--direct", "--out", "a")[2]


def test_a_stored_run_of_format_1_is_judged_again(qassay):
    shutil.copytree(SAMPLES / "run_1", "moved")
    stored = Path("moved/report.json").read_text()
    status, out, _ = qassay("verify", "moved", "--json")
    assert status == 0
    for again, before in zip(
        *(json.loads(t)["results"][0]["assertions"] for t in (out, stored)), strict=True
    ):
        assert [again[key] for key in ("line", "verdict", "shots")] == [
            before[key] for key in ("line", "verdict", "shots")
        ]
        assert again["observed"] == pytest.approx(before["observed"])

    Path("perfect.json").write_text(
        '{"error_rate_1q": 0, "error_rate_2q": 0, "error_rate_measurement": 0}'
    )
    assert qassay("verify", "moved", "--calibration", "perfect.json")[0] == 1
    assert qassay("verify", "moved", "--min-fidelity", 0.99)[0] == 3
    assert Path("moved/report.json").read_text() == stored

    Path("moved/bell/aer/results/slice_1.json").unlink()
    assert "qassay resume" in qassay("verify", "moved")[2]


def test_help_loads_nothing_heavy_and_check_loads_no_orchestrator(tmp_path):
    def modules(*args):
        command = [sys.executable, "-X", "importtime", "-m", "qassay", *map(str, args)]
        done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path)
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    assert not modules("--help") & {"numpy", "pydantic", "qiskit", "prefect"}
    pair = SAMPLES / "run_1/bell/aer"
    loaded = modules(
        "check",
        pair / "results/slice_1.json",
        "-d",
        pair / "slices",
        "--calibration",
        pair / "calibration.json",
    )
    assert "qiskit" in loaded
    assert not loaded & {"prefect", "qiskit_aer", "scipy.stats", "numba"}
