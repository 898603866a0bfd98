"""The share of a program's mutants that its assertions would catch."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from qassay.adequacy.forecast import Forecast, Setting
from qassay.adequacy.gate_text import write_gate
from qassay.adequacy.timeline import Timeline
from qassay.circuits.gates import GATES, gate_matrix
from qassay.circuits.model import Circuit, Location, Operation
from qassay.circuits.mutant import Mutant, Operator
from qassay.configs.options import MAX_SHOTS
from qassay.errors import ExitStatus, InputError, QassayError
from qassay.language.forall import inputs_possible, inputs_to_try
from qassay.language.program import Program
from qassay.mutation.mutants import end_index, generate_mutants
from qassay.runs.records import Frozen
from qassay.simulation.edits.model import EditGroup, Insertion
from qassay.simulation.gates import MatrixGate
from qassay.verdicts.checks import NUMERICAL_LOSS
from qassay.verdicts.distribution import Vector
from qassay.wording import plural

Reason = Literal["unobserved", "noise", "shots"]

CAUGHT = 0.5
"""A mutant counts as killed if a run is at least this likely to fail it."""

_MOST_INPUTS = 128
_SHOT_COUNTS = [n * 10**k for k in range(8) for n in (1, 2, 5) if n * 10**k <= MAX_SHOTS]


class FailingProgramError(QassayError):
    """An assertion fails on the program as it is, so it says nothing about edits."""

    status = ExitStatus.FAILED


class ScoredMutant(Frozen):
    """One mutant that changes the program's state.

    Attributes:
        line: Of the gate that is edited, or that the added gate stands beside, in the `file` where
            that is written: the program, an include, or the user's Python.
        calls: Lines of the calls that led there, outermost first. `called_from` adds their files.
        span: The offsets of that statement in that file's text, if it is OpenQASM.
        edit: The change, in words.
        replacement: What runs in place of that one gate, as OpenQASM.
        loss: The fidelity that the state loses at the edit.
        probability: That a run fails.
        killed_by: Numbers of the assertions that are each likely to fail.
        reason: Why it survives: `unobserved` if it breaks no assertion, `noise` if this device
            hides it at any shot count, and `shots` if more of them would do.
        shots: For `shots`: a count per slice that catches it with the wanted accuracy, unless
            that is more than a run may have.
    """

    id: str
    file: str = ""
    line: int
    calls: tuple[int, ...] = ()
    called_from: tuple[str, ...] = ()
    span: tuple[int, int]
    operator: Operator
    edit: str
    replacement: str
    loss: float
    probability: float
    killed_by: tuple[int, ...] = ()
    reason: Reason | None = None
    shots: int | None = None


class ScoredAssertion(Frozen):
    """What one assertion contributes.

    Attributes:
        kills: The mutants that it is likely to fail.
        kills_alone: Those of them that no other assertion is.
        can_pass: Whether the unedited program can pass it on this device.
    """

    number: int
    file: str
    line: int
    text: str
    kills: int
    kills_alone: int
    can_pass: bool


class MutationScore(Frozen):
    """How many of a program's mutants a run would catch.

    Attributes:
        score: `killed` over `total`.
        expected_score: The mean chance that a run fails a mutant.
        total: The mutants that change the state. The `equivalent` ones do not, and are left out.
        inputs: How many were tried: the one that the program prepares, or some of a `forall`.
            An `equivalent` mutant may well change what another input gives.
        shots: Over the slices of one run.
        two_qubit_gates: Over those slices, as they run. A wider gate counts as one.
        mutants: Killed and surviving. Like `source` and `listings`, they are left out of the JSON.
    """

    format: Literal[1] = 1
    program: str
    backend: str
    noisy: bool
    score: float
    expected_score: float
    killed: int
    total: int
    equivalent: int
    inputs: int = 1
    slices: int
    shots: int
    two_qubit_gates: int
    notes: tuple[str, ...] = ()
    assertions: tuple[ScoredAssertion, ...]
    survivors: tuple[ScoredMutant, ...] = Field(repr=False)
    mutants: tuple[ScoredMutant, ...] = Field(default=(), exclude=True, repr=False)
    source: str = Field(default="", exclude=True, repr=False)
    listings: dict[str, dict[int, str]] = Field(default={}, exclude=True, repr=False)


@dataclass(frozen=True)
class Mutants:
    """The mutants that change a program's state, in the order of their groups' rows."""

    members: Sequence[Mutant]
    groups: Sequence[EditGroup]
    losses: Vector
    equivalent: int

    @classmethod
    def of(cls, timeline: Timeline, *, seed: int, sample: int | None = None) -> "Mutants":
        """Return the mutants of every gate, or a random sample of them."""
        circuit = timeline.program.circuit
        active = circuit.active_qubits() or timeline.qubits
        place = {qubit: k for k, qubit in enumerate(active)}
        compact = tuple(
            replace(op, qubits=tuple(place[q] for q in op.qubits if q in place))
            for op in circuit.operations
        )
        found = generate_mutants(Circuit(len(active), 0, compact), seed=seed, also=["all"])
        if sample is not None and sample < len(found):
            drawn = random.Random(seed).sample(range(len(found)), sample)
            found = [found[k] for k in sorted(drawn)]
        found = [m._replace(qubits=tuple(active[k] for k in m.qubits)) for m in found]
        members, groups = _grouped(timeline, found)
        losses = 1 - timeline.overlaps(groups) ** 2
        changes = losses > (2 if timeline.is_dense else 200) * NUMERICAL_LOSS
        parts = np.split(changes, np.cumsum([group.size for group in groups])[:-1])
        kept = [
            EditGroup(group.places, [group.matrices[0][part]])
            for group, part in zip(groups, parts, strict=True)
            if part.any()
        ]
        return cls(list(compress(members, changes)), kept, losses[changes], int((~changes).sum()))


def _grouped(timeline: Timeline, mutants: Sequence[Mutant]) -> tuple[list[Mutant], list[EditGroup]]:
    end = end_index(timeline.program.circuit)
    by_place: dict[Insertion, list[tuple[Mutant, MatrixGate]]] = defaultdict(list)
    for mutant in mutants:
        new = mutant.operation
        if mutant.operator is Operator.ADD and new:
            gate = MatrixGate(timeline.wires(new.qubits), gate_matrix(new.name, new.params))
        else:
            gate = timeline.substitution(mutant.index, new)
        # A gate added at the end comes before the closing assertions, or none could see it.
        after = timeline.assertions_before(mutant.index - (mutant.index == end))
        by_place[Insertion(mutant.index, after, gate.wires)].append((mutant, gate))
    stacks = {place: np.array([gate.matrix for _, gate in own]) for place, own in by_place.items()}
    members = [mutant for own in by_place.values() for mutant, _ in own]
    return members, [EditGroup([place], [stack]) for place, stack in stacks.items()]


def _require_holding(timeline: Timeline) -> None:
    """Raise a `FailingProgramError` unless every assertion holds on a perfect device."""
    for monitor, values in timeline.originals():
        if cause := monitor.doubt(values):
            raise InputError(f"{monitor.assertion.location}: cannot be scored: {cause}")
        if monitor.is_broken(values):
            raise FailingProgramError(
                f"{monitor.assertion.location}: this assertion does not hold on the program as it "
                "is, so it says nothing about mutants. `qassay diagnose` can help."
            )


def timeline_for(program: Program, setting: Setting) -> Timeline:
    """Return the timeline with the inputs that a run would try, and some more."""
    slicer = setting.slicer
    contracts = {a.inputs: a for a in program.assertions if a.inputs}.values()
    tried = [v for a in contracts for v in inputs_to_try(a, slicer.max_inputs, seed=slicer.seed)]
    return Timeline(program, tried, _MOST_INPUTS)


def _caveats(forecast: Forecast, timeline: Timeline, setting: Setting) -> Iterator[str]:
    """Yield what this score does not cover."""
    program = timeline.program
    yield from timeline.left_out()
    contracts = [t.check for t in forecast.trials if program.assertions[t.check.number - 1].inputs]
    if on_device := [check.inputs for check in contracts if check.input]:
        yield f"a run tries {plural(max(on_device), 'input')} of the forall (--max-inputs)."
    elif len(timeline.inputs) < max(map(inputs_possible, program.assertions), default=1):
        yield (
            f"mutants were tried on {len(timeline.inputs):,} inputs. A run tries more, so it may "
            "also catch one that is wrong only for a rare input."
        )
    undecided = any(not trial.can_pass for trial in forecast.trials)
    measures = setting.measures == "always" or (setting.measures == "if undecided" and undecided)
    if setting.is_noisy and measures:
        when = "" if setting.measures == "always" else " where the calibration leaves it undecided"
        yield (
            "this forecasts a run with --noise calibrated. By default a run here measures the "
            f"noise{when}, and then usually catches more."
        )


def score_program(program: Program, setting: Setting, *, sample: int | None) -> MutationScore:
    """Return the score of a program's assertions in a setting."""
    timeline = timeline_for(program, setting)
    _require_holding(timeline)
    mutants = Mutants.of(timeline, seed=setting.seed, sample=sample)
    forecast = Forecast(timeline, mutants.groups, setting)
    fails = forecast.fails()
    chances = 1 - (1 - fails).prod(axis=0)
    killers = np.asarray(fails >= CAUGHT)
    seen = forecast.broken()
    hidden = np.flatnonzero(seen & (chances < CAUGHT)).tolist()
    enough = _enough_shots(forecast, hidden, setting.slicer.thresholds.accuracy)

    listings = _listings(program)

    def own_lines(origin: Sequence[Location]) -> list[Location]:
        """Return the user's lines that led to a statement, outermost first."""
        own = [at for at in origin if at.file in listings] or [Location(program.name, 1)]
        stack = [line for at in own for line in program.written.get(at.line, ())]
        return [Location(at.file, at.line) for at in stack if at.kind == "call"] or own

    def scored(row: int) -> ScoredMutant:
        reason: Reason | None = None
        if chances[row] < CAUGHT and not seen[row]:
            reason = "unobserved"
        elif chances[row] < CAUGHT:
            reason = "shots" if row in enough or not setting.is_noisy else "noise"
        mutant = mutants.members[row]
        beside, edit, replacement = _describe(mutant, program)
        *calls, where = own_lines(beside.origin)
        return ScoredMutant(
            id=mutant.id,
            file=where.file,
            line=where.line,
            calls=tuple(call.line for call in calls),
            called_from=tuple(map(str, calls)),
            span=(where.start, where.end),
            operator=mutant.operator,
            edit=edit,
            replacement=replacement,
            loss=round(float(mutants.losses[row]), 9),
            probability=round(float(chances[row]), 4),
            killed_by=tuple((np.flatnonzero(killers[:, row]) + 1).tolist()),
            reason=reason,
            shots=enough.get(row),
        )

    rows = sorted(range(len(chances)), key=lambda row: mutants.members[row].position)
    everyone = tuple(map(scored, rows))
    survivors = tuple(mutant for mutant in everyone if mutant.reason)
    slices = {trial.slice: trial for trial in forecast.trials if trial.check.is_measured}
    unpassable = {t.check.number for t in forecast.trials if not (t.can_pass or t.check.auxiliary)}
    alone = killers & (killers.sum(axis=0) == 1)
    places = [own_lines([assertion.location])[-1] for assertion in program.assertions]
    notes = (*program.notes(), *_caveats(forecast, timeline, setting))
    if sample is not None and sample == len(everyone) + mutants.equivalent:
        notes += (f"the score is that of a random sample of {sample:,} mutants.",)
    return MutationScore(
        program=program.name,
        backend=setting.backend,
        noisy=setting.is_noisy,
        score=(len(everyone) - len(survivors)) / len(everyone) if everyone else 0.0,
        expected_score=float(chances.mean()) if everyone else 0.0,
        killed=len(everyone) - len(survivors),
        total=len(everyone),
        equivalent=mutants.equivalent,
        inputs=len(timeline.inputs),
        slices=len(slices),
        shots=sum(trial.shots for trial in slices.values()),
        two_qubit_gates=sum(trial.two_qubit_gates for trial in slices.values()),
        notes=notes,
        assertions=tuple(
            ScoredAssertion(
                number=assertion.number,
                file=places[k].file,
                line=places[k].line,
                text=assertion.text,
                kills=int(killers[k].sum()),
                kills_alone=int(alone[k].sum()),
                can_pass=assertion.number not in unpassable,
            )
            for k, assertion in enumerate(program.assertions)
        ),
        survivors=survivors,
        mutants=everyone,
        source=program.text,
        listings=listings,
    )


