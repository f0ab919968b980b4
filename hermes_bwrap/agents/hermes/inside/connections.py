"""Put the agent on Hermes Desktop's list of connections, beside the user's own entries.

Desktop saves that list in the home, by renaming, so it cannot be kept in memory. It gets a placeholder that is new at
each launch and means nothing outside this sandbox; the bridge to the agent puts the token in its place.
"""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hermes_bwrap.sandbox.guest.main import SandboxGuest

ID = "hermes-bwrap"
_LOCAL = "local"  # the entry with which Desktop installs and starts an agent of its own
_MAX_BYTES = 1 << 22


def prepare(guest: SandboxGuest, port: str, token_variable: str) -> None:
    environment = guest.childs_environment
    if token_variable not in environment:
        return
    placeholder, folder = os.urandom(32).hex(), _user_data(guest, environment["XDG_CONFIG_HOME"])
    guest.substitutions[int(port)] = (placeholder.encode(), environment[token_variable].encode())
    # The first would also move the folder of Desktop's logs and plugins, which the second keeps where it is.
    environment.update(HERMES_DESKTOP_USER_DATA_DIR=folder, HERMES_HOME=f"{environment['HOME']}/.hermes")
    entry = {"id": ID, "kind": "remote", "label": "Sandbox", "url": f"http://127.0.0.1:{port}", "authMode": "token"}
    _enter(guest, f"{folder}/connections.json", {**entry, "token": {"encoding": "plain", "value": placeholder}})


def _user_data(guest: SandboxGuest, config: str) -> str:
    """Return the folder that was used last. Each edition of Desktop has a name of its own for it."""
    used = [entry.path for entry in os.scandir(config) if entry.name.lower().startswith("hermes") and entry.is_dir()]
    folder = max(used, key=os.path.getmtime, default=f"{config}/Hermes")
    guest.make_folder(folder)
    return folder


def _enter(guest: SandboxGuest, file: str, entry: dict[str, Any]) -> None:
    """Put the entry first in the list, since Desktop takes the first with the address that it is connected to."""
    registry = _read(guest, file)
    entry["label"] = next((old.get("label") for old in registry["connections"] if old.get("id") == ID), entry["label"])
    others = [other for other in registry["connections"] if other.get("id") != ID]
    registry["connections"] = [entry, *others]
    remote = [other.get("id") for other in others if other.get("kind") != _LOCAL and other.get("url") != entry["url"]]
    registry.update({choice: ID for choice in ("primary", "lastUsed") if registry.get(choice, ID) not in remote})
    draft = f"{file}.{os.urandom(4).hex()}"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as new:
        json.dump(registry, new, indent=2)
    os.replace(draft, file)


def _read(guest: SandboxGuest, file: str) -> dict[str, Any]:
    """Return the list of connections, or a new one. A file that is not such a list is kept under another name."""
    try:
        with open(os.open(file, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as stream:
            registry: dict[str, Any] = json.loads(stream.read(_MAX_BYTES) or b"")
        if isinstance(registry["connections"], list) and all(
            isinstance(each, dict) for each in registry["connections"]
        ):
            return registry
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        pass
    guest.set_aside(file, "unreadable")
    return {"version": 2, "connections": [{"id": _LOCAL, "kind": _LOCAL, "label": "This device"}]}
