"""The filter, under a real bwrap. The control is the same sandbox without it."""

import errno
import json
import os

import pyseccomp
import pytest

from hermes_bwrap.sandbox import base, seccomp
from hermes_bwrap.sandbox.bwrap import Sandbox, Streams
from hermes_bwrap.sandbox.plan import Plan
from tests.support.waiting import until

NEW_USER = 0x10000000
CALLS = {
    "keyctl": ([0, -3, 0], errno.EPERM),
    "ptrace": ([2, 99999, 0, 0], errno.EPERM),
    "personality": ([0xFFFFFFFF], errno.EPERM),
    "get_mempolicy": ([0, 0, 0, 0, 0], errno.EPERM),
    "setns": ([-1, 0], errno.EPERM),
    "clone3": ([0, 0], errno.ENOSYS),
    "open_tree": ([-1, 0, 0], errno.ENOSYS),
    "ioctl": ([0, seccomp.TIOCSTI, 0], errno.EPERM),
    "ioctl with high bits": ([0, 1 << 32 | seccomp.TIOCLINUX, 0], errno.EPERM),
    "socket": ([17, 3, 0], errno.EAFNOSUPPORT),
    "socket with high bits": ([1 << 32 | 17, 3, 0], errno.EAFNOSUPPORT),
    "setsockopt": ([-1, 1, 13, 0, 0], 0),  # SO_LINGER, on no socket at all
    "unshare": ([NEW_USER], 0),
}
PROGRAM = """
import ctypes, json, sys
libc, errors = ctypes.CDLL(None, use_errno=True), {}
for name, numbers in json.loads(sys.argv[1]).items():
    errors[name] = ctypes.get_errno() if libc.syscall(*map(ctypes.c_long, numbers)) < 0 else 0
print(json.dumps(errors))
"""


def errors(tmp_path, nested_namespaces):
    calls = {
        name: [pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name.split()[0]), *arguments]
        for name, (arguments, _) in CALLS.items()
    }
    command = ("/usr/bin/python3", "-c", PROGRAM, json.dumps(calls))
    plan = Plan("test", command, base.system(1), nested_namespaces=nested_namespaces)
    with (tmp_path / "output").open("w") as output, Sandbox(plan, Streams.into(output.fileno())) as sandbox:
        until(lambda: sandbox.status is not None)
    return json.loads((tmp_path / "output").read_text())


def test_each_call_is_refused_by_the_filter_and_not_by_something_else(home, tmp_path, monkeypatch):
    expected = {name: error for name, (_, error) in CALLS.items()}
    assert errors(tmp_path, True) == expected
    assert errors(tmp_path, False) == expected | {"unshare": errno.EPERM}
    monkeypatch.setattr(seccomp, "rules", lambda **_: [])
    assert [name for name, error in errors(tmp_path, True).items() if error == expected[name]] == ["unshare"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-8],
        lambda data: b"",
        lambda data: data[:-1] + b"\1",
        lambda data: b"\1" + data[1:],
        lambda data: bytes(len(data)),
        lambda data: data[: len(data) // 2],
    ],
)
def test_a_damaged_cache_is_not_used(home, damage):
    whole = seccomp.program(nested_namespaces=False)
    (file,) = (home / ".cache/hermes-bwrap").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert seccomp.program(nested_namespaces=False) == whole
    assert os.path.getsize(file) > len(whole)
