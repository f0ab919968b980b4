"""Draw a button's picture with cairo, which Weston needs too. GTK would take 0.4 s to start, and may be missing."""

import ctypes
import functools

from hermes_bwrap.display.geometry import Picture, Size

_SIZE, _FONT_SIZE = Size(84, 32), 14
_MOST_SCALE = 4  # so that it fits in one X request
_RGB24, _BOLD = 1, 1
_BLUE, _WHITE = (0.11, 0.44, 0.85), (1.0, 1.0, 1.0)


@functools.cache
def button(text: str, scale: float) -> Picture:
    cairo, scale = ctypes.CDLL("libcairo.so.2"), min(scale, _MOST_SCALE)
    cairo.cairo_image_surface_create_for_data.restype = cairo.cairo_create.restype = ctypes.c_void_p
    size = _SIZE.times(scale)
    pixels, extents = ctypes.create_string_buffer(4 * size.width * size.height), (ctypes.c_double * 6)()
    surface = ctypes.c_void_p(cairo.cairo_image_surface_create_for_data(pixels, _RGB24, *size, 4 * size.width))
    context = ctypes.c_void_p(cairo.cairo_create(surface))

    def do(name: str, *numbers: float) -> None:
        getattr(cairo, f"cairo_{name}")(context, *map(ctypes.c_double, numbers))

    do("set_source_rgb", *_BLUE)
    do("paint")
    do("set_source_rgb", *_WHITE)
    do("rectangle", 0, 0, *size)
    do("stroke")
    cairo.cairo_select_font_face(context, b"sans-serif", 0, _BOLD)
    do("set_font_size", _FONT_SIZE * scale)
    cairo.cairo_text_extents(context, text.encode(), extents)
    do("move_to", *((size[n] - extents[n + 2]) / 2 - extents[n] for n in (0, 1)))
    cairo.cairo_show_text(context, text.encode())
    do("destroy")
    cairo.cairo_surface_destroy(surface)
    return Picture(size, pixels.raw)
