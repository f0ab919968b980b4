"""Check whether a launch could make its folders and sockets."""

import os
import shutil
import tempfile
from pathlib import Path

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.folders import MIN_FREE_MEGABYTES
from hermes_bwrap.permissions.reporting import Advisory
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.proof.doctor.report import Report
from hermes_bwrap.sandbox import sockets

COMFORTABLE_MEGABYTES = 500


def examine(report: Report, profile: Profile | None) -> None:
    name = profile.name if profile else ""
    report.attempt("homes", lambda: _homes(directories.data() / name))
    report.attempt("logs", lambda: _logs(directories.state() / name))
    report.attempt("runtime folder", _runtime)


def nearest_writable(folder: Path, fix: str) -> Path:
    """Return the folder itself, or the one that it would be made in. Raise if that cannot be written to."""
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not os.path.isdir(existing) or not os.access(existing, os.W_OK | os.X_OK):
        raise LaunchError(f"{existing} is not a folder that you can write to, so {folder} cannot be used.", fix)
    return existing


def _homes(folder: Path) -> str:
    existing = nearest_writable(folder, "Make it yours, or set XDG_DATA_HOME.")
    disk = shutil.disk_usage(existing)
    megabytes = disk.free >> 20
    if disk.total and megabytes < MIN_FREE_MEGABYTES:
        raise LaunchError(f"The disk that holds {existing} is full.", "Free some space.")
    if disk.total and megabytes < COMFORTABLE_MEGABYTES:
        raise Advisory(f"The disk that holds {existing} has only {megabytes} MB left.", "Free some space.")
    return f"{megabytes} MB are free for {folder}"


def _logs(folder: Path) -> str:
    nearest_writable(folder, "Make it yours, or set XDG_STATE_HOME.")
    return f"{folder} can be written to"


def _runtime() -> str:
    folder, fix = directories.runtime(), "Set XDG_RUNTIME_DIR to a folder of your own, such as /run/user/$UID."
    try:
        with tempfile.TemporaryDirectory(dir=folder) as trial:
            sockets.listen(Path(trial, "socket")).close()
    except OSError as error:
        raise LaunchError(f"No socket can be made in {folder}: {error.strerror}.", fix) from None
    if folder != Path(os.environ.get("XDG_RUNTIME_DIR", "")):
        raise Advisory(f"XDG_RUNTIME_DIR is not set or not usable, so the sockets go to {folder}.", fix)
    return f"{folder} takes sockets"
