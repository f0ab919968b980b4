import contextlib
import os
import signal
import sqlite3
import subprocess
import sys

import pytest
from click.testing import CliRunner

from hermes_bwrap.cli.import_home import import_home
from hermes_bwrap.launch import folders
from hermes_bwrap.launch.agent_advice import import_notice
from hermes_bwrap.manage.import_home import copy_all, prepare
from hermes_bwrap.permissions.registry import load_profile
from tests.support import layouts
from tests.support.parts import with_agent

OWN = ["config.yaml", ".env", "memories/MEMORY.md", "skills/hermes-agent/bin/run", "profiles/work/config.yaml"]
NOT_OWN = ["hermes-agent/cli.py", "node/bin/node", "gateway.pid", "skills/a/node_modules/b", "profiles/work/logs/a"]
NOT_OWN += ["tools/facts.json", "installs/0123/facts.json"]
COMMAND = "from hermes_bwrap.cli.import_home import import_home; import_home()"
WRITER = """
import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.executescript(f"PRAGMA journal_mode={sys.argv[2]}; CREATE TABLE t(a); INSERT INTO t VALUES ('{sys.argv[3]}');")
db.executescript("BEGIN; INSERT INTO t VALUES ('uncommitted')")
print(flush=True)
if input() == "close":
    db.close()
os._exit(0)
"""


@pytest.fixture
def source(home):
    for name in OWN + NOT_OWN:
        (home / ".hermes" / name).parent.mkdir(parents=True, exist_ok=True)
        (home / ".hermes" / name).write_text(name)
    return home / ".hermes"


@pytest.fixture
def there(home):
    return home / ".local/share/hermes-bwrap/hermes/agent-home/.hermes"


@pytest.fixture(autouse=True)
def handlers_restored():
    before = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, before)


