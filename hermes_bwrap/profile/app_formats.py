"""Recognise the forms that an app's files come in, by their names and first bytes."""

import contextlib
import os
from pathlib import Path

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile import directories

ELF = b"\x7fELF"

_HELPERS = ("chrome-sandbox", "chrome_crashpad_handler", "chrome-wrapper", "AppRun")
_APPIMAGE_MARKS = (b"AI\1", b"AI\2")  # in the ELF header's padding
_ASAR_START, _ASAR_INDEX = b"\4\0\0\0", b'{"files":'

# What Electron itself reads beside its executable.
_RUNTIME = (
    "chrome-sandbox",
    "chrome_100_percent.pak",
    "chrome_200_percent.pak",
    "chrome_crashpad_handler",
    "icudtl.dat",
    "libEGL.so",
    "libGLESv2.so",
    "libffmpeg.so",
    "libvk_swiftshader.so",
    "libvulkan.so.1",
    "locales",
    "resources.pak",
    "resources/app",
    "resources/app.asar",
    "resources/app.asar.unpacked",
    "resources/default_app.asar",
    "snapshot_blob.bin",
    "v8_context_snapshot.bin",
    "vk_swiftshader_icd.json",
)


def head(file: Path, size: int = 32) -> bytes:
    """Return the file's first bytes, or nothing unless it is a regular file that can be read."""
    if os.path.isfile(file):
        with contextlib.suppress(OSError), file.open("rb") as stream:
            return stream.read(size)
    return b""


def is_script(file: Path) -> bool:
    return head(file).startswith(b"#!")


def is_appimage(file: Path) -> bool:
    """Return whether it is an AppImage. The name counts too, so that a broken download is reported as one."""
    start = head(file)
    named = file.suffix.lower() == ".appimage" and os.path.isfile(file) and not start.startswith(b"#!")
    return named or (start.startswith(ELF) and start[8:11] in _APPIMAGE_MARKS)


def is_asar(file: Path) -> bool:
    start = head(file)
    return file.suffix == ".asar" and start.startswith(_ASAR_START) and start[16:].startswith(_ASAR_INDEX)


def is_app_source(folder: Path) -> bool:
    """Return whether the folder holds an app's own JavaScript, without an Electron."""
    return os.path.isfile(folder / "package.json") and not holds_chromium(folder)


def holds_chromium(folder: Path) -> bool:
    return os.path.isfile(folder / "resources.pak") and os.path.isdir(folder / "locales")


def contents(executable: Path) -> tuple[Path, ...]:
    """Return the paths that the app needs: its folder, or only Electron's own files if that folder is shared."""
    folder = executable.parent
    if not holds_chromium(folder):
        return (executable,)
    if not directories.is_shared(folder):
        return (folder,)
    # Unpacked straight into a folder such as Downloads.
    return (executable, *unlinked([folder / name for name in _RUNTIME]))


def unlinked(paths: list[Path]) -> list[Path]:
    """Return the paths that exist and have no link in them. A link could name any file, so none is followed."""
    return [path for path in paths if os.path.exists(path) and path.resolve() == path]


def executable_in(folder: Path) -> Path:
    """Return the main program in a Chromium or Electron folder."""
    candidates = [
        file
        for file in folder.iterdir()
        if not file.is_symlink()
        and file.is_file()
        and os.access(file, os.X_OK)
        and file.name not in _HELPERS
        and not {".so", ".pak", ".dat", ".html"} & set(file.suffixes)
        and (file.suffix != ".bin" or head(file).startswith(ELF))  # behind a script, or else one of V8's snapshots
    ]
    if not candidates:
        raise LaunchError(f"There is no executable in {folder}.", "Run chmod +x on the app's program.")
    return max(candidates, key=lambda file: file.stat().st_size)  # Chromium is far larger than any helper
