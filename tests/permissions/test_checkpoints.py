"""A launch's recorder: progress, the deadline, and one folder's failure beside another."""

import os

import pytest

from hermes_bwrap.permissions.checkpoints import recorder as module
from hermes_bwrap.permissions.checkpoints import settings
from hermes_bwrap.profile.model import App, Files, Profile
from hermes_bwrap.projects.checkpoints import catalog, store
from tests.support.folders import fill


@pytest.fixture
def said():
    return []


@pytest.fixture
def recorder(home, said):
    return module.Recorder(Profile("a"), module.store_of(Profile("a"), home / "data"), "", said.append)


def test_only_a_first_checkpoint_shows_progress(recorder, home, said, monkeypatch):
    monkeypatch.setattr(module, "PROGRESS_SECONDS", 0)
    project = fill(home / "site", {name: os.urandom(5 << 20) for name in "ab"})
    assert recorder.begin({str(project): False}) == {}
    fill(project, {"c": os.urandom(5 << 20)})
    assert recorder.take([str(project)], catalog.CHANGE) == {}
    assert said == [f"Taking the first checkpoint of {project}: {share}%" for share in (50, 99)]


def test_work_is_given_up_at_the_deadline_and_the_store_stays_usable(recorder, home):
    folders = {str(fill(home / "site", {"a": ""})): False}
    recorder.allow(-1)
    with pytest.raises(module.TooLateError):
        recorder.begin(folders)
    assert catalog.read(home / "data/checkpoints") == []
    recorder.allow(100)
    assert (recorder.begin(folders), recorder.starts.keys()) == ({}, folders.keys())


def test_a_folder_that_fails_costs_no_other_its_checkpoint(recorder, home):
    good, gone = str(fill(home / "site", {"a": ""})), str(home / "gone")
    assert list(recorder.begin({gone: False, good: False})) == [gone]
    assert [list(each.folders) for each in catalog.read(home / "data/checkpoints")] == [[good]]


def test_a_folder_that_has_been_denied_is_not_read_again(recorder, home):
    project = fill(home / "site", {"a": ""})
    recorder.begin({str(project): False})
    recorder.follow(Profile("a", App(files=Files(deny=(project,)))))
    fill(project, {"a": "secret"})
    assert (recorder.take([str(project)], catalog.END), len(catalog.read(home / "data/checkpoints"))) == ({}, 1)


def test_too_many_new_files_stop_no_later_checkpoint_and_hide_no_change_elsewhere(recorder, home, monkeypatch):
    monkeypatch.setattr(store, "MOST_PATHS", 10)
    project = fill(home / "site", {"out/.envrc": "one"})
    recorder.begin({str(project): False})
    fill(project, {"out/.envrc": "two", **{f"out/{n}": "" for n in range(20)}})
    assert recorder.take([str(project)], catalog.END) == {}
    assert list(recorder.marked()) == [f"{project}/out/.", f"{project}/out/.envrc"]


def test_the_usual_places_of_secrets_are_hidden(home):
    assert settings.hidden(Profile("a"), str(home / ".cargo")) == ("credentials", "credentials.toml")
