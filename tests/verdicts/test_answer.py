"""The sentence that a result opens with, from real runs, so that it follows their reasons."""

import json
import re
from pathlib import Path

import pytest
from reports.made_up import SOURCE, assertion, broken, place, result
from running import NOISY

import qassay as library
from qassay.configs.calibration import Calibration
from qassay.costs import Cost
from qassay.providers import registry
from qassay.verdicts.results import Result

RIGHT = "The program is right, as far as 1 assertion can tell"
TILTED = "qreg q[2]; ry(1) q[0]; cx q[0], q[1];"
FEW = "Too few shots to tell: about 8,000 would settle it."


@pytest.fixture(autouse=True)
def devices(monkeypatch):
    monkeypatch.setitem(registry._BUILT_IN, "sim", "devices:Simulated")


def run(text, **options):
    return library.verify(library.parse_program(text), seed=1, **options).result


def test_a_pass_says_what_it_rests_on():
    assert run(SOURCE).answer == f"{RIGHT}: simulation proves it, and the counts agree."
    assert run(SOURCE, backend="aer:exact").answer == f"{RIGHT}: simulation proves it."
    unproved = run(SOURCE, simulation=False).answer
    assert re.fullmatch(f"{RIGHT}: there is no proof, but a loss of .*% would .*", unproved)
    assert "phases aside" in run(SOURCE, equality="distribution").answer


def test_a_sample_of_inputs_is_not_passed_off_as_all():
    text = "qreg a[6]; qreg b[6]; forall a; cx a, b; assert b == old(a);"
    assert "on a sample of 2 inputs" in run(text, simulation=False, max_inputs=2).answer
    assert "sample" not in run(text, max_inputs=2).answer


def test_a_wrong_program_is_placed():
    found = run(SOURCE.replace("assert", "z q[1];\nassert"))
    assert found.answer.startswith(f"The program is wrong, most likely at {found.program}:6")


def test_a_failure_that_trusts_the_calibration_says_so():
    failure = assertion("fail", places=(place(4),))
    assert "unless the device is worse than its calibration" in result(failure).answer
    assert "unless" not in result(failure, noise="measured").answer


def test_a_proved_program_that_fails_on_a_device_is_not_called_wrong():
    found = run(SOURCE, backend="sim:worse", calibration=NOISY, noise="calibrated", shots=20_000)
    assert found.verdict == "fail"
    assert found.answer == f"{RIGHT}, but the device or its compiler failed it."


def test_one_proof_does_not_make_the_whole_program_right():
    found = result(assertion("fail", proved=True), assertion("inconclusive"))
    assert found.answer.startswith("The assertion at bell.qasm:6 is proved, but the device")
    assert "is wrong" in result(assertion("fail", proved=True), assertion("fail")).answer


def test_a_poor_device_is_named():
    poor = Calibration(error_rate_1q=0.2, error_rate_2q=0.4, error_rate_measurement=0.3)
    options = {"calibration": poor, "noise": "calibrated"}
    said = "the device was too poor to confirm the proof."
    assert run(SOURCE, **options).answer == f"{RIGHT}, but {said}"
    said = "The device was too poor to tell whether the program is right."
    assert run(SOURCE, simulation=False, **options).answer == said


@pytest.mark.slow
@pytest.mark.parametrize("noise", ["measured", "calibrated"])
def test_the_shots_that_it_asks_for_settle_it_at_the_price_that_it_gives(noise):
    text = f"{TILTED} assert-eq q {{ ry(1) q[0]; cx q[0], q[1]; }}"
    device = {"backend": "sim:honest:paid", "calibration": NOISY, "max_cost": 99, "noise": noise}
    first = run(text, shots=4, **device)
    shots, price = re.search(r"about ([\d,]+) shots .* about ([\d.]+) USD", first.answer).groups()
    second = run(text, shots=int(shots.replace(",", "")), **device)
    assert (first.verdict, second.verdict) == ("inconclusive", "pass")
    assert second.cost.usd == pytest.approx(float(price), rel=0.1)


def test_shots_are_called_free_only_where_they_are_known_to_be():
    def answer(**changes):
        return result(assertion("inconclusive", reason=FEW), slices=1, **changes).answer

    start = "About 8,000 shots a slice should tell whether the program is right"
    assert answer() == f"{start}, and shots are free here."
    assert answer(cost=Cost(usd=1.5)) == f"{start}, and they would cost about 3.00 USD."
    assert answer(program_id="") == answer(reused_slices=1) == f"{start}."


def test_more_shots_are_promised_only_if_they_would_settle_everything():
    def answer(reason):
        return result(*(assertion("inconclusive", reason=r) for r in (FEW, reason))).answer

    assert "too poor" in answer("Too noisy to pass at any shot count.")
    assert "it is not known how many" in answer("Too few shots for this much noise.")
    assert answer("It cannot be computed exactly.").startswith("This run cannot tell")


def test_a_comparison_keeps_its_terms(qassay):
    Path("a.qasm").write_text("qreg q[1]; z q[0];")
    Path("b.qasm").write_text("qreg q[1]; s q[0];")

    def answer(*flags):
        out = qassay("equiv", "a.qasm", "b.qasm", "--direct", "--json", *flags)[1]
        return json.loads(out)["results"][0]["answer"]

    assert answer().startswith("The two circuits differ")
    said = "The two circuits agree: simulation shows the same output for the input of all zeros."
    assert answer("--from-zero") == said


def test_an_error_says_nothing_of_the_program():
    assert broken().answer.startswith("The program was not judged")


def test_a_stored_result_has_its_answer_whether_or_not_that_was_stored():
    found = result(assertion("fail", places=(place(4),)))
    for stored in found.model_dump_json(), found.model_dump_json(exclude={"answer"}):
        assert Result.model_validate_json(stored).answer == found.answer
