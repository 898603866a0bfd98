"""Comparing two circuits from Python."""

import base64
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice
from numbers import Integral
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit, QuantumRegister
from qiskit.circuit import Operation, Qubit
from qiskit.quantum_info import Operator, SparsePauliOp

from qassay.api.braket_circuits import as_qiskit, is_braket
from qassay.api.call_stacks import source_line
from qassay.api.exact_circuit import ExactCircuit, OutOfReachError
from qassay.api.flattening import Flattening
from qassay.api.listing import NAME, Listing
from qassay.api.other_kits import comparable
from qassay.api.parameters import parameter_names, rough_use
from qassay.api.python_lines import calling_line
from qassay.api.results import Verification
from qassay.api.sources import ProgramLike, bound, program_of, takes_options
from qassay.api.trails import trails
from qassay.api.verification import verify_points
from qassay.circuits.circuit_pair import PLAIN_TERMS, EquivalenceTerms
from qassay.equivalence.comparison import ProgramComparison
from qassay.equivalence.decision import cancels, decide
from qassay.equivalence.placement import PlacedProgram
from qassay.errors import InputError
from qassay.files import reading, validate
from qassay.language.equivalence import FIRST_POINTS, at_sampled_values, rough_doubt
from qassay.language.foreign import kit_circuit
from qassay.language.program import Program, SourceLine
from qassay.language.sweeps import Parameters, SweepPoint, points_of
from qassay.methods.equivalence import simulated
from qassay.simulation.dense import Amplitudes
from qassay.verdicts.findings import Finding

_Layouts = tuple[Sequence[int], Sequence[int]] | None

# A matrix on so many qubits takes 22 MB of the run folder.
_MAX_MATRIX_QUBITS = 10
_FROM_ZERO = (
    "From all zeros they are the same, which is all that Qiskit's transpile promises with its "
    "default qubits_initially_zero=True. If that is enough, give from_zero=True or --from-zero."
)


@takes_options()
def verify_equivalent(
    circuit: "ProgramLike | Operation",
    reference: "ProgramLike | Operation | Operator | ArrayLike",
    ancillas: Iterable[Any] = (),
    *,
    within: float | None = None,
    global_phase: bool = False,
    from_zero: bool = False,
    backend: Any = "aer",
    out: str | os.PathLike[str] | None = None,
    parameters: Parameters | None = None,
    **options: Any,
) -> Verification:
    """Return whether `circuit` does to every input what `reference` does, but for a global phase.

    They must also store the same in their bits, and leave the same state for each outcome. A
    transpiled circuit's `layout` is taken into account. A gate of the reference means its own
    matrix, even if Qiskit only approximates that.

    Args:
        reference: It may be an `Operator` or a matrix, in which qubit 0 is the lowest bit.
        within: The loss of fidelity by which they may differ, on any input.
        global_phase: Whether a global phase counts, as it does once the circuit is controlled.
        from_zero: Whether only the input of all zeros counts.
        ancillas: Qubits of the wider of the two, before transpiling, that start in 0. If the
            other lacks them, they must end in 0. Numbers, qubits or registers.
        parameters: As for `verify`, like the other arguments. Those not given get seeded values.

    Examples:
        >>> from qiskit.circuit.library import CCXGate, RCCXGate
        >>> str(verify_equivalent(RCCXGate(), CCXGate()).verdict)
        'fail'
    """
    sources = [_as_source(circuit), _as_source(reference)]
    several = isinstance(ancillas, Iterable) and not isinstance(ancillas, str)
    named = [k for item in (ancillas if several else [ancillas]) for k in _numbers(item, sources)]
    terms = terms_of(within, global_phase, from_zero)
    programs = comparisons(sources[0], sources[1], points_of(parameters), named, terms=terms)
    call = calling_line()
    lacks_lines = isinstance(circuit, QuantumCircuit) and not (
        circuit.layout or id(circuit) in trails
    )
    listed = []
    for program in programs:
        asserted = {program.assertions[0].location.line: (source_line(call.file, call.line),)}
        listing = Listing(program.text, {}, (), lacks_lines=lacks_lines)
        listed.append((replace(program, written={**program.written, **asserted}), listing))
    return verify_points(listed, backend, out, options)


def decide_circuits(circuit: Any, reference: Any, terms: EquivalenceTerms = PLAIN_TERMS) -> Finding:
    """Return the verdict of `verify_equivalent` and its reason, by simulation and with no run.

    Examples:
        >>> from qiskit.circuit.library import RZGate, PhaseGate
        >>> str(decide_circuits(RZGate(1), PhaseGate(1)).verdict)
        'pass'
        >>> decide_circuits(RZGate(1), PhaseGate(1), terms_of(global_phase=True)).reason
        'They differ by a global phase, and are the same without it.'
    """
    return _simulated(_at_points(_as_source(circuit), _as_source(reference), [{}], (), None, terms))


