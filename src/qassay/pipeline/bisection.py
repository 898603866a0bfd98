"""Finding the first layer after which a program's state is not its twin's.

A comparison runs the program up to a layer and the twin backwards from there, and asserts zeros.
Each step is an ordinary run of a few comparisons, which leaves a quarter of the candidates.
"""

import math
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from qassay.circuits.convert import invert
from qassay.circuits.model import Circuit, Operation
from qassay.circuits.qasm import to_qasm
from qassay.configs.options import RunOptions, option_fields
from qassay.costs import Cost, describe
from qassay.diagnosis.outline import Outline
from qassay.equivalence.layers import layers_of
from qassay.equivalence.placement import PlacedProgram, first_dynamic
from qassay.equivalence.storage import mismatch
from qassay.errors import BackendError, ExitStatus, InputError
from qassay.files import read_model, write_model
from qassay.language.parser import load_program, parse_program, parse_stored_program
from qassay.language.program import UNDOING, Program
from qassay.language.scanner import error_at
from qassay.language.sweeps import SweepPoint, at_points
from qassay.pipeline.budget import booked
from qassay.pipeline.dry_run import dry_run
from qassay.pipeline.estimates import RunEstimate
from qassay.pipeline.lifecycle import new_run, reopened
from qassay.runs.bisections import (
    OUTCOME,
    REQUEST,
    Bisection,
    BisectRequest,
    LayerComparison,
    StoredProgram,
    step_folder,
    step_folders,
)
from qassay.runs.folder import Pair, Run
from qassay.verdicts.results import Place, Report, Result, Verdict
from qassay.wording import plural, resume_command

_PARTS = 4


def request_of(
    program: Path, reference: Path, point: SweepPoint, backend: str, options: RunOptions
) -> BisectRequest:
    """Return what a bisection stores, so that its folder alone can finish it."""
    own, other = (
        StoredProgram.model_validate(
            load_program(at.path, require_assertions=False, parameters=at.parameters),
            from_attributes=True,
        )
        for at in at_points([program, reference], [point])
    )
    return BisectRequest(backend=backend, options=options, program=own, reference=other)


