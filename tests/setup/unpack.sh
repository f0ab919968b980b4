# shellcheck shell=bash
# Getting a Debian package's programs without installing it.

# unpack_package PACKAGE FOLDER: extract the package there, with the libraries that this system lacks for it.
unpack_package() {
    local libraries missing package
    say "Downloading $1..."
    mapfile -t libraries < <(apt-cache depends --important "$1" | awk '/Depends: lib/ { print $2 }')
    mapfile -t missing < <(missing_packages "${libraries[@]}")
    # Those libraries need others in turn, which a simulated install lists.
    mapfile -t missing < <(apt-get --simulate --no-install-recommends install "${missing[@]}" | awk '/^Inst / { print $2 }')
    (cd "$2" && apt-get -qq download "$1" "${missing[@]}") ||
        fail "$1 could not be downloaded." "Run apt-get update, then try again."
    for package in "$2"/*.deb; do
        dpkg-deb --extract "$package" "$2"
        rm "$package"
    done
}
