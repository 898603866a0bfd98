import math

import numpy as np
import pytest
from exact import circuit_of, vector_text
from qiskit.quantum_info import Statevector, random_statevector
from running import BELL, NOISY, STATE_EXAMPLES, by_counts, check_slice, run_on_aer, verdicts

from qassay import Calibration, InputError, Thresholds, load_program, parse_program
from qassay.configs.calibration import NOISELESS, ONE_PERCENT
from qassay.methods.shot_plans import estimate_shots
from qassay.providers.aer import AerProvider
from qassay.providers.protocol import Request
from qassay.slicing.slicer import Slicer

IS_BELL = "assert-eq q {1, 0, 0, 1}\n"


def ghz(n, register="q"):
    return f"h {register}[0];" + "".join(
        f"cx {register}[{k}], {register}[{k + 1}];" for k in range(n - 1)
    )


def repeated(text, calibration, shots, runs, simulation=False):
    """Return the verdicts of many noisy runs of a program with one slice."""
    (found,) = Slicer(calibration).cut(parse_program(text))
    aer = AerProvider("", calibration)
    executables = [aer.compile(found.circuit, seed=0)]
    counts = (aer.results("", Request("", executables, shots, k * 10**6))[0] for k in range(runs))
    return [check_slice(found, run, calibration, simulation=simulation).verdict for run in counts]


def test_the_floor_counts_only_the_light_cone_and_follows_conditions():
    text = """qreg q[3]; creg c[1]; x q[2]; x q[0]; measure q[0] -> c[0];
    if(c==1) x q[1]; assert-eq q[1] {0, 1}"""
    for optimize in (True, False):
        (result,) = run_on_aer(text, calibration=NOISY, optimize=optimize).assertions
        assert result.floor == pytest.approx(0.999**3 * 0.98**2)
        assert result.observed == pytest.approx(0.96, abs=0.012)


def test_decay_and_specific_rates_act_on_aer_as_in_the_floor():
    changes = {"t": 0.02, "specific_gate_errors": {"ch": 0.2}}
    calibration = Calibration(**{**NOISELESS.model_dump(), **changes})
    text = "qreg q[2]; ch q[0], q[1]; assert-eq q {1, 0, 0, 0}"
    (result,) = run_on_aer(text, calibration=calibration, shots=20_000).assertions
    assert result.floor == pytest.approx(0.8 * math.exp(-0.02 * 4))
    # Three of a gate's fifteen faults leave 00 alone, and one of a wait's three leaves a 0.
    waiting = 1 - 2 / 3 * (1 - math.exp(-0.02))
    assert result.observed == pytest.approx((0.8 + 0.2 * 3 / 15) * waiting**4, abs=0.012)


def test_two_digit_amplitudes_do_not_fail_a_correct_program():
    gates = "ry(1.1) q; cx q[0], q[1]; rx(0.7) q; cx q[2], q[3]; cx q[1], q[2]; t q; ry(0.5) q;"
    operations = parse_program(f"qreg q[4]; {gates} assert-sup q;").circuit.operations
    state = vector_text(Statevector(circuit_of(operations, 4)), 2)
    assert verdicts(f"qreg q[4]; {gates} assert-eq q {{ {state} }}", shots=100_000) == ["pass"]


def test_probabilities_alone_miss_a_phase_and_say_so():
    (blind,) = run_on_aer(BELL + "z q[0];" + IS_BELL, equality="distribution").assertions
    (full,) = run_on_aer(BELL + "z q[0];" + IS_BELL).assertions
    assert (blind.verdict, blind.phases_checked) == ("pass", False)
    assert (full.verdict, full.phases_checked) == ("fail", True)


def test_where_undoing_is_too_noisy_probabilities_can_fail_but_not_pass():
    calibration = Calibration(error_rate_1q=0.001, error_rate_2q=0.3, error_rate_measurement=0)
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random(32))
    flat, uneven = vector_text(phases), vector_text(random_statevector(32, 1))
    trusting = {"calibration": calibration, "noise": "calibrated", "simulation": False}
    assert verdicts(f"qreg q[5]; h q; assert-eq q {{ {flat} }}", **trusting) == ["inconclusive"]
    (result,) = by_counts(
        f"qreg q[5]; h q; assert-eq q {{ {uneven} }}", calibration=calibration
    ).assertions
    assert (result.verdict, result.phases_checked) == ("fail", False)


def test_too_few_shots_and_too_much_noise_are_told_apart():
    (few,) = by_counts(BELL + IS_BELL, shots=4).assertions
    (deep,) = run_on_aer(
        BELL + "x q[0];" * 100 + IS_BELL, calibration=ONE_PERCENT, noise="calibrated"
    ).assertions
    assert (few.verdict, deep.verdict) == ("inconclusive", "inconclusive")
    assert "Too few shots" in few.reason
    assert "Too noisy" in deep.reason


