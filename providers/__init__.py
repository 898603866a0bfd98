"""Backends behind one protocol. The names in `__all__` are for writing a provider."""

from qassay.circuits.model import Circuit, Condition, Counts, Operation
from qassay.costs import Cost
from qassay.providers.local import LocalProvider
from qassay.providers.protocol import (
    Device,
    JobStatus,
    Provider,
    RefusedError,
    Request,
    ThrottledError,
    TransientError,
    UnusableResultsError,
)
from qassay.runs.records import Executable

__all__ = [
    "Circuit",
    "Condition",
    "Cost",
    "Counts",
    "Device",
    "Executable",
    "JobStatus",
    "LocalProvider",
    "Operation",
    "Provider",
    "RefusedError",
    "Request",
    "ThrottledError",
    "TransientError",
    "UnusableResultsError",
]
