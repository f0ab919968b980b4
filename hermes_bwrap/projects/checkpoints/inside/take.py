"""Write the folder's present state into the store. Only files that have changed since the last time are read."""

import itertools
import os
import stat
import threading
import time
from io import BufferedWriter

from . import folder, git
from .folder import Stamp
from .protocol import STORE, Failure, tell, tell_all
from .trees import entry_name

SPARE_BYTES = 32 << 20  # of the disk, which a checkpoint never takes
_BYTES_PER_PROCESS = 16 << 20
_MOST_PROCESSES = 4


def main(
    identity: tuple[int, int],
    index: str,
    trees: list[str],
    hidden: list[bytes],
    most_file_bytes: int,
    most_bytes: int,
    is_first: bool,
) -> None:
    folder.confirm(identity)
    git.open_store(trees)
    began = time.time_ns()
    now, entered = folder.scan([os.fsdecode(path) for path in hidden], most_file_bytes)
    tell_all(("folder", path) for path in entered)
    known = git.load(f"{STORE}/{index}")
    tree, before = known if isinstance(known, tuple) else ("", {})
    if not is_first:
        _leave_out_new_files(now, before, most_bytes)
    if now != before:
        if sum(stamp[1] for stamp in now.values()) > most_bytes:
            raise Failure("large", most_bytes)
        changed = [path for path, stamp in now.items() if before.get(path) != stamp]
        tree = _Import(now, changed, most_file_bytes, most_bytes).tree(tree, before)
        git.note_sound()
        now |= {path: (*now[path][:4], -1) for path in changed if path in now and _is_recent(now[path][2], began)}
        git.save(f"{STORE}/{index}", (tree, now))
    tell("tree", tree)


def _leave_out_new_files(now: dict[str, Stamp], before: dict[str, Stamp], most_bytes: int) -> None:
    """Leave out the largest new or grown files until the rest fit, so that a sandbox cannot stop `undo` with them."""
    if (surplus := sum(stamp[1] for stamp in now.values()) - most_bytes) > 0:
        growth = {path: stamp[1] - before.get(path, (0, 0))[1] for path, stamp in now.items()}
        for path in sorted(growth, key=growth.__getitem__, reverse=True):
            if surplus > 0 and growth[path] > 0:
                surplus, now[path] = surplus - now[path][1], folder.left_out("large")


def _is_recent(changed_at: int, began: int) -> bool:
    """Return whether a further write could leave a file's time as it is. Some file systems count in two seconds."""
    return began - changed_at < (20_000_000 if changed_at % 10**9 else 2_020_000_000)


class _Import:
    """Sends changed paths to `git fast-import`, and corrects `now` for those that cannot be read."""

    def __init__(self, now: dict[str, Stamp], changed: list[str], most_file_bytes: int, most_bytes: int) -> None:
        self._now, self._changed, self._most_file_bytes, self._most_bytes = now, changed, most_file_bytes, most_bytes
        self._blobs: dict[str, bytes] = {}  # by path: a blob's name, or a mark of the process that writes the tree
        self._errors: list[Exception] = []
        self._due, self._done = sum(now[path][1] for path in changed), 0
        files = (path for path in changed if isinstance(mode := now[path][0], int) and not stat.S_ISDIR(mode))
        self._files = sorted(files, key=os.path.dirname)
        disk = os.statvfs(STORE)
        if disk.f_blocks and disk.f_bavail * disk.f_frsize < self._due + SPARE_BYTES:
            raise Failure("full", "")

    def tree(self, old_tree: str, before: dict[str, Stamp]) -> str:
        """Return the new tree. Git's hashing takes most of the time, so several processes share a large import."""
        count = min(len(os.sched_getaffinity(0)), _MOST_PROCESSES, 1 + self._due // _BYTES_PER_PROCESS)
        others = [threading.Thread(target=self._share, args=(self._files[n::count],)) for n in range(1, count)]

        def feed(stream: BufferedWriter) -> None:
            for thread in others:
                thread.start()
            marked = self._send(stream, self._files[::count])
            self._blobs.update({path: b":%d" % mark for mark, path in enumerate(marked, 3)})
            for thread in others:
                thread.join()
            for error in self._errors:
                raise error
            stream.write(b"blob\nmark :1\ndata 0\ncommit refs/heads/x\nmark :2\ncommitter <> 0 +0000\ndata 0\n")
            stream.write(b'M 040000 %s ""\n' % old_tree.encode() if old_tree else b"")
            for path in before.keys() - self._now.keys() | before.keys() & self._changed:
                stream.write(b"D %s\n" % entry_name(path, before[path][0]))
            for path in filter(self._now.__contains__, self._changed):
                stream.write(b"M 100644 %s %s\n" % (self._blobs.get(path, b":1"), entry_name(path, self._now[path][0])))
            stream.write(b'\nls :2 ""\nreset refs/heads/x\n\ndone\n')  # only the tree is wanted, and no ref

        return git.run("fast-import", "--quiet", "--done", "--depth=0", feed=feed).split()[2].decode()

    def _share(self, paths: list[str]) -> None:
        marked: list[str] = []

        def feed(stream: BufferedWriter) -> None:
            marked.extend(self._send(stream, paths))
            stream.writelines([*(b"get-mark :%d\n" % mark for mark, _ in enumerate(marked, 3)), b"done\n"])

        try:
            names = git.run("fast-import", "--quiet", "--done", "--depth=0", feed=feed).split()
            self._blobs.update(dict(zip(marked, names, strict=True)))
        except Exception as error:
            self._errors.append(error)

    def _send(self, stream: BufferedWriter, paths: list[str]) -> list[str]:
        """Write each file as a blob, and return those that were written. Their marks count from 3."""
        marked = []
        for parent, group in itertools.groupby(paths, os.path.dirname):
            waiting = list(group)
            try:
                with folder.opened(parent) as descriptor:
                    while waiting:
                        if (data := self._read(descriptor, path := waiting.pop())) is not None:
                            marked.append(path)
                            stream.writelines((b"blob\nmark :%d\ndata %d\n" % (len(marked) + 2, len(data)), data))
            except BrokenPipeError:
                raise
            except OSError:
                self._now.update(dict.fromkeys(waiting, folder.left_out("unreadable")))
        return marked

    def _read(self, parent: int, path: str) -> bytes | None:
        try:
            data = folder.content(parent, os.path.basename(path), int(self._now[path][0]), self._most_file_bytes)
        except FileNotFoundError:
            del self._now[path]
            return None
        except OSError:
            data = None
        if data is None:
            self._now[path] = folder.left_out("unreadable")
            return None
        earlier, self._done = self._done, self._done + len(data)
        if self._done > self._most_bytes:
            raise Failure("large", self._most_bytes)
        if earlier >> 22 != self._done >> 22:
            tell("progress", min(99, 100 * self._done // max(self._due, 1)))
        return data