class LayerSearch:
    """A bisection in its folder.

    Attributes:
        candidates: The numbers, from 1, of the layers that can make a difference.
        mismatch: How the two differ in what they measure and store, if they do.
    """

    def __init__(self, request: BisectRequest, root: Path) -> None:
        self.request, self.root = request, root
        self.program, self.reference = map(_parsed, (request.program, request.reference))
        for side in self.program, self.reference:
            if op := first_dynamic(side.circuit.operations):
                cause = "only gates and final measurements can be bisected. This resets, branches, "
                raise error_at(op.origin[0], cause + "or uses a qubit after measuring it.")
        own, other = PlacedProgram.of(self.program), PlacedProgram.of(self.reference)
        if own.width != other.width:
            raise InputError(
                f"{self.program.name} has {plural(own.width, 'qubit')} and {self.reference.name} "
                f"has {other.width}. To be bisected, they must work on the same qubits."
            )
        self._outline = Outline(self.program)
        self.mismatch = mismatch(own.storage, other.storage, int, int)
        gates = [op for op in self.program.circuit.operations if op.is_unitary]
        reference_gates = [op for op in self.reference.circuit.operations if op.is_unitary]
        self.layers = layers_of(gates, reference_gates, own.width)
        self.candidates = [k for k, layer in enumerate(self.layers, 1) if layer.qubits]

    @classmethod
    def start(cls, request: BisectRequest, root: Path) -> "LayerSearch":
        """Return a new bisection or, if `root` holds the same one, that under these caps."""
        caps = request.options.model_dump(include=set(option_fields("spending")))
        if (root / REQUEST).exists() and _stored(root, caps) != request:
            raise InputError(
                f"{root} already holds another bisection. Finish it with `{resume_command(root)}`, "
                "or choose another folder."
            )
        return cls(request, root)

    @classmethod
    def reopen(cls, root: Path, **caps: float) -> "LayerSearch":
        """Return the bisection in `root`, with these caps in place of its own."""
        return cls(_stored(root, caps), root)

    @cached_property
    def most_steps(self) -> int:
        return max(math.ceil(math.log(len(self.candidates), _PARTS)), 1) if self.candidates else 0

    def next_layers(self, known: Mapping[int, Verdict]) -> list[int]:
        """Return the layers to compare after next, or none if the search is over."""
        left = self.candidates
        if known:
            last = _first_failure(known) or 0
            first = max((layer for layer in known if layer < last), default=0)
            left = [layer for layer in left if first < layer <= last]
        parts = range(1, _PARTS + 1) if left else ()
        return sorted({left[math.ceil(len(left) * k / _PARTS) - 1] for k in parts} - {*known})

    @contextmanager
    def step(self, folder: Path, layers: Sequence[int], **how: bool) -> Iterator[Run]:
        """Yield a step's run, new or as it stands, under what the other steps leave of the caps."""
        options, spent = self.request.options, self.spent(but=folder)
        caps = {"max_cost": spent.usd, "max_qpu_seconds": spent.qpu_seconds}
        left: dict[str, Any] = {
            name: max(cap - used, 0.0)
            for name, used in caps.items()
            if (cap := getattr(options, name)) is not None
        }
        if (folder / "run.json").exists():
            with reopened(folder, **how, **left) as run:
                yield run
            return
        # All comparisons together may raise a false alarm as often as one program.
        share = options.thresholds.p_value / min(_PARTS * self.most_steps, len(self.candidates))
        left["thresholds"] = options.thresholds.model_copy(update={"p_value": share})
        programs = [self._comparison(layer) for layer in layers]
        options = options.model_copy(update=left)
        with new_run(programs, [self.request.backend], options, folder) as run:
            yield run

    def spent(self, *, but: Path | None = None) -> Cost:
        runs = (Run.open(step) for step in step_folders(self.root) if step != but)
        return sum((booked(pair) for run in runs for pair in run.pairs), Cost())

    def finish(self, conduct: Callable[[Run], Report], *, resubmit: bool = False) -> Bisection:
        """Run whatever steps are still needed, and return where the two part.

        Args:
            conduct: Takes a run to its report.
        """
        write_model(self.root / REQUEST, self.request)
        found: list[LayerComparison] = []
        notes: list[str] = []
        places: dict[int | None, tuple[Place, ...]] = {}
        rounds = number = 0
        while layers := self.next_layers({item.layer: item.verdict for item in found}):
            number += 1
            folder = step_folder(self.root, number)
            with self.step(folder, layers, resubmit=resubmit) as run:
                report = conduct(run)
                self._raise_errors(report, folder)
                rounds += max(map(_rounds, run.pairs))
            for result in report.results:
                found.append(_compared(result, number))
                places[found[-1].layer] = result.assertions[0].places
                notes += [*result.notes, *filter(None, [result.device_failure])]
        outcome = self._outcome(found, rounds, notes)
        outcome = outcome.model_copy(update={"places": places.get(outcome.layer, ())})
        write_model(self.root / OUTCOME, outcome)
        return outcome

    def estimate(self) -> tuple[RunEstimate, ExitStatus]:
        """Return the cost of the present step, and with as many like it as may follow."""
        if not self.candidates:
            return RunEstimate.of(()), ExitStatus.OK
        begun = step_folders(self.root)
        with TemporaryDirectory() as spare:
            folder = begun[-1] if begun else Path(spare)
            with self.step(folder, self.next_layers({}), dry_run=True) as run:
                estimate, status = dry_run(run, forecasts=False)
        steps = max(self.most_steps - len(begun[1:]), 1)
        later = {
            name: getattr(estimate, name) * steps for name in ("expected_cost", "greatest_cost")
        }
        return estimate.model_copy(update=later), status

    def _raise_errors(self, report: Report, folder: Path) -> None:
        for result in (result for result in report.results if result.verdict is Verdict.ERROR):
            message, spent = result.message or "", self.spent(but=folder)
            if spent != Cost():
                message += f" That is for this step alone: add the {describe(spent)} of the others."
            message = message.replace(shlex.quote(str(folder)), shlex.quote(str(self.root)))
            raise (InputError if result.cause == "input" else BackendError)(message)

    def _comparison(self, number: int) -> Program:
        own = [op for layer in self.layers[:number] for op in layer.program]
        other = invert(op for layer in self.layers[:number] for op in layer.reference)
        fence = Operation("barrier", tuple(sorted({q for op in own + other for q in op.qubits})))
        circuit = Circuit(self.program.circuit.num_qubits, 0, (*own, fence, *other, fence))
        registers = () if self.program.circuit.physical else self.program.registers
        code, _, targets = to_qasm(circuit, registers).rpartition("barrier")
        zeros = f"assert-eq{targets.rstrip()[:-1]} {{ qreg zeros[{len(fence.qubits)}]; }}\n"
        start, mark, rest = code.partition("barrier")
        program = parse_program(start + UNDOING + mark + rest + zeros, name=f"layer {number}")
        # Its own lines lead back to the user's, so that its report places a failure there.
        lines = (op.origin[0].line for op in program.circuit.operations)
        stacks = (self._outline.stack(op.origin) for op in own)
        return replace(program, written=dict(zip(lines, stacks, strict=False)))

    def _outcome(
        self, found: Sequence[LayerComparison], rounds: int, notes: list[str]
    ) -> Bisection:
        known = {item.layer: item.verdict for item in found}
        number, about = _first_failure(known), dict[str, Any]()
        verdict = Verdict.FAIL if number else known[max(known)] if known else Verdict.PASS
        if number:
            agreed = max((k for k in known if known[k] is Verdict.PASS), default=0)
            earliest = next(k for k in self.candidates if k > agreed)
            about = {"layer": number, "earliest_layer": earliest, **self._difference(number)}
            if not agreed and len(self.candidates) > max(len(self.layers) / 2, 4):
                notes.append(
                    "Most layers differ as written, so the two may only be out of step. If so, put "
                    "barriers at matching places in both."
                )
        if self.mismatch:
            verdict, about = Verdict.FAIL, about or self._measurements(*self.mismatch.qubits)
            notes.append(f"They differ in what they store: {self.mismatch.text}")
        return Bisection(
            verdict=verdict,
            program=self.program.name,
            reference=self.reference.name,
            backend=self.request.backend,
            layers=len(self.layers),
            candidates=tuple(self.candidates),
            comparisons=tuple(found),
            rounds=rounds,
            cost=self.spent(),
            notes=tuple(dict.fromkeys(notes)),
            **about,
        )

    def _measurements(self, own: Sequence[int], other: Sequence[int]) -> dict[str, Any]:
        """Return the places at which the program and the reference measure these qubits."""
        ours, theirs = (
            [op for op in side.circuit.operations if op.clbits and op.qubits[0] in qubits]
            for side, qubits in ((self.program, own), (self.reference, other))
        )
        return self._places(ours, theirs, {*own, *other})

    def _difference(self, number: int) -> dict[str, Any]:
        """Return the places of the gates in a layer that only one of the two has."""
        layer = self.layers[number - 1]
        own, other = layer.unmatched()
        if not own:  # The gap is at the next gate on these qubits, or else at the very end.
            later = [op for each in self.layers[number - 1 :] for op in each.program]
            gap = min(map(layer.reference.index, other), default=0)
            own = [op for op in later[gap:] if layer.qubits & {*op.qubits}][:1]
            own = own or [op for each in self.layers for op in each.program][-1:]
        return self._places(own, other, layer.qubits)

    def _places(
        self, own: Iterable[Operation], other: Iterable[Operation], qubits: Iterable[int]
    ) -> dict[str, Any]:
        lines = _lines(own)
        return {
            "lines": lines.pop(self.program.name, ()),
            "include_lines": lines,
            "reference_lines": _lines(other).get(self.reference.name, ()),
            "qubits": [*map(PlacedProgram.of(self.program).name, sorted(qubits))],
        }


