"""Scoring, strengthening and repairing a program from Python. Nothing is run on a backend."""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text

from qassay.adequacy import diagnosing, scoring, suggesting
from qassay.api.export import Listing
from qassay.api.sources import ProgramLike, program_of, takes_options
from qassay.configs.options import options_from
from qassay.errors import InputError
from qassay.pipeline import adequacy
from qassay.reports.diagnosis import describe_diagnosis
from qassay.reports.score import describe_score
from qassay.reports.suggestion import describe_suggestion

_FRAGMENT = '<pre class="tex2jax_ignore mathjax_ignore" style="white-space:pre-wrap">{code}</pre>'


class _Shown:
    """Prints as the command line does, and in colour in a notebook."""

    def _lines(self) -> Iterable[Text]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(line.plain for line in self._lines())

    __str__ = __repr__

    def _repr_html_(self) -> str:
        console = Console(file=io.StringIO(), record=True, soft_wrap=True, force_jupyter=False)
        console.print(*self._lines(), sep="\n")
        return console.export_html(inline_styles=True, code_format=_FRAGMENT)


class Score(_Shown, scoring.Score):
    """The `score` from 0 to 1, and the `survivors`, each with a `line` and a `reason`."""

    def _lines(self) -> Iterable[Text]:
        return describe_score(self)


class Suggestion(_Shown, suggesting.Suggestion):
    """New `assertions`, the `source` with them in it, and the scores `before` and `after`."""

    def _lines(self) -> Iterable[Text]:
        return describe_suggestion(self)


class Diagnosis(_Shown, diagnosing.Diagnosis):
    """The `repairs`, best first, each with a `line`, an `edit`, a `diff` and the new `source`."""

    def _lines(self) -> Iterable[Text]:
        return describe_diagnosis(self)


@takes_options("sampling", "slicing", "judging")
def score(program: ProgramLike, *, backend: str = "aer", **options: Any) -> Score:
    """Return the share of single-gate bugs that `verify`, with these options, would fail."""
    parsed, listing = program_of(program, require_assertions=False)
    found = adequacy.score(parsed, backend=backend, options=options_from(options))
    return Score.model_construct(**_fields(found, listing))


@takes_options("sampling", "slicing", "judging")
def suggest(
    program: ProgramLike, *, backend: str = "aer", max_assertions: int = 3, **options: Any
) -> Suggestion:
    """Return the few assertions that raise the score most. They record what it does now."""
    _check_count("max_assertions", max_assertions)
    parsed, _ = program_of(program, require_assertions=False)
    found = adequacy.suggest(
        parsed, backend=backend, options=options_from(options), max_assertions=max_assertions
    )
    return Suggestion.model_construct(**dict(found))


def diagnose(
    program: ProgramLike, *, run: str | os.PathLike[str] | None = None, limit: int = 5
) -> Diagnosis:
    """Return up to `limit` single-gate edits that make every assertion hold.

    Args:
        run: A run folder of this program, such as `Verification.folder`, whose counts to use.
    """
    _check_count("limit", limit)
    parsed, listing = program_of(program)
    found = adequacy.diagnose(parsed, run=None if run is None else Path(run), limit=limit)
    return Diagnosis.model_construct(**_fields(found, listing))


def _check_count(name: str, value: object) -> None:
    if not isinstance(value, int) or value < 1:
        raise InputError(f"{name} must be a whole number of 1 or more (got {value!r}).")


def _fields(found: scoring.Score | diagnosing.Diagnosis, listing: Listing) -> dict[str, Any]:
    return dict(found) | {"notes": (*found.notes, *listing.notes)}
