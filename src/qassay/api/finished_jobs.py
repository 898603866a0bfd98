"""Judging a job that ran a whole circuit, and was not cut into slices."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from qiskit import QuantumCircuit

from qassay.api.results import Verification
from qassay.api.sources import ProgramLike, program_of
from qassay.circuits.model import Circuit
from qassay.configs.calibration import ONE_PERCENT, Calibration
from qassay.configs.options import RunOptions
from qassay.errors import InputError
from qassay.formats.result_files import BitOrder, counts_in, load_counts
from qassay.language.sweeps import Parameters
from qassay.methods.experiments import conclude
from qassay.methods.proofs import prove_all
from qassay.providers.backend_objects import VENDOR, named_backend
from qassay.providers.rates import typical
from qassay.runs.written import as_written
from qassay.slicing.offline_check import offline_rule
from qassay.slicing.own_measurements import OwnMeasurements
from qassay.slicing.slices import Slice
from qassay.verdicts.results import Result, Verdict


def device_of(backend: Any) -> tuple[Calibration, Callable[[Circuit], Circuit]]:
    """Return a Qiskit backend's rates, and what compiles for it. No job is sent to it."""
    if type(backend).__module__.startswith("qiskit_ibm_runtime"):
        from qassay.providers.ibm.device import IbmDevice

        device = IbmDevice(backend)
        return device.calibration, lambda circuit: device.compile(circuit, seed=0)
    from qassay.providers.qiskit_backend import QiskitBackend

    with named_backend(backend, runs=False) as name:
        own = QiskitBackend(name.removeprefix(f"{VENDOR}:"), None)
    return own.device().calibration, lambda circuit: own.compile(circuit, seed=0).circuit


def check_job(
    source: ProgramLike,
    results: Any,
    options: RunOptions,
    *,
    backend: Any,
    bit_order: BitOrder | None,
    parameters: Parameters | None,
) -> Verification:
    """Return the verdict on each assertion, as far as the circuit's own measurements decide it."""
    program, listing = program_of(source, parameters=parameters)
    if not any(op.clbits for op in program.circuit.operations):
        raise InputError(f"{program.name} measures nothing, so it is not the circuit that ran.")
    registers = (
        replace(r, name=listing.renamed.get(r.name, r.name)) for r in program.classical_registers
    )
    whole = Slice(
        program=program.name,
        assertion_count=len(program.assertions),
        thresholds=options.thresholds,
        checks=(),
        circuit=program.circuit,
        registers=program.registers,
        classical_registers=tuple(registers),
    )
    if isinstance(results, str | os.PathLike):
        name = os.fspath(results)
        counts = load_counts(name, whole, bit_order=bit_order)
    else:
        if isinstance(source, QuantumCircuit) and _is_plain_counts(results):
            bit_order = bit_order or "qiskit"
        counts = counts_in(results, whole, bit_order=bit_order, name=(name := "your job"))

    calibration, compiled, notes = options.calibration, program.circuit, []
    if backend is not None:
        calibration, compile_for = device_of(backend)
        compiled = compile_for(compiled)
        if not program.circuit.physical and not calibration.is_noiseless:
            calibration = typical(calibration)
            notes.append("the job's layout is not known, so the device's typical rates are used.")
    elif calibration is None:
        notes.append("no calibration, so every error rate is assumed to be 1%.")
    proofs = prove_all(program, program.assertions) if options.simulation else {}
    judged = OwnMeasurements(program, whole).judge(
        counts, compiled, calibration or ONE_PERCENT, proofs
    )
    rule = offline_rule(options.thresholds, options.simulation, None, is_assumed=not calibration)
    assertions = tuple(item.result for item in conclude(judged, rule))
    result = Result(
        program=program.name,
        backend=name,
        parameters=dict(program.parameters),
        verdict=Verdict.worst(assertion.verdict for assertion in assertions),
        slices=1,
        assertions=assertions,
        shots=sum(counts.values()),
        notes=(*notes, *program.notes(), *listing.notes),
    )
    return Verification(as_written(program, result), listing.text, None)


def _is_plain_counts(results: Any) -> bool:
    return isinstance(results, Mapping) and all(re.fullmatch("[01]+", str(key)) for key in results)
