"""Send changed files to `git fast-import`, which stores them and makes the tree."""

import os
import stat
from io import BufferedWriter

from . import folder, git, parallel
from .protocol import STORE, Failure, tell
from .stamps import Stamps, left_out
from .trees import entry_name

SPARE_BYTES = 32 << 20  # of the disk, which a checkpoint never takes
_BYTES_PER_PROCESS = 16 << 20
_IMPORT = ("fast-import", "--quiet", "--done", "--depth=0")
_UNREADABLE = b""
_Blobs = dict[str, bytes]  # by path: a blob's name or mark, or _UNREADABLE. A file that has gone is absent


class Import:
    """Stores the changed paths, and corrects `now` for those that cannot be read."""

    def __init__(self, now: Stamps, changed: list[str], most_file_bytes: int, most_bytes: int) -> None:
        self._now, self._changed, self._most_file_bytes = now, changed, most_file_bytes
        files = (path for path in changed if isinstance(mode := now[path][0], int) and not stat.S_ISDIR(mode))
        self._files = sorted(files, key=os.path.dirname)
        due, disk = sum(now[path][1] for path in changed), os.statvfs(STORE)
        if disk.f_blocks and disk.f_bavail * disk.f_frsize < due + SPARE_BYTES:
            raise Failure("full", "")
        self._count = min(parallel.PROCESSES, 1 + due // _BYTES_PER_PROCESS)
        self._most_growth = (most_bytes - due) // self._count  # of one share's files, since the scan

    def tree(self, old_tree: str, before: Stamps) -> str:
        """Return the new tree. Git hashes each byte four times, so several processes share a large import."""
        shares = parallel.results(self._store_share, self._count) if self._count > 1 else []

        def feed(stream: BufferedWriter) -> None:
            blobs = {path: blob for share in shares or [self._send(stream, 0)] for path, blob in share.items()}
            for path in self._files:
                if path not in blobs:
                    del self._now[path]
                elif blobs[path] == _UNREADABLE:
                    self._now[path] = left_out("unreadable")
            stream.write(b"blob\nmark :1\ndata 0\ncommit refs/heads/x\nmark :2\ncommitter <> 0 +0000\ndata 0\n")
            stream.write(b'M 040000 %s ""\n' % old_tree.encode() if old_tree else b"")
            for name, _ in _entries(before.keys() - self._now.keys() | before.keys() & self._changed, before):
                stream.write(b"D %s\n" % name)
            for name, path in _entries(self._now.keys() & self._changed, self._now):
                stream.write(b"M 100644 %s %s\n" % (blobs.get(path) or b":1", name))
            stream.write(b'\nls :2 ""\nreset refs/heads/x\n\ndone\n')  # only the tree is wanted, and no ref

        return git.run(*_IMPORT, feed=feed).split()[2].decode()

    def _store_share(self, number: int) -> _Blobs:
        marks: _Blobs = {}

        def feed(stream: BufferedWriter) -> None:
            marks.update(self._send(stream, number))
            stream.writelines([*(b"get-mark %s\n" % mark for mark in marks.values() if mark), b"done\n"])
            stream.flush()
            git.write_back()

        names = git.run(*_IMPORT, feed=feed).split()
        return marks | dict(zip(filter(marks.get, marks), names, strict=True))

    def _send(self, stream: BufferedWriter, number: int) -> _Blobs:
        """Write each file of one share as a blob, and return their marks, which count from 3."""
        paths, marks, done = self._files[number :: self._count], _Blobs(), 0
        due = sum(self._now[path][1] for path in paths)
        for path, parent, name in folder.with_parents(paths):
            try:
                data = folder.content(parent, name, int(self._now[path][0]), self._most_file_bytes)
            except FileNotFoundError:
                continue
            except OSError:
                data = None
            marks[path] = _UNREADABLE if data is None else b":%d" % (len(marks) + 3)
            if data is not None:
                earlier, done = done, done + len(data)
                if done - due > self._most_growth:
                    raise Failure("large", "")
                if number == 0 and earlier >> 22 != done >> 22:
                    tell("progress", min(99, 100 * done // max(due, 1)))
                stream.writelines((b"blob\nmark %s\ndata %d\n" % (marks[path], len(data)), data))
        return marks


def _entries(paths: set[str], stamps: Stamps) -> list[tuple[bytes, str]]:
    """Return each path's entry, in order: git searches the subtree for each, which is fast while that is in a cache."""
    return sorted((entry_name(path, stamps[path][0]), path) for path in paths)
