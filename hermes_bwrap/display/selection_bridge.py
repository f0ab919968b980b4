"""Copy one selection between the host and the app. Nothing crosses in either direction without the user's input."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Collection, Coroutine
from typing import Any

from hermes_bwrap.display import pipes
from hermes_bwrap.display.gate_buffers import Descriptor
from hermes_bwrap.display.host.interface import MAX_BYTES, Desktop, TooLargeError
from hermes_bwrap.display.recent_input import RECENT_SECONDS, RecentInput
from hermes_bwrap.display.wayland_gate.client import Shared
from hermes_bwrap.display.wayland_gate.selection import Device, Source

TEXT = "text/plain;charset=utf-8"
# A list of files only ever goes in. Pasted into a file manager, one of the app's could make that copy the user's files
# into a folder that the app can read. Some versions of GNOME's take such a list from plain text.
FILES, _FILES_AS_TEXT = "text/uri-list", b"x-special/nautilus-clipboard"
# What may cross both ways, and the X targets that hold it, best first.
KINDS = {
    TEXT: ("UTF8_STRING", TEXT, "STRING", "text/plain"),
    **{name: (name,) for name in ("text/html", "text/rtf", "image/png", "image/jpeg")},
}
_INWARDS = {**KINDS, FILES: (FILES,)}
_TEXT_ALIASES = ("text/plain", "UTF8_STRING")

ANSWER_SECONDS = 0.3  # typing waits this long at most for an owner that does not answer
TEXT_SECONDS = 1
IMAGE_SECONDS = 5  # its owner may have to encode it first
COPY_SECONDS = 2
WRITE_SECONDS = pipes.WRITE_SECONDS
MENU_SECONDS = 10  # to find Paste in a menu
MENU_OPENING_SECONDS = 0.5
MAX_TRANSFERS = 16

# From a list of the host's files and the name of a gesture, to the list that the app is to get.
GiveFiles = Callable[[bytes, str], Awaitable[bytes]]


async def no_files(_uri_list: bytes, _gesture: str) -> bytes:
    return b""


async def never_confirmed() -> bool:
    return False


class _Grant:
    """The host's selection as it was at one gesture. The app is told all its kinds, and may read the `free` ones."""

    def __init__(self, targets: dict[str, str], seconds: float, free: Collection[str]) -> None:
        self.targets = targets
        self.seconds = seconds
        self.free = free
        self.readings: dict[str, asyncio.Task[bytes]] = {}

    def confirm(self) -> None:
        self.seconds, self.free = RECENT_SECONDS, self.targets


