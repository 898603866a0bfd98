"""Scoring, suggesting and diagnosing, for a backend as a run would use it. Nothing is submitted."""

from contextlib import AbstractContextManager

from threadpoolctl import threadpool_limits

from qassay.adequacy.scoring import Score, score_program
from qassay.adequacy.trials import Setting
from qassay.configs.options import RunOptions
from qassay.language.program import Program
from qassay.pipeline.prepare import shots_for, slicer_for
from qassay.providers.registry import open_provider


def _one_thread() -> AbstractContextManager[object]:
    """The matrices are small, and on a busy machine BLAS threads make them ten times slower."""
    limit: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return limit


def setting_of(backend: str, options: RunOptions) -> Setting:
    """Return how a run with these options would slice, compile and plan for `backend`."""
    provider = open_provider(backend, options.calibration)
    device = provider.device()
    return Setting(
        backend=backend,
        slicer=slicer_for(options, device),
        calibration=device.calibration,
        compile=lambda circuit: provider.compile(circuit, seed=options.seed or 0).circuit,
        shots=lambda needs: shots_for(needs, options.shots, device),
    )


def score(
    program: Program,
    *,
    backend: str = "aer",
    options: RunOptions | None = None,
    sample: int | None = None,
) -> Score:
    """Return the share of a program's mutants that a run with these options would fail.

    Args:
        options: Its seed, 0 by default, draws the angles of added gates and the sample.
        sample: Score only this many mutants, drawn at random.

    Raises:
        FailingProgramError: If an assertion fails on the program as it is.
        InputError: If the program is too large to simulate.

    Examples:
        >>> from qassay.language.parser import parse_program
        >>> score(parse_program("qreg q[2]; h q[0]; cx q[0], q[1]; assert-eq q {1, 0, 0, 1}")).score
        1.0
    """
    options = options or RunOptions()
    setting = setting_of(backend, options)
    with _one_thread():
        return score_program(program, setting, seed=options.seed or 0, sample=sample)
