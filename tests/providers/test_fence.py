"""The fence is shown the events that a socket would raise. No socket is pointed anywhere."""

import socket
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "event",
    [
        ("socket.connect", None, ("192.0.2.1", 443)),
        ("socket.connect", None, ("2001:db8::1", 443, 0, 0)),
        ("socket.sendto", None, ("192.0.2.1", 53)),
        ("socket.getaddrinfo", "name.invalid", 443, 0, 0, 0),
        ("socket.gethostbyname", "localhost.invalid"),
    ],
)
def test_anything_but_loopback_is_stopped(event):
    with pytest.raises(OSError, match="may not leave loopback"):
        sys.audit(*event)


def test_loopback_is_open_and_real_sockets_raise_the_events_that_are_watched():
    seen, watching = [], [True]
    sys.addaudithook(lambda event, args: seen.append((event, args)) if watching else None)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        socket.create_connection(address).close()
    watching.clear()
    assert [args[1] for event, args in seen if event == "socket.connect"] == [address]
    assert [args[0] for event, args in seen if event == "socket.getaddrinfo"] == ["127.0.0.1"]


def test_child_processes_are_fenced_too():
    code = "import sys; sys.audit('socket.connect', None, ('192.0.2.1', 443))"
    child = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "may not leave loopback" in child.stderr