class SelectionBridge:
    """Offers the host's selection to the app after a paste gesture, and exports the app's after recent input."""

    def __init__(
        self,
        desktop: Desktop,
        name: str,
        device: type[Device],
        shared: Shared,
        recent_input: RecentInput,
        warn: Callable[[str], None],
        crosses: bool = False,
        give_files: GiveFiles = no_files,
        confirm: Callable[[], Awaitable[bool]] = never_confirmed,
    ) -> None:
        self._give_files, self._confirm = give_files, confirm
        self._confirming: asyncio.Task[None] | None = None
        self._looking: asyncio.Task[None] | None = None
        self._is_owner_slow = False
        self._may_confirm = False  # once for each click
        self._clicked_at = self._menu_opens_until = -math.inf
        self._host = desktop.selection(name, self._host_changed)
        self._device = device
        self._shared = shared
        self._recent_input = recent_input
        self._warn = warn
        self._current: Source | _Grant | None = None
        self._types: list[str] = []
        self._exported: Source | None = None  # the source whose content the host has, or is about to
        self._exporting: asyncio.Task[None] | None = None
        self._expiry: asyncio.TimerHandle | None = None
        self._host_changed_at = 0.0
        self._paste_ended_at = 0.0
        self._transfers: set[asyncio.Task[None]] = set()
        self.crosses = crosses  # otherwise it works within the app alone

    def set_crossing(self, crosses: bool) -> None:
        """Turn copying between the host and the app on or off. Off also ends a copy or a paste that is under way."""
        if self.crosses and not crosses:
            self.end_paste()
            if self._exporting and self._exporting.cancel():
                self._exported = None
        self.crosses = crosses

    def end_paste(self) -> None:
        """Take back what the paste gestures so far have offered to the app."""
        self._paste_ended_at = time.monotonic()
        for task in filter(None, (*self._transfers, self._confirming, self._looking)):
            task.cancel()
        if isinstance(self._current, _Grant):
            self._offer(None, [])

    def gesture(self, seconds: float, with_files: bool = False) -> Coroutine[Any, Any, None] | None:
        """Handle a paste gesture. Once any result is awaited, the app can read the host's selection for `seconds`."""
        if not self.crosses or (self._current and self._current is self._exported):
            return None
        return self._import(seconds, time.monotonic(), _INWARDS if with_files else KINDS)

    def click(self, opens_menu: bool) -> Awaitable[Any] | None:
        """Handle a click that may be on a Paste button. Chromium reads only the kinds that it has been told of."""
        self._clicked_at, self._may_confirm = time.monotonic(), True
        self._menu_opens_until = self._clicked_at + MENU_OPENING_SECONDS * opens_menu
        if not self.crosses or self._current or (self._looking and not self._looking.done()):
            return None
        self._looking = asyncio.create_task(self._import(MENU_SECONDS, self._clicked_at, ()))
        # An owner that hangs delays one click, and not each.
        return None if self._is_owner_slow else asyncio.wait([self._looking], timeout=ANSWER_SECONDS)

    async def _import(self, seconds: float, gesture_at: float, free: Collection[str]) -> None:
        asked_at = time.monotonic()
        wanted = [name for names in _INWARDS.values() for name in names]
        try:
            held = await self._host.targets(wanted, ANSWER_SECONDS if free else RECENT_SECONDS)
        except (TimeoutError, TooLargeError):
            self._is_owner_slow = True
            if not free:
                return
            self._warn("Nothing was pasted: the program that holds the clipboard does not answer.")
            held = []
        if self._paste_ended_at >= gesture_at:
            return
        if self._host_changed_at >= asked_at:
            held = []
        if free or (held and not self._current):  # the app may have copied something meanwhile
            self._offer_grant(_Grant(by_kind(held), seconds, free))

    def _offer_grant(self, grant: _Grant) -> None:
        self._offer(grant, [*grant.targets, *(_TEXT_ALIASES if TEXT in grant.targets else ())])
        self._expire_later(grant)

    def _expire_later(self, grant: _Grant) -> None:
        if self._current is grant:
            if self._expiry:
                self._expiry.cancel()
            self._expiry = asyncio.get_running_loop().call_later(grant.seconds, self._expire, grant)

    def _expire(self, grant: _Grant) -> None:
        if (
            self._current is grant
            and not self._is_confirming()
            and all(map(asyncio.Task.done, grant.readings.values()))
        ):
            if grant.targets and (seconds := self._clicked_at + MENU_SECONDS - time.monotonic()) > 0:
                self._offer_grant(_Grant(grant.targets, seconds, ()))
            else:
                self._offer(None, [])

    def _host_changed(self) -> None:
        self._host_changed_at = time.monotonic()
        self._exported, self._is_owner_slow = None, False
        if self._current and self.crosses:
            self._offer(None, [])

    def _offer(self, content: Source | _Grant | None, types: list[str]) -> None:
        before, self._current, self._types = self._current, content, types
        if isinstance(before, Source) and before is not content:
            before.tell_app("cancelled")
        elif isinstance(before, _Grant):
            for reading in before.readings.values():
                reading.cancel()  # its answer could come from a later owner
            before.readings.clear()
        for device in self._shared.every(self._device):
            device.offer(content, types)

    def introduce(self, device: Device) -> None:
        """Offer the current selection to a new device, so that a connection made after a copy can paste it too."""
        if self._current:
            device.offer(self._current, self._types)

    def app_set(self, source: Source | None) -> None:
        """Make the app's source the selection, and export it to the host if the user's input is recent."""
        source = source if source and source.alive else None
        self._offer(source, source.untrusted_types if source else [])
        # What the user has copied elsewhere since their last input here must not be overwritten.
        if (
            source
            and self.crosses
            and self._recent_input.is_recent()
            and self._recent_input.last > self._host_changed_at
        ):
            if self._exporting:
                self._exporting.cancel()
            self._exported = source
            self._exporting = asyncio.ensure_future(self._export(source))

    def app_dropped(self, source: Source) -> None:
        if source is self._current:
            self._offer(None, [])

    async def _export(self, source: Source) -> None:
        """Read the app's content, and make it the host's selection.

        It is read at once: asked at the time of a paste, the app could swap it, and would learn of the paste.
        """
        content: dict[str, bytes] = {}
        try:
            async with asyncio.timeout(COPY_SECONDS):
                for kind, targets in KINDS.items():
                    names = (kind, *_TEXT_ALIASES) if kind == TEXT else (kind,)
                    if name := next((name for name in names if name in source.untrusted_types), None):
                        content |= _as_targets(targets, await _read_from(source, name))
        except TooLargeError:
            self._warn(f"Nothing was copied: it is larger than {MAX_BYTES >> 20} MB.")
        except TimeoutError:
            self._warn("Nothing was copied: the app did not hand it over in time.")
        else:
            if content and self._exported is source and not content.get(TEXT, b"").startswith(_FILES_AS_TEXT):
                self._host.own(content)

    def app_wants(self, content: object, untrusted_type: str, untrusted_pipe: Descriptor) -> None:
        """Have the selection written to the app's pipe. If it is refused, the pipe closes and the app reads nothing."""
        if content is not self._current:
            return
        kind = TEXT if untrusted_type in _TEXT_ALIASES else untrusted_type
        if isinstance(content, Source):
            content.tell_app("send", untrusted_type, untrusted_pipe)
        elif isinstance(content, _Grant) and kind in content.targets and len(self._transfers) < MAX_TRANSFERS:
            transfer = asyncio.ensure_future(self._transfer(content, kind, untrusted_pipe))
            self._transfers.add(transfer)
            transfer.add_done_callback(self._transfers.discard)

    async def _transfer(self, grant: _Grant, kind: str, untrusted_pipe: Descriptor) -> None:
        if kind not in grant.free and time.monotonic() < self._menu_opens_until:
            # It only wants to know whether there is text, and a confirmation would hold its menu back.
            await pipes.deliver(b" " if kind == TEXT else b"", untrusted_pipe)
            return
        if kind not in grant.free:
            if self._may_confirm and self._recent_input.is_recent() and not self._is_confirming():
                self._may_confirm, self._confirming = False, asyncio.create_task(self._ask(grant))
            if self._confirming:
                await asyncio.wait([self._confirming])
        if kind in grant.free and grant is self._current:
            if kind not in grant.readings:  # Chromium reads twice
                grant.readings[kind] = asyncio.ensure_future(self._read_host(grant, kind))
            await asyncio.wait([reading := grant.readings[kind]])
            if not reading.cancelled():
                await pipes.deliver(reading.result(), untrusted_pipe)

    def _is_confirming(self) -> bool:
        return bool(self._confirming and not self._confirming.done())

    async def _ask(self, grant: _Grant) -> None:
        if await self._confirm():
            grant.confirm()
        self._expire_later(grant)

    async def _read_host(self, grant: _Grant, kind: str) -> bytes:
        target = grant.targets[kind]
        try:
            data = await self._host.read(target, IMAGE_SECONDS if kind.startswith("image/") else TEXT_SECONDS)
            # Once begun, a hand-over must get as far as the record of it.
            return await asyncio.shield(self._give_files(data, "paste")) if kind == FILES else as_utf8(target, data)
        except TooLargeError:
            self._warn(f"Nothing was pasted: the clipboard holds more than {MAX_BYTES >> 20} MB.")
        except TimeoutError:
            self._warn("Nothing was pasted: the program that holds the clipboard does not answer.")
        finally:
            self._expire_later(grant)  # a large one may have used up the time
        return b""


def by_kind(held: Collection[str]) -> dict[str, str]:
    """Return the best of these X targets for each kind that may go in."""
    return {kind: target for kind, names in _INWARDS.items() for target in reversed(names) if target in held}


def as_utf8(target: str, data: bytes) -> bytes:
    return data.decode("latin-1").encode() if target == "STRING" else data


async def _read_from(source: Source, name: str) -> bytes:
    ours, theirs = pipes.new_pipe()
    source.tell_app("send", name, theirs)
    del theirs
    return await pipes.read_all(ours)


def _as_targets(targets: tuple[str, ...], data: bytes) -> dict[str, bytes]:
    """Return the data under each X target. STRING is Latin-1, so it is offered only for ASCII."""
    return {target: data for target in targets if data and (target != "STRING" or data.isascii())}
