"""Change the mounts of a running sandbox. It needs no privilege, and Linux 5.12.

The sandbox's mount namespace and each path are given as descriptors, so no name that it controls is looked up.
The functions raise OSError.
"""

import ctypes
import fcntl
import os
import struct
from collections.abc import Callable, Iterable

# The numbers of these calls are the same on every architecture.
_OPEN_TREE, _MOVE_MOUNT, _FSOPEN, _FSCONFIG, _FSMOUNT, _MOUNT_SETATTR = 428, 429, 430, 431, 432, 442
_NS_GET_USERNS = 0xB701
_AT_FDCWD, _AT_EMPTY_PATH = -100, 0x1000
_CLONE, _BOTH_BY_DESCRIPTOR = 1, 0x44
_SET_STRING, _CREATE = 1, 6
_READ_ONLY, _NO_DEVICES = 1, 4

_libc = ctypes.CDLL(None, use_errno=True)


def set_read_only(namespace: int, mounts: Iterable[int], is_read_only: bool) -> None:
    """Change these mounts, and not those below them."""

    def change() -> None:
        for mount in mounts:
            _set_attributes(mount, _READ_ONLY * is_read_only, _READ_ONLY * (not is_read_only))

    _within(namespace, change)


def hide(namespace: int, target: int, is_folder: bool) -> None:
    """Mount a mask like those of `argv` over a file or a folder."""

    def mount() -> None:
        if is_folder:
            context = _call(_FSOPEN, b"tmpfs", 0)
            _call(_FSCONFIG, context, _SET_STRING, b"mode", b"0", 0)
            _call(_FSCONFIG, context, _CREATE, None, None, 0)
            mask = _call(_FSMOUNT, context, 0, 0)
        else:
            mask = _call(_OPEN_TREE, _AT_FDCWD, b"/dev/null", _CLONE)  # /dev is read-only inside
        _set_attributes(mask, _READ_ONLY | _NO_DEVICES, 0)
        _call(_MOVE_MOUNT, mask, b"", target, b"", _BOTH_BY_DESCRIPTOR)

    _within(namespace, mount)


def _within(namespace: int, work: Callable[[], None]) -> None:
    """Do the work in a child, since `setns` refuses a process with threads.

    The child stays outside the sandbox's PID namespace, so nothing inside can name it.
    """
    if (child := os.fork()) == 0:
        status = 255
        try:
            _checked(_libc.setns(fcntl.ioctl(namespace, _NS_GET_USERNS), 0))
            _checked(_libc.setns(namespace, 0))
            work()
            status = 0
        except OSError as error:
            status = error.errno or status
        finally:
            os._exit(status)
    if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != 0:
        raise OSError(status, os.strerror(status) if status > 0 else "the helper was killed")


def _set_attributes(mount: int, on: int, off: int) -> None:
    attributes = struct.pack("4Q", on, off, 0, 0)
    _call(_MOUNT_SETATTR, mount, b"", _AT_EMPTY_PATH, attributes, len(attributes))


def _call(*words: int | bytes | None) -> int:
    return _checked(_libc.syscall(*(ctypes.c_long(word) if isinstance(word, int) else word for word in words)))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result
