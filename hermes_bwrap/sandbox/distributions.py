"""Name the packages that we need, and the command that installs them, for each family of distributions."""

import shlex
from collections.abc import Mapping
from typing import NamedTuple

from hermes_bwrap.records import Record


class Family(NamedTuple):
    """Distributions that share a package manager, and its commands."""

    ids: tuple[str, ...]  # in os-release's ID or ID_LIKE
    install: str
    upgrade: str
    search: str  # for the package that holds a file


_FAMILIES = (
    Family(("debian", "ubuntu"), "sudo apt install", "sudo apt install", "apt-file search {}"),
    Family(("fedora", "rhel", "centos"), "sudo dnf install", "sudo dnf upgrade", "dnf provides '*/{}'"),
    Family(("arch", "archlinux"), "sudo pacman -S", "sudo pacman -Syu", "pacman -F {}"),
    Family(("suse", "opensuse"), "sudo zypper install", "sudo zypper update", "zypper search --provides {}"),
)
_BEFORE_T64 = frozenset({"bullseye", "bookworm", "focal", "jammy"})  # later releases renamed some libraries

_NSS = "libnss3 nss nss mozilla-nss"
_GLIB = "libglib2.0-0{t64} glib2 glib2 lib%s-2_0-0"
# From a program, or a library without its ".so.N", to its package in each family, in the order above.
_PACKAGES = {
    "bwrap": "bubblewrap bubblewrap bubblewrap bubblewrap",
    "git": "git git git git",
    "weston": "weston weston weston weston",
    "xkbcomp": "x11-xkb-utils xkbcomp xorg-xkbcomp xkbcomp",
    "xkeyboard-config": "xkb-data xkeyboard-config xkeyboard-config xkeyboard-config",
    "/usr/bin/python3": "python3 python3 python python3",
    "ensurepip": "python3-venv python3 python python3",
    "Xvfb": "xvfb xorg-x11-server-Xvfb xorg-server-xvfb xorg-x11-server-Xvfb",
    "Xwayland": "xwayland xorg-x11-server-Xwayland xorg-xwayland xwayland",
    "unsquashfs": "squashfs-tools squashfs-tools squashfs-tools squashfs",
    "chromium": "chromium chromium chromium chromium",
    "node": "nodejs nodejs nodejs nodejs-default",
    "podman": "podman podman podman podman",
    "docker": "docker.io moby-engine docker docker",
    "pacat": "pulseaudio-utils pulseaudio-utils libpulse pulseaudio-utils",
    "setpriv": "util-linux util-linux util-linux util-linux",
    "xdg-open": "xdg-utils xdg-utils xdg-utils xdg-utils",
    "dunst": "dunst dunst dunst dunst",
    "PyGObject": "python3-gi python3-gobject python-gobject python3-gobject-Gdk",
    "GTK 4": "gir1.2-gtk-4.0 gtk4 gtk4 typelib-1_0-Gtk-4_0",
    "libadwaita": "gir1.2-adw-1 libadwaita libadwaita typelib-1_0-Adw-1",
    "libseccomp": "libseccomp2 libseccomp libseccomp libseccomp2",
    "libnotify": "libnotify4 libnotify libnotify libnotify4",
    "libgtk-3": "libgtk-3-0{t64} gtk3 gtk3 libgtk-3-0",
    "libasound": "libasound2{t64} alsa-lib alsa-lib libasound2",
    "libgbm": "libgbm1 mesa-libgbm mesa libgbm1",
    **dict.fromkeys(("libnss3", "libnssutil3", "libsmime3"), _NSS),
    "libnspr4": "libnspr4 nspr nspr mozilla-nspr",
    **{f"lib{name}-2.0": _GLIB % name for name in ("glib", "gobject", "gio")},
    "libatk-1.0": "libatk1.0-0{t64} atk at-spi2-core libatk-1_0-0",
    "libatk-bridge-2.0": "libatk-bridge2.0-0{t64} at-spi2-atk at-spi2-core libatk-bridge-2_0-0",
    "libatspi": "libatspi2.0-0{t64} at-spi2-core at-spi2-core libatspi0",
    "libcups": "libcups2{t64} cups-libs libcups libcups2",
    "libcairo": "libcairo2 cairo cairo libcairo2",
    "libpango-1.0": "libpango-1.0-0 pango pango libpango-1_0-0",
    "libdbus-1": "libdbus-1-3 dbus-libs dbus libdbus-1-3",
    "libdrm": "libdrm2 libdrm libdrm libdrm2",
    "libexpat": "libexpat1 expat expat libexpat1",
    "libudev": "libudev1 systemd-libs systemd-libs libudev1",
    "libxkbcommon": "libxkbcommon0 libxkbcommon libxkbcommon libxkbcommon0",
    "libxcb": "libxcb1 libxcb libxcb libxcb1",
    "libX11": "libx11-6 libX11 libx11 libX11-6",
    "libXcomposite": "libxcomposite1 libXcomposite libxcomposite libXcomposite1",
    "libXdamage": "libxdamage1 libXdamage libxdamage libXdamage1",
    "libXext": "libxext6 libXext libxext libXext6",
    "libXfixes": "libxfixes3 libXfixes libxfixes libXfixes3",
    "libXrandr": "libxrandr2 libXrandr libxrandr libXrandr2",
}


