"""Use Landlock to allow only some files to be run, by this process and every child."""

from __future__ import annotations

import ctypes
import os
import struct

# The same numbers on every architecture.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_VERSION = PATH_BENEATH = 1
EXECUTE = 1
REFER = 1 << 13


def _call(number: int, *arguments: int | bytes | None) -> int:
    values = [ctypes.c_long(value) if isinstance(value, int) else value for value in (number, *arguments)]
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*values)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), "Landlock")
    return result


def is_usable() -> bool:
    """Return whether Landlock has version 2 or later. Version 1 forbids moves between folders, breaking git and pip."""
    try:
        return _call(CREATE_RULESET, None, 0, ASK_VERSION) >= 2
    except OSError:
        return False


def run_nothing_but(paths: list[str]) -> None:
    ruleset = _call(CREATE_RULESET, struct.pack("Q", EXECUTE | REFER), 8, 0)
    for path, access in [("/", REFER), *((path, EXECUTE) for path in paths)]:
        try:
            file = os.open(path, os.O_PATH)
        except OSError:
            continue  # what is not there cannot be run either
        _call(ADD_RULE, ruleset, PATH_BENEATH, struct.pack("=Qi", access, file), 0)
        os.close(file)
    _call(RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
