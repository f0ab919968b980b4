"""What both gates need of a byte stream: descriptors that close themselves, and a queue for what is not yet sent."""

import os
from collections import deque
from collections.abc import Callable, Sequence

DESCRIPTORS_PER_SEND = 28  # all that libwayland makes room for


class ProtocolError(Exception):
    """The untrusted side broke a rule, and its connection ends."""


class Descriptor:
    """Owns a file descriptor. Dropping the last reference closes it, so no path through a gate can leak one."""

    def __init__(self, number: int) -> None:
        self.number = number

    def __del__(self, close: Callable[[int], None] = os.close) -> None:
        close(self.number)


class Outbox:
    """A queue of bytes and descriptors to send. A descriptor leaves with its message or before it, never after."""

    def __init__(self) -> None:
        self.chunks: deque[tuple[bytearray, list[Descriptor]]] = deque()
        self.size = 0
        self.descriptor_count = 0
        self.wake: Callable[[], None] = lambda: None

    def on_data(self, callback: Callable[[], None]) -> None:
        """Have `callback` called whenever something is added."""
        self.wake = callback

    def put(self, data: bytes, descriptors: Sequence[Descriptor] = ()) -> None:
        if not self.chunks or len(self.chunks[-1][1]) + len(descriptors) > DESCRIPTORS_PER_SEND:
            self.chunks.append((bytearray(), []))
        self.chunks[-1][0].extend(data)
        self.chunks[-1][1].extend(descriptors)
        self.size += len(data)
        self.descriptor_count += len(descriptors)
        self.wake()

    def sent(self, count: int) -> None:
        """Remove the first chunk's descriptors and `count` of its bytes, which have been sent."""
        data, descriptors = self.chunks[0]
        self.size -= count
        self.descriptor_count -= len(descriptors)
        del data[:count]
        descriptors.clear()
        if not data:
            self.chunks.popleft()

    def clear(self) -> None:
        self.chunks.clear()
        self.size = self.descriptor_count = 0
