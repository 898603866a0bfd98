"""What a served campaign that does not pass leaves on a real Prefect server."""

import json
import re

import pytest
from campaigns import leaky
from campaigns.processes import started, wait_for
from campaigns.stand_in import BUGGY

NOISE = r"Engine execution|unexpected exception|TypeError|NoneType|Traceback|Report\(|Result\("


@pytest.mark.slow
def test_logs_give_verdicts_in_words_and_no_secret(lab, tmp_path, api_at):
    file = lab.campaign(["aer", "leaky:submit-bug", "leaky:status-reason"])
    (tmp_path / "p0.qasm").write_text(BUGGY)
    variables = {"PREFECT_HOME": tmp_path / "home", **lab.environment, **leaky.install(lab)}
    with started("serve", file, "--port", 0, cwd=tmp_path, **variables) as serving:
        api = api_at(serving.stdout.readline().split()[-1] + "/api")
        wait_for(lambda: serving.stdout.readline().startswith("Serving"))
        (deployment,) = api.find("deployments")

        def finished(**parameters):
            path = f"/deployments/{deployment['id']}/create_flow_run"
            run = api.call("POST", path, {"parameters": parameters})
            wait_for(lambda: any(m.startswith("Finished in state") for m in log_of(run)))
            return run

        def log_of(run, task=None):
            return [e["message"] for e in api.logs(run) if e["task_run_id"] == task]

        def ended_tasks(run):
            found = api.of_run("task_runs", run)
            return {t["name"]: t for t in found if t["state_type"] not in {"PENDING", "RUNNING"}}

        failed, refused = finished(), finished(backends=["absent"])
        # Tasks reach the server by another way than logs, and may come after them.
        needed = {"verify p0.qasm on aer", "submit p0.qasm on leaky:submit-bug"}
        wait_for(lambda: needed <= ended_tasks(failed).keys(), 60)
        tasks = ended_tasks(failed)
        task_log = log_of(failed, tasks["verify p0.qasm on aer"]["id"])
        failed_log, refused_log = log_of(failed), log_of(refused)
        kept = [api.find(kind) for kind in ["logs", "flow_runs", "task_runs", "artifacts"]]
        kept.append(api.events("qassay."))
        serving.terminate()
        everything = json.dumps(kept) + "".join(serving.communicate(timeout=120))

    assert (re.findall(NOISE, everything), leaky.leaked(everything)) == ([], [])
    assert task_log[0].startswith("p0.qasm:6: fail. ")
    assert f"p0.qasm on aer: fail\n{task_log[0]}" in failed_log
    assert "1 fail, 2 error. On aer, p0.qasm:6: " in failed_log[-1]
    assert "absent" in refused_log[-1]
    broken = tasks["submit p0.qasm on leaky:submit-bug"]["state"]
    assert (broken["name"], "proxy.invalid" in broken["message"]) == ("Broken", True)
