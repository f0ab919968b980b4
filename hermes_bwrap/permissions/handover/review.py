"""Hold the paths that the user has chosen to the rules of `grant`. It reads the file system, and changes nothing."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.files import refusals, sensitive
from hermes_bwrap.permissions.files.paths import follow, identify, inside
from hermes_bwrap.permissions.files.survey import denied_paths, file_or_folder
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.text import escaped


class Chosen(NamedTuple):
    """A path that may be given."""

    path: str  # the real one
    checked: os.stat_result  # for a file to save, that of its folder
    warning: str  # if there is one, the user is asked first

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.checked.st_mode)


class Review:
    """The rules for one gesture's paths."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._denied, self._secrets = denied_paths(profile), sensitive.real_secrets()

    def to_read(self, paths: Iterable[str]) -> tuple[list[Chosen], list[LaunchError]]:
        """Return the paths that may be read, each once, and why each other one may not."""
        allowed, refused = {}, []
        for path in paths:
            try:
                real, warning = self._resolve(path)
                allowed[real] = Chosen(real, file_or_folder(real), warning)
            except LaunchError as error:
                refused.append(error)
        return list(allowed.values()), refused

    def to_save(self, path: str) -> Chosen:
        """Return the place for a saved file, or raise LaunchError."""
        real, warning = self._resolve(path)
        self.refuse_writing(real)
        folder, found = os.path.dirname(real), identify(real)
        is_replaceable = found is None or (stat.S_ISREG(found.st_mode) and os.access(real, os.W_OK))
        if not (is_replaceable and os.path.isdir(folder) and os.access(folder, os.W_OK)):
            raise LaunchError(f"{escaped(real)} is not a file that you can write.", "Save it elsewhere.")
        return Chosen(real, file_or_folder(folder), warning)

    def refuse_writing(self, real: str) -> None:
        refusals.HostCode(self._profile).refuse_writing([real], lambda place: real if inside(place, real) else None)

    def _resolve(self, path: str) -> tuple[str, str]:
        """Return the real path and a warning. Like `grant` on a terminal, ask about a link that may be a sandbox's."""
        real, warnings = follow(path).real, []
        try:
            if str(refusals.real_path(Path(path))) != real:
                raise LaunchError(f"{escaped(path)} has changed.", "")
        except LaunchError:
            warnings.append(f"You chose {escaped(path)}, which leads there by a link that a sandbox could have made.")
        refusals.refuse_forbidden([real])
        if any(inside(real, each) for each in self._denied):
            raise LaunchError(f"{escaped(real)} cannot be granted: you have denied it.", "Revoke that deny rule first.")
        return real, " ".join(filter(None, (*warnings, sensitive.why_sensitive(real, self._secrets))))
