"""Descriptors of one running sandbox's mounts. Names would not do, since it can rename the folders in its /tmp."""

import contextlib
import errno
import os
import stat
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Self

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.files import mount_table
from hermes_bwrap.permissions.files.mount_table import Entry, Table
from hermes_bwrap.permissions.files.paths import inside
from hermes_bwrap.permissions.files.view import Access, FileView
from hermes_bwrap.permissions.permission import LaunchServices, RunningSandbox
from hermes_bwrap.profile.directories import ancestors
from hermes_bwrap.sandbox import live_mounts
from hermes_bwrap.sandbox.plan import Hidden, Scratch, Writable, in_place
from hermes_bwrap.text import escaped


class MountHandles:
    """Finds a path in a sandbox, puts masks back and applies `write_holds`. Make it before anything untrusted runs.

    A process that works in a folder goes on seeing it as it was when something was mounted over it. So those covered
    folders are kept too, and get every later mask.
    """

    def __init__(self, view: FileView, services: LaunchServices, sandbox: RunningSandbox) -> None:
        self._services = services
        self.lock = threading.RLock()  # for all of this object
        self.table = mount_table.table_of(sandbox.plan, view)
        self.is_open = True
        self._parents: dict[str, int] = {}  # of each mount in a scratch folder, by the mount's target
        self._covered: list[tuple[str, int]] = []
        self._beneath: dict[str, int] = {}  # those of them that a detach would show again
        self._stacked: set[str] = set()  # the folders beneath which there are other mounts
        self._held: list[tuple[str, int]] = []
        try:
            self.namespace = os.open(f"/proc/{sandbox.pid}/ns/mnt", os.O_RDONLY)
            self._root = os.open(f"/proc/{sandbox.pid}/root", os.O_PATH)
            for target in view.rules.keys() & self.table.keys():
                self._keep_parent(target)
        except OSError as error:
            raise LaunchError(f"The sandbox's mounts cannot be checked: {error.strerror}.", "Start again.") from None
        services.write_holds.on_release(self.release)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.is_open = False
            named = (*self._parents.items(), *self._covered, *self._held)
            for descriptor in (self.namespace, self._root, *(descriptor for _path, descriptor in named)):
                os.close(descriptor)
            self._held.clear()

    def _keep_parent(self, target: str) -> None:
        entry = mount_table.above(self.table, target)
        if entry and isinstance(entry.mount, Scratch) and target not in self._parents:
            self._parents[target] = self.open(os.path.dirname(target))

    def open(self, path: str) -> int:
        if top := next((step for step in ancestors(path) if step in self._parents), None):
            return live_mounts.open_below(self._parents[top], os.path.relpath(path, os.path.dirname(top)))
        return live_mounts.open_below(self._root, path)

    @contextlib.contextmanager
    def opened(self, path: str) -> Iterator[int]:
        descriptor = self.open(path)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    def is_folder(self, path: str) -> bool | None:
        """Return whether the sandbox has a folder there, or None if it has nothing."""
        with contextlib.suppress(FileNotFoundError, NotADirectoryError), self.opened(path) as found:
            return stat.S_ISDIR(os.fstat(found).st_mode)
        return None

    def mask_in_covered_folders(self, path: str) -> bool:
        """Mask the path in each covered folder above it, and return whether there is such a folder."""
        above = [(folder, descriptor) for folder, descriptor in self._covered if path.startswith(f"{folder}/")]
        for folder, descriptor in above:
            # Nothing can be opened in a mask.
            with (
                contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError),
                contextlib.ExitStack() as stack,
            ):
                stack.callback(os.close, found := live_mounts.open_below(descriptor, path.removeprefix(folder)))
                self._stacked.add(folder)
                self.mask(found)
        return bool(above)

    def covered_in(self, folder: str) -> list[tuple[str, int]]:
        return [(path, descriptor) for path, descriptor in self._covered if inside(path, folder)]

    def cover(self, path: str, tree: int, table: Table) -> None:
        """Mount a tree over the path. `table` has the tree's entries."""
        replaced = [each for each in self.table if inside(each, path)]
        self._keep_parent(path)
        if path in self._parents or not mount_table.above(self.table, path):
            # A mount over a granted file would go when the host saves that, and show the old one again.
            self._unmount(path, lambda: not self.is_folder(path))
        for each in replaced:
            if each != path and self.table[each].source and self.is_folder(each):
                self._covered.append((each, self.open(each)))
        self._unmount(path, lambda: self._is_deleted(path))  # the kernel mounts nothing on that
        self._covered.append((path, target := self.open(path)))
        live_mounts.attach(self.namespace, tree, target)
        for each in replaced:
            del self.table[each]
            self._beneath.pop(each, None)
            if each != path and each in self._parents:
                os.close(self._parents.pop(each))
        self.table.update({each: entry for each, entry in table.items() if inside(each, path)})
        self._stacked.update([path] if replaced else [])
        self._beneath[path] = target

    def can_detach(self, path: str) -> bool:
        return path not in self._stacked

    def detach(self, path: str) -> None:
        self._unmount(path, lambda: True)
        del self.table[path]
        if path in self._beneath:
            self._covered.remove((path, shown := self._beneath.pop(path)))
            os.close(shown)
        if path in self._parents:
            os.close(self._parents.pop(path))

    def _is_deleted(self, path: str) -> bool:
        with self.opened(path) as found:
            return os.readlink(f"/proc/self/fd/{found}").endswith(" (deleted)") and not path.endswith(" (deleted)")

    def _unmount(self, path: str, is_due: Callable[[], bool]) -> None:
        """Unmount what is at the path for as long as that is due, since mounts may lie on each other."""
        with contextlib.suppress(FileNotFoundError):
            while is_due():
                with self.opened(path) as mount:
                    if not live_mounts.detach(self.namespace, mount):
                        return

    def mask(self, target: int) -> bool:
        """Mount a mask over a file or a folder, and return whether it is a folder."""
        live_mounts.hide(self.namespace, target, is_folder := stat.S_ISDIR(os.fstat(target).st_mode))
        return is_folder

    def hide_again(self, path: str) -> bool:
        """Mask what is now at the path, and return whether that is done."""
        try:
            # What has gone again is no failure: whatever comes next is another event.
            with self.lock, contextlib.suppress(FileNotFoundError):
                self.mask_in_covered_folders(path)
                if mount_table.access(self.table, os.path.dirname(path)) is not Access.NONE:
                    with self.opened(path) as target:
                        self.table[path] = Entry(Hidden(path, "denied", self.mask(target)))
        except OSError:
            return False
        return True

    def protect_again(self, path: str) -> bool:
        """Make the file that is now at the path read-only, and return whether that is done."""
        try:
            with self.lock, contextlib.ExitStack() as stack, contextlib.suppress(FileNotFoundError):
                self.mask_in_covered_folders(path)
                if not stat.S_ISREG((checked := os.fstat(target := stack.enter_context(self.opened(path)))).st_mode):
                    return False
                file = live_mounts.TreeMount("", path, False, checked=checked)
                stack.callback(os.close, tree := live_mounts.build(self.namespace, [file]))
                live_mounts.attach(self.namespace, tree, target)
                self.table[path] = Entry(in_place(path, "granted for reading"), checked)
        except OSError as error:
            return error.errno == errno.ESTALE  # replaced once more, which is another event
        return True

    # Holds

    def is_held(self, target: str) -> bool:
        """Return whether the target lies in a held folder, and is not read-only on the host."""
        is_in_one = any(inside(target, folder) for folder in self._services.write_holds.held)
        return is_in_one and not os.statvfs(target).f_flag & os.ST_RDONLY

    def hold(self) -> None:
        """Make each writable mount in a held folder read-only until its release."""
        targets = [target for target, entry in self.table.items() if isinstance(entry.mount, Writable)]
        try:
            if mounts := self.release_later(filter(self.is_held, targets)):
                live_mounts.set_read_only(self.namespace, mounts, True)
        except OSError as error:
            folder = escaped(min(self._services.write_holds.held))
            raise LaunchError(
                f"{folder} cannot be kept read-only until its first checkpoint: {error.strerror}.",
                "To work without checkpoints, set checkpoints = false under [projects] in the profile.",
            ) from None

    def release_later(self, targets: Iterable[str]) -> list[int]:
        """Have these mounts made writable once they are no longer held, and return them."""
        mounts = {target: self.open(target) for target in targets}
        self._held += mounts.items()
        return list(mounts.values())

    def never_release(self, folder: str, table: Table) -> None:
        """Leave the held mounts in this folder read-only, unless the table lets them be written."""
        for _, mount in self._take_held(
            lambda path: inside(path, folder) and mount_table.access(table, path) is not Access.WRITE
        ):
            os.close(mount)

    def release(self) -> None:
        held = self._services.write_holds.held
        with self.lock, contextlib.ExitStack() as stack:
            due = self._take_held(lambda target: not any(inside(target, folder) for folder in held))
            for _, mount in due:
                stack.callback(os.close, mount)
            try:
                if due:
                    live_mounts.set_read_only(self.namespace, [mount for _, mount in due], False)
            except OSError as error:
                self._services.say(f"{escaped(due[0][0])} could not be made writable: {error.strerror}. Start again.")

    def _take_held(self, is_due: Callable[[str], bool]) -> list[tuple[str, int]]:
        due = [each for each in self._held if is_due(each[0])]
        self._held = [each for each in self._held if each not in due]
        return due
