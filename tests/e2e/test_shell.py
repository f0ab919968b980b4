"""`hermes-bwrap shell`, on a real terminal."""

import os
import subprocess
import termios

from tests.support.parts import BIN, part, with_agent
from tests.support.waiting import until


def test_the_agents_sandbox_on_a_terminal_of_its_own(shell, user):
    user.profile("hermes", with_agent())
    decoy = user.write("decoy", "secret")
    terminal = shell()
    assert f"Install directory: {part('AGENT').parents[1]}/" in terminal.run("hermes --version")
    assert "No such file" in terminal.run(f"cat {decoy}")
    terminal.run("hermes config set model.default chosen-here")
    assert "chosen-here" in (user.data("hermes") / "agent-home/.hermes/config.yaml").read_text()
    assert terminal.run("stty size </dev/tty") == "30 100"
    assert int(terminal.run("stat -Lc %T /proc/$$/fd/0"), 16) != os.minor(os.fstat(terminal.inner).st_rdev)

    termios.tcsetwinsize(terminal.outer, (40, 120))
    until(lambda: terminal.run("stty size </dev/tty") == "40 120", "the new size")
    terminal.expect(r"\$ $")
    terminal.type("sh -c 'echo sle''eping; exec sleep 987'\r")
    terminal.expect("sleeping")
    terminal.type("\x03")
    assert terminal.run("echo $?") == "130"
    terminal.type("exit 5\r")
    assert terminal.process.wait(30) == 5
    assert termios.tcgetattr(terminal.inner) == terminal.settings


def test_it_joins_a_running_launch(shell, start, desktop, user):
    app = start(profile=with_agent())
    app.shell("echo shared > /tmp/note")
    user.profile("probe", "[agent]\npath = '/absent'")  # as after --agent: the profile cannot find it
    in_app, in_agent = shell("--app", "probe"), shell("probe")
    assert in_app.run("cat /tmp/note") == "shared"
    assert "No such file" in in_agent.run("cat /tmp/note")
    assert in_agent.run("echo $HERMES_HOME") == "/sandbox/home/.hermes"
    in_app.type("exit 3\r")
    assert in_app.process.wait(30) == 3
    assert app.page("1 + 1") == 2
    desktop.press_close_button(app.window)
    assert app.wait() == 0
    assert in_agent.process.wait(30) != 0


def test_it_holds_the_home_and_reads_a_pipe(shell, user, probe):
    user.profile("probe", f'[app]\npath = "{probe}"')
    piped = subprocess.run(
        [BIN / "hermes-bwrap", "shell", "probe"], env=user.env, input=b"echo kept > ~/note\n", timeout=60
    )
    assert piped.returncode == 0
    assert shell("probe").run("cat ~/note") == "kept"
    assert "already running" in user.run("hermes-bwrap", "run", "probe", "--screenshot", "a.png").output


def test_it_ends_when_its_reader_has_had_enough(user):
    user.profile("hermes", with_agent())
    script = f"echo 'seq 99999999' | {BIN}/hermes-bwrap shell | head -1"
    assert subprocess.run(script, shell=True, env=user.env, capture_output=True, timeout=60).stdout
