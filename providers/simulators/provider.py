"""A provider that gives each circuit to the quickest exact way of simulating it."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from qassay.circuits.gates import CLIFFORD_GATES
from qassay.circuits.model import Circuit, Counts
from qassay.errors import InputError
from qassay.providers.local import LocalProvider
from qassay.providers.protocol import Request
from qassay.providers.simulators import chains, density, on_aer, stabilizer, trajectories
from qassay.providers.simulators.shots import seeds
from qassay.providers.simulators.steps import Step, qubits_of
from qassay.runs.records import Executable
from qassay.simulation.chain import GATE_SECONDS

MAX_QUBITS = 10_000

Sampler = Callable[..., Counts]

_NOT_GATES = {"measure", "reset"}

# Up to this width a state vector is always quick.
_NARROW = 12

# What is made from a slice, such as its mirror, may be several times as long and entangled.
_LENIENCE = 8


@dataclass(frozen=True)
class Limits:
    """What a simulator takes on, of a circuit that is not Clifford.

    Attributes:
        dense_qubits: In a state vector.
        bond: In a matrix product state, the Schmidt rank across any cut.
        shot_seconds: For one run of a matrix product state, as `chains` counts it.
    """

    dense_qubits: int
    bond: int
    shot_seconds: float


class Simulator(LocalProvider):
    """Simulates what `_steps` says. No method approximates, so the choice changes only the time.

    Args:
        only_mps: Whether every circuit is to be a matrix product state.
    """

    def __init__(self, name: str, limits: Limits, *, only_mps: bool = False) -> None:
        self._name, self._limits, self._only_mps = name, limits, only_mps

    @abstractmethod
    def _steps(self, circuit: Circuit) -> list[Step]:
        """Return a compiled circuit with this device's faults."""

    def results(self, job_id: str, request: Request) -> list[Counts]:
        found = []
        streams = seeds(request.seed % 2**31, len(request.executables))
        for executable, seed in zip(request.executables, streams, strict=True):
            steps = self._steps(executable.circuit)
            sample = self._choose(executable, steps, request.shots)
            found.append(
                sample(steps, executable.circuit.num_clbits, shots=request.shots, seed=seed)
            )
        return found

    def simulation_work(self, request: Request) -> int:
        # The executables of a large request are variants of a few, so some stand for all.
        some = request.executables[:: 1 + len(request.executables) // 10 * 2]
        seconds = sum(self._quickest(self._steps(e.circuit), request.shots)[0] for e in some)
        return math.ceil(min(seconds, 1e6) * len(request.executables) / len(some) * 3e8)

    def _checked(self, circuit: Circuit) -> Executable:
        """Return a compiled circuit as an executable, or refuse one that no method can hold."""
        width = len(circuit.active_qubits())
        if width > MAX_QUBITS:
            raise InputError(
                f"A slice needs {width:,} qubits, but {self._name} holds {MAX_QUBITS:,}."
            )
        if width <= self._limits.dense_qubits and not self._only_mps:
            return Executable(circuit=circuit)
        steps = self._steps(circuit)
        if self._quickest(steps, 1)[0] < math.inf:
            return Executable(circuit=circuit)
        self._require_chain(steps, circuit.num_clbits, 1)
        return Executable(circuit=circuit, payload=on_aer.MPS)

    def _choose(self, executable: Executable, steps: Sequence[Step], shots: int) -> Sampler:
        seconds, sample = self._quickest(steps, shots)
        as_chain = partial(on_aer.sample, method=on_aer.MPS)
        num_clbits = executable.circuit.num_clbits
        if seconds == math.inf:
            if executable.payload != on_aer.MPS:
                self._require_chain(steps, num_clbits, _LENIENCE)
            return as_chain
        width = len(qubits_of(steps))
        if sample is stabilizer.sample or width <= _NARROW:
            return sample
        # The trial is some ten times slower than Aer, and must stay cheap beside the other way.
        runs = shots if _has_faults(steps) or _is_dynamic(steps) else 1
        budget = (seconds - shots * width * 4e-6) / max(runs, 20)
        if budget < GATE_SECONDS * sum(len(op.qubits) - 1 for op, _ in steps):
            return sample
        needed = chains.shot_seconds(steps, num_clbits, bond=self._limits.bond, seconds=budget)
        return as_chain if needed < budget else sample

    def _require_chain(self, steps: Sequence[Step], num_clbits: int, lenience: int) -> None:
        limits = self._limits
        bond, seconds = limits.bond * math.isqrt(lenience), limits.shot_seconds * lenience
        if chains.shot_seconds(steps, num_clbits, bond=bond, seconds=seconds) < math.inf:
            return
        width = len(qubits_of(steps))
        dense = f"A slice needs {width} qubits, but {self._name} holds {limits.dense_qubits}. This"
        raise InputError(
            f"{'A slice' if self._only_mps else dense + ' one is not Clifford, and'} is too "
            f"entangled or too long for a matrix product state of Schmidt rank up to {bond}. "
            "Assert on fewer qubits, or choose another backend."
        )

    def _quickest(self, steps: Sequence[Step], shots: int) -> tuple[float, Sampler]:
        """Return the best way but a matrix product state, and roughly its seconds or infinity."""
        on_vector = partial(on_aer.sample, method="statevector")
        if self._only_mps:
            return math.inf, on_vector
        if stabilizer.suits(op for op, _ in steps):
            return len(steps) * (2e-6 + shots * 1e-9), stabilizer.sample
        width = len(qubits_of(steps))
        if width > _NARROW and {op.name for op, _ in steps} <= CLIFFORD_GATES | _NOT_GATES:
            return shots * len(steps) * width * 3e-8, partial(on_aer.sample, method="stabilizer")
        if width > self._limits.dense_qubits:
            return math.inf, on_vector

        noisy, dynamic = _has_faults(steps), _is_dynamic(steps)
        runs = shots if noisy or dynamic else 1
        seconds = len(steps) * (3e-5 + runs * (3e-6 + 2**width * 1e-9)) + shots * 1e-6
        options: list[tuple[float, Sampler]] = [(seconds, on_vector)]
        if noisy or shots > on_aer.CHUNK_SHOTS:
            pieces = width + sum(len(op.qubits) > 1 for op, _ in steps)
            if (entries := density.entries(steps)) <= density.MAX_ENTRIES:
                options.append((pieces * (3e-5 + entries * 4e-9), density.sample))
            if width <= trajectories.MAX_QUBITS and not dynamic:
                faults = sum(sum(own) for op, own in steps if op.name != "measure")
                states = 2 - shots * math.expm1(-faults)
                seconds = pieces * (6e-5 + states * 2**width * 1e-9) + shots * faults * 1e-4
                options.append((seconds + shots * len(steps) * noisy * 5e-9, trajectories.sample))
        return min(options, key=lambda option: option[0])


def _has_faults(steps: Sequence[Step]) -> bool:
    return any(faults for _, faults in steps)


def _is_dynamic(steps: Sequence[Step]) -> bool:
    return Circuit(0, 0, tuple(op for op, _ in steps)).is_dynamic()
