"""List the folder's paths, each with its stamp or with why it is left out."""

import itertools
import os
import stat
from collections.abc import Collection

from . import folder, parallel, trees
from .protocol import FOLDER, Failure, quoted
from .stamps import Listing, Stamps, left_out, packed

MOST_PATH_CHARACTERS, MOST_DEPTH = 1000, 100
_BYTES_PER_PATH = 100  # a longer path counts as several, so that the list of changes has a bound too
_FOLDERS_TO_SHARE = 32
_REBUILT = frozenset(("node_modules", "__pycache__"))
_SIGNS_OF_REBUILT = frozenset(("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"))


def scan(hidden: list[str], most_file_bytes: int, most_paths: int, since: str | None) -> tuple[Listing, list[str]]:
    """Return the listing, and the folders that were entered.

    If the paths are too many, fail, or with a tree in `since` list the paths of that and the new ones that fit.
    """
    fixed = dict.fromkeys(_mount_points(), left_out("mounted"))
    fixed |= dict.fromkeys(hidden, left_out("denied"))  # also if absent, so that an undo does not make one
    walk = _Walk(fixed, most_file_bytes, most_paths)
    if not walk.read_in_parallel():
        if since is None:
            raise Failure("many", most_paths)
        walk = _PartialWalk(fixed, most_file_bytes, most_paths, since)
        walk.read([""])
    return walk.listing | {"/": packed(fixed)}, walk.entered  # no folder has that path


def _mount_points() -> list[str]:
    """Return where another disk or folder is mounted in the folder."""
    with open("/proc/self/mountinfo", "rb") as table:
        paths = [os.fsdecode(row.split(b" ")[4].decode("unicode_escape").encode("latin-1")) for row in table]
    return [path.removeprefix(f"{FOLDER}/") for path in paths if path.startswith(f"{FOLDER}/")]


def _cost(prefix: str, names: Collection[str]) -> int:
    """Return how many paths these count as."""
    size = len(os.fsencode(quoted(prefix))) * len(names) + len(os.fsencode(quoted("".join(names))))
    return max(len(names), size // _BYTES_PER_PATH)


class _Walk:
    """Reads one level of folders after another, and stops once it has met too many paths."""

    def __init__(self, fixed: Stamps, most_file_bytes: int, most_paths: int) -> None:
        self._fixed, self._most_file_bytes, self._most_paths = fixed, most_file_bytes, most_paths
        self._spent = 0
        self.listing: Listing = {}
        self.entered: list[str] = []

    def read(self, level: list[str]) -> None:
        while level:
            level = self._read_level(level)

    def read_in_parallel(self) -> bool:
        """Share the first level that has enough folders between processes. Return whether all paths fit."""
        level = [""]
        while 0 < len(level) < _FOLDERS_TO_SHARE:
            level = self._read_level(level)
        count = parallel.PROCESSES if level else 1

        def read_share(number: int) -> tuple[Listing, list[str], int]:
            walk = _Walk(self._fixed, self._most_file_bytes, self._most_paths - self._spent)
            walk.read(level[number::count])
            return walk.listing, walk.entered, walk._spent

        for listing, entered, spent in parallel.results(read_share, count):
            self.listing |= listing
            self.entered += entered
            self._spent += spent
        return self._spent <= self._most_paths

    def _read_level(self, level: list[str]) -> list[str]:
        below = []
        for path, parent, name in folder.with_parents(level):
            if self._spent > self._most_paths:
                return []
            found: Stamps = {}
            try:
                descriptor = os.open(name, folder.AS_FOLDER, dir_fd=parent)
                try:
                    below += self._read_folder(descriptor, path, found)
                finally:
                    os.close(descriptor)
            except OSError as error:
                if not path:
                    raise
                found = {} if isinstance(error, FileNotFoundError) else {path: left_out("unreadable")}
            self.listing[path] = packed(found)
        return below

    def _read_folder(self, descriptor: int, path: str, found: Stamps) -> list[str]:
        """Add the stamps of a folder and of what is in it, and return the folders to enter."""
        with os.scandir(descriptor) as entries:
            names = {entry.name for entry in itertools.islice(entries, self._most_paths + 1)}
        if path and not _SIGNS_OF_REBUILT.isdisjoint(names):
            found[path] = left_out("rebuilt")
            return []
        if path and "HEAD" in names and ({"objects", "refs"} <= names or "commondir" in names):
            found[path] = left_out("repository")
            return []
        if path:
            found[path] = os.fstat(descriptor).st_mode, 0, 0, 0, 0
        self.entered.append(path)
        prefix = path and f"{path}/"
        return self._examine(descriptor, prefix, sorted(self._choose(prefix, names, found)), found)

    def _choose(self, prefix: str, names: set[str], found: Stamps) -> set[str]:
        self._spent += _cost(prefix, names)
        return names if self._spent <= self._most_paths else set()

    def _examine(self, parent: int, prefix: str, names: list[str], found: Stamps) -> list[str]:
        below = []
        for name in names:
            if (path := prefix + name) in self._fixed:
                continue
            try:
                status = os.lstat(name, dir_fd=parent)
            except FileNotFoundError:
                continue
            except OSError:
                found[path] = left_out("unreadable")
                continue
            mode, size = status.st_mode, status.st_size
            if name == ".git":
                found[path] = left_out("repository")
            elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):  # no file comes back set-user-id or set-group-id
                stamp = mode & ~0o7000, size, status.st_ctime_ns, status.st_mtime_ns, status.st_ino
                found[path] = stamp if size <= self._most_file_bytes else left_out("large")
            elif not stat.S_ISDIR(mode):
                found[path] = left_out("special")
            elif name in _REBUILT:
                found[path] = left_out("rebuilt")
            elif len(path) > MOST_PATH_CHARACTERS or path.count("/") > MOST_DEPTH:
                found[path] = left_out("deep")
            else:
                below.append(path)
        return below


class _PartialWalk(_Walk):
    """Reads each path of a tree, and a folder's new paths only if all of them fit, so that they cannot stop `undo`."""

    def __init__(self, fixed: Stamps, most_file_bytes: int, most_paths: int, tree: str) -> None:
        super().__init__(fixed, most_file_bytes, most_paths)
        known = [path for path, (state, _) in trees.read(tree).items() if state != trees.MANY]
        self._room = max(0, most_paths - _cost("", known)) // 2  # a new folder may need a second entry, of MANY
        self._known: dict[str, set[str]] = {}
        for above, slash, name in (path.rpartition("/") for path in known):
            self._known.setdefault(above + slash, set()).add(name)

    def _choose(self, prefix: str, names: set[str], found: Stamps) -> set[str]:
        known = self._known.get(prefix, set())
        if len(names) <= self._most_paths and (cost := _cost(prefix, names - known)) <= self._room:
            self._room -= cost
            return names
        found[prefix + trees.THE_REST] = left_out(trees.MANY)
        return known
