"""Which assertion of one run is which of the next, though the program was edited between them."""

from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import count

from qassay.errors import InputError
from qassay.reports.sources import sources_of
from qassay.runs.folder import Pair
from qassay.verdicts.results import Result


class Version:
    """A program as its latest run had it. An assertion's key is its text and a number."""

    def __init__(self) -> None:
        self._source: list[str] = []
        self._sites: list[tuple[str, int]] = []
        self._keys: list[tuple[str, int]] = []

    def follow(self, result: Result, pair: Pair | None) -> list[tuple[str, int]]:
        """Return the next result's keys. Equal texts are told apart by a diff, or else by order."""
        sites = [("".join(a.text.split()), (*a.calls, a.line)[0]) for a in result.assertions]
        if not sites or sites == self._sites:
            return self._keys
        source: list[str] = []
        with suppress(InputError):  # A damaged copy of the program takes no verdict away.
            source = sources_of(pair).get(result.program, []) if pair else []
        blocks = SequenceMatcher(None, self._source, source).get_matching_blocks()
        moved = {old + k: new + k for old, new, size in blocks for k in range(1, size + 1)}
        known = defaultdict[object, deque[tuple[str, int]]](deque)
        for (text, line), key in zip(self._sites, self._keys, strict=True):
            known[text, moved.get(line)].append(key)
        kept = [known[site].popleft() if known[site] else None for site in sites]
        taken, numbers = set(kept), defaultdict[str, Iterator[int]](count)
        self._source, self._sites = source, sites
        self._keys = [
            key or next((text, n) for n in numbers[text] if (text, n) not in taken)
            for (text, _), key in zip(sites, kept, strict=True)
        ]
        return self._keys
