"""One team's day with real Prefect servers.

Starting a server takes seconds, so one test does it all in order: runs on the embedded server,
then `serve` on the same database, then other commands against the server that `serve` started.
"""

import base64
import json
import os
import re
import signal
import time
from xml.etree import ElementTree

import psutil
import pytest
from campaigns.processes import alive, family, started, wait_for
from campaigns.stand_in import BELL, BUGGY

ODD_NAME = "a|*b*<i>{x}.qasm"
EVERY_MINUTE = '[schedule]\ncron = "* * * * *"\ntimezone = "Europe/Vienna"\n'


@pytest.mark.slow
def test_runs_schedules_and_workers(lab, tmp_path, api_at):
    for name in ["flows", "tasks"]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit('the wrong package')")

    def start(*args, **more):
        home = tmp_path / "home"
        return started(*args, cwd=tmp_path, PREFECT_HOME=home, **lab.environment, **more)

    a_failing_run_prints_only_its_result(start, tmp_path)
    ctrl_c_leaves_no_traceback_and_no_process(start, lab)

    file = lab.campaign(["aer", "lab:night"], bottom=EVERY_MINUTE)
    lab.mark("night.queued", "night.drifted")
    with start("serve", file, "--port", 0) as serving:
        ui = re.fullmatch(r"Prefect UI: +(http://127.0.0.1:\d+)\n", serving.stdout.readline())[1]
        api = api_at(f"{ui}/api")
        the_embedded_runs_are_all_there(api)
        the_schedule_fires_and_nothing_piles_up(api, lab)
        a_worker_runs_a_deployed_campaign(start, api, lab)
        a_large_campaign_is_killed_and_resumed(start, api, lab)

        members = family(serving)
        an_idle_server_sleeps(members)
        serving.terminate()
        out, err = serving.communicate(timeout=120)
    assert (serving.returncode, err, alive(members)) == (0, "", [])
    assert "VerificationFailed: " in out


def a_failing_run_prints_only_its_result(start, folder):
    programs = {ODD_NAME: BUGGY, **{f"ok{n}.q": BELL for n in range(11)}, "bad.q": "nonsense"}
    for name, text in programs.items():
        (folder / name).write_text(text)
    with start("run", *programs, "--json", "--out", "first") as process:
        out, err = process.communicate(timeout=300)
    assert process.returncode == 2
    assert [r["verdict"] for r in json.loads(out)["results"]] == ["fail", *["pass"] * 11, "error"]
    assert not re.search("Traceback|prefect|Flow run", err)
    (folder / ODD_NAME).unlink()


def ctrl_c_leaves_no_traceback_and_no_process(start, lab):
    lab.mark("stuck.queued")
    with start("campaign", lab.campaign(["lab:stuck"]), "--out", "second") as process:
        wait_for(lambda: lab.calls("stuck", "submit"))
        members = family(process)
        os.killpg(process.pid, signal.SIGINT)
        out, err = process.communicate(timeout=120)
    assert (process.returncode, out, len(members), alive(members)) == (130, "", 2, [])
    assert "Traceback" not in err
    assert "qassay resume second" in err


def the_embedded_runs_are_all_there(api):
    runs = {run["name"]: run for run in api.find("flow_runs")}
    assert runs["night: p0.qasm on lab:stuck"]["state_type"] == "CRASHED"
    run = runs["13 programs on aer"]
    assert (run["state_type"], run["state_name"]) == ("FAILED", "VerificationFailed")

    tasks = {task["name"]: task for task in api.of_run("task_runs", run)}
    assert len(tasks) == 12 * 5 + 1
    assert {n: t["state_name"] for n, t in tasks.items() if t["state_name"] != "Completed"} == {
        f"verify {ODD_NAME} on aer": "VerificationFailed",
        "prepare bad.q on aer": "Broken",
    }
    chain = [
        tasks[f"{step} ok3.q on aer"]
        for step in ["prepare", "submit", "collect", "decide", "verify"]
    ]
    upstream = [[link["id"] for link in task["task_inputs"]["wait_for"]] for task in chain[1:]]
    assert upstream == [[task["id"]] for task in chain[:-1]]
    (event,) = api.events("qassay.verification.failed")
    assert (event["resource"]["qassay.program"], event["payload"]["lines"]) == (ODD_NAME, [6])
    assert event["payload"]["answer"].startswith("The program is wrong")
    assert event["payload"]["message"].startswith(event["payload"]["answer"])


def the_schedule_fires_and_nothing_piles_up(api, lab):
    trigger = {
        "type": "event",
        "posture": "Reactive",
        "expect": ["qassay.verification.failed"],
        "match": {"qassay.campaign": "night"},
    }
    alert = {"name": "alert", "trigger": trigger, "actions": [{"type": "do-nothing"}]}
    api.call("POST", "/automations/", alert)
    deployment = api.call("GET", "/deployments/name/qassay-campaign/night")
    assert deployment["schedules"][0]["schedule"]["timezone"] == "Europe/Vienna"
    assert deployment["parameter_openapi_schema"]["properties"]["backends"]["type"] == "array"

    wait_for(lambda: lab.calls("night", "submit"))
    (run,) = api.find(
        "flow_runs",
        deployments={"id": {"any_": [deployment["id"]]}},
        flow_runs={"state": {"type": {"any_": ["RUNNING"]}}},
    )
    assert (run["auto_scheduled"], run["name"]) == (True, "night: p0.qasm on aer, lab:night")
    api.call("POST", f"/deployments/{deployment['id']}/pause_deployment")
    assert run_from_the_ui(api, deployment)["name"] == "Skipped"
    assert api.find("flow_runs", flow_runs={"name": {"like_": "night.toml ("}})
    assert len(lab.calls("night", "submit")) == 1

    lab.unmark("night.queued")
    state = final_state(api, run)
    assert (state["type"], state["name"]) == ("FAILED", "VerificationFailed")
    assert state["message"].startswith("1 fail, 1 pass. On lab:night, p0.qasm:6: ")
    artifacts = {artifact["key"]: artifact["data"] for artifact in api.of_run("artifacts", run)}
    rows = re.findall(r"&nbsp;(\w+) \| (\S+) \| (\S+)", artifacts["night-verdicts"])
    assert rows == [("fail", "p0.qasm", r"lab\:night"), ("pass", "p0.qasm", "aer")]
    plot = ElementTree.fromstring(base64.b64decode(artifacts["night-plot"].partition(",")[2][:-1]))
    assert len(plot.findall(".//{*}circle")) == 2
    wait_for(lambda: api.events("prefect.automation.triggered"), 60)


