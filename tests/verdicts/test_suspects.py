"""The lines that a failure points to always hold the bug."""

from pathlib import Path

import numpy as np
import pytest
from running import EXAMPLES, run_on_aer


@pytest.mark.parametrize("between", ["assert-sup q;", "assert-eq 0.5, flag {1, -1}"])
def test_only_an_exact_equality_clears_earlier_lines(between):
    lines = (EXAMPLES / "tutorial" / "search.qasm").read_text().split("\n")
    lines.insert(24, between)
    held, failed = run_on_aer("\n".join(lines)).assertions
    assert (held.verdict, failed.verdict, failed.last_held_line) == ("pass", "fail", None)
    assert 17 in failed.suspect_lines


def test_an_equality_clears_only_the_qubits_that_it_pins():
    text = """qreg q[2];
    h q[0];
    x q[1];
    assert-eq q[0] {1, 1}
    cx q[0], q[1];
    assert-eq q {1, 0, 0, 1}"""
    assert sorted(run_on_aer(text).assertions[1].suspect_lines) == [3, 5]


@pytest.mark.parametrize("seed", range(12))
def test_a_stray_gate_is_always_among_the_suspects(seed):
    random = np.random.default_rng(seed)
    so_far, lines = {0: "", 2: ""}, ["qreg q[4];"]
    for _ in range(6):
        k = int(random.choice([0, 2]))
        lines.append(f"ry({random.uniform(0.5, 2.5):.3f}) q[{k}]; cx q[{k}], q[{k + 1}];")
        so_far[k] += lines[-1]
        pinned = f"assert-eq q[{k}], q[{k + 1}] {{ {so_far[k]} }}"
        lines.append(pinned if random.random() < 0.5 else f"assert-sup q[{k}];")
    at = int(random.integers(1, len(lines)))
    lines.insert(at, f"rx(2) q[{random.integers(4)}];")
    lines.append(f"assert-eq q {{ {so_far[0]} {so_far[2]} }}")
    failed = [a for a in run_on_aer("\n".join(lines)).assertions if a.verdict == "fail"]
    assert failed
    assert all(at + 1 in assertion.suspect_lines for assertion in failed)


def test_lines_of_an_include_are_suspects_too(qassay):
    Path("pair.inc").write_text("gate pair a, b {\n  h a;\n  cx b, a; // the bug\n}\n")
    Path("p.qasm").write_text(
        'include "pair.inc";\nqreg q[2];\npair q[0], q[1];\nassert-eq q {1, 0, 0, 1}'
    )
    status, out, _ = qassay("run", "p.qasm", "--direct", "--out", "out", "--junit", "j.xml")
    assert status == 1
    assert "pair.inc:3" in out
    assert "pair.inc:3" in Path("j.xml").read_text()
    assert 'suspect" data-line="3"><code>  cx b, a;' in Path("out/report.html").read_text()
