"""Check an attached agent before anything starts. Nothing of its answers is used but their status."""

import base64
import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from urllib.parse import quote

from hermes_bwrap.agents.base import new_token
from hermes_bwrap.agents.hermes import FACTS
from hermes_bwrap.agents.hermes.token_check import GUARDED_PATH
from hermes_bwrap.errors import LaunchError


@dataclass(frozen=True)
class Preflight:
    """`agents.base.Preflight` for Hermes."""

    ask: Callable[[bytes], bytes]  # from a request to the start of its answer, on a new connection; it blocks
    name: str
    prefix: str
    token: str = field(repr=False)

    def accepted_host(self, hosts: Sequence[str], set_command: str) -> str:
        """Return the first Host header with which the agent accepts the token, and only the token."""
        answers = []
        for host in dict.fromkeys(hosts):
            # The token is shown only to a server that asks for one.
            answers.append(without := self._guarded(host, None))
            if without != HTTPStatus.UNAUTHORIZED:
                continue
            answers[-1] = self._guarded(host, self.token)
            if answers[-1] == HTTPStatus.OK and self._guarded(host, new_token()) == HTTPStatus.UNAUTHORIZED:
                return host
        if HTTPStatus.OK in answers:
            raise LaunchError(
                f"The server at {self.name} does not enforce a token.",
                "Check that it is Hermes, and that no proxy in front of it adds the token.",
            )
        if HTTPStatus.UNAUTHORIZED in answers:
            raise LaunchError(
                f"The agent at {self.name} refuses the token.",
                f"Start it on 127.0.0.1 with a fixed HERMES_DASHBOARD_SESSION_TOKEN, and give that to: {set_command}",
            )
        raise LaunchError(
            f"No Hermes agent answers at {self.name}: {GUARDED_PATH} gave {answers[0] or 'no HTTP answer'}.",
            "Check the address, and that the agent behind any tunnel or proxy is running.",
        )

    def accepted_origin(self, host: str, origins: Sequence[str]) -> str:
        """Return the first Origin with which a WebSocket opens. Hermes checks Origin on WebSockets alone."""
        for origin in dict.fromkeys(origins):
            key = base64.b64encode(secrets.token_bytes(16)).decode()
            upgrade = ["Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13"]
            path = f"/api/ws?token={quote(self.token, safe='')}"
            status = self._status(host, path, *upgrade, f"Sec-WebSocket-Key: {key}", f"Origin: {origin}")
            if status == HTTPStatus.SWITCHING_PROTOCOLS:
                return origin
        raise LaunchError(
            f"The agent at {self.name} takes the token but opens no WebSocket, so no chat could work.",
            "Have the proxy in front of it pass upgrades on, from the agent's own loopback.",
        )

    def require_dashboard(self, host: str) -> None:
        if self._status(host, "/chat", "Connection: close") != HTTPStatus.OK:
            raise LaunchError(
                f"The agent at {self.name} serves no dashboard for the browser to show.",
                "Start it with `hermes dashboard` in place of `hermes serve`, or use Hermes Desktop.",
            )

    def _guarded(self, host: str, token: str | None) -> int | None:
        return self._status(
            host, GUARDED_PATH, "Connection: close", *([f"{FACTS.token_header}: {token}"] if token else [])
        )

    def _status(self, host: str, path: str, *headers: str) -> int | None:
        lines = [f"GET {self.prefix}{path} HTTP/1.1", f"Host: {host}", *headers, "", ""]
        untrusted_answer = self.ask("\r\n".join(lines).encode())
        status = re.match(rb"HTTP/1\.[01] (\d{3})", untrusted_answer)
        return int(status[1]) if status else None
