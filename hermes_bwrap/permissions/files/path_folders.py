"""Keep the folders on the host's PATH read-only inside a writable grant, with what their programs load."""

import contextlib
import fcntl
import itertools
import os
import stat
from collections.abc import Iterator

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.files import reserved_paths
from hermes_bwrap.permissions.files.paths import follow, identify
from hermes_bwrap.permissions.files.view import Access, FileView, Rule
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.profile.directories import ancestors
from hermes_bwrap.sandbox import base
from hermes_bwrap.sandbox.plan import Plan, PlanFragment, variables
from hermes_bwrap.text import escaped

_REASON = "the host runs programs from it"
_INSTALLATIONS = ("node_modules", "vendor", ".venv", "venv")  # known by name, even before they exist
_MARKS = ("pyvenv.cfg", "conda-meta")  # of a Python environment under any name
_FIX = "Take it off PATH, or grant the folder around it for reading."


def seal(view: FileView) -> None:
    """Add the read-only rules. `HostCode` refuses the rest: a grant that is such a folder, or a link on the way."""
    folders = {follow(entry).real: entry for entry in reserved_paths.search_path("PATH")}
    for folder in list(filter(view.writer_of, folders)):
        _seal(view, folder, folders[folder])
        if not view.writer_of(folder):
            _seal_linked_programs(view, folder, folders[folder])


def _seal(view: FileView, path: str, entry: str) -> None:
    grant = view.writer_of(path)
    if grant is None or grant == path or _is_installation(grant):
        return
    steps = list(itertools.takewhile(lambda step: step != grant, ancestors(path)))
    part = next(filter(_is_installation, reversed(steps)), path)
    view.rules[part] = Rule(Access.READ, _REASON, identify(part))
    view.on_path[part] = entry


def _is_installation(folder: str) -> bool:
    return os.path.basename(folder) in _INSTALLATIONS or any(os.path.lexists(f"{folder}/{mark}") for mark in _MARKS)


def _seal_linked_programs(view: FileView, folder: str, entry: str) -> None:
    """Keep the targets of the folder's links read-only too.

    npm links the program of a workspace's package, which lies outside node_modules and loads its neighbours.
    """
    programs = []
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        programs = [each.path for each in itertools.islice(entries, reserved_paths.MAX_ENTRIES) if each.is_symlink()]
    for program in sorted(programs):
        real, links = follow(program)
        around = os.path.dirname(real)
        _seal(view, around if view.writer_of(real) not in (None, real, around) else real, entry)
        for path in filter(view.writer_of, (*links, real)):
            raise LaunchError(f"{escaped(program)} is on PATH, and {escaped(path)} behind it would be writable.", _FIX)


def with_granted_folders(grantee: Grantee, plan: Plan) -> Plan:
    """Return the plan with the granted folders of the host's PATH on its own, before or after the system's as there."""
    own = [variable.value for variable in plan.contents.variables if variable.name == "PATH"]
    if not own or not grantee.view.rules:
        return plan
    entries, system = reserved_paths.search_path("PATH"), base.SYSTEM_PATH.split(":")
    first_of_system = next((index for index, entry in enumerate(entries) if entry in system), len(entries))
    before, after = (
        [real for entry in part if grantee.view.shows(real := follow(entry).real) and ":" not in real]
        for part in (entries[:first_of_system], entries[first_of_system:])
    )
    if not before + after:
        return plan
    folders = [*own[-1].removesuffix(base.SYSTEM_PATH).split(":"), *before, *system, *after]
    search_path = ":".join(dict.fromkeys(filter(None, folders)))
    return plan.extended(PlanFragment(variables=variables("granted folders of your PATH", PATH=search_path)))


def not_yet_on_path(view: FileView, earlier: FileView) -> list[str]:
    """Return a sentence for each folder of the host's PATH that a running sandbox gets. Its own PATH cannot change."""
    folders = (follow(entry).real for entry in reserved_paths.search_path("PATH"))
    new = [folder for folder in folders if view.shows(folder) and not earlier.shows(folder)]
    return [f"{escaped(folder)} can be read now, and is on PATH inside after a restart." for folder in new]


def notice(part: str, entry: str) -> str:
    return (
        f"{escaped(part)} stays read-only, since {escaped(entry)} is on your PATH; take it off PATH to allow changes."
    )


@contextlib.contextmanager
def held(part: str, what: str = "is on PATH", fix: str = _FIX) -> Iterator[None]:
    """Make the folder if it is missing, since only what exists can be mounted, and remove it again if it stays empty.

    Removing it would lift another launch's mount, so each launch holds a shared lock on it. The last may not
    be the one that made it, and knows it by its sticky bit.
    """
    missing = list(itertools.takewhile(lambda step: not os.path.lexists(step), ancestors(part)))
    try:
        for step in reversed(missing):
            identify(os.path.dirname(step))  # refuses a link on the way
            with contextlib.suppress(FileExistsError):
                os.mkdir(step, 0o755 | stat.S_ISVTX)
        descriptor = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError as error:
        raise LaunchError(f"{escaped(part)} {what} and cannot be kept read-only: {error.strerror}.", fix) from None
    try:
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        yield
    finally:
        with contextlib.suppress(OSError):
            for step in itertools.takewhile(_is_placeholder, ancestors(part)):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                os.rmdir(step)
        os.close(descriptor)


def _is_placeholder(folder: str) -> bool:
    return os.lstat(folder).st_mode & (stat.S_ISVTX | stat.S_IWGRP | stat.S_IWOTH) == stat.S_ISVTX
