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

    def simulation_work(self, request: Request) -> int:
        """Return about how much work `request` is, in amplitudes times operations times shots."""
        circuits = [executable.circuit for executable in request.executables]
        return request.shots * sum(len(c.operations) << len(c.active_qubits()) for c in circuits)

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
