"""Keep secrets in the desktop's Secret Service. Any call may wait for the user to unlock it: not for the event loop."""

import contextlib
from collections.abc import Iterator
from typing import Any

from hermes_bwrap.desktop import bus
from hermes_bwrap.desktop.bus_blocking import Connection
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


def _unlocked(lockable: Any) -> Any:
    if lockable.is_locked():
        lockable.unlock()
    if lockable.is_locked():
        raise LaunchError("The keyring is locked.", f"Unlock it and try again, or {_WITHOUT}")
    return lockable


@contextlib.contextmanager
def _service() -> Iterator[tuple[Any, Any]]:
    import secretstorage.util

    missing = LaunchError("No keyring answers on this desktop.", f"Start one, such as gnome-keyring, or {_WITHOUT}")
    if not (where := bus.address()):
        raise missing
    try:
        with Connection(where, REPLY_SECONDS) as connection:
            secretstorage.util.add_match_rules(connection)  # without them, the end of a prompt is never received
            yield secretstorage, connection
    except (secretstorage.LockedException, secretstorage.exceptions.PromptDismissedException):
        raise LaunchError("The keyring was not opened.", f"Unlock or create it and try again, or {_WITHOUT}") from None
    except LaunchError:
        raise
    except Exception:  # secretstorage does not check a reply, so a wrong one can raise anything
        raise missing from None
