"""A long simulation is announced, can be stopped and resumed, and past a limit is refused."""

import json
import os
import signal
from pathlib import Path

import pytest
from campaigns.processes import alive, family, started, wait_for
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

from qassay import Calibration
from qassay.providers import Circuit, Operation, Request
from qassay.providers.registry import open_provider


def write_program(folder, width, layers, *, before=""):
    """Write a program that nothing simulates quickly with noise, and a calibration."""
    turns = "".join(f"ry({1 + q / 20}) q[{q}];\n" for q in range(width))
    links = "".join(
        f"cx q[{q}], q[{(q + step) % width}];\n" for step in (1, 5) for q in range(width)
    )
    text = f"qreg q[{width}];\n{before}{(turns + links) * layers}assert-sup q;\n"
    Path(folder, "p.qasm").write_text(text)
    Path(folder, "c.json").write_text(Calibration.uniform(0.001).model_dump_json())
    return "run", "p.qasm", "--calibration", "c.json", "--out", "out", "--no-simulation"


@pytest.mark.parametrize(
    ("backend", "width", "layers", "before", "options"),
    [
        ("aer", 23, 3, "", []),
        ("aer", 23, 3, "", ["--dry-run"]),
        pytest.param("aer", 18, 6, "forall q;\n", ["--max-inputs", 200], marks=pytest.mark.slow),
        pytest.param("braket:local", 13, 120, "", [], marks=pytest.mark.slow),
        pytest.param("ibm:fake_guadalupe", 14, 2, "", ["--shots", 10**7], marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_hours_of_work_are_refused_before_any_job(backend, width, layers, before, options, qassay):
    command = write_program(".", width, layers, before=before)
    status, out, err = qassay(*command, "--direct", "--backend", backend, *options)
    assert status == 2
    for words in f"up to {width} qubits", "The limit is 60 min", "--shots", "aer:exact":
        assert words in out + err
    assert not list(Path("out").rglob("ledger.json"))


def test_a_later_round_past_the_limit_is_left_out_and_the_first_is_judged(qassay, monkeypatch):
    def seconds(provider, executable, shots):
        return 1e6 if list(Path("out").rglob("ledger.json")) else 0

    monkeypatch.setattr("qassay.providers.aer.AerProvider.simulation_seconds", seconds)
    # A bound so near the truth of one half is not settled by the first round.
    Path("p.qasm").write_text("qreg q[1]; h q[0]; assert-prob q == 1 >= 0.495;")
    Path("c.json").write_text(Calibration.uniform(0.01).model_dump_json())
    options = "--calibration", "c.json", "--noise", "measured", "--no-simulation", "--seed", 1
    status, out, _ = qassay("run", "p.qasm", "--direct", "--json", "--out", "out", *options)
    (result,) = json.loads(out)["results"]
    assert (status, result["assertions"][0]["shots"] > 0) == (3, True)
    assert "The limit is 60 min" in " ".join(result["notes"])


def test_shots_that_are_taken_in_parts_keep_their_number_and_their_distribution(monkeypatch):
    monkeypatch.setattr("qassay.simulation.sampling.sampler._PART_SECONDS", 0.002)
    reference = QuantumCircuit(2)
    reference.ry(1.0, 0)
    reference.cry(2.0, 0, 1)
    gates = Operation("ry", (0,), (1.0,)), Operation("cry", (0, 1), (2.0,))
    ends = [Operation("measure", (q,), clbits=(q,)) for q in range(2)]
    circuit = Circuit(2, 2, (Operation("reset", (0,)), *gates, *ends))  # So each shot is a run.
    provider = open_provider("aer:mps")
    request = Request("k", [provider.compile(circuit, seed=0)] * 2, 2_001, 5)
    found = provider.results("", request)
    assert found == provider.results("", request) != found[::-1]
    for counts in found:
        assert sum(counts.values()) == 2_001
        shares = [counts.get(outcome, 0) / 2_001 for outcome in range(4)]
        assert shares == pytest.approx(Statevector(reference).probabilities(), abs=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("how", [["--direct"], []])
def test_ctrl_c_ends_the_simulator_and_resume_goes_on(how, tmp_path):
    command = write_program(tmp_path, 21, 1)
    with started(*command, "--shots", 16, *how, cwd=tmp_path) as process:
        assert "Simulating p.qasm on aer: 0% done, about " in process.stderr.readline()
        wait_for(
            lambda: any("simulator_process" in p.cmdline()[-1] for p in alive(family(process))), 60
        )
        members = family(process)
        os.killpg(process.pid, signal.SIGINT)
        assert "qassay resume out" in process.communicate(timeout=120)[1]
        assert (process.returncode, alive(members)) == (130, [])
    assert not list(tmp_path.rglob("results/*.json"))
    with started("resume", "out", "--direct", cwd=tmp_path) as process:
        process.communicate(timeout=600)
    assert json.loads((tmp_path / "out/report.json").read_text())["results"][0]["shots"] == 16
