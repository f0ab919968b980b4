"""`doctor`: check whether this machine can run a target. It downloads and installs nothing, and makes no home."""

from hermes_bwrap.permissions.registry import load_profile
from hermes_bwrap.profile.model import Profile
from hermes_bwrap.proof.doctor import desktop, grants, namespaces, programs, storage, targets
from hermes_bwrap.proof.doctor.report import Report


def examine(target: str) -> Report:
    """Run every check and return the report. Call it on the main thread, since it starts sandboxes."""
    report, loaded = Report(), list[Profile]()

    def load() -> str:
        loaded.append(load_profile(target))
        return f"{loaded[0].name} is valid"

    report.attempt("profile", load)
    profile = loaded[0] if loaded else None
    programs.examine(report)
    namespaces.examine(report, profile)
    desktop.examine(report, profile)
    storage.examine(report, profile)
    if profile:
        grants.examine(report, profile)
        targets.examine(report, profile)
    else:
        for name in ("grants", "app", "agent"):
            report.skip(name, "profile")
    return report
