import json
from datetime import UTC, datetime

from qassay.circuits.model import Circuit, Operation
from qassay.configs.calibration import NOISELESS
from qassay.configs.options import RunOptions
from qassay.files import write_model
from qassay.pipeline import batches, jobs
from qassay.providers.local import LocalProvider
from qassay.providers.protocol import Device
from qassay.runs.folder import Run
from qassay.runs.ledger import read_jobs
from qassay.runs.records import Executable, Manifest, PairEntry, Plan, PlannedSlice


class Ones(LocalProvider):
    def device(self):
        return Device(NOISELESS, NOISELESS, dynamic=False, max_shots=100, max_batch=2)

    def results(self, job_id, request):
        return [{1: request.shots} for _ in request.executables]


def plan(pair, shots):
    circuit = Circuit(1, 2, (Operation("measure", (0,), clbits=(0,)),))
    slices = []
    for number, count in enumerate(shots, 1):
        write_model(pair.executable_path(number), Executable(circuit=circuit))
        slices.append(
            PlannedSlice(number=number, id=f"s{number}", shots=count, bits=("test_q0", "c"))
        )
    write_model(pair.plan_path, Plan(paid=False, slices=slices))


def test_slices_are_batched_split_and_added_to(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "open_provider", lambda *_: Ones())
    entry = PairEntry(
        program="p", backend="x", folder="p/x", options=RunOptions(seed=1, per_shot=True)
    )
    manifest = Manifest(id="r", created=datetime.now(UTC), versions={}, pairs=(entry,))
    (pair,) = Run(tmp_path, manifest).pairs
    for shots in [50, 50, 0, 250], [50, 50, 0, 250], [50, 50, 0, 250, 50]:
        plan(pair, shots)
        jobs.submit(pair)
        jobs.collect(pair)
    assert [job.slices for job in read_jobs(pair)] == [(1, 2), (4,), (4,), (4,), (5,)]
    assert pair.counts(4).counts == {"10": 250}
    assert json.loads(pair.per_shot_path(5).read_text()) == [{"test_q0": 1}] * 50
