"""Where a setting comes from: a line of the profile's file, the built-in profile, or the default."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hermes_bwrap.profile.builtin import BUILT_IN
from hermes_bwrap.profile.keys import setting
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.profile.reader import parse_toml, read_text
from hermes_bwrap.profile.toml_lines import Place, key_lines


class Sources:
    """`permissions.report_inputs.Sources` for one profile and its file."""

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
        """Return where this key's value comes from."""
        if (place := tuple(key.split("."))) in self._lines:
            return self._at(place, key)
        usual, built_in = setting(Profile(""), key), setting(BUILT_IN.get(self._profile.name, Profile("")), key)
        if setting(self._profile, key) != built_in:
            return "the command line"
        return f"{key}, {'default' if built_in == usual else 'built-in profile'}"

    def entries(self, key: str) -> Iterator[tuple[Any, str]]:
        """Yield each entry of a list as it is written, so with presets unexpanded, and its source."""
        if (place := tuple(key.split("."))) not in self._lines:
            for value in setting(self._profile, key) or ():
                yield value if isinstance(value, int) else str(value), self.of(key)
            return
        written: Any = self._document
        for name in place:
            written = written[name]
        yield from ((value, self._at((*place, index), key)) for index, value in enumerate(written))

    def _at(self, place: Place, key: str) -> str:
        return f"{self._file}:{self._lines[place]} {key}"
