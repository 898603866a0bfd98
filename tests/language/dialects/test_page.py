"""What docs/dialects.md and docs/failures.md show is true."""

import re
import runpy
from pathlib import Path

import pytest

from qassay import InputError, parse_program, verify

DOCS = Path(__file__).resolve().parents[3] / "docs"
PAGE = (DOCS / "dialects.md").read_text(encoding="utf-8")
REFUSED = re.findall(r"`([^`]+[;}\]])`", re.search(r"(?s)\| Refused \|.*?\n\n", PAGE)[0])


@pytest.mark.parametrize("text", re.findall(r"(?s)```qasm\n(.*?)```", PAGE), ids=range(3))
def test_each_program_passes(text):
    assert verify(parse_program(text), seed=1)


@pytest.mark.parametrize("line", REFUSED)
def test_each_refusal_names_its_line(line):
    start = "OPENQASM 3; qubit[2] q; bit[2] c = measure q;\n"
    with pytest.raises(InputError, match=r"^program.qasm:2: "):
        parse_program(start + line, require_assertions=False)


def test_the_python_page_names_the_lines_that_it_says(capsys, tmp_path):
    page = (DOCS / "failures.md").read_text(encoding="utf-8")
    (tmp_path / "bell.py").write_text(re.search(r"(?s)```py\n(.*?)```", page)[1])
    runpy.run_path(str(tmp_path / "bell.py"))
    assert capsys.readouterr().out == "bell.py:10 bell.py:9\n"
