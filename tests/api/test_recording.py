"""Each gate knows the user's lines that added it.

A line of the code under test is named by the comment at its end.
"""

import copy
import gc
import io
import pickle
import runpy
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from qiskit import QuantumCircuit, qpy, transpile
from qiskit.circuit import Instruction

import qassay
from qassay.api import recording
from qassay.api.sources import program_of
from qassay.api.trails import trails

HEAD = """
import copy
from qiskit import *
from qiskit.circuit import *
from qiskit.circuit.library import *
from qiskit.synthesis import *
import qassay
def part():
    p = QuantumCircuit(2)
    p.h(0)  # h
    p.cx(0, 1)  # cx
    return p
c, p = QuantumCircuit(3, 2), part()  # made
"""


@pytest.fixture(autouse=True)
def outside_pytest(monkeypatch):
    """Stop the plugin's own recording, so that only a test's block records."""
    was_on = recording._blocks_open
    recording._undo.close()
    monkeypatch.setattr(recording, "_blocks_open", 0)
    yield
    if was_on:
        recording._wrap_methods()


@pytest.fixture
def lines(tmp_path):
    def run(code, after="", **options):
        (tmp_path / "mine.py").write_text(HEAD + code)
        with qassay.record_lines():
            names = runpy.run_path(str(tmp_path / "mine.py"))
        exec(after, names)
        program, _ = program_of(names["c"], require_assertions=False, **options)
        return [
            " ".join(tags(program.written.get(op.origin[0].line, ())))
            for op in program.circuit.operations
        ]

    return run


def tags(stack):
    for line in stack:
        tag = line.code.partition("# ")[2] or "?"
        if tag != "made":
            yield tag if line.kind == "call" else f"{line.kind}:{tag}"


