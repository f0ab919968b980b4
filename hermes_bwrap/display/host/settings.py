"""Read the desktop's scale, themes and font. Desktops keep these in four places; the later ones here win."""

import configparser
import contextlib
import os
import re
import struct

from hermes_bwrap.display.host.address import Address
from hermes_bwrap.display.host.properties import PropertyReader
from hermes_bwrap.profile import directories
from hermes_bwrap.records import Record

STANDARD_DPI = 96
MOST_SCALE = 4
_INTEGER, _STRING = 0, 1

# Each setting's names in GTK's settings.ini, the environment, the X resources and XSETTINGS.
_NAMES = {
    "dpi": (None, None, "Xft.dpi", None),
    "window_scale": (None, None, None, "Gdk/WindowScalingFactor"),
    "unscaled_dpi": (None, None, None, "Gdk/UnscaledDPI"),
    "theme": ("gtk-theme-name", "GTK_THEME", None, "Net/ThemeName"),
    "prefer_dark": ("gtk-application-prefer-dark-theme", None, None, None),
    "icon_theme": ("gtk-icon-theme-name", None, None, "Net/IconThemeName"),
    "font": ("gtk-font-name", None, None, "Gtk/FontName"),
    "cursor_theme": ("gtk-cursor-theme-name", "XCURSOR_THEME", "Xcursor.theme", "Gtk/CursorThemeName"),
    "cursor_size": ("gtk-cursor-theme-size", "XCURSOR_SIZE", "Xcursor.size", "Gtk/CursorThemeSize"),
}


class Settings(Record):
    """The desktop's appearance. An empty name or a size of 0 means that it is not set."""

    scale: float = 1.0
    dark: bool = False
    theme: str = ""
    icon_theme: str = ""
    font: str = ""
    cursor_theme: str = ""
    cursor_size: int = 0


def read_settings(address: Address | None) -> Settings:
    """Return the desktop's settings. A private screen has no address yet, so nothing is read from its X server."""
    resources = xsettings = b""
    if address:
        with PropertyReader(address) as server:
            resources = server.value(server.root, "RESOURCE_MANAGER")
            xsettings = server.value(server.owner(f"_XSETTINGS_S{address.screen}"), "_XSETTINGS_SETTINGS")
    sources = (_gtk_file(), os.environ, _resources(resources), _xsettings(xsettings))
    found = dict.fromkeys(_NAMES, "")
    for setting, names in _NAMES.items():
        for name, source in zip(names, sources, strict=True):
            # These end up in paths and configuration files, so only plain names are taken.
            if name and re.fullmatch(r"\w[\w .,:+()-]{0,99}", value := source.get(name, "").strip(' \t"')):
                found[setting] = value
    scale = (_number(found["dpi"], 48, 384) or STANDARD_DPI) / STANDARD_DPI
    # GNOME and KDE put GTK's whole-number factor into Xft.dpi, and publish the rest. XFCE 4.18 does neither.
    factor = _number(found["window_scale"], 1, MOST_SCALE)
    if found["unscaled_dpi"] or factor <= scale:
        factor = 1
    return Settings(
        scale=min(scale * factor, MOST_SCALE),
        dark="dark" in found["theme"].lower() or found["prefer_dark"].lower() in ("1", "true"),
        theme=found["theme"].partition(":")[0],
        icon_theme=found["icon_theme"],
        font=found["font"],
        cursor_theme=found["cursor_theme"],
        cursor_size=round(_number(found["cursor_size"], 8, 128) * factor),
    )


def _number(text: str, least: int, most: int) -> float:
    with contextlib.suppress(ValueError):
        if least <= float(text) <= most:
            return float(text)
    return 0


def _gtk_file() -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    with contextlib.suppress(configparser.Error, UnicodeError):
        parser.read(directories.user_config() / "gtk-3.0/settings.ini")
        return dict(parser.items("Settings"))
    return {}


def _resources(data: bytes) -> dict[str, str]:
    lines = data.decode(errors="replace").splitlines()
    return {name.strip(): value for name, _, value in (line.partition(":") for line in lines)}


def _xsettings(data: bytes) -> dict[str, str]:
    order, position, found = "<>"[data[:1] == b"\1"], 12, {}
    with contextlib.suppress(struct.error):  # the end, whole or not
        while True:
            kind, length = struct.unpack_from(f"{order}BxH", data, position)
            name, number = struct.unpack_from(f"{order}4x{length}s{-length % 4}x4xI", data, position)
            position += 12 + length + -length % 4
            if kind == _INTEGER:
                found[name.decode(errors="replace")] = str(number)
            elif kind == _STRING:
                found[name.decode(errors="replace")] = data[position : position + number].decode(errors="replace")
                position += number + -number % 4
            else:
                position += 4  # the rest of a colour
    return found
