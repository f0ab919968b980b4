from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_bwrap.text import escaped, one_line, printable

JOINED = "\U0001f469\u200d\U0001f4bb \u0645\u06cc\u200c\u0631\u0648\u0645"
OBEYED = "\0\a\b\r\x1b\x7f\x9b\u202a\u202e\u2066\u2069"
texts = st.text(st.sampled_from(f"{OBEYED}{JOINED}[0;m \t\n\u2028\udcff") | st.characters())


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[1;31mred\x1b[0m", "red"),
        ("\x1b]0;title\a", "]0;title"),
        ("\x1b\x1b[0m[2J", "[2J"),
        (f"a{OBEYED}b", "ab"),
        ("one\r\n\ttwo\n", "one\n\ttwo\n"),
        (JOINED, JOINED),
    ],
)
def test_printable_drops_what_a_terminal_obeys(text, shown):
    assert printable(text) == shown


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        (Path("/B\u00fcro/a b"), "/B\u00fcro/a b"),
        ("a\n\t\x1b[2J", r"a\n\t\x1b[2J"),
        ("a\u202e\u200d\xa0b", r"a\u202e\u200d\xa0b"),
        (Path("\udcff"), r"\udcff"),
    ],
)
def test_escaped_spells_out_what_cannot_be_seen(name, shown):
    assert escaped(name) == shown


@pytest.mark.parametrize(
    ("text", "limit", "shown"),
    [
        (" a\r\n\tb\u2028c\x85d ", 20, "a b c d"),
        ("a\0\x1b\u202e\u200b\udcffb", 20, "ab"),
        (JOINED, 20, JOINED),
        ("12345", 5, "12345"),
        ("123456", 5, "1234…"),
        ("\u202e" * 9 + "12345", 5, "12345"),
        ("\n\0", 5, ""),
    ],
)
def test_one_line_keeps_the_visible_text_up_to_the_limit(text, limit, shown):
    assert one_line(text, limit) == shown


@given(texts, st.integers(1, 30))
def test_no_text_gets_a_control_through(text, limit):
    line = one_line(text, limit)
    assert set(OBEYED).isdisjoint(printable(text) + line)
    assert escaped(text).isprintable()
    assert len(line) <= limit and len(line.splitlines()) <= 1 and line.encode().decode() == line
