"""One sandbox under supervision: its output goes to its log, and its end is noticed."""

import contextlib
import os
from collections.abc import Callable
from typing import Self

from hermes_bwrap.launch.deferred import Deferred
from hermes_bwrap.launch.logs import Log
from hermes_bwrap.sandbox.bwrap import Sandbox, Streams
from hermes_bwrap.sandbox.plan import Plan
from hermes_bwrap.sandbox.process_watch import ProcessWatch
from hermes_bwrap.sandbox.sockets import InnerSocket


class SandboxProcess:
    """Starts a plan's sandbox, and calls `ended` on the event loop when it exits."""

    def __init__(self, plan: Plan, log: Log, ended: Callable[["SandboxProcess"], None], deferred: Deferred) -> None:
        self.name = plan.part
        self.log = log
        self._ended = ended
        with contextlib.ExitStack() as stack:
            self._output, theirs = os.pipe()
            stack.callback(os.close, self._output)
            try:
                self.sandbox = stack.enter_context(Sandbox(plan, Streams.into(theirs)))
            finally:
                os.close(theirs)
            self._stack = stack.pop_all()
        deferred(self._follow)

    def _follow(self) -> None:
        self._watch = ProcessWatch(self._output, self.sandbox.exit_descriptor, self.log.take, self._on_exit)
        self._stack.callback(self._watch.stop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def terminate(self) -> None:
        self.sandbox.terminate()

    async def wait(self, seconds: float) -> bool:
        return await self._watch.wait(seconds)

    def open_socket(self, path: str) -> InnerSocket | None:
        """Return a socket that the program has made inside, or None if it does not listen there yet."""
        with contextlib.suppress(OSError), contextlib.ExitStack() as undo:
            # Until bwrap has changed the root, that of its child is still the host's.
            if (pid := self.sandbox.pid) and _has_own_root(pid):
                found = InnerSocket(pid, path)
                undo.callback(found.close)
                found.connect().close()
                self._stack.push(undo.pop_all())
                return found
        return None

    def _on_exit(self) -> None:
        self.log.finish()
        self._ended(self)


def _has_own_root(pid: int) -> bool:
    return not os.path.samefile(f"/proc/{pid}/root", "/")
