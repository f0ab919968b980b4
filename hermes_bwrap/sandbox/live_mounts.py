"""Change the mounts of a running sandbox. It needs no privilege, and Linux 5.12.

The sandbox's mount namespace and each place in it are given as descriptors, so no name that it controls is looked up.
The functions raise OSError.
"""

import contextlib
import ctypes
import errno
import functools
import os
import stat
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from hermes_bwrap.sandbox.c_library import checked, libc
from hermes_bwrap.sandbox.namespaces import as_owner

# The numbers of these calls are the same on every architecture.
_OPEN_TREE, _MOVE_MOUNT, _FSOPEN, _FSCONFIG, _FSMOUNT, _MOUNT_SETATTR = 428, 429, 430, 431, 432, 442
_NEW_MOUNT_NAMESPACE = 0x20000
_AT_FDCWD, _AT_EMPTY_PATH, _AT_RECURSIVE = -100, 0x1000, 0x8000
_CLONE, _BOTH_BY_DESCRIPTOR, _DETACH = 1, 0x44, 2
_SET_STRING, _CREATE = 1, 6
_READ_ONLY, _NO_SET_ID, _NO_DEVICES = 1, 2, 4
_MOST_TREES = 400  # at once, each with two descriptors


class TreeMount(NamedTuple):
    """One mount of a tree that is to be built."""

    name: str  # relative to the top of the tree, which has none
    source: str | None  # None for a mask
    is_folder: bool
    is_read_only: bool = True
    checked: os.stat_result | None = None  # the file that the source must be


def build(namespace: int, mounts: Sequence[TreeMount]) -> int:
    """Return a tree of mounts, given parents first, for `attach`. Until then no sandbox can reach any of it."""

    def assemble() -> int:
        checked(libc.unshare(_NEW_MOUNT_NAMESPACE))  # a copy of the host's, in which we may mount
        made: dict[str, int] = {}
        for mount in mounts:
            below = [each for each in mounts if each != mount and _is_above(mount.name, each.name)]
            tree = _bind(mount) if mount.source else _mask(mount.is_folder, _relative(mount.name, below))
            if len(mounts) == 1:
                return tree
            _move(tree, open_below(made[""], mount.name) if made else os.open("/", os.O_PATH))
            made[mount.name] = tree
        return _call(_OPEN_TREE, made[""], b"", _CLONE | _AT_EMPTY_PATH | _AT_RECURSIVE)

    return as_owner(namespace, lambda: [assemble()])[0]


def attach(namespace: int, tree: int, target: int) -> None:
    """Mount a tree over a file or a folder, in one step. `tree` then stands for the mounted one."""
    _within(namespace, lambda: _move(tree, target))


def attach_each(namespace: int, folder: int, mounts: Sequence[TreeMount]) -> list[TreeMount]:
    """Mount each by itself at its name in a folder, and return those that are there afterwards. Each is `checked`."""

    def attach_some(some: Sequence[TreeMount]) -> list[int]:
        checked(libc.unshare(_NEW_MOUNT_NAMESPACE))
        trees = {}
        for mount in some:
            with contextlib.suppress(OSError):
                trees[mount.name] = _bind(mount)
        checked(libc.setns(namespace, 0))
        for name, tree in trees.items():
            _move(tree, open_below(folder, name))
        return []

    for start in range(0, len(mounts), _MOST_TREES):
        as_owner(namespace, functools.partial(attach_some, mounts[start : start + _MOST_TREES]))
    return [mount for mount in mounts if _is_same(os.stat(mount.name, dir_fd=folder), mount.checked)]


def hide(namespace: int, target: int, is_folder: bool) -> None:
    """Mount a mask over a file or a folder."""
    _within(namespace, lambda: _move(_mask(is_folder, ()), target))


def detach(namespace: int, mount: int) -> bool:
    """Unmount, and return whether there was a mount. Whoever has it open keeps it, without the masks in it."""

    def unmount() -> list[int]:
        os.chdir("/proc/self/fd")  # the sandbox's /proc does not show this process
        here = os.open(".", os.O_PATH)
        checked(libc.setns(namespace, 0))
        os.fchdir(here)
        checked(libc.umount2(str(mount).encode(), _DETACH))
        return []

    try:
        as_owner(namespace, unmount)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        return False
    return True


