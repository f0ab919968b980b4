"""The private repository's side of a sync. It answers the other side's calls, one line of JSON each."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Sequence
from typing import Any

from .git_repository import DRAFT, OURS, GitError, Repository, StagedWorkError, replace_file


class PrivateRepository(Repository):
    """The repository that the sandboxes see as .git."""

    def set_up(self, given: dict[str, Any]) -> None:
        """Make the repository if there is none, and apply what has changed in the user's settings since last time."""
        self.lock()
        record = self.folder / f"{OURS}-settings"
        had = json.loads(record.read_bytes()) if record.exists() and (self.folder / "HEAD").exists() else {}
        if had == given:
            return
        with self.journalled("config"):
            if not had:
                for name in ("objects/info", "info", "hooks"):
                    (self.folder / name).mkdir(parents=True, exist_ok=True)
                replace_file(self.folder / "objects/info/alternates", os.fsencode(given["borrowed"]))
                self.git("init", "-q", "--template=", f"--object-format={given['format']}")
                self.git("config", "--unset", "core.worktree")
            for key, value in given["config"].items():
                if had.get("config", {}).get(key) != value:
                    self.git("config", "--replace-all", "--", key, value)
        if given["shallow"] != had.get("shallow", ""):
            replace_file(self.folder / "shallow", given["shallow"].encode())
            if not given["shallow"]:
                (self.folder / "shallow").unlink()
        exclude, ours = self.folder / "info/exclude", {*_patterns(had), *_patterns(given)}
        lines = os.fsdecode(exclude.read_bytes()).splitlines() if exclude.exists() else []
        kept = [line for line in lines if line not in ours]
        replace_file(exclude, os.fsencode("".join(f"{line}\n" for line in (*kept, *_patterns(given)))))
        replace_file(record, json.dumps(given).encode())

    def merge_index(self, old: str | None, new: str | None, env: dict[str, str]) -> None:
        """Follow the user also if staged work is in the way. That work becomes a stash."""
        before = DRAFT.read_bytes() if DRAFT.exists() else b""
        try:
            super().merge_index(old, new, env)
        except StagedWorkError:
            DRAFT.write_bytes(before)
            tree, message = self.git("write-tree", env=env), "staged before the user's commit or switch"
            base = old or self.git("commit-tree", "-m", message, self.tree(None))
            index = self.git("commit-tree", "-m", message, "-p", base, tree)
            stash = self.git("commit-tree", "-m", message, "-p", base, "-p", index, tree)
            with self.journalled("refs/stash"):
                self.git("update-ref", "--create-reflog", "-m", message, "refs/stash", stash)
            self.git("read-tree", "-i", "--reset", self.tree(new), env=env)

    def skip(self, hidden: Sequence[str]) -> None:
        """Mark hidden paths skip-worktree, or git would take them for deleted. Unmark those that are hidden no more."""
        record = self.folder / f"{OURS}-hidden"
        had = json.loads(record.read_bytes()) if record.exists() else []
        for paths, tag, option in (({*had} - {*hidden}, "S", "--no-skip-worktree"), (hidden, "H", "--skip-worktree")):
            entries = self.git("ls-files", "-z", "-t", "--", *paths).split("\0") if paths else []
            if names := "".join(f"{entry[2:]}\0" for entry in entries if entry.startswith(tag)):
                with self.draft_index() as env:
                    self.git("update-index", option, "-z", "--stdin", text=names, env=env)
                    self.write_index(DRAFT.read_bytes())
        if had != hidden:
            replace_file(record, json.dumps(hidden).encode())


def _patterns(given: dict[str, Any]) -> list[str]:
    """Return the user's patterns of ignored files, and one for each hidden path, at which `git add -A` would fail."""
    hidden = ("/" + re.sub(r"([\\*?\[ ])", r"\\\1", path).replace("\n", "?") for path in given.get("hidden", ()))
    return [*given.get("ignored", ()), *hidden]


def main(folder: str) -> None:
    repository = PrivateRepository(folder, folder)
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        try:
            reply = {"answer": getattr(repository, name)(*arguments)}
        except (GitError, OSError, ValueError) as error:
            reply = {"error": getattr(error, "strerror", None) or str(error)}
        print(json.dumps(reply), flush=True)