def run(*args, status=0):
    result = CliRunner().invoke(import_home, [str(arg) for arg in args], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextlib.contextmanager
def database(file, journal="wal", value="mine", ending=None):
    """Written by another process, which still has it open unless it has had its ending."""
    command = [sys.executable, "-c", WRITER, file, journal, value]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        writer.stdout.readline()
        if ending:
            writer.communicate(f"{ending}\n")
        yield
        writer.kill()


def rows(file):
    with contextlib.closing(sqlite3.connect(file)) as db:
        return db.execute("SELECT a FROM t").fetchall()


def test_it_copies_what_is_the_users_and_nothing_else(source, there, home):
    (home / "secret").write_text("secret")
    (source / "memories/link").symlink_to(home / "secret")
    (source / "linked").symlink_to(home)
    os.mkfifo(source / "pipe")
    (source / OWN[3]).chmod(0o4755)
    assert "hermes-bwrap import" in import_notice(load_profile("hermes"))
    assert "a link, which is not followed" in run("--yes")
    assert files(there) == {name: name.encode() for name in OWN}
    assert [(there / name).stat().st_mode & 0o7777 for name in (".env", OWN[3])] == [0o600, 0o700]
    assert import_notice(load_profile("hermes")) is None


def test_nothing_is_written_without_consent(source, there, home):
    assert "memories/" in run("--dry-run", "--yes")
    assert "--yes" in run(status=1)
    for answer, status in ((b"n\n", 1), (b"y\n", 0)):
        assert not (home / ".local").exists()
        keyboard, terminal = os.openpty()
        os.write(keyboard, answer)
        assert subprocess.run([sys.executable, "-c", COMMAND], stdin=terminal).returncode == status
        os.close(keyboard)
        os.close(terminal)
    assert (there / ".env").exists()


@pytest.mark.parametrize(
    ("journal", "ending"), [("wal", None), ("wal", "close"), ("wal", "crash"), ("wal", "no index"), ("delete", None)]
)
def test_a_database_is_copied_as_committed_and_the_source_is_untouched(source, there, journal, ending):
    with database(source / "state.db", journal, ending=ending):
        if ending == "no index":
            (source / "state.db-shm").unlink()
        before = files(source)
        run("--yes")
        assert files(source) == before
    assert [path.name for path in there.glob("state.db*")] == ["state.db"]
    assert rows(there / "state.db") == [("mine",)]


def test_the_agents_files_are_replaced_only_when_asked(source, there):
    there.mkdir(parents=True)
    (there / ".env").write_text("its own")
    with database(there / "state.db", value="its own", ending="crash"), database(source / "state.db"):
        before = files(there)
        assert "--overwrite" in run("--yes")
        assert files(there).items() > before.items()
        run("--yes", "--overwrite")
    assert ((there / ".env").read_text(), rows(there / "state.db")) == (".env", [("mine",)])


@pytest.mark.parametrize("planted", ["", "memories", "memories/MEMORY.md"])
def test_planted_links_and_pipes_lead_nowhere(source, there, home, planted):
    (home / "outside").mkdir()
    (there / planted).parent.mkdir(parents=True)
    (there / planted).symlink_to(home / "outside" / ("file" if "." in planted else ""))
    if planted:
        os.mkfifo(there / "config.yaml")
    run("--yes")
    assert (there / planted).is_symlink()
    run("--yes", "--overwrite")
    assert list((home / "outside").iterdir()) == []
    assert files(there) == {name: name.encode() for name in OWN}


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_an_interrupted_import_leaves_the_home_as_it_was(source, there, ending):
    interrupt = f"import os, signal; os.utime = lambda *_, **__: os.kill(os.getpid(), signal.{ending})"
    assert subprocess.run([sys.executable, "-c", f"{interrupt}; {COMMAND}", "--yes"]).returncode != 0
    assert not there.exists()
    assert bool(files(there.parents[1])) == (ending == "SIGKILL")
    run("--yes")
    assert len(files(there.parents[1])) == len(OWN)


def test_bad_input_copies_nothing(source, there, home):
    assert "nothing of Hermes's" in run("--yes", "--from", home / "absent", status=1)
    (home / ".env").touch()
    assert "holds more than" in run("--yes", "--from", home, status=1)
    assert "no agent" in run("--yes", "/usr/bin/true", status=1)
    with folders.home(there.parent, "hermes"):
        assert "already running" in run("--yes", status=1)
    (source / "state.db").write_bytes(b"SQLite format 3\0" + b"damaged" * 999)
    assert "could not be copied" in run("--yes", status=1)
    (there / ".env").mkdir(parents=True)
    assert "is a folder" in run("--yes", "--overwrite", status=1)
    assert files(there.parents[1]) == {}


def test_only_a_databases_companions_are_skipped_and_the_unreadable_is_named(source, there):
    for name in ("2025.01/note", "2025.01-journal/entry", "a.txt", "a.txt-wal", "locked/file"):
        (source / "diary" / name).parent.mkdir(parents=True, exist_ok=True)
        (source / "diary" / name).write_text(name)
    (source / "diary/locked").chmod(0)
    assert "cannot be read" in run("--yes")
    (source / "diary/locked").chmod(0o700)
    copied = {file.read_text() for file in (there / "diary").rglob("*") if file.is_file()}
    assert copied == {"2025.01/note", "2025.01-journal/entry", "a.txt", "a.txt-wal"}
    assert "What is replaced is lost" in run("--overwrite", "--dry-run")


def test_a_file_that_goes_meanwhile_does_not_stop_the_rest(source, there):
    for name in ("fleeting", "lasting"):
        (source / name).touch()
    plan = prepare(load_profile("hermes"), None, overwrite=False)
    (source / "fleeting").unlink()
    assert copy_all(plan) == len(plan.copied) - 1
    assert (there / "lasting").exists()


@pytest.mark.parametrize(
    ("schema", "version", "warned"), [(22, "0.19.0", False), (26, "0.19.0", True), (22, "0.22.0", True)]
)
@pytest.mark.parametrize("has_agent", [True, False])
def test_an_older_agent_is_named_before_it_gets_newer_databases(home, tmp_path, schema, version, warned, has_agent):
    layouts.write(tmp_path / "other/hermes-agent/install-stamp.json", {"baseVersion": version})
    with contextlib.closing(sqlite3.connect(tmp_path / "other/state.db")) as chats:
        chats.executescript(f"CREATE TABLE schema_version(version); INSERT INTO schema_version VALUES ({schema})")
    if has_agent:
        layouts.write(home / ".config/hermes-bwrap/hermes.toml", with_agent())
    said = run("--from", tmp_path / "other", "--dry-run")
    assert ("than the agent that will get them (version 0.19.0)" in said) == warned
    assert sorted(os.listdir(tmp_path / "other")) == ["hermes-agent", "state.db"]
