"""Give sandboxes copies of the package's files, so that an update during a launch changes nothing inside."""

import contextlib
import os
import stat
from collections.abc import Callable
from pathlib import Path

import hermes_bwrap
from hermes_bwrap.records import replace
from hermes_bwrap.sandbox.plan import Mount, Plan, ReadOnly

_PACKAGE = f"{hermes_bwrap.__path__[0]}/"


def with_copies(plan: Plan, folder: Path) -> Plan:
    """Return the plan with a copy in `folder` in place of each file or folder that it mounts from the package."""
    mounts = (
        ReadOnly(mount.target, mount.reason, _place(source, folder)) if (source := _in_the_package(mount)) else mount
        for mount in plan.contents.mounts
    )
    return replace(plan, contents=replace(plan.contents, mounts=tuple(mounts)))


def _in_the_package(mount: Mount) -> Path | None:
    """Return the source, if it is ours. One that is mounted under its own name is the user's grant."""
    if isinstance(mount, ReadOnly) and str(mount.source).startswith(_PACKAGE) and str(mount.source) != mount.target:
        return mount.source
    return None


def _place(source: Path, folder: Path) -> Path:
    return folder / f"kept-{str(source).removeprefix(_PACKAGE).replace('/', '-')}"


class KeptFiles:
    """The copies lie in the launch's own folder, which no sandbox can be granted. `stack` removes them."""

    def __init__(self, folder: Path, stack: contextlib.ExitStack) -> None:
        self._folder = folder
        self._made: list[tuple[Callable[[str], None], str]] = []  # each path, with what removes it
        stack.callback(self._remove)

    def applied(self, plan: Plan) -> Plan:
        """Return `with_copies` of the plan, and make the copies that no earlier plan has needed."""
        for mount in plan.contents.mounts:
            if (source := _in_the_package(mount)) and not (copy := _place(source, self._folder)).exists():
                self._copy(str(source), str(copy))
        return with_copies(plan, self._folder)

    def _copy(self, source: str, target: str) -> None:
        """Not with shutil, whose import takes longer than the copying."""
        status = os.stat(source)
        if stat.S_ISDIR(status.st_mode):
            os.mkdir(target)
            self._made.append((os.rmdir, target))
            for name in os.listdir(source):
                with contextlib.suppress(FileNotFoundError, PermissionError):  # another Python's bytecode
                    self._copy(f"{source}/{name}", f"{target}/{name}")
            return
        with open(source, "rb", buffering=0) as original, open(target, "xb", buffering=0) as copy:
            self._made.append((os.unlink, target))
            while os.sendfile(copy.fileno(), original.fileno(), None, status.st_size):
                pass
            os.utime(copy.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))  # bytecode is valid only for that time

    def _remove(self) -> None:
        for remove, path in reversed(self._made):
            with contextlib.suppress(OSError):  # the runtime folder goes at a logout
                remove(path)
