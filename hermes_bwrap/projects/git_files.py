"""Read git's own files without running git. A sandbox may have written any of them."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator

MAX_FILE_BYTES = 1 << 20
MAX_TOTAL_BYTES = 256 << 20
LEAST_COST_BYTES = 1 << 15  # so that the number of files is bounded too
MAX_PATH_BYTES = 4096
MAX_GITLINK_BYTES = 1024  # so that the whole path can be mounted
_GITLINK = b"\0\0\xe0\0"  # the mode 160000
_MODE_AT, _HASH_AT = 24, 40  # in an entry of the index
_EXTENDED = _SKIP_WORKTREE = 0x40  # in the first byte of an entry's flags, and of its extended flags


def read(path: str, most_bytes: int = MAX_FILE_BYTES) -> str:
    """Return the start of a plain file that is no link, or nothing."""
    with contextlib.suppress(OSError):
        return os.fsdecode(_read_bytes(path, most_bytes))
    return ""


def _read_bytes(path: str, most_bytes: int) -> bytes:
    if not stat.S_ISREG(os.lstat(path).st_mode):
        raise OSError("it is not a plain file")
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return file.read(most_bytes) or b""


class BoundedReader:
    """Reads whole files, up to one limit for all of them together."""

    def __init__(self) -> None:
        self._left = MAX_TOTAL_BYTES

    def read(self, path: str) -> bytes | None:
        """Return the content, or None if there is no such file. Raise OSError for a link, or past the limit."""
        if os.path.realpath(path) != path:
            raise OSError("it is behind a link")
        try:
            size = os.lstat(path).st_size
        except (FileNotFoundError, NotADirectoryError):
            return None
        self.spend(size)
        return _read_bytes(path, size)

    def spend(self, size: int = 0) -> None:
        if (cost := max(size, LEAST_COST_BYTES)) > self._left:
            raise OSError("there is too much to read")
        self._left -= cost


def gitlinks(folder: str, common: str, reader: BoundedReader) -> Iterator[tuple[str, bool]]:
    """Yield each submodule's path in the index, and whether it is marked skip-worktree. Raise OSError.

    The index decides which folders `git status` enters, whatever .gitmodules says.
    """
    indexes = [reader.read(f"{folder}/index") or b""]
    for name in os.listdir(folder) if b"link" in indexes[0] else ():  # a split index names the rest of itself
        if (shared := re.fullmatch(r"sharedindex\.((?:[0-9a-f]{2})+)", name)) and bytes.fromhex(shared[1]) in indexes[
            0
        ]:
            indexes.append(reader.read(f"{folder}/{name}") or b"")
    for index in indexes:
        if _GITLINK in index:
            is_sha256 = re.search(r"(?im)^[ \t]*objectformat *= *sha256", read(f"{common}/config"))
            try:
                for path, is_skipped in _gitlinks_in(index, 32 if is_sha256 else 20):
                    reader.spend(len(path) << 10)  # for looking up each of its steps
                    yield path, is_skipped
            except (ValueError, IndexError):
                raise OSError("its index is damaged, or of an unknown kind") from None


def _gitlinks_in(untrusted: bytes, hash_bytes: int) -> Iterator[tuple[str, bool]]:
    """Go through the entries as gitformat-index(5) describes them. Raise ValueError or IndexError."""
    version = 2 + [b"DIRC\0\0\0\2", b"DIRC\0\0\0\3", b"DIRC\0\0\0\4"].index(untrusted[:8])
    start, name = 12, b""
    for _ in range(int.from_bytes(untrusted[8:12])):
        flags = start + _HASH_AT + hash_bytes
        is_extended = untrusted[flags] & _EXTENDED
        at, kept = flags + (4 if is_extended else 2), 0
        if version == 4:  # a name begins with how much to drop from the one before, in seven bits a byte
            dropped = untrusted[at] & 0x7F
            if untrusted[at] & 0x80:
                at += 1
                dropped = (dropped + 1) * 0x80 + untrusted[at]
            at, kept = at + 1, len(name) - dropped
        end = untrusted.index(0, at, at + MAX_PATH_BYTES - kept)
        name = name[:kept] + untrusted[at:end]
        if name and untrusted.startswith(_GITLINK, start + _MODE_AT):  # a split index's replacements have no name
            is_odd = any(step in (b"", b".", b"..", b".git") or len(step) > 255 for step in name.split(b"/"))
            if is_odd or len(name) > MAX_GITLINK_BYTES:
                raise ValueError(name)
            yield os.fsdecode(name), bool(is_extended and untrusted[flags + 2] & _SKIP_WORKTREE)
        start = end + 1 if version == 4 else start + (end - start + 8 & ~7)


def identity(path: str) -> str:
    """Return the device and inode of what is at the path, or nothing."""
    with contextlib.suppress(OSError):
        status = os.lstat(path)
        return f"{status.st_dev}:{status.st_ino}"
    return ""
