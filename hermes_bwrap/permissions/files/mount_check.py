"""Confirm that bwrap mounted what was surveyed, and watch the masks while the sandbox runs."""

import os
from collections.abc import Iterator

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.files.paths import identify
from hermes_bwrap.permissions.files.view import Access, FileView, Rule, WatchedPath
from hermes_bwrap.permissions.permission import LaunchServices, RunningSandbox
from hermes_bwrap.profile.directories import ancestors
from hermes_bwrap.sandbox import mountinfo
from hermes_bwrap.text import escaped


def guard(view: FileView, services: LaunchServices, sandbox: RunningSandbox, is_strict: bool = True) -> None:
    """Start watching the masks, and then confirm the mounts. In that order, no change can fall between the two.

    With `is_strict`, a lost mask is never put back.
    """
    planned = set(sandbox.plan.mounts) if view.rules else set()
    rules = {m.target: view.rules[m.target] for m in view.mounts() if m in planned and m.target in view.rules}
    # A private .git or submodule takes the place of the read-only one. It is another file, but must not be lost either.
    private = {path: rule for path, rule in view.rules.items() if rule.access is Access.READ and rule.may_go}
    _watch(view, rules | private, services, sandbox, is_strict)
    if rules:
        assert sandbox.pid is not None
        confirm(rules, sandbox.pid)
        for path in private.keys() - _mount_points(sandbox.pid).values():
            raise _replaced(path)


def confirm(rules: dict[str, Rule], pid: int) -> None:
    """Raise unless each mount is the file that was surveyed. bwrap mounts by name, and a file can be replaced."""
    mount_points = _mount_points(pid)
    for path, rule in rules.items():
        if not _is_mounted(path, rule, pid, mount_points):
            raise _replaced(path)


def _replaced(path: str) -> LaunchError:
    return LaunchError(
        f"{escaped(path)} was replaced while the sandbox was being built.", "Check what is there now, and start again."
    )


def _is_mounted(path: str, rule: Rule, pid: int, mount_points: dict[int, str]) -> bool:
    try:
        descriptor = os.open(f"/proc/{pid}/root{path}", os.O_PATH | os.O_NOFOLLOW)
    except OSError:
        return False
    try:
        if mount_points.get(_mount_id(descriptor)) != path:
            return False
        found = identify(path) if rule.access is Access.NONE else os.fstat(descriptor)
        return found is not None and rule.checked is not None and os.path.samestat(found, rule.checked)
    finally:
        os.close(descriptor)


def _mount_id(descriptor: int) -> int:
    with open(f"/proc/self/fdinfo/{descriptor}") as info:
        return int(info.read().partition("mnt_id:")[2].split()[0])


def _mount_points(pid: int) -> dict[int, str]:
    try:
        return mountinfo.mount_points(pid)
    except OSError as error:
        raise LaunchError(f"The sandbox's mounts cannot be checked: {error.strerror}.", "Start again.") from None


def _watch(
    view: FileView, rules: dict[str, Rule], services: LaunchServices, sandbox: RunningSandbox, is_strict: bool
) -> None:
    wanted = list(_to_watch(view, rules, sandbox.plan.host_paths, is_strict))
    if not wanted:
        return
    from hermes_bwrap.permissions.files.mask_watch import MaskWatch, hide_again

    def broken(error: LaunchError) -> None:
        services.later(lambda: services.end(error))
        sandbox.kill()  # an orderly close would leave it seconds in which to read the file

    def hide(path: str) -> bool:
        is_hidden = hide_again(sandbox.pid, path)
        if is_hidden and path not in told:
            told.add(path)
            moment = f"{sandbox.plan.part} could open it for a moment"
            services.later(lambda: services.say(f"{escaped(path)} was made anew, and is hidden again; {moment}."))
        return is_hidden

    told: set[str] = set()
    services.stack.enter_context(MaskWatch(wanted, broken, hide)).start()


def _to_watch(
    view: FileView, rules: dict[str, Rule], host_paths: frozenset[str], is_strict: bool
) -> Iterator[WatchedPath]:
    def can_hide(path: str) -> bool:
        """If the sandbox could rename the folder, the next launch would not find what it is to hide."""
        folder = os.path.dirname(path)
        return not is_strict and view.writer_of(folder) in (None, folder) and os.path.isdir(folder)

    for path, rule in rules.items():
        narrows = rule.access is Access.NONE or (rule.access is Access.READ and view.around(path) is Access.WRITE)
        if narrows and (steps := _steps(path, host_paths)):
            may_hide = rule.access is Access.NONE or path in view.empty_submodules
            yield WatchedPath(steps, True, rule.may_go, may_hide and can_hide(path))
    for path in view.absent:
        if view.access(path) is not Access.NONE and (steps := _steps(path, host_paths)):
            yield WatchedPath(steps, False, True, path in view.to_hide and can_hide(path))


def _steps(path: str, host_paths: frozenset[str]) -> tuple[str, ...]:
    steps = tuple(ancestors(path))[::-1]
    return next((steps[index:] for index, step in enumerate(steps[:-1]) if step in host_paths), ())


def report_new_repositories(folders: set[str], services: LaunchServices) -> None:
    """Warn of each new .git. Nothing can stop `git init` in a writable folder without leaving a mount point there."""
    for folder in sorted(folders):
        if os.path.lexists(f"{folder}/.git"):
            services.say(
                f"{escaped(folder)}/.git was made during this launch, so the sandbox could write it. "
                "Read its config and hooks before you run git there."
            )
