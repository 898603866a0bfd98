"""Clifford circuits of any width, on Stim.

Stim runs the circuit once without faults, and then follows, for all shots together, the Pauli by
which each shot differs from that run. A Pauli under a condition is one more such difference.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby

import numpy as np
import stim

from qassay.circuits.model import Counts, Operation
from qassay.providers.simulators.gates import is_clifford, tableau
from qassay.providers.simulators.shots import CHUNK_SHOTS, Bits, chunks, counted, holding, misread
from qassay.providers.simulators.steps import Step, qubits_of

_CHUNK_BITS = 2**23


def suits(operations: Iterable[Operation]) -> bool:
    """Return whether every gate is Clifford, and only Paulis are under conditions."""
    return all(_pauli(op) is not None if op.conditions else is_clifford(op) for op in operations)


def sample(steps: Sequence[Step], num_clbits: int, *, shots: int, seed: int) -> Counts:
    """Return the counts of a circuit that `suits`."""
    place = {qubit: index for index, qubit in enumerate(qubits_of(steps))}
    parts: list[tuple[stim.Circuit, list[Step]]] = []
    whole = stim.Circuit()
    for branches, group in groupby(steps, lambda step: bool(step.op.conditions)):
        own = list(group)
        circuit = stim.Circuit("" if branches else "\n".join(_text(step, place) for step in own))
        parts.append((circuit, [step for step in own if branches or step.op.clbits]))
        whole += circuit
    reference = whole.reference_sample()

    random = np.random.default_rng(seed)
    counts: Counter[int] = Counter()
    rows = max(1, len(place), len(reference), num_clbits)
    for size in chunks(shots, min(CHUNK_SHOTS, _CHUNK_BITS // rows)):
        frames = stim.FlipSimulator(
            batch_size=size, num_qubits=len(place), seed=int(random.integers(2**63))
        )
        bits = np.zeros((num_clbits, size), dtype=bool)
        records = iter(enumerate(reference))
        for circuit, classical in parts:
            frames.do(circuit)
            for step in classical:
                if step.op.conditions:
                    rows_of = [place[qubit] for qubit in step.op.qubits]
                    _branch(frames, step, rows_of, holding(step.op.conditions, bits), random)
                else:
                    index, value = next(records)
                    values = frames.get_measurement_flips(record_index=index) ^ value
                    bits[step.op.clbits[0]] = misread(values, step.faults, random)
        counts.update(counted(bits))
    return dict(counts)


def _pauli(op: Operation) -> stim.PauliString | None:
    found = None if op.name in ("measure", "reset", "barrier") else tableau(op.name, op.params)
    if found is None or len(found) > 1:
        return None
    images = found.x_output(0)[0], found.z_output(0)[0]
    return found.to_pauli_string() if images == (1, 3) else None


def _branch(
    frames: stim.FlipSimulator,
    step: Step,
    qubits: Sequence[int],
    holds: Bits,
    random: np.random.Generator,
) -> None:
    """Apply a Pauli, and its faults, in the shots where its condition holds."""
    pauli = _pauli(step.op)
    assert pauli is not None
    # With I, X, Y and Z numbered from 0, a product is an exclusive or.
    letters = np.full(len(holds), pauli[0])
    if step.faults:
        letters ^= random.choice(4, len(holds), p=[1 - sum(step.faults), *step.faults])
    mask = np.zeros((qubits[0] + 1, len(holds)), dtype=bool)
    for letter in (1, 2, 3):
        mask[-1] = holds & (letters == letter)
        if mask[-1].any():
            frames.broadcast_pauli_errors(pauli=letter, mask=mask)


def _text(step: Step, place: dict[int, int]) -> str:
    op, faults = step
    return _template(op.name, op.params, faults).format(*map(place.__getitem__, op.qubits))


@lru_cache(maxsize=2**14)
def _template(name: str, params: tuple[float, ...], faults: tuple[float, ...]) -> str:
    """Return a step in Stim's language, with braces for its qubits."""
    if name == "measure":
        return "M {0}"
    if name == "reset":
        lines = ["R {0}"]
    else:
        gate = tableau(name, params)
        assert gate is not None
        lines = [
            " ".join([part.name, *(f"{{{target.value}}}" for target in part.targets_copy())])
            for part in gate.to_circuit()
        ]
    if faults:
        chances = ",".join(map(str, faults))
        one = len(faults) == 3
        lines.append(
            f"PAULI_CHANNEL_1({chances}) {{0}}"
            if one
            else f"PAULI_CHANNEL_2({chances}) {{0}} {{1}}"
        )
    return "\n".join(lines)
