"""The name under which the user knows a profile's app."""

import contextlib
import re

from hermes_bwrap.agents.registry import AGENT
from hermes_bwrap.profile import directories
from hermes_bwrap.profile.builtin import HERMES
from hermes_bwrap.text import one_line

_MOST_CHARACTERS = 60


def app_name(profile_name: str) -> str:
    """Return the name in the menu entry that `install` wrote, or else the profile's without its hash."""
    with contextlib.suppress(OSError):  # not with pyxdg, whose import would delay the app's start
        entry = directories.user_data() / f"applications/{directories.PRODUCT}-{profile_name}.desktop"
        if found := re.search(r"^Name=(.+?)( \(sandboxed\))?$", entry.read_text(errors="replace"), re.MULTILINE):
            return one_line(found[1].replace("\\\\", "\\"), _MOST_CHARACTERS)
    return AGENT.name if profile_name == HERMES.name else re.sub(r"-[0-9a-f]{12}$", "", profile_name)
