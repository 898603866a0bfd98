"""The order of a run's steps, and its backends beside one that is slow or never answers."""

import json
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from campaigns import stand_in
from campaigns.stand_in import BELL

from qassay import Calibration, parse_program
from qassay.configs.options import RunOptions
from qassay.errors import InputError
from qassay.pipeline import schedule, simulator_process
from qassay.pipeline import steps as steps_module
from qassay.pipeline.budget import RunBudget
from qassay.pipeline.create import create_run
from qassay.pipeline.direct import finished
from qassay.pipeline.steps import Step, Steps, next_step
from qassay.providers.protocol import RefusedError
from qassay.stopping import Stop

# So near its bound, a probability takes round after round.
UNDECIDED = "qreg q[1]; h q[0]; assert-prob q == 1 >= 0.4999;"


@pytest.mark.parametrize("affordable", [4, 2])
def test_each_round_is_approved_then_sent_then_collected_and_judged_once(
    lab, tmp_path, monkeypatch, affordable
):
    lab.mark("a.paid")
    options = RunOptions(seed=1, simulation=False, noise="measured", max_cost=1_000)
    run = create_run([(parse_program(UNDECIDED), "lab:a", options)], tmp_path / "run")
    done = []

    def note(owner, name, word):
        def noted(*args):
            if word == "approve" and done.count(word) == affordable:
                raise InputError("The money is gone.")
            done.append(word)
            return original(*args)

        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, noted)

    note(RunBudget, "approve", "approve")
    note(Steps, "submit", "submit")
    note(Steps, "collect", "collect")
    note(steps_module, "judge_slices", "judge")
    (result,) = finished(run).results()
    assert done == ["approve", "submit", "collect", "judge"] * affordable
    assert result.verdict == "inconclusive"
    assert any("The money is gone." in note for note in result.notes) == (affordable < 4)


def test_the_folder_says_which_step_is_next(lab, tmp_path):
    lab.mark("a.paid")
    run = create_run([(parse_program(BELL), "lab:a", RunOptions(max_cost=1))], tmp_path / "run")
    (pair,), steps, last, taken, after_a_crash = run.pairs, Steps(RunBudget(run)), None, [], []
    while not (last and last.result):
        asked = lab.calls("a", "")
        taken.append(next_step(pair, last))
        after_a_crash.append(next_step(pair))
        assert lab.calls("a", "") == asked
        last = steps.take(taken[-1], [pair], last)
    assert taken == list(Step)
    assert after_a_crash == [*["prepare"] * 3, "collect", "decide", "decide"]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["device", "submit", "results"])
def test_a_backend_that_never_answers_is_left_behind(lab, qassay, monkeypatch, method):
    answer, original = threading.Event(), getattr(stand_in.Device, method)

    def hanging(device, *args):
        if device.name == "mute":
            answer.wait()
        return original(device, *args)

    monkeypatch.setattr(stand_in.Device, method, hanging)
    monkeypatch.setattr(schedule, "TIMEOUT_GRACE_SECONDS", 0.1)
    file = lab.campaign(["lab:mute\ntimeout_seconds = 2", "lab:a"], programs=2)
    try:
        status, out, _ = qassay("campaign", file, "--direct", "--json")
    finally:
        answer.set()
    results = json.loads(out)["results"]
    assert (status, [r["verdict"] for r in results]) == (4, ["error", "pass"] * 2)
    assert all("timeout_seconds" in r["message"] for r in results[::2])


def test_a_resumed_run_obeys_the_daily_cap_that_its_file_has_now(lab, qassay):
    lab.mark("a.paid")

    def capped(amount):
        return lab.campaign(["lab:a"], programs=2, top=f"max_cost = 9\nmax_cost_per_day = {amount}")

    assert qassay("campaign", capped(1), "--direct", "--out", "out")[0] == 2
    capped(1.5)
    assert "above the cap of 1.5 " in qassay("resume", "out", "--direct", "--json")[1]
    assert lab.calls("a", "submit") == []
    capped(2)
    assert qassay("resume", "out", "--direct")[0] == 0
    assert len(lab.calls("a", "submit")) == 2


