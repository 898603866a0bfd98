"""A circuit of any width as Pauli rotations and then one Clifford operator.

Rotations about the same Pauli operator merge if all between them commute with it (compare Zhang
and Chen, 2019). Between twins that differ by routing, by Clifford identities or by the order of
commuting gates, none is left.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cache

import stim

from qassay.circuits.model import Operation
from qassay.equivalence.blocks import ROUNDING, definition

_CLIFFORD = {"id": "I", "sdg": "S_DAG", "sx": "SQRT_X", "sxdg": "SQRT_X_DAG"} | {
    name: name.upper() for name in ("x", "y", "z", "h", "s", "cx", "cy", "cz", "swap")
}
_QUARTER_TURNS = ("id", "s", "z", "sdg")
# A rotation this small gives way to a merger, and counts as an error. Transpilers drop such ones.
_SLIGHT = 2e-4
_MAX_SEARCH = 5_000


@cache
def _inverse(name: str) -> stim.Tableau:
    return stim.Tableau.from_named_gate(_CLIFFORD[name]).inverse()


class Rotations:
    """What is left of some gates once every rotation that can has merged."""

    def __init__(self, operations: Iterable[Operation], width: int) -> None:
        self._undo = stim.Tableau(width)
        self._left: list[tuple[stim.PauliString, str, float]] = []
        self._axes: Counter[str] = Counter()
        self._dropped = 0.0
        for op in operations:
            self._add(op.name, op.params, op.qubits)

    @property
    def error(self) -> float:
        """A bound on how far the gates are from their Clifford part, as an operator norm."""
        return self._dropped + sum(abs(angle) for _, _, angle in self._left) / 2

    def is_identity(self, ancillas: Collection[int]) -> bool:
        """Return whether the Clifford part keeps every state in which the ancillas are 0."""
        for qubit in range(len(self._undo)):
            images = {3: self._undo.z_output(qubit), 1: self._undo.x_output(qubit)}
            for letter in (3,) if qubit in ancillas else (3, 1):
                image = images[letter]
                rest = {q: image[q] for q in image.pauli_indices()}
                kept = {q: p for q, p in rest.items() if p != 3 or q not in ancillas}
                if image.sign != 1 or kept != ({} if qubit in ancillas else {qubit: letter}):
                    return False
        return True

    def fidelity(self, preparation: Mapping[int, Iterable[str]]) -> float:
        """Return how well the Clifford part keeps the product state that these gates prepare."""
        prepare, simulator = stim.Circuit(), stim.TableauSimulator()
        for qubit, names in preparation.items():
            prepare += stim.Circuit("\n".join(f"{_CLIFFORD[name]} {qubit}" for name in names))
        simulator.do_circuit(prepare)
        simulator.do_tableau(self._undo, range(len(self._undo)))
        simulator.do_circuit(prepare.inverse())
        chance = 1.0
        for qubit in range(len(self._undo)):
            if not (chance := chance * (1 + simulator.peek_z(qubit)) / 2):
                break
            simulator.postselect_z(qubit, desired_value=False)
        return chance

    def _add(self, name: str, params: tuple[float, ...], qubits: tuple[int, ...]) -> None:
        if name in _CLIFFORD:
            self._undo.prepend(_inverse(name), qubits)
        elif name in ("rz", "p", "u1"):
            self._rotate(qubits[0], params[0])
        elif name in ("u", "u3"):
            theta, phi, lam = params
            self._rotate(qubits[0], lam)
            self._add("sx", (), qubits)
            self._rotate(qubits[0], theta)
            self._add("sxdg", (), qubits)
            self._rotate(qubits[0], phi)
        elif name != "barrier":
            for op in definition(name, params):
                self._add(op.name, op.params, tuple(qubits[k] for k in op.qubits))

    def _rotate(self, qubit: int, angle: float) -> None:
        """Add a rotation about Z."""
        if abs(math.remainder(angle, math.pi / 2)) > 1e-14:
            axis = self._undo.z_output(qubit)
            sign, key = axis.sign.real, str(axis)[1:]
            angle += sign * self._take(axis, key)
        rest = math.remainder(angle, math.pi / 2)
        if abs(rest) > ROUNDING:
            self._left.append((axis, key, sign * rest))
            self._axes[key] += 1
        else:
            self._dropped += abs(rest) / 2
        self._add(_QUARTER_TURNS[round((angle - rest) / (math.pi / 2)) % 4], (), (qubit,))

    def _take(self, axis: stim.PauliString, key: str) -> float:
        """Remove an earlier rotation about `axis` that can be moved here, and return its angle."""
        in_the_way: list[stim.PauliString] = []
        end = len(self._left) if self._axes[key] else 0
        for index in reversed(range(max(end - _MAX_SEARCH, 0), end)):
            other, other_key, angle = self._left[index]
            if other_key == key:
                self._dropped += sum(abs(self._left[k][2]) for k in in_the_way) / 2
                for gone in (*in_the_way, index):
                    self._axes[self._left.pop(gone)[1]] -= 1
                return angle
            if not axis.commutes(other):
                if abs(angle) > _SLIGHT:
                    break
                in_the_way.append(index)
        return 0.0
