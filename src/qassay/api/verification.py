"""Verifying a program from Python."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from qassay.api.listing import UNRECORDED, Listing
from qassay.api.results import Sweep, Verification
from qassay.api.sources import ProgramLike, program_of, takes_options
from qassay.configs.options import option_fields, options_from
from qassay.errors import BackendError, InputError
from qassay.garbage import seldom_collected
from qassay.language.program import Program
from qassay.language.sweeps import Parameters, points_of
from qassay.outputs import run_folder
from qassay.pipeline.create import create_run, just_parsed, new_folder, parent_of
from qassay.pipeline.direct import run_directly
from qassay.runs.folder import driving
from qassay.verdicts.results import Result, Verdict
from qassay.wording import at_point


@takes_options()
def verify(
    program: ProgramLike,
    *,
    backend: Any = "aer",
    out: str | os.PathLike[str] | None = None,
    parameters: Parameters | None = None,
    **options: Any,
) -> Verification:
    """Run a program's assertions on a backend and judge them, as `qassay run --direct` does.

    Args:
        program: A circuit, a parsed program or the path of an OpenQASM file.
        backend: A name, or a Qiskit `BackendV2` that runs locally.
        out: Where to keep the run folder. A run with a spending cap is always kept, by default
            in qassay-runs/, so that `qassay resume` can finish it. So is one with `reuse`, by
            default in that folder.
        parameters: A value for each input or `Parameter`. A list of such mappings is a sweep, and
            so is a list of values in one. A sweep is one run, under one cap, and its verdict is
            the worst of its `points`.
        options: Those of `qassay run`, such as `shots`, `seed`, `p_value` or `optimize`.

    Raises:
        InputError: The program or an option is wrong, or the cost is not within a cap.
        BackendError: The backend failed.
    """
    with seldom_collected():
        points = [program_of(program, parameters=point) for point in points_of(parameters)]
        if not isinstance(program, Program):
            just_parsed(points[0][0])
        return verify_points(points, backend, out, options, sweep=isinstance(parameters, Sequence))


def verify_points(
    points: Sequence[tuple[Program, Listing]],
    backend: Any,
    out: str | os.PathLike[str] | None,
    options: Mapping[str, Any],
    *,
    sweep: bool = False,
) -> Verification:
    """Return the verdict on one program at one or more points, from one run."""
    chosen = options_from(options)
    may_pay = any(options.get(cap) is not None for cap in option_fields("spending"))
    kept = None if out is None else Path(out)
    kept = kept or (new_folder(parent_of(chosen)) if may_pay or chosen.reuse else None)
    with ExitStack() as stack:
        root = kept or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        run_folder(root).check()
        stack.enter_context(driving(root))
        run = create_run([(parsed, backend, chosen) for parsed, _ in points], root)
        try:
            results = run_directly(run).results
        except KeyboardInterrupt as stop:
            if kept:
                stop.add_note(f"To go on: qassay resume {kept}")
            raise
    listings = {at_point("", parsed.parameters): listing for parsed, listing in points}
    found = [_outcome(r, listings[at_point("", r.parameters)], kept) for r in results]
    return Sweep.of(found) if len(found) > 1 or sweep else found[0]


def _outcome(result: Result, listing: Listing, kept: Path | None) -> Verification:
    if result.verdict is Verdict.ERROR:
        where = f" The run is kept in {kept}." if kept else ""
        raise (InputError if result.cause == "input" else BackendError)(f"{result.message}{where}")
    is_blamed = any(item.verdict is Verdict.FAIL and not item.proved for item in result.assertions)
    notes = (*result.notes, *listing.notes, *[UNRECORDED] * (is_blamed and listing.lacks_lines))
    return Verification(result.model_copy(update={"notes": notes}), listing.text, kept)
