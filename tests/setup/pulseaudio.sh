# shellcheck shell=bash
# A sound server. It is unpacked, as its package conflicts with pipewire-audio, which Debian's desktops have.
# shellcheck source-path=SCRIPTDIR

source "$(dirname "${BASH_SOURCE[0]}")/unpack.sh"

# unpack_pulseaudio FOLDER
unpack_pulseaudio() {
    unpack_package pulseaudio "$1"
    cat >"$1/pulseaudio" <<'SCRIPT'
#!/bin/bash
here=${0%/*}
modules=$(find "$here/usr/lib" -name module-null-sink.so -printf %h)
LD_LIBRARY_PATH=$(printf '%s:' "$here"/{usr/,}lib/*-linux-gnu*{,/pulseaudio})$modules \
    exec "$here/usr/bin/pulseaudio" --dl-search-path="$modules" "$@"
SCRIPT
    chmod 755 "$1/pulseaudio"
}

# set_up_pulseaudio CACHE: set HERMES_BWRAP_TEST_PULSEAUDIO to the program. tests/run passes it on, by its prefix.
set_up_pulseaudio() {
    local recipe folder
    export HERMES_BWRAP_TEST_PULSEAUDIO=/usr/bin/pulseaudio
    [[ ! -x $HERMES_BWRAP_TEST_PULSEAUDIO ]] || return 0
    uses_apt || fail "The tests need pulseaudio." "Install your system's PulseAudio server; it need not run."
    recipe=$(pacat --version) # the server works only with its own release of libpulse
    folder=$1/pulseaudio-$(digest <<<"$recipe")
    with_lock "$1" build_once "$folder" "$recipe" unpack_pulseaudio
    HERMES_BWRAP_TEST_PULSEAUDIO=$folder/pulseaudio
}
