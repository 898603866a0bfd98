"""Verifying a program from Python."""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from qassay.api.outcome import Verification
from qassay.api.sources import ProgramLike, program_of, takes_options
from qassay.campaigns.conducting import run_directly
from qassay.configs.options import option_fields, options_from
from qassay.errors import BackendError, InputError
from qassay.outputs import run_folder
from qassay.pipeline.create import create_run, new_folder
from qassay.runs.folder import driving
from qassay.verdicts.results import Verdict


@takes_options()
def verify(
    program: ProgramLike,
    *,
    backend: str = "aer",
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Verification:
    """Run a program's assertions on a backend and judge them, as `qassay run --direct` does.

    Args:
        program: A circuit, a parsed program or the path of an OpenQASM file.
        out: Where to keep the run folder. A run with a spending cap is always kept, by default
            in qassay-runs/, so that `qassay resume` can finish it.
        options: Those of `qassay run`, such as `shots`, `seed`, `p_value` or `optimize`.

    Raises:
        InputError: The program or an option is wrong, or the cost is not within a cap.
        BackendError: The backend failed.
    """
    parsed, listing = program_of(program)
    chosen = options_from(options)
    may_pay = any(options.get(cap) is not None for cap in option_fields("spending"))
    kept = Path(out) if out is not None else new_folder() if may_pay else None
    with ExitStack() as stack:
        root = kept or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        run_folder(root).check()
        stack.enter_context(driving(root))
        create_run([(parsed, backend, chosen)], root)
        try:
            (result,) = run_directly(root).results
        except KeyboardInterrupt as stop:
            if kept:
                stop.add_note(f"To go on: qassay resume {kept}")
            raise
    if result.verdict is Verdict.ERROR:
        where = f" The run is kept in {kept}." if kept else ""
        raise (InputError if result.cause == "input" else BackendError)(f"{result.message}{where}")
    origins = (
        f"line {item.line} is the assertion at {listing.written_at[item.line]}."
        for item in result.assertions
        if item.verdict is not Verdict.PASS and item.line in listing.written_at
    )
    notes = (*result.notes, *listing.notes, *origins)
    return Verification(result.model_copy(update={"notes": notes}), listing.text, kept)
