"""Two circuits that are meant to do the same."""

from dataclasses import dataclass

from qassay.circuits.convert import invert
from qassay.circuits.model import Operation


@dataclass(frozen=True)
class Twins:
    """Two unitary circuits on the same qubits.

    Attributes:
        names: Of the qubits.
        ancillas: The qubits that start in 0. Every other starts in any state.
        parameters: The names and values with which two gates were called.
    """

    names: tuple[str, ...]
    first: tuple[Operation, ...]
    second: tuple[Operation, ...]
    ancillas: frozenset[int] = frozenset()
    parameters: tuple[tuple[str, float], ...] = ()

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def inputs(self) -> list[int]:
        return [qubit for qubit in range(self.width) if qubit not in self.ancillas]

    @property
    def miter(self) -> list[Operation]:
        """The first, then the second backwards. It changes no input if the two are the same."""
        return [*self.first, *invert(self.second)]
