"""What all desktops share. Each is shown on an Xvfb, where a test types, clicks and looks as a user does."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from PIL import Image, ImageChops, ImageFilter

from tests.support.desktop import Desktop
from tests.support.waiting import until

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 128, 255)  # the test page's two corners, and the rest of it

_SYSTEM_BUS = """<busconfig>
  <listen>unix:path={}</listen>
  <policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>"""


class Session:
    """A user's desktop session. `screen` is the Xvfb, and `x11` the X server that the desktop offers to programs."""

    name = ""  # as in XDG_CURRENT_DESKTOP
    kind = "wayland"
    enlarges_x11 = False  # rather than have the program scale itself

    def __init__(self, folder, user):
        self.user, self.env, self.folder = user, user.env, folder / "session"
        self.folder.mkdir()
        self.x11 = Desktop(self.folder)
        self.screen = Desktop(self.folder)  # second, so that the cookie in the folder is its own
        self.x11.env, self.x11.server = self.env, None

    def start(self, scale=1):
        self.env.pop("GI_TYPELIB_PATH", None)  # with which the other tests hide GTK
        self.screen.start(window_manager=False)
        self.screen.do("mousemove", 800, 1000)
        self.env |= {"XDG_CURRENT_DESKTOP": self.name, "XDG_SESSION_TYPE": self.kind, "LIBGL_ALWAYS_SOFTWARE": "1"}
        # The system bus is an empty one: the desktops only need to connect.
        (self.folder / "system.conf").write_text(_SYSTEM_BUS.format(self.folder / "system"))
        self._start_bus("SYSTEM", f"--config-file={self.folder}/system.conf")
        self._start_bus("SESSION", "--session", f"--address=unix:path={self.user.runtime}/bus")
        self.start_desktop(scale)
        return self

    def _start_bus(self, kind, *options):
        bus = self.spawn("dbus-daemon", "--print-address", *options, stdout=subprocess.PIPE, text=True)
        with bus.stdout:
            self.env[f"DBUS_{kind}_BUS_ADDRESS"] = bus.stdout.readline().strip()

    def start_compositor(self, *command, **variables):
        """Its window is on the Xvfb, which no other program of the session is told of."""
        outer = {name: self.screen.env[name] for name in ("DISPLAY", "XAUTHORITY")}
        return self.spawn(*command, env=self.env | outer | variables)

    def reporter(self):
        """A command for the compositor to run, which tells `join` where its servers are."""
        script = self.folder / "report"
        script.write_text(f"#!/bin/sh\nenv >{script}.draft && mv {script}.draft {script}.env\n")
        script.chmod(0o755)
        return script

    def reported(self, *names):
        until((file := self.folder / "report.env").exists, "the compositor")
        found = dict(line.split("=", 1) for line in file.read_text().splitlines() if "=" in line)
        return {name: found[name] for name in names if name in found}

    def join(self, **variables):
        """Give the variables to the user's programs, and to those that the bus starts."""
        self.env |= variables
        self.run("dbus-update-activation-environment", "--all")
        if "XAUTHORITY" in self.env:
            self.x11.cookie = Path(self.env["XAUTHORITY"]).read_bytes()[-16:]
        self.x11.attach(self.env["DISPLAY"])

    def spawn(self, program, *args, **options):
        with (self.folder / f"{Path(program).name}.log").open("ab") as log:
            options = {"stdout": log, "stderr": log, "stdin": subprocess.DEVNULL, "start_new_session": True} | options
            return self.x11.spawn(program, *args, **options)

    def run(self, *command, **options):
        return self.x11.run(*command, **options).decode()

    def call(self, name, path, method, *arguments):
        return self.run("gdbus", "call", "--session", "-d", name, "-o", path, "-m", method, *arguments)

    def await_name(self, name):
        self.run("gdbus", "wait", "--session", name)

    def close(self):
        self.user.close()
        self.x11.close()
        self.screen.close()

    def close_window(self):
        self.screen.do("key", "alt+F4")

    def leave(self, window):
        """Put the window out of sight."""
        self.run("xdotool", "windowminimize", window)

    def copy(self, text):
        self.spawn("wl-copy", text).wait(30)  # on GNOME it needs the focus until then, which wl-paste would take
        until(lambda: self.pasted() == text, "the clipboard")

    def pasted(self):
        return subprocess.run(["wl-paste", "-n"], env=self.env, capture_output=True, text=True, timeout=30).stdout

    def place_of(self, colour):
        """The left, top, right and bottom of all that has this colour on the screen, or None."""
        picture = self.screen.picture()
        red, green, blue = ImageChops.difference(picture, Image.new("RGB", picture.size, colour)).split()
        return ImageChops.lighter(ImageChops.lighter(red, green), blue).point([255] + [0] * 255).getbbox()

    def find(self, word):
        """The middle of the lowest place on the screen where this word can be read, or None."""
        grey = self.screen.picture().convert("L")
        # What differs from its surroundings is made black, so that light and dark text on any colour reads alike.
        ink = ImageChops.difference(grey, grey.reduce(4).filter(ImageFilter.MedianFilter(5)).resize(grey.size))
        doubled = ink.resize((grey.width * 2, grey.height * 2), Image.LANCZOS)
        doubled.point(lambda level: 0 if level > 70 else 255).save(file := self.folder / "screen.pgm")
        table = self.run("env", "OMP_THREAD_LIMIT=1", "tesseract", file, "-", "--psm", 11, "tsv")
        rows = [line.split("\t") for line in table.splitlines()]
        boxes = [map(int, row[6:10]) for row in rows if re.fullmatch(rf"\W*{re.escape(word)}\W*", row[-1])]
        places = [((left + width // 2) // 2, (top + height // 2) // 2) for left, top, width, height in boxes]
        return max(places, key=lambda place: place[1], default=None)

    def await_word(self, word):
        return until(lambda: self.find(word), f"{word!r} on the screen")

    def await_page(self, corners=(RED, GREEN)):
        until(lambda: all(map(self.place_of, (*corners, BLUE))), "the page")

    def click(self, x, y):
        self.screen.do("mousemove", x - 1, y, "mousemove", x, y, "click", 1)

    def keep_picture(self, name):
        self.screen.keep_picture(name)

    def keep_logs(self, name):
        if folder := os.environ.get("HERMES_BWRAP_TEST_OUTPUT"):
            kept = Path(folder, "logs", re.sub(r"[^\w.-]+", "_", name))
            kept.mkdir(parents=True, exist_ok=True)
            for log in (*self.folder.glob("*.log"), *self.folder.parent.glob("output-*")):
                shutil.copy(log, kept)
