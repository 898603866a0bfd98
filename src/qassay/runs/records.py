"""The JSON files of a run folder."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from qassay.circuits.model import Circuit, Counts
from qassay.configs.options import RunOptions


class Record(BaseModel):
    """A stored file, which carries the version of its format."""

    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1


class PairEntry(BaseModel):
    """One program on one backend.

    Attributes:
        program: The program's name as the user gave it.
        folder: Relative to the run folder: the program's folder, then the backend's within it.
        error: Why the program could not be read, if so.
    """

    model_config = ConfigDict(frozen=True)

    program: str
    backend: str
    folder: str
    options: RunOptions
    error: str | None = None


class Manifest(Record):
    """`run.json`: what was asked for."""

    id: str
    created: datetime
    versions: dict[str, str]
    pairs: Annotated[tuple[PairEntry, ...], Field(min_length=1)]


class Includes(Record):
    """`includes.json`: the text of each file that a program includes."""

    files: dict[str, str]


class Executable(Record):
    """`compiled/slice_N.json`: a slice as its backend runs it.

    Attributes:
        circuit: The device's own gates on its own qubits, with the slice's classical bits.
            The noise floor is computed on this.
        payload: Whatever else the provider needs to submit it and to read its results.
    """

    circuit: Circuit
    payload: str = ""


class PlannedSlice(BaseModel):
    """A slice and its shots. With no shots, it is not submitted and has no executable.

    Attributes:
        bits: The name of each classical bit of the slice, in order.
    """

    model_config = ConfigDict(frozen=True)

    number: int
    id: str
    shots: int
    bits: tuple[str, ...]


class Plan(Record):
    """`plan.json`: what to submit for one pair. It only ever grows.

    Attributes:
        notes: Warnings that the user should see before money is spent.
    """

    paid: bool
    slices: tuple[PlannedSlice, ...]
    notes: tuple[str, ...] = ()


class StoredCounts(Record):
    """`results/slice_N.json`: character i of each key is the bit named `bits[i]`.

    Attributes:
        shots: How many the backend returned, by which a file that has lost some is known.
    """

    slice_id: str
    bits: tuple[str, ...]
    shots: int | None = None
    counts: dict[str, Annotated[int, Field(ge=0)]]

    @classmethod
    def of(cls, counts: Counts, *, slice_id: str, bits: tuple[str, ...]) -> "StoredCounts":
        """Return `counts` in their stored form."""
        keyed = {format(key, f"0{len(bits)}b")[::-1]: counts[key] for key in sorted(counts)}
        return cls(slice_id=slice_id, bits=bits, shots=sum(keyed.values()), counts=keyed)

    def outcomes(self) -> Counts:
        """Return the counts by outcome."""
        return {int(key[::-1], 2): shots for key, shots in self.counts.items()}
