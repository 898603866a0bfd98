"""Cancel, Pause, Resume and Retry on a served campaign that costs money, and its alerts.

The requests are those that the buttons of Prefect's UI send. Each run has two programs on Aer and
on a paid device that takes one at a time, so it is stopped with one job queued and one unsent.
"""

import json
import re
import signal
from importlib.metadata import version

import httpx
import pytest
from campaigns.processes import alive, family, started, wait_for
from campaigns.released import copy_campaign
from campaigns.stand_in import BUGGY, Lab
from flows.served import Served, serving
from standins.server import StandIn

from qassay import Calibration
from qassay.runs.folder import driving

pytestmark = pytest.mark.slow


class ServedOnLab(Served):
    def start(self, device, *, own="", cap=2, **details):
        self.device, self.runs = device, self.lab.folder / f"{device}-runs"
        self.lab.mark(f"{device}.paid", f"{device}.queued")
        backends = ["aer", f"lab:{device}\nconcurrency = 1\n{own}"]
        self.lab.campaign(backends, programs=2, top=f"max_cost = {cap}")
        self.create(parameters={"runs": str(self.runs)}, **details)

    def wait_until_queued(self):
        waiting = {
            (f"collect p0.qasm on lab:{self.device}", "Running"),
            ("verify p1.qasm on aer", "Completed"),
        }
        wait_for(lambda: waiting <= self.tasks(), 120)

    def says_what_is_queued(self):
        """Check the table and the log of a run that has stopped, and that no task runs on."""
        (job,) = [line.split()[1] for line in self.lab.calls(self.device, "submit")]
        (table,) = wait_for(self.tables, 60)
        assert re.findall(r"&nbsp;pass \| (\S+) \| aer", table) == ["p0.qasm", "p1.qasm"]
        assert all(words in table for words in [job, "qassay resume", "qassay cancel"])
        notice = f"Still queued or running:\n  p0.qasm on lab:{self.device}: job {job}"
        wait_for(lambda: any(notice in log["message"] for log in self.api.logs(self.run)), 60)
        wait_for(lambda: "Running" not in {state for _, state in self.tasks()}, 60)
        assert self.lab.calls(self.device, "cancel") == []

    def finishes_with_one_job_each(self):
        self.lab.unmark(f"{self.device}.queued")
        assert self.ending() == "Completed"
        self.has_one_job_each()

    def has_one_job_each(self):
        (report,) = self.runs.glob("*/report.json")
        assert [r["verdict"] for r in json.loads(report.read_text())["results"]] == ["pass"] * 4
        assert len(list(self.runs.glob("*/run.json"))) == 1
        for action in "submit", "results":
            calls = self.lab.calls(self.device, action)
            assert len(calls) == len(set(calls)) == 2


@pytest.fixture(scope="module")
def served(tmp_path_factory, api_at):
    with serving(ServedOnLab, Lab(tmp_path_factory.mktemp("served")), api_at) as found:
        yield found


class Webhook(StandIn):
    routes = (("POST", "/alerts", "alert"),)

    def alert(self, body):
        self.jobs.append(body)
        return 200, {}


@pytest.fixture
def alerts(served):
    """What the automation that the manual describes sends to a webhook."""
    api, hook = served.api, Webhook()
    kind = api.call("GET", "/block_types/slug/custom-webhook")
    (schema,) = api.find("block_schemas", block_schemas={"block_type_id": {"any_": [kind["id"]]}})
    data = {"name": "hook", "url": f"{hook.url}/alerts", "json_data": {"text": "{{body}}"}}
    block = {"block_type_id": kind["id"], "block_schema_id": schema["id"], "is_anonymous": True}
    action = {
        "type": "send-notification",
        "block_document_id": api.call("POST", "/block_documents/", block | {"data": data})["id"],
        "subject": "qassay",
        "body": "{{ event.resource.name }}: {{ event.payload.message }}",
    }
    trigger = {
        "type": "event",
        "posture": "Reactive",
        "expect": ["qassay.verification.failed", "qassay.verification.broken"],
        "match": {"qassay.campaign": "night"},
    }
    made = api.call("POST", "/automations/", {"name": "a", "trigger": trigger, "actions": [action]})
    yield hook.jobs
    api.call("DELETE", f"/automations/{made['id']}")
    hook.close()


