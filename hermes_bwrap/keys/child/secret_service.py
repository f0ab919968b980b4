"""Read, write or delete one item in the Secret Service. The answer is a state, and for a read the value."""

import ctypes
import json
import os
import signal
import sys
from typing import Any

import secretstorage

_PR_SET_PDEATHSIG = 1


def _unlocked(lockable: Any, may_ask: bool) -> Any:
    if lockable.is_locked() and may_ask:
        lockable.unlock()
    lockable.ensure_not_locked()
    return lockable


def serve(action: str, attributes: dict[str, str], value: str, may_ask: bool) -> tuple[str, str]:
    try:
        connection = secretstorage.dbus_init()
    except secretstorage.SecretServiceNotAvailableException as error:
        if isinstance(error.__cause__, ConnectionRefusedError):  # the socket of a bus that has ended
            return "absent", ""
        raise
    except FileNotFoundError:
        return "absent", ""
    if not secretstorage.check_service_availability(connection):
        return "absent", ""
    if action == "write":
        label = f"{attributes['variable']} ({attributes['application']}, {attributes['holder']})"
        _unlocked(secretstorage.get_default_collection(connection), may_ask).create_item(
            label, attributes, value.encode()
        )
    for item in secretstorage.search_items(connection, attributes):
        if action != "delete":
            return "done", _unlocked(item, may_ask).get_secret().decode()
        _unlocked(item, may_ask).delete()
    return "done", ""


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # an unanswered prompt must not outlast a launch
    request = json.loads(sys.stdin.readline())
    os.environ["DBUS_SESSION_BUS_ADDRESS"] = request.pop("bus")
    try:
        print(json.dumps(serve(**request)))
    except (secretstorage.LockedException, secretstorage.exceptions.PromptDismissedException):
        print(json.dumps(("locked", "")))
