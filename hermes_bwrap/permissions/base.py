"""What a permission is, and what it is given to work with."""

import contextlib
import socket
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

from hermes_bwrap.desktop.prompts import Prompts
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.profile.model import Agent, App, Profile, Role
from hermes_bwrap.records import Record
from hermes_bwrap.sandbox import sockets
from hermes_bwrap.sandbox.plan import Piece, Plan


class Holder(Record):
    """The sandbox that gets a permission. That of `exec` counts as an app's."""

    profile: Profile
    role: Role
    sockets: Path

    @property
    def settings(self) -> App | Agent:
        return self.profile.agent or Agent() if self.role == "agent" else self.profile.app

    def socket(self, name: str) -> Path:
        return self.sockets / f"{self.role}-{name}"


def refuse_ports(_role: Role, errors: dict[int, LaunchError]) -> None:
    for error in errors.values():
        raise error


class Host(Record):
    """The running launch. Except for `later` and what `log` returns, all of it belongs to the event loop's thread."""

    stack: contextlib.ExitStack
    say: Callable[[str], None]
    log: Callable[[str], Callable[[str], None]]  # from a log's name to a function that adds a line
    end: Callable[[LaunchError], None]
    prompts: Prompts
    reloads: list[Callable[[Profile], None]]  # each is called with the profile after a grant; it may raise LaunchError
    later: Callable[[Callable[[], object]], None]  # has work done on the event loop, once there is one
    # Is given the ports that could not be opened, after each attempt. By default that is an error.
    ports_left_out: Callable[[Role, dict[int, LaunchError]], None] = refuse_ports
    sandboxes: Mapping[str, "Enclosure"] = {}  # by role, those whose programs have been started

    def serve_later(
        self, path: Path, serving: Callable[[socket.socket], contextlib.AbstractContextManager[object]]
    ) -> None:
        """The socket listens now. `serving` is called at its first connection, which many never get."""
        listener = self.stack.enter_context(sockets.listen(path))
        place = self.stack.enter_context(contextlib.ExitStack())

        def await_connection() -> None:
            import asyncio

            def begin() -> None:
                place.close()
                place.enter_context(serving(listener))

            loop = asyncio.get_running_loop()
            loop.add_reader(listener, begin)
            place.callback(loop.remove_reader, listener)

        self.later(await_connection)


class Enclosure(Protocol):
    """A standing sandbox or container."""

    plan: Plan

    @property
    def pid(self) -> int | None: ...
    def serve(self, listener: socket.socket, port: int, *, patient: bool) -> None: ...
    def bridge(self, port: int, path: str) -> None: ...
    def kill(self) -> None: ...


class Permission(Record):
    # Its part of the plan. It changes nothing, and raises LaunchError for a grant that cannot be given.
    piece: Callable[[Holder], Piece]
    # The event loop may not run yet for these two, and a start waits for them: leave what you can to `host.later`.
    # Makes what the plan names, before the plan is drawn up and bwrap starts.
    provide: Callable[[Holder, Host], None] = lambda holder, host: None
    # Runs when the sandbox stands and nothing untrusted has run in it yet.
    attend: Callable[[Holder, Host, Enclosure], None] = lambda holder, host, sandbox: None
    # Whether `attend` waits for another program. If so it may run on a thread, and must not use `host`.
    blocks: Callable[[Holder], bool] = lambda holder: False
