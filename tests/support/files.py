"""A user who drags and copies files."""

import subprocess

from tests.support.parts import ROOT
from tests.support.waiting import until

SOURCE = ("/usr/bin/python3", ROOT / "tests/support/drag_source.py")
COLOUR = (255, 0, 255)  # of its window
PLAIN_GTK = {"GSK_RENDERER": "cairo", "GTK_A11Y": "none"}


def uri_list(*paths):
    return "".join(f"{path.as_uri()}\r\n" for path in paths).encode()


class DragSource:
    def __init__(self, desktop, kind="text/uri-list"):
        self.desktop, self._content, before = desktop, desktop.folder / "dragged", set(desktop.windows())
        options = {"env": desktop.env | PLAIN_GTK, "stdout": subprocess.PIPE}
        self.process = desktop.spawn(*SOURCE, kind, self._content, **options)
        (self.window,) = until(lambda: set(desktop.windows()) - before, "the source's window")
        desktop.do("windowmove", "--sync", self.window, 10, 30)
        until(lambda: len(desktop.picture(self.window).getcolors(9999)) > 9, "the source's text")

    def hover(self, content, window, x, y):
        self._content.write_bytes(content)
        self.desktop.point(self.window, 70, 70)
        self.desktop.do("mousedown", 1)

        def has_begun():  # GTK takes the selection when the pointer has moved far enough, and long enough
            self.desktop.point(self.window, 90 + next(steps) % 20, 70)
            return self.desktop.x.get_selection_owner(selection) not in (before, 0)

        selection, steps = self.desktop.x.get_atom("XdndSelection"), iter(range(10**6))
        before = self.desktop.x.get_selection_owner(selection)
        until(has_begun, "the drag")
        for step in (2, 1, 0):
            self.desktop.point(window, x - step, y)
            self.desktop.do("sleep", 0.05)

    def drop(self, content, window, x=400, y=300):
        self.hover(content, window, x, y)
        self.release()

    def release(self):
        self.desktop.do("mouseup", 1)
        return self.process.stdout.readline().decode().strip()