LINE_CLUSTER = "qreg q[5]; h q;" + "".join(f"cz q[{k}], q[{k + 1}];" for k in range(4))
TWO_PAIRS = f"qreg q[2]; qreg r[2]; {ghz(2)} {ghz(2, 'r')}"
CORRECTED = f"qreg q[3]; creg c[1]; {ghz(3)} h q[2]; measure q[2] -> c[0]; if(c==1) z q[0];"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (f"qreg q[4]; {ghz(4)} assert-ent q[0], q[3];", "pass"),
        (f"qreg q[16]; {ghz(16)} assert-ent q[0], q[15];", "pass"),
        ("qreg q[30]; h q; cz q[3], q[20]; assert-ent q[3], q[20];", "pass"),
        (LINE_CLUSTER + "assert-ent q;", "pass"),
        ("qreg q[2]; ry(0.1) q[0]; cx q[0], q[1]; assert-ent q;", "pass"),
        (CORRECTED + "assert-ent q[0], q[1];", "pass"),
        (TWO_PAIRS + "assert-ent q, r;", "fail"),
        (TWO_PAIRS + "cz q[1], r[0]; cz q[1], r[0]; assert-ent q[1], r[0];", "fail"),
        (f"qreg q[3]; {ghz(3)} reset q[2]; assert-ent q[0], q[1];", "fail"),
    ],
    ids=range(9),
)
def test_entanglement_passes_by_measurement_and_fails_by_simulation(text, verdict):
    (result,) = run_on_aer(text).assertions
    assert result.verdict == verdict
    assert result.decided_by == ("measurement" if verdict == "pass" else "simulation")


def test_entanglement_passes_on_simulation_alone_only_without_noise():
    wide = f"qreg q[24]; {ghz(24)} assert-ent q;"
    assert verdicts(wide) + verdicts(wide, calibration=NOISY) == ["pass", "inconclusive"]
    assert verdicts(
        BELL + "assert-ent q;", calibration=Calibration.uniform(0.1), noise="calibrated"
    ) == ["inconclusive"]
    assert verdicts(BELL + "assert-ent q;", calibration=Calibration.uniform(0.5)) == [
        "inconclusive"
    ]


def test_a_failure_points_to_the_lines_since_the_last_assertion_that_held():
    text = """qreg q[3];
    h q[0];
    assert-eq q {1, 1, 0, 0, 0, 0, 0, 0}
    cx q[0], q[1];
    x q[2];
    z q[1];
    assert-eq q[0], q[1] {1, 0, 0, 1}"""
    failed = run_on_aer(text).assertions[1]
    assert (failed.last_held_line, sorted(failed.suspect_lines)) == (3, [4, 6])


def test_an_assertion_that_leant_on_a_failed_one_gets_its_own_slice():
    text = BELL + "z q[0];\n" + IS_BELL + "assert-sup q[0];"
    assert len(Slicer(NOISELESS).cut(parse_program(text))) == 1
    result = by_counts(text)
    assert [a.verdict for a in result.assertions] == ["fail", "pass"]
    assert result.slices == 2


def test_a_chained_test_that_the_device_gets_slightly_wrong_cannot_make_a_superposition():
    text = "qreg q[1]; ry(1.4) q; assert-eq q { ry(1.4) q; } ry(-1.4) q; assert-sup q;"
    (found,) = Slicer(NOISY).cut(parse_program(text))
    # The first passes within the noise, and its measurement spreads the second's outcomes.
    counts = {0b00: 9_320, 0b01: 80, 0b10: 450, 0b11: 150}
    result = check_slice(found, counts, NOISY, simulation=False)
    assert [a.verdict for a in result.assertions] == ["pass", "inconclusive"]


def test_a_chain_of_measurements_cannot_repair_small_bugs_that_add_up():
    def program(angle):
        steps = (f"ry({angle}) q; assert-eq q {{ ry({0.3 * k}) q; }}" for k in range(1, 13))
        return "qreg q[1];" + "".join(steps)

    device = Calibration(error_rate_1q=1e-4, error_rate_2q=1e-3, error_rate_measurement=5e-3)
    assert len(Slicer(device).cut(parse_program(program(0.3)))) == 1
    # Each step loses 0.1% of fidelity, which the noise hides, and all twelve lose 12%.
    found = verdicts(program(0.36), calibration=device, simulation=False)
    assert (found[0], found[-1]) == ("pass", "fail")


