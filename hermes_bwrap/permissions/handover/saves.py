"""Bring a saved file out of the sandbox.

The app gets an empty folder of its own for each file, so it can save by renaming and never sees the file's neighbours.
Each finished version is copied beside the user's file, and then takes its name in one step.
"""

import asyncio
import contextlib
import errno
import fcntl
import os
import shutil
import signal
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
LONG_SECONDS = 5  # for an empty file or one of another name: both are usual on the way to a save by renaming
MOST_KEPT = 20
_SECONDS_PER_EVENT = 0.0005  # so that a flood cannot take the loop
_PIECE_BYTES = 1 << 20
_FINISHED = inotify.CLOSE_WRITE | inotify.MOVED_TO
_EVENTS = _FINISHED | inotify.MODIFY | inotify.DELETE | inotify.MOVED_FROM


class Save:
    """One file that the app may save, as often as it likes. `kept` has its drafts, and the file that was there."""

    def __init__(self, chosen: Chosen, kept: Path) -> None:
        self.path, self.name, self.kept = chosen.path, uri_list.usable_name(chosen.path), kept
        self.drafts, self.replaced = kept / "new", kept / "replaced" / self.name
        self._chosen = chosen
        self._lock = threading.Lock()
        self._has_ended = self._has_delivered = False
        self._delivered: tuple[int, ...] = ()
        self.drafts.mkdir()

    def end(self) -> None:
        self._has_ended = True

    def is_empty(self) -> bool:
        with contextlib.suppress(OSError):
            return not os.lstat(self.drafts / self.name).st_size
        return False

    def deliver(self, was_closed: bool) -> bool:
        """Put the app's file in its place, and return False if it is gone or is being written. Raise OSError."""
        with self._lock, contextlib.ExitStack() as stack:
            if self._has_ended or not os.path.lexists(self.drafts / self.name):
                return False
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            stack.callback(os.close, untrusted_file := os.open(self.drafts / self.name, flags))
            stack.callback(os.close, folder := os.open(os.path.dirname(self.path), os.O_PATH))
            if not os.path.samestat(os.fstat(folder), self._chosen.checked):
                raise OSError(errno.ESTALE, "Its folder has been replaced")
            here = Path(f"/proc/self/fd/{folder}")
            target, draft = here / os.path.basename(self.path), here / f".{os.urandom(6).hex()}.saving"
            new, old = os.fstat(untrusted_file), os.lstat(target) if os.path.lexists(target) else None
            if not (was_closed or _has_no_writer(untrusted_file)):
                return False
            self._refuse_failed(new, old, here)
            stack.callback(draft.unlink, missing_ok=True)
            mode = (old or new).st_mode & (0o777 if old else 0o666)
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as copy:
                if old:
                    os.fchmod(copy.fileno(), mode)  # whatever the umask
                while not self._has_ended and copy.tell() <= new.st_size:
                    if not copy.write(os.read(untrusted_file, _PIECE_BYTES)):
                        break
                copy.flush()
                os.fsync(copy.fileno())
            if self._has_ended or _version(os.fstat(untrusted_file)) != _version(new):
                return False
            if old and not self._has_delivered:  # an app can close a part of a file as if it were the whole
                self.replaced.parent.mkdir(exist_ok=True)
                shutil.copy2(target, self.replaced, follow_symlinks=False)
            os.replace(draft, target)
            self._delivered, self._has_delivered = _version(new), True
            return True

    def _refuse_failed(self, new: os.stat_result, old: os.stat_result | None, folder: Path) -> None:
        if not all(stat.S_ISREG(each.st_mode) for each in (new, old or new)):
            raise OSError(errno.EINVAL, "It is not a plain file")
        # On a full disk of its own, the app may have been cut short.
        if shutil.disk_usage(self.kept).free < _PIECE_BYTES or 0 < shutil.disk_usage(folder).free < new.st_size:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if old and old.st_size and not new.st_size:
            raise OSError(errno.ENODATA, "The app wrote nothing")

    def tidy(self) -> bool:
        """Remove the draft if it has been delivered, and return whether that leaves nothing that the app wrote."""
        with contextlib.suppress(OSError):
            if _version(os.lstat(self.drafts / self.name)) == self._delivered:
                os.unlink(self.drafts / self.name)
        with contextlib.suppress(OSError):
            self.drafts.rmdir()
            self.kept.rmdir()
        return not self.drafts.exists()


