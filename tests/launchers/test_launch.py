"""The launcher script's environment, its fast path, and what it hands to the Python command."""

import os
import shutil
import signal

import pytest


def test_arguments_arrive_unchanged_through_a_symlink(computer, tmp_path):
    link = tmp_path / "a link"
    link.symlink_to(computer.script)
    arguments = ["--app", "two words", "", "*", "hermes://a?b=$c&d"]
    assert computer.launch(*arguments, script=link) == arguments


def test_with_no_display_it_says_so_and_takes_a_screenshot(computer):
    del computer.environment["DISPLAY"]
    assert computer.launch("--", "--screenshot") == ["--screenshot", "hermes-screenshot.png", "--", "--screenshot"]
    assert "no display" in computer.run().stderr


@pytest.mark.parametrize("arguments", [["--screenshot", "a.png"], ["--screenshot=a.png"], ["--background"], ["--help"]])
def test_no_screenshot_is_added_to(computer, arguments):
    del computer.environment["DISPLAY"]
    assert computer.launch(*arguments) == arguments


def test_the_second_launch_checks_nothing_and_says_nothing(computer):
    computer.launch()
    computer.set("calls", "")
    result = computer.run("hermes://link")
    assert (result.stdout, result.stderr, computer.calls()) == ('["hermes://link"]\n', "", [])


def test_other_options_are_checked_afresh(computer):
    computer.launch("--app", "a")
    computer.launch("--app", "b")
    computer.launch()
    computer.launch("--screenshot", "a.png")
    assert computer.calls("needs") == ["needs --app a", "needs", "needs --screenshot a.png"]


def test_an_edited_profile_is_checked_afresh(computer, tmp_path):
    computer.environment["XDG_CONFIG_HOME"] = str(tmp_path)
    computer.launch()
    profile = tmp_path / "hermes-bwrap/hermes.toml"
    profile.parent.mkdir()
    profile.touch()
    later = profile.stat().st_mtime + 1
    os.utime(profile, (later, later))
    computer.launch()
    assert len(computer.calls("needs")) == 2


def test_an_unwritable_data_folder_is_named(computer):
    computer.environment["XDG_DATA_HOME"] = "/usr/share"
    assert computer.refusal().startswith("Error: Cannot write to /usr/share/hermes-bwrap.")


def test_it_follows_the_clones_code_and_dependencies(new_computer):
    new_computer.launch()
    assert all(path.name.startswith(".") for path in new_computer.data.iterdir())
    main = new_computer.clone / "hermes_bwrap/cli/main.py"
    main.write_text("def main(): print('[\"edited\"]')")
    assert new_computer.launch() == ["edited"]

    main.write_text("import six\ndef main(): print('[\"with six\"]')")
    with open(new_computer.clone / "pyproject.toml", "a") as pyproject:
        pyproject.write('dependencies = ["six"]\n')
    assert new_computer.launch() == ["with six"]


def test_it_recovers_from_a_kill_a_failed_download_and_a_damaged_environment(new_computer, tmp_path):
    with new_computer.start() as process:
        assert any(line.startswith("Installing") for line in process.stderr)
        os.killpg(process.pid, signal.SIGKILL)

    online = new_computer.environment
    new_computer.environment = online | {"PIP_FIND_LINKS": str(tmp_path)}
    assert "pip could not" in new_computer.refusal()
    new_computer.environment = online
    assert new_computer.launch() == []

    shutil.rmtree(next(new_computer.data.glob(".venv-*/bin")))
    assert new_computer.launch() == []


def test_two_first_launches_share_one_set_up(new_computer):
    processes = [new_computer.start(), new_computer.start()]
    outputs, errors = zip(*(process.communicate() for process in processes), strict=True)
    assert outputs == ("[]\n", "[]\n")
    assert "".join(errors).count("Making a Python environment") == 1
