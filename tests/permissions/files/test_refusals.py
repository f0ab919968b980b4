"""Grants that are refused before anything starts. Each has a neighbour that is given."""

import os
import socket
import sys
from pathlib import Path

import pytest

import hermes_bwrap
from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.files import access, scan, survey
from hermes_bwrap.permissions.permission import Grantee
from hermes_bwrap.permissions.registry import check
from hermes_bwrap.profile.model import Agent, App, Files, Profile


def paths(names):
    return tuple(Path(name).expanduser() for name in names)


def profile(read=(), write=(), deny=(), exchange=False, app=None, **rest):
    return Profile("p", App(app, exchange=exchange, files=Files(paths(read), paths(write), paths(deny))), **rest)


def refusal(**settings):
    with pytest.raises(LaunchError) as caught:
        check(profile(**settings))
    return caught.value.cause


def make(*names):
    """A name that ends in a slash is a folder."""
    for name, path in zip(names, paths(names), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.mkdir(exist_ok=True) if str(name).endswith("/") else path.touch(0o755)


def grantee(**settings):
    granted = profile(**settings)
    return Grantee(granted, "app", survey=survey.take_survey(granted))


@pytest.fixture(autouse=True)
def surroundings(home, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / "session/run"))
    monkeypatch.setenv("XAUTHORITY", str(home / "x/cookie"))
    monkeypatch.setenv("PATH", f"{home}/tools/bin:/usr/bin")
    make("~/project/")
    check(profile(write=["~/project"]))


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("/", "it is the whole system"),
        ("~", "it is your whole home"),
        ("~/project/..", "it is your whole home"),
        ("~/..", "it holds"),
        ("/proc/1", "lies in /proc"),
        ("/sys", "kernel"),
        ("/dev/shm", "lies in /dev"),
        ("/run", "sockets"),
        ("/run/media", "sockets"),
        ("/var/run/docker.sock", "Docker's socket"),
        ("/tmp", "temporary files"),
        ("/tmp/.X11-unix/X0", "X server's sockets"),
        ("/tmp/hermes-bwrap-launch-abc/agent", "a running launch's sockets"),
        ("/etc", "settings"),
        ("/sandbox/home", "the sandbox's own files"),
        ("~/../session", "runtime folder"),
        ("~/../session/run/bus", "runtime folder"),
        ("~/x", "cookie"),
        ("~/.Xauthority", "cookie"),
        ("~/.local/share", "the sandboxes' homes"),
        ("~/.local/share/hermes-bwrap/other/app-home", "the sandboxes' homes"),
        ("~/.local/state/hermes-bwrap/p", "logs"),
    ],
)
def test_what_undoes_the_sandbox_is_never_given(path, reason):
    assert reason in refusal(read=[path])
    assert reason in refusal(write=[path])
    assert reason in refusal(exchange=Path(path).expanduser())


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("~/tools/bin/", "finds programs"),
        ("~/tools/bin/tool", "finds programs"),
        ("~/.local/bin/", "finds programs"),
        ("~/.bashrc", "a shell or the desktop starts"),
        ("~/.config/", "every program"),
        ("~/.config/autostart/", "a shell or the desktop starts"),
        ("~/.config/systemd/user/", "units"),
        ("~/.local/share/applications/", "menu entries"),
        ("~/.ssh/", "commands to run"),
        ("~/.icons/", "every app's sandbox"),
        ("~/.hermes/skills/", "Hermes"),
        ("~/.config/hermes-bwrap/", "profiles"),
        ("~/.cache/hermes-bwrap/", "own code"),
    ],
)
def test_what_the_host_runs_can_be_read_but_not_written(name, reason):
    make(name)
    check(profile(read=[name]))
    assert reason in refusal(write=[name])
    assert reason in refusal(agent=Agent(files=Files(write=paths([name]))))


def test_our_own_code_and_environment_are_not_writable():
    for path in (Path(hermes_bwrap.__file__).parent / "sandbox", Path(sys.prefix) / "lib"):
        check(profile(read=[path]))
        assert "own code" in refusal(write=[path])


def test_moved_base_folders_count(home, monkeypatch):
    make("~/settings/autostart/")
    check(profile(write=["~/settings/autostart"]))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "settings"))
    assert "desktop starts" in refusal(write=["~/settings/autostart"])


def test_the_home_on_path_does_not_bar_its_folders(home, monkeypatch):
    monkeypatch.setenv("PATH", f"{home}::.:/usr/bin")
    assert access.sees(grantee(write=["~/project"]), home / "project")


def test_the_profile_the_app_and_the_agent_are_not_writable_wherever_they_lie(home):
    make("~/project/p.toml", "~/project/app/resources.pak", "~/project/app/locales/", "~/project/app/electron")
    make("~/project/venv/pyvenv.cfg", "~/project/venv/bin/hermes")
    project = home / "project"
    for settings, kept, reason in [
        ({"file": project / "p.toml"}, "p.toml", "this profile's own file"),
        ({"app": project / "app/electron"}, "app", "the app's package"),
        ({"agent": Agent(path=project / "venv")}, "venv", "the agent's code"),
    ]:
        assert reason in refusal(write=[project], **settings)
        assert reason in refusal(exchange=project, **settings)
        check(profile(write=[project], read=[project / kept], **settings))
    assert "package" in refusal(write=[project / "app/locales"], app=project / "app/electron")


