"""Finding the edits, and their open angles, under which assertions hold.

A fidelity is a short Fourier series in one angle, and a quadratic form in the quaternion of a
general one-qubit gate. So a few trial values give the best angles exactly.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from qassay.adequacy.timeline import Monitor, Timeline
from qassay.circuits.gates import gate_matrix
from qassay.diagnosis.text_edits import Edit, EditSite, GateTemplate
from qassay.language.bounds import Bound
from qassay.simulation.dense import Amplitudes
from qassay.simulation.edits.model import EditGroup, Insertion
from qassay.simulation.gates import MatrixGate, product
from qassay.verdicts.checks import NUMERICAL_LOSS
from qassay.verdicts.distribution import Vector

Angles = tuple[float, ...]

_MAX_SCREENS, _MAX_SCREENED_AMPLITUDES = 10, 2**21
_MAX_DEGREE = 24
_SITES_AT_ONCE = 4_000
# A sketch overstates a loss by more than this twice in a thousand times.
_SKETCH_MARGIN = 3
_HALF_ANGLED = frozenset({"crx", "cry", "crz", "cu", "cu3"})
_PAIRS = list(itertools.combinations_with_replacement(range(4), 2))


def group_of(
    timeline: Timeline, site: EditSite, choices: tuple[tuple[GateTemplate, Angles], ...]
) -> EditGroup:
    """Return some edits at one site as insertions into the timeline."""
    places: list[Insertion] = []
    stacks, calls = [], len(site.dropped) or int(site.statement is not None)
    for visit in site.visits:
        if visit.after == len(timeline.program.assertions) and places:
            break
        width, old = len(visit.qubits), timeline.operations[visit.index : visit.index + calls]
        stack = _stack(choices, tuple(param for op in old for param in op.params), width)
        if old and not site.dropped:
            own = tuple(range(len(old[0].qubits)))
            stack = _placed(old[0].name, old[0].params, own, width).conj().T @ stack
        gate = MatrixGate(timeline.wires(visit.qubits), stack)
        gate = timeline.under(visit.conditions, visit.index, gate)
        places.append(Insertion(visit.index, visit.after, gate.wires, len(site.dropped)))
        stacks.append(gate.matrix)
    return EditGroup(places, stacks)


@lru_cache(maxsize=1024)
def _stack(choices: tuple[tuple[GateTemplate, Angles], ...], old: Angles, width: int) -> Amplitudes:
    def matrix(form: GateTemplate, angles: Angles) -> Amplitudes:
        first = _placed(form.name.lower(), form.values(angles, old), form.order, width)
        return matrix(form.then, ()) @ first if form.then else first

    return np.array([matrix(*choice) for choice in choices])


@lru_cache(maxsize=8192)
def _placed(name: str, params: Angles, order: tuple[int, ...], width: int) -> Amplitudes:
    gates = [MatrixGate(order, gate_matrix(name, params))] if name else []
    return product(gates, tuple(range(width))).matrix


def _euler(quaternion: Vector) -> Angles:
    """Return the angles of `u` for the rotation a - i(bX + cY + dZ)."""
    a, b, c, d = quaternion
    total, apart = math.atan2(d, a), math.atan2(-b, c)
    theta = 2 * math.atan2(math.hypot(b, c), math.hypot(a, d))
    return theta, math.remainder(total + apart, math.tau), math.remainder(total - apart, math.tau)


@cache
def _trials(
    forms: tuple[GateTemplate, ...], visits: int, guarded: bool
) -> list[tuple[GateTemplate, float, list[Angles]]]:
    """Return each form that can be fitted, with its angle's period and the values to try."""
    found: list[tuple[GateTemplate, float, list[Angles]]] = []
    for form in forms:
        if None not in form.params:
            found.append((form, 0.0, [()]))
        elif form.params.count(None) == 1:
            turns = 2 if guarded or form.name in _HALF_ANGLED else 1
            count = 2 * min(turns * visits, _MAX_DEGREE) + 1
            period = turns * math.tau
            found.append((form, period, [(period * k / count,) for k in range(count)]))
        elif visits == 1 and not guarded:
            found.append((form, 0.0, [_euler(np.eye(4)[[i, j]].sum(axis=0)) for i, j in _PAIRS]))
    return found


