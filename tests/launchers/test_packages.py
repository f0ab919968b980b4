"""The launcher script installs what is missing, and only with consent."""

import subprocess

import pytest


def installs(computer) -> list[str]:
    return [call.split(" satisfy ")[1] for call in computer.calls("apt-get") if " satisfy " in call]


def test_nothing_is_installed_when_nothing_is_missing(computer):
    assert computer.launch() == []
    assert computer.calls("apt-get") == computer.calls("sudo") == []


def test_only_missing_packages_are_installed_after_a_yes(computer):
    computer.uninstall("weston")
    computer.uninstall("libasound2")
    assert computer.launch(typed="y\n") == []
    assert installs(computer) == ["weston, libasound2t64|libasound2"]
    assert len(computer.calls("sudo")) == 1


@pytest.mark.parametrize("typed", ["n\n", "\n", "yesterday\n", "\x04"])
def test_anything_but_yes_runs_no_sudo(computer, typed):
    computer.uninstall("weston")
    assert "answer y" in computer.refusal(typed=typed)
    assert computer.calls("sudo") == computer.calls("apt-get") == []


def test_with_no_terminal_it_prints_and_notifies_a_command_that_works(computer):
    computer.uninstall("libgtk-3-0")
    command = computer.refusal().split("try again: ")[1]
    assert computer.calls("sudo") == []
    assert command in computer.calls("notify-send")[0]
    subprocess.run(command, shell=True, check=True, env=computer.environment)
    assert computer.launch() == []


def test_root_is_not_asked(computer):
    computer.uid = 0
    computer.uninstall("git")
    assert computer.launch() == []
    assert (installs(computer), computer.calls("sudo")) == (["git"], [])


def test_a_failed_install_stops_the_launch_and_is_not_notified_on_a_terminal(computer):
    computer.uninstall("git")
    computer.set("apt-fails", "")
    assert "could not be installed" in computer.refusal(typed="y\n")
    assert computer.calls("notify-send") == []


def test_an_interrupted_install_is_finished_first(computer):
    computer.set("packages", "half-configured weston\n")
    computer.launch(typed="y\n")
    assert computer.calls("dpkg") == ["dpkg --configure -a"]


def test_optional_packages_follow_what_the_python_command_needs(computer):
    computer.set("needs", "xvfb\nchromium\nnodejs\n")
    computer.launch("--screenshot", "a.png", typed="y\n")
    assert computer.calls("needs") == ["needs --screenshot a.png"]
    assert installs(computer) == ["xvfb, chromium, nodejs"]


def test_a_bad_argument_is_reported_by_the_python_command(computer):
    computer.set("needs", "xvfb\n")
    result = computer.run("--bad")
    assert (result.returncode, result.stdout, result.stderr) == (2, "", "No such option: --bad\n")
    assert computer.calls("notify-send")[0].endswith("No such option: --bad")


@pytest.mark.parametrize("release", ["ID=ubuntu\nID_LIKE=debian\n", 'ID=pop\nID_LIKE="ubuntu debian"\n'])
def test_ubuntus_chromium_is_never_installed(computer, release):
    computer.set("etc/os-release", release)
    computer.set("needs", "chromium\nnodejs\n")
    error = computer.refusal(typed="y\n")
    assert "snap" in error and "--app" in error
    assert computer.calls("apt-get") == []


def test_another_system_is_told_the_names(computer):
    computer.set("etc/os-release", "ID=fedora\n")
    computer.stand_in("ldconfig", "/sbin/ldconfig -p | grep -v libnss3")
    assert "libnss3" in computer.refusal(typed="y\n")
    assert computer.calls("sudo") == computer.calls("dpkg-query") == []


def test_another_system_is_told_the_optional_names_too(computer):
    computer.set("etc/os-release", "ID=fedora\n")
    computer.set("needs", "xvfb\n")
    assert "missing: xvfb." in computer.refusal()
    computer.set("needs", "")
    assert computer.launch() == []


def test_help_on_a_bare_system_installs_nothing(new_computer):
    new_computer.set("packages", "")
    result = new_computer.run("--help", typed="y\n")
    assert result.returncode == 0 and result.stdout.startswith("Usage: hermes-desktop-sandboxed")
    assert new_computer.calls() == []
    assert not new_computer.data.exists()


@pytest.mark.parametrize(
    ("words", "typed", "installed"),
    [
        ("verify", "y\n", ["xvfb"]),
        ("install", "y\n", ["python3-gi, gir1.2-gtk-4.0, gir1.2-adw-1, librsvg2-common, pulseaudio-utils"]),
        ("install", "n\n", []),
        ("run ./app --screenshot a.png", "y\n", ["xvfb"]),
        ("run ./app", "y\n", []),
        ("verify --help", "y\n", []),
        ("verify", None, []),
    ],
)
def test_xvfb_and_gtk_are_offered_to_the_commands_that_need_them(computer, words, typed, installed):
    assert (
        computer.launch(*words.split(), typed=typed, script=computer.script.with_name("hermes-bwrap")) == words.split()
    )
    assert installs(computer) == installed
