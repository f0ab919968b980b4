"""Commands that are started with a standard stream closed."""

import pytest

from tests.support.parts import BIN

CLOSED = ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"]


def closing(user, streams, *words):
    return user.run("/bin/sh", "-c", f'exec "$@" {streams}', "sh", BIN / "hermes-bwrap", *words)


@pytest.mark.parametrize("streams", CLOSED)
@pytest.mark.parametrize("options", [["--"], ["--allow=a.example"]], ids=["plain", "through click"])
def test_a_command_gets_the_null_device_and_none_of_our_descriptors(user, streams, options):
    numbers = [number for number, word in enumerate(CLOSED[:3]) if word in streams.split()]
    script = " && ".join(f"test /proc/$$/fd/{number} -ef /dev/null" for number in numbers)
    done = closing(user, streams, "exec", *options, "sh", "-c", f"{script} && exit 7")
    assert (done.status, done.output) == (7, "")


@pytest.mark.parametrize("streams", CLOSED)
def test_other_commands_keep_their_status(user, streams):
    user.profile("probe", '[app]\npath = "/usr/bin/true"')
    assert closing(user, streams, "explain", "probe").status == 0
    assert closing(user, streams, "exec", "--ro", "absent", "true").status == 125


def test_an_error_does_not_go_to_the_output_when_the_error_stream_is_closed(user):
    done = closing(user, "2>&-", "run", "absent")
    assert (done.status, done.output) == (1, "")