@pytest.mark.parametrize("backend", ["a", "b"])
@pytest.mark.slow
def test_on_resume_a_later_round_does_not_take_the_money_of_a_first_one(
    lab, qassay, monkeypatch, backend
):
    lab.mark("a.paid", "b.paid")
    tables = (
        ["lab:a"] if backend == "a" else ['lab:a\nexclude = ["p0*"]', 'lab:b\nexclude = ["u*"]']
    )
    top = 'simulation = false\nnoise = "measured"\nmax_cost = 2'
    file = lab.campaign(tables, top=top)
    Path("undecided.qasm").write_text(UNDECIDED)
    submit, device = stand_in.Device.submit, stand_in.Device.device

    def refusing_bell(self, request):
        if request.executables[0].circuit.num_qubits > 1:
            raise RefusedError("Not today.")
        return submit(self, request)

    def slow_on_b(self):
        time.sleep(0.2 * (self.name == "b"))
        return device(self)

    def verdicts(*command):
        results = json.loads(qassay(*command, "--direct", "--json")[1])["results"]
        return [(result["verdict"], result["cost"]["usd"]) for result in results]

    with monkeypatch.context() as patch:
        patch.setattr(stand_in.Device, "submit", refusing_bell)
        assert verdicts("campaign", file, "--out", "out") == [("error", 0), ("inconclusive", 1)]
    monkeypatch.setattr(stand_in.Device, "device", slow_on_b)
    assert verdicts("resume", "out") == [("pass", 1), ("inconclusive", 1)]


def test_a_resumed_campaign_sends_the_rest_before_it_waits_for_a_queued_job(
    lab, qassay, monkeypatch
):
    lab.mark("a.paid", "a.submit-outage", "a.status-outage")
    file = lab.campaign(["lab:a"], programs=2, top="max_cost = 2")
    monkeypatch.setattr("qassay.pipeline.jobs.SETTLE_SECONDS", 0)
    qassay("campaign", file, "--direct", "--out", "out")
    assert len(lab.calls("a", ("submit", "results"))) == 1
    assert qassay("resume", "out", "--direct")[0] == 0
    actions = [line.split()[0] for line in lab.calls("a", ("submit", "results"))]
    assert actions == ["submit", "submit", "results", "results"]


def test_a_backend_whose_time_is_up_is_not_approved_with_the_others(lab, qassay, monkeypatch):
    lab.mark("a.paid", "b.paid")
    device, request, stopped = stand_in.Device.device, Stop.request, threading.Event()

    def late_on_b(self):
        assert self.name == "a" or stopped.wait(60)
        return device(self)

    monkeypatch.setattr(stand_in.Device, "device", late_on_b)
    monkeypatch.setattr(Stop, "request", lambda *a, **k: (request(*a, **k), stopped.set()))
    file = lab.campaign(["lab:a\ntimeout_seconds = 1", "lab:b"], top="max_cost = 2")
    late, other = json.loads(qassay("campaign", file, "--direct", "--json")[1])["results"]
    assert "timeout_seconds" in late["message"]
    assert (other["verdict"], lab.calls("a", "submit")) == ("pass", [])


@pytest.mark.parametrize("late", ["a", "b"])
def test_a_joint_approval_goes_on_without_the_backend_whose_time_runs_out_in_it(
    lab, qassay, monkeypatch, late
):
    lab.mark("a.paid", "b.paid")
    approve, hanging, answer = RunBudget.approve_first, threading.Event(), threading.Event()

    def hanging_if_joint(budget, pairs):
        if len(pairs) > 1:
            hanging.set()
            assert answer.wait(10), "The approval was not left behind."
        return approve(budget, pairs)

    def monotonic():
        return time.monotonic() + 1_000 * hanging.is_set()

    monkeypatch.setattr(RunBudget, "approve_first", hanging_if_joint)
    monkeypatch.setattr(schedule, "time", SimpleNamespace(monotonic=monotonic, sleep=time.sleep))
    monkeypatch.setattr(schedule, "TIMEOUT_GRACE_SECONDS", 0.1)
    tables = [f"lab:{name}" + "\ntimeout_seconds = 500" * (name == late) for name in "ab"]
    try:
        out = qassay("campaign", lab.campaign(tables, top="max_cost = 2"), "--direct", "--json")[1]
    finally:
        answer.set()
    results = {result["backend"]: result for result in json.loads(out)["results"]}
    assert results.pop(f"lab:{late}")["message"].startswith(f"lab:{late} did not finish")
    assert [result["verdict"] for result in results.values()] == ["pass"]
    assert [len(lab.calls(name, "submit")) for name in "ab"] == [late != "a", late != "b"]


