"""`score`, against exact simulation of each mutant and against real runs."""

import json
from dataclasses import replace

import numpy as np
import pytest
from adequacy.making import mutated, mutated_text, random_program
from exact import in_one_group, load_with_qiskit, reduced_state
from qiskit.quantum_info import DensityMatrix, Statevector
from running import BELL, EXAMPLES, NOISY, by_counts, run_on_aer

from qassay import Calibration, InputError, load_program, parse_program, score
from qassay.adequacy.mutation_score import FailingProgramError, Mutants
from qassay.adequacy.timeline import Timeline
from qassay.circuits.convert import to_qiskit
from qassay.circuits.model import Circuit
from qassay.circuits.qasm import to_qasm
from qassay.mutation.mutants import generate_mutants
from qassay.simulation.edits import state_vectors

KINDS = ["part", "ent", "sup", "vector", "circuit"]


def scored(text, **options):
    return score(parse_program(text, require_assertions=False), **options)


def exact_reading(program, assertion):
    before = replace(program.circuit, operations=program.circuit.operations[: assertion.position])
    circuit = load_with_qiskit(to_qasm(before, program.registers, program.classical_registers))
    if assertion.kind == "ent":
        return float(in_one_group(circuit, assertion.targets))
    state = reduced_state(circuit, list(assertion.targets))
    if assertion.kind == "sup":
        return state.probabilities().max()
    body = to_qiskit(Circuit(len(assertion.targets), 0, assertion.payload.preparation))
    wanted = Statevector(
        body if assertion.payload.vector is None else list(assertion.payload.vector)
    )
    return np.trace(state.data @ DensityMatrix(wanted).data).real


def assert_readings_are_exact(program, sample):
    timeline = Timeline(program)
    mutants = Mutants.of(timeline, seed=1, sample=None)
    readings = timeline.read(mutants.groups, timeline.monitors)
    for row in np.random.default_rng(0).choice(len(mutants.members), sample, replace=False):
        edited = mutated(program, mutants.members[row])
        exact = [exact_reading(edited, assertion) for assertion in edited.assertions]
        assert [values[row] for values in readings] == pytest.approx(exact, abs=1e-7)


@pytest.mark.parametrize(("seed", "most_bras"), [(0, 48), (1, 0), (2, 4)])
def test_walking_back_and_ahead_both_read_what_qiskit_does(seed, most_bras, monkeypatch):
    monkeypatch.setattr(state_vectors, "_MAX_BRAS", most_bras)
    text = random_program(np.random.default_rng(seed), 4, 15, KINDS)
    assert_readings_are_exact(parse_program(text), 6)


def test_a_long_way_ahead_on_more_wires_than_are_fused_is_exact():
    text = random_program(np.random.default_rng(5), 6, 70, ["sup"])
    assert_readings_are_exact(parse_program(text), 6)


def test_measurements_resets_and_conditions_are_followed():
    text = (EXAMPLES / "teleportation.qasm").read_text()
    text += "reset message[0]; if (x_bit == 0) h message[0]; assert-sup message;"
    assert_readings_are_exact(parse_program(text), 15)


def test_equivalent_mutants_are_those_that_leave_the_state_alone():
    program = parse_program(random_program(np.random.default_rng(1), 3, 6, ["circuit"]))
    original = Statevector(to_qiskit(program.circuit))
    losses = {
        m.id: 1 - abs(original.inner(Statevector(to_qiskit(mutated(program, m).circuit)))) ** 2
        for m in generate_mutants(program.circuit, also=["all"])
    }
    found = score(program)
    changing = {name: loss for name, loss in losses.items() if loss > 1e-9}
    assert {m.id: m.loss for m in found.mutants} == pytest.approx(changing, abs=1e-8)
    assert found.equivalent == len(losses) - len(changing) > 0


def test_a_phase_on_a_measured_qubit_is_equivalent():
    found = scored(
        "qreg q[2]; creg c[1]; h q[0]; measure q[0] -> c[0]; x q[1]; assert-eq q[1] {0, 1}"
    )
    edits = {mutant.edit for mutant in found.mutants}
    assert "add x q[0] at the end" in edits
    assert "add z q[0] at the end" not in edits


@pytest.mark.parametrize(
    ("seed", "kinds"),
    [(0, ["circuit", "sup"]), (3, ["sup", "vector", "ent"]), (4, ["part", "loose"])],
)
@pytest.mark.slow
def test_confident_predictions_come_true_in_noisy_runs(seed, kinds):
    random = np.random.default_rng(seed)
    program = parse_program(random_program(random, 4, 30, kinds))
    options = {"calibration": NOISY, "shots": 1_000}
    mutants = {m.id: m for m in generate_mutants(program.circuit, also=["all"])}
    found = score(program, **options).mutants
    for verdict, group in (
        (True, [m for m in found if m.probability > 0.999]),
        (False, [m for m in found if m.probability < 0.001]),
    ):
        for index in random.choice(len(group), 3, replace=False):
            result = by_counts(mutated_text(program, mutants[group[index].id]), **options)
            assert (result.verdict == "fail") is verdict, group[index]


@pytest.mark.parametrize("name", ["grover", "teleportation"])
def test_slices_and_shots_are_those_of_a_run(name):
    text = (EXAMPLES / f"{name}.qasm").read_text()
    found, result = scored(text, calibration=NOISY), run_on_aer(text, calibration=NOISY)
    assert (found.slices, found.shots) == (result.slices, result.shots)


def test_without_assertions_every_mutant_is_unobserved():
    found = scored(BELL)
    assert (found.score, found.killed) == (0, 0)
    assert {mutant.reason for mutant in found.survivors} == {"unobserved"}


