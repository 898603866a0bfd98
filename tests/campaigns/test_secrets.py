"""No secret in a provider's message reaches the terminal, a file or a caller."""

import traceback

import pytest
from campaigns import leaky
from campaigns.stand_in import BELL

from qassay.errors import BackendError
from qassay.providers import LocalProvider, RefusedError
from qassay.providers.registry import open_provider
from qassay.providers.secrets import scrubbed


@pytest.fixture(autouse=True)
def installed(lab, monkeypatch):
    for name, value in leaky.install(lab).items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("command", ["run", "campaign"])
@pytest.mark.parametrize(
    "fault", ["open-bug", "device-known", "submit-bug", "status-reason", "results-known"]
)
@pytest.mark.slow
def test_runs_show_and_store_no_secret(command, fault, lab, qassay, caplog):
    file = lab.campaign([f"leaky:{fault}"])
    what = [file] if command == "campaign" else ["p0.qasm", "--backend", f"leaky:{fault}"]
    for args in [(command, *what, "--out", "out"), ("resume", "out")]:
        status, out, err = qassay(*args, "--direct", "--json")
        stored = [p.read_text(errors="replace") for p in lab.folder.glob("out/**/*") if p.is_file()]
        assert leaky.leaked("".join([out, err, caplog.text, *stored])) == []
        assert (status, "proxy.invalid" in out) == (4, True)


@pytest.mark.parametrize("fault", ["open-bug", "open-known", "device-bug", "device-known"])
def test_calibration_and_dry_runs_show_no_secret(fault, lab, qassay):
    backend = f"leaky:{fault}"
    file = lab.campaign([backend])
    for args in [
        ("calibration", backend),
        ("run", "p0.qasm", "--backend", backend, "--dry-run"),
        ("campaign", file, "--dry-run"),
    ]:
        status, out, err = qassay(*args)
        assert (status, leaky.leaked(out + err), "proxy.invalid" in out + err) == (4, [], True)


def test_cancel_shows_no_secret(lab, qassay):
    (lab.folder / "p.qasm").write_text(BELL)
    qassay("run", "p.qasm", "--backend", "leaky:status-bug", "--direct", "--out", "out")
    _, out, err = qassay("cancel", "out")
    assert (leaky.leaked(out + err), "proxy.invalid" in out + err) == ([], True)


@pytest.mark.parametrize("how", ["known", "chained", "bug"])
def test_a_traceback_shows_no_secret(how):
    with pytest.raises(BackendError) as raised:
        open_provider(f"leaky:device-{how}").device()
    text = "".join(traceback.format_exception(raised.value))
    assert (leaky.leaked(text), "proxy.invalid" in text) == ([], True)
    assert (raised.value.__cause__, raised.value.__context__) == (None, None)


def test_scrubbing_keeps_the_kind_of_a_provider_and_of_its_error():
    class QuotaError(RefusedError):
        def __init__(self, used, address):
            super().__init__(f"{used} used at {address}")

    def refuse(request):
        raise QuotaError(3, "https://me:pw@host")

    provider = open_provider("aer")
    provider.submit = refuse
    assert isinstance(provider, LocalProvider)
    with pytest.raises(RefusedError) as raised:
        provider.submit(None)
    assert str(raised.value) == "3 used at https://***@host"


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("http://me:p@ss/w@host/a", "http://***@host/a"),
        ("/a?X-Amz-Signature=f00&page=2", "/a?X-Amz-Signature=***&page=2"),
        ("authorization: apikey abc was refused", "authorization: *** was refused"),
        ("[('Authorization', b'Basic dTpw')]", "[('Authorization', b'***')]"),
        (
            "Authorization: AWS4-HMAC-SHA256 Credential=a/b, Signature=f0 no",
            "Authorization: *** no",
        ),
        ("http://host:80/a@b needs a bearer token", "http://host:80/a@b needs a bearer token"),
    ],
)
def test_only_the_secret_is_removed(text, safe):
    assert scrubbed(text, ()) == safe
