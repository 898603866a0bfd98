"""Extras, credentials and names: one line with the remedy, and never a secret."""

import json
import sys

import pytest
from standins.braket import QPU

from qassay.circuits.model import Operation
from qassay.configs.calibration import load_calibration
from qassay.providers.secrets import scrubbed


def one_line(result, status=2):
    assert (result[0], result[1], result[2].count("\n")) == (status, "", 1)
    return result[2]


@pytest.mark.parametrize(
    ("backend", "module"), [("ibm:fake_torino", "qiskit_ibm_runtime"), ("braket:local", "braket")]
)
def test_a_missing_extra_gives_its_install_command(qassay, monkeypatch, backend, module):
    monkeypatch.setitem(sys.modules, module, None)
    extra = backend.partition(":")[0]
    assert f'pip install "qassay[{extra}]"' in one_line(qassay("calibration", backend))


def test_missing_ibm_credentials(ibm, qassay, monkeypatch, tmp_path):
    monkeypatch.delenv("QISKIT_IBM_TOKEN")
    saved = "qiskit_ibm_runtime.accounts.management._DEFAULT_ACCOUNT_CONFIG_JSON_FILE"
    monkeypatch.setattr(saved, str(tmp_path / "none.json"))
    assert "Set QISKIT_IBM_TOKEN" in one_line(qassay("calibration", ibm.backend))


@pytest.mark.parametrize("missing", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_missing_aws_credentials(braket, qassay, monkeypatch, missing):
    monkeypatch.delenv(missing)
    assert "aws configure" in one_line(qassay("calibration", braket.backend))


def test_a_refused_ibm_key_is_not_repeated(ibm, qassay):
    ibm.fault_text = f"bad key {ibm.secrets[0]}"
    ibm.before["token"] += [400] * 5
    message = one_line(qassay("calibration", ibm.backend))
    assert "Set QISKIT_IBM_TOKEN" in message
    assert ibm.secrets[0] not in message


def test_refused_aws_keys_are_not_repeated(braket, qassay):
    braket.fault_text = "bad signature for " + " and ".join(braket.secrets)
    braket.before["device"].append(403)
    assert "bad signature for *** and *** and ***" in one_line(
        qassay("calibration", braket.backend)
    )


@pytest.mark.parametrize("ending", ["\r", "\n", " "])
def test_a_token_saved_with_its_line_end_is_refused_unseen(braket, qassay, monkeypatch, ending):
    monkeypatch.setenv("AWS_SESSION_TOKEN", braket.secrets[2] + ending)
    message = one_line(qassay("calibration", braket.backend))
    assert ("line end" in message, braket.secrets[2] in message) == (True, False)


def test_a_secret_is_hidden_where_its_line_end_is_escaped():
    assert scrubbed(repr("hunter2\r"), ["hunter2\r"]) == "'***\\r'"


def test_an_expired_token_is_the_users_to_renew(braket, qassay):
    braket.before["device"].append((400, {"__type": "ExpiredToken", "message": "expired"}))
    assert "Check your AWS credentials" in one_line(qassay("calibration", braket.backend))


def test_a_malformed_endpoint_is_named(braket, qassay, monkeypatch):
    monkeypatch.setenv("BRAKET_ENDPOINT", "not an address")
    assert "not an address" in one_line(qassay("calibration", braket.backend))


@pytest.mark.parametrize(
    ("backend", "message"),
    [
        ("ibm", "Name an IBM device"),
        ("ibm:fake_torrino", "nearest names are: fake_torino"),
        ("ibm:ibm_absent", "It has: ibm_standin"),
        ("braket:Garnet", "not a Braket device"),
        (f"braket:{QPU}2", "Check the device's ARN"),
        ("rigetti:x", "must start with: aer, braket, ibm"),
    ],
)
def test_a_wrong_name_says_what_would_be_right(ibm, braket, qassay, backend, message):
    assert message in one_line(qassay("calibration", backend))


@pytest.mark.parametrize(("state", "status"), [("OFFLINE", 4), ("RETIRED", 2)])
def test_a_device_that_takes_no_tasks(braket, qassay, state, status):
    braket.device_status = state
    assert state.lower() in one_line(qassay("calibration", braket.backend), status)


def test_a_dropped_connection_is_not_taken_for_a_wrong_name(ibm, qassay):
    ibm.before["backends"] += [429] * 3
    assert qassay("calibration", ibm.backend)[0] == 0


def test_calibration_writes_the_devices_own_figures(ibm, qassay, tmp_path):
    assert qassay("calibration", ibm.backend, "-o", "c.json")[0] == 0
    written, published = load_calibration(tmp_path / "c.json"), ibm.documents["properties"]
    qubit = {entry["name"]: entry["value"] for entry in published["qubits"][2]}
    assert written.qubits[2].readout_1_to_0 == qubit["prob_meas0_prep1"]
    assert written.qubits[2].readout_0_to_1 == qubit["prob_meas1_prep0"]
    assert written.qubits[2].t1_seconds == pytest.approx(qubit["T1"] * 1e-6)
    ratios = [
        written.fault_rate(Operation("cx", tuple(gate["qubits"]))) / gate["parameters"][0]["value"]
        for gate in published["gates"]
        if gate["gate"] == "cx"
    ]
    # More than 5/4 only where T1 and T2 rule out the published figure.
    assert min(ratios) == pytest.approx(5 / 4)
    typical = json.loads(qassay("calibration", ibm.backend, "--typical")[1])
    assert "qubits" not in typical
    assert typical["error_rate_2q"] == written.error_rate_2q
    assert ibm.jobs == []
