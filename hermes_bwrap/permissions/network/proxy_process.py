"""Run the proxy in a sandbox with no home, display or network, and start it again if it ends."""

import contextlib
import os
import re
import socket
import sys
import sysconfig
from pathlib import Path

from hermes_bwrap import event_loop
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.network.proxy_listeners import ProxyListeners
from hermes_bwrap.permissions.network.proxy_requests import ProxyRequests, ProxyServices
from hermes_bwrap.sandbox import base, programs
from hermes_bwrap.sandbox.bwrap import Sandbox, Streams
from hermes_bwrap.sandbox.plan import NO_CONNECTING, Plan, PlanFragment, ReadOnly, in_place, variables
from hermes_bwrap.sandbox.process_watch import ProcessWatch
from hermes_bwrap.text import one_line

CODE = "/sandbox/proxy"
RESTART_SECONDS = 0.2
SCRATCH_MEGABYTES = 1
_START = f"import sys; sys.path.append('{CODE}'); import hermes_bwrap.network.proxy_server as m; m.main()"
_AUTHORITIES = ("SSL_CERT_FILE", "SSL_CERT_DIR")


def plan(code: Path) -> Plan:
    """Return the plan of the proxy's sandbox. It trusts the certificate authorities that the launcher would."""
    python, mounts = _python()
    contents = base.system(SCRATCH_MEGABYTES) + mounts
    contents += PlanFragment((ReadOnly(CODE, "the proxy's code", code),), system_calls=(NO_CONNECTING,))
    for name in _AUTHORITIES:
        if os.path.exists(path := os.environ.get(name, "")):
            mount = ReadOnly(f"/sandbox/{name}", "your certificate authorities", Path(path).absolute())
            contents += PlanFragment((mount,), variables(mount.reason, **{name: mount.target}))
    # Without the limit, each thread could get a heap of its own.
    contents += PlanFragment(variables=variables("saves memory", MALLOC_ARENA_MAX="1"))
    return Plan("the proxy", (python, "-I", "-S", "-c", _START), contents)


def _python() -> tuple[str, PlanFragment]:
    """Return the launcher's Python if it lies in /usr, or else the system's if that is new enough."""
    own, system = (os.path.realpath(path) for path in (sys.executable, programs.GUEST_PYTHON))
    version = re.search(r"python3\.(\d+)$", system)
    if own.startswith("/usr/"):
        return own, PlanFragment()
    if version and int(version[1]) >= 11:
        return system, PlanFragment()
    library = in_place(os.path.realpath(sysconfig.get_path("stdlib")), "Python's library")
    return own, programs.installation(Path(own)) + PlanFragment((library,))


class ProxyProcess:
    """A launch's proxy. Use it on the event loop."""

    def __init__(self, listeners: ProxyListeners) -> None:
        self._listeners, self._services = listeners, listeners.services
        self._behind = ProxyServices(listeners)
        self._log = self._services.log("proxy")
        self._running = contextlib.ExitStack()
        self._requests: ProxyRequests | None = None
        self._last_output = ""
        self._has_told = False
        self._services.stack.callback(self._running.close)  # before the logs

    def start(self) -> None:
        running, self._last_output = self._running, ""
        try:
            with contextlib.ExitStack() as passed:
                ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
                running.enter_context(ours)
                output, its_output = os.pipe()
                running.callback(os.close, output)
                passed.callback(os.close, its_output)
                streams = Streams(passed.enter_context(theirs).fileno(), its_output, its_output)
                sandbox = running.enter_context(Sandbox(plan(self._services.write_proxy_code()), streams))
        except (OSError, LaunchError) as error:
            self._last_output = str(error)
            self._ended()
            return
        self._services.add_part("proxy", lambda: sandbox.pid if self._requests is requests else None)
        self._requests = requests = running.enter_context(ProxyRequests(ours, self._behind, sandbox.kill))
        running.callback(ProcessWatch(output, sandbox.exit_descriptor, self._take, self._ended).stop)
        for listener, service in self._listeners.sockets.items():
            self.listen(listener, service)

    def listen(self, listener: socket.socket, service: str) -> None:
        if self._requests:
            self._behind.open(service)
            self._requests.listen(listener, service)

    def _take(self, untrusted_output: bytes) -> None:
        for line in untrusted_output.decode(errors="replace").splitlines():
            self._last_output = one_line(line, 300)
            self._log(self._last_output)

    def _ended(self) -> None:
        was_ready = self._requests is not None and self._requests.is_ready
        self._requests = None
        self._running.close()
        self._log("The proxy has ended. The next connection starts it again.")
        if not was_ready:
            self._refuse_all()
        self._running.callback(event_loop.running().call_later(RESTART_SECONDS, self._listeners.watch).cancel)

    def _refuse_all(self) -> None:
        """Drop the waiting clients, which would start it again and again."""
        for listener in self._listeners.sockets:
            listener.setblocking(False)
            with contextlib.suppress(OSError):
                for _ in range(socket.SOMAXCONN):
                    listener.recv(1) if listener.type == socket.SOCK_DGRAM else listener.accept()[0].close()
        if not self._has_told:
            self._has_told = True
            self._services.announce(
                f"The proxy did not start, so no host can be reached: {self._last_output} Run: hermes-bwrap doctor."
            )
