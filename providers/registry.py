"""From a backend's name to its provider."""

from importlib.metadata import EntryPoint, entry_points

from qassay.configs.calibration import Calibration
from qassay.errors import InputError
from qassay.providers.protocol import Provider

ENTRY_POINT_GROUP = "qassay.providers"

_BUILT_IN = {"aer": "qassay.providers.aer:AerProvider"}


def open_provider(backend: str, calibration: Calibration | None = None) -> Provider:
    """Return the provider for a name such as `aer` or `ibm:fake_torino`."""
    vendor, _, name = backend.partition(":")
    if vendor in _BUILT_IN:
        entry = EntryPoint(vendor, _BUILT_IN[vendor], ENTRY_POINT_GROUP)
    else:
        installed = entry_points(group=ENTRY_POINT_GROUP)
        if vendor not in installed.names:
            known = ", ".join(sorted({*_BUILT_IN, *installed.names}))
            raise InputError(f"Unknown backend {backend!r}. Its name must start with: {known}.")
        entry = installed[vendor]
    provider: Provider = entry.load()(name, calibration)
    return provider
