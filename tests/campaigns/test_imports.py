"""A campaign's lanes never import at the same time."""

import importlib
import sys
import threading
from contextlib import suppress

import pytest
from campaigns import stand_in

SDK = "from campaigns import stand_in\nstand_in.while_importing()\n"


@pytest.mark.parametrize("method", ["__init__", "device", "results"])
@pytest.mark.parametrize("load", [__import__, importlib.import_module])
@pytest.mark.slow
def test_lanes_take_turns_to_import(method, load, lab, qassay, monkeypatch):
    """Both lanes start an import together, and each import waits to meet the other."""
    about_to_import, importing, met = threading.Barrier(2), threading.Barrier(2), []

    def while_importing():
        with suppress(threading.BrokenBarrierError):
            met.append(importing.wait(0.5))

    def importing_first(device, *args):
        name = f"sdk_{args[0] if method == '__init__' else device.name}"
        if name not in sys.modules:
            about_to_import.wait(60)
            load(name)
        return original(device, *args)

    original = getattr(stand_in.Device, method)
    monkeypatch.setattr(stand_in.Device, method, importing_first)
    monkeypatch.setattr(stand_in, "while_importing", while_importing, raising=False)
    for name in ["sdk_a", "sdk_b"]:
        (lab.folder / f"{name}.py").write_text(SDK)
    importlib.invalidate_caches()
    status, _, _ = qassay("campaign", lab.campaign(["lab:a", "lab:b"]), "--direct")
    loaded = [bool(sys.modules.pop(name, None)) for name in ["sdk_a", "sdk_b"]]
    assert (status, loaded, met) == (0, [True, True], [])
