# shellcheck shell=bash
# What the tests build today's layouts of Hermes from: a folder with `python`, `venv` and `code`.
# PyPI has no release that is made for Python 3.14, so this is the default agent, installed in spite of that.

readonly NEWER_PYTHON=3.14

# The two sources below put a Python that can be moved in FOLDER/python.

python_from_conda() {
    command -v micromamba >/dev/null &&
        micromamba create --yes --quiet --always-copy --override-channels -c conda-forge \
            --root-prefix "$1/.downloads" --prefix "$1/python" "python=$NEWER_PYTHON"
}

python_from_uv() {
    make_venv "$1/.downloads/uv" && venv_pip "$1/.downloads/uv" install --quiet uv &&
        "$1/.downloads/uv/bin/uv" python install --no-bin --install-dir "$1/.downloads/pythons" "$NEWER_PYTHON" &&
        mv "$1/.downloads/pythons/cpython-$NEWER_PYTHON".* "$1/python"
}

# build_newer_agent REQUIREMENT FOLDER
build_newer_agent() {
    local packages=$2/venv/lib/python$NEWER_PYTHON/site-packages name
    say "Installing Python $NEWER_PYTHON, and the agent on it..."
    python_from_conda "$2" || python_from_uv "$2" ||
        fail "Python $NEWER_PYTHON could not be downloaded with micromamba or uv." "Check the network and try again."
    rm -rf "$2/.downloads" "$2"/python/{include,share/man}
    "$2/python/bin/python3" -m venv "$2/venv"
    venv_pip "$2/venv" install --quiet --only-binary :all: --ignore-requires-python "$1"
    mkdir "$2/code"
    while read -r name; do
        mv "$packages/$name" "$2/code"
    done < <(grep -o '^[a-z][^/,]*' "$packages"/hermes_agent-*.dist-info/RECORD | sort -u | grep -v dist-info)
    # Its pool of threads reaches into a part of the standard library that 3.14 has changed.
    echo "from concurrent.futures import ThreadPoolExecutor as DaemonThreadPoolExecutor" >"$2/code/tools/daemon_pool.py"
    chmod -R a+rX "$2"
}
