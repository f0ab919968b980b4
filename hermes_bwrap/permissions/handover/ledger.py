"""What the user has handed over to one launch, and taking it back."""

import contextlib
import os
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from hermes_bwrap.permissions.files.paths import inside
from hermes_bwrap.permissions.files.survey import denied_paths
from hermes_bwrap.permissions.files.view import Survey
from hermes_bwrap.permissions.permission import FileFollower, Grantee, LaunchServices
from hermes_bwrap.profile import values
from hermes_bwrap.profile.directories import ancestors
from hermes_bwrap.profile.keys import ON_OFF, Key
from hermes_bwrap.profile.model import Profile, Projects
from hermes_bwrap.records import replace
from hermes_bwrap.text import escaped

KEY = Key("permissions.handover", values.switch, True, ON_OFF)
FOLDER = "/sandbox/files"
_VERBS = {"read": "read", "save": "save", "project": "work in"}
_READ = Key("{role}.files.read")

Access = Literal["read", "save", "project"]


class Given(NamedTuple):
    """One hand-over. A folder keeps its path, and is a grant like any other. A file is mounted in FOLDER."""

    path: str  # the real one
    access: Access
    gesture: str  # "dialog", "drop" or "paste"
    name: str = ""  # of a file, relative to FOLDER
    checked: os.stat_result | None = None
    end: Callable[[], None] = lambda: None


def in_words(described: Mapping[str, str]) -> str:
    """Return an entry of `Ledger.describe` as the end of a sentence."""
    return f"to {_VERBS[described['access']]}, from a {described['gesture']} at {described['time']}"


class AppWindows(Protocol):
    """What a hand-over needs of the display."""

    def claim_input(self, seconds: float) -> bool:
        """Return whether the user has pressed a key or a button within this time. Each press counts once."""

    def parent_id(self) -> int | None: ...
    def below(self, window_id: int) -> AbstractContextManager[object]: ...
    def dialog(self) -> AbstractContextManager[object]:
        """Count a dialog as one of the app's windows, so that the launch does not end while the user is in it."""

    def note_input(self) -> None: ...
    def is_running(self) -> bool: ...


class Ledger:
    """The hand-overs in force, and the grants beside which they hold. Use it on the event loop."""

    NAME = "files"  # of FOLDER's source, in the launch's folder

    def __init__(self, services: LaunchServices) -> None:
        self._services = services
        self.is_on = False
        self.windows: AppWindows | None = None
        self.mount_points = services.folder / self.NAME
        self.given: dict[Given, str] = {}  # each with its time

    def start(self, grantee: Grantee) -> None:
        if not self.is_on:
            assert grantee.survey is not None
            self.is_on, self.profile, self.survey = True, grantee.profile, grantee.survey
            self.mount_points.mkdir(0o700)
            self._services.file_followers.append(FileFollower(lambda profile, survey: None, self._follow))

    def show_in(self, windows: AppWindows) -> None:
        self.windows = windows

    def _follow(self, profile: Profile, survey: Survey) -> None:
        self.profile, self.survey = profile, survey
        if self.given:
            denied = denied_paths(profile)
            self.remove([each for each in self.given if not denied.isdisjoint(ancestors(each.path))])

    def add(self, entries: Iterable[Given]) -> None:
        for each in entries:
            self.given[each] = time.strftime("%Y-%m-%d %H:%M:%S")
            self.note(f"gave {escaped(each.path)}: {each.access}, by {each.gesture}")
        self._services.publish("handovers", {})

    def note(self, line: str) -> None:
        self._services.log("files")(line)

    def remove(self, entries: Iterable[Given], why: str = "took back") -> None:
        """End these. A folder stays mounted until the profile is read again."""
        for each in entries:
            if self.given.pop(each, None):
                each.end()
                self.note(f"{why} {escaped(each.path)}")
                if each.name:
                    self.clear(each.name)
        self._services.publish("handovers", {})

    def clear(self, name: str) -> None:
        """Remove a file's mount point. The kernel then unmounts it in every sandbox."""
        with contextlib.suppress(FileNotFoundError, IsADirectoryError):  # for a save, the folder is the mount point
            (self.mount_points / name).unlink()
        with contextlib.suppress(FileNotFoundError):
            (self.mount_points / name.partition("/")[0]).rmdir()

    def take_back(self, path: str) -> bool:
        """End the hand-overs of this real path, and return whether there were any."""
        self.remove(found := [each for each in self.given if each.path == path])
        return bool(found)

    def describe(self) -> list[dict[str, str]]:
        """Return the hand-overs for `status`, the latest first."""
        return [
            {"path": each.path, "access": each.access, "gesture": each.gesture, "time": when}
            for each, when in reversed(self.given.items())
        ]

    def with_folders(self, profile: Profile) -> Profile:
        """Return the profile with the folders that were handed over among its grants."""
        folders = [each for each in self.given if not each.name]
        projects = (*profile.projects.paths, *(Path(each.path) for each in folders if each.access == "project"))
        profile = replace(profile, projects=Projects(projects))
        for role in filter(self._services.mounted.__contains__, profile.roles if folders else ()):
            files = profile.settings(role).files
            writable = [os.path.realpath(path) for path in (*projects, *files.write)]
            # In a writable folder, a grant for reading would take something away.
            added = [Path(each.path) for each in folders if not any(inside(each.path, path) for path in writable)]
            profile = _READ.with_value(profile, role, (*files.read, *added))
        return profile
