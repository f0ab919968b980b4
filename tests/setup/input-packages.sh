# shellcheck shell=bash
# What the tests of input methods need. The tests start their own, on a private bus.

# shellcheck disable=SC2034 # read by parts.sh
readonly INPUT_TEST_PACKAGES=(
    "ibus: command -v ibus-daemon"
    "ibus-gtk3: compgen -G /usr/lib/*/gtk-3.0/*/immodules/im-ibus.so"
    "ibus-hangul: test -f /usr/share/ibus/component/hangul.xml"
    "ibus-libpinyin: test -f /usr/share/ibus/component/libpinyin.xml"
    "fcitx5: command -v fcitx5"
    "fcitx5-modules: test -f /usr/share/fcitx5/addon/ibusfrontend.conf"
    "fcitx5-hangul: test -f /usr/share/fcitx5/addon/hangul.conf"
    "fcitx5-pinyin: test -f /usr/share/fcitx5/addon/pinyin.conf"
)
