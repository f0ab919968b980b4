"""Turn a plan's mounts into what an engine takes: bind mounts of paths that exist."""

from pathlib import Path

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.sandbox.mountinfo import mount_points
from hermes_bwrap.sandbox.plan import Hidden, Plan, ReadOnly, Text, Writable

# The other generated files describe a user that the image does not have.
_MADE_UP_FILES = ("/etc/gitconfig", "/etc/ssh/ssh_config")
_FIX = 'Grant less, or set agent.mode to "sandbox".'


def binds(plan: Plan, folder: Path) -> list[ReadOnly | Writable]:
    """Return the plan's mounts as bind mounts. Generated files and masks are written to `folder`."""
    _refuse_what_would_not_hold(plan)
    folder.mkdir(0o700)
    (folder / "hidden-folder").mkdir(0o400)  # not searchable, or git would take the files in it for deleted
    (folder / "hidden-file").touch(0)  # opening it fails, where an empty file would mislead
    found: list[ReadOnly | Writable] = []
    for mount in plan.mounts:
        match mount:
            case ReadOnly() | Writable():
                found.append(mount)
            case Hidden():
                mask = folder / ("hidden-folder" if mount.folder else "hidden-file")
                found.append(ReadOnly(mount.target, mount.reason, mask))
            case Text() if mount.target in _MADE_UP_FILES:
                file = folder / Path(mount.target).name
                file.write_text(mount.content)
                found.append(ReadOnly(mount.target, mount.reason, file))
    return found


def _refuse_what_would_not_hold(plan: Plan) -> None:
    mounts, on_host = plan.mounts, list(mount_points().values())
    for mount in mounts:
        # Unlike bwrap, an engine leaves the mounts below a read-only one writable.
        if isinstance(mount, ReadOnly) and (below := _first_below(str(mount.source), on_host)):
            raise LaunchError(f"A container cannot keep {mount.source} read-only, as {below} is mounted in it.", _FIX)
        if isinstance(mount, Hidden) and (below := _first_below(mount.target, [each.target for each in mounts])):
            raise LaunchError(f"A container cannot be given {below} while {mount.target} is hidden.", _FIX)


def _first_below(folder: str, paths: list[str]) -> str | None:
    return next((path for path in paths if path.startswith(f"{folder}/")), None)
