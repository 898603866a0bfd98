"""Building slices and judging their counts apart."""

import json
from pathlib import Path

import numpy as np
import pytest
from qiskit_aer import AerSimulator

import qassay as api

BELL = "qreg q[2];\nh q[0];\ncx q[0], q[1];\nassert-eq q {1, 0, 0, 1}\n"


def counts_of(piece):
    return AerSimulator().run(piece.to_qiskit(), shots=2000, seed_simulator=1).result().get_counts()


@pytest.mark.parametrize(("bug", "verdict"), [("", "pass"), ("z q[0];", "fail")])
def test_python_and_the_commands_cut_and_judge_alike(qassay, bug, verdict):
    Path("p.qasm").write_text(BELL.replace("h q[0];", f"h q[0]; {bug}"))
    (piece,) = api.prepare("p.qasm", p_value=0.01)
    assert (piece.lines, piece.path, sorted(Path().glob("slice*"))) == ((4,), None, [])
    assert qassay("prepare", "p.qasm", "-p", 0.01)[0] == 0
    assert Path("slice_1.qasm").read_text() == piece.qasm

    found = api.check(piece, counts := counts_of(piece))
    assert (found.verdict, bool(found)) == (verdict, not bug)
    assert "assumed to be 1%" in repr(found)
    Path("r.json").write_text(json.dumps(counts))
    assert api.check("slice_1.qasm", "r.json").assertions == found.assertions
    (result,) = json.loads(qassay("check", "r.json", "--json")[1])["results"]
    assert api.Result.model_validate(result).assertions == found.assertions


def test_the_qiskit_circuit_has_the_slices_bit_order():
    text = "qreg q[2]; h q[0]; x q[1]; assert-eq q {0, 0, 1, 1}"
    (piece,) = api.prepare(api.parse_program(text), equality="distribution")
    counts = counts_of(piece)
    assert api.check(piece, counts, bit_order="qiskit").verdict != "fail"
    assert api.check(piece, counts, bit_order="braket").verdict == "fail"
    with pytest.raises(api.InputError, match="bit order"):
        api.check(piece, counts)


def test_too_few_shots_are_no_pass():
    (piece,) = api.prepare(api.parse_program(BELL))
    assert not api.check(piece, {"00": np.int64(2)})
    assert api.check(piece, {"00": np.int64(2000)})


@pytest.mark.parametrize(
    "results", [None, [], {}, {0: 900, 10: 100}, {"counts": {0: 900}}, {"00": 1.0}, {"000": 900}]
)
def test_what_is_not_counts_is_refused(results):
    (piece,) = api.prepare(api.parse_program(BELL))
    with pytest.raises(api.InputError):
        api.check(piece, results)


def test_check_takes_one_slice():
    with pytest.raises(api.InputError, match="one slice"):
        api.check(api.prepare(api.parse_program(BELL)), {"00": 900})


def test_prepare_replaces_no_file_of_the_users(tmp_path):
    (tmp_path / "slice_1.qasm").write_text("mine")
    with pytest.raises(api.InputError, match=r"slice_1\.qasm"):
        api.prepare(api.parse_program(BELL), out=tmp_path)
    assert (tmp_path / "slice_1.qasm").read_text() == "mine"
