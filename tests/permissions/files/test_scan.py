"""How far the search of a grant reaches."""

import pytest

from hermes_bwrap.permissions.files import scan


@pytest.fixture
def top(tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "MAX_FOLDER_ENTRIES", 5)
    monkeypatch.setattr(scan, "MAX_ENTRIES", 40)
    return tmp_path / "top"


def test_a_large_folder_is_searched_in_full_within_the_budget(top):
    for number in range(12):
        (top / f"{number}/site/.git").mkdir(parents=True)
    scanned = scan.scan(str(top))
    assert (len(set(scanned.repositories)), scanned.cut_short) == (12, False)


def test_the_rest_of_a_large_folder_comes_after_the_deepest_folders(top):
    for name in ("1/2/3/4/.git", *(f"big/{number}" for number in range(100))):
        (top / name).mkdir(parents=True)
    scanned = scan.scan(str(top))
    assert (scanned.repositories, scanned.cut_short) == ([f"{top}/1/2/3/4/.git"], True)
