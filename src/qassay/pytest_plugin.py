"""The pytest plugin: asserted OpenQASM files as tests, fixtures, and checks of the transpiler.

pytest loads this wherever qassay is installed, so it imports the rest only when needed.
"""

from __future__ import annotations

import hashlib
import os
import re
import sys
import warnings
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from qassay.errors import QassayError
from qassay.imports import once_qiskit_is_loaded
from qassay.language.foreign import PROGRAM_SUFFIXES

if TYPE_CHECKING:
    from qassay.api.results import Verification
    from qassay.api.sources import ProgramLike
    from qassay.transpile_checks import CompilationCheck

_SNAPSHOTS = "qassay_snapshots"
_MAX_LISTED = 10
# Of a long value, pytest shows about 120 characters at either end.
_KEPT_BY_PYTEST = 80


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
        "--qassay-max-inputs", type=int, metavar="N", help="a forall may pass on so many inputs"
    )
    group.addoption(
        "--qassay-noise", choices=("measured", "calibrated"), help="as for qassay run --noise"
    )
    group.addoption(
        "--qassay-max-cost", type=float, metavar="USD", help="for all tests together, on Braket"
    )
    group.addoption(
        "--qassay-max-qpu-seconds", type=float, metavar="S", help="for all tests together, on IBM"
    )
    group.addoption(
        "--qassay-param",
        action="append",
        metavar="NAME=VALUES",
        help="for the files that have this input; each point is a test; may be repeated",
    )
    group.addoption(
        "--qassay-reuse", metavar="RUNS", help="keep runs there, and reuse unchanged slices' counts"
    )
    group.addoption(
        "--qassay-inconclusive",
        choices=("fail", "skip"),
        default="fail",
        help="what an inconclusive verdict does to its test (default: fail)",
    )
    group.addoption("--qassay-update", action="store_true", help="store the snapshots")
    group.addoption(
        "--qassay-transpile",
        action="store_true",
        help="check each transpile and PassManager.run against its input",
    )
    group.addoption(
        "--qassay-no-lines", action="store_true", help="do not record which line adds each gate"
    )
    parser.addini("qassay_lines", "record which line adds each gate", type="bool", default=True)
    parser.addini("qassay_params", "as --qassay-param, one to a line", type="linelist", default=[])
    patterns = [f"*{suffix}" for suffix in PROGRAM_SUFFIXES]
    parser.addini("qassay_files", "the programs to collect", type="args", default=patterns)


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Record lines from before any of the project's code runs, without loading Qiskit for it."""
    if early_config.known_args_namespace.qassay_no_lines or not early_config.getini("qassay_lines"):
        return

    def record() -> None:
        from qassay.api.recording import record_lines

        recording.enter_context(record_lines())

    recording = ExitStack()
    early_config.add_cleanup(recording.close)
    recording.enter_context(once_qiskit_is_loaded(record))


@dataclass
class _Checker:
    """Verifies under the command line's options, and counts each run against the caps."""

    options: dict[str, Any]
    caps: dict[str, float] = field(default_factory=dict)
    skips_inconclusive: bool = False

    def check(self, program: ProgramLike, backend: Any, **changes: Any) -> Verification:
        from qassay.api.sources import program_of
        from qassay.api.verification import verify
        from qassay.reports.answers import standing, worst_first

        __tracebackhide__ = True
        options = {**self.options, "backend": backend, **changes}
        found = self._pay(program, options) if self.caps else verify(program, **options)
        if not found:
            device_failed = any(result.device_failure for result in found.results)
            if self.skips_inconclusive and found.verdict == "inconclusive" and not device_failed:
                pytest.skip(f"{found.verdict}: {found!r}")
            pytest.fail(f"{standing(worst_first(found.results)[0])}: {found!r}", pytrace=False)
        # pytest shows nothing else of a test that passes.
        parsed, listing = program_of(
            program, parameters=found.parameters if changes.get("parameters") else None
        )
        reused = [note for note in found.result.notes if note.startswith("Reused")]
        for note in (*parsed.notes(), *listing.notes, *reused):
            warnings.warn(note, pytest.PytestWarning, stacklevel=3)
        return found

    def _pay(self, program: ProgramLike, options: dict[str, Any]) -> Verification:
        from qassay.api.verification import verify
        from qassay.configs.options import options_from
        from qassay.costs import Cost
        from qassay.pipeline.budget import booked
        from qassay.pipeline.create import new_folder, parent_of
        from qassay.runs.folder import Run

        folder = Path(
            options.get("out") or new_folder(parent_of(options_from({"reuse": options["reuse"]})))
        )
        is_new = not (folder / "run.json").exists()
        try:
            return verify(program, **{**options, **self.caps, "out": folder})
        finally:
            # A run that broke may have been paid for, so its ledger is read whatever happened.
            if is_new and (folder / "run.json").exists():
                cost = sum(map(booked, Run.open(folder).pairs), Cost())
                used = {"max_cost": cost.usd, "max_qpu_seconds": cost.qpu_seconds}
                self.caps = {name: max(cap - used[name], 0) for name, cap in self.caps.items()}


