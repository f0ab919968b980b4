"""Sync a launch's repositories: at the start, on a thread whenever refs change, and at the end."""

import contextlib
import os
import select
import threading
from collections import deque
from collections.abc import Mapping
from typing import Any

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.files import inotify
from hermes_bwrap.permissions.files.view import Survey
from hermes_bwrap.permissions.permission import LaunchServices
from hermes_bwrap.permissions.private_git import repositories
from hermes_bwrap.permissions.reporting import listed
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.projects import git_sandboxes, real_repository
from hermes_bwrap.projects.git_fingerprint import fingerprint
from hermes_bwrap.projects.git_store import GitStore
from hermes_bwrap.sandbox.bwrap import is_readable
from hermes_bwrap.text import escaped, one_line

PAUSE_SECONDS = 0.15  # after an event, for the rest of the command that caused it
RETRY_SECONDS = 1  # also how often refs are looked at where inotify cannot be had
MAX_NOTICES = 100


class Syncer:
    """Keeps the private and the real repositories in step."""

    def __init__(self, services: LaunchServices, programs: Mapping[str, str]) -> None:
        self._services, self._programs = services, programs
        self._lock = threading.Lock()  # held during a sync
        self._stores: dict[GitStore, contextlib.ExitStack] = {}
        self._dropped: set[GitStore] = set()  # each is synced once more
        self._tried: dict[GitStore, str] = {}  # the fingerprint before the latest sync
        self._failed: set[GitStore] = set()
        self._known_notices: set[str] = set()
        self._unsaid: deque[tuple[str, bool]] = deque()
        self._is_closing = self._polls = False
        self._wake = os.eventfd(0)
        self._thread = threading.Thread(target=self._run, name="git", daemon=True)
        self._inotify: inotify.Inotify | None = None
        try:
            self._inotify = inotify.Inotify()
        except OSError as error:
            self._poll_instead(error)

    def add(self, profile: Profile, survey: Survey) -> None:
        """Make the missing private repositories and bring them up to date, before they are mounted. It blocks."""
        stores, notices = repositories.find(profile, survey, self._services.data)
        with self._lock:
            if self._is_closing:
                return
            self._dropped = self._dropped.difference(stores)
            for store in stores:
                if store not in self._stores:
                    store.open(self._stores.setdefault(store, contextlib.ExitStack()))
            for notice in notices:
                self._note(notice)
            self._sync_all()
            if not self._thread.ident:
                self._thread.start()
            elif self._failed:
                os.eventfd_write(self._wake, 1)
        if threading.current_thread() is threading.main_thread():  # at the start, when there may be no event loop
            self._say()
        else:
            self._services.later(self._say)

    def keep_only(self, profile: Profile, survey: Survey) -> None:
        """Have the other repositories synced a last time."""
        self._dropped = set(self._stores).difference(repositories.find(profile, survey, self._services.data).stores)
        if self._dropped:
            os.eventfd_write(self._wake, 1)

    def close(self) -> None:
        with self._lock:
            self._is_closing = True
        os.eventfd_write(self._wake, 1)
        if self._thread.ident:
            self._thread.join()
        for store in self._failed:
            self._tried.pop(store, None)
        self._dropped = set(self._stores)
        self._sync_all()
        self._say()
        os.close(self._wake)
        if self._inotify:
            self._inotify.close()

    def _run(self) -> None:
        watcher, is_due = select.poll(), bool(self._failed)
        for descriptor in (self._wake, *([self._inotify.descriptor] if self._inotify else [])):
            watcher.register(descriptor, select.POLLIN)
        while True:
            if self._wake in dict(watcher.poll(RETRY_SECONDS * 1000 if is_due or self._polls else None)):
                os.eventfd_read(self._wake)
            else:
                is_readable(self._wake, PAUSE_SECONDS)
            with self._lock:
                if self._is_closing:
                    return
                with contextlib.suppress(BlockingIOError):
                    if self._inotify:
                        deque(self._inotify.read(), 0)
                is_due = self._sync_all()
            if self._unsaid:
                self._services.later(self._say)

    def _sync_all(self) -> bool:
        """Sync what has changed. Return whether to try again soon."""
        dropped, is_due = self._dropped, False
        for store in list(self._stores):
            is_due |= self._sync(store)
            if store in dropped:
                self._stores.pop(store).close()
                self._tried.pop(store, None)
        return is_due

    def _sync(self, store: GitStore) -> bool:
        before = fingerprint(store, self._watch)
        if before == self._tried.get(store):
            return False
        self._tried[store] = before
        try:
            report = git_sandboxes.sync_unless_done(store, before, self._programs)
        except (OSError, LaunchError) as error:
            report = {"error": getattr(error, "strerror", None) or str(error)}
        # A first failure is often a lock that git held for a moment, so it is told only if the next try fails too.
        is_first_failure = "error" in report and store not in self._failed
        (self._failed.add if "error" in report else self._failed.discard)(store)
        if is_due := is_first_failure or "is_unfinished" in report:
            del self._tried[store]
        self._tell(store, report, with_error=self._is_closing or not is_first_failure)
        return is_due

    def _watch(self, folder: int) -> None:
        try:
            if self._inotify and not self._polls:
                self._inotify.add(f"/proc/self/fd/{folder}/.")
        except OSError as error:
            self._poll_instead(error)

    def _poll_instead(self, error: OSError) -> None:
        self._polls = True
        self._note(
            f"Commits cannot be watched for ({error.strerror}), so they are looked for every second. "
            "Raise the sysctls fs.inotify.max_user_instances and max_user_watches."
        )

    def _tell(self, store: GitStore, untrusted_report: dict[str, Any], *, with_error: bool) -> None:
        place = escaped(store.real.work_tree)
        if tracked := [path for path in store.hidden if path in untrusted_report.get("tracked", ())]:
            self._note(f"In {place}, git tracks {escaped(listed(tracked))}: it is denied, but its history can be read.")
        for untrusted_notice in filter(None, (*untrusted_report.get("notices", ()), untrusted_report.get("switch"))):
            self._note(f"In {place}, {one_line(str(untrusted_notice), 400)}", is_news=True)
        for path in real_repository.dangling_submodules(store.real.work_tree):
            self._note(
                f"In {place}, the submodule {escaped(path)} was set up in the sandbox, and your git cannot use it. "
                "Move that folder away, and run: git submodule update --init",
                is_news=True,
            )
        if with_error and "error" in untrusted_report:
            self._note(
                f"In {place}, commits cannot cross now ({one_line(str(untrusted_report['error']), 300)}). "
                f"Nothing is lost: the sandbox's are in {escaped(store.folder)}. "
                "If that is damaged, move it away, and the next start makes a new one.",
                is_news=True,
            )

    def _note(self, notice: str, *, is_news: bool = False) -> None:
        if notice not in self._known_notices and len(self._known_notices) < MAX_NOTICES:
            self._known_notices.add(notice)
            self._unsaid.append((notice, is_news))

    def _say(self) -> None:
        while self._unsaid:
            notice, is_news = self._unsaid.popleft()
            (self._services.announce if is_news else self._services.say)(notice)