def _listings(program: Program) -> dict[str, dict[int, str]]:
    """Return each file's lines by number. Of Python, those that wrote the circuit."""
    folder, texts = Path(program.name).parent, {program.name: program.text}
    texts |= {str(folder / name): text for name, text in program.includes.items()}
    found = {name: dict(enumerate(text.rstrip().split("\n"), 1)) for name, text in texts.items()}
    for line in sorted({line for stack in program.written.values() for line in stack}):
        found.setdefault(line.file, {})[line.line] = line.code
    return found


def _enough_shots(forecast: Forecast, edits: list[int], accuracy: float) -> dict[int, int]:
    """Return, for the edits that any count catches often enough, the least round one that does."""
    enough: dict[int, int] = {}
    for shots in reversed(_SHOT_COUNTS):
        if not edits:
            break
        missed = (1 - forecast.fails(edits, shots)).prod(axis=0)
        edits = [edit for edit, miss in zip(edits, missed, strict=True) if miss <= 1 - accuracy]
        enough.update(dict.fromkeys(edits, shots))
    return enough


def _describe(mutant: Mutant, program: Program) -> tuple[Operation, str, str]:
    """Return the operation that a mutant is shown at, its edit in words, and the new text."""
    operations, new = program.circuit.operations, mutant.operation
    added = write_gate(new, program) if new else ""
    if mutant.index == end_index(program.circuit):
        before = [op for op in operations[: mutant.index] if op.name in GATES]
        on_qubit = [op for op in before if mutant.qubits[-1] in op.qubits]
        last = (on_qubit or before or [Operation("id", mutant.qubits[-1:])])[-1]
        return last, f"add {added} at the end", f"{write_gate(last, program)}; {added};"
    op = operations[mutant.index]
    old = write_gate(op, program)
    if mutant.operator is Operator.ADD:
        return op, f"add {added} before {old}", f"{added}; {old};"
    return (op, f"replace {old} with {added}", f"{added};") if new else (op, f"remove {old}", "")
