"""What a fuzz target is, and the ways in which targets read their input."""

import functools
import random
import re
import tempfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from tests.display.peers import split

GROUPS = ("wayland", "x11", "proxy", "dns", "guest", "rules")
TURN = b"\xfe\xfd"  # between two speakers' bytes
MANY = b"\xfe\xfc"  # in an input, X MANY N stands for 300 N times X, so that a short one can reach a 64 KiB bound


class Target(NamedTuple):
    check: Callable[[bytes], None]  # raises if an invariant is broken
    seeds: Sequence[bytes]
    words: Sequence[bytes] = ()


class Dice:
    """The choices of `random.Random`, read from an input, so that a small change to it changes one of them."""

    def __init__(self, data):
        self._data, self._place = data, 0

    @property
    def left(self):
        return max(0, len(self._data) - self._place)

    def randbytes(self, count):
        self._place += count
        return self._data[self._place - count : self._place].ljust(count, b"\0")

    def randrange(self, stop):
        return int.from_bytes(self.randbytes(((stop - 1).bit_length() + 7) // 8)) % stop

    def randint(self, low, high):
        return low + self.randrange(high - low + 1)

    def random(self):
        return self.randrange(256) / 256

    def choice(self, options):
        return options[self.randrange(len(options) or 1)]

    def some(self, make, most):
        return [make() for _ in range(self.randint(0, most))]


_folder = functools.cache(tempfile.TemporaryDirectory)


def scratch():
    """For the parsers that take a file."""
    return Path(_folder().name)


def noise(count, size):
    """Seeds for a target that throws dice."""
    return [random.Random(number).randbytes(size) for number in range(count)]


def stretched(data):
    return re.sub(b"(.)%b(.)" % MANY, lambda found: found[1] * 300 * found[2][0], data, count=2, flags=re.DOTALL)


def cut(data):
    """The same bytes in several reads."""
    dice = random.Random(zlib.crc32(data))
    return split(data, [dice.randrange(1 << 20) for _ in range(dice.choice((1, 3, 30)))])


def damaged(data, dice, words=()):
    for _ in range(dice.randint(1, 3)):
        start = dice.randrange(len(data) + 1)
        new = dice.choice(words) if words and dice.random() < 0.5 else dice.randbytes(dice.randint(0, 2))
        data = data[:start] + new + data[start + dice.choice((0, len(new), len(new), 4)) :]
    return data
