"""Judging a circuit's mutants: the one entry point to the simulators.

The input is all zeros, the circuit's own measurements are dropped, and every qubit is measured at
the end. For one circuit:

1. `estimate_seconds` says what its mutants will cost, or raises `Refusal`.
2. `output_is_dominant` finds its dominance, where nothing else gives it.
3. `judge_mutants` judges any batch of its mutants. Verdicts do not depend on the batching.
4. `find_duplicates` compares the fingerprints of all the batches together.

Examples:
    >>> from qassay.circuits.model import Operation
    >>> from qassay.mutation.mutants import generate_mutants
    >>> from qassay.mutation.oracles import seeded_draws
    >>> bell = Circuit(2, 0, (Operation("h", (0,)), Operation("cx", (0, 1))))
    >>> mutants = generate_mutants(bell)[:4]
    >>> [mutant.id for mutant in mutants]
    ['add-1-x', 'add-1-y', 'add-1-z', 'add-1-id']
    >>> judged = judge_mutants(bell, mutants, dominant=False, draws=seeded_draws())
    >>> judged.verdicts[0].value, judged.equivalent.tolist()
    ('Survivor', [False, False, True, True])
    >>> find_duplicates(judged.fingerprints).tolist()
    [0, 0, 2, 2]
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qassay.circuits.model import Circuit
from qassay.errors import InputError
from qassay.mutation.clifford.judge import MAX_CLIFFORD_QUBITS, CliffordEngine, is_clifford
from qassay.mutation.dense.judge import DenseEngine, dense_seconds_per_mutant, least_bytes
from qassay.mutation.fingerprints import find_duplicates
from qassay.mutation.mps.judge import LEAST_SECONDS_PER_MUTANT, UNDECIDED, MpsEngine
from qassay.mutation.mps.state import MAX_QUBITS, TooHard
from qassay.mutation.mutants import Mutant
from qassay.mutation.oracles import TOLERANCE, Draws, MutantVerdict, looks_dominant
from qassay.mutation.steps import lower
from qassay.mutation.workers import available_threads

__all__ = [
    "MEMORY_BYTES",
    "Judgement",
    "Refusal",
    "estimate_seconds",
    "find_duplicates",
    "judge_mutants",
    "output_is_dominant",
]

MEMORY_BYTES = 3 << 30
"""The most that one call spends on states, unless told otherwise. Most calls need far less."""

CLIFFORD_FROM = 25
"""A Clifford circuit of this many qubits or more is held as stabilizer states."""


class Refusal(InputError):
    """The engine cannot judge this circuit. The message says why, and does not name the file."""


@dataclass(frozen=True)
class Judgement:
    """What became of a batch of mutants, in the order in which they were given.

    Attributes:
        equivalent: Whether the mutant ends in the original's state, up to a global phase. No
            oracle can kill such a mutant.
        fingerprints: Three floats a mutant, which stand for its final state. Keep them as 64-bit
            floats, and compare them only through `find_duplicates`.
        representation: `dense`, `clifford` or `mps`. Under `mps`, a few mutants may still have
            run as `dense`.
    """

    verdicts: list[MutantVerdict]
    equivalent: NDArray[np.bool_]
    fingerprints: NDArray[np.float64]
    representation: str


def _check(circuit: Circuit) -> None:
    measured: set[int] = set()
    for op in circuit.operations:
        where = f" on line {op.origin[0].line}" if op.origin else ""
        if op.name == "measure" and not op.conditions:
            measured.update(op.qubits)
        elif op.conditions or op.name == "reset":
            what = "branches on a measurement" if op.conditions else "resets a qubit"
            raise Refusal(f"It {what}{where}, so it has no single final state.")
        elif op.name != "barrier" and measured.intersection(op.qubits):
            raise Refusal(f"It measures mid-way and then goes on with that qubit{where}.")
    if not circuit.num_qubits:
        raise Refusal("It has no qubits.")
    width = circuit.num_qubits
    if width > MAX_CLIFFORD_QUBITS or (width > MAX_QUBITS and not is_clifford(circuit)):
        raise Refusal(
            f"It has {circuit.num_qubits} qubits, and the limit is {MAX_QUBITS}, or "
            f"{MAX_CLIFFORD_QUBITS:,} with only Clifford gates."
        )


def _refusal(circuit: Circuit, memory_bytes: int, obstacle: TooHard) -> Refusal:
    return Refusal(
        f"As full vectors its {circuit.num_qubits} qubits need "
        f"{least_bytes(circuit.num_qubits) / 2**30:,.1f} GiB, and the budget is "
        f"{memory_bytes / 2**30:.1f} GiB. As a matrix product it has a state that {obstacle}."
    )


def _plan(
    circuit: Circuit, memory_bytes: int, *, compares_supports: bool = False
) -> tuple[CliffordEngine | MpsEngine | None, float]:
    """Return the engine to use, or None for full vectors, and the seconds per mutant."""
    _check(circuit)
    if circuit.num_qubits >= CLIFFORD_FROM and is_clifford(circuit):
        clifford = CliffordEngine(circuit)
        return clifford, clifford.seconds_per_mutant()
    lowered = lower(circuit)
    fits = least_bytes(circuit.num_qubits) <= memory_bytes
    dense_seconds = dense_seconds_per_mutant(lowered) if fits else math.inf
    if dense_seconds > 2 * LEAST_SECONDS_PER_MUTANT:
        try:
            engine = MpsEngine(lowered, memory_bytes=memory_bytes, may_skip=fits)
            seconds = engine.seconds_per_mutant(compares_supports=compares_supports)
            if seconds < dense_seconds:
                return engine, seconds
        except TooHard as obstacle:
            if not fits:
                raise _refusal(circuit, memory_bytes, obstacle) from obstacle
    return None, dense_seconds


def estimate_seconds(
    circuit: Circuit,
    num_mutants: int,
    *,
    dominant: bool = False,
    sampled: bool = True,
    memory_bytes: int = MEMORY_BYTES,
) -> float:
    """Return roughly how long one core takes over this many of the circuit's mutants.

    It is usually good to a factor of three, and takes as long as a few mutants.

    Raises:
        Refusal: The circuit resets, branches, goes on after measuring, or cannot be held.
    """
    return (
        num_mutants * _plan(circuit, memory_bytes, compares_supports=not (dominant or sampled))[1]
    )


def output_is_dominant(circuit: Circuit, *, memory_bytes: int = MEMORY_BYTES) -> bool:
    """Return whether one output stands out, by the rule of `oracles.looks_dominant`.

    Raises:
        Refusal: As for `estimate_seconds`.
    """
    engine = _plan(circuit, memory_bytes)[0] or DenseEngine(
        lower(circuit), memory_bytes=memory_bytes
    )
    return looks_dominant(*engine.top_two())


def judge_mutants(
    circuit: Circuit,
    mutants: Sequence[Mutant],
    *,
    dominant: bool,
    draws: Draws | None,
    threads: int | None = None,
    memory_bytes: int = MEMORY_BYTES,
    advance: Callable[[int], None] = lambda _: None,
) -> Judgement:
    """Return the verdict on each of `mutants`, which are any of the circuit's, in any order.

    The mutants of one position share their work, so split batches between positions. A call
    costs about as much as a few positions before it starts: split a circuit only when it takes
    many seconds. Several calls may run at once. Except for a wide Clifford circuit, the work
    runs without the GIL.

    Args:
        dominant: Judge by the top output alone, rather than by the whole distribution.
        draws: For the `sampled` oracle, `oracles.seeded_draws()` or the caller's `Draws.of(...)`.
            None selects the `exact` oracle.
        threads: How many to use. By default, one for each core.
        advance: Called, from any of the threads, with each number of mutants newly judged.

    Raises:
        Refusal: As for `estimate_seconds`. A wide circuit can also be refused only here, when
            one of its mutants turns out too entangled to hold.
    """
    wide, _ = _plan(circuit, memory_bytes, compares_supports=not dominant and draws is None)
    order = np.argsort([mutant.position for mutant in mutants], kind="stable")
    codes, prints = np.full(len(mutants) + 1, UNDECIDED), np.empty((len(mutants) + 1, 3))

    def run(engine: CliffordEngine | DenseEngine | MpsEngine) -> None:
        rows = np.flatnonzero(codes[:-1] == UNDECIDED)
        codes[np.append(rows, -1)], prints[np.append(rows, -1)] = engine.judge(
            [mutants[i] for i in order[rows].tolist()],
            dominant=dominant,
            draws=draws,
            threads=threads or available_threads(),
            advance=advance,
        )

    if wide and mutants:
        try:
            run(wide)
        except TooHard as obstacle:
            if least_bytes(circuit.num_qubits) > memory_bytes:
                raise _refusal(circuit, memory_bytes, obstacle) from obstacle
            wide = None
    if UNDECIDED in codes[:-1]:
        run(DenseEngine(lower(circuit), memory_bytes=memory_bytes))
    given = np.argsort(order)
    names = list(MutantVerdict)
    return Judgement(
        verdicts=[names[code] for code in codes[given].tolist()],
        equivalent=np.abs(prints[given] - prints[-1]).max(axis=1) <= TOLERANCE,
        fingerprints=prints[given],
        representation=wide.representation if wide else "dense",
    )
