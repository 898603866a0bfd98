"""The ledger's promises, on hand-made plans, with the vendors' real clients."""

import json
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from qiskit_ibm_runtime.api.session import RetrySession
from requests.adapters import HTTPAdapter
from standins.braket import PROGRAM, QPU, SIMULATOR, made_up_qpu
from standins.server import DROP

from qassay.circuits.model import Circuit, Condition, Operation
from qassay.configs.options import RunOptions
from qassay.costs import Cost
from qassay.errors import BackendError, InputError
from qassay.files import read_model, write_model, write_text
from qassay.pipeline import jobs
from qassay.pipeline.batches import forget_providers, levelled, most_shots, new_jobs, provider_of
from qassay.pipeline.budget import RunBudget, booked
from qassay.pipeline.lifecycle import release_failed, with_caps
from qassay.providers.braket.simulator import BraketLocal
from qassay.providers.ibm.account import send_once
from qassay.runs.folder import Run
from qassay.runs.ledger import Ledger, read_jobs, record
from qassay.runs.records import Executable, Manifest, PairEntry, Plan, PlannedSlice

READOUT = tuple(Operation("measure", (q,), clbits=(q,)) for q in range(2))
FLIP = Circuit(2, 2, (Operation("x", (0,)), *READOUT))
COINS = Circuit(2, 2, (Operation("h", (0,)), Operation("h", (1,)), *READOUT))


def new_run(root, *backends, **options):
    settings = RunOptions(**{"seed": 1} | options)
    entries = [
        PairEntry(program="p.qasm", backend=backend, folder=f"p/{k}", options=settings)
        for k, backend in enumerate(backends)
    ]
    manifest = Manifest(id=root.name, created=datetime.now(UTC), versions={}, pairs=entries)
    write_model(root / "run.json", manifest)
    return Run(root, manifest)


def plan(pair, *shots, circuit=FLIP):
    provider, slices = provider_of(pair), []
    for number, count in enumerate(shots, 1):
        write_model(pair.executable_path(number), provider.compile(circuit, seed=1))
        write_text(pair.slice_path(number), "// ASSERT: (test_q0) {superposition}\n")
        slices.append(
            PlannedSlice(number=number, id=f"s{number}", shots=count, bits=("test_q0", "c"))
        )
    write_model(pair.plan_path, Plan(paid=provider.device().paid, slices=slices))
    return pair


@pytest.fixture
def planned(tmp_path):
    return lambda backend, *shots, **options: plan(
        new_run(tmp_path, backend, **options).pairs[0], *shots
    )


def finish(pair):
    jobs.submit(pair)
    jobs.collect(pair)


def test_slices_are_batched_split_and_added_to(ibm, planned):
    ibm.documents["configuration"].update(max_shots=100, max_experiments=2)
    pair = planned(ibm.backend, 50, 50, 0, 250, 50, per_shot=True)
    finish(pair)
    finish(pair)
    finish(plan(pair, 50, 50, 0, 250, 50, 50))
    sent = [(len(ibm.program(job).items), ibm.program(job).shots) for job in ibm.jobs]
    assert sent == [(2, 50), (1, 50), (1, 84), (1, 83), (1, 83), (1, 50)]
    assert pair.counts(4).counts == {"10": 250}
    assert not pair.counts_path(3).exists()
    assert json.loads(pair.per_shot_path(6).read_text()) == [{"test_q0": 1}] * 50
    assert [job["cost"] for job in ibm.jobs] == [job.cost.qpu_seconds for job in read_jobs(pair)]


def test_a_qpus_range_of_shots_is_kept(braket, planned):
    pair = planned(braket.backend, 3, 4001)
    finish(pair)
    assert [job["shots"] for job in braket.jobs] == [10, 1334, 1334, 1333]
    assert jobs.spent(pair).usd == pytest.approx(4 * 0.30 + 4011 * 0.001)
    assert [job["clientToken"] for job in braket.jobs] == [job.key for job in read_jobs(pair)]


