# shellcheck shell=bash
# What the set-up scripts say and ask. All of it goes to stderr, since stdout belongs to the program they start.

say() {
    printf '%s\n' "$*" >&2
}

# Does the notification server read a body as markup? A desktop has at least one of these three programs.
server_has_markup() {
    local name=org.freedesktop.Notifications path=/org/freedesktop/Notifications capabilities
    capabilities=$(
        timeout 2 gdbus call --session --dest $name --object-path $path --method $name.GetCapabilities ||
            timeout 2 dbus-send --session --print-reply --dest=$name $path $name.GetCapabilities ||
            timeout 2 busctl --user call $name $path $name GetCapabilities
    )
    [[ $capabilities =~ body-(markup|hyperlinks|images) ]]
} 2>/dev/null

# Started from a menu, a script has nobody reading its stderr.
notify_if_unseen() {
    if [[ ! -t 0 && ! -t 2 ]] && command -v notify-send >/dev/null; then
        local body=${*//\\/\\\\} # notify-send takes a backslash as the start of an escape
        if server_has_markup; then
            body=$(sed 's/&/\&amp;/g; s/</\&lt;/g; s/>/\&gt;/g' <<<"$body")
        fi
        timeout 5 notify-send --app-name=hermes-bwrap -- hermes-bwrap "$body" &>/dev/null || true
    fi
}

# fail CAUSE FIX
fail() {
    say "Error: $1 $2"
    notify_if_unseen "$1 $2"
    exit 1
}

# One word for any POSIX shell.
quoted() {
    printf "'%s'" "${1//\'/\'\\\'\'}"
}

# as_root CAUSE SCRIPT: run a line of shell as root, once a plain user has read it and agreed.
as_root() {
    local cause=$1 script=$2 answer
    if ((EUID == 0)); then
        say "$cause"
        sh -c "$script" >&2 9<&- # A daemon that a package starts must not inherit the set-up lock.
        return
    fi
    command -v sudo >/dev/null || fail "$cause" "Run this as root, then try again: $script"

    local shown
    shown="sudo sh -c $(quoted "$script")"
    [[ -t 0 ]] || fail "$cause" "Run this, then try again: $shown"
    say "$cause This command mends that:"$'\n\n'"    $shown"$'\n'
    printf 'Run it now? [y/N] ' >&2
    read -r answer || true
    [[ ${answer,,} == @(y|yes) ]] || fail "Set-up needs that command." "Run it yourself, or try again and answer y."
    sudo sh -c "$script" >&2
}
