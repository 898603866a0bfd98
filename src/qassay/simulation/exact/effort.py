"""Counting work, so that what is tried is the same on every machine and in every run."""

from dataclasses import dataclass

from qassay.simulation.states import TooWideError
from qassay.stopping import raise_if_stopped


class TooLongError(TooWideError):
    """The work allowed has been done."""


@dataclass
class Effort:
    """Work done, in seconds of an ordinary core. It is estimated from sizes, and never timed."""

    limit: float
    spent: float = 0.0

    def add(self, seconds: float) -> None:
        """Count work that is about to be done."""
        if int(self.spent * 4) != int((self.spent + seconds) * 4):
            raise_if_stopped()
        self.spent += seconds
        if self.spent > self.limit:
            raise TooLongError("simulating it would take too long")
