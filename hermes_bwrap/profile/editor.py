"""Change keys in a profile's file, keeping its comments. The file is replaced whole or not at all."""

import contextlib
import fcntl
import os
import tempfile
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile.builtin import BUILT_IN
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.profile.model import FORMAT_VERSION, Profile
from hermes_bwrap.profile.reader import parse_profile, read_text


@dataclass(frozen=True)
class Edit:
    """A change to one key of a profile."""

    key: str  # with its tables, as in agent.network.allow
    value: str | float | bool | list[Any]

    def apply(self, table: Any, name: str) -> None:
        raise NotImplementedError


class Set(Edit):
    """Sets a key to a value."""

    def apply(self, table: Any, name: str) -> None:
        table[name] = self.value

    def __str__(self) -> str:
        return f"Set {self.key} to {str(self.value).lower() if isinstance(self.value, bool) else self.value}."


@dataclass(frozen=True)
class Add(Edit):
    """Adds an entry to a list, unless it is there already."""

    meaning: Callable[[Any], object] = lambda item: item  # equal for two spellings of one entry

    def apply(self, table: Any, name: str) -> None:
        if name not in table:
            table[name] = [self.value]
        elif self.meaning(self.value) not in map(self.meaning, _plain(table[name])):
            table[name].append(self.value)

    def __str__(self) -> str:
        return f"Added to {self.key}: {self.value}"


class Remove(Add):
    """Removes an entry from a list. It is an error if the list lacks it."""

    def __str__(self) -> str:
        return f"Removed from {self.key}: {self.value}"

    def apply(self, table: Any, name: str) -> None:
        entries = _plain(table.get(name, []))
        found = [index for index, entry in enumerate(entries) if self.meaning(entry) == self.meaning(self.value)]
        if not found:
            raise LaunchError(
                f"{self.key} does not list {self.value}, so nothing was changed.",
                "Check the spelling and --app, or shut out part of a wider grant with grant --deny or --deny-host.",
            )
        for index in reversed(found):
            del table[name][index]


def edit_profile(
    profile: Profile, edits: Sequence[Edit], check: Callable[[Profile], object], keys: Sequence[Key]
) -> bool:
    """Save the edits if the result reads and passes `check`. Return whether anything changed."""
    with _locked((file := _file_of(profile)).parent):
        old, new, text = drafted(profile, edits, keys)
        if new == old:
            return False
        check(new)
        _replace(file, text)
        return True


def drafted(profile: Profile, edits: Sequence[Edit], keys: Sequence[Key]) -> tuple[Profile, Profile, str]:
    """Return the profile as its file has it, the profile with the edits, and that one's text. Nothing is saved."""
    file, base = _file_of(profile), BUILT_IN.get(profile.name, Profile(profile.name))
    before = read_text(file) if file.exists() else f"version = {FORMAT_VERSION}\n"
    old, after = parse_profile(before, file, base, keys), _edited(before, edits, file)
    return old, parse_profile(after, file, base, keys), after


def as_written(profile: Profile, key: str) -> list[Any]:
    """Return the entries of a list as the profile's file has them, with its presets and its ~."""
    found: Any = tomllib.loads(read_text(file)) if (file := _file_of(profile)).exists() else {}
    for name in key.split("."):
        found = found.get(name, {})
    return list(found)


def _file_of(profile: Profile) -> Path:
    if profile.file is None:
        raise LaunchError(f"{profile.name} has no profile to save this in.", "Give it as an option instead.")
    return Path(os.path.realpath(profile.file))  # a link into a dotfiles folder stays a link


def _edited(text: str, edits: Sequence[Edit], file: Path) -> str:
    """Return the edited text, checked against plain data: among dotted keys tomlkit can lose an edit or move keys."""
    import tomlkit

    wanted = tomllib.loads(text)
    _apply(edits, wanted, lambda last: {})
    for new_table in (lambda last: tomlkit.table(is_super_table=not last), lambda last: tomlkit.inline_table()):
        with contextlib.suppress(ValueError, tomlkit.exceptions.TOMLKitError):
            draft = text
            for edit in edits:
                _apply([edit], document := tomlkit.parse(draft), new_table)
                draft = tomlkit.dumps(document)
            if tomllib.loads(draft) == wanted:
                return draft
    raise LaunchError(
        f"{file} is laid out in a way that cannot be changed safely.", f"Set {edits[0].key} in it by hand."
    )


def _apply(edits: Sequence[Edit], document: Any, new_table: Callable[[bool], Any]) -> None:
    for edit in edits:
        *tables, name = edit.key.split(".")
        table = document
        for depth, step in enumerate(tables, 1):
            if step not in table:
                table[step] = new_table(depth == len(tables))
            if not isinstance(table := table[step], Mapping):
                raise LaunchError(f"{edit.key} is not a key, since {step} is not a table.", "Correct its name.")
        edit.apply(table, name)


def _plain(entries: Any) -> list[object]:
    return [entry.unwrap() if hasattr(entry, "unwrap") else entry for entry in entries]


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _replace(file: Path, text: str) -> None:
    if file.exists() and b"\r\n" in file.read_bytes():
        text = text.replace("\n", "\r\n")
    descriptor, draft = tempfile.mkstemp(prefix=".draft-", dir=file.parent)
    try:
        with open(descriptor, "wb") as stream:
            stream.write(text.encode())
            stream.flush()
            os.fchmod(descriptor, file.stat().st_mode & 0o777 if file.exists() else 0o600)
            os.fsync(descriptor)
        os.replace(draft, file)
    finally:
        Path(draft).unlink(missing_ok=True)
