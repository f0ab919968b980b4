"""Open a login's callback port on the host's loopback, for a few minutes after the user has agreed to its link."""

import asyncio
import contextlib
import socket
from collections.abc import Iterator
from pathlib import Path

from hermes_bwrap.agent import server as agent
from hermes_bwrap.desktop.links import CALLBACK_MINUTES
from hermes_bwrap.desktop.urls import Callback
from hermes_bwrap.network.callback import CallbackServer
from hermes_bwrap.permissions.base import Holder, Host
from hermes_bwrap.sandbox import sockets


class Callbacks:
    """`holder` is the sandbox whose links these are."""

    def __init__(self, holder: Holder, host: Host) -> None:
        self._holder, self._host = holder, host
        self._open: dict[Callback, contextlib.ExitStack] = {}
        self._inlets: set[Path] = set()  # a guest never stops serving one
        host.stack.callback(self._close_all)

    def open(self, callback: Callback) -> None:
        """Raises OSError if the port is taken. Opening it again starts its time anew."""
        self._close(callback)
        family = socket.AF_INET6 if ":" in callback.address else socket.AF_INET
        # The agent's other pages can give its token away.
        paths = agent.LOGIN_PATHS if self._is_the_agents(callback.port) else "/"
        with contextlib.ExitStack() as stack:
            listener = stack.enter_context(socket.create_server(callback, family=family))
            inlets = list(self._inlets_to(callback.port))
            stack.enter_context(CallbackServer(listener, lambda: map(sockets.connect, inlets), paths))
            stack.callback(asyncio.get_running_loop().call_later(CALLBACK_MINUTES * 60, self._close, callback).cancel)
            self._open[callback] = stack.pop_all()
        self._host.log("network")(f"{self._holder.role} opened port {callback.port} on the host for a login")

    def _close(self, callback: Callback) -> None:
        if stack := self._open.pop(callback, None):
            stack.close()

    def _close_all(self) -> None:
        for callback in list(self._open):
            self._close(callback)

    def _is_the_agents(self, port: int) -> bool:
        return port == agent.PORT and self._holder.profile.agent is not None

    def _inlets_to(self, port: int) -> Iterator[Path]:
        """Hermes Desktop also opens the links of logins that wait in its agent, so that sandbox is tried second."""
        for role in sorted(self._host.sandboxes, key=lambda role: role != self._holder.role):
            sandbox, inlet = self._host.sandboxes[role], self._holder.socket(f"callback-{role}-{port}")
            leads_out = any(bridge.port == port for bridge in sandbox.plan.contents.bridges)
            if leads_out and not self._is_the_agents(port):
                continue
            if inlet not in self._inlets:
                with sockets.listen(inlet) as listener:
                    sandbox.serve(listener, port, patient=False)
                self._inlets.add(inlet)
            yield inlet
