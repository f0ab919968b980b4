"""Keep the keys' values in the Secret Service, or in a private file where there is none. Any call may block.

`bus` is the session bus's address. A value is stored under its entry's revision, so that a new one never replaces the
old before the catalog names it.
"""

import os

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.keys import child, private_file
from hermes_bwrap.keys.catalog import KeyEntry
from hermes_bwrap.profile.directories import PRODUCT

FILE = "key-values.json"
_REPLY_SECONDS, _PROMPT_SECONDS = 25, 300


def add(key: KeyEntry, value: str, bus: str | None) -> KeyEntry:
    """Store the value and read it back. Return its new entry. A key in the keyring never moves to the file."""
    key = key._replace(revision=os.urandom(8).hex())
    if (stored := _call("write", key, bus, value, is_required=key.is_in_keyring)) is None:
        private_file.write(key.folder / FILE, private_file.read(key.folder / FILE) | {key.revision: value})
    if (read(key, bus) if stored is None else stored) != value:
        raise LaunchError(f"{key.name} was not stored as it was given.", "Check the keyring, and try again.")
    return key._replace(is_in_keyring=stored is not None)


def read(key: KeyEntry, bus: str | None, *, may_ask: bool = True) -> str:
    """Return the value. `may_ask` lets a locked keyring ask for its password."""
    if key.is_in_keyring:
        value = _call("read", key, bus, may_ask=may_ask)
    else:
        value = private_file.read(key.folder / FILE).get(key.revision)
    if not value or not isinstance(value, str):
        raise LaunchError(f"The value of {key.name} is not in {key.place}.", f"Set it again with `{PRODUCT} key set`.")
    return value


def delete(key: KeyEntry, bus: str | None) -> bool:
    """Delete the value. Return False if it is in a keyring that is not there."""
    if key.is_in_keyring:
        return _call("delete", key, bus, is_required=False) is not None
    values = private_file.read(key.folder / FILE)
    private_file.write(key.folder / FILE, {name: kept for name, kept in values.items() if name != key.revision})
    return True


def _call(
    action: str, key: KeyEntry, bus: str | None, value: str = "", *, may_ask: bool = True, is_required: bool = True
) -> str | None:
    """Return the item's value, "" if there is no item, and None if there is no Secret Service and none is required."""
    state, found = "absent", ""
    attributes = {"application": PRODUCT, "holder": key.folder.name, "variable": key.name, "revision": key.revision}
    attributes["format"] = str(private_file.FORMAT)
    if bus:
        request = {"bus": bus, "action": action, "attributes": attributes, "value": value, "may_ask": may_ask}
        refusal = LaunchError(f"The keyring failed to {action} {key.name}.", "Restart the keyring, and try again.")
        with child.started("secret_service", **request) as process:
            state, found = child.answer(process, _PROMPT_SECONDS if may_ask else _REPLY_SECONDS, refusal)
    if state == "locked":
        raise LaunchError(f"The keyring for {key.name} is locked.", "Unlock it, and try again.")
    if state == "absent" and is_required:
        fix = "Start it, or use your desktop. If it is gone for good, remove the key and set it again."
        raise LaunchError(f"{key.name} is in the keyring, and none answers here.", fix)
    return None if state == "absent" else found
