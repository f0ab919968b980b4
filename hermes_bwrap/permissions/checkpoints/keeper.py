"""Decide when a launch takes a checkpoint, on a thread of its own, and tell the user what went wrong."""

import contextlib
import functools
import math
import os
import select
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import Self

from hermes_bwrap.desktop.notifications import notify
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.checkpoints import settings
from hermes_bwrap.permissions.checkpoints.recorder import Recorder, TooLateError, store_of
from hermes_bwrap.permissions.checkpoints.watcher import Watcher
from hermes_bwrap.permissions.files.survey import project_folders
from hermes_bwrap.permissions.permission import LaunchServices
from hermes_bwrap.permissions.reporting import listed
from hermes_bwrap.profile.builtin import COMMAND
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.profile.targets import command_for
from hermes_bwrap.projects.checkpoints import catalog, helper
from hermes_bwrap.sandbox.bwrap import is_readable
from hermes_bwrap.sandbox.plan import Plan, PlanFragment
from hermes_bwrap.text import escaped

CHANGE_SECONDS = 30  # from a change to its checkpoint
END_SECONDS = 10
NO_WATCHES = (
    f"There are too few inotify watches to notice changes, so checkpoints look for them every {CHANGE_SECONDS} seconds."
    " Raise the sysctls fs.inotify.max_user_watches and fs.inotify.max_user_instances."
)