def test_ionqs_limit_on_gates_times_shots_is_kept(braket, planned):
    braket.devices[QPU] = made_up_qpu(["zz", "gpi", "gpi2"])
    step = Operation("x", (0,)), Operation("barrier", (0, 1))
    pair = plan(planned(braket.backend), 2000, circuit=Circuit(2, 2, step * 600 + READOUT))
    jobs.submit(pair)
    assert [job["shots"] for job in braket.jobs] == [1000, 1000]
    assert braket.source(braket.jobs[0]).count("gpi") >= 600
    with pytest.raises(InputError, match=r"100,200 gates.*at most 2,000"):
        most_shots(Circuit(2, 0, step * 100_200), provider_of(pair).device())


def branching(rounds, *, bits=(0,), remeasure=True):
    measure = tuple(Operation("measure", (bit,), clbits=(bit,)) for bit in bits)
    tests = [Operation("x", (2,), conditions=(Condition(bits, value),)) for value in (0, 1)]
    body = (*measure, *tests) * rounds if remeasure else (*measure, *tests * rounds)
    return Circuit(3, 2, (*body, *READOUT))


def plan_as_written(pair, *circuits):
    plan(pair, *[10] * len(circuits))
    for number, circuit in enumerate(circuits, 1):
        write_model(pair.executable_path(number), Executable(circuit=circuit))
    return pair


@pytest.mark.parametrize(
    ("circuits", "batches"),
    [
        ([branching(1200)] * 3, [(1, 2), (3,)]),
        ([branching(1201)] * 2, [(1,), (2,)]),
        ([branching(1200, bits=(0, 1))] * 2, [(1,), (2,)]),
        ([branching(2401, remeasure=False)] * 2, [(1, 2)]),
    ],
)
def test_ibms_broadcasts_are_counted_over_a_whole_job(ibm, planned, circuits, batches):
    pair = plan_as_written(planned(ibm.backend), *circuits)
    assert [job.slices for job in new_jobs(pair)] == batches


def test_shots_are_not_raised_for_slices_that_cannot_share_a_job(ibm, planned):
    pair = plan_as_written(planned(ibm.backend), branching(1201), branching(1201))
    first, second = pair.plan().slices
    slices = [first.model_copy(update={"shots": 11}), second]
    assert levelled(pair, slices, provider_of(pair).device()) == slices


def test_a_slice_with_too_many_broadcasts_stops_the_others_from_being_sent(ibm, planned):
    pair = plan_as_written(planned(ibm.backend), FLIP, branching(2401))
    with pytest.raises(InputError, match=r"2,401 broadcasts.*at most 2,400"):
        new_jobs(pair)


@pytest.mark.parametrize("status", [400, 401, 402, 403, 404, 405, 410, 413, 415, 422, 424, 429])
def test_a_submission_that_is_turned_away_books_no_cost(vendor, planned, status):
    pair = planned(vendor.backend, 100)
    vendor.before["submit"] += [status] * 4
    with pytest.raises((BackendError, InputError), match=vendor.fault_text):
        jobs.submit(pair)
    assert ([job.state for job in read_jobs(pair)], booked(pair)) == (["refused"], Cost())


def test_ibms_conflict_means_that_the_instance_has_no_time_left(ibm, planned):
    pair = planned(ibm.backend, 100)
    ibm.before["submit"].append(409)
    with pytest.raises(BackendError, match="usage limit is used up"):
        jobs.submit(pair)
    assert booked(pair) == Cost()
    finish(pair)
    assert (len(ibm.jobs), pair.counts(1).counts) == (1, {"10": 100})


def test_brakets_conflict_may_be_with_the_task_itself(braket, planned):
    pair = planned(braket.backend, 100)
    braket.after["submit"].append(409)
    with pytest.raises(BackendError):
        jobs.submit(pair)
    assert booked(pair).usd == pytest.approx(0.4)
    finish(pair)
    assert len(braket.jobs) == 1


def test_nothing_is_sent_by_a_client_that_may_repeat_it(ibm, planned, monkeypatch):
    pair = planned(ibm.backend, 100)
    jobs.submit(pair)
    stubborn = HTTPAdapter(max_retries=5)
    monkeypatch.setattr(RetrySession, "get_adapter", lambda *_, **__: stubborn)
    forget_providers()
    with pytest.raises(BackendError, match="sending a job twice"):
        jobs.submit(plan(pair, 100, 200))
    jobs.collect(pair)
    assert (len(ibm.jobs), pair.counts(1).counts) == (1, {"10": 100})
    assert [job.state for job in read_jobs(pair)] == ["done", "refused"]


