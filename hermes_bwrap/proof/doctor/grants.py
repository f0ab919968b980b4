"""Check whether the profile's grants can be given."""

from collections.abc import Iterator
from dataclasses import replace

from hermes_bwrap.launch import backends
from hermes_bwrap.permissions.availability import available, without_desktop
from hermes_bwrap.permissions.reporting import left_out
from hermes_bwrap.profile.model import Files, Network, Profile
from hermes_bwrap.proof.doctor.report import Report


def examine(report: Report, profile: Profile) -> None:
    plain = without_desktop(profile)  # what those need is told by their own checks, with this system's packages
    report.attempt("grants", lambda: _grants(report, plain))
    if report.obstacle("grants"):
        for single in _one_by_one(plain):
            with report.catching("grants"):
                backends.check(single)


def _grants(report: Report, profile: Profile) -> str:
    _, unavailable = available(profile)
    for grant in unavailable:
        report.add("grants", left_out(grant.error.cause, grant.error.fix))
    backends.check(profile)
    return "each of the others can be given" if unavailable else "each can be given"


def _one_by_one(profile: Profile) -> Iterator[Profile]:
    """Yield profiles with one path or one network table each, since a launch stops at the first grant that is wrong."""
    bare = profile
    for role in profile.roles:
        bare = _with(bare, role, files=Files(deny=getattr(profile, role).files.deny), network=Network())
    for role in profile.roles:
        settings = getattr(profile, role)
        yield _with(bare, role, network=settings.network)
        for kind in ("read", "write"):
            for path in getattr(settings.files, kind):
                yield _with(bare, role, files=Files(deny=settings.files.deny, **{kind: (path,)}))


def _with(profile: Profile, role: str, **tables: Files | Network) -> Profile:
    return replace(profile, **{role: replace(getattr(profile, role), **tables)})