def test_two_backends_can_look_at_the_last_runs_jobs_at_once(lab, qassay, monkeypatch):
    lab.mark("a.paid", "b.paid", "a.status-outage", "b.status-outage")
    file = lab.campaign(["lab:a", "lab:b"], top="max_cost = 2")
    assert qassay("campaign", file, "--direct")[0] == 4  # Its jobs finish, uncollected.
    status, both, asked = stand_in.Device.status, threading.Barrier(2, timeout=5), set()

    def side_by_side(device, job_id):
        if device.name not in asked:
            asked.add(device.name)
            both.wait()
        return status(device, job_id)

    monkeypatch.setattr(stand_in.Device, "status", side_by_side)
    results = json.loads(qassay("campaign", file, "--direct", "--json")[1])["results"]
    assert [result["message"] for result in results] == [None, None]


def test_a_damaged_plan_ends_only_its_own_pair(lab, qassay):
    file = lab.campaign(["lab:a"], programs=2, top='noise = "measured"')
    assert qassay("campaign", file, "--direct", "--out", "out")[0] == 0
    (path,), (ledger,) = (Path().glob(f"out/p0/*/{name}.json") for name in ("plan", "ledger"))
    plan = json.loads(path.read_text())
    plan["slices"][0]["rounds"][0]["units"] = 0
    path.write_text(json.dumps(plan))
    ledger.unlink()
    results = json.loads(qassay("resume", "out", "--direct", "--json")[1])["results"]
    assert [result["verdict"] for result in results] == ["error", "pass"]


@pytest.mark.slow
def test_a_simulation_in_its_own_process_gives_the_same_report(lab, qassay, monkeypatch):
    file = lab.campaign(["aer"], programs=2)
    Path("c.json").write_text(Calibration.uniform(0.01).model_dump_json())
    command = "campaign", file, "--direct", "--json", "--calibration", "c.json", "--out"
    here = qassay(*command, "here")[:2]
    monkeypatch.setattr(simulator_process, "LONG_SECONDS", 0)
    monkeypatch.setattr("qassay.providers.aer.AerProvider.results", None)
    assert qassay(*command, "apart")[:2] == here
    assert here[0] == 0


@pytest.mark.slow
def test_a_timeout_cuts_a_long_simulation_short(lab, qassay):
    slow = 'aer\ntimeout_seconds = 6\nshots = 100000\ncalibration = "c.json"'
    file = lab.campaign([slow, 'lab:a\nexclude = ["long.qasm"]'])
    Path("c.json").write_text(Calibration.uniform(0.001).model_dump_json())
    layer = "rx(0.3) q;\n" + "".join(f"cx q[{n}], q[{(n + 1) % 20}];\n" for n in range(20))
    Path("long.qasm").write_text(f"qreg q[20];\n{layer * 4}assert-sup q[0];\n")
    before = psutil.Process().children()
    status, out, _ = qassay("campaign", file, "--direct", "--json")
    results = {(r["program"], r["backend"]): r for r in json.loads(out)["results"]}
    assert (status, results["p0.qasm", "lab:a"]["verdict"]) == (4, "pass")
    assert "timeout_seconds" in results["long.qasm", "aer"]["message"]
    assert list(Path().glob("qassay-runs/night/*/long/aer/ledger.json"))
    assert set(psutil.Process().children()) <= set(before)