def test_a_client_whose_session_has_moved_is_not_trusted():
    assert send_once(SimpleNamespace(_active_api_client=object(), _api_clients={})) is False


@pytest.mark.parametrize("terse", [False, True])
@pytest.mark.parametrize("state", ["failed", "cancelled"])
def test_a_job_may_end_without_a_reason(vendor, planned, state, terse):
    vendor.terse, vendor.state = terse, state
    with pytest.raises(BackendError, match=rf"{state}.*--resubmit") as caught:
        finish(planned(vendor.backend, 100))
    assert "None" not in str(caught.value)


@pytest.mark.parametrize("terse", [False, True])
def test_probabilities_are_counts_whether_or_not_successful_shots_are_given(braket, planned, terse):
    braket.terse, braket.only_probabilities = terse, True
    pair = plan(planned(braket.backend), 300, circuit=COINS)
    finish(pair)
    from_probabilities = pair.counts(1).counts
    pair.counts_path(1).unlink()
    braket.only_probabilities = False
    finish(pair)
    assert pair.counts(1).counts == from_probabilities


def test_probabilities_of_an_untold_number_of_shots_are_not_made_into_counts(braket, planned):
    braket.terse, braket.only_probabilities, braket.lost_shots = True, True, 7
    with pytest.raises(BackendError, match="real counts"):
        finish(plan(planned(braket.backend), 300, circuit=COINS))


@pytest.mark.slow
def test_optional_capabilities_may_be_null(braket, planned):
    braket.devices[QPU]["service"]["updatedAt"] = None
    braket.devices[SIMULATOR]["action"][PROGRAM]["supportedPragmas"] = None
    assert "unknown time" in provider_of(planned(braket.backend)).device().calibration.source
    (job,) = new_jobs(planned(f"braket:{SIMULATOR}", 100))
    assert job.cost.usd == pytest.approx(0.075 * 3 / 60)


def test_counts_depend_on_the_seed_and_not_on_the_run(tmp_path):
    def counts(name, seed):
        (pair,) = new_run(tmp_path / name, "braket:local", seed=seed).pairs
        finish(plan(pair, 500, circuit=COINS))
        return pair.counts(1).counts

    assert counts("a", 1) == counts("b", 1) != counts("c", 2)


@pytest.mark.parametrize("terse", [False, True])
@pytest.mark.parametrize("fault", [DROP, 408, 500, 503, 504])
@pytest.mark.slow
def test_a_lost_reply_is_looked_up_on_every_page_and_not_sent_again(vendor, planned, fault, terse):
    vendor.terse = terse
    pair = planned(vendor.backend, 100)
    for _ in range(5):
        vendor.add_stranger()
    vendor.after["submit"].append(fault)
    vendor.before["search"] += [None, 429]
    finish(pair)
    assert vendor.requests.count("submit") == 1
    assert [job.job_id for job in read_jobs(pair)] == [vendor.jobs[5]["id"]]
    assert pair.counts(1).counts == {"10": 100}


def test_a_job_that_is_listed_late_is_waited_for(vendor, planned, monkeypatch):
    monkeypatch.setattr(jobs, "SETTLE_SECONDS", 3.0)
    pair, hidden = planned(vendor.backend, 100), []
    vendor.after["submit"].append(lambda: hidden.append(vendor.jobs.pop()) or DROP)
    vendor.after["search"].append(lambda: vendor.jobs.extend(hidden))
    finish(pair)
    assert vendor.requests.count("submit") == 1


def test_a_slow_request_gets_the_whole_wait_too(braket, planned, monkeypatch):
    monkeypatch.setattr(jobs, "SETTLE_SECONDS", 3.0)
    pair, hidden = planned(braket.backend, 100), []
    jobs.submit(pair)
    (job,) = read_jobs(pair)
    record(pair, job, state="sending", job_id=None, sent=job.sent - timedelta(minutes=2))
    hidden.append(braket.jobs.pop())
    braket.after["search"].append(lambda: braket.jobs.extend(hidden))
    finish(pair)
    assert braket.requests.count("submit") == 1


