"""Asserted OpenQASM files as pytest tests, and a fixture that verifies circuits the same way.

pytest loads this wherever qassay is installed, so it imports the rest only when needed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from qassay.errors import QassayError

if TYPE_CHECKING:
    from qassay.api.sources import Source
    from qassay.api.verification import Verification

_WORTH_READING = re.compile(rb"assert-|include\s*[\"'](?!qelib1\.inc|stdgates\.inc)")
_LIBRARY_WORDS = ("OPENQASM", "include", "gate", "opaque", "const")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("qassay", "assertions in quantum programs")
    group.addoption(
        "--qassay-backend",
        action="append",
        metavar="NAME",
        help="where to verify (default: aer); may be repeated",
    )
    group.addoption("--qassay-calibration", metavar="FILE", help="the device's error rates")
    group.addoption("--qassay-shots", type=int, metavar="N", help="per slice (default: planned)")
    group.addoption("--qassay-seed", type=int, metavar="S", help="makes simulated runs repeatable")
    group.addoption(
        "--qassay-max-cost", type=float, metavar="USD", help="for all tests together, on Braket"
    )
    group.addoption(
        "--qassay-max-qpu-seconds", type=float, metavar="S", help="for all tests together, on IBM"
    )
    parser.addini("qassay_files", "the OpenQASM files to collect", type="args", default=["*.qasm"])


@dataclass
class _Checker:
    """Verifies under the command line's options, and counts each run against the caps."""

    options: dict[str, Any]
    caps: dict[str, float] = field(default_factory=dict)

    def check(self, program: Source, backend: str, **changes: Any) -> Verification:
        from qassay.api.verification import verify

        __tracebackhide__ = True
        if self.caps:
            found = self._pay(program, {**self.options, "backend": backend, **changes})
        else:
            found = verify(program, **{**self.options, "backend": backend, **changes})
        if not found:
            pytest.fail(f"{found.verdict}: {found!r}", pytrace=False)
        return found

    def _pay(self, program: Source, options: dict[str, Any]) -> Verification:
        from qassay.api.verification import verify
        from qassay.pipeline.budget import booked
        from qassay.pipeline.create import new_folder
        from qassay.runs.folder import Run

        folder = Path(options.get("out") or new_folder())
        is_new = not (folder / "run.json").exists()
        try:
            return verify(program, **{**options, **self.caps, "out": folder})
        finally:
            # A run that broke may have been paid for, so its ledger is read whatever happened.
            if is_new and (folder / "run.json").exists():
                cost = booked(Run.open(folder).pairs[0])
                used = {"max_cost": cost.usd, "max_qpu_seconds": cost.qpu_seconds}
                self.caps = {name: max(cap - used[name], 0) for name, cap in self.caps.items()}


_CHECKER = pytest.StashKey[_Checker]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "qassay: verifies an OpenQASM file's assertions")
    options = {
        name: config.getoption(f"qassay_{name}") for name in ("calibration", "shots", "seed")
    }
    if options["calibration"]:
        options["calibration"] = config.invocation_params.dir / options["calibration"]
    given = {name: config.getoption(f"qassay_{name}") for name in ("max_cost", "max_qpu_seconds")}
    caps = {name: cap for name, cap in given.items() if cap is not None}
    if caps and config.getoption("numprocesses", None):
        raise pytest.UsageError("A qassay spending cap cannot be shared by -n processes.")
    config.stash[_CHECKER] = _Checker(options, caps)


def _backends(config: pytest.Config) -> list[str]:
    return list(dict.fromkeys(config.getoption("qassay_backend") or ["aer"]))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix == ".qasm" and parent.session.isinitpath(file_path):
        return QasmFile.from_parent(parent, path=file_path)
    if not any(map(file_path.match, parent.config.getini("qassay_files"))):
        return None
    if any((folder / "run.json").is_file() for folder in file_path.parents[:2]):
        return None  # A run folder's copy of a program.
    words = _keywords(file_path, set())
    # A library of gates has its assertions checked where it is included.
    if "assert" in words and "code" in words:
        return QasmFile.from_parent(parent, path=file_path)
    return None


def _keywords(path: Path, seen: set[Path]) -> set[str]:
    """Return "assert" if a file or its includes assert, and "code" if it is more than gates."""
    from qassay.files import read_text
    from qassay.language.scanner import scan, walk

    if not path.is_file() or path.resolve() in seen:
        return set()
    seen.add(path.resolve())
    # Without its zero bytes a UTF-16 file shows its words too.
    if not _WORTH_READING.search(raw := path.read_bytes().replace(b"\0", b"")):
        return set()
    try:
        top = scan(read_text(path), str(path))
    except QassayError:
        return {"assert", "code"} if b"assert-" in raw else set()  # Its test will say why.
    words = set()
    for statement in walk(top):
        if statement.is_assertion:
            words.add("assert")
        elif statement.keyword == "include":
            words |= _keywords(path.parent / statement.head[7:].strip(" \"'"), seen)
    if any(statement.keyword not in _LIBRARY_WORDS for statement in top):
        words.add("code")
    return words


class QasmFile(pytest.File):
    """An OpenQASM file with assertions."""

    def collect(self) -> Iterator[pytest.Item]:
        for backend in _backends(self.config):
            item = QasmItem.from_parent(self, name=backend)
            item.add_marker("qassay")
            yield item


class QasmItem(pytest.Item):
    """A file on the backend that names this item."""

    def runtest(self) -> None:
        try:
            self.config.stash[_CHECKER].check(self.path, self.name)
        except QassayError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name} on {self.name}"


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    backends = _backends(metafunc.config)
    if "qassay_verify" in metafunc.fixturenames and len(backends) > 1:
        metafunc.parametrize("qassay_verify", backends, indirect=True)


@pytest.fixture
def qassay_verify(request: pytest.FixtureRequest) -> Any:
    """`qassay.verify` on each --qassay-backend, failing the test unless every assertion passes."""
    chosen = getattr(request, "param", _backends(request.config)[0])

    def check(program: Source, *, backend: str = chosen, **options: Any) -> Verification:
        __tracebackhide__ = True
        return request.config.stash[_CHECKER].check(program, backend, **options)

    return check