def set_read_only(namespace: int, mounts: Iterable[int], is_read_only: bool, flags: int = 0) -> None:
    """Change these mounts, and not those below them."""

    def change() -> None:
        for mount in mounts:
            _set_attributes(mount, _READ_ONLY * is_read_only, _READ_ONLY * (not is_read_only), flags)

    _within(namespace, change)


def end_writing(namespace: int, mount: int, with_those_below: bool) -> None:
    """Make a mount read-only. The kernel refuses while a file in it is open for writing."""
    set_read_only(namespace, [mount], True, _AT_RECURSIVE * with_those_below)


def writable_root(namespace: int) -> int:
    """Return a writable view of the sandbox's root, for making mount points. Inside, it stays read-only."""

    def clone() -> int:
        _set_attributes(root := _call(_OPEN_TREE, _AT_FDCWD, b"/", _CLONE), 0, _READ_ONLY)
        return root

    return _within(namespace, clone)[0]


def open_below(folder: int, name: str) -> int:
    """Open a relative path, or the folder itself if there is none, following no link."""
    with contextlib.ExitStack() as stack:
        for step in filter(None, name.split("/")):
            stack.callback(os.close, folder := os.open(step, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder))
            if stat.S_ISLNK(os.fstat(folder).st_mode):
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
        return os.dup(folder)


def make_mount_point(folder: int, name: str, is_folder: bool) -> None:
    """Make what is missing of a relative path, following no link."""
    steps = name.split("/")
    with contextlib.ExitStack() as stack:
        for count, step in enumerate(steps, 1):
            with contextlib.suppress(FileExistsError):
                if is_folder or count < len(steps):
                    os.mkdir(step, 0o755, dir_fd=folder)
                else:
                    os.mknod(step, 0o444, dir_fd=folder)
            stack.callback(os.close, folder := open_below(folder, step))


def _is_above(name: str, other: str) -> bool:
    return not name or other.startswith(f"{name}/")


def _relative(name: str, mounts: Iterable[TreeMount]) -> list[TreeMount]:
    return [mount._replace(name=mount.name.removeprefix(f"{name}/")) for mount in mounts]


def _is_same(found: os.stat_result, wanted: os.stat_result | None) -> bool:
    """Return whether both are the same file.

    The kind counts too: a socket that takes a deleted file's name may get its inode number.
    """
    return wanted is not None and os.path.samestat(found, wanted) and not stat.S_IFMT(found.st_mode ^ wanted.st_mode)


def _bind(mount: TreeMount) -> int:
    tree = _call(_OPEN_TREE, _AT_FDCWD, os.fsencode(str(mount.source)), _CLONE | _AT_RECURSIVE)
    if mount.checked and not _is_same(os.fstat(tree), mount.checked):
        raise OSError(errno.ESTALE, "")
    _set_attributes(tree, _NO_SET_ID | _NO_DEVICES | _READ_ONLY * mount.is_read_only, 0, _AT_RECURSIVE)
    return tree


def _mask(is_folder: bool, below: Sequence[TreeMount]) -> int:
    """Return a mask like those of `argv`, with a mount point for each mount that is to lie in it."""
    if is_folder:
        context = _call(_FSOPEN, b"tmpfs", 0)
        _call(_FSCONFIG, context, _SET_STRING, b"mode", b"111" if below else b"0", 0)
        _call(_FSCONFIG, context, _CREATE, None, None, 0)
        mask = _call(_FSMOUNT, context, 0, 0)
        for mount in below:
            make_mount_point(mask, mount.name, mount.is_folder)
    else:
        mask = _call(_OPEN_TREE, _AT_FDCWD, b"/dev/null", _CLONE)  # /dev is read-only inside
    _set_attributes(mask, _READ_ONLY | _NO_DEVICES, 0)
    return mask


def _move(tree: int, target: int) -> None:
    _call(_MOVE_MOUNT, tree, b"", target, b"", _BOTH_BY_DESCRIPTOR)


def _within(namespace: int, work: Callable[[], int | None]) -> list[int]:
    def enter() -> list[int]:
        checked(libc.setns(namespace, 0))
        return [] if (result := work()) is None else [result]

    return as_owner(namespace, enter)


def _set_attributes(mount: int, on: int, off: int, flags: int = 0) -> None:
    attributes = struct.pack("4Q", on, off, 0, 0)
    _call(_MOUNT_SETATTR, mount, b"", _AT_EMPTY_PATH | flags, attributes, len(attributes))


def _call(*words: int | bytes | None) -> int:
    return checked(libc.syscall(*(ctypes.c_long(word) if isinstance(word, int) else word for word in words)))
