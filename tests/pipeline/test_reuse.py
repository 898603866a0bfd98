"""`run FOLDER` and `--reuse`: what is found, what is submitted again, and what never is."""

import json
import random
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from running import NOISY
from standins.braket import SET_QPU

import qassay as api
from qassay.methods.undo import Undo

pytest_plugins = ["pytester"]

TWO = """include "lib.inc";
qreg a[1];
qreg b[1];
flip a[0];
assert-eq a { 0, 1 }
h b[0];
assert-eq b { 1, 1 }
"""
BELL = "qreg q[2];\nh q[0];\ncx q[0], q[1];\nassert-eq q { 1, 0, 0, 1 }\n"
FILES = {
    "src/two.qasm": TWO,
    "src/lib.inc": "gate flip t { x t; }\n",
    "src/deep/bell.QASM": BELL,
    "src/plain.qasm": "qreg q[1]; h q;\n",
    "src/.cache/old.qasm": BELL,
    "noisy.json": NOISY.model_dump_json(),
}


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


@pytest.fixture
def run(qassay):
    """Run the folder, and return its results and how many of its slices went into jobs."""
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)

    def call(*more):
        before = set(Path().glob("src/runs/*"))
        fixed = "--direct", "--json", "--no-optimize", "--reuse", "src/runs"
        results = json.loads(qassay("run", "src", *fixed, *more)[1])["results"]
        (call.root,) = set(Path().glob("src/runs/*")) - before
        ledgers = {p: json.loads(p.read_text())["jobs"] for p in call.root.rglob("ledger.json")}
        return results, len({(p, n) for p in ledgers for j in ledgers[p] for n in j["slices"]})

    return call


def verdicts(results):
    return [[item["verdict"] for item in result["assertions"]] for result in results]


@pytest.mark.parametrize("noise", ["calibrated", pytest.param("measured", marks=pytest.mark.slow)])
def test_only_what_an_edit_reaches_runs_again(run, qassay, noise):
    options = "--noise", noise, "--calibration", "noisy.json", "--shots", 400
    first, sent = run(*options)
    assert ([r["program"] for r in first], sent) == (["src/two.qasm", "src/deep/bell.QASM"], 3)
    oldest = run.root
    second, sent = run(*options)
    assert (sent, [r["assertions"] for r in second]) == (0, [r["assertions"] for r in first])
    assert (second[0]["reused_slices"], "old, from 20" in second[0]["notes"][0]) == (2, True)

    shutil.rmtree(oldest)
    edit("src/two.qasm", "qreg a", "// A remark.\n\nqreg a")
    edit("src/lib.inc", "gate", "// Another.\ngate")
    third, sent = run(*options)
    assert (sent, third[0]["assertions"][0]["line"]) == (0, 7)
    assert third[0]["reused_since"] == second[0]["reused_since"]
    assert json.loads(qassay("verify", run.root, "--json")[1])["results"] == third

    edit("src/two.qasm", "h b[0];", "h b[0]; z b[0];")
    fourth, sent = run(*options)
    assert (sent, verdicts(fourth)) == (1, [["pass", "fail"], ["pass"]])
    again, sent = run(*options)
    assert (sent, verdicts(again)) == (0, verdicts(fourth))
    edit("src/lib.inc", "x t;", "z t;")
    fifth, sent = run(*options)
    assert (sent, verdicts(fifth)) == (2, [["fail", "fail"], ["pass"]])


@pytest.mark.slow
def test_another_backend_option_or_calibration_is_never_reused(run):
    run("--calibration", "noisy.json")
    for more in ("--backend", "aer:mps"), ("--shots", 500), ("-p", 0.01), ("--seed", 1):
        assert run("--calibration", "noisy.json", *more)[1] == 3
    assert run("--calibration", "noisy.json", "--seed", 2)[1] == 3
    assert run("--calibration", "noisy.json", "--max-cost", 1)[1] == 0
    edit("noisy.json", "0.02", "0.021")
    assert run("--calibration", "noisy.json")[1] == 3


@pytest.mark.parametrize("noise", ["calibrated", pytest.param("measured", marks=pytest.mark.slow)])
def test_damaged_counts_are_run_again(run, noise):
    options = "--noise", noise, "--shots", 200
    run(*options)
    folder = run.root / "bell" / "aer"
    for path in folder.glob("counts/*" if noise == "measured" else "results/*"):
        path.write_text(path.read_text().replace("25", "24", 1).replace("200", "199", 1))
    assert run(*options)[1] == 1


@pytest.mark.slow
def test_what_is_reused_costs_nothing_and_needs_no_cap(run, vendor, qassay):
    backend = f"braket:{SET_QPU}" if vendor.backend.startswith("braket") else vendor.backend
    Path("src/two.qasm").unlink()
    first, _ = run("--backend", backend, vendor.cap, 1_000)
    jobs = len(vendor.jobs)
    second, _ = run("--backend", backend)
    assert (len(vendor.jobs), second[0]["assertions"]) == (jobs, first[0]["assertions"])
    assert any(first[0]["cost"].values())
    assert (second[0]["noise"], any(second[0]["cost"].values())) == ("measured", False)
    dry = "--dry-run", "--no-optimize", "--reuse", "src/runs"
    assert "nothing to submit" in qassay("run", "src", "--backend", backend, *dry)[1]


