"""Where a failed run points: to which qubits and lines, and the same in every report."""

import json
import re
import warnings
from pathlib import Path

import pytest

import qassay
from qassay import parse_program

pytestmark = pytest.mark.placing


def graph(n):
    return [f"h q[{k}];" for k in range(n)] + [f"cz q[{k}], q[{k + 1}];" for k in range(n - 1)]


def ghz(n):
    return ["h q[0];"] + [f"cx q[{k}], q[{k + 1}];" for k in range(n - 1)]


def with_stray(gates, stray, at=None):
    """Return a program that asserts what `gates` make, and the line of a further gate in it."""
    at, width = len(gates) if at is None else at, len({*re.findall(r"\d+", " ".join(gates))})
    lines = [f"qreg q[{width}];", *gates[:at], stray, *gates[at:]]
    return "\n".join([*lines, f"assert-eq q {{ {' '.join(gates)} }}\n"]), at + 2


def failure(text, **options):
    (failed,) = qassay.verify(parse_program(text), seed=1, **options).assertions
    return failed


@pytest.mark.parametrize("seconds", [0, 10])
def test_a_fault_is_named_by_its_qubit_and_not_by_the_bits_that_it_flips(seconds):
    text, line = with_stray(graph(30), "x q[7];")
    failed = failure(text, search_seconds=seconds)
    assert (failed.suspect_qubits, failed.alike_qubits) == (("q[7]",), ())
    assert failed.places[0].line == line
    assert bool(failed.likeliest_repair) == bool(seconds)


@pytest.mark.slow
def test_it_says_where_counts_cannot_tell_qubits_apart():
    text, line = with_stray(ghz(30), "z q[12];")
    found = qassay.verify(parse_program(text), seed=1)
    (failed,) = found.assertions
    assert (failed.suspect_qubits, len(failed.alike_qubits)) == (("q[12]",), 30)
    assert failed.places[0].line == line
    assert "cannot tell" in repr(found)


def test_without_any_simulation_stabilizers_lead_back_to_the_line():
    gates = graph(12)
    checks = [f"assert-expect Z(q[{k - 1}])*X(q[{k}])*Z(q[{k + 1}]) == 1;" for k in range(1, 11)]
    text = "\n".join(["qreg q[12];", *gates, "y q[5];", *checks])
    found = qassay.verify(parse_program(text), seed=1, simulation=False, search_seconds=0)
    failed = [a for a in found.assertions if a.verdict == "fail"]
    assert [a.places[0].code for a in failed] == ["y q[5];"] * 3


def test_lines_that_fit_equally_are_marked():
    failed = failure(
        "qreg q[1];\nx q[0];\nid q[0];\nid q[0];\nz q[0];\nassert q == 0;", search_seconds=0
    )
    assert [place.tied for place in failed.places[:4]].count(True) >= 2


@pytest.mark.slow
@pytest.mark.parametrize(("gates", "stray"), [(graph(30), "x q[7];"), (ghz(30), "z q[12];")])
def test_on_a_device_the_map_and_the_page_show_the_qubit_at_fault(gates, stray, qassay):
    text, line = with_stray(gates, stray)
    Path("p.qasm").write_text(text)
    flags = "--direct", "--backend=ibm:fake_fez", "--seed=1", "--out=run", "--json"
    (failed,) = json.loads(qassay("run", "p.qasm", *flags)[1])["results"][0]["assertions"]
    qubits = {own["name"]: own for own in failed["qubits"]}
    assert failed["suspect_qubits"] == [stray[2:-1]]
    assert qubits[stray[2:-1]]["loss"] >= max(own["loss"] for own in qubits.values()) - 0.02
    # The one bit that every qubit of a GHZ state can flip does not make its own look the worst.
    noise = sorted(own["noise"] for own in qubits.values())
    assert qubits["q[0]"]["noise"] < 2 * noise[len(noise) // 2]
    page = Path("run/report.html").read_text()
    assert f"most likely at p.qasm:{line}" in page


@pytest.mark.slow
def test_every_report_and_diagnose_show_the_same_places(qassay):
    text, line = with_stray(graph(6), "s q[3];", at=8)
    Path("p.qasm").write_text(text)
    flags = "--direct", "--seed=1", "--out=run", "--junit=j.xml", "--sarif=s.json"
    terminal = qassay("run", "p.qasm", *flags)[1]
    places = json.loads(Path("run/report.json").read_text())["results"][0]["assertions"][0][
        "places"
    ]
    lines = [str(place["line"]) for place in places]
    assert (lines[0], len(lines)) == (str(line), 5)
    others = Path("j.xml").read_text(), qassay("diagnose", "run")[1], qassay("verify", "run")[1]
    for shown in terminal, *others:
        assert re.findall(r"\d\. p\.qasm:(\d+) \|", shown) == lines
    (found,) = json.loads(Path("s.json").read_text())["runs"][0]["results"]
    assert found["locations"][0]["physicalLocation"]["region"]["startLine"] == line


@pytest.mark.slow
def test_a_bisection_and_the_page_of_its_step_agree(qassay):
    gates = graph(8)
    Path("right.qasm").write_text("\n".join(["qreg q[8];", *gates]))
    Path("wrong.qasm").write_text("\n".join(["qreg q[8];", *gates[:12], "x q[3];", *gates[12:]]))
    flags = "--direct", "--seed=1", "--out=b", "--json"
    found = json.loads(qassay("bisect", "wrong.qasm", "--reference=right.qasm", *flags)[1])
    assert (found["places"][0]["file"], found["places"][0]["line"]) == ("wrong.qasm", 14)
    assert (found["lines"], found["qubits"]) == ([14], ["q[3]"])
    results = (
        r
        for path in Path("b").glob("*/report.json")
        for r in json.loads(path.read_text())["results"]
    )
    failed = [r["assertions"][0] for r in results if r["verdict"] == "fail"]
    assert {(a["places"][0]["line"], *a["suspect_qubits"]) for a in failed} == {(14, "q[3]")}
    assert "most likely at wrong.qasm:14" in Path("b/step-1/report.html").read_text()


def test_two_bugs_each_get_their_own_line():
    text = "qreg q[2];\nry(1) q[0];\nassert q == 0;\nh q[1];\nassert q[1] == 0;\n"
    found = qassay.verify(parse_program(text), seed=1)
    assert [a.places[0].line for a in found.assertions] == [2, 4]


def test_a_slip_in_the_search_costs_no_verdict(monkeypatch):
    monkeypatch.setattr("qassay.diagnosis.results.place_failures", lambda *_, **__: [][0])
    with pytest.warns(UserWarning, match="could be ranked"):
        failed = failure("qreg q[1];\nx q[0];\nassert q == 0;")
    assert (failed.verdict, failed.places, failed.suspect_lines) == ("fail", (), (2,))


@pytest.mark.slow
def test_every_failing_reference_case_gets_a_place(shared):
    paths = [*(shared / "cases").glob("*.qasm"), *(shared / "dialects").glob("*.qasm")]
    failing = [p for p in sorted(paths) if p.read_bytes().startswith(b"// expect: fail")]
    assert failing
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "No line")
        for path in failing:
            found = qassay.verify(path, backend="aer:exact")
            assert all(a.places for a in found.assertions if a.verdict == "fail"), path.name


@pytest.mark.slow
def test_planted_bugs_are_placed():
    from planted_bugs import plant

    ranks = [plant(number, seed=7, noisy="aer").rank for number in range(24)]
    assert sum(rank <= 3 for rank in ranks) >= 21
