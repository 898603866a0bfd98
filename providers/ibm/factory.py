"""Which provider an `ibm:` name stands for."""

from qassay.configs.calibration import Calibration
from qassay.errors import InputError
from qassay.providers.ibm.cloud import IbmCloud
from qassay.providers.ibm.snapshot import IbmSnapshot
from qassay.providers.protocol import Provider


def open_ibm(name: str, calibration: Calibration | None) -> Provider:
    """Return the provider for `ibm:NAME`."""
    if not name:
        raise InputError("Name an IBM device, as in ibm:ibm_kingston or, offline, ibm:fake_torino.")
    if name.startswith("fake_"):
        return IbmSnapshot(name, calibration)
    return IbmCloud(name, calibration)
