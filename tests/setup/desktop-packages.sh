# shellcheck shell=bash
# What the tests of links, notifications, sound, snap, questions, the panel and file dialogs need.

# shellcheck disable=SC2034 # read by the script that sources this file
readonly DESKTOP_TEST_PACKAGES=(
    "${GTK_PACKAGES[@]}"
    "at-spi2-core: test -x /usr/libexec/at-spi2-registryd"
    "libnotify-bin: command -v notify-send"
    "pulseaudio-utils: command -v pacat"
    "xdg-utils: command -v xdg-open"
    "xdg-desktop-portal: test -f /usr/share/dbus-1/services/org.freedesktop.portal.Desktop.service"
    "xdg-desktop-portal-gtk: test -x /usr/libexec/xdg-desktop-portal-gtk"
)
