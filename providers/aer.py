"""Qiskit Aer: noiseless, or with the faults of a calibration."""

from collections import Counter
from dataclasses import replace
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit.library import IGate, UnitaryGate
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error, pauli_error

from qassay.circuits.convert import append_operation, qiskit_gate
from qassay.circuits.gates import CLIFFORD_GATES
from qassay.circuits.model import Circuit, Counts, Operation
from qassay.configs.calibration import NOISELESS, Calibration
from qassay.errors import BackendError, InputError
from qassay.noise.faults import with_faults
from qassay.providers.local import LocalProvider
from qassay.providers.protocol import Device, Request
from qassay.providers.simulators import stabilizer
from qassay.providers.simulators.shots import seeds
from qassay.providers.simulators.steps import calibrated_steps
from qassay.runs.records import Executable

MAX_DENSE_QUBITS = 28
MAX_STABILIZER_QUBITS = 1_000
MAX_BOND_BITS = 8

# Up to this width a state vector is always quick, and past it another method is, where it applies.
_NARROW = 12

# Aer lacks some of the other gates in some of its methods. Those go in as matrices.
_NATIVE = CLIFFORD_GATES | {"t", "tdg", "rx", "ry", "rz", "p", "u", "cp", "ccx", "rxx", "rzz"}


class AerProvider(LocalProvider):
    """Runs each instruction as written, so the noise floor of a slice is that of its run."""

    def __init__(self, name: str, calibration: Calibration | None = None) -> None:
        if name:
            raise InputError(f"Unknown backend 'aer:{name}'. Write just 'aer'.")
        self._calibration = calibration or NOISELESS

    def device(self) -> Device:
        return Device(self._calibration, self._calibration, dynamic=True)

    def compile(self, circuit: Circuit, *, seed: int) -> Executable:
        return Executable(circuit=circuit, payload=_choose_method(circuit))

    def translate(self, circuit: Circuit) -> Executable:
        return self.compile(circuit, seed=0)

    def results(self, job_id: str, request: Request) -> list[Counts]:
        streams = zip(
            request.executables, seeds(request.seed, len(request.executables)), strict=True
        )
        return [self._simulate(executable, request.shots, seed) for executable, seed in streams]

    def simulation_work(self, request: Request) -> int:
        hard = [
            item for item in request.executables if not stabilizer.suits(item.circuit.operations)
        ]
        steps = sum(len(e.circuit.operations) for e in request.executables)
        return steps * request.shots + super().simulation_work(replace(request, executables=hard))

    def _simulate(self, executable: Executable, shots: int, seed: int) -> Counts:
        if stabilizer.suits(executable.circuit.operations):
            steps = list(calibrated_steps(executable.circuit, self._calibration))
            return stabilizer.sample(steps, executable.circuit.num_clbits, shots=shots, seed=seed)
        circuit, noise = _for_aer(executable.circuit, self._calibration)
        simulator = AerSimulator(
            method=executable.payload,
            noise_model=noise,
            # Idle qubits are gone already, and Aer's own truncation breaks on some branches.
            enable_truncation=False,
            # Otherwise a circuit that measures mid-way is simulated afresh for every shot.
            shot_branching_enable=noise is None and circuit.num_qubits > 8,
        )
        result = simulator.run(circuit, shots=shots, seed_simulator=seed).result()
        if not result.success:
            raise BackendError(f"Aer could not run a slice: {result.status}")
        return {int(key, 16): int(n) for key, n in result.data(0)["counts"].items()}


def _choose_method(circuit: Circuit) -> str:
    """Return the Aer method that suits `circuit`, or refuse one that none can hold."""
    place = {qubit: index for index, qubit in enumerate(circuit.active_qubits())}
    width = len(place)
    gates = [op for op in circuit.operations if op.name not in ("measure", "reset", "barrier")]
    if width <= _NARROW:
        return "automatic"
    clifford = stabilizer.suits(gates) or all(op.name in CLIFFORD_GATES for op in gates)
    if width <= MAX_STABILIZER_QUBITS and clifford:
        return "stabilizer"
    # Each gate across a cut can at most double the Schmidt rank there, and a swap quadruple it.
    crossings: Counter[int] = Counter()
    for op in gates:
        span = [place[qubit] for qubit in op.qubits]
        for cut in range(min(span), max(span)):
            crossings[cut] += 2 if "swap" in op.name else 1
    bond_bits = max((min(n, cut + 1, width - cut - 1) for cut, n in crossings.items()), default=0)
    if bond_bits <= min(MAX_BOND_BITS, width // 4) and width <= MAX_STABILIZER_QUBITS:
        return "matrix_product_state"
    if width <= MAX_DENSE_QUBITS:
        return "statevector"
    raise InputError(
        f"A slice needs {width} qubits, but Aer holds {MAX_DENSE_QUBITS}, or "
        f"{MAX_STABILIZER_QUBITS:,} in a Clifford or shallow circuit. Assert on fewer qubits, "
        "or choose a device."
    )


def _for_aer(source: Circuit, calibration: Calibration) -> tuple[QuantumCircuit, Any]:
    """Return the circuit on its active qubits, and the noise model that its labels refer to."""
    place = {qubit: index for index, qubit in enumerate(source.active_qubits())}
    circuit = QuantumCircuit(len(place), source.num_clbits)
    noise = NoiseModel()
    labels: dict[tuple[str, float], str] = {}

    def label(op: Operation, rate: float) -> str | None:
        if rate and (op.name, rate) not in labels:
            labels[op.name, rate] = f"fault_{len(labels)}"
            error = depolarizing_error(rate, len(op.qubits))
            noise.add_all_qubit_quantum_error(error, labels[op.name, rate])
        return labels.get((op.name, rate))

    noisy_ends: set[tuple[str, int]] = set()
    for op, rate, waiting in with_faults(source.operations, calibration):
        for qubit, decay in waiting.items():
            circuit.append(IGate(label=label(Operation("id", (qubit,)), decay)), [place[qubit]])
        op = replace(op, qubits=tuple(place[qubit] for qubit in op.qubits))
        if op.name in ("measure", "reset"):
            if rate and (op.name, op.qubits[0]) not in noisy_ends:
                noisy_ends.add((op.name, op.qubits[0]))
                _add_flip(noise, op, rate)
            append_operation(circuit, op)
            continue
        gate = qiskit_gate(op).to_mutable()
        if op.name not in _NATIVE:
            # A copy, since Aer reads a read-only array as its transpose.
            gate = UnitaryGate(gate.to_matrix().copy(), check_input=False)
        gate.label = label(op, rate)
        append_operation(circuit, op, gate)
    return circuit, None if noise.is_ideal() else noise


def _add_flip(noise: Any, op: Operation, rate: float) -> None:
    if op.name == "measure":
        noise.add_readout_error(ReadoutError([[1 - rate, rate], [rate, 1 - rate]]), op.qubits)
    else:
        noise.add_quantum_error(pauli_error([("X", rate), ("I", 1 - rate)]), "reset", op.qubits)
