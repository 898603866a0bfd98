"""The job handling that all simulators in this process share."""

from abc import ABC, abstractmethod
from datetime import datetime

from qassay.circuits.model import Counts
from qassay.costs import Cost
from qassay.providers.protocol import JobStatus, Request


class LocalProvider(ABC):
    """A free, seeded simulator. Its jobs run when their results are asked for, so none is lost."""

    @abstractmethod
    def results(self, job_id: str, request: Request) -> list[Counts]:
        """Simulate `request`."""

    def estimate(self, request: Request) -> Cost:
        return Cost()

    def submit(self, request: Request) -> str:
        return f"local-{request.key}"

    def find(self, key: str, *, since: datetime) -> str | None:
        return None

    def status(self, job_id: str) -> JobStatus:
        return JobStatus("done")

    def cancel(self, job_id: str) -> None:
        return None
