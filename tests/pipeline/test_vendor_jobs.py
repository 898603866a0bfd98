"""Jobs under the vendors' limits and prices: splitting, sharing, batches and partial failures."""

import json
import os
import signal
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from standins.braket import SET_QPU, SIMULATOR, made_up_qpu, with_program_sets
from standins.server import DROP

from qassay.circuits.model import Circuit, Operation
from qassay.errors import WriteError
from qassay.pipeline import jobs
from qassay.providers.braket import device as braket_device
from qassay.providers.protocol import Request
from qassay.providers.registry import open_provider
from qassay.runs.ledger import Ledger

BELL = "qreg q[2];\nh q[0];\ncx q[0], q[1];\nassert-eq q { h q[0]; cx q[0], q[1]; }\n"
SETS = f"braket:{SET_QPU}"
FLIP = Circuit(1, 1, (Operation("x", (0,)), Operation("measure", (0,), clbits=(0,))))


def on_braket(qassay, backend, *more, cap=100):
    Path("p.qasm").write_text(BELL)
    flags = "--direct", "--json", "--out", "run", "--max-cost", cap
    status, out, _ = qassay("run", "p.qasm", "--backend", backend, *flags, *more)
    return status, json.loads(out)["results"][0]


@pytest.mark.slow
def test_a_round_is_split_to_fit_the_size_of_a_task(qassay, braket, monkeypatch):
    braket.max_action_bytes = 5_000
    monkeypatch.setattr(braket_device, "MAX_TASK_BYTES", 5_000)
    status, result = on_braket(qassay, SETS)
    assert (status, len(braket.jobs) > 1) == (0, True)
    shots = sum(job["shots"] for job in braket.jobs)
    assert result["cost"]["usd"] == pytest.approx(0.3 * len(braket.jobs) + 0.001 * shots)


def test_a_circuit_that_no_task_holds_is_refused_before_paying(qassay, braket, monkeypatch):
    monkeypatch.setattr(braket_device, "MAX_TASK_BYTES", 300)
    status, result = on_braket(qassay, SETS)
    assert (status, braket.jobs, "at most 300" in result["message"]) == (2, [], True)


def test_a_managed_simulator_gets_no_controls(qassay, braket):
    status, result = on_braket(qassay, f"braket:{SIMULATOR}")
    assert (status, len(braket.jobs), result["control_shots"]) == (0, 1, 0)


@pytest.mark.slow
def test_ionq_takes_a_round_as_one_set_and_its_few_variants_are_told(qassay, braket):
    document = with_program_sets(made_up_qpu(("gpi", "gpi2", "zz")))
    document["service"]["shotsRange"] = [100, 5_000]
    braket.devices[SET_QPU] = document
    status, result = on_braket(qassay, SETS)
    assert (status, len(braket.jobs)) == (0, 1)
    assert any("at least 100 times" in note for note in result["notes"])


@pytest.mark.parametrize("natives", [("cz", "prx"), ("cz", "rx", "rz")])
def test_no_verbatim_program_has_only_gates_that_do_nothing(braket, natives):
    braket.devices[SET_QPU] = made_up_qpu(natives)
    provider = open_provider(SETS)
    idle = provider.compile(Circuit(1, 1, FLIP.operations[1:]), seed=1)
    assert any(op.params and op.params[0] for op in idle.circuit.operations)
    request = Request("qassay-idle", [idle], 10, 0)
    assert provider.results(provider.submit(request), request) == [{0: 10}]


@pytest.mark.slow
def test_only_the_unit_of_a_failed_circuit_is_bought_again(qassay, braket):
    braket.failing_programs, braket.retryable = {4}, False
    status, result = on_braket(qassay, SETS)
    assert (status, "Circuit 5 of" in result["message"]) == (4, True)
    assert "will not help" in result["message"]
    braket.failing_programs = set()
    (counts,) = Path("run").glob("*/*/counts/*.json")
    kept = counts.read_text()
    counts.unlink()  # As after a kill between the ledger and the counts.
    assert (qassay("resume", "run", "--direct")[0], len(braket.jobs)) == (4, 1)
    assert counts.read_text() == kept
    status, out, _ = qassay("resume", "run", "--direct", "--json", "--resubmit")
    first, second, *_ = map(braket.sources, braket.jobs)
    assert (status, second) == (0, first[3:6])
    paid = sum(0.3 + 0.001 * job["shots"] for job in braket.jobs)
    assert json.loads(out)["results"][0]["cost"]["usd"] == pytest.approx(paid)


def test_jobs_join_a_batch_only_while_it_would_run_them_in_time(ibm):
    provider = open_provider(ibm.backend)
    request = Request("qassay-one", [provider.compile(FLIP, seed=1)], 10, 0)

    def sent_after(**changes):
        if changes:
            ibm.batches[ibm.jobs[-1]["session_id"]].update(changes)
        provider.submit(request)
        return ibm.jobs[-1].get("session_id")

    now = datetime.now(UTC)
    assert sent_after() == sent_after(state="active", started_at=now.isoformat()) == "batch-0"
    assert sent_after(state="inactive") == "batch-1"
    late = (now - timedelta(minutes=9)).isoformat()
    assert sent_after(state="active", started_at=late) == "batch-2"
    ibm.before["open_batch"].append(403)
    assert sent_after(state="closed", accepting_jobs=False) is None


@pytest.mark.slow
def test_a_job_whose_batch_ends_as_it_is_sent_goes_in_the_next(qassay, ibm):
    ibm.before["submit"].append(lambda: ibm.batches["batch-0"].update(accepting_jobs=False))
    Path("p.qasm").write_text(BELL)
    flags = "--direct", "--noise", "calibrated", ibm.cap, 20
    assert qassay("run", "p.qasm", "--backend", ibm.backend, *flags)[0] == 0
    assert [job["session_id"] for job in ibm.jobs] == ["batch-1"]


