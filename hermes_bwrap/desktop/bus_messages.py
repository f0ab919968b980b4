"""Build a D-Bus call, and check a reply."""

from typing import Any

from jeepney import DBusAddress, HeaderFields, new_method_call
from jeepney.wrappers import unwrap_msg


def values(message: Any, signature: str | None) -> Any:
    """Return a message's values. Raises if it is an error, or if `signature` is given and is not the message's."""
    body = unwrap_msg(message)
    if signature not in (None, message.header.fields.get(HeaderFields.signature, "")):
        raise ValueError(f"the message's signature is not {signature}")
    return body


def method_call(name: str, path: str, method: str, signature: str, *arguments: object) -> Any:
    interface, _, member = method.rpartition(".")
    return new_method_call(DBusAddress(path, name, interface), member, signature, arguments)
