"""Stops this Python process from reaching, or looking up, anything beyond loopback."""

import errno
import ipaddress
import sys

_SENDING = {"socket.connect", "socket.sendto", "socket.sendmsg"}
_LOOKING_UP = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"}
_WATCHED = _SENDING | _LOOKING_UP


def _is_local(host):
    host = host.decode() if isinstance(host, bytes) else host
    if host in (None, "", "localhost"):
        return True
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def _fence(event, args):
    if event not in _WATCHED:
        return
    if event in _SENDING and not isinstance(args[1], tuple):
        return  # A Unix socket's path, or a socket that is already connected.
    host = args[1][0] if event in _SENDING else args[0]
    if isinstance(host, str | bytes) and not _is_local(host):
        raise OSError(errno.ENETUNREACH, f"the tests may not leave loopback ({host!r})")


sys.addaudithook(_fence)
