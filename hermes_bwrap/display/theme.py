"""The plan fragments that give the app its Wayland socket, and the user's fonts, themes and scale."""

import re
from collections.abc import Iterator
from pathlib import Path

from hermes_bwrap.display.host.settings import Settings
from hermes_bwrap.profile import directories
from hermes_bwrap.sandbox.plan import RUNTIME, SYSTEM, Mount, PlanFragment, ReadOnly, Text, in_place, variables

LOOK = "/sandbox/look"
STANDARD_CURSOR_SIZE = 24
MAX_INHERITED_THEMES = 8

CHROMIUM_FLAGS = (
    "--ozone-platform=wayland",
    "--disable-gpu",
    "--password-store=basic",
    "--disable-features=Vulkan",  # some builds abort half a minute after failing to start it
    *("--enable-wayland-ime", "--wayland-text-input-version=3"),  # the default from Electron 37
)


def window_fragment(wayland_socket: Path) -> PlanFragment:
    return PlanFragment(
        mounts=(ReadOnly(f"{RUNTIME}/wayland-0", "its windows, through the Wayland gate", wayland_socket),),
        variables=variables(
            "its windows",
            WAYLAND_DISPLAY="wayland-0",
            XDG_SESSION_TYPE="wayland",
            GDK_BACKEND="wayland",
            NO_AT_BRIDGE="1",
        ),
        arguments=CHROMIUM_FLAGS,
    )


def fragment(settings: Settings) -> PlanFragment:
    return _fonts() + _themes(settings) + _gtk(settings)


def _fonts() -> PlanFragment:
    theirs = {
        "fonts": directories.user_data() / "fonts",
        "old-fonts": Path.home() / ".fonts",
        "fontconfig": directories.user_config() / "fontconfig",
    }
    configuration = f"""<fontconfig>
  <include ignore_missing="yes">/etc/fonts/fonts.conf</include>
  <include ignore_missing="yes">{LOOK}/fontconfig/conf.d</include>
  <include ignore_missing="yes">{LOOK}/fontconfig/fonts.conf</include>
  <dir>{LOOK}/fonts</dir>
  <dir>{LOOK}/old-fonts</dir>
</fontconfig>
"""
    mounts: list[Mount] = [
        in_place(path, "fonts", optional=True, origin=SYSTEM) for path in ("/etc/fonts", "/var/cache/fontconfig")
    ]
    mounts += [ReadOnly(f"{LOOK}/{name}", "the user's fonts", path) for name, path in theirs.items() if _is_own(path)]
    mounts.append(Text(f"{LOOK}/fonts.conf", "where the fonts are", configuration))
    return PlanFragment(tuple(mounts), variables("where the fonts are", FONTCONFIG_FILE=f"{LOOK}/fonts.conf"))


def _themes(settings: Settings) -> PlanFragment:
    """Return the fragment with only the themes in use: the user's icon folder also tells which apps are installed."""
    in_use = {"icons": [settings.cursor_theme or "default", settings.icon_theme], "themes": [settings.theme]}
    mounts = tuple(
        ReadOnly(f"{LOOK}/share/{kind}/{folder.name}", "the user's theme", folder)
        for kind, names in in_use.items()
        for folder in _users_themes(kind, names)
    )
    values = {
        "XDG_DATA_DIRS": f"{LOOK}/share:/usr/local/share:/usr/share",
        "XCURSOR_PATH": f"{LOOK}/share/icons:/usr/share/icons:/usr/share/pixmaps",
    }
    return PlanFragment(mounts, variables("the user's theme", **values))


def _users_themes(kind: str, names: list[str]) -> Iterator[Path]:
    for _ in range(MAX_INHERITED_THEMES):
        name = names.pop(0) if names else ""
        folders = [parent / name for parent in (directories.user_data() / kind, Path.home() / f".{kind}")]
        folder = next(filter(_is_own, folders), None)
        if folder and re.fullmatch(r"\w[^/]*", name) and name != "hicolor":
            yield folder
            names += _inherited(folder)


def _inherited(folder: Path) -> list[str]:
    """Return the names of the themes that the one in this folder builds on.

    The line counts wherever it is, as for libXcursor. pyxdg would give up at a comment or a missing header.
    """
    index = folder / "index.theme"
    found = index.is_file() and re.search(r"^Inherits\s*=(.*)", index.read_text(errors="replace"), re.MULTILINE)
    return [name.strip() for name in found[1].split(",")] if found else []


def _is_own(folder: Path) -> bool:
    return folder.is_dir() and not directories.is_shared(folder)


def _gtk(settings: Settings) -> PlanFragment:
    """Return the fragment with GTK's settings, in two forms.

    GTK asks GSettings where GNOME's schemas are installed, and reads settings.ini where they are not.
    """
    theme = settings.theme or "Adwaita"
    if "dark" in theme.lower() and not settings.dark:
        theme = "Adwaita"
    cursor_size = settings.cursor_size or round(STANDARD_CURSOR_SIZE * settings.scale)
    texts = [
        ("gtk-theme", "gtk-theme-name", theme),
        ("icon-theme", "gtk-icon-theme-name", settings.icon_theme),
        ("font-name", "gtk-font-name", settings.font or "Sans 10"),
        ("cursor-theme", "gtk-cursor-theme-name", settings.cursor_theme or "default"),
    ]
    gsettings = "[org/gnome/desktop/interface]\n" + "".join(f"{key}='{value}'\n" for key, _, value in texts if value)
    gsettings += f"cursor-size={cursor_size}\ntext-scaling-factor={settings.scale:.4f}\n"
    gsettings += f"color-scheme='{'prefer-dark' if settings.dark else 'default'}'\n"
    gsettings += "[org/gnome/desktop/wm/preferences]\nbutton-layout='menu:minimize,maximize,close'\n"
    ini = "[Settings]\n" + "".join(f"{key}={value}\n" for _, key, value in texts if value)
    ini += f"gtk-cursor-theme-size={cursor_size}\ngtk-application-prefer-dark-theme={int(settings.dark)}\n"
    reason = "the desktop's look"
    return PlanFragment(
        mounts=(
            Text("/etc/glib-2.0/settings/defaults", reason, gsettings),
            Text("/etc/gtk-3.0/settings.ini", reason, ini),
        ),
        variables=variables(reason, GSETTINGS_BACKEND="keyfile"),
        arguments=("--force-dark-mode",) if settings.dark else (),
    )
