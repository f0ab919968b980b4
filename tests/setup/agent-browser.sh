# shellcheck shell=bash
# The program with which Hermes's browser tool drives Chromium: a folder with an executable named `agent-browser`.

readonly AGENT_BROWSER=agent-browser@0.26.0

# download_agent_browser FOLDER
download_agent_browser() {
    local machine=x64
    [[ $(uname -m) != aarch64 ]] || machine=arm64
    say "Downloading $AGENT_BROWSER..."
    npm pack --silent --pack-destination "$1" "$AGENT_BROWSER" >/dev/null ||
        fail "$AGENT_BROWSER could not be downloaded with npm." "Check the network and try again."
    tar -xOf "$1"/*.tgz "package/bin/agent-browser-linux-$machine" >"$1/agent-browser"
    chmod 755 "$1/agent-browser"
    rm "$1"/*.tgz
}
