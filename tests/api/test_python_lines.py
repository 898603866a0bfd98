"""A failure in a circuit points at the Python that built it."""

import runpy

import pytest

from qassay import InputError, diagnose, verify

HEAD = "from qiskit import *\nfrom qassay import assert_eq, assert_always\n"


@pytest.fixture
def built(tmp_path):
    def run(code):
        (tmp_path / "mine.py").write_text(HEAD + code)
        return runpy.run_path(str(tmp_path / "mine.py"))["c"]

    return run


def suspects(circuit):
    return [place for place, _ in verify(circuit, seed=1).assertions[-1].suspect_code]


def test_the_assertion_the_gate_and_the_repair_are_named_in_python(built):
    circuit = built(
        "c = QuantumCircuit(2)\nc.x(0)\nc.x(1)\nassert_eq(c, '11')\n"
        "c.x(0)  # <b>\nassert_eq(c, '11')\n"
    )
    found = verify(circuit, seed=1)
    assert [item.written_at for item in found.assertions] == ["mine.py:6", "mine.py:8"]
    assert found.assertions[1].suspect_code == (("mine.py:7", "c.x(0)  # <b>"),)
    assert found.assertions[1].likeliest_repair.startswith("At mine.py:7,")
    assert "Look between mine.py:6, which held" in repr(found)
    assert "circuit.qasm:" not in repr(found)
    assert "mine.py:7 | c.x(0) # &lt;b&gt;" in found._repr_html_()
    assert "is mine.py:7" in repr(diagnose(circuit))


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ("c = QuantumCircuit(2)\nc.x(1)\nc.x(0)\nassert_eq(c, '0', 0)", [5]),
        ("c = QuantumCircuit(2)\nfor k in range(2):\n    c.ry(2, k)\nassert_eq(c, '00')", [5]),
        (
            "def f():\n    d = QuantumCircuit(1)\n    d.x(0)\n    return d\n"
            "c = f()\nassert_eq(c, '0')",
            [5],
        ),
        ("d = QuantumCircuit(1)\nd.x(0)\nc = QuantumCircuit(1)\nc.x(0)\nassert_eq(c, '0')", [6]),
        (
            "q = QuantumRegister(2)\nc = QuantumCircuit(q)\nc.x(q[0])\nc.x(q[1])\n"
            "assert_eq(c, '0', 1)",
            [6],
        ),
        ("c = QuantumCircuit(1)\nc.unitary([[0, 1], [1, 0]], 0)\nassert_eq(c, '0')", [4]),
        (
            "c = QuantumCircuit(2, 1)\nwith c.if_test((0, 0)):\n    c.x(1)\nassert_eq(c, '0', 1)",
            [5],
        ),
    ],
)
def test_a_gate_is_found_however_it_was_added(built, code, lines):
    assert suspects(built(code)) == [f"mine.py:{line}" for line in lines]


def test_a_gate_that_no_call_explains_keeps_its_openqasm(built):
    circuit = built("c = QuantumCircuit(1)\ngetattr(c, 'x')(0)\nassert_eq(c, '0')")
    assert verify(circuit, seed=1).assertions[0].suspect_code == (("circuit.qasm:4", "x q[0];"),)


def test_a_refusal_names_the_python_line(built):
    circuit = built(
        "c = QuantumCircuit(1, 1)\nc.h(0)\nc.measure(0, 0)\nwith c.while_loop((0, 1)):\n"
        "    c.h(0)\n    c.measure(0, 0)\nassert_eq(c, '0')"
    )
    with pytest.raises(InputError, match=r"^mine\.py:6: a while loop"):
        verify(circuit)
