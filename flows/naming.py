"""What flow runs and their artifacts are called."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from coolname.data import config
from prefect.runtime import flow_run

from qassay.campaigns.records import campaign_of
from qassay.configs.campaign import load_campaign
from qassay.errors import InputError
from qassay.reports.text import printable
from qassay.runs.folder import Run


def is_made_up(name: str) -> bool:
    """Return whether a flow run's name is the adjective and animal that Prefect gives by itself."""
    lists: Mapping[str, Any] = config
    words = {key: found.get("words", ()) for key, found in lists.items()}
    first, _, second = name.partition("-")
    is_animal = any(second in found for key, found in words.items() if key.startswith("animal"))
    return is_animal and any(first in found for found in words.values())


def first_name() -> str:
    """Name a run for its file until it is known what it runs, unless someone has named it."""
    name = flow_run.name or ""
    return name if name and not is_made_up(name) else _file_name(flow_run.parameters)


def final_name(run: Run, current: str, parameters: dict[str, object]) -> str:
    """Return the name of a flow run that works on `run`. One that was typed stays."""
    if not is_made_up(current) and current != _file_name(parameters):
        return current
    record = campaign_of(run.root)
    return printable((f"{record.name}: " if record else "") + _subject(run))


def artifact_name(run: Run) -> str:
    """Return what a run's artifacts are versions of. A part of a campaign replaces no whole."""
    if (record := campaign_of(run.root)) is None:
        return _subject(run)
    try:
        whole = load_campaign(Path(record.file)) if record.file else None
    except InputError:
        whole = None
    held = {(entry.program, entry.backend) for entry in run.manifest.pairs}
    is_part = whole and any(
        backend.runs(program) and (program, backend.name) not in held
        for backend in whole.backends
        for program in whole.programs
    )
    return f"{record.name} part" if is_part else record.name


def _file_name(parameters: dict[str, object]) -> str:
    return printable(Path(str(parameters.get("file", ""))).name)


def _subject(run: Run) -> str:
    programs = _some([entry.program for entry in run.manifest.pairs], "programs")
    backends = _some([entry.backend for entry in run.manifest.pairs], "backends")
    return f"{programs} on {backends}"


def _some(names: Sequence[str], plural: str) -> str:
    distinct = list(dict.fromkeys(names))
    listed = ", ".join(distinct)
    return listed if len(distinct) == 1 or len(listed) <= 25 else f"{len(distinct)} {plural}"
