"""Checking each run of a Qiskit pass manager against its input, and naming the pass at fault.

Qiskit's callback gives the circuit and its layout after every pass, and those are kept. Only the
output is compared with the input, unless the two differ. Then the kept stages are compared in turn.
"""

import inspect
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any

from qiskit import QuantumCircuit
from qiskit.converters import circuit_to_dag, dag_to_circuit
from qiskit.transpiler import PassManager, PropertySet, TranspileLayout, passes

from qassay.api.equivalence import decide_as_placed, terms_of
from qassay.api.exact_circuit import ExactCircuit
from qassay.errors import QassayError
from qassay.verdicts.findings import Finding
from qassay.verdicts.results import Verdict

# Qiskit's passes that are meant to change the state that a circuit leaves.
_EDITING = passes.RemoveFinalMeasurements, passes.RemoveFinalReset, passes.OptimizeSwapBeforeMeasure
_FROM_ZERO = passes.RemoveResetInZeroState, passes.HoareOptimizer
# Its passes, and its methods of synthesis, that approximate whatever they are asked.
_APPROXIMATING = {"SolovayKitaev", "SynthesizeRZRotations", "sk", "gridsynth", "aqc"}
# The arguments that ask another pass to. With None, it goes by the device's errors.
_FIDELITIES = {"approximation_degree", "fidelity"}
# Qiskit's synthesis rounds off a loss of fidelity of 1e-9 a block. This allows for 30 in step.
_ROUNDING_LOSS = 1e-6
_PERMUTATIONS = "final_layout", "virtual_permutation_layout"
# A run within a checked one has this module among its callers, so it is left alone too.
_UNCHECKED_CALLERS = "qassay.", "qiskit_aer."

_Layouts = tuple[Sequence[int], Sequence[int]]


@dataclass(frozen=True)
class CompilationCheck:
    """What became of one circuit in one run of a pass manager.

    Attributes:
        culprit: For a failure, the name of the first pass that changed the meaning.
        needs_zeros: For a pass, whether it was shown only for the input of all zeros.
        place: The line of Python that asked for the run.
    """

    verdict: Verdict
    reason: str
    culprit: str = ""
    needs_zeros: bool = False
    place: str = ""


@dataclass(frozen=True)
class _Stage:
    """A circuit as a pass left it. Its layouts are None where they cannot be told."""

    made_by: Any
    circuit: QuantumCircuit
    layouts: _Layouts | None

    def against(self, source: "_Stage", *, from_zero: bool) -> Finding:
        if not self.layouts or not source.layouts:
            return Finding(Verdict.INCONCLUSIVE, "Its layout does not say where each qubit is.")
        sides = self.circuit, source.circuit, self.layouts, source.made_by and source.layouts
        try:
            if self.layouts == source.layouts and self.circuit.data == source.circuit.data == []:
                return Finding(Verdict.PASS, "Both are empty.")
            found = decide_as_placed(*sides, terms_of(from_zero=from_zero))
            if found.verdict is not Verdict.FAIL or (found.margin or 0) < -_ROUNDING_LOSS:
                return found
            loose = decide_as_placed(*sides, terms_of(_ROUNDING_LOSS, from_zero=from_zero))
        except QassayError as error:
            return Finding(Verdict.INCONCLUSIVE, str(error))
        except Exception as error:  # A circuit that cannot be read is no fault of the test's.
            return Finding(Verdict.INCONCLUSIVE, f"It could not be compared: {error!r}")
        if loose.verdict is Verdict.FAIL:
            return found
        return Finding(Verdict.INCONCLUSIVE, "They differ, but perhaps only by Qiskit's rounding.")


