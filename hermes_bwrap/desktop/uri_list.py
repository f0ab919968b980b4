"""Read and write text/uri-list, in which files are dropped, pasted and chosen. It does no I/O."""

import os
import re
import socket
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote_from_bytes, unquote_to_bytes

from hermes_bwrap.text import one_line

_FILE = re.compile(rb"file:(?://([^/]*))?(.*)", re.IGNORECASE | re.DOTALL)
_LINK = re.compile(rb"[a-z][a-z0-9+.-]*:[!-~]+", re.IGNORECASE)
_IN_FILE_MANAGERS = (b"smb:", b"sftp:", b"fish:", b"dav:", b"davs:", b"mtp:", b"trash:", b"recent:")


class UriList(NamedTuple):
    """What a list names."""

    paths: list[str]
    links: list[bytes]
    foreign: list[str]  # files that have no path on this computer, fit to show


def parse(untrusted_content: bytes) -> UriList:
    found, own_hosts = UriList([], [], []), (b"", b"localhost", socket.gethostname().lower().encode())
    for line in untrusted_content.rstrip(b"\0").splitlines():
        file = _FILE.fullmatch(line)
        path = unquote_to_bytes(file[2]) if file else b""
        if file and (file[1] or b"").lower() in own_hosts and path.startswith(b"/") and b"\0" not in path:
            found.paths.append(os.fsdecode(path))
        elif file or line.lower().startswith(_IN_FILE_MANAGERS):
            found.foreign.append(one_line(line.decode(errors="replace"), 200))
        elif _LINK.fullmatch(line):
            found.links.append(line)
    return found


def serialise(paths: Iterable[str], links: Iterable[bytes] = ()) -> bytes:
    uris = (b"file://" + quote_from_bytes(os.fsencode(path)).encode() for path in paths)
    return b"".join(uri + b"\r\n" for uri in (*uris, *links))


def usable_name(path: str) -> str:
    """Return a file's name with a ? for each byte that is not UTF-8. JavaScript cannot open such a name."""
    return os.path.basename(path).encode(errors="replace").decode()
