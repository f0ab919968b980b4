"""Watch folders for changes. The standard library has no binding for inotify(7)."""

import os
import struct
from collections.abc import Iterator
from typing import NamedTuple

from hermes_bwrap.sandbox.c_library import checked, libc

MOVED_FROM, MOVED_TO, CREATE, DELETE = 0x40, 0x80, 0x100, 0x200
MODIFY, ATTRIB, CLOSE_WRITE = 0x2, 0x4, 0x8
NAMES = MOVED_FROM | MOVED_TO | CREATE | DELETE
OVERFLOW, IS_FOLDER = 0x4000, 0x40000000
_ONLY_FOLDER, _DO_NOT_FOLLOW = 0x01000000, 0x02000000
_HEADER = struct.Struct("iIII")
_READ_BYTES = 1 << 16


class Event(NamedTuple):
    """A path that changed, and the bits that say how."""

    path: str
    kind: int


class Inotify:
    """A non-blocking inotify instance and the folders that it watches."""

    def __init__(self) -> None:
        self._folders: dict[int, str] = {}
        self.descriptor = checked(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))

    def add(self, folder: str, events: int = NAMES) -> None:
        wanted = events | _ONLY_FOLDER | _DO_NOT_FOLLOW
        self._folders[checked(libc.inotify_add_watch(self.descriptor, os.fsencode(folder), wanted))] = folder

    def read(self) -> Iterator[Event]:
        data, offset = os.read(self.descriptor, _READ_BYTES), 0
        while offset < len(data):
            watch, kind, _, length = _HEADER.unpack_from(data, offset)
            offset += _HEADER.size + length
            name = os.fsdecode(data[offset - length : offset].rstrip(b"\0"))
            yield Event(f"{self._folders.get(watch, '')}/{name}", kind)

    def close(self) -> None:
        os.close(self.descriptor)
