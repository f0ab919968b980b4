"""Ask the user about a host that no rule allows."""

import asyncio
import concurrent.futures
import functools
import time
from collections.abc import Callable

from hermes_bwrap.agents.registry import AGENT
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.network.rules import Destination
from hermes_bwrap.network.user_answers import NOT_ASKED, ONCE_MINUTES, Answer, Answers
from hermes_bwrap.permissions.network.proxy_settings import CHROMIUM_BACKGROUND_HOSTS
from hermes_bwrap.permissions.permission import Grantee, LaunchServices
from hermes_bwrap.permissions.registry import KEYS
from hermes_bwrap.profile.editor import Add, edit_profile
from hermes_bwrap.profile.hosts import HostRule, parse_rules
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.records import replace

# A desktop cuts a long text short, and it is the end of a name that says whose it is.
_LONGEST_HOST = 100
_BACKGROUND_HOSTS = {"agent": (*AGENT.background_hosts, *CHROMIUM_BACKGROUND_HOSTS), "app": CHROMIUM_BACKGROUND_HOSTS}


class HostPrompt:
    """One sandbox's prompts and their answers. `ask` is for the proxy's threads; all else runs on the event loop."""

    def __init__(
        self, grantee: Grantee, services: LaunchServices, allow: Callable[[tuple[HostRule, ...]], None]
    ) -> None:
        self.grantee = grantee
        self._services = services
        self._allow = allow
        self._loop = asyncio.get_running_loop()
        self._answers = Answers()
        self._open: dict[str, asyncio.Task[Answer]] = {}

    def follow(self, profile: Profile) -> None:
        self.grantee = replace(self.grantee, profile=profile)

    def ask(self, destination: Destination) -> Answer:
        if not self.grantee.settings.network.ask:
            return NOT_ASKED
        answering = self._answer(destination)
        try:
            return asyncio.run_coroutine_threadsafe(answering, self._loop).result()
        except RuntimeError:  # the loop has closed
            answering.close()
            return NOT_ASKED
        except concurrent.futures.CancelledError:
            return NOT_ASKED

    async def _answer(self, destination: Destination) -> Answer:
        if destination.host in _BACKGROUND_HOSTS[self.grantee.role]:
            return Answer("nobody is asked about this host")
        if len(destination.host) > _LONGEST_HOST:
            return Answer("its name is too long to ask about")
        if self.grantee.role == "agent" and destination.rule in parse_rules(AGENT.extras_preset):
            return self._offer_extras()
        found = self._consult(str(destination.rule), f"connect to {destination.host}, port {destination.port}.")
        return found if isinstance(found, Answer) else await found

    def _offer_extras(self) -> Answer:
        """Refuse at once, and ask for the next attempt's sake."""
        found = self._consult(
            AGENT.extras_preset, "install a package from PyPI. If you allow it, have the agent try again."
        )
        return found if isinstance(found, Answer) else Answer("the user is being asked for next time")

    def _consult(self, subject: str, request: str) -> Answer | asyncio.Task[Answer]:
        """Return an earlier answer that is still valid, or else the one prompt that all requests for this share."""
        if answer := self._answers.standing(subject, time.monotonic()):
            return answer
        if subject not in self._open:
            self._open[subject] = self._loop.create_task(self._question(subject, request))
            self._open[subject].add_done_callback(lambda _: self._open.pop(subject))
        return self._open[subject]

    async def _question(self, subject: str, request: str) -> Answer:
        profile, prompts = self.grantee.profile, self._services.prompts
        if prompts.is_busy():
            return Answer("there are too many questions to ask another")
        choices = {"once": "Allow once", **({"always": "Always"} if profile.file else {}), "deny": "Deny"}
        body = f"The {self.grantee.role} wants to {request}\nOnce lasts {ONCE_MINUTES} minutes."
        summary, take = f"Let {prompts.app_name} use the network?", functools.partial(self._take, subject)
        return await take(await prompts.ask(summary, body, choices, late=take))

    async def _take(self, subject: str, choice: str | None) -> Answer:
        rules = parse_rules(subject)
        if choice == "always" and await asyncio.to_thread(self._save, subject):
            self._allow(rules)
            return Answer("the user allowed it")
        if choice in ("once", "always"):
            return self._answers.allow_once(subject, rules, time.monotonic())
        return self._answers.deny(subject) if choice else self._answers.silence(subject, time.monotonic())

    def _save(self, subject: str) -> bool:
        edit = Add(f"{self.grantee.role}.network.allow", subject, parse_rules)
        try:
            # One more public host cannot make a profile unfit, so it is enough that the result reads.
            edit_profile(self.grantee.profile, [edit], lambda profile: None, KEYS)
        except (LaunchError, OSError) as error:
            self._services.say(f"Warning: {subject} is allowed only once, as the profile could not be changed. {error}")
            return False
        return True
