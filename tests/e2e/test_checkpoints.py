"""`changes`, `undo` and `checkpoint`, and the checkpoints that launches take."""

import contextlib
import fcntl
import json
import os
import random
import shutil
import subprocess
import sys

import pytest

from tests.support.folders import contents, fill
from tests.support.parts import BIN, ROOT, part, stand_in_engines
from tests.support.terminal import Terminal
from tests.support.user import running
from tests.support.waiting import becomes, until

SOON = "import hermes_bwrap.permissions.checkpoints.keeper as k; k.CHANGE_SECONDS = 0.05\n"
SOON += "from hermes_bwrap.cli.entry import hermes_bwrap; hermes_bwrap()"


@pytest.fixture
def project(user):
    return fill(user.home / "site", {"a": "one\n", "src/b": "two\n", ".gitignore": "ignored\n", "ignored": "three\n"})


def run(user, *words, status=0):
    done = user.run("hermes-bwrap", *words)
    assert done.status == status, done.output
    return done.output


def work(user, project, script, *options):
    return run(user, "exec", "--project", project, *options, "--", "sh", "-ec", f"cd {project}; {script}")


def changed(user, target="exec", *words):
    folders = json.loads(run(user, "changes", target, "--json", *words))["folders"]
    return {change["path"]: change["change"] for folder in folders for change in folder["changes"]}


def reasons(user, target):
    file = user.data(target) / "checkpoints/list.json"
    return [each[2] for each in json.loads(file.read_text())["checkpoints"]] if file.exists() else []


def test_work_is_listed_and_undone_and_the_undo_is_undone(user, project):
    before = contents(project)
    assert work(user, project, "echo 1 >a; rm -r src ignored; mkdir new; ln -s a new/link; chmod 600 .gitignore") == ""
    after = contents(project)
    assert run(user, "changes", "exec", "--diff").splitlines()[1:10] == [
        "  changed  .gitignore (-rw-r--r-- to -rw-------)",
        "  changed  a",
        "    @@ -1 +1 @@",
        "    -one",
        "    +1",
        "  deleted  ignored",
        "    @@ -1 +0,0 @@",
        "    -three",
        "  added    new/",
    ]
    asked = run(user, "undo", "exec", status=1)
    assert ("bring back src/b" in asked, "Add --yes" in asked, contents(project)) == (True, True, after)
    assert "hermes-bwrap undo exec --to 3" in run(user, "undo", "exec", "--yes")
    assert (contents(project), changed(user)) == (before, {})
    assert run(user, "undo", "exec") == "There is nothing to undo.\n"
    run(user, "undo", "exec", "--to", "3", "--yes")
    assert contents(project) == after
    listing = run(user, "checkpoint", "exec", "--list").splitlines()
    assert [line.split()[3] for line in listing] == ["start", "end", "undo", "undo"]


@pytest.mark.parametrize(("answer", "text"), [("y", "one\n"), ("n", "")])
def test_undo_asks_on_a_terminal(user, project, answer, text):
    work(user, project, ": >a")
    outer, inner = os.openpty()
    os.write(outer, f"{answer}\n".encode())
    subprocess.run([BIN / "hermes-bwrap", "undo", "exec"], env=user.env, stdin=inner, capture_output=True, timeout=60)
    os.close(outer)
    os.close(inner)
    assert (project / "a").read_text() == text


def test_one_path_and_one_checkpoint(user, project):
    work(user, project, "echo >src/c")
    assert run(user, "checkpoint", "exec") == "Took checkpoint 3.\n"
    work(user, project, "rm -r src a")
    assert changed(user, "exec", "--since", "1") == dict.fromkeys(["a", "src", "src/b"], "deleted")
    run(user, "undo", "exec", "--path", "site/src/c", "--yes")
    assert changed(user) == dict.fromkeys(["a", "src/b"], "deleted")
    assert "is in no folder of that checkpoint" in run(user, "undo", "exec", "--path", "other", status=1)
    assert "has no checkpoint 99" in run(user, "undo", "exec", "--to", "99", status=1)


def test_from_python(user, project):
    work(user, project, ": >a; rm ignored")
    code = """from hermes_bwrap import api
assert [change["diff"] for change in api.changes("exec", diff=True)[0]["changes"]][0].endswith("-one\\n")
print(api.checkpoint("exec"), api.undo("exec", paths=["site/a"]), len(api.changes("exec", since=3)[0]["changes"]))"""
    assert user.run(sys.executable, "-c", code).output == "3 4 1\n"
    assert changed(user) == {"ignored": "deleted"}


