"""`run`, `resume` and `cancel` on paid backends, as a user meets them."""

import json
import os
import signal
import sys
import threading
from pathlib import Path

import pytest
from standins.braket import QPU
from standins.server import DROP

from qassay.pipeline.batches import forget_providers

HEADER = 'OPENQASM 2.0;\ninclude "qelib1.inc";\nqreg q[2];\ncreg c[2];\n'
TWO_SLICES = HEADER + "h q[0];\nassert-sup q[0];\ncx q[0], q[1];\nassert-eq q {1, 0, 0, 1}\n"

forking = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")


@pytest.fixture(autouse=True)
def program(qassay):
    Path("p.qasm").write_text(TWO_SLICES)


def run_on(vendor, *more, out="run", cap=100, batch=1):
    if hasattr(vendor, "documents"):
        vendor.documents["configuration"]["max_experiments"] = batch
    caps = [] if cap is None else [vendor.cap, cap]
    fixed = ["--direct", "--json", "--seed", 1, "--out", out, "--noise", "calibrated"]
    return ["run", "p.qasm", "--backend", vendor.backend, *caps, *fixed, *more]


def resume(qassay, *more):
    return qassay("resume", "run", "--direct", "--json", *more)


@pytest.fixture
def victim(tmp_path):
    from standins.victim import start

    started = []

    def call(args, **options):
        started.append(start(args, log=tmp_path / "log", **options))
        return started[-1]

    call.signal = lambda number: os.kill(started[-1].pid, number)
    yield call
    for process in started:
        process.kill()


@forking
@pytest.mark.slow
def test_a_run_killed_at_any_point_resumes_to_the_same_report(vendor, qassay, victim):
    status, whole, _ = qassay(*run_on(vendor, out="whole"))
    submissions = [(job.get("shots"), job.get("cost")) for job in vendor.jobs]
    assert (status, len(submissions)) == (0, 2)

    def kill():
        victim.signal(signal.SIGKILL)
        return DROP

    points = {
        "while preparing": "plan.json",
        "before the ledger": "ledger.json",
        "before the request arrives": (vendor.before["submit"], [kill]),
        "reply lost": (vendor.after["submit"], [None, kill]),
        "while queued": (vendor.after["status"], [None] * 4 + [kill]),
        "while writing results": "results/slice_2.json",
        "while writing the report": "report.json",
    }
    for point, how in points.items():
        vendor.jobs.clear()
        vendor.state = "queued" if point == "while queued" else "done"
        if not isinstance(how, str):
            how[0].extend(how[1])
        process = victim(run_on(vendor, out=point), die_replacing=isinstance(how, str) and how)
        process.join(120)
        assert process.exitcode == -signal.SIGKILL, point
        vendor.state = "done"
        assert qassay("resume", point, "--direct", "--json")[:2] == (0, whole), point
        assert [(job.get("shots"), job.get("cost")) for job in vendor.jobs] == submissions, point
        assert json.loads(Path(point, "report.json").read_text()) == json.loads(whole)


@forking
@pytest.mark.slow
def test_a_run_killed_in_a_later_round_resumes_to_the_same_report(braket, qassay, victim):
    Path("p.qasm").write_text(HEADER + "h q[0];\nassert-eq q {1, 0, 0, 1}\nassert-sup q[0];\n")
    flags = "--shots", 200, "--no-simulation"
    whole = qassay(*run_on(braket, *flags, out="whole"))[:2]
    submissions = [job["shots"] for job in braket.jobs]
    sent = [name for name in braket.requests if name in ("submit", "results")]
    assert sent[:3] == ["submit", "results", "submit"]

    def kill():
        victim.signal(signal.SIGKILL)
        return DROP

    points = braket.before["submit"], braket.after["submit"], braket.after["results"]
    for number, faults in enumerate(points):
        braket.jobs.clear()
        faults.extend([None] * (len(submissions) - 1) + [kill])
        process = victim(run_on(braket, *flags, out=number))
        process.join(120)
        assert process.exitcode == -signal.SIGKILL, number
        assert qassay("resume", number, "--direct", "--json")[:2] == whole, number
        assert [job["shots"] for job in braket.jobs] == submissions, number


