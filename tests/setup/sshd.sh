# shellcheck shell=bash
# An ssh server: a folder with an executable named `sshd`. It is unpacked, as installing it would start a service.
# shellcheck source-path=SCRIPTDIR

source "$(dirname "${BASH_SOURCE[0]}")/unpack.sh"

# unpack_sshd FOLDER
unpack_sshd() {
    unpack_package openssh-server "$1"
    cat >"$1/sshd" <<'SCRIPT'
#!/bin/bash
here=${0%/*}
# Newer releases are several programs, and look for the others where they would have been installed.
[[ ! -e $here/usr/lib/openssh/sshd-session ]] || set -- -o "SshdSessionPath=$here/usr/lib/openssh/sshd-session" "$@"
[[ ! -e $here/usr/lib/openssh/sshd-auth ]] || set -- -o "SshdAuthPath=$here/usr/lib/openssh/sshd-auth" "$@"
LD_LIBRARY_PATH=$(printf '%s:' "$here"/usr/lib/*-linux-gnu*)$here/usr/lib exec "$here/usr/sbin/sshd" "$@"
SCRIPT
    chmod 755 "$1/sshd"
}

# set_up_sshd CACHE: set sshd_part to a finished folder.
set_up_sshd() {
    local recipe
    sshd_part=/usr/sbin
    [[ ! -x $sshd_part/sshd ]] || return 0
    uses_apt || fail "The tests need sshd." "Install your system's OpenSSH server; it need not run."
    recipe=$(ssh -V 2>&1)
    sshd_part=$1/sshd-$(digest <<<"$recipe")
    with_lock "$1" build_once "$sshd_part" "$recipe" unpack_sshd
}
