"""Clean a key as it was typed, and make its placeholder. No error quotes the key."""

import re

from hermes_bwrap.digests import sha256
from hermes_bwrap.errors import LaunchError

LEAST_CHARACTERS, MOST_CHARACTERS = 8, 8192  # a shorter one would be found, and overwritten, in ordinary answers
# Clients choose the header and the endpoint by these, and they are no secret.
_PREFIX = re.compile(
    r"sk-or-v1-|sk-or-|sk-ant-(?:api|oat)(?:0\d-)?|sk-(?:ant|kimi|proj)-|sk-|gh[pousr]_|github_pat_|AIza|xai-|hf_|nvapi-"
    r"|eyJ|cc-"
)
_OWN_BYTES = 24


def cleaned(typed: str, name: str) -> str:
    """Return the key without the spaces, line ends, invisible marks, quotes and `NAME=` that a paste puts around it."""
    value = re.sub(rf"^(export +)?{name} *= *", "", typed.strip(" \t\r\n\xa0\ufeff\u200b"))
    if value[:1] in ("'", '"') and value.endswith(value[0]):
        value = value[1:-1]
    if len(value) < LEAST_CHARACTERS:
        cause = f"The key is empty, or has fewer than {LEAST_CHARACTERS} characters."
        raise LaunchError(cause, "Type all of it at the prompt, or pipe it in.")
    if len(value) > MOST_CHARACTERS or not re.fullmatch("[!-~]+", value):
        raise LaunchError(
            "The key is too long, or has a space, a line break or a character that is not ASCII in it.",
            "Copy it again, with nothing else.",
        )
    return value


def placeholder(value: str, usual_prefix: str, seed: str) -> str:
    """Return a text that starts as the key does. The rest depends on `seed` alone, so copies of it stay valid."""
    found = _PREFIX.match(value)
    prefix = found[0] if found and (found[0] != "sk-" or not usual_prefix) else usual_prefix
    return prefix + sha256(seed.encode())[:_OWN_BYTES].hex()
