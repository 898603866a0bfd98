"""IBM's offline snapshots, simulated with the noise that the SDK gives them."""

import threading
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from typing import Any

import numpy as np
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_aer.noise.device import basic_device_gate_errors, basic_device_readout_errors
from qiskit_ibm_runtime import fake_provider
from qiskit_ibm_runtime.models import BackendProperties
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from qassay.circuits.model import Circuit, Counts
from qassay.configs.calibration import Calibration
from qassay.errors import BackendError, InputError
from qassay.providers.circuits import renumbered, to_branching_qiskit
from qassay.providers.ibm.device import IbmDevice
from qassay.providers.ibm.noise import SnapshotNoise
from qassay.providers.local import LocalProvider
from qassay.providers.protocol import Device, Request
from qassay.providers.simulators import stabilizer
from qassay.providers.simulators.shots import seeds
from qassay.runs.records import Executable

MAX_DENSE_QUBITS = 16
"""With noise, each shot is simulated by itself, so a wider state vector would take hours."""

MAX_BATCH = 300
MAX_BOND_BITS = 4
_NARROW = 11

_loading = threading.Lock()


class IbmSnapshot(LocalProvider):
    """`ibm:fake_NAME`. A given calibration changes how it is judged, and not its noise."""

    def __init__(self, name: str, calibration: Calibration | None) -> None:
        with _loading:
            self._snapshot = _load(name)
        self._given = calibration
        self._noise = SnapshotNoise(self._snapshot.properties)

    def device(self) -> Device:
        calibration = self._given or _without_idle_decay(self._snapshot.calibration)
        return replace(self._snapshot.describe(calibration, paid=False), max_batch=MAX_BATCH)

    def compile(self, circuit: Circuit, *, seed: int) -> Executable:
        executable = self._snapshot.compile(circuit, seed=seed)
        width = len(executable.circuit.active_qubits())
        hard = not stabilizer.suits(executable.circuit.operations)
        if hard and width > MAX_DENSE_QUBITS and _as_chain(executable.circuit) is None:
            raise InputError(
                f"The slice takes {width} qubits of {self._snapshot.name}, and at most "
                f"{MAX_DENSE_QUBITS} can be simulated with its noise, unless the circuit is "
                "shallow. Assert on fewer qubits, or use aer."
            )
        return executable

    def translate(self, circuit: Circuit) -> Executable:
        return self._snapshot.translate(circuit)

    def results(self, job_id: str, request: Request) -> list[Counts]:
        streams = zip(
            request.executables, seeds(request.seed, len(request.executables)), strict=True
        )
        return [self._sample(item.circuit, request.shots, seed) for item, seed in streams]

    def simulation_work(self, request: Request) -> int:
        hard = [
            item for item in request.executables if not stabilizer.suits(item.circuit.operations)
        ]
        steps = sum(len(e.circuit.operations) for e in request.executables)
        return steps * request.shots + super().simulation_work(replace(request, executables=hard))

    def _sample(self, circuit: Circuit, shots: int, seed: int) -> Counts:
        if stabilizer.suits(circuit.operations):
            steps = self._noise.steps(circuit)
            return stabilizer.sample(steps, circuit.num_clbits, shots=shots, seed=seed)
        chain = _as_chain(circuit)
        index = {qubit: k for k, qubit in enumerate(chain or circuit.active_qubits())}
        # Not with shot branching, which gives all the shots of a branch the same readout errors.
        simulator = AerSimulator(
            method="matrix_product_state" if chain else "automatic",
            noise_model=_noise_model(self._snapshot.properties, circuit, index),
        )
        source, _ = to_branching_qiskit(renumbered(circuit, index))
        result = simulator.run(source, shots=shots, seed_simulator=seed).result()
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


def _without_idle_decay(calibration: Calibration) -> Calibration:
    """Return a snapshot's calibration as it is simulated: its qubits decay only during gates."""
    lasting = {"t1_seconds": None, "t2_seconds": None}
    qubits = {q: own.model_copy(update=lasting) for q, own in calibration.qubits.items()}
    return calibration.model_copy(update={**lasting, "qubits": qubits})


def _as_chain(circuit: Circuit) -> list[int] | None:
    """Return a wide circuit's qubits in an order that few gates cross, if one is found."""
    qubits = circuit.active_qubits()
    if len(qubits) <= _NARROW:
        return None
    pairs = [op.qubits for op in circuit.operations if len(op.qubits) > 1 and op.name != "barrier"]
    graph = np.zeros((circuit.num_qubits,) * 2)
    for pair in pairs:
        graph[pair] = 1
    order = reverse_cuthill_mckee(csr_array(graph))
    chain = [int(qubit) for qubit in order if qubit in qubits]
    # Each native gate across a cut can at most double the Schmidt rank there.
    spans = (sorted(map(chain.index, pair)) for pair in pairs)
    crossings = Counter(cut for span in spans for cut in range(*span))
    return chain if max(crossings.values(), default=0) <= MAX_BOND_BITS else None


def _noise_model(properties: Any, circuit: Circuit, index: Mapping[int, int]) -> Any:
    """Return the snapshot's noise on the renumbered circuit. The whole chip's takes seconds."""
    # Some snapshots list `measure` as a gate, whose error would count the readout's again.
    used = {(op.name, op.qubits) for op in circuit.operations if op.name != "measure"}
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
