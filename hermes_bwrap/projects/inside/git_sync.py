"""The real repository's side of a sync, which decides what crosses.

It never sees the private folder. All that it gets from there is the other side's answers and a pack, which it checks.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .git_repository import BRANCHES, GitError, Repository, pairs, parents, replace_file

STATE = Path("/sandbox/state/refs.json")
KEPT = "sandbox"
USERS = "refs/remotes/user/"  # where the private repository has the user's side of a branch that differs
MAX_ANSWER_BYTES = 1 << 24
MAX_BRANCHES = 100  # that cross in one sync
_CHECKS = ("--strict", f"--max-input-size={2 << 30}")
_PLAIN_NAME = re.compile(r"(?!(refs|heads|tags|remotes)/|.*HEAD$|[0-9a-fA-F]{7,}$)\w[\w.+@-]*(/\w[\w.+@-]*)*")


def call(name: str, *arguments: object) -> Any:
    """Call a method of the private repository, and return its untrusted answer."""
    print(json.dumps([name, *arguments]), flush=True)
    try:
        untrusted_reply = json.loads(sys.stdin.buffer.readline(MAX_ANSWER_BYTES))
        if "error" not in untrusted_reply:
            return untrusted_reply["answer"]
        raise GitError(f"in the private repository: {untrusted_reply['error']}")
    except (ValueError, TypeError, KeyError, RecursionError):
        raise GitError("the private repository gives no answer") from None


class Side:
    """One repository's refs and HEAD, as `Repository.describe` gave them."""

    def __init__(self, untrusted: Any) -> None:
        self.refs: dict[str, str] = dict(untrusted["refs"])
        self.head, self.is_busy = str(untrusted["head"]), bool(untrusted["is_busy"])
        self.held = set(map(str, untrusted["held"]))
        if not all(re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", value) for value in self.refs.values()):
            raise GitError("a ref or HEAD names no object")

    def branches(self) -> set[str]:
        return {ref for ref in self.refs if ref.startswith(BRANCHES)}

    @property
    def position(self) -> str:
        """The branch that is checked out, or else the commit."""
        return self.refs.get("HEAD", self.head)


class Sync:
    """One sync. Each step can be repeated, so one that was killed before it saved its state does no harm."""

    def __init__(self, repository: Repository, given: dict[str, Any], report: dict[str, Any]) -> None:
        self._git, self._hidden, self._report = repository, given["hidden"], report
        repository.lock()
        given["format"] = repository.git("rev-parse", "--show-object-format")
        given["ignored"] += _lines(repository.common / "info/exclude")
        given["shallow"] = "".join(f"{line}\n" for line in _lines(repository.common / "shallow"))
        call("set_up", given)
        self._private, self._real = Side(call("describe")), Side(repository.describe())
        self._saved = STATE.read_bytes() if STATE.exists() else b"{}"
        state = json.loads(self._saved)
        if state.get("seen") and not self._private.refs:  # it has been emptied, and is filled anew
            state = {}
        # Each branch's private and real value when it was last dealt with.
        self._seen: dict[str, list[str | None]] = state.get("seen", {})
        self._dropped: dict[str, str] = state.get("dropped", {})  # until both sides have the same again
        self._copied: dict[str, str] = state.get("copied", {})
        self._positions: list[str | None] = state.get("positions", [None, None])
        self._shallow, self._has_deepened = given["shallow"], state.get("shallow", given["shallow"]) != given["shallow"]

    def run(self) -> None:
        if self._hidden and (commit := self._real.refs.get(self._real.head)):
            self._report["tracked"] = [
                path for path in self._hidden if self._git.git("ls-tree", "--name-only", commit, "--", path)
            ]
        self._note_dropped()
        for step in (self._bring_out, self._bring_in, self._skip):
            try:
                step()
            except GitError as error:
                self._report.setdefault("error", str(error))
        self._tell_of_switch()
        state = {"seen": self._seen, "copied": self._copied, "positions": self._positions, "shallow": self._shallow}
        state["dropped"] = {
            ref: tip for ref, tip in self._dropped.items() if self._private.refs.get(ref) != self._real.refs.get(ref)
        }
        if (content := json.dumps(state).encode()) != self._saved:
            replace_file(STATE, content)

    def _skip(self) -> None:
        """Have the private index pass over hidden paths, and those whose local edits the user keeps out of commits."""
        entries = self._git.git("ls-files", "-z", "-v").split("\0")
        call("skip", [*self._hidden, *(entry[2:] for entry in entries if entry[:1] == "S" or entry[:1].islower())])

    def _last(self, ref: str) -> list[str | None]:
        return self._seen.get(ref, [None, None])

    def _shared(self) -> list[str]:
        """Return objects that both sides have, and that a pack can leave out."""
        known = itertools.chain(self._real.refs.values(), self._copied.values(), *self._seen.values())
        ours = self._git.present(sorted({each for each in known if each}))
        return sorted(set(ours).intersection(call("present", ours)))

    # From the private repository to the real one

    def _bring_out(self) -> None:
        private, real = self._private, self._real
        refs = [*sorted(private.branches()), *(["HEAD"] if "HEAD" in private.refs and not private.is_busy else [])]
        moved = [ref for ref in refs if private.refs[ref] not in (self._last(ref)[0], real.refs.get(ref))]
        if moved[MAX_BRANCHES:]:
            self._report["is_unfinished"] = True
        if not (moved := moved[:MAX_BRANCHES]):
            return
        for ref in self._received(moved):
            commit, theirs = private.refs[ref], real.refs.get(ref)
            if theirs and theirs != self._last(ref)[1] and self._git.is_ancestor(commit, theirs):
                continue  # the user is ahead
            try:
                self._fast_forward(ref, theirs, commit)
            except GitError as obstacle:
                self._keep(ref, commit, str(obstacle))
            self._seen[ref] = [commit, real.refs.get(ref)]

    def _received(self, refs: list[str]) -> list[str]:
        """Get the commits of these private refs, and return those that came. A bad one does not stop the others."""
        wanted = sorted({self._private.refs[ref] for ref in refs})
        try:
            if not self._is_whole(wanted):
                call("pack", wanted, self._shared())
                self._git.unpack(wanted, _CHECKS)
                if not self._is_whole(wanted):
                    raise GitError("it is not a whole commit")
        except GitError as error:
            if refs[1:]:
                return [each for ref in refs for each in self._received([ref])]
            self._report.setdefault("error", f"{refs[0].removeprefix(BRANCHES)[:80]}: {error}")
            return []
        return refs

    def _is_whole(self, commits: list[str]) -> bool:
        """Return whether each is a commit that the real repository has, with all that it refers to."""
        text = "".join(f"{commit}\n" for commit in commits)
        with contextlib.suppress(GitError):
            if set(self._git.git("cat-file", "--batch-check=%(objecttype)", text=text).split("\n")) == {"commit"}:
                self._git.git("rev-list", "--objects", "--quiet", "--stdin", "--not", "--all", text=text)
                return True
        return False

    def _fast_forward(self, ref: str, old: str | None, new: str) -> None:
        """Move or make the user's branch, or raise GitError with the reason why not."""
        real, last = self._real, self._last(ref)[1]
        if old is None and ref != real.head and not self._is_free(ref):
            raise GitError("it is on no branch" if ref == "HEAD" else "its name could be taken for something else")
        if old and last and old != last and self._git.is_ancestor(old, last):
            raise GitError("you have moved the branch back")
        if old and not self._git.is_ancestor(old, new):
            raise GitError("it rewrites history" if old == last else "both sides have moved")
        if self._brings_back(ref, old, new):
            raise GitError("it brings back commits that you have dropped")
        if ref in real.held:
            raise GitError("you are in the middle of a merge or the like, or have the branch in another worktree")
        self._check_changes(old or (None if ref == real.head else self._fork_point(new)), new)
        if ref == real.head:
            self._git.move_head(ref, old, ref, new)
        else:
            self._git.update([(ref, new, old)])
        real.refs[ref] = new

    def _note_dropped(self) -> None:
        """Remember the old tip of each branch that the user has moved back, rewritten or deleted."""
        for ref, (_, last) in self._seen.items():
            if last and last != (now := self._real.refs.get(ref)) and not (now and self._git.is_ancestor(last, now)):
                self._dropped.setdefault(ref, last)

    def _brings_back(self, ref: str, old: str | None, new: str) -> bool:
        with contextlib.suppress(GitError, KeyError):  # they have nothing in common, or nothing was dropped
            shared = self._git.git("merge-base", self._dropped[ref], new)
            return not (old and self._git.is_ancestor(shared, old))
        return False

    def _is_free(self, ref: str) -> bool:
        """Return whether a new branch may have this name: a plain one, which hides no tag and no remote's branch."""
        name = ref.removeprefix(BRANCHES)
        remote = f"refs/remotes/{name.partition('/')[0]}/"
        hides = any(each == f"refs/tags/{name}" or each.startswith(remote) for each in self._real.refs)
        return bool(_PLAIN_NAME.fullmatch(name)) and name != KEPT and not hides

    def _fork_point(self, commit: str) -> str | None:
        """Return the user's commit on which this one builds."""
        theirs = (f"--exclude={KEPT}[/-]*", "--branches", "--tags", "--remotes")
        lines = self._git.git("rev-list", "--boundary", commit, "--not", *theirs).split()
        return next((line[1:] for line in lines if line.startswith("-")), None if lines else commit)

    def _check_changes(self, old: str | None, new: str) -> None:
        changes = self._git.git("diff-tree", "-r", "-z", "--ignore-submodules=none", self._git.tree(old), new)
        for how, path in pairs(changes):
            # The user's `git status` would enter that folder, and obey the settings of a .git planted there.
            if how.split()[1] == "160000" and not how.startswith(":160000"):
                raise GitError("it adds a submodule, whose settings your git would obey")
            if any(_overlap(path, hidden) for hidden in self._hidden):
                raise GitError("it changes a denied path")

    def _keep(self, ref: str, commit: str, reason: str) -> None:
        """Put the commit on a branch under sandbox/. Such a branch too is only ever fast-forwarded."""
        real, short = self._real, ref.removeprefix(BRANCHES)
        if ref == "HEAD" and not self._git.git("rev-list", "-1", commit, "--not", "--all"):
            return  # an old commit has been checked out
        name = "detached" if ref == "HEAD" else re.sub(r"[^\w-]+", "-", short)[:50]
        prefix = f"{BRANCHES}{KEPT}{'-' if BRANCHES + KEPT in real.refs else '/'}{name}"
        for kept in itertools.chain([prefix], (f"{prefix}-{number}" for number in itertools.count(2))):
            old = real.refs.get(kept)
            is_taken = kept in (real.head, *real.held) or any(each.startswith(f"{kept}/") for each in real.refs)
            if not is_taken and (old is None or self._git.is_ancestor(old, commit)):
                break
        self._git.update([(kept, commit, old)])
        real.refs[kept] = commit
        self._notify(f"the sandbox's work on {short[:80]} is kept as {kept.removeprefix(BRANCHES)}, because {reason}.")

    # From the real repository to the private one

    def _bring_in(self) -> None:
        private, real = self._private, self._real
        due = self._branches_to_follow()
        differing = (ref for ref in real.branches() - due.keys() if private.refs.get(ref) not in (None, real.refs[ref]))
        copies = {USERS + ref.removeprefix(BRANCHES): real.refs[ref] for ref in differing}
        copies.update({ref: value for ref, value in real.refs.items() if not ref.startswith((BRANCHES, "HEAD"))})
        changed = {ref: copies.get(ref) for ref in {*copies, *self._copied} if copies.get(ref) != self._copied.get(ref)}
        self._send([*due.values(), *changed.values(), real.refs.get("HEAD")])
        self._update({ref: value for ref, value in due.items() if ref != private.head})
        self._update(changed)
        self._copied = copies
        self._follow_head(due)

    def _branches_to_follow(self) -> dict[str, str | None]:
        """Return the user's new value for each branch that they have changed and the sandbox has not."""
        due = {}
        for ref in self._real.branches() | self._seen.keys() - {"HEAD"}:
            ours, theirs, last = self._private.refs.get(ref), self._real.refs.get(ref), self._last(ref)
            if ours == theirs:
                self._seen[ref] = [ours, theirs]
                if ours is None:
                    del self._seen[ref]
            elif ours is None and ref == self._real.head and self._real.position != self._positions[1]:
                due[ref] = theirs
            elif theirs != last[1]:
                if ours in (None, last[1]) or (ours and theirs and self._git.is_ancestor(ours, theirs)):
                    if ref not in self._private.held:
                        due[ref] = theirs
                elif ours == last[0]:
                    self._seen[ref] = [ours, theirs]
        # Git cannot have both the branches a and a/b.
        staying = {ref for ref in self._private.branches() if due.get(ref, True)}
        folders = parents(staying)
        return {ref: value for ref, value in due.items() if ref not in folders and staying.isdisjoint(parents([ref]))}

    def _send(self, objects: Iterable[str | None]) -> None:
        wanted = sorted({each for each in objects if each})
        if self._has_deepened:
            wanted, shared = sorted(set(self._real.refs.values())), []
        elif wanted and (wanted := sorted(set(wanted).difference(call("present", wanted)))):
            shared = self._shared()
        if wanted:
            self._git.pack(wanted, shared)
            call("unpack", wanted, [])

    def _update(self, values: dict[str, str | None]) -> None:
        """Set private refs, a branch only if it is still as it was described. One that fails does not stop the rest."""
        changes = [
            (ref, value, self._private.refs.get(ref)) if ref.startswith(BRANCHES) else (ref, value)
            for ref, value in sorted(values.items(), key=lambda item: bool(item[1]))
        ]
        try:
            if changes:
                call("update", changes)
        except GitError as error:
            if len(changes) == 1:
                self._report.setdefault("error", str(error))
            else:
                for ref, value, *_ in changes:
                    self._update({ref: value})
            return
        for ref, value in values.items():
            self._record(ref, value)

    def _record(self, ref: str, value: str | None) -> None:
        self._private.refs.pop(ref, None)
        if value:
            self._private.refs[ref] = value
        if ref.startswith(BRANCHES) or ref == "HEAD":
            self._seen[ref] = [value, value]

    def _follow_head(self, due: dict[str, str | None]) -> None:
        """Have the private HEAD and index follow the user's switch, or their commit on the branch that it is on."""
        private, real, last = self._private, self._real, self._positions[1]
        here, old = private.head, private.refs.get(private.head)
        switches = real.position != last and (last is None or not real.is_busy) and real.head not in private.held
        if private.is_busy:
            return
        there = real.head if switches else here
        if switches and there == "HEAD":
            new = real.refs.get("HEAD")
        else:
            new = (due.get(here) or old) if there == here else private.refs.get(there)
        if (there, new) != (here, old):
            call("move_head", here, old, there, new)
            private.head = there
            private.refs.pop("HEAD", None)
            if there in (here, "HEAD"):
                self._record(there, new)
        if switches:
            self._positions[1] = real.position
        if there != here and here in due:
            self._update({here: due[here]})

    def _tell_of_switch(self) -> None:
        """Say so if the sandbox has changed branches, since the files change with it and the user's HEAD does not."""
        head, name = self._private.head, self._private.head.removeprefix(BRANCHES)
        if (
            head != self._real.head
            and head in self._real.refs
            and _PLAIN_NAME.fullmatch(name)
            and not self._real.is_busy
        ):
            self._report["switch"] = (
                f"the sandbox is on the branch {name}, and commits there. {self._way_to_join(head)}"
            )
            if head != self._positions[0]:
                self._notify(self._report["switch"])
        if head != "HEAD":
            self._positions[0] = head

    def _way_to_join(self, head: str) -> str:
        """Return a command that keeps staged work, unless the branch has what no fast-forward could bring."""
        ours = self._real.refs.get(self._real.head)
        try:
            if head in self._real.held or re.match(f"{BRANCHES}{KEPT}[/-]", head):
                raise GitError("it is unchecked or in use")
            self._check_changes(ours, self._real.refs[head])
        except GitError as obstacle:
            return f"Read it before you check it out: {obstacle}."
        return f"To join it, run: git read-tree {'-i -m HEAD ' if ours else ''}{head} && git symbolic-ref HEAD {head}"

    def _notify(self, notice: str) -> None:
        self._report.setdefault("notices", []).append(notice)


def _overlap(one: str, other: str) -> bool:
    return f"{one}/".startswith(f"{other}/") or other.startswith(f"{one}/")


def _lines(file: Path) -> list[str]:
    return os.fsdecode(file.read_bytes()).splitlines() if file.is_file() else []


def main(folder: str, common: str, identity: str) -> None:
    """Sync, and write a report for the launcher to the error stream."""
    report: dict[str, Any] = {}
    try:
        Sync(Repository(folder, common, identity), json.loads(Path("/sandbox/given.json").read_bytes()), report).run()
    except Exception as error:  # an answer of the wrong shape can raise any kind
        report.setdefault("error", getattr(error, "strerror", None) or str(error))
    print(json.dumps(report), file=sys.stderr)