def test_cancel_says_what_is_queued_and_the_run_can_go_on(served):
    served.start("cancelled")
    served.wait_until_queued()
    served.cancel()
    assert served.ending() == "Cancelled"
    served.says_what_is_queued()
    assert f"qassay resume {served.runs}" in served.line("Cancelled: ")
    if version("prefect").startswith("3.5."):  # Its server lets no run leave Cancelled.
        served.lab.unmark("cancelled.queued")
        (folder,) = served.runs.glob("[!.]*")
        with started("resume", folder, "--direct", cwd=folder, **served.lab.environment) as process:
            assert process.wait(120) == 0
        served.has_one_job_each()
    else:
        served.retry()
        served.finishes_with_one_job_each()
    assert served.events() == []


def test_a_crash_says_why_and_how_to_go_on_and_ends_its_tasks(served):
    served.start("crashed")
    served.wait_until_queued()
    for process in set(alive(family(served.process))) - served.idle:
        process.send_signal(signal.SIGSEGV)
    assert served.ending() == "Crashed"
    line = served.line("Crashed: ")
    assert "SIGSEGV" in line
    assert f"qassay resume {served.runs}" in line
    wait_for(lambda: ("collect p0.qasm on lab:crashed", "Crashed") in served.tasks(), 60)
    assert "Running" not in {state for _, state in served.tasks()}
    wait_for(lambda: any("SIGSEGV" in log["message"] for log in served.api.logs(served.run)), 60)
    (event,) = wait_for(served.events, 60)
    assert event["event"] == "qassay.verification.broken"
    served.retry()
    served.finishes_with_one_job_each()


def test_a_long_simulation_logs_its_estimate_and_cancel_ends_its_process(served):
    def simulators():
        return [
            p for p in alive(family(served.process)) if "simulator_pro" in str(p.cmdline()[-1:])
        ]

    folder = served.lab.folder
    served.lab.campaign(['aer\ncalibration = "noisy.json"\nshots = 500'])
    (folder / "noisy.json").write_text(Calibration.uniform(0.001).model_dump_json())
    links = "".join(f"cx q[{n}], q[{(n + 5) % 21}];" for n in range(21))
    (folder / "p0.qasm").write_text(f"qreg q[21]; {f'rx(1) q; {links}' * 3} assert-sup q;")
    served.create()
    estimate = "Simulating p0.qasm on aer: 0% done, about"
    wait_for(lambda: any(estimate in log["message"] for log in served.api.logs(served.run)))
    running = wait_for(simulators, 60)
    served.cancel()
    assert served.ending() == "Cancelled"
    assert alive(running) == []


def test_pause_raises_no_alarm_and_resume_goes_on_beside_a_later_run(served):
    served.start("paused")
    served.wait_until_queued()
    served.pause()
    served.says_what_is_queued()
    assert served.state()["name"] == "Suspended"
    with driving(served.runs, wait_seconds=60):  # As a later run of the campaign does.
        served.resume()
        served.finishes_with_one_job_each()
    assert served.events() == []


def test_a_pause_ends_by_itself_as_its_dialog_says(served):
    served.start("rested")
    served.wait_until_queued()
    served.pause(seconds=10)
    served.says_what_is_queued()
    served.finishes_with_one_job_each()


def test_resume_straight_after_pause_goes_on_too(served):
    served.start("blinked")
    served.wait_until_queued()
    served.pause()
    served.resume()
    served.says_what_is_queued()
    served.finishes_with_one_job_each()


