"""Copy an SQLite database as of one moment, even while it is in use, and write nothing beside it."""

import contextlib
import os
import shutil
import sqlite3
import tempfile
from pathlib import Path

from hermes_bwrap.agents.registry import AGENT
from hermes_bwrap.errors import LaunchError

ATTEMPTS = 5
LOCK_SECONDS = 10
_WRITE_VERSION, _WAL_MODE = 18, b"\2"


def copy(source: Path, destination: Path) -> None:
    try:
        if not any(_attempt(source, destination) for _ in range(ATTEMPTS)):
            raise sqlite3.OperationalError("it keeps changing")
    except sqlite3.Error as error:
        raise LaunchError(
            f"The database {source} could not be copied: {error}.",
            f"Stop {AGENT.name} and try again, or move the file away if it is damaged.",
        ) from None


def read_number(source: Path, query: str) -> int | None:
    """Return the number that the query gives. `immutable` writes nothing beside the file, and overlooks its log."""
    with (
        contextlib.suppress(sqlite3.Error),
        contextlib.closing(sqlite3.connect(f"{source.as_uri()}?immutable=1", uri=True)) as reader,
    ):
        (number,) = reader.execute(query).fetchone()
        return number if isinstance(number, int) else None
    return None


def _attempt(source: Path, destination: Path) -> bool:
    with source.open("rb") as file:
        has_log = os.pread(file.fileno(), 1, _WRITE_VERSION) == _WAL_MODE
    log, index = Path(f"{source}-wal"), Path(f"{source}-shm")
    if not has_log or (log.exists() and index.exists()):
        _back_up(f"{source.as_uri()}?mode=ro&readonly_shm=1", destination)
        return True
    # Nobody has it open, and even a read-only connection would create those two files. So a copy is opened instead.
    before = _stamps(source, log, index)
    with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
        shutil.copyfile(source, f"{scratch}/copy")
        with contextlib.suppress(FileNotFoundError):
            shutil.copyfile(log, f"{scratch}/copy-wal")
        if _stamps(source, log, index) != before:
            return False
        _back_up(Path(scratch, "copy").as_uri(), destination)
    return True


def _stamps(*files: Path) -> dict[Path, tuple[int, int]]:
    stamps = {}
    for file in files:
        with contextlib.suppress(FileNotFoundError):
            status = file.stat()
            stamps[file] = (status.st_size, status.st_mtime_ns)
    return stamps


def _back_up(uri: str, destination: Path) -> None:
    with (
        contextlib.closing(sqlite3.connect(uri, uri=True, timeout=LOCK_SECONDS)) as reader,
        contextlib.closing(sqlite3.connect(destination)) as writer,
    ):
        # The read lock is taken here, where waiting has a limit: backup() would wait for it for ever.
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM sqlite_master").fetchall()
        reader.backup(writer)
