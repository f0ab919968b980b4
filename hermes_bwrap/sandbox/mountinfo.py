"""Read the kernel's table of a process's mounts."""

import os
import re


def mount_points(pid: int | str = "self") -> dict[int, str]:
    """Return a process's mount points, by mount id."""
    with open(f"/proc/{pid}/mountinfo", "rb") as table:
        rows = [line.split(b" ") for line in table]
    return {int(row[0]): _unescaped(row[4]) for row in rows}


def _unescaped(name: bytes) -> str:
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), name))