class Screen:
    """A quick test of edits against some assertions, which lets every repair through.

    Attributes:
        gains: For the sites where an edit comes nearer, the share of the loss that it mends.
    """

    def __init__(self, timeline: Timeline, monitors: Sequence[Monitor]) -> None:
        """Screen by the first few of `monitors` that must hold exactly, or else by a bound."""
        self.timeline, self._aims = timeline, False
        exact = [m for m in monitors if m.checkpoint and m.requirement.extreme][:_MAX_SCREENS]
        if timeline.is_dense:
            exact = list(map(_rough, exact[: _MAX_SCREENED_AMPLITUDES >> timeline.width]))
        self.monitors = exact
        requirements = [monitor.requirement for monitor in exact]
        self._losses: list[Callable[[Vector], Vector]] = [own.loss for own in requirements]
        # An angle is rounded off wherever that loses no more than the written digits explain.
        self._slack = sum((r.rounding_loss + NUMERICAL_LOSS) / r.allowed_loss for r in requirements)
        first, bound = monitors[0].requirement, monitors[0].requirement.bound
        if first.quantity.is_linear and not first.extreme:
            (value,) = timeline.read_original(monitors[:1])
            self.monitors, self._losses = [monitors[0]], [_loss_beyond(bound, float(value[0]))]
            self._slack, self._aims = 0.5, math.isfinite(bound.high - bound.low)
        self._loss = float(self._scaled(timeline.read_original(self.monitors), 1).sum())
        self.gains: dict[EditSite, float] = {}

    def _scaled(self, readings: Sequence[Vector], count: int) -> Vector:
        """Return losses in units of what each assertion allows, so that a loose one gives way."""
        losses = [loss(values) for loss, values in zip(self._losses, readings, strict=True)]
        return np.reshape(losses, (-1, count))

    def _batches(self, sites: Sequence[EditSite]) -> Iterator[dict[EditSite, EditGroup]]:
        """Yield sites that run once apart from the others, since only they can be walked back."""
        for once in True, False:
            chosen = [site for site in sites if (len(site.visits) == 1) == once]
            for first in range(0, len(chosen), _SITES_AT_ONCE):
                some = chosen[first : first + _SITES_AT_ONCE]
                yield {s: group_of(self.timeline, s, _choices(*_shape(s))) for s in some}

    def seconds(self, sites: Sequence[EditSite]) -> float:
        """Return about how long `run` would take, from a sample of the sites."""
        sample = sites[:: len(sites) // 200 + 1]
        batches = ([*batch.values()] for batch in self._batches(sample))
        seconds = sum(self.timeline.seconds(groups, self.monitors) for groups in batches)
        return seconds * len(sites) / max(len(sample), 1)

    def run(self, sites: Sequence[EditSite]) -> Iterator[Edit]:
        """Yield the edits that get through, with their best angles."""
        for batch in self._batches(sites):
            chosen, groups = list(batch), list(batch.values())
            starts = np.cumsum([0, *(group.size for group in groups)])
            losses = self._scaled(self.timeline.read(groups, self.monitors), starts[-1])
            self._note(chosen, np.minimum.reduceat(losses.sum(axis=0), starts[:-1]))
            alike = defaultdict(list)
            for k, site in enumerate(chosen):
                alike[id(site.forms), *_shape(site)[1:]].append(k)
            for members in alike.values():
                shape = _shape(chosen[members[0]])
                first, own = starts[members], [chosen[k] for k in members]
                for form, period, trials in _trials(*shape):
                    tried = losses[:, first[:, None] + np.arange(len(trials))]
                    first = first + len(trials)
                    for row, angles in self._fit(own, tried, period, len(form.params) > 1):
                        yield Edit(own[row], form, angles)

    def _note(self, sites: Sequence[EditSite], losses: Vector) -> None:
        for k in np.flatnonzero(losses.clip(0) < 0.99 * self._loss).tolist():
            gain = 1 - max(float(losses[k]), 0) / self._loss
            self.gains[sites[k]] = max(gain, self.gains.get(sites[k], 0))

    def _fit(
        self, sites: Sequence[EditSite], losses: Vector, period: float, several: bool
    ) -> Iterator[tuple[int, Angles]]:
        """Yield the sites that get through, given the losses by assertion, site and trial.

        Args:
            several: Whether the gate has more than one parameter.
        """
        total, limit = losses.sum(axis=0), _SKETCH_MARGIN * len(losses)
        if period:
            angles, least = _best_angles(total, period, self._slack, self._aims)
            self._note(sites, least)
            # A rotation by nothing is a removal, which is tried under its own name.
            hopeful = (least <= limit) & ((angles != 0) | several)
            yield from ((int(k), (float(angles[k]),)) for k in np.flatnonzero(hopeful))
        elif total.shape[1] == 1:
            passing = (losses[..., 0] <= _SKETCH_MARGIN).all(axis=0)
            yield from ((int(k), ()) for k in np.flatnonzero(passing))
        elif len(losses):
            forms = np.zeros((len(total), 4, 4))
            alone = {i: total[:, _PAIRS.index((i, i))] for i in range(4)}
            for column, (i, j) in enumerate(_PAIRS):
                cross = total[:, column] - (alone[i] + alone[j]) / 2
                forms[:, i, j] = forms[:, j, i] = alone[i] if i == j else cross
            sizes, axes = np.linalg.eigh(forms)
            for k in np.flatnonzero(sizes[:, 0] <= limit):
                yield int(k), tuple(map(_tidy, _euler(axes[k, :, 0])))


def _rough(monitor: Monitor) -> Monitor:
    checkpoint = monitor.checkpoint
    return replace(monitor, checkpoint=checkpoint and replace(checkpoint, is_rough=True))


def _loss_beyond(bound: Bound, value: float) -> Callable[[Vector], Vector]:
    """Return a linear loss that is 1 at the end of the bound which `value` is beyond."""
    low, high = bound.low, bound.high
    unit = max((high - low) / 2, 1e-7) if math.isfinite(high - low) else 1e-3
    end, sign = (low, -1) if value < low or high == math.inf else (high, 1)
    return lambda values: 1 + sign * (values - end) / unit


def _shape(site: EditSite) -> tuple[tuple[GateTemplate, ...], int, bool]:
    return site.forms, len(site.visits), any(visit.conditions for visit in site.visits)


@cache
def _choices(
    forms: tuple[GateTemplate, ...], visits: int, guarded: bool
) -> tuple[tuple[GateTemplate, Angles], ...]:
    return tuple(
        (form, angles) for form, _, trials in _trials(forms, visits, guarded) for angles in trials
    )


def _tidy(angle: float) -> float:
    near = round(angle * 24 / math.pi) * math.pi / 24
    return near if abs(near - angle) < 1e-5 else round(angle, 6)


def _best_angles(samples: Vector, period: float, slack: float, aims: bool) -> tuple[Vector, Vector]:
    """Return where each row's Fourier series is least, and its value there.

    The roundest angle that comes within `slack` of the least value is taken.

    Args:
        aims: Whether to look for where it is nearest to 0 instead.
    """
    terms = np.fft.rfft(samples) / samples.shape[1]
    terms[:, 1:] *= 2
    rates = 1j * np.arange(terms.shape[1]) * math.tau / period

    def waves(angles: Vector) -> Amplitudes:
        return np.asarray(terms * np.exp(angles[..., None] * rates))

    grid = np.linspace(-period / 2, period / 2, 16 * terms.shape[1], endpoint=False)
    values = (terms @ np.exp(np.outer(rates, grid))).real
    crosses = aims & (values.min(axis=1) < 0)
    size: Callable[[Vector], Vector] = np.abs if aims else np.asarray
    best = grid[size(values).argmin(axis=1)]
    for _ in range(4):  # Newton's method.
        value, slope, curvature = (waves(best) @ rates[:, None] ** np.arange(3)).real.T
        to_root = value * slope / np.maximum(slope**2, 1e-12)
        step = np.where(crosses, to_root, slope / np.maximum(curvature, 1e-12))
        best = best - step.clip(-0.1, 0.1)
    rounded = [
        (best * parts / math.pi).round() * math.pi / parts for parts in (2, 4, 8, 12, 64, 1024)
    ]
    rounded.insert(-1, best.round(2))
    # Where the equalities do not care, a quarter turn does most for the other assertions.
    angles = np.array([np.full(len(best), math.pi / 2), *rounded, best])
    sizes = size(waves(angles).sum(axis=-1).real)
    angles[-1], least = best.round(6), sizes[-1]
    chosen = angles[(sizes <= least + slack).argmax(axis=0), np.arange(len(best))]
    return np.where(np.isclose(chosen, -period / 2), period / 2, chosen), least