class _Tally:
    """A plugin that counts checked compilations and stored snapshots, also those of -n workers.

    Attributes:
        entries: For each, what came of it, and a line about it for the summary.
    """

    def __init__(self, config: pytest.Config) -> None:
        self.config, self.is_checking = config, True
        self.entries: list[tuple[str, str]] = []

    def count(self, check: CompilationCheck) -> None:
        """Note a compilation, and fail the test that made a wrong one."""
        __tracebackhide__ = True
        if not self.is_checking:
            return
        place = check.place.removeprefix(f"{self.config.invocation_params.dir}{os.sep}")
        kind = {"pass": "right", "fail": "wrong"}.get(check.verdict, "undecided")
        line = f"{place}: {' '.join(check.reason.split())}"
        if kind == "right":
            kind, line = "right from all zeros" if check.needs_zeros else kind, place
        self.entries.append((kind, line))
        if kind == "wrong":
            pytest.fail(f"{place}: {check.reason}", pytrace=False)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self.is_checking = not item.get_closest_marker("qassay_unchecked")
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        start = len(self.entries)
        try:
            yield
        except pytest.fail.Exception as failure:
            # Hypothesis gives its example in notes, which pytest shows only with a traceback.
            if not failure.pytrace:
                failure.msg = "\n".join([str(failure), *getattr(failure, "__notes__", ())])
            raise
        # The failure was raised in another thread, or the test caught it.
        for kind, line in self.entries[start:]:
            if kind == "wrong":
                pytest.fail(line, pytrace=False)

    def pytest_sessionfinish(self) -> None:
        getattr(self.config, "workeroutput", {})["qassay"] = self.entries

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self.entries += getattr(node, "workeroutput", {}).pop("qassay", [])

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        counts, write = Counter(kind for kind, _ in self.entries), terminalreporter.write_line
        terminalreporter.section("qassay")
        if self.config.getoption("qassay_update"):
            write(f"Snapshots: {counts['stored']} stored")
        if self.config.getoption("qassay_transpile"):
            kinds = "right", "right from all zeros", "wrong", "undecided"
            write(f"Compilations: {', '.join(f'{counts[kind]} {kind}' for kind in kinds)}")
        for listed in "stored", "wrong", "undecided", "right from all zeros":
            lines = sorted({line for kind, line in self.entries if kind == listed})
            most = len(lines) if self.config.get_verbosity() > 0 else _MAX_LISTED
            for line in lines[:most]:
                write(f"  {listed}: {line}")
            if lines[most:]:
                write(f"  {listed}: {len(lines) - most} more, which -v lists")


_TALLY = pytest.StashKey[_Tally]()
_CHECKER = pytest.StashKey[_Checker]()
_POINTS = pytest.StashKey[list[dict[str, float]]]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "qassay: verifies an OpenQASM file's assertions")
    config.addinivalue_line("markers", "qassay_unchecked: --qassay-transpile leaves it alone")
    if config.getoption("qassay_update") or config.getoption("qassay_transpile"):
        tally = config.stash[_TALLY] = _Tally(config)
        config.pluginmanager.register(tally)
    if config.getoption("qassay_transpile"):
        from qassay.transpile_checks import checking_compilations

        wrapping = ExitStack()
        config.add_cleanup(wrapping.close)
        wrapping.enter_context(checking_compilations(tally.count))
    options = {
        name: config.getoption(f"qassay_{name}")
        for name in ("calibration", "shots", "seed", "reuse", "max_inputs", "noise")
    }
    for name in filter(options.get, ("calibration", "reuse")):
        options[name] = config.invocation_params.dir / options[name]
    given = {name: config.getoption(f"qassay_{name}") for name in ("max_cost", "max_qpu_seconds")}
    caps = {name: cap for name, cap in given.items() if cap is not None}
    if caps and config.getoption("numprocesses", None):
        raise pytest.UsageError("A qassay spending cap cannot be shared by -n processes.")
    config.stash[_CHECKER] = _Checker(
        options, caps, config.getoption("qassay_inconclusive") == "skip"
    )
    if flags := _param_flags(config):
        from qassay.language.sweeps import points_of_flags

        try:
            config.stash[_POINTS] = points_of_flags(flags)
        except QassayError as error:
            raise pytest.UsageError(f"--qassay-param: {error}") from error


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(call: pytest.CallInfo[None]) -> None:
    """Give a failed `assert` each whole result, where pytest has cut it down to one line."""
    results = sys.modules.get("qassay.api.results")
    if not (results and call.excinfo and call.excinfo.type is AssertionError):
        return
    error, frame = call.excinfo.value, call.excinfo.traceback[-1].frame
    message, shown = str(error), []
    for value in reversed([*frame.f_globals.values(), *frame.f_locals.values()]):
        if issubclass(type(value), results.Verification):
            line = repr(value).replace("\n", "\\n")
            cut = rf"{re.escape(line[:_KEPT_BY_PYTEST])}.*?{re.escape(line[-_KEPT_BY_PYTEST:])}"
            message, count = re.subn(f"{re.escape(line)}|{cut}", f"<{value.verdict}>", message)
            shown += [repr(value)] if count else []
    if shown:
        error.args = ("\n\n".join([message, *shown]),)


