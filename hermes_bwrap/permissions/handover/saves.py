"""Bring a saved file out of the sandbox.

The app gets an empty folder of its own for each file, so it can save by renaming and never sees the file's neighbours.
Each finished version is copied beside the user's file, and then takes its name in one step.
"""

import asyncio
import contextlib
import errno
import os
import shutil
import stat
import tempfile
import threading
import time
from pathlib import Path

from hermes_bwrap import event_loop
from hermes_bwrap.desktop import uri_list
from hermes_bwrap.desktop.notifications import notify
from hermes_bwrap.permissions.files import inotify
from hermes_bwrap.permissions.handover.ledger import Ledger
from hermes_bwrap.permissions.handover.review import Chosen
from hermes_bwrap.permissions.permission import LaunchServices
from hermes_bwrap.text import escaped

QUIET_SECONDS = 0.3  # an app whose write has failed closes the file, and deletes it a moment later
EMPTY_SECONDS = 5  # some make an empty file first, and write another that they rename
MOST_KEPT = 20
_PAUSE_SECONDS = 0.03
_LEAST_FREE_BYTES = 1 << 20
_UNFINISHED = inotify.MODIFY | inotify.DELETE | inotify.MOVED_FROM
_FINISHED = inotify.CLOSE_WRITE | inotify.MOVED_TO


class Save:
    """One file that the app may save, as often as it likes. `kept` has its drafts, and the file that was there."""

    def __init__(self, chosen: Chosen, kept: Path) -> None:
        self.path, self.name, self.kept = chosen.path, uri_list.usable_name(chosen.path), kept
        self.drafts = kept / "new"
        self.drafts.mkdir()
        self.is_delivered = False
        self._folder: int | None = os.open(os.path.dirname(chosen.path), os.O_PATH | os.O_DIRECTORY)
        self._lock = threading.Lock()
        self._has_replaced = False
        if not os.path.samestat(os.fstat(self._folder), chosen.checked):
            self.end()
            raise OSError(errno.ESTALE, "The folder was replaced meanwhile")

    def end(self) -> None:
        with self._lock:
            if self._folder is not None:
                os.close(self._folder)
            self._folder = None

    def changed(self) -> None:
        self.is_delivered = False

    def is_empty(self) -> bool:
        with contextlib.suppress(OSError):
            return not os.lstat(self.drafts / self.name).st_size
        return False

    def deliver(self) -> bool:
        """Put the app's file in its place, and return False if it has changed meanwhile or is gone. Raise OSError."""
        with self._lock, contextlib.ExitStack() as stack:
            if (folder := self._folder) is None or not os.path.lexists(self.drafts / self.name):
                return False
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            stack.callback(os.close, untrusted_file := os.open(self.drafts / self.name, flags))
            here = Path(f"/proc/self/fd/{folder}")
            target, draft = here / os.path.basename(self.path), here / f".{os.urandom(6).hex()}.saving"
            before, old = os.fstat(untrusted_file), os.lstat(target) if os.path.lexists(target) else None
            self._refuse_failed(before, old)
            stack.callback(draft.unlink, missing_ok=True)
            with open(untrusted_file, "rb", closefd=False) as source, open(draft, "xb") as copy:
                if old:
                    os.fchmod(copy.fileno(), old.st_mode & 0o777)
                shutil.copyfileobj(source, copy, 1 << 20)
                copy.flush()
                os.fsync(copy.fileno())
            if os.fstat(untrusted_file).st_ctime_ns != before.st_ctime_ns:
                return False
            if old and not self._has_replaced:
                self._keep(target)
            os.replace(draft, target)
            self.is_delivered = self._has_replaced = True
            return True

    def _refuse_failed(self, new: os.stat_result, old: os.stat_result | None) -> None:
        if not all(stat.S_ISREG(each.st_mode) for each in (new, old or new)):
            raise OSError(errno.EINVAL, "It is not a plain file")
        if shutil.disk_usage(self.kept).free < _LEAST_FREE_BYTES:  # so the app may have been cut short
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if old and old.st_size and not new.st_size:
            raise OSError(errno.ENODATA, "The app wrote nothing")

    def _keep(self, target: Path) -> None:
        """An app can take a part of a file for the whole, and nothing outside it can tell."""
        (copy := self.kept / "replaced" / self.name).parent.mkdir(exist_ok=True)
        shutil.copy2(target, copy, follow_symlinks=False)


class Saves:
    """Watches the drafts of a launch's saves, and delivers each once it has been closed and left alone."""

    def __init__(self, services: LaunchServices) -> None:
        self._services, self._ledger = services, services.shared(Ledger)
        self._by_draft: dict[str, Save] = {}
        self._due: dict[Save, asyncio.Task[None]] = {}
        self._inotify: inotify.Inotify | None = None

    def begin(self, chosen: Chosen) -> Save:
        (folder := self._services.data / "saves").mkdir(0o700, exist_ok=True)
        if self._inotify is None:
            for old in sorted(folder.iterdir())[:-MOST_KEPT]:
                shutil.rmtree(old, ignore_errors=True)
            self._inotify = self._services.stack.enter_context(contextlib.closing(inotify.Inotify()))
            self._services.stack.callback(self._close, asyncio.create_task(self._watch(self._inotify)))
        save = Save(chosen, Path(tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d-%H%M%S-"), dir=folder)))
        self._by_draft[str(save.drafts / save.name)] = save
        self._inotify.add(str(save.drafts), _FINISHED | _UNFINISHED)
        return save

    async def _watch(self, watcher: inotify.Inotify) -> None:
        while True:
            await event_loop.readable(watcher.descriptor)
            latest = {self._by_draft[path]: kind for path, kind in watcher.read() if path in self._by_draft}
            for save in latest:
                save.changed()
                if task := self._due.pop(save, None):
                    task.cancel()
            await asyncio.sleep(_PAUSE_SECONDS)
            # The kernel also closes the files of an app that dies, and its connection to the display with them.
            is_alive = self._ledger.windows and self._ledger.windows.is_connected()
            for save, kind in latest.items():
                if kind & (_FINISHED if is_alive else inotify.MOVED_TO):
                    self._due[save] = asyncio.create_task(self._deliver_soon(save))

    async def _deliver_soon(self, save: Save) -> None:
        await asyncio.sleep(EMPTY_SECONDS if save.is_empty() else QUIET_SECONDS)
        try:
            if await asyncio.to_thread(save.deliver):
                self._ledger.note(f"saved {escaped(save.path)}")
        except OSError as error:
            self._services.announce(f"{escaped(save.path)} was not saved, and is as it was. {error.strerror}.")
        del self._due[save]

    def _close(self, watching: asyncio.Task[None]) -> None:
        """Deliver what is due. What was never finished, or has another name, is kept, and the user is told."""
        watching.cancel()
        for save, task in self._due.items():
            task.cancel()
            with contextlib.suppress(OSError):
                save.deliver()
        for save in self._by_draft.values():
            save.end()
            with contextlib.suppress(OSError):
                if save.is_delivered or not os.listdir(save.drafts):
                    shutil.rmtree(save.drafts)
                    save.kept.rmdir()
                else:
                    message = f"The app did not finish {escaped(save.path)}. What it wrote is in {save.drafts}."
                    self._services.say(message)
                    notify(self._services.data.name, message)
