"""Pass a drag from another window on to the app. Until the drop, the app learns only what types it has."""

import asyncio
import contextlib
import re
from collections.abc import Callable

from hermes_bwrap.display import pipes
from hermes_bwrap.display.host.interface import MAX_BYTES, Desktop, DragStep, HostDrag, TooLargeError
from hermes_bwrap.display.selection_bridge import FILES, KINDS, MAX_TRANSFERS, TEXT, GiveFiles, as_utf8, by_kind
from hermes_bwrap.display.wayland_gate.selection import ClipboardDevice, DropOffer, DropWanted
from hermes_bwrap.display.window_list import WindowList

READ_SECONDS = 5
ACCEPT_SECONDS = 2
_MOTION_SECONDS = 0.005
# Chromium reads a drag as it enters, and tells the page only of the types that had content.
_PLACEHOLDERS = {FILES: b"file:///dev/null\r\n", TEXT: b" ", "text/html": b" "}


class DropBridge:
    """Offers the app placeholders while a drag hovers, and the real content at the drop."""

    def __init__(
        self, desktop: Desktop, windows: WindowList, give_files: GiveFiles, warn: Callable[[str], None]
    ) -> None:
        self._windows, self._give_files, self._warn = windows, give_files, warn
        self._offer: DropOffer | None = None
        self._dropping: asyncio.Task[None] | None = None
        self._transfers: set[asyncio.Task[None]] = set()
        desktop.on_drag([name for kind in _PLACEHOLDERS for name in KINDS.get(kind, [kind])], self._follow)

    def close(self) -> None:
        if self._dropping:
            self._dropping.cancel()

    def _follow(self, drag: HostDrag, step: DragStep) -> None:
        if step is DragStep.MOVED:
            drag.answer(bool(drag.targets) and not self._dropping)
        if self._dropping or not drag.targets:
            if step is DragStep.DROPPED:
                drag.finish(False)
        elif step is DragStep.MOVED:
            self._offer = self._offer or self._enter(drag, {kind: _PLACEHOLDERS[kind] for kind in _kinds(drag)})
            self._move(drag)
        else:
            self._leave()
            if step is DragStep.DROPPED:
                self._dropping = asyncio.create_task(self._drop(drag))
                self._dropping.add_done_callback(lambda task: task.cancelled() or task.result())

    async def _drop(self, drag: HostDrag) -> None:
        if content := await self._read(drag):
            self._offer = offer = self._enter(drag, content)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(ACCEPT_SECONDS):  # the page answers each motion, once it has the content
                    while offer and offer.alive and not offer.is_accepted:
                        await asyncio.sleep(_MOTION_SECONDS)
                        self._move(drag)
            if offer:
                offer.drop()
            self._leave()
        self._dropping = None

    async def _read(self, drag: HostDrag) -> dict[str, bytes]:
        content = {}
        try:
            for kind, target in _kinds(drag).items():
                content[kind] = as_utf8(target, await drag.read(target, READ_SECONDS))
                if kind == FILES and re.search(rb"(?im)^file:", content[kind]):
                    break  # the other types would only name the same files, by paths that the app cannot use
        except TooLargeError:
            self._warn(f"Nothing was dropped: it is larger than {MAX_BYTES >> 20} MB.")
            content = {}
        except TimeoutError:
            self._warn("Nothing was dropped: the program that it came from does not answer.")
            content = {}
        drag.finish(bool(content))
        if content.get(FILES):
            content[FILES] = await self._give_files(content[FILES], "drop")
        return {kind: data for kind, data in content.items() if data}

    def _place(self, drag: HostDrag) -> tuple[int, int]:
        window = self._windows.by_frame(drag.frame)
        return (drag.x + window.in_view().x, drag.y + window.in_view().y) if window else (0, 0)

    def _enter(self, drag: HostDrag, content: dict[str, bytes]) -> DropOffer | None:
        window = self._windows.by_frame(drag.frame)
        if not window or not (devices := window.top.client.every(ClipboardDevice)):
            return None
        content |= {"text/plain": content[TEXT]} if TEXT in content else {}
        return devices[0].offer_drop(window.top.base.surface, self._place(drag), content)

    def _move(self, drag: HostDrag) -> None:
        if self._offer:
            self._offer.move(self._place(drag))

    def _leave(self) -> None:
        if self._offer:
            self._offer.leave()
        self._offer = None

    def app_wants(self, wanted: DropWanted) -> None:
        if len(self._transfers) < MAX_TRANSFERS:
            self._transfers.add(transfer := asyncio.create_task(pipes.deliver(wanted.content, wanted.untrusted_pipe)))
            transfer.add_done_callback(self._transfers.discard)


def _kinds(drag: HostDrag) -> dict[str, str]:
    found = by_kind(drag.targets)
    return {kind: found[kind] for kind in _PLACEHOLDERS if kind in found}
