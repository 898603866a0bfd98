"""Comparing two narrow circuits on whole state vectors."""

import math
from functools import cached_property, reduce

import numpy as np

from qassay.equivalence.blocks import Sides, backwards
from qassay.equivalence.inputs import Input, preparing
from qassay.simulation.dense import Amplitudes, Step, apply, fuse

MAX_QUBITS = 24
_MAX_WORK = 2**31
_MAX_PASSES = 60
_FUSED_TOGETHER = 400
# A complex normal number is smaller than this once in 10^10 draws.
_UNLUCKY = 1e-5


class Vectors:
    """Runs one circuit and then the other backwards, for as long as its budget of work lasts."""

    def __init__(self, sides: Sides) -> None:
        self._sides, self._width, self._work = sides, len(sides.wires), 0
        self._inputs = tuple(0 if w in sides.ancillas else slice(None) for w in sides.wires)

    @cached_property
    def _steps(self) -> list[Step]:
        axis = {wire: index for index, wire in enumerate(self._sides.wires)}
        steps = [Step(tuple(axis[w] for w in wires), m) for wires, m in self._sides.miter]
        starts = range(0, len(steps), _FUSED_TOGETHER)
        return [step for k in starts for step in fuse(steps[k : k + _FUSED_TOGETHER])]

    def _afford(self) -> bool:
        if self._width > MAX_QUBITS:
            return False
        self._work += len(self._steps) * (2**self._width + 2**11)
        return bool(self._work <= _MAX_WORK)

    def _run(self, state: Amplitudes, *, back: bool = False) -> Amplitudes:
        for step in backwards(self._steps) if back else self._steps:
            state = apply(state, *step)
        return state

    def _with_ancillas(self, inputs: Amplitudes) -> Amplitudes:
        state = np.zeros((2,) * self._width + (1,), complex)
        state[self._inputs] = inputs
        return state

    def distance(self, fails: float, passes: float) -> tuple[float, float, Input]:
        """Return bounds on the distance, and the basis state that feels it most.

        This is power iteration on the difference D, from a vector of standard normal numbers. That
        has a normal component along the worst input, however rare the input is, and after k passes
        the component has grown by ‖D‖^k.

        Args:
            fails: It stops at a lower bound above this, or an upper bound within `passes`.
        """
        lower, upper, free = 0.0, math.inf, [w for w in self._sides.wires if self._is_input(w)]
        if not self._afford():
            return lower, upper, {}
        draws = np.random.default_rng(0).normal(size=(2,) * len(free) + (2,)) / math.sqrt(2)
        state = self._with_ancillas(draws.view(complex))
        growth = math.log((size := float(np.linalg.norm(state))) / _UNLUCKY)
        for done in range(_MAX_PASSES):
            state /= size
            moved = self._run(state, back=bool(done % 2))
            if not done:
                phase = np.exp(1j * np.angle(np.vdot(state, moved)))
            state = moved - (phase.conjugate() if done % 2 else phase) * state
            state = self._with_ancillas(state[self._inputs]) if done % 2 else state
            size = float(np.linalg.norm(state))
            growth += math.log(max(size, 1e-15))
            # The best global phase may halve what this one leaves.
            lower, upper = max(lower, size / 2), min(upper, math.exp(growth / (done + 1)))
            if upper <= passes or (lower > fails and done % 2) or not self._afford():
                break
        weights = abs(state[self._inputs])[..., 0]
        worst = np.unravel_index(weights.argmax(), weights.shape)
        return lower, upper, {wire: str(bit) for wire, bit in zip(free, worst, strict=True)}

    def _is_input(self, wire: int) -> bool:
        return wire not in self._sides.ancillas

    def overlap(self, given: Input) -> tuple[complex, float] | None:
        """Return the overlap of the two outputs for a product input, and its error."""
        if not self._afford():
            return None
        states = (preparing(given.get(wire, "0"))[:, 0] for wire in self._sides.wires)
        state = np.asarray(reduce(np.multiply.outer, states, np.ones(())), complex)[..., None]
        return complex(np.vdot(state, self._run(state))), 0.0