def test_a_deny_with_nothing_to_mask_does_not_stand_in_for_a_refusal():
    make("~/go/")
    assert "finds programs" in refusal(write=["~/go"], deny=["~/go/bin"])
    make("~/go/bin/")
    check(profile(write=["~/go"], deny=["~/go/bin"]))


@pytest.mark.parametrize("link", [".zshrc", ".config/autostart/a.desktop", ".config/hermes-bwrap/other.toml"])
def test_dotfiles_are_found_behind_their_links(home, link):
    make("~/dotfiles/file", f"{(home / link).parent}/")
    (home / "project/step").symlink_to(home / "dotfiles/file")
    check(profile(write=["~/dotfiles", "~/project"]))
    (home / link).symlink_to(home / "project/step")
    assert "dotfiles/file" in refusal(write=["~/dotfiles"])
    assert "project/step" in refusal(write=["~/project"])


def test_refusals_go_by_the_real_path(home):
    (home / "harmless").symlink_to("/proc")
    assert refusal(read=["~/harmless"]).startswith("/proc cannot be granted")


def test_only_links_that_no_sandbox_can_have_made_are_followed(home):
    make("~/private/inner/")
    (home / "mine").symlink_to("private")
    (home / "project/planted").symlink_to("../private")
    assert access.sees(grantee(read=["~/mine/inner"]), home / "private/inner")
    for key in ("read", "write", "deny"):
        assert "a sandbox could have made" in refusal(**{key: ["~/project/planted/inner"]})
    assert "a sandbox could have made" in refusal(exchange=home / "project/planted")


def test_bad_paths_are_refused_by_name(home):
    make("~/file", "~/locked/inner")
    os.mkfifo(home / "pipe")
    (home / "loop").symlink_to("loop")
    (home / "locked").chmod(0)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(home / "s"))
        for name in ("missing", "file/below", "pipe", "s", "loop", "locked/inner", "x" * 300):
            assert str(home / name) in refusal(read=[home / name])
    assert "is not a folder" in refusal(exchange=home / "file")
    assert "cannot be examined" in refusal(write=["~/locked"], deny=["~/locked/inner"])
    assert "\\x1b[2J" in refusal(read=["~/\x1b[2J"])
    (home / "locked").chmod(0o700)


def test_a_linked_git_folder_cannot_be_kept_read_only(home):
    make("~/project/real/")
    (home / "project/.git").symlink_to("real")
    check(profile(read=["~/project"]))
    assert "is a link" in refusal(write=["~/project"])


def test_remarks_tell_what_is_left_out(home):
    make("~/project/.git/", "~/.config/gh/", "~/plain/", "~/gone/inner/")
    told = access.remarks(
        grantee(read=["~/.config", "~/gone/inner"], write=["~/project", "~/plain"], deny=["~/gone", "~/project/.env"])
    )
    assert sorted(" ".join(remark.removeprefix(f"{home}/").split()[:3]) for remark in told) == [
        ".config/gh holds secrets,",
        "gone/inner stays hidden,",
        "plain has no",
        "project/.env is denied",
        "project/.git stays read-only,",
    ]
    assert access.remarks(grantee(write=["~/project", "~/project/.git"], exchange=True)) == []


def test_sees_and_checking_change_nothing(home):
    make("~/project/open/", "~/project/shut/", "~/project-2/")
    seen = grantee(read=["~/project"], deny=["~/project/shut"], exchange=True)
    names = ["project", "project/open", "project/shut", "project-2", ".", "Sandboxes/p"]
    assert [name for name in names if access.sees(seen, home / name)] == ["project", "project/open", "Sandboxes/p"]
    assert not (home / "Sandboxes").exists()
    assert not access.sees(grantee(exchange=True, deny=["~/Sandboxes"]), home / "Sandboxes/p")


def test_the_bounds_are_told(home, monkeypatch):
    make("~/project/.git/", *(f"~/project/{number}/.git/" for number in range(4)))
    assert "too large" not in str(access.remarks(grantee(write=["~/project"])))
    monkeypatch.setattr(survey, "MAX_MOUNTS", 8)
    assert "10 mounts" in refusal(write=["~/project"])
    monkeypatch.setattr(scan, "MAX_ENTRIES", 0)
    told = str(access.remarks(grantee(write=["~/project"])))
    assert "too large" in told and "project/.git stays read-only" in told


@pytest.mark.parametrize("role", ["app", "agent"])
def test_a_deny_in_a_sandboxs_own_home_is_refused_and_not_ignored(role):
    home = f"~/.local/share/hermes-bwrap/p/{role}-home"
    assert f"the {role}'s own home" in refusal(deny=[f"{home}/key"], agent=Agent())
    check(profile(deny=[f"{home}-notes/key"], agent=Agent()))
