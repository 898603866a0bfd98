"""What was added to each Qiskit circuit while lines were recorded, and from which call stack.

A trail is kept beside its circuit and not in it, so that equality, pickles and QPY never see it.
It is a chain of steps that never change, so a copy or a `compose` shares it at no cost. Each step
keeps the instructions as they were added. A trail is believed only if those are still exactly the
circuit's, so an edit that was not recorded costs the lines, and never gives wrong ones.
"""

import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from qiskit import QuantumCircuit

from qassay.api.call_stacks import Stack, Stacks

Steps: TypeAlias = "tuple[Steps, Stack, list[Any] | Composed | Derived | None] | None"
"""The earlier steps, a call, and what it added: instructions, a circuit, or the head of a block."""

# Qiskit adds or widens these on its own, and no failure is theirs.
_PASSED_OVER = {"store", "break_loop", "continue_loop"}
_HEAD = "", (), ()

length_of, slice_of = QuantumCircuit.__len__, QuantumCircuit.__getitem__
"""Not those of a subclass, which may build a lazy circuit of Qiskit's library."""


class Composed(NamedTuple):
    """The steps of a circuit with the qubits `own`, put `on` some of `qubits`, or on the first."""

    steps: Steps
    own: Sequence[Any]
    qubits: Sequence[Any]
    on: Any = None


class Derived(NamedTuple):
    """The instructions `made`, one from each of those of a `source` that has these steps."""

    steps: Steps
    source: list[Any]
    made: list[Any]
    is_reversed: bool


@dataclass(slots=True)
class Trail:
    """The steps of one circuit.

    Attributes:
        watch: Drops the trail when the circuit is freed.
        length: The circuit's, after the last step.
        reopened: The length that it has while Qiskit has taken its last `if` back, for an `else`.
        is_busy: Whether a recorded call is under way, so that the calls within it do not count.
    """

    watch: object
    steps: Steps
    length: int
    reopened: int = -1
    is_busy: bool = False


trails: dict[int, Trail] = {}
"""By the id of the circuit, which cannot be hashed."""


def start_trail(circuit: QuantumCircuit, steps: Steps, length: int) -> Trail:
    """Give a circuit these steps in place of any that it had."""
    key, drop = id(circuit), trails.pop
    trail = trails[key] = Trail(weakref.ref(circuit, lambda _: drop(key, None)), steps, length)
    return trail


def trail_of(circuit: QuantumCircuit) -> Trail:
    """Return a circuit's trail. If it has none that fits, its instructions so far have no line."""
    trail, length = trails.get(id(circuit)), length_of(circuit)
    if trail and (length in (trail.length, trail.reopened) or trail.is_busy):
        return trail
    unknown = (None, (), slice_of(circuit, slice(None))) if length else None
    return start_trail(circuit, unknown, length)


def derive(
    source: QuantumCircuit, made: QuantumCircuit, stack: Stack = (), *, is_reversed: bool = False
) -> None:
    """Note that each instruction of `made` stands for one of `source`, but for its assertions."""
    if id(source) in trails and not (is_reversed and source.has_control_flow_op()):
        both = slice_of(source, slice(None)), slice_of(made, slice(None))
        step = Derived(trail_of(source).steps, *both, is_reversed)
        start_trail(made, (None, stack, step), len(both[1]))


class _Mark(NamedTuple):
    """What tells an instruction from another. A parameter that is not a number is None."""

    name: str
    params: tuple[float | None, ...]
    qubits: tuple[Any, ...]

    def became(self, other: "_Mark") -> bool:
        pairs = zip(self.params, other.params, strict=False)
        is_alike = self.name == other.name and self.qubits == other.qubits
        return self == other or (is_alike and all(old in (None, new) for old, new in pairs))


