"""Give a running sandbox other file grants. Each new tree of mounts arrives in one step, with its masks in place."""

import contextlib
import errno
import functools
import os
import stat
from collections.abc import Callable, Collection, Iterator, Sequence

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.files import home_links, mount_check, mount_table
from hermes_bwrap.permissions.files.mount_table import Changes, Table
from hermes_bwrap.permissions.files.open_paths import ProcessPaths, open_paths
from hermes_bwrap.permissions.files.paths import identify, inside
from hermes_bwrap.permissions.files.view import Access, FileView, WatchedPath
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
        self._place = "/"  # the path of the latest step
        self._denied = set(grantee.view.granted(Access.NONE))
        self._still_watched: list[WatchedPath] = []  # masks in revoked folders that a process had open

    def change(self, grantee: Grantee, granted: Sequence[Mount]) -> list[str]:
        """Give it these mounts, and return a sentence for each path that it keeps in spite of that. It blocks.

        After a LaunchError a part may have been done, and not be watched: change back, or end the launch.
        """
        view, plan = grantee.view, self._without_grants.extended(PlanFragment(tuple(granted)))
        wanted, before = mount_table.table_of(plan, view), open_paths(self._sandbox.pid)
        try:
            changes = self._steps(wanted, before)
            refusals = self._apply(changes, wanted)
            self._deny_in_revoked_folders(view)
        except OSError as error:
            raise self._cannot(self._place, str(_REASONS.get(error.errno or 0, error.strerror))) from None
        # A path in a detached mount has lost its name.
        after = open_paths(self._sandbox.pid) if changes.narrowed else []
        said = {
            path: self._kept(path, changes, refusals[path], before if path in changes.detached else after)
            for path in changes.narrowed
        }
        kept = {path: sentence for path, sentence in said.items() if sentence}
        self._still_watched += [
            each._replace(steps=each.steps[-2:], covered=True, may_go=True, must_return=False)
            for each in self._watch.paths
            if (self._watch.is_strict or each.can_be_hidden_again)
            and any(inside(each.steps[-2], path) for path in kept)
        ]
        self._still_watched = [each for each in dict.fromkeys(self._still_watched) if not view.shows(each.steps[0])]
        self._watch.follow(view, plan, self._still_watched)
        mount_check.confirm_mounts(view, plan, self._sandbox, changes.covered)
        for preparation in home_links.preparations(grantee):
            self._sandbox.prepare(*preparation)
        self._services.later(self._handles.release)  # a hold may have ended meanwhile
        return list(kept.values())

    @contextlib.contextmanager
    def _step(self, path: str) -> Iterator[None]:
        """Lock the handles for one step only, so that a lost mask is put back between two."""
        self._place = path
        with self._handles.lock:
            if not self._handles.is_open:
                raise OSError(errno.ESRCH, "it has ended")
            yield
        os.sched_yield()

    def _steps(self, wanted: Table, processes: list[ProcessPaths]) -> Changes:
        handles = self._handles

        def can_detach(target: str) -> bool:
            if not handles.is_folder(target):  # no mask lies in it
                return True
            is_held = any(inside(path, target) for process in processes for path in process.untrusted_paths)
            return handles.can_detach(target) and (not is_held or isinstance(handles.table[target].mount, Hidden))

        with self._step("/"):
            return mount_table.changes(handles.table, wanted, can_detach)

    def _apply(self, changes: Changes, wanted: Table) -> dict[str, int | None]:
        """Carry out the steps. Return the error number for each narrowed path that could not be made read-only."""
        handles, trees, refusals = self._handles, {}, {}
        with contextlib.ExitStack() as stack:
            with self._step("/"):
                stack.callback(os.close, namespace := os.dup(handles.namespace))

            @functools.cache
            def root() -> int:
                stack.callback(os.close, writable := live_mounts.writable_root(namespace))
                return writable

            for path in changes.covered:  # first all that is likely to fail
                with self._step(path):
                    mounts = self._tree(path, changes.result, wanted)
                    self._make_mount_point(path, mounts[0].is_folder, root)
                stack.callback(os.close, tree := live_mounts.build(namespace, mounts))
                trees[path] = tree, mounts
            for path in changes.narrowed:
                with self._step(path):
                    handles.never_release(path, changes.result)
                    refusals[path] = self._end_writing(path, changes.result)
            for path, (tree, mounts) in trees.items():
                with self._step(path):
                    handles.cover(path, tree, changes.result)
                    read_only = (f"{path}/{mount.name}".rstrip("/") for mount in mounts if mount.is_read_only)
                    handles.release_later(each for each in read_only if changes.result[each].access is Access.WRITE)
            for path in changes.narrowed:
                with self._step(path):
                    handles.mask_in_covered_folders(path)
            for path in changes.detached:
                with self._step(path):
                    handles.detach(path)
                    self._remove_mount_point(path, root)
        return refusals

    def _deny_in_revoked_folders(self, view: FileView) -> None:
        """Mask each newly denied path that no grant shows: a process may still have a revoked folder around it."""
        denied = set(view.granted(Access.NONE))
        for path in denied - self._denied:
            with self._step(path):
                if not view.shows(folder := os.path.dirname(path)) and self._handles.mask_in_covered_folders(path):
                    self._still_watched.append(WatchedPath((folder, path), True, True, True))
        self._denied = denied

    def _cannot(self, path: str, reason: str) -> LaunchError:
        return LaunchError(f"{escaped(path)} cannot be changed for {self._sandbox.plan.part}: {reason}.", RESTART)

    def _tree(self, top: str, table: Table, wanted: Table) -> list[TreeMount]:
        mounts = []
        for target in sorted(target for target in table if inside(target, top)):
            name, (mount, checked) = target.removeprefix(top).lstrip("/"), table[target]
            if isinstance(mount, Hidden):
                mounts.append(
                    TreeMount(name, None, mount.folder if target in wanted else bool(self._handles.is_folder(target)))
                )
            elif not isinstance(mount, ReadOnly | Writable):
                raise self._cannot(top, f"it has a made-up {escaped(target)}")
            elif os.path.exists(mount.source) or not (isinstance(mount, ReadOnly) and mount.optional):
                checked = checked if target in wanted else identify(str(mount.source))
                is_read_only = isinstance(mount, ReadOnly) or self._handles.is_held(target)
                mounts.append(TreeMount(name, str(mount.source), os.path.isdir(mount.source), is_read_only, checked))
        return mounts

    def _end_writing(self, top: str, result: Table) -> int | None:
        """Make read-only what is no longer to be written, also for the processes that have it open.

        Return EBUSY if a file is open for writing, and EINVAL if the top is no mount of its own.
        """
        handles, writable = self._handles, [path for path, entry in result.items() if entry.access is Access.WRITE]

        def attempt(path: str, mount: int) -> int | None:
            try:
                if mount_table.access(result, path) is not Access.WRITE:
                    live_mounts.end_writing(handles.namespace, mount, not any(inside(each, path) for each in writable))
            except OSError as error:
                return error.errno
            return None

        errors = {}
        for path in {top, *(path for path, entry in handles.table.items() if entry.access is Access.WRITE)}:
            if inside(path, top):
                with contextlib.suppress(FileNotFoundError), handles.opened(path) as mount:
                    errors[path] = attempt(path, mount)
        earlier = [attempt(path, mount) for path, mount in handles.covered_in(top)]
        return errno.EBUSY if errno.EBUSY in (*errors.values(), *earlier) else errors.get(top)

    @contextlib.contextmanager
    def _own_folder(self, path: str, root: Callable[[], int]) -> Iterator[tuple[int, str] | None]:
        """Yield the root or the scratch folder in which the path lies, with its name there. Never a host's folder."""
        entry = mount_table.above(self._handles.table, path)
        if entry and isinstance(entry.mount, Scratch):
            with self._handles.opened(entry.mount.target) as folder:
                yield folder, path.removeprefix(f"{entry.mount.target}/")
        else:
            yield None if entry else (root(), path.lstrip("/"))

    def _make_mount_point(self, path: str, is_folder: bool, root: Callable[[], int]) -> None:
        if path not in self._handles.table:
            with self._own_folder(path, root) as place:
                if place:
                    live_mounts.make_mount_point(*place, is_folder)

    def _remove_mount_point(self, path: str, root: Callable[[], int]) -> None:
        """Remove it, since an empty file or folder would mislead."""
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack, self._own_folder(path, root) as place:
            if place:
                folder, name = os.path.split(place[1])
                stack.callback(os.close, parent := live_mounts.open_below(place[0], folder))
                is_folder = stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode)
                (os.rmdir if is_folder else os.unlink)(name, dir_fd=parent)

    def _kept(self, top: str, changes: Changes, refusal: int | None, processes: list[ProcessPaths]) -> str:
        """Return a sentence on what keeps more of the path than it is to have, or nothing."""
        now, was_writable = mount_table.access(changes.result, top), changes.narrowed[top] is Access.WRITE
        can_write = refusal == errno.EBUSY or (was_writable and refusal is not None)

        def holds(process: ProcessPaths) -> bool:
            """Return whether it keeps access. From a folder that stays granted, it can still go up into the rest."""
            lost = (path for path in process.untrusted_paths if mount_table.access(changes.result, path) is now)
            is_inside = any(inside(path, top) for path in (*lost, *process.untrusted_folders))
            return process.has_own_mounts or (is_inside and (can_write or now is Access.NONE))

        found = list(filter(holds, processes))
        if not found and refusal != errno.EBUSY:
            return ""
        can_write |= was_writable and any(process.has_own_mounts for process in found)
        names = listed(process.name for process in found) or "a process that has a file there open for writing"
        return (
            f"In the sandbox of {self._sandbox.plan.part}, {escaped(top)} is still open in {names}, "
            f"which can {'change' if can_write else 'read'} it. End that, or restart the launch."
        )
