"""`prepare --noise measured`, with the circuits run by Aer itself, and `check` on their counts."""

import json
from pathlib import Path

import pytest
from qiskit import qasm2
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error

import qassay as library

GATES = "ry(1) q[0]; cx q[0], q[1];"
SAMPLE = Path(__file__).parents[1] / "samples" / "round_1"


def program(bug=""):
    return f"qreg q[2];\n{GATES}\n{bug}\nassert-eq q {{ {GATES} }}\n"


def on_a_poor_device(circuits, shots=400):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(0.04, 2), ["cx"])
    model.add_all_qubit_readout_error(ReadoutError([[0.95, 0.05], [0.15, 0.85]]))
    return (
        AerSimulator(noise_model=model)
        .run(circuits, shots=shots, seed_simulator=1)
        .result()
        .get_counts()
    )


@pytest.mark.parametrize(
    ("bug", "status"), [("", 0), pytest.param("z q[0];", 1, marks=pytest.mark.slow)]
)
def test_the_controls_tell_noise_from_a_bug(qassay, bug, status):
    Path("p.qasm").write_text(program(bug))
    assert qassay("prepare", "p.qasm", "--noise", "measured", "--no-simulation")[0] == 0
    paths = sorted(Path().glob("slice_1.circuit_*.qasm"))
    legacy = qasm2.LEGACY_CUSTOM_INSTRUCTIONS
    counts = on_a_poor_device([qasm2.load(path, custom_instructions=legacy) for path in paths])
    Path("all.json").write_text(json.dumps(counts))
    flags = "--json", "--no-simulation", "--tolerance", 0.2
    together = qassay("check", "all.json", *flags)
    (result,) = json.loads(together[1])["results"]
    assert (together[0], result["noise"]) == (status, "measured")
    assert result["control_shots"] == 2 * result["shots"] == 400 * len(paths) * 2 / 3
    for path, own in zip(paths, counts, strict=True):
        path.with_suffix(".json").write_text(json.dumps(own))
    apart = qassay("check", *(path.with_suffix(".json") for path in paths), *flags)[1]
    assert json.loads(apart)["results"][0]["assertions"] == result["assertions"]

    Path("all.json").write_text(json.dumps(counts[1:]))
    assert "Expected the results of" in qassay("check", "all.json")[2]
    qassay("prepare", "p.qasm")
    assert not any(path.exists() for path in paths)


@pytest.mark.slow
def test_a_round_is_run_and_checked_in_python(tmp_path):
    (tmp_path / "p.qasm").write_text(program())
    found = library.prepare(tmp_path / "p.qasm", noise="measured")[0]
    counts = on_a_poor_device([circuit.to_qiskit() for circuit in found.round])
    assert library.check(found, counts, bit_order="qiskit")
    with pytest.raises(library.InputError, match="bit order"):
        library.check(found, counts)


def test_the_counts_of_one_circuit_of_a_round_are_not_taken_for_the_slices(qassay):
    Path("p.qasm").write_text("qreg q[2];\nx q[0];\nassert q == 0;\n")
    (found,) = library.prepare("p.qasm", noise="measured", simulation=False, out=".")
    Path("one.json").write_text(json.dumps(counts := {"00": 2000}))  # As a control may read.
    status, _, err = qassay("check", "one.json", "--no-simulation")
    assert status == 2 and f"round of {len(found.round)} circuits" in err
    with pytest.raises(library.InputError, match="results of one"):
        library.check(found, counts, simulation=False)


def test_a_stored_round_is_judged(qassay):
    status, out, _ = qassay("check", SAMPLE / "counts.json", "--dir", SAMPLE, "--json")
    assert (status, json.loads(out)["results"][0]["noise"]) == (0, "measured")


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("assert q[0] == q[1];", "pass"),
        pytest.param("assert q[0] != q[1];", "fail", marks=pytest.mark.slow),
        pytest.param("assert-expect Z(q[0]) * Z(q[1]) > 0.5;", "pass", marks=pytest.mark.slow),
        pytest.param("assert-sup q;", "pass", marks=pytest.mark.slow),
    ],
)
def test_a_round_of_any_kind_of_assertion_is_read(tmp_path, claim, verdict):
    (tmp_path / "p.qasm").write_text(f"qreg q[2];\nh q[0]; cx q[0], q[1];\n{claim}\n")
    (found,) = library.prepare(tmp_path / "p.qasm", noise="measured", simulation=False)
    counts = on_a_poor_device([circuit.to_qiskit() for circuit in found.round])
    checked = library.check(found, counts, bit_order="qiskit", simulation=False)
    assert [result.verdict for result in checked.result.assertions] == [verdict]
