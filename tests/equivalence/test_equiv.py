"""`assert-equiv`, `qassay equiv` and `verify_equivalent`, as a user meets them."""

import json

import devices
import pytest
from qiskit import AncillaRegister, QuantumCircuit, QuantumRegister, qasm2, qasm3, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import C3XGate, CCXGate, MCPhaseGate, RCCXGate
from qiskit.circuit.random import random_circuit
from qiskit.synthesis import synth_qft_full
from qiskit.transpiler import CouplingMap
from running import EXAMPLES, NOISY, run_on_aer, verdicts

import qassay
from qassay import InputError, parse_program, verify_equivalent
from qassay.cli.main import main
from qassay.equivalence.decision import EquivalenceDecision
from qassay.methods import equivalence

FLIPPED = "gate flipped a, b { h a; h b; cx b, a; h a; h b; }\n"
WRONG = "gate flipped a, b { h a; h b; cx b, a; h a; h b; z a; }\n"


def routed(circuit, width=7, level=1, seed=1):
    return transpile(
        circuit,
        basis_gates=["rz", "sx", "x", "cz"],
        coupling_map=CouplingMap.from_ring(width),
        optimization_level=level,
        seed_transpiler=seed,
        qubits_initially_zero=False,
    )


def without(circuit, name, which):
    less = circuit.copy()
    del less.data[[k for k, item in enumerate(less.data) if item.name == name][which]]
    return less


