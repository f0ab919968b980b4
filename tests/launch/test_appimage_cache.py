import os
import subprocess
import sys

import pytest

from hermes_bwrap.errors import LaunchError
from hermes_bwrap.launch.resolve import find_app
from hermes_bwrap.permissions.registry import load_profile
from hermes_bwrap.sandbox import squashfs
from tests.support.appimage import pack
from tests.support.parts import ROOT


@pytest.fixture
def tree(tmp_path):
    folder = tmp_path / "tree/usr/lib/one"
    (folder / "locales").mkdir(parents=True)
    (folder / "resources.pak").write_bytes(os.urandom(300_000))
    (folder / "one").write_text("first")
    (folder / "one").chmod(0o6777)
    return tmp_path / "tree"


def find(image, say=lambda _: None):
    return find_app(load_profile(str(image)), say)


def cached(home):
    return sorted((home / ".cache/hermes-bwrap/appimages").iterdir())


def test_it_is_unpacked_once_and_again_when_it_changes(home, tree):
    image, said = pack(tree, home / "one"), []
    first = find(image, said.append)
    assert find(image, said.append) == first and len(said) == 1
    assert first.executable.stat().st_mode & 0o7777 == 0o755
    (tree / "usr/lib/one/one").write_text("second")
    assert find(pack(tree, image)).executable.read_text() == "second"
    assert first.executable.read_text() == "first", "this process still uses it"


def test_copies_that_nothing_needs_are_removed(home, tree):
    code = "import sys, tests.launch.test_appimage_cache as t; t.find(sys.argv[1])"
    for name in ("changed", "gone", "kept"):
        subprocess.run([sys.executable, "-c", code, pack(tree, home / name)], check=True, cwd=ROOT)
    (home / "gone").unlink()
    (killed := home / ".cache/hermes-bwrap/appimages/unfinished/shut").mkdir(parents=True)
    (killed / "file").touch()
    killed.chmod(0)
    needed = [find(image).contents[0] for image in (pack(tree, home / "changed"), home / "kept")]
    assert [path for path in cached(home) if not path.is_symlink()] == sorted(needed)
    assert len(cached(home)) == 4


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"<html>Not found</html>" * 9,
        lambda data: data[:40] + b"\xff" * 8 + data[48:],
        lambda data: data[:-100_000],
        lambda data: data.replace(data[data.index(b"hsqs") + 100 :][:40], bytes(40)),
    ],
    ids=["empty", "a web page", "header", "cut short", "contents"],
)
def test_a_damaged_one_leaves_nothing(home, tree, damage):
    (tree / "a").write_text(str(list(range(50_000))))
    image = pack(tree, home / "one.AppImage")
    image.write_bytes(damage(image.read_bytes()))
    with pytest.raises(LaunchError, match=r"is damaged.*Download it again"):
        find(image)
    assert cached(home) == []


@pytest.mark.parametrize(("limit", "value"), [("MAX_GIGABYTES", 1), ("MAX_FILES", 5)])
def test_a_bomb_is_refused(home, tree, monkeypatch, limit, value):
    monkeypatch.setattr(squashfs, limit, value)
    with (tree / "zeros").open("wb") as file:
        file.truncate(1 << 30 if limit == "MAX_GIGABYTES" else 1)
    with pytest.raises(LaunchError, match="would unpack to more than"):
        find(pack(tree, home / "one"))
    assert cached(home) == []


def test_its_links_are_not_followed(home, tree, tmp_path):
    outside = tree / "usr/lib/one"
    (links := tmp_path / "links").mkdir()
    for name, target in {"AppRun": outside / "one", "one": outside / "one", "usr": outside}.items():
        (links / name).symlink_to(target)
    (links / "resources.pak").touch()
    with pytest.raises(LaunchError, match="holds no Electron"):
        find(pack(links, home / "one"))
    assert cached(home) == []
    assert (outside / "one").stat().st_mode & 0o7777 == 0o6777
