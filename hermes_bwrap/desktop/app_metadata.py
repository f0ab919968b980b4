"""Read an app's name, icon and version in a sandbox, from which only text and plain pixels come back."""

import contextlib
import json
import os
import re
import select
import subprocess
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

import xdg

from hermes_bwrap import png
from hermes_bwrap.profile.apps import Package
from hermes_bwrap.sandbox import base, programs, run_tool
from hermes_bwrap.sandbox.bwrap import Sandbox, Streams
from hermes_bwrap.sandbox.plan import Plan, PlanFragment, ReadOnly, in_place
from hermes_bwrap.text import one_line

SIDE = 256
MAX_CHARACTERS = 60
READ_SECONDS = 20
_MAX_BYTES = 4 * SIDE * SIDE + (1 << 14)
_READERS = "/sandbox/readers"
_IMPORT = f"import sys; sys.path.append({_READERS!r}); import app_metadata_reader as reader"
_READER = (
    ReadOnly(
        f"{_READERS}/app_metadata_reader.py",
        "reads the app's files",
        Path(__file__).with_name("app_metadata_reader.py"),
    ),
    ReadOnly(f"{_READERS}/xdg", "reads menu entries", Path(xdg.__file__).parent),
)


class AppMetadata(NamedTuple):
    """An app's checked name and icon. Either is empty if it could not be read."""

    name: str = ""
    icon: bytes | None = None  # a PNG that the launcher encoded


def read_metadata(package: Package, named_as: Path) -> AppMetadata:
    """Read the app's name and icon. `named_as` may be a wrapper script that the system's own menu entry starts."""
    reading, writing = os.pipe()
    with open(reading, "rb", 0), open(writing, "wb", 0) as their_end:
        streams = Streams(subprocess.DEVNULL, writing, subprocess.DEVNULL)
        with Sandbox(_plan(package, named_as), streams):
            their_end.close()
            return checked(_collect(reading))


def read_version(package: Package, folder: Path) -> str:
    """Return the version in the package.json of the app in `folder`, which may lie in an archive. It is untrusted."""
    untrusted_lines: deque[bytes] = deque(maxlen=1)
    command = (programs.GUEST_PYTHON, "-I", "-S", "-c", f"{_IMPORT}; reader.print_version()", str(folder))
    mounts = (*(in_place(path, "the app's package") for path in package.contents), *_READER)
    run_tool.run(command, PlanFragment(mounts), untrusted_lines.append, READ_SECONDS)
    return b"".join(untrusted_lines).decode(errors="replace")


def _plan(package: Package, named_as: Path) -> Plan:
    mounts = [in_place(path, "the app's package") for path in package.contents if not path.is_relative_to("/usr")]
    # A system Electron's name and icon are not those of the code that it is given.
    code = [path for path in package.contents if str(path) in package.arguments]
    program = code[0] if code else package.executable
    arguments = map(str, (SIDE, program, os.path.realpath(named_as), *(code or package.contents)))
    command = (programs.GUEST_PYTHON, "-I", "-S", "-c", f"{_IMPORT}; reader.main()", *arguments)
    return Plan("the reader of the app's name", command, base.system(64) + PlanFragment((*mounts, *_READER)))


def _collect(descriptor: int) -> bytes:
    untrusted, deadline = b"", time.monotonic() + READ_SECONDS
    while len(untrusted) < _MAX_BYTES and select.select([descriptor], [], [], max(0, deadline - time.monotonic()))[0]:
        if not (more := os.read(descriptor, _MAX_BYTES)):
            break
        untrusted += more
    return untrusted


def checked(untrusted: bytes) -> AppMetadata:
    """Parse the reader's output. A malformed name or icon is left out."""
    untrusted_name, _, untrusted_icon = untrusted.partition(b"\n")
    return AppMetadata(_name(untrusted_name), _icon(untrusted_icon))


def _name(untrusted: bytes) -> str:
    with contextlib.suppress(ValueError):
        if untrusted.startswith(b'"'):
            return "".join(filter(str.isprintable, one_line(json.loads(untrusted), _MAX_BYTES)))[
                :MAX_CHARACTERS
            ].strip()
    return ""


def _icon(untrusted: bytes) -> bytes | None:
    if not (header := re.match(rb"([1-9]\d{0,3}) ([1-9]\d{0,3})\n", untrusted)):
        return None
    width, height, pixels = int(header[1]), int(header[2]), untrusted[header.end() :]
    return _png(width, height, pixels) if max(width, height) <= SIDE and len(pixels) == 4 * width * height else None


def _png(width: int, height: int, rgba: bytes) -> bytes:
    return png.encode(width, (rgba[4 * width * y : 4 * width * (y + 1)] for y in range(height)))
