"""Take one launch's checkpoints. Every method blocks."""

import math
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.checkpoints import settings
from hermes_bwrap.permissions.files.survey import denied_paths
from hermes_bwrap.profile.directories import ancestors
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.projects.checkpoints import catalog, helper
from hermes_bwrap.projects.checkpoints.catalog import State
from hermes_bwrap.projects.checkpoints.changes import Change
from hermes_bwrap.projects.checkpoints.store import Sizes, Store
from hermes_bwrap.sandbox.plan import Mount
from hermes_bwrap.text import escaped

PROGRESS_SECONDS = 2


class TooLateError(Exception):
    """The deadline has passed."""


def store_of(profile: Profile, data: Path, code: Mount = helper.CODE) -> Store:
    """Return the store in a profile's data folder."""
    sizes = Sizes(settings.FILE_LIMIT.value(profile), settings.STORE_LIMIT.value(profile))
    return Store(data / settings.STORE_NAME, sizes, code)


class Recorder:
    """Knows each folder's state at the start and at the last checkpoint. Only `follow` and `allow` are thread-safe."""

    def __init__(self, profile: Profile, store: Store, launch: str, progress: Callable[[str], None]) -> None:
        self._profile, self._launch, self._progress = profile, launch, progress
        self._store = store._replace(heed=self._heed)
        self._deadline, self._progress_due, self._reading = math.inf, math.inf, ""
        self._last: dict[str, State] = {}
        self.starts: dict[str, State] = {}
        self.subfolders: dict[str, list[str]] = {}  # those that were entered when each folder was last read

    def follow(self, profile: Profile) -> None:
        self._profile = profile

    def allow(self, seconds: float) -> None:
        """Have all work raise TooLateError after this time."""
        self._deadline = time.monotonic() + seconds

    def begin(self, folders: Mapping[str, bool]) -> dict[str, LaunchError]:
        """Take the first checkpoint of these folders, each with whether it was empty. Return the errors by folder."""
        self._progress_due = time.monotonic() + PROGRESS_SECONDS / 2
        try:
            empty = {
                folder: State("", settings.hidden(self._profile, folder))
                for folder, is_empty in folders.items()
                if is_empty
            }
            self.subfolders |= {folder: [folder] for folder in empty}
            errors = self._take(folders, catalog.GRANT if self.starts else catalog.START, empty)
        finally:
            self._progress_due = math.inf
        self.starts = {folder: self._last[folder] for folder in folders if folder not in errors} | self.starts
        return errors

    def take(self, folders: Iterable[str], reason: str) -> dict[str, LaunchError]:
        """Take a checkpoint if anything has changed, leaving out a folder that is denied by now. Return the errors."""
        denied = denied_paths(self._profile)
        return self._take([folder for folder in folders if denied.isdisjoint(ancestors(folder))], reason, {})

    def _take(self, folders: Collection[str], reason: str, known: dict[str, State]) -> dict[str, LaunchError]:
        states, errors, is_first = dict(known), {}, reason in (catalog.START, catalog.GRANT)
        if not folders:
            return {}
        try:
            with self._store.locked():
                for folder in (folder for folder in folders if folder not in known):
                    self._reading, self.subfolders[folder] = folder, [folder]
                    since = None if is_first else self.starts[folder]
                    try:
                        states[folder] = self._store.read_folder(folder, settings.hidden(self._profile, folder), since)
                    except LaunchError as error:
                        errors[folder] = error
                if any(is_first or state.tree != self._last[folder].tree for folder, state in states.items()):
                    self._store.record(states, reason, self._launch)
                    self._last |= states
        except LaunchError as error:
            return dict.fromkeys(folders, error)
        return errors

    def prune(self) -> None:
        with self._store.locked():
            self._store.prune()

    def marked(self) -> dict[str, Change]:
        """Return the changes since the start that the user's computer may run, by full path."""
        changed = {folder: start for folder, start in self.starts.items() if start.tree != self._last[folder].tree}
        found: dict[str, Change] = {}
        for folder, start in changed.items():
            with self._store.locked():
                changes = self._store.compare(folder, start, self._last[folder]).changes
            found |= {f"{folder}/{change.path}": change for change in changes if change.mark}
        return found

    def _heed(self, untrusted_line: list[str]) -> None:
        if (now := time.monotonic()) > self._deadline:
            raise TooLateError
        match untrusted_line:
            case ["folder", path] if path:
                self.subfolders[self._reading].append(f"{self._reading}/{path}")
            case ["progress", share] if now > self._progress_due:
                self._progress_due = now + PROGRESS_SECONDS
                self._progress(f"Taking the first checkpoint of {escaped(self._reading)}: {escaped(share)}%")
            case ["waiting"] if now > self._progress_due:
                self._progress_due = now + 5 * PROGRESS_SECONDS
                self._progress("Waiting for another command that uses the checkpoints.")
