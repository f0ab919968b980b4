"""The store, with real git in real sandboxes."""

import json
import os
import random
import shutil
import stat
import subprocess
import threading

import pytest

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.projects.checkpoints import catalog
from hermes_bwrap.projects.checkpoints import store as store_module
from hermes_bwrap.projects.checkpoints.inside import marks
from hermes_bwrap.projects.checkpoints.store import Sizes, Store
from tests.support.folders import contents, fill

ODD = ["a b", "new\nline", "tab\t", '"quoted"', "back\\slash", "%s%n%p", "-x", "\udcff\udcfe", ".GIT", "é" * 120, "a:b"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "data/checkpoints", Sizes(1 << 20, 64 << 20))
    with store.locked():
        yield store


def read(store, folder, hidden=()):
    return store.read_folder(str(folder), hidden)


def put_back(store, folder, wanted, hidden=()):
    """Return what was not put back."""
    saved = store.read_folder(str(folder), hidden, wanted)
    paths = [change.path for change in store.compare(str(folder), wanted, saved).changes]
    return problems(store.restore(str(folder), saved, wanted, paths))


def problems(lines):
    return {line[1]: line[0] for line in lines if line[0] in ("skipped", "not empty")}


def stored(store):
    return b"".join(pack.read_bytes() for pack in store.path.glob("git/objects/pack/*.pack"))


def test_names_modes_links_and_empty_folders_come_back(store, folder):
    fill(folder, {f"{name}/{name}": ascii(name) for name in ODD})
    fill(folder, {".gitignore": "*", ".gitattributes": "* text eol=crlf ident", "lines": "a\n$Id$\r\n", "empty": ""})
    (folder / "nothing/in/it").mkdir(parents=True)
    (folder / "link").symlink_to("/etc/passwd")
    for name, mode in {"lines": 0o604, "empty": 0o400, "nothing/in": 0o2750, "a b": 0o555}.items():
        (folder / name).chmod(mode)
    before, wanted = contents(folder), read(store, folder)
    (folder / "a b").chmod(0o700)
    shutil.rmtree(folder)
    folder.mkdir()
    assert put_back(store, folder, wanted) == {}
    assert contents(folder) == before


