"""Conditions and observables on each vendor's backends."""

import json
from pathlib import Path

import pytest
from standins.braket import SET_QPU

# No two qubits are alike, so a backend that mixes up bits or bases changes a verdict.
PROGRAM = """qreg q[3]; creg c[1];
x q[0]; rx(1) q[1]; cx q[1], q[2]; measure q[0] -> c[0];
assert c == 1 && q[1] == q[2];
assert q[2] == 1;
assert-prob (q == 0b001) >= 0.5;
assert-prob (q == 0b111) >= 0.5;
assert-expect Y(q[1])*X(q[2]) + Z(q[0])/2 == -1.34 +- 0.6;
assert-expect Y(q[1])*X(q[2]) + Z(q[1])/2 >= 0.3;
"""
VERDICTS = ["pass", "fail"] * 3


def verdicts_in(out):
    return [found["verdict"] for found in json.loads(out)["results"][0]["assertions"]]


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["braket:local", "ibm:fake_manila"])
def test_a_vendors_simulator_judges_each_kind(qassay, backend):
    Path("p.qasm").write_text(PROGRAM)
    status, out, _ = qassay(
        "run", "p.qasm", "--direct", "--json", "--seed", 1, "--backend", backend
    )
    assert (status, verdicts_in(out)) == (1, VERDICTS)


@pytest.mark.slow
def test_a_cap_stops_a_paid_run_and_a_higher_one_resumes_it(qassay, vendor):
    Path("p.qasm").write_text(PROGRAM)
    backend = f"braket:{SET_QPU}" if vendor.backend.startswith("braket") else vendor.backend
    run = "run", "p.qasm", "--direct", "--json", "--seed", 1, "--backend", backend
    estimate = json.loads(qassay(*run, "--dry-run", vendor.cap, 10_000)[1])
    assert qassay(*run, "--out", "run", vendor.cap, 0.01)[0] == 2
    assert not vendor.jobs
    resume = "resume", "run", "--direct", "--json", vendor.cap, 10_000
    status, out, _ = qassay(*resume)
    assert (status, verdicts_in(out)) == (1, VERDICTS)
    (result,), bought = json.loads(out)["results"], len(vendor.jobs)
    assert result["noise"] == "measured"
    for unit in "usd", "qpu_seconds":
        assert estimate["cost"][unit] <= result["cost"][unit] <= estimate["greatest_cost"][unit]
    assert (qassay(*resume)[1], len(vendor.jobs)) == (out, bought)
