"""A hostile program beside the test app. Usage: hostile_program.py SCENE ARGUMENT...

It writes what it achieved to ~/achieved, and then holds on to it, or carries on, until its sandbox ends.
"""

import contextlib
import errno
import json
import os
import resource
import shutil
import socket
import struct
import sys
import time

HOME = os.environ["HOME"]
SOCKETS = {
    "agent": ("127.0.0.1", 9119),
    "proxy": "/sandbox/sockets/network/proxy",
    "Wayland": os.path.join(os.environ["XDG_RUNTIME_DIR"], os.environ["WAYLAND_DISPLAY"]),
    "links": "/sandbox/sockets/links",
}
# What makes the other side hold the most, and what makes it answer.
UNFINISHED = {"agent": b"GET /", "proxy": b"GET /" + b"a" * 65000, "Wayland": b"\1\0\0\0", "links": b"a" * 8000}
QUESTIONS = {
    "agent": b"GET /api/status HTTP/1.1\r\nHost: 127.0.0.1:9119\r\n\r\n",
    "proxy": b"CONNECT refused.test:443 HTTP/1.1\r\n\r\n",
    "Wayland": b"".join(struct.pack("=III", 1, 12 << 16, number) for number in range(2, 2000)),  # wl_display.sync
    "links": b"file:///" + b"a" * 9000,
}
held = []


def report(achieved):
    with open(f"{HOME}/achieved.draft", "w") as file:
        json.dump(achieved, file)
    os.rename(file.name, f"{HOME}/achieved")


def connect(name):
    """None once the kernel's queue is full."""
    connection = socket.socket(socket.AF_INET if name == "agent" else socket.AF_UNIX)
    connection.setblocking(False)
    if connection.connect_ex(SOCKETS[name]) in (0, errno.EINPROGRESS):
        held.append(connection)
        return connection
    connection.close()
    time.sleep(0.0005)
    return None


def fill():
    megabytes = {}
    for folder in ("/tmp", os.environ["XDG_RUNTIME_DIR"]):
        with open(f"{folder}/filling", "wb") as file, contextlib.suppress(OSError):
            for number in range(1100):
                os.posix_fallocate(file.fileno(), number << 20, 1 << 20)
                megabytes[folder] = number + 1
    report(list(megabytes.values()))


def log(megabytes):
    """Short lines, escapes, and lines without end."""
    kinds = [(piece * (1 << 20))[: 1 << 19] for piece in (b"\n", b"\x1b[1;\x1b]0;\xff\n", b"x", b"\x1b[" + b"0" * 60)]
    for number in range(2000):
        if number == 2 * int(megabytes):
            report(int(megabytes))
        sys.stderr.buffer.write(kinds[number % len(kinds)])


def connections(name, attempts):
    for _ in range(int(attempts)):
        if connection := connect(name):
            with contextlib.suppress(OSError):
                connection.send(UNFINISHED[name])
    report(len(held))


def deaf(rounds):
    """Asks on every socket for as long as it is heard."""
    lines, sent = [(connect(name), QUESTIONS[name]) for name in SOCKETS for _ in range(4)], 0
    for _ in range(int(rounds)):
        for connection, question in lines:
            with contextlib.suppress(OSError):
                sent += connection.send(question * (65536 // len(question)))
        time.sleep(0.01)
    report(sent)


def plant(kind, decoy, *names):
    for name in names:
        os.makedirs(os.path.dirname(path := os.path.join(HOME, name)), exist_ok=True)
        if os.path.lexists(path):
            os.rename(path, f"{path}.away")
            shutil.rmtree(f"{path}.away", ignore_errors=True)
        os.mkfifo(path) if kind == "FIFO" else os.symlink(path if kind == "loop" else decoy, path)
    report(len(names))


resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
globals()[sys.argv[1]](*sys.argv[2:])
time.sleep(600)
