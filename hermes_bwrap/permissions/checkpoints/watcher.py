"""Notice that something has changed in the folders, without looking while nothing does."""

import contextlib
import errno
from collections.abc import Sequence
from pathlib import Path

from hermes_bwrap.permissions.files import inotify

_EVENTS = inotify.NAMES | inotify.MODIFY | inotify.ATTRIB | inotify.CLOSE_WRITE
_LIMIT = Path("/proc/sys/fs/inotify/max_user_watches")
_SHARE = 4  # of the user's watches, at most one in this many is taken: editors and the masks need theirs


class Watcher:
    """An inotify instance over some folders, or none if there are too few watches."""

    def __init__(self) -> None:
        self._inotify: inotify.Inotify | None = None

    @property
    def descriptors(self) -> list[int]:
        """What becomes readable at a change."""
        return [self._inotify.descriptor] if self._inotify else []

    def forget(self) -> bool:
        """Drop the events so far. Return whether they tell of a folder that may have no watch yet."""
        kinds = 0
        with contextlib.suppress(BlockingIOError):
            for _ in range(64) if self._inotify else ():  # the queue's length, since a sandbox may go on filling it
                assert self._inotify
                for event in self._inotify.read():
                    kinds |= event.kind
        return bool(kinds & (inotify.IS_FOLDER | inotify.OVERFLOW))

    def watch(self, folders: Sequence[str]) -> bool:
        """Add these folders. If that is not possible, drop every watch and return False."""
        try:
            if len(folders) > int(_LIMIT.read_text()) // _SHARE:
                raise OSError(errno.ENOSPC, "")
            self._inotify = self._inotify or inotify.Inotify()
            for folder in folders:
                try:
                    self._inotify.add(folder, _EVENTS)
                except OSError as error:  # any other error means that the folder has gone
                    if error.errno in (errno.ENOSPC, errno.ENOMEM):
                        raise
        except OSError:
            self.close()
        return self._inotify is not None

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()
        self._inotify = None
