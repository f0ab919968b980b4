"""Confirm that bwrap mounted what was surveyed, and watch the masks while the sandbox runs."""

import contextlib
import functools
import os
import threading
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Self

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.files import stale_sockets
from hermes_bwrap.permissions.files.paths import identify, inside
from hermes_bwrap.permissions.files.view import Access, FileView, Rule, WatchedPath
from hermes_bwrap.permissions.permission import LaunchServices, RunningSandbox
from hermes_bwrap.profile.directories import ancestors
from hermes_bwrap.sandbox import mountinfo
from hermes_bwrap.sandbox.plan import Plan, ReadOnly, Writable
from hermes_bwrap.text import escaped

if TYPE_CHECKING:
    from hermes_bwrap.permissions.files.mount_handles import MountHandles


class Watch:
    """Watches one sandbox's masks for the time of a `with` block. Without `handles`, a lost mask is never put back."""

    def __init__(
        self, services: LaunchServices, sandbox: RunningSandbox, handles: "MountHandles | None" = None
    ) -> None:
        self._services, self._sandbox, self._handles = services, sandbox, handles
        self.is_strict = handles is None
        self.paths: list[WatchedPath] = []
        self._running: contextlib.ExitStack | None = contextlib.ExitStack()
        self._lock = threading.Lock()
        self._told: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            if self._running:
                self._running.close()
            self._running = None

    def follow(self, view: FileView, plan: Plan, more: Iterable[WatchedPath] = ()) -> None:
        """Watch this plan's masks in place of the earlier ones. Confirm the mounts afterwards, to miss no change."""
        rules = _mounted_rules(view, plan) | _replaced_rules(view, plan)
        paths = [*_to_watch(view, rules, plan.host_paths, self.is_strict), *more]
        with self._lock, contextlib.ExitStack() as stack:
            if self._running is None:
                return
            if paths:
                from hermes_bwrap.permissions.files.mask_watch import MaskWatch

                stack.enter_context(MaskWatch(paths, self._broken, functools.partial(self._put_back, view))).start()
            self._running.close()
            self._running, self.paths = stack.pop_all(), paths

    def _broken(self, error: LaunchError) -> None:
        self._services.later(lambda: self._services.end(error))
        self._sandbox.kill()  # an orderly close would leave it seconds in which to read the file

    def _put_back(self, view: FileView, path: str) -> bool:
        """Protect what has taken a watched path's name, and return whether that is done."""
        if path in view.stale_sockets and not stale_sockets.needs_mask(path, self._sandbox.pid):
            return True
        is_read_only = _is_read_only_file(view, path)
        if not self._handles or not (self._handles.protect_again if is_read_only else self._handles.hide_again)(path):
            return False
        if path not in self._told:
            self._told.add(path)
            now, gap = ("read-only", "change") if is_read_only else ("hidden", "open")
            moment = f"{self._sandbox.plan.part} could {gap} it for a moment"
            message = f"{escaped(path)} was made anew, and is {now} again; {moment}."
            self._services.later(lambda: self._services.say(message))
        return True


def guard(
    view: FileView, services: LaunchServices, sandbox: RunningSandbox, handles: "MountHandles | None" = None
) -> Watch:
    """Start watching the masks, and then confirm the mounts."""
    watch = services.stack.enter_context(Watch(services, sandbox, handles))
    if view.rules or view.absent:
        watch.follow(view, sandbox.plan)
        confirm_mounts(view, sandbox.plan, sandbox, ["/"])
    return watch


def _is_read_only_file(view: FileView, path: str) -> bool:
    """Return whether the profile keeps this file read-only. The host may run one that is so for another reason."""
    rule = view.rules.get(path)
    return bool(rule and rule.access is Access.READ and not (rule.is_folder or rule.may_go or path in view.on_path))


def _mounted_rules(view: FileView, plan: Plan) -> dict[str, Rule]:
    planned = set(plan.mounts)
    return {m.target: view.rules[m.target] for m in view.mounts() if m in planned and m.target in view.rules}


def _replaced_rules(view: FileView, plan: Plan) -> dict[str, Rule]:
    """Return the rules in whose place another file is mounted, as a private .git is. They must not be lost either."""
    own = set(view.mounts())
    others = (mount.target for mount in plan.mounts if mount not in own and isinstance(mount, ReadOnly | Writable))
    return {target: view.rules[target] for target in others if target in view.rules}


def confirm_mounts(view: FileView, plan: Plan, sandbox: RunningSandbox, folders: Collection[str]) -> None:
    """Raise unless the view's mounts in these folders are there."""
    rules, replaced = (
        {path: rule for path, rule in found.items() if any(inside(path, folder) for folder in folders)}
        for found in (_mounted_rules(view, plan), _replaced_rules(view, plan))
    )
    if rules or replaced:
        assert sandbox.pid is not None
        confirm(rules, sandbox.pid)
        for path in replaced.keys() - _mount_points(sandbox.pid).values():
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


def _to_watch(
    view: FileView, rules: dict[str, Rule], host_paths: frozenset[str], is_strict: bool
) -> Iterator[WatchedPath]:
    def can_hide(path: str) -> bool:
        """Return whether a file that appears at this path can be masked while the sandbox runs.

        If the sandbox could rename the folder, the next launch would not find what it is to hide.
        """
        folder = os.path.dirname(path)
        return not is_strict and view.writer_of(folder) in (None, folder) and os.path.isdir(folder)

    for path, rule in rules.items():
        narrows = rule.access is Access.NONE or (rule.access is Access.READ and view.around(path) is Access.WRITE)
        if narrows and (steps := _steps(path, host_paths)):
            is_file = _is_read_only_file(view, path)
            may_hide = is_file or rule.access is Access.NONE or path in view.empty_submodules
            yield WatchedPath(steps, True, rule.may_go, may_hide and can_hide(path), is_file)
    for path in view.stale_sockets:  # as with any new socket, its folder is not pinned
        yield WatchedPath((os.path.dirname(path), path), True, True, True)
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
