"""A user's repository, and the same work tree as a sandbox sees it."""

import contextlib
import os
import subprocess

from hermes_bwrap.permissions.private_git import read_programs
from hermes_bwrap.projects import git_sandboxes, real_repository
from hermes_bwrap.projects.git_store import GitStore

IDENTITY = "[user]\nname = Ada Lovelace\nemail = ada@example.org\n[init]\ndefaultBranch = main\n"


class Shell:
    """Runs scripts in a work tree."""

    def __init__(self, folder, home, **variables):
        self.folder = folder
        self.env = {"PATH": "/usr/bin:/bin", "HOME": str(home), "LANG": "C.UTF-8", "GIT_EDITOR": "true", **variables}

    def attempt(self, script):
        command = ["sh", "-ec", "commit() { echo ${2:-$1} >> $1; git add $1; git commit -qm ${2:-$1}; }\n" + script]
        return subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, text=True, errors="replace")

    def __call__(self, script):
        done = self.attempt(script)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.rstrip("\n")

    def log(self, revision="HEAD"):
        return self(f"git log --format=%s {revision} --").split()

    def branches(self):
        return self("git for-each-ref --format='%(refname:lstrip=2)' refs/heads").split()


def repository(home, name="site", script="commit first"):
    (home / ".gitconfig").write_text(IDENTITY)
    (home / name).mkdir()
    shell = Shell(home / name, home)
    shell(f"git init -q; {script}")
    return shell


class Pair:
    """Both repositories, synced on request by the real sandboxes. `agent` is git on the private one, unconfined."""

    def __init__(self, home, user, hidden=()):
        self.user = user
        self.store = GitStore(real_repository.find(str(user.folder)), home / "data", hidden)
        with contextlib.ExitStack() as stack:
            self.store.open(stack)
        self.agent = Shell(
            user.folder,
            home / "data",
            GIT_DIR=f"{self.store.folder}/git",
            GIT_WORK_TREE=str(user.folder),
            GIT_ALTERNATE_OBJECT_DIRECTORIES=f"{self.store.folder}/borrowed",
        )
        self.programs = read_programs()

    def attempt(self):
        return git_sandboxes.sync_unless_done(self.store, os.urandom(8).hex(), self.programs)

    def sync(self):
        """The notices of a sync that has to succeed."""
        report = self.attempt()
        assert "error" not in report, report
        return " ".join(report.get("notices", []))
