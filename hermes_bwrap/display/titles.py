"""The title of a host window."""

from hermes_bwrap.text import one_line

MARK = "[sandboxed]"  # in front, where a long title cannot push it out of sight
MAX_CHARACTERS = 200


def marked(untrusted_title: str, fallback: str) -> str:
    """Return the app's title as one line behind the mark."""
    return f"{MARK} {one_line(untrusted_title, MAX_CHARACTERS) or fallback}"
