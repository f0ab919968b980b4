import os
import resource
import subprocess

import pytest

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.permissions.registry import KEYS, load_profile
from hermes_bwrap.profile.reader import known_keys
from hermes_bwrap.profile.targets import is_app_path, name_for
from tests.support.parts import BIN, ROOT

CLEAN = """version = 1
[app]
path = "~/Apps/Aplicação"
args = ["--one"]
[agent.network]
allow = ["*.npmjs.org", "github.com:22"]
forward = [11434]
[window]
size = [1200, 800]
"""


@pytest.fixture
def load(home):
    def load(content, name="mine"):
        file = home / f".config/hermes-bwrap/{name}.toml"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_profile(name)

    return load


def test_values_are_typed(load, home):
    profile = load(CLEAN)
    assert (profile.app.path, profile.app.args) == (home / "Apps/Aplicação", ("--one",))
    assert [str(rule) for rule in profile.agent.network.allow] == ["*.npmjs.org", "github.com:22"]
    assert (profile.agent.network.forward, profile.window.size, profile.window.nudge) == ((11434,), (1200, 800), 1.5)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_bom_and_other_line_ends_change_nothing(load, encoding, newline):
    assert load(CLEAN.replace("\n", newline).encode(encoding)) == load(CLEAN)


def test_hermes_toml_is_laid_over_the_built_in_profile(load):
    profile = load("[window]\nsize = [900, 700]", "hermes")
    assert (profile.window.size, profile.window.nudge, profile.agent.mode) == ((900, 700), 1.5, "sandbox")
    assert load("").agent is None


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("[window]\nsise = 1", ["'window.sise'", "'window.size'"]),
        ("[app]\nnudge = 1", ["'app.nudge'", "'window.nudge'"]),
        ("name = 'other'", ["unknown key 'name'"]),
        ("[window]\nsize = [10, 10]", ["window.size", "128"]),
        ("[window]\nnudge = true", ["window.nudge"]),
        ("[window]\nscale = nan", ["window.scale"]),
        ("[agent.network]\nallow = 'a.com'", ["agent.network.allow", "list"]),
        ("[agent.network]\nallow = ['https://a.com/']", ["'https://a.com/'"]),
        ("[agent.network]\nforward = ['80']", ["forward", "'80'"]),
        ("[permissions]\nclipboard = 'always'", ['"gesture" or "off"']),
        ('[app]\nargs = ["a\\u0000"]', ["app.args"]),
        ("app = 1", ["[app]"]),
        ("version = 2", ["version = 2"]),
        ("\n\n[app", ["not valid TOML"]),
        ("[app]\npath =\u00a0'a'", ["line 2", "no-break space"]),
        ("[app]\npath = \u201ca\u201d", ["left double quotation mark"]),
        ("a = " + "[" * 5000, ["not valid TOML"]),
        (b"\n# caf\xe9", ["Line 2", "UTF-8"]),
        (b"#" * (2**20 + 1), ["larger than 1 MB"]),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_fault_is_named(load, content, words):
    with pytest.raises(LaunchError) as error:
        load(content)
    assert all(word in str(error.value) for word in ["mine.toml", *words]), error.value


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: os.symlink("/absent", path)])
def test_a_profile_that_cannot_be_read_is_not_taken_for_none(home, make):
    (home / ".config/hermes-bwrap").mkdir(parents=True)
    make(home / ".config/hermes-bwrap/hermes.toml")
    with pytest.raises(LaunchError, match=r"hermes\.toml"):
        load_profile("hermes")


def test_a_bare_word_is_always_a_profile(home, monkeypatch):
    (home / "app").touch()
    monkeypatch.chdir(home)
    with pytest.raises(LaunchError, match="no profile named app"):
        load_profile("app")
    assert load_profile("./app").app.path == home / "app"


def test_a_paths_name_depends_on_its_real_path(home):
    (home / "link").symlink_to(home / "a/My App")
    first, other, linked = (load_profile(str(home / path)).name for path in ("a/My App", "b/My App", "link"))
    assert first == linked != other
    assert first.startswith("My-App-")
    assert load_profile(str(home / "hermes")).agent is None


def test_a_relative_path_starts_at_the_profile(home):
    (home / "one.toml").write_text('[app]\npath = "bin/app"')
    assert load_profile(str(home / "one.toml")).app.path == home / "bin/app"


def test_the_manual_lists_every_key_and_its_example_reads(load):
    page = (ROOT / "docs/profiles.md").read_text()
    keys = {*known_keys(), *(key.dotted(role) for key in KEYS for role in ("app", "agent"))}
    assert [key for key in keys if f"`{key}`" not in page and not any(k.startswith(f"{key}.") for k in keys)] == []
    assert load(page.split("```")[1].removeprefix("toml")).limits.memory == 4 << 30


@pytest.mark.parametrize(
    "text",
    [
        "a." * 30_000 + "a=1",
        "[" + "a." * 30_000 + "a]",
        "[[" + "a . " * 30_000 + "a]]",
        '"#".' * 30_000 + "a=1",
        "a = {" + "'='." * 30_000 + "a=1}",
        "a = " + "{a=" * 30_000,
        'a = """\\""""\n' + "a." * 30_000 + "a=1",
        "a = '''a''''\n" + "a." * 30_000 + "a=1",
        "".join(f"[a{n}{'.a' * 20}]\n" for n in range(20_000)),
        "version = 0x" + "f" * 30_000,
    ],
    ids=lambda text: repr(text[:12]),
)
def test_a_text_that_would_exhaust_the_parser_is_refused_before_it(load, monkeypatch, text):
    monkeypatch.delattr("tomllib.loads")
    with pytest.raises(LaunchError, match="not valid TOML for a profile: at line"):
        load(text)


@pytest.mark.parametrize("words", [["run"], ["explain"], ["grant", "--allow", "a.test"]], ids=lambda words: words[0])
def test_each_command_refuses_it_within_a_limit_on_memory(home, words):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    (home / "deep.toml").write_text("a." * 30_000 + "a=1")
    result = subprocess.run([BIN / "hermes-bwrap", *words, home / "deep.toml"], capture_output=True, preexec_fn=cap)
    assert result.returncode == 1 and b"levels deep" in result.stderr


def test_strings_comments_and_long_lists_do_not_count_as_nesting(load):
    marks = ".[{=" * 3000
    quoted = [f"{quote}{marks}{quote}" for quote in ('"', "'", '"""', "'''")] + [f'"\\"{marks}"', f'"""\n"{marks}""""']
    entries = ", ".join(quoted + ["'a.b'"] * 20_000)
    profile = load(f"# {marks}\n[app]\nargs = [{entries}]")
    assert profile.app.args[:6] == (*[marks] * 4, f'"{marks}', f'"{marks}"')


@pytest.mark.parametrize("target", ["./app.TOML", "app.TOML", "~/app.TOML"])
def test_a_profiles_suffix_may_have_capitals(home, monkeypatch, target):
    (home / "app.TOML").write_text('[app]\npath = "bin/app"')
    monkeypatch.chdir(home)
    profile = load_profile(target)
    assert (profile.app.path, profile.file) == (home / "bin/app", home / "app.TOML")
    assert profile.name == name_for(target) and profile.name.startswith("app.TOML-")  # its home's name
    assert not is_app_path(target)


def test_a_name_or_a_folder_with_such_a_suffix_stays_one(load, home):
    assert load("", name="mine.TOML").name == name_for("mine.TOML") == "mine.TOML"
    (home / "app.Toml").mkdir()
    assert load_profile("~/app.Toml").app.path == home / "app.Toml"
