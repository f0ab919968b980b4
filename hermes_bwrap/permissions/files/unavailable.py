"""Find what keeps a path from being given today: it is gone, unreadable, not a file, or on a mount that has failed."""

import os
import stat

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.files.refusals import refuse_forbidden
from hermes_bwrap.permissions.files.survey import file_or_folder
from hermes_bwrap.profile.directories import ancestors
from hermes_bwrap.text import escaped

_EXCHANGE_FIX = "Set app.exchange to another folder, or to false."


def to_grant(real: str) -> LaunchError | None:
    """Return why the path cannot be granted today, or None if it can. Raise if it could never be granted."""
    try:
        is_folder = stat.S_ISDIR(file_or_folder(real).st_mode)
        os.statvfs(real)  # unlike stat, it is not answered from a cache when a mount's server has gone
        if any(os.access(real, mode) for mode in ([os.X_OK] if is_folder else [os.R_OK, os.W_OK])):
            return None
        reason = "you may not open it"
    except LaunchError as error:
        refuse_forbidden([real])
        return error
    except OSError as error:
        reason = str(error.strerror)
    refuse_forbidden([real])
    return LaunchError(
        f"{escaped(real)} cannot be granted: {reason}.", "Check its mode and its disk, or drop the grant."
    )


def to_exchange(real: str) -> LaunchError | None:
    """Return what keeps this from being the exchange folder, which a launch makes if it is missing."""
    existing = next(step for step in ancestors(real) if os.path.lexists(step))
    if os.path.isdir(existing) and (not to_grant(real) if existing == real else os.access(existing, os.W_OK | os.X_OK)):
        return None
    refuse_forbidden([real])
    return cannot_exchange(real, f"{escaped(existing)} is not a folder that you can write to")


def cannot_exchange(real: str, reason: str) -> LaunchError:
    return LaunchError(f"The exchange folder {escaped(real)} cannot be made: {reason}.", _EXCHANGE_FIX)