def _marks(instructions: Sequence[Any]) -> Iterator[_Mark]:
    """Yield a mark for each instruction, and for those within its blocks."""
    for item in instructions:
        if item.is_control_flow():
            yield _Mark(*_HEAD)
            for block in item.operation.blocks:
                places = dict(zip(block.qubits, item.qubits, strict=True))
                yield from (_moved(mark, places) for mark in _marks(block.data))
        elif item.name not in _PASSED_OVER:
            params = (value if isinstance(value, float) else None for value in item.params)
            yield _Mark(item.name, tuple(params), item.qubits)


def _moved(mark: _Mark, places: dict[Any, Any]) -> _Mark:
    return _Mark(mark.name, mark.params, tuple(map(places.get, mark.qubits)))


def _replayed(steps: Steps) -> list[tuple[_Mark, Stacks]]:
    """Return what a circuit holds if these steps are all that happened to it."""
    chain = []
    while steps:
        chain.append(steps)
        steps = steps[0]
    found: list[tuple[_Mark, Stacks]] = []
    for _, stack, added in reversed(chain):
        if isinstance(added, Composed):
            on = added.qubits
            if added.on is not None:  # Qiskit reads the many ways to name qubits.
                on = [qubit for (qubit,) in QuantumCircuit(list(on)).id(added.on).qargs]
            places = dict(zip(added.own, on, strict=False))
            found += [(_moved(m, places), (stack, *own)) for m, own in _replayed(added.steps)]
        elif isinstance(added, Derived):
            source, made = [*_marks(added.source)], [*_marks(added.made)]
            kept = [*zip(source, _checked(added.steps, source), strict=True)]
            if len(kept) != len(made):
                kept = [pair for pair in kept if not pair[0].name.startswith(("assert_", "forall"))]
            kept = kept[::-1] if added.is_reversed else kept
            inner = [own for _, own in kept] if len(kept) == len(made) else [()] * len(made)
            found += [(mark, (stack, *own)) for mark, own in zip(made, inner, strict=True)]
        else:
            found += [(mark, (stack,)) for mark in (_marks(added) if added else [_Mark(*_HEAD)])]
    return found


def _checked(steps: Steps, marks: Sequence[_Mark]) -> list[Stacks]:
    try:
        found = _replayed(steps)
    except RecursionError:  # Each of a thousand circuits was made from the one before.
        found = []
    if len(found) == len(marks) and all(map(_Mark.became, (mark for mark, _ in found), marks)):
        return [stacks for _, stacks in found]
    return [()] * len(marks)


class Origin(NamedTuple):
    """The stacks that added an instruction, and the same for the instructions of its blocks."""

    stacks: Stacks = ()
    blocks: Sequence[Sequence["Origin"]] = ()


def origins_of(circuit: QuantumCircuit) -> list[Origin]:
    """Return where each of a circuit's instructions came from, or nothing if it has no trail."""
    if not (trail := trails.get(id(circuit))):
        return []
    stacks = iter(_checked(trail.steps, [*_marks(circuit.data)]))

    def origin(item: Any) -> Origin:
        own = () if item.name in _PASSED_OVER else next(stacks)
        blocks = item.operation.blocks if item.is_control_flow() else ()
        return Origin(own, [[*map(origin, block.data)] for block in blocks])

    return [*map(origin, circuit.data)]


def has_recorded_definition(gate: Any) -> bool:
    """Return whether a gate is the user's own, and its definition has a trail."""
    is_library = getattr(gate, "base_class", object).__module__.startswith("qiskit.circuit.library")
    return not is_library and id(getattr(gate, "definition", None)) in trails


def recorded_parts(
    circuit: QuantumCircuit, on: Sequence[int], outer: Stacks
) -> Iterator[tuple[Any, list[int], Stacks]]:
    """Yield the instructions within the user's own gates, each with its qubits and its stacks."""
    places = dict(zip(circuit.qubits, on, strict=True))
    for item, origin in zip(circuit.data, origins_of(circuit), strict=True):
        own = [places[qubit] for qubit in item.qubits], (*outer, *origin.stacks)
        if has_recorded_definition(gate := item.operation) and not item.is_controlled_gate():
            yield from recorded_parts(gate.definition, *own)
        else:
            yield item, *own
