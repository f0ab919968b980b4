"""Set X cursors with colour and transparency, which need the RENDER extension."""

import struct
from enum import IntEnum

from Xlib import X

from hermes_bwrap.display.geometry import Picture, clamp
from hermes_bwrap.display.host.connection import Extension, XConnection
from hermes_bwrap.display.host.interface import Window

_ARGB = (32, 16, 0xFF, 8, 0xFF, 0, 0xFF, 24, 0xFF)  # depth, then shift and mask of red, green, blue and alpha


class Request(IntEnum):
    """The minor opcodes of RENDER."""

    QUERY_FORMATS = 1
    CREATE_PICTURE = 4
    FREE_PICTURE = 7
    CREATE_CURSOR = 27


class XCursors:
    """Implements `interface.Cursors` with RENDER."""

    def __init__(self, server: XConnection) -> None:
        self._server = server
        self._render = Extension(server, "RENDER")
        reply = self._render.ask(Request.QUERY_FORMATS, b"")
        (count,) = struct.unpack_from("=I", reply, 8)
        formats = struct.iter_unpack("=IxB2x8H4x", reply[32 : 32 + 28 * count])
        self._format = next(number for number, *layout in formats if tuple(layout) == _ARGB)

    def show(self, window: Window, picture: Picture, hotspot: tuple[int, int]) -> None:
        connection = self._server.display.display
        pixmap = self._server.root.create_pixmap(*picture.size, 32)
        context = pixmap.create_gc()
        pixmap.put_image(context, 0, 0, *picture.size, X.ZPixmap, 32, 0, picture.pixels)
        source = connection.allocate_resource_id()
        cursor = self._server.display.create_resource_object("cursor", connection.allocate_resource_id())
        x, y = (clamp(hotspot[n], 0, picture.size[n] - 1) for n in (0, 1))
        self._render.order(Request.CREATE_PICTURE, struct.pack("=4I", source, pixmap.id, self._format, 0))
        self._render.order(Request.CREATE_CURSOR, struct.pack("=IIHH", cursor.id, source, x, y))
        self._server.window(window.id).change_attributes(cursor=cursor)
        self._render.order(Request.FREE_PICTURE, struct.pack("=I", source))
        connection.free_resource_id(source)
        for resource in (cursor, context, pixmap):
            resource.free()
