"""Each run of a pass manager is checked as Qiskit means it, and the pass at fault is named."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Gate, Parameter
from qiskit.circuit.library import MCXGate, PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp, random_unitary
from qiskit.transpiler import (
    AnalysisPass,
    CouplingMap,
    PassManager,
    TransformationPass,
    generate_preset_pass_manager,
    passes,
)

import qassay
from qassay.transpile_checks import checking_compilations

LINE = {
    "coupling_map": CouplingMap.from_line(5),
    "basis_gates": ["rz", "sx", "x", "cx"],
    "seed_transpiler": 1,
}


@pytest.fixture
def checks():
    found = []
    with checking_compilations(found.append):
        yield found


def verdicts(checks):
    return [str(check.verdict) for check in checks]


def triangle(measured=0):
    circuit = QuantumCircuit(3, measured)
    for qubit in range(3):
        circuit.ry(0.4 + qubit, qubit)
        circuit.cx(qubit, (qubit + 1) % 3)
    circuit.swap(0, 2)
    circuit.t(0)
    for qubit in range(measured):
        circuit.measure(qubit, qubit)
    return circuit


class DropLast(TransformationPass):
    def __init__(self, name):
        super().__init__()
        self.dropped = name

    def run(self, dag):
        dag.remove_op_node(dag.named_nodes(self.dropped)[-1])
        return dag


class ForgetRouting(AnalysisPass):
    def run(self, dag):
        self.property_set["final_layout"] = None


@pytest.mark.parametrize("level", range(4))
def test_layouts_ancillas_and_dropped_phases_are_right(checks, level):
    transpile([triangle(), triangle(1), triangle(3)], optimization_level=level, **LINE)
    assert verdicts(checks) == ["pass"] * 3
    assert not any(check.needs_zeros for check in checks)
    assert checks[0].place.startswith(f"{__file__}:")


@pytest.mark.parametrize("stage", ["pre_init", "post_routing", "post_optimization"])
@pytest.mark.parametrize("name", ["cx", "measure"])
def test_the_pass_at_fault_is_named(checks, stage, name):
    manager = generate_preset_pass_manager(1, **LINE)
    setattr(manager, stage, PassManager([DropLast(name)]))
    manager.run(triangle(2))
    assert [check.culprit for check in checks] == ["DropLast"]
    assert "could not be decided" not in checks[0].reason


def test_a_wrong_final_layout_is_not_mended_by_the_measurements(checks):
    manager = generate_preset_pass_manager(0, **LINE)
    manager.post_routing = PassManager([ForgetRouting()])
    manager.run(triangle(3))
    assert [check.culprit for check in checks] == ["ForgetRouting"]


def test_an_analysis_pass_that_edits_the_circuit_is_named(checks):
    class Meddling(AnalysisPass):
        def run(self, dag):
            DropLast("cx").run(dag)

    PassManager([Meddling(), passes.RemoveBarriers()]).run(triangle())
    assert [check.culprit for check in checks] == ["Meddling"]


def test_only_a_run_that_assumes_zeros_may_rely_on_them(checks):
    circuit = QuantumCircuit(7)
    circuit.h(range(4))
    circuit.append(MCXGate(4), range(5))
    transpile(circuit, basis_gates=["u", "cx"])
    transpile(circuit, basis_gates=["u", "cx"], qubits_initially_zero=False)
    assert [(c.verdict, c.needs_zeros) for c in checks] == [("pass", True), ("pass", False)]
    idle = QuantumCircuit(2)
    idle.cx(0, 1)
    PassManager([DropLast("cx")]).run(idle)
    for level in range(4):
        manager = generate_preset_pass_manager(level, qubits_initially_zero=False, **LINE)
        manager.pre_init = PassManager([DropLast("cx")])
        manager.run(idle)
    assert verdicts(checks[2:]) == ["fail"] * 5


def test_qiskits_passes_may_drop_measurements_but_hide_no_other_fault(checks):
    dropping = [passes.RemoveDiagonalGatesBeforeMeasure(), passes.RemoveFinalMeasurements()]
    PassManager(dropping).run(triangle(3))
    PassManager([*dropping, DropLast("cx")]).run(triangle(3))
    PassManager([DropLast("cx"), *dropping]).run(triangle(3))
    assert verdicts(checks) == ["inconclusive", "fail", "fail"]


@pytest.mark.parametrize(
    "name", ["RemoveFinalMeasurements", "RemoveFinalReset", "OptimizeSwapBeforeMeasure"]
)
def test_an_edit_that_is_not_checked_is_not_counted_as_right(checks, name):
    circuit = QuantumCircuit(3, 2)
    circuit.h(0)
    manager = PassManager([getattr(passes, name)()])
    manager.run(circuit)
    circuit.swap(0, 1)
    circuit.measure([0, 1], [0, 1])
    circuit.reset(2)
    assert manager.run(circuit) != circuit
    assert verdicts(checks) == ["pass", "inconclusive"] and name in checks[1].reason


def test_a_circuit_with_a_layout_or_parameters_is_an_input_like_any_other(checks):
    circuit = triangle(3)
    circuit.rx(Parameter("t"), 0)
    routed = transpile(circuit, **LINE)
    PassManager([passes.Optimize1qGatesDecomposition(["u"])]).run(routed)
    transpile(routed, **LINE)
    PassManager([passes.BasicSwap(CouplingMap.from_line(3))]).run(triangle())
    assert set(verdicts(checks)) == {"pass"}


def test_what_cannot_be_decided_is_neither_right_nor_wrong(checks):
    opaque, rough, evolved = (QuantumCircuit(2) for _ in range(3))
    opaque.append(Gate("mystery", 1, []), [0])
    passes.RemoveBarriers()(opaque)
    rough.unitary(random_unitary(4, seed=1), [0, 1])
    transpile(rough, basis_gates=["u", "cx"], approximation_degree=0.3)
    PassManager([passes.SetLayout([2, 0, 1])]).run(triangle())
    assert verdicts(checks) == ["inconclusive"] * 3
    evolved.append(PauliEvolutionGate(SparsePauliOp(["XI", "ZZ"]), 1), [0, 1])
    transpile(evolved, **LINE)
    assert checks[-1].verdict == "pass"


@pytest.mark.parametrize("level", range(4))
def test_no_pass_is_excused_by_default(checks, level):
    steps = []
    transpile(
        triangle(3),
        optimization_level=level,
        callback=lambda pass_, **_: steps.append(pass_),
        **LINE,
    )
    assert {step.qassay_approximates for step in steps if hasattr(step, "qassay_approximates")} == {
        False
    }


def test_the_users_callback_and_threads_still_work(checks):
    seen = []
    with ThreadPoolExecutor() as pool:
        pool.submit(transpile, triangle(), callback=lambda **got: seen.append(got), **LINE).result()
    assert seen and verdicts(checks) == ["pass"]


@pytest.mark.slow
def test_qassays_own_transpiling_is_not_checked(checks):
    circuit = QuantumCircuit(2)
    circuit.h(0)
    qassay.assert_eq(circuit, "0+")
    qassay.verify(circuit, backend="ibm:fake_manila", seed=1)
    assert checks == []


def test_the_wrapping_is_undone():
    before = PassManager.run, passes.UnitarySynthesis.__init__
    with pytest.raises(KeyError), checking_compilations(print):
        assert PassManager.run is not before[0]
        raise KeyError
    assert (PassManager.run, passes.UnitarySynthesis.__init__) == before
