"""Circuits from MQT Bench, which the extra `bench` installs."""

from collections.abc import Sequence

from qassay.circuits.convert import gates_from_qiskit
from qassay.circuits.model import Circuit, Operation
from qassay.circuits.qasm import to_qasm
from qassay.errors import InputError
from qassay.mutation.study.algorithms import ALGORITHMS, BENCH_NAMES

MAX_QUBITS = 30


def bench_circuit(algorithms: Sequence[str], qubits: int) -> tuple[str, str]:
    """Return a name and OpenQASM for the first of the study's `algorithms` that MQT Bench has."""
    if not 2 <= qubits <= MAX_QUBITS:
        raise InputError(f"--qubits {qubits} is not from 2 to {MAX_QUBITS}.")
    try:
        from mqt.bench import BenchmarkLevel, get_benchmark
        from mqt.bench.benchmarks import get_available_benchmark_names
    except ImportError as error:
        raise InputError(
            '--qubits needs the extra `bench`. In the checkout, run: pip install ".[bench]"'
        ) from error
    offered = get_available_benchmark_names()
    usable = [name for name in ALGORITHMS if BENCH_NAMES.get(name, name) in offered]
    name = next((name for name in usable if name in algorithms), None)
    if name is None:
        raise InputError(
            f"This MQT Bench has no {' or '.join(algorithms)}. Give your own file with --circuit, "
            f"or choose from: {', '.join(usable)}."
        )
    try:
        made = get_benchmark(BENCH_NAMES.get(name, name), BenchmarkLevel.INDEP, qubits)
    except Exception as error:  # Each generator refuses a size in its own way.
        raise InputError(f"MQT Bench cannot make {name} on {qubits} qubits: {error}") from error
    made.remove_final_measurements()
    gates = gates_from_qiskit(made, range(made.num_qubits))
    measures = (Operation("measure", (q,), clbits=(q,)) for q in range(made.num_qubits))
    circuit = Circuit(made.num_qubits, made.num_qubits, (*gates, *measures))
    return f"{name}_indep_{qubits}", to_qasm(circuit)
