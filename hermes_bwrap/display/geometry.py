"""Sizes, rectangles and pictures, in pixels."""

from typing import NamedTuple


class Size(NamedTuple):
    """A width and a height."""

    width: int
    height: int

    def within(self, least: "Size", most: "Size") -> "Size":
        return Size(clamp(self.width, least.width, most.width), clamp(self.height, least.height, most.height))

    def times(self, factor: float) -> "Size":
        return Size(round(self.width * factor), round(self.height * factor))


class Rectangle(NamedTuple):
    """A top left corner and a size."""

    x: int
    y: int
    width: int
    height: int

    @property
    def size(self) -> Size:
        return Size(self.width, self.height)


class Picture(NamedTuple):
    """An uncompressed image."""

    size: Size
    pixels: bytes  # rows of native 32-bit ARGB

    def rows(self) -> list[bytes]:
        stride = 4 * self.size.width
        return [self.pixels[start : start + stride] for start in range(0, len(self.pixels), stride)]


NO_SIZE = Size(0, 0)


def clamp(value: int, least: int, most: int) -> int:
    """Return `value` limited to the bounds. Where they cross, `least` wins."""
    return max(least, min(value, most))
