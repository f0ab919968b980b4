"""A made-up X server's ids, and requests to it."""

import struct

from hermes_bwrap.display.x11_gate.request_filter import Terms

ROOT, PARENT, FOREIGN, BASE = 0x100, 0x200001, 0x600001, 0x400000
WINDOW, CONTEXT, SEGMENT = BASE + 1, BASE + 2, BASE + 3
SHM, XKB, READABLE, OWN_MEMORY = 130, 135, 23, 77
TERMS = Terms((b"NAME", b"secret"), ROOT, PARENT, SHM, XKB, frozenset({READABLE}), 3, OWN_MEMORY.__eq__)
GREETING = b"l\0\x0b\0" + bytes(8)
WELCOME = struct.pack("<BxHHHIII", 1, 11, 0, 3, 0, BASE, 0xFFFF)


def request(opcode, minor, *words, tail=b""):
    body = struct.pack(f"<{len(words)}I", *words) + tail + bytes(-len(tail) % 4)
    return struct.pack("<BBH", opcode, minor, 1 + len(body) // 4) + body


def create_window(window, side=128):
    return request(1, 0, window, ROOT, 0, side << 16 | side, 1 << 16, 0, 0)


def create_context(context, drawable=WINDOW):
    return request(55, 0, context, drawable, 0)


def attach(segment, memory=OWN_MEMORY, read_only=1):
    return request(SHM, 1, segment, memory, read_only)


def draw(window=WINDOW, context=CONTEXT, segment=SEGMENT):
    return request(SHM, 3, window, context, *[0] * 5, segment, 0)


def get_property(window=ROOT, name=READABLE, delete=0):
    return request(20, delete, window, name, 0, 0, 100)


def cut_into_requests(data):
    while data:
        size = 4 * struct.unpack_from("<H", data, 2)[0]
        assert 0 < size <= len(data)
        yield data[:size]
        data = data[size:]


OPENING = create_window(WINDOW) + create_context(CONTEXT) + attach(SEGMENT)