def test_a_shell_starts_after_its_checkpoint(user, project):
    user.profile("probe", f'app.path = "/usr/bin/true"\nprojects.paths = ["{project}"]')
    with contextlib.closing(Terminal(user, "probe")) as terminal:
        assert terminal.run(f"rm {project}/a") == ""
        assert changed(user, "probe") == {"a": "deleted"}


def test_with_no_checkpoint(user):
    assert "no checkpoint from the start of a launch" in run(user, "changes", status=1)
    assert "has no folder with checkpoints" in run(user, "checkpoint", status=1)
    assert run(user, "checkpoint", "--list") == "hermes has no checkpoints yet.\n"
    assert not user.data("hermes").exists()


def test_what_may_run_is_marked_and_no_name_or_line_reaches_the_terminal_raw(user, project):
    script = r"""mkdir "$(printf 'x\033[2J\n\377')"; cd x*; printf '\033]0;t\007\rhidden\342\200\256' >.envrc"""
    shown = "x\\x1b[2J\\n\\udcff/.envrc"
    outputs = [work(user, project, script), run(user, "changes", "exec", "--diff"), run(user, "undo", "exec", "--yes")]
    assert f"may run these changed files without asking: {project}/{shown}" in outputs[0]
    assert f"! added    {shown}\n!          your shell may run it" in outputs[1]
    assert "+\\x1b]0;t\\x07\\rhidden\\u202e" in outputs[1]
    assert "".join(outputs).replace("\n", "").isprintable()


def test_a_repository_and_denied_files_stay_out(user, project):
    subprocess.run(["git", "init", "-q", project], check=True)
    fill(project, {".env": "UNHELD", ".git/note": "UNHELD"})
    work(user, project, "rm a", "--deny", project / ".env")
    fill(project, {".env": "UNHELD too", ".git/note": "UNHELD too"})
    assert "    .env (denied)\n    .git (a repository's own files)\n" in run(user, "changes", "exec", "--diff")
    run(user, "undo", "exec", "--yes")
    assert [(project / name).read_text() for name in ("a", ".env", ".git/note")] == ["one\n", *["UNHELD too"] * 2]
    stored = b"".join(content or b"" for _, content in contents(user.data("exec") / "checkpoints").values())
    assert (b"three" in stored, b"UNHELD" in stored) == (True, False)


def test_changes_get_checkpoints_and_commands_work_while_it_runs(user, project):
    command = user.start(sys.executable, "-c", SOON, "exec", "--project", project, "--", "sleep", "100")
    until(lambda: command.find("sleep 100"), "the command")
    (project / "new").mkdir()
    becomes(lambda: reasons(user, "exec"), ["start", "change"])
    fill(project, {"new/file": ""})
    until(lambda: reasons(user, "exec").count("change") >= 2, "a checkpoint of the new folder's file")
    assert changed(user, "exec", "--since", "3") == {}
    run(user, "undo", "exec", "--yes")
    assert (command.status, (project / "new").exists()) == (None, False)


def test_with_too_few_watches_it_says_so_and_looks_regularly(user, project):
    lower = 'echo 1 >/proc/sys/user/max_inotify_watches && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"'
    within = ("/usr/bin/unshare", "--map-current-user", "--keep-caps", "sh", "-c", lower)
    command = user.start(*within, "sh", sys.executable, "-c", SOON, "exec", "--project", project, "--", "sleep", "100")
    until(lambda: "fs.inotify.max_user_watches" in command.output, "the notice")
    fill(project, {"src/b": ""})
    becomes(lambda: reasons(user, "exec"), ["start", "change"])


def test_two_runs_at_once(user):
    projects = [fill(user.home / name, {"a": name}) for name in "xyz"]
    runs = [user.start("hermes-bwrap", "exec", "--project", each, "--", "rm", each / "a") for each in projects]
    assert [(each.wait(), each.output) for each in runs] == [(0, "")] * 3
    for line in run(user, "checkpoint", "exec", "--list").splitlines():
        if line.split()[3] == "start":
            run(user, "undo", "exec", "--to", line.split()[0], "--yes")
    assert [(each / "a").read_text() for each in projects] == list("xyz")


