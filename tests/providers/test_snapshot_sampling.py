import json
from pathlib import Path

import pytest

TELEPORTATION = Path(__file__).parents[2] / "examples" / "teleportation.qasm"


@pytest.mark.parametrize("seed", range(4))
def test_the_shots_of_a_branching_circuit_err_independently(qassay, seed):
    arguments = ["--backend", "ibm:fake_torino", "--shots", 1000, "--seed", seed]
    _, out, _ = qassay("run", TELEPORTATION, *arguments, "--direct", "--json")
    teleported = json.loads(out)["results"][0]["assertions"][-1]
    # With readout errors shared by a branch, the rate is 0.99 or, now and then, below 0.9.
    assert teleported["observed"] == pytest.approx(0.97, abs=0.018)
