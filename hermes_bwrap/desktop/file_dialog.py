"""Show a file dialog: the desktop's, through its FileChooser portal, or else GTK's."""

import asyncio
import contextlib
import json
import os
from typing import Any, NamedTuple

from jeepney import HeaderFields, MatchRule, message_bus

from hermes_bwrap.desktop import bus, bus_async, gtk_process, prompt_window, uri_list
from hermes_bwrap.desktop.bus_messages import method_call, values
from hermes_bwrap.desktop.prompts import KeepOnTop
from hermes_bwrap.errors import LaunchError

START_SECONDS = 10
_PORTAL, _PATH = "org.freedesktop.portal.Desktop", "/org/freedesktop/portal/desktop"
_SUCCESS = 0

Filter = tuple[str, list[tuple[int, str]]]  # a name, and patterns: 0 for a file's name, 1 for its type


class Dialog(NamedTuple):
    """What to show. All of its text is plain."""

    kind: str  # "open", "save" or "folder"
    title: str
    multiple: bool = False
    folder: str = ""
    name: str = ""
    filters: tuple[Filter, ...] = ()


async def show(dialog: Dialog, parent: int | None, keep_on_top: KeepOnTop) -> list[str]:
    """Return the chosen paths, which are none if the user has cancelled. `parent` is an X window."""
    found = uri_list.parse("\n".join(uris := await _chosen_uris(dialog, parent, keep_on_top)).encode())
    if uris and not found.paths:
        raise LaunchError("What you chose is not on this computer.", "Copy it here first.")
    return found.paths


async def _chosen_uris(dialog: Dialog, parent: int | None, keep_on_top: KeepOnTop) -> list[str]:
    with contextlib.suppress(Exception):  # a service can answer anything
        if address := bus.address():
            async with bus_async.connect(address, None) as connection:
                return await _through_portal(connection, dialog, parent)
    try:
        return (await prompt_window.run("file_dialog", json.dumps(dialog._asdict()), keep_on_top)).split()
    except OSError:
        fix = f"{gtk_process.fix()} Or, for the app's own dialog: hermes-bwrap revoke handover"
        raise LaunchError("No file dialog can be shown: there is neither a portal nor GTK 4.", fix) from None


async def _through_portal(connection: bus_async.Connection, dialog: Dialog, parent: int | None) -> list[str]:
    options: dict[str, tuple[str, object]] = {
        "handle_token": ("s", f"dialog{os.urandom(8).hex()}"),
        "current_folder": ("ay", os.fsencode(dialog.folder) + b"\0"),
    }
    if dialog.kind == "save":
        options["current_name"] = ("s", dialog.name)
    else:
        options |= {"multiple": ("b", dialog.multiple), "directory": ("b", dialog.kind == "folder")}
    if dialog.filters:
        options["filters"] = ("a(sa(us))", list(dialog.filters))
    method = f"org.freedesktop.portal.FileChooser.{'SaveFile' if dialog.kind == 'save' else 'OpenFile'}"
    call = method_call(_PORTAL, _PATH, method, "ssa{sv}", f"x11:{parent:x}" if parent else "", dialog.title, options)
    responses = MatchRule(type="signal", interface="org.freedesktop.portal.Request", member="Response")
    async with asyncio.timeout(START_SECONDS):
        for rule in (responses, bus_async.owner_changes(_PORTAL)):
            await connection.request(message_bus.AddMatch(rule))
        reply = await connection.request(call)
    portal, (request,) = reply.header.fields[HeaderFields.sender], values(reply, "o")
    while True:
        signal: Any = await connection.signal()
        sender, path = (signal.header.fields.get(field) for field in (HeaderFields.sender, HeaderFields.path))
        if (sender, path) == (portal, request):  # anyone on the bus can send a signal of that name
            status, results = values(signal, "ua{sv}")
            return list(map(str, results["uris"][1])) if status == _SUCCESS else []
        if sender == message_bus.bus_name and signal.body[:2] == (_PORTAL, portal):
            raise ConnectionResetError("the portal has ended")