@pytest.mark.parametrize("seed", range(4))
def test_any_state_comes_back_from_any_other(store, folder, seed):
    chance, states = random.Random(seed), []
    for _ in range(4):
        for _ in range(25):
            path = folder.joinpath(*chance.choices("abc", k=chance.randint(1, 3)))
            for step in (*reversed(path.parents), path):
                if folder in step.parents and (step.is_symlink() or step.is_file()):
                    step.unlink()
            shutil.rmtree(path, ignore_errors=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            match chance.randrange(4):
                case 0:
                    path.write_text(chance.choice(["", "a", "b"]))
                    path.chmod(chance.choice([0o644, 0o700, 0o440]))
                case 1:
                    path.symlink_to(chance.choice(["a", "b", "..", "/"]))
                case 2:
                    path.mkdir(chance.choice([0o755, 0o700]))
        states.append((read(store, folder), contents(folder)))
    for state, expected in chance.sample(states, 4):
        assert (put_back(store, folder, state), contents(folder)) == ({}, expected)


def test_a_large_folder_is_shared_between_processes(store, folder):
    fill(folder, {f"{n}/sub/a": os.urandom(1 << 19) for n in range(40)})
    before, locked = contents(folder), [fill(folder, {name: ""}) / name for name in ("0/sub/b", "0/sub/c")]
    for file in locked:
        file.chmod(0)
    wanted = read(store, folder)
    assert store.compare(str(folder), wanted, wanted).left_out.keys() == {"0/sub/b", "0/sub/c"}
    for name in range(40):
        shutil.rmtree(folder / str(name))
    assert (put_back(store, folder, wanted), contents(folder)) == ({}, before)


def test_a_damaged_index_only_costs_a_new_reading(store, folder):
    first = read(store, fill(folder, {"sub/name": "one"}))
    (index,) = store.path.glob("git/index-*")
    index.write_bytes(index.read_bytes().replace(b"sub/name", b"sub/nome"))
    (folder / "sub/name").unlink()
    assert [change.path for change in store.compare(str(folder), first, read(store, folder)).changes] == ["sub/name"]


def test_what_is_left_out_is_listed_not_stored_and_never_touched(store, folder):
    left_out = {
        ".env": "denied",
        ".git/config": "a repository's own files",
        "big": "too large",
        "deep/.git/config": "a repository's own files",
        "env/pyvenv.cfg": "can be rebuilt",
        "web/node_modules/a": "can be rebuilt",
    }
    fill(folder, {**dict.fromkeys(left_out, "UNHELD"), "big": "UNHELD" * 200_000, "grows": "small", "locked": "UNHELD"})
    (folder / "locked").chmod(0)
    os.mkfifo(folder / "pipe")
    wanted = read(store, folder, [".env"])
    assert (b"small" in stored(store), b"UNHELD" in stored(store)) == (True, False)
    assert store.compare(str(folder), wanted, wanted).left_out == {
        **{os.path.dirname(path) or path: reason for path, reason in left_out.items()},
        "locked": "cannot be read",
        "pipe": "a socket, a pipe or a device",
    }
    (folder / "locked").chmod(0o600)
    (folder / "env/pyvenv.cfg").unlink()
    fill(
        folder,
        {**dict.fromkeys(left_out.keys() - {"env/pyvenv.cfg"}, "later"), "env/own": "", "grows": "x" * (2 << 20)},
    )
    fill(folder, {"new/node_modules/a": ""})
    later = contents(folder)
    assert put_back(store, folder, wanted, [".env"]) == {"new": "not empty"}
    assert contents(folder) == later


def test_a_path_that_is_denied_later_is_neither_shown_nor_made(store, folder):
    fill(folder, {".env": "secret", "a": ""})
    wanted = read(store, folder)
    (folder / ".env").unlink()
    now = read(store, folder, [".env"])
    assert store.compare(str(folder), wanted, now, with_diff=True).changes == []
    store.restore(str(folder), now, wanted, [".env"])
    assert os.listdir(folder) == ["a"]


def test_a_change_that_keeps_the_size_and_the_time_is_seen(store, folder):
    fill(folder, {"a": "1"})
    first, status = read(store, folder), (folder / "a").stat()
    assert read(store, folder) == first
    fill(folder, {"a": "2"})
    os.utime(folder / "a", ns=(status.st_atime_ns, status.st_mtime_ns))
    (change,) = store.compare(str(folder), first, read(store, folder), with_diff=True).changes
    assert [line for line in change.diff.splitlines() if line[0] in "+-"] == ["-1", "+2"]


def test_what_changes_during_an_undo_is_kept_and_no_link_is_followed(store, folder):
    fill(folder, {"edited": "old", "moved/a": "old", "elsewhere/b": "", "fine": "old"})
    wanted = read(store, folder)
    fill(folder, {"edited": "new", "moved/a": "new", "added": "new", "fine": "new"})
    os.link(folder / "fine", outside := folder.parent / "hard link")
    saved = read(store, folder)
    fill(folder, {"edited": "newer", "added": "newer", "elsewhere/a": "new"})
    shutil.rmtree(folder / "moved")
    (folder / "moved").symlink_to("elsewhere")
    expected = contents(folder) | {"fine": (contents(folder)["fine"][0], b"old")}
    lines = store.restore(str(folder), saved, wanted, ["edited", "moved/a", "added", "fine"])
    assert problems(lines) == dict.fromkeys(["edited", "moved/a", "added"], "skipped")
    assert (contents(folder), outside.read_text()) == (expected, "new")


def test_a_folder_that_became_a_link_is_refused(store, folder):
    fill(folder.parent, {"private/key": "UNHELD"})
    folder.rmdir()
    folder.symlink_to("private")
    with pytest.raises(LaunchError, match="now leads through a link"):
        read(store, folder)


def test_no_file_comes_back_set_user_id(store, folder):
    fill(folder, {"a": ""})
    (folder / "a").chmod(0o6755)
    wanted = read(store, folder)
    (folder / "a").unlink()
    put_back(store, folder, wanted)
    assert stat.S_IMODE((folder / "a").stat().st_mode) == 0o755


def test_a_very_deep_folder_is_left_out_from_some_depth(store, folder):
    subprocess.run(["mkdir", "-p", "d/" * 600], cwd=folder, check=True)
    try:
        state = read(store, folder)
        assert list(store.compare(str(folder), state, state).left_out.values()) == ["its path is too long"]
    finally:
        subprocess.run(["rm", "-r", folder], check=True)


def test_too_much_is_refused(store, folder, monkeypatch):
    fill(folder, {"a": "x" * 600, "b": ""})
    with pytest.raises(LaunchError, match=r"projects\.store_limit"):
        read(store._replace(sizes=Sizes(1000, 1000)), folder)
    fill(folder, {f"{n}/a": "" for n in range(40)})  # enough folders for several processes, each within the bound
    monkeypatch.setattr(store_module, "MOST_PATHS", 81)
    with pytest.raises(LaunchError, match="more than 81 files"):
        read(store, folder)
    monkeypatch.setattr(store_module, "MOST_PATHS", 82)
    read(store, folder)
    (folder / "0/a").rename(folder / "0" / ("a" * 200))
    with pytest.raises(LaunchError, match="long paths"):
        read(store, folder)


@pytest.mark.parametrize("damage", ["deleted", "cut", "one byte, unnoticed"])
def test_a_damaged_store_is_reported_and_no_file_is_touched(store, folder, damage):
    fill(folder, {"a": "first " * 50, "z": "ORIGINAL"})
    store.record({str(folder): (wanted := read(store, folder))}, catalog.START)
    (pack,) = store.path.glob("git/objects/pack/*.pack")
    fill(folder, {"a": "changed", "z": "changed", "new": ""})
    later, status, content = contents(folder), pack.stat(), pack.read_bytes()
    saved = read(store, folder)
    pack.unlink()
    if damage != "deleted":
        pack.write_bytes(content[:50] if damage == "cut" else content.replace(b"ORIGINAL", b"ORIGINAl"))
        os.utime(pack, ns=(status.st_atime_ns, status.st_mtime_ns))
    if damage != "one byte, unnoticed":
        with pytest.raises(LaunchError, match="is damaged"):
            read(store, folder)
    with pytest.raises(LaunchError, match="is damaged"):
        store.restore(str(folder), saved, wanted, ["a", "z", "new"])
    with pytest.raises(LaunchError, match="is damaged"):
        read(store, folder)
    assert contents(folder) == later


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("{", "is damaged"),
        ("[]", "is damaged"),
        ('{"format": 1, "checkpoints": [[1, "", "", "", {"/a": ["--x", []]}]]}', "is damaged"),
        ('{"format": 2}', "a format that this version does not know"),
    ],
)
def test_a_list_that_cannot_be_read_is_reported_and_kept(store, text, said):
    (store.path / "list.json").write_text(text)
    with pytest.raises(LaunchError, match=said):
        store.record({}, catalog.COMMAND)
    assert (store.path / "list.json").read_text() == text


