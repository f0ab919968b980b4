"""Have a running launch follow its profile's file grants and projects. The work is done on a thread."""

import asyncio
import contextlib
import functools
import os
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, Self

from hermes_bwrap import event_loop
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions import registry
from hermes_bwrap.permissions.availability import available
from hermes_bwrap.permissions.files import path_folders
from hermes_bwrap.permissions.files.mount_change import RESTART, MountChanger
from hermes_bwrap.permissions.files.survey import take_survey
from hermes_bwrap.permissions.files.view import Survey
from hermes_bwrap.permissions.permission import Grantee, LaunchServices
from hermes_bwrap.profile.keys import Key
from hermes_bwrap.profile.model import Files, Profile, Role
from hermes_bwrap.records import replace
from hermes_bwrap.sandbox.plan import Mount

POLL_SECONDS = 0.02
MOST_TRIED_ALONE = 20


class _Grants(NamedTuple):
    profile: Profile
    survey: Survey
    mounts: Mapping[Role, tuple[Mount, ...]]


class LiveGrants:
    """Applies each reloaded profile, one after the other, for the time of a `with` block. Use it on the event loop."""

    def __init__(self, grantee: Grantee, roles: Collection[Role], services: LaunchServices) -> None:
        """`grantee` has the profile and the survey of the start. `roles` are those that have a sandbox or container."""
        self._start, self._roles, self._services = grantee, roles, services
        self._stack = contextlib.ExitStack()
        self._in_force: _Grants | None = None
        self._changers: dict[Role, MountChanger] = {}
        self._wanted: Profile | None = None
        self._task: asyncio.Task[None] | None = None
        self._notes: list[str] = []
        self._left_out: dict[str, str] = {}  # the cause, by real path
        self._error: LaunchError | None = None

    def __enter__(self) -> Self:
        self._services.reloads.append(self._follow)
        return self

    def __exit__(self, *_: object) -> None:
        if self._task:
            self._task.cancel()
        self._stack.close()

    def report(self) -> dict[str, object]:
        """Return the answer to the order "files", which docs/architecture.md describes."""
        return {
            "busy": self._task is not None,
            "error": self._error and [self._error.cause, self._error.fix],
            "notes": self._notes,
            "left_out": dict(self._left_out),
            "held": sorted(self._services.write_holds.held),
        }

    async def outcome(self) -> Callable[[str], str]:
        """Wait for the change that is under way, and return a function from a real path to why it was left out."""
        if self._task:
            await asyncio.wait([self._task])
        left_out, error = self._left_out, self._error
        return lambda path: left_out.get(path) or str(error or "It has gone, or is denied.")

    def _follow(self, profile: Profile) -> None:
        self._wanted = profile
        if self._task is None:
            self._notes = []
            self._task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        try:
            while any(role not in self._services.sandboxes for role in self._roles):  # one is still starting
                await asyncio.sleep(POLL_SECONDS)
            while wanted := self._wanted:
                self._wanted, self._error, self._left_out = None, None, {}
                try:
                    await event_loop.on_daemon_thread(functools.partial(self._apply, wanted))
                except LaunchError as error:
                    self._error = error
                assert self._in_force is not None
                for follower in self._services.file_followers:
                    follower.after(replace(self._in_force.profile, added=wanted.added), self._in_force.survey)
        except Exception as error:
            cause = f"The grants could not be changed: {error!r}."
            self._services.end(LaunchError(cause, "Start again, and report it if it repeats."))
        finally:
            self._task = None

    # On the thread

    def _apply(self, wanted: Profile) -> None:
        if self._in_force is None:
            assert self._start.survey is not None
            self._in_force = self._grants(self._start.profile, self._start.survey)
            for role in filter(self._services.mounted.__contains__, self._roles):
                grantee = self._grantee(self._in_force, role)
                self._changers[role] = MountChanger(grantee, self._in_force.mounts[role], self._services)
        profile, _ = available(_with_files_of(wanted, self._in_force.profile))
        try:
            self._put_in_force(profile)
        except LaunchError as error:
            self._apply_in_parts(profile, error)

    def _apply_in_parts(self, profile: Profile, error: LaunchError) -> None:
        """Apply what is taken away, and then each new grant alone, so that one that fails holds nothing else up."""
        assert self._in_force is not None
        lists = [(Key("{role}.files." + name), role) for name in ("read", "write") for role in profile.roles]
        new = []
        for key, role in (*lists, (Key("projects.paths"), profile.roles[0])):
            paths, known = key.value(profile, role), key.value(self._in_force.profile, role)
            new += [(key, role, path) for path in paths if path not in known]
            profile = key.with_value(profile, role, tuple(path for path in paths if path in known))
        if not new:
            raise error
        self._put_in_force(profile)
        for count, (key, role, path) in enumerate(new):
            try:
                if count >= MOST_TRIED_ALONE or len(new) == 1:
                    raise error
                self._put_in_force(wider := key.with_value(profile, role, (*key.value(profile, role), path)))
                profile = wider
            except LaunchError as failure:
                self._left_out[os.path.realpath(path)] = failure.cause

    def _put_in_force(self, profile: Profile) -> None:
        assert self._in_force is not None
        old = self._in_force
        if profile == replace(old.profile, added=profile.added):
            return
        services = replace(self._services, stack=self._stack, say=self._say)
        survey = registry.make_mount_points(profile, take_survey(profile, old.survey), services, old.survey)
        new = self._grants(profile, survey)
        if any(set(new.mounts[role]) != set(old.mounts[role]) for role in self._roles if role not in self._changers):
            raise LaunchError("The agent runs in a container, whose files cannot change while it runs.", RESTART)
        for follower in self._services.file_followers:
            follower.before(profile, survey)
        try:
            notes = self._change_to(new)
        except LaunchError:
            self._change_back(old)
            raise
        for role in self._changers:
            notes += path_folders.not_yet_on_path(new.survey[role], old.survey[role])
        self._in_force = new
        for note in dict.fromkeys(notes):
            self._notes.append(note)
            self._say(note)

    def _grants(self, profile: Profile, survey: Survey) -> _Grants:
        grants = _Grants(profile, survey, {})
        return grants._replace(mounts={role: registry.file_mounts(self._grantee(grants, role)) for role in self._roles})

    def _grantee(self, grants: _Grants, role: Role) -> Grantee:
        return replace(self._start, profile=grants.profile, role=role, survey=grants.survey)

    def _change_to(self, grants: _Grants) -> list[str]:
        changers = self._changers.items()
        return [
            note for role, each in changers for note in each.change(self._grantee(grants, role), grants.mounts[role])
        ]

    def _change_back(self, grants: _Grants) -> None:
        try:
            self._change_to(grants)
        except LaunchError as error:
            cause = f"A change of the grants failed and could not be taken back, so the launch was ended. {error.cause}"
            for sandbox in self._services.sandboxes.values():
                sandbox.kill()
            self._services.later(functools.partial(self._services.end, LaunchError(cause, "Start again.")))

    def _say(self, message: str) -> None:
        self._services.later(functools.partial(self._services.say, message))


def _with_files_of(wanted: Profile, running: Profile) -> Profile:
    """Return the running profile with the other's files and projects. Its programs and exchange folder stay."""
    agent = running.agent and replace(running.agent, files=wanted.agent.files if wanted.agent else Files())
    app = replace(running.app, files=wanted.app.files)
    return replace(running, app=app, agent=agent, projects=wanted.projects, added=wanted.added)
