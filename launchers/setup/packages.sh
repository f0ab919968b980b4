# shellcheck shell=bash
# System packages: which are needed, which are missing, and installing them.

readonly SYSTEM_PYTHON=/usr/bin/python3

# Each line is "DEBIAN NAMES: PROBE". Any one of the names will do; some libraries were renamed in Debian 13.
# The probe stands in for dpkg on other systems.
# shellcheck disable=SC2034 # read by the scripts that source this file
readonly BASE_PACKAGES=(
    "python3: test -x $SYSTEM_PYTHON"
    "python3-venv: has_module ensurepip"
    "bubblewrap: command -v bwrap"
    "weston: command -v weston"
    "libseccomp2: has_library libseccomp.so.2"
    "x11-xkb-utils: command -v xkbcomp"
    "xkb-data: test -d /usr/share/X11/xkb"
    "ca-certificates: test -d /etc/ssl/certs"
    "git: command -v git"
    "fonts-dejavu-core|fonts-liberation|fonts-noto-core: test -d /usr/share/fonts"
    "libgtk-3-0t64|libgtk-3-0: has_library libgtk-3.so.0"
    "libasound2t64|libasound2: has_library libasound.so.2"
    "libnss3: has_library libnss3.so"
    "libgbm1: has_library libgbm.so.1"
)

# shellcheck disable=SC2034
readonly GTK_PACKAGES=(
    "python3-gi: has_module gi"
    "gir1.2-gtk-4.0: has_typelib Gtk 4.0"
    "gir1.2-adw-1: has_typelib Adw 1"
    "librsvg2-common: has_library librsvg-2.so.2"
)

has_module() {
    "$SYSTEM_PYTHON" -I -c "import $1"
}

has_typelib() {
    "$SYSTEM_PYTHON" -I -c "import gi; gi.require_version('$1', '$2')"
}

has_library() {
    [[ $(PATH=$PATH:/usr/sbin:/sbin ldconfig -p) == *"$1 "* ]]
}

# system_is_like ID: is this that distribution, or derived from it?
system_is_like() {
    grep -Eqs "^ID(_LIKE)?=.*\b$1\b" /etc/os-release
}

uses_apt() {
    system_is_like debian || system_is_like ubuntu
}

package_states() {
    # shellcheck disable=SC2016 # these are dpkg-query's fields
    dpkg-query --show --showformat='${db:Status-Status} ${Package}\n'
}

# missing_packages LINE...: print the names of those that are not installed. A line with no probe needs dpkg.
missing_packages() {
    local line states probe
    if uses_apt; then
        states=$(package_states)
        for line; do
            grep -Eqx "installed (${line%%:*})" <<<"$states" || echo "${line%%:*}"
        done
    else
        for line; do
            read -ra probe <<<"${line#*:}"
            [[ $line == *:* ]] && "${probe[@]}" &>/dev/null || echo "${line%%:*}"
        done
    fi
}

install_missing_packages() {
    local missing
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0

    local cause="These packages are missing: ${missing[*]%%|*}."
    uses_apt || fail "$cause" "Install your system's packages for these Debian names, then try again."

    # One unreachable third-party source fails the update, and need not stop the install.
    local script="export DEBIAN_FRONTEND=noninteractive; apt-get -q update;" names
    # After an interrupted install, apt refuses to work until dpkg has finished it.
    if grep -Eq '^(unpacked|half-|triggers-)' <<<"$(package_states)"; then
        script+=" dpkg --configure -a;"
    fi
    # Unlike `install`, `satisfy` picks among alternatives, so the command can be shown before the lists are fetched.
    printf -v names '%s, ' "${missing[@]}"
    script+=" apt-get -qy --no-install-recommends --no-remove -o DPkg::Lock::Timeout=600 satisfy \"${names%, }\""
    as_root "$cause" "$script" ||
        fail "The missing packages could not be installed." "Mend what is reported above, then try again."
}

# An absent Python passes, since it is one of the packages.
refuse_old_python() {
    [[ ! -x $SYSTEM_PYTHON ]] || "$SYSTEM_PYTHON" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "$SYSTEM_PYTHON is older than Python 3.11." "Use Debian 12, Ubuntu 24.04 or a system at least as new."
}
