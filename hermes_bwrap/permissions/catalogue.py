"""Every permission. A new one is a file beside this and an entry here."""

from pathlib import Path

from hermes_bwrap.permissions import (
    browser,
    debug,
    exchange,
    files,
    limits,
    links,
    microphone,
    network,
    notifications,
    speakers,
)
from hermes_bwrap.permissions.base import Holder
from hermes_bwrap.profile.model import Profile, Role
from hermes_bwrap.sandbox.plan import Piece

PERMISSIONS = (
    exchange.PERMISSION,
    files.PERMISSION,
    network.PERMISSION,
    links.PERMISSION,
    notifications.PERMISSION,
    speakers.PERMISSION,
    microphone.PERMISSION,
    browser.PERMISSION,
    debug.PERMISSION,
    limits.PERMISSION,
)
_NOWHERE = Path("/nonexistent")


def roles(profile: Profile) -> tuple[Role, ...]:
    return ("app", "agent") if profile.agent else ("app",)


def granted(holder: Holder) -> Piece:
    return sum((permission.piece(holder) for permission in PERMISSIONS), Piece())


def check(profile: Profile) -> None:
    """Refuse a grant that cannot be given, before anything starts or is saved."""
    if profile.agent and profile.agent.mode == "attach":
        from hermes_bwrap.agent.attached import refuse_unenforceable

        refuse_unenforceable(profile)
    with files.surveyed(profile, _NOWHERE):
        for role in roles(profile):
            granted(unlaunched(profile, role))


def unlaunched(profile: Profile, role: Role) -> Holder:
    """For questions about a sandbox that is not being started."""
    return Holder(profile, role, _NOWHERE)