def test_pruning_keeps_to_the_limit_and_keeps_the_start(store, folder):
    store, states = store._replace(sizes=Sizes(1 << 20, 3 << 20)), {}
    for reason in (catalog.START, catalog.COMMAND, *[catalog.CHANGE] * 8):
        fill(folder, {"a": os.urandom(500_000)})
        states[store.record({str(folder): read(store, folder)}, reason, "/ended").id] = contents(folder)
        store.prune()
        assert len(stored(store)) <= 3 << 20
    kept = catalog.read(store.path)
    assert {1, 2, 10} < {each.id for each in kept} < set(states)
    for each in kept:
        assert (put_back(store, folder, each.folders[str(folder)]), contents(folder)) == ({}, states[each.id])


def test_the_number_of_checkpoints_is_limited_and_a_running_launch_keeps_its_start(store, folder, monkeypatch):
    monkeypatch.setattr(store_module, "MOST_CHECKPOINTS", 4)
    for launch in (str(folder), *"abcde"):
        store.record({str(folder): read(store, folder)}, catalog.START, launch)
    store.prune()
    assert [each.id for each in catalog.read(store.path)] == [1, 3, 4, 5, 6]
    assert json.loads((store.path / "list.json").read_text())["format"] == 1


def test_a_second_user_of_the_store_waits(tmp_path):
    waiting, order = threading.Event(), []
    store = Store(tmp_path / "checkpoints", Sizes(1, 1), heed=lambda _: waiting.set())

    def second():
        with store.locked():
            order.append("second")

    with store.locked():
        (thread := threading.Thread(target=second)).start()
        assert waiting.wait(30)
        order.append("first")
    thread.join()
    assert order == ["first", "second"]


def test_marks(store, folder):
    fill(folder, {"package.json": '{"scripts": {"a": "b"}}', "web/package.json": "{}", "src/a": "", "old/.envrc": ""})
    before = read(store, folder)
    marked = [".envrc", ".vscode/tasks.json", ".husky/_/x", "tools/pre-commit", "sub/.git/config", "bare/HEAD"]
    fill(folder, dict.fromkeys([*marked, "README", "envrc", "src/pyvenv.cfg", "node_modules/a", "hid/.envrc"], ""))
    fill(folder, {"package.json": '{"scripts": {"a": "b"}, "name": "x"}', "web/package.json": '{"scripts": {"a": ""}}'})
    (folder / "old/.envrc").unlink()
    (folder / "hid").chmod(0o100)
    (folder / "out").symlink_to("../other")
    (folder / "in").symlink_to("README")
    found = {change.path for change in store.compare(str(folder), before, read(store, folder)).changes if change.mark}
    (folder / "hid").chmod(0o700)
    assert found == {*marked, "sub/.git", "web/package.json", "out", "hid", "src"} - {"sub/.git/config"}


