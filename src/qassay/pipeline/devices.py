"""Asking a backend about its device, outside any run."""

from qassay.configs.calibration import Calibration
from qassay.providers.registry import open_provider
from qassay.providers.retry import retrying


def present_calibration(backend: str, *, typical: bool) -> Calibration:
    """Return a backend's error rates as they are now, or only their device-wide medians."""
    device = retrying(lambda: open_provider(backend).device())
    return device.planning_calibration if typical else device.calibration
