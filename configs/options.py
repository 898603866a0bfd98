"""The choices that shape a run.

This is their only definition. Each field becomes a flag, a key of the campaign file and a keyword
in Python, with the bounds and the help text that it has here.
"""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.fields import FieldInfo

from qassay.configs.calibration import Calibration, load_calibration
from qassay.files import validate

MAX_SHOTS = 10_000_000
MAX_INPUTS = 4_096

Proportion = Annotated[float, Field(gt=0, lt=1)]
Equality = Literal["undo", "distribution"]
Topic = Literal[
    "sampling",
    "slicing",
    "judging",
    "spending",
    "storing",
    "measuring",
    "proving",
    "inputs",
    "placing",
]
Noise = Literal["measured", "calibrated"]
ExactScope = Literal["none", "forall", "all"]

SEARCH_SECONDS = 10.0
"""Most failures of benchmarks/planted_bugs.py are placed within a third of this."""


def option(default: Any, topic: Topic, text: str, metavar: str = "X", **bounds: Any) -> Any:
    """Return the field of an option.

    Args:
        topic: Decides who takes it besides `run`: `check`, for one, takes those of judging.
        text: The flag's help. An option that is true by default has the flag `--no-NAME`.
        bounds: Such as `ge=0`, as pydantic names them.
    """
    extra: dict[str, Any] = {"topic": topic, "metavar": metavar}
    return Field(default, description=text, json_schema_extra=extra, **bounds)


class Thresholds(BaseModel):
    """How much evidence a verdict needs."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    p_value: Proportion = option(0.05, "judging", "how often a whole correct program may fail")
    min_fidelity: Proportion = option(0.6, "judging", "the measured fidelity that a pass needs")
    tolerance: Proportion = option(
        0.1, "judging", "the smallest loss of fidelity that a pass without a proof rules out"
    )
    accuracy: Proportion = option(
        0.95, "judging", "how often the planned shots must give the right verdict"
    )


class BackendOptions(BaseModel):
    """The options that a campaign may also set for one backend alone."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    shots: int | None = option(
        None,
        "sampling",
        "per slice (default: what each needs, and at least 4,000 where shots are free)",
        "N",
        ge=1,
        le=MAX_SHOTS,
    )
    max_inputs: int | None = option(
        None,
        "inputs",
        "accept a sample: a forall or an equivalence may pass on N inputs, and N get slices",
        "N",
        ge=1,
        le=MAX_INPUTS,
    )
    simulation: bool = option(
        True, "proving", "let the counts alone decide, except for assert-ent and assert-equiv"
    )
    thresholds: Thresholds = Thresholds()
    calibration: Calibration | None = option(
        None, "judging", "the device's error rates, as JSON", "FILE"
    )
    noise: Noise | None = option(
        None,
        "measuring",
        "`measured` runs control circuits beside each slice, and `calibrated` trusts the "
        "calibration (default: measured, except on simulators that take their noise from it)",
    )
    max_device_ratio: float | None = option(
        None, "measuring", "fail a device whose error is above R times its calibration's", "R", gt=0
    )
    max_cost: float | None = option(
        None, "spending", "the most that the run may spend on Braket", "USD", ge=0
    )
    max_qpu_seconds: float | None = option(
        None, "spending", "the most QPU time it may use on IBM", "S", ge=0
    )


class RunOptions(BackendOptions):
    """Everything that a run needs besides its programs and backends. Never a credential."""

    seed: int | None = option(None, "sampling", "makes the result repeatable", "SEED", ge=0)
    optimize: bool = option(True, "slicing", "give each assertion an untrimmed slice of its own")
    equality: Equality = option(
        "undo",
        "slicing",
        "`distribution` compares probabilities only: less noise, but blind to phases",
    )
    search_seconds: float = option(
        SEARCH_SECONDS,
        "placing",
        "about how long edits may be tried, to find the line at fault. With 0, none is",
        "S",
        ge=0,
        le=3_600,
    )
    per_shot: bool = option(False, "storing", "also store one record per shot")
    reuse: str | None = option(
        None,
        "storing",
        "take the counts of unchanged slices from the runs in this folder, and add this run to it",
        "RUNS",
        pattern=r"^[^\x00]+$",
    )

    @model_validator(mode="after")
    def _ratio_needs_controls(self) -> "RunOptions":
        if self.noise == "calibrated" and self.max_device_ratio is not None:
            raise ValueError("max_device_ratio needs measured noise, but noise is calibrated")
        return self

    def judging_changes(self) -> dict[str, Any]:
        """Return those that were given of the options which stored counts can be judged under."""
        given = self.model_fields_set & {"simulation", "max_inputs"}
        return {name: getattr(self, name) for name in given} | self.threshold_changes()

    def threshold_changes(self) -> dict[str, float]:
        """Return only the thresholds that were given, to lay over a slice's or a run's own."""
        return self.thresholds.model_dump(exclude_unset=True)


def trait(field: FieldInfo, name: Literal["topic", "metavar"]) -> str:
    """Return something that `option` was told."""
    assert isinstance(field.json_schema_extra, dict), "an option is declared with option()"
    return str(field.json_schema_extra[name])


def option_fields(*topics: Topic) -> dict[str, FieldInfo]:
    """Return the options on these topics, or all, with each threshold as one of its own."""
    fields = RunOptions.model_fields | Thresholds.model_fields
    del fields["thresholds"]
    return {name: f for name, f in fields.items() if not topics or trait(f, "topic") in topics}


def options_from(given: Mapping[str, Any]) -> RunOptions:
    """Return checked options from flags or keywords, reading the calibration if a file is named.

    Examples:
        >>> options_from({"thresholds": Thresholds(p_value=0.01), "tolerance": 0.2}).thresholds
        Thresholds(p_value=0.01, min_fidelity=0.6, tolerance=0.2, accuracy=0.95)
    """
    chosen = {name: value for name, value in given.items() if name not in Thresholds.model_fields}
    if isinstance(chosen.get("calibration"), str | os.PathLike):
        chosen["calibration"] = load_calibration(chosen["calibration"])
    if isinstance(chosen.get("reuse"), os.PathLike):
        chosen["reuse"] = os.fspath(chosen["reuse"])
    chosen["thresholds"] = chosen.get("thresholds") or Thresholds()
    options = validate(RunOptions, chosen, name="options")
    changes = options.threshold_changes() | {n: v for n, v in given.items() if n not in chosen}
    return options.model_copy(update={"thresholds": validate(Thresholds, changes, name="options")})
