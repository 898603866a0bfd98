"""What each kind of assertion reads from a state."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qassay.adequacy.timeline import MAX_WIRES, Timeline
from qassay.circuits.convert import invert
from qassay.circuits.gates import gate_matrix
from qassay.circuits.model import Operation
from qassay.errors import InputError
from qassay.language.program import Assertion
from qassay.simulation.dense import Amplitudes, Step, apply, from_rows, rows, zeros
from qassay.simulation.undoing import body_gates, undo_equality
from qassay.wording import percent

Values = NDArray[np.float64]

# A noiseless run of the default 4,000 shots gives the same verdict, 95 times in 100.
UNSEEN_LOSS = 1e-5
_LEAST_SECOND_OUTCOME = 1e-3

_LEAST_CONCURRENCE = 2e-6
_MAX_UNDONE_AT_ONCE = 3


def weights(amplitudes: Amplitudes) -> Values:
    """Return the squared magnitudes."""
    return amplitudes.real**2 + amplitudes.imag**2


class Question(NamedTuple):
    """A mean over the outcomes of some wires after `steps`: by default, how often all read 0.

    Attributes:
        letters: X, Y or Z for each wire, to ask for the expectation value of their product.
        test: To ask how often it holds. It is given a row of outcomes for each wire, and which
            input each column has.
        pieces: Tests of fewer wires, which all hold exactly if `test` does.
    """

    wires: tuple[int, ...]
    steps: tuple[Step, ...] = ()
    letters: str = ""
    test: Callable[[NDArray[np.bool_], NDArray[np.int_]], NDArray[np.bool_]] | None = None
    pieces: tuple["Question", ...] = ()


class Watch(ABC):
    """A reading of the state at one assertion.

    Attributes:
        weights: Of its questions, if the reading is `constant` plus their weighted sum.
        worst: A reading that breaks it.
        is_read: False if no edit moves the reading, since it is not simulated.
    """

    weights: Values | None = None
    constant = worst = 0.0
    is_read = True

    def __init__(self, timeline: Timeline, assertion: Assertion) -> None:
        self.timeline, self.assertion, self.width = timeline, assertion, timeline.width
        self.wires = timeline.wires(assertion.targets)

    @property
    def moment(self) -> tuple[int, float]:
        """Sorts among insertions by their index and the assertions before them."""
        return self.assertion.position, self.assertion.number - 0.5

    @abstractmethod
    def read(self, states: Amplitudes) -> Values:
        """Return the reading of each state of a batch."""

    @cached_property
    def questions(self) -> Sequence[Question]:
        """What to ask a simulator that holds no full vector."""
        raise InputError(
            f"{self.assertion.location}: past {MAX_WIRES} qubits, or after forall, edits cannot be "
            "judged by a whole distribution. Leave out --equality distribution."
        )

    def answer(self, answers: Values) -> Values:
        """Return the readings, given a row for each question."""
        return answers[0] if self.weights is None else self.constant + self.weights @ answers

    def shortfall(self, values: Values) -> Values:
        """Return how far each reading is from meeting the assertion: 0 where it holds."""
        return np.zeros(len(values))

    def over_inputs(self, values: Values) -> Values:
        """Return the reading that stands for a row of them, which has one for each input."""
        worst = self.shortfall(values.ravel()).reshape(values.shape).argmax(axis=1)
        return np.asarray(values[np.arange(len(values)), worst])

    def merit(self, values: Values) -> Values:
        """Return up to 1 for each reading, as the assertion holds more clearly."""
        return np.ones(len(values))


class LinearWatch(Watch):
    """A reading that follows from the state's overlaps with fixed vectors, its bras."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of bras."""

    @abstractmethod
    def bras(self) -> Amplitudes:
        """Return the bras as a batch, conjugated already."""

    @abstractmethod
    def combine(self, overlaps: Amplitudes) -> Values:
        """Return the readings, given a row for each bra and a column for each state."""


class Share(Watch):
    """A reading that is linear in the state, and must be 1 or within `allowed_loss` of it."""

    @property
    def allowed_loss(self) -> float:
        return UNSEEN_LOSS

    def loss(self, values: Values) -> Values:
        """Return the losses, in units of what is allowed."""
        return (1 - values) / self.allowed_loss

    def shortfall(self, values: Values) -> Values:
        return np.maximum(self.loss(values) - 1, 0.0) * self.allowed_loss

    def merit(self, values: Values) -> Values:
        return 1 / (1 + 1_000 * self.allowed_loss * np.maximum(self.loss(values), 0.0))

    def over_inputs(self, values: Values) -> Values:
        # A mean stays linear, so that angles can be fitted to it.
        is_tight = self.allowed_loss * values.shape[1] < 0.01
        return np.asarray(values.mean(axis=1)) if is_tight else super().over_inputs(values)


class Fidelity(LinearWatch, Share):
    """The fidelity of the targets with the asserted state."""

    @cached_property
    def questions(self) -> Sequence[Question]:
        if self.assertion.vector is None:
            undo = invert([op for op in body_gates(self.assertion) if op.name != "barrier"])
        elif len(self.wires) <= _MAX_UNDONE_AT_ONCE:
            basis = np.linalg.qr(self.state[:, None], mode="complete")[0]
            return [Question(self.wires, (Step(self.wires, basis.conj().T),))]
        else:
            undo = [*undo_equality(self.assertion, self.timeline.program, retrace=False).gates]
        return [Question(self.wires, tuple(self.timeline.gate_step(0, op) for op in undo))]

    @cached_property
    def state(self) -> Amplitudes:
        if self.assertion.vector is not None:
            return np.array(self.assertion.vector, complex)
        state = zeros(len(self.wires))
        for op in self.assertion.preparation or ():
            state = apply(state, op.qubits, gate_matrix(op.name, op.params))
        return rows(state, range(len(self.wires)))[:, 0]

    @property
    def allowed_loss(self) -> float:
        angle = math.acos(self.assertion.similarity) + self.assertion.rounding
        return math.sin(min(angle, math.pi / 2)) ** 2 + UNSEEN_LOSS

    @property
    def size(self) -> int:
        return 1 << self.width - len(self.wires)

    def bras(self) -> Amplitudes:
        return from_rows(
            np.multiply.outer(self.state.conj(), np.eye(self.size)), self.wires, self.width
        )

    def combine(self, overlaps: Amplitudes) -> Values:
        return np.asarray(weights(overlaps).sum(axis=0)).clip(max=1)

    def read(self, states: Amplitudes) -> Values:
        return self.combine((self.state.conj() @ rows(states, self.wires)).reshape(self.size, -1))


