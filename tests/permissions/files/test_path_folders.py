"""A writable grant that holds a folder on the host's PATH."""

import pytest

from tests.support.user import User
from tests.support.waiting import until


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path)
    user.write("p/file", "")
    yield user
    user.close()


def on_path(user, entry):
    return {"PATH": f"{user.home}/p/{entry}:{user.env['PATH']}"}


def writable(user, entry, *names, options=()):
    """Those of the files that the command can write, and all that was printed."""
    script = 'cd "$0"; for n; do (mkdir -p "$(dirname $n)" && echo x > $n) 2>/dev/null && echo "wrote $n"; done; true'
    words = ["exec", "--rw", "p", *options, "--", "sh", "-c", script, user.home / "p", *names]
    done = user.run("hermes-bwrap", *words, env=on_path(user, entry))
    assert done.status == 0, done.output
    return [line.split()[1] for line in done.output.splitlines() if line.startswith("wrote ")], done.output


@pytest.mark.parametrize(
    ("entry", "part", "existing"),
    [
        (".venv/bin", ".venv", ".venv/lib/site.py"),
        ("a/env-3/bin", "a/env-3", "a/env-3/pyvenv.cfg"),
        ("node_modules/.bin", "node_modules", "node_modules/tool/cli.js"),
        ("node_modules/a/node_modules/.bin", "node_modules", "node_modules/b/index.js"),
        ("tools/bin", "tools/bin", "tools/bin/tool"),
    ],
)
def test_that_part_is_read_only_and_the_rest_is_not(user, entry, part, existing):
    user.write(f"p/{existing}", "")
    (user.home / "p" / entry).mkdir(parents=True, exist_ok=True)
    wrote, output = writable(user, entry, f"{entry}/ls", existing, f"{part}/new", "file", f"{part}-beside")
    assert wrote == ["file", f"{part}-beside"]
    assert output.count(f"{user.home}/p/{part} stays read-only") == 1


@pytest.mark.parametrize("entry", [".venv/bin", "node_modules/.bin", "target/debug"])
@pytest.mark.parametrize("is_denied", [False, True])
def test_one_that_does_not_exist_cannot_be_made_and_leaves_nothing(user, entry, is_denied):
    options = ["--deny", f"p/{entry.partition('/')[0]}"] if is_denied else []
    wrote, output = writable(user, entry, f"{entry}/ls", "file", options=options)
    assert wrote == ["file"] and "is on your PATH" in output
    assert [path.name for path in (user.home / "p").iterdir()] == ["file"]


def test_the_folder_above_it_cannot_be_moved_away(user):
    user.write("p/a/.venv/bin/python", "")
    words = ["exec", "--rw", "p", "mv", user.home / "p/a", user.home / "p/b"]
    assert "busy" in user.run("hermes-bwrap", *words, env=on_path(user, "a/.venv/bin")).output


def test_a_program_that_is_linked_from_the_workspace_is_read_only(user):
    project = user.home / "p"
    for name in ("packages/tool/cli.js", "packages/other/index.js", "top.js", "node_modules/.bin/plain"):
        user.write(f"p/{name}", "")
    (project / "node_modules/tool").symlink_to("../packages/tool")
    (project / "node_modules/.bin/tool").symlink_to("../tool/cli.js")
    (project / "node_modules/.bin/top").symlink_to("../../top.js")
    names = ("packages/tool/cli.js", "packages/tool/new.js", "top.js", "packages/other/index.js")
    assert writable(user, "node_modules/.bin", *names)[0] == ["packages/other/index.js"]


def test_what_no_mount_can_hold_is_refused(user):
    user.write("p/.venv/bin/python", "")
    user.write("p/bin/plain", "")
    (user.home / "p/link").symlink_to(".venv")
    (user.home / "p/bin/python").symlink_to("../link/bin/python")
    for grant, entry in [("p", "link/bin"), ("p", "bin"), ("p", "."), ("p/.venv", ".venv/bin"), ("p", "file/bin")]:
        assert user.run("hermes-bwrap", "exec", "--rw", grant, "true", env=on_path(user, entry)).status == 125, entry


def test_the_end_of_one_command_does_not_lift_the_protection_of_another(user):
    def start(name):
        script = f"cd {user.home}/p; touch {name}; while test -e {name}; do sleep 0.02; done; ! mkdir -p .venv/bin"
        command = user.start("hermes-bwrap", "exec", "--rw", "p", "sh", "-c", script, env=on_path(user, ".venv/bin"))
        until((user.home / "p" / name).exists, "the command")
        return command

    for name, command in [(name, start(name)) for name in ("first", "second")]:
        (user.home / "p" / name).unlink()
        assert command.wait() == 0, command.output
    assert not (user.home / "p/.venv").exists()