CASES = {
    "c.x([0, 1])  # a\nc.measure(0, 0)  # b": ["a", "a", "b"],
    "c.x(0)  # a\nc.compose(p, [2, 1], inplace=True)  # b": ["a", "b h", "b cx"],
    "c.x(0)  # a\nc = c.compose(p, reversed(range(2)), front=True)  # b": ["b h", "b cx", "a"],
    "c.x(0)  # a\nc.compose(p, front=True, inplace=True, wrap=True)  # b": ["b h", "b cx", "a"],
    "c.x(0)  # a\nc = c.compose(YGate(), [-1])  # b": ["a", "b"],
    "c &= p  # a\nc &= c  # b": ["a h", "a cx", "b a h", "b a cx"],
    "c = QuantumCircuit(1)\nc.x(0)  # a\nc = c.tensor(p)  # b": ["b h", "b cx", "b a"],
    "c = QuantumCircuit(1)\nc.x(0)  # a\nc.tensor(p, inplace=True)  # b": ["b h", "b cx", "b a"],
    "c.append(p, [0, 1])  # a": ["a h", "a cx"],
    "g = p.to_gate()\np.x(0)\nc.append(g, [0, 1])  # a\nc = copy.deepcopy(c.copy())": [
        "a h",
        "a cx",
    ],
    "u = p.inverse()  # i\nc.compose(u, inplace=True)  # a": ["a i cx", "a i h"],
    "u = p.to_gate().inverse()  # i\nc.append(u, [0, 1])  # a": ["a i cx", "a i h"],
    "c.append(p.to_gate(), [0, 1])  # a\nc = c.inverse()  # i": ["i a cx", "i a h"],
    "c = p.reverse_bits()  # r": ["r h", "r cx"],
    "c.append(p, [0, 1])  # a\nc = c.reverse_ops()  # r": ["r a cx", "r a h"],
    "c = p.power(2)  # r": ["r h", "r cx"] * 2,
    "c.append(p.to_gate().repeat(2), [0, 1])  # r": ["r h", "r cx"] * 2,
    "p.rx(Parameter('t'), 0)  # t\nc.append(p, [0, 1])  # a\nc = c.assign_parameters([1])": [
        "a h",
        "a cx",
        "a t",
    ],
    "c.compose(synth_qft_full(2, do_swaps=False), inplace=True)  # a": ["a"] * 3,
    "g = QFTGate(1)\ng.definition\nc.append(g, [0])  # a": ["a"],
    "p.measure_all()  # m\nc.compose(p, inplace=True)  # a": ["a h", "a cx", *["a m"] * 3],
    "for k in range(1):  # f\n  while not c.data:  # w\n    c.x(0)  # a": ["loop:f loop:w a"],
    "[\n  c.x(k)  # a\n  for k in range(1)  # f\n]": ["loop:f a"],
    "def gates():\n  while True: yield c.x(0)  # g\ng = gates()\nnext(g)  # a\nnext(g)  # b": [
        "a loop:g g",
        "b loop:g g",
    ],
    "def one(k):\n  c.x(k)  # x\none(0)  # a\none(1)  # b": ["a x", "b x"],
    "def main():\n  c.x(0)  # a\n  c.x(1)  # b\nmain()": ["a", "b"],
    "p.x(0)\np.clear()\np.y(0)  # y\nc = p": ["y"],
    "qassay.assert_sup(p)\nc.compose(p, inplace=True)  # a\nc = qassay.without_assertions(c)": [
        "a h",
        "a cx",
    ],
    """
class Mine(Gate):
    def _define(self):
        self.definition = QuantumCircuit(1)
        self.definition.y(0)  # y
c.append(Mine("mine", 1, []), [0])  # a
""": ["a y"],
    """
with c.if_test((0, 1)) as other:  # i
    c.x(0)  # a
    with c.if_test((1, 1)) as inner:  # j
        c.compose(p, [0, 1], inplace=True)  # b
    with inner:  # k
        c.z(0)  # c
with other:  # e
    c.y(0)  # d
c.z(1)  # f
""": [
        "branch:i a",
        "branch:i branch:j b h",
        "branch:i branch:j b cx",
        "branch:i branch:k c",
        "branch:e d",
        "f",
    ],
    """
v = c.add_var("v", True)
c.measure(0, 0)  # m
with c.switch(c.clbits[0]) as case:  # s
    with case(False):  # z
        c.x(1)  # a
    with case(case.DEFAULT):  # d
        c.y(1)  # b
with c.for_loop(range(2)) as k:  # f
    c.rx(k, 2)  # c
    c.break_loop()
""": ["m", "branch:s branch:z a", "branch:s branch:d b", "loop:f c"],
    "with c.for_loop(range(2)) as k:  # f\n  c.rx(k, 2)  # a\nc = c.compose(c)  # b": [
        *["loop:f a"] * 2,
        *["b loop:f a"] * 2,
    ],
    "p.add_bits([Clbit()])\nc.if_test((0, 1), p, [2, 0], [0])  # a": ["a h", "a cx"],
    "with c.box():\n  c.x(0)  # a\n  c.barrier()  # b": ["a", "b"],
}


@pytest.mark.parametrize("code", CASES)
def test_a_gate_has_the_lines_that_led_to_it(lines, code):
    assert lines(code) == CASES[code]


def test_lines_outlast_values_given_after_recording(lines):
    code = "p.rx(Parameter('t'), 0)  # t\nc.append(p, [0, 1])  # a"
    assert lines(code, parameters={"t": 1}) == ["a h", "a cx", "a t"]


@pytest.mark.parametrize("annotated", [False, True])
@pytest.mark.parametrize("state", [0, 1])
def test_a_controlled_gate_keeps_the_lines_of_its_base(lines, annotated, state):
    found = lines(
        "p.t(1)  # t\np.ry(Parameter('t'), 0)  # y\n"
        f"c.append(p.to_gate().control(ctrl_state={state}, annotated={annotated}), [2, 0, 1])  # a",
        parameters={"t": 1},
    )
    assert {*found} - {"a"} == {"a h", "a cx", "a t", "a y"}
    assert (found.count("a cx"), found[0]) == (1, "a h" if state else "a")


