"""From a plan to the jobs that it still needs."""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import count
from typing import TypeVar

from qassay.circuits.model import Circuit
from qassay.configs.calibration import Calibration
from qassay.controls.variants import CIRCUITS_PER_UNIT
from qassay.costs import Cost
from qassay.errors import InputError
from qassay.providers.limits import FULL_JOB, broadcasts, gate_count, job_share, payload_bytes
from qassay.providers.protocol import Device, Provider, Request
from qassay.providers.registry import open_provider
from qassay.providers.retry import retrying
from qassay.runs.folder import Pair
from qassay.runs.ledger import Job, live_jobs, read_jobs
from qassay.runs.records import Executable, PlannedSlice

Item = TypeVar("Item")


def provider_of(pair: Pair) -> Provider:
    """Return a pair's provider.

    A run's programs share one, since opening it may mean signing in and reading a device. The
    vendors' clients are not safe to share between threads, but a backend takes one step at a time.
    """
    calibration = pair.entry.options.calibration
    owner = pair.run_id, str(pair.root.absolute())
    return _open(owner, pair.entry.backend, calibration and calibration.model_dump_json())


def device_of(pair: Pair) -> Device:
    return retrying(provider_of(pair).device)


def forget_providers() -> None:
    """Drop what `provider_of` has kept, and with it each reading of a device."""
    _open.cache_clear()


@lru_cache(maxsize=64)
def _open(owner: tuple[str, str], backend: str, calibration: str | None) -> Provider:
    given = Calibration.model_validate_json(calibration) if calibration else None
    return retrying(lambda: open_provider(backend, given))


def request_for(pair: Pair, job: Job) -> Request:
    """Return what `job` asks of the backend."""
    placed = zip(job.slices, job.circuits, strict=False)
    executables = [pair.variants(number, round)[place] for number, (round, place) in placed]
    executables = executables or [pair.executable(number) for number in job.slices]
    return Request(job.key, executables, job.shots, job.seed, job.offset)