class _Compilation:
    """The stages of one run. It serves as Qiskit's callback, and calls the user's own."""

    def __init__(self, source: QuantumCircuit, callback: Any, given: Any) -> None:
        self._callback, self._qubits = callback, list(source.qubits)
        self._is_continued = any(given.get(key) is not None for key in _PERMUTATIONS)
        self._is_laid_out = self._starts_from_zero = False
        # By way of a graph, it loses the layout of an earlier run, which this one ignores.
        plain, every = dag_to_circuit(circuit_to_dag(source)), [*range(source.num_qubits)]
        self._stages = [_Stage(None, plain, (every, every))]

    def __call__(self, **given: Any) -> None:
        if self._callback:
            self._callback(**given)
        step, dag, properties = given["pass_"], given["dag"], given["property_set"]
        self._starts_from_zero |= isinstance(step, _FROM_ZERO)
        self._starts_from_zero |= bool(getattr(step, "qubits_initially_zero", False))
        # Passes choose a layout some time before they move the circuit to it.
        self._is_laid_out |= (
            isinstance(step, passes.ApplyLayout)
            or (isinstance(step, passes.SabreLayout) and properties["final_layout"] is not None)
            or dag.qubits[: len(self._qubits)] != self._qubits
        )
        layouts = None
        with suppress(Exception):  # The passes may have left anything there.
            if not self._is_laid_out:
                properties = PropertySet(properties, layout=None)
                properties["original_qubit_indices"] = {q: k for k, q in enumerate(dag.qubits)}
            layouts = self._layouts(TranspileLayout.from_property_set(dag, properties), dag)
        # Nothing keeps an analysis pass from changing the circuit, so its stage is kept too.
        self._stages.append(_Stage(step, dag_to_circuit(dag), layouts))

    def _layouts(self, layout: TranspileLayout | None, circuit: Any) -> _Layouts | None:
        if layout is None:
            is_whole = len(circuit.qubits) >= len(self._qubits)
            return self._stages[0].layouts if is_whole else None
        with suppress(LookupError, TypeError, ValueError):
            starts, ends = layout.initial_index_layout(True), layout.final_index_layout(True)
            if len(starts) == len(self._qubits) and max(starts + ends) < len(circuit.qubits):
                return starts, ends
        return None

    def check(self, output: QuantumCircuit) -> CompilationCheck:
        """Return the verdict on the run's output, under the layout that the output itself has."""
        last = self._stages[-1]
        end = _Stage(last.made_by, output, self._layouts(output.layout, output))
        stretches: list[list[_Stage]] = [[]]
        checks = []
        for stage in self._stages:
            if type(stage.made_by) in _EDITING and stage.circuit != stretches[-1][-1].circuit:
                name = type(stage.made_by).__name__
                reason = f"{name} changed the circuit, as it is meant to. That edit is not checked."
                checks.append(CompilationCheck(Verdict.INCONCLUSIVE, reason))
                stretches.append([])
            stretches[-1].append(stage)
        stretches[-1].append(end)
        checks += [self._check_stretch(stages) for stages in stretches if len(stages) > 1]
        order = Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS
        return min(checks, key=lambda own: (order.index(own.verdict), not own.needs_zeros))

    def _check_stretch(self, stages: Sequence[_Stage]) -> CompilationCheck:
        source, from_zero = stages[0], self._starts_from_zero
        found = stages[-1].against(source, from_zero=False)
        if needs_zeros := from_zero and found.verdict is not Verdict.PASS:
            found = stages[-1].against(source, from_zero=True)
        if found.verdict is not Verdict.FAIL:
            return CompilationCheck(found.verdict, found.reason, needs_zeros=needs_zeros)
        if self._is_continued:
            reason = "The run was given the layout of an earlier one, in its property_set."
            return CompilationCheck(Verdict.INCONCLUSIVE, reason)
        good, before = source, source
        for stage in stages[1:]:
            if (stage.layouts, stage.circuit.data) == (before.layouts, before.circuit.data):
                good = stage if good is before else good
            elif (own := stage.against(source, from_zero=from_zero)).verdict is Verdict.FAIL:
                break
            elif own.verdict is Verdict.PASS:
                good = stage
            before = stage
        if stage is stages[-1] and good is before and not self._is_laid_out:
            return CompilationCheck(Verdict.INCONCLUSIVE, "A layout was chosen, but not applied.")
        return _blaming(stage.made_by, before.circuit, found, is_first=good is before)


def _blaming(step: Any, given: QuantumCircuit, found: Finding, is_first: bool) -> CompilationCheck:
    """Return the failure of a pass on the circuit that it was given, unless it may approximate."""
    name = type(step).__name__
    is_rough = getattr(step, "qassay_approximates", False)
    is_rough |= bool(_APPROXIMATING & {name, str(getattr(step, "method", ""))})
    try:
        is_rough |= name == "HighLevelSynthesis" and bool(ExactCircuit(given).replaced)
    except (QassayError, TypeError):  # Its exact form is out of reach, or has parameters.
        is_rough = True
    if is_rough:
        return CompilationCheck(Verdict.INCONCLUSIVE, f"{name} approximates, as it is meant to.")
    doubt = "" if is_first else " The passes just before it could not be decided."
    reason = f"The pass {name} changed what the circuit does.{doubt}\n{found.reason}"
    return CompilationCheck(Verdict.FAIL, reason, name)


@contextmanager
def checking_compilations(report: Callable[[CompilationCheck], None]) -> Iterator[None]:
    """Within the block, check every `PassManager.run`, on which `transpile` is built."""
    plain = PassManager.run

    @wraps(plain)
    def run(
        self: PassManager,
        circuits: Any,
        output_name: str | None = None,
        callback: Any = None,
        num_processes: int | None = None,
        **options: Any,
    ) -> Any:
        __tracebackhide__ = True
        listed = circuits if isinstance(circuits, list) else [circuits]
        place = _caller()
        if place is None or not all(isinstance(item, QuantumCircuit) for item in listed):
            return plain(self, circuits, output_name, callback, num_processes, **options)
        outputs = []
        for circuit in listed:  # One at a time, since other processes would keep their stages.
            compilation = _Compilation(circuit, callback, options.get("property_set") or {})
            outputs.append(plain(self, circuit, output_name, compilation, num_processes, **options))
            report(replace(compilation.check(outputs[-1]), place=place))
        return outputs if isinstance(circuits, list) else outputs[0]

    with ExitStack() as undo:
        undo.callback(setattr, PassManager, "run", plain)
        PassManager.run = run
        for _, kind in inspect.getmembers(passes, inspect.isclass):
            start = vars(kind).get("__init__")
            if callable(start) and _FIDELITIES & {*inspect.signature(start).parameters}:
                undo.callback(setattr, kind, "__init__", start)
                type.__setattr__(kind, "__init__", _noting_approximation(start))
        yield


def _noting_approximation(start: Callable[..., None]) -> Callable[..., None]:
    """Return a pass's constructor that notes a wish to approximate, which a pass does not tell."""
    signature = inspect.signature(start)

    @wraps(start)
    def noting(self: Any, *args: Any, **options: Any) -> None:
        start(self, *args, **options)
        given = signature.bind(self, *args, **options).arguments
        asked = (given.get(name, 1) for name in _FIDELITIES)
        self.qassay_approximates = any(value is None or value < 1 - 1e-12 for value in asked)

    return noting


def _caller() -> str | None:
    """Return the line outside Qiskit that asked for a run, or None if the run is not the user's."""
    frames = [*traceback.walk_stack(inspect.currentframe())][2:]
    places = [
        (str(frame.f_globals.get("__name__")), f"{frame.f_code.co_filename}:{line}")
        for frame, line in frames
    ]
    if any(module.startswith(_UNCHECKED_CALLERS) for module, _ in places):
        return None
    return next((place for module, place in places if not module.startswith("qiskit.")), "")
