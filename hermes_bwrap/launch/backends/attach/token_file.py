"""An attached agent's token in a private file, for desktops with no keyring."""

import codecs
import os
import re
import stat
import tempfile
from pathlib import Path

from hermes_bwrap.errors import LaunchError

_MAX_BYTES = 1 << 16


def read(file: Path) -> str | None:
    try:
        descriptor = os.open(file, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)  # a FIFO must not hang the launch
    except FileNotFoundError:
        return None
    except OSError as error:
        raise LaunchError(f"The token file {file} cannot be read: {error.strerror}.", "Check its mode.") from None
    try:
        status = os.fstat(descriptor)
        _require_regular(file, status)
        if status.st_uid != os.geteuid() or status.st_mode & 0o077:
            raise LaunchError(f"The token file {file} is not private.", "Make it your own, with chmod 600.")
        return os.read(descriptor, _MAX_BYTES).decode("utf-8-sig", errors="replace")
    finally:
        os.close(descriptor)


def write(file: Path, token: str) -> None:
    """Write the token to a new file, since someone may hold the old one open from a time when it was not private."""
    if file.exists():
        _require_token_alone(file)
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(prefix=".token-", dir=file.parent)
    try:
        with open(descriptor, "w") as stream:
            stream.write(f"{token}\n")
        os.replace(draft, file)
    finally:
        Path(draft).unlink(missing_ok=True)


def remove(file: Path) -> bool:
    if not file.exists():
        return False
    _require_token_alone(file)
    file.unlink()
    return True


def _require_token_alone(file: Path) -> None:
    """Raise if the file holds more than a token. If it is the agent's .env, set or clear would destroy its keys."""
    _require_regular(file, file.stat())
    with file.open("rb") as stream:
        content = stream.read(_MAX_BYTES).removeprefix(codecs.BOM_UTF8).strip()
    if not re.fullmatch(rb"[!-<>-~]*=*", content):
        raise LaunchError(f"{file} holds more than a token, so it was left alone.", "Correct agent.attach.token_file.")


def _require_regular(file: Path, status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise LaunchError(f"The token file {file} is not a regular file.", "Correct agent.attach.token_file.")