class System(Record):
    """A Linux distribution, as its os-release describes it."""

    release: Mapping[str, str]

    @property
    def name(self) -> str:
        return self.release.get("PRETTY_NAME", "Linux")

    @property
    def ids(self) -> list[str]:
        return f"{self.release.get('ID', '')} {self.release.get('ID_LIKE', '')}".lower().split()

    @property
    def family(self) -> Family | None:
        return next((family for name in self.ids for family in _FAMILIES if name in family.ids), None)

    def package(self, need: str) -> str | None:
        """Return the package that provides a program or a library, or None if it is not known."""
        row = _PACKAGES.get(need.partition(".so")[0])
        if not row or not self.family or (need == "chromium" and self.release.get("ID") == "ubuntu"):  # a snap
            return None
        codenames = {value for key, value in self.release.items() if key.endswith("_CODENAME")}
        return row.split()[_FAMILIES.index(self.family)].format(t64="" if codenames & _BEFORE_T64 else "t64")

    def install_command(self, *needs: str) -> str | None:
        """Return the command that installs those of `needs` whose package is known, or None if there are none."""
        packages = dict.fromkeys(filter(None, map(self.package, needs)))
        return f"{self.family.install} {' '.join(packages)}" if self.family and packages else None


def this_system() -> System:
    import platform

    try:
        return System(platform.freedesktop_os_release())
    except (OSError, ValueError):
        return System({})


def install_fix(*needs: str) -> str:
    """Return advice on installing programs and libraries. A last command has no full stop, so that it can be copied."""
    system, steps = this_system(), []
    unknown = [need for need in needs if not system.package(need)]
    if unknown and system.family:
        search = system.family.search.format(shlex.quote(unknown[0]))
        steps.append(f"Install the package that provides {', '.join(unknown)} (to find it: {search}).")
    elif unknown:
        on_debian = " ".join(dict.fromkeys(filter(None, map(System({"ID": "debian"}).package, unknown))))
        steps.append(
            f"Install your system's package for {', '.join(unknown)}{on_debian and f' (Debian: {on_debian})'}."
        )
    if command := system.install_command(*needs):
        steps.append(f"Run: {command}")
    return " ".join(steps)


def upgrade_fix(need: str, wanted: str) -> str:
    system = this_system()
    if system.family and (package := system.package(need)):
        return f"Install {wanted}, which may take a newer release of this system: {system.family.upgrade} {package}"
    return f"Install {wanted}."
