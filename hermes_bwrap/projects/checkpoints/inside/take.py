"""Write the folder's present state into the store. Only files that have changed since the last time are read."""

import os
import time

from . import folder, git, scan, stamps, write
from .protocol import STORE, Failure, tell, tell_all
from .stamps import Stamps


def main(
    identity: tuple[int, int],
    index: str,
    trees: list[str],
    hidden: list[bytes],
    most_file_bytes: int,
    most_bytes: int,
    most_paths: int,
    since: str | None,
) -> None:
    folder.confirm(identity)
    git.open_store(trees)
    began = time.time_ns()
    listing, entered = scan.scan([os.fsdecode(path) for path in hidden], most_file_bytes, most_paths, since)
    tell_all(("folder", path) for path in entered)
    known = git.load(f"{STORE}/{index}")
    tree, earlier = known if isinstance(known, tuple) else ("", {})
    now, before = stamps.unlike(listing, earlier), stamps.unlike(earlier, listing)
    surplus = sum(size for size, _ in listing.values()) - most_bytes
    if surplus > 0 and since is not None:
        surplus = _leave_out_new_files(now, before, surplus)
    if now != before:
        if surplus > 0:
            raise Failure("large", most_bytes)
        changed = [path for path, stamp in now.items() if before.get(path) != stamp]
        tree = write.Import(now, changed, most_file_bytes, most_bytes).tree(tree, before)
        git.note_sound()
        now |= {path: (*now[path][:4], -1) for path in changed if path in now and _is_recent(now[path][2], began)}
        for name, each in listing.items():
            if earlier.get(name) != each:  # the index must say what the tree holds
                listing[name] = stamps.packed({path: now[path] for path in stamps.unpacked(each) if path in now})
        git.save(f"{STORE}/{index}", (tree, listing))
    tell("tree", tree)


def _leave_out_new_files(now: Stamps, before: Stamps, surplus: int) -> int:
    """Leave out the largest new or grown files, so that they cannot stop `undo`. Return the bytes still too many."""
    growth = {path: stamp[1] - before.get(path, (0, 0))[1] for path, stamp in now.items()}
    for path in sorted(growth, key=growth.__getitem__, reverse=True):
        if surplus > 0 and growth[path] > 0:
            surplus, now[path] = surplus - now[path][1], stamps.left_out("large")
    return surplus


def _is_recent(changed_at: int, began: int) -> bool:
    """Return whether a further write could leave a file's time as it is. Some file systems count in two seconds."""
    return began - changed_at < (20_000_000 if changed_at % 10**9 else 2_020_000_000)
