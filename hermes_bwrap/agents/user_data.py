"""The files in an agent's home that an import copies."""

import contextlib
import stat
from dataclasses import dataclass, field
from pathlib import Path

SQLITE_MAGIC = b"SQLite format 3\0"
SQLITE_COMPANIONS = ("-wal", "-shm", "-journal")


@dataclass
class UserData:
    """The files to copy, with their sizes, and those left out. Paths are relative to `source`."""

    source: Path
    sizes: dict[Path, int] = field(default_factory=dict)
    left_out: dict[Path, str] = field(default_factory=dict)  # with the reason


def is_database(file: Path) -> bool:
    with contextlib.suppress(OSError):
        if stat.S_ISREG(file.lstat().st_mode):
            with file.open("rb") as reader:
                return reader.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC
    return False
