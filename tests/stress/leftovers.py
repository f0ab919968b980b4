"""What a launch could leave on the machine."""

import contextlib
import ctypes
import os
from pathlib import Path

import psutil

from tests.support.user import running
from tests.support.waiting import becomes

PR_SET_CHILD_SUBREAPER = 36


def count(name, usual):
    return int(os.environ.get(f"HERMES_BWRAP_TEST_{name}", usual))


def segments():
    """The System V segments, each with its maker's process id."""
    rows = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]]
    return {int(row[1]): int(row[4]) for row in rows}


def _has_no_user(process):
    with contextlib.suppress(OSError):
        return not Path(f"/proc/{process.pid}/uid_map").read_text()
    return False


class Leftovers:
    """While entered, orphans become this process's children, so none can be missed or be another test's."""

    def __init__(self, user):
        self.makers = set()  # the processes whose segments count
        self._user = user
        self._others = set(psutil.Process().children(recursive=True))
        self._mounts = Path("/proc/self/mountinfo").read_text()
        self._runtime_files = set(user.runtime.iterdir())

    def __enter__(self):
        assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
        return self

    def __exit__(self, *_):
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
        self._user.close()
        for process in self._processes():
            with contextlib.suppress(psutil.Error):
                process.kill()
                process.wait(5)

    def expect_no_process(self):
        """Call it once every launcher has been waited for."""
        becomes(self._processes, [])
        assert Path("/proc/self/mountinfo").read_text() == self._mounts

    def expect_no_program(self):
        """After a launcher's death a child of bwrap's may be orphaned, before it has a user. Returns those."""
        becomes(lambda: [process for process in self._processes() if not _has_no_user(process)], [])
        return self._processes()

    def expect_none(self):
        self.expect_no_process()
        assert self.runtime_files() == set()
        self.expect_no_segment()

    def runtime_files(self):
        return set(self._user.runtime.iterdir()) - self._runtime_files

    def expect_no_segment(self):
        becomes(lambda: [each for each, maker in segments().items() if maker in self.makers], [])
        self.makers.clear()

    def _processes(self):
        found = set(psutil.Process().children(recursive=True)) - self._others
        alive = running(found)
        for process in found.difference(alive):
            with contextlib.suppress(ChildProcessError):
                os.waitpid(process.pid, os.WNOHANG)
        return alive
