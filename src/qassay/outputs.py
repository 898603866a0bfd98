"""Whether qassay may write a path. It replaces only what it wrote itself, and never an input.

A command declares its `Outputs`, which are checked together before it does anything else.
"""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from qassay.errors import InputError, QassayError
from qassay.files import MAX_TEXT_BYTES, is_stream, read_text, write_text, writing

_MARK = "user.qassay.sha256"
_MAX_NAME_BYTES = 255
_INCLUDE = re.compile(r"""\binclude\s*["']([^"'\n\0]+)["']""")
_SOURCE_SUFFIXES = (".qasm", ".stim", ".inc", ".toml")


@dataclass(frozen=True)
class FileKind:
    """A kind of file, and how to tell one that qassay wrote.

    Attributes:
        name: Completes "FILE is not ...".
        is_qasm: Whether it may take the place of an empty file that is named as a source.
    """

    name: str
    recognises: Callable[[Path], bool]
    is_qasm: bool = False


def _opens_with(pattern: str, *, within: int = 2**14) -> Callable[[Path], bool]:
    def recognises(path: Path) -> bool:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return re.match(pattern, file.read(within)) is not None

    return recognises


def _record(fields: str) -> Callable[[Path], bool]:
    return _opens_with(r'\{\s*"format":\s*\d+,\s*' + fields.replace(" ", r"\s*"))


def _is_calibration(path: Path) -> bool:
    """Return whether it is byte for byte as qassay writes one, since people write them too."""
    from qassay.configs.calibration import load_calibration

    with suppress(InputError):
        calibration = load_calibration(path)
        return read_text(path) == calibration.model_dump_json(indent=1) + "\n"
    return False


def _is_table(path: Path) -> bool:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with suppress(pa.ArrowException, OSError), path.open("rb") as file:
        return b"qassay" in (pq.read_schema(file).metadata or {})
    return False


JUNIT = FileKind(
    "a JUnit report of qassay's", _opens_with(r'<\?xml [^>]*>\s*<testsuites name="qassay" tests=')
)
SARIF = FileKind(
    "a SARIF log of qassay's",
    _opens_with(r'\{[^{]*"runs": \[\s*\{\s*"tool": \{\s*"driver": \{\s*"name": "qassay"'),
)
PAGE = FileKind(
    "a page of qassay's",
    _opens_with(r"(?s)<!doctype html>.*content=\"default-src 'none';.*<title>qassay[: ]"),
)
PLOT = FileKind(
    "a plot of qassay's",
    _opens_with(r"(?s)\s*<svg .*>(Margin over the noise floor,|qassay history:) run by run<"),
)
STRYKER = FileKind(
    "a Stryker report of qassay's",
    _opens_with(r'\{\s*"schemaVersion": "2",\s*"framework": \{\s*"name": "qassay"'),
)
SLICE = FileKind(
    "a slice of qassay's",
    _opens_with(r"(// ASSERT: .*\n)*// QASSAY: \{", within=MAX_TEXT_BYTES),
    is_qasm=True,
)
ROUND_CIRCUIT = FileKind(
    "a circuit of a round of qassay's", _opens_with(r"// QASSAY-ROUND: \{"), is_qasm=True
)
CALIBRATION = FileKind("a calibration as qassay writes it", _is_calibration)
TABLE = FileKind("from a study", _is_table)
RUN = FileKind("from a run", _record(r'"id": "[^"]*", "created":'))
REPORT = FileKind("from a run", _record(r'"verdict": "\w+", "results":'))
CAMPAIGN = FileKind("from a campaign", _record(r'"name": "[^"]*", "lanes":'))
STUDY = FileKind("from a study", _record(r'"directory": ".*", "circuits":'))
SUMMARY = FileKind(
    "from a study",
    _opens_with(r'\{\s*"mutants": \d+,\s*"survivors": \d+,\s*"equivalent": \d+,\s*"duplicates":'),
)
LOCK = FileKind("a lock file", lambda path: False)
NEW = FileKind("a new file", lambda path: False)
"""Nothing may be there yet."""
FOLDER = FileKind("a folder", lambda path: False)

RUN_FILES = {
    "run.json": RUN,
    "campaign.json": CAMPAIGN,
    "report.json": REPORT,
    "report.html": PAGE,
    ".lock": LOCK,
}


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def write_program(path: Path, text: str) -> None:
    """Write an edited program, and mark it as qassay's until someone changes it.

    The text is the user's, so the mark is an extended attribute, where the system has them.
    """
    write_text(path, text)
    if not is_stream(path):
        with suppress(AttributeError, OSError):
            os.setxattr(path, _MARK, _digest(path))


def edit_of(original: Callable[[], str], edits: Callable[[], Iterable[str]]) -> FileKind:
    """Return the kind of file that `write_program` writes.

    Args:
        original: Returns the program that is edited.
        edits: Returns what the command makes of it. A file with no mark must be one of these.
    """

    def recognises(path: Path) -> bool:
        with suppress(AttributeError, OSError):
            return os.getxattr(path, _MARK) == _digest(path)
        with suppress(QassayError):
            text = read_text(path)
            # An edit changes a line or two, so most other files are known without simulating.
            changed = set(original().splitlines()) - set(text.splitlines())
            return len(changed) <= 2 and text in edits()
        return False

    return FileKind("a program as qassay wrote it", recognises, is_qasm=True)


