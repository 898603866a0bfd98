"""Set-up for every test: nothing may leave loopback, and Prefect gets a scratch home."""

import atexit
import os
import runpy
import shutil
import tempfile
from pathlib import Path

import pytest

_home = tempfile.mkdtemp(prefix="qassay-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
for _name in [name for name in os.environ if name.startswith(("PREFECT_", "AWS_", "QISKIT_IBM"))]:
    del os.environ[_name]
os.environ.update(
    PREFECT_HOME=_home,
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    DO_NOT_TRACK="1",
    QDK_PYTHON_TELEMETRY="none",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    no_proxy="*",
)

ROOT = Path(__file__).resolve().parents[1]

# The fence goes up here, and in every Python process that a test starts.
_fence = ROOT / "tests" / "fence"
runpy.run_path(str(_fence / "sitecustomize.py"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(_fence), os.getenv("PYTHONPATH")]))


@pytest.fixture(autouse=True)
def _no_search_for_repairs(request, monkeypatch):
    """Spare the many tests whose runs fail the search for a repair, unless they are about it."""
    if not request.node.get_closest_marker("placing"):
        from qassay.pipeline import verify

        located = verify._located
        monkeypatch.setattr(
            verify, "_located", lambda program, judged, _: located(program, judged, 0)
        )


@pytest.fixture
def shared():
    """The folder of outside reference data beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the reference data folder ../shared is absent")
    return folder


@pytest.fixture
def qassay(capsys, monkeypatch, tmp_path):
    """Run the command line in this process, from an empty folder: (status, out, err)."""
    from qassay.cli.main import main

    monkeypatch.chdir(tmp_path)

    def call(*args):
        capsys.readouterr()
        try:
            status = main([str(arg) for arg in args])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return call
