# shellcheck shell=bash
# What the tests of links, notifications, sound, snap, questions and the panel need.

# shellcheck disable=SC2034 # read by the script that sources this file
readonly DESKTOP_TEST_PACKAGES=(
    "python3-gi: has_module gi"
    "gir1.2-gtk-4.0: has_library libgtk-4.so.1"
    "gir1.2-adw-1: has_library libadwaita-1.so.0"
    "at-spi2-core: test -x /usr/libexec/at-spi2-registryd"
    "librsvg2-common: has_library librsvg-2.so.2"
    "libnotify-bin: command -v notify-send"
    "pulseaudio-utils: command -v pacat"
    "xdg-utils: command -v xdg-open"
    "xdg-desktop-portal: test -f /usr/share/dbus-1/services/org.freedesktop.portal.Desktop.service"
)
