"""Refuse a text that would take a TOML parser too long, before one sees it.

tomllib's time and memory grow with the square of a key's parts, and it spends a kilobyte on each table.
"""

import re
from pathlib import Path

from hermes_bwrap.errors import LaunchError

MAX_DEPTH = 32  # parts of one key, or lists and tables within one another
MOST_KEYS = 10_000

# A string that is not closed matches as far as it goes, so that nothing is read twice.
_TOKEN = r'''
    """ (?: [^"\\]+ | \\.? | "(?!"") )* "{0,5}
    | '{3} (?: [^']+ | '(?!'') )* '{0,5}
    | " (?: [^"\\\n]+ | \\.? )* "?
    | ' [^'\n]* '?
    | \# [^\n]*
    | [][{}=,.\n]
    | (?P<number> \b 0[xob] \w{999} )
'''


def check_size(text: str, file: Path) -> None:
    """Raise LaunchError if the text has far more keys or levels than any profile. Lists may be of any length."""
    parts, depth, keys = 1, 0, 0
    for match in re.finditer(_TOKEN, text, re.VERBOSE | re.DOTALL):
        mark = match[0][0]
        if mark in "\"'":
            continue
        parts = parts + 1 if mark == "." else 1
        depth += (mark in "[{") - (mark in "]}")
        keys += mark in ".=[{"
        if max(parts, depth) > MAX_DEPTH:
            fault = f"is nested more than {MAX_DEPTH} levels deep"
        elif keys > MOST_KEYS:
            fault = f"has more than {MOST_KEYS} keys and tables"
        elif match["number"]:  # Python refuses to print one that is much longer
            fault = "has a number of a thousand digits or more"
        else:
            continue
        line = text.count("\n", 0, match.start()) + 1
        raise LaunchError(
            f"{file} is not valid TOML for a profile: at line {line} it {fault}.", "Check that it is the right file."
        )