@pytest.fixture
def equiv(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(one, other, *flags):
        for name, text in ("a.qasm", one), ("b.qasm", other):
            (tmp_path / name).write_text(text if isinstance(text, str) else qasm2.dumps(text))
        status = main(["equiv", "a.qasm", "b.qasm", "--direct", "--json", *flags])
        return status, json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize("backend", ["aer", "aer:exact"])
def test_the_example_passes_without_shots(backend):
    found = qassay.verify(EXAMPLES / "equivalence.qasm", backend=backend)
    assert found and found.result.shots == 0
    assert [item.kind for item in found.assertions] == ["equiv", "equiv"]


@pytest.mark.parametrize("backend", ["aer", "aer:exact", "braket:local"])
def test_a_relative_phase_toffoli_is_not_ccx(backend):
    (found,) = verify_equivalent(RCCXGate(), CCXGate(), backend=backend).assertions
    assert found.verdict == "fail" and set(found.counterexample) == {"q[0]", "q[1]", "q[2]"}


def test_a_global_phase_changes_nothing_until_it_is_controlled():
    text = """OPENQASM 3; include "stdgates.inc";
    gate one(t) a { gphase(0.3); rz(t) a; } gate two(t) a, b { ctrl @ rz(t) a, b; }
    //% assert-equiv one, p;
    //% assert-equiv two, cp;
    """
    first, second = run_on_aer(text).assertions
    assert (first.verdict, second.verdict) == ("pass", "fail")
    assert isinstance(second.counterexample["t"], float)


def test_a_failure_points_to_the_lines_that_differ_and_leaves_other_assertions_alone():
    text = "gate f a {\nh a;\ns a;\nx a;\n}\ngate g a {\nh a;\nt a;\nx a;\n}\nqreg q[1];\n"
    text += "forall q;\nassert q == old(q);\nassert-equiv f, g;\nh q;\nassert-sup q;"
    found = run_on_aer(text).assertions
    assert [item.verdict for item in found] == ["pass", "fail", "pass"]
    assert sorted(found[1].suspect_lines) == [3, 8]


def test_a_gate_of_an_include_can_be_named():
    text = 'include "lib.inc"; assert-equiv cx, flipped;'
    assert qassay.verify(parse_program(text, includes={"lib.inc": FLIPPED}))


def test_a_gate_may_be_defined_after_the_assertion_as_after_a_call():
    assert verdicts("assert-equiv flipped, cx;\n" + WRONG) == ["fail"]


def test_an_ancilla_must_come_back_clean():
    text = "gate g a, w, b { cx a, w; cz w, b; %s } assert-equiv g, cz ancillas w;"
    assert verdicts(text % "cx a, w;") + verdicts(text % "") == ["pass", "fail"]


@pytest.mark.parametrize(
    ("assertion", "cause"),
    [
        ("assert-equiv flipped;", "two gates"),
        ("assert-equiv flipped, cx { x q; }", "two gates"),
        ("assert-equiv flipped, nothing;", "'nothing' is not a gate"),
        ("assert-equiv flipped, ccx;", "2 qubits and ccx on 3"),
        ("assert-equiv flipped, cp;", "0 parameters and cp takes 1"),
        ("assert-equiv flipped, x ancillas c;", "'c' is not an operand"),
    ],
)
def test_a_malformed_assertion_is_refused_with_its_line(assertion, cause):
    with pytest.raises(InputError, match=f"program.qasm:2: .*{cause}"):
        parse_program(FLIPPED + assertion)


@pytest.mark.parametrize("level", range(4))
def test_a_routed_qft_equals_its_source_and_not_with_one_cz_gone(level):
    source = synth_qft_full(5)
    circuit = routed(source, level=level)
    assert verify_equivalent(circuit, source, backend="aer:exact")
    assert verify_equivalent(circuit, routed(source, seed=2))
    (found,) = verify_equivalent(without(circuit, "cz", 7), source).assertions
    assert found.verdict == "fail" and found.counterexample


def test_a_phase_on_one_state_in_a_thousand_fails_on_every_backend():
    for options in {"backend": "aer:exact"}, {"calibration": NOISY}:
        found = verify_equivalent(MCPhaseGate(0.2, 9), QuantumCircuit(10), **options)
        assert found.verdict == "fail"


def test_ancillas_are_named_by_number_qubit_or_register():
    work, data = AncillaRegister(1, "work"), QuantumRegister(4, "data")
    circuit = QuantumCircuit(work, data)
    circuit.rccx(1, 2, 0), circuit.ccx(0, 3, 4), circuit.rccx(1, 2, 0)
    for ancillas in [0], [work[0]], work, [work]:
        assert verify_equivalent(circuit, C3XGate(), ancillas)
    assert verify_equivalent(routed(circuit), C3XGate(), work)
    assert verify_equivalent(C3XGate(), circuit, work)
    assert verify_equivalent(without(circuit, "rccx", 1), C3XGate(), work).verdict == "fail"
    with pytest.raises(InputError, match="5 qubits and reference has 4"):
        verify_equivalent(circuit, C3XGate())


def test_free_parameters_get_seeded_values():
    circuit, angle = QuantumCircuit(3), Parameter("angle")
    circuit.crx(angle, 0, 2)
    assert len(verify_equivalent(routed(circuit), circuit).points) == 3
    assert verify_equivalent(circuit, circuit.inverse()).verdict == "fail"
    assert verify_equivalent(circuit, circuit.inverse(), parameters={angle: 0})


@pytest.mark.parametrize("seed", range(8))
def test_an_exported_transpiled_file_is_matched_by_its_measurements(equiv, seed):
    source = synth_qft_full(5) if seed < 2 else random_circuit(5, 5, max_operands=3, seed=seed)
    source.t(0)
    measured = source.measure_all(inplace=False, add_bits=True)
    del measured.data[-7 + 1]  # Without the barrier, the transpiler drops the last phases.
    if seed % 4 == 3:
        del measured.data[-2]
    circuit = routed(measured, level=seed % 4, seed=seed)
    export = qasm3.dumps if seed % 2 else qasm2.dumps
    status, report = equiv(export(circuit), measured)
    assert status == 0 and "layout is inferred" in report["results"][0]["notes"][0]
    assert equiv(export(without(circuit, "cz", 4)), measured)[0] == 1


def test_a_phase_before_a_measurement_counts_unless_a_transpiler_dropped_it(equiv):
    text = "qreg q[1]; creg c[1]; h q; %s measure q -> c;"
    assert equiv(text % "z q;", text % "")[0] == 1


def test_a_layout_can_be_given(equiv):
    source = synth_qft_full(4)
    circuit = routed(source)
    assert equiv(circuit, source)[0] == 2
    starts, ends = circuit.layout.initial_index_layout(True), circuit.layout.final_index_layout()
    assert equiv(circuit, source, "--layout", str(starts), "--final-layout", str(ends))[0] == 0
    assert equiv(circuit, source, f"--layout={starts[::-1]}", f"--final-layout={ends}")[0] == 1


def test_a_reset_changes_every_input_but_zero(equiv):
    texts = "qreg q[1];\nh q;\nreset q;", "qreg q[1];"
    status, report = equiv(*texts)
    assert status == 1 and "--from-zero" in report["results"][0]["assertions"][0]["reason"]
    assert equiv(*texts, "--from-zero")[0] == 0


@pytest.fixture
def unsimulated(monkeypatch):
    monkeypatch.setattr(equivalence, "decide", lambda twins: EquivalenceDecision(None))
    monkeypatch.setattr(equivalence.qcec, "is_installed", lambda: False)
    devices.install()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"calibration": NOISY},
        {"calibration": NOISY, "backend": "sim:worse", "max_inputs": 3},
    ],
)
def test_random_inputs_decide_what_cannot_be_simulated(unsimulated, options):
    def judged(gate):
        program = parse_program(gate + "assert-equiv flipped, cx;")
        return qassay.verify(program, **{"seed": 1, "max_inputs": 6} | options).assertions[0]

    right, wrong = judged(FLIPPED), judged(WRONG)
    assert (right.verdict, right.counterexample, right.decided_by) == ("pass", None, "measurement")
    assert f"{right.inputs_tried} random product inputs" in right.reason
    assert "not ruled out" in right.reason
    assert wrong.verdict == "fail" and wrong.counterexample["a"] not in "01"


def test_exact_does_not_pass_what_it_cannot_compute(unsimulated):
    assert verify_equivalent(CCXGate(), CCXGate(), backend="aer:exact").verdict == "inconclusive"


def test_a_device_that_breaks_proven_twins_does_not_fail_them():
    devices.install()
    program = parse_program(FLIPPED + "assert-equiv flipped, cx;")
    found = qassay.verify(program, backend="sim:only-noise", calibration=NOISY, noise="calibrated")
    assert found.verdict == "inconclusive" and "suspect the device" in found.assertions[0].reason


def test_one_prepared_slice_is_not_a_pass():
    slices = qassay.prepare(parse_program(FLIPPED + "assert-equiv flipped, cx;"))
    assert len(slices) == 6
    found = qassay.check(slices[0], {"00": 1000}, calibration=NOISY)
    assert found.verdict == "inconclusive" and "1 of its 6" in found.assertions[0].reason
