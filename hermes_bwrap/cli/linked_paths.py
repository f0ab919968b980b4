"""Ask on a terminal before granting a path through a link that a sandbox could have made."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.files import PATH
from hermes_bwrap.permissions.files.paths import follow
from hermes_bwrap.permissions.files.refusals import real_path
from hermes_bwrap.permissions.registry import FLAGS
from hermes_bwrap.text import escaped


def confirmed(options: Mapping[str, Sequence[str]]) -> Mapping[str, Sequence[str]]:
    """Return the options with the real path in place of each that the user confirms. The others are refused later."""
    if not (os.isatty(0) and os.isatty(2)):
        return options
    names = [flag.name for flag in FLAGS if flag.kind is PATH and flag.name in options]
    return {**options, **{name: [_confirmed(text) for text in options[name]] for name in names}}


def _confirmed(text: str) -> str:
    path = Path(os.path.expanduser(text)).absolute()
    try:
        real_path(path)
    except LaunchError:
        real = follow(path).real
        question = f"{escaped(path)} leads to {escaped(real)}, through a link that a sandbox could have made."
        print(f"{question}\nUse {escaped(real)}? [y/N] ", end="", file=sys.stderr, flush=True)
        if os.read(0, 100).strip().lower() in (b"y", b"yes"):
            return real
    return text
