"""Freeze the agent, and let it go on."""

import asyncio
import contextlib
import signal

import psutil

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.permission import LaunchServices

_MOST_ROUNDS = 20
_AGAIN_SECONDS = 0.5  # a process can have a timer wake it


def _is_running(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_SLEEPING)
    return False


class Pause:
    """Stops every process of the agent's but the guest, which must still follow grants."""

    def __init__(self, services: LaunchServices) -> None:
        self._services = services
        self._seen: set[psutil.Process] = set()
        self._stopped: list[psutil.Process] = []  # by us, parents first
        self._timer: asyncio.TimerHandle | None = None
        self._has_warned = False
        services.stack.callback(self._cancel_timer)

    def is_paused(self) -> bool:
        return self._timer is not None

    def set(self, paused: bool) -> bool:
        if not paused:
            self._resume()
        elif not self.is_paused():
            if not self._processes():
                raise LaunchError("This launch has no agent that can be paused here.", "Stop it instead.")
            self._stop_all()
        self._services.publish("paused", {"paused": paused})
        return True

    def _processes(self) -> list[psutil.Process]:
        with contextlib.suppress(psutil.Error):
            if (agent := self._services.sandboxes.get("agent")) and agent.pid:
                return list(psutil.Process(agent.pid).children(recursive=True))
        return []

    def _stop_all(self) -> None:
        """Stop parents before their children, or a shell would take its job for suspended. Repeat for new children."""
        if self.is_paused() and not self._has_warned and any(map(_is_running, self._seen)):
            self._has_warned = True
            self._services.announce("The paused agent has woken itself, and may do so again. Only Stop ends it.")
        for _ in range(_MOST_ROUNDS):
            known = len(self._seen)
            for process in self._processes():
                with contextlib.suppress(psutil.Error):
                    if process not in self._seen and process.status() != psutil.STATUS_STOPPED:
                        self._stopped.append(process)
                    self._seen.add(process)
                    process.send_signal(signal.SIGSTOP)
            if len(self._seen) == known:
                break
        self._timer = asyncio.get_running_loop().call_later(_AGAIN_SECONDS, self._stop_all)

    def _resume(self) -> None:
        self._cancel_timer()
        self._seen.clear()
        self._has_warned = False
        while self._stopped:
            with contextlib.suppress(psutil.Error):
                self._stopped.pop().send_signal(signal.SIGCONT)

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
