"""The commands on a project's folder, and on files that are not OpenQASM."""

import json
import subprocess
from pathlib import Path

import pytest
from qiskit import QuantumCircuit, qpy, transpile

BELL = "qreg q[2];\nh q[0];\ncx q[0], q[1];\n"


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        if isinstance(content, str):
            Path(name).write_text(content)
        else:
            with Path(name).open("wb") as stream:
                qpy.dump(content, stream)


def commit():
    author = "-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"
    for words in ["init"], ["add", "."], ["commit", "-m", "Start"]:
        subprocess.run(["git", *author, *words], check=True, capture_output=True)


def ghz():
    circuit = QuantumCircuit(3)
    circuit.h(0)
    circuit.cx(0, [1, 2])
    return circuit


def test_since_compares_each_program_with_its_own_earlier_includes(qassay):
    uses = 'include "../lib/gates.inc"; qreg q[1]; mine q[0];'
    write({f"src/{name}.qasm": BELL for name in ("same", "respelt", "gone", "cut")})
    write({"src/uses.qasm": uses, "lib/gates.inc": "gate mine a { s a; }"})
    commit()
    write({"src/respelt.qasm": BELL + "x q; x q;", "src/new.qasm": BELL, "src/cut.qasm": "qreg q["})
    write({"lib/gates.inc": "gate mine a { t a; }"})
    Path("src/gone.qasm").unlink()
    status, out, err = qassay("equiv", "src", "--since", "HEAD", "--direct", "--json")
    verdicts = {
        Path(r["program"].split()[0]).stem: r["verdict"] for r in json.loads(out)["results"]
    }
    assert verdicts == {"same": "pass", "respelt": "pass", "uses": "fail", "cut": "error"}
    assert status == 2 and "1 removed" in err and "1 new" in err
    assert qassay("equiv", "src/same.qasm", "--since", "HEAD")[0] == 0
    assert "No program" in qassay("equiv", "src/new.qasm", "--since", "HEAD")[2]
    assert "no revision" in qassay("equiv", "src", "--since=--all")[2]


def test_since_does_not_take_crossed_qubits_for_a_layout(qassay):
    text = "qreg q[3]; creg c[1]; sx q[0]; cx q[0], q[%d]; measure q[0] -> c[0];"
    write({"a.qasm": text % 1})
    commit()
    write({"a.qasm": text % 2})
    status, out, _ = qassay("equiv", ".", "--since", "HEAD", "--direct", "--json")
    assert status == 3 and "--layout 0,2,1" in out


def test_since_never_takes_a_present_file_for_the_earlier_one(qassay):
    uses = f'include "{Path("gates.inc").resolve()}"; qreg q[1]; mine q[0];'
    write({"src/uses.qasm": uses, "gates.inc": "gate mine a { s a; }"})
    write({"bell.qasm": BELL, "other.qasm": BELL + "x q;", "src/replaced.qasm": BELL})
    for name in "kept", "moved":
        Path(f"src/{name}.qasm").symlink_to("../bell.qasm")
    commit()
    assert qassay("equiv", "src", "--since", "HEAD")[0] == 0
    write({"gates.inc": "gate mine a { t a; }"})
    for name in "moved", "replaced":
        Path(f"src/{name}.qasm").unlink()
        Path(f"src/{name}.qasm").symlink_to("../other.qasm")
    _, out, _ = qassay("equiv", "src", "--since", "HEAD", "--direct", "--json")
    verdicts = {Path(r["program"]).stem: r["verdict"] for r in json.loads(out)["results"]}
    assert verdicts == {"kept": "pass", "moved": "error", "replaced": "error", "uses": "error"}


def test_since_needs_git(qassay, monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    write({"bell.qasm": BELL})
    assert "not in a git repository" in qassay("equiv", ".", "--since", "HEAD")[2]
    assert "either" in qassay("equiv", "bell.qasm")[2]


@pytest.mark.slow
def test_a_folder_has_one_score_and_counts_what_has_none(qassay):
    write({"a/bare.qasm": BELL, "a/lib.qasm": "gate g a { h a; }", "a/ghz.qpy": ghz()})
    write({"a/full.qasm": BELL + "assert-eq q {1, 0, 0, 1}\n"})
    status, out, _ = qassay("score", "a", "--json", "--min-score", "0.9")
    found, alone = json.loads(out), json.loads(qassay("score", "a/full.qasm", "--json")[1])
    assert (status, len(found["results"]), found["killed"]) == (1, 3, alone["killed"])
    write({"a/bad.qasm": "qreg q[1]; nonsense q;"})
    status, out, _ = qassay("suggest", "a")
    assert status == 2 and "1 more could not be scored" in out and "assertions: 100" in out
    assert "is a folder" in qassay("suggest", "a", "-o", "out.qasm")[2]


def test_a_qpy_file_keeps_its_layout(qassay):
    line = {"coupling_map": [[0, 1], [1, 2]], "basis_gates": ["cx", "u"]}
    routed = transpile(ghz(), initial_layout=[2, 0, 1], seed_transpiler=1, **line)
    write({"ghz.qpy": ghz(), "routed.qpy": routed, "two.qpy": [ghz()] * 2, "text.qpy": BELL})
    assert qassay("equiv", "routed.qpy", "ghz.qpy", "--direct")[0] == 0
    assert "no assertions" in qassay("run", "ghz.qpy", "--direct")[2]
    Path("cut.qpy").write_bytes(Path("ghz.qpy").read_bytes()[:60])
    for name, cause in ("two", "2 circuits"), ("text", "not a QPY"), ("cut", "cannot read"):
        status, _, err = qassay("score", f"{name}.qpy")
        assert status == 2 and cause in err


def test_check_takes_a_whole_program(qassay):
    write({"bell.qasm": BELL + "creg c[2]; measure q -> c; assert c[0] == c[1];"})
    for shots, status in (["00", "11"], 0), (["01", "11"], 1):
        write({"job.json": json.dumps({"c": shots * 500})})
        assert qassay("check", "job.json", "--program", "bell.qasm")[0] == status
