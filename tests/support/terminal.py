"""`hermes-bwrap shell` on a terminal of the test's own."""

import os
import re
import select
import subprocess
import termios

from tests.support.parts import BIN
from tests.support.waiting import until


class Terminal:
    def __init__(self, user, *words, **elsewhere):
        self.outer, self.inner = os.openpty()
        termios.tcsetwinsize(self.outer, (30, 100))
        self.settings = termios.tcgetattr(self.inner)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.inner) | elsewhere
        command = ["setsid", "--ctty", BIN / "hermes-bwrap", "shell", *words]
        self.process = subprocess.Popen(command, env=user.env, **streams)
        self.screen = ""

    def expect(self, pattern):
        def look():
            while select.select([self.outer], [], [], 0)[0]:
                self.screen += os.read(self.outer, 65536).decode(errors="replace")
            return re.search(pattern, self.screen, re.DOTALL)

        found = until(look, pattern)
        self.screen = self.screen[found.end() :]
        return found

    def type(self, text):
        os.write(self.outer, text.encode())

    def run(self, command):
        self.expect(r"\$ $")
        self.type(f'echo "<""<$({command} 2>&1)>"">"\r')
        return self.expect("<<(.*?)>>")[1]

    def close(self):
        self.process.kill()
        self.process.wait()
        for end in (self.outer, self.inner):
            os.close(end)
