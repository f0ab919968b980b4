"""Have a project, a held key, a hand-over and the panel in use during a long run."""

import subprocess

from tests.e2e.test_file_dialogs import OPEN, ask
from tests.support.desktop import Desktop
from tests.support.git import repository
from tests.support.notices import Bus
from tests.support.parts import BIN
from tests.support.portal import Chooser
from tests.support.provider import Provider
from tests.support.waiting import becomes, until

KEY = "OPENROUTER_API_KEY"


class InUse:
    def __init__(self, stack, start, user, desktop, folder):
        self._start, self._user, self._desktop, self._commits = start, user, desktop, 1
        user.env |= stack.enter_context(Provider(folder)).env
        Chooser(Bus(desktop, user)).paths = [user.write("chosen.txt", "chosen")]
        self._site = repository(folder)
        user.write(".gitconfig", (folder / ".gitconfig").read_text())
        write = user.profile
        write("probe", "")
        subprocess.run([BIN / "hermes-bwrap", "key", "set", KEY, "probe"], env=user.env, input=b"sk-or-v1-0123456789")
        more = f'keys = ["{KEY}"]\n[projects]\npaths = ["{self._site.folder}"]\n'  # each profile ends in [app]
        user.profile = lambda name, text: write(name, text + more * (name == "probe"))

        (folder / "other").mkdir()
        stack.callback((screen := Desktop(folder / "other")).close)  # the runs count the windows on theirs
        screen.start()
        shown = {name: screen.env[name] for name in ("DISPLAY", "XAUTHORITY")}
        plain = {"GI_TYPELIB_PATH": None, "GSETTINGS_BACKEND": "memory", "XDG_CACHE_HOME": str(folder / "cache")}
        plain["DBUS_SESSION_BUS_ADDRESS"] = "disabled:"  # GTK would wait for the scripted portal's settings
        self._panel = user.start("hermes-bwrap", "panel", "probe", env=shown | plain)
        until(lambda: screen.windows() or self._panel.status is not None, "the panel")
        assert self._panel.status is None, self._panel.output

    def start(self, profile=""):
        """Each launch also shows that the one before has left all of these working."""
        app, self._commits = self._start(profile=profile), self._commits + 1
        (chosen,) = app.answer(ask(app, self._desktop, OPEN))["filePaths"]
        assert app.shell(f"cat {chosen}") == (0, "chosen")
        reply = app.shell(f'curl -sS -H "Authorization: Bearer ${KEY}" https://openrouter.ai/models')[1]
        assert ("403" if "[app.network]" in profile else "stand-in") in reply
        becomes(lambda: app.shell(f"cd {self._site.folder} && echo {self._commits} > first"), (0, ""))
        assert app.shell(f"cd {self._site.folder} && git commit -qam {self._commits}") == (0, "")
        return app

    def expect_whole(self):
        assert len(self._site.log()) == self._commits
        assert self._site("git fsck --no-dangling; git status --short") == ""
        assert self._panel.status is None and "Traceback" not in self._panel.output
        undo = self._user.run("hermes-bwrap", "undo", "probe", "--yes")
        assert undo.status == 0 or self._commits == 1, undo.output
