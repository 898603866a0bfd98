"""`braket:local`: the SDK's own simulators, seeded, and as noisy as a calibration says."""

import math
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from braket.default_simulator import DensityMatrixSimulator, StateVectorSimulator
from braket.ir.openqasm import Program

from qassay.circuits.model import Circuit, Counts
from qassay.configs.calibration import NOISELESS, Calibration
from qassay.noise.schedule import layers, waits
from qassay.providers.braket.programs import for_simulator, read_counts, readout, to_source
from qassay.providers.local import LocalProvider
from qassay.providers.protocol import Device, Request
from qassay.runs.records import Executable

MAX_QUBITS, MAX_NOISY_QUBITS = 26, 13
MAX_SHOTS_AT_ONCE = 100_000

_running = threading.Lock()
"""The SDK's Numba kernels abort the process if two threads enter them at once."""


class BraketLocal(LocalProvider):
    """A state vector, or a density matrix with a depolarising fault after each instruction."""

    def __init__(self, calibration: Calibration | None) -> None:
        self._calibration = calibration or NOISELESS
        self._noisy = self._calibration != NOISELESS
        self._simulator = DensityMatrixSimulator if self._noisy else StateVectorSimulator

    def device(self) -> Device:
        calibration = self._calibration
        return Device(calibration, calibration, dynamic=False, max_shots=MAX_SHOTS_AT_ONCE)

    def compile(self, circuit: Circuit, *, seed: int) -> Executable:
        action = self._simulator().properties.action["braket.ir.openqasm.program"]
        name = "braket:local with noise" if self._noisy else "braket:local"
        width = MAX_NOISY_QUBITS if self._noisy else MAX_QUBITS
        compiled = for_simulator(circuit, name, action.supportedOperations, width)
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
        reached: dict[int, int] = {}
        timing = zip(layers(operations), waits(operations, calibration), strict=True)
        for op, (layer, idle) in zip(operations, timing, strict=True):
            for qubit in op.qubits:
                survival = math.exp(-calibration.t * (layer - reached.get(qubit, 0)))
                survival *= calibration.idle_survival(qubit, idle.get(qubit, 0.0))
                noisy += _fault("depolarizing", 1 - survival, (qubit,))
                reached[qubit] = layer
            if op.name == "measure":
                noisy += _fault("bit_flip", calibration.fault_rate(op), op.qubits)
            else:
                channel = "depolarizing" if len(op.qubits) == 1 else "two_qubit_depolarizing"
                noisy += [next(statements), *_fault(channel, calibration.fault_rate(op), op.qubits)]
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


_MOST_RANDOM = {"bit_flip": 1 / 2, "depolarizing": 3 / 4, "two_qubit_depolarizing": 15 / 16}


def _fault(channel: str, rate: float, qubits: tuple[int, ...]) -> Iterator[str]:
    if rate > 0:
        targets = ", ".join(f"q[{qubit}]" for qubit in qubits)
        yield f"#pragma braket noise {channel}({min(rate, _MOST_RANDOM[channel])!r}) {targets}"
