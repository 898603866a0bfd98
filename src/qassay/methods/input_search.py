"""Deciding an assertion without shots, for every input of its forall or as many as are cheap.

It is first decided for all inputs at once, as `AllInputs` does that. Failing that it gets edge
cases, then seeded inputs, then every input in turn if the budget allows, and at last a SAT solver.
Whatever fails has been simulated as one plain input. It is shrunk by clearing its bits, as in
property-based testing.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from qassay.circuits.light_cone import light_cone
from qassay.circuits.model import Operation
from qassay.language.forall import ForallInput, edge_cases, input_of, input_qubits, inputs_possible
from qassay.language.program import Assertion, Program
from qassay.methods.base import Method
from qassay.methods.contracts import over_inputs
from qassay.methods.requirements import Requirement
from qassay.progress import progress
from qassay.simulation.all_inputs import AllInputs
from qassay.simulation.budget import Budget, OverBudgetError, TooHardError
from qassay.simulation.inputs import InputBatch
from qassay.simulation.light_cones import LightCones
from qassay.simulation.program_state import ProgramState
from qassay.simulation.shortcuts import leading_to
from qassay.verdicts.findings import Finding
from qassay.verdicts.results import Verdict

# In the seconds that `Budget` estimates. More than four contracts share them.
_ALL_INPUTS_SECONDS = 30.0
_SAMPLE_SECONDS = 2.0
_PROOF_SECONDS = 20.0
_SOLVER_SECONDS = 10.0

_LARGEST_BATCH = 2**18
_MOST_BATCH_BITS = 2**28
_FEW_INPUTS = 256
_SAMPLE_STEP = 16
_COUNTER_BITS = 28


class InputSearch:
    """Looks for the smallest input at which an assertion fails.

    Attributes:
        qubits: Those of its inputs that can affect it. An input is a number with a bit for each.
        seconds: What one input may take.
        sample: Inputs that are tried whatever they cost together. `sample_tried` counts them, once
            they all hold.
        failure: The smallest failing input so far, with its finding.
    """

    def __init__(
        self,
        program: Program,
        assertion: Assertion,
        method: type[Method],
        requirement: Requirement[Any],
        seed: int,
        seconds: float,
        sample: Sequence[ForallInput],
    ) -> None:
        self.assertion, self.requirement, self.seed = assertion, requirement, seed
        self.seconds, self.sample, self.sample_tried = seconds, sample, 0
        remembered = requirement.quantity.remembered
        before: Sequence[Operation] = program.circuit.operations[: assertion.position]
        if not (assertion.inputs or assertion.clbits):
            before = leading_to(program, assertion.targets, assertion.position)
        self.cones, self.budget = LightCones(before, remembered), Budget(seconds)
        self.qubits = input_qubits(assertion)
        if self.qubits and not method.needs_whole_program:
            cone = light_cone(before, qubits=assertion.targets, clbits=assertion.clbits)
            felt = {*assertion.targets, *remembered}.union(*(before[k].qubits for k in cone))
            self.qubits = [qubit for qubit in self.qubits if qubit in felt]
        self.total = 1 << len(self.qubits)
        self.share = min(1.0, 4 / max(1, sum(bool(a.inputs) for a in program.assertions)))
        widest = _MOST_BATCH_BITS // (program.circuit.num_qubits + len(remembered) + 1)
        self.size, self.largest = 1, min(_LARGEST_BATCH, 1 << widest.bit_length())
        self.seconds_each = math.inf
        self.failure: tuple[int, Finding] | None = None
        self.doubt: tuple[int, Finding] | None = None
        self.closest: Finding | None = None

    def finding(self) -> Finding:
        """Return the verdict on all inputs."""
        place = self.assertion.location
        seconds = max(self.seconds, _ALL_INPUTS_SECONDS * self.share * bool(self.qubits))
        with progress(f"Simulating {place} within its budget", seconds) as self.budget.advance:
            symbolic = self._at_once()
            tried = self.total if symbolic and self._proves(*symbolic) else self._explore()
            is_open = tried < self.total and not self.failure
            if symbolic and is_open and self._proves(*symbolic, by_solver=True):
                tried = self.total
        if tried < self.total and self.sample and not (self.failure or self.doubt):
            numbers = sorted({*map(self._number, self.sample)})
            with progress(f"Simulating {place} on its sample", len(numbers)) as advance:
                for start in range(0, len(numbers), _SAMPLE_STEP):
                    advance(self._listed(numbers[start : start + _SAMPLE_STEP], math.inf))
            self.sample_tried = 0 if self.failure or self.doubt else len(self.sample)
        number, found = self.failure or self.doubt or (0, self.closest)
        assert found is not None, "at least one input is tried"
        if not self.assertion.inputs:
            return found
        possible = inputs_possible(self.assertion)
        values = input_of(self.assertion, self.qubits, number)
        tried = possible if tried == self.total else max(tried, self.sample_tried)
        return over_inputs(found, values, tried, possible)

    def states_at(self, inputs: Sequence[ForallInput]) -> ProgramState:
        """Return the states for a few inputs alone. A register that one does not name holds 0."""
        batch = InputBatch.of(self.qubits, sorted({*map(self._number, inputs)}))
        return ProgramState(self.cones, batch, self.budget)

    def _number(self, values: ForallInput) -> int:
        bits = {
            qubit: values.get(part.name, 0) >> place & 1
            for part in self.assertion.inputs
            for place, qubit in enumerate(part.indices)
        }
        return sum(bits[qubit] << place for place, qubit in enumerate(self.qubits))

    def _ask(self, batch: InputBatch) -> Finding:
        return self.requirement.prove(ProgramState(self.cones, batch, self.budget))

    def _note(self, batch: InputBatch, found: Finding) -> None:
        number = batch.number(found.case)
        if found.verdict is Verdict.FAIL:
            if self.failure is None or number < self.failure[0]:
                self.failure = number, found
        elif found.verdict is not Verdict.PASS:
            self.doubt = self.doubt or (number, found)
        elif self.closest is None or (found.margin or 0) < (self.closest.margin or 0):
            self.closest = found

    def _at_once(self) -> tuple[AllInputs, Finding] | None:
        """Return all inputs with what they have been asked, and the finding on the input 0."""
        ranks = {q: k for part in self.assertion.inputs for k, q in enumerate(part.indices)}
        everything = AllInputs.on(self.qubits, sorted(self.qubits, key=ranks.__getitem__))
        self.budget.limit = max(self.seconds, _PROOF_SECONDS * self.share)
        with suppress(TooHardError):
            return (everything, self._ask(everything)) if self.qubits else None
        return None

    def _proves(self, everything: AllInputs, first: Finding, *, by_solver: bool = False) -> bool:
        """Try the inputs that stand for all, and return whether that settles it."""
        if by_solver:
            self.budget.limit = self.budget.spent + _SOLVER_SECONDS * self.share
        try:
            find = everything.solved if by_solver else everything.representatives
            numbers, is_complete = find(self.budget)
        except TooHardError:
            return False
        if is_complete and numbers == [0] and first.verdict is Verdict.PASS:
            self.closest, self.doubt = first, None
            return True
        self._listed(numbers, math.inf)
        if self.failure and not is_complete:
            self._shrink()
        return is_complete or bool(self.failure)

    def _explore(self) -> int:
        """Try inputs, and return how many different ones."""
        budget, tried = _ALL_INPUTS_SECONDS * self.share, 0
        if self.total > _FEW_INPUTS:
            felt = set(self.qubits)
            widths = [len(felt.intersection(part.indices)) for part in self.assertion.inputs]
            edges = edge_cases([width for width in widths if width])
            tried = self._listed(edges, budget / 4)
            if self.doubt:  # An input with few ones entangles least, and may still show a bug.
                self._listed(sorted(edges[tried:], key=lambda n: (n.bit_count(), n)), budget / 4)
            most = 0 if self.doubt else min(self.total // 2, 2**_COUNTER_BITS)
            drawn = self._run(self._seeded, most, 0.1 * _SAMPLE_SECONDS * self.share)
            if not self._affords(self.total, budget):
                drawn = self._run(self._seeded, most, _SAMPLE_SECONDS * self.share, start=drawn)
            tried = max(tried, drawn)  # Some may be among both.
            self._shrink()
        end = self.failure[0] if self.failure else self.total
        if end <= _FEW_INPUTS or self._affords(end, budget):
            self.failure, known = None, self.failure
            counted = self._run(
                lambda *run: InputBatch.counting(self.qubits, *run), end, 2 * budget
            )
            self.failure, tried = self.failure or known, max(tried, counted)
        return tried

    def _affords(self, inputs: int, seconds: float) -> bool:
        return inputs < 2**62 and inputs * self.seconds_each <= seconds

    def _seeded(self, start: int, count: int) -> InputBatch:
        """Return random inputs. Some are mostly ones or mostly zeros, which makes long carries."""
        places = np.random.default_rng(self.seed).permutation(len(self.qubits))[:_COUNTER_BITS]
        generator, words = np.random.default_rng([self.seed, start]), -(-count // 64)
        self.budget.spend(len(self.qubits) * (3e-5 + count * 3e-10))
        planes = {}
        for qubit in self.qubits:
            plane, *more = generator.integers(-(2**63), 2**63, (3, words), np.int64)
            planes[qubit] = plane & (more[0] & more[1] | ~0xFFF) | more[0] << 52 | more[1] << 52
        # Some of the bits spell a one-to-one scrambling of a counter, so that no input repeats.
        counter = np.arange(start, start + count) * 0x9E3779B1 % 2 ** len(places)
        return InputBatch(
            planes | InputBatch.spelling([self.qubits[k] for k in places], counter), count
        )

    def _shrink(self) -> None:
        """Clear bits of the failing input, for as long as it still fails."""
        end = self.budget.spent + _SAMPLE_SECONDS * self.share
        while (known := self.failure) and self.budget.spent < end:
            number, places = known[0], range(known[0].bit_length())
            masks = (m for k in places for m in (1 << k, 3 << k, -1 << k, (2 << k) - 1))
            self.failure = None
            self._listed(sorted({number & ~mask for mask in masks} - {number}), _SAMPLE_SECONDS)
            if self.failure is None:
                self.failure = known
                return

    def _listed(self, numbers: Sequence[int], seconds: float) -> int:
        def some(start: int, count: int) -> InputBatch:
            return InputBatch.of(self.qubits, numbers[start : start + count])

        return self._run(some, len(numbers), seconds)

    def _run(
        self,
        batch_at: Callable[[int, int], InputBatch],
        end: int,
        seconds: float,
        *,
        start: int = 0,
    ) -> int:
        """Try a run of inputs in growing batches, until one fails. Return how far it got."""
        deadline = self.budget.spent + seconds
        while start < end and self.failure is None and self.budget.spent < deadline:
            spent, count = self.budget.spent, min(self.size, end - start)
            if start % 64 and count > 64:
                count = 64 - start % 64
            self.budget.limit = spent + (self.seconds if count == 1 else 2 * _SAMPLE_SECONDS)
            batch = batch_at(start, count)
            try:
                found = self._ask(batch)
            except TooHardError as error:
                if count > 1:
                    self.size = self.largest = 1 << max(count.bit_length() - 3, 0)
                    continue
                found = _undecided(error)
            self._note(batch, found)
            start, took = start + count, self.budget.spent - spent
            if count == self.size:
                self.seconds_each = took / count
                self.size = min(self.size * (8 if took < 0.1 else 1 + (took < 0.5)), self.largest)
        return start


def _undecided(error: TooHardError) -> Finding:
    hint = "" if isinstance(error, OverBudgetError) else " Assert earlier or on fewer qubits."
    cause = str(error) or "its state is too large to hold"
    return Finding(Verdict.INCONCLUSIVE, f"It cannot be computed exactly: {cause}.{hint}")