def most_shots(circuit: Circuit, device: Device) -> int:
    """Return how many shots of a compiled circuit fit in one job.

    Raises:
        InputError: If no job on the device can hold the circuit.
    """
    most = min(device.max_shots, device.max_job_shots)
    gates, limits = max(1, gate_count(circuit)), [device.max_gates]
    if device.max_gate_shots is not None:
        most = min(most, device.max_gate_shots // gates)
        limits.append(device.max_gate_shots // device.min_shots)
    most_gates = min((limit for limit in limits if limit is not None), default=gates)
    if gates > most_gates:
        raise InputError(
            f"The slice compiles to {gates:,} gates, and the device takes at most {most_gates:,}."
        )
    if device.max_job_broadcasts is not None and broadcasts(circuit) > device.max_job_broadcasts:
        raise InputError(
            f"The slice's `if`s take {math.ceil(broadcasts(circuit)):,} broadcasts of a measured "
            f"bit, and a job on the device holds at most {device.max_job_broadcasts:,}."
        )
    return most


def batches(
    items: Sequence[Item],
    shots: int,
    device: Device,
    executable_of: Callable[[Item], Executable],
    group: int = 1,
) -> Iterator[tuple[Item, ...]]:
    """Yield the circuits of each job, in order, as many together as the device's limits allow.

    Args:
        group: So many in a row stay together, if a job can hold them.

    Raises:
        InputError: If one circuit is too long for any job.
    """
    room = max(1, min(device.max_batch, device.max_job_shots // shots))
    loads = [0.0] * len(items)
    if device.max_job_broadcasts or device.max_gate_shots or device.max_job_bytes:
        loads = [_load(executable_of(item), shots, device) for item in items]
    firsts = range(0, len(items), group)
    if group > room or any(sum(loads[first : first + group]) > FULL_JOB for first in firsts):
        group = 1
    packed: list[list[Item]] = [[]]
    load = 0.0
    for first in range(0, len(items), group):
        own = sum(loads[first : first + group])
        if packed[-1] and (len(packed[-1]) + group > room or load + own > FULL_JOB):
            packed.append([])
            load = 0.0
        packed[-1] += items[first : first + group]
        load += own
    for batch in packed:
        if len(batch) * shots >= device.min_job_shots:
            yield tuple(batch)
        else:
            yield from ((item,) for item in batch)


def _load(executable: Executable, shots: int, device: Device) -> float:
    if device.max_job_bytes and (size := payload_bytes(executable)) > device.max_job_bytes:
        raise InputError(
            f"A circuit takes {size:,} bytes, and a job on the device holds at most "
            f"{device.max_job_bytes:,}. Assert earlier or on fewer qubits."
        )
    return job_share(executable, shots, device)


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
    sharing: list[int] = []
    compiled = cache(pair.executable)
    fitting = [
        entry
        for entry in slices
        if 0 < entry.shots <= device.max_shots and not (entry.rounds or entry.reused)
    ]
    for entry in sorted(fitting, key=lambda entry: -entry.shots):
        sharing.append(entry.number)
        if leader and entry.number in next(batches(sharing, leader.shots, device, compiled)):
            apart = price(leader.shots, leader.number) + price(entry.shots, entry.number)
            if price(leader.shots, leader.number, entry.number) <= apart:
                raised[entry.number] = entry.model_copy(update={"shots": leader.shots})
                continue
        leader, sharing = entry, [entry.number]
    return [raised.get(entry.number, entry) for entry in slices]


def new_jobs(pair: Pair) -> list[Job]:
    """Return the jobs, with their costs, that the plan needs beyond those in the ledger."""
    plan, live = pair.plan(), live_jobs(pair)
    ids = {entry.number: entry.id for entry in plan.slices}
    drafts = *_plain_jobs(pair, plan.slices, live), *_round_jobs(pair, plan.slices, live)
    jobs, taken = [], {job.key for job in read_jobs(pair)}
    for draft in drafts:
        content = [ids[number] for number in draft.slices], draft.part, *draft.circuits
        # The day's spending is booked by key, so that must not change as other jobs are sent.
        tries = (digest((pair.run_id, pair.entry.folder, k), content, draft.shots) for k in count())
        key = next(key for own in tries if (key := f"qassay-{own[:40]}") not in taken)
        taken.add(key)
        seed = seed_from(pair.entry.options.seed, content)
        job = draft.model_copy(update={"key": key, "seed": seed})
        cost = provider_of(pair).estimate(request_for(pair, job)) if plan.paid else Cost()
        jobs.append(job.model_copy(update={"cost": cost}))
    return jobs


def has_unsent(pair: Pair) -> bool:
    """Return whether a prepared pair has a job to send, going by its folder alone."""
    slices, live = pair.plan().slices, live_jobs(pair)
    return (
        any(job.state == "sending" for job in live)
        or any(_unsent_shots(pair, slices, live))
        or any(_unsent_circuits(slices, live))
    )


def _unsent_shots(
    pair: Pair, slices: Sequence[PlannedSlice], live: Sequence[Job]
) -> Iterator[tuple[int, int, set[int]]]:
    """Yield a slice's number, missing shots and parts sent, for each that needs no controls."""
    for entry in (entry for entry in slices if not (entry.rounds or entry.reused)):
        own = [job for job in live if entry.number in job.slices]
        shots = entry.shots - sum(job.shots for job in own)
        if shots > 0 and not pair.counts_path(entry.number).exists():
            yield entry.number, shots, {job.part for job in own}


def _unsent_circuits(
    slices: Sequence[PlannedSlice], live: Sequence[Job]
) -> Iterator[tuple[int, tuple[int, tuple[int, int]]]]:
    """Yield the shots of each variant or control without a job, and its slice, round and place."""
    sent = {circuit for job in live for circuit in zip(job.slices, job.circuits, strict=False)}
    sent |= {(entry.number, place) for entry in slices for place in entry.reused_places()}
    for entry in slices:
        for round, place in entry.places():
            if (circuit := (entry.number, (round, place))) not in sent:
                yield entry.rounds[round - 1].shots_of(place // CIRCUITS_PER_UNIT), circuit


def _plain_jobs(pair: Pair, slices: Sequence[PlannedSlice], live: Sequence[Job]) -> Iterator[Job]:
    groups: dict[tuple[int, int], list[int]] = defaultdict(list)
    for number, shots, taken in _unsent_shots(pair, slices, live):
        device = device_of(pair)
        most = most_shots(pair.executable(number).circuit, device)
        sizes = split_shots(shots, least=device.min_shots, most=most)
        free = (part for part in range(len(taken) + len(sizes)) if part not in taken)
        for size, part in zip(sizes, free, strict=False):
            groups[part, size].append(number)
    for (part, shots), numbers in groups.items():
        device = device_of(pair)
        device = _in_bulk(device) if len(numbers) > device.bulk_batch else device
        for batch in batches(numbers, shots, device, pair.executable):
            yield Job(key="", seed=0, slices=batch, shots=shots, part=part)


def _round_jobs(pair: Pair, slices: Sequence[PlannedSlice], live: Sequence[Job]) -> Iterator[Job]:
    groups: dict[int, list[tuple[int, tuple[int, int]]]] = defaultdict(list)
    for shots, circuit in _unsent_circuits(slices, live):
        groups[shots].append(circuit)

    def executable_of(circuit: tuple[int, tuple[int, int]]) -> Executable:
        number, (round, place) = circuit
        return pair.variants(number, round)[place]

    for shots, circuits in groups.items():
        device = _in_bulk(device_of(pair))
        for batch in batches(circuits, shots, device, executable_of, CIRCUITS_PER_UNIT):
            numbers, places = zip(*batch, strict=True)
            yield Job(key="", seed=0, slices=numbers, circuits=places, shots=shots)


def _in_bulk(device: Device) -> Device:
    """Return a device with its largest jobs, since each job rewrites the whole ledger."""
    return replace(device, max_batch=max(device.max_batch, device.bulk_batch))


def seed_from(*parts: object) -> int:
    return int(digest(*parts)[:8], 16) >> 1


def digest(*parts: object) -> str:
    """Return a hash of JSON values that is the same on every machine."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