EDITS = [
    "del c.data[0]",
    "c.data.insert(0, c.data[0])",
    "c.data[0], c.data[1] = c.data[1], c.data[0]",
    "c.data[2] = c.data[2].replace(params=[0.2])",
    "c.data[-1] = c.data[-1].replace(qubits=c.qubits[1:])",
    "c.data.reverse()",
    "c = c.decompose()",
    "c = transpile(c, basis_gates=['u', 'cx'])",
]


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("is_during", [False, True])
def test_an_edit_that_was_not_recorded_leaves_no_line(lines, edit, is_during):
    code = "c.x(0)\nc.x(1)\nc.rx(0.1, 2)\nc.compose(p, inplace=True)\n"
    assert {*(lines(code + edit) if is_during else lines(code, after=edit))} == {""}


def test_gates_after_an_edit_have_their_lines_again(lines):
    assert lines("c.x(0)\nc.x(0)\nc.data.pop(0)\nc.x(0)  # a") == ["", "a"]


def test_what_is_added_after_the_block_costs_no_earlier_line(lines):
    after = "c.y(0)\nqassay.assert_sup(c)"
    assert lines("c.x(0)  # a", after=after) == ["a", ""]


def test_no_line_is_guessed_after_an_edit(lines):
    code = "c.x(0)\nc.x(1)\nqassay.assert_sup(c)\nc.data[0], c.data[1] = c.data[1], c.data[0]"
    assert lines(code) == ["", ""]


def test_an_edited_definition_belongs_to_the_line_that_appended_it(lines):
    code = "g = p.to_gate()\ng.definition.data.reverse()\nc.append(g, [0, 1])  # a"
    assert lines(code) == ["a", "a"]


def test_a_circuit_that_is_made_of_itself_a_thousand_times_is_still_read(lines):
    found = lines("for _ in range(1500):\n  c = c.compose(p, front=True)")
    assert len(found) == 3000


def test_an_installed_library_is_the_users_own(lines, tmp_path, monkeypatch):
    (installed := tmp_path / "site-packages").mkdir()
    (installed / "their_gates.py").write_text("def flip(c):\n    c.x(0)  # theirs\n")
    monkeypatch.syspath_prepend(installed)
    assert lines("import their_gates\ntheir_gates.flip(c)  # a\nc.y(0)  # b") == ["a theirs", "b"]
    del sys.modules["their_gates"]


def sample():
    circuit = QuantumCircuit(2, 1, name="sample")
    circuit.h(0)
    part = QuantumCircuit(2, name="part")
    part.cx(0, 1)
    circuit.append(part.to_gate().inverse(), [1, 0])
    with circuit.if_test((0, 1)):
        circuit.compose(part, inplace=True)
    return circuit


def test_recording_leaves_no_trace_in_a_circuit():
    with qassay.record_lines():
        recorded = sample()
    plain = pickle.loads(pickle.dumps(recorded))
    assert id(recorded) in trails
    assert vars(recorded).keys() == vars(QuantumCircuit(1)).keys()
    assert (recorded, str(recorded), recorded.metadata) == (plain, str(plain), {})
    assert transpile(recorded) == transpile(plain) == transpile(copy.deepcopy(recorded))
    qpy.dump(recorded, stored := io.BytesIO())
    assert b"qassay" not in stored.getvalue() + pickle.dumps(recorded)


def test_a_recorded_circuit_is_freed_with_its_trail():
    with qassay.record_lines():
        circuit = sample()
        key, watch = id(circuit), weakref.ref(circuit)
        del circuit
        gc.collect()
        assert watch() is None
        assert key not in trails


def test_threads_keep_their_own_lines():
    def build(_):
        circuit = QuantumCircuit(1)
        for _ in range(200):
            circuit.x(0)
        return circuit

    with qassay.record_lines(), ThreadPoolExecutor(4) as pool:
        circuits = [*pool.map(build, range(4))]
    for circuit in circuits:
        written = program_of(circuit, require_assertions=False)[0].written
        assert [stack[-1].code for stack in written.values()] == ["circuit.x(0)"] * 200


def test_qiskit_is_as_it_was_after_the_block():
    before = dict(vars(QuantumCircuit)), dict(vars(Instruction))
    with pytest.raises(KeyError), qassay.record_lines(), qassay.record_lines():
        raise KeyError
    assert (dict(vars(QuantumCircuit)), dict(vars(Instruction))) == before
