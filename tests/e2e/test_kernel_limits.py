"""A limit of the kernel's that is used up is named. Each is lowered only in a user namespace of the test's own."""

from pathlib import Path

import pytest

from hermes_bwrap.launch import diagnosis, kernel_limits
from tests.support.parts import BIN


def limited(user, kind, most, *words):
    lower = (
        f'echo {most} >/proc/sys/user/max_{kind}_namespaces && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"'
    )
    within = ("/usr/bin/unshare", "--map-current-user", "--keep-caps", "sh", "-c", lower, "sh")
    return user.run(*within, BIN / "hermes-bwrap", *words)


@pytest.mark.parametrize(("kind", "most"), [("user", 0), ("user", 1), ("net", 0), ("mnt", 0), ("pid", 0)])
@pytest.mark.parametrize("command", ["run", "exec", "doctor"])
def test_a_limit_on_namespaces_is_named(user, probe, command, kind, most):
    words = {"run": [probe, "--screenshot", "a.png"], "exec": ["--", "true"], "doctor": [probe]}[command]
    launch = limited(user, kind, most, command, *words)
    assert launch.status == (125 if command == "exec" else 1)
    output = " ".join(launch.output.split())
    assert f"the limit user.max_{kind}_namespaces is used up" in output and f"max_{kind}_namespaces=15000" in output
    assert "Free some space" not in output


@pytest.mark.parametrize("most", range(2, 8))
def test_it_is_named_whichever_part_meets_it(user, probe, most):
    launch = limited(user, "user", most, "run", probe, "--screenshot", "a.png")
    assert launch.status == 1 and "user.max_user_namespaces=15000" in launch.output, launch.output


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("bwrap: unshare user ns: No space left on device", "user.max_user_namespaces"),
        ("FATAL:zygote_host_impl_linux.cc(201)] Check failed: . : No space left on device (28)", "max_user_namespaces"),
        ("bwrap: Can't bind mount /oldroot/usr on /newroot/usr: No space left on device", "fs.mount-max"),
        ("inotify_add_watch() failed: No space left on device", "fs.inotify.max_user_watches"),
        ("Error: ENOSPC: System limit for number of file watchers reached", "fs.inotify.max_user_watches"),
        ("shmget: No space left on device", "kernel.shmmni"),
        ("write /home/user/namespaces/a: No space left on device", "Free some space"),
        ("inotify is on\nwrite: No space left on device", "Free some space"),
    ],
)
def test_a_limit_is_told_from_a_full_disk(line, words):
    assert words in str(diagnosis.died("the app", 1, Path("app.log"), line))


@pytest.mark.parametrize(("most", "is_named"), [(8, True), (15000, False)])
def test_a_failed_zygote_is_blamed_on_the_limit_only_if_that_is_low(monkeypatch, most, is_named):
    monkeypatch.setattr(kernel_limits, "sysctl", {"user.max_user_namespaces": most}.get)
    line = "[5:0100/000000.986720:ERROR:content/zygote/zygote_linux.cc:669] write: Broken pipe (32)"
    assert ("user.max_user_namespaces=15000" in str(diagnosis.died("the app", 133, Path("app.log"), line))) == is_named