def a_worker_runs_a_deployed_campaign(start, api, lab):
    api.call("POST", "/work_pools/", {"name": "lab", "type": "process"})
    file = lab.campaign(["aer", "lab:unused"], top='name = "team"')
    with start("serve", file, "--work-pool", "lab", PREFECT_API_URL=api.url) as process:
        assert (process.communicate(timeout=120)[1], process.returncode) == ("", 0)
    deployment = api.call("GET", "/deployments/name/qassay-campaign/team")
    # A limit holds a lease, which a restarted server forgets. Earlier releases registered one.
    api.call("PATCH", f"/deployments/{deployment['id']}", {"concurrency_limit": 1})
    with start("serve", file, "--work-pool", "lab", PREFECT_API_URL=api.url) as process:
        assert process.wait(120) == 0
    assert api.call("GET", f"/deployments/{deployment['id']}")["global_concurrency_limit"] is None

    worker = ["worker", "start", "--pool", "lab", "--install-policy", "never"]
    with start(*worker, module="prefect", PREFECT_API_URL=api.url, PREFECT_WORKER_QUERY_SECONDS=1):
        state = run_from_the_ui(api, deployment, backends=["aer"], shots=1)
    assert (state["type"], state["name"]) == ("COMPLETED", "Completed")
    (report,) = lab.folder.glob("qassay-runs/team/*/report.json")
    assert [(r["backend"], r["shots"]) for r in json.loads(report.read_text())["results"]] == [
        ("aer", 1)
    ]


def a_large_campaign_is_killed_and_resumed(start, api, lab):
    lab.mark("dear.paid", "dear.queued", "down.offline")
    others = '["p[0-9]*.qasm"]'
    backends = [
        "lab:free",
        f"lab:dear\nsimulation = false\nexclude = {others}",
        f"lab:down\nexclude = {others}",
    ]
    file = lab.campaign(backends, programs=48, top='name = "large"\nmax_cost = 1')
    (lab.folder / "bug.qasm").write_text(BUGGY)

    def runs():
        named = {"name": {"like_": "large: "}}
        return api.find("flow_runs", flow_runs=named, sort="START_TIME_ASC")

    def states(run):
        return {task["name"]: task["state_name"] for task in api.of_run("task_runs", run)}

    def names_the_job(run):
        return any("lab:dear has job" in log["message"] for log in api.logs(run))

    with start("campaign", file, "--out", "large", PREFECT_API_URL=api.url) as process:
        wait_for(lambda: len(list(lab.folder.glob("large/*/*/results/*.json"))) == 49)
        wait_for(lambda: states(runs()[0]).get("collect bug.qasm on lab:dear") == "Running")
        # Prefect sends logs in batches, and a killed process loses the one that it has not sent.
        wait_for(lambda: names_the_job(runs()[0]), 60)
        process.kill()
    lab.unmark("dear.queued")
    with start("resume", "large", PREFECT_API_URL=api.url) as process:
        process.communicate(timeout=300)
    assert process.returncode == 1
    assert [len(lab.calls("free", "results")), len(lab.calls("dear", "submit"))] == [49, 1]

    killed, resumed = runs()
    assert (killed["state_name"], resumed["state_name"]) == ("Crashed", "VerificationFailed")
    assert states(killed)["collect bug.qasm on lab:dear"] == "Crashed"
    assert names_the_job(killed)
    expected = {
        **{f"verify p{n}.qasm on lab:free": "Completed" for n in range(48)},
        **{f"{step} bug.qasm on lab:dear": "Completed" for step in ["collect", "decide"]},
        **{f"verify bug.qasm on lab:{name}": "VerificationFailed" for name in ["free", "dear"]},
        "prepare bug.qasm on lab:down": "Broken",
    }
    wait_for(lambda: states(resumed) == expected, 60)


def an_idle_server_sleeps(members):
    (server,) = [m for m in alive(members) if "qassay.flows.server.process" in m.cmdline()]

    def asleep():
        return server.status() == psutil.STATUS_SLEEPING

    # One that spins is runnable nearly always, however loaded the machine is.
    wait_for(lambda: all(time.sleep(0.02) or asleep() for _ in range(8)), 60)


def run_from_the_ui(api, deployment, **parameters):
    path = f"/deployments/{deployment['id']}/create_flow_run"
    return final_state(api, api.call("POST", path, {"parameters": parameters}))


def final_state(api, run):
    def ended():
        state = api.call("GET", f"/flow_runs/{run['id']}")["state"]
        return state["type"] not in {"SCHEDULED", "PENDING", "RUNNING"} and state

    return wait_for(ended)
