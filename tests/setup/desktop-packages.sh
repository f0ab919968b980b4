# shellcheck shell=bash
# What the tests of links, notifications, sound and snap need.

# shellcheck disable=SC2034 # read by the script that sources this file
readonly DESKTOP_TEST_PACKAGES=(
    "libnotify-bin: command -v notify-send"
    "pulseaudio-utils: command -v pacat"
    "xdg-utils: command -v xdg-open"
    "xdg-desktop-portal: test -f /usr/share/dbus-1/services/org.freedesktop.portal.Desktop.service"
)
