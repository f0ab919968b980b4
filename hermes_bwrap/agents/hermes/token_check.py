"""Check that a newly started agent enforces the launch's token."""

import asyncio
import re
import socket
from collections.abc import Callable

from hermes_bwrap.agents.base import new_token
from hermes_bwrap.agents.hermes import FACTS
from hermes_bwrap.agents.hermes.server import PORT, TOKEN_VARIABLE
from hermes_bwrap.errors import LaunchError

START_SECONDS = 90
GUARDED_PATH = FACTS.guarded_path


async def check_enforced(connect: Callable[[], socket.socket], token: str) -> None:
    """Wait for the agent, and raise unless it answers 200 to the token and 401 to none and to a wrong one.

    The token is a full shell on the agent, so any other answer is final.
    """
    try:
        async with asyncio.timeout(START_SECONDS):
            right, none, wrong = [await _status(connect(), each) for each in (token, None, new_token())]
    except TimeoutError:
        raise LaunchError(
            f"The agent did not answer within {START_SECONDS} seconds.", "Look at its log, and check that it is Hermes."
        ) from None
    if (right, none, wrong) != (200, 401, 401):
        raise LaunchError(
            f"The agent does not enforce this launch's token: it answered {right or 'nothing'} with it, "
            f"{none or 'nothing'} without one and {wrong or 'nothing'} with a wrong one.",
            f"Remove {TOKEN_VARIABLE} from the .env files in its home, or update the agent.",
        )


async def _status(connection: socket.socket, token: str | None) -> int | None:
    loop = asyncio.get_running_loop()
    headers = f"Host: 127.0.0.1:{PORT}\r\nConnection: close\r\n"
    headers += f"{FACTS.token_header}: {token}\r\n" if token else ""
    untrusted_answer = b""
    with connection:
        try:
            await loop.sock_sendall(connection, f"GET {GUARDED_PATH} HTTP/1.1\r\n{headers}\r\n".encode())
            while len(untrusted_answer) < 12 and (more := await loop.sock_recv(connection, 4096)):
                untrusted_answer += more
        except ConnectionError:
            return None
    status = re.match(rb"HTTP/1\.[01] (\d{3})", untrusted_answer)
    return int(status[1]) if status else None
