"""Read a profile's file into the typed model, or say exactly what is wrong with it."""

import codecs
import os
import re
import stat
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.profile.model import FORMAT_VERSION, Profile, Role
from hermes_bwrap.profile.toml_limits import check_size
from hermes_bwrap.records import Record, fields, replace

MAX_BYTES = 1 << 20
_ROLES: tuple[Role, ...] = ("app", "agent")


def read_profile(file: Path, base: Profile, keys: Sequence[Key]) -> Profile:
    """Return `base` with every key of `file` laid over it. `keys` are those of the permissions."""
    return parse_profile(read_text(file), file, base, keys)


def parse_profile(text: str, file: Path, base: Profile, keys: Sequence[Key]) -> Profile:
    document = parse_toml(text, file)
    version = document.pop("version", FORMAT_VERSION)
    if type(version) is not int or version != FORMAT_VERSION:
        raise LaunchError(
            f"{file} has version = {version!r:.40}, and this release reads version {FORMAT_VERSION}.",
            f"Write version = {FORMAT_VERSION}, or update hermes-bwrap.",
        )
    return with_document(base, document, file, keys)


def with_document(base: Profile, document: dict[str, Any], file: Path, keys: Sequence[Key]) -> Profile:
    """Return `base` with plain TOML data laid over it. Some keys are taken out of `document`."""
    added = {key.dotted(role): (key, role, key.check) for key in keys if key.check for role in _ROLES}
    for dotted, (key, role, check) in added.items():
        if (value := _take(document, dotted)) is not None:
            base = key.with_value(base, role, _checked(check, value, file, dotted))
    profile: Profile = lay_over(base, document, file, "", list(added))
    turned_off = {key.name for key in keys if key.is_asked and _take(document, key.name) is False}
    return replace(profile, turned_off=tuple(sorted({*base.turned_off, *turned_off})))


def _take(document: dict[str, Any], dotted: str) -> object:
    """Remove a key and return its value, or None. A table that the model lacks goes with its last key."""
    *tables, name = dotted.split(".")
    table: object = document
    for step in tables:
        table = table.get(step) if isinstance(table, dict) else None
    value = table.pop(name, None) if isinstance(table, dict) else None
    if tables[0] not in fields(Profile) and document.get(tables[0]) == {}:
        del document[tables[0]]
    return value


def lay_over(base: Any, document: dict[str, Any], file: Path, prefix: str, added: Sequence[str] = ()) -> Any:
    """Return a table of the model with the document's values. `added` has more names to suggest for a wrong key."""
    keys = {name: field.metadata for name, field in fields(type(base)).items() if field.metadata}
    changes = {}
    for name, value in document.items():
        dotted = prefix + name
        if name not in keys:
            nearest = _nearest(dotted, added)
            raise LaunchError(f"{file} has the unknown key {dotted!r:.80}.", f"The nearest is {nearest!r}.")
        if kind := keys[name].get("table"):
            if not isinstance(value, dict):
                raise LaunchError(f"In {file}, {dotted} is not a table.", f"Write it as a [{dotted}] section.")
            changes[name] = lay_over(getattr(base, name) or kind(), value, file, f"{dotted}.", added)
        else:
            changes[name] = _checked(keys[name]["check"], value, file, dotted)
    return replace(base, **changes)


def _checked(check: Callable[[object], object], value: object, file: Path, dotted: str) -> object:
    try:
        checked = check(value)
    except ValueError as error:
        raise LaunchError(f"In {file}, {dotted} is wrong: {error}.", "Correct that key and start again.") from None
    return file.absolute().parent / checked if isinstance(checked, Path) else checked


def parse_toml(text: str, file: Path) -> dict[str, Any]:
    """Return the text of `file` as plain data. Every profile goes through here before any other parser."""
    import tomllib

    check_size(text, file)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise LaunchError(f"{file} is not valid TOML: {error}.", _syntax_fix(text, str(error))) from None


def _syntax_fix(text: str, message: str) -> str:
    """Return the fix, naming any non-ASCII character: text pasted from a web page has some that only look right."""
    place = re.search(r"line (\d+), column (\d+)", message)
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    if found.isascii():
        return "Correct it there and start again."
    return f"There is a {unicodedata.name(found, 'special character').lower()} there: type it again in plain ASCII."


def read_text(file: Path) -> str:
    try:
        # O_NONBLOCK, or a FIFO in the file's place would hang the launch.
        with open(file, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)) as stream:
            if not stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
                raise LaunchError(f"The profile {file} is not a regular file.", "Replace it with a TOML file.")
            raw = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise LaunchError(f"The profile {file} cannot be read: {error.strerror}.", "Check its path and mode.") from None
    if len(raw) > MAX_BYTES:
        raise LaunchError(f"The profile {file} is larger than 1 MB.", "Check that it is the right file, or shorten it.")
    try:
        text = raw.decode("utf-16" if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise LaunchError(f"Line {line} of {file} is not UTF-8 text.", "Save the file as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def known_keys(kind: type[Record] = Profile, prefix: str = "") -> Iterator[str]:
    for name, field in fields(kind).items():
        if field.metadata:
            yield prefix + name
        if "table" in field.metadata:
            yield from known_keys(field.metadata["table"], f"{prefix}{name}.")


def _nearest(dotted: str, added: Sequence[str]) -> str:
    def likeness(known: str) -> float:
        # The last part counts by itself too, to find a right key in the wrong table.
        pairs = ((dotted, known), (dotted.rpartition(".")[2], known.rpartition(".")[2]))
        return sum(SequenceMatcher(None, wrong[:80].lower(), right).ratio() for wrong, right in pairs)

    return max(["version", *known_keys(), *added], key=likeness)
