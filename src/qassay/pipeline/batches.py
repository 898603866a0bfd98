"""From a plan to the jobs that it still needs."""

import hashlib
import json
import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from qassay.circuits.model import Circuit
from qassay.configs.calibration import Calibration
from qassay.errors import InputError
from qassay.providers.protocol import Device, Provider, Request
from qassay.providers.registry import open_provider
from qassay.providers.retry import retrying
from qassay.runs.folder import Pair
from qassay.runs.ledger import Job, read_jobs
from qassay.runs.records import PlannedSlice


def provider_of(pair: Pair) -> Provider:
    """Return a pair's provider.

    A run's programs share one, since opening it may mean signing in and reading a device. Threads
    do not, since the vendors' clients are not safe to share.
    """
    calibration = pair.entry.options.calibration
    owner = pair.run_id, str(pair.root.absolute()), threading.get_ident()
    return _open(owner, pair.entry.backend, calibration and calibration.model_dump_json())


def forget_providers() -> None:
    """Drop what `provider_of` has kept, and with it each reading of a device."""
    _open.cache_clear()


@lru_cache(maxsize=64)
def _open(owner: tuple[str, str, int], backend: str, calibration: str | None) -> Provider:
    given = Calibration.model_validate_json(calibration) if calibration else None
    return retrying(lambda: open_provider(backend, given))


def request_for(pair: Pair, job: Job) -> Request:
    """Return what `job` asks of the backend."""
    return Request(job.key, [pair.executable(n) for n in job.slices], job.shots, job.seed)


def most_shots(circuit: Circuit, device: Device) -> int:
    """Return how many shots of a compiled circuit fit in one job.

    Raises:
        InputError: If not even the device's least do.
    """
    most = min(device.max_shots, device.max_job_shots)
    if device.max_gate_shots is None:
        return most
    gates = max(1, sum(op.name != "barrier" for op in circuit.operations))
    if gates * device.min_shots > device.max_gate_shots:
        raise InputError(
            f"The slice compiles to {gates:,} gates, and the device takes at most "
            f"{device.max_gate_shots // device.min_shots:,}."
        )
    return min(most, device.max_gate_shots // gates)


def split_shots(shots: int, *, least: int, most: int) -> list[int]:
    """Return the shots of each job of a slice: as few jobs as the device allows, nearly equal.

    Examples:
        >>> split_shots(10_001, least=1, most=5_000)
        [3334, 3334, 3333]
    """
    parts = -(-shots // most)
    each, extra = divmod(shots, parts)
    return [max(each + (part < extra), least) for part in range(parts)]


def levelled(pair: Pair, slices: Sequence[PlannedSlice], device: Device) -> list[PlannedSlice]:
    """Return `slices`, with a slice's shots raised to another's where sharing a job costs less.

    The slices of a job have equal shots, and each job has an overhead and its own wait in line.
    """
    if not device.paid or device.max_batch == 1:
        return list(slices)

    def price(shots: int, *numbers: int) -> float:
        request = Request("estimate", [pair.executable(n) for n in numbers], shots, 0)
        cost = provider_of(pair).estimate(request)
        return cost.usd + cost.qpu_seconds

    raised, leader = {}, None
    fitting = [entry for entry in slices if 0 < entry.shots <= device.max_shots]
    for entry in sorted(fitting, key=lambda entry: -entry.shots):
        if leader is not None and 2 * leader.shots <= device.max_job_shots:
            apart = price(leader.shots, leader.number) + price(entry.shots, entry.number)
            if price(leader.shots, leader.number, entry.number) <= apart:
                raised[entry.number] = entry.model_copy(update={"shots": leader.shots})
                continue
        leader = entry
    return [raised.get(entry.number, entry) for entry in slices]


def new_jobs(pair: Pair) -> list[Job]:
    """Return the jobs, with their costs, that the plan needs beyond those in the ledger."""
    ledger = read_jobs(pair)
    planned = {entry.number: entry for entry in pair.plan().slices}
    live = [job for job in ledger if not job.replaced]
    missing = {
        number: entry.shots - sum(job.shots for job in live if number in job.slices)
        for number, entry in planned.items()
        if not pair.counts_path(number).exists()
    }
    if not any(shots > 0 for shots in missing.values()):
        return []

    provider = provider_of(pair)
    device = retrying(provider.device)
    groups: dict[tuple[int, int], list[int]] = defaultdict(list)
    for number, shots in missing.items():
        if shots > 0:
            taken = {job.part for job in live if number in job.slices}
            most = most_shots(pair.executable(number).circuit, device)
            sizes = split_shots(shots, least=device.min_shots, most=most)
            free = (part for part in range(len(taken) + len(sizes)) if part not in taken)
            for size, part in zip(sizes, free, strict=False):
                groups[part, size].append(number)

    jobs: list[Job] = []
    for (part, shots), numbers in groups.items():
        room = max(1, min(device.max_batch, device.max_job_shots // shots))
        for start in range(0, len(numbers), room):
            batch = tuple(numbers[start : start + room])
            content = [planned[number].id for number in batch], part
            place = pair.run_id, pair.entry.folder, len(ledger) + len(jobs)
            job = Job(
                key=f"qassay-{_digest(place, content, shots)[:40]}",
                slices=batch,
                shots=shots,
                part=part,
                seed=int(_digest(pair.entry.options.seed, content)[:8], 16) >> 1,
            )
            if device.paid:
                job = job.model_copy(update={"cost": provider.estimate(request_for(pair, job))})
            jobs.append(job)
    return jobs


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
