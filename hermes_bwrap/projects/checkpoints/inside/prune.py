"""Measure what some trees need of the store, and remove all else."""

import os

from . import git
from .protocol import STORE, tell


def measure(trees: list[str]) -> None:
    tell("bytes", int(git.run("rev-list", "--objects", "--disk-usage", *trees)) if trees else 0)


def compact(trees: list[str]) -> None:
    """Write one pack with these trees, and only then remove the others."""
    names = "".join(f"{name}\n" for name in (*trees, git.EMPTY_BLOB)).encode()
    try:
        pack = git.run("pack-objects", "--quiet", "--revs", f"{git.PACKS}/pack", feed=lambda pipe: pipe.write(names))
    finally:
        git.remove(git.PACKS, lambda name: name.startswith("tmp_"))

    def is_stale(name: str) -> bool:
        known = git.load(f"{STORE}/{name}")
        return not isinstance(known, tuple) or known[0] not in trees

    git.remove(STORE, lambda name: name.startswith("index-") and is_stale(name))
    git.remove(git.PACKS, lambda name: os.fsdecode(pack.strip()) not in name)
    git.note_sound()
    tell("compacted")
