"""Where a setting comes from: a line of the profile's file, the built-in profile, or the default."""

import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from hermes_bwrap.profile.builtin import BUILT_IN
from hermes_bwrap.profile.lines import Place, key_lines
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.profile.reading import parse_toml, read_text

ALWAYS = "always"  # no key changes it


class Statement(NamedTuple):
    words: str
    source: str = ""
    names: tuple[str, ...] = ()  # listed below it


class Sources:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        file = profile.file
        self._has_file = bool(file and os.path.lexists(file))
        text = read_text(file) if file and self._has_file else ""
        self._document, self._lines = parse_toml(text, file) if file else {}, key_lines(text)
        self._file = f"~/{file.relative_to(Path.home())}" if file and Path.home() in file.parents else str(file)

    def summary(self) -> str:
        base = "the built-in profile" if self._profile.name in BUILT_IN else "the defaults"
        if self._has_file:
            return f"{self._file}, laid over {base}."
        return f"{base}. A grant would be saved in {self._file}." if self._profile.file else f"{base}."

    def of(self, key: str) -> str:
        if (place := tuple(key.split("."))) in self._lines:
            return self._at(place, key)
        usual, built_in = _setting(Profile(""), key), _setting(BUILT_IN.get(self._profile.name, Profile("")), key)
        if _setting(self._profile, key) != built_in:
            return "the command line"
        return f"{key}, {'default' if built_in == usual else 'built-in profile'}"

    def entries(self, key: str) -> Iterator[tuple[Any, str]]:
        """Each entry of a list as it is written, so with presets unexpanded, and its source."""
        if (place := tuple(key.split("."))) not in self._lines:
            for value in _setting(self._profile, key) or ():
                yield value if isinstance(value, int) else str(value), self.of(key)
            return
        written: Any = self._document
        for name in place:
            written = written[name]
        yield from ((value, self._at((*place, index), key)) for index, value in enumerate(written))

    def _at(self, place: Place, key: str) -> str:
        return f"{self._file}:{self._lines[place]} {key}"


def _setting(profile: Profile, key: str) -> Any:
    """An absent table counts as one with its defaults."""
    value: Any = profile
    for name in key.split("."):
        kind = next(field for field in dataclasses.fields(value) if field.name == name).metadata.get("table")
        value = getattr(value, name) or kind() if kind else getattr(value, name)
    return value