def _stored(root: Path, caps: dict[str, Any]) -> BisectRequest:
    request = read_model(root / REQUEST, BisectRequest, max_bytes=2**31)
    return request.model_copy(update={"options": request.options.model_copy(update=caps)})


def _parsed(stored: StoredProgram) -> Program:
    return parse_stored_program(**stored.model_dump(), require_assertions=False)


def _compared(result: Result, step: int) -> LayerComparison:
    layer, (only,) = int(result.program.split()[-1]), result.assertions
    # Counts that contradict a proof show a fault of the device, not of a layer.
    verdict = Verdict.INCONCLUSIVE if only.proved and only.verdict is Verdict.FAIL else only.verdict
    return LayerComparison(
        step=step, layer=layer, verdict=verdict, reason=only.reason, shots=result.shots
    )


def _first_failure(known: Mapping[int, Verdict]) -> int | None:
    """Return the first layer that differs for good. One that a later layer mends is no fault."""
    agreed = max((layer for layer in known if known[layer] is Verdict.PASS), default=0)
    return min((k for k in known if k > agreed and known[k] is Verdict.FAIL), default=None)


def _rounds(pair: Pair) -> int:
    """Return how often a comparison waited: without controls first, and then for each round."""
    return sum(len(planned.begun) or bool(planned.shots) for planned in pair.plan().slices)


def _lines(gates: Iterable[Operation]) -> dict[str, tuple[int, ...]]:
    found: dict[str, set[int]] = defaultdict(set)
    for place in (place for op in gates for place in op.origin):
        found[place.file].add(place.line)
    return {file: tuple(sorted(lines)) for file, lines in found.items()}