@forking
@pytest.mark.slow
def test_ctrl_c_says_what_is_queued_and_no_second_process_can_join_in(braket, qassay, victim):
    polling = threading.Event()
    braket.state = "queued"
    braket.after["status"].append(polling.set)
    process = victim(run_on(braket, out="my run"))
    assert polling.wait(120)
    for command in "resume", "cancel":
        status, _, err = qassay(command, "my run")
        assert (status, "Another qassay process" in err) == (2, True)
    victim.signal(signal.SIGINT)
    process.join(120)
    notice = Path("log").read_text().partition("Still queued or running:")[2]
    assert process.exitcode == 130
    assert all(job["id"] in notice for job in braket.jobs)
    assert "qassay resume 'my run'" in notice
    assert "qassay cancel 'my run'" in notice

    assert qassay("cancel", "my run")[1].count(" cancelled\n") == 2
    braket.state = "done"
    status, _, err = qassay("resume", "my run", "--direct")
    assert (status, "was cancelled" in err, len(braket.jobs)) == (4, True, 2)
    assert qassay("resume", "my run", "--direct", "--resubmit")[0] == 0
    assert len(braket.jobs) == 4


@forking
@pytest.mark.slow
def test_through_prefect_ctrl_c_loses_nothing_and_no_credential_is_kept(
    braket, victim, tmp_path, monkeypatch
):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    polling = threading.Event()
    braket.state = "queued"
    braket.after["status"] += [None, None, polling.set]
    process = victim([arg for arg in run_on(braket) if arg != "--direct"])
    assert polling.wait(300)
    victim.signal(signal.SIGINT)
    process.join(120)
    log = Path("log").read_text()
    assert (process.exitcode, "Traceback" in log) == (130, False), log
    assert all(job["id"] in log.partition("Still queued or running:")[2] for job in braket.jobs)

    braket.state, braket.jobs[1]["state"] = "done", "failed"
    braket.reason = "refused: " + " ".join(braket.secrets)
    process = victim(["resume", "run"])
    process.join(300)
    assert (process.exitcode, len(braket.jobs)) == (4, 2)
    assert len(list(Path("run").glob("*/*/results/slice_1.json"))) == 1
    database = b"".join(path.read_bytes() for path in Path("prefect").glob("prefect.db*"))
    assert b"refused: ***" in database
    everything = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert not [secret for secret in braket.secrets if secret.encode() in everything]


@pytest.mark.parametrize("cap", [None, 0.01])
def test_nothing_is_submitted_without_a_cap_that_covers_it(vendor, qassay, cap):
    status, out, err = qassay(*run_on(vendor, cap=cap))
    assert (status, json.loads(out)["verdict"], vendor.jobs) == (2, "error", [])
    needed = err.rpartition(f"give {vendor.cap} ")[2].split()[0]
    assert resume(qassay, vendor.cap, float(needed) - 0.02)[0] == 2
    assert vendor.jobs == []
    assert qassay(*run_on(vendor, cap=needed))[0] == 0


@pytest.mark.slow
def test_a_dry_run_gives_the_cost_that_the_run_then_has(vendor, qassay):
    status, out, _ = qassay(*run_on(vendor, "--dry-run", cap=None))
    estimate = json.loads(out)
    assert (status, estimate["results"][0]["jobs"], vendor.jobs) == (0, 2, [])
    assert qassay(*run_on(vendor, "--dry-run", cap=0.01))[0] == 2
    assert resume(qassay, "--dry-run", vendor.cap, 100)[0] == 0
    assert resume(qassay)[0] == 2
    (result,) = json.loads(resume(qassay, vendor.cap, 100)[1])["results"]
    assert (result["cost"], result["shots"]) == (estimate["cost"], estimate["results"][0]["shots"])
    assert "already holds a run" in qassay(*run_on(vendor))[2]


