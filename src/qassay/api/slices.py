"""Building slices and judging their counts, for those who run circuits in their own way."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qiskit import QuantumCircuit

from qassay.api.results import Verification
from qassay.api.sources import PathLike, ProgramLike, program_of, takes_options
from qassay.circuits.convert import to_qiskit
from qassay.circuits.model import Counts
from qassay.configs.calibration import ONE_PERCENT, Calibration
from qassay.configs.options import Noise, RunOptions, Thresholds, options_from
from qassay.errors import InputError
from qassay.files import parse_json, read_text
from qassay.formats.headers import has_header
from qassay.formats.result_files import (
    MAX_COUNTS_BYTES,
    BitOrder,
    counts_in,
    is_list_of_counts,
    load_counts,
)
from qassay.formats.slice_files import load_slice, round_paths, slice_number, write_slices
from qassay.language.foreign import is_qpy
from qassay.language.program import Program
from qassay.language.sweeps import Parameters
from qassay.methods.shot_plans import ShotEstimate, estimate_shots
from qassay.runs.written import as_written
from qassay.slicing.offline_check import check_slices
from qassay.slicing.slice_proofs import with_proofs
from qassay.slicing.slicer import USUAL_INPUTS, Slicer
from qassay.slicing.slices import Slice

if TYPE_CHECKING:
    from qassay.api.slice_rounds import RoundCircuit


@dataclass(frozen=True)
class PreparedSlice:
    """A circuit to run, whose counts `check` turns into verdicts.

    Attributes:
        number: From 1, as in the name of its file.
        lines: Those of the program's assertions that it judges.
        needs_counts: False if simulation settles them, so that it need not be run.
        path: Its file, if `prepare` was given `out`.
        notes: About the whole program, such as an assertion that never runs.
        round: With measured noise, the variants and controls to run in its place.
    """

    number: int
    lines: tuple[int, ...]
    needs_counts: bool
    path: Path | None
    notes: tuple[str, ...]
    _slice: Slice = field(repr=False)
    _program: Program = field(repr=False)
    round: tuple["RoundCircuit", ...] = field(default=(), repr=False)

    @property
    def qasm(self) -> str:
        """The text of its file: a header in comments, then OpenQASM."""
        return self._slice.qasm

    def to_qiskit(self) -> QuantumCircuit:
        """Return it as a Qiskit circuit, measurements included."""
        return to_qiskit(self._slice.circuit)


@takes_options("slicing", "inputs", "judging", "proving")
def prepare(
    program: ProgramLike,
    *,
    mid_circuit: bool = True,
    noise: Noise = "calibrated",
    out: PathLike | None = None,
    parameters: Parameters | None = None,
    **options: Any,
) -> tuple[PreparedSlice, ...]:
    """Return slices that between them judge every assertion of a program. Nothing is run.

    Args:
        mid_circuit: Whether the device can go on with a qubit after measuring it.
        noise: If `measured`, each slice gets a `round`, whose counts tell `check` the noise.
        out: Also write them there, as slice_1.qasm and so on, in place of an earlier cut.
    """
    chosen = options_from({**options, "noise": noise})
    parsed, listing = program_of(program, parameters=parameters)
    slices = _cut(parsed, chosen, dynamic=mid_circuit and noise != "measured")
    paths = None if out is None else write_slices(slices, Path(out))
    notes = (*_assumptions(chosen) * (noise != "measured"), *parsed.notes(), *listing.notes)

    def round_beside(found: Slice, path: Path | None) -> tuple["RoundCircuit", ...]:
        if noise != "measured" or not found.needs_counts:
            return ()
        from qassay.api.slice_rounds import round_of  # It takes long to load.

        return round_of(found, path, _calibration(chosen))

    return tuple(
        PreparedSlice(
            number=index + 1,
            lines=tuple(sorted({item.line for item in found.checks})),
            needs_counts=found.needs_counts,
            path=paths[index] if paths else None,
            notes=notes,
            _slice=found,
            _program=parsed,
            round=round_beside(found, paths[index] if paths else None),
        )
        for index, found in enumerate(slices)
    )


@takes_options("judging", "proving", "inputs")
def check(
    slice: "PreparedSlice | ProgramLike | Sequence[PreparedSlice | PathLike]",
    results: Any = None,
    *,
    bit_order: BitOrder | None = None,
    parameters: Parameters | None = None,
    **options: Any,
) -> Verification:
    """Return the verdict on one slice's assertions, from a run of it as it is written.

    Args:
        slice: One that `prepare` returned, or the file of one, ours or MQT Debugger's. An
            assertion that has several, as an observable may, needs a list of them all. Or a
            whole circuit or program that has run, whose own measurements then decide what they can.
        results: Counts, a vendor's result, or a file of either. A list, for a list.
            For a slice's round, a list with those of each circuit, or a file that holds one.
        bit_order: Of counts that do not state it. `qiskit` has the first bit rightmost, and
            `braket` the lowest qubit leftmost.
        parameters: The values at which a whole circuit ran.
        options: The device's `calibration`, which may be a Qiskit `BackendV2`, and changes to the
            slice's own thresholds.
    """
    backend = options.pop("calibration") if hasattr(options.get("calibration"), "target") else None
    chosen = options_from(options)
    if _is_whole(slice):
        from qassay.api.finished_jobs import check_job

        return check_job(
            slice, results, chosen, backend=backend, bit_order=bit_order, parameters=parameters
        )
    if parameters:
        raise InputError("A slice's parameters were fixed by `prepare`.")
    if backend is not None:
        from qassay.api.finished_jobs import device_of
        from qassay.providers.rates import typical

        chosen = chosen.model_copy(update={"calibration": typical(device_of(backend)[0])})
    pairs: list[tuple[Any, Any]] = [(slice, results)]
    if isinstance(slice, list | tuple):
        if not isinstance(results, list | tuple) or not 0 < len(slice) == len(results):
            raise InputError("Expected one slice, or a list of them with the results of each.")
        pairs = list(zip(slice, results, strict=True))
    runs, names, sources, controls, control_shots = [], [], [], {}, 0
    for one, given in pairs:
        found, number, source = _slice_of(one)
        names.append(os.fspath(given) if isinstance(given, str | os.PathLike) else "your counts")
        is_object = isinstance(one, PreparedSlice)
        size = len(one.round if is_object else round_paths(Path(one)))
        if found.needs_counts and (each := _results_of_round(given, size)) is not None:
            from qassay.api.slice_rounds import circuits_in, read_round

            if not (circuits := one.round if is_object else circuits_in(round_paths(Path(one)))):
                raise InputError("These are several results, but the slice has no round to run.")
            counts, controls[found.content_id()], shots = read_round(
                found, circuits, each, bit_order
            )
            control_shots += shots
        else:
            counts = _counts_of(found, given, bit_order, names[-1])
        runs.append((found, counts, number))
        sources.append(source)
    is_measured = bool(controls) and len(controls) == sum(run[0].needs_counts for run in runs)
    result = check_slices(
        runs,
        _calibration(chosen),
        thresholds=_thresholds(runs[0][0], chosen),
        simulation=chosen.simulation,
        max_inputs=chosen.max_inputs,
        is_assumed=chosen.calibration is None and not is_measured,
        controls=controls,
    )
    changes = {
        "backend": ", ".join(dict.fromkeys(names)),
        "notes": () if is_measured else _assumptions(chosen),
        "noise": "measured" if controls else "calibrated",
        "control_shots": control_shots,
    }
    result, program = result.model_copy(update=changes), sources[0]
    if program is None:
        return Verification(result, "", None)
    return Verification(as_written(program, result), program.text, None)


def _is_whole(given: Any) -> bool:
    """Return whether this stands for a program, and not for slices."""
    if isinstance(given, str | os.PathLike) and not is_qpy(given):
        return not slice_number(Path(given)) and not has_header(read_text(Path(given)))
    return not isinstance(given, PreparedSlice | list | tuple)


def _slice_of(slice: Any) -> tuple[Slice, int | None, Program | None]:
    """Return a slice with its number, and its program if that is known."""
    if isinstance(slice, PreparedSlice):
        return slice._slice, slice.number, slice._program
    if isinstance(slice, str | os.PathLike):
        return load_slice(Path(slice)), slice_number(Path(slice)), None
    raise InputError(f"Expected one slice or its path, not a {type(slice).__name__}.")


def _results_of_round(results: Any, size: int) -> Sequence[Any] | None:
    """Return the results of each circuit, if these are a round's. The slice's own has `size`."""
    if isinstance(results, str | os.PathLike) and is_list_of_counts(Path(results)):
        results = parse_json(
            read_text(Path(results), max_bytes=MAX_COUNTS_BYTES), name=str(results)
        )
        return [counts if isinstance(counts, dict) else {} for counts in results]
    if size and not isinstance(results, list | tuple):
        raise InputError(
            f"This slice has a round of {size} circuits, and these are the results of one. Counts "
            "do not show which circuit ran, and a variant reads some bits flipped. Give those of "
            f"all {size} in order or, to run the slice itself, prepare it without --noise measured."
        )
    return results if isinstance(results, list | tuple) else None


def _counts_of(found: Slice, results: Any, bit_order: BitOrder | None, name: str) -> Counts:
    if not found.needs_counts:
        return {}
    if isinstance(results, str | os.PathLike):
        return dict(load_counts(name, found, bit_order=bit_order))
    if results is not None:
        return dict(counts_in(results, found, bit_order=bit_order, name=name))
    raise InputError(f"Expected counts or the path of results, not a {type(results).__name__}.")


def shots_needed(
    path: Path,
    *,
    trials: int,
    backend: str | None = None,
    parameters: Parameters | None = None,
    **options: Any,
) -> ShotEstimate:
    """Return the shots that a slice or a program needs, confirmed by `trials` simulated runs."""
    chosen = options_from(options)
    notes, thresholds = _assumptions(chosen), chosen.thresholds
    if has_header(read_text(path)):
        if backend:
            raise InputError(f"{path} is a slice. With --backend, give its program.")
        if parameters:
            raise InputError(f"{path} is a slice, whose parameters were fixed by `prepare`.")
        found = load_slice(path)
        slices = [with_proofs(found) if chosen.simulation else found.with_checks(proof=None)]
        thresholds = _thresholds(slices[0], chosen)
    else:
        program, _ = program_of(path, parameters=parameters)
        if backend:
            from qassay.pipeline.backend_shots import shots_on_backend  # `check` starts without it.

            return shots_on_backend(program, backend, chosen, trials=trials)
        notes += program.notes()
        slices = _cut(program, chosen, dynamic=True)
    return estimate_shots(
        [found.experiment() for found in slices],
        _calibration(chosen),
        thresholds,
        trials=trials,
        seed=chosen.seed or 0,
        shots=chosen.shots,
    ).model_copy(update={"notes": notes})


def _cut(program: Program, options: RunOptions, *, dynamic: bool) -> list[Slice]:
    slicer = Slicer(
        _calibration(options),
        dynamic,
        options.optimize,
        options.equality,
        options.thresholds,
        max_inputs=options.max_inputs or USUAL_INPUTS,
        accepts_sample=bool(options.max_inputs),
        simulation=options.simulation,
    )
    return slicer.cut(program)


def _thresholds(found: Slice, options: RunOptions) -> Thresholds:
    return found.thresholds.model_copy(update=options.threshold_changes())


def _calibration(options: RunOptions) -> Calibration:
    return options.calibration or ONE_PERCENT


def _assumptions(options: RunOptions) -> tuple[str, ...]:
    note = "no --calibration, so every error rate is assumed to be 1%."
    return () if options.calibration else (note,)
