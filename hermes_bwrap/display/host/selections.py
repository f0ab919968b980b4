"""Read another program's X selection, and own one. Large content goes in chunks (INCR) both ways."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

from Xlib import X, Xatom
from Xlib.ext import xfixes
from Xlib.protocol import event as events

from hermes_bwrap.display.host.connection import XConnection
from hermes_bwrap.display.host.interface import MAX_BYTES, TooLargeError

PIECE_BYTES = 250_000  # a request holds 256 KiB
PIECE_SECONDS = 2
MAX_TARGETS = 256
MAX_SENDINGS = 16
_READ_WORDS = 1 << 18  # python-xlib copies a reply again for each read, which is quadratic for a large one
_ANY_CHANGE = (
    xfixes.XFixesSetSelectionOwnerNotifyMask
    | xfixes.XFixesSelectionWindowDestroyNotifyMask
    | xfixes.XFixesSelectionClientCloseNotifyMask
)


class XSelection:
    """CLIPBOARD, PRIMARY or a drag's. `changed` is called when anyone but this launch changes it."""

    def __init__(self, server: XConnection, name: str, changed: Callable[[], None]) -> None:
        self._server = server
        self._atom = server.atom(name)
        self._changed = changed
        self._owner = server.hidden_window()
        self._owned_since = X.CurrentTime
        self._content: dict[int, bytes] = {}
        self._outgoing: dict[tuple[int, int], tuple[int, memoryview]] = {}
        self._readers: dict[int, asyncio.Queue[Any]] = {}
        server.display.xfixes_query_version()
        server.display.xfixes_select_selection_input(self._owner, self._atom, _ANY_CHANGE)
        server.on(server.display.extension_event.SetSelectionOwnerNotify[0], self._on_new_owner)
        server.on(X.SelectionRequest, self._on_request)
        server.on(X.SelectionNotify, self._on_answer)
        server.on(X.PropertyNotify, self._on_property)

    def own(self, content: Mapping[str, bytes]) -> None:
        self._content = {self._server.atom(target): data for target, data in content.items()}
        self._owner.set_selection_owner(self._atom, X.CurrentTime)

    async def targets(self, among: list[str], seconds: float) -> list[str]:
        atoms = await self._convert("TARGETS", seconds)
        offered = set(memoryview(atoms[: len(atoms) // 4 * 4]).cast("I")[:MAX_TARGETS])
        return [target for target in among if self._server.atom(target) in offered]

    async def read(self, target: str, seconds: float, time: int = X.CurrentTime) -> bytes:
        """Return the content for a target. Raises TimeoutError if the owner does not start in time, or stalls."""
        return await self._convert(target, seconds, time)

    async def _convert(self, target: str, seconds: float, time: int = X.CurrentTime) -> bytes:
        # A window for each transfer, so that a late answer to one cannot be taken for the next.
        window = self._server.hidden_window(X.PropertyChangeMask)
        queue = self._readers[window.id] = asyncio.Queue()
        try:
            window.convert_selection(self._atom, self._server.atom(target), self._atom, time)
            async with asyncio.timeout(seconds):
                while (await queue.get()).type != X.SelectionNotify:
                    pass
            content = bytearray()
            async for chunk in self._chunks(window, queue):
                content += chunk
                if len(content) > MAX_BYTES:
                    raise TooLargeError
            return bytes(content)
        finally:
            del self._readers[window.id]
            with self._server.unless_lost():
                window.destroy()

    async def _chunks(self, window: Any, queue: asyncio.Queue[Any]) -> AsyncIterator[bytes]:
        kind, data = self._take(window)
        if kind != self._server.atom("INCR"):
            yield data
            return
        while data or kind == self._server.atom("INCR"):
            await asyncio.wait_for(queue.get(), PIECE_SECONDS)
            kind, data = self._take(window)
            yield data

    def _take(self, window: Any) -> tuple[int, bytes]:
        """Read and delete the property. The deletion asks the owner for the next chunk."""
        kind, data = X.NONE, bytearray()
        while reply := window.get_property(self._atom, X.AnyPropertyType, len(data) // 4, _READ_WORDS, True):
            kind = reply.property_type
            data += reply.value if reply.format == 8 else b"".join(n.to_bytes(4, "little") for n in reply.value)
            if len(data) + reply.bytes_after > MAX_BYTES:
                raise TooLargeError
            if not reply.bytes_after:
                break
        return kind, bytes(data)

    def _on_answer(self, event: Any) -> None:
        if queue := self._readers.get(event.requestor.id):
            queue.put_nowait(event)

    def _on_new_owner(self, event: Any) -> None:
        if event.selection != self._atom:
            return
        if getattr(event.owner, "id", event.owner) == self._owner.id:
            self._owned_since = event.selection_timestamp
        elif self._server.display.get_selection_owner(self._atom) != self._owner:  # not retaken since
            self._content = {}
            self._changed()

    def _on_property(self, event: Any) -> None:
        key = (event.window.id, event.atom)
        if event.state == X.PropertyNewValue and (queue := self._readers.get(event.window.id)):
            queue.put_nowait(event)
        elif event.state == X.PropertyDelete and key in self._outgoing:
            target, rest = self._outgoing.pop(key)
            event.window.change_property(event.atom, target, 8, bytes(rest[:PIECE_BYTES]))
            if rest:
                self._outgoing[key] = (target, rest[PIECE_BYTES:])

    def _on_request(self, event: Any) -> None:
        if event.selection != self._atom:
            return
        name = event.property or event.target
        if not self._write(event.requestor, name, event.target):
            name = X.NONE
        details = {key: getattr(event, key) for key in ("time", "requestor", "selection", "target")}
        event.requestor.send_event(events.SelectionNotify(property=name, **details))

    def _write(self, window: Any, name: int, target: int) -> bool:
        targets, timestamp = self._server.atom("TARGETS"), self._server.atom("TIMESTAMP")
        if target == targets:
            window.change_property(name, Xatom.ATOM, 32, [targets, timestamp, *self._content])
        elif target == timestamp:
            window.change_property(name, Xatom.INTEGER, 32, [self._owned_since])
        elif target not in self._content:
            return False
        elif len(data := self._content[target]) <= PIECE_BYTES:
            window.change_property(name, target, 8, data)
        else:
            with contextlib.suppress(IndexError):
                del self._outgoing[list(self._outgoing)[-MAX_SENDINGS]]  # the one that has waited longest
            self._outgoing[window.id, name] = (target, memoryview(data))
            window.change_attributes(event_mask=X.PropertyChangeMask)
            window.change_property(name, self._server.atom("INCR"), 32, [len(data)])
        return True
