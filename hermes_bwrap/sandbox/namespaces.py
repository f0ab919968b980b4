"""Do work with the privileges that a sandbox's user namespace gives its owner. The user needs none of their own."""

import errno
import fcntl
import os
import socket
from collections.abc import Callable, Sequence

from hermes_bwrap.sandbox.c_library import checked, libc

MOST_DESCRIPTORS = 200  # the kernel passes 253 in one message
_NS_GET_USERNS = 0xB701


def as_owner(namespace: int, work: Callable[[], Sequence[int]]) -> list[int]:
    """Do the work in the user namespace that owns this one, and return the descriptors that it returns. Raise OSError.

    That takes a child, since `setns` refuses a process with threads. The child stays outside the sandbox's PID
    namespace, so nothing inside can name it.
    """
    ours, theirs = socket.socketpair()
    with ours, theirs:
        if (child := os.fork()) == 0:
            status = 255
            try:
                checked(libc.setns(fcntl.ioctl(namespace, _NS_GET_USERNS), 0))
                socket.send_fds(theirs, [b"."], work())
                status = 0
            except OSError as error:
                status = error.errno or status
            finally:
                os._exit(status)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != 0:
            raise OSError(status, os.strerror(status) if status > 0 else "the helper was killed")
        _, descriptors, flags, _ = socket.recv_fds(ours, 1, MOST_DESCRIPTORS)
    for descriptor in descriptors:
        os.close(descriptor) if flags & socket.MSG_CTRUNC else os.set_inheritable(descriptor, False)
    if flags & socket.MSG_CTRUNC:
        raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
    return descriptors
