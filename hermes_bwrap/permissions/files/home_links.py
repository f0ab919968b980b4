"""Choose the grants that also answer to ~/... inside. The guest makes the links."""

import os
from pathlib import Path

from hermes_bwrap.agents.registry import AGENT
from hermes_bwrap.permissions.files.paths import inside
from hermes_bwrap.permissions.files.survey import exchange_folder
from hermes_bwrap.permissions.files.view import Access
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.profile.builtin import COMMAND


def preparations(grantee: Grantee) -> tuple[tuple[str, ...], ...]:
    """Return the guest's step. A kept home gets it even with no such grant, since it may have old links."""
    view, home = grantee.view, os.path.realpath(Path.home())
    tops = [path for path in view.granted(Access.READ, Access.WRITE) if not view.shows(os.path.dirname(path))]
    names = [path.removeprefix(f"{home}/") for path in tops if path.startswith(f"{home}/")]
    exchange = str(exchange_folder(grantee.profile)).removeprefix(f"{home}/")
    # The agent and its app must keep their own data.
    names = [name for name in names if name != exchange and not any(inside(name, own) for own in AGENT.secret_names)]
    is_kept = grantee.profile.name != COMMAND.name
    return (("guest.home_links", *([home, *names] if names else [])),) if names or is_kept else ()
