"""Which provider a `braket:` name stands for."""

import re

from qassay.configs.calibration import Calibration
from qassay.errors import InputError
from qassay.providers.braket.cloud import BraketCloud
from qassay.providers.braket.simulator import BraketLocal
from qassay.providers.protocol import Provider


def open_braket(name: str, calibration: Calibration | None) -> Provider:
    """Return the provider for `braket:local` or `braket:ARN`."""
    if name == "local":
        return BraketLocal(calibration)
    if not re.fullmatch(r"arn:[a-z-]+:braket:[a-z0-9-]*:\d*:device/[\w./-]+", name):
        raise InputError(
            f"{name!r} is not a Braket device. Give braket:local, or an ARN as in "
            "braket:arn:aws:braket:eu-north-1::device/qpu/iqm/Garnet."
        )
    return BraketCloud(name, calibration)
