"""The files that put one profile on the desktop: menu entry, icon, link handler and user unit."""

import contextlib
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from hermes_bwrap.desktop import mimeapps
from hermes_bwrap.desktop.file_transaction import Changes
from hermes_bwrap.profile import directories

HELPER_SECONDS = 30
BACKGROUND = "--background"


@dataclass(frozen=True)
class MenuEntry:
    """The paths of one profile's menu entry, icon and user unit, and the steps that register them."""

    stem: str  # the window's class: desktops also match a window to the entry of that name

    @property
    def entry(self) -> Path:
        return directories.user_data() / "applications" / f"{self.stem}.desktop"

    @property
    def icon(self) -> Path:
        return directories.user_data() / "icons" / f"{self.stem}.png"

    @property
    def unit(self) -> Path:
        name = re.sub(rb"[^\w.-]", lambda byte: b"\\x%02x" % byte[0][0], self.stem.encode()).decode()
        return directories.user_data() / "systemd/user" / f"{name}.service"

    def files(self) -> list[Path]:
        """Return all of its files, including the links that `systemctl --user enable` made."""
        wanting = (directories.user_config() / "systemd/user").glob("*.wants")
        links = [folder / self.unit.name for folder in wanting if (folder / self.unit.name).is_symlink()]
        return [self.entry, self.icon, *links, self.unit]

    def starts_hidden(self) -> bool:
        return self.unit.exists() and f" {BACKGROUND}\n".encode() in self.unit.read_bytes()

    def start_at_login(self, is_wanted: bool) -> None:
        """Make or remove the link that `systemctl --user enable` makes, which needs a running systemd."""
        link = directories.user_config() / "systemd/user/graphical-session.target.wants" / self.unit.name
        link.unlink(missing_ok=True)
        if is_wanted:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(self.unit)

    def taking_links(self, scheme: str) -> Changes:
        """Return the change to mimeapps.list that makes this entry the default handler of a URL scheme."""
        file, text = _defaults()
        return {file: os.fsencode(mimeapps.with_default(text, f"x-scheme-handler/{scheme}", self.entry.name))}

    def leaving_links(self, scheme: str) -> Changes:
        """Return the change to mimeapps.list that undoes `taking_links`."""
        file, text = _defaults()
        rest = mimeapps.without_default(text, f"x-scheme-handler/{scheme}", self.entry.name)
        if rest == text:
            return {}
        return {file: os.fsencode(rest) if rest or _defaults_file().is_symlink() else None}

    def stop_unit(self) -> None:
        """Stop the user unit. Once its file is gone, systemd would end it without letting the app save."""
        if self.unit.exists():
            _try("systemctl", "--user", "stop", self.unit.name)

    def reload_desktop(self) -> None:
        """Have systemd and the desktop read their files again."""
        _try("systemctl", "--user", "daemon-reload")
        if self.entry.with_name("mimeinfo.cache").exists():  # a new one would be left behind by uninstall
            _try("update-desktop-database", str(self.entry.parent))


def _defaults_file() -> Path:
    return directories.user_config() / "mimeapps.list"


def _defaults() -> tuple[Path, str]:
    file = Path(os.path.realpath(_defaults_file()))  # a link into a dotfiles folder stays a link
    return file, os.fsdecode(file.read_bytes()) if file.exists() else ""


def _try(*command: str) -> None:
    """Run a command and ignore a failure: a desktop may lack the program, or have no systemd to talk to."""
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=HELPER_SECONDS, check=False)
