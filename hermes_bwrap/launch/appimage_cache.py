"""The cache of unpacked AppImages: a folder for each state of each file, and beside it a link to that file."""

import contextlib
import fcntl
import os
from collections.abc import Callable
from pathlib import Path

from hermes_bwrap.digests import sha256
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import folders
from hermes_bwrap.profile import app_formats, directories
from hermes_bwrap.profile.apps import Package
from hermes_bwrap.sandbox import squashfs

MAX_DEPTH = 4

_UNFINISHED = "unfinished"


def unpacked(package: Package, say: Callable[[str], None]) -> Package:
    """Return the package of the AppImage's unpacked copy, unpacking it first if there is none."""
    image = package.executable
    folders.make_private(_cache())
    folder = copy_folder(image)
    lock = os.open(folder.parent, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            say(f"Unpacking {image.name}, once.")
            _unpack(image, folder)
            _sweep(folder.parent)
        # Never closed: for as long as this process lives, no other sweeps the folder away.
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_SH)
    finally:
        os.close(lock)
    return Package(_executable(image, folder), (folder,), package.arguments)


def cached_executable(image: Path) -> Path | None:
    """Return the program in this AppImage's unpacked copy, if there is a copy."""
    folder = copy_folder(image)
    return _executable(image, folder) if folder.exists() else None


def copy_folder(image: Path) -> Path:
    """Return where this AppImage's unpacked copy is, or will be."""
    return _cache().resolve() / cache_name(image)


def _cache() -> Path:
    return directories.cache() / "appimages"


def cache_name(image: Path) -> str:
    """Return a hash of the file's path, inode, size and times, so that a changed file gets a new copy."""
    status = image.stat()
    stamp = (str(image), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return sha256(ascii(stamp).encode()).hex()[:16]


def _unpack(image: Path, folder: Path) -> None:
    unfinished, origin = folder.with_name(_UNFINISHED), folder.with_suffix(".origin")
    if unfinished.exists():  # of a launcher that was killed
        squashfs.remove(unfinished)
    unfinished.mkdir(0o700)
    try:
        squashfs.unpack(image, unfinished)
        _executable(image, unfinished)
        if cache_name(image) != folder.name:
            raise LaunchError(f"{image} changed while it was unpacked.", "Let the download finish and start again.")
        origin.unlink(missing_ok=True)
        origin.symlink_to(image)
        unfinished.rename(folder)
    finally:
        if unfinished.exists():
            squashfs.remove(unfinished)


def _sweep(cache: Path) -> None:
    """Remove the copies of files that have changed or gone, unless a launch is using them."""
    for origin in list(cache.glob("*.origin")):
        with contextlib.suppress(OSError):
            if cache_name(origin.readlink()) == origin.stem:
                continue
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            folder = origin.with_suffix("")
            if folder.exists():
                lock = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, lock)
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                squashfs.remove(folder.rename(cache / _UNFINISHED))
            origin.unlink()


def _executable(image: Path, root: Path) -> Path:
    """Return the app's program in an unpacked image. No link is followed, not even AppRun: it could lead anywhere."""
    level = [root]
    for _ in range(MAX_DEPTH):
        entries = [path for folder in level for path in sorted(folder.iterdir()) if not path.is_symlink()]
        for path in entries:
            if path.name == "resources.pak":
                with contextlib.suppress(LaunchError):
                    return app_formats.executable_in(path.parent)
        level = [path for path in entries if path.is_dir()]
    raise LaunchError(f"The AppImage {image} holds no Electron or Chromium app.", "Give one that does.")
