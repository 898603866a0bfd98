"""How far a study has come: a bar at a terminal, and a line now and then in a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from qassay.mutation.study.shards import Shard
from qassay.progress import progress
from qassay.wording import percent

LINE_SECONDS = 30.0


def duration(seconds: float) -> str:
    """Return a length of time, no more precisely than an estimate deserves.

    Examples:
        >>> duration(0.2), duration(200), duration(9000)
        ('1 s', '3 min', '2.5 h')
    """
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


class Meter:
    """Counts finished work, in the engine's estimated seconds, from any thread."""

    def __init__(self, total: float, bar: Callable[[float], None]) -> None:
        self._total, self._bar = total, bar
        self._done = 0.0
        self._told = time.monotonic()
        self._first: tuple[float, float] | None = None
        self._lock = threading.Lock()

    @property
    def share(self) -> float:
        return min(1.0, self._done / self._total) if self._total else 1.0

    def advance(self, seconds: float) -> None:
        with self._lock:
            self._done += seconds
            self._bar(seconds)
            # The pace is taken from here, since the first work may have waited for the compiler.
            self._first = self._first or (time.monotonic(), self._done)
            if time.monotonic() - self._told >= LINE_SECONDS and not sys.stderr.isatty():
                self._told = time.monotonic()
                print(self, file=sys.stderr)

    def __str__(self) -> str:
        done = percent(self.share, digits=0, round_down=True)
        if not self._first or self._done <= self._first[1] or self.share > 0.9995:
            return f"{done} done."
        pace = (time.monotonic() - self._first[0]) / (self._done - self._first[1])
        left = pace * (self._total - self._done)
        return f"{done} done, about {duration(left)} left."


@contextmanager
def study_progress(shards: Sequence[Shard], *, reused: int) -> Iterator[Meter]:
    """Say what there is to do, and yield its meter."""
    total = sum(shard.seconds for shard in shards)
    waiting = sum(part.mutants for shard in shards for part in shard.parts)
    if reused:
        print(f"Reusing the verdicts on {reused:,} mutants.", file=sys.stderr)
    if total >= LINE_SECONDS:
        work = f"roughly {duration(total)} of one core's time"
        print(f"Judging {waiting:,} mutants in {len(shards):,} shards: {work}.", file=sys.stderr)
    with progress(f"Judging {waiting:,} mutants", total) as bar:
        yield Meter(total, bar)