def test_a_throttled_request_is_not_waited_for(vendor, planned, monkeypatch):
    monkeypatch.setattr(jobs, "SETTLE_SECONDS", 3.0)
    vendor.before["submit"].append(429)
    jobs.submit(planned(vendor.backend, 100))
    assert (vendor.requests.count("search"), len(vendor.jobs)) == (1, 1)


def test_a_refusal_after_a_lost_reply_keeps_the_key(vendor, planned):
    pair, hidden = planned(vendor.backend, 100), []
    vendor.after["submit"].append(lambda: hidden.append(vendor.jobs.pop()) or DROP)
    vendor.before["submit"] += [None, 400]
    with pytest.raises(BackendError):
        jobs.submit(pair)
    vendor.jobs.extend(hidden)
    finish(pair)
    assert len(vendor.jobs) == 1


@pytest.mark.parametrize("reply", [(200, "{}"), (200, '{"id": '), (300, "{}"), (499, "{}")])
@pytest.mark.slow
def test_a_reply_that_makes_no_sense_is_not_taken_for_a_refusal(vendor, planned, reply):
    pair = planned(vendor.backend, 100)
    vendor.after["submit"].append(reply)
    with suppress(BackendError):
        jobs.submit(pair)
    finish(pair)
    assert (len(vendor.jobs), pair.counts(1).counts) == (1, {"10": 100})


@pytest.mark.parametrize("reply", [(404, {}), (200, "<"), (200, "[1]"), (200, "{}")])
@pytest.mark.parametrize("for_good", [True, False])
@pytest.mark.slow
def test_lost_results_stop_no_other_job_and_are_replaced_only_if_still_lost(
    vendor, planned, reply, for_good
):
    pair, serve = planned(vendor.backend, 100, 200), vendor.results
    vendor.results = lambda data, job: reply if job.endswith("0") else serve(data, job)
    with pytest.raises(BackendError, match=r"slice 1\) is unusable.*--resubmit"):
        finish(pair)
    assert pair.counts(2).counts == {"10": 200}
    if not for_good:
        vendor.results = serve
    release_failed(pair)
    finish(pair)
    assert (len(vendor.jobs), pair.counts(1).counts) == (2 + for_good, {"10": 100})


@pytest.mark.parametrize(("reply", "message"), [(404, "is gone"), ((200, "<"), "is not JSON")])
@pytest.mark.slow
def test_brakets_lost_results_are_named(braket, planned, reply, message):
    braket.before["results"].append(reply)
    with pytest.raises(BackendError, match=rf"results.json {message}.*--resubmit"):
        finish(planned(braket.backend, 100))


def test_a_job_that_the_vendor_forgot_stops_no_other_and_is_replaced_when_asked(vendor, planned):
    pair, serve = planned(vendor.backend, 100, 200), vendor.status
    vendor.status = lambda data, job: (404, {}) if job.endswith("0") else serve(data, job)
    for _ in range(2):
        with pytest.raises(BackendError, match=r"slice 1\) is unknown to this account.*--resubmit"):
            finish(pair)
    assert (len(vendor.jobs), pair.counts(2).counts) == (2, {"10": 200})
    release_failed(pair)
    finish(pair)
    assert (len(vendor.jobs), pair.counts(1).counts) == (3, {"10": 100})


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="names open files through /proc")
def test_what_a_paid_job_rests_on_is_on_the_disk_before_it_is_sent(braket, planned, monkeypatch):
    pair, flushed, before = planned(braket.backend, 100), set(), set()
    monkeypatch.setattr("os.fsync", lambda n: flushed.add(Path(f"/proc/self/fd/{n}").readlink()))
    braket.before["submit"].append(lambda: before.update(flushed))
    finish(pair)
    assert {pair.root / "run.json", pair.plan_path, pair.executable_path(1), pair.folder} <= before
    assert pair.counts_path(1) in flushed


def test_results_are_collected_from_an_ibm_device_that_has_been_retired(ibm, planned):
    pair = planned(ibm.backend, 100)
    jobs.submit(pair)
    forget_providers()
    ibm.backends = lambda _: (200, {"devices": []})
    ibm.device = lambda *_: (404, {})
    finish(pair)
    assert pair.counts(1).counts == {"10": 100}