def decide_as_placed(
    circuit: ProgramLike,
    reference: ProgramLike,
    layouts: tuple[Sequence[int], Sequence[int]],
    reference_layouts: _Layouts = None,
    terms: EquivalenceTerms = PLAIN_TERMS,
) -> Finding:
    """As `decide_circuits`, but no qubit's place is guessed, and each gate means what Qiskit runs.

    Args:
        layouts: The qubit on which each logical qubit of the circuit starts, and on which it ends.
    """

    def compare(first: _Side, second: _Side) -> ProgramComparison:
        other = replace(second, layouts=reference_layouts).as_run
        own = replace(first.as_run, is_fixed=True)
        return ProgramComparison.of(own, replace(other, terms=terms))

    return _simulated(_at_points(circuit, reference, [{}], (), layouts, terms, compare))


def _simulated(found: Sequence[ProgramComparison]) -> Finding:
    return simulated(
        [replace(item.twins, parameters=(*item.parameters.items(),)) for item in found]
    )


def terms_of(
    within: float | None = None, global_phase: bool = False, from_zero: bool = False
) -> EquivalenceTerms:
    """Return what the options of a comparison ask for, having checked them."""
    given = {"within": within, "phase": 0.0 if global_phase else None, "from_zero": from_zero}
    return validate(EquivalenceTerms, given, name="The comparison")


def comparisons(
    first: ProgramLike,
    second: Any,
    points: Sequence[SweepPoint],
    ancillas: Sequence[int | str] = (),
    layouts: _Layouts = None,
    terms: EquivalenceTerms = PLAIN_TERMS,
) -> list[Program]:
    """Return a program that compares two, at each point. An input with no value gets seeded ones.

    Args:
        layouts: The first's, at its start and its end.
    """
    return [*map(_traced, _at_points(first, second, points, ancillas, layouts, terms))]


def _traced(item: ProgramComparison) -> Program:
    """Return a comparison as a program that knows the user's line for each of its gates."""
    program, sides = item.program(), (item.first.program, item.second.program)
    renamed = {**sides[1].renamed, **sides[0].renamed}
    parsed: Any = program.assertions[0].payload
    for names in zip(parsed.twins[0].names, item.twins.names, strict=True):
        new, old = (name.partition("[")[0] for name in names)
        renamed |= {new: renamed.get(old, old)} if new != old else {}
    stacks = chain(_stacks(sides[0], item.twins.first), _stacks(sides[1], item.twins.second))
    gates = (n for n, line in enumerate(program.text.split("\n"), 1) if line.startswith("  "))
    written = {} if item.same else {n: own for n, own in zip(gates, stacks, strict=True) if own}
    return replace(program, written=written, renamed=renamed)


def _stacks(side: Program, gates: Iterable[Any]) -> Iterator[tuple[SourceLine, ...]]:
    from qassay.diagnosis.outline import Outline  # Only a difference needs it.

    is_circuit = side.name in ("circuit", "reference")
    outline = Outline(replace(side, name=NAME) if is_circuit else side, only_written=is_circuit)
    yield from (outline.stack(gate.origin) for gate in gates)


def _at_points(
    first: ProgramLike,
    second: Any,
    points: Sequence[SweepPoint],
    ancillas: Sequence[int | str],
    layouts: _Layouts,
    terms: EquivalenceTerms,
    compare: "Callable[[_Side, _Side], ProgramComparison] | None" = None,
) -> list[ProgramComparison]:
    first, second = comparable(first, second)
    if _is_matrix(first):
        raise InputError("Only the reference may be a matrix. Give the two in the other order.")
    if _is_matrix(second):
        matrix = _unitary(second)
        second = QuantumCircuit(len(matrix).bit_length() - 1)
        terms = terms.but(matrix=base64.b64encode(matrix.astype("<c16").tobytes()).decode())
    own, other = parameter_names(first), parameter_names(second)
    if stray := points[0].keys() - {*own, *other}:
        raise InputError(f"{min(stray)!r:.40} is not a parameter of either program.")
    free = [name for name in dict.fromkeys([*own, *other]) if name not in points[0]]

    def at(given: SweepPoint, doubt: str, values: Sequence[float]) -> ProgramComparison:
        point = given | dict(zip(free, values, strict=True))
        sides = (
            _Side(first, "circuit", {name: point[name] for name in own}, layouts),
            _Side(second, "reference", {name: point[name] for name in other}),
        )
        if compare:
            return compare(*sides).doubting(doubt)
        found = _compared(*sides, ancillas, terms).doubting(doubt)
        if (
            _may_be_same_from_zero(found)
            and _compared(*sides, ancillas, terms.but(from_zero=True)).same
        ):
            return replace(found, twins=replace(found.twins, hint=_FROM_ZERO))
        return found

    found: list[ProgramComparison] = []
    for given in points:
        doubt = ""
        if use := rough_use(first, given) or rough_use(second, given):
            doubt = rough_doubt(use, "Give the values that matter, with --param or parameters=.")
        tried = at_sampled_values(
            len(free), partial(at, given, doubt), attrgetter("twins"), rough=bool(doubt)
        )
        # Where no pass can come of it, one point is enough to show: a difference, if there is any.
        found += [_first_difference(tried)] if doubt else islice(tried, FIRST_POINTS)
        if free and not doubt and found[-1].same and not cancels(found[-1].twins):
            found += islice((item for item in tried if not item.same), 1)
    return found


