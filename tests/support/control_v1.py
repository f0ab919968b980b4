"""Version 1 of the control socket, written out with nothing from the package.

An order is `[name, details]` in JSON. The reply has `answer` or `error`, no version and no newline, and then the launch
hangs up. A command reads it with one call. `status` takes the refusals from network.log.

As a program it is a launch. Usage: control_v1.py PROFILE STARTED
"""

import fcntl
import hashlib
import json
import os
import re
import shutil
import socket
import sys
from pathlib import Path

FOLDER_PREFIX = "hermes-bwrap-launch-"
MAX_BYTES = 1 << 16
REFUSAL = re.compile(r"^(\S+ \S+) (app|agent) refused (\S+) (\d+):", re.MULTILINE)


def socket_name(profile):
    return f"control-{hashlib.sha256(profile.encode()).hexdigest()[:32]}"


def ask(runtime, profile, order, **details):
    """The whole reply of the profile's one launch."""
    (address,) = runtime.glob(f"{FOLDER_PREFIX}*/{socket_name(profile)}")
    folder = os.open(address.parent, os.O_PATH)
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(30)
            connection.connect(f"/proc/self/fd/{folder}/{address.name}")
            socket.send_fds(connection, [json.dumps([order, details]).encode()], [])
            return json.loads(connection.recv(MAX_BYTES))
    finally:
        os.close(folder)


def serve(profile, started):
    """Print each order that comes, until `stop`. A reload fails while there is a file `broken` in the home."""
    (folder := Path(os.environ["XDG_RUNTIME_DIR"], f"{FOLDER_PREFIX}0123456789ab")).mkdir(0o700)
    fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
    os.chdir(folder)
    listener = socket.create_server(socket_name(profile), family=socket.AF_UNIX)
    described = {"name": profile, "pid": os.getpid(), "started": started, "parts": {"app": None}}
    answers, order = {"describe": described, "reload": True, "stop": os.getpid()}, None
    print("listening", flush=True)
    while order != "stop":
        with listener.accept()[0] as caller:
            order, details = json.loads(caller.recv(MAX_BYTES))
            assert order not in answers or details == {}  # their handlers take no arguments
            print(order, flush=True)
            fails = order == "reload" and (Path.home() / "broken").exists()
            reply = {"error": ["The cause.", "The fix."]} if fails else {"answer": answers.get(order)}
            caller.sendall(json.dumps(reply).encode())
    shutil.rmtree(folder)


if __name__ == "__main__":
    serve(*sys.argv[1:])
