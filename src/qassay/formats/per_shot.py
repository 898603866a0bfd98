"""Tallying a JSON list with one object per shot, in little time and memory."""

import json
import re
from collections import Counter
from collections.abc import Callable
from typing import Any, TextIO

from qassay.circuits.model import Counts
from qassay.errors import InputError, sentence
from qassay.files import parse_json

_CHUNK = 2**20
_MAX_REMEMBERED = 2**14
_OPENING = re.compile(r"\s*\[")
_COMMA = re.compile(r"\s*,")


def tally_records(stream: TextIO, name: str, outcome_of: Callable[[Any], int]) -> Counts:
    """Return how often each outcome occurs.

    The records are flat, so the text can be cut at each closing brace, and each different piece
    is parsed only once.

    Args:
        outcome_of: Turns one record into an outcome, or raises an `InputError`.
    """
    counts: Counter[int] = Counter()
    known: dict[str, int] = {}
    shots, line = 0, 1

    def read(piece: str, pieces: list[str], separator: re.Pattern[str]) -> int:
        try:
            start = separator.match(piece)
            if not start:
                raise InputError("not valid JSON: a comma is missing between two shots")
            return outcome_of(parse_json(piece[start.end() :] + "}", name="\0"))
        except InputError as error:
            index = pieces.index(piece)
            where = line + sum(earlier.count("\n") for earlier in pieces[:index])
            syntax = error.__cause__ if isinstance(error.__cause__, json.JSONDecodeError) else None
            if syntax and start:
                where += piece.count("\n", 0, start.end()) + syntax.lineno - 1
            else:
                where += piece.partition("{")[0].count("\n")
            cause = re.sub(r"^\0(:\d+)?: ", "", sentence(str(error)))
            raise InputError(f"{name}:{where}: shot {shots + index + 1:,}: {cause}") from error

    rest = ""
    while chunk := stream.read(_CHUNK):
        text = rest + chunk
        *pieces, rest = text.split("}")
        if len(rest) > 4 * _CHUNK:
            raise InputError(f"{name}:{line}: expected one object per shot.")
        if pieces and not shots:
            counts[read(pieces[0], pieces, _OPENING)] += 1
        for piece, repeats in Counter(pieces if shots else pieces[1:]).items():
            if piece not in known:
                if len(known) > _MAX_REMEMBERED:
                    known.clear()
                known[piece] = read(piece, pieces, _COMMA)
            counts[known[piece]] += repeats
        shots += len(pieces)
        line += text.count("\n") - rest.count("\n")
    if rest.strip() != "]":
        raise InputError(f"{name}:{line}: not valid JSON: expected ] after the last shot.")
    return counts
