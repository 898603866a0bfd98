"""IBM's offline snapshots, simulated with the noise that the SDK gives them."""

import threading
from dataclasses import replace
from difflib import get_close_matches
from functools import cache

from qiskit_ibm_runtime import fake_provider

from qassay.circuits.model import Circuit
from qassay.configs.calibration import Calibration
from qassay.errors import InputError
from qassay.providers.ibm.device import IbmDevice
from qassay.providers.ibm.noise import SnapshotNoise
from qassay.providers.protocol import Device
from qassay.providers.simulators.provider import Limits, Simulator
from qassay.providers.simulators.steps import Step
from qassay.runs.records import Executable

LIMITS = Limits(dense_qubits=16, bond=128, shot_seconds=2)
"""With noise, each shot is simulated by itself, so more would take hours."""

MAX_BATCH = 300

_loading = threading.Lock()


class IbmSnapshot(Simulator):
    """`ibm:fake_NAME`. A given calibration changes how it is judged, and not its noise."""

    def __init__(self, name: str, calibration: Calibration | None) -> None:
        super().__init__(name, LIMITS)
        with _loading:
            self._snapshot = _load(name)
        self._given = calibration
        self._noise = SnapshotNoise(self._snapshot.properties)

    def device(self) -> Device:
        calibration = self._given or _without_idle_decay(self._snapshot.calibration)
        return replace(self._snapshot.describe(calibration, paid=False), max_batch=MAX_BATCH)

    def compile(self, circuit: Circuit, *, seed: int) -> Executable:
        return self._checked(self._snapshot.compile(circuit, seed=seed).circuit)

    def translate(self, circuit: Circuit) -> Executable:
        return self._snapshot.translate(circuit)

    def _steps(self, circuit: Circuit) -> list[Step]:
        return self._noise.steps(circuit)


@cache
def _load(name: str) -> IbmDevice:
    classes = {
        vars(item)["backend_name"]: item
        for item in vars(fake_provider).values()
        if isinstance(item, type) and vars(item).get("backend_name")
    }
    if name not in classes:
        close = ", ".join(get_close_matches(name, classes, n=3, cutoff=0))
        raise InputError(f"There is no IBM snapshot {name!r}. The nearest names are: {close}.")
    return IbmDevice(classes[name]())


def _without_idle_decay(calibration: Calibration) -> Calibration:
    """Return a snapshot's calibration as it is simulated: its qubits decay only during gates."""
    lasting = {"t1_seconds": None, "t2_seconds": None}
    qubits = {q: own.model_copy(update=lasting) for q, own in calibration.qubits.items()}
    return calibration.model_copy(update={**lasting, "qubits": qubits})
