import pytest

from hermes_bwrap.desktop.mimeapps import with_default, without_default


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "[Default Applications]\nk=us;\n"),
        ("[Added Associations]\nk=a;\n", "[Added Associations]\nk=a;\n[Default Applications]\nk=us;\n"),
        ("[Default Applications]\nkk=a\n", "[Default Applications]\nk=us;\nkk=a\n"),
        ("[Default Applications]\r\nk = bus;usb\r\n", "[Default Applications]\r\nk = us;bus;usb\r\n"),
    ],
)
def test_a_default_goes_first_once_and_leaves_no_trace(before, after):
    assert with_default(before, "k", "us") == after
    assert with_default(after, "k", "us") == after
    assert without_default(after, "k", "us") == before


def test_it_is_found_after_another_program_has_rewritten_the_line():
    assert without_default("[Default Applications]\nk=a;us\n", "k", "us") == "[Default Applications]\nk=a;\n"
