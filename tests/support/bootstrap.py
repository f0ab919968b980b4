"""Stands in for `hermes_bootstrap` of Hermes 0.22, with the demands that it makes of its surroundings.

It looks for its dependencies under $HERMES_HOME, compares real paths, and fails if it cannot write its lock or its
lease. Releases differ in where the lease goes, so it writes both.
"""

import fcntl
import hashlib
import json
import os
import site
import sys
from pathlib import Path

root = Path(__file__).resolve().parent
state = Path(os.environ["HERMES_HOME"], "installs", hashlib.sha256(bytes(root)).hexdigest()[:16])
if state.is_dir():
    with (state / ".install.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        environment = Path(json.loads((state / "facts.json").read_text())["packages"]["venv"]["environment"]).resolve()
        assert environment.is_relative_to((state / "environments").resolve()) and (environment / "pyvenv.cfg").is_file()
        for leases in (state / "leases", environment.parent / ".leases"):
            leases.mkdir(exist_ok=True)
            (leases / os.urandom(8).hex()).touch()
    (packages,) = environment.glob("lib/python*/site-packages")
    site.addsitedir(packages)
    os.environ["PYTHONPATH"] = f"{root}:{packages}"
    os.environ["PATH"] = f"{root}/.hermes/bin:{environment}/bin:{os.environ['PATH']}"
elif not any((folder / "manifest.json").is_file() for folder in (root, root.parent)):
    sys.exit("hermes: no dependency environment is committed for this install")
