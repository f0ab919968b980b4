# shellcheck shell=bash
# A Debian system in a folder, with real desktops in it. Nothing of it is installed on this system.
# shellcheck source-path=SCRIPTDIR

source "$(dirname "${BASH_SOURCE[0]}")/unpack.sh"

readonly TREE_PACKAGES=(
    # For hermes-bwrap and Electron. The desktops bring GTK 3 and ALSA, whose names differ between releases.
    python3-venv bubblewrap weston libseccomp2 x11-xkb-utils xkb-data ca-certificates git libnss3 libgbm1
    python3-gi gir1.2-gtk-4.0 gir1.2-adw-1 libnotify-bin pulseaudio-utils xdg-utils
    # For the tests.
    iproute2 dbus-daemon dbus-bin xvfb xdotool xclip wl-clipboard wmctrl x11-utils x11-xserver-utils xwayland
    tesseract-ocr at-spi2-core gir1.2-atspi-2.0 libglib2.0-bin libgl1-mesa-dri dconf-gsettings-backend
    fonts-dejavu-core fonts-cantarell adwaita-icon-theme librsvg2-common xdg-desktop-portal xdg-desktop-portal-gtk
    gnome-shell gjs gnome-settings-daemon xdg-desktop-portal-gnome
    plasma-workspace plasma-desktop kwin-wayland kscreen breeze qtwayland5 xdg-desktop-portal-kde kde-spectacle
    sway mako-notifier
    xfwm4 xfce4-settings xfce4-notifyd xfconf
    pipewire pipewire-pulse wireplumber
)

debian_mirror() {
    # shellcheck disable=SC2016 # this is apt's field
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sort -u | grep -m 1 . ||
        fail "apt knows no Debian mirror." "Run apt-get update, on Debian 12 or 13."
}

# build_tree MMDEBSTRAP SUITE FOLDER
# It goes through tar, so that every file is the caller's, and none is setuid or has a capability.
build_tree() {
    local mirror private=()
    mirror=$(debian_mirror)
    say "Building Debian $2 with its desktops. This takes some minutes..."
    ((EUID != 0)) || private=(unshare --mount) # mmdebstrap does so itself for any other user
    PATH=$1/usr/bin:/usr/sbin:/usr/bin:/sbin:/bin "${private[@]}" mmdebstrap \
        --variant=minbase --format=tar --include="${TREE_PACKAGES[*]}" \
        --aptopt='Apt::Install-Recommends "false"' --dpkgopt=force-unsafe-io \
        --dpkgopt='path-exclude=/usr/share/'{doc,help,locale,man,wallpapers}'/*' \
        "$2" - "deb $mirror $2 main" | tar -C "$3" -x --no-same-owner --no-same-permissions --exclude=./dev ||
        fail "Debian $2 could not be built." "Mend what is reported above. A user other than root needs the uidmap package."
    touch "$3"/etc/{hosts,resolv.conf} # to mount this system's on
    rm -f "$3/etc/machine-id"
    tr -d - </proc/sys/kernel/random/uuid >"$3/etc/machine-id"
}

# set_up_tree SUITE: set tree to the finished folder.
set_up_tree() {
    local builder=${cache:?}/mmdebstrap recipe="$1 ${TREE_PACKAGES[*]}"
    tree=$cache/desktops-$1-$(digest <<<"$recipe")
    # Other runs of the tests need not wait for this, so it has a lock of its own.
    with_lock "$cache" build_once "$builder" mmdebstrap unpack_package mmdebstrap
    is_built "$tree" "$recipe" || with_lock "$cache/desktops-lock" build_once "$tree" "$recipe" build_tree "$builder" "$1"
}
