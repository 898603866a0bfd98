"""How often a device's instructions go wrong."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from qassay.circuits.model import Operation
from qassay.files import read_model

Rate = Annotated[float, Field(ge=0, le=1, strict=True)]


class Calibration(BaseModel):
    """Fault probabilities per instruction.

    Attributes:
        error_rate_1q: For a one-qubit gate or a reset.
        error_rate_2q: For a gate on two or more qubits.
        error_rate_measurement: For a measurement.
        specific_gate_errors: By instruction name; overrides the three above.
        t: Decay per qubit and layer: a qubit outlasts n layers with probability exp(-t n).
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    format: Literal[1] = 1
    error_rate_1q: Rate
    error_rate_2q: Rate
    error_rate_measurement: Rate
    specific_gate_errors: dict[str, Rate] = {}
    t: Annotated[float, Field(ge=0, strict=True)] = 0.0

    @classmethod
    def uniform(cls, rate: float) -> "Calibration":
        """Return a calibration in which every instruction has this fault probability."""
        return cls(error_rate_1q=rate, error_rate_2q=rate, error_rate_measurement=rate)

    def fault_rate(self, op: Operation) -> float:
        """Return the probability that `op` goes wrong."""
        if op.name == "barrier":
            return 0.0
        if op.name in self.specific_gate_errors:
            return self.specific_gate_errors[op.name]
        if op.name == "measure":
            return self.error_rate_measurement
        return self.error_rate_1q if len(op.qubits) == 1 else self.error_rate_2q


NOISELESS = Calibration.uniform(0.0)
ONE_PERCENT = Calibration.uniform(0.01)
"""What `prepare`, `check` and `shots` assume of an unknown device, as MQT Debugger does."""


def load_calibration(path: Path | str) -> Calibration:
    """Return the calibration in a JSON file."""
    return read_model(Path(path), Calibration)
