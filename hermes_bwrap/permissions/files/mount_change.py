"""Give a running sandbox other file grants. Each new tree of mounts arrives in one step, with its masks in place."""

import contextlib
import errno
import os
import stat
from collections.abc import Collection, Sequence

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.files import home_links, mount_check, mount_table
from hermes_bwrap.permissions.files.holders import Holder, holders
from hermes_bwrap.permissions.files.mount_table import Changes, Table
from hermes_bwrap.permissions.files.paths import identify, inside
from hermes_bwrap.permissions.files.view import Access, WatchedPath
from hermes_bwrap.permissions.permission import Grantee, LaunchServices
from hermes_bwrap.permissions.reporting import listed
from hermes_bwrap.records import replace
from hermes_bwrap.sandbox import live_mounts
from hermes_bwrap.sandbox.live_mounts import TreeMount
from hermes_bwrap.sandbox.plan import Hidden, Mount, PlanFragment, ReadOnly, Scratch, Writable
from hermes_bwrap.text import escaped

RESTART = "Restart it for this to take effect."
_REASONS = {
    errno.ENOSYS: "that needs Linux 5.12",
    errno.ESTALE: "a file was replaced meanwhile",
    errno.ELOOP: "there is a link on the way",
}


class MountChanger:
    """Changes one sandbox's grants. `granted` are the mounts that they gave it at its start."""

    def __init__(self, grantee: Grantee, granted: Collection[Mount], services: LaunchServices) -> None:
        self._sandbox, self._handles, self._watch = services.mounted[grantee.role]
        self._services, plan = services, self._sandbox.plan
        fixed = tuple(mount for mount in plan.contents.mounts if mount not in granted)
        self._without_grants = replace(plan, contents=replace(plan.contents, mounts=fixed))
        self._still_watched: list[WatchedPath] = []  # masks in revoked folders that a process had open

    def change(self, grantee: Grantee, granted: Sequence[Mount]) -> list[str]:
        """Give it these mounts, and return a sentence for each path that it keeps in spite of that. It blocks.

        After a LaunchError a part may have been done, and not be watched: change back, or end the launch.
        """
        handles, view = self._handles, grantee.view
        plan = self._without_grants.extended(PlanFragment(tuple(granted)))
        wanted, before = mount_table.table_of(plan, view), holders(self._sandbox.pid)

        def can_detach(target: str) -> bool:
            is_held = any(holder.holds(lambda path: inside(path, target)) for holder in before)
            return handles.can_detach(target) and (not is_held or isinstance(handles.table[target].mount, Hidden))

        with handles.lock:
            if not handles.is_open:
                return []
            changes = mount_table.changes(handles.table, wanted, can_detach)
            refusals = self._apply(changes, wanted)
        after = holders(self._sandbox.pid) if changes.narrowed else []
        kept = {path: words for path in changes.narrowed if (words := self._kept(path, changes, refusals, after))}
        watched = [each for each in self._watch.paths if self._watch.is_strict or each.can_be_hidden_again]
        self._still_watched += [
            each._replace(steps=each.steps[-2:], covered=True, may_go=True, must_return=False)
            for each in watched
            if any(inside(each.steps[-2], path) for path in kept)
        ]
        self._still_watched = [each for each in dict.fromkeys(self._still_watched) if not view.shows(each.steps[0])]
        self._watch.follow(view, plan, self._still_watched)
        mount_check.confirm_mounts(view, plan, self._sandbox, changes.covered)
        for preparation in home_links.preparations(grantee):
            self._sandbox.prepare(*preparation)
        self._services.later(handles.release)  # a hold may have ended meanwhile
        return list(kept.values())

    def _apply(self, changes: Changes, wanted: Table) -> dict[str, int | None]:
        """Carry out the steps. Return the error number for each narrowed path that could not be made read-only."""
        handles, path = self._handles, ""
        try:
            with contextlib.ExitStack() as stack:
                trees, refusals = {}, {}
                for path in changes.covered:  # first all that is likely to fail
                    mounts = self._tree(path, changes.result, wanted)
                    stack.callback(os.close, tree := live_mounts.build(handles.namespace, mounts))
                    self._make_mount_point(path, mounts[0].is_folder)
                    trees[path] = tree, mounts
                for path in changes.narrowed:
                    handles.never_release(path)
                    refusals[path] = self._end_writing(path)
                for path, (tree, mounts) in trees.items():
                    handles.cover(path, tree, changes.result)
                    read_only = (f"{path}/{mount.name}".rstrip("/") for mount in mounts if mount.is_read_only)
                    handles.release_later(each for each in read_only if changes.result[each].access is Access.WRITE)
                for path in changes.narrowed:
                    for target in handles.in_covered_folders(path):
                        handles.mask(target)
                for path in changes.detached:
                    handles.detach(path)
                    self._remove_mount_point(path)
        except OSError as error:
            reason = _REASONS.get(error.errno or 0, error.strerror)
            raise self._cannot(path, str(reason)) from None
        return refusals

    def _cannot(self, path: str, reason: str) -> LaunchError:
        return LaunchError(f"{escaped(path)} cannot be changed for {self._sandbox.plan.part}: {reason}.", RESTART)

    def _tree(self, top: str, table: Table, wanted: Table) -> list[TreeMount]:
        mounts = []
        for target in sorted(target for target in table if inside(target, top)):
            name, (mount, checked) = target.removeprefix(top).lstrip("/"), table[target]
            if isinstance(mount, Hidden):
                mounts.append(TreeMount(name, None, mount.folder if target in wanted else self._is_folder(target)))
            elif not isinstance(mount, ReadOnly | Writable):
                raise self._cannot(top, f"it has a made-up {escaped(target)}")
            elif os.path.exists(mount.source) or not (isinstance(mount, ReadOnly) and mount.optional):
                checked = checked if target in wanted else identify(str(mount.source))
                is_read_only = isinstance(mount, ReadOnly) or self._handles.is_held(target)
                mounts.append(TreeMount(name, str(mount.source), os.path.isdir(mount.source), is_read_only, checked))
        return mounts

    def _is_folder(self, path: str) -> bool:
        with self._handles.opened(path) as found:
            return stat.S_ISDIR(os.fstat(found).st_mode)

    def _end_writing(self, path: str) -> int | None:
        """Make the path read-only also for the processes that have it open. Return the error's number if that fails."""

        def attempt(mount: int) -> int | None:
            try:
                live_mounts.end_writing(self._handles.namespace, mount)
            except OSError as error:
                return error.errno
            return None

        # A covered folder that is no mount of its own lies in one of the others, or gets a mask.
        earlier = [*map(attempt, self._handles.covered_in(path)), *map(attempt, self._handles.in_covered_folders(path))]
        with self._handles.opened(path) as found:
            current = attempt(found)
        return errno.EBUSY if errno.EBUSY in earlier else current

    def _own_folder(self, path: str, stack: contextlib.ExitStack) -> tuple[int, str] | None:
        """Return the root or the scratch folder in which the path lies, with its name there. Never a host's folder."""
        entry = mount_table.above(self._handles.table, path)
        if entry is None:
            stack.callback(os.close, root := live_mounts.writable_root(self._handles.namespace))
            return root, path.lstrip("/")
        if isinstance(entry.mount, Scratch):
            folder = entry.mount.target
            return stack.enter_context(self._handles.opened(folder)), path.removeprefix(f"{folder}/")
        return None

    def _make_mount_point(self, path: str, is_folder: bool) -> None:
        with contextlib.ExitStack() as stack:
            if path not in self._handles.table and (place := self._own_folder(path, stack)):
                live_mounts.make_mount_point(*place, is_folder)

    def _remove_mount_point(self, path: str) -> None:
        """Remove it, since an empty file or folder would mislead."""
        with contextlib.ExitStack() as stack, contextlib.suppress(OSError):
            if place := self._own_folder(path, stack):
                folder, name = os.path.split(place[1])
                stack.callback(os.close, parent := live_mounts.open_below(place[0], folder))
                is_folder = stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode)
                (os.rmdir if is_folder else os.unlink)(name, dir_fd=parent)

    def _kept(self, path: str, changes: Changes, refusals: dict[str, int | None], processes: list[Holder]) -> str:
        """Return a sentence on what keeps more of the path than it is to have, or nothing."""
        now, was_writable = mount_table.access(changes.result, path), changes.narrowed[path] is Access.WRITE
        can_write = refusals[path] == errno.EBUSY or (was_writable and refusals[path] is not None)

        def is_lost(each: str) -> bool:
            is_kept = can_write or now is Access.NONE
            return is_kept and inside(each, path) and mount_table.access(changes.result, each) is now

        found = [process for process in processes if process.holds(is_lost)]
        if not found and refusals[path] != errno.EBUSY:
            return ""
        can_write |= was_writable and any(process.has_own_mounts for process in found)
        names = listed(process.name for process in found) or "a process that has a file there open for writing"
        return (
            f"In the sandbox of {self._sandbox.plan.part}, {escaped(path)} is still open in {names}, "
            f"which can {'change' if can_write else 'read'} it. End that, or restart the launch."
        )