def _param_flags(config: pytest.Config) -> list[str]:
    """Return the command line's parameters, and those of the ini file that it leaves alone."""
    given = config.getoption("qassay_param") or []
    names = {flag.partition("=")[0].strip() for flag in given}
    kept = [f for f in config.getini("qassay_params") if f.partition("=")[0].strip() not in names]
    return [*kept, *given]


def _backends(config: pytest.Config) -> list[str]:
    return list(dict.fromkeys(config.getoption("qassay_backend") or ["aer"]))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix.lower() in PROGRAM_SUFFIXES and parent.session.isinitpath(file_path):
        return QasmFile.from_parent(parent, path=file_path)
    spellings = (file_path, file_path.with_suffix(file_path.suffix.lower()))
    patterns = parent.config.getini("qassay_files")
    if not any(path.match(pattern) for path in spellings for pattern in patterns):
        return None
    if file_path.name == "program.qasm" and (file_path.parent.parent / "run.json").is_file():
        return None  # A run folder's copy of a program.
    if file_path.parent.parent.name == _SNAPSHOTS:
        return None

    from qassay.language.discovery import survey

    found = survey(file_path)
    if not found.asserts and not found.obstacle:
        return None
    collector = QasmFile.from_parent(parent, path=file_path)
    if found.obstacle:
        collector.add_marker(pytest.mark.skip(reason=found.obstacle))
    return collector


class QasmFile(pytest.File):
    """An OpenQASM file with assertions."""

    def collect(self) -> Iterator[pytest.Item]:
        from qassay.language.sweeps import at_points
        from qassay.wording import at_point

        points: list[dict[str, float]] = self.config.stash.get(_POINTS, [{}])
        sweep = at_points([self.path], points, all_programs=False)
        for at in sweep:
            for backend in _backends(self.config):
                item = QasmItem.from_parent(
                    self, name=at_point(backend, at.parameters).replace(" [", "[")
                )
                item.backend, item.parameters, item.points = backend, at.parameters, len(sweep)
                item.add_marker("qassay")
                yield item


class QasmItem(pytest.Item):
    """A file on one backend, at one point."""

    backend: str
    parameters: dict[str, float]
    points: int

    def runtest(self) -> None:
        from qassay.configs.options import Thresholds

        # Each point is a run of its own, and a sweep shares one chance of a false alarm.
        options = {"parameters": self.parameters, "p_value": Thresholds().p_value / self.points}
        try:
            self.config.stash[_CHECKER].check(self.path, self.backend, **options)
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

    def check(program: ProgramLike, *, backend: Any = chosen, **options: Any) -> Verification:
        __tracebackhide__ = True
        return request.config.stash[_CHECKER].check(program, backend, **options)

    return check


@pytest.fixture
def qassay_snapshot(request: pytest.FixtureRequest) -> Any:
    """Fails the test unless a circuit does what the one that --qassay-update stored does."""
    from qassay.files import write_text
    from qassay.snapshots import Snapshot

    config, taken = request.config, set[Path]()

    def check(circuit: ProgramLike, name: str | None = None, *, from_zero: bool = False) -> None:
        __tracebackhide__ = True
        path = _snapshot_path(request.node, name or (len(taken) + 1 if taken else None))
        if path in taken:
            pytest.fail(f"This test has two snapshots called {name!r}.", pytrace=False)
        taken.add(path)
        shown, snapshot = os.path.relpath(path, config.invocation_params.dir), Snapshot.of(circuit)
        verdict, problem = "fail", f"No snapshot is stored at {shown}."
        try:
            if path.exists():
                found = snapshot.compared_with(Snapshot.read(path), from_zero=from_zero)
                verdict = found.verdict
                does = "does not do" if verdict == "fail" else "is not shown to do"
                problem = f"The circuit {does} what {shown} does.\n{found.reason}"
        except QassayError as error:
            problem = str(error)
        if verdict == "pass":
            return
        if config.getoption("qassay_update"):
            write_text(path, snapshot.text)
            config.stash[_TALLY].entries.append(("stored", shown))
        elif verdict == "inconclusive" and config.stash[_CHECKER].skips_inconclusive:
            pytest.skip(problem)
        else:
            remedy = "To store the circuit as it is now, run pytest --qassay-update."
            pytest.fail(f"{problem}\n{remedy}", pytrace=False)

    return check


def _snapshot_path(test: pytest.Item, name: object) -> Path:
    """Return where a snapshot is stored. A label that is no plain file name gets a checksum."""
    classes = [node.name for node in test.listchain() if isinstance(node, pytest.Class)]
    label = ".".join([*classes, test.name, *([] if name is None else [str(name)])])
    plain = re.sub(r"[^\w.-]+", "-", label, flags=re.ASCII).strip("-")[:100]
    if plain != label:
        plain += "-" + hashlib.sha256(label.encode(errors="replace")).hexdigest()[:8]
    return test.path.parent / _SNAPSHOTS / test.path.stem / f"{plain}.qasm"