@pytest.mark.parametrize(
    ("target", "is_marked"),
    [("b", 0), ("../b", 0), ("/top/b", 0), ("../..", 1), ("/top2", 1), ("link/../b", 1), ("../.git/hooks", 1)],
)
def test_links_that_may_lead_out(target, is_marked):
    assert bool(marks.of_link("/top", "folder/a", target)) == is_marked


def test_a_flood_of_new_files_does_not_stop_an_undo(store, folder):
    store = store._replace(sizes=Sizes(1 << 20, 4 << 20))
    wanted = read(store, fill(folder, {"a": "one"}))
    fill(folder, {"a": "two", **{f"out/{n}": bytes(1 << 20) for n in range(5)}})
    with pytest.raises(LaunchError, match="more than half"):
        read(store, folder)
    saved = store.read_folder(str(folder), (), wanted)
    assert set(store.compare(str(folder), wanted, saved).left_out.values()) == {"too large"}
    assert problems(store.restore(str(folder), saved, wanted, ["a"])) == {}
    assert (folder / "a").read_text() == "one"


@pytest.mark.parametrize("place", ["", "src/", "new/"])
def test_too_many_new_files_are_left_and_the_rest_is_put_back(store, folder, monkeypatch, place):
    monkeypatch.setattr(store_module, "MOST_PATHS", 30)
    wanted = read(store, fill(folder, dict.fromkeys(["a", "b", "src/a", "src/b", "other/a"], "one")))
    flood = {f"{place}{n}": "flood" for n in range(40)}
    expected = contents(fill(folder, flood))
    fill(folder, {"a": "two", "src/a": "two", "other/added": ""})
    for name in ("b", "src/b"):
        (folder / name).unlink()
    comparison = store.compare(str(folder), wanted, store.read_folder(str(folder), (), wanted))
    assert comparison.left_out == {f"{place}.": "too many new files"}
    assert [change.path for change in comparison.changes if change.mark] == [f"{place}."]
    assert put_back(store, folder, wanted) == ({"new": "not empty"} if place == "new/" else {})
    assert contents(folder) == expected


def test_going_back_to_a_checkpoint_removes_no_file_that_was_too_many_for_it(store, folder, monkeypatch):
    monkeypatch.setattr(store_module, "MOST_PATHS", 30)
    start = read(store, fill(folder, {"out/a": "one"}))
    flooded = store.read_folder(str(fill(folder, {f"out/{n}/a": "mine" for n in range(40)})), (), start)
    for number in range(1, 40):
        shutil.rmtree(folder / f"out/{number}")
    expected = contents(folder)
    saved = read(store, fill(folder, {"out/a": "two", "added": ""}))
    listed = {change.path: change.left_out for change in store.compare(str(folder), flooded, saved).changes}
    assert listed == {"added": "", "out/a": "", **dict.fromkeys(["out/.", "out/0"], "too many new files")}
    assert problems(store.restore(str(folder), saved, flooded, [*listed, "out/0/a"])) == {}
    assert contents(folder) == expected


def test_undos_and_the_latest_launch_outlast_old_starts():
    reasons = [catalog.UNDO, *[catalog.START, catalog.END] * 190, catalog.UNDO, catalog.UNDO, *[catalog.ENTER] * 120]
    known = [catalog.Checkpoint(n, "", reason, f"/ended-{n}", {}) for n, reason in enumerate(reasons, 1)]
    needed, others = catalog.by_worth(known)
    assert [each.id for each in needed] == [380, 382, 383, 503]
    assert {1, *range(384, 503)} < {each.id for each in others[:375]}


def test_nothing_is_pruned_without_room_for_the_copy(store, folder, monkeypatch):
    monkeypatch.setattr(store_module, "MOST_CHECKPOINTS", 2)
    monkeypatch.setattr(store_module.write, "SPARE_BYTES", 1 << 60)
    for launch in "abcd":
        store.record({str(folder): read(store, fill(folder, {"a": launch}))}, catalog.START, launch)
    store.prune()
    assert len(catalog.read(store.path)) == 4
