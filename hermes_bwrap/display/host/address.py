"""Find the desktop's X server and the cookie that it requires."""

import contextlib
import os
import re
import socket
from collections.abc import Callable

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.records import Record

MAGIC_COOKIE = b"MIT-MAGIC-COOKIE-1"
FAMILY_LOCAL = 256
FAMILY_ANY = 65535
NO_COOKIE = (b"", b"")

FIX = "Start it from a desktop session (on Wayland, one with Xwayland), or pass --screenshot FILE."


class Address(Record):
    """How to connect and authenticate to an X server, and which of its screens to use."""

    connect: Callable[[], socket.socket]
    name: str | None  # None for a screen that only this launch can reach
    screen: int = 0
    cookie: tuple[bytes, bytes] = NO_COOKIE


def desktop_address() -> Address:
    name = os.environ.get("DISPLAY", "")
    if not name:
        raise LaunchError("There is no display: DISPLAY is not set.", FIX)
    parts = re.fullmatch(r"(?:unix)?:([0-9]{1,9})(?:\.([0-9]{1,3}))?", name)
    if not parts:
        raise LaunchError(f"The display {name!r} is not on this machine, and Weston draws through shared memory.", FIX)
    return Address(lambda: _connect(name, parts[1]), name, int(parts[2] or 0), _cookie(parts[1].encode()))


def _connect(name: str, number: str) -> socket.socket:
    path = f"/tmp/.X11-unix/X{number}"
    for address in (path, f"\0{path}"):
        connection = socket.socket(socket.AF_UNIX)
        if connection.connect_ex(address) == 0:
            return connection
        connection.close()
    raise LaunchError(f"No X server answers at the display {name}.", FIX)


def refused(address: Address) -> LaunchError:
    return LaunchError(
        f"The X server at {address.name} refused the connection.",
        "Set XAUTHORITY to the file that holds this session's cookie.",
    )


def closed(address: Address) -> LaunchError:
    return LaunchError(f"The X server at {address.name} closed the connection.", FIX)


def _cookie(number: bytes) -> tuple[bytes, bytes]:
    """Return the display's cookie. python-xlib misses entries for any host, which GDM and Xwayland sessions write."""
    hosts = (socket.gethostname().encode(), os.fsencode(os.environ.get("XAUTHLOCALHOSTNAME", "localhost")))
    file = os.environ.get("XAUTHORITY") or os.path.expanduser("~/.Xauthority")
    with contextlib.suppress(OSError), open(file, "rb") as entries:
        while family := entries.read(2):
            host, display, scheme, secret = (entries.read(int.from_bytes(entries.read(2))) for _ in range(4))
            here = int.from_bytes(family) == FAMILY_ANY or (int.from_bytes(family) == FAMILY_LOCAL and host in hosts)
            if here and display in (number, b"") and scheme == MAGIC_COOKIE:
                return scheme, secret
    return NO_COOKIE
