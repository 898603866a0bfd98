"""Every example in the README and in the manual's first pages runs, and prints what is shown.

After a change to what qassay prints, this rewrites the shown outputs. Read the diff, since the
prose around an output may no longer fit it:

    QASSAY_REWRITE_DOCS=1 python dev.py pytest tests/test_examples.py
"""

import os
import shutil
from pathlib import Path

import pytest
from page_runner import Output, Reader

ROOT = Path(__file__).resolve().parents[1]
PAGES = ["README.md", "docs/tutorial.md", "docs/cookbook.md", "docs/no-assertions.md"]
NOT_RUN = {
    'python dev.py pytest -n 2 -m "not slow"': "It is this test suite, which .ci/run starts so.",
    'pip install ".[hypothesis]" pytest': ".ci/with-pip installs it, and then follows that page.",
}


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: Path(page).stem)
def test_the_page_is_true(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    reader = Reader(ROOT / page, tmp_path, NOT_RUN)
    reader.follow()
    assert reader.outputs
    if os.environ.get("QASSAY_REWRITE_DOCS"):
        reader.rewrite()
    else:
        reader.compare()


def test_each_command_that_is_not_run_is_still_shown():
    text = "".join((ROOT / page).read_text(encoding="utf-8") for page in PAGES)
    assert [command for command in NOT_RUN if command not in text] == []


def followed(tmp_path, text):
    (tmp_path / "page.md").write_text(text)
    reader = Reader(tmp_path / "page.md", tmp_path)
    reader.follow()
    return reader


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```toml\na = 1\n```", "neither run nor"),
        ("```text\nPASS\n```", "neither run nor"),
        ("- A step:\n  ```sh\n  python -V\n  ```", "neither run nor"),
        ("```qasm\nh q;\n```", "from no file"),
        ("```qasm\n// a.qasm\nh q;\n```", "Nothing runs"),
        ("```python\n# a.py\n```\n```python\n# a.py\n```", "replaced before"),
        ("```sh\nmake all\n```", "no way to run"),
        ("```console\nqassay run a.qasm\n```", "does not begin with a command"),
        ("```python\nassert False\n```", "exited with 1"),
        ("```sh\npython -V  # exits with 1\n```", "exited with 0"),
        ("```python\nprint(1)\n```", "does not show"),
        ("```python\nprint(1)\n```\n```text\n2\n```", "The page shows"),
        ("```console\n$ python -V\n```", "The page shows"),
    ],
)
def test_an_untrue_or_unchecked_block_is_caught(tmp_path, text, complaint):
    with pytest.raises(AssertionError, match=complaint):
        followed(tmp_path, text).compare()


@pytest.mark.parametrize(
    ("shown", "agrees"),
    [
        ("a b c", True),
        ("a ... c", True),
        ("... b ...", True),
        ("a b", False),
        ("b c", False),
        ("... c ... a ...", False),
    ],
)
def test_only_a_gap_leaves_lines_out(shown, agrees):
    assert Output(0, shown.split(), ["a", "b", "c"]).agrees() is agrees


def test_rewriting_keeps_the_gaps_and_the_prose(tmp_path):
    script = "```python\nprint('new', 'seen 51%', 'more', 'Score 9', 'end', sep='\\n')\n```\n"
    followed(tmp_path, f"{script}```text\nseen 47%\n...\nScore 8\n...\n```\nDone.\n").rewrite()
    renewed = (tmp_path / "page.md").read_text()
    assert renewed == f"{script}```text\nnew\nseen 51%\n...\nScore 9\n...\n```\nDone.\n"
    followed(tmp_path, renewed).compare()
