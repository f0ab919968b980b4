"""Secrets in the desktop's Secret Service. Every call may wait for the user to unlock it: not for the event loop."""

import contextlib
from collections.abc import Iterator
from typing import Any

from hermes_bwrap.desktop import bus
from hermes_bwrap.errors import LaunchError

REPLY_SECONDS = 25  # the usual limit of D-Bus's libraries
_WITHOUT = "set agent.attach.token_file to keep the token in a file."


def find(attributes: dict[str, str]) -> str | None:
    with _service() as (library, connection):
        for item in library.search_items(connection, attributes):
            return bytes(_unlocked(item).get_secret()).decode(errors="replace")
    return None


def store(label: str, attributes: dict[str, str], secret: str) -> None:
    with _service() as (library, connection):
        _unlocked(library.get_default_collection(connection)).create_item(label, attributes, secret.encode(), True)


def remove(attributes: dict[str, str]) -> bool:
    with _service() as (library, connection):
        items = list(library.search_items(connection, attributes))
        for item in items:
            _unlocked(item).delete()
    return bool(items)


def _unlocked(holder: Any) -> Any:
    if holder.is_locked():
        holder.unlock()
    if holder.is_locked():
        raise LaunchError("The keyring is locked.", f"Unlock it and try again, or {_WITHOUT}")
    return holder


@contextlib.contextmanager
def _service() -> Iterator[tuple[Any, Any]]:
    import secretstorage
    from secretstorage.util import add_match_rules

    from hermes_bwrap.desktop.bus_blocking import Connection

    missing = LaunchError("No keyring answers on this desktop.", f"Start one, such as gnome-keyring, or {_WITHOUT}")
    if not (where := bus.address()):
        raise missing
    try:
        with Connection(where, REPLY_SECONDS) as connection:
            add_match_rules(connection)  # without them, the end of a prompt is never heard
            yield secretstorage, connection
    except (secretstorage.LockedException, secretstorage.exceptions.PromptDismissedException):
        raise LaunchError("The keyring was not opened.", f"Unlock or create it and try again, or {_WITHOUT}") from None
    except LaunchError:
        raise
    except Exception:  # secretstorage does not check a reply, so a wrong one can raise anything
        raise missing from None