@pytest.mark.slow
def test_rounds_that_a_cap_ended_go_on_from_the_reused_ones(run, ibm, monkeypatch):
    Path("src/two.qasm").unlink()
    run("--backend", ibm.backend, ibm.cap, 1_000)
    judge = Undo.judge_measured
    unsure = {"verdict": api.Verdict.INCONCLUSIVE, "wants_shots": True}
    monkeypatch.setattr(Undo, "judge_measured", lambda *a: replace(judge(*a), **unsure))
    (result,), _ = run("--backend", ibm.backend, ibm.cap, 1_000)
    assert (len(ibm.jobs), result["verdict"], result["reused_slices"]) == (4, "inconclusive", 1)
    assert run("--backend", ibm.backend)[0][0]["assertions"] == result["assertions"]
    assert len(ibm.jobs) == 4


@pytest.mark.slow
def test_one_cap_covers_a_whole_sweep(qassay, braket):
    Path("p.qasm").write_text("input float t;\nqubit q;\nU(t,0,0) q;\nassert-eq q { U(t,0,0) q; }")
    run = "run", "p.qasm", "--backend", braket.backend, "--direct", "--json", "--noise=calibrated"
    one = json.loads(qassay(*run, "--param", "t=1", "--dry-run")[1])["cost"]["usd"]
    status, _, err = qassay(*run, "--param", "t=1,2,3", "--max-cost", 2.5 * one)
    assert (status, "above the cap" in err, braket.jobs) == (2, True, [])
    assert qassay(*run, "--param", "t=1,2", "--max-cost", 2.5 * one)[0] == 0


@pytest.mark.slow
def test_a_walk_of_edits_gets_the_verdicts_of_fresh_runs(tmp_path):
    rng, reused = random.Random(1), 0
    gates = ["x q[0];", "z q[1];", "h q[1];", "cx q[0], q[2];", "s q[2];", "// nothing"]
    lines = ["x q[0];", "assert-eq q[0] { 0, 1 }", "h q[1];", "assert-eq q[1] { 1, 1 }"]
    lines += ["assert-eq q[2] { 1, 0 }", "assert-sup q[1];"]
    for _ in range(25):
        edited = list(lines)
        edited.insert(rng.randrange(len(lines)), rng.choice(gates))
        program = api.parse_program("\n".join(["qreg q[3];", *edited]))
        found, fresh = api.verify(program, reuse=tmp_path), api.verify(program)
        assert [(a.line, a.verdict) for a in found.assertions] == [
            (a.line, a.verdict) for a in fresh.assertions
        ]
        reused += found.result.reused_slices
    assert reused > 5


def test_a_folder_hides_no_broken_program_and_may_not_be_empty(run, qassay):
    Path("src/broken.qasm").write_text("qreg q[1];\nassert-sup r;\n")
    assert qassay("run", "src", "--direct")[0] == 2
    assert qassay("run", "src", "--direct", "--junit", "src/plain.qasm")[0] == 2
    qassay("prepare", "src/two.qasm", "-o", "slices")
    status, _, err = qassay("run", "slices", "--direct")
    assert (status, "no .qasm program" in err) == (2, True)
    status, _, err = qassay("run", "src", "--direct", "--reuse", "noisy.json")
    assert (status, "not a folder of runs" in err) == (2, True)


@pytest.mark.parametrize("value", ["true", '"kept"'])
def test_a_campaign_reuses_its_runs(run, qassay, value):
    Path("c.toml").write_text(f'programs = ["src/two.qasm"]\nbackends = ["aer"]\nreuse = {value}')
    found = [json.loads(qassay("campaign", "c.toml", "--direct", "--json")[1]) for _ in range(2)]
    assert [report["results"][0]["reused_slices"] for report in found] == [0, 1]
    assert "nothing to submit" in qassay("campaign", "c.toml", "--dry-run")[1]


CAL = Path(__file__).parents[2] / "configs" / "superconducting.json"


def test_pytest_reuses_and_can_skip_what_is_inconclusive(pytester):
    pytester.makefile(".qasm", bell=BELL, wrong=BELL.replace("h q", "x q"))

    def outcomes(*args):
        return pytester.runpytest_inprocess("-p", "no:cacheprovider", "--qassay-seed=1", *args)

    unsure = (
        "bell.qasm",
        "--qassay-shots=2",
        "--qassay-noise=measured",
        f"--qassay-calibration={CAL}",
    )
    outcomes(*unsure).assert_outcomes(failed=1)
    outcomes(*unsure, "--qassay-inconclusive=skip").assert_outcomes(skipped=1)
    for expected in False, True:
        found = outcomes("--qassay-reuse=runs", "--qassay-inconclusive=skip")
        found.assert_outcomes(passed=1, failed=1)
        assert ("Reused the counts" in found.stdout.str()) is expected