def _version(file: os.stat_result) -> tuple[int, ...]:
    return file.st_ino, file.st_size, file.st_mtime_ns


def _has_no_writer(file: int) -> bool:
    """Return whether nobody has the file open for writing.

    The kernel gives a lease for reading only then. To the watch, a change of the time looks like a write.
    """
    try:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # the usual signal for a broken lease would end the launcher
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError:
        return False
    return True


class Saves:
    """Watches the drafts of a launch's saves, and delivers each once it has been closed and left alone."""

    def __init__(self, services: LaunchServices) -> None:
        self._services, self._ledger = services, services.shared(Ledger)
        self._by_folder: dict[str, Save] = {}
        self._due: dict[Save, tuple[asyncio.Task[None], bool]] = {}  # each with whether its file was closed
        self._with_others: dict[Save, asyncio.TimerHandle | None] = {}  # None once the user has been told
        self._inotify: inotify.Inotify | None = None

    def begin(self, chosen: Chosen) -> Save:
        (folder := self._services.data / "saves").mkdir(0o700, exist_ok=True)
        if self._inotify is None:
            for old in sorted(folder.iterdir())[:-MOST_KEPT]:
                shutil.rmtree(old, ignore_errors=True)
            self._inotify = self._services.stack.enter_context(contextlib.closing(inotify.Inotify()))
            self._services.stack.callback(self._close, asyncio.create_task(self._watch(self._inotify)))
        save = Save(chosen, Path(tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d-%H%M%S-"), dir=folder)))
        self._by_folder[str(save.drafts)] = save
        self._inotify.add(str(save.drafts), _EVENTS)
        return save

    async def _watch(self, watcher: inotify.Inotify) -> None:
        while True:
            await event_loop.readable(watcher.descriptor)
            events = list(watcher.read())
            # The kernel also closes the files of an app that dies.
            is_alive = bool(self._ledger.windows and self._ledger.windows.is_running())
            for path, kind in dict(events).items():
                folder, name = os.path.split(path)
                if (save := self._by_folder.get(folder)) and name == save.name:
                    self._changed(save, kind, is_alive)
                elif save:
                    self._other_changed(save)
            await asyncio.sleep(len(events) * _SECONDS_PER_EVENT)

    def _changed(self, save: Save, kind: int, is_alive: bool) -> None:
        if save in self._due:
            self._due.pop(save)[0].cancel()
        if is_alive or kind & inotify.MOVED_TO:
            was_closed = bool(kind & _FINISHED)
            self._due[save] = asyncio.create_task(self._deliver_soon(save, was_closed)), was_closed

    async def _deliver_soon(self, save: Save, was_closed: bool) -> None:
        await asyncio.sleep(LONG_SECONDS if save.is_empty() else QUIET_SECONDS)
        try:
            if await asyncio.to_thread(save.deliver, was_closed):
                kept = f", and kept what was there as {escaped(save.replaced)}" if save.replaced.exists() else ""
                self._ledger.note(f"saved {escaped(save.path)}{kept}")
        except OSError as error:
            self._services.announce(f"{escaped(save.path)} was not saved, and is as it was. {error.strerror}.")
        del self._due[save]

    def _other_changed(self, save: Save) -> None:
        if timer := self._with_others.get(save):
            timer.cancel()
        if timer or save not in self._with_others:
            self._with_others[save] = asyncio.get_running_loop().call_later(LONG_SECONDS, self._tell_of_others, save)

    def _tell_of_others(self, save: Save) -> None:
        with contextlib.suppress(OSError), os.scandir(save.drafts) as entries:
            if any(entry.name != save.name for entry in entries):
                self._with_others[save] = None
                self._services.announce(
                    f"You chose only {escaped(save.path)}. The app's other files are in {save.drafts}."
                )

    def _close(self, watching: asyncio.Task[None]) -> None:
        """Deliver what is due. What was never finished, or has another name, is kept, and the user is told."""
        watching.cancel()
        for save, (task, was_closed) in self._due.items():
            task.cancel()
            with contextlib.suppress(OSError):
                if was_closed:
                    save.deliver(was_closed)
        for save in self._by_folder.values():
            if not save.tidy():
                message = f"Not all that the app wrote for {escaped(save.path)} was saved. It is in {save.drafts}."
                self._services.say(message)
                notify(self._services.data.name, message)
