"""Notice when a mask is lost. The kernel drops a mount whose file the host deletes or saves by renaming."""

import contextlib
import os
import select
import threading
import time
from collections.abc import Callable, Iterable
from typing import Self

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.files import inotify
from hermes_bwrap.permissions.files.view import WatchedPath
from hermes_bwrap.text import escaped

RETURN_SECONDS = 0.5  # for an editor that removes a file before it writes the new one
_MOST_LAST_READS = 100  # enough for the usual length of inotify's queue
_LIMITS = "Check its folders' modes, or raise the sysctls fs.inotify.max_user_instances and max_user_watches."


class MaskWatch:
    """Calls `hide` for a mask that can be put back, and `broken` for one that is lost.

    It does so on its own thread, so that no other work delays it.
    """

    def __init__(
        self,
        guards: Iterable[WatchedPath],
        broken: Callable[[LaunchError], None],
        hide: Callable[[str], bool] = lambda path: False,
    ) -> None:
        self._hide = hide
        self._guards = list(guards)
        self._broken = broken
        self._thread = threading.Thread(target=self._run, name="watch", daemon=True)
        self._missing: dict[WatchedPath, float] = {}  # each with the time at which the launch ends
        self._through: dict[str, list[WatchedPath]] = {}
        for guard in self._guards:
            for step in guard.steps[1:]:
                self._through.setdefault(step, []).append(guard)
        try:
            self._inotify = inotify.Inotify()
        except OSError as error:
            raise _cannot_watch(self._guards[0], error) from None
        self._stop = os.eventfd(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.eventfd_write(self._stop, 1)
        if self._thread.ident:
            self._thread.join()
        os.close(self._stop)
        self._inotify.close()

    def start(self) -> None:
        for guard in self._guards:
            has_appeared = self._arm(guard) and not guard.covered
            if has_appeared and not (guard.can_be_hidden_again and self._hide(guard.steps[-1])):
                raise _uncovered(guard)
        self._thread.start()

    def _arm(self, guard: WatchedPath) -> bool:
        """Watch as far down as there are folders. Return whether the path exists, or has a link in it."""
        for folder in guard.steps[:-1]:
            try:
                self._inotify.add(folder)
            except (FileNotFoundError, NotADirectoryError):
                return os.path.islink(folder)
            except OSError as error:
                raise _cannot_watch(guard, error) from None
        return os.path.lexists(guard.steps[-1])

    def _run(self) -> None:
        watcher = select.poll()
        for descriptor in (self._stop, self._inotify.descriptor):
            watcher.register(descriptor, select.POLLIN)
        try:
            while self._stop not in (ready := dict(watcher.poll(RETURN_SECONDS * 250 if self._missing else None))):
                if ready:
                    self._read()
                for guard, deadline in self._missing.items():
                    if time.monotonic() > deadline and not os.path.lexists(guard.steps[-1]):
                        raise _uncovered(guard)
            with contextlib.suppress(BlockingIOError):  # a watch that takes over knows nothing of the queued events
                for _ in range(_MOST_LAST_READS):
                    self._read()
        except LaunchError as error:
            self._broken(error)
        except Exception as error:  # a watch that has failed protects nothing
            self._broken(LaunchError(f"The masks can no longer be watched: {error!r}.", "Start again."))

    def _read(self) -> None:
        """Judge the last of each set of equal events, so that a file that is saved again and again builds no queue."""
        for event in reversed(dict.fromkeys(reversed(list(self._inotify.read())))):
            self._judge(event)

    def _judge(self, event: inotify.Event) -> None:
        if event.kind & inotify.OVERFLOW:
            raise LaunchError("Files changed faster than the masks over them could be watched.", "Start again.")
        for guard in self._through.get(event.path, ()):
            arrived = event.path == guard.steps[-1] and event.kind & (inotify.CREATE | inotify.MOVED_TO)
            if guard.can_be_hidden_again and event.path == guard.steps[-1]:
                if arrived and not self._hide(event.path):
                    raise _uncovered(guard)
                if arrived:
                    self._missing.pop(guard, None)
                elif guard.must_return:
                    self._missing.setdefault(guard, time.monotonic() + RETURN_SECONDS)
            elif arrived or not guard.may_go or self._arm(guard):
                raise _uncovered(guard)


def _uncovered(guard: WatchedPath) -> LaunchError:
    path = escaped(guard.steps[-1])
    if guard.covered:
        return LaunchError(
            f"{path} was moved, replaced or deleted, which lifts its protection, so the launch was ended.",
            "Start again; a rule for the folder around a file outlasts saving it.",
        )
    return LaunchError(
        f"{path} appeared after the start and could not be covered, so the launch was ended.",
        "Check who made it, and start again.",
    )


def _cannot_watch(guard: WatchedPath, error: OSError) -> LaunchError:
    return LaunchError(f"{escaped(guard.steps[-1])} cannot be watched for changes: {error.strerror}.", _LIMITS)
