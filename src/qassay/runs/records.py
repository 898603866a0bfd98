"""The JSON files of a run folder."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from qassay.circuits.model import Circuit, Counts
from qassay.configs.options import Noise, RunOptions
from qassay.costs import Cost
from qassay.wording import at_point


class Frozen(BaseModel):
    """A value that is read from JSON or written to it."""

    model_config = ConfigDict(frozen=True)


class Record(Frozen):
    """A stored file, which carries the version of its format."""

    format: Literal[1] = 1

    def compact_json(self) -> str:
        """Return it without defaults or indents, which are most of a long circuit's text."""
        return f'{{"format":1,{self.model_dump_json(exclude_defaults=True)[1:]}\n'


class PairEntry(Frozen):
    """One program on one backend.

    Attributes:
        program: The program's name as the user gave it.
        folder: Relative to the run folder: the program's folder, then the backend's within it.
        error: Why the program could not be read, if so.
        parameters: The values of its inputs. Each point of a sweep is a pair.
        seed_is_drawn: Whether the seed among its options is one that nobody asked for.
    """

    program: str
    backend: str
    folder: str
    options: RunOptions
    error: str | None = None
    parameters: dict[str, float] = {}
    seed_is_drawn: bool = False

    @property
    def label(self) -> str:
        """The program's name, with its point."""
        return at_point(self.program, self.parameters)


def pairs_in_words(entries: Sequence[PairEntry]) -> str:
    """Return words such as `bell.qasm on aer`, or `7 programs on 3 backends`."""
    programs = _named_or_counted([entry.program for entry in entries], "programs")
    return f"{programs} on {_named_or_counted([entry.backend for entry in entries], 'backends')}"


def _named_or_counted(names: Sequence[str], plural: str) -> str:
    distinct = list(dict.fromkeys(names))
    listed = ", ".join(distinct)
    return listed if len(distinct) == 1 or len(listed) <= 25 else f"{len(distinct)} {plural}"


class Manifest(Record):
    """`run.json`: what was asked for."""

    id: str
    created: datetime
    versions: dict[str, str]
    pairs: Annotated[tuple[PairEntry, ...], Field(min_length=1)]


class SentAlerts(Record):
    """`.alerts`: for each alert that was sent, the run's id, the event and what it is about."""

    alerts: tuple[tuple[str, str, str], ...] = ()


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


class Variants(Record):
    """`compiled/slice_N.round_R.json`: the circuits of one round, as the backend runs them."""

    executables: tuple[Executable, ...]


class Round(Frozen):
    """Some variants of a slice, each with two controls.

    Attributes:
        units: How many variants.
        halved: How many of the last have the echoes of the slice's halves for their controls.
        crossed: Whether every other one of those runs the slice backwards.
        twirls_branches: Whether they twirl the slice's resets, branches and every measurement.
        shots: For them together. Each control gets as many as its variant.
        chance: That a correct program needs this round, on a device as calibrated.
        cost: In jobs of its own.
        flips: For each circuit, the bits that it reads flipped, in hexadecimal. It is empty until
            the round is to be run.
    """

    units: int
    halved: int = 0
    crossed: bool = False
    twirls_branches: bool = False
    shots: int
    chance: float = 1.0
    cost: Cost = Cost()
    flips: tuple[str, ...] = ()

    def shots_of(self, unit: int) -> int:
        return self.shots // self.units + (unit < self.shots % self.units)


class Reused(Frozen):
    """Where a slice's counts came from, if no job of this run made them.

    Attributes:
        run: The id of the run that did.
        measured: When the first of their jobs was sent.
        rounds: How many of the slice's rounds they cover.
    """

    run: str
    measured: datetime
    taken: datetime
    rounds: int = 0


class PlannedSlice(Frozen):
    """A slice and its shots. With no shots, it is not submitted and has no executable.

    Attributes:
        bits: The name of each classical bit of the slice, in order.
        qubits: The name of the qubit that each is read from.
        rounds: Where noise is measured: all that it may get. `shots` counts those begun.
        clifford: Whether each bit, noise aside, is either certain or a fair coin.
        key: Is the same in another run only if that can reuse this slice's counts.
    """

    number: int
    id: str
    shots: int
    bits: tuple[str, ...]
    qubits: tuple[str, ...] = ()
    rounds: tuple[Round, ...] = ()
    clifford: bool = False
    key: str = ""
    reused: Reused | None = None

    @property
    def begun(self) -> tuple[Round, ...]:
        return tuple(found for found in self.rounds if found.flips)

    def places(self, rounds: int | None = None) -> list[tuple[int, int]]:
        """Return the round and the place in it of each circuit of the first `rounds` begun."""
        begun = enumerate(self.begun[:rounds], 1)
        return [(number, place) for number, found in begun for place in range(len(found.flips))]

    def reused_places(self) -> list[tuple[int, int]]:
        return self.places(self.reused.rounds) if self.reused else []


class Plan(Frozen):
    """`plan.json`: what to submit for one pair. It only ever grows.

    Attributes:
        simulator: Whether the backend is a simulator in this process whose noise is exactly its
            calibration. Format 3 added it.
        notes: Warnings that the user should see before money is spent.
        may_add_controls: Whether a later round may measure the noise. It is not stored, but set
            on loading, and so is the next.
        fell_back: Whether it trusts a device's calibration though nobody asked for that.
    """

    format: Literal[1, 2, 3] = 3
    paid: bool
    simulator: bool = False
    noise: Noise = "calibrated"
    slices: tuple[PlannedSlice, ...]
    notes: tuple[str, ...] = ()
    may_add_controls: bool = Field(default=True, exclude=True)
    fell_back: bool = Field(default=False, exclude=True)

    @property
    def shots(self) -> int:
        return sum(planned.shots for planned in self.slices)


class StoredCounts(Record):
    """`results/slice_N.json`: character i of each key is the bit named `bits[i]`.

    Attributes:
        shots: How many the backend returned, by which a file that has lost some is known.
        rounds: How many rounds of variants it sums up, with their flips undone.
    """

    slice_id: str
    bits: tuple[str, ...]
    shots: int | None = None
    rounds: int = 0
    counts: dict[str, Annotated[int, Field(ge=0)]]

    @classmethod
    def of(cls, counts: Counts, *, bits: tuple[str, ...], **about: Any) -> "StoredCounts":
        """Return `counts` in their stored form."""
        keyed = {format(key, f"0{len(bits)}b")[::-1]: counts[key] for key in sorted(counts)}
        return cls(bits=bits, shots=sum(keyed.values()), counts=keyed, **about)

    def outcomes(self) -> Counts:
        """Return the counts by outcome."""
        return {int(key[::-1], 2): shots for key, shots in self.counts.items()}


class JobCounts(Record):
    """`counts/KEY.json`: what one job returned for each of its circuits, as it was read.

    `counts/reused_N.json` has the same of slice N's circuits, from an earlier run's jobs.

    Attributes:
        counts: Bit i of a hexadecimal key is the circuit's classical bit i.
    """

    key: str
    shots: tuple[int, ...]
    counts: tuple[
        dict[Annotated[str, Field(pattern="^[0-9a-f]+$")], Annotated[int, Field(gt=0)]], ...
    ]
