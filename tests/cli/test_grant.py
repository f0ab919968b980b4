"""`grant` and `revoke`, as they change the file."""

import os
import subprocess

import pytest
from click.testing import CliRunner

from hermes_bwrap.cli.main import hermes_bwrap
from hermes_bwrap.permissions.registry import load_profile
from tests.support.parts import BIN

COMMENTED = """# My profile
[agent.network]  # the agent's
allow = [
    "a.example",  # for work
]

[window]
size = [900, 700]
"""


@pytest.fixture
def file(home):
    (home / ".config/hermes-bwrap").mkdir(parents=True)
    (home / "project").mkdir()
    return home / ".config/hermes-bwrap/hermes.toml"


def run(*words, status=0):
    result = CliRunner().invoke(hermes_bwrap, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_comments_are_kept_and_a_revoke_undoes_a_grant(file):
    file.write_text(COMMENTED)
    run("grant", "--allow", "b.example:22")
    assert [str(rule) for rule in load_profile("hermes").agent.network.allow] == ["a.example", "b.example:22"]
    assert "already granted" in run("grant", "--allow", "B.Example:22")
    run("revoke", "--allow", "B.example:22")
    assert file.read_text() == COMMENTED


def test_it_is_for_the_agent_unless_the_app_is_meant(file, home):
    run("grant", "--rw", home / "project", "--forward", "11434")
    run("grant", "hermes", "--app", "--ro", home / "project/**", "--deny-host", "*:3306")
    profile = load_profile("hermes")
    assert (profile.agent.files.write, profile.agent.network.forward) == ((home / "project",), (11434,))
    assert (profile.app.files.read, profile.app.files.write) == ((home / "project",), ())
    assert '"~/project"' in file.read_text()
    assert profile.app.network.ask is False  # the built-in profile still lies beneath


def test_an_app_given_by_its_path_gets_a_profile_of_its_own(file, home):
    assert "no app at" in run("grant", home / "apps/one", "speakers", status=1)
    (home / "apps").mkdir()
    (home / "apps/one").touch(0o755)
    run("grant", home / "apps/one", "speakers", "--allow", "a.example")
    one, other = (load_profile(str(home / path)) for path in ("apps/one", "elsewhere/one"))
    assert (one.permissions.speakers, len(one.app.network.allow), one.agent) == (True, 1, None)
    assert (other.permissions.speakers, other.app.network.allow) == (False, ())


def test_named_permissions(file):
    run("grant", "notifications", "menu-paste")
    run("revoke", "clipboard", "links")
    found = load_profile("hermes").permissions
    assert (found.notifications, found.menu_paste, found.clipboard, found.links) == (True, True, "off", "off")
    assert not (found.speakers or found.microphone or found.middle_click_paste)


def test_a_link_is_saved_as_where_it_leads_and_git_is_mentioned(file, home):
    (home / "project/.git").mkdir()
    (home / "link").symlink_to(home / "project")
    assert ".git" in run("grant", "--rw", home / "link")
    assert "~/project" in file.read_text()


@pytest.mark.parametrize(
    "text",
    [
        'agent.network.allow = ["a.example"]\n',
        'agent = { network = { allow = ["a.example"] } }\n',
        "\ufeff" + COMMENTED,
        '[agent]\nnetwork.allow = ["a.example"]\nnetwork.ask = true\nfiles.write = []\nfiles.deny = []\n',
        'agent.network.allow = ["a.example"]\nwindow.theme = "dark"\nagent.mode = "sandbox"\n',
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_any_spelling_of_a_file_can_be_changed(file, home, text, newline):
    file.write_bytes(text.replace("\n", newline).encode())
    run("grant", "--allow", "b.example", "--ro", home / "project", "notifications")
    profile = load_profile("hermes")
    assert (len(profile.agent.network.allow), len(profile.agent.files.read)) == (2, 1)
    assert profile.permissions.notifications
    assert file.read_bytes().count(b"\n") == file.read_bytes().count(newline.encode())


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["grant"], "No permission was named"),
        (["grant", "camera"], "no profile or permission named camera"),
        (["grant", "hermes", "camera"], "no permission named 'camera'"),
        (["grant", "--allow", "ok.example", "--allow", "bad host"], "'bad host'"),
        (["grant", "--forward", "99999"], "99999"),
        (["grant", "--forward", "9119"], "agent's own"),
        (["grant", "--rw", "~"], "home"),
        (["grant", "--ro", "~/absent"], "absent"),
        (["revoke", "--allow", "openrouter.ai"], "--deny-host"),
    ],
)
def test_a_refusal_changes_nothing(file, words, said):
    file.write_text(COMMENTED)
    assert said in run(*words, status=1)
    assert file.read_text() == COMMENTED
    assert os.listdir(file.parent) == [file.name]


