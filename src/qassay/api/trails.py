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

from qassay.api.call_stacks import NO_STACK, Stack, Stacks

Steps: TypeAlias = "tuple[Steps, list[Any]] | None"
"""The earlier steps, and a run of further ones.

A step is four entries of its run: what a call added, and the three members of its `Stack`. An
object for each gate would keep the garbage collector busy. A call adds an instruction, a list of
them, a `Composed`, a `Derived`, or None for the head of a block.
"""

# Qiskit adds or widens these on its own, and no failure is theirs.
_PASSED_OVER = {"store", "break_loop", "continue_loop"}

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
        run: The steps since `earlier`, which no other trail shares yet.
        length: The circuit's, after the last step.
        in_block: The length that it has within its latest block, and within that one's `else`.
    """

    watch: object
    earlier: Steps
    run: list[Any]
    length: int
    in_block: int = -1

    def steps(self) -> Steps:
        """Return the steps so far, which later ones leave as they are."""
        if self.run:
            self.earlier, self.run = (self.earlier, self.run), []
        return self.earlier


trails: dict[int, Trail] = {}
"""By the id of the circuit, which cannot be hashed."""


def start_trail(circuit: QuantumCircuit, earlier: Steps, run: list[Any], length: int) -> Trail:
    """Give a circuit these steps in place of any that it had."""
    key, drop = id(circuit), trails.pop
    watch = weakref.ref(circuit, lambda _: drop(key, None))
    trail = trails[key] = Trail(watch, earlier, run, length)
    return trail


def trail_of(circuit: QuantumCircuit, length: int | None = None) -> Trail:
    """Return the trail of a circuit's first instructions. Those that it lacks have no line."""
    trail, length = trails.get(id(circuit)), length_of(circuit) if length is None else length
    if not trail or (length < trail.length and length != trail.in_block):
        trail = start_trail(circuit, None, [], 0)
    if length > trail.length:
        trail.run += slice_of(circuit, slice(trail.length, length)), *NO_STACK
        trail.length = length
    return trail


def derive(
    source: QuantumCircuit,
    made: QuantumCircuit,
    stack: Stack = NO_STACK,
    *,
    is_reversed: bool = False,
) -> None:
    """Note that each instruction of `made` stands for one of `source`, but for its assertions."""
    if id(source) in trails and not (is_reversed and source.has_control_flow_op()):
        both = slice_of(source, slice(None)), slice_of(made, slice(None))
        step = Derived(trail_of(source).steps(), *both, is_reversed)
        start_trail(made, None, [step, *stack], len(both[1]))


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
        if item is None or item.is_control_flow():
            yield _Mark("", (), ())
            for block in () if item is None else item.operation.blocks:
                places = dict(zip(block.qubits, item.qubits, strict=True))
                yield from (_moved(mark, places) for mark in _marks(block.data))
        elif item.name not in _PASSED_OVER:
            params = (value if isinstance(value, float) else None for value in item.params)
            yield _Mark(item.name, tuple(params), item.qubits)


def _moved(mark: _Mark, places: dict[Any, Any]) -> _Mark:
    return _Mark(mark.name, mark.params, tuple(map(places.get, mark.qubits)))


def _replayed(steps: Steps) -> list[tuple[_Mark, Stacks]]:
    """Return what a circuit holds if these steps are all that happened to it."""
    runs = []
    while steps:
        steps, run = steps
        runs.append(run)
    found: list[tuple[_Mark, Stacks]] = []
    entries = [entry for run in reversed(runs) for entry in run]
    for at in range(0, len(entries), 4):
        added, stack = entries[at], tuple(entries[at + 1 : at + 4])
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
            listed = added if isinstance(added, list) else [added]
            found += [(mark, (stack,)) for mark in _marks(listed)]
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
    """Return where each of a circuit's instructions came from."""
    if id(circuit) not in trails:
        return [Origin()] * len(circuit.data)
    stacks = iter(_checked(trail_of(circuit).steps(), [*_marks(circuit.data)]))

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