def test_the_price_does_not_depend_on_the_seed(braket, qassay, shared):
    document = shared / "braket-devices" / "iqm_garnet_device_capabilities.json"
    braket.devices[QPU] = json.loads(document.read_text())
    Path("p.qasm").write_text((Path(__file__).parents[2] / "examples" / "ghz.qasm").read_text())
    asked = [run_on(braket, "--dry-run", "--seed", seed) for seed in (1, 100, 200)]
    assert len({json.loads(qassay(*args)[1])["cost"]["usd"] for args in asked}) == 1


def test_a_runs_programs_share_one_reading_of_the_device(braket, qassay):
    Path("other.qasm").write_text(TWO_SLICES)
    assert qassay("run", "other.qasm", *run_on(braket)[1:])[0] == 0
    assert (braket.requests.count("device"), len(braket.jobs)) == (1, 4)


def test_one_vendors_cap_stops_no_other_backend(ibm, braket, qassay):
    status, out, _ = qassay(*run_on(ibm, "--backend", braket.backend, "--backend", "aer"))
    verdicts = [result["verdict"] for result in json.loads(out)["results"]]
    assert (status, verdicts, braket.jobs) == (2, ["pass", "error", "pass"], [])


@pytest.mark.slow
def test_a_resubmission_counts_against_the_cap(braket, qassay):
    braket.state = "failed"
    status, out, _ = qassay(*run_on(braket, "--shots", 200, cap=1.5))
    (result,) = json.loads(out)["results"]
    assert (status, result["cost"]["usd"]) == (4, pytest.approx(1.0))
    assert braket.reason in result["message"]
    assert json.loads(resume(qassay, "--resubmit", "--dry-run")[1])["cost"]["usd"] == 1.0
    assert resume(qassay)[0] == 4
    braket.state = "done"
    status, _, err = resume(qassay, "--resubmit")
    assert (status, "2.00 USD" in err, len(braket.jobs)) == (2, True, 2)
    assert (resume(qassay, "--max-cost", 2)[0], len(braket.jobs)) == (4, 2)
    assert (resume(qassay, "--resubmit")[0], len(braket.jobs)) == (0, 4)


def test_a_follow_up_past_the_cap_leaves_the_verdicts_already_paid_for(braket, qassay):
    Path("p.qasm").write_text(HEADER + "h q[0];\nassert-eq q {1, 0, 0, 1}\nassert-sup q[0];\n")
    status, out, _ = qassay(*run_on(braket, "--shots", 200, "--no-simulation", cap=0.5))
    (result,) = json.loads(out)["results"]
    assert (status, [a["verdict"] for a in result["assertions"]]) == (1, ["fail", "inconclusive"])
    assert "--max-cost 1 " in result["notes"][-1]
    assert qassay("verify", "run")[0] == 1
    (result,) = json.loads(resume(qassay, "--max-cost", 1)[1])["results"]
    assert [a["verdict"] for a in result["assertions"]] == ["fail", "pass"]
    assert len(braket.jobs) == 2


def test_a_follow_up_on_a_device_gone_offline_leaves_them_too(braket, qassay):
    Path("p.qasm").write_text(HEADER + "h q[0];\nassert-eq q {1, 0, 0, 1}\nassert-sup q[0];\n")
    braket.before["status"] += [500] * 4
    assert qassay(*run_on(braket, "--shots", 200, "--no-simulation"))[0] == 4
    braket.device_status = "OFFLINE"
    forget_providers()
    status, out, _ = resume(qassay)
    assert (status, "offline" in json.loads(out)["results"][0]["notes"][-1]) == (1, True)