def test_nothing_is_sent_again_while_the_look_up_fails(vendor, planned):
    pair = planned(vendor.backend, 100)
    vendor.after["submit"].append(DROP)
    vendor.before["search"] += [500] * 3
    with pytest.raises(BackendError, match="Gave up"):
        jobs.submit(pair)
    finish(pair)
    assert len(vendor.jobs) == 1


def test_throttling_and_dropped_connections_are_retried_everywhere(vendor, tmp_path):
    for route in "device", "submit", "status", "results":
        vendor.before[route] += [429, DROP]
    (pair,) = new_run(tmp_path, vendor.backend).pairs
    jobs.retrying(provider_of(pair).device)
    finish(plan(pair, 100))
    assert len(vendor.jobs) == 1
    assert pair.counts(1).counts == {"10": 100}


def test_a_failed_job_is_reported_and_replaced_only_when_asked(vendor, planned):
    pair = planned(vendor.backend, 100, 200)
    jobs.submit(pair)
    vendor.jobs[0]["state"] = "failed"
    for _ in range(2):
        with pytest.raises(
            BackendError, match=r"slice 1\) failed: the fridge warmed up.*--resubmit"
        ):
            finish(pair)
    assert len(vendor.jobs) == 2
    assert pair.counts(2).counts == {"10": 200}
    release_failed(pair)
    finish(pair)
    assert len({job["key"] for job in vendor.jobs}) == len(vendor.jobs) == 3
    assert pair.counts(1).counts == {"10": 100}


def test_only_the_failed_part_of_a_split_slice_is_replaced(braket, planned):
    pair = planned(braket.backend, 4001)
    jobs.submit(pair)
    braket.jobs[1]["state"] = "cancelled"
    with pytest.raises(BackendError, match="was cancelled"):
        jobs.collect(pair)
    assert not pair.counts_path(1).exists()
    release_failed(pair)
    finish(pair)
    assert [job["shots"] for job in braket.jobs] == [1334, 1334, 1333, 1334]
    assert pair.counts(1).counts == {"10": 4001}


def test_a_queue_is_waited_for(vendor, planned):
    vendor.state = "queued"
    vendor.after["status"] += [None] * 3 + [lambda: setattr(vendor, "state", "running")]
    vendor.after["status"] += [None] * 3 + [lambda: setattr(vendor, "state", "done")]
    pair = planned(vendor.backend, 100)
    finish(pair)
    assert pair.counts(1).counts == {"10": 100}


def test_frequencies_of_the_shots_taken_give_back_their_counts(braket, planned):
    pair = plan(planned(braket.backend), 300, circuit=COINS)
    braket.lost_shots = 7
    finish(pair)
    from_shots = pair.counts(1).counts
    pair.counts_path(1).unlink()
    braket.only_probabilities = True
    finish(pair)
    assert pair.counts(1).counts == from_shots
    assert sum(from_shots.values()) == 293


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"measurements": None, "measurementProbabilities": {"01": 0.6667, "00": 0.3333}},
            "real counts",
        ),
        ({"measurements": None, "measurementProbabilities": {"01": 0.5}}, "real counts"),
        ({"measurements": []}, "real counts"),
        ({"measurements": [[0, 1]] * 101}, "only 100 succeeded"),
        ({"measurements": [[0, 2]]}, "for 2 qubits"),
        ({"measuredQubits": [70, 71]}, "no column"),
        ({"measuredQubits": None}, "no column"),
    ],
)
@pytest.mark.slow
def test_results_that_are_not_counts_are_never_stored(braket, planned, changes, message):
    pair = planned(braket.backend, 100)
    braket.edit_result = lambda result: result.update(changes)
    with pytest.raises(BackendError, match=message):
        finish(pair)
    assert not pair.counts_path(1).exists()
    braket.edit_result = lambda result: None
    finish(pair)
    assert (len(braket.jobs), pair.counts(1).counts) == (1, {"10": 100})


@pytest.mark.parametrize(
    "returned", [[], [{}], [{0: 101}], [{4: 100}], [{0: 99.5}], [{0: 101, 1: -1}]]
)
def test_any_providers_implausible_counts_are_refused(planned, monkeypatch, returned):
    monkeypatch.setattr(BraketLocal, "results", lambda *_: returned)
    with pytest.raises(BackendError, match="unusable"):
        finish(planned("braket:local", 100))


