"""A provider plug-in that gives away secrets: `leaky:METHOD-HOW` does so in that method."""

import logging

from campaigns.stand_in import Device

from qassay.errors import BackendError
from qassay.providers import JobStatus

SECRETS = ["pw-in-address", "in-the-query", "in-the-header", "from-the-environment"]
TEXT = (
    "https://me:pw-in-address@proxy.invalid/jobs?access_token=in-the-query "
    "{'Authorization': 'Bearer in-the-header'} from-the-environment"
)


def install(lab):
    with (lab.folder / "lab-1.dist-info/entry_points.txt").open("a") as file:
        file.write(f"leaky = {__name__}:open_leaky\n")
    return {"LEAKY_API_TOKEN": SECRETS[-1]}


def leaked(text):
    return [secret for secret in SECRETS if secret in text]


def open_leaky(name, calibration):
    method, _, how = name.partition("-")

    def leak(*args, **kwargs):
        if how == "reason":
            return JobStatus("failed", TEXT)
        if how == "known":
            raise BackendError(TEXT)
        if how == "chained":
            raise BackendError("No answer from ***.") from OSError(TEXT)
        logging.getLogger("leaky").warning("asking %s", TEXT)
        raise RuntimeError(TEXT)

    if method == "open":
        leak()
    device = Device(name, calibration)
    setattr(device, method, leak)
    return device
