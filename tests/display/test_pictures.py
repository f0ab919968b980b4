import os
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_bwrap.display.gate_buffers import Descriptor
from hermes_bwrap.display.geometry import Picture, Size
from hermes_bwrap.display.pictures import MAX_SIDE, padlock, read_picture, with_straight_alpha
from hermes_bwrap.display.wayland_gate.surfaces import Pixels
from tests.display.peers import memory, quick


def words(values):
    return b"".join(struct.pack("=I", value) for value in values)


def two_by_two():
    return Pixels(memory(words(range(6))), 4, Size(2, 2), 12, 0)


def test_offset_and_stride_are_followed():
    assert read_picture(two_by_two()) == Picture(Size(2, 2), words([1, 2, 4, 5]))


def test_a_large_one_is_thinned_out():
    picture = read_picture(Pixels(memory(words(range(255 * 3))), 0, Size(255, 3), 4 * 255, 0))
    assert picture == Picture(Size(128, 2), words([*range(0, 255, 2), *range(510, 765, 2)]))


@pytest.mark.parametrize(
    "lie", [{"file": None}, {"offset": 8}, {"offset": -4}, {"stride": -12}, {"format": 1}, {"size": Size(0, 2)}]
)
def test_pixels_that_are_not_what_they_claim_give_nothing(lie):
    assert read_picture(two_by_two()._replace(**lie)) is None


def test_only_memory_is_read():
    assert read_picture(two_by_two()._replace(file=Descriptor(os.open("/dev/zero", os.O_RDONLY)))) is None


any_int = st.integers(-(2**31), 2**31 - 1) | st.integers(0, 300)


@quick
@given(any_int, any_int, any_int, any_int)
def test_any_claim_gives_nothing_or_a_small_whole_picture(offset, width, height, stride):
    if picture := read_picture(Pixels(memory(bytes(1 << 17)), offset, Size(width, height), stride, 0)):
        assert min(picture.size) >= 1 and max(picture.size) <= MAX_SIDE
        assert len(picture.pixels) == 4 * picture.size.width * picture.size.height


def test_alpha_is_divided_out_and_an_impossible_colour_is_capped():
    before = bytes([64, 32, 0, 128, 200, 0, 0, 1, 9, 9, 9, 0, 1, 2, 3, 255])
    after = bytes([127, 63, 0, 128, 255, 0, 0, 1, 9, 9, 9, 0, 1, 2, 3, 255])
    assert with_straight_alpha(Picture(Size(4, 1), before)).pixels == after


def test_each_name_has_a_padlock_of_its_own():
    assert padlock("one") == padlock("one") != padlock("two")
    assert len(padlock("one").pixels) == 4 * 48 * 48
