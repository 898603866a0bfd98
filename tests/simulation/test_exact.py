"""aer:exact against Qiskit's own answers, and on states that need each of its simulations."""

import random as pyrandom
from dataclasses import replace

import numpy as np
import pytest
from exact import branches, random_gate, random_program
from qiskit import qasm3
from qiskit.quantum_info import SparsePauliOp
from running import BELL, run_on_aer

from qassay import parse_program
from qassay.language.conditions import Apply, Operand, holds
from qassay.methods.proofs import prove
from qassay.simulation import program_state
from qassay.simulation.budget import Budget
from qassay.simulation.engines.table import ENGINES, STABILIZER
from qassay.simulation.inputs import InputBatch
from qassay.simulation.logic.arithmetic import truth
from qassay.simulation.logic.planes import unpacked

CLIFFORD = ["h", "s", "x", "cx", "cz", "sx", "swap"]
REVERSIBLE = ["x", "cx", "ccx", "cswap", "t", "y", "rccx", "swap"]


def decided(text):
    program = parse_program(text)
    return [prove(program, assertion) for assertion in program.assertions]


def settled(text):
    return [check.verdict for check in decided(text)]


@pytest.mark.parametrize("seed", range(30))
def test_states_get_the_verdicts_that_qiskit_gives(seed):
    text, truths = random_program(seed)
    assert settled(text) == ["pass" if holds else "fail" for holds in truths]


def dynamic_code(random, names):
    """Return OpenQASM 3 on four qubits that measures, resets and branches in every way."""

    def statement():
        op = random_gate(random, 4, names)
        angles = f"({', '.join(map(str, op.params))})" if op.params else ""
        gate = f"{op.name}{angles} {', '.join(f'q[{qubit}]' for qubit in op.qubits)};"
        qubit = f"q[{op.qubits[0]}]"
        return random.choice([gate, f"d = measure {qubit};", f"reset {qubit};"], p=[0.8, 0.1, 0.1])

    lines = ['OPENQASM 3; include "stdgates.inc"; qubit[4] q; bit[2] c; bit d;', "h q[0]; h q[2];"]
    lines += ["c[0] = measure q[0]; c[1] = measure q[1]; d = measure q[3];"]
    for _ in range(12):
        measure = f"c[{random.integers(2)}] = measure q[{random.integers(4)}];"
        branch = f"if (c == {random.integers(4)}) {{ {statement()} }} else {{ {statement()} }}"
        single = f"if (c[{random.integers(2)}]) {{ {statement()} }}"
        lines.append(
            random.choice([statement(), measure, branch, single], p=[0.6, 0.1, 0.15, 0.15])
        )
    return "\n".join(lines) + "\n"


ALONE = [
    "chosen",
    "medium factors",
    "dense",
    "many terms",
    "stabilizer",
    "matrix product",
    "near Clifford",
]


