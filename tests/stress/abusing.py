"""Let a hostile program loose in the app's sandbox, and hold the launcher to the limits in docs/testing.md."""

import json
import re
import shlex
import shutil
import signal
import time
from pathlib import Path

import psutil

from tests.stress.killing import AGENT_STATUS
from tests.support.parts import with_agent
from tests.support.waiting import PATIENCE, until

MOST_MEGABYTES, MOST_DESCRIPTORS, MOST_THREADS = 256, 1200, 1040
MOST_LOG_BYTES = 2 << 20
NO_WAY_OUT = '[app.network]\ndeny = ["*"]\n'
PLANTINGS = {
    "folders": (".config", ".cache", ".local"),
    "files": (
        *(".config/user-dirs.dirs", ".local/share", ".local/state", ".config/x/windows-sandbox-fallback.json"),
        *(f".config/Probe/Singleton{name}" for name in ("Lock", "Socket", "Cookie")),
    ),
}


def megabytes(process, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) // 1024


class Abuse:
    def __init__(self, start, user, desktop, leftovers):
        self._start, self._user, self._desktop, self._leftovers = start, user, desktop, leftovers

    def fill(self):
        temporary, runtime = self._run("fill")
        assert 900 < temporary <= 1024 and runtime <= 16

    def log(self, amount):
        self._run("log", amount)
        assert self._log_bytes["app"] > MOST_LOG_BYTES // 4, "the flood has reached the log"

    def connections(self, name, attempts):
        assert self._run("connections", name, attempts, has_agent=name == "agent") >= min(attempts, 1100)

    def deaf(self, rounds):
        assert self._run("deaf", rounds, has_agent=True, frozen=True) > 1 << 20

    def plant(self, kind, planting):
        """A link leads to a folder of the user's, which holds the names that the launcher would change."""
        decoy = self._user.write("decoy/user-dirs.dirs", "mine").parent
        self._user.write("decoy/Probe/SingletonLock", "mine")

        def changes():
            return {path: path.lstat().st_ctime_ns for path in (decoy, *decoy.rglob("*"))}

        before = changes()
        self._run("plant", kind, decoy, *PLANTINGS[planting])
        assert changes() == before

    def _run(self, *words, has_agent=False, frozen=False):
        """Returns what the program achieved."""
        profile = NO_WAY_OUT + (with_agent() if has_agent else "")
        app = self._start(profile=profile)
        assert not has_agent or app.ask(AGENT_STATUS) == 200
        launcher, counts = psutil.Process(app.process.pid), []
        shutil.copy(Path(__file__).with_name("hostile_program.py"), app.app_home)
        command = json.dumps(f"exec /usr/bin/python3 ~/hostile_program.py {shlex.join(map(str, words))}")
        app.ask(f"require('child_process').spawn('sh', ['-c', {command}], {{stdio: 'inherit'}}).pid")

        def achieved():
            assert app.status is None, app.output
            counts.append((launcher.num_fds(), launcher.num_threads()))
            return (app.app_home / "achieved").exists()

        until(achieved, "the hostile program", 3 * PATIENCE)
        if frozen:  # the app too stops reading, while the user goes on
            app.find("probe/electron").send_signal(signal.SIGSTOP)
            self._desktop.point(app.window, 50, 50)
            self._desktop.do("type", "--delay", "0", "unread" * 100)
        memory, (descriptors, threads) = megabytes(launcher, "VmHWM"), map(max, zip(*counts, strict=True))
        proxy = app.find("proxy_server")
        proxy_memory = megabytes(proxy, "VmHWM") if proxy else 0
        began = time.monotonic()
        self._desktop.press_close_button(app.window)
        assert app.wait() == 0, app.output
        seconds = time.monotonic() - began
        print(
            f"\n{' '.join(map(str, words[:2]))}: achieved {(app.app_home / 'achieved').read_text()}; the launcher had "
            f"{memory} MB, {descriptors} descriptors and {threads} threads, and closed in {seconds:.1f} s; "
            f"the proxy had {proxy_memory} MB"
        )
        assert memory + proxy_memory <= MOST_MEGABYTES and descriptors <= MOST_DESCRIPTORS and threads <= MOST_THREADS
        assert "Traceback" not in app.output and len(app.output) < 8000
        self._log_bytes = {
            log.stem: sum(file.stat().st_size for file in log.parent.glob(f"{log.name}*"))
            for log in self._user.state("probe").glob("*.log")
        }
        assert max(self._log_bytes.values()) <= MOST_LOG_BYTES
        self._leftovers.expect_none()

        self._desktop.await_windows(0)
        again = self._start(profile=NO_WAY_OUT)
        again.process.terminate()
        assert again.wait() == 0
        return json.loads((app.app_home / "achieved").read_text())
