"""One call on the session bus, where there is one.

A service may be absent, stay silent or answer anything, and jeepney then raises exceptions of many types. None of them
may cost more than the call, so all are caught.
"""

import contextlib
import os
from typing import Any

from hermes_bwrap.profile import places


def address() -> str | None:
    usual = places.runtime() / "bus"
    ours = os.access(usual, os.W_OK) and usual.is_socket() and usual.stat().st_uid == os.geteuid()
    return os.environ.get("DBUS_SESSION_BUS_ADDRESS") or (f"unix:path={usual}" if ours else None)


def call(
    name: str, path: str, method: str, signature: str, *arguments: object, seconds: float, returns: str | None = None
) -> Any:
    """Return the reply's values, or None. `method` has its interface in front; `returns` is the reply's signature."""
    with contextlib.suppress(Exception):
        if where := address():
            from hermes_bwrap.desktop.bus_blocking import Connection

            with Connection(where, seconds) as connection:
                reply = connection.send_and_get_reply(method_call(name, path, method, signature, *arguments))
                return values(reply, returns)
    return None


async def tell(
    name: str, path: str, method: str, signature: str, *arguments: object, seconds: float, returns: str | None = None
) -> Any:
    """Do the same as `call`, from the event loop."""
    with contextlib.suppress(Exception):
        if where := address():
            from hermes_bwrap.desktop.bus_async import connect

            async with connect(where, seconds) as connection:
                return values(await connection.request(method_call(name, path, method, signature, *arguments)), returns)
    return None


def values(message: Any, signature: str | None) -> Any:
    """Return a message's values. Raises if it is an error, or if `signature` is given and is not the message's."""
    from jeepney import HeaderFields
    from jeepney.wrappers import unwrap_msg

    body = unwrap_msg(message)
    if signature not in (None, message.header.fields.get(HeaderFields.signature, "")):
        raise ValueError(f"the message's signature is not {signature}")
    return body


def method_call(name: str, path: str, method: str, signature: str, *arguments: object) -> Any:
    from jeepney import DBusAddress, new_method_call

    interface, _, member = method.rpartition(".")
    return new_method_call(DBusAddress(path, name, interface), member, signature, arguments)