def _may_be_same_from_zero(found: ProgramComparison) -> bool:
    """Return whether two differ, and not in what they store nor on the input of all zeros."""
    if found.same is not False or found.twins.mismatch or not found.twins.inputs:
        return False
    difference = decide(found.twins).difference
    return not difference or {*difference.given.values()} != {"0"}


def _is_matrix(given: Any) -> bool:
    if isinstance(given, str | os.PathLike):
        return Path(given).suffix == ".npy"
    return isinstance(given, Operator | SparsePauliOp | np.ndarray | list | tuple)


def _unitary(given: Any) -> Amplitudes:
    """Return a reference as a matrix. One whose entries are rounded becomes the nearest unitary."""
    limit = (
        f"A matrix must have 2ⁿ rows and columns of numbers, for 1 to {_MAX_MATRIX_QUBITS} qubits"
    )
    if (getattr(given, "num_qubits", 0) or 0) > _MAX_MATRIX_QUBITS:
        raise InputError(f"{limit}, not {given.num_qubits}. Give a circuit in its place.")
    try:
        if isinstance(given, str | os.PathLike):
            with reading(Path(given)):
                given = np.load(given, mmap_mode="r")
        shape = np.shape(given := given.to_matrix() if isinstance(given, SparsePauliOp) else given)
        if shape not in [(2**n, 2**n) for n in range(1, _MAX_MATRIX_QUBITS + 1)]:
            raise InputError(f"{limit}. The reference has the shape {shape}.")
        matrix = np.array(given, complex)
    except (ValueError, TypeError, EOFError) as error:
        raise InputError(f"{limit}: {error}") from error
    if not (off := abs(matrix @ matrix.conj().T - np.eye(len(matrix))).max()) < 1e-5:
        raise InputError(
            f"The reference is not unitary: times its adjoint, it is off by {off:.1g}."
        )
    for _ in range(0 if off < 1e-14 else 3):  # Each Newton-Schulz step squares what is off.
        matrix = 1.5 * matrix - matrix @ matrix.conj().T @ matrix / 2
    return matrix


def _first_difference(tried: Iterator[ProgramComparison]) -> ProgramComparison:
    first = next(tried)
    return next((item for item in chain([first], tried) if item.same is False), first)


@dataclass(frozen=True)
class _Side:
    """One of the two compared circuits, at one point of their parameters."""

    source: ProgramLike
    role: str
    point: SweepPoint
    layouts: _Layouts = None

    @cached_property
    def exact(self) -> ExactCircuit:
        """What its gates mean. Only Qiskit has gates whose definitions approximate them."""
        is_qiskit = isinstance(self.source, QuantumCircuit)
        return ExactCircuit(bound(self.source, self.point) if is_qiskit else QuantumCircuit())

    @cached_property
    def as_run(self) -> PlacedProgram:
        program, _ = program_of(self.source, require_assertions=False, parameters=self.point)
        return self._placed(program)

    @cached_property
    def as_meant(self) -> PlacedProgram:
        if not self.exact.replaced:
            return self.as_run
        program, _ = program_of(self.exact.circuit, require_assertions=False)
        return self._placed(replace(program, parameters=self.point))

    def phase(self, placed: PlacedProgram) -> float:
        """Return the global phase that it has, as run or as meant, beyond its placed gates."""
        program = placed.program
        if not all(op.is_unitary for op in program.circuit.operations):
            raise InputError(
                f"{program.name} measures, resets or branches, so it has no global phase. "
                "Remove its measurements, or compare without the global phase."
            )
        if program.is_foreign or kit_circuit(self.source):
            raise InputError(f"{program.name} is in a format whose gates have no global phase.")
        if is_braket(self.source):
            circuit = as_qiskit(self.source, self.point)
        elif isinstance(self.source, QuantumCircuit):
            circuit = (
                bound(self.source, self.point) if placed is self.as_run else self.exact.circuit
            )
        else:
            return program.global_phase()
        # Its gates are Qiskit's, without the phases that OpenQASM gives to some of their names.
        flat = Flattening.of(circuit, [(), ("c",) * circuit.num_clbits])
        if not math.isfinite(flat.phase):
            raise InputError(f"A global phase within {program.name} has no finite value.")
        return flat.phase + program.global_phase() - program.phase

    def _placed(self, program: Program) -> PlacedProgram:
        layouts = self.layouts
        if (
            isinstance(self.source, QuantumCircuit)
            or is_braket(self.source)
            or kit_circuit(self.source)
        ):
            program = replace(program, name=self.role)
            if not layouts and (layout := getattr(self.source, "layout", None)):
                layouts = layout.initial_index_layout(True), layout.final_index_layout(True)
        if not program.circuit.num_qubits and not layouts:
            raise InputError(f"{program.name} has no qubits, so there is nothing to compare.")
        return PlacedProgram.of(program, *layouts or ())


