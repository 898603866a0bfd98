"""The cookbook's programs pass, and each bug that it names is caught by the assertion it names."""

import pytest
from running import EXAMPLES, run_on_aer

GROVER, H2, CODE = "grover_success", "h2_energy", "repetition_code"


def judged(name, old, new, backend):
    text = (EXAMPLES / f"{name}.qasm").read_text(encoding="utf-8")
    assert old in text
    return run_on_aer(text.replace(old, new, 1), backend).assertions


@pytest.mark.parametrize(
    ("old", "new", "a", "b", "seen"),
    [
        ("cx a[0], b[1];", "", 1, 1, "b = 0"),
        ("ccx c, b, a; cx a, c; cx c, b;", "cx a, c; cx c, b;", 1, 0, "a = 0, anc = 1"),
        ("//% assert", "cx a[1], anc[0];\n//% assert", 2, 0, "b = 2, a = 2, anc = 1"),
    ],
)
def test_the_adders_bugs_fail_for_the_stated_inputs(old, new, a, b, seen):
    (found,) = judged("adder", old, new, "aer")
    assert found.counterexample == {"a": a, "b": b} and seen in found.seen


@pytest.mark.parametrize("backend", ["aer", "aer:exact"])
@pytest.mark.parametrize(
    ("name", "old", "new", "verdict", "value"),
    [
        (GROVER, "", "", "pass", 25 / 32),
        (GROVER, "x b; ccz a, b, c; x b;", "x a; ccz a, b, c; x a;", "fail", 0.03),
        (H2, "", "", "pass", -1.137),
        (H2, "-0.2235", "0.2235", "fail", -1.057),
        (H2, "ry(-0.2235) q[1];", "", "pass", -1.117),
    ],
)
def test_the_stated_values(name, old, new, verdict, value, backend):
    first, last = judged(name, old, new, backend)
    assert (first.verdict, last.verdict) == ("pass", verdict)
    assert last.value_low - 0.002 <= value <= last.value_high + 0.002


@pytest.mark.parametrize("backend", ["aer", "aer:exact"])
@pytest.mark.parametrize(
    ("old", "new", "first_to_fail"),
    [
        ("", "", None),
        ("cx d1, a1;", "cx d0, a1;", 0),
        ("reset anc;", "", 0),
        ("measure anc -> syn1;", "measure anc[0] -> syn1[0]; measure data[2] -> syn1[1];", 0),
        ("(syn2 == 3) x data[1]", "(syn2 == 3) x data[2]", 1),
        ("reset anc;", "reset anc; creg peek[1]; measure data[0] -> peek[0];", 2),
        ("reset anc;", "reset anc; z data[2];", 2),
    ],
)
def test_each_fact_about_the_code_catches_its_bugs(old, new, first_to_fail, backend):
    verdicts = [found.verdict for found in judged(CODE, old, new, backend)]
    assert verdicts[:first_to_fail] == ["pass"] * (3 if first_to_fail is None else first_to_fail)
    assert first_to_fail is None or verdicts[first_to_fail] == "fail"
