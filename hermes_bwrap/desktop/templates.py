"""Fill in the templates of menu entries and units, so that every value stays text."""

import re
from collections.abc import Sequence
from pathlib import Path
from string import Template

from hermes_bwrap.errors import LaunchError

_PACKAGE = Path(__file__).parents[1]
_PLAIN_WORD = re.compile(r"[\w@+=:,./-]+")


def entry(
    template: str, command: Sequence[str], panel: Sequence[str] = ("hermes-bwrap", "panel"), **values: str
) -> str:
    lines = {
        key: " ".join(map(_exec_word, _startable(words))) for key, words in (("command", command), ("panel", panel))
    }
    escaped = {key: _one_line(value).replace("\\", "\\\\") for key, value in (values | lines).items()}
    return _template(f"desktop-entries/{template}.desktop.in").substitute(escaped)


def unit(command: Sequence[str], description: str) -> str:
    return _template("systemd/app.service.in").substitute(
        command=" ".join(map(_unit_word, _startable(command))),
        description=_one_line(description).replace("%", "%%").rstrip("\\ "),  # a last backslash joins two lines
    )


def _template(name: str) -> Template:
    """Read a template. A wheel has them in the package, and a clone beside it."""
    folder = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
    return Template((folder / name).read_text(encoding="utf-8"))


def _startable(command: Sequence[str]) -> Sequence[str]:
    if "=" in command[0]:  # the Desktop Entry Specification forbids it, and env would take it for a variable
        raise LaunchError(
            f"A menu entry cannot start {command[0]}, which has = in its path.", "Install hermes-bwrap elsewhere."
        )
    # GLib looks for the program before it undoes %%, and systemd refuses one with a quote or a backslash.
    return ["/usr/bin/env", *command] if set(command[0]) & set("%\"'\\") else command


def _exec_word(word: str) -> str:
    """Quote a word of an Exec line, but only where it must be, since xdg-open's own parser knows no quotes."""
    if _PLAIN_WORD.fullmatch(word):
        return word
    return '"' + re.sub(r'["`$\\]', r"\\\g<0>", word).replace("%", "%%") + '"'


def _unit_word(word: str) -> str:
    if _PLAIN_WORD.fullmatch(word):
        return word
    return '"' + re.sub(r'["\\]', r"\\\g<0>", _one_line(word)).replace("%", "%%") + '"'


def _one_line(text: str) -> str:
    if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", text):
        raise LaunchError(
            f"{text!r:.200} has a control character or is not UTF-8, so a menu entry cannot hold it.", "Rename it."
        )
    return text
