"""What a private .git adds to a start, and how long a commit takes to cross, in a repository of 10,000 files."""

import os
import shutil
import time
from functools import partial

from benchmarks import peers
from benchmarks.figures import in_turn, report, seconds_until
from benchmarks.processes import milliseconds_of
from tests.support.git import repository

FILES = 10_000


def test_private_git(user):
    site = repository(user.home)
    for number in range(FILES):
        user.write(f"site/{number % 100}/{number}", os.urandom(1000).hex())
    site("git add .; git -c gc.auto=0 commit -qm files; git gc -q")

    def start(grant):
        return milliseconds_of(user, *peers.EXEC, grant, site.folder, "--", "true")

    def first():
        shutil.rmtree(user.data("exec") / "git", ignore_errors=True)
        return start("--project")

    def after_a_commit():
        site("commit first again")
        return start("--project")

    report("exec with a private .git", "ms", in_turn({"first": first, "after a commit": after_a_commit}, 5), False)
    arms = {"--project": partial(start, "--project"), "--rw": partial(start, "--rw")}
    report("exec with nothing to sync", "ms", in_turn(arms, 10))

    script = "while sleep .01; do test -e go && git commit -qam x && git rev-parse @ > made && rm go; done"
    user.start(*peers.EXEC, "--project", site.folder, "--", "sh", "-c", f"cd {site.folder}; {script}")

    def crossing():
        time.sleep(1)
        site("echo >> first; touch go")
        seconds_until(lambda: not (site.folder / "go").exists(), time.monotonic())
        made, ref = (site.folder / "made").read_text(), site.folder / ".git/refs/heads/main"
        return 1000 * seconds_until(lambda: ref.read_text() == made, time.monotonic())

    report("a commit reaches the user's branch", "ms", in_turn({"ours": crossing}, 10))