def test_a_timeout_ends_its_tasks_and_retry_goes_on(served):
    served.start("late", own="timeout_seconds = 10")
    assert served.ending() == "Broken"
    assert "did not finish within timeout_seconds" in served.state()["message"]
    served.says_what_is_queued()
    wait_for(lambda: ("collect p0.qasm on lab:late", "Broken") in served.tasks(), 60)
    served.retry()
    served.finishes_with_one_job_each()


def test_prefect_retries_collect_after_an_outage_and_never_submit(served):
    served.lab.mark("a1.status-outage", "a2.submit-outage")
    served.lab.campaign(["lab:a1", "lab:a2"], programs=2)
    served.create(parameters={"programs": ["p0.qasm"]})
    assert served.ending() == "Broken"
    wanted = {
        ("collect p0.qasm on lab:a1", "Completed", 2),
        ("submit p0.qasm on lab:a2", "Broken", 1),
    }

    def tries():
        found = served.api.of_run("task_runs", served.run)
        return {(task["name"], task["state_name"], task["run_count"]) for task in found}

    wait_for(lambda: wanted <= tries(), 60)


def test_a_cap_shows_as_a_broken_task(served):
    served.start("dear", cap=1)
    assert served.ending() == "Broken"
    wait_for(lambda: ("approve p0.qasm, p1.qasm on lab:dear", "Broken") in served.tasks(), 60)
    assert served.lab.calls("dear", "submit") == []


def test_a_failure_and_a_campaign_that_cannot_start_reach_a_webhook(served, alerts):
    file = served.lab.campaign(["aer"], programs=2)
    (served.lab.folder / "p1.qasm").write_text(BUGGY)
    served.create()
    assert served.ending() == "VerificationFailed"
    wait_for(lambda: alerts, 60)
    file.write_text("programs = [")
    served.create()
    assert served.ending() == "Broken"
    wait_for(lambda: len(alerts) > 1, 60)
    failed, broken = (alert["text"] for alert in alerts)
    assert failed.startswith("p1.qasm on aer: The program is wrong, most likely at p1.qasm:")
    assert ". p1.qasm:6: " in failed
    assert "night.toml on every backend: " in broken


def test_a_part_keeps_its_typed_name_and_has_its_evidence_in_artifacts_of_its_own(served):
    served.lab.campaign(["aer"], programs=2)
    (served.lab.folder / "p1.qasm").write_text(BUGGY)
    served.create(name="after lunch", parameters={"programs": ["p1.qasm"]})
    assert served.ending() == "VerificationFailed"
    assert served.api.call("GET", f"/flow_runs/{served.run['id']}")["name"] == "after lunch"
    artifacts = {a["key"]: a for a in served.api.of_run("artifacts", served.run)}
    assert set(artifacts) == {"night-part-verdicts", "night-part-plot", None}
    assert artifacts[None]["task_run_id"]
    for key in None, "night-part-verdicts":
        assert "5 | x q[1];" in artifacts[key]["data"]
        assert "The program is wrong, most likely at" in artifacts[key]["data"]


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        ({"backends": ["ear"]}, "It has aer, lab:other."),
        ({"parameters": ["thetta=1"]}, "'thetta' is not an input of any program of the campaign."),
    ],
)
def test_a_mistake_in_the_form_is_named_and_raises_no_alarm(served, mistake, said):
    served.runs = served.lab.folder / "mistaken-runs"
    served.lab.campaign(["aer", "lab:other"])
    served.create(name="brave-otter", parameters=mistake | {"runs": str(served.runs)})
    assert served.ending() == "Broken"
    assert served.state()["message"].endswith(said)
    name = served.api.call("GET", f"/flow_runs/{served.run['id']}")["name"]
    served.wait_until_idle()
    assert (name, served.events()) == ("night.toml (brave-otter)", [])


