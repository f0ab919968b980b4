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
        self._covered: list[tuple[str, int]] = []
        self._beneath: dict[str, int] = {}  # those of them that a detach would show again
        self._stacked: set[str] = set()  # the targets beneath which there are other mounts
        self._held: list[tuple[str, int]] = []
        try:
            self.namespace = os.open(f"/proc/{sandbox.pid}/ns/mnt", os.O_RDONLY)
            self._tops = {"/": os.open(f"/proc/{sandbox.pid}/root", os.O_PATH)}
            for target in view.rules.keys() & self.table.keys():
                if (entry := mount_table.above(self.table, target)) and isinstance(entry.mount, Scratch):
                    self._tops[target] = self.open(target)
        except OSError as error:
            raise LaunchError(f"The sandbox's mounts cannot be checked: {error.strerror}.", "Start again.") from None
        services.write_holds.on_release(self.release)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.is_open = False
            for _path, descriptor in (("", self.namespace), *self._tops.items(), *self._covered, *self._held):
                os.close(descriptor)
            self._held.clear()

    def open(self, path: str) -> int:
        top = next(step for step in ancestors(path) if step in self._tops)
        return live_mounts.open_below(self._tops[top], path.removeprefix(top))

    @contextlib.contextmanager
    def opened(self, path: str) -> Iterator[int]:
        descriptor = self.open(path)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    def in_covered_folders(self, path: str) -> Iterator[int]:
        """Yield the path as each covered folder above it shows it, for the time of one turn of the loop."""
        for folder, descriptor in list(self._covered):
            if path.startswith(f"{folder}/"):
                try:
                    found = live_mounts.open_below(descriptor, path.removeprefix(folder))
                except (FileNotFoundError, NotADirectoryError, PermissionError):  # the last in a mask
                    continue
                self._stacked.add(folder)  # the caller may mount there
                try:
                    yield found
                finally:
                    os.close(found)

    def covered_in(self, folder: str) -> list[int]:
        return [descriptor for path, descriptor in self._covered if inside(path, folder)]

    def cover(self, path: str, tree: int, table: Table) -> None:
        """Mount a tree over the path. `table` has the tree's entries."""
        self._covered.append((path, target := self.open(path)))
        live_mounts.attach(self.namespace, tree, target)
        replaced = [each for each in self.table if inside(each, path)]
        for each in replaced:
            del self.table[each]
            self._beneath.pop(each, None)
        self.table.update({each: entry for each, entry in table.items() if inside(each, path)})
        self._stacked.update([path] if replaced else [])
        self._beneath[path] = target
        self._covered += [(top, self._tops.pop(top)) for top in list(self._tops) if inside(top, path)]
        if not (entry := mount_table.above(self.table, path)) or isinstance(entry.mount, Scratch):
            self._tops[path] = os.dup(tree)

    def can_detach(self, path: str) -> bool:
        return path not in self._stacked

    def detach(self, path: str) -> None:
        """Unmount all that is mounted at the path. Masks that were put back may lie on each other."""
        with contextlib.suppress(FileNotFoundError):
            while True:
                with self.opened(path) as mount:
                    if not live_mounts.detach(self.namespace, mount):
                        break
        del self.table[path]
        if path in self._beneath:
            self._covered.remove((path, shown := self._beneath.pop(path)))
            os.close(shown)
        if path in self._tops:
            os.close(self._tops.pop(path))

    def mask(self, target: int) -> bool:
        """Mount a mask over a file or a folder, and return whether it is a folder."""
        live_mounts.hide(self.namespace, target, is_folder := stat.S_ISDIR(os.fstat(target).st_mode))
        return is_folder

    def hide_again(self, path: str) -> bool:
        """Mask what is now at the path, and return whether that is done."""
        try:
            # What has gone again is no failure: whatever comes next is another event.
            with self.lock, contextlib.suppress(FileNotFoundError):
                for target in self.in_covered_folders(path):
                    self.mask(target)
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
                for target in self.in_covered_folders(path):
                    self.mask(target)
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

    def never_release(self, folder: str) -> None:
        for _, mount in self._take_held(lambda target: inside(target, folder)):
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