@pytest.mark.parametrize("obstacle", ["refusal", "cap", "offline"])
def test_what_is_paid_for_is_collected_though_the_rest_cannot_be_sent(braket, qassay, obstacle):
    braket.state = "done" if obstacle == "refusal" else "queued"
    braket.before["submit"] += [None, 400]
    assert qassay(*run_on(braket))[0] == 4
    braket.state = "done"
    if obstacle == "cap":
        assert resume(qassay, "--max-cost", 0)[0] == 2
    elif obstacle == "offline":
        braket.device_status = "OFFLINE"
        forget_providers()
        assert resume(qassay)[0] == 4
    assert [path.name for path in Path("run").glob("*/*/results/*")] == ["slice_1.json"]
    assert len(braket.jobs) == 1


@pytest.mark.parametrize("arrived", [True, False])
@pytest.mark.parametrize("campaign", [True, False])
def test_a_job_in_doubt_is_collected_but_not_sent_past_a_cap(braket, qassay, campaign, arrived):
    Path("p.qasm").write_text(HEADER + "h q[0];\nassert-sup q[0];\n")
    Path("c.toml").write_text(
        f'noise = "calibrated"\nprograms = ["p.qasm"]\nbackends = ["{braket.backend}"]\n'
    )
    (braket.after if arrived else braket.before)["submit"].append(DROP)
    braket.before["search"] += [500] * 3
    start = ["campaign", "c.toml", "--direct", "--out", "run", "--max-cost", 100]
    assert qassay(*(start if campaign else run_on(braket)))[0] == 4
    assert (resume(qassay, "--max-cost", 0)[0], len(braket.jobs)) == ((0, 1) if arrived else (2, 0))


def test_a_slice_that_the_device_cannot_run_stops_its_program_unpaid(braket, qassay):
    Path("p.qasm").write_text(
        TWO_SLICES + "measure q[0] -> c[0];\nif (c==1) x q[1];\nassert-eq q[1] {1, 0}"
    )
    status, _, err = qassay(*run_on(braket))
    assert (status, braket.jobs) == (2, [])
    assert "p.qasm:11: Up cannot reset a qubit, branch" in err


def test_a_reset_at_the_start_needs_no_dynamic_device(braket, qassay):
    Path("p.qasm").write_text(HEADER + "reset q;\nx q[1];\nassert-eq q {0, 0, 1, 0}\n")
    assert qassay(*run_on(braket))[0] == 0


def test_a_slice_too_noisy_for_any_verdict_is_not_paid_for(braket, qassay):
    long = "cx q[0], q[1];\nrx(0.3) q;\n" * 3
    Path("p.qasm").write_text(HEADER + "h q[0];\n" + long + "assert-sup q;\n")
    rates = {"error_rate_1q": 0.5, "error_rate_2q": 0.9, "error_rate_measurement": 0.5}
    Path("c.json").write_text(json.dumps(rates))
    status, out, _ = qassay(*run_on(braket, "--calibration", "c.json"))
    assert (status, braket.jobs) == (3, [])
    assert "too noisy for any verdict" in json.loads(out)["results"][0]["notes"][0]


@pytest.mark.slow
def test_the_device_is_read_again_until_something_is_submitted(braket, qassay):
    def stored():
        (path,) = Path("run").glob("*/*/calibration.json")
        return json.loads(path.read_text())["qubits"]["1"]["t1_seconds"]

    qassay(*run_on(braket, "--dry-run"))
    lifetime = braket.devices[QPU]["standardized"]["oneQubitProperties"]["1"]["T1"]
    for microseconds in 60, 70:
        lifetime["value"] = microseconds
        assert resume(qassay)[0] == 0
        assert stored() == pytest.approx(60e-6)


