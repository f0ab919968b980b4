"""Write a PNG. Nothing on the host reads one."""

import struct
import zlib
from collections.abc import Iterable

_COLOUR_TYPES = {3: 2, 4: 6}  # by bytes a pixel: red, green and blue; with alpha


def encode(width: int, rows: Iterable[bytes | bytearray]) -> bytes:
    """Return an 8-bit RGB or RGBA PNG. The length of the rows decides which."""
    lines = [b"\0" + row for row in rows]  # no filter
    header = struct.pack(">IIBB3x", width, len(lines), 8, _COLOUR_TYPES[(len(lines[0]) - 1) // width])
    chunks = ((b"IHDR", header), (b"IDAT", zlib.compress(b"".join(lines))), (b"IEND", b""))
    return b"\x89PNG\r\n\x1a\n" + b"".join(_chunk(kind, data) for kind, data in chunks)


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