def test_a_grant_that_has_gone_bad_can_still_be_revoked(file):
    file.write_text('[agent.files]\nwrite = ["~/gone", "/"]\n')
    run("revoke", "--rw", "~/gone")
    assert [str(path) for path in load_profile("hermes").agent.files.write] == ["/"]


def test_a_linked_profile_stays_linked_and_keeps_its_mode(file, home):
    (real := home / "dotfiles.toml").write_text(COMMENTED)
    real.chmod(0o640)
    file.symlink_to(real)
    run("grant", "notifications")
    assert file.is_symlink() and "notifications = true" in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o640


def test_grants_at_the_same_moment_are_all_kept(file):
    commands = [[BIN / "hermes-bwrap", "grant", "--allow", f"host{n}.example"] for n in range(5)]
    assert [process.wait() for process in [subprocess.Popen(command) for command in commands]] == [0] * 5
    assert len(load_profile("hermes").agent.network.allow) == 5


@pytest.mark.parametrize(
    ("before", "words", "said"),
    [
        (["--rw", "~/project"], ["grant", "--ro", "~/project"], "can still be read and changed"),
        (["--rw", "~/project", "--ro", "~/project"], ["revoke", "--rw", "~/project"], "read, through another"),
        (["--allow", "@github", "--allow", "github.com"], ["revoke", "--allow", "github.com"], "can still be reached"),
        (["--deny-host", "*.example"], ["grant", "--allow", "a.example"], '"*.example" is in deny'),
    ],
)
def test_it_says_when_another_rule_has_the_last_word(file, before, words, said):
    assert said not in run("grant", *before)
    assert said in run(*words)


def test_a_name_that_is_not_utf_8(file, home):
    (folder := home / os.fsdecode(b"caf\xe9")).mkdir()
    assert "not UTF-8" in run("grant", "--ro", folder, status=1)


def test_an_attached_agent_cannot_be_granted_anything(file):
    file.write_text(text := "[agent]\nmode = 'attach'\nattach.url = 'http://127.0.0.1:9000'\n")
    assert "agent.network" in run("grant", "--allow", "a.example", status=1)
    assert file.read_text() == text
    run("grant", "--app", "--allow", "a.example")


def test_what_a_containers_runtime_cannot_honour_is_not_saved(file):
    file.write_text(text := "[agent]\nmode = 'container'\ncontainer.runtime = 'runsc'\n")
    assert "agent.files.read cannot be honoured" in run("grant", "--ro", "~/project", status=1)
    assert file.read_text() == text


@pytest.mark.parametrize("name", ["browser", "debug"])
def test_a_profile_with_the_name_of_a_newer_permission_is_still_the_target(file, name):
    run("grant", "hermes", name)
    before = file.read_text()
    file.with_stem(name).write_text('[app]\npath = "/usr/bin/true"\n')
    run("grant", name, "--allow", "a.example")
    assert "a.example" in file.with_stem(name).read_text() and file.read_text() == before
