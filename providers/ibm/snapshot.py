"""IBM's offline snapshots, simulated with the noise that the SDK gives them."""

import threading
import warnings
from difflib import get_close_matches
from functools import cache
from typing import Any

from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_aer.noise.device import basic_device_gate_errors, basic_device_readout_errors
from qiskit_ibm_runtime import fake_provider
from qiskit_ibm_runtime.models import BackendProperties

from qassay.circuits.model import Circuit, Counts
from qassay.configs.calibration import Calibration
from qassay.errors import BackendError, InputError
from qassay.providers.circuits import compacted, to_branching_qiskit
from qassay.providers.ibm.device import IbmDevice
from qassay.providers.local import LocalProvider
from qassay.providers.protocol import Device, Request
from qassay.runs.records import Executable

MAX_SIMULATED_QUBITS = 24

_loading = threading.Lock()


class IbmSnapshot(LocalProvider):
    """`ibm:fake_NAME`. A given calibration changes how it is judged, and not its noise."""

    def __init__(self, name: str, calibration: Calibration | None) -> None:
        with _loading:
            self._snapshot = _load(name)
        self._given = calibration

    def device(self) -> Device:
        return self._snapshot.describe(self._given, paid=False)

    def compile(self, circuit: Circuit, *, seed: int) -> Executable:
        executable = self._snapshot.compile(circuit, seed=seed)
        width = len(executable.circuit.active_qubits())
        if width > MAX_SIMULATED_QUBITS:
            raise InputError(
                f"The slice takes {width} qubits of {self._snapshot.name}, and at most "
                f"{MAX_SIMULATED_QUBITS} can be simulated with its noise."
            )
        return executable

    def results(self, job_id: str, request: Request) -> list[Counts]:
        return [self._sample(item.circuit, request) for item in request.executables]

    def _sample(self, circuit: Circuit, request: Request) -> Counts:
        # Not with shot branching, which gives all the shots of a branch the same readout errors.
        simulator = AerSimulator(noise_model=_noise_model(self._snapshot.properties, circuit))
        source, _ = to_branching_qiskit(compacted(circuit))
        result = simulator.run(source, shots=request.shots, seed_simulator=request.seed).result()
        if not result.success:
            raise BackendError(f"Simulating {self._snapshot.name} failed: {result.status}")
        return {int(key, 16): shots for key, shots in result.data()["counts"].items()}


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


def _noise_model(properties: Any, circuit: Circuit) -> Any:
    """Return the snapshot's noise on the compacted circuit. The whole chip's takes seconds."""
    index = {qubit: k for k, qubit in enumerate(circuit.active_qubits())}
    used = {(op.name, op.qubits) for op in circuit.operations}
    part = BackendProperties(
        properties.backend_name,
        properties.backend_version,
        properties.last_update_date,
        properties.qubits,
        [gate for gate in properties.gates if (gate.gate, tuple(gate.qubits)) in used],
        [],
    )
    model = NoiseModel()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="qiskit_aer.noise.device.models")
        for name, qubits, error in basic_device_gate_errors(part):
            model.add_quantum_error(error, name, [index[q] for q in qubits])
    for (qubit,), error in basic_device_readout_errors(part):
        if qubit in index:
            model.add_readout_error(error, [index[qubit]])
    return model
