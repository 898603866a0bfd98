"""Reading the assertions of edited programs, by whichever simulator holds the program."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

import numpy as np

from qassay.adequacy import engine
from qassay.adequacy.engine import Family
from qassay.adequacy.timeline import MAX_WIRES, Timeline
from qassay.adequacy.watches import Values, Watch
from qassay.adequacy.wide.base import WORK_PER_SECOND, Simulator
from qassay.adequacy.wide.chains import Chains
from qassay.adequacy.wide.stabilizers import Stabilizers
from qassay.adequacy.wide.terms import Terms
from qassay.errors import InputError
from qassay.simulation.states import TooWideError

_FOR_ONE_INPUT: list[Callable[[Timeline], Simulator]] = [
    partial(Stabilizers, max_turns=3, max_terms=512),
    partial(Terms, max_terms=256),
    partial(Stabilizers, max_turns=200, max_terms=4),
    Chains,
    partial(Stabilizers, max_turns=40, max_terms=256),
    partial(Terms, max_terms=2**14),
]
"""Tried in this order, so that the quickest that holds a program is taken."""

_FOR_MANY_INPUTS: list[Callable[[Timeline], Simulator]] = [partial(Terms, max_terms=2**17)]


@contextmanager
def _refusing(timeline: Timeline) -> Iterator[None]:
    try:
        yield
    except TooWideError as error:
        size = f"{len(timeline.qubits):,} qubits"
        if records := timeline.width - len(timeline.qubits):
            size += f" and {records:,} measurements or resets along the way"
        rule = (
            "After forall, each input must keep to about a thousand amplitudes"
            if timeline.inputs[1:]
            else f"Past {MAX_WIRES} in all, a program and its assertions must be nearly Clifford, "
            "nearly classical, or shallow along a line"
        )
        cause = f" ({error})" if str(error) else ""
        raise InputError(
            f"{timeline.program.name}: {size}, too entangled for analysing edits{cause}. {rule}. "
            "Try a smaller instance of the program, or `qassay bisect`."
        ) from error


def simulator_of(timeline: Timeline) -> Simulator:
    """Return the simulator of a timeline that is not dense."""
    for make in _FOR_MANY_INPUTS if timeline.inputs[1:] else _FOR_ONE_INPUT:
        with suppress(TooWideError):
            timeline.simulator = timeline.simulator or make(timeline)
    with _refusing(timeline):
        if not isinstance(timeline.simulator, Simulator):
            raise TooWideError
    return timeline.simulator


def work_of(timeline: Timeline, families: Sequence[Family], watches: Sequence[Watch]) -> float:
    """Return about how many amplitudes `read` would move, or work that takes as long."""
    if timeline.is_dense:
        return engine.work_of(timeline, families, watches)
    simulator = simulator_of(timeline)
    with _refusing(timeline):
        return WORK_PER_SECOND * sum(simulator.seconds(family, watches) for family in families)


def read_each(
    timeline: Timeline, families: Sequence[Family], watches: Sequence[Watch], *, advice: str = ""
) -> list[Values]:
    """Return each watch's readings by edit and by input. The last row is the original's.

    Raises:
        InputError: With `advice`, if that would take too long.
    """
    engine.require_feasible(timeline, work_of(timeline, families, watches), advice)
    if timeline.is_dense:
        parts = (
            engine.read(timeline, families, watches, advice=advice),
            read_original(timeline, watches),
        )
        return [np.concatenate(pair)[:, None] for pair in zip(*parts, strict=True)]
    with _refusing(timeline):
        return simulator_of(timeline).read(families, watches)


def read(timeline: Timeline, families: Sequence[Family], watches: Sequence[Watch]) -> list[Values]:
    """Return each watch's readings, with a row for each edit in the order of `families`."""
    if timeline.is_dense:
        return engine.read(timeline, families, watches)
    each = zip(watches, read_each(timeline, families, watches), strict=True)
    return [watch.over_inputs(values[:-1]) for watch, values in each]


def read_original(timeline: Timeline, watches: Sequence[Watch]) -> list[Values]:
    """Return each watch's reading of the program as it is, as a batch of one."""
    if timeline.is_dense:
        return engine.read_original(timeline, watches)
    each = zip(watches, read_each(timeline, (), watches), strict=True)
    return [watch.over_inputs(values) for watch, values in each]


def overlaps_with_original(timeline: Timeline, families: Sequence[Family]) -> Values:
    """Return the overlap of each edited state with the original, just after the edit."""
    if timeline.is_dense:
        return engine.overlaps_with_original(timeline, families)
    with _refusing(timeline):
        return simulator_of(timeline).overlaps(families)
