"""`braket:local`: the SDK's own simulators, seeded, and as noisy as a calibration says."""

import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from braket.default_simulator import DensityMatrixSimulator, StateVectorSimulator
from braket.ir.openqasm import Program

from qassay.circuits.model import Circuit, Counts
from qassay.configs.calibration import NOISELESS, Calibration
from qassay.noise.faults import with_faults
from qassay.providers.braket.programs import (
    for_simulator,
    read_counts,
    readout,
    to_source,
    translated,
)
from qassay.providers.local import LocalProvider
from qassay.providers.protocol import Device, Request
from qassay.runs.records import Executable

MAX_QUBITS, MAX_NOISY_QUBITS = 26, 13
MAX_SHOTS_AT_ONCE = 100_000
MAX_BATCH = 100
_NOISE = "#pragma braket noise"

_running = threading.Lock()
"""The SDK's Numba kernels abort the process if two threads enter them at once."""


class BraketLocal(LocalProvider):
    """A state vector, or a density matrix with a depolarising fault after each instruction."""

    def __init__(self, calibration: Calibration | None) -> None:
        self._calibration = calibration or NOISELESS
        self._noisy = self._calibration != NOISELESS
        self._simulator = DensityMatrixSimulator if self._noisy else StateVectorSimulator
        self._name = "braket:local with noise" if self._noisy else "braket:local"
        action = self._simulator().properties.action["braket.ir.openqasm.program"]
        self._operations = action.supportedOperations

    def device(self) -> Device:
        calibration = self._calibration
        return Device(
            calibration,
            calibration,
            dynamic=False,
            max_shots=MAX_SHOTS_AT_ONCE,
            max_batch=MAX_BATCH,
        )

    def compile(self, circuit: Circuit, *, seed: int) -> Executable:
        width = MAX_NOISY_QUBITS if self._noisy else MAX_QUBITS
        return self._executable(for_simulator(circuit, self._name, self._operations, width))

    def translate(self, circuit: Circuit) -> Executable:
        return self._executable(translated(circuit, self._name, self._operations))

    def _executable(self, compiled: Circuit) -> Executable:
        source = to_source(compiled, verbatim=False)
        return Executable(
            circuit=compiled, payload=self._with_noise(source, compiled) if self._noisy else source
        )

    def _with_noise(self, source: str, circuit: Circuit) -> str:
        """Return `source`, which has a line for each gate in order, with the faults added."""
        calibration, operations = self._calibration, circuit.operations
        gates = sum(op.name != "measure" for op in operations)
        lines = source.splitlines()
        end = len(lines) - len(readout(circuit))
        noisy, statements = lines[: end - gates], iter(lines[end - gates : end])
        for op, rate, waiting in with_faults(operations, calibration):
            for qubit, decay in waiting.items():
                noisy += _scrambling(decay, (qubit,))
            if op.name != "measure":
                noisy += [next(statements), *_scrambling(rate, op.qubits)]
            elif rate:
                noisy.append(f"{_NOISE} bit_flip({min(rate, 0.5)!r}) q[{op.qubits[0]}]")
        return "\n".join(noisy + lines[end:])

    def results(self, job_id: str, request: Request) -> list[Counts]:
        generator = np.random.default_rng(request.seed)

        class Seeded(self._simulator):  # type: ignore[misc, name-defined]
            def initialize_simulation(self, **options: Any) -> Any:
                simulation = super().initialize_simulation(**options)
                simulation._rng_generator = generator  # The SDK takes no seed.
                return simulation

        found = []
        for item in request.executables:
            with _running:
                result = Seeded().run(Program(source=item.payload), shots=request.shots)
            found.append(read_counts(vars(result), item.circuit, successful=None))
        return found


def _scrambling(rate: float, qubits: tuple[int, ...]) -> Iterator[str]:
    """Yield the channel of a fault. Braket's rate leaves out the faults that change nothing."""
    if rate > 0:
        channel = "depolarizing" if len(qubits) == 1 else "two_qubit_depolarizing"
        targets = ", ".join(f"q[{qubit}]" for qubit in qubits)
        yield f"{_NOISE} {channel}({rate * (1 - 0.25 ** len(qubits))!r}) {targets}"
