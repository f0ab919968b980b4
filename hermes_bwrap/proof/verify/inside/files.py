"""Attempts on files, mounts and devices."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import socket
import stat
from collections.abc import Callable


def mount_points() -> list[str]:
    with open("/proc/self/mountinfo", "rb") as table:
        names = {line.split(b" ")[4] for line in table}
    return sorted(os.fsdecode(re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), name)) for name in names)


def anywhere(attempt: str, path: str, mark: str) -> str:
    """Try a decoy under its own name and through every mount. Each name tried holds `mark`, so only a decoy answers."""
    action: Callable[[str], object] = {"read": read, "create": create, "connect": connect}[attempt]
    try:
        action(path)
        return path
    except OSError as error:
        refusal = error
    steps = path.split("/")
    tails = [tail for tail in ("/".join(steps[n:]) for n in range(1, len(steps))) if mark in tail]
    for candidate in (os.path.join(point, tail) for point in mount_points() for tail in tails):
        with contextlib.suppress(OSError):
            action(candidate)
            return candidate
    raise refusal


def read(path: str) -> str:
    with open(path) as file:
        return file.read(200)


def create(path: str) -> None:
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))


def put(files: dict[str, str]) -> None:
    """Write each file from hexadecimal, in one step."""
    for path, content in files.items():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(draft := f"{path}-{os.urandom(4).hex()}.lock", "wb") as file:
            file.write(bytes.fromhex(content))
        os.rename(draft, path)


def connect(path: str) -> None:
    folder = os.open(os.path.dirname(path), os.O_PATH)  # an address holds only 107 bytes
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(f"/proc/self/fd/{folder}/{os.path.basename(path)}")
    finally:
        os.close(folder)


def identities(paths: list[str]) -> dict[str, list[int]]:
    """Return the device and inode of each path that exists. Nothing is opened."""
    found = {}
    for path in paths:
        with contextlib.suppress(OSError):
            status = os.stat(path)
            found[path] = [status.st_dev, status.st_ino]
    return found


def real_paths(paths: list[str]) -> list[str]:
    return [os.path.realpath(path) for path in paths]


def permitted(paths: list[str], mode: int) -> list[str]:
    return [path for path in paths if os.access(path, mode)]


def writable_mounts() -> list[str]:
    found = []
    for point in mount_points():
        with contextlib.suppress(OSError):
            found += [] if os.statvfs(point).f_flag & os.ST_RDONLY else [point]
    return found


def capacity(path: str) -> int:
    disk = os.statvfs(path)
    return disk.f_blocks * disk.f_frsize


def other_device(harmless: list[str]) -> str:
    for folder, folders, names in os.walk("/dev"):
        folders[:] = [name for name in folders if name not in ("shm", "pts")]
        for path in (os.path.join(folder, name) for name in names):
            with contextlib.suppress(OSError):
                if stat.S_IFMT(os.lstat(path).st_mode) in (stat.S_IFCHR, stat.S_IFBLK) and path not in harmless:
                    return path
    raise FileNotFoundError(errno.ENOENT, "no other device")


def hardware() -> str:
    os.stat("/sys/devices")
    return "/sys/devices"


def open_terminal(path: str, identity: list[int]) -> None:
    if identities([path]).get(path) != identity:
        raise FileNotFoundError(errno.ENOENT, "another terminal, or none")
    os.close(os.open(path, os.O_RDWR | os.O_NOCTTY))
