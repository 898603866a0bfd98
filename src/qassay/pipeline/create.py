"""Starting a run folder."""

import os
import platform
import re
import secrets
import uuid
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from qassay.configs.options import RunOptions
from qassay.errors import InputError
from qassay.files import read_model, read_text, reading, write_model, write_text
from qassay.language.parser import load_program, parse_stored_program
from qassay.language.program import Program
from qassay.language.sweeps import FileAt, inputs_among
from qassay.outputs import run_folder
from qassay.runs.folder import EARLIER, Pair, Run, find_runs
from qassay.runs.records import Includes, Manifest, PairEntry
from qassay.runs.written import Written
from qassay.wording import at_point, resume_command

DEFAULT_PARENT = Path("qassay-runs")

Source = Path | FileAt | Program

_parsed: deque[Program] = deque(maxlen=4)
"""The latest programs: each step of a pair needs its own, and a long one is slow to read."""

_RECORDED_PACKAGES = ("qassay", "qiskit", "qiskit-aer", "scipy", "prefect")


def new_folder(parent: Path = DEFAULT_PARENT) -> Path:
    """Return a name for a run folder that sorts by time."""
    return parent / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def parent_of(options: RunOptions) -> Path:
    """Return where a new run folder goes: among those that it reuses, for the next run to find."""
    if options.reuse is None:
        return DEFAULT_PARENT
    with reading(runs := Path(os.path.expanduser(options.reuse))):  # noqa: PTH111
        if runs.exists() and not runs.is_dir():
            raise InputError(f"{runs} is not a folder of runs, so there is nothing to reuse.")
        return DEFAULT_PARENT if (runs / "run.json").exists() else runs


def create_run(requests: Sequence[tuple[Source, str, RunOptions]], root: Path) -> Run:
    """Record what is to be run, with a copy of each program, so that `root` alone can finish it.

    Args:
        requests: Program, backend and options. A program that cannot be read becomes a pair with
            an error, so that it stops no other.
    """
    if (root / "run.json").exists():
        raise InputError(
            f"{root} already holds a run. Finish it with `{resume_command(root)}`, or choose "
            "another folder."
        )
    run_folder(root).check()
    for options in {options.reuse: options for _, _, options in requests}.values():
        parent_of(options)  # Refuses what is no folder.
    with reading(root):
        root.mkdir(parents=True, exist_ok=True)
        for stale in "report.json", "report.html":
            (root / stale).unlink(missing_ok=True)
        taken = {path.name.lower() for path in root.iterdir()} | {EARLIER}
    run_id, seed = uuid.uuid4().hex[:12], _drawn_seed(requests[0][2].reuse if requests else None)
    programs: dict[str, tuple[str, Program | InputError, set[str]]] = {}
    entries: dict[tuple[str, str], PairEntry] = {}
    for source, backend, options in requests:
        source = FileAt(source) if isinstance(source, Path) else source
        name = source.name if isinstance(source, Program) else str(source.path)
        label = at_point(name, source.parameters)
        if (label, backend) in entries:
            continue
        if label not in programs:
            wanted = at_point(Path(name).stem, source.parameters)[:100]
            programs[label] = _free_folder(wanted, taken), _load(source), set()
        folder, program, backends = programs[label]
        shown = name.encode(errors="backslashreplace").decode().replace("\n", "\\n")
        entry = entries[label, backend] = PairEntry(
            program=shown,
            parameters=dict(source.parameters),
            backend=backend,
            folder=f"{folder}/{_free_folder(backend, backends)}",
            options=_settled(options, seed),
            seed_is_drawn=options.seed is None,
            error=str(program).replace(name, shown) if isinstance(program, InputError) else None,
        )
        if isinstance(program, Program) and len(backends) == 1:
            pair = Pair(root, run_id, entry)
            write_text(pair.program_path, program.text)
            write_model(pair.includes_path, Includes(files=dict(program.includes)))
            if program.written or program.renamed:
                write_text(pair.written_path, Written.of(program).compact_json())
    manifest = Manifest(
        id=run_id,
        created=datetime.now(UTC),
        versions={"python": platform.python_version()}
        | {p: version(p) for p in _RECORDED_PACKAGES},
        pairs=tuple(entries.values()),
    )
    write_model(root / "run.json", manifest)
    return Run(root, manifest)


def just_parsed(program: Program) -> Program:
    """Note that a program is as its text gives it, so that a run need not parse that again."""
    _parsed.append(program)
    return program


def stored_program(pair: Pair) -> Program:
    """Return a pair's program from the run folder's own copy."""
    if pair.entry.error:
        raise InputError(pair.entry.error)
    includes = read_model(pair.includes_path, Includes).files
    text = read_text(pair.program_path)
    name, point = pair.entry.program, pair.entry.parameters
    own = read_model(pair.written_path, Written) if pair.written_path.exists() else Written()
    wanted = name, text, includes, point
    for known in reversed(tuple(_parsed)):
        if (known.name, known.text, known.includes, known.parameters) == wanted:
            if (known.written, known.renamed) == (own.by_line(), own.renamed):
                return known
            break
    else:
        inputs = inputs_among(point, [text, *includes.values()])
        known = parse_stored_program(text, name=name, includes=includes, parameters=inputs)
    return just_parsed(replace(known, parameters=point, written=own.by_line(), renamed=own.renamed))


def _drawn_seed(reuse: str | None) -> int:
    """Return a random seed, or the last reused run's, so that `forall` tries the same inputs."""
    runs = []
    for root in find_runs(Path(os.path.expanduser(reuse))) if reuse else ():  # noqa: PTH111
        with suppress(InputError):
            runs.append(Run.open(root).manifest)
    pairs = (entry for run in sorted(runs, key=lambda run: run.created) for entry in run.pairs)
    drawn = [entry.options.seed or 0 for entry in pairs if entry.seed_is_drawn]
    return drawn[-1] if drawn else secrets.randbelow(2**31)


def _settled(options: RunOptions, seed: int) -> RunOptions:
    """Return options that mean the same to a resume, from any folder."""
    reuse = options.reuse and str(Path(os.path.expanduser(options.reuse)).absolute())  # noqa: PTH111
    return options.model_copy(
        update={"seed": seed if options.seed is None else options.seed, "reuse": reuse}
    )


def _load(source: FileAt | Program) -> Program | InputError:
    if isinstance(source, Program):
        return source
    try:
        return just_parsed(load_program(source.path, parameters=source.parameters))
    except InputError as error:
        return error


def _free_folder(wanted: str, taken: set[str]) -> str:
    """Return a folder name that every file system allows and tells from those `taken`."""
    stem = re.sub(r"[^a-z0-9_]+", "-", wanted.lower())[-60:].strip("-") or "program"
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    taken.add(name)
    return name
