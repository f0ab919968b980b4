"""Make untrusted text safe to show: on a terminal, in a log, in a title or in a notification."""

import os
import re
import unicodedata

_ESCAPES = r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
# Controls, undecodable bytes, and format characters, some of which reverse the direction of the text.
_INVISIBLE = ("Cc", "Cs", "Cf")
_JOINERS = "\u200c\u200d"  # format characters that emoji and several scripts need


def printable(untrusted_text: str) -> str:
    """Return the text without anything that a terminal would obey. Lines and tabs stay."""
    return re.sub(_ESCAPES, "", untrusted_text)


def escaped(untrusted_name: os.PathLike[str] | str) -> str:
    """Return a name with each unprintable character spelled out, so that two names never look the same."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in os.fspath(untrusted_name))


def one_line(untrusted_text: str, limit: int) -> str:
    """Return the visible text as one line of at most `limit` characters, ending in … if it was cut."""
    kept = (c for c in untrusted_text if c.isspace() or c in _JOINERS or unicodedata.category(c) not in _INVISIBLE)
    line = " ".join("".join(kept).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"