class Sketch(Fidelity):
    """The fidelity from a few random overlaps: exact at 1, and else a rough guess of the loss."""

    @property
    def size(self) -> int:
        return 4

    def bras(self) -> Amplitudes:
        shape = 2 ** len(self.wires), self.size << self.width - len(self.wires)
        noise = np.exp(2j * np.pi * np.random.default_rng(self.assertion.number).random(shape))
        noise -= np.outer(self.state, self.state.conj() @ noise)
        return from_rows(noise.conj(), self.wires, self.width)

    def combine(self, overlaps: Amplitudes) -> Values:
        return np.asarray(1 - weights(overlaps).mean(axis=0), float)

    @cached_property
    def _bra_rows(self) -> Amplitudes:
        return self.bras().reshape(-1, self.size).T

    def read(self, states: Amplitudes) -> Values:
        return self.combine(self._bra_rows @ states.reshape(-1, states.shape[-1]))


class Entanglement(LinearWatch):
    """1 if the targets are in one entangled group, and 0 if not.

    It is `MIXED` if that group holds a measurement's record, which no run can pass or fail.
    Two wires share a group exactly if projecting all others on a random product state leaves
    them entangled, which four overlaps tell.
    """

    MIXED = 0.5

    def __init__(self, timeline: Timeline, assertion: Assertion) -> None:
        super().__init__(timeline, assertion)
        partners = (*self.wires[1:], *range(len(timeline.qubits), self.width))
        self._pairs = [(self.wires[0], wire) for wire in partners]

    @property
    def size(self) -> int:
        return 4 * len(self._pairs)

    @cached_property
    def _others(self) -> Amplitudes:
        others = np.ones(1, complex)
        for turn in np.random.default_rng(0).random(self.width - 2):
            others = np.concatenate([others, others * np.exp(2j * np.pi * turn)])
        return others

    def bras(self) -> Amplitudes:
        block = np.einsum("ik,r->irk", np.eye(4, dtype=np.complex128), self._others)
        return np.concatenate([from_rows(block, p, self.width) for p in self._pairs], axis=-1)

    def read(self, states: Amplitudes) -> Values:
        shape = 4, -1, states.shape[-1]
        overlaps = [self._others @ rows(states, pair).reshape(shape) for pair in self._pairs]
        return self.combine(np.concatenate(overlaps))

    def combine(self, overlaps: Amplitudes) -> Values:
        left = overlaps.reshape(-1, 4, overlaps.shape[-1])
        determinant = abs(left[:, 0] * left[:, 3] - left[:, 1] * left[:, 2])
        linked = determinant > _LEAST_CONCURRENCE * weights(left).sum(axis=1)
        targets, records = np.split(linked, [len(self.wires) - 1])
        return np.asarray(targets.all(axis=0) * np.where(records.any(axis=0), self.MIXED, 1.0))

    def shortfall(self, values: Values) -> Values:
        return 1 - values


class Outcomes(Watch):
    """The probability of each outcome on the targets, after some gates on them."""

    def __init__(
        self, timeline: Timeline, assertion: Assertion, gates: Sequence[Operation] = ()
    ) -> None:
        super().__init__(timeline, assertion)
        self._steps = [timeline.gate_step(0, op) for op in gates]

    def read(self, states: Amplitudes) -> Values:
        for step in self._steps:
            states = apply(states, *step)
        others = tuple(wire for wire in range(self.width) if wire not in self.wires)
        summed = weights(states).sum(axis=others, keepdims=True)
        return np.asarray(rows(summed, self.wires).T, float)


class Commonest(Outcomes):
    """The probability of the targets' commonest outcome.

    Without a full vector it is that of the least certain target's, which is 1 just as often.
    """

    worst = 1.0

    @cached_property
    def questions(self) -> Sequence[Question]:
        return [Question((wire,), letters="Z") for wire in self.wires]

    def answer(self, answers: Values) -> Values:
        return np.asarray((1 + abs(answers).min(axis=0)) / 2).clip(max=1)

    def read(self, states: Amplitudes) -> Values:
        return np.asarray(super().read(states).max(axis=1)).clip(max=1)

    def shortfall(self, values: Values) -> Values:
        return np.asarray(values > 1 - _LEAST_SECOND_OUTCOME, float)

    def merit(self, values: Values) -> Values:
        return np.minimum(2 * (1 - values), 1)


def doubt_about(watch: Watch, values: Values) -> str | None:
    """Return why a reading that counts as a shortfall does not show the assertion to be false."""
    if isinstance(watch, Entanglement) and values[0] == watch.MIXED:
        return "a measurement or a reset leaves the targets mixed, so no run can pass this."
    if isinstance(watch, Commonest) and 1e-12 < 1 - values[0] < _LEAST_SECOND_OUTCOME:
        least = percent(_LEAST_SECOND_OUTCOME, digits=1)
        return f"its other outcomes weigh under {least}, which counts as none."
    return None
