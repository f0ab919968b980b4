"""The FileChooser portal on the app's own bus, which has the launcher show the dialog.

A request has these fields, with NUL between: "open", "save" or "folder"; "1" if several may be chosen; the title; the
folder to start in; the name to suggest; and any filters. A filter is its name and then a line for each pattern, with 0
before one for names and 1 before one for types. The answer is a text/uri-list, and empty if nothing was given.
"""

from __future__ import annotations

from . import dbus_wire as wire
from . import session_bus
from .session_bus import Caller, Failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SERVICE = "org.freedesktop.portal.Desktop"
INTERFACE = "org.freedesktop.portal.FileChooser"
VERSION = 4  # with less, Electron shows a dialog of its own if it is to start in a given folder
_SUCCESS, _CANCELLED = 0, 1


def prepare(_guest: object, path: str, launcher: str) -> None:
    session_bus.add(path, SERVICE, lambda call, caller: answer(call, caller, launcher))


def answer(call: wire.Message, caller: Caller, launcher: str) -> session_bus.Answer:
    member, arguments = call.fields.get(wire.MEMBER), call.arguments
    if member == "Get" and arguments == [INTERFACE, "version"]:
        return "v", [("u", VERSION)]
    if member == "GetAll" and arguments == [INTERFACE]:
        return "a{sv}", [[("version", ("u", VERSION))]]
    if member not in ("OpenFile", "SaveFile") or call.fields.get(wire.SIGNATURE) != "ssa{sv}":
        raise Failure("UnknownMethod")
    try:
        options = dict(arguments[2])
        request, token = _request(member, arguments[1], options), options.get("handle_token", "t")
    except (TypeError, ValueError, LookupError, AttributeError):
        raise Failure("InvalidArgs") from None
    if not (isinstance(token, str) and token.isascii() and token.replace("_", "0").isalnum()):
        raise Failure("InvalidArgs")
    handle = f"/org/freedesktop/portal/desktop/request/{caller.name[1:].replace('.', '_')}/{token}"

    def respond() -> None:
        uris = session_bus.ask_launcher(launcher, request).decode().split()
        fields = {wire.PATH: handle, wire.INTERFACE: "org.freedesktop.portal.Request", wire.MEMBER: "Response"}
        try:
            caller.send(wire.SIGNAL, fields, "u a{sv}", [_SUCCESS if uris else _CANCELLED, [("uris", ("as", uris))]])
        except OSError:  # the caller has left
            return

    caller.after_reply.append(respond)
    return "o", [handle]


def _request(member: str, title: str, options: dict[str, Any]) -> bytes:
    kind = "save" if member == "SaveFile" else "folder" if options.get("directory") else "open"
    folder = options.get("current_folder", b"").rstrip(b"\0").decode(errors="replace")
    # A dialog starts with the first filter.
    filters = sorted(options.get("filters", ()), key=lambda each: each != options.get("current_filter"))
    lines = ["\n".join([name, *(f"{of}{pattern}" for of, pattern in patterns)]) for name, patterns in filters]
    multiple = "1" if options.get("multiple") else ""
    return "\0".join([kind, multiple, title, folder, options.get("current_name", ""), *lines]).encode()
