"""Choose which part of a window shows in a frame that is too small for it."""

from hermes_bwrap.display.geometry import clamp

EDGE = 0.1  # of the frame's length. Panning starts this far from an edge, and is complete half way there


def offset(before: int, overflow: int, length: int, pointer: int) -> int:
    """Return how much is hidden before the frame's start, along one axis. Away from the edges nothing moves."""
    edge = max(length * EDGE, 1)

    def pushed(distance: int) -> int:
        return clamp(round(overflow * 2 * (edge - distance) / edge), 0, overflow)

    return clamp(before, pushed(length - pointer), overflow - pushed(pointer))
