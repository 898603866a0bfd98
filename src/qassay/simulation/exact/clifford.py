"""A stabilizer state, on Stim. Its outcomes are parities of fair coins."""

import copy
from collections.abc import Collection, Sequence
from functools import lru_cache

import numpy as np
import stim

from qassay.circuits.model import Operation
from qassay.simulation.exact.diagrams import Diagrams
from qassay.simulation.exact.effort import Effort
from qassay.simulation.exact.outcomes import Outcomes, Planes
from qassay.simulation.exact.planes import Plane, differ
from qassay.simulation.exact.wiring import Gate
from qassay.simulation.states import TooWideError
from qassay.simulation.undoing import connected_groups

_MAX_WIRES = 12_000


@lru_cache(maxsize=4096)
def _tableau(data: bytes) -> stim.Tableau | None:
    matrix = np.frombuffer(data, np.complex128).reshape(round((len(data) // 16) ** 0.5), -1)
    try:
        found = stim.Tableau.from_unitary_matrix(matrix, endian="little")
    except ValueError:
        return None
    # Stim takes any gate near a Clifford gate for it, and its own matrices are single precision.
    own = found.to_unitary_matrix(endian="little")
    return found if abs(own * np.vdot(own, matrix) / len(own) - matrix).max() < 3e-7 else None


class Stabilizer:
    """The state of one input. A gate that is not Clifford raises `TooWideError`."""

    def __init__(self, ones: Collection[int], effort: Effort) -> None:
        self._places = {wire: place for place, wire in enumerate(ones)}
        self._state, self._effort = stim.TableauSimulator(seed=0), effort
        self._state.x(*self._places.values())

    def after(self, gates: Sequence[Gate]) -> "Stabilizer":
        """Return the state after more gates."""
        later = copy.copy(self)
        later._places, later._state = dict(self._places), self._state.copy(seed=0)
        self._effort.add(len(self._places) ** 2 * 1e-10)
        for gate in gates:
            later._apply(gate)
        return later

    def _place(self, wire: int) -> int:
        if len(self._places) > _MAX_WIRES:
            raise TooWideError
        return self._places.setdefault(wire, len(self._places))

    def _apply(self, gate: Gate) -> None:
        wires, matrix = gate.wires, gate.matrix
        signs = [(w, value, self._state.peek_z(self._place(w))) for w, value in gate.controls]
        if any(sign == (1 if value else -1) for _, value, sign in signs):
            return
        if len(random := [(wire, value) for wire, value, sign in signs if not sign]) > 1:
            raise TooWideError
        for wire, value in random:
            on = np.diag([not value, value]).astype(float)
            idle = np.kron(np.eye(2) - on, np.eye(len(matrix)))
            wires, matrix = (*wires, wire), np.kron(on, matrix) + idle
        if (tableau := _tableau(matrix.tobytes())) is None:
            raise TooWideError
        self._effort.add(1e-5 + len(self._places) * 3e-8)
        self._state.do_tableau(tableau, [self._place(wire) for wire in wires])

    def outcomes(self, wires: Sequence[int]) -> list[Outcomes]:
        """Return what `wires` would read. A coin is tossed for each that the earlier leave open."""
        places = [self._place(wire) for wire in wires]
        self._effort.add(1e-4 + len(self._places) ** 2 * (1e-9 + 1e-11 * len(wires)))
        self._state.set_num_qubits(len(self._places))
        one = self._state.copy(seed=0).measure_many(*places)
        # Row k of the inverse tableau's Z images says which stabilizers flip qubit k.
        flips = self._state.current_inverse_tableau().to_numpy(bit_packed=True)[2]
        store, planes = Diagrams(), {}
        basis: dict[int, tuple[int, Plane]] = {}
        for wire, place, value in zip(wires, places, one, strict=True):
            row, known = int.from_bytes(flips[place].tobytes(), "little"), -int(value)
            while (top := row.bit_length()) in basis:
                row, known = row ^ basis[top][0], differ(known, basis[top][1])
            planes[wire] = store.variable() if row else known
            if row:
                basis[top] = row, differ(planes[wire], known)
        return [Planes.of_coins(planes)]

    def group(self, wire: int, measured: Collection[int] = ()) -> set[int]:
        """Return the smallest pure state's wires that hold `wire`, once others are measured."""
        own, state = self._place(wire), self._state.copy(seed=0)
        self._effort.add(1e-3 + len(self._places) ** 2 * 1e-6)
        state.set_num_qubits(len(self._places))
        state.measure_many(*(self._places[other] for other in measured if other in self._places))
        # Local gates make it a graph state, whose factors are the connected parts of the graph.
        graph = state.current_inverse_tableau().inverse().to_circuit("graph_state")
        ends = [t.value for part in graph if part.name == "CZ" for t in part.targets_copy()]
        edges = [Operation("cz", pair) for pair in zip(ends[::2], ends[1::2], strict=True)]
        found = {*next(g for g in connected_groups(edges, self._places.values()) if own in g)}
        return {wire for wire, place in self._places.items() if place in found}
