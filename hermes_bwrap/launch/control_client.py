"""Send an order to a running launch. Its control socket lies in the launch's folder, which no sandbox is given.

docs/architecture.md has the protocol.
"""

import contextlib
import json
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import folders
from hermes_bwrap.launch.events import Event
from hermes_bwrap.sandbox import sockets

VERSION = 2  # a reply without one is of version 1
ANSWER_SECONDS = 10
MAX_BYTES = 1 << 16


def addresses(name: str | None = None) -> list[Path]:
    """Return the control sockets of one profile's launches, or of all. Some may be stale."""
    pattern = folders.control_address(Path(), name).name if name else "control-*"
    return [address for folder in folders.running_launches() for address in folder.glob(pattern)]


def ask(address: Path, order: str, descriptors: Sequence[int] = (), **details: object) -> Any:
    """Return the launch's answer, or None if it is gone or does not know the order."""
    with _sent(address, order, descriptors, details) as connection:
        if connection:
            with connection.makefile("rb") as lines:
                return _answer(lines.readline())
    return None


def tell(name: str, order: str, descriptors: Sequence[int] = (), **details: object) -> bool:
    """Send the order to each launch of that profile, and return whether one has carried it out."""
    answers = [ask(address, order, descriptors, **details) for address in addresses(name)]
    return any(answers)


def handovers(name: str) -> list[dict[str, str]]:
    """Return what the user has handed over to that profile's running launch."""
    return [each for address in addresses(name) for each in (ask(address, "describe") or {}).get("handovers", ())]


def events(address: Path) -> Iterator[Event]:
    """Yield the events that the launch has kept, and then each new one, until it ends."""
    with _sent(address, "events", (), {}) as connection:
        if connection is None:
            return
        with connection.makefile("rb") as lines:
            if (reply := lines.readline()) and not _answer(reply):
                raise LaunchError("That launch was started by a release that reports no events.", "Restart it.")
            connection.settimeout(None)
            yield from (json.loads(line) for line in lines if line.endswith(b"\n"))


@contextlib.contextmanager
def _sent(
    address: Path, order: str, descriptors: Sequence[int], details: dict[str, object]
) -> Iterator[socket.socket | None]:
    """Yield the connection on which the order went out, or None if the launch is gone."""
    message = json.dumps([order, details]).encode()
    if len(message) > MAX_BYTES // 2:
        raise LaunchError("The arguments are too long to hand to the running app.", "Shorten them.")
    try:
        with contextlib.ExitStack() as stack, contextlib.suppress(ConnectionError):
            try:
                connection = stack.enter_context(sockets.connect(address))
                connection.settimeout(ANSWER_SECONDS)
                socket.send_fds(connection, [message], descriptors)
            except (FileNotFoundError, ConnectionError):
                yield None
            else:
                yield connection
    except (TimeoutError, BlockingIOError):  # the second when its queue of connections has filled up
        raise LaunchError("A running launch does not answer.", "Resume it, or kill it and start it again.") from None


def _answer(reply: bytes) -> Any:
    result = json.loads(reply or "{}")
    if "error" in result:
        raise LaunchError(*result["error"])
    return result.get("answer")
