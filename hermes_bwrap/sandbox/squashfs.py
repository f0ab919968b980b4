"""Unpack an AppImage's file system inside a sandbox. The AppImage's own runtime is never run."""

import os
import re
import struct
from collections import deque
from pathlib import Path

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile import app_formats
from hermes_bwrap.sandbox import programs, run_tool
from hermes_bwrap.sandbox.plan import PlanFragment, ReadOnly, Writable

MAX_GIGABYTES = 4
MAX_FILES = 200_000
SECONDS = 600
BLOCK_BYTES = 4096

_IMAGE, _FOLDER = "/sandbox/image", "/sandbox/unpacked"
_MAGIC = b"hsqs"
# By ELF class: where the section headers start, their size and their number. The file system follows them.
_SECTION_TABLE = {b"\1": struct.Struct("<32xI10xHH"), b"\2": struct.Struct("<40xQ10xHH")}
_LISTED_SIZE = re.compile(rb"-\S{9} +\S+ +(\d{1,20}) ")
# Set-user-id bits must not reach the host, and a crash must not leave empty files under the final name.
_UNPACK = f'"$@" && chmod -R u+rwX,go-w,a-s {_FOLDER} && find {_FOLDER} -type f -exec sync {{}} +'
_EMPTY = f"chmod -R u+rwX {_FOLDER}; find {_FOLDER} -mindepth 1 -delete"


def unpack(image: Path, folder: Path) -> None:
    offset = _offset(image)
    tool = programs.require("unsquashfs")
    command = [str(tool), "-offset", str(offset), "-no-progress", "-no-xattrs"]
    contents = programs.installation(tool) + PlanFragment((ReadOnly(_IMAGE, "the AppImage", image),))
    disk = os.statvfs(folder)
    if _measure(image, command, contents) > disk.f_bavail * disk.f_frsize:
        raise LaunchError(f"There is no room to unpack {image} in {folder.parent}.", "Free some space and start again.")
    last_lines: deque[bytes] = deque(maxlen=4)
    command = ["/bin/sh", "-c", _UNPACK, "sh", *command, "-quiet", "-force", "-dest", _FOLDER, _IMAGE]
    if not run_tool.run(command, contents + _writable(folder), last_lines.append, SECONDS):
        raise _failed(image, last_lines)


def remove(folder: Path) -> None:
    """Remove an unpacked folder. It is emptied in a sandbox, since the image chose its links, depth and modes."""
    folder.chmod(0o700)
    if any(folder.iterdir()):
        run_tool.run(["/bin/sh", "-c", _EMPTY], _writable(folder), lambda _: None, SECONDS)
    folder.rmdir()


def _writable(folder: Path) -> PlanFragment:
    return PlanFragment((Writable(_FOLDER, "the unpacked AppImage", folder),))


def _offset(image: Path) -> int:
    with image.open("rb") as file:
        header = file.read(64)
        if len(header) == 64 and header.startswith(app_formats.ELF) and (table := _SECTION_TABLE.get(header[4:5])):
            start, size, count = table.unpack_from(header)
            offset = int(start + size * count)
            file.seek(min(offset, image.stat().st_size))
            if file.read(len(_MAGIC)) == _MAGIC:
                return offset
    raise LaunchError(f"{image} is damaged, or is not a type 2 AppImage.", "Download it again.")


def _measure(image: Path, command: list[str], contents: PlanFragment) -> int:
    """Return the bytes that the image would take, before any is written. Raises LaunchError past the limits."""
    files = size = 0
    complaints: deque[bytes] = deque(maxlen=4)

    def count(untrusted_line: bytes) -> None:
        nonlocal files, size
        listed = _LISTED_SIZE.match(untrusted_line)
        files += 1
        size += BLOCK_BYTES + (int(listed[1]) if listed else 0)
        if b" squashfs-root" not in untrusted_line:
            complaints.append(untrusted_line)
        if files > MAX_FILES or size > MAX_GIGABYTES << 30:
            raise LaunchError(
                f"{image} would unpack to more than {MAX_GIGABYTES} GiB or {MAX_FILES} files.",
                "If you trust it, unpack it yourself and give the folder's path.",
            )

    if not run_tool.run([*command, "-lln", _IMAGE], contents, count, SECONDS):
        raise _failed(image, complaints)
    return size


def _failed(image: Path, untrusted_lines: deque[bytes]) -> LaunchError:
    log = b"\n".join(line[:300] for line in untrusted_lines).decode(errors="replace").strip()
    if "bwrap:" in log:
        fix = "Check that user namespaces are allowed: `hermes-bwrap exec -- true` says what is wrong."
        return LaunchError(f"No sandbox could be made to unpack {image} in.", fix, log)
    return LaunchError(f"The AppImage {image} is damaged and could not be unpacked.", "Download it again.", log)
