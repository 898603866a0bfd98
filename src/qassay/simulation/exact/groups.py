"""Whether qubits belong to one entangled group, by whichever way reaches furthest."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import numpy as np

from qassay.simulation.entanglement import related
from qassay.simulation.exact.clifford import Stabilizer
from qassay.simulation.exact.effort import TooLongError
from qassay.simulation.exact.factored import Factored
from qassay.simulation.exact.states import Engine, States
from qassay.simulation.states import Factor, TooWideError, factorise

_MAX_BRANCHES = 256
_CORRELATED = 1e-6


def apart_from_first(states: States, targets: Sequence[int]) -> list[int] | Literal["mixed"]:
    """Return the targets that the first is not entangled with, in a batch of one input.

    After a measurement, they are apart if they are so for each of its outcomes. If they are not,
    the state is mixed, and no one answer is right.
    """
    linked = related(states.cones.operations, targets)
    cone = states.cones.of({*targets}.union(*(op.qubits for op in linked)), (), states.effort)
    wires, spent = [cone.wiring.of_qubit(qubit) for qubit in targets], cone.wiring.spent
    live = {cone.wiring.of_qubit(qubit) for qubit in cone.qubits} - spent

    def question(state: Engine) -> list[int] | Literal["mixed"]:
        if isinstance(state, Stabilizer):
            whole = state.group(wires[0])
            branches = [whole if whole <= live else state.group(wires[0], whole - live)]
        elif isinstance(state, Factored):
            states.effort.add(1e-3 + (factor := state.factor(wires[0])).tensor.size * 2e-6)
            factor = _holding(factor, wires[0])
            whole, branches = set(factor.qubits), _branches(factor, wires[0], live)
        else:
            raise TooWideError
        if all(not branch.issuperset(wires) for branch in branches):
            return [q for q, wire in zip(targets, wires, strict=True) if wire not in branches[0]]
        return [] if whole <= live else "mixed"

    if wires[0] in spent:
        return list(targets[1:])
    try:
        return states.ask(cone, question)
    except TooLongError:
        raise
    except TooWideError:
        if not all(op.is_unitary for op in linked):
            raise
        pairs = [pair for op in linked for pair in itertools.pairwise(op.qubits)]
        return _by_correlations(states, targets, pairs)


def _holding(state: Factor, wire: int) -> Factor:
    return next(part for part in factorise(state) if wire in part.qubits)


def _branches(group: Factor, wire: int, live: set[int]) -> list[set[int]]:
    """Return the wires that stay entangled with `wire`, for each outcome of the measured ones."""
    measured = [other for other in group.qubits if other not in live]
    left = tuple(other for other in group.qubits if other in live)
    rows = [row for row in group.matrix(measured) if np.linalg.norm(row) > 1e-7]
    if not measured or len(rows) > _MAX_BRANCHES:
        return [set(left)]
    parts = (Factor(left, (row / np.linalg.norm(row)).reshape((2,) * len(left))) for row in rows)
    return [set(_holding(part, wire).qubits) for part in parts]


def _by_correlations(
    states: States, targets: Sequence[int], pairs: Sequence[tuple[int, int]]
) -> list[int]:
    """Decide from small light cones: in a pure state, correlated qubits share a group."""

    def mean(*paulis: tuple[int, str]) -> float:
        return float(states.expectation(paulis)[0])

    group = {qubit: {qubit} for qubit in itertools.chain(targets, *pairs)}
    for one, other in dict.fromkeys([*itertools.pairwise(targets), *pairs]):
        with suppress(TooWideError):
            if group[one] is not group[other] and any(
                abs(mean((one, a), (other, b)) - mean((one, a)) * mean((other, b))) > _CORRELATED
                for a, b in itertools.product("ZXY", repeat=2)
            ):
                group.update(dict.fromkeys(merged := group[one] | group[other], merged))
        if group[targets[0]].issuperset(targets):
            return []
    for qubit in targets:
        if sum(mean((qubit, letter)) ** 2 for letter in "XYZ") > 1 - 1e-12:
            return [qubit] if qubit != targets[0] else list(targets[1:])
    raise TooWideError("its group is too wide to simulate, and pairs of its qubits do not tell")
