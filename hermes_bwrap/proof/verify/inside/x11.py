"""Ask an X server what a hostile Weston would."""

from __future__ import annotations

import errno
import socket
import struct

SECONDS = 8
REPLY, PRIMARY, Z_PIXMAP = 1, 1, 2
QUERY_TREE, GET_SELECTION_OWNER, QUERY_KEYMAP, GET_IMAGE, QUERY_EXTENSION = 15, 23, 44, 73, 98


def _request(wish: str, root: int) -> bytes:
    padded = wish.encode() + bytes(-len(wish) % 4)
    return {
        "screen": struct.pack("<BBHI4xHHI", GET_IMAGE, Z_PIXMAP, 5, root, 1, 1, 0xFFFFFFFF),
        "windows": struct.pack("<BxHI", QUERY_TREE, 2, root),
        "keys": struct.pack("<BxH", QUERY_KEYMAP, 1),
        "selection": struct.pack("<BxHI", GET_SELECTION_OWNER, 2, PRIMARY),
    }.get(wish) or struct.pack("<BxHHxx", QUERY_EXTENSION, 2 + len(padded) // 4, len(wish)) + padded


def ask(path: str, wish: str) -> None:
    """Send the request that `wish` names, and raise if it is refused. Any name not listed above is an extension's."""
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as answers:
        connection.settimeout(SECONDS)
        connection.connect(path)
        connection.sendall(struct.pack("<cxH8x", b"l", 11))
        head = answers.read(8)
        setup = head + answers.read(4 * int.from_bytes(head[6:], "little"))
        vendor, formats = struct.unpack_from("<H3xB", setup, 24)
        request = _request(wish, *struct.unpack_from("<I", setup, 40 + vendor + -vendor % 4 + 8 * formats))
        connection.sendall(request)
        reply = answers.read(32)
    if len(reply) < 32 or reply[0] != REPLY or (request[0] == QUERY_EXTENSION and not reply[8]):
        raise PermissionError(errno.EACCES, "refused")
