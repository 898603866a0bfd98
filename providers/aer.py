"""The local simulator: noiseless, or with the faults of a calibration."""

from qassay.circuits.model import Circuit
from qassay.configs.calibration import NOISELESS, Calibration
from qassay.configs.options import Exact
from qassay.errors import InputError
from qassay.providers.protocol import Device
from qassay.providers.simulators.provider import Limits, Simulator
from qassay.providers.simulators.steps import Step, calibrated_steps
from qassay.runs.records import Executable

LIMITS = Limits(dense_qubits=28, bond=256, shot_seconds=60)


class AerProvider(Simulator):
    """Runs each instruction as written, so the noise floor of a slice is that of its run."""

    def __init__(self, name: str, calibration: Calibration | None = None) -> None:
        if name not in ("", "mps", "exact"):
            raise InputError(
                f"Unknown backend 'aer:{name}'. Write just 'aer', or 'aer:mps' or 'aer:exact'."
            )
        super().__init__("Aer", LIMITS, only_mps=name == "mps")
        self._calibration = NOISELESS if name == "exact" else calibration or NOISELESS
        self._exact: Exact = "forall" if self._calibration == NOISELESS else "none"
        if name == "exact":
            self._exact = "all"

    def device(self) -> Device:
        return Device(
            self._calibration,
            self._calibration,
            dynamic=True,
            follows_calibration=True,
            exact=self._exact,
            bulk_batch=64,
        )

    def compile(self, circuit: Circuit, *, seed: int) -> Executable:
        return self._checked(circuit)

    def translate(self, circuit: Circuit) -> Executable:
        return Executable(circuit=circuit)

    def _steps(self, circuit: Circuit) -> list[Step]:
        return list(calibrated_steps(circuit, self._calibration))
