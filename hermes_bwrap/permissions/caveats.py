"""After a grant or a revoke: where it does less than its words suggest."""

import contextlib
from collections.abc import Iterator, Sequence

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions import browser, files
from hermes_bwrap.permissions.availability import available
from hermes_bwrap.permissions.base import Holder
from hermes_bwrap.permissions.catalogue import unlaunched
from hermes_bwrap.profile import values
from hermes_bwrap.profile.editing import Edit, Remove
from hermes_bwrap.profile.model import Profile, Role

DEFAULT_PORT = 443


def caveats(profile: Profile, role: Role, edits: Sequence[Edit]) -> Iterator[str]:
    for edit in edits:
        if edit.key.endswith(".browser") and edit.value and not browser.find_program():
            yield "No Chromium was found. Unless Hermes has one among its own tools, install Chromium or Chrome."
        if edit.key.endswith("network.allow"):
            yield from _of_host(unlaunched(profile, role), edit)
    with contextlib.suppress(LaunchError):  # another grant has gone bad, which the next launch will say
        profile, left_out = available(profile)
        yield from (grant.notice for grant in left_out)
        holder = unlaunched(profile, role)
        for edit in edits:
            if edit.key.endswith(("files.read", "files.write")):
                yield from _of_path(holder, edit)
        if any(".files." in edit.key and not isinstance(edit, Remove) for edit in edits):
            yield from files.remarks(holder)
            yield from files.path_notices(holder)


def _of_path(holder: Holder, edit: Edit) -> Iterator[str]:
    path, revoked = values.granted_path(edit.value), isinstance(edit, Remove)
    if (revoked or edit.key.endswith("read")) and files.can_write(holder, path):
        yield f"{edit.value} can still be read and changed, through a grant for writing."
    elif revoked and files.sees(holder, path):
        yield f"{edit.value} can still be read, through another grant."


def _of_host(holder: Holder, edit: Edit) -> Iterator[str]:
    from hermes_bwrap.network.rules import Destination, decide
    from hermes_bwrap.permissions.network.egress import policy

    for rule in values.host_rules([edit.value]):
        if "*" not in rule.host:
            port = rule.port if isinstance(rule.port, int) else DEFAULT_PORT
            decision = decide(policy(holder), Destination(rule.host, port))
            if decision.allowed == isinstance(edit, Remove):
                yield f"{rule} {'can still' if decision.allowed else 'cannot'} be reached: {decision.reason}."
