"""The gates that mutants are made of, and how they are classed."""

from collections.abc import Iterable

from qassay.circuits.gates import GATES
from qassay.errors import InputError

GATES_BY_WIDTH = {
    1: ("x", "y", "z", "id", "sx", "h", "p", "s", "t", "rx", "ry", "rz"),
    2: ("cx", "cz", "swap", "rxx", "rzz"),
    3: ("ccx", "cswap"),
}
"""The 19 gates that a mutant may add or substitute, by their number of operands."""

STUDY_GATES = tuple(name for names in GATES_BY_WIDTH.values() for name in names)

ANGLED = frozenset({"p", "rx", "ry", "rz", "rxx", "rzz"})
"""Those of the 19 that take an angle."""

GATE_TYPES = {name: gate.type for name, gate in GATES.items() if name != "u1"}
"""The type of every gate that can be made mutable."""


def study_name(name: str) -> str:
    """Return the name under which a gate is mutated and reported: `u1` counts as `p`."""
    return "p" if name == "u1" else name


def gate_size(name: str) -> str:
    """Return `Single` for a gate on one qubit, and `Multi` for any other."""
    return "Multi" if GATES[name].entanglers else "Single"


def mutable_gates(also: Iterable[str] = ()) -> frozenset[str]:
    """Return the 19 gates together with those in `also`, where `all` stands for every gate.

    Examples:
        >>> sorted(mutable_gates(["cp"]) - mutable_gates())
        ['cp']
    """
    extra = {study_name(name) for name in also}
    if unknown := extra - {*GATE_TYPES, "all"}:
        others = ", ".join(sorted(GATE_TYPES.keys() - STUDY_GATES))
        raise InputError(f"Cannot make {min(unknown)!r} mutable. Choose from: {others}, all.")
    return frozenset(GATE_TYPES) if "all" in extra else frozenset({*STUDY_GATES, *extra})
