"""From an assertion to the gates and measurements that test it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from qassay.circuits.model import Operation
from qassay.configs.options import Equality
from qassay.language.program import Assertion, Program
from qassay.simulation.entanglement import Settled, find_witness
from qassay.simulation.states import Factor, Simulation, TooWideError, join
from qassay.simulation.undoing import body_gates, connected_groups, undo_equality
from qassay.slicing.suspects import suspects_of
from qassay.verdicts.checks import Check, Method

MAX_DISTRIBUTION_QUBITS = 16

# Testing an assertion and going on is harmless only if it pins the state down this well (radians).
_MAX_CHAINED_SLACK = 0.02
# A longer list points nowhere, and a part of it could leave out the bug.
_MAX_RECENT_LINES = 200


@dataclass(frozen=True)
class Block:
    """Qubits that are undone and measured together. Equal blocks can serve several assertions.

    Attributes:
        position: The earliest point of the program from which these qubits rest until the
            assertion, as a number of operations.
    """

    qubits: tuple[int, ...]
    undo: tuple[Operation, ...]
    position: int


@dataclass(frozen=True)
class Probe:
    """A check that has no slice yet.

    Attributes:
        measured: The qubits that it reads, least significant first.
        factors: The state that its blocks undo, where that is known.
    """

    assertion: Assertion
    check: Check
    measured: tuple[int, ...] = ()
    blocks: tuple[Block, ...] = ()
    factors: tuple[Factor, ...] | None = field(default=None, compare=False)

    @property
    def is_restorable(self) -> bool:
        """Whether redoing its blocks gives the program its state back, if the assertion holds."""
        check = self.check
        return check.method == "undo" and check.allowed_angle < _MAX_CHAINED_SLACK


def describe(program: Program, assertion: Assertion, method: Method, **details: Any) -> Check:
    """Return a check of `assertion` that reads no bits yet."""
    lines = suspects_of(program, assertion, range(assertion.number)).lines.get(program.name, ())
    return Check(
        number=assertion.number,
        file=assertion.location.file,
        line=assertion.location.line,
        calls=tuple(call.line for call in assertion.calls),
        text=assertion.text,
        kind=assertion.kind,
        method=method,
        similarity=assertion.similarity,
        recent_lines=lines if len(lines) <= _MAX_RECENT_LINES else (),
        **details,
    )


def make_probe(
    program: Program, assertion: Assertion, equality: Equality = "undo", *, retrace: bool = True
) -> Probe:
    """Return the test of one assertion."""
    targets = assertion.targets
    if assertion.kind == "sup":
        check = describe(program, assertion, "superposition")
        return Probe(assertion, check, targets, _blocks(program, assertion, targets, ()))
    if assertion.kind == "ent":
        before = program.circuit.operations[: assertion.position]
        found = find_witness(before, targets, program.qubit_names)
        if isinstance(found, Settled):
            details = {"settled": found.verdict, "reason": found.reason}
            return Probe(assertion, describe(program, assertion, "simulated", **details))
        check = describe(program, assertion, "witness", rival_fidelity=found.rival_fidelity)
        blocks = _blocks(program, assertion, found.group, found.gates)
        return Probe(assertion, check, found.group, blocks)
    if equality == "distribution" and (probe := distribution_probe(program, assertion)):
        return probe
    undoing = undo_equality(assertion, program, retrace=retrace)
    check = describe(program, assertion, "undo", slack=undoing.slack)
    blocks = _blocks(program, assertion, targets, undoing.gates)
    return Probe(assertion, check, targets, blocks, undoing.factors)


def distribution_probe(program: Program, assertion: Assertion, **details: Any) -> Probe | None:
    """Return the phase-blind test of an `assert-eq`, or None if it has too many outcomes."""
    targets = assertion.targets
    if len(targets) > MAX_DISTRIBUTION_QUBITS:
        return None
    if assertion.vector is not None:
        state = Factor.of(assertion.vector, targets)
    else:
        try:
            simulation = Simulation(body_gates(assertion), max_qubits=len(targets))
        except TooWideError:
            return None
        state = join(simulation.factors(targets))
    shares = tuple(round(float(share), 14) for share in abs(state.vector(targets)) ** 2)
    check = describe(
        program,
        assertion,
        "distribution",
        probabilities=shares,
        slack=assertion.rounding,
        **details,
    )
    return Probe(assertion, check, targets, _blocks(program, assertion, targets, ()))


def resting_since(operations: Sequence[Operation], qubits: Iterable[int], position: int) -> int:
    """Return the earliest position from which nothing acts on `qubits` until `position`."""
    wanted = set(qubits)
    while position and (
        operations[position - 1].name == "barrier"
        or wanted.isdisjoint(operations[position - 1].qubits)
    ):
        position -= 1
    return position


def _blocks(
    program: Program, assertion: Assertion, qubits: Sequence[int], undo: Sequence[Operation]
) -> tuple[Block, ...]:
    return tuple(
        Block(
            tuple(group),
            tuple(op for op in undo if op.qubits[0] in group),
            resting_since(program.circuit.operations, group, assertion.position),
        )
        for group in connected_groups(undo, qubits)
    )
