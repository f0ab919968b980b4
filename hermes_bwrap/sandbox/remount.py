"""Make mounts of a running sandbox read-only, or writable again. It needs no privilege, and Linux 5.12."""

import ctypes
import fcntl
import os
import struct
from collections.abc import Iterable

_MOUNT_SETATTR = 442  # on every architecture
_NS_GET_USERNS = 0xB701
_AT_EMPTY_PATH = 0x1000
_READ_ONLY = 1

_libc = ctypes.CDLL(None, use_errno=True)


def set_read_only(namespace: int, mounts: Iterable[int], is_read_only: bool) -> None:
    """Change these mounts, and not those below them. All are descriptors, so no name is looked up in the sandbox.

    A child does it, since `setns` refuses a process with threads. It stays outside the sandbox's PID namespace, where
    nothing inside can name it. Raises OSError.
    """
    attributes = struct.pack("4Q", _READ_ONLY * is_read_only, _READ_ONLY * (not is_read_only), 0, 0)
    if (child := os.fork()) == 0:
        status = 255
        try:
            _checked(_libc.setns(fcntl.ioctl(namespace, _NS_GET_USERNS), 0))
            _checked(_libc.setns(namespace, 0))
            for mount in mounts:
                size = ctypes.c_size_t(len(attributes))
                _checked(_libc.syscall(_MOUNT_SETATTR, mount, b"", _AT_EMPTY_PATH, attributes, size))
            status = 0
        except OSError as error:
            status = error.errno or status
        finally:
            os._exit(status)
    if number := abs(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])):
        raise OSError(number, os.strerror(number))


def _checked(result: int) -> None:
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
