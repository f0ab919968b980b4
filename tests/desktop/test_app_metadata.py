import pytest

from hermes_bwrap.desktop.app_metadata import MAX_CHARACTERS, AppMetadata, checked


@pytest.mark.parametrize(
    "name", [b"", b"[" * 100_000, b'"open', b'"\xff"', b'"\\ud800\\u0000\\u202e"', b'"\\u200d\\ue000"']
)
def test_what_is_not_text_is_no_name(name):
    assert checked(name + b"\n") == AppMetadata()


def test_a_name_is_cut_short():
    assert checked(b'"' + b"a" * 999 + b'"\n').name == "a" * MAX_CHARACTERS


@pytest.mark.parametrize("icon", [b"1 1\nabc", b"1 1\nabcde", b"0 0\n", b"257 1\n" + bytes(4 * 257), b"\x89PNG\r\n"])
def test_only_pixels_of_the_stated_size_are_an_icon(icon):
    assert checked(b'"A"\n1 1\nabcd').icon
    assert checked(b'"A"\n' + icon) == AppMetadata("A")