@pytest.mark.parametrize("engine", ALONE)
@pytest.mark.parametrize("seed", range(4))
def test_conditions_and_observables_get_qiskits_values(seed, engine, monkeypatch):
    random = np.random.default_rng(seed)
    if alone := [replace(e, suits=lambda load: True) for e in ENGINES if e.name == engine]:
        monkeypatch.setattr(program_state, "ENGINES", alone)
    clifford = engine == "stabilizer"
    code = dynamic_code(random, CLIFFORD if clifford else [*CLIFFORD, "ry", "ccx", "t", "crx"])
    if clifford:  # It branches only on Paulis.
        plain = [line for line in code.splitlines() if not line.startswith("if")]
        code = "\n".join([*plain, "if (c[0]) y q[1]; if (d) { z q[2]; } else { x q[0]; }", ""])
    found = branches(qasm3.loads(code))
    claims, truths = [], []
    for condition in "q % 3 == c", "q[0] == d", "c < 3 or q != 7", "(q ^ c) & 2 == 0":
        text = condition.replace("or", "||").replace("(q ^ c) & 2", "((q ^ c) & 2)")
        chance = sum(
            share
            for bits, state in found.items()
            for q, share in enumerate(state.data.diagonal().real)
            if eval(condition.replace("q[0]", "q % 2"), {"q": q, "c": bits % 4, "d": bits // 4})
        )
        bound = round(random.random(), 3) + 0.0001
        claims += [f"assert {text};", f"assert-prob ({text}) >= {bound};"]
        truths += [(chance > 1 - 1e-9, chance), (chance >= bound, chance)]
    for _ in range(3):
        labels = ["".join(random.choice([*"IXYZZ"], 3)) + random.choice([*"XYZ"]) for _ in range(4)]
        weights = random.uniform(0.1, 1, 4).round(3)
        matrix = SparsePauliOp(labels, weights).to_matrix()
        value = sum((matrix @ state.data).trace().real for state in found.values())
        products = ("*".join(f"{p}(q[{k}])" for k, p in enumerate(word[::-1])) for word in labels)
        terms = " + ".join(f"{w}*{product}" for w, product in zip(weights, products, strict=True))
        off = random.choice([0.0099, -0.0099, 0.0101, -0.0101])
        claims.append(f"assert-expect {terms} == {value + off:.9f} +- 0.01;")
        truths.append((abs(off) < 0.01, value))
    for check, (holds_, value) in zip(decided(code + "\n".join(claims)), truths, strict=True):
        assert check.verdict == ("pass" if holds_ else "fail"), check.text
        assert check.found["value"] == pytest.approx(value, abs=1e-8), check.text


def random_expression(random, operands, depth):
    if not depth or random.random() < 0.1:
        return random.choice([*operands, *operands, random.randrange(9)])
    op = random.choice(
        [
            "+",
            "-",
            "*",
            "/",
            "%",
            "&",
            "|",
            "^",
            "==",
            "!=",
            "<",
            "<=",
            ">",
            ">=",
            "&&",
            "||",
            "!",
            "~",
            "neg",
            "popcount",
            "<<",
            ">>",
            "**",
        ]
    )
    args = [random_expression(random, operands, depth - 1) for _ in range(2)]
    if op in ("<<", ">>", "**"):
        args[1] = random.choice([0, 1, 2, 3, 3, operands[-1]])
    return Apply(op, tuple(args[: 1 if op in ("!", "~", "neg", "popcount") else 2]))


def test_conditions_as_logic_gates_agree_with_integers():
    random, batch = pyrandom.Random(0), InputBatch.counting(range(9), 0, 512)
    operands = [Operand("a", (0, 1, 2, 3)), Operand("b", (4, 5, 6)), Operand("c", (7, 8))]
    planes = {part: [batch.planes[k] for k in part.indices] for part in operands}
    values = {p: np.arange(512) >> p.indices[0] & 2 ** len(p.indices) - 1 for p in operands}
    for _ in range(600):
        value = random_expression(random, operands, 3)
        condition = random.choice([value, Apply("&", (value, 1 << random.randrange(6)))])
        found = unpacked(truth(condition, planes, Budget(60)), 512)
        assert (found == holds(condition, values)).all(), condition


def chain(width, first="h q[0];"):
    return f"qreg q[{width}]; {first} " + " ".join(
        f"cx q[{k}], q[{k + 1}];" for k in range(width - 1)
    )


def brickwork(width, depth, angle=0.7):
    layers = (
        f"ry({angle + layer}) q; "
        + " ".join(f"cx q[{k}], q[{k + 1}];" for k in range(layer % 2, width - 1, 2))
        for layer in range(depth)
    )
    return " ".join(layers)


@pytest.mark.parametrize(
    "first", ["h q[0];", "h q[0]; t q[0]; tdg q[0];"], ids=["clifford", "sparse"]
)
@pytest.mark.slow
def test_a_ghz_state_of_a_hundred_qubits_is_decided(first):
    body = chain(100).partition(";")[2]
    claims = f"""assert-eq q {{ {body} }} assert-sup q; assert-ent q[0], q[99];
        assert q == 0 || q == 2**100 - 1; assert-prob (q == 0) == 0.5 +- 0.001;
        assert-expect X(q) == 1;"""
    assert settled(chain(100, first) + claims) == ["pass"] * 6
    broken = chain(100, first).replace("cx q[70], q[71];", "")
    assert settled(broken + claims) == ["fail", "pass", "fail", "fail", "pass", "fail"]


@pytest.mark.slow
def test_a_wide_shallow_state_is_decided_by_light_cones():
    claims = f"assert-eq q {{ {brickwork(60, 2)} }} assert-sup q; assert-ent q[3], q[6];"
    assert settled(f"qreg q[60]; {brickwork(60, 2)} {claims}") == ["pass"] * 3
    assert settled(f"qreg q[60]; {brickwork(60, 2)} rz(0.01) q[40]; {claims}")[0] == "fail"


def test_syndromes_that_are_random_but_equal_are_compared_at_any_width():
    code = "qreg q[80]; creg a[80]; creg b[80]; h q; s q; measure q -> a; {} measure q -> b;"
    assert settled(code.format("z q;") + "assert a == b;") == ["pass"]
    assert settled(code.format("h q[61];") + "assert a == b;") == ["fail"]


@pytest.mark.parametrize("width", [14, 40])
def test_an_ancilla_that_is_dirty_for_one_basis_state_fails(width):
    up = [f"ccx w[{k}], q[{k + 1}], w[{k + 1}];" for k in range(width - 1)]
    work = ["cx q[0], w[0];", *up]
    code = f"qreg q[{width}]; qreg w[{width}]; qreg anc[1]; h q; {' '.join(work)}"
    code += f"cx w[{width - 1}], anc[0]; {' '.join(work[::-1])} assert w == 0; assert anc == 0;"
    clean, dirty = decided(code)
    assert (clean.verdict, dirty.verdict) == ("pass", "fail")
    assert f"{2**-width:.3g}" in dirty.reason and dirty.found["seen"] == "anc = 1"
    if width == 14:
        assert settled(code + "assert-eq anc { 1, 0 }")[-1] == "fail"


def test_measured_qubits_are_not_entangled_and_a_mixed_group_is_not_judged():
    ghz = chain(3) + "creg c[1];"
    assert settled(ghz + "measure q[2] -> c[0]; assert-ent q[0], q[1];") == ["fail"]
    swapped = ghz + "h q[2]; measure q[2] -> c[0]; {} assert-ent q[0], q[1];"
    assert settled(swapped.format("")) == ["inconclusive"]
    assert settled(swapped.format("if(c==1) z q[0];")) == ["pass"]


@pytest.mark.slow
def test_what_cannot_be_computed_is_inconclusive_with_its_cause():
    text = f"qreg q[40]; {brickwork(40, 30)} assert-prob (q[20] == 1) >= 0.1;"
    (found,) = run_on_aer(text, "aer:exact").assertions
    assert found.verdict == "inconclusive" and "more than 24 qubits" in found.reason


def test_no_shots_are_taken_and_noise_is_ignored():
    from running import NOISY

    text = BELL + "assert-eq q { 1, 0, 0, 1 }\nassert-eq q { 1, 0, 0, -1 }"
    result = run_on_aer(text, "aer:exact", calibration=NOISY, shots=5, noise="measured")
    assert result.shots == 0 and "not used" in result.notes[0]
    assert [(a.verdict, a.fidelity, a.decided_by) for a in result.assertions] == [
        ("pass", 1, "simulation"),
        ("fail", 0, "simulation"),
    ]
    assert sorted(result.assertions[1].suspect_lines) == [2, 3]
    blind = run_on_aer(text, "aer:exact", equality="distribution").assertions
    assert [(a.verdict, a.phases_checked) for a in blind] == [("pass", False)] * 2


def test_a_shallow_state_too_wide_for_any_light_cone_is_decided_as_a_matrix_product():
    undone = " ".join(f"{gate};" for gate in reversed(brickwork(40, 6).split(";")[:-1]))
    code = f"qreg q[40]; {brickwork(40, 6)} {undone.replace('ry(', 'ry(-')} rx(0.2) q[7];"
    (found,) = decided(code + "assert-expect Z(q) >= 0.9;")
    assert found.found["value"] == pytest.approx(np.cos(0.2))


def test_rounded_quarter_turns_do_not_pass_for_exact_ones():
    # Each is 3e-7 short, so together they lose 4e-7 of fidelity.
    code = chain(14) + "rz(1.570796) q[0];" * 4000 + f"assert-eq q {{ {chain(14)[11:]} }}"
    assert settled(code) == ["fail"]


def test_a_random_bit_that_only_an_if_reads_stays_random_in_a_wide_circuit():
    code = chain(16, "qreg a[1]; creg c[1]; h a; measure a -> c; if(c==1) x q[0];")
    never, half = decided(code + "assert q[15] == 0; assert-prob (q[15] == 1) >= 0.4;")
    assert (never.verdict, half.verdict, half.found["value"]) == ("fail", "pass", 0.5)


def printed_ghz(width, turn):
    """Return a GHZ state in a device's gates, with its quarter turns written as `turn`."""
    h = f"rz({turn}) q[{{0}}]; sx q[{{0}}]; rz({turn}) q[{{0}}];".format
    links = (f"{h(k + 1)} cz q[{k}], q[{k + 1}]; {h(k + 1)}" for k in range(width - 1))
    return f"qreg q[{width}]; {h(0)} {' '.join(links)}"


@pytest.mark.parametrize(("width", "turn"), [(60, "1.570796"), (200, "1.5707963")])
def test_a_wide_clifford_circuit_is_decided_with_its_angles_as_other_tools_print_them(width, turn):
    claims = "assert-expect X(q) == 1; assert q[0] == q[-1]; z q[7]; assert-expect X(q) == 1;"
    assert settled(printed_ghz(width, turn) + claims) == ["pass", "pass", "fail"]


@pytest.mark.parametrize("width", [3, 40])
def test_a_rounded_angle_gets_the_same_verdict_at_any_width(width):
    ladder = "".join(f"cx q[{k}], q[{k + 1}];" for k in range(width - 1))
    claims = "assert-prob (q[-1] == 1) >= 0.5; assert-prob (q[-1] == 1) >= 0.4999998;"
    wrong, right = decided(f"qreg q[{width}]; ry(1.570796) q[0]; {ladder} {claims}")
    assert (wrong.verdict, right.verdict) == ("fail", "pass")
    assert wrong.found["value"] == pytest.approx(np.sin(1.570796 / 2) ** 2, abs=1e-11)


def test_a_bound_within_the_rounding_needs_an_engine_that_does_not_round(monkeypatch):
    monkeypatch.setattr(program_state, "ENGINES", [STABILIZER])
    claims = [f"assert-prob (q[49] == 1) {bound};" for bound in ("== 0.5", "> 0.4999", "> 0.5001")]
    found = settled(printed_ghz(50, "1.5707963") + " ".join(claims))
    assert found == ["inconclusive", "pass", "fail"]


def test_slight_turns_that_add_up_over_many_wires_are_not_let_go():
    code = chain(200) + "rz(9e-7) q;" * 60 + "assert-expect X(q) == 1;"
    (found,) = decided(code)
    assert found.verdict == "fail"
    assert found.found["value"] == pytest.approx(np.cos(200 * 60 * 9e-7), abs=1e-9)
