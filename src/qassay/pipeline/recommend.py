"""Recommending kinds of mutant from a study, and choosing such mutants of one circuit."""

import difflib
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qassay import mutation
from qassay.circuits.model import Circuit
from qassay.errors import InputError
from qassay.files import reading
from qassay.mutation import engine
from qassay.mutation.algorithms import known_algorithm
from qassay.mutation.kinds import Kind, Kinds
from qassay.mutation.mutants import Mutant
from qassay.mutation.oracles import MutantVerdict
from qassay.mutation.selection import lot
from qassay.mutation.survival import CHARACTERISTICS, CLASSES, Tally
from qassay.progress import progress
from qassay.runs.study import StudyFolder, StudyOptions, read_table

SHIPPED_RATES = Path(mutation.__file__).with_name("rates.parquet")

_EXAMPLES = 3
_REPEAT_GAP = 0.15
"""A second mutant with one operator and gate counts as this much further from the wanted rate."""


@dataclass(frozen=True)
class Evidence:
    """A study's counts, or those of one algorithm, group or dominance in it.

    Attributes:
        study: None for the table that ships in the package.
        subject: The column and the value that the counts are narrowed to.
    """

    study: StudyFolder | None
    counts: pa.Table
    about: dict[str, Any]
    subject: tuple[str, str] | None = None

    @classmethod
    def load(cls, root: Path | None) -> "Evidence":
        """Return the counts of the study in `root`, or else the shipped ones."""
        study = None if root is None else StudyFolder(root)
        path = study.rates_path if study else SHIPPED_RATES
        with reading(path):
            if not path.exists():
                raise InputError(f"{root} holds no finished study. Make one with `qassay study`.")
        counts, about = read_table(path, columns=(*CLASSES, *CHARACTERISTICS, *Tally._fields))
        if not len(counts):
            raise InputError(f"The study in {root} judged no mutants.")
        return cls(study, counts, about)

    def values(self, column: str) -> list[str]:
        """Return the algorithms, groups or dominances that occur."""
        return sorted(pc.unique(self.counts[column]).to_pylist())

    def narrowed(self, column: str, value: str) -> "Evidence":
        """Return the counts of one algorithm, group or dominance."""
        known = self.values(column)
        alias = known_algorithm(value) if column == "algorithm" else None
        spellings = [value, value.lower(), *([alias.name] if alias else [])]
        found = next((spelling for spelling in spellings if spelling in known), None)
        if found is None:
            where = f"The study in {self.study.root}" if self.study else "The shipped table"
            shown = known if len(known) <= 30 else difflib.get_close_matches(value, known, 30, 0)
            raise InputError(f"{where} has no {column} {value!r}. It has: {', '.join(shown)}.")
        counts = self.counts.filter(pc.field(column) == found)
        return Evidence(self.study, counts, self.about, (column, found))

    def examples(self, kinds: Sequence[Kind]) -> list[list[str]]:
        """Return a few of the study's own mutants of each kind, as `CIRCUIT/ID`."""
        if self.study is None:
            return [[] for _ in kinds]
        needed = ("circuit", "id", "equivalent", *CLASSES, *CHARACTERISTICS)
        rows = read_table(self.study.mutants_path, columns=needed)[0]
        rows = _having(rows.filter(~pc.field("equivalent")), [self.subject] if self.subject else [])
        found = []
        for kind in kinds:
            members = _having(rows, kind.traits.items())
            spread = sorted({len(members) * n // _EXAMPLES for n in range(_EXAMPLES)})
            chosen = members.take(spread).to_pylist() if len(members) else []
            found.append([f"{row['circuit']}/{row['id']}" for row in chosen])
        return found


def _having(rows: pa.Table, traits: Iterable[tuple[str, object]]) -> pa.Table:
    for column, value in traits:
        rows = rows.filter(pc.equal(rows[column], value))
    return rows


@dataclass(frozen=True)
class Checked:
    """A mutant that is not equivalent to its circuit.

    Attributes:
        phase_only: It survives with exactly the original's output probabilities, so that only a
            test in another basis could kill it.
    """

    mutant: Mutant
    kind: Kind | None
    verdict: MutantVerdict
    phase_only: bool

    @property
    def survives(self) -> bool:
        return self.verdict is MutantVerdict.SURVIVOR


def choose_mutants(
    circuit: Circuit,
    mutants: Sequence[Mutant],
    kinds: Kinds,
    *,
    rate: float,
    count: int,
    dominant: bool,
    options: StudyOptions,
) -> list[Checked]:
    """Return `count` distinct faults, of which a share as near as possible to `rate` survives.

    Mutants are judged in order of how near their kind is to `rate`, until there are enough
    survivors and enough killed ones. Fewer are returned only if the circuit has no more.
    """
    seed, memory, draws = options.selection.seed, options.memory_bytes, options.draws()
    kind_of = {mutant: kinds.of(mutant) for mutant in mutants}

    queue = _in_order(kind_of, rate, seed)
    alive = math.floor(rate * count + 0.5)
    checked: list[Checked | None] = []
    prints = np.empty((0, 3))
    plain: list[Checked] = []
    phases: list[Checked] = []
    killed: list[Checked] = []
    with progress("Checking mutants", len(queue)) as advance:
        while len(checked) < len(queue) and (len(plain) < alive or len(killed) < count - alive):
            batch = queue[len(checked) : 4 * max(len(checked), count, 16)]
            judged = engine.judge_mutants(
                circuit, batch, dominant=dominant, draws=draws, memory_bytes=memory, advance=advance
            )
            rows = list(zip(batch, judged.verdicts, judged.equivalent, strict=True))
            survivors = [m for m, v, same in rows if v is MutantVerdict.SURVIVOR and not same]
            hidden = _with_the_same_output(circuit, survivors, memory)
            checked += [
                None if same else Checked(mutant, kind_of[mutant], verdict, mutant in hidden)
                for mutant, verdict, same in rows
            ]
            prints = np.concatenate([prints, judged.fingerprints])
            first = engine.find_duplicates(prints)
            faults = [fault for n, fault in enumerate(checked) if fault and first[n] == n]
            plain = [fault for fault in faults if fault.survives and not fault.phase_only]
            phases = [fault for fault in faults if fault.phase_only]
            killed = [fault for fault in faults if not fault.survives]
    survivors_taken = (plain + phases)[: max(alive, count - len(killed))]
    chosen = survivors_taken + killed[: count - len(survivors_taken)]
    return sorted(chosen, key=lambda fault: (fault.mutant.position, fault.mutant.id))


def _in_order(kind_of: dict[Mutant, Kind | None], rate: float, seed: int) -> list[Mutant]:
    """Return the mutants from the nearest kind on, holding back repeats of an operator and gate."""
    gap = {mutant: math.sqrt(kind.miss(rate)) if kind else 1.0 for mutant, kind in kind_of.items()}
    nearest = sorted(gap, key=lambda mutant: (gap[mutant], lot(seed, mutant.id)))
    repeats: Counter[tuple[str, str]] = Counter()
    for mutant in nearest:
        gap[mutant] += _REPEAT_GAP * math.sqrt(repeats[mutant.operator, mutant.gate])
        repeats[mutant.operator, mutant.gate] += 1
    return sorted(nearest, key=gap.__getitem__)


def _with_the_same_output(circuit: Circuit, mutants: Sequence[Mutant], memory: int) -> set[Mutant]:
    judged = engine.judge_mutants(circuit, mutants, dominant=False, draws=None, memory_bytes=memory)
    return {m for m, v in zip(mutants, judged.verdicts, strict=True) if v is MutantVerdict.SURVIVOR}
