"""Buffers and surfaces. The gate follows them only to know how large a surface is and where a cursor's pixels lie."""

from collections.abc import Callable
from typing import NamedTuple

from hermes_bwrap.display.gate_buffers import Descriptor
from hermes_bwrap.display.geometry import Size
from hermes_bwrap.display.wayland_gate.client import Notice, Resource

MAX_KEPT_DESCRIPTORS = 256  # past this, pools still work but cannot supply a cursor or an icon
FIXED_ONE = 256


class WindowMade(Notice):
    """The app has made a window. Chromium sets an opaque region then, long before it may show the window."""


class Pixels(NamedTuple):
    """Where a buffer lies in the app's memory. Nothing in it has been checked."""

    file: Descriptor | None
    offset: int
    size: Size
    stride: int
    format: int


class Pool(Resource):
    """wl_shm_pool. It records where each of its buffers lies."""

    file: Descriptor | None = None

    def request_create_buffer(self, buffer: "Buffer", offset: int, width: int, height: int, *layout: int) -> None:
        buffer.pixels = Pixels(self.file, offset, Size(width, height), *layout)
        self.client.pass_on()

    def destroyed(self) -> None:
        self.file = None


class Memory(Resource):
    """wl_shm. It keeps the descriptors of pools, up to a limit."""

    def request_create_pool(self, pool: Pool, file: Descriptor, _size: int) -> None:
        if len(self.client.shared.kept_descriptors) < MAX_KEPT_DESCRIPTORS:
            self.client.shared.kept_descriptors.add(file)
            pool.file = file
        self.client.pass_on()


class Buffer(Resource):
    """wl_buffer, with the place of its pixels."""

    pixels: Pixels | None = None

    def destroyed(self) -> None:
        self.pixels = None


class Surface(Resource):
    """wl_surface. It tracks the buffer, scale, transform and viewport that decide its size."""

    def created(self) -> None:
        self.pixels: Pixels | None = None
        self.crop: Size | None = None
        self.stretch: Size | None = None
        self.before_commit: Callable[[], None] | None = None
        self._scale = 1
        self._turned = False

    def destroyed(self) -> None:
        self.pixels = self.before_commit = None

    def size(self) -> Size | None:
        """Return the size as of the commit that is under way, or None if there is no buffer."""
        if self.pixels is None:
            return None
        width, height = (side // self._scale for side in self.pixels.size)
        return self.stretch or self.crop or (Size(height, width) if self._turned else Size(width, height))

    def request_attach(self, buffer: Buffer | None, _x: int, _y: int) -> None:
        self.pixels = buffer.pixels if buffer else None
        self.client.pass_on()

    def request_set_buffer_scale(self, scale: int) -> None:
        self._scale = max(scale, 1)
        self.client.pass_on()

    def request_set_buffer_transform(self, transform: int) -> None:
        self._turned = transform % 2 == 1
        self.client.pass_on()

    def request_set_opaque_region(self, _region: Resource | None) -> None:
        if self.pixels is None:
            self.client.notices.append(WindowMade())
        self.client.pass_on()

    def request_commit(self) -> None:
        if self.before_commit:
            self.before_commit()
        self.client.pass_on()


class Viewport(Resource):
    """wp_viewport. It records a surface's crop and scaled size."""

    surface: Surface

    def request_set_source(self, _x: int, _y: int, width: int, height: int) -> None:
        self.surface.crop = Size(width // FIXED_ONE, height // FIXED_ONE) if width > 0 else None
        self.client.pass_on()

    def request_set_destination(self, width: int, height: int) -> None:
        self.surface.stretch = Size(width, height) if width > 0 else None
        self.client.pass_on()

    def request_destroy(self) -> None:
        self.surface.crop = self.surface.stretch = None
        self.client.pass_on()


class Viewporter(Resource):
    """wp_viewporter. It links each viewport to its surface."""

    def request_get_viewport(self, viewport: Viewport, surface: Surface) -> None:
        viewport.surface = surface
        self.client.pass_on()
