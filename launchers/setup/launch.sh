# shellcheck shell=bash
# The slow path of the launcher scripts: everything that one launch needs, in order.
# shellcheck source-path=SCRIPTDIR/../..

: "${checkout:?}"
source "$checkout/launchers/setup/apparmor.sh"
source "$checkout/launchers/setup/packages.sh"
source "$checkout/launchers/setup/venv.sh"

# The install is editable, so a `git pull` takes effect at the next launch.
build_venv() {
    say "Making a Python environment in $1..."
    make_venv "$1"
    say "Installing hermes-bwrap's Python packages..."
    (cd "$checkout" && venv_pip "$1" install --quiet --editable .)
}

# install_optional_packages VENV ARGUMENT...: only the Python code knows whether these arguments need any.
install_optional_packages() {
    local venv=$1 needs status=0
    shift
    "$venv/bin/python" -I -m hermes_bwrap.cli.missing_packages "$@" >"$venv/.needs" 2>"$venv/.needs-errors" || status=$?
    cat "$venv/.needs-errors" >&2
    if ((status)); then
        notify_if_unseen "$(<"$venv/.needs-errors")"
        exit "$status"
    fi

    mapfile -t needs <"$venv/.needs"
    if [[ " ${needs[*]} " == *" chromium "* ]] && system_is_like ubuntu; then
        fail "No Hermes Desktop was found, and Ubuntu's Chromium is a snap, which cannot run in the sandbox." \
            "Build Hermes Desktop and name it with --app, or install a Chromium that is not a snap."
    fi
    install_missing_packages "${needs[@]}"
}

# set_up_environment VENV RECIPE_COMMAND
set_up_environment() {
    local venv=$1 print_recipe=$2
    refuse_old_python
    install_missing_packages "${BASE_PACKAGES[@]}"
    refuse_old_python
    [[ -x $venv/bin/hermes-desktop-sandboxed ]] || rm -f "$venv/.built-from"
    build_once "$venv" "$("$print_recipe")" build_venv
}

# set_up_commands VENV RECIPE_COMMAND
set_up_commands() {
    set_up_environment "$@"
    offer_apparmor_profile "$checkout/launchers/setup/hermes-bwrap.apparmor"
}

# set_up_launch VENV RECIPE_COMMAND ARGUMENT...
set_up_launch() {
    set_up_environment "$1" "$2"
    install_optional_packages "$1" "${@:3}"
    offer_apparmor_profile "$checkout/launchers/setup/hermes-bwrap.apparmor"
}
