"""Read the dark mode preference, as GNOME and KDE publish it."""

from hermes_bwrap.desktop import bus

_PREFERENCES = {1: True, 2: False}


def prefers_dark() -> bool | None:
    """Return whether the desktop prefers dark mode, or None if it states no preference."""
    value = bus.call(
        "org.freedesktop.portal.Desktop",
        "/org/freedesktop/portal/desktop",
        "org.freedesktop.portal.Settings.Read",
        "ss",
        "org.freedesktop.appearance",
        "color-scheme",
        seconds=0.5,
    )
    while isinstance(value, tuple) and value:  # a variant in a variant
        value = value[-1]
    return _PREFERENCES.get(value) if isinstance(value, int) else None
