"""The choices that shape a run."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from qassay.configs.calibration import Calibration

MAX_SHOTS = 10_000_000

Share = Annotated[float, Field(gt=0, lt=1)]
Equality = Literal["undo", "distribution"]


class Thresholds(BaseModel):
    """How much evidence a verdict needs.

    Attributes:
        p_value: A whole correct program fails at most this often.
        min_fidelity: The measured fidelity that a pass needs.
        tolerance: The smallest loss of fidelity, or weight of a second outcome, that shots are
            planned to see.
        accuracy: How often the planned shots must give the right verdict.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    p_value: Share = 0.05
    min_fidelity: Share = 0.6
    tolerance: Share = 0.1
    accuracy: Share = 0.95


class RunOptions(BaseModel):
    """Everything that a run needs besides its programs and backends. Never a credential.

    Attributes:
        shots: Per slice. Without it, each slice gets the shots that it needs.
        seed: Without it, one is drawn when the run folder is created.
        calibration: Replaces the backend's own.
        per_shot: Also store results as one record per shot.
        max_cost: Cap on the whole run's spending on Braket, in USD.
        max_qpu_seconds: Cap on the whole run's QPU time on IBM.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    shots: Annotated[int, Field(ge=1, le=MAX_SHOTS)] | None = None
    seed: Annotated[int, Field(ge=0)] | None = None
    thresholds: Thresholds = Thresholds()
    calibration: Calibration | None = None
    optimize: bool = True
    equality: Equality = "undo"
    per_shot: bool = False
    max_cost: Annotated[float, Field(ge=0)] | None = None
    max_qpu_seconds: Annotated[float, Field(ge=0)] | None = None
