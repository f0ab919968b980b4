"""Ask about a sandbox's link, and open it on the host."""

import asyncio
import contextlib
import os
import shutil
import socket
import subprocess
from collections.abc import Callable
from pathlib import Path

from hermes_bwrap.desktop import children, counter, urls
from hermes_bwrap.desktop.allowance import Allowance
from hermes_bwrap.desktop.notifications import notify_on_a_thread
from hermes_bwrap.desktop.prompts import Prompts

# Both are below the limits of Prompts, so that links alone cannot crowd out the questions about hosts.
MOST_OPEN = 2
MOST_PER_MINUTE = 6
CALLBACK_MINUTES = 5
SHOWN_OF_HOST = 40
SHOWN_OF_URL = 200


class Links:
    """`open_callback` is called before a link that names a callback is opened. It raises OSError if it cannot."""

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
        self._links = Allowance(MOST_PER_MINUTE, 60)
        self._complaints = Allowance(MOST_PER_MINUTE, 60)
        self._open: set[urls.Link] = set()
        self._openers: set[asyncio.Task[None]] = set()

    async def serve(self, connection: socket.socket) -> None:
        """The sandbox hears at once whether the link is acceptable, and never what the user chose."""
        try:
            link = urls.check(await counter.request(connection, urls.MAX_BYTES + 1))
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
        if choice == "open":
            if link.callback:
                self._expect(link.callback)
            self._openers.add(task := asyncio.create_task(self._hand_over(link)))
            task.add_done_callback(self._openers.remove)
        elif choice is None:
            self._say(f"Nobody confirmed this link from {self._asker}, so it was not opened: {link.url}")

    def _expect(self, callback: urls.Callback) -> None:
        try:
            self._open_callback(callback)
        except OSError as error:
            news = f"Port {callback.port} cannot be opened for this login: {os.strerror(error.errno or 0)}. "
            news += "If the login does not finish, close the program that has that port and try again."
            self._say(news)
            notify_on_a_thread(f"A link from {self._asker}", news)

    async def _ask(self, link: urls.Link) -> str | None:
        self._open.add(link)
        try:
            return await self._prompts.ask(*question(link, self._asker), {"open": "Open", "refuse": "Don't open"})
        finally:
            self._open.remove(link)

    async def _hand_over(self, link: urls.Link) -> None:
        """xdg-open may become the browser, so it gets a session of its own and none of our streams."""
        null = subprocess.DEVNULL
        try:
            command = [*_out_of_our_unit(), "xdg-open", link.url]
            child = subprocess.Popen(command, cwd="/", stdin=null, stdout=null, stderr=null, start_new_session=True)
            if status := await children.exit_status(child):
                self._say(
                    f"xdg-open failed with status {status}. Set a default browser, or open it yourself: {link.url}"
                )
        except OSError as error:
            self._say(
                f"xdg-open could not be run: {error.strerror}. Install xdg-utils, or open it yourself: {link.url}"
            )


def question(link: urls.Link, asker: str) -> tuple[str, str]:
    """A desktop cuts long text at its end, which is the part of a host that says whose it is. So cut the start."""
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


def _out_of_our_unit() -> list[str]:
    """When a service ends, systemd kills all that it started, whatever the session."""
    try:
        group = Path("/proc/self/cgroup").read_text().rstrip()
    except OSError:
        return []
    if "/user@" in group and group.endswith(".service") and shutil.which("systemd-run"):
        return ["systemd-run", "--user", "--scope", "--collect", "--quiet", "--"]
    return []
