"""A user with a home of the test's own, and the launches that they start."""

import contextlib
import itertools
import json
import os
import subprocess

import psutil

from tests.support.parts import BIN, ROOT
from tests.support.waiting import PATIENCE, until


class User:
    def __init__(self, folder):
        self.home = folder / "home"
        self.runtime = folder / "run"
        for path in (self.home, self.runtime):
            path.mkdir(0o700)
        self.env = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "HOME": str(self.home),
            "XDG_RUNTIME_DIR": str(self.runtime),
            "LANG": "C.UTF-8",
            # Or each question would wait in a window. `accessible.ScreenReader` takes this away.
            "GI_TYPELIB_PATH": str(ROOT / "tests/support/no-gtk"),
        }
        self.launches = []

    def sit_at(self, desktop):
        self.env |= {name: desktop.env[name] for name in ("DISPLAY", "XAUTHORITY")}

    def write(self, name, text, mode=0o644):
        file = self.home / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode() if isinstance(text, str) else text)
        file.chmod(mode)
        return file

    def profile(self, name, text):
        return self.write(f".config/hermes-bwrap/{name}.toml", text)

    def data(self, name):
        return self.home / ".local/share/hermes-bwrap" / name

    def state(self, name):
        return self.home / ".local/state/hermes-bwrap" / name

    def start(self, program, *args, name="probe", **options):
        command = [BIN / program if "/" not in str(program) else program, *args]
        self.launches.append(Launch(self, command, self.data(name) / "app-home", **options))
        return self.launches[-1]

    def run(self, program, *args, **options):
        launch = self.start(program, *args, **options)
        launch.wait(100)
        return launch

    def close(self):
        for launch in self.launches:
            launch.kill()


class Launch:
    _numbers = itertools.count()

    def __init__(self, user, command, app_home, env=None, **options):
        self.app_home = app_home
        self._output = user.home.parent / f"output-{next(self._numbers)}"
        with self._output.open("wb") as output:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                env={name: value for name, value in (user.env | (env or {})).items() if value is not None},
                cwd=user.home,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **options,
            )

    @property
    def output(self):
        return self._output.read_text(errors="replace")

    @property
    def status(self):
        return self.process.poll()

    def wait(self, seconds=PATIENCE):
        return self.process.wait(seconds)

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def each(self, read):
        """What `read` says of the launcher and of each descendant. Any of them may end while it is being read."""
        found = {}
        for process in [psutil.Process(self.process.pid), *self.descendants()]:
            with contextlib.suppress(psutil.NoSuchProcess):
                found[process] = read(process)
        return found

    def command_lines(self):
        return self.each(lambda process: " ".join(process.cmdline()))

    def find(self, *words):
        """The outermost process whose command line has all these words, other than bwrap and the launcher's forks."""
        for process in self.descendants():
            with contextlib.suppress(psutil.Error):
                program, *rest = process.cmdline() or [""]
                line = " ".join([program, *rest])
                is_ours = os.path.basename(program) == "bwrap" or program.startswith(str(BIN))
                if not is_ours and "--type=" not in line and all(word in line for word in words):
                    return process
        return None

    def kill(self):
        if self.status is None:
            with contextlib.suppress(psutil.Error):
                for process in [psutil.Process(self.process.pid), *self.descendants()]:
                    with contextlib.suppress(psutil.Error):
                        process.kill()
        self.process.wait()

    def send(self, code):
        """Leave JavaScript for the test app's main process. Returns where the answer will be."""
        mailbox = self.app_home / "mailbox"
        until(lambda: self._alive() and mailbox.exists(), "the test app")
        file = mailbox / f"{next(self._numbers)}.js"
        file.with_suffix(".draft").write_text(code)
        os.rename(file.with_suffix(".draft"), file)
        return file.with_suffix(".js.answer")

    def answer(self, file):
        until(lambda: file.exists() or not self._alive(), "the test app's answer")
        result = json.loads(file.read_text())
        assert "error" not in result, result["error"]
        return result["value"]

    def ask(self, code):
        return self.answer(self.send(code))

    def page(self, code, window=0):
        return self.ask(f"page({json.dumps(code)}, {window})")

    def shell(self, script):
        """Run a command beside the app, and give its status and output."""
        code = f"require('child_process').spawnSync('sh', ['-c', {json.dumps(f'exec 2>&1; {script}')}])"
        return tuple(self.ask(f"(r => [r.status, String(r.stdout)])({code})"))

    def events(self):
        file = self.app_home / "events"
        return file.read_text().split() if file.exists() else []

    def _alive(self):
        assert self.status is None, f"the launch ended with status {self.status}:\n{self.output}"
        return True


def running(processes):
    """Which of these have not ended."""

    def runs(process):
        with contextlib.suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    return [process for process in processes if runs(process)]