def test_a_circuit_that_the_target_lacks_is_not_sent(ibm, planned):
    pair = planned(ibm.backend, 100)
    far = Circuit(5, 2, (Operation("cx", (0, 4)), *READOUT))
    write_model(pair.executable_path(1), pair.executable(1).model_copy(update={"circuit": far}))
    with pytest.raises(InputError, match=r"no cx on qubits \[0, 4\]"):
        jobs.submit(pair)
    assert ibm.jobs == []


def test_results_are_collected_from_a_device_that_has_gone_offline(braket, planned, tmp_path):
    pair = planned(braket.backend, 100)
    jobs.submit(pair)
    braket.device_status = "OFFLINE"
    moved = tmp_path.rename(tmp_path.with_name(tmp_path.name + "-moved"))
    run = Run.open(moved)
    RunBudget(run).approve(run.pairs)
    finish(run.pairs[0])
    assert run.pairs[0].counts(1).counts == {"10": 100}


def test_a_cap_holds_for_the_whole_run_and_counts_failed_jobs(braket, tmp_path):
    run = new_run(tmp_path, braket.backend, braket.backend, max_cost=0.8)
    pairs = [plan(pair, 100) for pair in run.pairs]
    RunBudget(run).approve(pairs)
    braket.state = "failed"
    for pair in pairs:
        jobs.submit(pair)
    release_failed(pairs[0])
    with pytest.raises(InputError, match=r"1\.20 USD.*cap of 0\.8"):
        RunBudget(run).approve(pairs[:1])
    raised = with_caps(run, max_cost=1.2)
    RunBudget(raised).approve(raised.pairs)
    assert Run.open(tmp_path).pairs[1].entry.options.max_cost == 1.2


def test_pairs_that_ask_at_once_cannot_share_the_same_money(braket, tmp_path):
    run = new_run(tmp_path, *[braket.backend] * 4, max_cost=1.0)
    budget, refused = RunBudget(run), []

    def ask(pair):
        try:
            budget.approve([pair])
        except InputError:
            refused.append(pair)

    threads = [threading.Thread(target=ask, args=(plan(pair, 100),)) for pair in run.pairs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(refused) == 2


def test_a_managed_simulator_needs_a_cap_too(braket, tmp_path):
    run = new_run(tmp_path, f"braket:{SIMULATOR}", max_qpu_seconds=100)
    with pytest.raises(InputError, match=r"0\.0037 USD.*--max-cost"):
        RunBudget(run).approve([plan(run.pairs[0], 100)])


def test_a_device_without_a_price_is_refused(braket, tmp_path):
    del braket.devices[QPU]["service"]["deviceCost"]
    run = new_run(tmp_path, braket.backend, max_cost=100)
    with pytest.raises(InputError, match="no price"):
        RunBudget(run).approve([plan(run.pairs[0], 100)])


@pytest.mark.slow
def test_cancel_drops_what_is_queued_and_keeps_what_is_done(vendor, planned, qassay, tmp_path):
    pair = planned(vendor.backend, 100, 200, 300, 400)
    vendor.state = "queued"
    vendor.after["submit"] += [None, None, None, DROP]
    vendor.before["search"] += [500] * 3
    with pytest.raises(BackendError):
        jobs.submit(pair)
    vendor.jobs[0]["state"], vendor.jobs[1]["state"] = "done", "running"
    status, out, _ = qassay("cancel", tmp_path, "--json")
    states = [job["state"] for job in json.loads(out)["jobs"]]
    assert (status, states) == (0, ["done", "submitted", "cancelled", "cancelled"])
    assert [job["state"] for job in vendor.jobs] == ["done", "running", "cancelled", "cancelled"]
    assert "may still run" in qassay("cancel", tmp_path)[1]


def test_the_saved_ledger_still_opens():
    ledger = read_model(Path(__file__).parents[1] / "samples" / "ledger.json", Ledger)
    assert [(job.has_failed, job.is_open) for job in ledger.jobs] == [(False, False), (False, True)]
