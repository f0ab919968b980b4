"""Read the host keyboard's real state from the X server: the map, the modifiers and the repeat rate."""

import asyncio
import contextlib
import fcntl
import os
import struct
import subprocess
from collections.abc import Iterator
from enum import IntEnum
from typing import IO

from hermes_bwrap.display import pipes
from hermes_bwrap.display.gate_buffers import Descriptor
from hermes_bwrap.display.host.connection import Extension, XConnection
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.sandbox import programs

XKBCOMP_SECONDS = 10
CORE_KEYBOARD = 0x100
_ALL_PARTS, _KEY_SYMBOLS = 0xFF, 0x02
_DETECTABLE_REPEAT = _REPEAT_KEYS = 1
_PLAIN_MAP = b"""xkb_keymap { xkb_keycodes { include "evdev" }; xkb_types { include "complete" };
xkb_compat { include "complete" }; xkb_symbols { include "pc+us" }; };"""


class Request(IntEnum):
    """The minor opcodes of XKEYBOARD."""

    USE_EXTENSION = 0
    SELECT_EVENTS = 1
    GET_STATE = 4
    GET_CONTROLS = 6
    GET_MAP = 8
    PER_CLIENT_FLAGS = 21


class Change(IntEnum):
    """The kinds of XKEYBOARD event that are selected."""

    KEYBOARD = 0
    MAP = 1
    STATE = 2
    CONTROLS = 3


class XKeymap:
    """Implements `interface.Keymap` with XKEYBOARD and xkbcomp."""

    def __init__(self, server: XConnection) -> None:
        self._display_name = server.address.name
        self._xkb = Extension(server, "XKEYBOARD")
        self.event_type = self._xkb.first_event
        self._xkb.ask(Request.USE_EXTENSION, struct.pack("=HH", 1, 0))
        wanted = sum(1 << change for change in Change)
        self._xkb.order(Request.SELECT_EVENTS, struct.pack("=6H", CORE_KEYBOARD, wanted, 0, wanted, *[_ALL_PARTS] * 2))
        self._xkb.ask(Request.PER_CLIENT_FLAGS, struct.pack("=HxxII12x", CORE_KEYBOARD, *[_DETECTABLE_REPEAT] * 2))
        self._whole_map = b""
        self._symbols: dict[int, list[int]] = {}

    def modifiers(self) -> tuple[int, ...]:
        """Return the held, latched and locked modifiers, and the layout."""
        return tuple(self._xkb.ask(Request.GET_STATE, struct.pack("=Hxx", CORE_KEYBOARD))[9:13])

    def repeat(self) -> tuple[int, int]:
        """Return the repeats per second, and the milliseconds before the first."""
        controls = self._xkb.ask(Request.GET_CONTROLS, struct.pack("=Hxx", CORE_KEYBOARD))
        delay, interval, enabled = struct.unpack_from("=20xHH32xI", controls)
        return (max(round(1000 / max(interval, 1)), 1) if enabled & _REPEAT_KEYS else 0), delay

    def symbol(self, keycode: int, layout: int) -> int:
        """Return the key symbol that a key has with no modifier."""
        symbols = self._symbols.get(keycode) or [0]
        return symbols[layout % len(symbols)]

    def has_changed(self) -> bool:
        """Return whether the map differs from that of the last call, and bring `symbol` up to date."""
        whole_map = self._ask_map(_ALL_PARTS)
        if whole_map == self._whole_map:
            return False
        self._whole_map = whole_map
        self._symbols = _plain_symbols(self._ask_map(_KEY_SYMBOLS))
        return True

    async def load(self) -> tuple[Descriptor, int]:
        """Return the map as a file for Wayland, and its size. Layout names would not do: Xwayland's are not in use."""
        with self._xkbcomp() as (child, output):
            async with asyncio.timeout(XKBCOMP_SECONDS):
                await pipes.ready(Descriptor(os.pidfd_open(child.pid)), writing=False)
            return _result(child, output)

    def load_if_changed(self) -> tuple[Descriptor, int] | None:
        """Do `has_changed` and `load` in one, for a caller that may block."""
        if not self.has_changed():
            return None
        with self._xkbcomp() as (child, output):
            return _result(child, output)

    def _ask_map(self, parts: int) -> bytes:
        return self._xkb.ask(Request.GET_MAP, struct.pack("=HH20x", CORE_KEYBOARD, parts))

    @contextlib.contextmanager
    def _xkbcomp(self) -> Iterator[tuple[subprocess.Popen[bytes], IO[bytes]]]:
        """Run xkbcomp on files in memory, so that nobody has to serve a pipe. It is killed on leaving."""
        command = [str(programs.require("xkbcomp")), "-w", "0", "-xkb", self._display_name or "-", "-"]
        try:
            source = _sealed(_PLAIN_MAP)
            with (
                open(os.memfd_create("xkbcomp"), "rb") as output,
                subprocess.Popen(command, stdin=source.number, stdout=output, stderr=subprocess.DEVNULL) as child,
            ):
                try:
                    yield child, output
                finally:
                    child.kill()
        except (OSError, subprocess.SubprocessError):
            raise LaunchError(
                "xkbcomp could not read the keyboard's layout.", "Run xkbcomp $DISPLAY - to see why."
            ) from None


def _result(xkbcomp: subprocess.Popen[bytes], output: IO[bytes]) -> tuple[Descriptor, int]:
    if xkbcomp.wait(XKBCOMP_SECONDS):
        raise subprocess.SubprocessError
    output.seek(0)
    text = output.read() + b"\0"
    return _sealed(text), len(text)


def _plain_symbols(reply: bytes) -> dict[int, list[int]]:
    first, count = struct.unpack_from("=17xBxxB", reply)
    symbols, position = {}, 40
    for keycode in range(first, first + count):
        width, total = struct.unpack_from("=5xBH", reply, position)
        symbols[keycode] = list(struct.unpack_from(f"={total}I", reply, position + 8)[:: width or 1])
        position += 8 + 4 * total
    return symbols


def _sealed(content: bytes) -> Descriptor:
    with open(os.memfd_create("keymap", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING), "wb") as file:
        file.write(content)
        file.flush()
        fcntl.fcntl(file, fcntl.F_ADD_SEALS, fcntl.F_SEAL_WRITE | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SHRINK)
        # GTK maps it shared, which older kernels allow for a sealed file only through a read-only descriptor.
        return Descriptor(os.open(f"/proc/self/fd/{file.fileno()}", os.O_RDONLY))
