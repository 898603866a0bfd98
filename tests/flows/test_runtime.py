"""What can go wrong around a flow: the server, the settings and telemetry."""

import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from prefect.settings import PREFECT_API_URL, PREFECT_HOME, temporary_settings

from qassay.errors import BackendError
from qassay.flows.runtime import prefect_session

SHOW = "import os; print(os.environ['PREFECT_SERVER_ANALYTICS_ENABLED'], os.getenv('DO_NOT_TRACK'))"


def refusal(settings):
    with temporary_settings(settings), pytest.raises(BackendError) as caught, prefect_session():
        pass
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("package", ["flows", "tasks"])
@pytest.mark.parametrize(("wish", "expected"), [(None, "false 1"), ("true", "true None")])
def test_telemetry_is_settled_before_prefect_is_imported(monkeypatch, package, wish, expected):
    monkeypatch.delenv("DO_NOT_TRACK")
    monkeypatch.delenv("PREFECT_SERVER_ANALYTICS_ENABLED")
    if wish:
        monkeypatch.setenv("PREFECT_SERVER_ANALYTICS_ENABLED", wish)
    code = f"import qassay.{package}, sys; assert 'prefect' not in sys.modules; {SHOW}"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == expected


def test_an_unreachable_server_is_named_without_its_password():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}/api"
        message = refusal({PREFECT_API_URL: f"http://me:secret@{address}"})
    assert f"http://{address} cannot be reached" in message


@pytest.mark.parametrize(
    ("code", "said"), [(500, "answered 500"), (401, "answered 401"), (200, "does not answer as")]
)
def test_a_broken_server_is_a_backend_error(code, said):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(code)
            self.end_headers()
            self.wfile.write(b"<html>\n</html>")

        do_GET = do_POST

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            assert said in refusal({PREFECT_API_URL: f"http://127.0.0.1:{server.server_port}/api"})
        finally:
            server.shutdown()


@pytest.mark.slow
def test_a_damaged_database_is_named(tmp_path, monkeypatch):
    (tmp_path / "prefect.db").write_text("not a database, " * 100)
    url = f"sqlite+aiosqlite:///{tmp_path}/prefect.db"
    monkeypatch.setenv("PREFECT_SERVER_DATABASE_CONNECTION_URL", url)
    assert "file is not a database" in refusal({PREFECT_HOME: tmp_path})