class Keeper:
    """One launch's checkpoints, for the time of a `with` block. Call its methods on the main thread."""

    def __init__(self, profile: Profile, services: LaunchServices) -> None:
        self._profile, self._services = profile, services
        (code,) = services.snapshot(Plan("", (), PlanFragment((helper.CODE,)))).contents.mounts
        self._recorder = Recorder(profile, store_of(profile, services.data, code), str(services.folder), self._progress)
        self._orders: deque[Callable[[], None]] = deque()
        self._wake = os.eventfd(0, os.EFD_CLOEXEC)
        self._thread = threading.Thread(target=self._run, name="checkpoints", daemon=True)
        self._is_ending = False
        # The rest is the thread's.
        self._watcher = Watcher()
        self._active: list[str] = []
        self._failed: list[str] = []  # projects that stay read-only
        self._due = math.inf
        self._said: set[str] = set()

    def __enter__(self) -> Self:
        # A click can send a message or revert files as Enter can.
        orders = {"Enter": self._on_enter, "click": lambda: self._take_if_changed(catalog.CHANGE)}
        self._services.input_listeners.append(lambda kind: self._order(orders[kind]) if kind in orders else None)
        return self

    def begin_now(self, folders: Mapping[str, bool]) -> None:
        """Take the first checkpoints before anything is started. Raise if a project gets none."""
        errors = self._recorder.begin(folders)
        for folder, error in errors.items():
            if folder in project_folders(self._profile):
                cause = f"No checkpoint of {escaped(folder)} could be taken, so nothing was started. {error.cause}"
                raise LaunchError(cause, f"{error.fix} {self._how_to_turn_off}", error.log)
            self._services.say(_no_checkpoints_notice(folder, error))
        self._active = [folder for folder in folders if folder not in errors]
        if not self._watch():
            self._services.say(NO_WATCHES)
            self._said.add(NO_WATCHES)
        self._order(self._prune)

    def follow(self, profile: Profile, new: Mapping[str, bool]) -> None:
        """Go on with this profile. Each new folder's hold is released once it has a checkpoint."""
        self._profile = profile
        self._recorder.follow(profile)
        wanted = settings.folders(profile)
        for folder in self._services.write_holds.held.difference(wanted):
            self._release(folder)
        self._order(functools.partial(self._follow, wanted, project_folders(profile), new))

    def __exit__(self, *_: object) -> None:
        """Take the last checkpoint, and say what the user's computer may now run."""
        self._is_ending = True
        self._recorder.allow(0)
        if self._thread.ident:
            os.eventfd_write(self._wake, 1)
            self._thread.join()
        os.close(self._wake)
        self._watcher.close()
        if message := self._take_last():
            self._services.say(message)
            if self._services.has_window:
                notify(self._profile.name, message)

    def _take_last(self) -> str:
        """Take the last checkpoint, and return what the user is to be told, if anything."""
        if not self._recorder.starts:
            return ""
        advice = f"See: {command_for('changes', self._profile)}"
        self._recorder.allow(END_SECONDS)
        try:
            for error in self._recorder.take(filter(os.path.isdir, self._active), catalog.END).values():
                raise error
            marked = listed(map(escaped, self._recorder.marked()))
        except TooLateError:
            return f"The last checkpoint took more than {END_SECONDS} seconds, and was given up. {advice}"
        except LaunchError as error:
            return f"The last checkpoint could not be taken, so the changes were not examined. {error}"
        return marked and f"Your computer may run these changed files without asking: {marked}. {advice}"

    @property
    def _how_to_turn_off(self) -> str:
        if self._profile.name == COMMAND.name:
            return "To work without checkpoints, use --rw in place of --project."
        return f"To work without checkpoints, run: {command_for('revoke', self._profile)} checkpoints"

    def _order(self, work: Callable[[], None]) -> None:
        if self._is_ending or work in list(self._orders):
            return
        self._orders.append(work)
        os.eventfd_write(self._wake, 1)
        if not self._thread.ident:
            self._thread.start()

    def _release(self, folder: str) -> None:
        if not self._is_ending:
            self._services.write_holds.release(folder)

    def _progress(self, message: str) -> None:
        if self._thread.ident:
            self._services.later(lambda: self._services.say(f"{message} (it is read-only until then)"))
        elif os.isatty(2):
            self._services.say(message)

    # On the thread

    def _run(self) -> None:
        try:
            while True:
                while self._orders:
                    self._orders.popleft()()
                if self._is_ending:
                    return
                self._wait()
        except TooLateError:
            pass
        except Exception as error:
            failure = LaunchError(f"Checkpoints have stopped: {error!r}.", "Start again, and report it if it repeats.")
            self._services.later(lambda: self._services.end(failure))

    def _wait(self) -> None:
        """Sleep until an order, a first change or its checkpoint. Further changes until then wake nothing."""
        poll, is_quiet = select.poll(), self._due == math.inf
        for descriptor in (self._wake, *(self._watcher.descriptors if is_quiet else ())):
            poll.register(descriptor, select.POLLIN)
        ready = dict(poll.poll(None if is_quiet else max(0, self._due - time.monotonic()) * 1000))
        if ready.pop(self._wake, None):
            os.eventfd_read(self._wake)
        if ready:
            self._due = time.monotonic() + CHANGE_SECONDS
        elif time.monotonic() >= self._due:
            self._take(catalog.CHANGE)

    def _follow(self, wanted: list[str], projects: list[str], new: Mapping[str, bool]) -> None:
        if any(folder not in wanted for folder in self._active):
            self._take(catalog.END)
            self._active = [folder for folder in self._active if folder in wanted]
            self._watcher.close()
            self._due = time.monotonic() if self._active else math.inf  # which watches the others again
        self._failed = [folder for folder in self._failed if folder in wanted]
        self._begin({**dict.fromkeys(self._failed, False), **new}, projects)

    def _begin(self, folders: Mapping[str, bool], projects: list[str]) -> None:
        if not folders:
            return
        errors = self._recorder.begin(folders)
        self._failed = [folder for folder in errors if folder in projects]
        self._active = [folder for folder in dict.fromkeys([*self._active, *folders]) if folder not in errors]
        if not self._watch():
            self._announce(NO_WATCHES)
        for folder in folders:
            if folder in self._failed:
                cause = f"{escaped(folder)} stays read-only, because no checkpoint of it could be taken."
                self._announce(f"{cause} {errors[folder]} Enter in the window tries again. {self._how_to_turn_off}")
                continue
            self._services.later(functools.partial(self._release, folder))
            if folder in errors:
                self._announce(_no_checkpoints_notice(folder, errors[folder]))
        self._prune()

    def _on_enter(self) -> None:
        self._begin(dict.fromkeys(self._failed, False), self._failed)
        self._take_if_changed(catalog.ENTER)

    def _take_if_changed(self, reason: str) -> None:
        if self._due < math.inf or any(is_readable(descriptor, 0) for descriptor in self._watcher.descriptors):
            self._take(reason)

    def _take(self, reason: str) -> None:
        may_have_missed = self._watcher.forget()  # a new folder can change between its reading and its watch
        errors = self._recorder.take(self._active, reason)
        self._due = time.monotonic() + CHANGE_SECONDS if may_have_missed or errors else math.inf
        for folder, error in errors.items():
            self._announce(f"No new checkpoint of {escaped(folder)} could be taken. {error}")
        if not self._watch():
            self._announce(NO_WATCHES)
        self._prune()

    def _watch(self) -> bool:
        subfolders = [path for folder in self._active for path in self._recorder.subfolders[folder]]
        if subfolders and not self._watcher.watch(subfolders):
            self._due = min(self._due, time.monotonic() + CHANGE_SECONDS)
            return False
        return True

    def _prune(self) -> None:
        with contextlib.suppress(LaunchError):  # what stops this will stop a checkpoint too, which says so
            self._recorder.prune()

    def _announce(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._services.later(lambda: self._services.announce(message))


def _no_checkpoints_notice(folder: str, error: LaunchError) -> str:
    return f"The exchange folder {escaped(folder)} has no checkpoints in this launch. {error}"
