"""Find a key's symbol under its modifiers, and follow the user's Compose sequences, with Weston's libxkbcommon."""

import codecs
import ctypes
import enum
import functools
import os
from pathlib import Path
from typing import Any

from hermes_bwrap.display.gate_buffers import Descriptor
from hermes_bwrap.display.host.interface import KeyEvent
from hermes_bwrap.profile import directories

_TEXT_FORMAT = 1
_ONLY_CRITICAL = 10


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libxkbcommon.so.0")


def _make(name: str, *arguments: object) -> ctypes.c_void_p:
    """Call a function that returns a new object. Raise OSError if it fails."""
    function: Any = getattr(_library(), name)
    function.restype = ctypes.c_void_p
    if not (address := function(*arguments)):
        raise OSError(f"{name} has failed")
    return ctypes.c_void_p(address)


@functools.cache
def _context() -> ctypes.c_void_p:
    _library().xkb_context_set_log_level(context := _make("xkb_context_new", 0), _ONLY_CRITICAL)
    return context


class Symbols:
    """The symbols of one keyboard map."""

    def __init__(self, file: Descriptor, size: int) -> None:
        keymap = _make("xkb_keymap_new_from_string", _context(), os.pread(file.number, size, 0), _TEXT_FORMAT, 0)
        self._state = _make("xkb_state_new", keymap)
        _library().xkb_keymap_unref(keymap)

    def of(self, event: KeyEvent) -> int:
        _library().xkb_state_update_mask(self._state, event.modifiers, 0, 0, 0, 0, event.layout)
        return int(_library().xkb_state_key_get_one_sym(self._state, event.keycode))

    def close(self) -> None:
        _library().xkb_state_unref(self._state)


def compose_file() -> Path | None:
    """Return the user's own Compose file, if they have one."""
    named = Path(os.environ.get("XCOMPOSEFILE", ""))
    return next(
        filter(os.path.isfile, (named, directories.user_config() / "XCompose", Path.home() / ".XCompose")), None
    )


class Status(enum.IntEnum):
    """What a key has done to a Compose sequence."""

    NOTHING = 0
    COMPOSING = 1
    COMPOSED = 2
    CANCELLED = 3


class Compose:
    """The sequences of a Compose file, and the one that is being typed."""

    def __init__(self, file: Path) -> None:
        content = file.read_bytes().removeprefix(codecs.BOM_UTF8)
        locale = next(filter(None, map(os.environb.get, (b"LC_ALL", b"LC_CTYPE", b"LANG"))), b"C")
        size = ctypes.c_size_t(len(content))
        table = _make("xkb_compose_table_new_from_buffer", _context(), content, size, locale, _TEXT_FORMAT, 0)
        self._state = _make("xkb_compose_state_new", table, 0)

    def feed(self, symbol: int) -> Status:
        is_taken = _library().xkb_compose_state_feed(self._state, symbol)  # a modifier is not
        return Status(_library().xkb_compose_state_get_status(self._state)) if is_taken else Status.NOTHING

    def text(self) -> str:
        buffer = ctypes.create_string_buffer(1024)
        _library().xkb_compose_state_get_utf8(self._state, buffer, ctypes.c_size_t(len(buffer)))
        return buffer.value.decode(errors="replace")

    def reset(self) -> None:
        _library().xkb_compose_state_reset(self._state)