def test_past_simulation_only_a_body_that_repeats_the_program_is_chained():
    ladder = "h q[0];" + "".join(f"cx q[{k}], q[{k + 1}];" for k in range(23))
    for slip, slices in (("", 1), ("rz(0.01) q[0];", 2)):
        text = f"qreg q[24]; {ladder} {slip} assert-eq q {{ {ladder} }} h q; assert-sup q[3];"
        assert len(Slicer(NOISELESS).cut(parse_program(text))) == slices


@pytest.mark.parametrize("equality", ["undo", "distribution"])
@pytest.mark.slow
def test_faults_alone_cannot_pass_a_low_similarity(equality):
    text = "qreg q[1]; x q; assert-eq 0.1, q {1, 0}"
    options = {"calibration": NOISY, "equality": equality, "simulation": False}
    assert verdicts(text, noise="calibrated", **options) == ["inconclusive"]
    assert verdicts(text, noise="measured", **options) != ["pass"]


def test_the_optimiser_at_least_halves_the_slices_of_each_example():
    for path in STATE_EXAMPLES:
        program = load_program(path)
        assert 2 * len(Slicer(NOISY).cut(program)) <= len(Slicer(optimize=False).cut(program))


def test_chaining_needs_a_device_that_allows_it_and_is_quiet_enough():
    program = parse_program(BELL + IS_BELL + "x q;" + IS_BELL)
    slicers = Slicer(NOISELESS), Slicer(NOISELESS, dynamic=False), Slicer(Calibration.uniform(0.03))
    assert [len(slicer.cut(program)) for slicer in slicers] == [1, 2, 2]


def test_planned_shots_are_enough_on_a_noisy_simulator_and_not_wasteful():
    slices = Slicer(NOISY).cut(parse_program(BELL + IS_BELL))
    shots = estimate_shots([slices[0].experiment()], NOISY, Thresholds(), trials=1).shots
    buggy = BELL + f"rz({2 * math.asin(0.1**0.5)}) q[0];" + IS_BELL
    assert repeated(BELL + IS_BELL, NOISY, shots, 60, simulation=True).count("pass") >= 55
    assert repeated(buggy, NOISY, shots, 60).count("fail") >= 55
    assert repeated(buggy, NOISY, shots // 6, 60).count("fail") < 50


def test_without_a_proof_the_planned_shots_also_give_the_power_to_pass():
    slices = Slicer(NOISY, simulation=False).cut(parse_program(BELL + IS_BELL))
    shots = estimate_shots([slices[0].experiment()], NOISY, Thresholds(), trials=1).shots
    assert repeated(BELL + IS_BELL, NOISY, shots, 40).count("pass") >= 36
    assert "pass" not in repeated(BELL + IS_BELL, NOISY, shots // 2, 10)


@pytest.mark.parametrize("equality", ["undo", "distribution"])
def test_simulated_trials_confirm_each_plan(equality):
    text = BELL + "assert-sup q[0]; ry(0.4) q[0]; assert-ent q; ry(-0.4) q[0];" + IS_BELL
    slices = Slicer(NOISY, optimize=False, equality=equality).cut(parse_program(text))
    estimate = estimate_shots([s.experiment() for s in slices], NOISY, Thresholds(), trials=400)
    assert estimate.shots
    for item in estimate.assertions:
        assert item.correct_passed >= 0.92
        assert item.kind == "ent" or item.bug_failed >= 0.92


@pytest.mark.slow
def test_aer_holds_wide_simple_slices_and_refuses_wide_hard_ones():
    wide = f"qreg q[40]; {ghz(40)}"
    assert verdicts(f"{wide} assert-eq q {{ {ghz(40)} }}", shots=200) == ["pass"]
    assert verdicts(f"{wide} t q[7]; assert-eq q {{ {ghz(40)} s q[2]; }}", shots=200) == ["fail"]
    (found,) = Slicer().cut(parse_program(wide + f"t q; {ghz(40)}" * 30 + "assert-sup q;"))
    with pytest.raises(InputError, match="needs 40 qubits, but Aer holds 28"):
        AerProvider("").compile(found.circuit, seed=0)


@pytest.mark.slow
def test_a_correct_program_with_twenty_assertions_rarely_fails_on_its_floor():
    """With readout faults alone, every fault shows, so the device is as bad as it may be."""
    calibration = Calibration(error_rate_1q=0, error_rate_2q=0, error_rate_measurement=0.03)
    program = parse_program(BELL + ("x q;" + IS_BELL) * 20)
    slices = Slicer(calibration, optimize=False).cut(program)
    random = np.random.default_rng(0)

    def fails(found):
        drawn = random.multinomial(2_000, np.kron([0.97, 0.03], [0.97, 0.03]))
        return check_slice(found, dict(enumerate(map(int, drawn))), calibration).verdict == "fail"

    assert sum(any(map(fails, slices)) for _ in range(200)) <= 0.05 * 200 + 3
