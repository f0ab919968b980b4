"""Serve a desktop service's connections while its switch is on, and ask the user at the first one that is refused."""

import asyncio
import contextlib
import math
import shlex
import socket
import time
from collections.abc import Callable, Iterator

from hermes_bwrap.desktop import socket_server, sound
from hermes_bwrap.desktop.app_notifications import AppNotifications
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.desktop_service import Serve
from hermes_bwrap.permissions.permission import LaunchServices
from hermes_bwrap.permissions.registry import KEYS
from hermes_bwrap.permissions.service_switch import Switch
from hermes_bwrap.profile.editor import Set, edit_profile

RETRY_SECONDS = 5  # after a question could not be asked
# By a service's name, what makes its handler of the profile's name and a function that tells the user.
_HOST_ENDS: dict[str, Callable[[str, Callable[[str], None]], Serve]] = {
    "microphone": lambda name, say: sound.Sound(name, say).record,
    "speakers": lambda name, say: sound.Sound(name, say).play,
    "notifications": lambda name, say: AppNotifications(name).serve,
}


@contextlib.contextmanager
def serving(listener: socket.socket, switch: Switch, services: LaunchServices) -> Iterator[None]:
    with contextlib.closing(ServiceGate(switch, services)) as gate, socket_server.serving(listener, gate.serve):
        yield


class ServiceGate:
    """Stands between the app's connections and the host's end of one service. It reads nothing that it refuses."""

    def __init__(self, switch: Switch, services: LaunchServices) -> None:
        self._switch, self._service, self._services = switch, switch.service, services
        self._handler = switch.decoy or _HOST_ENDS[switch.service.name](switch.profile.name, services.say)
        self._open: set[asyncio.Future[None]] = set()
        self._question: asyncio.Task[None] | None = None
        self._next_question_at = 0.0
        switch.on_change.append(self._follow)

    async def serve(self, connection: socket.socket) -> None:
        if (question := self._raise_question()) and not self._service.is_stream:
            connection.shutdown(socket.SHUT_WR)  # the app goes on, and its request stays in the socket
            await asyncio.wait([question])
        if not self._switch.is_on:
            return
        self._open.add(work := asyncio.ensure_future(self._handler(connection)))
        work.add_done_callback(self._open.remove)
        await asyncio.wait([work])
        if not work.cancelled():
            work.result()

    def close(self) -> None:
        for task in filter(None, (self._question, *self._open)):
            task.cancel()

    def _follow(self) -> None:
        """Withdraw the question, which the profile has overtaken, and end all that is no longer allowed."""
        if self._question:
            self._question.cancel()
        self._services.prompts.withdraw(self._obey)
        self._next_question_at = 0
        if not self._switch.is_on:
            self.close()

    def _raise_question(self) -> asyncio.Task[None] | None:
        """Return a new question, if one is due. A launch asks once: an unanswered one can still be answered later."""
        is_due = self._switch.is_undecided and time.monotonic() >= self._next_question_at
        if not (is_due and self._services.is_interactive):
            return None
        self._next_question_at = math.inf
        self._question = asyncio.create_task(self._ask())
        self._question.add_done_callback(lambda task: task.cancelled() or task.result())
        return self._question

    async def _ask(self) -> None:
        service, prompts, profile = self._service, self._services.prompts, self._switch.profile
        if (service.is_stream and not await sound.has_server()) or prompts.is_busy():
            self._next_question_at = time.monotonic() + RETRY_SECONDS
            return
        choices = {"once": "Allow once", **({"always": "Always"} if profile.file else {}), "deny": "Deny"}
        summary, body = f"Let {prompts.app_name} {service.action}?", f"{service.key.risk}\nOnce lasts until it quits."
        if choice := await prompts.ask(summary, body, choices, late=self._obey):
            self._question = None  # a change of the profile no longer cancels it
            await self._obey(choice)
        else:
            command = shlex.join(["hermes-bwrap", "grant", profile.target or profile.name, service.name])
            self._services.say(f"The app could not {service.action}, as nobody answered. To allow it: {command}")

    async def _obey(self, choice: str) -> None:
        if not self._switch.is_undecided:  # a grant or a revoke has come since the question
            return
        self._switch.take_answer(choice in ("once", "always"))
        if choice == "always" and await self._save() and self._switch.setting is None:
            self._switch.set(True)

    async def _save(self) -> bool:
        key = self._service.key.name
        try:
            # The host has what the service needs, so it is enough that the result reads.
            await asyncio.to_thread(edit_profile, self._switch.profile, [Set(key, True)], lambda profile: None, KEYS)
        except (LaunchError, OSError) as error:
            self._services.say(f"Warning: {key} is on for this launch only, as the profile was not changed. {error}")
            return False
        return True
