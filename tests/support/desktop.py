"""A desktop of the test's own: an X server that wants a cookie, a window manager, and a user's hands and eyes."""

import contextlib
import os
import re
import secrets
import struct
import subprocess
from pathlib import Path

from PIL import Image
from Xlib import X
from Xlib.protocol import display as protocol_display
from Xlib.protocol import event

from hermes_bwrap.display.host import connection
from hermes_bwrap.display.host.address import MAGIC_COOKIE, Address, _connect
from tests.support.waiting import until

SCREEN = (1600, 1200)


def write_cookie(file, cookie):
    """For any host and any display, as GDM writes it."""
    fields = (b"", b"", MAGIC_COOKIE, cookie)
    file.write_bytes(struct.pack(">H", 65535) + b"".join(struct.pack(">H", len(f)) + f for f in fields))


class Desktop:
    def __init__(self, folder):
        self.folder = folder
        self.cookie = secrets.token_bytes(16)
        write_cookie(folder / "Xauthority", self.cookie)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}
        self.env["XAUTHORITY"] = str(folder / "Xauthority")
        self.processes = []
        self.x = None

    def start(self, window_manager=True):
        ours, theirs = os.pipe()
        options = ["-screen", "0", "{}x{}x24".format(*SCREEN), "-noreset", "-nolisten", "tcp", "-extension", "GLX"]
        self.server = self.spawn(
            "Xvfb", "-displayfd", str(theirs), "-auth", self.env["XAUTHORITY"], *options, pass_fds=[theirs]
        )
        os.close(theirs)
        with open(ours) as answer:
            self.attach(":" + answer.readline().strip())
        if window_manager:
            settings = self.folder / "openbox.xml"  # a window in mid-animation is not where a test would click
            usual = Path("/etc/xdg/openbox/rc.xml").read_text()
            settings.write_text(usual.replace("<animateIconify>yes", "<animateIconify>no"))
            # It announces itself before it handles windows, and runs this command only afterwards.
            (self.folder / "managed").unlink(missing_ok=True)
            self.spawn("openbox", "--config-file", settings, "--startup", f"touch {self.folder}/managed")
            until((self.folder / "managed").exists, "the window manager")
        return self

    def attach(self, name):
        self.env["DISPLAY"] = name
        # python-xlib keeps the numbers of extensions' events on the class, and servers differ in them.
        protocol_display.Display.event_classes = event.event_class.copy()
        self.x = connection._open(Address(lambda: _connect(name, name[1:]), name, 0, (MAGIC_COOKIE, self.cookie)))
        self.x.set_error_handler(lambda *_: None)
        self.root = self.x.screen().root

    def close(self):
        with contextlib.suppress(Exception):
            self.x.close()
        for process in reversed(self.processes):
            process.terminate() if process is self.server else process.kill()
            process.wait()

    def spawn(self, *command, **options):
        options = {"env": self.env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
        self.processes.append(subprocess.Popen(command, **options))
        return self.processes[-1]

    def run(self, *command, **options):
        words = [str(word) for word in command]
        return subprocess.run(words, env=self.env, check=True, capture_output=True, timeout=30, **options).stdout

    def do(self, *words):
        self.run("xdotool", *words)

    def property(self, window, name):
        found = self.x.create_resource_object("window", window).get_full_property(self.x.get_atom(name), 0)
        return found and (found.value if found.format == 8 else list(found.value))

    def windows(self):
        """Those that the window manager manages, oldest first."""
        return self.property(self.root.id, "_NET_CLIENT_LIST") or []

    def await_windows(self, count):
        until(lambda: len(self.windows()) == count, f"{count} windows")
        return self.windows()

    def title(self, window):
        return (self.property(window, "_NET_WM_NAME") or b"").decode()

    def states(self, window):
        names = map(self.x.get_atom_name, self.property(window, "_NET_WM_STATE") or [])
        return {name.removeprefix("_NET_WM_STATE_") for name in names}

    def active(self):
        return (self.property(self.root.id, "_NET_ACTIVE_WINDOW") or [0])[0]

    def activate(self, window):
        self.do("windowactivate", window)
        until(lambda: self.active() == window, "the window to be active")

    def size(self, window):
        shape = self.x.create_resource_object("window", window).get_geometry()
        return shape.width, shape.height

    def corner(self, window):
        place = self.root.translate_coords(window, 0, 0)
        return place.x, place.y

    def point(self, window, x, y):
        left, top = self.corner(window)
        self.do("mousemove", left + x, top + y)

    def click(self, window, x, y, button=1):
        left, top = self.corner(window)
        self.do("mousemove", left + x, top + y, "click", button)

    def press(self, *keycodes):
        """A chord of places on the keyboard. xdotool would change the layout to suit itself."""
        for kind, order in ((X.KeyPress, keycodes), (X.KeyRelease, reversed(keycodes))):
            for keycode in order:
                self.x.xtest_fake_input(kind, keycode)
        self.x.sync()

    def send(self, window, kind, detail, state=0):
        """A press and a release of a Key or a Button that no user made."""
        target = self.x.create_resource_object("window", window)
        fields = {"time": 0, "root": self.root, "window": target, "child": 0, "same_screen": 1, "state": state}
        fields |= {"root_x": 0, "root_y": 0, "event_x": 100, "event_y": 100, "detail": detail}
        for action in ("Press", "Release"):
            target.send_event(getattr(event, kind + action)(**fields))
        self.x.sync()

    def press_close_button(self, window):
        self.run("wmctrl", "-i", "-c", window)

    def send_close(self, window):
        """What a window manager sends, for one that wmctrl cannot drive."""
        self.send_message(window, "WM_PROTOCOLS", self.x.get_atom("WM_DELETE_WINDOW"))

    def send_message(self, window, name, number):
        target, data = self.x.create_resource_object("window", window), (32, [number, 0, 0, 0, 0])
        target.send_event(event.ClientMessage(window=target, client_type=self.x.get_atom(name), data=data))
        self.x.sync()

    def picture(self, window=None):
        target = self.x.create_resource_object("window", window or self.root.id)
        size = self.size(target.id)
        data = target.get_image(0, 0, *size, X.ZPixmap, 0xFFFFFFFF).data
        return Image.frombytes("RGB", size, data, "raw", "BGRX")

    def pixel(self, window, x, y):
        """Negative places count from the far corner."""
        width, height = self.size(window)
        target = self.x.create_resource_object("window", window)
        return tuple(target.get_image(x % width, y % height, 1, 1, X.ZPixmap, 0xFFFFFFFF).data[2::-1])

    def keep_picture(self, name):
        if folder := os.environ.get("HERMES_BWRAP_TEST_OUTPUT"):
            self.picture().save(os.path.join(folder, re.sub(r"[^\w.-]+", "_", name) + ".png"))

    def other_window(self):
        """Another program's window, with the focus."""
        before = set(self.windows())
        self.spawn("xev", "-geometry", "120x120+0+0")
        (window,) = until(lambda: set(self.windows()) - before, "another window")
        self.activate(window)
        return window

    def copy(self, content, target="UTF8_STRING", selection="clipboard"):
        atom = self.x.get_atom(selection.upper())
        before = self.x.get_selection_owner(atom)
        (self.folder / "copied").write_bytes(content.encode() if isinstance(content, str) else content)
        owner = self.spawn("xclip", "-quiet", "-selection", selection, "-target", target, self.folder / "copied")
        until(lambda: self.x.get_selection_owner(atom) not in (before, 0), "xclip to own the selection")
        return owner

    def pasted(self, target="UTF8_STRING", selection="clipboard"):
        with contextlib.suppress(subprocess.CalledProcessError):
            return self.run("xclip", "-out", "-selection", selection, "-target", target)
        return None
