"""The real agent, laid out as each way of installing Hermes has it."""

import hashlib
import json
import os
import shlex
import shutil
import subprocess

from tests.support.parts import ROOT, part

SITE = "lib/python3.14/site-packages"
SECRET = "a key of the user's"
_BUNDLED_LAUNCHER = """#!/usr/bin/env bash
root=$(dirname "$(dirname "$(realpath "$0")")")
export PYTHONPATH=$root/{repoDir}:$root/{sitePackages}
exec "$root/{storePython}" -P -c 'from hermes_cli.main import main; main()' "$@"
"""


def write(file, text="", mode=0o755):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)  # it may be a hard link to the shared copy
    file.write_text(text if isinstance(text, str) else json.dumps(text))
    file.chmod(mode)
    return file


def forwarder(file, *command):
    return write(file, f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')


def link_tree(source, folder):
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cp", "-al", f"{source}/.", folder], check=True)


class Parts:
    """Copies on the tests' own file system, from which each layout takes hard links."""

    def __init__(self, folder):
        self.older, self.newer = folder / "older", folder / "newer"
        subprocess.run(["cp", "-a", part("AGENT").parents[1], self.older], check=True)
        subprocess.run(["cp", "-a", part("NEWER_AGENT"), self.newer], check=True)
        shutil.copyfile(ROOT / "tests/support/bootstrap.py", self.newer / "code/hermes_bootstrap.py")

    def venv(self, folder):
        link_tree(self.older, folder)
        script = part("AGENT").read_text().replace(str(part("AGENT").parents[1]), str(folder))
        return write(folder / "bin/hermes", script)

    def older_installer(self, home):
        checkout = home / ".hermes/hermes-agent"
        program = self.venv(checkout / "venv")
        link_tree(next(self.older.glob("lib/*/site-packages/hermes_cli")), checkout / "hermes_cli")
        forwarder(home / ".local/bin/hermes", program)
        return checkout

    def pipx(self, home):
        program = self.venv(home / ".local/share/pipx/venvs/hermes-agent")
        (home / ".local/bin").mkdir(parents=True, exist_ok=True)
        (home / ".local/bin/hermes").symlink_to(program)
        return program.parents[1]

    def pip_user(self, home):
        link_tree(self.older / "lib", home / ".local/lib")
        write(home / ".local/bin/hermes", "#!/usr/bin/python3\n" + part("AGENT").read_text().partition("\n")[2])
        return next(home.glob(".local/lib/*/site-packages"))

    def present_installer(self, home):
        checkout, state = managed_skeleton(home / ".hermes")
        python = home / ".hermes/tools/python-3.14"
        shutil.rmtree(python)
        link_tree(self.newer / "python", python)
        link_tree(self.newer / "code", checkout)
        link_tree(self.newer / "venv/lib", state / "environments/one/venv/lib")
        return checkout

    def payload(self, root, repo="repo", launcher="bin/hermes"):
        """As in the Bundled AppImage, or with other names as in the container image."""
        runtime = {"repoDir": repo, "storePython": "tools/python/bin/python3", "sitePackages": f"venv/{SITE}"}
        link_tree(self.newer / "python", root / "tools/python")
        link_tree(self.newer / "code", root / repo)
        link_tree(self.newer / "venv/lib", root / "venv/lib")
        write(root / "manifest.json", {"schema": 1, "runtime": runtime | {"commands": {"hermes": launcher}}})
        return write(root / launcher, _BUNDLED_LAUNCHER.format(**runtime))


def managed_skeleton(hermes_home):
    """The present installer's files with no code in them, and a stale venv. Gives the checkout and its state."""
    checkout, store = hermes_home / "hermes-agent", hermes_home / "tools"
    state = hermes_home / "installs" / hashlib.sha256(os.fsencode(checkout.resolve())).hexdigest()[:16]
    environment, python = state / "environments/one/venv", write(store / "python-3.14/bin/python3")
    (checkout / "hermes_cli").mkdir(parents=True)
    script = f"import sys\nsys.path.insert(0, {str(checkout.resolve())!r})\nimport hermes_bootstrap\n"
    launcher = forwarder(checkout / ".hermes/bin/hermes", python, "-I", "-c", f"{script}{_MAIN}")
    forwarder(hermes_home.parent / ".local/bin/hermes", launcher)
    entries = {"python": "python-3.14", "node": "node-26", "ripgrep": "ripgrep-15"}
    write(store / "facts.json", {"schema": 1, "packages": {name: {"entry": at} for name, at in entries.items()}})
    write(store / "node-26/bin/node", "#!/bin/sh\necho managed node\n")
    write(store / "ripgrep-15/rg", "#!/bin/sh\necho managed rg\n")
    write(state / "facts.json", {"schema": 1, "packages": {"venv": {"environment": str(environment)}}})
    write(state / "publication.json", SECRET)  # holds a copy of config.yaml during an update
    write(state / "environments/one/.lease-managed")
    write(environment / "pyvenv.cfg", f"home = {python.parent}\n")
    for stale in (checkout / "venv", environment):
        write(stale / "bin/hermes", "#!/usr/bin/python3\nraise SystemExit('this hermes_cli is stale')\n")
    write(checkout / "venv/pyvenv.cfg")
    (environment / "bin/python").symlink_to(python)
    return checkout, state


_MAIN = "from hermes_cli.main import main\nsys.exit(main())\n"