def test_a_given_calibration_overrides_the_devices(braket, qassay):
    rates = {"error_rate_1q": 0, "error_rate_2q": 0, "error_rate_measurement": 0.1}
    Path("c.json").write_text(json.dumps(rates | {"specific_gate_errors": {"cx": 0.3}}))
    (result,) = json.loads(qassay(*run_on(braket, "--calibration", "c.json"))[1])["results"]
    assert [a["floor"] for a in result["assertions"]] == pytest.approx([0.9, 0.81])
    assert any("rate for cx is not used" in note for note in result["notes"])


def test_no_credential_is_stored_or_shown_even_if_the_vendor_repeats_it(vendor, qassay):
    vendor.reason = vendor.fault_text = "refused: " + " ".join(vendor.secrets)
    vendor.state = "failed"
    vendor.before["submit"].append(503)
    status, out, err = qassay(*run_on(vendor))
    files = [path.read_text() for path in Path("run").rglob("*") if path.is_file()]
    assert (status, "refused: ***" in out) == (4, True)
    assert not [
        secret for secret in vendor.secrets for text in (out, err, *files) if secret in text
    ]


def test_slices_share_an_ibm_job_where_that_costs_less(ibm, qassay):
    apart, together = (
        json.loads(qassay(*run_on(ibm, out=batch, batch=batch))[1])["results"][0]
        for batch in (1, 300)
    )
    assert [len(ibm.program(job).items) for job in ibm.jobs] == [1, 1, 2]
    assert together["verdict"] == "pass"
    assert together["shots"] == 2 * max(a["shots"] for a in apart["assertions"]) > apart["shots"]
    assert together["cost"]["qpu_seconds"] < apart["cost"]["qpu_seconds"]


def test_a_refused_job_is_not_called_queued_or_counted(vendor, qassay):
    vendor.before["submit"].append(400)
    status, out, err = qassay(*run_on(vendor))
    (result,) = json.loads(out)["results"]
    assert (status, "Still queued" in err, any(result["cost"].values())) == (4, False, False)
    assert vendor.fault_text in result["message"]
    assert qassay("cancel", "run")[1] == "Nothing is queued.\n"
    assert (resume(qassay)[0], len(vendor.jobs)) == (0, 2)


@pytest.mark.slow
def test_the_same_command_works_once_the_credentials_do(braket, qassay):
    braket.before["device"].append(403)
    assert [qassay(*run_on(braket))[0] for _ in range(2)] == [2, 0]


def test_a_crash_in_one_provider_stops_no_other(qassay, monkeypatch):
    monkeypatch.setattr("qassay.providers.braket.simulator.BraketLocal.results", None)
    backends = "--backend", "braket:local", "--backend", "aer"
    status, out, _ = qassay("run", "p.qasm", *backends, "--direct", "--json")
    broken, other = json.loads(out)["results"]
    assert (status, other["verdict"]) == (4, "pass")
    assert broken["message"].startswith("Unexpected TypeError")


@pytest.mark.slow
def test_resume_finishes_a_campaign(braket, qassay):
    Path("c.toml").write_text(
        f'noise = "calibrated"\nprograms = ["p.qasm"]\nbackends = ["aer", "{braket.backend}"]\n'
    )
    assert qassay("campaign", "c.toml", "--direct", "--out", "run")[0] == 2
    assert "already holds a run" in qassay(*run_on(braket))[2]
    status, out, _ = resume(qassay, "--max-cost", 100)
    assert (status, len(json.loads(out)["results"]), len(braket.jobs)) == (0, 2, 2)


@pytest.mark.parametrize("command", ["resume", "cancel"])
def test_a_folder_that_is_no_run_is_left_alone(qassay, command):
    status, _, err = qassay(command, "absent")
    assert (status, "not a run folder" in err, Path("absent").exists()) == (2, True, False)


@pytest.mark.parametrize("cap", ["nan", "inf", "-1", "$5"])
def test_a_cap_must_be_an_amount(qassay, cap):
    assert qassay("run", "p.qasm", f"--max-cost={cap}")[0] == 2
