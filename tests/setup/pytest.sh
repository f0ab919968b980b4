# shellcheck shell=bash
# Running pytest as a plain user in private namespaces. The caller sets `checkout` and `project_part`.

: "${checkout:?}"

keep_output() {
    find "$output" -mindepth 1 -maxdepth 1 -exec cp -RP --remove-destination -t "${output%/*}" {} + && rm -rf "$output"
}

# run_pytest ARGUMENT...: it gets every variable whose name starts with HERMES_BWRAP_TEST_.
run_pytest() {
    local copy=${project_part:?}/checkout namespaces environment name folder

    namespaces=(--mount --net --ipc --pid --fork --kill-child --mount-proc)
    ((EUID == 0)) || namespaces+=(--user --map-current-user --keep-caps)
    unshare "${namespaces[@]}" true ||
        fail "This system does not allow the namespaces that the tests run in." \
            "Allow user namespaces, or use a virtual machine or a privileged container."

    environment=("PATH=$project_part/venv/bin:/usr/bin:/bin" LANG=C.UTF-8)
    for name in TERM NO_COLOR CI "${!HERMES_BWRAP_TEST_@}"; do
        [[ -z ${!name:-} ]] || environment+=("$name=${!name}")
    done

    # The tests' user gets a new folder inside the named one, whose owner and mode are not ours to change.
    output=
    if [[ ${HERMES_BWRAP_TEST_OUTPUT:-} ]]; then
        { mkdir -p "$HERMES_BWRAP_TEST_OUTPUT" && output=$(mktemp -d "$(realpath "$HERMES_BWRAP_TEST_OUTPUT")/.run-XXXXXX"); } ||
            fail "Cannot write to $HERMES_BWRAP_TEST_OUTPUT." "Set HERMES_BWRAP_TEST_OUTPUT to a folder of your own."
        trap keep_output EXIT
    fi

    # Paths into the checkout, relative or absolute, have to lead into its copy.
    set -- "${@/#"$checkout/"/"$copy/"}"
    folder=$(realpath --relative-base="$checkout" .)
    [[ $folder != /* ]] || folder=.

    # unshare ignores SIGTERM, so this shell stays as its parent, and the parent's death ends the namespaces.
    env -i "${environment[@]}" setpriv --pdeathsig KILL unshare "${namespaces[@]}" \
        "$checkout/tests/setup/inside" "$checkout" "$copy" "$output" "$folder" pytest "$@"
}
