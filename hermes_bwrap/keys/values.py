"""Clean a key as it was typed, and make its placeholder. No error quotes the key."""

import os
import re

from hermes_bwrap.errors import LaunchError

MOST_CHARACTERS = 8192
# Clients choose the header and the endpoint by these, and they are no secret.
_PREFIX = re.compile(
    r"sk-or-v1-|sk-or-|sk-ant-(?:api|oat)(?:0\d-)?|sk-(?:ant|kimi|proj)-|sk-|gh[pousr]_|github_pat_|AIza|xai-|hf_|nvapi-"
    r"|eyJ|cc-"
)
_RANDOM_BYTES = 24


def cleaned(typed: str) -> str:
    """Return the key without the spaces, line ends, invisible marks and quotes that a paste puts around it."""
    value = typed.strip(" \t\r\n\xa0\ufeff\u200b")
    if value[:1] in ("'", '"') and value.endswith(value[0]):
        value = value[1:-1]
    if not value:
        raise LaunchError("The key is empty.", "Type it at the prompt, or pipe it in.")
    if len(value) > MOST_CHARACTERS or not re.fullmatch("[!-~]+", value):
        raise LaunchError(
            "The key is too long, or has a space, a line break or a character that is not ASCII in it.",
            "Copy it again, with nothing else.",
        )
    return value


def placeholder(value: str, usual_prefix: str, earlier: str) -> str:
    """Return a random text that starts as the key does. `earlier` stays if it fits, since a sandbox may have it."""
    found = _PREFIX.match(value)
    prefix = found[0] if found and (found[0] != "sk-" or not usual_prefix) else usual_prefix
    return earlier if earlier and earlier[: -2 * _RANDOM_BYTES] == prefix else prefix + os.urandom(_RANDOM_BYTES).hex()
