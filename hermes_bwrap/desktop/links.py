"""Ask the user about a sandbox's link, and open it on the host."""

import asyncio
import contextlib
import functools
import os
import socket
import subprocess
from collections.abc import Callable
from pathlib import Path

from hermes_bwrap.desktop import child_processes, socket_server, urls
from hermes_bwrap.desktop.notifications import notify_on_a_thread
from hermes_bwrap.desktop.prompts import Prompts
from hermes_bwrap.desktop.rate_limit import RateLimit
from hermes_bwrap.profile import directories

# Both are below the limits of Prompts, so that links alone cannot crowd out the questions about hosts.
MOST_OPEN = 2
MOST_PER_MINUTE = 6
CALLBACK_MINUTES = 5
SHOWN_OF_HOST = 40
SHOWN_OF_URL = 200


class Links:
    """Checks a sandbox's links, asks the user about each, and opens those that are confirmed.

    `open_callback` is called before a link that names a callback is opened. It raises OSError if it cannot.
    """

    def __init__(
        self,
        asker: str,
        prompts: Prompts,
        say: Callable[[str], None],
        open_callback: Callable[[urls.Callback], None] = lambda _: None,
    ) -> None:
        self._open_callback = open_callback
        self._asker = asker
        self._prompts = prompts
        self._say = say
        self._links = RateLimit(MOST_PER_MINUTE, 60)
        self._complaints = RateLimit(MOST_PER_MINUTE, 60)
        self._open: set[urls.Link] = set()
        self._openers: set[asyncio.Task[None]] = set()

    async def serve(self, connection: socket.socket) -> None:
        """Handle one link. The sandbox learns at once whether it is acceptable, and never what the user chose."""
        try:
            link = urls.check(await socket_server.request(connection, urls.MAX_BYTES + 1))
            if link not in self._open and not self._links.take():
                raise urls.Refused("too many links came within a minute")
        except urls.Refused as reason:
            if self._complaints.take():
                self._say(f"A link from {self._asker} was refused: {reason}.")
            connection.send(str(reason).encode())
            return
        with contextlib.suppress(OSError):
            connection.send(b"ok")
        connection.close()
        if link in self._open:
            return
        choice = await self._ask(link) if len(self._open) < MOST_OPEN else None
        if choice is None:
            self._say(f"Nobody confirmed this link from {self._asker}, so it was not opened: {link.url}")
        await self._take(link, choice)

    async def _take(self, link: urls.Link, choice: str | None) -> None:
        if choice == "open":
            if link.callback:
                self._expect(link.callback)
            self._openers.add(task := asyncio.create_task(self._run_opener(link)))
            task.add_done_callback(self._openers.remove)

    def _expect(self, callback: urls.Callback) -> None:
        try:
            self._open_callback(callback)
        except OSError as error:
            message = f"Port {callback.port} cannot be opened for this login: {os.strerror(error.errno or 0)}. "
            message += "If the login does not finish, close the program that has that port and try again."
            self._say(message)
            notify_on_a_thread(f"A link from {self._asker}", message)

    async def _ask(self, link: urls.Link) -> str | None:
        self._open.add(link)
        try:
            choices, late = {"open": "Open", "refuse": "Don't open"}, functools.partial(self._take, link)
            return await self._prompts.ask(*question(link, self._asker), choices, late=late)
        finally:
            self._open.remove(link)

    async def _run_opener(self, link: urls.Link) -> None:
        """Run xdg-open. It may become the browser, so it gets a session of its own and none of our streams."""
        null = subprocess.DEVNULL
        try:
            command = [*_own_scope_prefix(), "xdg-open", link.url]
            child = subprocess.Popen(command, cwd="/", stdin=null, stdout=null, stderr=null, start_new_session=True)
            if status := await child_processes.exit_status(child):
                self._say(
                    f"xdg-open failed with status {status}. Set a default browser, or open it yourself: {link.url}"
                )
        except OSError as error:
            self._say(
                f"xdg-open could not be run: {error.strerror}. Install xdg-utils, or open it yourself: {link.url}"
            )


def question(link: urls.Link, asker: str) -> tuple[str, str]:
    """Return the summary and the body of the question about a link.

    A desktop cuts long text at its end, which is the part of a host that says whose it is. So this cuts the start.
    """
    places = [place if len(place) <= SHOWN_OF_HOST else f"…{place[-SHOWN_OF_HOST:]}" for place in link.destinations]
    if not link.is_mail:
        summary = f"Open {places[0]}?"
    elif len(places) == 1:
        summary = f"Write to {places[0]}?"
    else:
        summary = f"Write a mail to {len(places)} recipients?" if places else "Write a mail?"
    lines = ["This address is on your own computer or network."] if link.is_local else []
    if link.callback:
        reach = f"port {link.callback.port} of this computer leads into the sandbox for {CALLBACK_MINUTES} minutes"
        lines.append(f"This is a login: if you open it, {reach}.")
    lines += places if len(places) > 1 else []
    url = link.url if len(link.url) <= SHOWN_OF_URL else f"{link.url[:SHOWN_OF_URL]}… ({len(link.url)} characters)"
    return summary, "\n".join([*lines, f"A link from {asker}:", url])


def _own_scope_prefix() -> list[str]:
    """Return the prefix that runs a command outside the launcher's systemd service, if it is in one.

    When a service ends, systemd kills all that it started, whatever the session.
    """
    try:
        group = Path("/proc/self/cgroup").read_text().rstrip()
    except OSError:
        return []
    if "/user@" in group and group.endswith(".service") and directories.which("systemd-run"):
        return ["systemd-run", "--user", "--scope", "--collect", "--quiet", "--"]
    return []
