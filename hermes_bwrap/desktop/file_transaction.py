"""Write and remove several files: all of them, or none."""

import contextlib
import os
import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path

from hermes_bwrap.errors import LaunchError

Changes = Mapping[Path, bytes | None]  # None removes the file


@contextlib.contextmanager
def applied(changes: Changes) -> Iterator[list[Path]]:
    """Apply the changes and yield the files that differed. An error, here or in the body, undoes them all."""
    with contextlib.ExitStack() as undo:
        changed = []
        for file, content in changes.items():
            try:
                if _change(file, content, undo):
                    changed.append(file)
            except OSError as error:
                raise LaunchError(
                    f"{file} cannot be {'removed' if content is None else 'written'}: {error.strerror}.",
                    "Nothing was changed: put that right and try again.",
                ) from None
        yield changed
        undo.pop_all()


def _change(file: Path, content: bytes | None, undo: contextlib.ExitStack) -> bool:
    if file.is_symlink():
        destination = os.readlink(file)
        file.unlink()
        undo.callback(file.symlink_to, destination)
        if content is None:
            return True
    before = file.read_bytes() if file.exists() else None
    if before == content:
        return False
    mode = None if before is None else file.stat().st_mode & 0o777
    for folder in reversed(file.parents):
        if not folder.exists():
            folder.mkdir(0o700)
            undo.callback(folder.rmdir)
    _put(file, content, mode)
    undo.callback(_put, file, before, mode)
    return True


def _put(file: Path, content: bytes | None, mode: int | None) -> None:
    """Write or remove a file. It is renamed into place, since a desktop watches these folders and would read half."""
    if content is None:
        file.unlink()
        return
    draft = file.with_name(f".draft-{secrets.token_hex(8)}")
    try:
        draft.write_bytes(content)
        draft.chmod(0o644 if mode is None else mode)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