def test_gates_after_the_last_assertion_are_unobserved():
    found = scored(BELL + "assert-eq q {1, 0, 0, 1}\nt q[1];\n")
    assert {(m.line, m.reason) for m in found.survivors} == {(3, "unobserved"), (5, "unobserved")}
    assert all("at the end" in m.edit for m in found.survivors if m.line == 3)


def test_a_small_angle_needs_shots_and_is_hidden_by_noise():
    text = "qreg q[1];\nh q[0];\nrz(0.02) q[0];\nassert-eq q { h q[0]; rz(0.02) q[0]; }"

    def removal(**options):
        return next(m for m in scored(text, **options).mutants if m.id == "remove-2")

    # One shot in 10,000 shows it, and one such shot fails it.
    assert removal().probability == pytest.approx(1 - np.cos(0.01) ** 8_000, abs=1e-3)
    assert (removal().reason, removal().shots) == ("shots", 50_000)
    assert removal(shots=50_000).reason is None
    assert removal(calibration=NOISY).reason == "noise"


def test_a_phase_blind_test_does_not_observe_phases():
    found = scored(BELL + "assert-eq q {1, 0, 0, 1}", equality="distribution")
    reasons = {mutant.edit: mutant.reason for mutant in found.mutants}
    assert reasons["add z q[0] at the end"] == "unobserved"
    assert reasons["add x q[0] at the end"] is None


def test_an_assertion_that_cannot_pass_is_marked():
    found = scored(BELL + "assert-eq q {1, 0, 0, 1}", calibration=Calibration.uniform(0.2))
    assert not found.assertions[0].can_pass


def test_a_mutant_inside_a_gate_has_that_line_and_its_call():
    found = score(load_program(EXAMPLES / "grover.qasm"))
    assert {m.calls for m in found.mutants if m.edit.startswith("remove ccx")} == {(27,)}
    assert {m.line for m in found.mutants if m.edit.startswith("remove ccx")} == {10}


def test_idle_qubits_do_not_count_towards_the_limit():
    found = scored("qreg q[127]; h q[5]; cx q[5], q[99]; assert-eq q[5], q[99] {1, 0, 0, 1}")
    assert (found.score, found.total) == (1, scored(BELL + "assert-eq q {1, 0, 0, 1}").total)


def test_a_failing_program_gets_no_score():
    with pytest.raises(FailingProgramError, match=r"program\.qasm:4: this assertion does not hold"):
        scored(BELL + "assert-eq q {1, 0, 0, -1}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("qreg q[1001]; h q;", "1,001 qubits, but the limit"),
        ("qreg q[1];" + "h q;" * 5_001, "5,001 operations, but the limit"),
        ("qreg q[2];", "no gates"),
    ],
)
def test_programs_past_a_limit_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        scored(text)


def test_too_much_work_is_refused_and_a_sample_is_not(monkeypatch):
    monkeypatch.setattr("qassay.adequacy.timeline.MAX_SECONDS", 6e-4)
    program = parse_program(random_program(np.random.default_rng(5), 6, 70, ["sup"]))
    with pytest.raises(InputError, match="--sample"):
        score(program)
    found = score(program, sample=2)
    assert found.total + found.equivalent == 2
    assert "sample of 2" in found.notes[0]


def test_the_command_gates_on_the_score_and_prints_json(qassay):
    program = EXAMPLES / "teleportation.qasm"
    status, out, err = qassay("score", program, "--json", "--min-score", "0.95")
    document = json.loads(out)
    assert (status, "below --min-score 0.95" in err) == (1, True)
    assert document["score"] == 1 - len(document["survivors"]) / document["total"]
    assert {survivor["reason"] for survivor in document["survivors"]} == {"unobserved"}
    status, out, _ = qassay("score", program, "--min-score", "0.9")
    assert status == 0
    assert "19/19 | ry(2*pi/3) message[0];" in out


@pytest.mark.parametrize(
    "flags",
    [["--min-score", "90"], ["--html", "p.qasm"], ["--backend", "nobody"], ["--sample", "0"]],
)
def test_bad_options_exit_2_and_lose_nothing(qassay, tmp_path, flags):
    (tmp_path / "p.qasm").write_text(BELL)
    assert qassay("score", "p.qasm", *flags)[0] == 2
    assert (tmp_path / "p.qasm").read_text() == BELL


def test_on_a_device_snapshot_it_uses_the_compiled_slice_and_its_shots(qassay, tmp_path):
    (tmp_path / "p.qasm").write_text(
        "qreg q[3]; h q; ccx q[0], q[1], q[2]; t q; assert-eq q { h q; t q; }"
    )
    flags = "p.qasm", "--backend", "ibm:fake_manila", "--seed", "1", "--json"
    found = json.loads(qassay("score", *flags)[1])
    (result,) = json.loads(qassay("run", *flags, "--direct")[1])["results"]
    assert (found["noisy"], found["shots"]) == (True, result["shots"])
    assert found["two_qubit_gates"] >= 6
    assert "noise" in {survivor["reason"] for survivor in found["survivors"]}


def test_idle_decay_is_counted_on_where_it_is_simulated():
    decaying = {"t1_seconds": 1e-4, "duration_seconds": {"gate_1q": 1e-6}}
    calibration = Calibration.model_validate(NOISY.model_dump() | decaying)
    text = "qreg q[2];\nh q[0];\n" + "x q[1];" * 30 + "\nassert-eq q { h q[0]; }"
    reasons = {m.edit: m.reason for m in scored(text, calibration=calibration).mutants}
    for gate, caught in ("s", True), ("rz(0.3)", False):
        mutant = text.replace("h q[0];\n", f"h q[0]; {gate} q[0];\n")
        assert (by_counts(mutant, calibration=calibration).verdict == "fail") == caught
    assert reasons["add s q[0] at the end"] is None
