"""How a command reaches a running launch: a socket in the launch's folder, which no sandbox is given."""

import contextlib
import os
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hermes_bwrap.digests import sha256
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch import folders
from hermes_bwrap.sandbox import sockets

ANSWER_SECONDS = 10
MAX_BYTES = 1 << 16
MOST_DESCRIPTORS = 2  # one more is received, so that a surplus is noticed

# Each order's handler gets the descriptors and then the details by name, checked against its annotations.
# Its result is the answer.
Orders = Mapping[str, Callable[..., object]]


@contextlib.contextmanager
def serve(listener: socket.socket, orders: Orders) -> Iterator[None]:
    """Answer orders on the running loop. A wrong order or a failed handler is the caller's error, and ends nothing."""
    import asyncio

    from hermes_bwrap.launch.orders import reply_to

    loop = asyncio.get_running_loop()
    callers: set[socket.socket] = set()

    def accept() -> None:
        with contextlib.suppress(OSError):
            callers.add(caller := listener.accept()[0])
            caller.setblocking(False)
            loop.add_reader(caller, answer, caller)

    def hang_up(caller: socket.socket) -> None:
        callers.remove(caller)
        loop.remove_reader(caller)
        caller.close()

    def answer(caller: socket.socket) -> None:
        with contextlib.ExitStack() as stack, contextlib.suppress(OSError):
            stack.callback(hang_up, caller)
            message, descriptors, _, _ = socket.recv_fds(caller, MAX_BYTES, MOST_DESCRIPTORS + 1)
            for descriptor in descriptors:
                stack.callback(os.close, descriptor)
            caller.sendall(reply_to(message, descriptors, orders))

    loop.add_reader(listener, accept)
    try:
        yield
    finally:
        loop.remove_reader(listener)
        for caller in list(callers):
            hang_up(caller)


def address_in(folder: Path, profile_name: str) -> Path:
    return folder / f"control-{_digest(profile_name)}"


def _digest(profile_name: str) -> str:
    return sha256(profile_name.encode()).hex()[:32]  # a name may be too long for an address


def addresses(name: str | None = None) -> list[Path]:
    """Those of one profile's launches, or of all. Some may be stale."""
    pattern = f"control-{_digest(name) if name else '*'}"
    return [address for folder in folders.running_launches() for address in folder.glob(pattern)]


def ask(address: Path, order: str, descriptors: Sequence[int] = (), **details: object) -> Any:
    """None if that launch is gone, or does not take such an order."""
    import json

    message = json.dumps([order, details]).encode()
    if len(message) > MAX_BYTES // 2:
        raise LaunchError("The arguments are too long to hand to the running app.", "Shorten them.")
    try:
        with sockets.connect(address) as connection:
            connection.settimeout(ANSWER_SECONDS)
            socket.send_fds(connection, [message], descriptors)
            result = json.loads(connection.recv(MAX_BYTES) or "{}")
    except (TimeoutError, BlockingIOError):  # the second when its queue of connections has filled up
        raise LaunchError("A running launch does not answer.", "Resume it, or kill it and start it again.") from None
    except (FileNotFoundError, ConnectionError):
        return None
    if "error" in result:
        raise LaunchError(*result["error"])
    return result.get("answer")


def tell(name: str, order: str, descriptors: Sequence[int] = (), **details: object) -> bool:
    """Whether a launch of that profile has obeyed."""
    answers = [ask(address, order, descriptors, **details) for address in addresses(name)]
    return any(answers)