def test_on_a_full_disk_nothing_is_started(user, project):
    (data := user.home / ".local/share").mkdir(parents=True)
    within = ("/usr/bin/bwrap", "--dev-bind", "/", "/", "--unshare-user", "--size", "1000000", "--tmpfs", data)
    done = user.run(*within, BIN / "hermes-bwrap", "exec", "--project", project, "--", "rm", project / "a")
    assert (done.status, (project / "a").exists()) == (125, True)
    assert "is full.\nFree some space. To work without checkpoints, use --rw" in done.output


def test_an_undo_that_is_killed_loses_nothing_and_can_be_repeated(user, project):
    names, chance = [f"{number % 10}/{number}" for number in range(600)], random.Random(0)
    before = contents(fill(project, {name: f"old {name}" for name in names}))
    work(user, project, "rm -r 1 2; for f in [3-9]/*; do echo new >$f; done; cp -r 3 added; echo >2")
    after = contents(project)
    for _ in range(4):
        waiting = [name for name in sorted(names) if contents_of(project / name) != before[name][1]]
        if not waiting:
            break
        undo, sign = (
            user.start("hermes-bwrap", "undo", "exec", "--yes"),
            chance.choice(waiting[: len(waiting) // 3 + 1]),
        )
        while undo.status is None and contents_of(project / sign) != before[sign][1]:
            pass
        processes = undo.descendants() if undo.status is None else []
        undo.process.kill()
        becomes(lambda: running(processes), [])
        for path, (_, content) in contents(project).items():
            assert ".unfinished-undo-" in path or content in [each[path][1] for each in (before, after) if path in each]
    run(user, "undo", "exec", "--yes")
    assert contents(project) == before
    run(user, "undo", "exec", "--to", "3", "--yes")
    assert contents(project) == after


def contents_of(file):
    try:
        return file.read_bytes()
    except OSError:
        return None


def test_an_update_does_not_reach_a_running_command(user, project, tmp_path):
    copy = shutil.copytree(ROOT / "hermes_bwrap", tmp_path / "new/hermes_bwrap")
    script = f"cd {project}; rm a; until test -e a; do sleep 0.02; done"
    words = ["exec", "--project", project, "--", "sh", "-c", script]
    command = user.start("hermes-bwrap", *words, env={"PYTHONPATH": str(copy.parent)})
    until(lambda: not (project / "a").exists(), "the command")
    shutil.rmtree(copy)
    fill(project, {"a": ""})
    assert (command.wait(), command.output, reasons(user, "exec")) == (0, "", ["start", "end"])


# With a window


def becomes_writable(app, folder):
    becomes(lambda: app.shell(f"test -w {folder}")[0], 0)


def test_the_window_comes_first_then_enter_and_the_end_take_checkpoints(start, user, desktop, project):
    exchange = fill(user.home / "Sandboxes/probe", {"download": "kept"})
    (store := user.data("probe") / "checkpoints").mkdir(parents=True)
    fcntl.flock(lock := os.open(store, os.O_RDONLY), fcntl.LOCK_EX)
    app = start(profile=f'projects.paths = ["{project}"]')
    assert [app.shell(f"rm {file}")[0] for file in (project / "a", exchange / "download")] == [1, 1]
    os.close(lock)
    becomes_writable(app, project)
    becomes_writable(app, exchange)
    assert app.shell(f"rm {project}/a {exchange}/download") == (0, "")
    desktop.do("key", "Return")
    until(lambda: reasons(user, "probe")[1:], "a checkpoint")
    assert reasons(user, "probe") == ["start", "Enter"]
    app.shell(f"echo >{exchange}/clicked")
    desktop.click(app.window, 5, 5)
    until(lambda: reasons(user, "probe") == ["start", "Enter", "change"], "the click's checkpoint", 20)
    app.shell(f"rm {exchange}/clicked; echo >{project}/.envrc")
    run(user, "stop", "probe")
    assert (app.wait(), reasons(user, "probe")[-1]) == (0, "end")
    assert f"without asking: {project}/.envrc. See: hermes-bwrap changes probe" in app.output
    assert changed(user, "probe") == {"a": "deleted", "download": "deleted", ".envrc": "added"}
    run(user, "undo", "probe", "--yes")
    assert (exchange / "download").read_text() == "kept"


def test_with_a_damaged_store_a_project_is_read_only_until_the_user_says_so(start, user, project):
    exchange = fill(user.home / "Sandboxes/probe", {"download": ""})
    fill(user.data("probe"), {"checkpoints/list.json": "?"})
    app = start(profile=f'projects.paths = ["{project}"]')
    until(lambda: "hermes-bwrap revoke probe checkpoints" in app.output, "the notice")
    becomes_writable(app, exchange)
    assert f"{project} stays read-only" in app.output and "is damaged" in app.output
    assert app.shell(f"rm {project}/a")[0] == 1
    assert "restart" not in run(user, "revoke", "probe", "checkpoints")
    becomes_writable(app, project)
    assert "with no checkpoint to undo it from" in run(user, "explain", "probe")


def test_a_later_failure_is_told_and_costs_no_work(start, user, desktop, project):
    app = start(profile=f'projects.paths = ["{project}"]')
    becomes_writable(app, project)
    fill(user.data("probe"), {"checkpoints/list.json": "?"})
    assert app.shell(f"echo 1 >{project}/a") == (0, "")
    desktop.do("key", "Return")
    until(lambda: f"No new checkpoint of {project} could be taken" in app.output, "the notice")
    assert app.shell(f"echo 2 >{project}/a") == (0, "")
    run(user, "stop", "probe")
    assert (app.wait(), "The last checkpoint could not be taken" in app.output) == (0, True)


def test_a_project_that_is_granted_later(start, user, project):
    start()
    run(user, "grant", "probe", "--project", project)
    becomes(lambda: reasons(user, "probe"), ["start", "grant"])
    (project / "a").unlink()
    run(user, "revoke", "probe", "--project", project)
    becomes(lambda: reasons(user, "probe"), ["start", "grant", "end"])
    assert changed(user, "probe") == {"a": "deleted"}


def test_without_git_the_exchange_folder_works_and_a_project_does_not(user, probe, project):
    fill(user.home / "Sandboxes/probe", {"download": ""})
    user.profile("probe", f'app.path = "{probe}"')
    within = ("/usr/bin/bwrap", "--dev-bind", "/", "/", "--unshare-user", "--ro-bind", "/dev/null", "/usr/bin/git")
    done = user.run(*within, BIN / "hermes-bwrap", "run", "probe", "--screenshot", "a.png")
    assert (done.status, done.output) == (0, "Saved a.png.\n")
    done = user.run(*within, BIN / "hermes-bwrap", "exec", "--project", project, "--", "true")
    assert (done.status, "git was not found" in done.output) == (125, True)


def test_a_container_starts_after_its_checkpoint(user, desktop, probe, project, tmp_path):
    engines = stand_in_engines(tmp_path / "engine")
    (engines / "image").symlink_to(part("AGENT").parents[1])
    user.sit_at(desktop)
    agent = '[agent]\nmode = "container"\ncontainer.image = "localhost/agent"\nnetwork.deny = ["*"]'
    user.profile("hermes", f'projects.paths = ["{project}"]\n{agent}')
    app = user.start(
        "hermes-desktop-sandboxed", "--app", probe, name="hermes", env={"PATH": f"{engines}:/usr/bin:/bin"}
    )
    assert app.ask(f"agent.shell('cd {project}; echo >a')")["code"] == 0
    assert (reasons(user, "hermes"), changed(user, "hermes")) == (["start"], {"a": "changed"})


def test_a_denied_file_stays_out_although_the_folder_was_empty(user):
    (project := user.home / "new").mkdir()
    work(user, project, "true", "--deny", project / ".env")
    (project / ".env").write_text("the secret")
    assert "the secret" not in run(user, "changes", "exec", "--diff")
    run(user, "undo", "exec", "--yes")
    assert (project / ".env").read_text() == "the secret"


def test_a_git_folder_under_another_name_is_marked_and_left_alone(user, project):
    assert f"{project}/store" in work(user, project, "git init -q --bare store")
    run(user, "undo", "exec", "--yes")
    assert (project / "store/HEAD").exists()


def test_undo_leaves_what_is_mounted_in_a_project(user, project):
    (project / "mount point").mkdir()
    work(user, project, "rm a")
    photo = user.write("other/photo", "kept")
    mounted = ("/usr/bin/bwrap", "--dev-bind", "/", "/", "--bind", photo.parent, project / "mount point")
    assert user.run(*mounted, BIN / "hermes-bwrap", "undo", "exec", "--yes").status == 0
    assert photo.exists() and (project / "a").exists()
