"""Open a login's callback port on the host's loopback, for a few minutes after the user has agreed to its link."""

import asyncio
import contextlib
import socket
from collections.abc import Iterator
from pathlib import Path

from hermes_bwrap.agents.registry import AGENT
from hermes_bwrap.desktop.links import CALLBACK_MINUTES, Links
from hermes_bwrap.desktop.urls import Callback
from hermes_bwrap.network.login_callback import CallbackServer
from hermes_bwrap.permissions.desktop_service import Serve
from hermes_bwrap.permissions.permission import Grantee, LaunchServices
from hermes_bwrap.sandbox import sockets


def links_server(grantee: Grantee, services: LaunchServices) -> Serve:
    """Return the function that serves the grantee's xdg-open, with callbacks for the logins among its links."""
    asker = f"the {grantee.role} of {services.prompts.app_name}"
    return Links(asker, services.prompts, services.say, LoginCallbacks(grantee, services).open).serve


class LoginCallbacks:
    """The callback ports that are open for the links of one sandbox, `grantee`."""

    def __init__(self, grantee: Grantee, services: LaunchServices) -> None:
        self._grantee, self._services = grantee, services
        self._open: dict[Callback, contextlib.ExitStack] = {}
        self._inbound: set[Path] = set()  # a guest never stops serving one
        services.stack.callback(self._close_all)

    def open(self, callback: Callback) -> None:
        """Open the port, or raise OSError if it is taken. Opening it again restarts its timer."""
        self._close(callback)
        family = socket.AF_INET6 if ":" in callback.address else socket.AF_INET
        # The agent's other pages can give its token away.
        paths = AGENT.login_paths if self._is_the_agents(callback.port) else "/"
        with contextlib.ExitStack() as stack:
            listener = stack.enter_context(socket.create_server(callback, family=family))
            inbound = list(self._sockets_to(callback.port))
            stack.enter_context(CallbackServer(listener, lambda: map(sockets.connect, inbound), paths))
            stack.callback(asyncio.get_running_loop().call_later(CALLBACK_MINUTES * 60, self._close, callback).cancel)
            self._open[callback] = stack.pop_all()
        self._services.log("network")(f"{self._grantee.role} opened port {callback.port} on the host for a login")

    def _close(self, callback: Callback) -> None:
        if stack := self._open.pop(callback, None):
            stack.close()

    def _close_all(self) -> None:
        for callback in list(self._open):
            self._close(callback)

    def _is_the_agents(self, port: int) -> bool:
        return port == AGENT.port and self._grantee.profile.agent is not None

    def _sockets_to(self, port: int) -> Iterator[Path]:
        """Yield a socket to this port in each sandbox, the grantee's first. The app also opens its agent's logins."""
        for role in sorted(self._services.sandboxes, key=lambda role: role != self._grantee.role):
            sandbox, path = self._services.sandboxes[role], self._grantee.socket(f"callback-{role}-{port}")
            is_outbound = any(bridge.port == port for bridge in sandbox.plan.contents.bridges)
            if is_outbound and not self._is_the_agents(port):
                continue
            if path not in self._inbound:
                with sockets.listen(path) as listener:
                    sandbox.serve(listener, port, patient=False)
                self._inbound.add(path)
            yield path
