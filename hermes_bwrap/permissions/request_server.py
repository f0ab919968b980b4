"""Check what the agent asks for, put it to the user, and grant it.

`hermes-bwrap grant` does the checking and the granting, so a request can get nothing that the command refuses.
What the command gives only to a user who names it, such as a known secret, cannot be asked for either.
"""

import asyncio
import functools
import os
import socket
import subprocess
from pathlib import Path
from typing import NamedTuple

from hermes_bwrap.desktop import socket_server
from hermes_bwrap.desktop.rate_limit import RateLimit
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.network.addresses import is_public
from hermes_bwrap.network.rules import fixed_addresses
from hermes_bwrap.permissions.caveats import IN_FORCE
from hermes_bwrap.permissions.files import PATH, sensitive
from hermes_bwrap.permissions.files.survey import denied_paths
from hermes_bwrap.permissions.flags import ListFlag
from hermes_bwrap.permissions.permission import LaunchServices
from hermes_bwrap.permissions.registry import FLAGS, load_profile
from hermes_bwrap.profile.directories import ancestors
from hermes_bwrap.profile.hosts import ANY, parse_rules
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.sandbox.guest.ask import CANNOT_BE_ASKED, GRANTED, NOT_ALLOWED, NOT_IN_FORCE, OPTIONS
from hermes_bwrap.sandbox.plan import HOME
from hermes_bwrap.sandbox.programs import own_command
from hermes_bwrap.text import escaped, one_line

ANSWER_SECONDS = 120  # within the time that the agent gives a command
MOST_PER_MINUTE = 6  # below the limit for all questions, so that requests alone cannot crowd out the others
_MOST_CHARACTERS = 300
_FLAGS = {flag.flag: flag for flag in FLAGS if flag.flag in OPTIONS}
# One text for every cause, since the cause would tell the agent about the user's files.
_REFUSED = "That cannot be asked for: it does not exist, or no sandbox may have it. Check it with the user."
_TOO_MANY = "There are too many requests. Ask for one thing at a time, a minute from now."


class Request(NamedTuple):
    """An option of `grant`, and its checked value."""

    flag: ListFlag
    value: str
    note: str = ""  # for the user


class RequestServer:
    """Serves the agent's connections, and has one question open at a time."""

    def __init__(self, profile: Profile, services: LaunchServices) -> None:
        self._target, self._services = profile.target or profile.name, services
        self._limit = RateLimit(MOST_PER_MINUTE, 60)
        self._asking = asyncio.Lock()
        self._denied: set[tuple[str, str]] = set()

    async def serve(self, connection: socket.socket) -> None:
        untrusted_request = os.fsdecode(await socket_server.request(connection, 1 << 14))
        if self._asking.locked() or not self._limit.take():
            status, text = NOT_ALLOWED, _TOO_MANY
        else:
            async with self._asking:
                try:
                    status, text = await self._handle(untrusted_request)
                except (LaunchError, OSError, RecursionError) as error:  # the last is from a long chain of links
                    self._services.say(f"A request of the agent's failed: {one_line(str(error), _MOST_CHARACTERS)}")
                    status, text = CANNOT_BE_ASKED, _REFUSED
        connection.send(f"{status}{text}".encode())

    async def _handle(self, untrusted_request: str) -> tuple[int, str]:
        try:
            untrusted_option, untrusted_value, untrusted_reason = untrusted_request.split("\0")
            request = await asyncio.to_thread(_checked, _FLAGS[untrusted_option], untrusted_value)
        except (ValueError, KeyError) as error:
            return CANNOT_BE_ASKED, f"That cannot be asked for: {one_line(str(error), _MOST_CHARACTERS)}."
        flag, value, note = request
        if (flag.flag, value) in self._denied:
            return NOT_ALLOWED, "The user has already denied that."
        if flag.kind is PATH and (why := await asyncio.to_thread(_why_withheld, self._target, value)):
            return self._refuse(request, why)
        if (check := await self._run_grant(request, "--dry-run")).returncode:
            return self._refuse(request, check.stderr.strip())
        if self._services.prompts.is_busy():
            return NOT_ALLOWED, _TOO_MANY
        # Those about older grants come first.
        caveats = [one_line(line, _MOST_CHARACTERS) for line in check.stderr.splitlines()[-3:]]
        lines = [escaped(value), "", flag.risk, *filter(None, [note]), *caveats, "It lasts until you take it back."]
        prompts, take = self._services.prompts, functools.partial(self._take, request)
        reason = one_line(untrusted_reason, _MOST_CHARACTERS) or "(none)"
        summary, choices = f"Let {prompts.app_name} {flag.request}?", {"allow": "Allow", "deny": "Deny"}
        return await take(
            await prompts.ask(
                summary, "\n".join(lines), choices, untrusted_reason=reason, late=take, seconds=ANSWER_SECONDS
            )
        )

    def _refuse(self, request: Request, why: str) -> tuple[int, str]:
        self._services.say(f"The agent asked for {request.flag.flag} {escaped(request.value)}, in vain. {why}")
        return CANNOT_BE_ASKED, _REFUSED

    async def _take(self, request: Request, choice: str | None) -> tuple[int, str]:
        if choice is None:
            return NOT_ALLOWED, "The user has not answered. They can do so later, in the sandbox's panel."
        if choice != "allow":
            self._denied.add((request.flag.flag, request.value))
            return NOT_ALLOWED, "The user denied it. Do not work around that."
        done = await self._run_grant(request)
        if done.returncode or IN_FORCE not in done.stderr:
            self._services.announce(done.stderr.strip())
            return NOT_IN_FORCE, "The user allowed it, but it could not be given. They have been told why."
        return GRANTED, f"The user allowed {request.flag.flag} {escaped(request.value)}."

    async def _run_grant(self, request: Request, *options: str) -> subprocess.CompletedProcess[str]:
        command = own_command("grant", *options, f"{request.flag.flag}={request.value}", "--", self._target)
        return await asyncio.to_thread(
            subprocess.run, command, input="", capture_output=True, text=True, errors="replace", cwd="/"
        )


def _why_withheld(target: str, real: str) -> str:
    """Return why only the user may name this path, if that is so. One click would lift a protection of it."""
    if not denied_paths(load_profile(target)).isdisjoint(ancestors(real)):
        return "You have denied it."
    return sensitive.why_sensitive(real, sensitive.real_secrets())


def _checked(flag: ListFlag, untrusted_value: str) -> Request:
    """Return the request as the user will see it. Raise ValueError, with a reason for the agent, if it is wrong."""
    if len(untrusted_value) > _MOST_CHARACTERS:
        raise ValueError("it is too long to show")
    if flag.kind is PATH:
        path = Path("/", untrusted_value)
        real = os.path.realpath(Path.home() / path.relative_to(HOME) if path.is_relative_to(HOME) else path)
        is_hidden = real.startswith(f"{os.path.realpath(Path.home())}/.")
        return Request(flag, real, "Hidden files in your home often hold keys and logins." if is_hidden else "")
    value = str(flag.kind.as_granted(untrusted_value))
    if flag.flag != "--allow":
        return Request(flag, value)
    rules = parse_rules(value)
    if value.startswith("@"):
        return Request(flag, value, f"That is {', '.join(map(str, rules))}.")
    if ANY in str(rules[0]):
        raise ValueError("name one host and one port, with no *")
    is_local = not all(map(is_public, fixed_addresses(rules[0].host)))
    return Request(flag, str(rules[0]), "This address is on your own computer or network." if is_local else "")