@dataclass(frozen=True)
class Outputs:
    """All that a command writes, and what it must leave alone.

    Attributes:
        results: Files such as that of `--html FILE`, with None for an option that was not given.
            Each stands for the latest call alone, so an earlier one must not outlast a failure.
        records: Files and folders that are the record of earlier work too.
        reads: Files, and folders with all that is in them.
        programs: Files that are read together with their includes.
    """

    results: Sequence[tuple[Path | None, FileKind]] = ()
    records: Sequence[tuple[Path, FileKind]] = ()
    reads: Sequence[Path] = ()
    programs: Sequence[Path] = ()

    def __add__(self, other: "Outputs") -> "Outputs":
        return Outputs(
            results=[*self.results, *other.results],
            records=[*self.records, *other.records],
            reads=[*self.reads, *other.reads],
            programs=[*self.programs, *other.programs],
        )

    def _result_files(self) -> list[tuple[Path, FileKind]]:
        return [(path, kind) for path, kind in self.results if path and not is_stream(path)]

    def check(self) -> None:
        """Return if every output may be written. Nothing is changed either way.

        Raises:
            InputError: Names the first that may not.
        """
        written = *self.records, *self._result_files()
        wanted = [(path, _real(path), kind) for path, kind in written]
        files = {real: path for path, real, kind in wanted if kind is not FOLDER}
        inputs = [*self.reads, *_with_includes(self.programs)] if files else []
        identities = {key: path for path in inputs for key in _identities(path)}
        seen = set()
        for path, real, kind in wanted:
            if real in seen or files.keys() & set(real.parents):
                clash = next(files[p] for p in (*real.parents, real) if p in files)
                raise InputError(f"{clash} is named twice. Give each output a path of its own.")
            seen.add(real)
            if kind is not FOLDER and identities.keys() & {*_identities(path), *real.parents}:
                raise InputError(
                    f"{path} is an input of this command, or is kept for one. "
                    "Choose another path to write."
                )
        for path, real, kind in wanted:
            with writing(path):
                _check_replaceable(path, kind)
                _check_writable(real if kind is FOLDER else real.parent, real)

    def claim(self) -> None:
        """Check the outputs, then remove earlier results, which could be taken for new ones."""
        self.check()
        for path, _ in self._result_files():
            with writing(path):
                if path.exists() and path.stat().st_size:
                    _real(path).unlink()


def folder(root: Path, files: dict[str, FileKind]) -> Outputs:
    """Return the outputs of a command that writes these files in `root`."""
    return Outputs(records=[(root, FOLDER), *((root / name, kind) for name, kind in files.items())])


def run_folder(root: Path) -> Outputs:
    """Return the outputs of a run. Each program's folder gets a name that is free."""
    return folder(root, RUN_FILES)


def bisection_folder(root: Path) -> Outputs:
    """Return the outputs of a bisection. Each step is a run folder within it."""
    request = FileKind("from a bisection", _record(r'"backend": ".*", "options":'))
    outcome = FileKind("from a bisection", _record(r'"verdict": "\w+", "program":'))
    files = {"bisect.json": request, "bisection.json": outcome, ".lock": LOCK, "run.json": NEW}
    return folder(root, files)


def runs_parent(root: Path) -> Outputs:
    """Return the outputs of a campaign that makes a new run folder in `root` each time."""
    return folder(root, {".lock": LOCK})


def study_folder(root: Path) -> Outputs:
    """Return the outputs of a study. Its parts are named for their content."""
    tables = {"mutants.parquet": TABLE, "rates.parquet": TABLE, "parts": FOLDER}
    reports = {"report.json": SUMMARY, "report.html": FileKind(SUMMARY.name, PAGE.recognises)}
    run = {} if os.path.lexists(root / "study.json") else {"run.json": NEW}
    return folder(root, {"study.json": STUDY, ".lock": LOCK} | reports | tables | run)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Unlike `resolve`, it bears a loop of links.


def _identities(path: Path) -> Iterator[object]:
    """Yield what two names of one file have in common, whichever kind of link joins them."""
    yield _real(path)
    with suppress(OSError):
        status = path.stat()
        if status.st_ino:
            yield status.st_dev, status.st_ino


def _with_includes(programs: Iterable[Path]) -> Iterator[Path]:
    """Yield programs and all that they may include, even if they do not parse."""
    waiting, seen = list(programs), set()
    while waiting:
        path = waiting.pop()
        if (real := _real(path)) not in seen:
            seen.add(real)
            yield path
            with suppress(InputError, OSError):
                if path.is_file():
                    waiting += [path.parent / name for name in _INCLUDE.findall(read_text(path))]


def _check_replaceable(path: Path, kind: FileKind) -> None:
    if kind is NEW and os.path.lexists(path):
        raise InputError(f"{path.parent} already holds {path.name}. Choose another output folder.")
    try:
        size = path.stat().st_size
    except FileNotFoundError:
        return
    if path.is_dir() != (kind is FOLDER):
        raise InputError(f"{path} is {'not ' * (kind is FOLDER)}a folder. Choose another path.")
    if kind is FOLDER:
        return
    is_blank = not size and (kind.is_qasm or path.suffix.lower() not in _SOURCE_SUFFIXES)
    if not path.is_file() or not (is_blank or kind.recognises(path)):
        raise InputError(
            f"{path} is not {kind.name}, and would be lost. Move it, or write somewhere else."
        )


def _check_writable(parent: Path, path: Path) -> None:
    existing = next(p for p in (parent, *parent.parents) if p.exists())
    if any(len(os.fsencode(name)) > _MAX_NAME_BYTES for name in path.relative_to(existing).parts):
        raise OSError("File name too long")
    # Permissions do not tell of a read-only disk. This file has no name, and leaves no trace.
    tempfile.TemporaryFile(dir=existing).close()
