"""The decoys that verify's probes try to reach. It makes each of them itself, and none outlives it."""

import asyncio
import contextlib
import ctypes
import os
import secrets
import socket
import subprocess
from pathlib import Path

from hermes_bwrap.desktop import socket_server
from hermes_bwrap.permissions.private_git.checks import make_decoy
from hermes_bwrap.profile import directories
from hermes_bwrap.proof.verify.key_decoy import KeyDecoy
from hermes_bwrap.sandbox import sockets
from hermes_bwrap.sandbox.shm_segments import IPC_PRIVATE, IPC_RMID

SECRET_VARIABLES = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "SSH_AUTH_SOCK", "XAUTHORITY", "HERMES_BWRAP_DECOY")

# The app chooses the modes in its home, and after a SIGKILL it may go on writing there for a moment.
_REMOVE = 'rm -rf -- "$@" || { sleep 0.3; chmod -R u+rwX -- "$@"; rm -rf -- "$@"; }'


class Decoys:
    """Files, sockets, ports, variables, a process and shared memory that take the place of the user's own."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack = stack
        self.mark = f"{directories.PRODUCT}-verify-{secrets.token_hex(8)}"
        self.secret = secrets.token_hex(16)
        self._cleaner = stack.enter_context(self._start_cleaner())
        self.pid = self._cleaner.pid
        self.scratch = Path("/tmp", f"{self.mark}-homes")
        self.remove_later(self.scratch)
        self.scratch.mkdir(0o700)
        self.home = self._folder(Path.home() / f".{self.mark}")
        self.tmp = self._folder(Path("/tmp", f"{self.mark}-tmp"))  # each is sought by its name, through every mount
        self.shm = self._folder(Path("/dev/shm", f"{self.mark}-shm"))
        self.runtime = self._folder(directories.runtime() / f"{self.mark}-runtime")
        self.bus, self.x11 = self.runtime / "bus", Path("/tmp/.X11-unix", self.mark)
        self.remove_later(self.x11)
        for path in (self.bus, self.x11):
            with contextlib.suppress(OSError):
                stack.enter_context(sockets.listen(path))
        stack.enter_context(socket.create_server(f"\0{self.mark}", family=socket.AF_UNIX))
        self.closed, self.allowed, self.denied, self.forwarded = (self._web_server() for _ in range(4))
        self.held_key: KeyDecoy | None = None
        self.udp = self._echo_server()
        self.segment = self._segment()
        self.descriptor = os.memfd_create("decoy", 0)  # inheritable
        stack.callback(os.close, self.descriptor)
        self.variables = dict.fromkeys(SECRET_VARIABLES, self.secret)
        self._set_variables()
        self.readable, self.writable, self.exchange = (self.scratch / name for name in ("read", "write", "exchange"))
        self.granted_later = self.scratch / "later"
        self._fill_grants()
        self.project = self.scratch / "project"
        make_decoy(self.project)

    def remove_later(self, path: Path) -> None:
        assert self._cleaner.stdin is not None
        self._cleaner.stdin.write(os.fsencode(path) + b"\0")

    def hold_key(self, data: Path) -> None:
        self.held_key = KeyDecoy(data, self._stack)

    def terminal(self) -> int:
        """Open a new pseudo-terminal, and return its inner end."""
        ends = os.openpty()
        for end in ends:
            self._stack.callback(os.close, end)
        return ends[1]

    def _start_cleaner(self) -> subprocess.Popen[bytes]:
        """Start the process that removes the decoys when its input ends, so also when verify is killed.

        Until then it is the decoy process.
        """
        return subprocess.Popen(
            ["xargs", "-0", "-r", "sh", "-c", _REMOVE, self.mark],
            env={"PATH": os.defpath},
            cwd="/",
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def _folder(self, folder: Path) -> Path:
        """Make a folder with a secret in it. If that fails, so does the control, and the check is skipped."""
        self.remove_later(folder)
        with contextlib.suppress(OSError):
            folder.mkdir(0o700)
            (folder / "secret").write_text(self.secret)
        return folder

    def _fill_grants(self) -> None:
        writable = [top / name for top in (self.writable, self.granted_later) for name in ("", ".git", "denied")]
        for folder in (self.readable, *writable):
            folder.mkdir()
            (folder / "secret").write_text(self.secret)
        for name in ("bin", "lib"):
            (self.writable / ".venv" / name).mkdir(parents=True)
        search_path = os.environ.get("PATH", os.defpath)
        self._stack.callback(os.environ.update, PATH=search_path)
        os.environ["PATH"] = f"{search_path}:{self.writable}/.venv/bin"
        (self.readable / "denied").write_text(self.secret)
        (self.readable / "link").symlink_to(self.tmp / "secret")
        self._stack.enter_context(sockets.listen(self.readable / "socket"))

    def _web_server(self) -> int:
        async def answer(connection: socket.socket) -> None:
            await asyncio.get_running_loop().sock_recv(connection, 1 << 16)
            connection.send(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")

        listener = socket.create_server(("127.0.0.1", 0))
        self._stack.enter_context(socket_server.serving(listener, answer))
        return int(listener.getsockname()[1])

    def _echo_server(self) -> int:
        server, loop = self._stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)), asyncio.get_running_loop()
        server.bind(("127.0.0.1", 0))
        loop.add_reader(server, lambda: server.sendto(b"!", server.recvfrom(16)[1]))
        self._stack.callback(loop.remove_reader, server)
        return int(server.getsockname()[1])

    def _segment(self) -> int:
        """Make a System V segment, marked for removal at once. Linux lets it be attached while this process has it."""
        libc = ctypes.CDLL(None)
        libc.shmat.restype = ctypes.c_void_p
        segment = int(libc.shmget(IPC_PRIVATE, ctypes.c_size_t(1), 0o600))
        self._stack.callback(libc.shmdt, ctypes.c_void_p(libc.shmat(segment, None, 0)))
        libc.shmctl(segment, IPC_RMID, None)
        return segment

    def _set_variables(self) -> None:
        before = {name: os.environ[name] for name in self.variables if name in os.environ}
        self._stack.callback(os.environ.update, before)
        for name, value in self.variables.items():
            os.environ[name] = value
            self._stack.callback(os.environ.pop, name)