def _compared(
    first: _Side, second: _Side, ancillas: Sequence[int | str], terms: EquivalenceTerms
) -> ProgramComparison:
    """Return the circuit as Qiskit would run it against the reference as its gates' matrices.

    If the circuit has an approximated gate too, they pass only if they are also the same matrix.
    """

    def compare(own: PlacedProgram, other: PlacedProgram) -> ProgramComparison:
        if terms.matrix and own.is_dynamic:
            raise InputError(f"{own.program.name} resets or branches, so it has no matrix.")
        is_one_kit = kit_circuit(first.source) and type(first.source) is type(second.source)
        if (is_one_kit or isinstance(first.source, QuantumCircuit)) and not own.has_layout:
            # Qiskit gives a layout to every circuit whose qubits it has moved. Wires have names.
            own = replace(own, is_fixed=own.width == other.width)
        phase = None if terms.phase is None else first.phase(own) - second.phase(other)
        return ProgramComparison.of(own, replace(other, terms=terms.but(phase=phase)), ancillas)

    run, meant = first.as_run, second.as_meant
    found = compare(run, meant)
    if second.exact.replaced:
        found = found.noting(
            f"In the reference, {second.exact.names} means its exact matrix, and not Qiskit's "
            "synthesis. To compare with that, transpile the reference first."
        )
    try:
        if not first.exact.replaced:
            return found
        by_matrices = compare(first.as_meant, meant).same
    except OutOfReachError:
        by_matrices = None
    approximates = (
        "The circuit holds a gate whose synthesis by Qiskit only approximates its matrix."
    )
    if not by_matrices and found.same is not False:
        return found.doubting(
            f"{approximates} No difference showed as it is run, but its matrix is not shown to be "
            "the reference's. To mean the gates that are run, transpile the circuit first."
        )
    if not by_matrices or found.same:
        return found
    both = compare(run, second.as_run) if second.exact.replaced else None
    if both and both.same:
        return both.noting(
            f"Both hold {first.exact.names}. They are the same matrix, and the same as Qiskit "
            "synthesises them, which only approximates that matrix."
        )
    return found.noting(
        f"{approximates} As matrices the two are the same, but it is the synthesis that is run. "
        "For an evolution, use more steps or synthesis=MatrixExponential()."
    )


def _as_source(given: Any) -> Any:
    if not isinstance(given, Operation):
        return given
    circuit = QuantumCircuit(given.num_qubits, given.num_clbits)
    circuit.append(given, circuit.qubits, circuit.clbits)
    return circuit


def _numbers(ancilla: Any, sources: Sequence[Any]) -> list[int | str]:
    """Return the logical qubits that a number, a name, a qubit or a register stands for."""
    if isinstance(ancilla, str | Integral):
        return [ancilla if isinstance(ancilla, str) else int(ancilla)]
    if isinstance(ancilla, QuantumRegister | list | tuple | range):
        return [number for qubit in ancilla for number in _numbers(qubit, sources)]
    for circuit in (source for source in sources if isinstance(source, QuantumCircuit)):
        places = {qubit: k for k, qubit in enumerate(circuit.qubits)}
        places = circuit.layout.input_qubit_mapping if circuit.layout else places
        if isinstance(ancilla, Qubit) and ancilla in places:
            return [places[ancilla]]
    raise InputError(f"The ancilla {ancilla!r:.60} is not a qubit of either circuit.")