@pytest.fixture
def three(qassay, ibm):
    """Three programs, of which only the last is wrong, so that mixed-up counts would show."""
    for name, gates, value in ("a", "x q;", 3), ("b", "x q[0];", 1), ("c", "x q[1];", 3):
        Path(f"{name}.qasm").write_text(f"qreg q[2];\n{gates}\nassert q == {value};\n")
    flags = "--direct", "--json", "--noise", "calibrated", "--no-simulation", "--shots", 200
    flags += "--tolerance", 0.5, "--backend", ibm.backend
    return lambda *more, cap=8: ["run", "a.qasm", "b.qasm", "c.qasm", *flags, ibm.cap, cap, *more]


def verdicts(out):
    return [result["verdict"] for result in json.loads(out)["results"]]


def test_small_programs_share_a_job_and_its_price(qassay, ibm, three):
    estimate = json.loads(qassay(*three("--dry-run"))[1])["cost"]["qpu_seconds"]
    out = qassay(*three())[1]
    (job,) = ibm.jobs
    assert verdicts(out) == ["pass", "pass", "fail"]
    spent = sum(result["cost"]["qpu_seconds"] for result in json.loads(out)["results"])
    assert job["cost"] == pytest.approx(spent) == estimate


@pytest.mark.slow
@pytest.mark.parametrize("places", [(1, 2), (0, 0, 1, 2)])
def test_a_shared_job_with_a_result_too_few_or_many_is_not_dealt_out(
    qassay, ibm, three, monkeypatch, places
):
    program = ibm.program

    def changed(job):
        found = program(job)
        found.items[:] = [found.items[place] for place in places]
        return found

    monkeypatch.setattr(ibm, "program", changed)
    out = qassay(*three())[1]
    # IBM's client counts them, for the whole job. Each program checks only its own part.
    assert verdicts(out) == ["error"] * 3 and f"number of pubs ({len(places)})" in out


@pytest.mark.slow
@pytest.mark.parametrize("is_refused", [False, True])
def test_a_job_is_booked_once_against_the_day(qassay, ibm, is_refused):
    """The first job of the longer program is full, so that it is its second which is shared."""
    ibm.documents["configuration"]["max_experiments"] = 2
    ibm.before["submit"] += [400] * is_refused
    Path("a.qasm").write_text("qreg q[2];\n" + "x q[0];\nassert q < 2;\n" * 3)
    Path("b.qasm").write_text("qreg q[2];\nx q;\nassert q == 3;\n")
    Path("night.toml").write_text(
        f'programs = ["a.qasm", "b.qasm"]\nbackends = ["{ibm.backend}"]\nnoise = "calibrated"\n'
        "shots = 200\noptimize = false\nmax_qpu_seconds = 100\nmax_qpu_seconds_per_day = 100\n"
    )
    _, out, err = qassay("campaign", "night.toml", "--direct")
    (run,) = Path().rglob("run.json")
    qassay("resume", run.parent, "--direct")
    assert sum(len(ibm.program(job).items) for job in ibm.jobs) == 4, out + err
    bookings = json.loads(Path("night.spending.json").read_text())["bookings"].values()
    booked = sum(entry["cost"]["qpu_seconds"] for entry in bookings)
    assert booked == pytest.approx(sum(job["cost"] for job in ibm.jobs))


@pytest.mark.slow
def test_programs_whose_shared_job_is_refused_stay_under_the_cap(qassay, ibm, three):
    ibm.before["submit"].append(400)
    qassay(*three("--out", "run"))
    assert sum(job["cost"] for job in ibm.jobs) <= 8
    out = qassay("resume", "run", "--direct", "--json", ibm.cap, 30)[1]
    assert verdicts(out) == ["pass", "pass", "fail"]
    assert sum(len(ibm.program(job).items) for job in ibm.jobs) == 3


@pytest.mark.slow
@pytest.mark.parametrize("writes", range(6))
def test_a_shared_job_is_paid_once_whichever_write_is_the_last(
    qassay, ibm, three, monkeypatch, writes
):
    record, left = jobs.record, iter(range(writes))

    def failing(*args, **changes):
        if next(left, None) is None:
            raise WriteError("The disk is gone.")
        return record(*args, **changes)

    with monkeypatch.context() as patch:
        patch.setattr(jobs, "record", failing)
        qassay(*three("--out", "run"))
    assert verdicts(qassay("resume", "run", "--direct", "--json")[1]) == ["pass", "pass", "fail"]
    assert len(ibm.jobs) == 1


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_shared_job_is_paid_once_after_a_kill(qassay, ibm, three, tmp_path, when):
    from standins.victim import start

    def kill():
        os.kill(process.pid, signal.SIGKILL)
        return DROP

    getattr(ibm, when)["submit"].append(kill)
    process = start(three("--out", "run"), log=tmp_path / "log")
    process.join(200)
    assert process.exitcode == -signal.SIGKILL
    assert verdicts(qassay("resume", "run", "--direct", "--json")[1]) == ["pass", "pass", "fail"]
    assert len(ibm.jobs) == 1


def test_a_stored_ledger_with_shared_and_parted_jobs_opens():
    text = (Path(__file__).parents[1] / "samples" / "ledger_3.json").read_text()
    shared, rest, failed = Ledger.model_validate_json(text).jobs
    assert (shared.offset, rest.whole.slices, rest.slices, failed.has_failed) == (
        2,
        (1, 2),
        (1,),
        True,
    )
