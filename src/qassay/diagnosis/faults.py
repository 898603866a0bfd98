"""The fault that best explains a run's counts, where the program itself is right."""

import math
from collections.abc import Mapping

import numpy as np

from qassay.adequacy.gate_text import write_gate, written_at
from qassay.adequacy.timeline import MAX_VALUES, Timeline
from qassay.circuits.gates import GATES, gate_matrix
from qassay.circuits.model import Operation
from qassay.diagnosis.evidence import Measured, undoing_of
from qassay.language.bounds import Bound
from qassay.methods.requirements import Requirement
from qassay.runs.records import Frozen
from qassay.simulation.edits.model import EditGroup, Insertion
from qassay.simulation.quantities import OutcomeDistribution
from qassay.verdicts.distribution import Vector

_TURNS = [k * math.pi / 8 for k in (8, 4, -4, 2, -2, 6, -6, 1, -1, 3, -3, 5, -5, 7, -7)]
_STRAYS = [(axis, (turn,)) for turn in _TURNS for axis in ("rz", "rx", "ry")]
_MAX_SECONDS = 60.0
_FAULTY_SHARES = np.array([0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7])
# A fault is listed only if it accounts for this share of what the calibration cannot.
_LEAST_EXPLAINED = 0.5


class DeviceFault(Frozen):
    """Something that the device may have done in place of what the program says.

    Attributes:
        explains: How much of the gap between the counts and a correct run it closes, from 0 to 1,
            in log-likelihood.
    """

    line: int
    edit: str
    explains: float


def likely_faults(
    timeline: Timeline, measured: Mapping[int, Measured], limit: int
) -> tuple[DeviceFault, ...]:
    """Return the lost gates and stray rotations that make the counts likeliest, one a line."""
    if not timeline.is_dense:
        return ()
    program = timeline.program
    monitors, seen = [], [found for found in measured.values() if found.counts]
    for assertion in (program.assertions[n - 1] for n in measured if measured[n].counts):
        outcomes = OutcomeDistribution(assertion.targets, undoing_of(program, assertion))
        monitors.append(timeline.monitor(assertion, Requirement(outcomes, Bound())))
    groups, names, turns = [], [], np.array([gate_matrix(*stray) for stray in _STRAYS])
    for index, op in enumerate(timeline.operations):
        if op.name not in GATES:
            continue
        line, gate = written_at(op, program).line, write_gate(op, program)
        lost, after = timeline.substitution(index, None), timeline.assertions_before(index)
        groups.append(EditGroup([Insertion(index, after, lost.wires)], [lost.matrix[None]]))
        names.append((line, f"{gate} had no effect"))
        for qubit in op.qubits:
            groups.append(timeline.after_gate(index, [qubit], turns))
            strays = (Operation(axis, (qubit,), turn) for axis, turn in _STRAYS)
            names += [(line, f"a stray {write_gate(s, program)} after {gate}") for s in strays]
    readings = len(names) * sum(monitor.requirement.quantity.size for monitor in monitors)
    if not readings or readings > MAX_VALUES or timeline.seconds(groups, monitors) > _MAX_SECONDS:
        return ()
    gains, gap = np.zeros(len(names)), 0.0
    ideal, faulty = timeline.read_original(monitors), timeline.read(groups, monitors)
    for found, right, wrong in zip(seen, ideal, faulty, strict=True):
        shots = np.array(list((found.counts or {}).values()))
        correct = _log_likelihoods(right, found)[0]
        gains += _log_likelihoods(wrong, found) - correct
        gap += float(shots @ np.log(shots / shots.sum())) - correct
    faults: dict[int, DeviceFault] = {}
    for row in np.argsort(-gains.round(6), kind="stable"):
        if len(faults) == limit or gains[row] <= _LEAST_EXPLAINED * gap:
            break
        (line, edit), share = names[row], round(gains[row] / gap, 3)
        faults.setdefault(line, DeviceFault(line=line, edit=edit, explains=share))
    return tuple(faults.values())


def _log_likelihoods(ideal: Vector, measured: Measured) -> Vector:
    """Return the log-likelihood of the counts for each row of ideal outcomes.

    The calibrated faults flip one bit or scramble all, in as many shots as fits best, up to the
    share that the floor allows.
    """
    outcomes, shots = np.array(list((measured.counts or {}).items())).T
    flips = [ideal[:, outcomes ^ 1 << bit] for bit in range(ideal.shape[1].bit_length() - 1)]
    noise = 0.7 * np.mean(flips, axis=0) + 0.3 / ideal.shape[1]
    shares = np.unique(_FAULTY_SHARES.clip(max=max(1 - measured.floor, _FAULTY_SHARES[0])))
    fits = [np.log((1 - share) * ideal[:, outcomes] + share * noise) @ shots for share in shares]
    return np.asarray(np.max(fits, axis=0), float)
