"""A shot plan for whole slices, confirmed by simulated runs."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from qassay.configs.calibration import Calibration
from qassay.configs.options import Thresholds
from qassay.language.program import Kind
from qassay.methods.judging import Experiment
from qassay.methods.planning import plan_shots, simulate, smallest_seen
from qassay.progress import progress

_SHOTS_TO_ILLUSTRATE = 4_000


class CheckEstimate(BaseModel):
    """What one assertion needs, and what its slice's shots would do for it.

    Attributes:
        required: None if no count is enough on this device.
        shots: The count that the remaining fields refer to.
        smallest_seen: The smallest loss of fidelity caught or, for `sup`, the smallest weight of a
            second outcome that passes.
        correct_passed: Share of simulated runs in which a correct program passed.
        bug_failed: Share in which a bug of the tolerance failed.
    """

    slice: int
    file: str
    line: int
    kind: Kind
    auxiliary: bool
    floor: float
    required: int | None
    can_pass: bool
    shots: int
    smallest_seen: float | None
    correct_passed: float
    bug_failed: float | None


class Estimate(BaseModel):
    """What `qassay shots --json` prints.

    Attributes:
        shots: Enough for every slice. None if no count is enough for some assertion.
        slice_shots: What each slice needs or, where no count is enough, can put to use.
    """

    format: Literal[1] = 1
    shots: int | None
    slice_shots: tuple[int, ...]
    trials: int
    thresholds: Thresholds
    assertions: tuple[CheckEstimate, ...]
    notes: tuple[str, ...] = ()


def estimate_shots(
    experiments: Sequence[Experiment],
    calibration: Calibration,
    thresholds: Thresholds,
    *,
    trials: int = 1_000,
    seed: int = 0,
    shots: int | None = None,
) -> Estimate:
    """Return the shots that each slice needs, and how simulated runs fare with them.

    Args:
        shots: Simulate this count instead of the planned one.
    """
    estimates, slice_shots = [], []
    with progress("Simulating", len(experiments)) as advance:
        for number, experiment in enumerate(experiments, 1):
            plans = plan_shots(experiment, calibration, thresholds)
            slice_shots.append(max((plan.useful or 0 for plan in plans), default=0))
            tried = shots or slice_shots[-1] or _SHOTS_TO_ILLUSTRATE
            for plan in plans:
                method = plan.method
                passed, failed = simulate(method, tried, trials, seed)
                estimates.append(
                    CheckEstimate(
                        **method.check.model_dump(include={"file", "line", "kind", "auxiliary"}),
                        slice=number,
                        floor=method.floor.total,
                        required=plan.required,
                        can_pass=plan.can_pass,
                        shots=tried,
                        smallest_seen=smallest_seen(method, tried),
                        correct_passed=passed,
                        bug_failed=failed,
                    )
                )
            advance(1)
    enough = all(estimate.required or estimate.auxiliary for estimate in estimates)
    return Estimate(
        shots=max(slice_shots) if enough else None,
        slice_shots=tuple(slice_shots),
        trials=trials,
        thresholds=thresholds,
        assertions=tuple(estimates),
    )
