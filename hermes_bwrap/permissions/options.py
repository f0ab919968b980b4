"""Read the options that name a grant, which `exec`, `grant` and `revoke` share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions import held_keys
from hermes_bwrap.permissions.flags import ListFlag
from hermes_bwrap.permissions.registry import FLAGS, KEYS
from hermes_bwrap.profile.builtin import COMMAND
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.profile.reader import with_document

COMMAND_SWITCHES = tuple(key for key in KEYS if key.help)  # those that `exec` has as flags


def chosen(options: Mapping[str, Sequence[str]], *, revoking: bool = False) -> list[tuple[ListFlag, str | int]]:
    """Return each grant on the command line, with its value as a profile would hold it."""
    found = []
    for flag in FLAGS:
        for text in options.get(flag.name, ()):
            try:
                found.append((flag, (flag.kind.as_typed if revoking else flag.kind.as_granted)(text)))
            except ValueError as error:
                reason = str(error).removeprefix(f"in {text!r:.80}, ").replace(", without quotes", "")
                raise LaunchError(f"{flag.flag} {text!r:.120} is wrong: {reason}.", "Correct that option.") from None
    return found


def command_profile(options: Mapping[str, Sequence[str]]) -> Profile:
    """Return the profile of an `exec`. The option "switches" lists the names of those that are on."""
    if not any(options.values()):
        return COMMAND
    document: dict[str, Any] = {"app": dict.fromkeys(options.get("switches", ()), True)}
    for flag, value in chosen(options):
        *steps, name = flag.dotted("app").split(".")
        table = document
        for step in steps:
            table = table.setdefault(step, {})
        table.setdefault(name, []).append(value)
    return held_keys.for_command(with_document(COMMAND, document, Path("the options"), KEYS))