def test_a_mistyped_field_is_named_and_raises_no_alarm(served):
    served.runs = served.lab.folder / "mistyped-runs"
    parameters = {"shotz": 1, "runs": str(served.runs)}
    with pytest.raises(httpx.HTTPStatusError) as refusal:
        served.create(parameters=parameters)
    assert "shotz" in refusal.value.response.text
    served.create(parameters=parameters, enforce_parameter_schema=False)
    assert served.ending() in {"Crashed", "Failed"}
    wait_for(lambda: "shotz" in "".join(served.printed), 60)
    assert served.events() == []


def test_the_form_lists_the_names_as_they_are_typed(served):
    fields = served.deployment["parameter_openapi_schema"]["properties"]
    assert fields["programs"]["description"].endswith("It has: p0.qasm")
    assert fields["backends"]["description"].endswith("It has: aer, ibm:fake_manila")


def test_a_trial_tells_each_step_and_links_its_report_and_replaces_no_table(served):
    served.lab.campaign(['aer\nnoise = "measured"\nsimulation = false'], programs=1)
    (served.lab.folder / "p1.qasm").unlink(missing_ok=True)
    (served.lab.folder / "p0.qasm").write_text("qreg q[1]; h q[0];\nassert-prob q == 1 >= 0.4999;")
    served.create(parameters={"seed": 2})
    assert served.ending() == "Inconclusive"
    wait_for(lambda: "Finished in state Inc" in str(served.api.logs(served.run)), 60)
    log = "\n".join(entry["message"] for entry in served.api.logs(served.run))
    for words in (
        r"Planned 1 slice with [\d,]+ shots. Control circuits measure the noise, in up to 3 rounds",
        r"Sent 1 job with [\d,]+ shots",
        r"Stored the counts of 1 job",
        r"Another round follows, with [\d,]+ more shots, for 1 undecided assertion.\np0.qasm:2: ",
        r"No round follows, since none is left",
    ):
        assert re.search(words, log), log
    tables = {a["key"]: a["data"] for a in served.api.of_run("artifacts", served.run)}
    assert "night-verdicts" not in tables
    link = re.search(r"\[Open the full report\]\((\S+)\)", tables["night-part-verdicts"])[1]
    page = httpx.get(link, trust_env=False)
    assert page.headers["content-type"].startswith("text/html")
    assert "assert-prob" in page.text
    assert httpx.get(link + "/p0", trust_env=False).status_code == 404


def test_a_device_over_its_limit_is_named_and_no_program_is(served):
    (served.lab.folder / "stated.json").write_text(Calibration.uniform(0.01).model_dump_json())
    served.runs = served.lab.folder / "worn-runs"
    served.lab.mark("worn.drifted")
    own = 'calibration = "stated.json"\nmax_device_ratio = 2'
    served.lab.campaign([f"lab:worn\n{own}"], programs=2)
    served.create(parameters={"runs": str(served.runs)})
    assert served.ending() == "DeviceFailed"
    assert "lab:worn erred" in served.state()["message"]
    (event,) = wait_for(served.events, 60)
    assert event["event"] == "qassay.verification.device-failed"
    assert event["resource"]["prefect.resource.name"] == "lab:worn"
    assert event["payload"]["device_ratio"] > 2
    assert ".qasm" not in json.dumps(
        [event["resource"], event["payload"], served.state()["message"]]
    )


def test_a_flow_run_that_the_first_release_left_is_retried_in_its_own_folder(served, tmp_path):
    unfinished = copy_campaign(tmp_path, served.lab)
    stored = json.loads((tmp_path / "deployment.json").read_text())
    assert served.deployment["entrypoint"] == stored["entrypoint"]
    tag = "run-" + json.loads((unfinished / "run.json").read_text())["id"]
    served.create(parameters=stored["parameters"], tags=[tag], state={"type": "PENDING"})
    served.set_state("RUNNING", "Running")
    served.set_state("CRASHED", "Crashed")
    served.retry()
    assert served.ending() == "VerificationFailed"
    assert (unfinished / "report.json").exists()
    assert len(served.lab.calls("a", "submit")) == 5
