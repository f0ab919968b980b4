"""Show the desktop's file dialog for a sandbox, and give it what the user chooses there.

`sandbox/guest/file_chooser.py` has the format of a request and of its answer.
"""

import asyncio
import os
import socket
from collections.abc import Awaitable, Callable

from hermes_bwrap.desktop import file_dialog, socket_server, uri_list
from hermes_bwrap.desktop.file_dialog import Dialog, Filter
from hermes_bwrap.desktop.prompts import KeepOnTop
from hermes_bwrap.desktop.rate_limit import RateLimit
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.handover.giver import Giver
from hermes_bwrap.permissions.handover.ledger import AppWindows, Ledger
from hermes_bwrap.permissions.permission import LaunchServices
from hermes_bwrap.text import one_line

INPUT_SECONDS = 5  # as for a web page in Chromium
MOST_BYTES = 1 << 16
_MOST_FILTERS = _MOST_PATTERNS = 64
_TITLES = {"open": "Open a file", "save": "Save a file", "folder": "Choose a folder"}

Show = Callable[[Dialog, int | None, KeepOnTop], Awaitable[list[str]]]


def parse(untrusted_request: bytes, profile_name: str) -> Dialog:
    """Return the dialog that is asked for, with texts that are safe to show. Raise ValueError."""
    kind, multiple, title, folder, name, *filters = untrusted_request.decode(errors="replace").split("\0")
    if kind not in _TITLES:
        raise ValueError("there is no such dialog")
    return Dialog(
        kind,
        f"[sandboxed] {profile_name}: {one_line(title, 100) or _TITLES[kind]}",
        multiple=bool(multiple) and kind != "save",
        folder=os.path.normpath(folder) if folder.startswith("/") and folder.isprintable() else "",
        # A hidden file is a program's settings, and the user may not read the name before pressing Enter.
        name=one_line(name.rpartition("/")[2], 200).lstrip(". ~"),
        filters=tuple(filter(None, map(_filter, filters[:_MOST_FILTERS]))),
    )


def _filter(untrusted_text: str) -> Filter | None:
    name, *rules = (one_line(line, 200) for line in untrusted_text.split("\n")[: _MOST_PATTERNS + 1])
    patterns = [(int(rule[0]), rule[1:]) for rule in rules if rule[1:] and rule[0] in "01"]
    return (name or patterns[0][1], patterns) if patterns else None


class Dialogs:
    """Has one dialog open at a time, and each only after a key or a click in the app's window."""

    def __init__(self, services: LaunchServices) -> None:
        self._services, self._ledger = services, services.shared(Ledger)
        self.giver = Giver(services)
        self._show: Show = file_dialog.show
        self._is_open = asyncio.Lock()
        self._notices = RateLimit(1, 60)
        self._last_folder = ""

    def show_with(self, show: Show) -> None:
        """Have `verify`'s decoy take the place of the desktop's dialog."""
        self._show = show

    async def serve(self, connection: socket.socket, *, is_app: bool) -> None:
        try:
            dialog = parse(await socket_server.request(connection, MOST_BYTES), self._ledger.profile.name)
        except ValueError:
            return
        windows = self._ledger.windows
        if not windows or self._is_open.locked() or not (is_app or dialog.kind == "folder"):
            return
        if not windows.claim_input(INPUT_SECONDS):
            if self._notices.take():
                self._services.announce("A file dialog was not shown, since it did not follow a key or a click.")
            return
        async with self._is_open:
            with windows.dialog():
                places = await self._choose(self._placed(dialog), windows)
        await asyncio.get_running_loop().sock_sendall(connection, uri_list.serialise(places))

    async def _choose(self, dialog: Dialog, windows: AppWindows) -> list[str]:
        try:
            paths = await self._show(dialog, windows.parent_id(), windows.below)
        except LaunchError as error:
            self._services.announce(str(error))
            return []
        if not paths:
            return []
        self._last_folder = os.path.dirname(paths[0])
        giving = self.giver.give_place_to_save(paths[0]) if dialog.kind == "save" else self.giver.give(paths, "dialog")
        if places := await giving:
            windows.note_input()  # so that it can go on to ask where to save the result
        return places

    def _placed(self, dialog: Dialog) -> Dialog:
        """Start only in a folder that the sandbox has. It could otherwise lead the user to a secret."""
        is_known = dialog.folder and self._ledger.survey["app"].shows(dialog.folder)
        is_known = is_known and os.path.realpath(dialog.folder) == dialog.folder and dialog.kind != "folder"
        return dialog if is_known else dialog._replace(folder=self._last_folder or os.path.expanduser("~"))
