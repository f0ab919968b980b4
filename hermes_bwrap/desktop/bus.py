"""Make one call on the session bus, if there is one.

A service may be absent, stay silent or answer anything, and jeepney then raises exceptions of many types. None of them
may fail more than that call, so all are caught.
"""

import contextlib
import os
from typing import Any

from hermes_bwrap.profile import directories


def address() -> str | None:
    usual = directories.runtime() / "bus"
    ours = os.access(usual, os.W_OK) and usual.is_socket() and usual.stat().st_uid == os.geteuid()
    return os.environ.get("DBUS_SESSION_BUS_ADDRESS") or (f"unix:path={usual}" if ours else None)


def call(
    name: str, path: str, method: str, signature: str, *arguments: object, seconds: float, returns: str | None = None
) -> Any:
    """Return the reply's values, or None. `method` has its interface in front; `returns` is the reply's signature."""
    with contextlib.suppress(Exception):
        if where := address():
            from hermes_bwrap.desktop import bus_blocking

            with bus_blocking.Connection(where, seconds) as connection:
                return connection.call(name, path, method, signature, *arguments, returns=returns)
    return None
