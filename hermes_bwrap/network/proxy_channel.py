"""The messages between the launcher and the proxy's sandbox: JSON arrays on a socket of packets.

| from the proxy | the launcher's answer |
|---|---|
| ["dial", id, service, host, port] | ["answer", id, outcome], with a connected socket if the outcome has no error |
| ["address", id, name], ["name", id, address] | ["answer", id, the other of the two] |
| ["closed", id of a dial], ["report", service, host, port, allowed, reason], ["ready"] | none |

The launcher also sends ["listen", service], with a socket. A service is one sandbox's proxy, such as "agent".
"""

import json
import socket
from typing import Any

MAX_ORDER = 1 << 17  # from the launcher
MAX_REQUEST = 1 << 11  # from the proxy


def send(channel: socket.socket, message: list[object], enclosed: socket.socket | None = None) -> None:
    socket.send_fds(channel, [json.dumps(message).encode()], [enclosed.fileno()] if enclosed else [])


def receive_order(channel: socket.socket) -> tuple[Any, int | None]:
    """Return the launcher's next message with its descriptor, or no message if the launcher has gone."""
    data, descriptors, _, _ = socket.recv_fds(channel, MAX_ORDER, 1)
    return json.loads(data or b"null"), descriptors[0] if descriptors else None


def receive_request(channel: socket.socket) -> object:
    """Return the proxy's next message, which is untrusted, and no descriptor. Raise ValueError if there is none."""
    try:
        return json.loads(channel.recv(MAX_REQUEST))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
