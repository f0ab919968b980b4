"""After a grant or a revoke, say where it does less than the user might expect."""

import contextlib
from collections.abc import Iterator, Sequence

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions import registry
from hermes_bwrap.permissions.availability import available
from hermes_bwrap.permissions.files.survey import take_survey
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.profile.editor import Edit
from hermes_bwrap.profile.model import Profile, Role

IN_FORCE = "The running launch has the new"  # how `grant` starts to say that no restart is needed


def caveats(profile: Profile, role: Role, edits: Sequence[Edit]) -> Iterator[str]:
    survey = None
    with contextlib.suppress(LaunchError):  # another grant has gone bad, which the next launch will say
        profile, left_out = available(profile)
        yield from (grant.notice for grant in left_out)
        survey = take_survey(profile)
    for reports in registry.reports():
        with contextlib.suppress(LaunchError):
            yield from reports.caveats(Grantee(profile, role, survey=survey), edits)
