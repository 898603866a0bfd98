"""Scoring, strengthening and repairing a program from Python. Nothing is run on a backend."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rich.text import Text

from qassay.adequacy import mutation_score, suggestions
from qassay.api.listing import UNRECORDED
from qassay.api.printable import Printable
from qassay.api.sources import PathLike, ProgramLike, check_count, program_of, takes_options
from qassay.configs.options import options_from
from qassay.diagnosis import diagnosis
from qassay.errors import InputError
from qassay.language.program import Program
from qassay.language.sweeps import Parameters, only_point, points_of
from qassay.pipeline import adequacy
from qassay.reports.diagnosis import describe_diagnosis
from qassay.reports.score import describe_score
from qassay.reports.suggestion import describe_suggestion
from qassay.runs.written import as_written
from qassay.simulation.blas import one_thread


class Score(Printable, mutation_score.MutationScore):
    """The `score` from 0 to 1, and the `survivors`, each with a `line` and a `reason`."""

    def _lines(self) -> Iterable[Text]:
        return describe_score(self)


class Suggestion(Printable, suggestions.SuggestionResult):
    """New `assertions`, the `source` with them in it, and the scores `before` and `after`."""

    def _lines(self) -> Iterable[Text]:
        return describe_suggestion(self)


class Diagnosis(Printable, diagnosis.DiagnosisResult):
    """The `places` and `repairs`, best first. A repair has an `edit`, a `diff` and a `source`."""

    def _lines(self) -> Iterable[Text]:
        return describe_diagnosis(self)


@takes_options("sampling", "slicing", "inputs", "judging")
def score(
    program: ProgramLike,
    *,
    backend: str = "aer",
    sample: int | None = None,
    parameters: Parameters | None = None,
    **options: Any,
) -> Score:
    """Return the share of single-gate bugs that `verify`, with these options, would fail.

    Args:
        sample: Score only this many mutants, drawn at random.
        options: The seed, 0 by default, draws the angles of added gates and the sample.

    Raises:
        FailingProgramError: If an assertion fails on the program as it is.
        InputError: If the program is too large to simulate.

    Examples:
        >>> from qassay import parse_program
        >>> score(parse_program("qreg q[2]; h q[0]; cx q[0], q[1]; assert-eq q {1, 0, 0, 1}")).score
        1.0
    """
    check_count("sample", sample, optional=True)
    parsed, listing = program_of(program, require_assertions=False, parameters=parameters)
    setting = adequacy.setting_of(backend, options_from(options))
    with one_thread():
        found = mutation_score.score_program(parsed, setting, sample=sample)
    return Score.model_construct(**_fields(found, parsed, listing.notes))


@takes_options("sampling", "slicing", "inputs", "judging")
def suggest(
    program: ProgramLike,
    *,
    backend: str = "aer",
    max_assertions: int = 3,
    comments: bool | None = None,
    sample: int | None = None,
    parameters: Parameters | None = None,
    **options: Any,
) -> Suggestion:
    """Return the few assertions that raise the score most. They record what it does now.

    Args:
        comments: Write them as `//%` comments. By default, only if the program has such.

    Examples:
        >>> from qassay import parse_program
        >>> bell = parse_program("qreg q[2]; h q[0]; cx q[0], q[1];", require_assertions=False)
        >>> suggest(bell).assertions[0].text
        'assert-eq q { 1/sqrt(2), 0, 0, 1/sqrt(2) }'
    """
    check_count("max_assertions", max_assertions)
    check_count("sample", sample, optional=True)
    parsed, _ = program_of(program, require_assertions=False, parameters=parameters)
    setting = adequacy.setting_of(backend, options_from(options))
    with one_thread():
        found = suggestions.suggest_assertions(
            parsed,
            setting,
            max_assertions=max_assertions,
            comments="//%" in parsed.text if comments is None else comments,
            sample=sample,
        )
    return Suggestion.model_construct(**dict(as_written(parsed, found)))


def diagnose(
    program: ProgramLike,
    *,
    run: PathLike | None = None,
    backend: str | None = None,
    limit: int = 5,
    parameters: Parameters | None = None,
) -> Diagnosis:
    """Return up to `limit` places to look at, and as many edits that make every assertion hold.

    Args:
        program: May also be a run folder, which then gives both the program and the counts.
        run: A run folder of this program, such as `Verification.folder`. Its counts say which
            failures to repair first, and, if the program is right, which fault is likeliest.
        backend: Whose counts to take from a run on several. By default, the first that failed.

    Raises:
        InputError: If the program is too large to simulate, or is not in the run.

    Examples:
        >>> from qassay import parse_program
        >>> bell = parse_program("qreg q[2]; h q[0]; cx q[1], q[0]; assert-eq q {1, 0, 0, 1}")
        >>> diagnose(bell).repairs[0].edit
        'replace cx q[1], q[0] with cx q[0], q[1]'
    """
    check_count("limit", limit)
    if isinstance(program, str | os.PathLike) and os.path.isdir(program):  # noqa: PTH112 - never raises
        stored = adequacy.program_of_run(Path(program), only_point(points_of(parameters)))
        run, program, parameters = run or program, stored, None
    if backend and run is None:
        raise InputError("--backend chooses among the results of a run. Name one with --run DIR.")
    parsed, listing = program_of(program, parameters=parameters)
    if not parsed.assertions:
        raise InputError(f"{parsed.name}: no assertions, so there is nothing to repair.")
    measured = None if run is None else adequacy.measured_in(Path(run), parsed, backend)
    with one_thread():
        found = diagnosis.diagnose_program(parsed, measured=measured, limit=limit)
    hint = [UNRECORDED] * (listing.lacks_lines and bool(found.places))
    return Diagnosis.model_construct(**_fields(found, parsed, [*listing.notes, *hint]))


def _fields(
    found: mutation_score.MutationScore | diagnosis.DiagnosisResult,
    program: Program,
    notes: Iterable[str],
) -> dict[str, Any]:
    found = as_written(program, found)
    return dict(found) | {"notes": (*found.notes, *notes)}
