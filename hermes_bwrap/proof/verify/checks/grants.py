"""The rows of `verify` for what the profile gives away, and for the modes that are weaker than a sandbox."""

import os
from collections.abc import Iterator

from hermes_bwrap.launch.backends.attach.settings import CAVEAT
from hermes_bwrap.permissions import registry
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.profile.model import Profile

_WEAKER_MODES = {
    "attach": f"The agent runs outside any sandbox of ours. {CAVEAT}",
    "container": "The agent runs in a container, under its engine's rules and without our seccomp filter.",
}
_AS_ROOT = "Started by root, the sandboxes are user 0 to the kernel and weaker. Use a plain user."


def grants(profile: Profile) -> Iterator[tuple[str, str, str]]:
    """Yield the part, the name and the detail of each row."""
    for role in profile.roles if profile.has_agent_home else profile.roles[:1]:
        for reports in registry.reports():
            yield from ((role, name, detail) for name, detail in reports.granted(Grantee(profile, role)))
    if profile.agent and profile.agent.mode in _WEAKER_MODES:
        yield "agent", "mode", _WEAKER_MODES[profile.agent.mode]
    if os.geteuid() == 0:
        yield "launcher", "root", _AS_ROOT
