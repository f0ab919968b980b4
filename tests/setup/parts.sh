# shellcheck shell=bash
# The real parts that the tests need, made once and shared by all checkouts. The caller sets `checkout`.
# shellcheck source-path=SCRIPTDIR/../..

: "${checkout:?}"
source "$checkout/launchers/setup/dialogue.sh"
source "$checkout/launchers/setup/folders.sh"
source "$checkout/launchers/setup/packages.sh"
source "$checkout/launchers/setup/venv.sh"
source "$checkout/tests/setup/checkout.sh"
source "$checkout/tests/setup/desktop-packages.sh"
source "$checkout/tests/setup/input-packages.sh"
source "$checkout/tests/setup/install-packages.sh"
source "$checkout/tests/setup/apps-packages.sh"
source "$checkout/tests/setup/attach-packages.sh"
source "$checkout/tests/setup/container-packages.sh"
source "$checkout/tests/setup/electron.sh"
source "$checkout/tests/setup/pulseaudio.sh"
source "$checkout/tests/setup/sshd.sh"
source "$checkout/tests/setup/newer-agent.sh"
source "$checkout/tests/setup/agent-browser.sh"

readonly AGENT='hermes-agent[anthropic,mcp]==0.19.0'
readonly TEST_PACKAGES=(
    "xvfb: command -v Xvfb"
    "chromium: command -v chromium"
    "nodejs: command -v node"
    "default-jdk-headless: command -v javac"
    "maven: command -v mvn"
    "fontconfig: command -v fc-match"
    "strace: command -v strace"
    "gdb: command -v gdb"
    "gcc: command -v gcc"
    "libc6-dev: test -f /usr/include/stdlib.h"
    "openbox: command -v openbox"
    "xdotool: command -v xdotool"
    "wmctrl: command -v wmctrl"
    "xclip: command -v xclip"
    "x11-utils: command -v xprop"
    "x11-xserver-utils: command -v xrdb"
    "xauth: command -v xauth"
    "xwayland: command -v Xwayland"
    "dbus: command -v dbus-daemon"
    "dunst: command -v dunst"
    "openssh-client: command -v ssh"
    "curl: command -v curl"
    "openssl: command -v openssl"
    "mawk|gawk: command -v awk"
    "iproute2: command -v ip"
    "adwaita-icon-theme: test -d /usr/share/icons/Adwaita"
    "gsettings-desktop-schemas: test -f /usr/share/glib-2.0/schemas/org.gnome.desktop.interface.gschema.xml"
    "shellcheck: command -v shellcheck"
)

install_test_packages() {
    local packages=("${BASE_PACKAGES[@]}" "${TEST_PACKAGES[@]}" "${DESKTOP_TEST_PACKAGES[@]}")
    packages+=("${INSTALL_TEST_PACKAGES[@]}" "${APPS_TEST_PACKAGES[@]}" "${INPUT_TEST_PACKAGES[@]}")
    packages+=("${ATTACH_TEST_PACKAGES[@]}" "${CONTAINER_TEST_PACKAGES[@]}")
    if system_is_like ubuntu && [[ $(missing_packages chromium) ]]; then
        fail "The tests need Chromium, and Ubuntu's is a snap, which cannot run in the sandbox." \
            "Run the tests on Debian 12 or 13."
    fi
    # Debian's npm brings hundreds of packages, so any other will do.
    command -v npm >/dev/null || packages+=("npm: command -v npm")
    install_missing_packages "${packages[@]}"
}

# requirements: print what an installation depends on, so that editing a linter's settings rebuilds nothing.
requirements() {
    "$SYSTEM_PYTHON" -I - "$checkout/pyproject.toml" <<'PYTHON'
import sys, tomllib

with open(sys.argv[1], "rb") as file:
    settings = tomllib.load(file)
print(sys.version_info[:2], settings["build-system"], settings["project"], settings["tool"].get("hatch"))
PYTHON
}

build_agent() {
    say "Installing $AGENT..."
    make_venv "$1"
    venv_pip "$1" install --quiet "$AGENT"
}

# The install is editable and points at an empty folder, on which each run mounts its own copy of the code.
build_project() {
    say "Installing the Python packages for the tests..."
    mkdir "$1/checkout" "$1/output"
    copy_checkout "$checkout" "$1/checkout"
    make_venv "$1/venv"
    venv_pip "$1/venv" install --quiet --editable "$1/checkout[test]"
    # hatchling asks for `editables` in an editable build. six is something small for a sandbox to install.
    venv_pip "$1/venv" wheel --quiet --wheel-dir "$1/wheels" "$1/checkout" hatchling editables six
    rm "$1"/wheels/hermes_bwrap-*.whl
    find "$1/checkout" -mindepth 1 -delete
}

# Sets cache to the folder for the parts.
find_cache() {
    cache=${XDG_CACHE_HOME:-$HOME/.cache}/hermes-bwrap/.tests
    # Root's home is closed to the user who runs the tests.
    ((EUID != 0)) || cache=/var/cache/hermes-bwrap-tests
    cache=$(realpath -m -- "$cache")
    [[ $cache != /@(tmp|run|dev/shm)/* ]] ||
        fail "The tests cannot see $cache, as they get an empty one of the folders above it." \
            "Set XDG_CACHE_HOME to a folder outside /tmp and /run."
    umask 022
}

# A part's name holds its recipe, so checkouts that differ never rebuild a part under one another.
set_up_project() {
    local recipe
    recipe=$(requirements)
    project_part=$cache/project-$(digest <<<"$recipe")
    with_lock "$cache" build_once "$project_part" "$recipe" build_project
}

set_up_electron() {
    local builder=(download_electron) recipe=$NPM_ELECTRON executable
    if [[ ${HERMES_BWRAP_TEST_ELECTRON:-} ]]; then
        executable=$(given_electron "$HERMES_BWRAP_TEST_ELECTRON")
        builder=(copy_electron "$executable")
        recipe=$(stat --format='%n %s %Y' "$executable")
    fi
    electron_part=$cache/electron-$(digest <<<"$recipe")
    with_lock "$cache" build_once "$electron_part" "$recipe" "${builder[@]}"
}

# Sets project_part, agent_part, newer_agent_part, agent_browser_part, electron_part and sshd_part to finished folders.
set_up_parts() {
    local cache recipe
    find_cache

    refuse_old_python
    with_lock "$cache" install_test_packages
    refuse_old_python

    set_up_project

    recipe="$AGENT $(realpath "$SYSTEM_PYTHON")"
    agent_part=$cache/agent-$(digest <<<"$recipe")
    with_lock "$cache" build_once "$agent_part" "$recipe" build_agent

    recipe="$AGENT $NEWER_PYTHON"
    newer_agent_part=$cache/newer-agent-$(digest <<<"$recipe")
    with_lock "$cache" build_once "$newer_agent_part" "$recipe" build_newer_agent "$AGENT"

    agent_browser_part=$cache/agent-browser-$(digest <<<"$AGENT_BROWSER")
    with_lock "$cache" build_once "$agent_browser_part" "$AGENT_BROWSER" download_agent_browser

    set_up_electron
    set_up_pulseaudio "$cache"
    set_up_sshd "$cache"
}
